/* What the operations share. */
#pragma once

#include "ops/ops.h"
#include "plan/compat.h"
#include "python/env.h"
#include "resolve/resolve.h"

/* ---- applications.c ---- */

/* A spec after its applications have been read. */
struct wanted {
    struct request request; /* with their needs */
    struct applications applications;
    const struct platform *platform; /* the stated one, or else theirs; may be NULL */
};

/* What a prefix holds and is for: before a change, or after it. */
struct goal {
    struct request request;
    struct plan plan;
};

/* The one at that path, or NULL. */
const struct application *applications_find(const struct applications *applications, const char *path);
/* The same session, with its notes made details. */
struct session session_without_notes(const struct session *session);

/* Reads the spec's applications. `prefix` is NULL for a lock or a bundle, and zeroed for a new prefix. Only
 * for a prefix may a Python environment need two majors, and `wanted` then has its needs in one. After a
 * failure, `wanted` has the applications that could be read. */
int wanted_of(const struct session *session, const struct spec *spec, const struct goal *prefix,
              struct wanted *wanted, struct error *err);
/* Reads the request's applications again, and puts what they need now in place of what they needed. One that
 * has gone, cannot be read or uses no CUDA, like an environment that is being made anew, keeps its old needs.
 * Fails if one now needs what the request rules out, such as CUDA 13 beside a remembered --cuda 12. */
int wanted_refresh(const struct session *session, const struct spec *spec, struct goal *prefix,
                   struct applications *applications, struct error *err);
/* The judgements of the applications under a plan that is still to be installed at `root`, if each has a
 * fault that makes the install pointless; otherwise none. `plan` is NULL if none could be made. */
struct judgements judge_if_hopeless(const struct session *session, const struct applications *applications,
                                    const struct plan *plan, const char *root, const struct target *stated);
/* For a plan that is not for this machine: fails unless something else says which CUDA it should be. */
int require_release(struct arena *arena, const struct request *request, struct error *err);

/* ---- goal.c ---- */

/* How often a change starts again because another process has changed the prefix first. */
#define MOST_TRIES 50

/* Opens the order's prefix. `before` becomes NULL if it counts as new: it is absent, is being replaced, or
 * had everything removed. */
int read_goal(const struct session *session, const struct install_order *order, struct prefix_state *state,
              const struct goal **before, struct error *err);
/* `before` may be NULL. */
int apply_goal(const struct session *session, struct apply_order order, const struct goal *before,
               const struct goal *after, bool dry_run, struct applied *result, struct error *err);

/* ---- install.c ---- */

/* ops_install for one prefix, with no project and no hook. */
int install_prefix(const struct session *session, const struct install_order *order,
                   struct install_result *result, struct error *err);

/* ---- remove.c ---- */

/* Takes every component out of a prefix. */
int prefix_empty(const struct session *session, const char *root, bool dry_run, struct applied *result,
                 struct error *err);

/* ---- hooks.c ---- */

/* After a change, takes the prefix and those inside it out of each hook that they would now mislead. `before`
 * is the receipt that it had, or NULL. */
int hooks_prune(const struct session *session, const struct receipt *before, struct error *err);
/* Hooks the Python environments among the result's applications, and lists those whose hooks changed. */
int hooks_install(const struct session *session, const struct install_order *order,
                  struct install_result *result, struct error *err);

/* ---- locked.c ---- */

/* Fails if the spec says what to take, which is for its lock file to say. */
int locked_check_spec(const struct spec *spec, struct error *err);
/* The plan for a platform of the lock that was read from `path`. Fails if an edit has made the file disagree
 * with itself. `installed` may be NULL. */
const struct plan *locked_plan(const struct session *session, const struct lock *lock, const char *path,
                               const struct platform *platform, const struct plan *installed,
                               struct error *err);
/* Fails if the cache or the prefix knows one of the plan's digests as another version's. */
int locked_check_digests(const struct session *session, const struct plan *plan, const struct plan *installed,
                         struct error *err);
/* The absolute path of the lock file that belongs beside a prefix. */
const char *lock_beside(struct arena *arena, const char *root);

/* ---- generated.c ---- */

/* The steps of prefix_apply that make a folder a prefix. They borrow the session. */
struct folder_kind prefix_kind(const struct session *session);
