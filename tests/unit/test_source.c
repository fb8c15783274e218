#include "unit.h"

#include "net/url.h"
#include "python/metadata.h"
#include "source/index_page.h"

#define JSON_TYPE "application/vnd.pypi.simple.v1+json"
#define PAGE_URL "https://mirror.example/simple/a/"
#define WHEEL "a-1.0-py3-none-any.whl"
#define DIGEST "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

static struct error err;

static struct wheel wheel_named(const char *name)
{
    struct wheel wheel = {.file_name = name};
    expect(wheel_parse_name(arena, &wheel), "'%s' is a wheel's name", name);
    return wheel;
}

static void check_wheel_name(const char **fields)
{
    struct wheel wheel = {.file_name = fields[0]};
    const char *facts = wheel_parse_name(arena, &wheel)
                            ? arena_printf(arena, "%s %s %s", wheel.project, wheel.version_text,
                                           wheel.build ? "build" : "plain")
                            : "invalid";
    expect(text_equal(facts, fields[1]), "'%s' is '%s', not '%s'", fields[0], fields[1], facts);
}

TEST(wheel_names_are_read_as_packaging_reads_them)
{
    each_oracle_case("wheel", check_wheel_name);
}

TEST(tags_give_the_platform_and_the_oldest_glibc)
{
    static const struct {
        const char *tags, *platform, *glibc;
    } cases[] = {
        {"manylinux1_x86_64", "linux-x86_64", "2.5"},
        {"manylinux2010_x86_64", "linux-x86_64", "2.12"},
        {"manylinux2014_aarch64", "linux-aarch64", "2.17"},
        {"manylinux_2_27_x86_64", "linux-x86_64", "2.27"},
        {"manylinux_2_28_x86_64.manylinux_2_9_x86_64.manylinux2014_x86_64", "linux-x86_64", "2.9"},
        {"win_amd64", "windows-x86_64", NULL},
        {"win_arm64", NULL, NULL},
        {"win32", NULL, NULL},
        {"any", NULL, NULL},
        {"musllinux_1_2_x86_64", NULL, NULL},
        {"manylinux2014_ppc64le", NULL, NULL},
        {"macosx_10_9_x86_64", NULL, NULL},
    };
    each_row (row, cases)
        each_row (platform, platforms) {
            struct wheel wheel = wheel_named(arena_printf(arena, "a-1-py3-none-%s.whl", row->tags));
            struct version glibc = {0}, expected = version_of(row->glibc);
            bool suits = wheel_is_for(&wheel, platform, &glibc);
            expect(suits == text_equal(platform->name, row->platform), "%s on %s", row->tags, platform->name);
            expect(!suits || !version_compare(&glibc, &expected), "%s needs %s", row->tags, row->glibc);
        }
}

TEST(wheels_sort_by_version_and_then_by_build)
{
    static const char *const best_first[] = {"1.10", "1.9.post1", "1.9-10", "1.9-2", "1.9", "1.9rc1"};
    struct wheels wheels = {0};
    for (size_t i = 0; i < COUNT_OF(best_first); i++)
        *vec_add(arena, &wheels) = wheel_named(
            arena_printf(arena, "a-%s-py3-none-any.whl", best_first[i * 5 % COUNT_OF(best_first)]));
    wheels_sort(&wheels);
    for (size_t i = 0; i < COUNT_OF(best_first); i++)
        assert_string_equal(wheels.items[i].file_name,
                            arena_printf(arena, "a-%s-py3-none-any.whl", best_first[i]));
}

static int parse_page(const char *type, const char *body, struct wheels *wheels)
{
    *wheels = (struct wheels){0};
    return index_page_parse(arena, PAGE_URL, type, body, strlen(body), wheels, &err);
}

static struct wheel only_wheel(const char *type, const char *body)
{
    struct wheels wheels;
    expect(parse_page(type, body, &wheels) == 0 && wheels.count == 1, "no one wheel in %s", body);
    return wheels.items[0];
}

