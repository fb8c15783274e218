#include "plan/requirement.h"

#include "catalog/package_name.h"

#include <string.h>

static const char *const source_names[] = {
    [CHOOSE_AUTO] = "auto", [CHOOSE_WHEELS] = "wheel", [CHOOSE_ARCHIVES] = "archive"};

static const char *range_of_pin(struct arena *arena, const struct version *pin)
{
    return arena_printf(arena, "==%s.*", version_text(arena, pin, pin->count));
}

int requirement_parse(struct arena *arena, const struct catalog *catalog, const char *text,
                      struct requirement *requirement, struct error *err)
{
    size_t length = strcspn(text, "=<>!~");
    const char *pin = text_after(text + length, "==");
    *requirement = (struct requirement){
        .text = text, .name = text_trim(arena, arena_slice(arena, text, length)), .range = text + length};
    if (names_look_up(arena, catalog, requirement->name, &requirement->matches, err) < 0)
        return -1;
    requirement->static_libraries = package_name_parse(arena, requirement->name).is_static;
    requirement->name = requirement->matches.items[0].component->name;
    if (pin && version_parse(text_trim(arena, pin), &requirement->pin))
        requirement->range = range_of_pin(arena, &requirement->pin);
    if (range_is_valid(requirement->range))
        return 0;
    error_format(err, ERROR_USAGE, "cannot read the version in '%s'", text);
    return error_hint(err, "write it like %s==VERSION or '%s<VERSION'", requirement->name, requirement->name);
}

/* It matches in every major, so that CUDA 13's culibos does not rule out CUDA 12. */
static struct requirement if_released(struct arena *arena, const struct catalog *catalog,
                                      const struct component *component)
{
    struct requirement requirement = {
        .text = component->name, .name = component->name, .range = "", .if_released = true};
    vec_each (major, &catalog->majors)
        *vec_add(arena, &requirement.matches) = (struct match){.major = major, .component = component};
    return requirement;
}

void requirements_add_toolkit(struct arena *arena, const struct catalog *catalog,
                              struct requirements *requirements)
{
    vec_each (major, &catalog->majors)
        vec_each (component, &major->components)
            if (component->toolkit && !component->by_name_only &&
                !requirements_find(requirements, component->name))
                *vec_add(arena, requirements) = if_released(arena, catalog, component);
}

struct requirement requirement_pin(struct arena *arena, const struct catalog *catalog, const char *name,
                                   const struct version *version)
{
    struct requirement requirement = {.text = name,
                                      .name = name,
                                      .range = "",
                                      .pin = *version,
                                      .matches = names_of_component(arena, catalog, name)};
    if (version->count) {
        requirement.text = arena_printf(arena, "%s==%s", name, version_text(arena, version, version->count));
        requirement.range = range_of_pin(arena, version);
    }
    return requirement;
}

const struct match *requirement_match(const struct requirement *requirement, const struct cuda_major *major,
                                      const struct component *variant)
{
    vec_each (match, &requirement->matches)
        if (match->major == major && (!variant || !match->variant || match->variant == variant))
            return match;
    return NULL;
}

bool requirement_allows(const struct requirement *requirement, const struct cuda_major *major,
                        const struct version *version)
{
    const struct component *component = catalog_component(major, requirement->name);
    const struct component *variant = component ? catalog_variant(component, version) : NULL;
    return variant && requirement_match(requirement, major, variant) &&
           range_holds(requirement->range, version);
}

bool requirement_pins_release(const struct requirement *requirement)
{
    return requirement->range[0] && requirement->matches.count &&
           requirement->matches.items[0].component->toolkit;
}

bool requirement_runs_on(const struct requirement *requirement, const struct platform *platform)
{
    return !requirement->matches.count ||
           component_runs_on(requirement->matches.items[0].component, platform);
}

const char *requirement_extra(const struct requirement *requirement)
{
    const struct library *library = requirement->matches.count ? requirement->matches.items[0].library : NULL;
    return library ? library->on_request : NULL;
}

const struct requirement *requirements_find(const struct requirements *requirements, const char *component)
{
    vec_each (requirement, requirements)
        if (text_equal(requirement->name, component))
            return requirement;
    return NULL;
}

const char *source_choice_name(enum source_choice source)
{
    return source_names[source];
}

int source_choice_parse(const char *text, enum source_choice *source, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(source_names); i++)
        if (text_equal(text, source_names[i])) {
            *source = (enum source_choice)i;
            return 0;
        }
    return error_fail(err, "'source' must be \"auto\", \"wheel\" or \"archive\", not '%s'", text);
}

bool source_choice_allows(enum source_choice choice, enum source_kind source)
{
    return choice != (source == SOURCE_WHEEL ? CHOOSE_ARCHIVES : CHOOSE_WHEELS);
}
