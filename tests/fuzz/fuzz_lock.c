/* A lock file that is accepted can be written, and read again to the same text. */
#include "fuzz.h"

#include "plan/lockfile.h"

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    struct lock lock, again;
    if (lock_parse(arena, built_in_catalog(), as_text(arena, bytes, length), length, &lock, err) < 0)
        return;
    const char *text = lock_print(arena, &lock);
    assert(lock_parse(arena, built_in_catalog(), text, strlen(text), &again, err) == 0);
    assert(text_equal(lock_print(arena, &again), text));
}
