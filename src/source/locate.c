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
        error_format(err, ERROR_MISSING, "the folder '%s' lacks '%s'", folder, name);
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
        error_format(err, ERROR_MISSING, "%s lacks '%s'", index_describe(&sources->index), name);
        error_advise(err, "name another with --index-url, or a folder with --from");
        return NULL;
    }
    if (package_check_file_name(sources->arena, package, found->file_name, err) < 0) {
        error_prepend(err, "%s has that SHA-256 digest under another name", index_describe(&sources->index));
        return NULL;
    }
    return index_locate(&sources->index, found, err);
}

static const char *address_at(struct sources *sources, const char *server, const struct package *package)
{
    return path_join(sources->arena, server,
                     url_encode_path(sources->arena, package_mirror_path(sources->arena, package)));
}

static bool has_lasting_address(struct sources *sources, const struct package *package)
{
    const char *path = url_to_path(sources->arena, package->url);
    return package->index && (path ? os_stat(path, NULL) == OS_FILE : url_is_http(package->url));
}

/* The recorded address serves unless the user has chosen a source other than the one that gave it. */
static bool address_serves(struct sources *sources, const struct package *package)
{
    struct arena *arena = sources->arena;
    const struct redist *redist = &sources->redist;
    if (sources->http.offline)
        return package_has_address(arena, package);
    if (!has_lasting_address(sources, package))
        return false;
    if (package->source != SOURCE_WHEEL)
        return !redist->named_url || text_equal(url_public(arena, redist->url), package->index);
    vec_each (place, &sources->index.places)
        if (place->chosen && place->url && text_equal(url_public(arena, place->url), package->index))
            return true;
    return !sources->index.chosen;
}

/* Whoever ships a lock does not know the mirror that an end user has set up for pip. */
static bool address_backs_up(struct sources *sources, const struct package *package)
{
    return package->source == SOURCE_WHEEL && package->index && !sources->index.named_url &&
           !sources->installers.no_index && !sources->http.offline && has_lasting_address(sources, package);
}

const char *sources_fallback(struct sources *sources, const struct package *package, const char *location)
{
    return address_backs_up(sources, package) &&
                   !text_equal(url_public(sources->arena, location), package->url)
               ? package->url
               : NULL;
}

static const char *locate_wheel_anywhere(struct sources *sources, const struct plan *plan,
                                         const struct package *package, struct error *err)
{
    const char *url = locate_wheel(sources, plan, package, err);
    if (url || !address_backs_up(sources, package))
        return url;
    events_say(sources->events, EVENT_NOTE, "%s: using its recorded address, %s", error_cause(err),
               url_shown(sources->arena, package->url));
    return package->url;
}

static const char *locate(struct sources *sources, const struct plan *plan, const struct package *package,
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
    if (folder) {
        struct error unlisted;
        const char *url = locate_in_folder(sources, folder, package, err);
        return url || !wheel ? url : locate_wheel_anywhere(sources, plan, package, &unlisted);
    }
    if (address_serves(sources, package))
        return package->url;
    if (!wheel)
        return address_at(sources, redist->url, package);
    const char *url = locate_wheel_anywhere(sources, plan, package, err);
    /* Offline, the fetch names all that the cache lacks. */
    return url || !sources->http.offline ? url : address_at(sources, index->url, package);
}

const char *sources_locate(struct sources *sources, const struct plan *plan, const struct package *package,
                           struct error *err)
{
    const char *url = locate(sources, plan, package, err);
    if (!url || package->source == SOURCE_WHEEL || !sources->no_archives || !url_is_http(url))
        return url;
    http_forbid(sources->no_archives, err);
    return NULL;
}
