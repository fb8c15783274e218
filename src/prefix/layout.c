#include "prefix/layout.h"

#include "archive/member.h"
#include "base/buf.h"
#include "catalog/names.h"
#include "net/url.h"

#include <ctype.h>
#include <string.h>

struct builder {
    struct arena *arena;
    const struct layout *layout;
    struct prefix_files files;
    struct map paths;
};

int layout_init(const struct catalog *catalog, const struct plan *plan, const struct package *package,
                struct layout *layout, struct error *err)
{
    *layout = (struct layout){.catalog = catalog,
                              .plan = plan,
                              .package = package,
                              .variant = plan_variant(catalog, plan, package)};
    if (layout->variant)
        return 0;
    error_format(err, ERROR_FAILED, "no manifest describes %s %s for CUDA %s", package->name,
                 package->version, plan->cuda);
    return error_hint(err, "use a newer cudastrap, or name the manifests with --manifests");
}

/* How much of the member the root covers, or 0. In a root, "*" stands for one whole folder name. */
static size_t root_length(const char *root, const char *member)
{
    size_t length = 0;
    for (; *root; root++) {
        if (*root == '*')
            length += strcspn(member + length, "/");
        else if (member[length++] != *root)
            return 0;
    }
    return length;
}

static const char *strip_root(const struct layout *layout, const char *member)
{
    size_t length = 0;
    if (layout->package->source == SOURCE_ARCHIVE)
        length = root_length("*/", member);
    else if (layout->variant->wheel_root)
        length = root_length(layout->variant->wheel_root, member);
    else
        vec_each (root, &layout->catalog->wheel_roots)
            length = length ? length : root_length(*root, member);
    return length ? member + length : NULL;
}

static bool is_licence(const char *member, const char *stripped)
{
    const char *name = path_name(member);
    if (text_match("*.dist-info/licenses/*", member))
        return true;
    return (name == stripped || text_match("*.dist-info/*", member)) && text_match_nocase("licen*e*", name);
}

/* Some archives hold a build for each CUDA major, as lib/11 and lib/12. */
static const char *in_library_folder(struct arena *arena, const struct layout *layout, const char *rest)
{
    size_t digits = strspn(rest, "0123456789.");
    if (digits && rest[digits] == '/') {
        if (strncmp(rest, layout->plan->cuda, digits) != 0 || digits != strcspn(layout->plan->cuda, "."))
            return NULL;
        rest += digits + 1;
    }
    bool import_library = layout->plan->platform->windows && text_ends(rest, ".lib") && !strchr(rest, '/');
    return path_join(arena, import_library ? "lib/x64" : "lib", rest);
}

/* NVIDIA's archive has libnvvm only in nvvm/lib64, its `linux_also`. No loader looks there, so it moves to
 * lib. */
static const char *from_second_folder(struct arena *arena, const struct layout *layout, const char *path)
{
    const struct library *library = names_library_in(arena, layout->variant, path_name(path));
    return library && text_equal(path_parent(arena, path), library->linux_also)
               ? path_join(arena, "lib", path_name(path))
               : path;
}

bool layout_leaves_out(struct arena *arena, const struct layout *layout, const char *path)
{
    const struct package *package = layout->package;
    const struct library *library = names_library_in(arena, layout->variant, path_name(path));
    if (library && library->on_request && !strings_has(&package->extras, library->on_request))
        return true;
    if (package->source == SOURCE_WHEEL)
        return text_match_any(&layout->catalog->exclude, path);
    if (layout->variant->libraries.count && !layout->variant->always_static &&
        !strings_has(&package->extras, STATIC_EXTRA) &&
        text_match_any(&layout->catalog->static_libraries, path))
        return true;
    return text_match_any(&layout->catalog->archive_exclude, path);
}

/* If the application carries cuBLAS, the prefix's libcublas.so.12 must not be loaded in its place. It is only
 * for linking, so it goes to lib/stubs. On Windows the import library is enough, and the DLL is left out. */
