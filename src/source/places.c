#include "source/places.h"

#include "net/url.h"
#include "os/files.h"
#include "python/pip_config.h"
#include "python/uv_config.h"

#include <string.h>

struct installers installers_load(struct arena *arena)
{
    struct installers self = {0};
    struct error *err = arena_new(arena, struct error);
    if (uv_config_load(arena, &self.uv, err) < 0)
        self.error = err;
    if (pip_config_load(arena, &self.pip, err) < 0)
        self.error = err;
    self.no_index = self.pip.no_index ? self.pip.no_index : self.uv.no_index;
    return self;
}

static void add_optional(struct arena *arena, struct wheel_places *places,
                         const struct wheel_sources *sources)
{
    vec_each (source, sources)
        *vec_add(arena, places) = (struct wheel_place){.source = *source, .chosen = true, .optional = true};
}

/* Where each installer names an index, one of them works. pip's is asked first. */
static void add_indexes(struct arena *arena, struct wheel_places *places, const struct installers *installers,
                        const char *locked_url)
{
    const struct installer_settings *pip = &installers->pip, *uv = &installers->uv;
    enum place_use use = pip->index.address ? ASK_IF_FAILING : ASK_ALWAYS;
    if (pip->index.address)
        *vec_add(arena, places) = (struct wheel_place){.source = pip->index, .chosen = true};
    vec_each (source, &uv->extra_indexes) {
        *vec_add(arena, places) = (struct wheel_place){.source = *source, .use = use, .chosen = true};
        use = uv->best_match ? ASK_ALWAYS : ASK_IF_LACKING;
    }
    if (uv->index.address) {
        *vec_add(arena, places) = (struct wheel_place){.source = uv->index, .use = use, .chosen = true};
    } else if (!pip->index.address) {
        *vec_add(arena, places) =
            (struct wheel_place){.source.address = locked_url ? locked_url : NVIDIA_INDEX, .use = use};
        if (!locked_url)
            *vec_add(arena, places) = (struct wheel_place){.use = ASK_IF_FAILING};
    }
    add_optional(arena, places, &pip->extra_indexes);
}

struct wheel_places places_of(struct arena *arena, const struct installers *installers,
                              const char *locked_url)
{
    struct wheel_places places = {0};
    add_optional(arena, &places, &installers->pip.find_links);
    add_optional(arena, &places, &installers->uv.find_links);
    if (!installers->no_index)
        add_indexes(arena, &places, installers, locked_url);
    if (places.count == 1)
        places.items[0].optional = false;
    return places;
}

const char *place_path(struct arena *arena, const struct wheel_source *source)
{
    const char *address = source->address;
    if (url_resembles(address))
        return url_to_path(arena, address);
    return source->flat || os_stat(address, NULL) == OS_FOLDER ? address : NULL;
}

int place_blame(const struct wheel_place *place, const char *failure, struct error *err)
{
    const char *setting = place->source.setting;
    return setting ? error_wrap(err, "%s, which %s names", failure, setting) : error_wrap(err, "%s", failure);
}

int place_open(struct wheel_place *place, struct http *http, struct error *err)
{
    struct arena *arena = http->arena;
    const struct wheel_source *source = &place->source;
    const char *url;
    if (place->url)
        return 0;
    if (place->folder || (place->folder = place_path(arena, source))) {
        struct strings names;
        const char *path = os_absolute(arena, place->folder, err);
        if (!path ||
            (!(source->flat && os_stat(path, NULL) == OS_FILE) && os_list(arena, path, &names, err) < 0))
            return place_blame(place, arena_printf(arena, "cannot install from '%s'", place->folder), err);
        place->url = url_from_path(arena, path);
        return 0;
    }
    if (!(url = http_adopt_url(http, source->address, place->chosen && !source->project_file, err)))
        return place_blame(place, "cannot use the index", err);
    if (source->user || source->password)
        http_give_login(http, url, source->user, source->password);
    size_t length = strlen(url);
    while (url[length - 1] == '/' && !source->flat)
        length--;
    place->url = arena_slice(arena, url, length);
    return 0;
}

const char *place_describe(struct arena *arena, const struct wheel_place *place)
{
    return place->folder ? arena_printf(arena, "the folder '%s'", place->folder)
                         : arena_printf(arena, "the %s '%s'", place->source.flat ? "page" : "index",
                                        url_shown_server(arena, place->url));
}
