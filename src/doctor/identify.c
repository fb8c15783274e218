/* From a place to the installations that it holds. */
#include "doctor/identify.h"

#include "os/files.h"
#include "os/os.h"

#include <string.h>

/* A library whose name may belong to several majors. */
struct sighting {
    struct cuda_file *file;
    struct matches matches;
    const struct cuda_major *major; /* NULL while that is open */
};

struct survey {
    struct inventory *inventory;
    struct arena *arena;
    const struct place *place;
    struct records records;
    VEC(struct sighting) sightings;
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

struct matches library_meanings(struct inventory *inventory, const char *name)
{
    const struct loader *loader = inventory->loader;
    struct matches exact = {0};
    if (!may_be_library(inventory, name))
        return exact;
    struct matches all = names_of_library(loader->arena, loader->catalog, name);
    vec_each (match, &all) {
        const char *pattern = library_pattern(match->library, loader->platform);
        if (pattern && text_match_nocase(pattern, name))
            *vec_add(loader->arena, &exact) = *match;
    }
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
        struct matches matches = library_meanings(inventory, *name);
        if (is_telling(&matches))
            return true;
    }
    return false;
}

/* ---- Finding the libraries ---- */

static void sight(struct survey *survey, const char *folder, const char *name)
{
    struct loader *loader = survey->inventory->loader;
    struct matches matches = library_meanings(survey->inventory, name);
    if (matches.count == 0)
        return;
    const char *path = path_join(survey->arena, folder, name);
    struct cuda_file *file = arena_new(survey->arena, struct cuda_file);
    if (os_stat(path, NULL) != OS_FILE ||
        map_add(survey->arena, &survey->inventory->files, real_path(survey->arena, path), file))
        return;
    const struct wheel_record *wheel = map_get(&survey->records.wheels, path);
    const char *version = records_version(loader, &survey->records, matches.items[0].component->name, path);
    *file = (struct cuda_file){.name = name, .path = path, .version = version};
    *vec_add(survey->arena, &survey->sightings) =
        (struct sighting){file, matches, wheel ? wheel->major : matches_sole_major(&matches)};
}

static void survey_folder(struct survey *survey, const char *folder)
{
    struct inventory *inventory = survey->inventory;
    folder = real_path(survey->arena, folder);
    if (map_get(&inventory->folders, folder) || !folder_holds_cuda(inventory, folder))
        return;
    map_add(survey->arena, &inventory->folders, folder, survey->place);
    struct strings names = folder_names(survey->arena, folder);
    vec_each (name, &names)
        sight(survey, folder, *name);
}

/* ---- Sorting them by major ---- */

static struct cuda_installation *installation_for(struct survey *survey, const struct cuda_major *major)
{
    vec_each (installation, &survey->installations)
        if ((*installation)->major == major)
            return *installation;
    struct cuda_installation *installation = arena_new(survey->arena, struct cuda_installation);
    *installation = (struct cuda_installation){.place = survey->place, .major = major};
    *vec_add(survey->arena, &survey->installations) = installation;
    return installation;
}

static const struct cuda_major *major_of(const struct survey *survey, const char *release)
{
    return catalog_major(survey->inventory->loader->catalog, version_of(release).parts[0]);
}

/* An open name takes the major of the company it keeps. */
static const struct cuda_major *likely_major(const struct survey *survey, const struct sighting *sighting)
{
    vec_each (match, &sighting->matches) {
        if (match->major == major_of(survey, survey->records.cuda))
            return match->major;
        vec_each (other, &survey->sightings)
            if (other->major == match->major)
                return match->major;
    }
    return NULL;
}

static const struct match *best_meaning(const struct sighting *sighting, const struct cuda_major *major)
{
    struct version version = version_of(sighting->file->version);
    const struct match *best = NULL;
    vec_each (match, &sighting->matches) {
        if (major && match->major != major)
            continue;
        if (version.count && match->variant == catalog_variant(match->component, &version))
            return match;
        best = best ? best : match;
    }
    return best ? best : sighting->matches.items;
}

static void file_under_major(struct survey *survey, const struct sighting *sighting)
{
    const struct cuda_major *major = sighting->major ? sighting->major : likely_major(survey, sighting);
    const struct match *match = best_meaning(sighting, major);
    struct cuda_installation *installation = installation_for(survey, major);
    sighting->file->variant = match->variant;
    sighting->file->library = match->library;
    sighting->file->installation = installation;
    *vec_add(survey->arena, &installation->files) = sighting->file;
}

static void file_header(struct survey *survey, const struct cuda_header *header)
{
    struct cuda_installation *home = NULL;
    if (text_equal(header->component, "cudart"))
        home = installation_for(survey, major_of(survey, header->version));
    vec_each (installation, &survey->installations) {
        const struct cuda_file *file = installation_file(*installation, header->component);
        struct version version = version_of(file ? file->version : NULL), own = version_of(header->version);
        if (file && (!home || version_starts(&version, &own)) && !text_equal(header->component, "cudart"))
            home = *installation;
    }
    if (home)
        *vec_add(survey->arena, &home->headers) = *header;
}

/* ---- Filling in versions ---- */

/* A part that states no version has that of its neighbours. */
static void share_versions(struct arena *arena, const struct cuda_installation *installation)
{
    vec_each (file, &installation->files)
        vec_each (other, &installation->files)
            if (!(*file)->version && text_equal((*file)->variant->name, (*other)->variant->name) &&
                text_equal(path_parent(arena, (*file)->path), path_parent(arena, (*other)->path)))
                (*file)->version = (*other)->version;
}

static const char *release_of(const struct survey *survey, const struct cuda_installation *installation)
{
    if (survey->records.cuda && major_of(survey, survey->records.cuda) == installation->major)
        return survey->records.cuda;
    const struct cuda_header *header = installation_header(installation, "cudart");
    if (header)
        return header->version;
    vec_each (file, &installation->files) {
        struct version release = cuda_file_release(*file);
        if (release.count)
            return version_text(survey->arena, &release, 2);
    }
    return NULL;
}

void survey_place(struct inventory *inventory, const struct place *place)
{
    struct arena *arena = inventory->loader->arena;
    struct survey survey = {inventory, arena, place, records_read(inventory, place), {0}, {0}};
    struct strings folders = layout_library_folders(inventory->loader, place);
    vec_each (folder, &folders)
        survey_folder(&survey, *folder);
    vec_each (sighting, &survey.sightings)
        file_under_major(&survey, sighting);
    vec_each (header, &survey.records.headers)
        file_header(&survey, header);
    if (survey.records.cuda)
        installation_for(&survey, major_of(&survey, survey.records.cuda));
    vec_each (installation, &survey.installations) {
        share_versions(arena, *installation);
        (*installation)->cuda = release_of(&survey, *installation);
        *vec_add(arena, &inventory->installations) = *installation;
    }
}
