/* Whether a plug-in's symbols can come from its host. A PyTorch extension links libc10.so, which only
 * `import torch` brings in, and fails to load if it was built for another PyTorch. */
#include "judge/internal.h"

#include "os/files.h"

/* ---- What the application's files export ---- */

struct symbol_search {
    struct map found; /* a flag for each symbol that is wanted */
    size_t left;
};

static void search_library(const struct application *application, const char *path,
                           struct symbol_search *search)
{
    struct arena scratch = {0};
    struct binary binary;
    struct binary_symbols exports;
    struct error ignored;
    if (binary_open(&scratch, path, &binary, &ignored) == 0 && binary.platform == application->platform &&
        binary_exports(&scratch, &binary, &exports, &ignored) == 0)
        vec_each (export, &exports) {
            bool *found = export->name ? map_get(&search->found, export->name) : NULL;
            if (found && !*found) {
                *found = true;
                search->left--;
            }
        }
    arena_free(&scratch);
}

const char *plug_in_unmet_symbol(const struct application *application, const struct strings *symbols,
                                 const struct strings *likely_folders)
{
    struct arena scratch = {0};
    struct symbol_search search = {0};
    const char *unmet = NULL;
    vec_each (symbol, symbols)
        search.left += !map_add(&scratch, &search.found, *symbol, arena_new(&scratch, bool));
    for (int likely = 1; likely >= 0; likely--)
        vec_each (path, &application->binary_paths)
            if (search.left && strings_has(likely_folders, path_parent(&scratch, *path)) == likely)
                search_library(application, *path, &search);
    vec_each (symbol, symbols)
        if (!unmet && !*(bool *)map_get(&search.found, *symbol))
            unmet = *symbol;
    arena_free(&scratch);
    return unmet;
}

/* ---- One plug-in ---- */

struct strings cxx_symbols(struct arena *arena, const struct strings *symbols)
{
    struct strings mangled = {0};
    vec_each (symbol, symbols)
        if (text_starts(*symbol, "_Z"))
            strings_add(arena, &mangled, *symbol);
    return mangled;
}

static const char *copy_of(const struct application *application, const char *name)
{
    vec_each (path, &application->binary_paths)
        if (text_equal(path_name(*path), name) && os_stat(*path, NULL) == OS_FILE)
            return *path;
    return NULL;
}

struct strings plug_in_hosts(const struct application *application, const struct load_check *check)
{
    struct strings hosts = {0};
    if (!check->closure.plug_in || application->platform->windows)
        return hosts;
    vec_each (each, &check->closure.modules) {
        const struct module *module = *each;
        if (module->state == MODULE_FOUND || module->state == MODULE_DRIVER ||
            scan_matches(application->arena, application->catalog, module->name).count)
            continue;
        const char *copy = copy_of(application, module->name);
        if (!copy)
            return (struct strings){0};
        strings_add(application->arena, &hosts, copy);
    }
    return hosts;
}

/* Only C++ symbols count, as any other may be the interpreter's or one of a CUDA that is yet to be installed.
 */
const char *plug_in_mismatch(const struct judge *self, const struct load_check *check)
{
    struct arena *arena = self->arena;
    struct strings hosts = plug_in_hosts(self->application, check), folders = {0};
    if (!hosts.count)
        return NULL;
    vec_each (host, &hosts)
        strings_add_once(arena, &folders, path_parent(arena, *host));
    struct strings undefined = closure_undefined(&check->closure);
    struct strings symbols = cxx_symbols(arena, &undefined);
    const char *unmet = plug_in_unmet_symbol(self->application, &symbols, &folders);
    return unmet ? arena_printf(
                       arena,
                       "it seems built for another version of %s's package, as no library here defines %s",
                       path_name(hosts.items[0]), unmet)
                 : NULL;
}
