/* Both platforms' rules, on any host. The scenarios compare them with the real loaders. */
#include "fake_binary.h"
#include "loader/closure.h"
#include "loader/system.h"

static struct error err[1];
static struct catalog catalog;
static struct loader loader;
static const char *scratch;

static void remove_scratch(void *folder)
{
    tree_remove(folder, err);
}

/* A machine with nothing on it, in an empty folder. */
static void start(const char *platform, bool foreign)
{
    if (catalog.majors.count == 0)
        expect(catalog_load(arena, NULL, &catalog, err) == 0, "%s", err->message);
    scratch = os_absolute(arena, path_unique(arena, "build/loader"), err);
    arena_defer(arena, remove_scratch, (void *)scratch);
    loader = (struct loader){
        .arena = arena, .catalog = &catalog, .platform = platform_find(platform, err), .foreign = foreign};
}

static const char *at(const char *name)
{
    return path_join(arena, scratch, name);
}

static void put_bytes(const char *name, const void *bytes, size_t length)
{
    expect(folder_make(path_parent(arena, at(name)), err) == 0 &&
               file_create(at(name), bytes, length, err) == 0,
           "%s", err->message);
}

#define put(name, ...)                                                                                       \
    put_bytes(name, (loader.platform->windows ? fake_pe : fake_elf)((struct fake){__VA_ARGS__})->bytes,      \
              FAKE_SIZE)

static void put_in_each(const char *folders, const char *name)
{
    struct strings each = text_split(arena, folders, " ");
    vec_each (folder, &each)
        put(path_join(arena, *folder, name), .program = false);
}

static struct closure closure_at(const char *name)
{
    struct closure closure = {0};
    expect(closure_of(&loader, at(name), &closure, err) == 0, "%s", err->message);
    return closure;
}

/* The folders in which the search for a module met it. */
static const char *order_of(const struct module *module)
{
    struct strings folders = {0};
    expect(module, "nothing asked for it");
    vec_each (copy, &module->copies)
        strings_add(arena, &folders, path_name(path_parent(arena, copy->image->path)));
    return strings_join(arena, &folders, " ");
}

static const char *order_from(const char *file, const char *name)
{
    struct closure closure = closure_at(file);
    return order_of(closure_find(&closure, name));
}

/* Fails with the first gap that would stop the file from loading. */
static int check_closure(const char *path)
{
    struct closure closure = {0};
    if (closure_of(&loader, path, &closure, err) < 0)
        return -1;
    vec_each (unresolved, &closure.unresolved) {
        if (unresolved->late)
            continue;
        error_format(err, ERROR_FAILED, "%s", unresolved->sentence);
        return unresolved->fix ? error_hint(err, "%s", unresolved->fix) : -1;
    }
    return 0;
}

static const char *complaint(const char *name)
{
    *err = (struct error){0};
    return check_closure(at(name)) < 0 ? text_replace(arena, err->message, at(""), "") : "";
}

static void start_linux_with_copies(void)
{
    start("linux-x86_64", false);
    put_in_each("own variable cached default", "libb.so");
    loader_prepend(&loader, at("variable"));
    *vec_add(arena, &loader.cache) = (struct cache_entry){"libb.so", at("cached/libb.so")};
    strings_add(arena, &loader.system, at("default"));
}

TEST(rpath_precedes_the_variable_and_runpath_follows_it)
{
    start_linux_with_copies();
    put("old.so", .needs = "libb.so", .rpath = "$ORIGIN/own");
    put("new.so", .needs = "libb.so", .rpath = "$ORIGIN/default", .runpath = "${ORIGIN}/own");
    assert_string_equal(order_from("old.so", "libb.so"), "own variable cached default");
    assert_string_equal(order_from("new.so", "libb.so"), "variable own cached default");
}

TEST(only_rpath_is_inherited)
{
    start_linux_with_copies();
    put("own/plain.so", .needs = "libb.so");
    put("own/modern.so", .needs = "libb.so", .runpath = "$ORIGIN/nowhere");
    put("a.so", .needs = "plain.so", .rpath = "$ORIGIN/own");
    put("b.so", .needs = "plain.so", .runpath = "$ORIGIN/own");
    put("c.so", .needs = "modern.so", .rpath = "$ORIGIN/own");
    assert_string_equal(order_from("a.so", "libb.so"), "own variable cached default");
    assert_string_equal(order_from("b.so", "libb.so"), "variable cached default");
    assert_string_equal(order_from("c.so", "libb.so"), "variable cached default");
}

