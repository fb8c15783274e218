#include "cli/options.h"

#include "cli/commands.h"
#include "net/url.h"
#include "os/files.h"

#include <string.h>

#define COMMON_OPTIONS "help quiet verbose"
#define DEFAULT_TIME_LIMIT "120"
#define LONGEST_TIME_LIMIT 86400
#define AT(field) offsetof(struct options, field)

/* clang-format off */
const struct option option_table[] = {
    {"prefix", 'p', "DIR", AT(prefix), "CUDASTRAP_PREFIX", "the prefix; by default the nearest .cuda, or else ./.cuda"},
    {"for", 0, "PATH", AT(applications), NULL, "a program, a library, a folder or a Python environment, whose needs are read"},
    {"cuda", 0, "VERSION", AT(cuda), NULL, "12, 12.8 or 12.8.1; by default the prefix's own, or else the best for the machine"},
    {"upgrade", 'U', NULL, AT(upgrade), NULL, "move to the newest versions that the remembered request allows"},
    {"replace", 0, NULL, AT(replace), NULL, "start the prefix afresh from this request, in another major if need be"},
    {"no-hook", 0, NULL, AT(no_hook), NULL, "leave the Python environment untouched, in later installs too"},
    {"locked", 0, "FILE", AT(locked), NULL, "take exactly what a lock file says"},
    {"output", 'o', "PATH", AT(output), NULL, "where to write the result"},
    {"keep-addresses", 0, NULL, AT(keep_addresses), NULL, "also save the addresses of private servers and folders, with any token in their paths"},
    {"parts", 0, "auto|all|none", AT(parts), NULL, "pin the parts of archives that are used, so that installs fetch less; all fetches whole archives for that"},
    {"platform", 0, "NAME", AT(platform), NULL, "linux-x86_64, linux-aarch64 or windows-x86_64; by default this machine's"},
    {"driver", 0, "VERSION", AT(driver), NULL, "the driver to choose for, such as 535.104, instead of this machine's"},
    {"gpu", 0, "LIST", AT(gpu), NULL, "the compute capabilities to choose for, such as 6.1,8.6"},
    {"glibc", 0, "VERSION", AT(glibc), NULL, "the glibc to choose for, such as 2.28"},
    {"source", 0, "auto|wheel|archive", AT(source), NULL, "auto takes wheels, and NVIDIA's archives for what wheels lack"},
    {"static", 0, NULL, AT(static_libraries), NULL, "with the static libraries"},
    {"build-only", 0, NULL, AT(build_only), NULL, "the compiler, headers and link stubs, and none of the libraries"},
    {"index-url", 'i', "URL", AT(index_url), "CUDASTRAP_INDEX_URL", "the wheel index; by default pip's, or else NVIDIA's"},
    {"archive-url", 0, "URL", AT(archive_url), "CUDASTRAP_ARCHIVE_URL", "a mirror of NVIDIA's archives"},
    {"from", 0, "DIR", AT(from), NULL, "take wheels and archives from a folder, and use no network"},
    {"offline", 0, NULL, AT(offline), NULL, "use only the cache"},
    {"cacert", 0, "FILE", AT(cacert), NULL, "the certificate authorities to trust, instead of the system's"},
    {"cache-dir", 0, "DIR", AT(cache_dir), "CUDASTRAP_CACHE_DIR", "the cache; by default in the user's cache folder"},
    {"no-cache", 0, NULL, AT(no_cache), NULL, "keep no downloads"},
    {"verify", 0, "auto|none|load|kernel", AT(verify), NULL, "how far to prove the result; auto runs kernels if there is a GPU"},
    {"level", 0, "auto|none|load|kernel", AT(level), NULL, "how far to go; auto runs kernels if there is a GPU, and none checks only the files"},
    {"time-limit", 0, "SECONDS", AT(time_limit), "CUDASTRAP_TIME_LIMIT", "how long the driver, or each check, may take; by default " DEFAULT_TIME_LIMIT},
    {"shell", 0, "sh|fish|powershell|cmd|github|modulefile", AT(shell), NULL, "by default sh, or powershell on Windows"},
    {"build", 0, NULL, AT(build), NULL, "also set what build systems read"},
    {"fetch", 0, NULL, AT(fetch), NULL, "install each of CUDA's libraries when the command first asks for it; Linux only"},
    {"style", 0, "gcc|msvc|nvcc|cargo", AT(style), NULL, "whose flags to print; by default gcc, or msvc on Windows"},
    {"rpath", 0, NULL, AT(rpath), NULL, "let the program find the prefix by itself, on Linux"},
    {"dry-run", 'n', NULL, AT(dry_run), NULL, "show the plan, and change nothing"},
    {"headers", 0, NULL, AT(headers), NULL, "also the headers that kernels compiled at run time may include"},
    {"remove", 0, NULL, AT(remove), NULL, "take the hook out again"},
    {"available", 0, NULL, AT(available), NULL, "show the components that could be installed"},
    {"manifests", 0, "DIR", AT(manifests), NULL, "a folder of manifests that replace or add to the built-in ones"},
    {"progress", 0, "auto|plain|json|none", AT(progress), NULL, "how to show progress; json is one event a line"},
    {"json", 0, NULL, AT(json), NULL, "print the result as JSON"},
    {"quiet", 'q', NULL, AT(quiet), NULL, "print only warnings and errors"},
    {"verbose", 'v', NULL, AT(verbose), NULL, "also print each request and decision"},
    {"help", 'h', NULL, AT(help), NULL, "show this help"},
    {0},
};
/* clang-format on */

