/* What the commands share. */
#pragma once

#include "base/events.h"
#include "catalog/catalog.h"
#include "cli/options.h"
#include "host/host.h"
#include "os/files.h"
#include "prefix/receipt.h"

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_UNVERIFIED };

struct cli {
    struct arena *arena; /* lives until the process ends */
    const struct options *options;
    struct events events;
    /* Filled as the command's row asks. */
    struct catalog catalog;
    const char *prefix;     /* absolute */
    struct receipt receipt; /* only for NEED_RECEIPT and NEED_PLAN */
    struct host_probe host;
    cJSON
        *document; /* the command's result, which main prints under --json, with the error if there is one */
};

/* A command returns its exit status, or -1 with an error, whose kind then decides the status. */
typedef int command_fn(struct cli *cli, struct error *err);

/* Prints a line of the report for people on standard output, unless --quiet or --json was given. */
void cli_report(const struct cli *cli, const char *format, ...) PRINTF_LIKE(2);
