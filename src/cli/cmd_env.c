#include "cli/commands.h"
#include "cli/prefix_env.h"
#include "env/scripts.h"

#include <inttypes.h>
#include <string.h>

static int append_to(const char *path, const struct buf *text, struct error *err)
{
    struct os_file *file = os_open(path, OS_UPDATE, err);
    if (!file)
        return -1;
    if (os_write(file, buf_text(text), text->length, err) == 0)
        return os_close(file, err);
    os_close(file, NULL);
    return -1;
}

/* A value with a line break goes between two lines that nobody could have guessed. */
static void add_github_variable(struct buf *text, const struct os_variable *variable)
{
    const char *value = variable->value ? variable->value : "";
    uint64_t mark = os_random();
    if (strpbrk(value, "\r\n"))
        buf_printf(text, "%s<<END%" PRIx64 "\n%s\nEND%" PRIx64 "\n", variable->name, mark, value, mark);
    else
        buf_printf(text, "%s=%s\n", variable->name, value);
}

/* The runner puts each line of GITHUB_PATH in front of PATH. Other variables it can only set outright. */
static void format_for_github(struct arena *arena, const struct environment *environment,
                              struct buf *variables, struct buf *folders)
{
    struct os_command applied = {0};
    environment_apply(arena, environment, &applied);
    for (size_t i = 0; i < applied.variable_count; i++)
        if (!text_equal(applied.variables[i].name, "PATH"))
            add_github_variable(variables, &applied.variables[i]);
    vec_each (path, &environment->prepend)
        for (size_t i = path->folders.count; text_equal(path->name, "PATH") && i-- > 0;)
            buf_printf(folders, "%s\n", path->folders.items[i]);
}

static int export_to_github(struct cli *cli, const struct environment *environment, struct error *err)
{
    const char *variables_file = os_getenv(cli->arena, "GITHUB_ENV");
    const char *folders_file = os_getenv(cli->arena, "GITHUB_PATH");
    if (!variables_file || !folders_file) {
        error_format(err, ERROR_FAILED, "GITHUB_ENV and GITHUB_PATH are not both set");
        return error_hint(err, "--shell github is for a step of a GitHub Actions job");
    }
    struct buf variables = {0}, folders = {0};
    format_for_github(cli->arena, environment, &variables, &folders);
    int status = append_to(variables_file, &variables, err) < 0 ? -1 : append_to(folders_file, &folders, err);
    buf_free(&variables);
    buf_free(&folders);
    if (status == 0)
        cli_report(cli, "the next steps use CUDA %s in %s", cli->receipt.plan.cuda,
                   path_shown(cli->arena, cli->prefix));
    return status;
}

static int check_shell(const struct cli *cli, const char *shell, struct error *err)
{
    bool for_linux = text_equal(shell, "sh") || text_equal(shell, "fish") || text_equal(shell, "modulefile");
    bool by_lines =
        text_equal(shell, "github") || text_equal(shell, "cmd") || text_equal(shell, "modulefile");
    if (for_linux && cli->receipt.plan.platform->windows) {
        error_format(err, ERROR_USAGE, "--shell %s is for Linux, and this prefix is for Windows", shell);
        return error_hint(err, "`cudastrap run` works from any shell");
    }
    if (by_lines && strpbrk(cli->prefix, text_equal(shell, "cmd") ? "\r\n\"" : "\r\n"))
        return error_fail(err, "--shell %s has no way to spell the path '%s'", shell, cli->prefix);
    if (text_equal(shell, "cmd") && !text_is_ascii(cli->prefix))
        events_say(&cli->events, EVENT_WARNING,
                   "this path is not ASCII, so cmd needs `chcp 65001` to read it; activate.bat does not");
    return 0;
}

int cmd_env(struct cli *cli, struct error *err)
{
    const char *shell = cli->options->shell;
    if (shell && cli->options->json)
        return error_set(err, ERROR_USAGE, "--json and --shell cannot be used together");
    if (!shell)
        shell = cli->receipt.plan.platform->windows ? "powershell" : "sh";

    struct environment environment;
    bool modulefile = text_equal(shell, "modulefile");
    if (check_shell(cli, shell, err) < 0 || cli_environment(cli, !modulefile, &environment, err) < 0)
        return -1;
    if (text_equal(shell, "github"))
        return export_to_github(cli, &environment, err);
    if (cli->options->json) {
        cJSON *document = json_new(cli->arena);
        environment_to_json(&environment, document);
        cli->document = document;
    } else {
        fputs(modulefile ? activate_modulefile(cli->arena, &environment, cli->receipt.plan.cuda)
                         : activate_script(cli->arena, shell, &environment),
              stdout);
    }
    return EXIT_DONE;
}
