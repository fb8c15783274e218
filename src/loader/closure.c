#include "loader/closure.h"

#include "catalog/names.h"
#include "os/os.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* One of the versions under which a file exports a name. */
struct definition {
    const char *version;
    struct definition *next;
};

static const char *key_of(const struct closure *closure, const char *name)
{
    return closure->loader->platform->windows ? text_lower(closure->loader->arena, name) : name;
}

const struct module *closure_find(const struct closure *closure, const char *name)
{
    return map_get(&closure->by_name, key_of(closure, name));
}

static bool is_late(const struct module *module)
{
    return module && (module->link.late || is_late(module->parent));
}

/* ---- Unresolved imports ---- */

static const char *verb(bool late)
{
    return late ? "opens" : "needs";
}

/* "a needs b, which needs c, which", or just "a". */
static void put_subject(struct buf *text, const struct module *module)
{
    if (module->parent) {
        put_subject(text, module->parent);
        buf_printf(text, " %s %s, which", verb(module->link.late), module->name);
    } else {
        buf_puts(text, module->name);
    }
}

static void add_unresolved(struct closure *closure, struct unresolved unresolved, const char *predicate)
{
    struct loader *loader = closure->loader;
    vec_each (old, &closure->unresolved)
        if (old->importer == unresolved.importer && old->provider == unresolved.provider)
            return;
    struct buf text = {0};
    put_subject(&text, unresolved.importer);
    buf_printf(&text, " %s", predicate);
    unresolved.sentence = buf_finish(&text, loader->arena);
    unresolved.late = is_late(unresolved.importer) || is_late(unresolved.provider);
    unresolved.fix = unresolved.provider
                         ? catalog_system_fix(loader->catalog, key_of(closure, unresolved.provider->name))
                         : NULL;
    *vec_add(loader->arena, &closure->unresolved) = unresolved;
}

static void add_unresolved_file(struct closure *closure, const struct module *module)
{
    struct arena *arena = closure->loader->arena;
    const struct copy *winner = copies_winner(&module->copies);
    const struct copy *copy = winner ? winner : module->copies.items;
    const char *why =
        copy ? arena_printf(arena, "but '%s' cannot be loaded: %s", copy->image->path, copy->image->defect)
             : "which was not found";
    add_unresolved(closure,
                   (struct unresolved){.kind = copy ? UNRESOLVED_UNUSABLE : UNRESOLVED_FILE,
                                       .importer = module->parent,
                                       .provider = module},
                   arena_printf(arena, "%s %s, %s", verb(module->link.late), module->name, why));
}

static void add_unresolved_export(struct closure *closure, enum unresolved_kind kind,
                                  const struct module *importer, const struct module *provider,
                                  const char *what)
{
    struct arena *arena = closure->loader->arena;
    const char *where = provider
                            ? arena_printf(arena, " from %s, but '%s' (found by %s) lacks it", provider->name,
                                           provider->link.image->path, rule_name(provider->rule))
                            : ", which no library defines";
    add_unresolved(closure, (struct unresolved){.kind = kind, .importer = importer, .provider = provider},
                   arena_printf(arena, "needs %s %s%s",
                                kind == UNRESOLVED_VERSION ? "the version" : "the symbol", what, where));
}

/* ---- Files ---- */

static enum module_state state_when_absent(const struct loader *loader, const char *name)
{
    if (loader_is_driver(loader, name))
        return MODULE_DRIVER;
    bool ours = names_of_library(loader->arena, loader->catalog, name).count > 0;
    return loader->foreign && !ours ? MODULE_ASSUMED : MODULE_ABSENT;
}

static void locate(struct loader *loader, struct module *module)
{
    if (loader_is_api_set(loader, module->name)) {
        module->state = MODULE_ASSUMED;
        return;
    }
    module->copies = loader_search(loader, module->name, module->link.parent, module->link.late);
    const struct copy *winner = copies_winner(&module->copies);
    if (winner && !winner->image->defect) {
        module->link.image = winner->image;
        module->rule = winner->rule;
    } else {
        module->state = winner ? MODULE_ABSENT : state_when_absent(loader, module->name);
    }
}

