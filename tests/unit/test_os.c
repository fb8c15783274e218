/* What os.h promises, which must hold on every platform. With arguments, this program acts as the child. */
#include "unit.h"

static struct error err[1];
static const char *scratch;

#define must(call) expect((call) >= 0, "%s: %s", #call, err->message)
#define fails_as(wanted, call) expect((call) < 0 && err->kind == (wanted), "%s: %s", #call, err->message)

static const char *at(const char *name)
{
    return path_join(arena, scratch, name);
}

static const char *put(const char *name, const char *text)
{
    must(folder_make(path_parent(arena, at(name)), err));
    must(file_create(at(name), text, strlen(text), err));
    return at(name);
}

static const char *get(const char *name)
{
    const char *text = file_read(arena, at(name), MIB, NULL, err);
    expect(text, "%s", err->message);
    return text;
}

static struct os_file *opened(const char *name, enum os_mode mode)
{
    struct os_file *file = os_open(at(name), mode, err);
    expect(file, "%s", err->message);
    return file;
}

TEST(names_may_be_long_and_in_any_script)
{
    const char *folder = "deep";
    while (strlen(folder) < 600)
        folder = path_join(arena, folder, "Zoë 日本 (x86) & 😀");
    put(path_join(arena, folder, "é.dll"), "a\r\nb\n\x1a");
    must(os_rename(at(path_join(arena, folder, "é.dll")), at(path_join(arena, folder, "ü.dll")), err));

    struct strings names;
    must(os_list(arena, at(folder), &names, err));
    assert_string_equal(strings_join(arena, &names, ","), "ü.dll");
    assert_string_equal(get(path_join(arena, folder, "ü.dll")), "a\r\nb\n\x1a");
    assert_string_equal(os_absolute(arena, at(folder), err), at(folder));
    must(tree_remove(at("deep"), err));
    assert_int_equal(os_lstat(at("deep"), NULL), OS_MISSING);
}

TEST(absolute_paths_need_not_exist)
{
    assert_string_equal(os_absolute(arena, at("./absent/gone/../leaf"), err), at("absent/leaf"));
    assert_string_equal(os_absolute(arena, "absent/leaf", err),
                        path_join(arena, os_absolute(arena, ".", err), "absent/leaf"));
}

TEST(failures_have_their_kinds)
{
    struct strings names;
    put("kinds/file", "");
    fails_as(ERROR_EXISTS, os_make_folder(at("kinds"), err));
    fails_as(ERROR_MISSING, os_make_folder(at("kinds/a/b"), err));
    fails_as(ERROR_EXISTS, file_create(at("kinds/file"), "", 0, err));
    fails_as(ERROR_MISSING, os_list(arena, at("kinds/a"), &names, err));
    fails_as(ERROR_MISSING, os_rename(at("kinds/a"), at("kinds/b"), err));
    fails_as(ERROR_FAILED, os_remove(at("kinds"), err));
    assert_non_null(strstr(err->message, at("kinds")));
    assert_false(os_remove_folder(at("kinds")));
    must(os_remove(at("kinds/a/b"), err));
}

TEST(renaming_replaces_a_file_or_an_empty_folder)
{
    must(os_rename(put("new", "new"), put("old", "old"), err));
    assert_string_equal(get("old"), "new");

    put("first/file", "first");
    put("second/file", "second");
    fails_as(ERROR_EXISTS, os_rename(at("first"), at("second"), err));
    fails_as(ERROR_FAILED, os_rename(at("old"), at("second"), err));
    assert_string_equal(get("second/file"), "second");
    must(os_remove(at("second/file"), err));
    must(os_rename(at("first"), at("second"), err));
    assert_string_equal(get("second/file"), "first");
}

TEST(links_and_copies_keep_the_sealed_time)
{
    struct os_file *file = opened("sealed", OS_CREATE);
    os_reserve(file, 6);
    must(os_write(file, "abc", 3, err));
    must(os_write(file, "def", 3, err));
    must(os_seal(file, 1234567890, true, err));
    must(os_close(file, err));
    must(os_hard_link(at("sealed"), at("link"), err));
    must(os_copy(at("sealed"), at("copy"), err));
    fails_as(ERROR_EXISTS, os_hard_link(at("sealed"), at("copy"), err));
    fails_as(ERROR_EXISTS, os_copy(at("sealed"), at("link"), err));
    assert_true(os_same_file(at("sealed"), at("link")));
    assert_false(os_same_file(at("sealed"), at("copy")));
    assert_true(os_owned_by_user(at("copy")));

    struct os_stat stat;
    assert_int_equal(os_stat(at("copy"), &stat), OS_FILE);
    assert_int_equal(stat.size, 6);
    assert_int_equal(stat.mtime, 1234567890);
    must(os_remove(at("sealed"), err));
    assert_string_equal(get("link"), "abcdef");
}

