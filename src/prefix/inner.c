#include "prefix/inner.h"

#include "os/files.h"

#define INNER_NAME "cuda-"

const char *prefix_inner_root(struct arena *arena, const char *root, unsigned major)
{
    return path_join(arena, root, arena_printf(arena, INNER_NAME "%u", major));
}

struct receipts prefix_inner(struct arena *arena, const char *root)
{
    struct receipts inner = {0};
    struct strings paths = paths_matching(arena, root, INNER_NAME "*");
    vec_each (path, &paths) {
        struct receipt receipt;
        struct error ignored;
        if (receipt_read_plan(arena, path_join(arena, *path, RECEIPT_NAME), &receipt, &ignored) == 0 &&
            receipt.plan.packages.count)
            *vec_add(arena, &inner) = receipt;
    }
    return inner;
}
