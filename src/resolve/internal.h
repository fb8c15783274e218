/* What the solver's files share. resolve.h explains the algorithm. */
#pragma once

#include "plan/compat.h"
#include "plan/deps.h"
#include "resolve/resolve.h"

/* What is to become of the installed versions. */
enum intent {
    INTENT_NEW,     /* there are none */
    INTENT_KEEP,    /* they stay, and the release with them */
    INTENT_MOVE,    /* the toolkit goes to another release; cuDNN and its like stay */
    INTENT_UPGRADE, /* everything goes to the newest version that fits, and nothing goes down */
};

/* One query, with what follows from it before any release is looked at. */
struct solver {
    struct arena *arena;
    const struct catalog *catalog;
    const struct events *events;
    struct index *index;
    struct redist *redist;
    const struct query *query;

    const struct platform *platform;
    const struct plan *installed; /* NULL for INTENT_NEW */
    enum intent intent;
    struct version start;             /* of every release that is allowed: 12, or 12.8 */
    struct requirements requirements; /* the user's and the applications'; the new ones first */
    enum source_choice source;        /* where releases are listed */
    struct carried_list carried;
};

/* NULL if the component is not installed. */
const struct package *solver_installed(const struct solver *solver, const char *name);
/* The components that a plan in this major starts from: those of the requirements, or the required set. */
struct strings solver_roots(const struct solver *solver, const struct cuda_major *major);
/* The first application that cannot use a release, or NULL. */
const struct app_needs *solver_objector(const struct solver *solver, const struct version *release);
/* A minor that the user names overrules the applications' limits on the release. */
bool solver_heeds_applications(const struct solver *solver);

/* ---- releases.c: CUDA's releases, and the versions that each holds ---- */

enum release_kind {
    RELEASE_WHEELS,   /* described by a wheel */
    RELEASE_ARCHIVES, /* by a list of archives */
    RELEASE_LOOSE,    /* by nothing: it is whatever a folder holds */
    RELEASE_UNREAD,   /* a prefix's own, which has not been looked up */
};

struct release {
    enum release_kind kind;
    const char *label;
    struct version version;
    const struct cuda_major *major;
    const struct wheel *wheel;
    const struct project_requirements *pins; /* read when first needed */
};

struct releases {
    struct release *items;
    size_t count, capacity;
};

/* The source's releases that begin with `start`, newest first; at least one. */
int releases_list(const struct solver *solver, const struct version *start, struct releases *releases,
                  struct error *err);
struct release release_installed(const struct solver *solver);
/* Reads what these releases hold all at once, rather than one by one later. */
void releases_read_ahead(const struct solver *solver, const struct release *releases, size_t count);
/* The release's own version of a toolkit component. Returns 1, or 0 if it has none for the platform. */
int release_version(const struct solver *solver, struct release *release, const struct component *component,
                    struct version *version, struct error *err);
const struct archive_list *release_archives(const struct solver *solver, const struct release *release,
                                            struct error *err);

/* ---- candidates.c: which releases are in the running, and in what order ---- */

/* What stood in a release's way, worded to follow "using CUDA (an older one), ". */
struct rejection {
    struct version release;
    const char *reason;
};

struct candidates {
    const struct solver *solver;
    struct target target;
    struct releases releases; /* the best first */
    VEC(struct rejection) rejections;
    /* The major that would be best if the source had everything, and whether it has any release of it. */
    const struct cuda_major *best_major;
    bool best_major_listed;
};

/* Lists the releases that hold the request's names and pins and suit the target; at least one. */
int candidates_find(const struct solver *solver, struct candidates *candidates, struct error *err);
/* Lower is better. Within a rank, the newest is. */
int candidates_rank(const struct candidates *candidates, const struct release *release);
void candidates_reject(struct candidates *candidates, const struct release *release, const char *reason);
/* Whether the request would have the user make PTX that the driver cannot load. */
bool exceeds_ptx_limit(const struct solver *solver, const struct target *target,
                       const struct release *release);

