/* The environment variables that make programs find a prefix. */
#pragma once

#include "host/driver_files.h"
#include "os/os.h"
#include "plan/target.h"
#include "prefix/prefix.h"

/* Libraries that are only for linking, the driver's among them. */
#define STUB_FOLDER "lib/stubs"
/* Names the prefix whose build environment is in use. */
#define BUILD_VARIABLE "CUDASTRAP_BUILD"
/* No quoting of these suits all of make, the shell, nvcc and XLA. The activation scripts have
 * the same list. */
#define FLAG_BREAKERS "\"'\\$`,"

struct search_path {
    const char *name;
    struct strings folders; /* to go in front, in this order */
};

/* An option that names a folder. It goes in front of a variable's other flags, so that the user's own win. */
struct folder_flag {
    const char *name, *option, *folder;
};

struct environment {
    const struct platform *platform;
    const char *root; /* NULL if the paths are relative */
    bool for_building;
    /* Whether the prefix's forward-compatibility driver goes on the library path. That is asked only as the
     * environment is used, on the machine that uses it. */
    enum compat_use { COMPAT_ABSENT, COMPAT_TO_ASK, COMPAT_USED, COMPAT_UNUSED } compat;
    VEC(struct os_variable) set;
    VEC(struct search_path) prepend;
    VEC(struct folder_flag) flags;
    struct strings forget; /* variables with no value here, to remove if they name the prefix used before */
};

/* The environment for running programs. With the prefix's absolute path as `root`, its paths are absolute and
 * in the platform's own spelling. With NULL they are relative, use '/', and the prefix itself is ".". */
struct environment environment_of(struct arena *arena, const struct receipt *receipt, const char *root);
/* The same without LD_LIBRARY_PATH and XLA_FLAGS, for the Python hook. */
struct environment environment_base(struct arena *arena, const struct receipt *receipt, const char *root);
/* Marks it as a build environment, which a later activation of the same prefix leaves in place. */
void environment_for_building(struct arena *arena, struct environment *environment);

/* Whether it puts the forward-compatibility driver first on this machine. Its paths must be absolute. */
bool environment_takes_compat(struct arena *arena, const struct environment *environment);

/* A path inside the prefix, as this environment spells it. */
const char *environment_path(struct arena *arena, const struct environment *environment,
                             const char *relative);
void environment_set(struct arena *arena, struct environment *environment, const char *name,
                     const char *value);
/* Points a variable at a path inside the prefix if `wanted`, and otherwise forgets it. */
void environment_point(struct arena *arena, struct environment *environment, const char *name,
                       const char *relative, bool wanted);
void environment_prepend(struct arena *arena, struct environment *environment, const char *name,
                         const char *relative);
/* Puts absolute folders, which may lie anywhere, in front of those that the search path has so far. */
void environment_put_first(struct arena *arena, struct environment *environment, const char *name,
                           const struct strings *folders);
/* Adds nothing if the folder's path holds one of FLAG_BREAKERS. */
void environment_flag(struct arena *arena, struct environment *environment, const char *name,
                      const char *option, const char *folder);
/* The option with its folder, which is in double quotes unless it is plain. */
const char *folder_flag_text(struct arena *arena, const struct folder_flag *flag);

/* Fails if a search path cannot name this folder: it holds a separator, or a word that the loader expands. */
int environment_check_root(const struct platform *platform, const char *root, struct error *err);

/* Adds "set" (a string for each variable) and "prepend" (a list for each) to the object. With absolute paths,
 * it adds "flags" (a string for each) too. */
void environment_to_json(const struct environment *environment, cJSON *object);

/* Fills the receipt's `component_variables`, `set` and `prepend` from its plan. */
void environment_record(struct arena *arena, const struct catalog *catalog, struct receipt *receipt);

/* Makes the command run in this process's environment with the prefix's laid over it. */
void environment_apply(struct arena *arena, const struct environment *environment,
                       struct os_command *command);
