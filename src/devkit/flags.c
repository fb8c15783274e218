#include "devkit/flags.h"

#include "catalog/names.h"
#include "devkit/app_headers.h"
#include "devkit/build_gpus.h"
#include "devkit/linkable.h"
#include "env/runtime.h"
#include "os/files.h"
#include "plan/deps.h"

#include <string.h>

enum linkage { LINK_NONE, LINK_SHARED, LINK_STATIC, LINK_WHOLE, LINK_STUB, LINK_SYSTEM };

struct link {
    const char *name;
    enum linkage linkage;
};

struct linker {
    struct arena *arena;
    const struct flags_request *request;
    const struct plan *plan;
    const struct component *runtime; /* NULL if the manifests do not know the prefix's major */
    bool windows;
    VEC(struct link) links; /* each before those that it needs */
};

/* Forms for arena_printf, each with one %s. */
struct style {
    const char *name;
    const char *include, *folder, *library, *archive, *whole_archive, *to_linker;
};

static const struct style styles[] = {
    {.name = "gcc",
     .include = "-I%s",
     .folder = "-L%s",
     .library = "-l%s",
     .archive = "-l%s",
     .whole_archive = "-Wl,--whole-archive,-l%s,--no-whole-archive",
     .to_linker = "-Wl,%s"},
    {.name = "nvcc",
     .include = "-I%s",
     .folder = "-L%s",
     .library = "-l%s",
     .archive = "-l%s",
     .whole_archive = "-Xlinker=--whole-archive,-l%s,--no-whole-archive",
     .to_linker = "-Xlinker=%s"},
    {.name = "msvc", .include = "/I%s", .folder = "/LIBPATH:%s", .library = "%s.lib", .archive = "%s.lib"},
    {.name = "cargo",
     .include = "cargo:include=%s",
     .folder = "cargo:rustc-link-search=native=%s",
     .library = "cargo:rustc-link-lib=dylib=%s",
     .archive = "cargo:rustc-link-lib=static=%s",
     .whole_archive = "cargo:rustc-link-lib=static:+whole-archive,-bundle=%s",
     .to_linker = "cargo:rustc-link-arg=-Wl,%s"},
};

static bool exists(const struct linker *linker, const char *relative)
{
    const struct flags_request *request = linker->request;
    return request->has_file ? request->has_file(request->context, relative)
                             : folder_has(linker->arena, request->root, relative);
}

static enum linkage linkage_of(const struct linker *linker, const char *name)
{
    struct arena *arena = linker->arena;
    if (linker->windows && !exists(linker, arena_printf(arena, IMPORT_FOLDER "/%s.lib", name)))
        return LINK_NONE;
    if (linker->windows)
        return text_ends(name, "_static") ? LINK_STATIC : LINK_SHARED;
    if (exists(linker, arena_printf(arena, "lib/lib%s.so", name)))
        return LINK_SHARED;
    if (exists(linker, arena_printf(arena, "lib/lib%s.a", name)))
        return LINK_STATIC;
    return exists(linker, arena_printf(arena, STUB_FOLDER "/lib%s.so", name)) ? LINK_STUB : LINK_NONE;
}

/* A name that is there already moves to the end, as what came since may need it too. */
static void append(struct linker *linker, struct link link)
{
    size_t kept = 0;
    vec_each (other, &linker->links)
        if (!text_equal(other->name, link.name))
            linker->links.items[kept++] = *other;
    linker->links.count = kept;
    *vec_add(linker->arena, &linker->links) = link;
}

static bool add_if_there(struct linker *linker, const char *name)
{
    struct link link = {.name = name, .linkage = linkage_of(linker, name)};
    if (link.linkage != LINK_NONE)
        append(linker, link);
    return link.linkage != LINK_NONE;
}

static const char *static_name(const struct linker *linker, const char *name)
{
    return arena_printf(linker->arena, "%s_static", name);
}

static int not_installed(const char *name, struct error *err)
{
    error_format(err, ERROR_FAILED, "'%s' is not in the prefix", name);
    return error_hint(err, "add it with: cudastrap install %s", name);
}

static const struct component *installed(const struct linker *linker, const char *name)
{
    const struct package *package = plan_find(linker->plan, name);
    const struct component *variant =
        package ? plan_variant(linker->request->catalog, linker->plan, package) : NULL;
    return variant && !(package->headers_only && variant->libraries.count) ? variant : NULL;
}

/* A missing support library is passed over, as older releases have no metis_static. It is an error only where
 * the library is a component that could be installed, as culibos is in CUDA 13. */
static int add_support(struct linker *linker, const char *name, struct error *err)
{
    const struct cuda_major *major = plan_major(linker->request->catalog, linker->plan);
    const char *component = text_replace(linker->arena, name, "_static", "");
    if (add_if_there(linker, name) || !catalog_component(major, component))
        return 0;
    return not_installed(component, err);
}

