/* Which releases suit a target: the manifests' rules about drivers and GPUs. A misfit is ERROR_UNFIT, and its
 * message says what was found and what is needed. */
#pragma once

#include "catalog/catalog.h"
#include "plan/plan.h"
#include "plan/target.h"

int compat_release(struct arena *arena, const struct cuda_major *major, const struct version *release,
                   const struct target *target, struct error *err);
/* Whether the GPUs are unknown, and the driver is one that also serves GPUs too old for this major. */
bool compat_is_gamble(const struct cuda_major *major, const struct target *target);
/* As compat_release, whatever the driver. */
int compat_gpus(struct arena *arena, const struct cuda_major *major, const struct version *release,
                const struct target *target, struct error *err);
/* The same, whatever the GPUs. */
int compat_driver(struct arena *arena, const struct cuda_major *major, const struct target *target,
                  struct error *err);
/* For a wheel whose tag names `floor`. */
int compat_glibc(struct arena *arena, const char *name, const char *version, const struct version *floor,
                 const struct target *target, struct error *err);
/* For a library with GPU limits of its own. */
int compat_variant(struct arena *arena, const struct component *variant, const char *version,
                   const struct target *target, struct error *err);
/* Both of those, for a package of a plan. `variant` is NULL if no manifest describes it. */
int compat_package(struct arena *arena, const struct component *variant, const struct package *package,
                   const struct target *target, struct error *err);
/* For a library that has these of its parts for particular GPUs. One that has none of them at all is not
 * meant to do what they are for, and suits any GPU. The hint is the command that adds what it lacks to a
 * prefix. */
int compat_gpu_parts(struct arena *arena, const struct component *variant, const struct strings *parts,
                     const struct target *target, struct error *err);
/* For a whole plan that was made for another target. */
int compat_plan(struct arena *arena, const struct catalog *catalog, const struct plan *plan,
                const struct target *target, struct error *err);
/* Adds a hint with the best CUDA that the target can run, or says that there is none. Returns -1. */
int compat_suggest(struct arena *arena, const struct catalog *catalog, const struct target *target,
                   struct error *err);

/* The newest release whose PTX the driver can compile; no version if the driver is unknown. */
struct version compat_ptx_limit(const struct catalog *catalog, const struct target *target);

/* Whether to tell the user that NVIDIA's forward-compatibility driver would let this machine run the major:
 * all its GPUs are for data centres, a package takes its kernel branch, and none was considered yet. */
bool compat_is_offered(struct arena *arena, const struct cuda_major *major, const struct target *target);
/* The machine as the manifests expect it to be with the best such package, and with the plan's, if any. */
struct target compat_forward(const struct cuda_major *major, const struct target *target);
struct target compat_forward_plan(struct arena *arena, const struct catalog *catalog, const struct plan *plan,
                                  const struct target *target);
/* Fails if such a package does not take the kernel module of the target's `own_driver`. */
int compat_kernel(struct arena *arena, const struct component *variant, const struct version *version,
                  const struct target *target, struct error *err);