TEST(another_machines_file_is_passed_over_and_junk_is_not)
{
    start("linux-x86_64", false);
    put("a.so", .needs = "libb.so", .runpath = "$ORIGIN/arm:$ORIGIN/good");
    put("b.so", .needs = "libb.so", .runpath = "$ORIGIN/junk:$ORIGIN/good");
    put("c.so", .needs = "libb.so", .runpath = "$ORIGIN/arm");
    put("arm/libb.so", .machine = 183);
    put_in_each("good", "libb.so");
    put_bytes("junk/libb.so", "junk", 4);
    assert_string_equal(complaint("a.so"), "");
    assert_string_equal(
        complaint("b.so"),
        "b.so needs libb.so, but '/junk/libb.so' cannot be loaded: the file is neither ELF nor PE");
    assert_string_equal(
        complaint("c.so"),
        "c.so needs libb.so, but '/arm/libb.so' cannot be loaded: it is for Linux on aarch64");
}

TEST(a_symbol_may_come_from_any_library_but_not_from_none)
{
    start("linux-x86_64", false);
    put("a.so", .needs = "b.so", .imports = "deep", .rpath = "$ORIGIN", .soname = "a.so");
    put("b.so", .needs = "c.so a.so");
    put("c.so", .exports = "deep");
    put("d.so", .needs = "a.so", .imports = "PyErr_Print", .rpath = "$ORIGIN");
    put("e.so", .needs = "libcuda.so.1", .imports = "cuInit");
    assert_string_equal(complaint("a.so"), "");
    assert_string_equal(complaint("d.so"), "d.so needs the symbol PyErr_Print, which no library defines");
    assert_string_equal(complaint("e.so"), "");
    struct closure extension = {.plug_in = true};
    assert_int_equal(closure_of(&loader, at("d.so"), &extension, err), 0);
    assert_int_equal(extension.unresolved.count, 0);
}

static void start_windows_with_copies(void)
{
    start("windows-x86_64", false);
    put_in_each("own program system32 windows variable", "b.dll");
    put_in_each("own program system32 windows variable", "late.dll");
    put("own/a.dll", .needs = "b.dll api-ms-win-core-heap-l1-1-0.dll", .delayed = "late.dll");
    loader.program_folder = at("program");
    loader_prepend(&loader, at("variable"));
    strings_add(arena, &loader.system, at("system32"));
    strings_add(arena, &loader.system, at("windows"));
}

TEST(windows_has_two_orders)
{
    start_windows_with_copies();
    assert_string_equal(order_from("own/a.dll", "B.DLL"), "own program system32 windows variable");
    loader.python_order = true;
    assert_string_equal(order_from("own/a.dll", "b.dll"), "own program system32");
    assert_string_equal(order_from("own/a.dll", "late.dll"), "program system32 windows variable");
    assert_string_equal(complaint("own/a.dll"), "");
}

TEST(error_126_becomes_a_chain_with_a_fix)
{
    start("windows-x86_64", false);
    put("a.dll", .needs = "b.dll");
    put("b.dll", .needs = "VCRUNTIME140_1.dll");
    put("c.dll", .delayed = "gone.dll");
    assert_string_equal(complaint("a.dll"),
                        "a.dll needs b.dll, which needs VCRUNTIME140_1.dll, which was not found");
    assert_non_null(strstr(err->hint, "Visual C++"));
    assert_string_equal(complaint("c.dll"), "");
    assert_true(closure_at("c.dll").unresolved.items[0].late);
}

TEST(error_127_names_the_function)
{
    start("windows-x86_64", false);
    put("b.dll", .exports = "one two");
    put("fine.dll", .needs = "b.dll", .imports = "b.dll:one b.dll:#2");
    put("name.dll", .needs = "b.dll", .imports = "b.dll:one b.dll:three");
    put("ordinal.dll", .needs = "b.dll", .imports = "b.dll:#3");
    assert_string_equal(complaint("fine.dll"), "");
    assert_string_equal(
        complaint("name.dll"),
        "name.dll needs the symbol three from b.dll, but '/b.dll' (found by the DLL's folder) lacks it");
    assert_non_null(strstr(complaint("ordinal.dll"), "the symbol #3 from"));
}