/* ---- explain.c ---- */

/* Tells the user which release it is, and why. `gap` is why the best candidate failed, or NULL. */
void explain_release(const struct candidates *candidates, const struct release *release, const char *gap);
/* Warns if --cuda has overruled an application that cannot use the release. */
void explain_objection(const struct solver *solver, const struct release *release);
void explain_ptx(const struct solver *solver, const struct target *target, const struct release *release);
/* The error for a request that no one major, or not the prefix's, can meet. Returns -1. */
int explain_no_major(const struct solver *solver, struct error *err);

/* ---- expand.c: the plan that one release would give ---- */

struct expansion {
    struct plan plan;
    struct strings notes, warnings; /* to be shown only if this plan is the one */
    bool lacks_wheel;               /* after a failure: allowing archives might help */
};

/* A component that the plan has to hold, and why. */
struct job {
    const char *name;
    const struct requirement *root; /* the requirement that leads to it */
    const char *needed_by;          /* NULL for the root's own component */
    enum dependency_kind kind;      /* of that need; DEPENDS for a root */
    bool is_static;                 /* --static was given for it, or for a component that needs it */
};

struct jobs {
    struct job *items;
    size_t count, capacity;
};

struct expander {
    const struct solver *solver;
    struct arena *arena;
    struct release *release;
    bool use_archives;
    struct expansion *result;
    /* Recommended components wait until the end, so that one which is also needed is settled as needed. */
    struct jobs needed, recommended;
};

/* With `use_archives`, an archive is taken wherever wheels lack something. Fails with ERROR_UNFIT if another
 * release might do. An unread release is looked up when it is first needed. */
int expand(const struct solver *solver, struct release *release, bool use_archives, struct expansion *result,
           struct error *err);

/* ---- extent.c: how much of each package is installed ---- */

/* Sets `headers_only` and `build_only` in each package that the manifests describe. */
void choose_extents(const struct solver *solver, struct plan *plan);

/* ---- select_file.c: the wheel or the archive of one component ---- */

struct file_query {
    const struct solver *solver;
    struct target target;
    struct release *release;
    const struct component *component;
    struct version keep; /* if set, the installed version, which has to stay */
    /* If set, the installed variant, whose libraries' file names have to stay. */
    const struct component *same_names;
    bool exact_release; /* the user named this very release, so a yanked wheel of it will do */
};

struct selected_file {
    struct package package;
    const char *yanked; /* the reason, if a yanked wheel was taken */
    const char *limit;  /* what ruled out the next newer version, if the target or the release did */
    bool lacks_wheel;   /* after a failure: wheels lack this, and an archive might not */
};

/* Each fills the package, or fails with ERROR_UNFIT if the source has nothing that will do. */
int select_wheel(const struct file_query *query, struct selected_file *selected, struct error *err);
int select_archive(const struct file_query *query, struct selected_file *selected, struct error *err);

/* ---- choose.c: one job's package ---- */

/* Takes the component's file from that source, reading the release first if need be. */
int select_from(struct expander *self, struct file_query query, enum source_choice source,
                struct selected_file *selected, struct error *err);
/* Keeps the installed package if it may stay, and else selects a file. */
int choose_package(struct expander *self, const struct job *job, struct file_query query,
                   struct selected_file *selected, struct error *err);
/* Puts the archive in the place of a wheel that lacks the static libraries that the job needs. */
int make_linkable(struct expander *self, const struct job *job, struct file_query query,
                  struct package *package, struct selected_file *selected, struct error *err);

/* ---- gpu_parts.c ---- */

/* Adds to a package's extras the parts that the target's GPUs need. If no GPU is known and it has none of
 * them yet, it gets all. */
void take_gpu_parts(const struct solver *solver, const struct component *component, struct package *package,
                    struct strings *notes);