static bool has_word(const char *list, const char *word, char separator)
{
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at, word)); at += length)
        if ((at == list || at[-1] == separator) && (!at[length] || at[length] == separator))
            return true;
    return false;
}

bool option_applies(const struct option *option, const struct command *command)
{
    return has_word(COMMON_OPTIONS, option->name, ' ') ||
           (command->options && has_word(command->options, option->name, ' '));
}

bool option_is_named(const struct option *option, const char *word)
{
    return text_equal(text_after(word, "--"), option->name) ||
           (option->letter && text_equal(word, (char[]){'-', option->letter, '\0'}));
}

const char *options_shown(struct arena *arena, const char *word)
{
    const char *colon = strchr(word, ':');
    return colon ? arena_printf(arena, "%.*s:...", (int)(colon - word), word) : word;
}

static const struct option *find_option(struct arena *arena, const struct command *command, const char *word,
                                        struct error *err)
{
    struct strings names = {0};
    for (const struct option *option = option_table; option->name; option++) {
        bool named = option_is_named(option, word);
        if (named && option_applies(option, command))
            return option;
        if (named) {
            error_format(err, ERROR_USAGE, "'%s' does not take the option '%s'", command->name, word);
            return NULL;
        }
        if (option_applies(option, command))
            strings_add(arena, &names, option->name);
    }
    const char *nearest = text_nearest(&names, word + strspn(word, "-"));
    error_format(err, ERROR_USAGE, "unknown option '%s'", options_shown(arena, word));
    if (nearest)
        error_advise(err, "did you mean '--%s'?", nearest);
    return NULL;
}

static const char **string_of(struct options *options, const struct option *option)
{
    return (const char **)((char *)options + option->offset);
}

/* A URL in the wrong place is refused at once, as later errors would quote it with its password. */
static int refuse_url(struct arena *arena, const char *taker, const char *word, struct error *err)
{
    error_format(err, ERROR_USAGE, "'%s' takes no URL, but was given '%s'", taker,
                 options_shown(arena, word));
    return error_hint(err, "a server is named with --index-url or --archive-url");
}

/* A shell leaves the '~' in --prefix=~/cuda and in a quoted variable. Taken as it is, it would make a folder
 * whose removal invites `rm -rf ~`. */
static int expand_home(struct arena *arena, const char **path, struct error *err)
{
    if (**path != '~')
        return 0;
    const char *rest = path_with_slashes(arena, *path) + 1, *home = os_home(arena);
    size_t user = strcspn(rest, "/");
    if (user && os_lstat(arena_slice(arena, *path, user + 1), NULL) != OS_MISSING)
        return 0;
    if (user || !home || *home == '~') {
        error_format(err, ERROR_USAGE, "cannot tell which home folder '%s' begins with", *path);
        return error_hint(err, "write the path in full, or begin it with ./ if the '~' is part of a name");
    }
    *path = arena_printf(arena, "%s%s", home, rest);
    return 0;
}