/* cuDNN has no libcudnn_static.a. Its parts need each other in a circle and register their engines from
 * constructors, so each is linked whole. */
static bool add_parts(struct linker *linker, const struct component *component)
{
    struct arena *arena = linker->arena;
    const struct package *package = plan_find(linker->plan, component->name);
    bool added = false;
    vec_each (pattern, &component->static_parts) {
        const char *wanted = arena_printf(arena, "lib/lib%s.a", *pattern);
        vec_each (file, &receipt_contents(linker->request->receipt, package)->files)
            if (text_match(wanted, file->path)) {
                const char *name = arena_slice(arena, file->path + strlen("lib/lib"),
                                               strlen(file->path) - strlen("lib/lib.a"));
                append(linker, (struct link){.name = name, .linkage = LINK_WHOLE});
                added = true;
            }
    }
    return added;
}

static int add_static_libraries(struct linker *linker, const struct component *component, bool required,
                                struct error *err)
{
    struct strings names = link_names(linker->arena, linker->request->catalog, component);
    bool in_parts = add_parts(linker, component);
    vec_each (name, &names) {
        if (in_parts || add_if_there(linker, static_name(linker, *name)))
            continue;
        if (!required)
            return 0;
        if (linkage_of(linker, *name) == LINK_SHARED && !component->shared_only) {
            error_format(err, ERROR_FAILED, "the prefix has no lib%s.a",
                         component->static_parts.count ? component->static_parts.items[0]
                                                       : static_name(linker, *name));
            if (strings_has(&plan_find(linker->plan, component->name)->extras, STATIC_EXTRA))
                return error_hint(err, "this version's archive has none; link it without --static");
            return error_hint(err, "add it with: cudastrap install --static %s", component->name);
        }
        add_if_there(linker, *name);
    }
    vec_each (name, &component->static_with)
        if (add_support(linker, *name, err) < 0)
            return -1;
    vec_each (name, &component->static_system)
        append(linker, (struct link){.name = *name, .linkage = LINK_SYSTEM});
    return 0;
}

/* What the component needs is linked statically too, if the prefix has it so. */
static int add_statically(struct linker *linker, const struct component *component, struct error *err)
{
    struct deps_walk walk = {
        .major = plan_major(linker->request->catalog, linker->plan), .plan = linker->plan, .kinds = DEPENDS};
    struct strings names = deps_closure_of(linker->arena, &walk, component->name);
    vec_each (name, &names) {
        const struct component *variant = installed(linker, *name);
        if (variant && add_static_libraries(linker, variant, variant == component, err) < 0)
            return -1;
    }
    return 0;
}

static int add_component(struct linker *linker, const char *word, struct error *err)
{
    struct matches matches;
    if (text_equal_nocase(word, DRIVER_NAME)) /* its stub is made from the runtime's cuda.h */
        return add_if_there(linker, DRIVER_NAME)
                   ? 0
                   : not_installed(linker->runtime ? linker->runtime->name : word, err);
    if (names_look_up(linker->arena, linker->request->catalog, word, &matches, err) < 0)
        return -1;
    const struct component *component = installed(linker, matches.items->component->name);
    const struct library *library = matches.items->library;
    if (!component && !linker->request->link_static)
        component =
            plan_linked_component(linker->request->catalog, linker->plan, matches.items->component->name);
    if (!component)
        return not_installed(matches.items->component->name, err);
    if (library) {
        const char *name = library_link_name(linker->arena, linker->request->catalog, library);
        bool as_archive =
            linker->request->link_static && ((component->static_parts.count && !linker->windows) ||
                                             add_if_there(linker, static_name(linker, name)));
        if (!as_archive && !add_if_there(linker, name))
            return not_installed(word, err);
    }
    if (component->provides[ROLE_RUNTIME])
        return 0;
    if (linker->request->link_static && !linker->windows)
        return add_statically(linker, component, err);
    struct strings names = link_names(linker->arena, linker->request->catalog, component);
    vec_each (name, &names)
        add_if_there(linker, *name);
    return 0;
}

/* Every component's API takes the runtime's streams and memory, so it always comes last. */
static void add_runtime(struct linker *linker)
{
    static const char *const system[] = {"stdc++", "m", "rt", "pthread", "dl"};
    bool link_static = linker->request->link_static;
    struct strings names = linker->runtime
                               ? link_names(linker->arena, linker->request->catalog, linker->runtime)
                               : (struct strings){0};
    vec_each (name, &names)
        if (!link_static || !add_if_there(linker, static_name(linker, *name)))
            add_if_there(linker, *name);
    for (size_t i = 0; link_static && !linker->windows && i < COUNT_OF(system); i++)
        append(linker, (struct link){.name = system[i], .linkage = LINK_SYSTEM});
}

