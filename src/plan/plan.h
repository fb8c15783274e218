/* A plan: exact archives, for one platform and one CUDA release. */
#pragma once

#include "base/json.h"
#include "base/platform.h"
#include "catalog/catalog.h"

/* Among a package's extras, this stands for its static libraries. */
#define STATIC_EXTRA "static"

#define COMPONENT_LIMIT 1000

/* Below this size a round trip for an archive's directory costs more than parts could save. */
#define SMALLEST_IN_PARTS (4 * MIB)

enum source_kind { SOURCE_WHEEL, SOURCE_ARCHIVE };

/* A SHA-256 over the members that a package installs, and their size when unpacked. Zeroed if there is none.
 */
struct parts_digest {
    const char *sha256;
    uint64_t size;
};

struct package {
    const char *name, *version; /* the component's */
    enum source_kind source;
    const char *url;       /* without credentials; only its path in a mirror, if the address was not stored */
    const char *path;      /* for package_mirror_path; NULL if `url` has to tell */
    const char *index;     /* the index or archive server that gave it; NULL if that must be asked again */
    const char *location;  /* not stored: where to fetch it now, secrets and all; NULL until looked up */
    const char *sha256;    /* NULL until it is fetched, if its source gives none */
    uint64_t size;         /* 0 if unknown */
    bool requested;        /* the user named it; otherwise it is there for another's sake */
    bool headers_only;     /* only its headers and licences are installed */
    bool build_only;       /* link stubs take the place of its shared libraries */
    struct strings extras; /* the on-request parts that were named */

    struct parts_digest pinned; /* a lock's, which lets the package come in parts */
    bool in_parts;       /* in a receipt: its files came so, and `sha256` does not cover them; `pinned` may */
    bool locked;         /* not stored: it is from a lock file */
    uint64_t fetch_size; /* in a dry run, the bytes of its parts; 0 if it would not come in parts */
};

/* A component whose libraries the application has, and which the prefix must not shadow. If it is among the
 * packages too, that one is only for building. */
struct carried {
    const char *name;
    const char *headers; /* the absolute folder in which the application has its headers, or NULL */
};

struct carried_list {
    struct carried *items;
    size_t count, capacity;
};

struct plan {
    const char *cuda; /* "12.9.1", or only what --cuda said when the release's metadata was not at hand */
    bool unchecked;   /* so nothing showed that the packages are of one release */
    const struct platform *platform;
    VEC(struct package) packages; /* sorted by name */
    struct carried_list carried;
};

/* One for each platform, in the order of `platforms`. */
struct plans {
    struct plan *items;
    size_t count, capacity;
};

const char *source_name(enum source_kind source);
/* Where the package lies in a mirror: a wheel at the top, and an archive as on NVIDIA's server. */
const char *package_mirror_path(struct arena *arena, const struct package *package);
/* Sets where the package was found, and the index or archive server that said so. */
void package_set_address(struct arena *arena, struct package *package, const char *location,
                         const char *index);
/* Whether `url` is a whole address, of a server or a folder. */
bool package_has_address(struct arena *arena, const struct package *package);
/* Whether it is one that only plan_to_json_with_addresses writes. */
bool package_has_private_address(struct arena *arena, const struct package *package);
/* False if it is only headers, or is only for building. */
bool package_has_libraries(const struct package *package);
/* The origin of a file's address, if the index that listed it has the same; otherwise NULL. There a digest
 * comes from the same server as the bytes, and guards only against accidents, as the CRCs of parts do. */
const char *shared_origin(struct arena *arena, const char *url, const char *index);
/* Whether the files that `held` has in a prefix were checked as the same package's lock, if any, demands. */
bool package_admits(const struct package *package, const struct package *held);
/* Fails if the name of a wheel or of one of NVIDIA's archives tells another version than the package's. */
int package_check_file_name(struct arena *arena, const struct package *package, const char *name,
                            struct error *err);

/* NULL if the plan has no such component. */
const struct package *plan_find(const struct plan *plan, const char *name);
/* The same, and NULL too if its libraries are not installed. */
const struct package *plan_find_runnable(const struct plan *plan, const char *name);
/* The names of the packages that are only for building. */
struct strings plan_build_only(struct arena *arena, const struct plan *plan);
/* NULL if there is none for the platform. */
const struct plan *plans_find(const struct plans *plans, const struct platform *platform);
/* A plan whose packages can be changed without changing the original's. */
struct plan plan_copy(struct arena *arena, const struct plan *plan);
bool plan_carries(const struct plan *plan, const char *name);
/* The package of the component that has the role, or NULL. */
const struct package *plan_provider(const struct catalog *catalog, const struct plan *plan, enum role role);
/* The component of that name, if its link names lead to the application's wheel; otherwise NULL. */
const struct component *plan_linked_component(const struct catalog *catalog, const struct plan *plan,
                                              const char *name);
/* The manifest of the plan's major, and its entry for a package's version. NULL if there is none. */
const struct cuda_major *plan_major(const struct catalog *catalog, const struct plan *plan);
const struct component *plan_variant(const struct catalog *catalog, const struct plan *plan,
                                     const struct package *package);

/* Adds "cuda", "platform" and "components" to the object, and returns the last. The only addresses in it are
 * on NVIDIA's servers: another server's path may hold a token, and a folder's is its owner's business. */
cJSON *plan_to_json(const struct plan *plan, cJSON *object);
cJSON *plan_to_json_with_addresses(const struct plan *plan, cJSON *object);
/* The plan borrows the tree's strings. Every package must have a digest. */
int plan_from_json(struct arena *arena, const cJSON *object, struct plan *plan, struct error *err);

/* Add "carried" to an object unless the list is empty, and read it again. */
void carried_to_json(const struct carried_list *carried, cJSON *object);
int carried_from_json(struct arena *arena, const cJSON *object, struct carried_list *carried,
                      struct error *err);
/* The list with its folders relative to a prefix's `root`, as a receipt stores them; and the reverse. With no
 * root, as for a lock file, the folders are dropped. */
struct carried_list carried_relative(struct arena *arena, const struct carried_list *carried,
                                     const char *root);
struct carried_list carried_absolute(struct arena *arena, const struct carried_list *carried,
                                     const char *root);
