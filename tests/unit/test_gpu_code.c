/* The fat binary reader and the rules, on made-up containers. tests/real has those that nvcc writes. */
#include "fake_binary.h"

#include "binary/emit.h"
#include "catalog/gpu_code.h"

enum { ZSTD = 0x8000, LARGE = 9000 };

/* A word is "sm90a", "lto80", "tile100" or "ptx86/807", where 807 is the ISA version. With '-' before it, the
 * entry is as small as that of an empty source file. */
static void add_header(struct buf *file, const char *word, unsigned header_size, unsigned payload_size)
{
    bool empty = *word == '-';
    word += empty;
    char *rest;
    unsigned kind = *word == 's' ? 2 : *word == 'p' ? 1 : *word == 'l' ? 8 : 128;
    uint64_t architecture = strtoul(strpbrk(word, "123456789"), &rest, 10);
    uint64_t flags = ZSTD | (*rest == 'a' ? 0x100000 : 0) | (*rest == 'f' ? 0x200000 : 0);
    uint64_t version = strchr(word, '/') ? strtoul(strchr(word, '/') + 1, NULL, 10) : 700;
    size_t start = file->length;
    emit(file, "2248442244488", kind, 0x101, header_size, payload_size, payload_size,
         header_size > 64 ? 64 : 0, version % 100, version / 100, architecture, 0, 0, flags, 0);
    emit(file, "8", empty ? 56 : LARGE);
    file->length = MIN_OF(file->length, start + header_size);
    while (file->length < start + header_size)
        buf_putc(file, 0);
}

static void add_container(struct buf *section, struct buf *entries)
{
    emit(section, "4228", 0xba55ed50, 1, 16, entries->length);
    buf_add(section, buf_text(entries), entries->length);
    emit(section, "8", 0);
    buf_free(entries);
}

/* Commas part the containers. */
static struct buf section_of(const char *text, unsigned header_size)
{
    struct buf section = {0};
    struct strings containers = text_split(arena, text, ",");
    vec_each (container, &containers) {
        struct buf entries = {0};
        struct strings words = text_split(arena, *container, " ");
        vec_each (word, &words) {
            add_header(&entries, *word, header_size, 8);
            buf_puts(&entries, "payload.");
        }
        add_container(&section, &entries);
    }
    return section;
}

static struct fatbin parse(struct buf section)
{
    struct fatbin code = {0};
    fatbin_parse(arena, (const uint8_t *)section.data, section.length, &code);
    buf_free(&section);
    return code;
}

static struct fatbin code_of(const char *text)
{
    return parse(section_of(text, 64));
}

static const struct catalog *catalog(void)
{
    static struct catalog loaded;
    struct error err;
    expect(loaded.majors.count || catalog_load(arena, NULL, &loaded, &err) == 0, "%s", err.message);
    return &loaded;
}

static struct gpu_fit fit_of(const struct fatbin *code, const char *gpu, const char *driver)
{
    struct version capability = version_of(gpu), release = version_of(driver);
    return gpu_code_fit(catalog(), code, &capability, &release);
}

TEST(headers_of_every_age_are_read_and_like_containers_are_counted)
{
    static const unsigned sizes[] = {48, 56, 64, 80, 328};
    each_row (size, sizes) {
        struct fatbin code = parse(section_of("sm80 sm70 ptx80/801, sm90a, ptx80/801 sm70 sm80 sm80", *size));
        assert_null(code.unread);
        assert_int_equal(code.shapes.count, 2);
        assert_int_equal(code.shapes.items[0].containers, 2);
        assert_int_equal(code.shapes.items[0].entries.items[2].ptx_version, 801);
        assert_string_equal(gpu_code_text(arena, &code),
                            "machine code for 7.0, 8.0 and 9.0a, and PTX for 8.0");
    }
}

TEST(a_group_gives_its_members)
{
    struct buf section = {0}, entries = {0};
    emit(&entries, "2248888888", 256, 0x101, 72 + 80 + 64, 0, 0, 0, 0, 0, 0, 0);
    emit(&entries, "44", 2, 80 + 64);
    add_header(&entries, "ptx90/905", 80, 0);
    add_header(&entries, "sm100f", 64, 0);
    add_container(&section, &entries);
    struct fatbin code = parse(section);
    assert_string_equal(gpu_code_text(arena, &code), "machine code for 10.0f, and PTX for 9.0");
}

