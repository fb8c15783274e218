/* What an application needs of CUDA, read from its files. docs/reference/applications.md gives the rules. */
#pragma once

#include "app/scan.h"
#include "python/dist_info.h"

enum app_requirement_kind { REQUIRED_BY_LINK, REQUIRED_BY_OPEN, REQUIRED_BY_METADATA };

enum app_requirement_state {
    REQUIREMENT_UNMET,
    REQUIREMENT_CARRIED,     /* the application has it */
    REQUIREMENT_LEFT_OUT,    /* an add-on or an extra that the application works without */
    REQUIREMENT_OTHER_BUILD, /* from a build for another CUDA than the one in use */
    REQUIREMENT_UNKNOWN,     /* for a version of a library that no manifest describes */
};

/* One library or component that one file or package requires: "libtorch_cuda.so links libcublas.so.12". */
struct app_requirement {
    enum app_requirement_kind kind;
    enum app_requirement_state state;
    const struct app_binary *binary;    /* NULL if it comes from a package's metadata */
    const struct distribution *package; /* that package, or the binary's owner; may be NULL */
    struct strings names;               /* the component's, or the library's, of which any one will do */
    const char *component;              /* NULL if it is unknown */
    struct matches matches;             /* in the majors that its other requirements allow */
    const char *range, *releases;       /* as in struct requires_dist; NULL for a binary */
    const struct app_binary *copy;      /* the application's own copy of the library, or NULL */
    /* Of several majors in `matches`, the one that the asker was built for, if anything tells; or NULL. */
    const struct cuda_major *likely;
    /* Requirements with the same text here come from builds that lie side by side, one for each of several
     * majors, as LLamaSharp's cuda11 and cuda12 back ends do. Any one major will do for them. Mostly NULL. */
    const char *builds;
    const struct unavailable *unavailable; /* of one that is UNKNOWN: what it belongs to, if we know that */
};

struct app_requirements {
    struct app_requirement *items;
    size_t count, capacity;
};

struct application {
    struct arena *arena;
    const struct catalog *catalog;
    const char *path; /* as it was named */
    const char *root;
    const struct platform *platform;
    struct app_binaries binaries;  /* those for the platform */
    struct map file_names;         /* as the search found them */
    struct strings binary_paths;   /* likewise */
    struct app_unread_list unread; /* the caller tells the user of these: no warning has been given */
    enum app_sources sources;
    struct distributions packages;
    struct app_requirements requirements;
};

/* `platform` chooses among files for several, and may be NULL. */
int application_read(struct app_scan *search, const char *path, const struct platform *platform,
                     struct application *self, struct error *err);

/* The application's copy of a component for that major, if it has the late libraries too; or NULL. */
const struct app_binary *application_copy(const struct application *self, const struct cuda_major *major,
                                          const struct component *component);
/* The installed wheel of NVIDIA's that holds it, or NULL. */
const struct distribution *application_wheel(const struct application *self, const struct cuda_major *major,
                                             const char *component);
/* Whether anything that was read names the driver or one of CUDA's libraries, or holds GPU code. If not, it
 * is a build for the CPU only if nothing is `unread`. */
bool application_uses_cuda(const struct application *self);

/* Whether its file completes the name as it runs, as PyTorch does with "libnvrtc.so.". */
bool app_requirement_gets_version(const struct app_requirement *requirement);

/* Whether the CUDA wheels in a package's extras are for optional features. Warp links the runtime statically,
 * names no other library, and lists NVVM under an extra for its tiles. */
bool application_does_without_extras(const struct application *self, const struct distribution *package);

/* The major that a binary was built for, by its package's name or label, its GPU code or its static runtime;
 * or NULL. It may read the file again. */
const struct cuda_major *application_built_for(const struct application *self,
                                               const struct app_binary *binary);

/* A path within it, as the user knows it: "torch/lib/libtorch_cuda.so". */
const char *app_path_shown(const struct application *self, const char *path);
/* Who has the requirement: "torch/lib/libtorch_cuda.so" for a binary, "torch 2.7.0" for a package. */
const char *app_required_by(const struct application *self, const struct app_requirement *requirement);
/* Whether it is for a component that most applications can do without, such as NCCL. */
bool app_requirement_is_add_on(const struct app_requirement *requirement);
/* Whether it is a plug-in's link to an add-on that was left out, as that of onnxruntime's TensorRT provider.
 */
bool app_requirement_is_plug_ins(const struct app_requirement *requirement);
/* "links", "opens" or "requires". */
const char *app_requirement_verb(const struct app_requirement *requirement);
