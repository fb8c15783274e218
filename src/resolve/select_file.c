#include "resolve/internal.h"

#include <string.h>

#define VERSIONS_SHOWN 8

/* How far the best candidate got. The furthest explains a failure. */
enum stage { STAGE_NOTHING, STAGE_VERSION, STAGE_PLATFORM, STAGE_MISFIT, STAGE_YANKED, STAGE_FITS };

/* Candidates are judged newest first. */
struct search {
    const struct file_query *query;
    struct selected_file *selected;
    struct arena *arena;
    struct version required; /* the release's version, or the installed one */
    enum stage stage;
    struct strings unwanted; /* the newest versions that the request ruled out */
    struct error misfit;     /* of the last version that the target or the release ruled out */
    const char *misfit_version;
    const char *absence; /* what the index answered for a project that it lacks */
    const char *absent;  /* an archive that a folder lists, and does not hold */
};

static bool is_pinned_to(const struct file_query *query, const struct version *version)
{
    vec_each (requirement, &query->solver->requirements)
        if (text_equal(requirement->name, query->component->name) && requirement->pin.count &&
            version_compare(&requirement->pin, version) == 0)
            return true;
    return false;
}

/* Whether a program that loads one variant's main library finds the other's under the same name. */
static bool has_same_names(const struct component *a, const struct component *b,
                           const struct platform *platform)
{
    return !a->libraries.count || !b->libraries.count ||
           text_equal(library_pattern(a->libraries.items, platform),
                      library_pattern(b->libraries.items, platform));
}

static bool version_will_do(const struct search *search, const struct version *version)
{
    const struct file_query *query = search->query;
    if (!catalog_variant(query->component, version) || !version_starts(version, &search->required) ||
        (version_is_prerelease(version) && !is_pinned_to(query, version)))
        return false;
    vec_each (requirement, &query->solver->requirements)
        if (text_equal(requirement->name, query->component->name) &&
            !requirement_allows(requirement, query->release->major, version))
            return false;
    return true;
}

