#include "cli/commands.h"
#include "cli/prefix_env.h"
#include "cli/progress.h"

/* As shells and env(1) have them. */
enum { EXIT_CANNOT_START = 126, EXIT_NOT_FOUND = 127 };

int cmd_run(struct cli *cli, struct error *err)
{
    const struct platform *platform = cli->receipt.plan.platform;
    struct strings words = {0};
    vec_each (word, &cli->options->arguments)
        strings_add(cli->arena, &words, *word);
    if (!words.count) {
        error_format(err, ERROR_USAGE, "there is no command to run");
        return error_hint(err, "for example: cudastrap run -- python train.py");
    }
    if (platform != os_platform())
        return error_fail(err, "cannot run with '%s': it is for %s, and this machine is %s",
                          path_shown(cli->arena, cli->prefix), platform->name, os_platform()->name);

    struct environment environment;
    if (cli_environment(cli, true, &environment, err) < 0)
        return -1;
    strings_add(cli->arena, &words, NULL);
    struct os_command command = {.argv = words.items};
    environment_apply(cli->arena, &environment, &command);
    os_exec(&command, err);
    progress_error(&cli->events, err);
    return err->kind == ERROR_MISSING ? EXIT_NOT_FOUND : EXIT_CANNOT_START;
}