static const char *out_of_reach(struct arena *arena, const struct layout *layout, const char *path)
{
    if (!plan_carries(layout->plan, layout->package->name) ||
        !names_library_in(arena, layout->variant, path_name(path)))
        return path;
    return layout->plan->platform->windows ? NULL : path_join(arena, "lib/stubs", path_name(path));
}

/* TensorRT's wheel has tensorrt_libs/libnvinfer.so.10, with no `lib` between. Other files at that level, such
 * as
 * __init__.py, are not installed. */
static const char *from_top_of_root(struct arena *arena, const struct layout *layout, const char *name)
{
    bool is_library =
        text_match("*.so", name) || text_match("*.so.*", name) || text_match_nocase("*.dll", name);
    return layout->variant->wheel_root && is_library ? path_join(arena, "lib", name) : NULL;
}

/* NVIDIA's own stubs stay, and so do static libraries and import libraries. */
static bool gives_way_to_stub(struct arena *arena, const struct layout *layout, const char *path)
{
    return layout->package->build_only && !text_starts(path, "lib/stubs/") &&
           names_library_in(arena, layout->variant, path_name(path));
}

/* NULL if the member is not installed. */
static const char *path_of(struct arena *arena, const struct layout *layout, const char *member)
{
    const char *path = strip_root(layout, member), *rest;
    if (is_licence(member, path))
        return arena_printf(arena, "share/licenses/%s/%s", layout->package->name, path_name(member));
    if (path && !strchr(path, '/'))
        path = from_top_of_root(arena, layout, path);
    if (!path)
        return NULL;
    if (layout->variant->archive_into && layout->package->source == SOURCE_ARCHIVE)
        return path_join(arena, layout->variant->archive_into, path);
    if (text_starts(path, "include/")) /* most members by far */
        return layout->package->source == SOURCE_WHEEL && text_match_any(&layout->catalog->exclude, path)
                   ? NULL
                   : path;
    if ((rest = text_after(path, "lib/")) || (rest = text_after(path, "lib64/")))
        path = in_library_folder(arena, layout, rest);
    else
        path = from_second_folder(arena, layout, path);
    if (!path || layout_leaves_out(arena, layout, path) || gives_way_to_stub(arena, layout, path))
        return NULL;
    return out_of_reach(arena, layout, path);
}

/* Before CUDA 13, crt and nvcc share an archive, and bin/nvcc is not crt's. */
static bool is_anothers(const struct layout *layout, const char *path)
{
    const struct strings *share = &layout->variant->archive_takes;
    return layout->package->source == SOURCE_ARCHIVE && share->count &&
           !text_starts(path, "share/licenses/") && !text_match_any(share, path);
}

static bool is_narrowed_out(const struct layout *layout, const char *path)
{
    const struct narrowing *narrowing = &layout->narrowing;
    if (layout->package->headers_only && !text_starts(path, "include/") &&
        !text_starts(path, "share/licenses/"))
        return true;
    return narrowing->takes && !narrowing->takes(narrowing->context, layout->package, layout->variant, path);
}

/* Whether the folder gets the file that path_of has put there. */
static bool takes(const struct layout *layout, const char *path)
{
    return path && !is_anothers(layout, path) && !is_narrowed_out(layout, path);
}

static bool wants(const void *layout, const char *member)
{
    struct arena arena = {0};
    bool wanted = takes(layout, path_of(&arena, layout, member));
    arena_free(&arena);
    return wanted;
}

static bool might_want(const void *layout, const char *member)
{
    struct arena arena = {0};
    bool wanted = path_of(&arena, layout, member);
    arena_free(&arena);
    return wanted;
}

/* Where the library is in an archive, as far as the rules above can tell. */
static const char *library_path(struct arena *arena, const struct layout *layout, const char *pattern)
{
    return path_join(arena, layout->plan->platform->windows ? "bin" : "lib", pattern);
}

