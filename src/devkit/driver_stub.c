/* A libcuda.so to link against on a machine with no driver. Each of its functions returns an error. */
#include "binary/write.h"
#include "devkit/driver_names.h"
#include "devkit/internal.h"
#include "os/os.h"

#define CUDA_ERROR_STUB_LIBRARY 34

static struct strings driver_functions(const struct maker *maker)
{
    static const char *const headers[] = {DRIVER_HEADER, "include/cudaGL.h", "include/cudaEGL.h",
                                          "include/cudaVDPAU.h", "include/cudaProfiler.h"};
    struct driver_names names = {0};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        const struct prefix_file *header = maker_find(maker, headers[i]);
        const uint8_t *bytes;
        size_t length;
        struct arena mapping = {0};
        struct error ignored;
        if (header && header->origin && os_map(&mapping, header->origin, &bytes, &length, &ignored) == 0)
            driver_names_scan(maker->arena, (const char *)bytes, length, &names);
        arena_free(&mapping);
    }
    return names.list;
}

void driver_stub_add(struct maker *maker)
{
    if (!maker_find(maker, DRIVER_HEADER))
        return;
    if (!maker_find(maker, STUB_FOLDER "/" DRIVER_LINK_FILE)) {
        struct strings functions = driver_functions(maker);
        struct buf stub = {0};
        write_elf_stub(&stub, maker->receipt->plan.platform, DRIVER_SONAME, &functions,
                       CUDA_ERROR_STUB_LIBRARY);
        receipt_add_buf(maker->arena, maker->receipt, STUB_FOLDER "/" DRIVER_LINK_FILE, &stub);
    }
    maker_add_link(maker, STUB_LINK_FOLDER "/" DRIVER_SONAME, "../" DRIVER_LINK_FILE);
}
