/* What the generators of linkable.h's files share. */
#pragma once

#include "devkit/linkable.h"

struct maker {
    struct arena *arena;
    const struct catalog *catalog;
    struct receipt *receipt;
    VEC(const struct prefix_file *) files; /* the packages' files, but for those in subfolders of `include` */
    struct strings include_folders; /* those of the manifests, such as include/cccl, that this prefix has
                                       below `include` */
    struct strings stubs;           /* the link names of those in STUB_FOLDER, once link_stubs_add has run */
};

/* One of `files`, in any letter case; or NULL. */
const struct prefix_file *maker_find(const struct maker *maker, const char *path);
void maker_add_link(struct maker *maker, const char *path, const char *target);

void link_stubs_add(struct maker *maker);
void import_libs_add(struct maker *maker);
void pkgconfig_add(struct maker *maker);
