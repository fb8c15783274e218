/* From the parsed options to what the operations take. */
#pragma once

#include "cli/cli.h"
#include "ops/ops.h"

/* A session with no sources and no cache, for a command that fetches nothing. */
struct session cli_local_session(struct cli *cli);
/* One with the sources and the cache that the options name. */
int cli_session(struct cli *cli, struct session *session, struct error *err);

/* The components that the arguments name. */
int cli_components(const struct cli *cli, struct requirements *components, struct error *err);
/* What to take. A command that takes several platforms passes `several` to have them marked. */
int cli_spec(const struct cli *cli, struct spec *spec, bool several[PLATFORM_COUNT], struct error *err);
/* The one platform that --platform names; `*platform` is NULL if it was not given. */
int cli_platform(const struct cli *cli, const struct platform **platform, struct error *err);

/* The command's arguments, with each pasted error or path replaced by the names that it asks for. */
struct strings cli_names(const struct cli *cli);
