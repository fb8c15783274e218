#include "watch/server.h"

#include "watch/auditor_file.h"

#include <inttypes.h>
#include <string.h>

/* With any auditor, the loader sizes static thread-local storage before it reads the program's libraries, so
 * theirs must fit in a small reserve. Debian's jemalloc takes 2.6 KB. The room comes out of each thread's
 * stack, so it is raised by no more than the smallest stack can spare. */
#define TLS_TUNABLE "glibc.rtld.optional_static_tls="
#define DEFAULT_TLS 512
#define EXTRA_TLS 4096

/* ---- Whether it is safe ---- */

static bool glibc_is_before(const char *release)
{
    return version_text_compare(os_glibc(), release) < 0;
}

/* glibc 2.32 brought TLS_TUNABLE. Until 2.35, any auditor sent each call between libraries through the
 * profiling trampoline (bug 15533), which on aarch64 lost x8 and half of each vector register (bug 26643). */
static int check_loader(struct arena *arena, const struct events *events, struct error *err)
{
    if (text_equal(os_platform()->machine, "aarch64") && glibc_is_before("2.35"))
        error_format(err, ERROR_UNSUPPORTED,
                     "glibc %s corrupts registers in the calls of a watched program; 2.35 mends that",
                     os_glibc());
    else if (glibc_is_before("2.32"))
        error_format(
            err, ERROR_UNSUPPORTED,
            "under glibc %s a watched program that uses jemalloc or its like fails to start; 2.32 mends that",
            os_glibc());
    else if (!os_self(arena))
        error_format(err, ERROR_UNSUPPORTED, "/proc is not mounted");
    else {
        if (glibc_is_before("2.35"))
            events_say(events, EVENT_WARNING,
                       "under glibc %s, calls between libraries are slower while a program is watched",
                       os_glibc());
        return 0;
    }
    return error_hint(
        err, "'cudastrap install --for PATH' and 'cudastrap doctor PATH' read the program's files instead");
}

/* ---- The command's environment ---- */

static const char *stems_of(struct arena *arena, const struct catalog *catalog)
{
    struct strings stems = {0};
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components)
            vec_each (variant, &component->variants)
                vec_each (library, &variant->libraries)
                    if (library->linux_name)
                        strings_add_once(
                            arena, &stems,
                            arena_slice(arena, library->linux_name, strcspn(library->linux_name, ".*_")));
    return strings_join(arena, &stems, ":");
}

/* An outer watch's auditor would answer to our variable too, so it is left out. */
static const char *audit_list(struct arena *arena, const char *auditor)
{
    struct strings list = {0}, inherited = text_split(arena, os_getenv(arena, "LD_AUDIT"), ":");
    strings_add(arena, &list, auditor);
    vec_each (other, &inherited)
        if (!text_match("*/cudastrap-auditor-*", *other))
            strings_add(arena, &list, *other);
    return strings_join(arena, &list, ":");
}

static const char *tunables(struct arena *arena)
{
    struct strings list = {0}, inherited = text_split(arena, os_getenv(arena, "GLIBC_TUNABLES"), ":");
    uint64_t room = DEFAULT_TLS;
    vec_each (tunable, &inherited)
        if (text_starts(*tunable, TLS_TUNABLE))
            room = strtoull(text_after(*tunable, TLS_TUNABLE), NULL, 0);
        else
            strings_add(arena, &list, *tunable);
    strings_add(arena, &list, arena_printf(arena, TLS_TUNABLE "%" PRIu64, room + EXTRA_TLS));
    return strings_join(arena, &list, ":");
}

