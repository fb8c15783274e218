/* Each shell's script is a few lines that call back `cudastrap complete`, which reads the tables. */
#include "base/embedded.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

int cmd_completions(struct cli *cli, struct error *err)
{
    static const char *const scripts[][2] = {
        {"bash", "sh"}, {"zsh", "zsh"}, {"fish", "fish"}, {"powershell", "ps1"}};
    const struct strings *words = &cli->options->arguments;
    for (size_t i = 0; i < COUNT_OF(scripts) && words->count == 1; i++)
        if (text_equal_nocase(words->items[0], scripts[i][0])) {
            fputs(embedded_text(arena_printf(cli->arena, "src/cli/assets/complete.%s", scripts[i][1])),
                  stdout);
            return EXIT_DONE;
        }
    return error_set(err, ERROR_USAGE, "'completions' takes one of bash, zsh, fish and powershell");
}

static void offer(const char *typed, const char *word, const char *about)
{
    if (text_starts(word, typed))
        printf("%s%s%s\n", word, about ? "\t" : "", about ? about : "");
}

static void offer_choices(struct arena *arena, const char *typed, const char *choices)
{
    struct strings words = text_split(arena, strchr(choices, '|') ? choices : NULL, "|");
    vec_each (word, &words)
        offer(typed, *word, NULL);
}

static void offer_value(const struct cli *cli, const char *typed, const struct option *option)
{
    offer_choices(cli->arena, typed, option->value);
    for (size_t i = 0; i < PLATFORM_COUNT && text_equal(option->name, "platform"); i++)
        offer(typed, platforms[i].name, NULL);
    vec_each (major, &cli->catalog.majors)
        if (text_equal(option->name, "cuda"))
            offer(typed, arena_printf(cli->arena, "%u", major->number), NULL);
}

static void offer_arguments(const struct cli *cli, const char *typed, const struct command *command)
{
    struct strings seen = {0};
    if (!command->arguments)
        return;
    offer_choices(cli->arena, typed, command->arguments);
    vec_each (major, &cli->catalog.majors)
        vec_each (component, &major->components)
            if (strstr(command->arguments, "COMPONENT") &&
                strings_add_once(cli->arena, &seen, component->name))
                offer(typed, component->name, component->summary);
}

static void offer_after(const struct cli *cli, const char *typed, const struct command *command,
                        const char *previous)
{
    for (const struct option *option = option_table; option->name; option++)
        if (option->value && option_applies(option, command) && option_is_named(option, previous)) {
            offer_value(cli, typed, option);
            return;
        }
    for (const struct option *option = option_table; option->name && typed[0] == '-'; option++)
        if (option_applies(option, command))
            offer(typed, arena_printf(cli->arena, "--%s", option->name), option->help);
    offer_arguments(cli, typed, command);
}

/* The last word is the one being typed, after a ':' that keeps an empty one from getting lost. */
int cmd_complete(struct cli *cli, struct error *err)
{
    struct strings words = cli->options->arguments;
    const char *typed = words.count ? text_after(words.items[--words.count], ":") : NULL;
    if (!typed)
        return error_set(err, ERROR_USAGE, "this command is for the scripts of 'cudastrap completions'");
    if (words.count > 1 && text_equal(words.items[words.count - 1], "=")) /* bash splits "--option=value" */
        words.count--;
    for (const struct command *command = commands; command->name; command++) {
        if (command->summary && !words.count)
            offer(typed, command->name, command->summary);
        else if (command->summary && text_equal(words.items[0], command->name) && !strings_has(&words, "--"))
            offer_after(cli, typed, command, words.items[words.count - 1]);
    }
    return EXIT_DONE;
}
