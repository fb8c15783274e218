#include "python/metadata.h"
#include "resolve/internal.h"

#include <string.h>

static bool is_exact(const struct version *start)
{
    return start->count >= 3;
}

/* "13.0.3.0" is known as 13.0.3. */
static const char *label_of(struct arena *arena, const struct version *version)
{
    unsigned parts = MAX_OF(version->count, 3);
    while (parts > 3 && !version->parts[parts - 1])
        parts--;
    return version_text(arena, version, parts);
}

static void add_release(const struct solver *solver, struct release release, struct releases *releases)
{
    const struct release *last = releases->count ? &releases->items[releases->count - 1] : NULL;
    release.major = catalog_major(solver->catalog, release.version.parts[0]);
    if (!release.label)
        release.label = label_of(solver->arena, &release.version);
    if (release.major && !version_is_prerelease(&release.version) &&
        !(last && text_equal(last->label, release.label)))
        *vec_add(solver->arena, releases) = release;
}

static int list_wheels(const struct solver *solver, const struct version *start, struct releases *all,
                       struct error *err)
{
    const struct wheels *wheels = index_wheels(solver->index, solver->catalog->release_wheel, err);
    if (!wheels)
        return -1;
    vec_each (wheel, wheels)
        if (!wheel->yanked || (is_exact(start) && version_starts(&wheel->version, start)))
            add_release(solver,
                        (struct release){.kind = RELEASE_WHEELS, .version = wheel->version, .wheel = wheel},
                        all);
    return 0;
}

static int list_archives(const struct solver *solver, const struct version *start, struct releases *all,
                         struct error *err)
{
    if (is_exact(start) && !solver->redist->folder) {
        add_release(solver, (struct release){.kind = RELEASE_ARCHIVES, .version = *start}, all);
        return 0;
    }
    const struct strings *labels = redist_labels(solver->redist, TOOLKIT_PRODUCT, err);
    if (!labels)
        return -1;
    vec_each (label, labels)
        add_release(
            solver,
            (struct release){.kind = RELEASE_ARCHIVES, .label = *label, .version = version_of(*label)}, all);
    return 0;
}

static int list_loose(const struct solver *solver, const struct version *start, struct releases *all,
                      struct error *err)
{
    if (!start->count) {
        error_format(err, ERROR_FAILED, "%s has no '%s' wheel or list of archives to tell its CUDA release",
                     index_describe(solver->index), solver->catalog->release_wheel);
        return error_hint(
            err, "say which it is with --cuda, or add that wheel: pip download --no-deps %s==VERSION",
            solver->catalog->release_wheel);
    }
    add_release(solver,
                (struct release){.kind = RELEASE_LOOSE,
                                 .label = version_text(solver->arena, start, start->count),
                                 .version = *start},
                all);
    return 0;
}

static int no_release(const struct solver *solver, const struct version *start, const struct releases *all,
                      struct error *err)
{
    struct arena *arena = solver->arena;
    bool archives = solver->source == CHOOSE_ARCHIVES;
    const char *source = archives ? redist_describe(solver->redist) : index_describe(solver->index);
    struct strings near = {0}, others = {0};
    if (!all->count) {
        error_format(err, ERROR_UNFIT, "%s has no CUDA release", source);
        if (archives)
            return -1;
        return error_hint(err,
                          "it lacks the project '%s'; check the address, or name another with --index-url",
                          solver->catalog->release_wheel);
    }
    vec_each (release, all)
        strings_add(arena, release->version.parts[0] == start->parts[0] ? &near : &others, release->label);
    error_format(err, ERROR_UNFIT, "%s has no CUDA %s", source, version_text(arena, start, start->count));
    return error_hint(err, "it has %s%s", strings_join(arena, near.count ? &near : &others, ", "),
                      archives || solver->index->folder ? "" : "; --source archive may offer more");
}

struct release release_installed(const struct solver *solver)
{
    return (struct release){.kind = RELEASE_UNREAD,
                            .label = solver->installed->cuda,
                            .version = version_of(solver->installed->cuda),
                            .major = plan_major(solver->catalog, solver->installed)};
}

