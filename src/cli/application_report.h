/* --for, as the commands read it and report on it. */
#pragma once

#include "app/application.h"
#include "cli/cli.h"

/* Reports where its libraries would come from under the receipt's prefix, which may be NULL, and adds
 * "application" to the JSON object. Counts its warnings. Fails with ERROR_UNVERIFIED. */
int cli_verify_application(const struct cli *cli, const struct receipt *receipt,
                           const struct application *application, cJSON *object, size_t *warnings,
                           struct error *err);
/* Only warns of what would stand in its way. */
void cli_warn_of_application(const struct cli *cli, const struct receipt *receipt,
                             const struct application *application);
