#include "binary/formats.h"

#include <string.h>

const uint8_t *span_at(struct span span, uint64_t offset, uint64_t length)
{
    bool inside = span.bytes && offset <= span.length && length <= span.length - offset;
    return inside ? span.bytes + offset : NULL;
}

const char *span_string(struct span span, uint64_t offset)
{
    const uint8_t *start = span_at(span, offset, 1);
    return start && memchr(start, '\0', span.length - offset) ? (const char *)start : NULL;
}

int regions_add(struct arena *arena, struct regions *regions, struct span file, uint64_t address,
                uint64_t offset, uint64_t length, struct error *err)
{
    if (length == 0)
        return 0;
    const uint8_t *content = span_at(file, offset, length);
    if (!content)
        return error_fail(err, "the file is cut short");
    *vec_add(arena, regions) = (struct region){address, {content, length}};
    return 0;
}

struct span regions_from(const struct regions *regions, uint64_t address)
{
    vec_each (region, regions) {
        uint64_t offset = address - region->address;
        if (address >= region->address && offset < region->content.length)
            return (struct span){region->content.bytes + offset, region->content.length - offset};
    }
    return (struct span){0};
}

int binary_damaged(struct error *err, const char *part)
{
    return error_fail(err, "the file's %s is damaged", part);
}

const uint8_t *span_find(struct span span, const char *text)
{
    size_t length = strlen(text);
    for (uint64_t at = 0; at + length <= span.length; at++) {
        const uint8_t *first = memchr(span.bytes + at, text[0], span.length - length - at + 1);
        if (!first || memcmp(first, text, length) == 0)
            return first;
        at = (uint64_t)(first - span.bytes);
    }
    return NULL;
}
