/* The installed Python packages of an application, and what their metadata says about CUDA. */
#pragma once

#include "base/events.h"
#include "base/map.h"
#include "catalog/names.h"
#include "python/metadata.h"

/* A Requires-Dist line that names one of CUDA's components: "nvidia-cublas-cu12==12.8.4.1". */
struct requires_dist {
    struct matches matches;
    const char *range;    /* of the component's versions; empty for any */
    const char *releases; /* of CUDA's, if it came through the release's own wheel; otherwise NULL */
    bool optional;        /* it belongs to an extra */
};

struct distribution {
    const char *folder; /* its .dist-info */
    const char *project, *version;
    struct matches matches;   /* if it is one of NVIDIA's wheels */
    bool is_release;          /* it is the wheel that describes a release */
    struct version built_for; /* 12.8, from a version such as "2.7.0+cu128" */
    unsigned named_major;     /* 12, from a name such as "cupy-cuda12x" or from such a version; or 0 */
    bool packed;              /* it is a wheel's file, and is not installed */
    VEC(struct requires_dist) cuda_requires;
    bool compiled; /* it has a library or an extension module */
    /* A package that lists its CUDA wheels requires this one, as torch requires triton. That list is trusted
     * over the library names in this one's strings. */
    bool under_cuda_package;
    /* It firmly requires CUDA wheels, as torch does, or requires or is required by such a package. It then
     * loads those wheels itself, wherever the loader would look. */
    bool loads_cuda_wheels;
    const char *headers; /* the include folder of one of NVIDIA's wheels, or NULL */
    struct project_requirements requirements;
};

struct distributions {
    VEC(struct distribution) all;
    struct map owners; /* by each file's path; only for the packages that have to do with CUDA */
};

/* What the name of a .dist-info folder tells: the project, its version, and which component it holds. */
struct distribution distribution_named(struct arena *arena, const struct catalog *catalog,
                                       const char *folder);
/* Whether it cannot do without the other. What only an extra requires does not count. */
bool distribution_requires(const struct distribution *package, const struct distribution *other);
/* Whether a chain of requirements, those of extras among them, leads from it to the other. */
bool distribution_leads_to(const struct distributions *distributions, const struct distribution *package,
                           const struct distribution *other);
/* The paths of the files that its RECORD lists. There are none if that cannot be read. */
struct strings distribution_files(struct arena *arena, const struct distribution *package);

/* A package whose metadata cannot be read is passed over, with a warning. `packed` holds the text of METADATA
 * and RECORD, by their paths, for wheels that are not installed. */
struct distributions distributions_read(struct arena *arena, const struct catalog *catalog,
                                        const struct strings *folders, const struct map *packed,
                                        const struct platform *platform, const struct events *events);
