#include "resolve/releases.h"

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

static void add_release(const struct resolver *resolver, struct release release, struct releases *releases)
{
    const struct release *last = releases->count ? &releases->items[releases->count - 1] : NULL;
    release.major = catalog_major(resolver->catalog, release.version.parts[0]);
    if (!release.label)
        release.label = label_of(resolver->arena, &release.version);
    if (release.major && !version_is_prerelease(&release.version) &&
        !(last && text_equal(last->label, release.label)))
        *vec_add(resolver->arena, releases) = release;
}

static int list_wheels(const struct resolver *resolver, const struct version *start, struct releases *all,
                       struct error *err)
{
    const struct wheels *wheels = index_wheels(resolver->index, resolver->catalog->release_wheel, err);
    if (!wheels)
        return -1;
    vec_each (wheel, wheels)
        if (!wheel->yanked || (is_exact(start) && version_starts(&wheel->version, start)))
            add_release(resolver, (struct release){RELEASE_WHEELS, .version = wheel->version, .wheel = wheel},
                        all);
    return 0;
}

static int list_archives(const struct resolver *resolver, const struct version *start, struct releases *all,
                         struct error *err)
{
    if (is_exact(start) && !resolver->redist->folder) {
        add_release(resolver, (struct release){RELEASE_ARCHIVES, .version = *start}, all);
        return 0;
    }
    const struct strings *labels = redist_labels(resolver->redist, TOOLKIT_PRODUCT, err);
    if (!labels)
        return -1;
    vec_each (label, labels)
        add_release(resolver, (struct release){RELEASE_ARCHIVES, *label, .version = version_of(*label)}, all);
    return 0;
}

static int list_loose(const struct resolver *resolver, const struct version *start, struct releases *all,
                      struct error *err)
{
    if (!start->count) {
        error_format(err, ERROR_FAILED, "%s has no '%s' wheel or list of archives to tell its CUDA release",
                     index_describe(resolver->index), resolver->catalog->release_wheel);
        return error_hint(
            err, "say which it is with --cuda, or add that wheel: pip download --no-deps %s==VERSION",
            resolver->catalog->release_wheel);
    }
    add_release(resolver,
                (struct release){RELEASE_LOOSE, version_text(resolver->arena, start, start->count),
                                 .version = *start},
                all);
    return 0;
}

static int no_release(const struct resolver *resolver, const struct version *start,
                      const struct releases *all, struct error *err)
{
    struct arena *arena = resolver->arena;
    bool archives = resolver->request->source == CHOOSE_ARCHIVES;
    const char *source = archives ? redist_describe(resolver->redist) : index_describe(resolver->index);
    struct strings near = {0}, others = {0};
    if (!all->count) {
        error_format(err, ERROR_UNFIT, "%s has no CUDA release", source);
        if (archives)
            return -1;
        return error_hint(err,
                          "it lacks the project '%s'; check the address, or name another with --index-url",
                          resolver->catalog->release_wheel);
    }
    vec_each (release, all)
        strings_add(arena, release->version.parts[0] == start->parts[0] ? &near : &others, release->label);
    error_format(err, ERROR_UNFIT, "%s has no CUDA %s", source, version_text(arena, start, start->count));
    return error_hint(err, "it has %s%s", strings_join(arena, near.count ? &near : &others, ", "),
                      archives || resolver->index->folder ? "" : "; --source archive may offer more");
}

int releases_list(const struct resolver *resolver, const struct version *start, struct releases *releases,
                  struct error *err)
{
    enum source_choice source = resolver->request->source;
    struct releases all = {0};
    if (source != CHOOSE_ARCHIVES && list_wheels(resolver, start, &all, err) < 0)
        return -1;
    bool folder = resolver->index->folder;
    if (!all.count && (source == CHOOSE_ARCHIVES || (source == CHOOSE_AUTO && resolver->redist->folder)) &&
        list_archives(resolver, start, &all, err) < 0)
        return -1;
    if (!all.count && folder &&
        (index_open(resolver->index, err) < 0 || list_loose(resolver, start, &all, err) < 0))
        return -1;

    *releases = (struct releases){0};
    vec_each (release, &all)
        if (version_starts(&release->version, start))
            *vec_add(resolver->arena, releases) = *release;
    return releases->count ? 0 : no_release(resolver, start, &all, err);
}

void releases_read_ahead(const struct resolver *resolver, const struct release *releases, size_t count)
{
    VEC(const struct wheel *) wheels = {0};
    for (size_t i = 0; i < count; i++)
        if (releases[i].wheel)
            *vec_add(resolver->arena, &wheels) = releases[i].wheel;
    if (wheels.count)
        index_load_metadata(resolver->index, wheels.items, wheels.count);
}

const struct archive_list *release_archives(const struct resolver *resolver, const struct release *release,
                                            struct error *err)
{
    const struct archive_list *list = redist_list(resolver->redist, TOOLKIT_PRODUCT, release->label, err);
    if (!list && err->kind == ERROR_MISSING) {
        err->kind = ERROR_UNFIT;
        error_prepend(err, "there are no archives of CUDA %s", release->label);
    }
    return list;
}

static int read_pins(const struct resolver *resolver, struct release *release, struct error *err)
{
    struct project_requirements *pins = arena_new(resolver->arena, struct project_requirements);
    const char *text = index_metadata(resolver->index, release->wheel, err);
    if (!text || metadata_requirements(resolver->arena, text, resolver->platform, pins, err) < 0)
        return error_wrap(err, "cannot tell what CUDA %s holds", release->label);
    release->pins = pins;
    return 0;
}

/* A pin is "==X.*", or a range that lets later releases in, and whose floor is this release's own. */
int release_version(const struct resolver *resolver, struct release *release,
                    const struct component *component, struct version *version, struct error *err)
{
    *version = (struct version){0};
    if (release->kind == RELEASE_ARCHIVES) {
        struct archive_file file;
        const struct archive_list *list = release_archives(resolver, release, err);
        int found = list ? redist_find(resolver->redist, list, component, resolver->platform, release->major,
                                       &file, err)
                         : -1;
        return found > 0 ? version_parse(file.version, version) : found;
    }
    if (release->kind != RELEASE_WHEELS)
        return 0;
    if (!release->pins && read_pins(resolver, release, err) < 0)
        return -1;
    vec_each (pin, release->pins) {
        struct version floor =
            text_equal(pin->project, component->wheel) ? range_floor(resolver->arena, pin->range) : *version;
        if (version_compare(&floor, version) > 0)
            *version = floor;
    }
    return version->count > 0;
}
