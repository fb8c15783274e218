/* A judgement of an application, as the commands report it. */
#pragma once

#include "cli/cli.h"
#include "ops/ops.h"

/* Prints where each of CUDA's libraries would come from. */
void cli_report_libraries(const struct cli *cli, const char *name, const struct judgement *judgement);
/* Prints the GPU code, what went unchecked, the findings and the verdict. `name` is the application's, or
 * NULL if only the machine was examined. */
void cli_report_judgement(const struct cli *cli, const char *name, const struct judgement *judgement);

/* The same for each application, after its libraries, and with the findings on standard error. In the JSON
 * object, "applications" gets them all and "application" the worst. Fails with ERROR_UNVERIFIED if any has a
 * fault. */
int cli_report_applications(const struct cli *cli, const struct applications *applications,
                            const struct judgements *judgements, cJSON *object, struct error *err);