TEST(reads_take_any_offset_and_writes_append)
{
    char bytes[8] = "";
    put("log", "012");
    struct os_file *file = opened("log", OS_UPDATE);
    assert_int_equal(os_read(file, 0, bytes, 1, err), 1);
    must(os_write(file, "345", 3, err));
    assert_int_equal(os_read(file, 2, bytes, sizeof(bytes), err), 4);
    assert_string_equal(bytes, "2345");
    assert_int_equal(os_read(file, (uint64_t)1 << 32, bytes, sizeof(bytes), err), 0);
    must(os_close(file, err));

    struct arena maps = {0};
    const uint8_t *mapped;
    size_t length;
    must(os_map(&maps, at("log"), &mapped, &length, err));
    assert_int_equal(length, 6);
    assert_memory_equal(mapped, "012345", 6);
    must(os_map(&maps, put("empty", ""), &mapped, &length, err));
    assert_int_equal(length, 0);
    arena_free(&maps);
}

TEST(locks_exclude_only_other_locks)
{
    put("lock", "text");
    struct os_file *a = opened("lock", OS_UPDATE), *b = opened("lock", OS_UPDATE);
    struct os_file *writer = opened("lock", OS_UPDATE);
    must(os_lock(a, OS_LOCK_SHARED, err));
    must(os_lock(b, OS_LOCK_SHARED, err));
    fails_as(ERROR_BUSY, os_lock(writer, OS_LOCK_EXCLUSIVE, err));
    os_close(a, NULL);
    os_close(b, NULL);
    must(os_lock(writer, OS_LOCK_EXCLUSIVE | OS_LOCK_WAIT, err));
    assert_string_equal(get("lock"), "text");
    os_close(writer, NULL);
}

TEST(a_lock_can_be_removed_while_it_is_held)
{
    struct arena held = {0};
    const struct events events = {0};
    assert_int_equal(file_lock(&held, at("held"), OS_LOCK_EXCLUSIVE, "", &events, err), 1);
    struct os_file *waiter = opened("held", OS_UPDATE);
    assert_false(os_lost_name(waiter));
    must(os_remove(at("held"), err));
    arena_free(&held);
    must(os_lock(waiter, OS_LOCK_EXCLUSIVE, err));
    if (!os_lost_name(waiter)) {
        /* Wine keeps a removed file's name until its last handle is closed. A newcomer then opens the same
         * file, and has to wait as ever. */
        struct os_file *newcomer = opened("held", OS_UPDATE);
        assert_true(os_platform()->windows);
        assert_int_equal(os_lock(newcomer, OS_LOCK_EXCLUSIVE, err), -1);
        assert_int_equal(err->kind, ERROR_BUSY);
        os_close(newcomer, NULL);
    }
    os_close(waiter, NULL);
    assert_int_equal(os_lstat(at("held"), NULL), OS_MISSING);
}

struct relay {
    struct os_monitor *monitor;
    unsigned turn;
};

static void take_turns(struct relay *relay, unsigned parity)
{
    os_monitor_enter(relay->monitor);
    for (int i = 0; i < 100; i++) {
        while (relay->turn % 2 != parity)
            os_monitor_wait(relay->monitor);
        relay->turn++;
        os_monitor_wake_all(relay->monitor);
    }
    os_monitor_leave(relay->monitor);
}

static void take_odd_turns(void *relay)
{
    take_turns(relay, 1);
}

TEST(threads_wake_each_other)
{
    struct relay relay = {os_monitor_new(arena), 0};
    struct os_thread *thread = os_thread_start(take_odd_turns, &relay, err);
    assert_non_null(thread);
    take_turns(&relay, 0);
    os_thread_join(thread);
    assert_int_equal(relay.turn, 200);
}

static int act(const char *part, char **arguments)
{
    for (; text_equal(part, "echo") && *arguments; arguments++)
        printf("<%s>\n", *arguments);
    for (; text_equal(part, "variables") && *arguments; arguments++)
        fprintf(stderr, "%s,", os_getenv(arena, *arguments) ? os_getenv(arena, *arguments) : "unset");
    for (int i = 0; text_equal(part, "flood") && i < 3; i++)
        fwrite(memset(arena_alloc(arena, MIB), 'x', MIB), 1, MIB, stdout);
    if (text_equal(part, "hang"))
        os_sleep(600);
    if (text_equal(part, "crash"))
        __builtin_trap();
    return 7;
}

