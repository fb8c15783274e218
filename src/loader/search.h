/* Where each platform's loader looks for a library, and in what order. Nothing is loaded or run. */
#pragma once

#include "base/map.h"
#include "binary/binary.h"
#include "catalog/catalog.h"
#include "loader/cache.h"

enum load_rule {
    RULE_NAMED, /* by its path */
    RULE_PRELOAD,
    RULE_RPATH,
    RULE_LD_LIBRARY_PATH,
    RULE_RUNPATH,
    RULE_CACHE,
    RULE_DLL_FOLDER,
    RULE_PROGRAM_FOLDER,
    RULE_SYSTEM_FOLDER,
    RULE_CURRENT_FOLDER,
    RULE_PATH,
    RULE_HOOK,
    RULE_PACKAGE,   /* one of `own`, which its package has loaded by then */
    RULE_UNREACHED, /* one of `own` that the loader would not find; it is followed as if it had */
};

/* "LD_LIBRARY_PATH", "the loader's cache". */
const char *rule_name(enum load_rule rule);

/* A process as its loader sees it. Change the public fields before the first search. */
struct loader {
    struct arena *arena;
    const struct catalog *catalog;
    const struct platform *platform;
    bool foreign;           /* not this host's platform, so the system's own libraries cannot be seen */
    struct strings path;    /* the folders of LD_LIBRARY_PATH, or of PATH on Windows */
    struct strings preload; /* LD_PRELOAD */
    struct strings system;  /* the default folders */
    struct cache_entries cache;
    struct strings hooked; /* the folders from which a Python's hook gives what a file's own path lacks */
    struct strings own;    /* the paths of an application's own copies of CUDA's libraries */
    bool own_loaded_first; /* its Python code loads those that the file's own search path lacks, as torch does
                            */
    /* Windows only. */
    const char *program_folder;
    bool python_order; /* LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, as for Python's extensions and ctypes */
    /* Private. */
    struct map files, listings;
};

/* Describes this process, or a bare machine if the platform is not this host's. */
void loader_init(struct arena *arena, const struct catalog *catalog, const struct platform *platform,
                 struct loader *loader);
/* Puts a folder at the front of LD_LIBRARY_PATH or PATH, as activating a prefix does. */
void loader_prepend(struct loader *loader, const char *folder);

/* A file as the loader finds it, read once however often it is found. */
struct image {
    const char *path;
    struct binary binary;
    const char *defect; /* why it cannot be loaded on this platform, or NULL */
    bool passed_over;   /* it is for another machine, so the search goes on */
    struct map exports; /* private to closure.c */
    bool exports_read;
};

struct image *loader_image(struct loader *loader, const char *path);

/* The file that asks for a library, the one that asked for that, and so on. */
struct requester {
    struct image *image;
    const struct requester *parent;
    bool late; /* it was opened by name at run time, or delay-loaded, rather than linked */
};

struct copy {
    struct image *image;
    enum load_rule rule;
};

struct copies {
    struct copy *items;
    size_t count, capacity;
};

/* Each distinct file of that name that the search would meet, in order. `requester` may be NULL; `late` says
 * that it opens the library at run time. */
struct copies loader_search(struct loader *loader, const char *name, const struct requester *requester,
                            bool late);
/* The copy at which the search stops, or NULL. It may have a defect. */
const struct copy *copies_winner(const struct copies *copies);

/* Whether Windows maps the name to a part of itself, with no file of that name. */
bool loader_is_api_set(const struct loader *loader, const char *name);
/* Whether the name is that of one of the driver's libraries. */
bool loader_is_driver(const struct loader *loader, const char *name);
/* Whether a program with no search path of its own could load the library. */
bool loader_finds(struct loader *loader, const char *name);
