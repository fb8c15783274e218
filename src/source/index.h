/* Where wheels come from: simple indexes, pages of links and folders. */
#pragma once

#include "base/map.h"
#include "net/page_cache.h"
#include "source/local.h"
#include "source/places.h"

/* Fill the first fields and leave the rest zeroed. Nothing is read until a project is asked for. */
struct index {
    struct arena *arena;
    struct pages *pages;
    const struct installers *installers;
    const char *named_url;  /* if set, the only index; otherwise the installers' settings decide */
    const char *locked_url; /* a lock file's, which stands in for NVIDIA's; may be NULL */
    const char *folder;     /* if set, the only source */

    struct wheel_places places;
    const char *url; /* without credentials: of the first place that had a project, or else of the first */
    bool chosen;     /* whether the user has named any place, for us or for an installer */
    bool has_wheels;
    struct map projects, metadata, listers;
};

/* Settles which places to use, and takes their credentials. The other calls do this themselves. */
int index_open(struct index *index, struct error *err);
/* Reads the pages of those projects that it has not seen yet, all at once. Only the first has to succeed. */
int index_load(struct index *index, const struct strings *projects, struct error *err);
/* A project's wheels, the one to prefer first. The list is empty if the index does not know the project. */
const struct wheels *index_wheels(struct index *index, const char *project, struct error *err);
/* Forgets the pages, and from now on asks the server about each. */
void index_refresh(struct index *index);

/* For messages: "the index 'URL'" or "the folder 'PATH'", and any others that were asked. */
const char *index_describe(const struct index *index);
/* Where to get a wheel. This may hold secrets. */
const char *index_locate(struct index *index, const struct wheel *wheel, struct error *err);
/* The URL of the place whose page gave that result of index_locate. For any other address, `url`. */
const char *index_that_lists(const struct index *index, const char *location);

/* Reads the METADATA of these wheels, which are small, all at once. A failure is left for index_metadata to
 * report. */
void index_load_metadata(struct index *index, const struct wheel *const *wheels, size_t count);
const char *index_metadata(struct index *index, const struct wheel *wheel, struct error *err);

/* Record an answer, so that the source is not asked for it: those of the wheels that are the project's, and a
 * wheel's METADATA or else why it cannot be had. The solver's tests fill a whole index so. */
void index_keep_project(struct index *index, const char *project, const struct wheels *offered);
void index_keep_metadata(struct index *index, const struct wheel *wheel, const char *text,
                         const struct error *cause);