static const struct html_case {
    const char *page, *url, *sha256, *yanked;
} html_cases[] = {
    {"<a href=\"" WHEEL "#sha256=" DIGEST "\">x</a>", PAGE_URL WHEEL, DIGEST, NULL},
    {"<A\r\nHREF='../../f/" WHEEL "'>", "https://mirror.example/f/" WHEEL, NULL, NULL},
    {"<a href=/" WHEEL " data-yanked>", "https://mirror.example/" WHEEL, NULL, ""},
    {"<a data-yanked=\"a &lt; b\" href = \"" WHEEL "\">", PAGE_URL WHEEL, NULL, "a < b"},
    {"<a data-requires-python=\">=3\" href=\"" WHEEL "#md5=00ff\">", PAGE_URL WHEEL, NULL, NULL},
    {"<a href=\"" WHEEL "?a=1&amp;b=&#50;&#x33;#sha256=" DIGEST "\">", PAGE_URL WHEEL "?a=1&b=23", DIGEST,
     NULL},
    {"<base href=\"https://files.example/x/\"><a href=\"" WHEEL "\">", "https://files.example/x/" WHEEL, NULL,
     NULL},
    {"<!-- <a href=\"b-2-py3-none-any.whl\"> --><a href=\"" WHEEL "\">", PAGE_URL WHEEL, NULL, NULL},
    {"<a href=\"../\"><a name=top><a href=\"a-2.tar.gz\"><a href=\"" WHEEL "\">", PAGE_URL WHEEL, NULL, NULL},
};

TEST(html_pages_are_read_in_each_dialect)
{
    each_row (row, html_cases) {
        struct wheel wheel = only_wheel("text/html; charset=utf-8", row->page);
        assert_string_equal(wheel.file_name, WHEEL);
        assert_string_equal(url_resolve(arena, wheel.base, wheel.link), row->url);
        expect(text_equal(wheel.sha256, row->sha256) && text_equal(wheel.yanked, row->yanked), "%s",
               row->page);
    }
}

TEST(a_page_cut_anywhere_gives_no_other_wheel)
{
    struct wheels wheels;
    each_row (row, html_cases)
        for (size_t length = 0; row->page[length]; length++) {
            char *start = memcpy(must_alloc(length + 1), row->page, length); /* a sanitizer guards its end */
            start[length] = '\0';
            if (parse_page("text/html", start, &wheels) == 0)
                vec_each (wheel, &wheels)
                    assert_string_equal(wheel->file_name, WHEEL);
            free(start);
        }
}

TEST(a_link_is_decoded_exactly_once)
{
    struct wheels wheels;
    assert_string_equal(only_wheel("text/html", "<a href='a-1%2Bcu1-py3-none-any.whl'>").version_text,
                        "1+cu1");
    assert_int_equal(parse_page("text/html", "<a href='a-1%252Bcu1-py3-none-any.whl'>", &wheels), 0);
    assert_int_equal(wheels.count, 0);
}

static struct wheel json_wheel(const char *fields)
{
    return only_wheel(JSON_TYPE, arena_printf(arena,
                                              "{\"meta\": {\"api-version\": \"1.9\"}, \"new\": 1, \"files\": "
                                              "[{\"filename\": \"" WHEEL "\", \"url\": \"x\", %s}]}",
                                              fields));
}

TEST(json_pages_give_digest_size_and_yanking)
{
    assert_string_equal(json_wheel("\"hashes\": {\"md5\": \"00\", \"sha256\": \"" DIGEST "\"}").sha256,
                        DIGEST);
    assert_null(json_wheel("\"hashes\": {\"md5\": \"00\"}").sha256);
    assert_int_equal(json_wheel("\"size\": 5000000000").size, 5000000000);
    assert_int_equal(json_wheel("\"size\": -1").size, 0);
    assert_null(json_wheel("\"yanked\": false").yanked);
    assert_null(json_wheel("\"yanked\": \"\"").yanked);
    assert_string_equal(json_wheel("\"yanked\": true").yanked, "");
    assert_string_equal(json_wheel("\"yanked\": \"broken\"").yanked, "broken");
}