/* A module answers to the name it was asked for by, and to its SONAME, for the rest of the process. */
static void enter(struct closure *closure, struct module *module)
{
    struct arena *arena = closure->loader->arena;
    const struct image *image = module->link.image;
    *vec_add(arena, &closure->modules) = module;
    map_add(arena, &closure->by_name, key_of(closure, module->name), module);
    if (image && image->binary.soname)
        map_add(arena, &closure->by_name, image->binary.soname, module);
}

static struct module *request(struct closure *closure, const struct module *parent, const char *name,
                              bool late, bool required)
{
    struct module *module = map_get(&closure->by_name, key_of(closure, name));
    if (module)
        return module;
    module = arena_new(closure->loader->arena, struct module);
    *module =
        (struct module){.link = {.parent = &parent->link, .late = late}, .parent = parent, .name = name};
    locate(closure->loader, module);
    if (module->state == MODULE_FOUND || required)
        enter(closure, module);
    if (module->state == MODULE_ABSENT && required)
        add_unresolved_file(closure, module);
    return module;
}

/* Windows' own DLLs are taken on trust: they import hundreds of others, many of them optional. */
static bool is_followed(const struct closure *closure, const struct module *module)
{
    const struct loader *loader = closure->loader;
    if (module->state != MODULE_FOUND)
        return false;
    return !loader->platform->windows || module->rule != RULE_SYSTEM_FOLDER ||
           catalog_system_fix(loader->catalog, key_of(closure, module->name)) ||
           names_of_library(loader->arena, loader->catalog, module->name).count > 0;
}

static void request_needs(struct closure *closure, const struct module *module, bool delayed)
{
    if (is_followed(closure, module))
        vec_each (need, &module->link.image->binary.needs)
            if (need->delayed == delayed)
                request(closure, module, need->name, delayed, true);
}

/* ---- Symbols ---- */

static const char *symbol_name(struct arena *arena, const struct binary_symbol *symbol)
{
    return symbol->name ? symbol->name : arena_printf(arena, "#%" PRIu32, symbol->ordinal);
}

static void add_definition(struct arena *arena, struct image *image, const char *name, const char *version)
{
    struct definition *definition = arena_new(arena, struct definition);
    struct definition *first = map_add(arena, &image->exports, name, definition);
    definition->version = version;
    if (first) {
        definition->next = first->next;
        first->next = definition;
    }
}

static const struct map *exports_of(struct loader *loader, const struct module *module)
{
    struct image *image = module->link.image;
    struct binary_symbols symbols = {0};
    struct error ignored; /* what a damaged table hides is then reported as lacking */
    if (!image->exports_read)
        binary_exports(loader->arena, &image->binary, &symbols, &ignored);
    image->exports_read = true;
    vec_each (symbol, &symbols) {
        if (symbol->name)
            add_definition(loader->arena, image, symbol->name, symbol->version);
        if (image->binary.windows)
            add_definition(loader->arena, image,
                           symbol_name(loader->arena, &(struct binary_symbol){.ordinal = symbol->ordinal}),
                           NULL);
    }
    return &image->exports;
}

static bool defines(struct loader *loader, const struct module *module, const struct binary_symbol *symbol)
{
    if (module->state != MODULE_FOUND)
        return false;
    const struct definition *at = map_get(exports_of(loader, module), symbol_name(loader->arena, symbol));
    for (; at; at = at->next)
        if (!symbol->version || !at->version || text_equal(at->version, symbol->version))
            return true;
    return false;
}

/* On Linux any module may define a symbol, whichever library the linker saw it in. */
static bool any_defines(const struct closure *closure, const struct binary_symbol *symbol)
{
    vec_each (module, &closure->modules)
        if (defines(closure->loader, *module, symbol))
            return true;
    return false;
}

