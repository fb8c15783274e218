#include "resolve/select_file.h"

#include "plan/compat.h"

#include <string.h>

#define VERSIONS_SHOWN 8

/* How far the best candidate got. The furthest explains a failure. */
enum stage { STAGE_NOTHING, STAGE_VERSION, STAGE_PLATFORM, STAGE_MISFIT, STAGE_YANKED, STAGE_FITS };

/* Candidates are judged newest first. */
struct search {
    struct pick *pick;
    struct arena *arena;
    struct version required; /* the release's version, or the installed one */
    enum stage stage;
    struct strings unwanted; /* the newest versions that the request ruled out */
    struct error misfit;     /* of the last version that the target or the release ruled out */
    const char *misfit_version;
    const char *absent; /* an archive that a folder lists, and does not hold */
};

static bool is_pinned_to(const struct pick *pick, const struct version *version)
{
    vec_each (want, &pick->resolver->request->wants)
        if (text_equal(want->name, pick->component->name) && want->pin.count &&
            version_compare(&want->pin, version) == 0)
            return true;
    return false;
}

static bool version_will_do(const struct search *search, const struct version *version)
{
    const struct pick *pick = search->pick;
    if (!catalog_variant(pick->component, version) || !version_starts(version, &search->required) ||
        (version_is_prerelease(version) && !is_pinned_to(pick, version)))
        return false;
    vec_each (want, &pick->resolver->request->wants)
        if (text_equal(want->name, pick->component->name) &&
            !want_allows(want, pick->release->major, version))
            return false;
    return true;
}

static int check_archive_suits_release(const struct search *search, const struct component *variant,
                                       const char *version, struct error *err)
{
    const struct release *release = search->pick->release;
    const struct version *least = &variant->archive_needs_cuda;
    if (version_compare_parts(&release->version, least, release->version.count) >= 0)
        return 0;
    return error_set(err, ERROR_UNFIT, "CUDA %s is too old for the archive of %s %s, which needs %s or later",
                     release->label, variant->name, version,
                     version_text(search->arena, least, least->count));
}

/* `glibc` is what a wheel needs, and NULL for an archive, whose list does not say. */
static bool fits(struct search *search, const struct version *version, const char *text,
                 const struct version *glibc)
{
    const struct pick *pick = search->pick;
    const struct component *variant = catalog_variant(pick->component, version);
    struct error *misfit = &search->misfit;
    if (compat_variant(search->arena, variant, text, pick->target, misfit) == 0 &&
        (glibc ? compat_glibc(search->arena, variant->name, text, glibc, pick->target, misfit)
               : check_archive_suits_release(search, variant, text, misfit)) == 0)
        return true;
    search->misfit_version = text;
    search->stage = MAX_OF(search->stage, STAGE_MISFIT);
    return false;
}

static bool reject(struct search *search, enum stage stage, const char *version)
{
    if (stage == STAGE_VERSION && search->unwanted.count < VERSIONS_SHOWN)
        strings_add_once(search->arena, &search->unwanted, version);
    search->stage = MAX_OF(search->stage, stage);
    return false;
}

static bool wheel_fits(struct search *search, const struct wheel *wheel)
{
    const struct pick *pick = search->pick;
    struct version glibc = {0};
    if (!catalog_variant(pick->component, &wheel->version) || text_equal(wheel->platform_tags, "any"))
        return false;
    if (!version_will_do(search, &wheel->version))
        return reject(search, STAGE_VERSION, wheel->version_text);
    if (!wheel_is_for(wheel, pick->resolver->platform, &glibc))
        return reject(search, STAGE_PLATFORM, wheel->version_text);
    if (!fits(search, &wheel->version, wheel->version_text, &glibc))
        return false;
    bool chosen = is_pinned_to(pick, &wheel->version) || (pick->component->toolkit && pick->exact_release);
    return !wheel->yanked || chosen || reject(search, STAGE_YANKED, wheel->version_text);
}

static bool archive_fits(struct search *search, const struct archive_file *file)
{
    struct version version = version_of(file->version);
    return version_will_do(search, &version) ? fits(search, &version, file->version, NULL)
                                             : reject(search, STAGE_VERSION, file->version);
}

/* "cublas 12.9.1.4", "cudnn==8" or "cudnn". */
static const char *subject_of(const struct search *search)
{
    const struct pick *pick = search->pick;
    struct arena *arena = pick->resolver->arena;
    if (search->required.count)
        return arena_printf(arena, "%s %s", pick->component->name,
                            version_text(arena, &search->required, search->required.count));
    vec_each (want, &pick->resolver->request->wants)
        if (text_equal(want->name, pick->component->name))
            return want->word;
    return pick->component->name;
}