/* An archive's bulk is its libraries and programs, so those tell whether much is left out. */
static bool is_sparse(const struct layout *layout)
{
    struct arena arena = {0};
    bool has_programs = layout->variant->programs.count || layout->variant->archive_takes.count;
    bool sparse = layout->package->build_only || (has_programs && !takes(layout, "bin/program"));
    vec_each (library, &layout->variant->libraries) {
        const char *pattern = library_pattern(library, layout->plan->platform);
        const char *path = pattern ? library_path(&arena, layout, pattern) : NULL;
        sparse |= path && (layout_leaves_out(&arena, layout, path) ||
                           !takes(layout, out_of_reach(&arena, layout, path)));
    }
    arena_free(&arena);
    return sparse;
}

struct selection layout_selection(const struct layout *layout)
{
    return (struct selection){.wants = wants, .context = layout, .sparse = is_sparse(layout)};
}

struct selection layout_wider_selection(const struct layout *layout)
{
    return (struct selection){.wants = might_want, .context = layout};
}

static void add_file(struct builder *self, struct prefix_file file, const char *path)
{
    file.path = path;
    if (!map_add(self->arena, &self->paths, path, path))
        *vec_add(self->arena, &self->files) = file;
}

/* Adds a symlink at `path` to `target`, both given from the top of the prefix. */
static void add_link(struct builder *self, const char *path, const char *target)
{
    struct buf link = {0};
    const char *from = path;
    for (size_t length; from[length = strcspn(from, "/")] && strncmp(from, target, length + 1) == 0;
         from += length + 1)
        target += length + 1;
    for (; (from = strchr(from, '/')); from++)
        buf_puts(&link, "../");
    buf_puts(&link, target);
    add_file(self, (struct prefix_file){.link = buf_finish(&link, self->arena)}, path);
}

/* A DLL goes into each of the manifests' folders, since programs for CUDA 12 look in bin and those for 13 in
 * bin/x64. */
static void add_dll(struct builder *self, struct prefix_file file, const char *path)
{
    const char *name = path_name(path);
    const struct library *library =
        component_library(self->layout->variant, self->layout->plan->platform, name);
    vec_each (folder, &self->layout->catalog->dll_folders)
        add_file(self, file, path_join(self->arena, *folder, name));
    if (library && library->windows_also)
        add_file(self, file, path_join(self->arena, library->windows_also, name));
}

static void add_member(struct builder *self, const struct entry *entry, const struct entry_member *member)
{
    const char *path = path_of(self->arena, self->layout, member->name);
    if (!takes(self->layout, path))
        return;
    if (member->link) {
        const char *followed = member_follow(self->arena, member->name, member->link);
        const char *target = followed ? path_of(self->arena, self->layout, followed) : NULL;
        if (target && !text_equal(target, path) && !self->layout->plan->platform->windows)
            add_link(self, path, target);
    } else {
        struct prefix_file file = {.size = member->size,
                                   .crc = member->crc,
                                   .origin = entry_file(self->arena, entry, member),
                                   .copy = member->unlinkable};
        bool dll = self->layout->plan->platform->windows && text_match_nocase("*.dll", path);
        bool moves = dll && (text_starts(path, "bin/") || text_starts(path, "lib/"));
        if (!moves)
            add_file(self, file, path);
        if (text_match_any(&self->layout->variant->beside_programs, path))
            add_file(self, file, path_join(self->arena, "bin", path_name(path)));
        if (moves || (dll && text_match_any(&self->layout->catalog->dlls_copied_from, path)))
            add_dll(self, file, path);
    }
}

/* A late library may be opened by a longer name. cuDNN 9.10.2 tries libcudnn_ops.so.9.10.2 and .so.9.10
 * before .so.9, and would take another installation's file if the prefix lacked those names. */
static void add_long_names(struct builder *self, const char *path, const char *number)
{
    struct version version = version_of(self->layout->package->version);
    if (!text_equal(number, version_text(self->arena, &version, 1)))
        return;
    for (unsigned parts = 2; parts <= 3; parts++)
        add_link(self,
                 arena_printf(self->arena, "%.*s%s", (int)(number - path), path,
                              version_text(self->arena, &version, parts)),
                 path);
}