static void add_undefined(const struct closure *closure, const struct module *module,
                          const struct closure *program, struct strings *undefined)
{
    struct arena *arena = closure->loader->arena;
    struct binary_symbols imports = {0};
    struct error ignored; /* check_module has reported it */
    binary_imports(arena, &module->link.image->binary, &imports, &ignored);
    vec_each (symbol, &imports)
        if (!symbol->weak && !any_defines(closure, symbol) && !(program && any_defines(program, symbol)))
            strings_add(arena, undefined, symbol_name(arena, symbol));
}

struct strings closure_undefined(const struct closure *closure)
{
    struct strings undefined = {0};
    add_undefined(closure, closure->modules.items[0], NULL, &undefined);
    return undefined;
}

struct strings closure_undefined_in(const struct closure *closure, const struct closure *program)
{
    struct strings undefined = {0};
    vec_each (module, &closure->modules)
        if ((*module)->state == MODULE_FOUND && !is_late(*module))
            add_undefined(closure, *module, program, &undefined);
    return undefined;
}

static bool all_are_seen(const struct closure *closure)
{
    vec_each (module, &closure->modules)
        if ((*module)->state != MODULE_FOUND)
            return false;
    return !closure->plug_in;
}

/* An ELF symbol with no version names no library, but CUDA's are named after theirs: ncclMemFree can only be
 * meant to come from the libnccl.so.2 that its importer links. */
struct name_space {
    const char *start; /* "nccl" */
    const struct module *library;
};

struct name_spaces {
    struct name_space *items;
    size_t count, capacity;
};

/* There are none if a library that is not CUDA's is missing, as that one might define anything. */
static struct name_spaces name_spaces_of(const struct closure *closure, const struct binary *importer)
{
    const struct loader *loader = closure->loader;
    struct name_spaces spaces = {0};
    vec_each (need, &importer->needs) {
        const struct module *library = closure_find(closure, need->name);
        struct matches matches = names_of_library(loader->arena, loader->catalog, need->name);
        if (importer->windows || !library || (!matches.count && library->state == MODULE_ABSENT))
            return (struct name_spaces){0};
        if (matches.count)
            *vec_add(loader->arena, &spaces) = (struct name_space){
                .start = matches.items[0].component->provides[ROLE_RUNTIME]
                             ? "cuda"
                             : catalog_link_name(loader->arena, loader->catalog, need->name),
                .library = library};
    }
    return spaces;
}

/* The longest fits best, as cublasLtCreate is not libcublas's. */
static const struct module *library_meant(const struct name_spaces *spaces, const char *symbol)
{
    const struct name_space *best = NULL;
    vec_each (space, spaces) {
        const char *rest = text_after(symbol, space->start);
        if (rest && isupper((unsigned char)*rest) && (!best || strlen(space->start) > strlen(best->start)))
            best = space;
    }
    return best ? best->library : NULL;
}

static void check_import(struct closure *closure, const struct module *module,
                         const struct name_spaces *spaces, const struct binary_symbol *symbol)
{
    struct loader *loader = closure->loader;
    const struct module *provider =
        symbol->library ? closure_find(closure, symbol->library) : library_meant(spaces, symbol->name);
    bool can_tell =
        provider ? provider->state == MODULE_FOUND : !loader->platform->windows && all_are_seen(closure);
    if (symbol->weak || !can_tell || (provider && defines(loader, provider, symbol)))
        return;
    if (loader->platform->windows || !any_defines(closure, symbol))
        add_unresolved_export(closure, UNRESOLVED_SYMBOL, module, provider,
                              symbol_name(loader->arena, symbol));
}

