/* The operations: install, remove, lock, download and bundle. Each takes a typed order and a session, tells
 * the session's events what it is doing, and returns what it did. None prints. */
#pragma once

#include "app/application.h"
#include "bundle/bundle.h"
#include "host/host.h"
#include "judge/judge.h"
#include "mirror/mirror.h"
#include "plan/lockfile.h"
#include "prefix/apply.h"
#include "prefix/inner.h"
#include "prefix/supply.h"

#define DEFAULT_LOCK "cuda.lock"
#define PROJECT_ENVIRONMENT ".venv"

/* ---- What they work with ---- */

struct session {
    struct arena *arena;
    const struct catalog *catalog;
    const struct events *events;
    struct host_probe *host;
    struct sources *sources;
    const struct store *store; /* the cache; NULL if none is to be used */
};

struct session_settings {
    struct source_settings sources;
    const char *cache_folder; /* NULL for the default */
    bool no_cache;
};

/* Fills `sources` and `store` in a session whose other fields are set. It uses no network. */
int session_open(struct session *session, const struct session_settings *settings, struct error *err);

struct applications {
    struct application *items;
    size_t count, capacity;
};

/* What to take, as a command line says it. */
struct spec {
    struct request request;          /* with no applications yet */
    struct strings applications;     /* the paths that --for gave */
    const struct platform *platform; /* NULL unless it was stated */
    const char *locked;              /* a lock file to follow instead, or NULL */
    bool upgrade;
    struct applications read; /* any that have been read already, which spares reading them again */
};

/* Reads what one --for names. `platform` chooses among files for several, and may be NULL. */
int ops_read_application(const struct session *session, const char *path, const struct platform *platform,
                         struct application *application, struct error *err);

/* Reads the .venv in a project's folder. Returns whether there is one that uses CUDA, and is for the
 * platform, which may be NULL. */
bool ops_project_environment(const struct session *session, const char *project,
                             const struct platform *platform, struct application *application);
/* A lock names no environment, so a prefix that follows one is for the .venv beside it. That is not so if it
 * is only for building, as nothing can run with it. */
bool ops_locked_environment(const struct session *session, const struct request *request,
                            const struct plan *plan, struct application *application);
/* The prefix of the first Python environment among these paths that has one: the user's own to which its hook
 * leads, or else the one beside it if there is none at `nearest`. Otherwise `nearest`. */
const char *ops_prefix_of(struct arena *arena, const struct strings *applications, const char *nearest);

/* One for each of some applications, in their order. */
struct judgements {
    struct judgement *items;
    size_t count, capacity;
};

/* Judges each as it would run with the receipt's prefix, which may be NULL, on the stated machine or else on
 * this one. */
struct judgements ops_judge(const struct session *session, const struct applications *applications,
                            const struct receipt *receipt, const struct target *stated);
/* Adds to the judgement of each Python environment what its own Python really loads. */
void ops_prove(const struct session *session, const struct applications *applications,
               struct judgements *judgements, double seconds);

/* ---- install and remove ---- */

struct install_order {
    const char *root; /* the prefix's absolute path */
    struct spec spec;
    const char *project; /* the folder whose lock or environment counts when nothing is named; may be NULL */
    bool no_hook; /* leave the Python environments alone, now and in later installs that do not name them */
    bool replace; /* forget what the prefix holds and was for */
    bool dry_run;
    bool verifying;        /* the caller will have the applications judged */
    enum inspection depth; /* of what the prefix holds already */
};

struct install_result {
    /* After a dry run its receipt has a plan and no files. It is zeroed if `needs_nothing`. */
    struct applied applied;
    const struct receipt *earlier;    /* the prefix's last finished one, or NULL */
    struct applications applications; /* those that were read: named now, or remembered */
    /* The applications that were named carry all that they need, so no prefix was made or touched.
     * `carrying` then has their platform, their major if they have one, and what they carry. */
    bool needs_nothing;
    struct plan carrying;
    struct target stated; /* the machine that was stated, now or before */
    /* Not empty if the applications would fail whatever was installed, so that nothing was. */
    struct judgements hopeless;
    struct request request;    /* what the prefix is now for */
    VEC(struct applied) inner; /* the changes to the prefixes inside it, for further majors */
    struct strings hooked;     /* the applications whose hooks were written, or in a dry run are lacking */
};

/* With nothing named, an existing prefix meets its remembered request again: it is repaired, and catches up
 * with its applications or its lock file. A new one takes the project's lock, or else its environment, or
 * else the required set. Each Python environment among the applications is hooked, if it may be. */
int ops_install(const struct session *session, const struct install_order *given,
                struct install_result *result, struct error *err);

struct remove_result {
    struct applied applied;    /* if nothing went from the prefix itself, its receipt has only the plan */
    VEC(struct applied) inner; /* the changes to the prefixes inside it */
};

/* Takes each component out of the prefix and those inside it, wherever it is. If another needs it in
 * one of them, none changes. */
int ops_remove(const struct session *session, const char *root, const struct requirements *going,
               bool dry_run, struct remove_result *result, struct error *err);

/* What a prefix is for. A receipt of format 1 stores no request, and gets the one that its plan implies. */
int ops_remembered_request(struct arena *arena, const struct catalog *catalog, const struct receipt *receipt,
                           struct request *request, struct error *err);

/* Warns if the prefix differs from the lock file that it came from, or else from the one beside it. */
void ops_compare_with_lock(struct arena *arena, const struct catalog *catalog, const struct events *events,
                           const struct receipt *receipt);

/* Warns of each prefix inside this one, which a lock or a bundle of it leaves out. `command` is the one that
 * would cover it, as "lock", and `suffix` ends the name of that one's output. */
void ops_warn_of_inner(const struct session *session, const char *root, const char *command,
                       const char *suffix);

/* ---- lock and download ---- */

struct lock_order {
    struct spec spec;
    const char *path; /* NULL to write no file */
    const char *root; /* of a prefix to start from, which need not exist unless it is `prefix_named` */
    bool prefix_named;
    bool platforms[PLATFORM_COUNT]; /* none stands for those locked before, or else this machine's */
    bool keep_addresses;
    enum pin_effort pin_effort;
};

struct lock_result {
    struct lock before, after; /* `before` has no plans if the file is new */
    bool changed;
};

int ops_lock(const struct session *session, const struct lock_order *order, struct lock_result *result,
             struct error *err);

struct download_order {
    const char *lock, *folder;
    bool platforms[PLATFORM_COUNT]; /* none stands for all that are locked */
};

int ops_download(const struct session *session, const struct download_order *order,
                 struct mirror_totals *totals, struct error *err);

/* ---- bundle ---- */

struct bundle_order {
    struct spec spec;
    const char *output; /* a folder or an archive */
    const char *root;   /* of a prefix that gives what the spec leaves open, as in a lock_order */
    bool prefix_named, headers, dry_run;
};

struct bundle_result {
    const char *output;     /* absolute */
    struct receipt receipt; /* only its plan after a dry run; zeroed if the application lacks nothing */
    struct strings running; /* the components that give libraries, and not only headers */
};

int ops_bundle(const struct session *session, const struct bundle_order *order, struct bundle_result *result,
               struct error *err);
