/* A bundle: the part of a prefix that an application needs at run time, and may ship.
 * docs/reference/shipping.md describes it. It is installed as a prefix is, with these steps in between. */
#pragma once

#include "base/events.h"
#include "binary/fatbin.h"
#include "bundle/archive.h"
#include "plan/request.h"
#include "prefix/apply.h"

/* DT_RPATH, unlike DT_RUNPATH, also serves the libraries' own searches: NVRTC's for its builtins. */
#define BUNDLE_LINK_FLAG "-Wl,--disable-new-dtags,-rpath,'$ORIGIN/lib'"

/* One file of the application that holds GPU code. */
struct bundle_code {
    const char *name;
    struct fatbin code;
};

struct bundle {
    struct arena *arena;
    const struct catalog *catalog;
    const struct events *events;
    struct requirements named; /* none stands for what the plan marks as requested */
    bool headers;              /* those for run-time compilation too */
    /* A prefix whose files are copied in preference to the cache's, or NULL. */
    const struct receipt *prefix;

    bool saw_application;
    VEC(struct bundle_code) code;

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

/* The steps of prefix_apply that make a folder, or an archive, this bundle. They borrow it. */
struct folder_kind bundle_kind(const struct bundle *bundle);
