/* Finds a known archive again. */
#include "source/sources.h"

#include "net/url.h"
#include "os/os.h"

/* The folder may be flat, or a copy of NVIDIA's server. */
static const char *locate_in_folder(struct sources *sources, const char *folder,
                                    const struct package *package, struct error *err)
{
    struct arena *arena = sources->arena;
    const char *name = url_file_name(arena, package->url);
    const char *path = path_join(arena, folder, package_mirror_path(arena, package));
    if (os_stat(path, NULL) != OS_FILE)
        path = path_join(arena, folder, name);
    if (os_stat(path, NULL) != OS_FILE) {
        error_format(err, ERROR_FAILED, "the folder '%s' lacks '%s'", folder, name);
        error_advise(err, "'cudastrap download' fills a folder with all that a lock file needs");
        return NULL;
    }
    path = os_absolute(arena, path, err);
    return path ? url_from_path(arena, path) : NULL;
}

/* The pages of the plan's other wheels come in the same round trip. */
static const struct wheels *offered_wheels(struct sources *sources, const struct plan *plan,
                                           const char *project, struct error *err)
{
    struct strings projects = {0};
    strings_add(sources->arena, &projects, project);
    vec_each (other, &plan->packages) {
        const struct component *variant = plan_variant(sources->catalog, plan, other);
        if (variant && other->source == SOURCE_WHEEL && !other->location)
            strings_add_once(sources->arena, &projects, variant->wheel);
    }
    return index_load(&sources->index, &projects, err) < 0 ? NULL
                                                           : index_wheels(&sources->index, project, err);
}

/* The digest says which wheel is meant. The name serves on an index that gives none. */
static const char *locate_wheel(struct sources *sources, const struct plan *plan,
                                const struct package *package, struct error *err)
{
    const struct component *variant = plan_variant(sources->catalog, plan, package);
    const char *name = url_file_name(sources->arena, package->url);
    const struct wheels *wheels =
        variant ? offered_wheels(sources, plan, variant->wheel, err) : &(struct wheels){0};
    const struct wheel *found = NULL;
    if (!wheels)
        return NULL;
    vec_each (wheel, wheels)
        if (!found && text_equal(wheel->file_name, name))
            found = wheel;
    vec_each (wheel, wheels)
        if (wheel->sha256 && text_equal(wheel->sha256, package->sha256) &&
            !(found && text_equal(found->sha256, package->sha256)))
            found = wheel;
    if (!found) {
        error_format(err, ERROR_FAILED, "%s lacks '%s'", index_describe(&sources->index), name);
        error_advise(err, "name another with --index-url, or a folder with --from");
        return NULL;
    }
    if (package_check_file_name(sources->arena, package, found->file_name, err) < 0) {
        error_prepend(err, "%s has that SHA-256 digest under another name", index_describe(&sources->index));
        return NULL;
    }
    return index_locate(&sources->index, found, err);
}

/* The recorded address serves unless the user has chosen a source other than the one that gave it. */
static bool address_serves(struct sources *sources, const struct package *package, const char *chosen_url)
{
    const char *path = url_to_path(sources->arena, package->url);
    if (sources->http.offline)
        return package_has_address(sources->arena, package);
    if (!package->index || (!path && !url_is_http(package->url)) || (path && os_stat(path, NULL) != OS_FILE))
        return false;
    return !chosen_url || text_equal(url_public(sources->arena, chosen_url), package->index);
}

const char *sources_locate(struct sources *sources, const struct plan *plan, const struct package *package,
                           struct error *err)
{
    struct index *index = &sources->index;
    struct redist *redist = &sources->redist;
    bool wheel = package->source == SOURCE_WHEEL;
    if (package->location)
        return package->location;
    if ((wheel ? index_open(index, err) : redist_open(redist, err)) < 0)
        return NULL;
    const char *folder = wheel ? index->folder : redist->folder;
    if (folder)
        return locate_in_folder(sources, folder, package, err);

    bool chosen = wheel ? index->chosen : redist->named_url != NULL;
    const char *source_url = wheel ? index->url : redist->url;
    if (address_serves(sources, package, chosen ? source_url : NULL))
        return package->url;
    if (!wheel || sources->http.offline) /* offline, the fetch names all that the cache lacks */
        return path_join(sources->arena, source_url,
                         url_encode_path(sources->arena, package_mirror_path(sources->arena, package)));
    return locate_wheel(sources, plan, package, err);
}