static int explain(const struct search *search, const char *source, const char *kind, struct error *err)
{
    const struct pick *pick = search->pick;
    bool narrowed = search->unwanted.count && !search->required.count;
    if (search->absent) {
        error_format(err, ERROR_UNFIT, "%s lacks '%s'", source, search->absent);
        return error_hint(err, "'cudastrap download' fills a folder with all that a lock file needs");
    }
    if (search->stage == STAGE_MISFIT) {
        *err = search->misfit;
        return narrowed ? error_hint(err, "name plain '%s', so that a version is chosen to fit",
                                     pick->component->name)
                        : -1;
    }
    if (search->stage == STAGE_YANKED) {
        error_format(err, ERROR_UNFIT, "every wheel of %s was yanked", subject_of(search));
        return error_hint(err, "to take one all the same, give its whole version with '=='");
    }
    error_format(err, ERROR_UNFIT, "%s has no %s of %s for CUDA %u on %s", source, kind, subject_of(search),
                 pick->release->major->number, pick->resolver->platform->name);
    if (search->stage == STAGE_VERSION && narrowed)
        return error_hint(err, "the newest that it has: %s",
                          strings_join(search->arena, &search->unwanted, ", "));
    return -1;
}

/* With nothing to say which versions belong together, a choice among several would be a guess. */
static int refuse_guess(const struct search *search, const char *first, const char *second, struct error *err)
{
    const struct pick *pick = search->pick;
    if (pick->release->kind != RELEASE_LOOSE || !pick->component->toolkit || text_equal(first, second))
        return 0;
    error_format(err, ERROR_FAILED,
                 "%s has several versions of %s (%s and %s), and nothing says which belongs to CUDA %s",
                 index_describe(pick->resolver->index), pick->component->name, first, second,
                 pick->release->label);
    return error_hint(err, "choose one with %s==%s, or add the '%s' wheel", pick->component->name, first,
                      pick->resolver->catalog->release_wheel);
}

static int take(const struct search *search, enum source_kind source, const struct archive_file *file)
{
    struct pick *pick = search->pick;
    const struct resolver *resolver = pick->resolver;
    pick->package = (struct package){
        .name = pick->component->name,
        .version = file->version,
        .source = source,
        .path = file->path,
        .sha256 = file->sha256,
        .size = file->size,
    };
    package_set_address(resolver->arena, &pick->package, file->url,
                        source == SOURCE_WHEEL ? resolver->index->url : resolver->redist->url);
    if (!pick->component->toolkit && search->misfit_version &&
        !text_equal(search->misfit_version, file->version))
        pick->limit = arena_copy(search->arena, search->misfit.message);
    return 0;
}

/* Wheels and archives of one release may differ in a version, and then the release counts. */
static struct search start_search(struct pick *pick)
{
    const struct plan *installed = pick->resolver->installed;
    bool by_release = pick->component->toolkit && pick->release->kind != RELEASE_LOOSE &&
                      !(installed && installed->unchecked);
    return (struct search){pick, pick->resolver->arena,
                           .required = by_release ? (struct version){0} : pick->keep};
}

static int find_required(struct search *search, struct error *err)
{
    struct pick *pick = search->pick;
    if (search->required.count || !pick->component->toolkit || pick->release->kind == RELEASE_LOOSE)
        return 0;
    int found = release_version(pick->resolver, pick->release, pick->component, &search->required, err);
    if (found != 0)
        return MIN_OF(found, 0);
    pick->gap = true;
    return error_set(err, ERROR_UNFIT, "CUDA %s has no wheel of %s for %s", pick->release->label,
                     pick->component->name, pick->resolver->platform->name);
}

int pick_wheel(struct pick *pick, struct error *err)
{
    struct index *index = pick->resolver->index;
    struct search search = start_search(pick);
    const struct wheel *best = NULL;
    const struct wheels *wheels =
        find_required(&search, err) < 0 ? NULL : index_wheels(index, pick->component->wheel, err);
    if (!wheels)
        return -1;
    vec_each (wheel, wheels) {
        if ((best && !pick->component->toolkit) || !wheel_fits(&search, wheel))
            continue;
        if (best && refuse_guess(&search, best->version_text, wheel->version_text, err) < 0)
            return -1;
        best = best ? best : wheel;
    }
    if (!best) {
        pick->gap = search.stage <= STAGE_PLATFORM;
        return explain(&search, index_describe(index),
                       arena_printf(index->arena, "'%s' wheel", pick->component->wheel), err);
    }
    const char *url = index_locate(index, best, err);
    pick->yanked = best->yanked;
    return url ? take(&search, SOURCE_WHEEL,
                      &(struct archive_file){.version = best->version_text,
                                             .name = best->file_name,
                                             .url = url,
                                             .sha256 = best->sha256,
                                             .size = best->size,
                                             .path = best->file_name})
               : -1;
}