int watch_open(struct arena *arena, const struct events *events, const struct catalog *catalog,
               const struct os_command *command, struct watch *watch, struct error *err)
{
    const char *auditor;
    *watch = (struct watch){.command = *command,
                            .mark = arena_printf(arena, "cudastrap-%016" PRIx64, os_random())};
    if (check_loader(arena, events, err) < 0 || !(auditor = auditor_place(arena, err)) ||
        !(watch->listener = os_listen(arena, watch->mark, err)))
        return error_wrap(err, "cannot watch '%s'", command->argv[0]);

    const struct os_variable added[] = {
        {.name = "LD_AUDIT", .value = audit_list(arena, auditor)},
        {.name = "GLIBC_TUNABLES", .value = tunables(arena)},
        {.name = WATCH_VARIABLE,
         .value = arena_printf(arena, "%s:%ld:%s", watch->mark, os_process_id(),
                               catalog ? stems_of(arena, catalog) : WATCH_EVERYTHING)},
    };
    size_t own = command->variable_count;
    struct os_variable *variables = arena_array(arena, struct os_variable, own + COUNT_OF(added));
    for (size_t i = 0; i < own + COUNT_OF(added); i++)
        variables[i] = i < own ? command->variables[i] : added[i - own];
    watch->command.variables = variables;
    watch->command.variable_count = own + COUNT_OF(added);
    return 0;
}

/* ---- Hearing ---- */

/* The loader expands a path that begins with a word such as $ORIGIN. */
static const char *seen_from(struct arena *arena, const char *folder, const char *path)
{
    return *path == '/' || *path == '$' ? path : path_join(arena, folder, path);
}

static struct watch_event event_of(struct arena *arena, const struct strings *fields,
                                   const struct os_message *message)
{
    const char **field = fields->items, *folder = field[FIELD_FOLDER];
    struct watch_event event = {
        .process = message->process,
        .of_command = message->of_command,
        .name =
            strchr(field[FIELD_NAME], '/') ? seen_from(arena, folder, field[FIELD_NAME]) : field[FIELD_NAME],
        .program = field[FIELD_PROGRAM],
        .command = strchr(field[FIELD_COMMAND], '/') ? seen_from(arena, folder, field[FIELD_COMMAND])
                                                     : field[FIELD_COMMAND]};
    if (text_equal(field[FIELD_KIND], KIND_LOAD))
        event.step = *field[FIELD_NAME] ? WATCH_LOAD : WATCH_START;
    for (const char *list = field[FIELD_LIBRARY_PATH], *at = list; at && *list;) {
        size_t length = strcspn(at, ":;"); /* an empty entry is the current folder */
        strings_add(arena, &event.library_path, seen_from(arena, folder, arena_slice(arena, at, length)));
        at = at[length] ? at + length + 1 : NULL;
    }
    for (size_t i = FIELD_ASKERS; i < fields->count; i++)
        strings_add(arena, &event.askers, seen_from(arena, folder, field[i]));
    strings_add(arena, &event.askers, event.program);
    return event;
}

static void conclude(const struct watcher *watcher)
{
    if (watcher->conclude)
        watcher->conclude(watcher->context);
}

static const char *answer_to(const struct watcher *watcher, struct arena *arena,
                             const struct os_message *message)
{
    struct strings fields = {0};
    for (const char *at = message->bytes; at < message->bytes + message->length; at += strlen(at) + 1)
        strings_add(arena, &fields, at);
    if (fields.count < FIELD_ASKERS)
        return ANSWER_GO_ON;
    if (text_equal(fields.items[FIELD_KIND], KIND_EXIT)) {
        conclude(watcher);
        return ANSWER_GO_ON;
    }
    struct watch_event event = event_of(arena, &fields, message);
    return watcher->hear(watcher->context, arena, &event);
}

static void hear_all(const struct watch *watch)
{
    struct os_message message;
    for (struct arena arena = {0}; os_hear(watch->listener, &arena, &message); arena_free(&arena))
        os_answer(watch->listener, answer_to(&watch->watcher, &arena, &message));
    conclude(&watch->watcher);
}

static void serve(void *context)
{
    const struct watch *watch = context;
    hear_all(watch);
    os_hear_survivors(watch->listener, watch->mark);
    hear_all(watch);
}

int watch_exec(struct watch *watch, struct watcher watcher, struct error *err)
{
    watch->watcher = watcher;
    return os_exec_served(watch->listener, &watch->command, serve, watch, err);
}

int watch_run(struct arena *arena, struct watch *watch, struct watcher watcher, bool output_to_errors,
              struct os_result *result, struct error *err)
{
    watch->watcher = watcher;
    if (os_start_served(watch->listener, &watch->command, output_to_errors, err) < 0)
        return -1;
    hear_all(watch);
    *result = os_served_result(watch->listener, arena);
    return 0;
}