/* The slashes are this machine's: a build on Linux against a Windows prefix gets '/'. */
static void add_folder(const struct linker *linker, struct strings *flags, const char *form,
                       const char *relative)
{
    const char *path = path_join(linker->arena, linker->request->root, relative);
    if (os_platform()->windows)
        path = text_replace(linker->arena, path, "/", "\\");
    if (exists(linker, relative))
        strings_add_once(linker->arena, flags, arena_printf(linker->arena, form, path));
}

static void add_libraries(const struct linker *linker, const struct style *style, struct strings *flags)
{
    vec_each (link, &linker->links) {
        const char *form = link->linkage == LINK_STATIC ? style->archive : style->library;
        strings_add(linker->arena, flags,
                    arena_printf(linker->arena, link->linkage == LINK_WHOLE ? style->whole_archive : form,
                                 link->name));
    }
}

static void add_links(const struct linker *linker, const struct style *style, struct strings *flags)
{
    add_folder(linker, flags, style->folder, linker->windows ? IMPORT_FOLDER : "lib");
    vec_each (link, &linker->links)
        if (link->linkage == LINK_STUB)
            add_folder(linker, flags, style->folder, STUB_FOLDER);
    add_libraries(linker, style, flags);
}

/* An RPATH, not a RUNPATH: only that reaches the helpers that NVRTC and cuDNN open later. */
static int add_rpath(const struct linker *linker, const struct style *style, struct strings *flags,
                     struct error *err)
{
    struct arena *arena = linker->arena;
    struct strings folders = app_library_folders(arena, linker->plan);
    strings_add(arena, &folders, path_join(arena, linker->request->root, "lib"));
    strings_add(arena, flags, arena_printf(arena, style->to_linker, "--disable-new-dtags"));
    vec_each (path, &folders) {
        const char *folder = *path;
        if (strchr(folder, ','))
            return error_fail(err, "--rpath cannot name '%s': compilers split a linker flag at each comma",
                              folder);
        if (text_equal(style->name, "nvcc")) /* it hands the value to a shell */
            folder = folder_flag_text(arena, &(struct folder_flag){.option = "", .folder = folder});
        strings_add(arena, flags,
                    arena_printf(arena, style->to_linker, arena_printf(arena, "-rpath=%s", folder)));
    }
    return 0;
}

static void add_for_nvcc(const struct linker *linker, struct flags *flags)
{
    struct arena *arena = linker->arena;
    build_gpus_add_gencode(arena, linker->request->target, &flags->compile);
    if (linker->windows) {
        strings_add(arena, &flags->compile, "-Xcompiler");
        strings_add(arena, &flags->compile, "/MD");
    }
    /* The runtime is among the libraries, and nvcc would add a second one. */
    strings_add(arena, &flags->link, "-cudart=none");
}

static int check_request(const struct flags_request *request, struct error *err)
{
    const struct platform *platform = request->receipt->plan.platform;
    if (!platform->windows && text_equal(request->style, "msvc"))
        return error_set(err, ERROR_USAGE, "--style msvc is for Windows, and this prefix is for %s",
                         platform->name);
    if (platform->windows && request->rpath)
        return error_set(err, ERROR_USAGE, "--rpath is for Linux, and this prefix is for Windows");
    return 0;
}

static const struct style *style_of(const struct flags_request *request)
{
    const struct style *style = styles;
    while (!text_equal(style->name, request->style))
        style++;
    return style;
}

static int find_links(struct arena *arena, const struct flags_request *request, struct linker *linker,
                      struct error *err)
{
    const struct plan *plan = &request->receipt->plan;
    *linker = (struct linker){.arena = arena,
                              .request = request,
                              .plan = plan,
                              .runtime = catalog_provider(plan_major(request->catalog, plan), ROLE_RUNTIME),
                              .windows = plan->platform->windows};
    vec_each (word, &request->components)
        if (add_component(linker, *word, err) < 0)
            return error_wrap(err, "cannot link '%s'", *word);
    add_runtime(linker);
    return 0;
}

int flags_libraries(struct arena *arena, const struct flags_request *request, struct strings *libraries,
                    struct error *err)
{
    struct linker linker;
    *libraries = (struct strings){0};
    if (find_links(arena, request, &linker, err) < 0)
        return -1;
    add_libraries(&linker, style_of(request), libraries);
    return 0;
}

int flags_make(struct arena *arena, const struct flags_request *request, struct flags *flags,
               struct error *err)
{
    const struct style *style = style_of(request);
    struct linker linker;
    if (check_request(request, err) < 0 || find_links(arena, request, &linker, err) < 0)
        return -1;

    *flags = (struct flags){0};
    vec_each (folder, &request->catalog->include_folders)
        add_folder(&linker, &flags->compile, style->include, *folder);
    if (text_equal(style->name, "nvcc"))
        add_for_nvcc(&linker, flags);
    if (request->rpath && add_rpath(&linker, style, &flags->link, err) < 0)
        return -1;
    add_links(&linker, style, &flags->link);
    return 0;
}