/* A wheel has only libcublas.so.12, while linkers and ctypes ask for libcublas.so. */
static void add_other_names(struct builder *self, const char *path)
{
    const char *name = path_name(path), *extension = strstr(name, ".so.");
    bool carried = plan_carries(self->layout->plan, self->layout->package->name);
    if (!extension || !isdigit((unsigned char)extension[4]) ||
        !text_equal(path_parent(self->arena, path), carried ? "lib/stubs" : "lib"))
        return;
    const char *plain = arena_printf(self->arena, "lib/%.*s", (int)(extension - name) + 3, name);
    const struct library *library =
        component_library(self->layout->variant, self->layout->plan->platform, name);
    add_link(self, plain, path);
    if (library && library->late)
        add_long_names(self, path, extension + 4);
    if (library && library->linux_also) {
        add_link(self, path_join(self->arena, library->linux_also, name), path);
        add_link(self, path_join(self->arena, library->linux_also, path_name(plain)), path);
    }
}

/* Before CUDA 13, libnvvm is in nvvm/lib64 alone, and the wheel calls it libnvvm.so. It stays there, as crt
 * and nvcc install the same file, and lib gets the name that the loader is asked for. */
static void add_name_in_lib(struct builder *self, struct prefix_file file)
{
    if (file.link || text_starts(file.path, "include/"))
        return;
    const struct library *library =
        names_library_in(self->arena, self->layout->variant, path_name(file.path));
    if (library && text_equal(path_parent(self->arena, file.path), library->linux_in))
        add_link(self, path_join(self->arena, "lib", library->linux_name), file.path);
}

static bool has_library(const struct builder *self, const struct library *library)
{
    vec_each (file, &self->files)
        if (!text_starts(file->path, "include/") && !strstr(file->path, "/stubs/") &&
            component_library(self->layout->variant, self->layout->plan->platform, path_name(file->path)) ==
                library)
            return true;
    return false;
}

static const char *first_lacking(const struct builder *self)
{
    const struct layout *layout = self->layout;
    vec_each (library, &layout->variant->libraries) {
        const char *pattern = library_pattern(library, layout->plan->platform);
        if (pattern && !library->optional && !library->on_request && !layout->package->build_only &&
            !plan_carries(layout->plan, layout->package->name) && !has_library(self, library) &&
            !is_narrowed_out(layout, library_path(self->arena, layout, pattern)))
            return pattern;
    }
    vec_each (program, &layout->variant->programs) {
        const char *path =
            arena_printf(self->arena, "bin/%s%s", *program, layout->plan->platform->windows ? ".exe" : "");
        if (!map_get(&self->paths, path) && !is_narrowed_out(layout, path))
            return path;
    }
    vec_each (file, &self->files)
        if (!text_starts(file->path, "share/licenses/"))
            return NULL;
    return "anything to install";
}

int layout_contents(struct arena *arena, const struct layout *layout, const struct entry *entry,
                    struct contents *contents, struct error *err)
{
    struct builder self = {.arena = arena, .layout = layout};
    vec_each (member, &entry->members)
        add_member(&self, entry, member);
    for (size_t i = 0, count = self.files.count; i < count; i++)
        add_name_in_lib(&self, self.files.items[i]);
    for (size_t i = 0, count = self.files.count; i < count && !layout->plan->platform->windows; i++)
        add_other_names(&self, self.files.items[i].path);
    *contents = (struct contents){.mtime = entry->mtime, .files = self.files};

    const char *lacking = first_lacking(&self);
    if (!lacking)
        return 0;
    error_format(err, ERROR_FAILED, "'%s' lacks %s", url_file_name(arena, layout->package->url), lacking);
    error_advise(err, "it may be a placeholder; try another version, or another source");
    return error_wrap(err, "cannot install '%s'", layout->package->name);
}
