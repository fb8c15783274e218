#include "plan/wheel.h"

#include "base/text.h"
#include "catalog/names.h"

#include <string.h>

bool wheel_parse_name(struct arena *arena, struct wheel *wheel)
{
    const char *name = wheel->file_name;
    if (!text_match_nocase("*.whl", name) || strpbrk(name, "/\\"))
        return false;
    struct strings fields = text_split(arena, arena_slice(arena, name, strlen(name) - strlen(".whl")), "-");
    if ((fields.count != 5 && fields.count != 6) || !version_parse(fields.items[1], &wheel->version))
        return false;
    wheel->project = names_project(arena, fields.items[0]);
    wheel->version_text = fields.items[1];
    wheel->build = fields.count == 6 ? strtoul(fields.items[2], NULL, 10) + 1 : 0;
    wheel->platform_tags = text_lower(arena, fields.items[fields.count - 1]);
    return true;
}

static int preferred_first(const void *a, const void *b)
{
    const struct wheel *first = a, *second = b;
    int order = version_compare(&second->version, &first->version);
    if (!order)
        order = (second->build > first->build) - (second->build < first->build);
    return order ? order : strcmp(second->file_name, first->file_name);
}

void wheels_sort(struct wheels *wheels)
{
    vec_sort(wheels, preferred_first);
}

/* Returns where the machine's name begins, or NULL if the tag is for another system. */
static const char *read_linux_tag(const char *tag, struct version *glibc)
{
    static const struct {
        const char *name;
        uint32_t minor;
    } legacy[] = {{"manylinux1_", 5}, {"manylinux2010_", 12}, {"manylinux2014_", 17}, {"linux_", 0}};

    *glibc = (struct version){.parts = {2}, .count = 2};
    for (size_t i = 0; i < COUNT_OF(legacy); i++)
        if (text_starts(tag, legacy[i].name)) {
            glibc->parts[1] = legacy[i].minor;
            return tag + strlen(legacy[i].name);
        }
    char *rest = (char *)text_after(tag, "manylinux");
    for (size_t i = 0; i < 2 && rest && *rest == '_'; i++)
        glibc->parts[i] = (uint32_t)strtoul(rest + 1, &rest, 10);
    return rest && *rest == '_' ? rest + 1 : NULL;
}

bool wheel_is_for(const struct wheel *wheel, const struct platform *platform, struct version *glibc)
{
    bool found = false;
    *glibc = (struct version){0};
    for (const char *tag = wheel->platform_tags; *tag; tag += strcspn(tag, "."), tag += *tag == '.') {
        struct version floor = {0};
        const char *machine = platform->windows ? text_after(tag, "win_") : read_linux_tag(tag, &floor);
        const char *end = machine ? text_after(machine, platform->machine) : NULL;
        if (end && (!*end || *end == '.') && (!found || version_compare(&floor, glibc) < 0)) {
            *glibc = floor;
            found = true;
        }
    }
    return found;
}
