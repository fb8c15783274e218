/* An import library, such as cublas.lib, for each DLL whose wheel has none. */
#include "binary/binary.h"
#include "binary/write.h"
#include "devkit/internal.h"

#include <string.h>

/* The DLL is unmapped at once, because Windows cannot delete a file that is mapped. */
static int exported_names(struct arena *arena, const char *dll, struct strings *names, struct error *err)
{
    struct arena mapping = {0};
    struct binary binary;
    struct binary_symbols exports = {0};
    int status =
        binary_open(&mapping, dll, &binary, err) < 0 ? -1 : binary_exports(&mapping, &binary, &exports, err);
    vec_each (export, &exports)
        if (status == 0 && export->name)
            strings_add(arena, names, arena_copy(arena, export->name));
    arena_free(&mapping);
    return status;
}

void import_libs_add(struct maker *maker)
{
    struct strings made = {0};
    vec_each (file, &maker->files) {
        const char *dll = text_after((*file)->path, "bin/");
        if (!dll || strchr(dll, '/') || !text_ends(dll, ".dll"))
            continue;
        const char *path = arena_printf(maker->arena, IMPORT_FOLDER "/%s.lib",
                                        catalog_link_name(maker->arena, maker->catalog, dll));
        struct strings functions = {0};
        struct buf library = {0};
        struct error ignored;
        if (maker_find(maker, path) ||
            exported_names(maker->arena, (*file)->origin, &functions, &ignored) < 0 ||
            !strings_add_once(maker->arena, &made, path))
            continue;
        write_import_library(&library, dll, &functions);
        receipt_add_buf(maker->arena, maker->receipt, path, &library);
    }
}