static int check_archive_suits_release(const struct search *search, const struct component *variant,
                                       const char *version, struct error *err)
{
    const struct release *release = search->query->release;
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
    const struct file_query *query = search->query;
    const struct component *variant = catalog_variant(query->component, version);
    struct error *misfit = &search->misfit;
    if (query->same_names && !has_same_names(variant, query->same_names, query->solver->platform))
        error_format(misfit, ERROR_UNFIT, "%s %s has no %s; name %s with --upgrade to take it all the same",
                     variant->name, text,
                     library_pattern(query->same_names->libraries.items, query->solver->platform),
                     variant->name);
    else if (compat_kernel(search->arena, variant, version, &query->target, misfit) == 0 &&
             compat_variant(search->arena, variant, text, &query->target, misfit) == 0 &&
             (glibc ? compat_glibc(search->arena, variant->name, text, glibc, &query->target, misfit)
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
    const struct file_query *query = search->query;
    struct version glibc = {0};
    if (!catalog_variant(query->component, &wheel->version) || text_equal(wheel->platform_tags, "any"))
        return false;
    if (!version_will_do(search, &wheel->version))
        return reject(search, STAGE_VERSION, wheel->version_text);
    if (!wheel_is_for(wheel, query->solver->platform, &glibc))
        return reject(search, STAGE_PLATFORM, wheel->version_text);
    if (!fits(search, &wheel->version, wheel->version_text, &glibc))
        return false;
    bool chosen = is_pinned_to(query, &wheel->version) || (query->component->toolkit && query->exact_release);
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
    const struct file_query *query = search->query;
    struct arena *arena = query->solver->arena;
    if (search->required.count)
        return arena_printf(arena, "%s %s", query->component->name,
                            version_text(arena, &search->required, search->required.count));
    vec_each (requirement, &query->solver->requirements)
        if (text_equal(requirement->name, query->component->name))
            return requirement->text;
    return query->component->name;
}

static int explain(const struct search *search, const char *source, const char *kind, struct error *err)
{
    const struct file_query *query = search->query;
    bool narrowed = search->unwanted.count && !search->required.count;
    if (search->absent) {
        error_format(err, ERROR_UNFIT, "%s lacks '%s'", source, search->absent);
        return error_hint(err, "'cudastrap download' fills a folder with all that a lock file needs");
    }
    if (search->stage == STAGE_MISFIT) {
        *err = search->misfit;
        return narrowed ? error_hint(err, "name plain '%s', so that a version is chosen to fit",
                                     query->component->name)
                        : -1;
    }
    if (search->stage == STAGE_YANKED) {
        error_format(err, ERROR_UNFIT, "every wheel of %s was yanked", subject_of(search));
        return error_hint(err, "to take one all the same, give its whole version with '=='");
    }
    error_format(err, ERROR_UNFIT, "%s has no %s of %s for CUDA %u on %s%s", source, kind, subject_of(search),
                 query->release->major->number, query->solver->platform->name,
                 search->absence ? arena_printf(search->arena, " (%s)", search->absence) : "");
    if (search->stage == STAGE_VERSION && narrowed)
        return error_hint(err, "the newest that it has: %s",
                          strings_join(search->arena, &search->unwanted, ", "));
    return -1;
}

/* With nothing to say which versions belong together, a choice among several would be a guess. */
static int refuse_guess(const struct search *search, const char *first, const char *second, struct error *err)
{
    const struct file_query *query = search->query;
    if (query->release->kind != RELEASE_LOOSE || !query->component->toolkit || text_equal(first, second))
        return 0;
    error_format(err, ERROR_FAILED,
                 "%s has several versions of %s (%s and %s), and nothing says which belongs to CUDA %s",
                 index_describe(query->solver->index), query->component->name, first, second,
                 query->release->label);
    return error_hint(err, "choose one with %s==%s, or add the '%s' wheel", query->component->name, first,
                      query->solver->catalog->release_wheel);
}

static int take(const struct search *search, enum source_kind source, const struct archive_file *file)
{
    const struct file_query *query = search->query;
    const struct solver *solver = query->solver;
    search->selected->package = (struct package){
        .name = query->component->name,
        .version = file->version,
        .source = source,
        .path = file->path,
        .sha256 = file->sha256,
        .size = file->size,
    };
    package_set_address(solver->arena, &search->selected->package, file->url,
                        source == SOURCE_WHEEL ? index_that_lists(solver->index, file->url)
                                               : solver->redist->url);
    if (!query->component->toolkit && search->misfit_version &&
        !text_equal(search->misfit_version, file->version))
        search->selected->limit = arena_copy(search->arena, search->misfit.message);
    return 0;
}

/* A toolkit component takes its release's version even when it only changes from wheel to archive, as the two
 * may be numbered differently. */
static struct search start_search(const struct file_query *query, struct selected_file *selected)
{
    const struct plan *installed = query->solver->installed;
    bool by_release = query->component->toolkit && query->release->kind != RELEASE_LOOSE &&
                      !(installed && installed->unchecked);
    return (struct search){.query = query,
                           .selected = selected,
                           .arena = query->solver->arena,
                           .required = by_release ? (struct version){0} : query->keep};
}

static int find_required(struct search *search, struct error *err)
{
    const struct file_query *query = search->query;
    if (search->required.count || !query->component->toolkit || query->release->kind == RELEASE_LOOSE)
        return 0;
    int found = release_version(query->solver, query->release, query->component, &search->required, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    search->selected->lacks_wheel = true;
    return error_set(err, ERROR_UNFIT, "CUDA %s has no wheel of %s for %s", query->release->label,
                     query->component->name, query->solver->platform->name);
}

int select_wheel(const struct file_query *query, struct selected_file *selected, struct error *err)
{
    struct index *index = query->solver->index;
    struct search search = start_search(query, selected);
    const struct wheel *best = NULL;
    const struct wheels *wheels =
        find_required(&search, err) < 0 ? NULL : index_wheels(index, query->component->wheel, err);
    if (!wheels)
        return -1;
    vec_each (wheel, wheels) {
        if ((best && !query->component->toolkit) || !wheel_fits(&search, wheel))
            continue;
        if (best && refuse_guess(&search, best->version_text, wheel->version_text, err) < 0)
            return -1;
        best = best ? best : wheel;
    }
    if (!best) {
        search.absence = wheels->absence;
        selected->lacks_wheel = search.stage <= STAGE_PLATFORM && query->component->archive_product;
        explain(&search, index_describe(index),
                arena_printf(index->arena, "'%s' wheel", query->component->wheel), err);
        if (search.stage == STAGE_NOTHING && query->component->wheel_advice)
            error_advise(err, "%s", query->component->wheel_advice);
        return -1;
    }
    const char *url = index_locate(index, best, err);
    selected->yanked = best->yanked;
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
    const struct file_query *query = search->query;
    int found = redist_find(query->solver->redist, list, query->component, query->solver->platform,
                            query->release->major, file, err);
    if (found <= 0 || !archive_fits(search, file))
        return found < 0 ? -1 : 0;
    if (!file->url && !search->absent)
        search->absent = file->name;
    return file->url != NULL;
}

static int find_by_label(struct search *search, const char *label, struct archive_file *file,
                         struct error *err)
{
    const struct archive_list *list =
        redist_list(search->query->solver->redist, search->query->component->archive_product, label, err);
    if (!list)
        return err->kind == ERROR_MISSING ? 0 : -1;
    return find_in_list(search, list, file, err);
}

/* A label's first three numbers are the start of its archives' version, so most lists can be ruled out
 * unread. A fourth need not be: cuTENSOR's list 2.0.2.1 has version 2.0.2.5. */
static bool label_may_fit(struct search *search, const char *label, const struct version *pin)
{
    struct list_label parsed = redist_label_parse(label);
    struct version first =
        version_of(version_text(search->arena, &parsed.version, MIN_OF(parsed.version.count, 3U)));
    struct version last = first;
    if (parsed.cuda.count && parsed.cuda.parts[0] != search->query->release->major->number)
        return false;
    label = version_text(search->arena, &first, first.count);
    if (last.count < VERSION_MAX_PARTS)
        last.parts[last.count++] = UINT32_MAX;
    bool begins_pin = version_starts(pin, &first) && catalog_variant(search->query->component, &first);
    if (begins_pin || version_will_do(search, &first))
        return fits(search, &first, label, NULL);
    return version_will_do(search, &last) || reject(search, STAGE_VERSION, label);
}

static int walk_back(struct search *search, struct archive_file *file, struct error *err)
{
    const struct file_query *query = search->query;
    struct version pin = query->keep;
    vec_each (requirement, &query->solver->requirements)
        if (text_equal(requirement->name, query->component->name) && requirement->pin.count)
            pin = requirement->pin;
    int found =
        pin.count >= 3 ? find_by_label(search, version_text(query->solver->arena, &pin, 3), file, err) : 0;
    if (found)
        return found;

    const struct strings *labels =
        redist_labels(query->solver->redist, query->component->archive_product, err);
    if (!labels)
        return err->kind == ERROR_MISSING ? 0 : -1;
    vec_each (label, labels)
        if (!found && label_may_fit(search, *label, &pin))
            found = find_by_label(search, *label, file, err);
    return found;
}

/* Before it moved to the driver's own lists, the forward-compatibility driver was in those of CUDA. */
static int find_in_cuda_lists(struct search *search, const struct component *variant,
                              struct archive_file *file, struct error *err)
{
    const struct file_query *own = search->query;
    struct file_query query = *own;
    struct component component = *own->component;
    component.archive_product = TOOLKIT_PRODUCT;
    query.component = &component;
    const struct strings *labels = redist_labels(own->solver->redist, TOOLKIT_PRODUCT, err);
    if (!labels)
        return err->kind == ERROR_MISSING ? 0 : -1;
    int found = 0;
    search->query = &query;
    vec_each (label, labels) {
        struct version release = version_of(*label);
        if (!found && version_starts(&release, &variant->listed_in_cuda))
            found = find_by_label(search, *label, file, err);
    }
    search->query = own;
    return found;
}

static int find_loose(struct search *search, struct archive_file *best, struct error *err)
{
    const struct file_query *query = search->query;
    struct archive_files files = redist_loose_files(query->solver->redist, query->component,
                                                    query->solver->platform, query->release->major);
    bool found = false;
    vec_each (file, &files) {
        if ((found && !query->component->toolkit) || !archive_fits(search, file))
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
    const struct file_query *query = search->query;
    if (query->release->kind == RELEASE_LOOSE)
        return 0;
    const struct archive_list *list = release_archives(query->solver, query->release, err);
    if (list)
        return find_in_list(search, list, file, err);
    return query->solver->redist->folder && err->kind == ERROR_UNFIT ? find_required(search, err) : -1;
}

int select_archive(const struct file_query *query, struct selected_file *selected, struct error *err)
{
    struct redist *redist = query->solver->redist;
    struct search search = start_search(query, selected);
    struct archive_file file = {0};
    if (redist_open(redist, err) < 0)
        return -1;
    int found =
        query->component->toolkit ? find_in_release(&search, &file, err) : walk_back(&search, &file, err);
    vec_each (variant, &query->component->variants)
        if (!found && variant->listed_in_cuda.count)
            found = find_in_cuda_lists(&search, variant, &file, err);
    bool version_is_open = !query->component->toolkit || query->release->kind == RELEASE_LOOSE;
    if (!found && redist->folder && (version_is_open || search.required.count))
        found = find_loose(&search, &file, err);
    if (found)
        return found < 0 ? -1 : take(&search, SOURCE_ARCHIVE, &file);
    return explain(&search, redist_describe(redist), "archive", err);
}
