/* What the parts of a scan share. Private to scan*.c. */
#pragma once

#include "app/scan.h"
#include "archive/zip_directory.h"
#include "loader/closure.h"

/* A folder to read. */
struct visit {
    const char *path; /* as the application knows it, which is how its packages' records name their files */
    const char *real; /* with no symlinks */
    unsigned depth;
    bool in_bundle;
    bool editable;                 /* a project's own tree, which may hold other environments */
    const struct strings *earlier; /* of an inherited site folder: those that come before it */
};

struct walk {
    struct app_scan *search;
    struct loader loader;      /* of any platform, for its knowledge of the driver's names */
    struct map stems;          /* of the libraries that the manifests describe */
    struct map visited;        /* by real path */
    VEC(struct visit) pending; /* what links and editable installs lead to, which is read last */
    uint64_t unpacked;         /* bytes taken out of archives so far */
};

struct app_member {
    const char *archive;            /* the file on disk */
    const struct app_member *outer; /* the zip within that file that holds it, or NULL */
    struct zip_member place;
    struct fatbin code;
};

/* ---- scan_file.c ---- */

void walk_list_stems(struct walk *walk);
bool walk_is_nvidias(const struct walk *walk, struct arena *arena, const char *name);
/* Returns its entry, which moves when the next is added; or NULL if it has nothing to do with CUDA. */
struct app_binary *walk_add_binary(struct walk *walk, const char *path, const struct binary *binary,
                                   bool with_opens);
/* `fix` is borrowed, and may be NULL. */
void walk_add_unread(struct walk *walk, const char *path, const char *reason, const char *fix);
/* Reads a file of any kind, without what it links. */
void walk_read_file(struct walk *walk, const char *path);
/* Reads what a program keeps packed inside itself, or lists it as unread. */
void walk_read_packed(struct walk *walk, const char *path, const struct binary *binary);

/* ---- scan_archive.c ---- */

/* Whether the name is that of a library or a Windows program, such as "libz.so.1". */
bool walk_is_native_name(const char *name);
/* Whether the name is that of a zip that may hold programs, such as a jar. */
bool walk_is_zip_name(const char *name);
/* Whether it is that of an archive that we do not read, such as "app.tar.gz". */
bool walk_is_other_archive_name(const char *name);
void walk_add_other_archive(struct walk *walk, const char *path);
/* Reads the native files of a zip whose bytes are given. Returns false if they do not end as a zip does. */
bool walk_read_zip(struct walk *walk, const char *path, const uint8_t *bytes, size_t length);

/* ---- scan_folder.c ---- */

/* Whether the folder is a prefix or a bundle of ours, or the libraries' folder in one. */
bool walk_is_ours(const struct walk *walk, struct arena *arena, const char *folder);
int walk_read_tree(struct walk *walk, const char *root, struct error *err);
