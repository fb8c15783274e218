/* The places where wheels are looked for, in order: from our own options, pip's settings and uv's. */
#pragma once

#include "net/http.h"
#include "python/installer.h"

/* A place that is not asked always stands in for those before it, back to the last one that is. */
enum place_use {
    ASK_ALWAYS,
    ASK_IF_LACKING, /* if they lack the project */
    ASK_IF_FAILING, /* also if the one just before it fails: PyPI backs up NVIDIA's index alone */
};

struct wheel_place {
    struct wheel_source source; /* with no address, the installed pip's default, which takes time to learn */
    enum place_use use;
    bool chosen;   /* by settings, unlike a default or a lock file's */
    bool optional; /* if it fails, the others serve */

    /* Set when it is opened. */
    const char *url;           /* without credentials */
    const char *folder;        /* NULL for a server */
    const struct error *error; /* why it is not asked any more */
    bool answered, reported, warned;
};

struct wheel_places {
    struct wheel_place *items;
    size_t count, capacity;
};

struct installers {
    struct installer_settings pip, uv;
    const char *no_index;      /* the setting of either that turns the indexes off, or NULL */
    const struct error *error; /* if a file of theirs cannot be read */
};

struct installers installers_load(struct arena *arena);
/* `locked_url`, which may be NULL, stands in for the default indexes. */
struct wheel_places places_of(struct arena *arena, const struct installers *installers,
                              const char *locked_url);
/* Settles the address, and takes its credentials. Opening a place again does nothing. */
int place_open(struct wheel_place *place, struct http *http, struct error *err);
/* Wraps an error in `failure`, and in the setting of pip or uv that leads to the place. Returns -1. */
int place_blame(const struct wheel_place *place, const char *failure, struct error *err);
/* For messages: "the index 'URL'" or "the folder 'PATH'". It must be open. */
const char *place_describe(struct arena *arena, const struct wheel_place *place);
/* The path that an address stands for, or NULL if it is a server's or is faulty. */
const char *place_path(struct arena *arena, const struct wheel_source *source);
