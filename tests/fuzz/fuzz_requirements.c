/* The input is read as a wheel's METADATA, and its first lines as two versions and a range. */
#include "fuzz.h"

#include "base/version.h"
#include "python/metadata.h"

static void compare(const char *first, const char *second, const char *range)
{
    struct version a, b;
    if (!version_parse(first, &a) || !version_parse(second, &b))
        return;
    assert(version_compare(&a, &a) == 0);
    assert((version_compare(&a, &b) < 0) == (version_compare(&b, &a) > 0));
    assert(!range_holds(range, &a) || range_is_valid(range));
}

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    const char *text = as_text(arena, bytes, length);
    struct strings lines = text_split(arena, text, "\n");
    if (lines.count >= 3)
        compare(lines.items[0], lines.items[1], lines.items[2]);

    struct project_requirements requirements;
    if (metadata_requirements(arena, text, platform_find("linux-x86_64", err), &requirements, err) == 0)
        vec_each (requirement, &requirements)
            compare("12.9.1", "13.0rc1", requirement->range);
}
