/* --for, as the commands read it and report on it. */
#pragma once

#include "app/application.h"
#include "cli/cli.h"

/* `platform` chooses among files for several, and may be NULL. */
int cli_read_application(const struct cli *cli, const struct platform *platform,
                         struct application *application, struct error *err);

/* Reports where its libraries would come from under the prefix of `cli->receipt`, which may be zeroed, and
 * adds "application" to the JSON object. Fails with ERROR_UNVERIFIED. */
int cli_verify_application(const struct cli *cli, const struct application *application, cJSON *object,
                           struct error *err);
/* Only warns of what would stand in its way. */
void cli_warn_of_application(const struct cli *cli, const struct application *application);
