/* The programs and libraries of an application, and what each says about CUDA. Nothing is loaded or run. */
#pragma once

#include "base/events.h"
#include "base/map.h"
#include "binary/fatbin.h"
#include "catalog/names.h"

struct app_binary {
    /* Absolute. That of a member of an archive is the archive's path and then its own name, as in
     * "/app/engine.jar/native/libprovider.so". No such file exists, so never hand it to the loader. */
    const char *path;
    const struct app_member *member; /* NULL unless it lies in an archive; app_binary_open gives its bytes */
    const struct platform *platform;
    const char *soname; /* NULL if it has none */
    bool program;
    struct strings links, opens;    /* names of CUDA's libraries, known to the manifests or not */
    struct strings adds_version_to; /* of `opens`: PyTorch makes libnvrtc.so.12 of "libnvrtc.so." */
    bool uses_driver;
    /* Either counts as using CUDA, though the file may name none of its libraries. */
    bool has_gpu_code, static_runtime;
    unsigned built_with;      /* the CUDA major that its machine code or its static runtime tells, or 0 */
    struct version since;     /* the first release that has every symbol that it imports, if that is known */
    const char *since_symbol; /* the one that decided it */
    /* These two are set only if the binary is itself one of NVIDIA's libraries. */
    struct matches matches;
    bool renamed; /* a wheel's private copy, such as libcublas-1a2b3c4d.so.12 */
};

struct app_binaries {
    struct app_binary *items;
    size_t count, capacity;
};

/* A part of an application that may ask for CUDA, and that could not be read. */
struct app_unread {
    const char *path;   /* as in struct app_binary */
    const char *reason; /* "it is a one-file PyInstaller build, whose files are packed inside it" */
    const char *fix;    /* what would let us read it, or NULL */
};

struct app_unread_list {
    struct app_unread *items;
    size_t count, capacity;
};

/* Whether a folder is a source tree: it has a build system's file at its top, or else .cu files too. */
enum app_sources { SOURCES_NONE, SOURCES_TO_BUILD, SOURCES_OF_CUDA };

struct app_scan {
    struct arena *arena;
    const struct catalog *catalog;
    const struct events *events;
    const char *receipt_name;        /* NVIDIA's files in a folder that has this file are cudastrap's own */
    const struct platform *platform; /* the one to prefer in an archive that has files for several */

    const char *root;             /* the folder that was read, or that of the file */
    struct app_binaries binaries; /* only those that have to do with CUDA */
    struct app_unread_list unread;
    struct map packed_metadata; /* the text of METADATA and RECORD in each wheel, by their paths */
    enum app_sources sources;
    struct strings distributions;     /* the .dist-info folders of Python packages */
    struct map file_names;            /* of every program and library, in lower case */
    struct map linked_names;          /* what any of them links, likewise */
    size_t libraries[PLATFORM_COUNT]; /* how many were met, of any kind */
    struct strings binary_paths;      /* of every program and library */
};

/* Reads all that a folder holds, and what its symlinks and its Python import from elsewhere; or a file, with
 * the libraries that it links. An environment's interpreter stands for that environment. Jars, wheels and
 * other zips are read like folders. */
int app_scan(struct app_scan *search, const char *path, struct error *err);
/* Reads just these programs and libraries of this machine's, which a run has loaded. It sets no `root`. */
void app_scan_loaded(struct app_scan *search, const struct strings *paths);

/* The path of the file on disk that holds it. */
const char *app_member_archive(const struct app_member *member);
/* Reads a binary again, from its file or out of its archive. Its bytes last until the arena is freed, so give
 * each an arena of its own. */
int app_binary_open(struct arena *arena, const struct app_binary *entry, struct binary *binary,
                    struct error *err);
/* Its GPU code. That of a member was read with the rest of it, so nothing is unpacked twice. */
struct fatbin app_binary_code(struct arena *arena, const struct app_binary *entry);

/* The matches of a library's name, which a wheel may have given a hash. */
struct matches scan_matches(struct arena *arena, const struct catalog *catalog, const char *name);
/* What is left of a name without its digits and dots, which is the same for every version of a library. */
const char *scan_stem(struct arena *arena, const char *name);
