/* Verification as `verify` and `install` run it and report it. */
#pragma once

#include "cli/cli.h"
#include "verify/verify.h"

/* Verifies the prefix as its receipt describes it, and those inside it, at a level as the user names it or
 * NULL for the default. Reports it to people, and adds its fields but "ok" to the JSON object. Fails with
 * ERROR_UNVERIFIED. */
int cli_verify(struct cli *cli, const struct receipt *receipt, const char *level, enum inspection depth,
               cJSON *object, struct error *err);
