/* The options of every command, and their parser. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* A string is NULL unless it was given. One with a fixed set of choices holds one of them, and a path
 * has its '~' expanded. */
struct options {
    struct strings arguments, applications;
    struct strings command; /* of one that MAY_TAKE_COMMAND */
    const char *prefix, *manifests, *locked, *output;
    const char *cuda, *platform, *driver, *gpu, *glibc;
    const char *source, *index_url, *archive_url, *from, *cacert, *cache_dir;
    const char *progress, *verify, *level, *time_limit, *shell, *style, *parts;
    bool static_libraries, upgrade, offline, no_cache, dry_run, available;
    bool build, build_only, fetch, rpath, headers, remove, replace, keep_addresses, no_hook;
    bool json, quiet, verbose, help;
};

struct option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* NULL for a switch; a placeholder such as "DIR"; or choices such as "a|b" */
    size_t offset;
    const char *variable; /* the environment variable that sets it, or NULL */
    const char *help;
};

/* Ends with a zeroed row. */
extern const struct option option_table[];

/* The seconds that the driver, or a check, may take. */
double options_time_limit(const struct options *options);

/* A word of the command line for an error, cut off where a password could begin. */
const char *options_shown(struct arena *arena, const char *word);

struct command;
bool option_is_named(const struct option *option, const char *word);
bool option_applies(const struct option *option, const struct command *command);
/* Parses the words after the command's name, which end with NULL. Fails with ERROR_USAGE. */
int options_parse(struct arena *arena, const struct command *command, char **words, struct options *options,
                  struct error *err);