/* These return 1 with the file, or 0 if there is none that fits. */

static int find_in_list(struct search *search, const struct archive_list *list, struct archive_file *file,
                        struct error *err)
{
    const struct pick *pick = search->pick;
    int found = redist_find(pick->resolver->redist, list, pick->component, pick->resolver->platform,
                            pick->release->major, file, err);
    if (found <= 0 || !archive_fits(search, file))
        return MIN_OF(found, 0);
    if (!file->url && !search->absent)
        search->absent = file->name;
    return file->url != NULL;
}

static int find_by_label(struct search *search, const char *label, struct archive_file *file,
                         struct error *err)
{
    const struct archive_list *list =
        redist_list(search->pick->resolver->redist, search->pick->component->archive_product, label, err);
    if (!list)
        return err->kind == ERROR_MISSING ? 0 : -1;
    return find_in_list(search, list, file, err);
}

/* A label is the start of its archives' version, so most lists can be ruled out unread. */
static bool label_may_fit(struct search *search, const char *label, const struct version *pin)
{
    struct version first = version_of(label), last = first;
    if (last.count < VERSION_MAX_PARTS)
        last.parts[last.count++] = UINT32_MAX;
    bool begins_pin = version_starts(pin, &first) && catalog_variant(search->pick->component, &first);
    if (begins_pin || version_will_do(search, &first))
        return fits(search, &first, label, NULL);
    return version_will_do(search, &last) || reject(search, STAGE_VERSION, label);
}

static int walk_back(struct search *search, struct archive_file *file, struct error *err)
{
    const struct pick *pick = search->pick;
    struct version pin = pick->keep;
    vec_each (want, &pick->resolver->request->wants)
        if (text_equal(want->name, pick->component->name) && want->pin.count)
            pin = want->pin;
    int found =
        pin.count >= 3 ? find_by_label(search, version_text(pick->resolver->arena, &pin, 3), file, err) : 0;
    if (found)
        return found;

    const struct strings *labels =
        redist_labels(pick->resolver->redist, pick->component->archive_product, err);
    if (!labels)
        return err->kind == ERROR_MISSING ? 0 : -1;
    vec_each (label, labels)
        if (!found && label_may_fit(search, *label, &pin))
            found = find_by_label(search, *label, file, err);
    return found;
}

static int find_loose(struct search *search, struct archive_file *best, struct error *err)
{
    const struct pick *pick = search->pick;
    struct archive_files files = redist_loose_files(pick->resolver->redist, pick->component,
                                                    pick->resolver->platform, pick->release->major);
    bool found = false;
    vec_each (file, &files) {
        if ((found && !pick->component->toolkit) || !archive_fits(search, file))
            continue;
        if (found && refuse_guess(search, best->version, file->version, err) < 0)
            return -1;
        *best = found ? *best : *file;
        found = true;
    }
    return found;
}

/* In a folder that has no list, the release's wheel can still tell which archive is the right one. */
static int find_in_release(struct search *search, struct archive_file *file, struct error *err)
{
    const struct pick *pick = search->pick;
    if (pick->release->kind == RELEASE_LOOSE)
        return 0;
    const struct archive_list *list = release_archives(pick->resolver, pick->release, err);
    if (list)
        return find_in_list(search, list, file, err);
    return pick->resolver->redist->folder && err->kind == ERROR_UNFIT ? find_required(search, err) : -1;
}

int pick_archive(struct pick *pick, struct error *err)
{
    struct redist *redist = pick->resolver->redist;
    struct search search = start_search(pick);
    struct archive_file file = {0};
    if (redist_open(redist, err) < 0)
        return -1;
    int found = (pick->component->toolkit ? find_in_release : walk_back)(&search, &file, err);
    bool version_is_open = !pick->component->toolkit || pick->release->kind == RELEASE_LOOSE;
    if (!found && redist->folder && (version_is_open || search.required.count))
        found = find_loose(&search, &file, err);
    if (found)
        return found < 0 ? -1 : take(&search, SOURCE_ARCHIVE, &file);
    return explain(&search, redist_describe(redist), "archive", err);
}