/* A library that defines no versions at all only earns a warning from the loader. */
static void check_versions(struct closure *closure, const struct module *module,
                           const struct binary_need *need)
{
    const struct module *provider = closure_find(closure, need->name);
    const struct image *image = provider ? provider->link.image : NULL;
    if (image && image->binary.versions.count > 0)
        vec_each (version, &need->versions)
            if (!strings_has(&image->binary.versions, *version))
                add_unresolved_export(closure, UNRESOLVED_VERSION, module, provider, *version);
}

static void check_module(struct closure *closure, const struct module *module)
{
    if (!is_followed(closure, module) || !module->link.image->binary.bytes)
        return;
    struct arena *arena = closure->loader->arena;
    const struct binary *binary = &module->link.image->binary;
    struct binary_symbols imports;
    struct error err;
    vec_each (need, &binary->needs)
        check_versions(closure, module, need);
    if (binary_imports(arena, binary, &imports, &err) < 0)
        add_unresolved(closure, (struct unresolved){.kind = UNRESOLVED_UNUSABLE, .importer = module},
                       arena_printf(arena, "cannot be loaded: %s", error_cause(&err)));
    struct name_spaces spaces = name_spaces_of(closure, binary);
    vec_each (symbol, &imports)
        check_import(closure, module, &spaces, symbol);
}

/* ---- The walk ---- */

/* Breadth first, as glibc goes. Delay-loaded libraries wait until all that is linked has been found. */
static void complete(struct closure *closure)
{
    size_t first = closure->walked, delayed = first;
    while (delayed < closure->modules.count) {
        if (closure->walked < closure->modules.count)
            request_needs(closure, closure->modules.items[closure->walked++], false);
        else
            request_needs(closure, closure->modules.items[delayed++], true);
    }
    for (size_t i = first; i < closure->modules.count; i++)
        check_module(closure, closure->modules.items[i]);
}

static void preload(struct closure *closure, const struct module *root)
{
    vec_each (name, &closure->loader->preload) {
        struct module *module = request(closure, root, *name, false, false);
        if (module == root || module->state != MODULE_FOUND)
            continue;
        const char *soname = module->link.image->binary.soname;
        module->rule = RULE_PRELOAD;
        module->name = soname ? soname : path_name(*name);
    }
}

static const struct module *start(struct loader *loader, struct image *image, const char *name,
                                  struct closure *closure)
{
    struct module *root = arena_new(loader->arena, struct module);
    *root = (struct module){.link.image = image, .name = name};
    closure->loader = loader;
    enter(closure, root);
    preload(closure, root);
    complete(closure);
    return root;
}

const struct module *closure_of_nothing(struct loader *loader, struct closure *closure)
{
    struct image *image = arena_new(loader->arena, struct image);
    *image = (struct image){.path = "", .binary.program = true};
    return start(loader, image, "a program", closure);
}

const struct module *closure_of_links(struct loader *loader, const char *path, const struct strings *links,
                                      struct closure *closure)
{
    struct image *image = arena_new(loader->arena, struct image);
    image->path = path;
    vec_each (name, links)
        vec_add(loader->arena, &image->binary.needs)->name = *name;
    return start(loader, image, path_name(path), closure);
}

int closure_of(struct loader *loader, const char *path, struct closure *closure, struct error *err)
{
    struct arena *arena = loader->arena;
    const char *folder = os_absolute(arena, path_parent(arena, path), err);
    if (!folder)
        return -1;
    struct image *image = loader_image(loader, path_join(arena, folder, path_name(path)));
    if (image->defect)
        return error_fail(err, "'%s' cannot be loaded: %s", path, image->defect);
    if (image->binary.program) {
        /* A program's folder is that of its real file. */
        if (!(path = os_absolute(arena, path, err)))
            return -1;
        image = loader_image(loader, path);
        loader->program_folder = path_parent(arena, path);
    }
    start(loader, image, path_name(image->path), closure);
    return 0;
}

const struct module *closure_open(struct closure *closure, const struct module *opener, const char *name)
{
    const struct module *module = request(closure, opener, name, true, true);
    complete(closure);
    return module;
}
