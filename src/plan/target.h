/* The machine that a plan has to work on: detected here, or stated by the user. */
#pragma once

#include "base/platform.h"
#include "catalog/catalog.h"

/* The component that holds NVIDIA's forward-compatibility driver, and its folder in a prefix. */
#define COMPAT "compat"

struct gpu {
    const char *name; /* NULL when only the capability was stated */
    struct version capability;
};

/* The code that a build makes for a GPU: CMake's 86, 86-real and 86-virtual. */
enum gpu_output { OUTPUT_USUAL, OUTPUT_REAL, OUTPUT_VIRTUAL };

/* A GPU as a build names it. */
struct architecture {
    struct version capability;
    char letter; /* that of 90a or 120f, or 0 */
    enum gpu_output output;
};

/* A version with no parts is unknown, and restricts nothing. */
struct target {
    const struct platform *platform;
    struct version glibc;
    struct version driver;      /* 580.95.05 */
    struct version driver_cuda; /* the newest release that the driver says it knows: 13.0 */
    /* Set once a forward-compatibility driver has been considered: the machine's own, of which the kernel
     * module is. The two above then describe whichever is to be used. */
    struct version own_driver;
    const char *driver_problem; /* why this machine's driver does not work; NULL if it does, or is absent */
    unsigned l4t;               /* the major of a Jetson's system: 36 for JetPack 6; 0 if it is no Jetson */
    VEC(struct gpu) gpus;
    VEC(struct architecture) architectures; /* the stated GPUs again, with what only builds need to know */
    const char *gpu_set; /* "all", "all-major" or "native", if that was stated in place of a list */
};

/* Reads a machine as --driver, --gpu and --glibc state it. Any of the three may be NULL. The catalog, which
 * may be NULL too, tells a CUDA version that was mistaken for a driver's. Fails with ERROR_USAGE. */
int target_parse(struct arena *arena, const struct catalog *catalog, const char *driver, const char *gpus,
                 const char *glibc, struct target *target, struct error *err);
/* The same for a prefix or a build, where --gpu may also be a `gpu_set`. That rules out no release. */
int target_parse_request(struct arena *arena, const struct catalog *catalog, const char *driver,
                         const char *gpus, const char *glibc, struct target *target, struct error *err);

/* Whether it says anything of a driver or a GPU. */
bool target_is_known(const struct target *target);
/* The same, or of a glibc. */
bool target_is_stated(const struct target *target);

/* "driver 580.95"; NULL if it is unknown. */
const char *target_driver(struct arena *arena, const struct target *target);
/* "driver 580.95 and NVIDIA H100 (9.0)" */
const char *target_describe(struct arena *arena, const struct target *target);
/* All that was stated, as --gpu takes it: "8.6-real,9.0a" or "all-major". NULL if nothing was. */
const char *target_gpu_option(struct arena *arena, const struct target *target);
/* "9.0a" */
const char *architecture_text(struct arena *arena, const struct architecture *gpu);
/* "", "-real" or "-virtual" */
const char *gpu_output_suffix(enum gpu_output output);
/* "NVIDIA H100 (9.0)", or "a GPU of compute capability 9.0". */
const char *gpu_text(struct arena *arena, const struct gpu *gpu);
/* "525.60.13", with the leading zero that NVIDIA writes in "450.80.02". */
const char *driver_text(struct arena *arena, const struct version *driver);