static int set_value(struct arena *arena, const struct option *option, const char *value,
                     struct options *options, struct error *err)
{
    if (!value || !*value)
        return error_set(err, ERROR_USAGE, "'--%s' needs a value: %s", option->name, option->value);
    if (!text_equal(option->value, "URL") && url_resembles(value))
        return refuse_url(arena, arena_printf(arena, "--%s", option->name), value, err);
    if (has_word("DIR FILE PATH", option->value, ' ') && expand_home(arena, &value, err) < 0)
        return -1;
    if (strchr(option->value, '|')) {
        value = text_lower(arena, value);
        if (strchr(value, '|') || !has_word(option->value, value, '|'))
            return error_set(err, ERROR_USAGE, "'--%s' takes one of %s, not '%s'", option->name,
                             text_replace(arena, option->value, "|", ", "), value);
    }
    if (option->offset == AT(applications)) /* the one option that adds up when it is repeated */
        strings_add_once(arena, &options->applications, value);
    else
        *string_of(options, option) = value;
    return 0;
}

/* Returns how many words it took, or -1. */
static int take_option(struct arena *arena, const struct command *command, char **words,
                       struct options *options, struct error *err)
{
    const char *equals = strchr(words[0], '=');
    const struct option *option =
        find_option(arena, command, arena_slice(arena, words[0], strcspn(words[0], "=")), err);
    if (!option)
        return -1;
    if (option->value) {
        const char *next = words[1] && !text_starts(words[1], "--") ? words[1] : NULL;
        return set_value(arena, option, equals ? equals + 1 : next, options, err) < 0 ? -1 : 1 + !equals;
    }
    if (equals)
        return error_set(err, ERROR_USAGE, "'--%s' takes no value", option->name);
    *(bool *)((char *)options + option->offset) = true;
    return 1;
}

double options_time_limit(const struct options *options)
{
    char *end;
    double seconds = strtod(options->time_limit ? options->time_limit : DEFAULT_TIME_LIMIT, &end);
    return *end ? 0 : seconds;
}

static int check_time_limit(const struct options *options, struct error *err)
{
    double seconds = options_time_limit(options);
    if (seconds > 0 && seconds <= LONGEST_TIME_LIMIT)
        return 0;
    return error_set(err, ERROR_USAGE, "the time limit must be a number of seconds up to %d, not '%s'",
                     LONGEST_TIME_LIMIT, options->time_limit);
}

static int read_variables(struct arena *arena, const struct command *command, struct options *options,
                          struct error *err)
{
    for (const struct option *option = option_table; option->name; option++) {
        bool unset = option->variable && option_applies(option, command) && !*string_of(options, option);
        const char *value = unset ? os_getenv(arena, option->variable) : NULL;
        if (value && set_value(arena, option, value, options, err) < 0)
            return error_wrap(err, "cannot use %s", option->variable);
    }
    return 0;
}

/* Another program's command line, or what cudastrap hands itself, is none of our business. */
static int check_arguments(struct arena *arena, const struct command *command, struct options *options,
                           struct error *err)
{
    if ((command->needs & TAKES_COMMAND) || !command->summary || options->help)
        return 0;
    vec_each (word, &options->arguments) {
        if (url_resembles(*word))
            return refuse_url(arena, command->name, *word, err);
        if ((command->needs & TAKES_PATHS) && expand_home(arena, word, err) < 0)
            return -1;
    }
    return 0;
}

int options_parse(struct arena *arena, const struct command *command, char **words, struct options *options,
                  struct error *err)
{
    bool only_arguments = false;
    for (int taken = 1; *words; words += taken, taken = 1) {
        if (only_arguments || (*words)[0] != '-' || !(*words)[1]) {
            strings_add(arena, &options->arguments, *words);
            only_arguments |= (command->needs & TAKES_COMMAND) != 0;
        } else if (text_equal(*words, "--") && (command->needs & MAY_TAKE_COMMAND)) {
            if (!words[1])
                return error_set(err, ERROR_USAGE, "there is no command after '--'");
            for (; words[taken]; taken++)
                strings_add(arena, &options->command, words[taken]);
        } else if (text_equal(*words, "--")) {
            only_arguments = true;
        } else if ((taken = take_option(arena, command, words, options, err)) < 0) {
            return -1;
        }
    }
    if (check_arguments(arena, command, options, err) < 0)
        return -1;
    if (options->arguments.count && !command->arguments && !options->help)
        return error_set(err, ERROR_USAGE, "'%s' takes no argument, but was given '%s'", command->name,
                         options->arguments.items[0]);
    if (text_equal(options->output, "-") && !(command->needs & PRINTS_OUTPUT))
        return error_set(err, ERROR_USAGE, "'%s' cannot write to standard output", command->name);
    return read_variables(arena, command, options, err) < 0 ? -1 : check_time_limit(options, err);
}
