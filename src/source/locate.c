/* Finds a known archive again. */
#include "resolve/resolve.h"

#include "net/url.h"
#include "os/os.h"

/* The folder may be flat, or a copy of NVIDIA's server. */
static int locate_in_folder(const struct resolver *resolver, const char *folder, struct package *package,
                            struct error *err)
{
    struct arena *arena = resolver->arena;
    const char *name = url_file_name(arena, package->url);
    const char *path = path_join(arena, folder, package_mirror_path(arena, package));
    if (os_stat(path, NULL) != OS_FILE)
        path = path_join(arena, folder, name);
    if (os_stat(path, NULL) != OS_FILE) {
        error_format(err, ERROR_FAILED, "the folder '%s' lacks '%s'", folder, name);
        return error_hint(err, "'cudastrap download' fills a folder with all that a lock file needs");
    }
    if (!(path = os_absolute(arena, path, err)))
        return -1;
    package->location = url_from_path(arena, path);
    return 0;
}

/* The pages of the plan's other wheels come in the same round trip. */
static const struct wheels *offered_wheels(const struct resolver *resolver, const struct plan *plan,
                                           const char *project, struct error *err)
{
    struct strings projects = {0};
    strings_add(resolver->arena, &projects, project);
    vec_each (other, &plan->packages) {
        const struct component *variant = plan_variant(resolver->catalog, plan, other);
        if (variant && other->source == SOURCE_WHEEL && !other->location)
            strings_add_once(resolver->arena, &projects, variant->wheel);
    }
    return index_load(resolver->index, &projects, err) < 0 ? NULL
                                                           : index_wheels(resolver->index, project, err);
}

/* The digest says which wheel is meant. The name serves on an index that gives none. */
static int locate_wheel(const struct resolver *resolver, const struct plan *plan, struct package *package,
                        struct error *err)
{
    const struct component *variant = plan_variant(resolver->catalog, plan, package);
    const char *name = url_file_name(resolver->arena, package->url);
    const struct wheels *wheels =
        variant ? offered_wheels(resolver, plan, variant->wheel, err) : &(struct wheels){0};
    const struct wheel *found = NULL;
    if (!wheels)
        return -1;
    vec_each (wheel, wheels)
        if (!found && text_equal(wheel->file_name, name))
            found = wheel;
    vec_each (wheel, wheels)
        if (wheel->sha256 && text_equal(wheel->sha256, package->sha256) &&
            !(found && text_equal(found->sha256, package->sha256)))
            found = wheel;
    if (!found) {
        error_format(err, ERROR_FAILED, "%s lacks '%s'", index_describe(resolver->index), name);
        return error_hint(err, "name another with --index-url, or a folder with --from");
    }
    if (package_check_file_name(resolver->arena, package, found->file_name, err) < 0)
        return error_wrap(err, "%s has that SHA-256 digest under another name",
                          index_describe(resolver->index));
    return (package->location = index_locate(resolver->index, found, err)) ? 0 : -1;
}

/* The recorded address serves unless the user has chosen a source other than the one that gave it. */
static bool address_serves(const struct resolver *resolver, const struct package *package,
                           const char *chosen_url)
{
    const char *path = url_to_path(resolver->arena, package->url);
    if (resolver->index->pages->http->offline)
        return package_has_address(resolver->arena, package);
    if (!package->index || (!path && !url_is_http(package->url)) || (path && os_stat(path, NULL) != OS_FILE))
        return false;
    return !chosen_url || text_equal(url_public(resolver->arena, chosen_url), package->index);
}

int resolve_location(const struct resolver *resolver, const struct plan *plan, struct package *package,
                     struct error *err)
{
    struct index *index = resolver->index;
    struct redist *redist = resolver->redist;
    bool wheel = package->source == SOURCE_WHEEL;
    if (package->location)
        return 0;
    if ((wheel ? index_open(index, err) : redist_open(redist, err)) < 0)
        return -1;
    const char *folder = wheel ? index->folder : redist->folder;
    if (folder)
        return locate_in_folder(resolver, folder, package, err);

    bool chosen = wheel ? index->chosen : redist->named_url != NULL;
    const char *source_url = wheel ? index->url : redist->url;
    if (address_serves(resolver, package, chosen ? source_url : NULL))
        package->location = package->url;
    else if (!wheel || index->pages->http->offline) /* offline, the fetch names all that the cache lacks */
        package->location =
            path_join(resolver->arena, source_url,
                      url_encode_path(resolver->arena, package_mirror_path(resolver->arena, package)));
    return package->location ? 0 : locate_wheel(resolver, plan, package, err);
}