TEST(a_foreign_system_is_assumed_but_cuda_is_not)
{
    start("windows-x86_64", true);
    put("cublas64_12.dll", .needs = "KERNEL32.dll nvcuda.dll CUBLASLT64_12.DLL");
    put("cublasLt64_12.dll", .needs = "msvcp140.dll");
    put("cusparse64_12.dll", .needs = "nvJitLink_120_0.dll");
    assert_string_equal(complaint("cublas64_12.dll"), "");
    struct closure closure = closure_at("cublas64_12.dll");
    assert_int_equal(closure_find(&closure, "nvcuda.dll")->state, MODULE_DRIVER);
    assert_int_equal(closure_find(&closure, "msvcp140.dll")->state, MODULE_ASSUMED);
    assert_string_equal(complaint("cusparse64_12.dll"),
                        "cusparse64_12.dll needs nvJitLink_120_0.dll, which was not found");
}

static void note_event(void *context, const struct event *event)
{
    buf_printf(context, "%s %s\n", event->kind == EVENT_WARNING ? "warning" : "note", event->text);
}

static const char *announced(void)
{
    struct buf said = {0};
    const struct component *cudnn = catalog_describe(&catalog, "11.8.0", "cudnn", "8.5.0.96");
    system_announce(&loader, (const struct component *[]){cudnn, cudnn}, 2,
                    &(struct events){note_event, &said});
    return buf_finish(&said, arena);
}

TEST(a_system_library_is_named_unless_it_is_here)
{
    start("windows-x86_64", true);
    assert_true(
        text_match("note cudnn needs zlibwapi.dll, which the other machine must have*on PATH*", announced()));
    assert_int_equal(text_split(arena, announced(), "\n").count, 1);
    loader.foreign = false;
    assert_true(text_starts(announced(), "warning cudnn needs zlibwapi.dll, which this machine lacks"));
    put_in_each("variable", "zlibwapi.dll");
    loader_prepend(&loader, at("variable"));
    assert_string_equal(announced(), "");
}

TEST(reads_both_layouts_of_the_cache)
{
    for (size_t start = 0; start <= 32; start += 32) {
        struct fake_file *file = arena_new(arena, struct fake_file);
        memcpy(file->bytes, "ld.so-1.7.0\0\1", 14);
        memcpy(file->bytes + start, "glibc-ld.so.cache1.1\2", 22);
        for (size_t entry = start + 48; entry < start + 96; entry += 24) {
            fake_put(file, entry + 4, fake_text(file, "libz.so.1") - start, 4);
            fake_put(file, entry + 8, fake_text(file, "/lib/libz.so.1") - start, 4);
        }
        fake_put(file, start + 48 + 16, 1, 8); /* the first is for some CPUs only */
        struct cache_entries entries = loader_cache_parse(arena, file->bytes, FAKE_SIZE);
        assert_int_equal(entries.count, 1);
        assert_string_equal(entries.items[0].path, "/lib/libz.so.1");
        for (size_t length = 0; length < FAKE_TEXT + file->text_end; length++)
            assert_int_equal(loader_cache_parse(arena, file->bytes, length).count, 0);
    }
}

RUN_TESTS(cmocka_unit_test(rpath_precedes_the_variable_and_runpath_follows_it),
          cmocka_unit_test(only_rpath_is_inherited),
          cmocka_unit_test(another_machines_file_is_passed_over_and_junk_is_not),
          cmocka_unit_test(a_symbol_may_come_from_any_library_but_not_from_none),
          cmocka_unit_test(windows_has_two_orders), cmocka_unit_test(error_126_becomes_a_chain_with_a_fix),
          cmocka_unit_test(error_127_names_the_function),
          cmocka_unit_test(a_foreign_system_is_assumed_but_cuda_is_not),
          cmocka_unit_test(a_system_library_is_named_unless_it_is_here),
          cmocka_unit_test(reads_both_layouts_of_the_cache))