TEST(sections_are_found_in_both_formats)
{
    enum { AT = 3000, TABLE = 3600, PE_SECTION = 368 };
    static const char *const names[] = {".nv_fatbin", "__nv_relfatbin", ".nv_other"};
    struct buf section = section_of("sm75", 64);
    each_row (name, names)
        for (int windows = 0; windows < 2; windows++) {
            struct fake_file *file = windows ? fake_pe((struct fake){0}) : fake_elf((struct fake){0});
            memcpy(file->bytes + AT, section.data, section.length);
            if (windows) {
                fake_put(file, 70, 2, 2);
                memcpy(file->bytes + PE_SECTION, *name, 8);
                fake_put(file, PE_SECTION + 12, 0x10000 | (uint64_t)section.length << 32, 8);
                fake_put(file, PE_SECTION + 20, AT, 4);
            } else {
                fake_put(file, 40, TABLE, 8);
                fake_put(file, 60, 2, 2);
                fake_put(file, TABLE + 32, FAKE_SIZE, 8);
                fake_put(file, TABLE + 64, fake_text(file, *name), 4);
                fake_put(file, TABLE + 64 + 24, AT, 8);
                fake_put(file, TABLE + 64 + 32, section.length, 8);
            }
            struct binary binary;
            struct error err;
            assert_int_equal(binary_parse(arena, file->bytes, FAKE_SIZE, &binary, &err), 0);
            struct fatbin code = fatbin_read(arena, &binary);
            assert_null(code.unread);
            assert_int_equal(code.shapes.count, name < names + 2);
        }
    buf_free(&section);
}

TEST(what_cannot_be_read_is_never_a_firm_answer)
{
    struct binary binary;
    struct error err;
    assert_int_equal(binary_parse(arena, fake_elf((struct fake){0})->bytes, FAKE_SIZE, &binary, &err), 0);
    struct fatbin stripped = fatbin_read(arena, &binary);
    assert_int_equal(fit_of(&stripped, "8.0", NULL).way, GPU_UNKNOWN);

    for (size_t lost = 9; lost < 96; lost++) {
        struct buf section = section_of("sm70, sm80", 64);
        section.length -= lost;
        struct fatbin cut = parse(section);
        assert_int_equal(fit_of(&cut, "8.0", NULL).way, GPU_UNKNOWN);
        assert_non_null(fit_of(&cut, "7.0", NULL).doubt);
    }
}

TEST(a_small_compressed_cubin_raises_no_alarm)
{
    static const struct {
        unsigned size;
        enum gpu_way way;
    } rows[] = {{1896, GPU_NO_KERNELS}, {2856, GPU_UNKNOWN}, {LARGE, GPU_NO_CODE}};
    each_row (row, rows) {
        struct buf section = section_of("sm75", 64);
        section.data[16 + 56] = (char)row->size;
        section.data[16 + 57] = (char)(row->size >> 8);
        struct fatbin code = parse(section);
        assert_int_equal(fit_of(&code, "9.0", NULL).way, row->way);
    }
}