/* The kernel cannot start a foreign program by itself, so under qemu the child needs make's RUNNER too. */
static struct os_result child(double seconds, const char *const *arguments)
{
    static const struct os_variable variables[] = {{"ADDED", "Zoë=日本"}, {"LC_ALL", NULL}};
    struct strings argv = text_split(arena, os_platform()->windows ? NULL : os_getenv(arena, "RUNNER"), " ");
    strings_add(arena, &argv, os_self(arena));
    do
        strings_add(arena, &argv, *arguments);
    while (*arguments++);

    struct os_result result;
    must(os_run(arena,
                &(struct os_command){
                    .argv = argv.items, .variables = variables, .variable_count = COUNT_OF(variables)},
                seconds, &result, err));
    return result;
}

#define CHILD(seconds, ...) child(seconds, (const char *const[]){__VA_ARGS__, NULL})

TEST(arguments_arrive_as_they_were_given)
{
    static const char *const pieces[] = {"\\", "\\", "\"",     " ", "\t", "\n",
                                         "a",  "é",  "%PATH%", "&", "^",  "*"};
    const char *arguments[302] = {"echo"};
    struct buf expected = {0};
    for (size_t i = 1; i < COUNT_OF(arguments) - 1; i++) {
        arguments[i] = "";
        for (uint32_t count = random_below(7); count; count--)
            arguments[i] = arena_printf(arena, "%s%s", arguments[i], pieces[random_below(COUNT_OF(pieces))]);
        buf_printf(&expected, "<%s>\n", arguments[i]);
    }
    struct os_result result = child(60, arguments);
    assert_string_equal(result.output, buf_finish(&expected, arena));
    assert_int_equal(result.ending, OS_EXITED);
    assert_int_equal(result.status, 7);
}

TEST(a_child_gets_the_changed_environment)
{
    assert_string_equal(CHILD(60, "variables", "ADDED", "LC_ALL").errors, "Zoë=日本,unset,");
    assert_string_equal(CHILD(60, "variables", "PATH").errors,
                        arena_printf(arena, "%s,", os_getenv(arena, "PATH")));
}

TEST(a_child_may_flood_crash_hang_or_be_absent)
{
    assert_int_equal(strlen(CHILD(60, "flood").output), MIB);
    assert_int_equal(CHILD(60, "crash").ending, OS_CRASHED);
    assert_int_equal(CHILD(0.2, "hang").ending, OS_TIMED_OUT);

    struct os_result result;
    const struct os_command absent = {.argv = (const char *const[]){"no-such-program", NULL}};
    fails_as(ERROR_MISSING, os_run(arena, &absent, 60, &result, err));
}

TEST(a_library_is_found_by_name)
{
    bool windows = os_platform()->windows;
    void *library = os_library_open(windows ? "version.dll" : "libm.so.6", err);
    expect(library, "%s", err->message);
    assert_non_null(os_library_symbol(library, windows ? "VerQueryValueW" : "cos"));
    assert_null(os_library_symbol(library, "no_such_function"));
    struct strings loaded = os_libraries_loaded(arena);
    assert_true(strings_has(&loaded, os_library_path(arena, library)));
    assert_int_equal(os_stat(os_library_path(arena, library), NULL), OS_FILE);
    assert_null(os_library_open("no-such-library", err));
    assert_non_null(strstr(err->message, "no-such-library"));
}

static int make_scratch(void **state __attribute__((unused)))
{
    scratch = os_absolute(arena, path_unique(arena, "build/test_os"), err);
    return scratch ? folder_make(scratch, err) : -1;
}

static int remove_scratch(void **state)
{
    return tree_remove(scratch, err) | free_arena(state);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_may_be_long_and_in_any_script),
        cmocka_unit_test(absolute_paths_need_not_exist),
        cmocka_unit_test(failures_have_their_kinds),
        cmocka_unit_test(renaming_replaces_a_file_or_an_empty_folder),
        cmocka_unit_test(links_and_copies_keep_the_sealed_time),
        cmocka_unit_test(reads_take_any_offset_and_writes_append),
        cmocka_unit_test(locks_exclude_only_other_locks),
        cmocka_unit_test(a_lock_can_be_removed_while_it_is_held),
        cmocka_unit_test(threads_wake_each_other),
        cmocka_unit_test(arguments_arrive_as_they_were_given),
        cmocka_unit_test(a_child_gets_the_changed_environment),
        cmocka_unit_test(a_child_may_flood_crash_hang_or_be_absent),
        cmocka_unit_test(a_library_is_found_by_name),
    };
    os_start(arena, &argc, &argv);
    if (argc > 1)
        return act(argv[1], argv + 2);
    return cmocka_run_group_tests_name(__FILE__, tests, make_scratch, remove_scratch);
}
