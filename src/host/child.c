#include "host/child.h"

#include "host/driver_files.h"

#include <string.h>

/* A fact is a key, a space and a value between two control characters, which leave it free to hold any path.
 * Facts have a pipe of their own, as a library may print any amount. Standard output gets only a CLOSE for
 * each, to show what was printed since the last; or the facts themselves, if the command was run by hand. */
#define OPEN "\036"
#define CLOSE "\037"
#define LONGEST_QUOTE 300

void child_tell(struct child *child, const char *key, const char *value)
{
    if (!value)
        return;
    const char *fact = arena_printf(child->arena, OPEN "%s %s" CLOSE "\n", key, value);
    child->write(os_channel_write(fact) ? CLOSE : fact);
}

void child_fail(struct child *child, const char *fix, const char *format, ...)
{
    if (child->failed)
        return;
    char problem[2 * KIB];
    va_list args;
    va_start(args, format);
    vsnprintf(problem, sizeof(problem), format, args);
    va_end(args);
    child->failed = true;
    child_tell(child, "problem", problem);
    child_tell(child, "fix", fix);
}

void child_finish(struct child *child)
{
    child_tell(child, "done", "");
}

const char *answer_get(const struct answer *answer, const char *key)
{
    const char *value = NULL;
    vec_each (fact, &answer->facts)
        if (text_equal(fact->key, key))
            value = fact->value;
    return value;
}

static void read_facts(struct arena *arena, const char *output, struct answer *answer)
{
    for (const char *start = strchr(output, *OPEN); start; start = strchr(start, *OPEN)) {
        start++;
        const char *space = strchr(start, ' '), *end = strpbrk(start, OPEN CLOSE);
        if (space && end && space < end && *end == *CLOSE)
            *vec_add(arena, &answer->facts) =
                (struct fact){arena_slice(arena, start, (size_t)(space - start)),
                              arena_slice(arena, space + 1, (size_t)(end - space - 1))};
    }
}

/* The last line that a library printed, on either stream: cuDNN says why it aborts on standard output. */
static const char *last_words(struct arena *arena, const struct os_result *result)
{
    const char *after_facts = strrchr(result->output, *CLOSE);
    struct strings lines = text_split(arena, result->errors, "\r\n");
    if (!lines.count && strlen(result->output) < OS_OUTPUT_LIMIT)
        lines = text_split(arena, after_facts ? after_facts + 1 : result->output, "\r\n");
    return lines.count ? arena_printf(arena, ": %.*s", LONGEST_QUOTE, lines.items[lines.count - 1]) : "";
}

static void explain_ending(struct arena *arena, const struct os_result *result, double seconds,
                           struct answer *answer)
{
    const char *step = answer_get(answer, "step");
    const char *how = result->ending == OS_CRASHED ? arena_printf(arena, "crashed (%s)", result->crash)
                      : result->ending == OS_TIMED_OUT
                          ? arena_printf(arena, "gave no answer within %g s", seconds)
                          : arena_printf(arena, "ended the process (status %d)", result->status);
    answer->problem =
        arena_printf(arena, "%s %s%s", step ? step : "the check", how, last_words(arena, result));
    if (result->ending == OS_TIMED_OUT)
        answer->fix = "see whether nvidia-smi answers; on a slow machine, raise --time-limit";
    struct shadowed_compiler wsl;
    if (result->ending == OS_CRASHED && driver_compiler_is_shadowed(arena, &wsl))
        answer->fix =
            arena_printf(arena, "%s; put '%s' first in LD_LIBRARY_PATH, or have that package removed",
                         wsl.problem, wsl.folder);
}

struct answer child_ask(struct arena *arena, const struct strings *arguments, struct os_command command,
                        double seconds)
{
    struct strings argv = {0};
    strings_add(arena, &argv, os_self(arena));
    if (!argv.items[0])
        return (struct answer){.problem = "cudastrap cannot find its own executable"};
    vec_each (argument, arguments)
        strings_add(arena, &argv, *argument);
    strings_add(arena, &argv, NULL);
    command.argv = argv.items;
    return child_ask_program(arena, &command, seconds);
}

struct answer child_ask_program(struct arena *arena, const struct os_command *command, double seconds)
{
    struct os_result result;
    struct error err;
    if (os_run(arena, command, seconds, &result, &err) < 0)
        return (struct answer){.problem = text_replace(arena, err.message, "\n", ": ")};
    struct answer answer = {.timed_out = result.ending == OS_TIMED_OUT};
    read_facts(arena, result.channel, &answer);
    answer.problem = answer_get(&answer, "problem");
    answer.fix = answer_get(&answer, "fix");
    if (!answer.problem && !answer_get(&answer, "done"))
        explain_ending(arena, &result, seconds, &answer);
    return answer;
}
