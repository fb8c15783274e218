/* What we know about CUDA: the manifests, parsed. docs/dev/manifests.md describes each field. */
#pragma once

#include "base/error.h"
#include "base/platform.h"
#include "base/text.h"
#include "base/version.h"

/* The driver's own names are part of the C interface through which host/child calls it. */
#define DRIVER_SONAME "libcuda.so.1"
#define DRIVER_LINK_FILE "libcuda.so"
#define DRIVER_DLL "nvcuda.dll"

/* How a library's function gives its version. */
enum version_form {
    VERSION_PROPERTIES,  /* cublasGetProperty(part, &number), once for each of three parts */
    VERSION_RETURNED,    /* cudnnGetVersion() returns 91002 for 9.10.2 */
    VERSION_WRITTEN,     /* ncclGetVersion(&number) writes such a number */
    VERSION_MAJOR_MINOR, /* nvvmVersion(&major, &minor) */
    VERSION_FORM_COUNT,
};

struct library {
    const char *linux_name, *windows_name; /* patterns; NULL where the platform has none */
    /* A package is whole without it, and it may need what the machine lacks, as NVSHMEM's MPI plug-in does.
     */
    bool optional;
    /* Applications do not link it. Another library opens it, as libcudnn.so.9 opens libcudnn_ops.so.9. */
    bool late;
    /* No other library needs it, so a bundle for libcufft.so.11 can leave out libcufftw.so.11. */
    bool separate;
    const char *linux_also, *windows_also; /* a second folder in which programs look for it, or NULL */
    const char *linux_in;         /* the folder in which it stays, with only links to it in lib; or NULL */
    const char *on_request;       /* the name of its group, if it is installed only when asked for */
    bool per_gpu;                 /* that group is asked for by the target's GPUs too; see gpu_parts.h */
    struct version gpu;           /* the capability that it then serves; none for those with no part */
    const char *check;            /* its row in verify/child/checks.c, or NULL */
    const char *version_function; /* NULL if it has none, or its check asks for the version */
    enum version_form version_form;
};

/* What other code looks for in a component, so that it need not know the component's name. */
enum role {
    ROLE_RUNTIME,           /* cudart: every program links it, and its version tells the release */
    ROLE_RUN_TIME_COMPILER, /* nvrtc: it compiles kernels against the headers of its `with` */
    ROLE_COMPILER,          /* nvcc */
    ROLE_LIBDEVICE,         /* it installs nvvm/libdevice, which XLA and Numba read */
    ROLE_COUNT,
};

/* A library that programs must link while it is not at hand, as the driver is not on a build machine. */
struct link_stub {
    const char *soname, *dll; /* NULL where the platform has none */
    const char *windows_link; /* the import library's name, where the DLL's does not give it; or NULL */
    struct strings headers; /* patterns in `include`, at least one; the stub is made if the first is there */
    const char *functions_start; /* how each function's name begins */
    uint16_t result;             /* what each returns on Linux */
    /* In place of the names and the result: the link name of one of the component's own libraries, which the
     * stub replaces under --build-only. Several entries may describe one library. */
    const char *library;
    bool versioned; /* each function has the soname as its symbol version: cublasSgemm_v2@libcublas.so.13 */
};

/* One component of one CUDA major. Each of its variants is a whole component again, for some versions. */
struct component {
    const char *name, *summary;
    const char *wheel; /* NULL if it comes only as an archive, and `wheel_lacks` then says so */
    const char *wheel_lacks;
    const char *wheel_advice;    /* what to do if an index has no wheel of it; or NULL */
    const char *gpu_parts_do;    /* what it cannot do without a GPU's part: "build engines" */
    const char *wheel_root;      /* the folder of its wheel, if that is not among the common ones; or NULL */
    const char *archive_product; /* NULL if it comes only as a wheel */
    struct strings archive_keys;
    const char *archive_into; /* the folder of the prefix that its archive fills, if not the top; or NULL */
    struct strings archive_takes;         /* its share of an archive that is another's too; empty for all */
    struct version archive_needs_cuda;    /* the oldest release that its archive works with */
    struct version static_in_wheel_since; /* earlier wheels lack the static libraries that later ones have */
    bool toolkit;                         /* its version comes from the CUDA release */
    bool numbered_like_release; /* its version begins with the release's: cudart 12.9.79 is of 12.9 */
    bool provides[ROLE_COUNT];
    /* Variables that name the prefix: CUDNN_PATH in every environment, and CUDNN_LIB only for building. */
    struct strings variables, build_variables;
    /* The header that states its version, or NULL. A single macro holds 1000 * major + 10 * minor, as
     * CUDART_VERSION does; otherwise each holds one number. */
    const char *version_header;
    struct strings version_macros;
    bool emits_ptx;
    bool add_on;            /* applications that can use it mostly work without it */
    bool in_plug_ins;       /* and a library that links it may be a plug-in, which they need not load */
    bool always_static;     /* it is installed as if with --static */
    struct strings systems; /* empty for all */
    struct strings needs, static_needs, with, programs, system_libraries;
    struct strings files; /* patterns of its headers and other files, as errors name them */
    struct strings link, static_with, static_system; /* names as they follow -l */
    struct strings static_parts; /* patterns of such names, for a static library that comes in parts */
    struct strings
        aliases; /* other packagers' names for it, where catalog/package_name.h cannot derive them */
    struct strings beside_programs; /* patterns of paths that go into bin too */
    struct strings works_with;      /* such as "nccl>=2.30": what an optional library of it needs */
    bool shared_only;               /* it has no static libraries */
    bool by_name_only;              /* "toolkit" leaves it out */
    VEC(struct link_stub) stubs;
    struct version min_gpu, max_gpu;
    /* For the forward-compatibility driver: the kernel modules that it runs over, and patterns of GPUs' names
     * or compute capabilities. */
    struct strings kernel_branches, offer_to_gpus, refuses_gpus;
    struct version listed_in_cuda; /* a variant's archive is in the lists of this CUDA, not its product's */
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
    /* For each of `platforms`, what NVIDIA's archive lists call it. File names have the first. */
    struct strings archive_platforms[PLATFORM_COUNT];
    struct version linux_driver, windows_driver;
    struct version_pairs driver_branches; /* release -> the driver branch that came with it */
    struct version min_gpu, max_gpu;
    struct version older_gpus_until; /* the last driver branch that serves GPUs below min_gpu */
    unsigned min_l4t;                /* the oldest Jetson system that its wheels suit; 0 if they suit none */
    struct versions jetson_gpus;     /* as in the catalog */
    struct version_pairs gpu_since;  /* compute capability -> the first release that supports it */
    VEC(struct new_symbols) symbols_since;
    VEC(struct component) components;
};

