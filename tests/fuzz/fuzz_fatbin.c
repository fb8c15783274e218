/* A section of fat binaries, and the rules on whatever is read from it. */
#include "fuzz.h"

#include "catalog/gpu_code.h"

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    const struct catalog *catalog = built_in_catalog();
    (void)err;
    struct fatbin code = {0};
    fatbin_parse(arena, bytes, length, &code);
    touch(gpu_code_text(arena, &code));
    struct gpu_range range = gpu_range_all(arena, catalog);
    gpu_range_narrow(catalog, &range, &code);
    touch(gpu_range_text(arena, catalog, &range));

    const struct version *gpu = &catalog->gpus.items[length % catalog->gpus.count];
    struct gpu_fit fit = gpu_code_fit(catalog, &code, gpu, &(struct version){.parts = {12, 4}, .count = 2});
    bool firm = fit.way == GPU_NO_CODE || fit.way == GPU_PTX_TOO_NEW;
    assert(firm == (fit.containers && fit.lacking == fit.containers && !code.unread));
    assert(fit.way != GPU_UNKNOWN || fit.doubt);
}
