/* A request: what a prefix, a lock or a bundle is for. Receipts and locks store it, so that a later command
 * can meet it again. docs/reference/formats.md describes the JSON. */
#pragma once

#include "plan/plan.h"
#include "plan/requirement.h"
#include "plan/target.h"

/* The releases that an application can use. */
struct release_limit {
    const char *range;  /* NULL for all */
    const char *reason; /* "the application has cuda-toolkit 13.0.2" */
    /* A component's version that the release must hold too, as cudart 12.8.90. Its name may be NULL. */
    struct requirement pin;
};

/* What an application needed when it was last read. */
struct app_needs {
    const char *path; /* absolute; NULL if it is not read again, as for one that a lock file describes */
    unsigned major;   /* 0 if several will do */
    struct requirements requirements;
    /* The libraries of add-ons that it can do without, such as libnvinfer.so.10. They choose the version of
     * one that the user names. */
    struct requirements add_ons;
    struct release_limit releases;
    struct carried_list carried;
    bool is_new; /* not stored: no earlier command has named it */
};

struct request {
    struct requirements components;     /* those that the user named */
    VEC(struct app_needs) applications; /* with none of either, the request is for the major's required set */
    struct version cuda;                /* as much of the release's number as was given */
    struct target machine;              /* what --driver, --gpu and --glibc stated */
    enum source_choice source;          /* for the required set, and for a component that is named later */
    bool source_given, static_libraries; /* --source and --static were on the command line */
    bool build_only;                     /* not stored: so was --build-only */
    const char *lock;                    /* the absolute path of the lock file that it came from, or NULL */
    struct strings unhooked; /* the absolute roots of the environments that --no-hook is to leave alone */
};

/* Takes the value of --cuda. */
int request_set_cuda(const struct catalog *catalog, struct request *request, const char *text,
                     struct error *err);

/* Whether it names no component and no application. */
bool request_is_empty(const struct request *request);
/* Whether it says nothing at all of what to take: not even a release, a source or a machine. */
bool request_is_blank(const struct request *request);
/* NULL if it has none at that absolute path. */
const struct app_needs *request_find_application(const struct request *request, const char *path);
bool request_leaves_unhooked(const struct request *request, const char *environment);
/* The user's requirements and then the applications', less any that no manifest describes. */
struct requirements request_requirements(struct arena *arena, const struct request *request);
/* Whether --cuda, the applications and every name leave this major open. */
bool request_allows_major(const struct request *request, const struct cuda_major *major);
/* Whether it tells which CUDA is meant with no help from a machine, as --cuda 12, "cublas64_12.dll" and
 * "cublas==12.9" do. */
bool request_names_release(struct arena *arena, const struct request *request);

/* The request of a prefix after a command has asked for `given` too. A component's earlier version range
 * holds, unless it is named with another, or is named under --upgrade. --build-only
 * does not apply to a component that was asked for in full; one that is named without it is so from now on.
 */
struct request request_merge(struct arena *arena, const struct request *remembered,
                             const struct request *given, bool upgrade);
/* Sets or clears --build-only for all that the user has named. */
void request_set_build_only(struct request *request, bool build_only);
/* Adds what --build-only implies: the compiler and, to a request that is empty, the required set. */
void request_add_compiler(struct arena *arena, const struct catalog *catalog, struct request *request);
/* The request less the named components or on-request parts. An application that needed one of them keeps its
 * other needs and loses its path, as reading it again would bring the component back. */
struct request request_without(struct arena *arena, const struct request *request,
                               const struct requirements *going);
/* Spells out the required set of the plan's major in a request that is empty, so that one of them can be
 * removed later. */
void request_name_defaults(struct arena *arena, const struct catalog *catalog, const struct plan *plan,
                           struct request *request);
/* Forgets the source of a requirement that the plan does not take from there, as when cudart was named with
 * --source wheel and nvcc has since needed its archive. */
void request_match_sources(const struct plan *plan, struct request *request);
/* Forgets the parts of "toolkit" that none of the plans holds, as their release has none. */
void request_drop_unreleased(const struct plan *plans, size_t count, struct request *request);
/* The request that a plan implies, for a receipt that stores none. */
struct request request_of_plan(struct arena *arena, const struct catalog *catalog, const struct plan *plan);
/* Adds the application whose libraries a plan calls carried, for a file that describes it in no other way. */
void request_add_carrier(struct arena *arena, const struct plan *plan, struct request *request);

/* Paths are written relative to `root`, the prefix's folder. With NULL, as for a lock, none is read or
 * written. */
cJSON *request_to_json(struct arena *arena, const struct request *request, const char *root);
int request_from_json(struct arena *arena, const struct catalog *catalog, const cJSON *json, const char *root,
                      struct request *request, struct error *err);
