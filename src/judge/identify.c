/* From a place to the installations that it holds. */
#include "judge/identify.h"

#include "os/files.h"
#include "os/os.h"

#include <string.h>

/* A library whose name may belong to several majors. */
struct found_library {
    struct cuda_file *file;
    struct matches matches;
    const struct cuda_major *major; /* NULL if neither its name nor its wheel tells */
};

struct identification {
    struct inventory *inventory;
    struct arena *arena;
    const struct place *place;
    struct records records;
    VEC(struct found_library) found;
    VEC(struct cuda_installation *) installations;
};

/* A system folder holds thousands of files, and this spares nearly all of them the full look-up. */
static bool may_be_library(struct inventory *inventory, const char *name)
{
    const struct loader *loader = inventory->loader;
    if (inventory->patterns.count == 0)
        vec_each (major, &loader->catalog->majors)
            vec_each (component, &major->components)
                vec_each (variant, &component->variants)
                    vec_each (library, &variant->libraries)
                        if (library_pattern(library, loader->platform))
                            strings_add_once(loader->arena, &inventory->patterns,
                                             library_pattern(library, loader->platform));
    if (text_match_nocase(loader->platform->windows ? "*.dll" : "*.so*", name))
        vec_each (pattern, &inventory->patterns)
            if (text_match_nocase(*pattern, name))
                return true;
    return false;
}

struct matches library_matches(struct inventory *inventory, const char *name)
{
    const struct loader *loader = inventory->loader;
    struct matches exact = {0};
    if (!may_be_library(inventory, name))
        return exact;
    struct matches all = names_of_library(loader->arena, loader->catalog, name);
    vec_each (match, &all)
        if (component_library(match->variant, loader->platform, name))
            *vec_add(loader->arena, &exact) = *match;
    return exact;
}

/* Some optional libraries have names that anyone might choose, such as checkpoint.dll. */
static bool is_telling(const struct matches *matches)
{
    return matches->count > 0 && (!matches->items[0].library->optional || matches->items[0].library->late);
}

bool folder_holds_cuda(struct inventory *inventory, const char *folder)
{
    struct strings names = folder_names(inventory->loader->arena, folder);
    vec_each (name, &names) {
        struct matches matches = library_matches(inventory, *name);
        if (is_telling(&matches))
            return true;
    }
    return false;
}

/* ---- Finding the libraries ---- */

static void add_library(struct identification *self, const char *folder, const char *name)
{
    struct loader *loader = self->inventory->loader;
    struct matches matches = library_matches(self->inventory, name);
    if (matches.count == 0)
        return;
    const char *path = path_join(self->arena, folder, name);
    struct cuda_file *file = arena_new(self->arena, struct cuda_file);
    if (os_stat(path, NULL) != OS_FILE ||
        map_add(self->arena, &self->inventory->files, real_path(self->arena, path), file))
        return;
    const struct wheel_record *wheel = map_get(&self->records.wheels, path);
    const char *version = records_version(loader, &self->records, matches.items[0].component->name, path);
    *file = (struct cuda_file){
        .name = name, .path = path, .version = version, .project = wheel ? wheel->project : NULL};
    *vec_add(self->arena, &self->found) = (struct found_library){
        .file = file, .matches = matches, .major = wheel ? wheel->major : matches_sole_major(&matches)};
}

static void identify_folder(struct identification *self, const char *folder)
{
    struct inventory *inventory = self->inventory;
    folder = real_path(self->arena, folder);
    if (map_get(&inventory->folders, folder) || !folder_holds_cuda(inventory, folder))
        return;
    map_add(self->arena, &inventory->folders, folder, self->place);
    struct strings names = folder_names(self->arena, folder);
    vec_each (name, &names)
        add_library(self, folder, *name);
}

/* ---- Sorting them by major ---- */

