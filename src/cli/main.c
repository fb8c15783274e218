#include "cli/commands.h"
#include "cli/help.h"
#include "cli/progress.h"
#include "os/os.h"
#include "prefix/prefix.h"

/* What other tools call a job of ours. */
static const char *our_spelling(const char *name)
{
    static const char *const pairs[][2] = {
        {"uninstall", "remove"},         {"add", "install"},
        {"update", "install --upgrade"}, {"upgrade", "install --upgrade"},
        {"search", "list --available"},  {"activate", "env"},
        {"version", "--version"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (text_equal(pairs[i][0], name))
            return pairs[i][1];
    return NULL;
}

static const struct command *find_command(struct arena *arena, const char *name, struct error *err)
{
    struct strings names = {0};
    for (const struct command *command = commands; command->name; command++) {
        if (text_equal(command->name, name))
            return command;
        if (command->summary)
            strings_add(arena, &names, command->name);
    }
    const char *nearest = our_spelling(name) ? our_spelling(name) : text_nearest(&names, name);
    error_format(err, ERROR_USAGE,
                 name[0] == '-' ? "the command comes first, before '%s'" : "unknown command '%s'",
                 options_shown(arena, name));
    if (nearest && name[0] != '-')
        error_advise(err, "did you mean '%s'?", nearest);
    else
        error_advise(err, "'cudastrap --help' lists the commands");
    return NULL;
}

static int prepare(struct cli *cli, unsigned needs, struct error *err)
{
    if ((needs & NEED_CATALOG) && catalog_load(cli->arena, cli->options->manifests, &cli->catalog, err) < 0)
        return -1;
    if ((needs & NEED_PREFIX) && !(cli->prefix = prefix_locate(cli->arena, cli->options->prefix, err)))
        return -1;
    if ((needs & NEED_PLAN) == NEED_PLAN)
        return prefix_read_plan(cli->arena, cli->prefix, &cli->receipt, err);
    return (needs & NEED_RECEIPT) == NEED_RECEIPT ? prefix_read(cli->arena, cli->prefix, &cli->receipt, err)
                                                  : 0;
}

static int dispatch(struct cli *cli, char **words, struct error *err)
{
    bool help = text_equal(words[0], "help") || text_equal(words[0], "--help") || text_equal(words[0], "-h");
    if (!words[help]) {
        help_overview(help ? stdout : stderr);
        return help ? EXIT_DONE : EXIT_USAGE;
    }
    if (text_equal(words[0], "--version") || text_equal(words[0], "-V")) {
        puts("cudastrap " CUDASTRAP_VERSION);
        return EXIT_DONE;
    }
    const struct command *command = find_command(cli->arena, words[help], err);
    if (!command)
        return -1;
    struct options *options = arena_new(cli->arena, struct options);
    if (!help && options_parse(cli->arena, command, words + 1, options, err) < 0)
        return err->hint[0] ? -1
                            : error_hint(err, "'cudastrap %s --help' shows how to use it", command->name);
    cli->options = options;
    if (help || options->help) {
        help_command(command);
        return EXIT_DONE;
    }
    cli->events = progress_start(cli->arena, options);
    cli->host = (struct host_probe){
        .arena = cli->arena, .events = &cli->events, .seconds = options_time_limit(options)};
    return prepare(cli, command->needs, err) < 0 ? -1 : command->run(cli, err);
}

static int status_of(const struct error *err)
{
    if (err->kind == ERROR_USAGE)
        return EXIT_USAGE;
    return err->kind == ERROR_UNVERIFIED ? EXIT_UNVERIFIED : EXIT_FAILED;
}

/* A command line that could not be parsed is answered in JSON too, if it has the option anywhere. */
static bool asks_for_json(const struct cli *cli, char **words)
{
    if (cli->options)
        return cli->options->json;
    while (*words && !text_equal(*words, "--") && !text_equal(*words, "--json"))
        words++;
    return text_equal(*words, "--json");
}

static void add_error(struct cli *cli, const struct error *err)
{
    if (!cli->document)
        cli->document = json_new(cli->arena);
    cJSON *error = cJSON_AddObjectToObject(cli->document, "error");
    json_add_string(error, "code", error_code_name(err));
    json_add_string(error, "message", err->message);
    json_add_string(error, "hint", err->hint[0] ? err->hint : NULL);
}

int main(int argc, char **argv)
{
    static struct arena arena; /* left for the system to take back, which is quicker */
    struct cli cli = {.arena = &arena};
    struct error err = {0};
    os_start(&arena, &argc, &argv);
    json_init();

    int status = dispatch(&cli, argv + (argc > 0), &err);
    if (asks_for_json(&cli, argv + (argc > 0))) {
        if (status < 0)
            add_error(&cli, &err);
        if (cli.document)
            fputs(json_print_utf8(&arena, cli.document), stdout);
    }
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_DONE)
        status = error_fail(&err, "cannot write to standard output");
    if (status >= 0)
        return status;
    progress_error(&cli.events, &err);
    return status_of(&err);
}
