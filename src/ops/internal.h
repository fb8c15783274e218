/* What the operations share. */
#pragma once

#include "ops/ops.h"
#include "plan/compat.h"
#include "resolve/resolve.h"

/* ---- applications.c ---- */

/* A spec after its applications have been read. */
struct wanted {
    struct request request; /* with their needs */
    struct applications applications;
    const struct platform *platform; /* the stated one, or else theirs; may be NULL */
};

/* Reads the spec's applications. `remembered` is the prefix's request, or NULL. After a failure,
 * `wanted` has the applications that could be read. */
int wanted_of(const struct session *session, const struct spec *spec, const struct request *remembered,
              struct wanted *wanted, struct error *err);
/* Reads the request's applications again, and puts what they need now in place of what they needed. One that
 * has gone, cannot be read or uses no CUDA, like an environment that is being made anew, keeps its old needs.
 * Fails if one now needs what the request rules out, such as CUDA 13 beside a remembered --cuda 12. */
int wanted_refresh(const struct session *session, const struct platform *platform, struct request *request,
                   struct applications *applications, struct error *err);
/* The judgements of the applications under a plan that is still to be installed at `root`, if each has a
 * fault that makes the install pointless; otherwise none. `plan` is NULL if none could be made. */
struct judgements judge_if_hopeless(const struct session *session, const struct applications *applications,
                                    const struct plan *plan, const char *root, const struct target *stated);
/* For a plan that is not for this machine: fails unless something else says which CUDA it should be. */
int require_release(struct arena *arena, const struct request *request, struct error *err);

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
