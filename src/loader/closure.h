/* Everything that loading a file would bring in, and what would stop it. Nothing is loaded or run. */
#pragma once

#include "loader/search.h"

enum module_state {
    MODULE_FOUND,
    MODULE_ABSENT,  /* or unusable; `unresolved` says which */
    MODULE_DRIVER,  /* a library of the driver that is not here, which does not count as unresolved */
    MODULE_ASSUMED, /* part of the system, which cannot be seen: an API set, or on a foreign platform */
};

struct module {
    struct requester link;       /* its image is NULL unless the module was found */
    const struct module *parent; /* the first to ask for it; NULL for the file itself */
    const char *name;            /* as it was asked for; a preloaded one has the name that it stands in for */
    enum module_state state;
    enum load_rule rule;  /* if it was found */
    struct copies copies; /* all that the search met: the winner, and those that it shadows */
};

enum unresolved_kind { UNRESOLVED_FILE, UNRESOLVED_UNUSABLE, UNRESOLVED_VERSION, UNRESOLVED_SYMBOL };

/* An import that the loader could not satisfy. There is at most one for each pair of modules. */
struct unresolved {
    enum unresolved_kind kind;
    const struct module *importer;
    const struct module *provider; /* NULL for an ELF symbol that could be any library's */
    bool late;                     /* the file loads, and fails when it first needs this */
    const char *sentence;          /* "a.dll needs b.dll, which needs zlibwapi.dll, which was not found" */
    const char *fix;               /* the catalog's, for a system library; otherwise NULL */
};

struct closure {
    struct loader *loader;
    bool plug_in; /* the program that loads it may define its symbols, as Python does for an extension */
    VEC(struct module *) modules; /* in load order, the file itself first */
    VEC(struct unresolved) unresolved;
    /* Private. */
    struct map by_name;
    size_t walked;
};

/* Follows the imports of a file. Fails only if that file cannot be read, or is not for the loader's platform.
 * `closure` is zeroed, but for `plug_in`. */
int closure_of(struct loader *loader, const char *path, struct closure *closure, struct error *err);
/* The same for a program that links nothing and has no search path of its own. Returns its module. */
const struct module *closure_of_nothing(struct loader *loader, struct closure *closure);
/* The same for a library that is on no disk, such as a member of a jar, and that links the libraries named.
 */
const struct module *closure_of_links(struct loader *loader, const char *path, const struct strings *links,
                                      struct closure *closure);
/* Adds a library that a module opens by name at run time, with its imports. */
const struct module *closure_open(struct closure *closure, const struct module *opener, const char *name);
/* Adds the late libraries that a found module of that variant cannot work without. NVRTC 12.8 opens
 * libnvrtc-builtins.so.12.8, so `release` is the module's own; if it has no minor, any that is in reach will
 * do. */
void closure_open_late(struct closure *closure, const struct module *module, const struct component *variant,
                       const struct version *release);
/* The symbols that the file itself must have, and that no module which was found defines. */
struct strings closure_undefined(const struct closure *closure);
/* The same for the file and all that it links, once `program` loads it: Python defines PyLong_FromLong. */
struct strings closure_undefined_in(const struct closure *closure, const struct closure *program);
/* NULL if nothing asked for that name. */
const struct module *closure_find(const struct closure *closure, const char *name);
