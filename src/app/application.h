/* What an application needs of CUDA, read from its files. docs/applications.md gives the rules. */
#pragma once

#include "app/scan.h"
#include "python/dist_info.h"

enum ask_kind { ASK_LINKED, ASK_OPENED, ASK_DECLARED };

enum ask_state {
    ASK_WANTED,
    ASK_CARRIED,  /* the application has it */
    ASK_LEFT_OUT, /* an add-on that it works without */
    ASK_SPARE,    /* by a build for another CUDA than the one in use */
    ASK_UNKNOWN,  /* for a version of a library that no manifest describes */
};

/* One file's, or one package's, need of one library or component. */
struct ask {
    enum ask_kind kind;
    enum ask_state state;
    const struct part *part;            /* NULL if it is declared */
    const struct distribution *package; /* the asker, or the part's owner; may be NULL */
    struct strings names;               /* the component's, or the library's, of which any one will do */
    const char *component;              /* NULL if it is unknown */
    struct matches matches;             /* those that the asker's other needs leave open */
    const char *range, *releases;       /* as in a declaration; NULL for a file */
    const struct part *copy;            /* what the application has of it, if that is a library */
};

struct asks {
    struct ask *items;
    size_t count, capacity;
};

struct application {
    struct arena *arena;
    const struct catalog *catalog;
    const char *path; /* as it was named */
    const char *root;
    const struct platform *platform;
    struct parts parts;    /* those for the platform */
    struct map file_names; /* as the search found them */
    struct distributions packages;
    struct asks asks;
};

/* `platform` chooses among files for several, and may be NULL. */
int application_read(struct part_search *search, const char *path, const struct platform *platform,
                     struct application *self, struct error *err);

/* The application's copy of a component for that major, with the parts that it opens late; or NULL. */
const struct part *application_copy(const struct application *self, const struct cuda_major *major,
                                    const struct component *component);
/* The installed wheel of NVIDIA's that holds it, or NULL. */
const struct distribution *application_wheel(const struct application *self, const struct cuda_major *major,
                                             const char *component);
/* Whether anything in it so much as names the driver or one of CUDA's libraries. */
bool application_uses_cuda(const struct application *self);

/* The file, from the application's folder or its site-packages; or the package, with its version. */
const char *ask_asker(const struct application *self, const struct ask *ask);
/* "links", "opens" or "requires". */
const char *ask_verb(const struct ask *ask);