struct system_package {
    const char *manager, *name; /* "apt-get" and "zlib1g" */
};

struct system_library {
    const char *name;    /* a pattern */
    const char *fix;     /* a sentence, which ends with the command if there is one */
    const char *command; /* what installs it on Windows, or NULL */
    VEC(struct system_package) packages;
};

/* NVIDIA's libraries that we know by name and cannot install. catalog/unavailable.h looks them up. */
struct unavailable {
    const char *of;        /* what they belong to: "CUDA 10 or older", "TensorRT 8" */
    bool too_old;          /* only a newer build of the application helps */
    struct strings names;  /* patterns */
    struct strings shares; /* its other names, which a component has too: libcufft.so.10 */
    const char *advice;    /* why we cannot install them, and what to do */
    const char *command;   /* what installs them, with {major} for the CUDA major; or NULL */
};

struct catalog {
    unsigned default_cuda;
    const char *release_wheel;
    struct strings wheel_roots; /* the common ones, and then each component's own */
    /* Patterns of the folders in site-packages that hold Linux wheels' libraries, such as "cutensor/lib". */
    struct strings wheel_library_folders;
    struct strings variables, build_variables; /* those of every component of every major */
    struct strings exclude, archive_exclude, static_libraries, driver_libraries;
    struct strings include_folders, dll_folders, dlls_copied_from, dll_version_starts;
    const char *licence_date;     /* of the licences that `distributable` was read from */
    struct strings distributable; /* what an application may ship */
    VEC(struct system_library) system_libraries;
    VEC(struct unavailable) unavailable;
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
/* The first component of the major that has the role. `major` may be NULL. */
const struct component *catalog_provider(const struct cuda_major *major, enum role role);
const struct component *catalog_variant(const struct component *component, const struct version *version);
/* The variant that describes an installed component, such as ("12.9.1", "cudnn", "9.10.2.21"). */
const struct component *catalog_describe(const struct catalog *catalog, const char *cuda, const char *name,
                                         const char *version);
/* The release that brought a library's symbol, if that was later than the first of its major. */
const struct version *catalog_symbol_since(const struct catalog *catalog, const char *symbol);
/* What the user can do about a system library that we cannot install. */
const char *catalog_system_fix(const struct catalog *catalog, const char *file_name);
/* The command that installs such a library on Windows. */
const char *catalog_system_command(const struct catalog *catalog, const char *file_name);
/* Its package on Linux, under a package manager such as "apt-get". */
const char *catalog_system_package(const struct catalog *catalog, const char *file_name, const char *manager);
/* What follows -l: "cublas" for libcublas.so.13 and for cublas64_13.dll. */
const char *catalog_link_name(struct arena *arena, const struct catalog *catalog, const char *file_name);
/* Whether a shell could take this for the name of a variable. */
bool is_variable_name(const char *name);

const struct version *major_min_driver(const struct cuda_major *major, const struct platform *platform);
bool component_runs_on(const struct component *component, const struct platform *platform);
/* Whether the component's link stubs can replace its libraries there. */
bool component_has_library_stubs(const struct catalog *catalog, const struct component *variant,
                                 const struct platform *platform);
const char *library_pattern(const struct library *library, const struct platform *platform);
/* The entry of a variant that a file, named without its folder, belongs to. */
const struct library *component_library(const struct component *variant, const struct platform *platform,
                                        const char *file_name);