TEST(a_later_major_version_of_the_api_is_refused)
{
    struct wheels wheels;
    assert_int_equal(parse_page(JSON_TYPE, "{\"meta\": {\"api-version\": \"2.0\"}, \"files\": []}", &wheels),
                     -1);
    assert_int_equal(parse_page("text/html", "<meta name='pypi:repository-version' content='2.0'>", &wheels),
                     -1);
    assert_int_equal(parse_page("text/html", "<meta name='pypi:repository-version' content='1.4'>", &wheels),
                     0);
}

static int require(const char *line, const char *platform, struct project_requirements *found)
{
    const char *text =
        arena_printf(arena, "Name: a\r\nRequires-Dist: %s\r\n\r\nRequires-Dist: prose\r\n", line);
    *found = (struct project_requirements){0};
    return metadata_requirements(arena, text, platform_find(platform, &err), found, &err);
}

static void check_marker(const char **fields)
{
    struct project_requirements found;
    expect(require(arena_printf(arena, "b; %s", fields[0]), fields[1], &found) == 0, "%s", err.message);
    expect(found.count == text_equal(fields[2], "True"), "%s on %s is %s", fields[0], fields[1], fields[2]);
}

TEST(markers_hold_where_packaging_says)
{
    each_oracle_case("marker", check_marker);
}

TEST(requirements_are_read_in_each_spelling)
{
    static const char *const cases[] = {
        "Nvidia_Cublas==12.8.*",
        "nvidia-cublas (==12.8.*)",
        "nvidia.cublas[x, y] >=12.8, <12.9 ; extra == 'all'",
        "nvidia-cublas<12.9,>=12.8.4; python_version >= '3' and sys_platform == 'linux'",
    };
    struct version inside = version_of("12.8.4.1"), outside = version_of("12.9");
    struct project_requirements found;
    each_row (line, cases) {
        expect(require(*line, "linux-x86_64", &found) == 0 && found.count == 1, "%s", *line);
        assert_string_equal(found.items->project, "nvidia-cublas");
        assert_true(range_holds(found.items->range, &inside) && !range_holds(found.items->range, &outside));
        assert_int_equal(found.items->optional, strstr(*line, "extra") != NULL);
    }
}

TEST(a_faulty_marker_is_refused)
{
    static const char *const cases[] = {"b; (os_name == 'nt'", "b; os_name == 'nt",
                                        "b; os_name ==", "b; os_name == 'nt' and", "b; os_name == 'nt')"};
    struct project_requirements found;
    each_row (line, cases)
        expect(require(*line, "linux-x86_64", &found) < 0, "%s", *line);
    const char *deep = memset(arena_alloc(arena, MIB + 1), '(', MIB);
    assert_int_equal(require(arena_printf(arena, "b; %s", deep), "linux-x86_64", &found), -1);
}

RUN_TESTS(cmocka_unit_test(wheel_names_are_read_as_packaging_reads_them),
          cmocka_unit_test(tags_give_the_platform_and_the_oldest_glibc),
          cmocka_unit_test(wheels_sort_by_version_and_then_by_build),
          cmocka_unit_test(html_pages_are_read_in_each_dialect),
          cmocka_unit_test(a_page_cut_anywhere_gives_no_other_wheel),
          cmocka_unit_test(a_link_is_decoded_exactly_once),
          cmocka_unit_test(json_pages_give_digest_size_and_yanking),
          cmocka_unit_test(a_later_major_version_of_the_api_is_refused),
          cmocka_unit_test(markers_hold_where_packaging_says),
          cmocka_unit_test(requirements_are_read_in_each_spelling),
          cmocka_unit_test(a_faulty_marker_is_refused))
