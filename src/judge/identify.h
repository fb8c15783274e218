/* What the files that fill an inventory share. Doctor uses the layouts too. */
#pragma once

#include "judge/inventory.h"
#include "plan/plan.h"

/* ---- known_layouts.c: where things lie ---- */

/* The path itself if it cannot be resolved. */
const char *real_path(struct arena *arena, const char *path);
struct strings layout_library_folders(const struct loader *loader, const struct place *place);
struct strings layout_header_folders(const struct loader *loader, const struct place *place);
/* The root of the toolkit that has this as a library folder; the folder itself if it is not
 * named like one. */
const char *layout_root_of(const struct loader *loader, const char *folder);

/* ---- versions.c: what a place says about its own versions ---- */

struct wheel_record {
    const struct cuda_major *major;
    const char *project, *version;
};

struct records {
    const char *cuda;  /* the release, or NULL */
    struct plan plan;  /* of a prefix */
    struct map wheels; /* a wheel_record for each library's path */
    VEC(struct cuda_header) headers;
};

struct records records_read(struct inventory *inventory, const struct place *place);
/* NULL if nothing tells. */
const char *records_version(struct loader *loader, const struct records *records, const char *component,
                            const char *path);

/* ---- identify.c ---- */

/* The matches of a name, if it is exactly that of a library on the loader's platform. */
struct matches library_matches(struct inventory *inventory, const char *name);
bool folder_holds_cuda(struct inventory *inventory, const char *folder);
/* Adds the installations of a new place. */
void identify_place(struct inventory *inventory, const struct place *place);
