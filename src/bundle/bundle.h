/* A bundle: the part of a prefix that an application needs at run time, and may ship. docs/bundles.md
 * describes it. It is installed as a prefix is, with these steps in between. */
#pragma once

#include "base/events.h"
#include "bundle/archive.h"
#include "plan/request.h"

#define BUNDLE_LAUNCHER "with-cuda"
/* DT_RPATH, unlike DT_RUNPATH, also serves the libraries' own searches: NVRTC's for its builtins. */
#define BUNDLE_LINK_FLAG "-Wl,--disable-new-dtags,-rpath,'$ORIGIN/lib'"

struct bundle {
    struct arena *arena;
    const struct catalog *catalog;
    const struct events *events;
    const struct request *request; /* with no wants, it stands for what the plan marks as requested */
    bool headers;                  /* those for run-time compilation too */
    /* A prefix whose files are copied in preference to the cache's, or NULL. */
    const struct receipt *prefix;
    const char *prefix_root;
    struct bundle_archive *archive; /* NULL, unless the files go there and not into a folder */

    /* The components that give their libraries, and those that give their headers. */
    struct strings running, compiling;
};

/* Cuts a plan down to the packages that have something to give. Fails, naming the file, if the application
 * needs one that may not be shipped. */
int bundle_choose(struct bundle *bundle, struct plan *plan, struct error *err);
/* Whether a library of a chosen package is to be shipped. */
bool bundle_takes(const struct bundle *bundle, const struct package *package, const struct component *variant,
                  const struct library *library);

/* Whether the donor holds the package undamaged; if so, lists its files, each with its origin there. */
bool bundle_borrow(const struct bundle *bundle, const struct package *package, struct contents *contents);
/* Turns the receipt of a prefix, with no files of cudastrap's own yet, into that of the bundle. It lists no
 * symlink: most tools that zip a folder would store a library again for each of its names. */
int bundle_shape(const struct bundle *bundle, struct receipt *receipt, struct error *err);
