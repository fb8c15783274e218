/* The command table. Dispatch and help both come from it. */
#pragma once

#include "cli/cli.h"

enum command_need {
    NEED_CATALOG = 1,
    NEED_PREFIX = 2,                /* its path */
    NEED_RECEIPT = 4 | NEED_PREFIX, /* a finished prefix, with its receipt read */
    NEED_PLAN = 16 | NEED_PREFIX,   /* the same, but the receipt's lists of files are not needed */
    TAKES_COMMAND = 8,              /* the first argument ends our own options */
    TAKES_PATHS = 32,               /* its arguments are paths */
    PRINTS_OUTPUT = 64,             /* --output may be "-" */
    MAY_TAKE_COMMAND = 128,         /* what follows "--" is a command, and no argument */
};

struct command {
    const char *name;
    command_fn *run;
    unsigned needs;
    const char *arguments; /* for the usage line; NULL if it takes none */
    const char *options;   /* the names of those it takes beside the common ones, separated by spaces */
    const char *summary;   /* NULL hides a command that only cudastrap itself calls */
    const char *details;   /* for its own help, with examples */
};

/* In the order that help shows, with the hidden ones last. Ends with a zeroed row. */
extern const struct command commands[];

command_fn cmd_install, cmd_remove, cmd_list, cmd_verify, cmd_doctor, cmd_run, cmd_env, cmd_hook, cmd_flags,
    cmd_bundle, cmd_lock, cmd_download, cmd_cache, cmd_completions, cmd_complete, cmd_manual,
    cmd_choose_driver, cmd_probe_driver, cmd_try_library;