static struct cuda_installation *installation_for(struct identification *self, const struct cuda_major *major)
{
    vec_each (installation, &self->installations)
        if ((*installation)->major == major)
            return *installation;
    struct cuda_installation *installation = arena_new(self->arena, struct cuda_installation);
    *installation = (struct cuda_installation){.place = self->place, .major = major};
    *vec_add(self->arena, &self->installations) = installation;
    return installation;
}

static const struct cuda_major *major_of(const struct identification *self, const char *release)
{
    return catalog_major(self->inventory->loader->catalog, version_of(release).parts[0]);
}

/* libcudnn.so.9 fits several majors, so it takes that of its place, or of a neighbour such as
 * libcublas.so.12. */
static const struct cuda_major *likely_major(const struct identification *self,
                                             const struct found_library *found)
{
    const struct cuda_major *own = major_of(self, self->records.cuda);
    if (matches_in(&found->matches, own))
        return own;
    vec_each (match, &found->matches)
        vec_each (other, &self->found)
            if (other->major == match->major)
                return match->major;
    return NULL;
}

static const struct match *best_match(const struct found_library *found, const struct cuda_major *major)
{
    struct version version = version_of(found->file->version);
    const struct match *best = NULL;
    vec_each (match, &found->matches) {
        if (major && match->major != major)
            continue;
        if (version.count && match->variant == catalog_variant(match->component, &version))
            return match;
        best = best ? best : match;
    }
    return best ? best : found->matches.items;
}

static void file_under_major(struct identification *self, const struct found_library *found)
{
    const struct cuda_major *major = found->major ? found->major : likely_major(self, found);
    const struct match *match = best_match(found, major);
    struct cuda_installation *installation = installation_for(self, major);
    found->file->variant = match->variant;
    found->file->library = match->library;
    found->file->installation = installation;
    *vec_add(self->arena, &installation->files) = found->file;
}

static void file_header(struct identification *self, const struct cuda_header *header)
{
    struct cuda_installation *home = NULL;
    if (header->of_runtime)
        home = installation_for(self, major_of(self, header->version));
    vec_each (installation, &self->installations) {
        const struct cuda_file *file = installation_file(*installation, header->component);
        struct version version = version_of(file ? file->version : NULL), own = version_of(header->version);
        if (file && (!home || version_starts(&version, &own)) && !header->of_runtime)
            home = *installation;
    }
    if (home)
        *vec_add(self->arena, &home->headers) = *header;
}

/* ---- Filling in versions ---- */

/* A library that states no version has that of its neighbours. */
static void share_versions(struct arena *arena, const struct cuda_installation *installation)
{
    vec_each (file, &installation->files)
        vec_each (other, &installation->files)
            if (!(*file)->version && text_equal((*file)->variant->name, (*other)->variant->name) &&
                text_equal(path_parent(arena, (*file)->path), path_parent(arena, (*other)->path)))
                (*file)->version = (*other)->version;
}

static const char *release_of(const struct identification *self, const struct cuda_installation *installation)
{
    if (self->records.cuda && major_of(self, self->records.cuda) == installation->major)
        return self->records.cuda;
    const struct cuda_header *header = installation_header(installation);
    if (header)
        return header->version;
    vec_each (file, &installation->files) {
        struct version release = cuda_file_release(*file);
        if (release.count)
            return version_text(self->arena, &release, 2);
    }
    return NULL;
}

void identify_place(struct inventory *inventory, const struct place *place)
{
    struct arena *arena = inventory->loader->arena;
    struct identification self = {
        .inventory = inventory, .arena = arena, .place = place, .records = records_read(inventory, place)};
    struct strings folders = layout_library_folders(inventory->loader, place);
    vec_each (folder, &folders)
        identify_folder(&self, *folder);
    vec_each (found, &self.found)
        file_under_major(&self, found);
    vec_each (header, &self.records.headers)
        file_header(&self, header);
    if (self.records.cuda)
        installation_for(&self, major_of(&self, self.records.cuda));
    vec_each (installation, &self.installations) {
        share_versions(arena, *installation);
        (*installation)->cuda = release_of(&self, *installation);
        *vec_add(arena, &inventory->installations) = *installation;
    }
}
