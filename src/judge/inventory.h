/* Each CUDA on a machine: where it is, and the origin and version of its libraries and headers. */
#pragma once

#include "catalog/names.h"
#include "loader/search.h"
#include "python/env.h"

enum place_kind { PLACE_FOLDER, PLACE_PREFIX, PLACE_CONDA, PLACE_PYTHON };

/* A folder that may hold a CUDA: a toolkit's root, or a Python's site-packages. */
struct place {
    enum place_kind kind;
    const char *root;
    struct strings found_by; /* "CUDA_HOME", "a default folder" */
    bool idle;               /* an environment that is neither active nor at hand */
};

struct cuda_file {
    const char *name; /* as programs ask for it */
    const char *path;
    const char *version; /* its component's, or NULL if nothing tells */
    const char *project; /* the wheel that installed it, or NULL */
    const struct component *variant;
    const struct library *library;
    const struct cuda_installation *installation;
};

struct cuda_header {
    const char *component, *path, *version;
    bool of_runtime; /* its version is then the release's */
};

/* What one place holds of one CUDA major. */
struct cuda_installation {
    const struct place *place;
    const struct cuda_major *major; /* NULL if the files do not tell, or the manifests do not know it */
    const char *cuda;               /* "12.9.1" or "12.9", or NULL */
    VEC(struct cuda_file *) files;
    VEC(struct cuda_header) headers;
};

/* A library that a wheel's record lists, and that is gone. */
struct lost_file {
    const struct place *place;
    const char *path, *project, *version;
};

struct inventory {
    struct loader *loader;
    VEC(struct cuda_installation *) installations;
    VEC(struct lost_file) lost;
    struct strings patterns;   /* of the platform's library names */
    struct map places;         /* by root */
    struct map folders;        /* the place of each library folder */
    struct map files, headers; /* by real path */
};

/* The variables that name a toolkit's root, those that programs read first coming first. Ends with NULL. */
extern const char *const toolkit_variables[];

/* Looks wherever this machine may keep a CUDA. */
void inventory_search(struct inventory *inventory);
/* Looks in a toolkit's root, a prefix, or a Python or conda environment. */
void inventory_add_root(struct inventory *inventory, const char *root, const char *found_by);
/* Looks in the toolkit or the environment that a folder of programs or libraries belongs to. */
void inventory_add_around(struct inventory *inventory, const char *folder, const char *found_by);
/* NULL if the file is none of CUDA's libraries. Its place is added if it is new. */
const struct cuda_file *inventory_file(struct inventory *inventory, const char *path);

/* The installation that a tool would find if it were given this root, or NULL. */
const struct cuda_installation *inventory_at(const struct inventory *inventory, const char *root);

/* The path in a variable, with '/', or NULL. */
const char *inventory_variable(const struct inventory *inventory, const char *name);

const char *place_kind_name(enum place_kind kind);
/* The component's main library, or NULL. */
const struct cuda_file *installation_file(const struct cuda_installation *installation,
                                          const char *component);
/* The runtime's header, which tells the release of all its headers; or NULL. */
const struct cuda_header *installation_header(const struct cuda_installation *installation);
/* Its release, or else its major, or else NULL. */
const char *installation_release(struct arena *arena, const struct cuda_installation *installation);
/* The components that its major requires, and that it lacks. A prefix lacks none, as it holds what its user
 * asked for. */
struct strings installation_lacks(struct arena *arena, const struct cuda_installation *installation);
/* The CUDA release that a file came with, as far as that can be told. */
struct version cuda_file_release(const struct cuda_file *file);
/* The release by which its late libraries are named. It may have no parts. */
struct version cuda_file_late_release(struct arena *arena, const struct cuda_file *file);
/* Whether programs ask for it themselves, rather than through another library of its component. */
bool cuda_file_is_main(const struct cuda_file *file);
/* Whether its major's required set includes it. */
bool cuda_file_is_required(const struct cuda_file *file);