TEST(each_gpu_gets_its_way)
{
    static const struct {
        const char *code, *gpu, *driver;
        enum gpu_way way;
        size_t lacking;
        const char *ptx_needs;
    } rows[] = {
        {"", "8.0", NULL, GPU_NO_KERNELS, 0, ""},
        {"-sm52 -ptx52", "12.0", NULL, GPU_NO_KERNELS, 0, ""},
        {"-sm52 -ptx52, sm80", "12.0", NULL, GPU_NO_CODE, 1, ""},
        {"-sm75 sm90", "9.0", NULL, GPU_MACHINE_CODE, 0, ""},
        {"sm80", "8.9", NULL, GPU_MACHINE_CODE, 0, ""},
        {"sm86", "8.0", NULL, GPU_NO_CODE, 1, ""},
        {"sm86", "9.0", NULL, GPU_NO_CODE, 1, ""},
        {"sm86 ptx86/807", "8.6", "12.0", GPU_MACHINE_CODE, 0, ""},
        {"sm86 ptx86/807", "7.5", "12.8", GPU_NO_CODE, 1, ""},
        {"sm86 ptx86/807", "12.0", "12.8", GPU_PTX, 0, "12.8"},
        {"sm86 ptx86/807", "9.0", "12.7", GPU_PTX_TOO_NEW, 1, "12.8"},
        {"ptx86/806", "9.0", "12.6", GPU_PTX_TOO_NEW, 1, "12.7"},
        {"ptx86/805", "9.0", "12.5", GPU_PTX, 0, "12.5"},
        {"ptx86/902", "9.0", NULL, GPU_PTX, 0, "13.2"},
        {"ptx86/902", "9.0", "13.1", GPU_PTX_TOO_NEW, 1, "13.2"},
        {"ptx70/900 ptx80/708", "9.0", "11.4", GPU_PTX_TOO_NEW, 1, "11.8"},
        {"ptx86/5", "9.0", "12.0", GPU_PTX, 0, "4.5"},
        {"sm100a ptx100a", "10.0", NULL, GPU_MACHINE_CODE, 0, ""},
        {"sm100a ptx100a", "10.3", NULL, GPU_NO_CODE, 1, ""},
        {"sm100f", "10.7", NULL, GPU_MACHINE_CODE, 0, ""},
        {"ptx100f/808", "10.3", NULL, GPU_PTX, 0, "12.9"},
        {"sm103f ptx103f", "10.0", NULL, GPU_NO_CODE, 1, ""},
        {"sm100f ptx100f", "12.0", NULL, GPU_NO_CODE, 1, ""},
        {"sm100f ptx100f", "10.1", NULL, GPU_NO_CODE, 1, ""},
        {"sm101a", "11.0", NULL, GPU_MACHINE_CODE, 0, ""},
        {"sm87", "8.9", NULL, GPU_NO_CODE, 1, ""},
        {"sm80", "8.7", "12.6", GPU_UNKNOWN, 0, ""},
        {"sm80", "8.7", "13.2", GPU_MACHINE_CODE, 0, ""},
        {"sm70 sm80, sm70 sm80, sm90a", "8.0", NULL, GPU_MACHINE_CODE, 1, ""},
        {"sm70 sm80, sm70 sm80, sm90a", "12.0", NULL, GPU_NO_CODE, 3, ""},
        {"sm90, ptx70", "9.0", NULL, GPU_PTX, 0, "11.0"},
        {"sm80 lto80", "9.0", NULL, GPU_NO_CODE, 1, ""},
        {"lto80", "9.0", NULL, GPU_UNKNOWN, 0, ""},
        {"sm80, tile100", "12.0", NULL, GPU_UNKNOWN, 1, ""},
    };
    each_row (row, rows) {
        struct fatbin code = code_of(row->code);
        struct gpu_fit fit = fit_of(&code, row->gpu, row->driver);
        const char *needs = fit.ptx_needs.count ? version_text(arena, &fit.ptx_needs, 2) : "";
        expect(fit.way == row->way && fit.lacking == row->lacking && text_equal(needs, row->ptx_needs) &&
                   (fit.way == GPU_UNKNOWN) == (fit.doubt != NULL),
               "'%s' on %s: way %d, %zu lacking, needs '%s'", row->code, row->gpu, fit.way, fit.lacking,
               needs);
    }
}

TEST(a_range_is_what_all_the_files_share)
{
    static const struct {
        const char *files, *least, *most, *text;
    } rows[] = {
        {"", NULL, NULL, "3.5 and later"},
        {"sm70 sm80 sm90", NULL, NULL, "7.0 to 9.0"},
        {"sm70 sm80 ptx80; sm75 sm80 ptx80; -sm52", NULL, NULL, "7.5 and later"},
        {"sm75 sm80 sm90a sm120a; ptx50", NULL, NULL, "7.5 to 9.0 and 12.0"},
        {"sm100f ptx120f", NULL, NULL, "10.0 to 12.1"},
        {"ptx50", "6.0", "9.0", "6.0 to 9.0"},
        {"sm87", NULL, NULL, "8.7"},
        {"sm70; sm80", NULL, NULL, "no GPU"},
    };
    each_row (row, rows) {
        struct gpu_range range = gpu_range_all(arena, catalog());
        struct strings files = text_split(arena, row->files, ";");
        vec_each (file, &files) {
            struct fatbin code = code_of(*file);
            gpu_range_narrow(catalog(), &range, &code);
        }
        struct version least = version_of(row->least), most = version_of(row->most);
        gpu_range_limit(&range, &least, &most);
        assert_string_equal(gpu_range_text(arena, catalog(), &range), row->text);
    }
}

RUN_TESTS(cmocka_unit_test(headers_of_every_age_are_read_and_like_containers_are_counted),
          cmocka_unit_test(a_group_gives_its_members), cmocka_unit_test(sections_are_found_in_both_formats),
          cmocka_unit_test(what_cannot_be_read_is_never_a_firm_answer),
          cmocka_unit_test(a_small_compressed_cubin_raises_no_alarm), cmocka_unit_test(each_gpu_gets_its_way),
          cmocka_unit_test(a_range_is_what_all_the_files_share))
