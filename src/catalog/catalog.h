/* What we know about CUDA: the manifests, parsed. docs/manifests.md describes each field. */
#pragma once

#include "base/error.h"
#include "base/platform.h"
#include "base/text.h"
#include "base/version.h"

struct library {
    const char *linux_name, *windows_name; /* patterns; NULL where the platform has none */
    bool optional, late, separate;
    const char *linux_also, *windows_also; /* a second folder in which programs look for it, or NULL */
    const char *on_request;                /* the name of its group, if it is installed only when asked for */
};

/* One component of one CUDA major. Each of its variants is a whole component again, for some versions. */
struct component {
    const char *name, *summary;
    const char *wheel, *wheel_lacks;
    const char *archive_product;
    struct strings archive_keys;
    struct strings archive_takes;         /* its share of an archive that is another's too; empty for all */
    struct version archive_needs_cuda;    /* the oldest release that its archive works with */
    struct version static_in_wheel_since; /* earlier wheels lack the static libraries that later ones have */
    bool toolkit;                         /* its version comes from the CUDA release */
    bool emits_ptx;
    bool add_on;            /* applications that can use it mostly work without it */
    bool always_static;     /* it is installed as if with --static */
    struct strings systems; /* empty for all */
    struct strings needs, static_needs, with, programs, system_libraries;
    struct strings link, static_with; /* names as they follow -l */
    struct version min_gpu, max_gpu;
    VEC(struct library) libraries;
    const char *versions;           /* the range that a variant describes */
    VEC(struct component) variants; /* newest first; at least one, except in a variant */
};

struct versions {
    struct version *items;
    size_t count, capacity;
};

struct version_pair {
    struct version key, value;
};

struct version_pairs {
    struct version_pair *items;
    size_t count, capacity;
};

struct new_symbols {
    struct version release;
    struct strings patterns;
};

struct cuda_major {
    unsigned number;
    struct strings required;
    bool flat_archives; /* an archive list that names no CUDA major is taken to cover this one */
    struct version linux_driver, windows_driver;
    struct version_pairs driver_branches; /* release -> the driver branch that came with it */
    struct version min_gpu, max_gpu;
    struct version_pairs gpu_since; /* compute capability -> the first release that supports it */
    VEC(struct new_symbols) symbols_since;
    VEC(struct component) components;
};

struct system_library {
    const char *name, *fix;
};

struct catalog {
    unsigned default_cuda;
    const char *release_wheel;
    struct strings wheel_roots, exclude, archive_exclude, static_libraries, driver_libraries;
    const char *licence_date;     /* of the licences that `distributable` was read from */
    struct strings distributable; /* what an application may ship */
    VEC(struct system_library) system_libraries;
    struct versions gpus, jetson_gpus; /* compute capabilities, rising; the second is part of the first */
    struct version_pairs renamed_gpus; /* old capability -> current one */
    struct version_pairs
        jetson_shares_code_since;      /* capability -> the release from which it takes others' code */
    struct version_pairs ptx_versions; /* release -> its PTX ISA, where the usual rule fails */
    VEC(struct cuda_major) majors;     /* newest first */
};

/* Reads the built-in manifests. Those in `folder`, which may be NULL, replace their namesakes or
 * add to them. */
int catalog_load(struct arena *arena, const char *folder, struct catalog *catalog, struct error *err);

/* The look-ups give NULL when there is none. */
const struct cuda_major *catalog_major(const struct catalog *catalog, unsigned number);
const struct component *catalog_component(const struct cuda_major *major, const char *name);
const struct component *catalog_variant(const struct component *component, const struct version *version);
/* The variant that describes an installed component, such as ("12.9.1", "cudnn", "9.10.2.21"). */
const struct component *catalog_describe(const struct catalog *catalog, const char *cuda, const char *name,
                                         const char *version);
/* The release that brought a library's symbol, if that was later than the first of its major. */
const struct version *catalog_symbol_since(const struct catalog *catalog, const char *symbol);
/* What the user can do about a system library that we cannot install. */
const char *catalog_system_fix(const struct catalog *catalog, const char *file_name);

const struct version *major_min_driver(const struct cuda_major *major, const struct platform *platform);
bool component_runs_on(const struct component *component, const struct platform *platform);
const char *library_pattern(const struct library *library, const struct platform *platform);
/* The entry of a variant that a file, named without its folder, belongs to. */
const struct library *component_library(const struct component *variant, const struct platform *platform,
                                        const char *file_name);