/* An upgrade can stay where it is, even if a mirror that lags does not have that release. */
static void add_installed(const struct solver *solver, struct releases *releases)
{
    struct release installed = release_installed(solver);
    vec_each (release, releases)
        if (text_equal(release->label, installed.label))
            return;
    size_t place = releases->count;
    *vec_add(solver->arena, releases) = installed;
    for (; place && version_compare(&releases->items[place - 1].version, &installed.version) < 0; place--) {
        releases->items[place] = releases->items[place - 1];
        releases->items[place - 1] = installed;
    }
}

int releases_list(const struct solver *solver, const struct version *start, struct releases *releases,
                  struct error *err)
{
    enum source_choice source = solver->source;
    struct releases all = {0};
    if (source != CHOOSE_ARCHIVES && list_wheels(solver, start, &all, err) < 0)
        return -1;
    bool folder = solver->index->folder;
    if (!all.count && (source == CHOOSE_ARCHIVES || (source == CHOOSE_AUTO && solver->redist->folder)) &&
        list_archives(solver, start, &all, err) < 0)
        return -1;
    if (!all.count && folder &&
        (index_open(solver->index, err) < 0 || list_loose(solver, start, &all, err) < 0))
        return -1;

    if (all.count && solver->intent == INTENT_UPGRADE && !solver->installed->unchecked)
        add_installed(solver, &all);
    *releases = (struct releases){0};
    vec_each (release, &all)
        if (version_starts(&release->version, start))
            *vec_add(solver->arena, releases) = *release;
    return releases->count ? 0 : no_release(solver, start, &all, err);
}

void releases_read_ahead(const struct solver *solver, const struct release *releases, size_t count)
{
    VEC(const struct wheel *) wheels = {0};
    for (size_t i = 0; i < count; i++)
        if (releases[i].wheel)
            *vec_add(solver->arena, &wheels) = releases[i].wheel;
    if (wheels.count)
        index_load_metadata(solver->index, wheels.items, wheels.count);
}

const struct archive_list *release_archives(const struct solver *solver, const struct release *release,
                                            struct error *err)
{
    const struct archive_list *list = redist_list(solver->redist, TOOLKIT_PRODUCT, release->label, err);
    if (!list && err->kind == ERROR_MISSING) {
        err->kind = ERROR_UNFIT;
        error_prepend(err, "there are no archives of CUDA %s", release->label);
    }
    return list;
}

static int read_pins(const struct solver *solver, struct release *release, struct error *err)
{
    struct project_requirements *pins = arena_new(solver->arena, struct project_requirements);
    const char *text = index_metadata(solver->index, release->wheel, err);
    if (!text || metadata_requirements(solver->arena, text, solver->platform, pins, err) < 0)
        return error_wrap(err, "cannot tell what CUDA %s holds", release->label);
    release->pins = pins;
    return 0;
}

/* A pin is "==X.*", or a range that lets later releases in, and whose floor is this release's own. */
int release_version(const struct solver *solver, struct release *release, const struct component *component,
                    struct version *version, struct error *err)
{
    *version = (struct version){0};
    if (release->kind == RELEASE_ARCHIVES) {
        struct archive_file file;
        const struct archive_list *list = release_archives(solver, release, err);
        int found =
            list ? redist_find(solver->redist, list, component, solver->platform, release->major, &file, err)
                 : -1;
        return found > 0 ? version_parse(file.version, version) : found;
    }
    if (release->kind == RELEASE_UNREAD && solver_installed(solver, component->name))
        return version_parse(solver_installed(solver, component->name)->version, version);
    if (release->kind != RELEASE_WHEELS)
        return 0;
    if (!release->pins && read_pins(solver, release, err) < 0)
        return -1;
    vec_each (pin, release->pins) {
        struct version floor =
            text_equal(pin->project, component->wheel) ? range_floor(solver->arena, pin->range) : *version;
        if (version_compare(&floor, version) > 0)
            *version = floor;
    }
    return version->count > 0;
}
