#include "plan/request.h"

#include <string.h>

static int read_range(struct arena *arena, const char *text, struct want *want, struct error *err)
{
    const char *pin = text_after(text, "==");
    want->range = text;
    if (pin && version_parse(text_trim(arena, pin), &want->pin))
        want->range = arena_printf(arena, "==%s.*", version_text(arena, &want->pin, want->pin.count));
    if (range_is_valid(want->range))
        return 0;
    error_format(err, ERROR_USAGE, "cannot read the version in '%s'", want->word);
    return error_hint(err, "write it like %s==VERSION or '%s<VERSION'", want->name, want->name);
}

int request_add(struct arena *arena, const struct catalog *catalog, struct request *request, const char *word,
                struct error *err)
{
    size_t length = strcspn(word, "=<>!~");
    struct want want = {.word = word};
    if (names_look_up(arena, catalog, text_trim(arena, arena_slice(arena, word, length)), &want.matches,
                      err) < 0)
        return -1;
    want.name = want.matches.items[0].component->name;
    if (read_range(arena, word + length, &want, err) < 0)
        return -1;
    *vec_add(arena, &request->wants) = want;
    return 0;
}

int request_set_cuda(const struct catalog *catalog, struct request *request, const char *text,
                     struct error *err)
{
    if (text[strspn(text, "0123456789.")] || !version_parse(text, &request->cuda)) {
        error_format(err, ERROR_USAGE, "'%s' is not a CUDA version", text);
        return error_hint(err, "write it like 12, 12.8 or 12.8.1");
    }
    if (catalog_major(catalog, request->cuda.parts[0]))
        return 0;
    error_format(err, ERROR_FAILED, "there is no manifest for CUDA %s", text);
    return error_hint(err, "this cudastrap knows CUDA %u to %u; --manifests can add another major",
                      catalog->majors.items[catalog->majors.count - 1].number,
                      catalog->majors.items[0].number);
}

bool request_names(const struct request *request, const char *component)
{
    vec_each (want, &request->wants)
        if (text_equal(want->name, component))
            return true;
    return false;
}

const struct match *requirement_match(const struct want *want, const struct cuda_major *major,
                                      const struct component *variant)
{
    vec_each (match, &want->matches)
        if (match->major == major && (!variant || !match->variant || match->variant == variant))
            return match;
    return NULL;
}

bool want_allows(const struct want *want, const struct cuda_major *major, const struct version *version)
{
    const struct component *component = catalog_component(major, want->name);
    const struct component *variant = component ? catalog_variant(component, version) : NULL;
    return variant && requirement_match(want, major, variant) && range_holds(want->range, version);
}

bool want_names_release(const struct want *want)
{
    const struct match *first = want->matches.items, *last = first + want->matches.count - 1;
    return first->major == last->major || (want->pin.count && first->component->toolkit);
}

bool request_allows_major(const struct request *request, const struct cuda_major *major)
{
    vec_each (want, &request->wants)
        if (!requirement_match(want, major, NULL))
            return false;
    return !request->cuda.count || request->cuda.parts[0] == major->number;
}
