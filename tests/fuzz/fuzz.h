/* What the fuzz targets share. Each defines `fuzz`, which aborts when a promise of its parser is broken. */
#pragma once

#include "base/json.h"
#include "catalog/catalog.h"

#include <assert.h>
#include <string.h>

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct arena arena = {0};
    struct error err = {0};
    fuzz(&arena, bytes, length, &err);
    arena_free(&arena);
    return 0;
}

/* With a NUL added, as files and pages have. */
static inline const char *as_text(struct arena *arena, const uint8_t *bytes, size_t length)
{
    return arena_slice(arena, (const char *)bytes, length);
}

/* Reads a whole string, which may be NULL, so that a sanitizer sees where it ends. */
static inline void touch(const char *text)
{
    volatile size_t length = text ? strlen(text) : 0;
    (void)length;
}

static inline const struct catalog *built_in_catalog(void)
{
    static struct arena lasting;
    static struct catalog catalog;
    struct error err;
    if (!catalog.majors.count && catalog_load(&lasting, NULL, &catalog, &err) < 0)
        abort();
    return &catalog;
}
