/* The machine that a plan has to work on: detected here, or stated by the user. */
#pragma once

#include "base/platform.h"
#include "catalog/catalog.h"

struct gpu {
    const char *name; /* NULL when only the capability was stated */
    struct version capability;
};

/* A version with no parts is unknown, and restricts nothing. */
struct target {
    const struct platform *platform;
    struct version glibc;
    struct version driver;      /* 580.95.05 */
    struct version driver_cuda; /* the newest release that the driver says it knows: 13.0 */
    const char *driver_problem; /* why this machine's driver does not work; NULL if it does, or is absent */
    VEC(struct gpu) gpus;
};

/* Reads a machine as --driver, --gpu and --glibc state it. Any of the three may be NULL. The catalog, which
 * may be NULL too, tells a CUDA version that was mistaken for a driver's. Fails with ERROR_USAGE. */
int target_parse(struct arena *arena, const struct catalog *catalog, const char *driver, const char *gpus,
                 const char *glibc, struct target *target, struct error *err);

/* Whether it says anything of a driver or a GPU. */
bool target_is_known(const struct target *target);
/* The same, or of a glibc. */
bool target_is_stated(const struct target *target);

/* "driver 580.95"; NULL if it is unknown. */
const char *target_driver(struct arena *arena, const struct target *target);
/* "driver 580.95 and NVIDIA H100 (9.0)" */
const char *target_describe(struct arena *arena, const struct target *target);
/* "6.1,8.6", as --gpu takes it; NULL if no GPU is known. */
const char *target_capabilities(struct arena *arena, const struct target *target);
/* "NVIDIA H100 (9.0)", or "a GPU of compute capability 9.0". */
const char *gpu_text(struct arena *arena, const struct gpu *gpu);
/* "525.60.13", with the leading zero that NVIDIA writes in "450.80.02". */
const char *driver_text(struct arena *arena, const struct version *driver);
