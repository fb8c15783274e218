/* The GPUs that a build is for, as each builder spells them. */
#pragma once

#include "env/runtime.h"
#include "plan/target.h"

/* Why a build is for these GPUs. */
enum gpu_choice {
    GPUS_HERE,       /* they are this machine's, which builders find for themselves */
    GPUS_GUESSED,    /* there is none to ask, so it is the oldest that the release supports */
    GPUS_REMEMBERED, /* `install --gpu` stated them */
    GPUS_STATED,     /* this command did, which overrides the user's own variables */
};

/* Fills the target's `architectures`: spells out "all" and "all-major" for the prefix's release, and fails if
 * its nvcc cannot build for one of the target's GPUs. */
int build_gpus_settle(struct arena *arena, const struct catalog *catalog, const struct receipt *receipt,
                      struct target *target, struct error *err);

/* Names the target's GPUs to CMake, PyTorch and tvm-ffi. It has at least one. */
void build_gpus_name(struct arena *arena, struct environment *environment, const struct target *target,
                     enum gpu_choice choice);
/* Adds nvcc's options for machine code for each GPU, and PTX for the newest. */
void build_gpus_add_gencode(struct arena *arena, const struct target *target, struct strings *flags);
