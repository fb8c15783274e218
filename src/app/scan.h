/* The programs and libraries of an application, and what each says about CUDA. Nothing is loaded or run. */
#pragma once

#include "base/events.h"
#include "base/map.h"
#include "catalog/names.h"

struct app_binary {
    const char *path; /* absolute */
    const struct platform *platform;
    bool program;
    struct strings links, opens; /* names of CUDA's libraries, known to the manifests or not */
    bool uses_driver;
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

struct app_scan {
    struct arena *arena;
    const struct catalog *catalog;
    const struct events *events;
    const char *receipt_name; /* NVIDIA's files in a folder that has this file are cudastrap's own */

    const char *root;                 /* the folder that was read, or that of the file */
    struct app_binaries binaries;     /* only those that have to do with CUDA */
    struct strings distributions;     /* the .dist-info folders of Python packages */
    struct map file_names;            /* of every program and library, in lower case */
    size_t libraries[PLATFORM_COUNT]; /* how many were met, of any kind */
};

/* Reads all that a folder holds, and what its symlinks and its Python import from elsewhere; or a file, with
 * the libraries that it links. An environment's interpreter stands for that environment. */
int app_scan(struct app_scan *search, const char *path, struct error *err);

/* The matches of a library's name, which a wheel may have given a hash. */
struct matches scan_matches(struct arena *arena, const struct catalog *catalog, const char *name);
/* What is left of a name without its digits and dots, which is the same for every version of a library. */
const char *scan_stem(struct arena *arena, const char *name);
