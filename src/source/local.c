#include "source/local.h"

#include "net/page_cache.h"
#include "net/url.h"
#include "os/files.h"
#include "python/installer.h"
#include "source/index_page.h"

#include <string.h>

static void add_file(struct arena *arena, const char *path, struct wheels *wheels)
{
    struct wheel wheel = {.file_name = path_name(path)};
    if (wheel_parse_name(arena, &wheel)) {
        wheel.link = url_from_path(arena, path);
        *vec_add(arena, wheels) = wheel;
    }
}

static void add_files(struct arena *arena, const char *folder, struct wheels *wheels)
{
    struct strings names = folder_names(arena, folder);
    vec_each (name, &names)
        add_file(arena, path_join(arena, folder, *name), wheels);
}

/* NULL if the file is not there. */
static const char *follow_link(struct arena *arena, const char *folder, const char *link)
{
    if (url_is_http(link))
        return url_resolve(arena, link, link);
    link = arena_slice(arena, link, strcspn(link, "?#"));
    const char *path = url_to_path(arena, link);
    if (!path)
        path = path_resolve(arena, folder, url_decode(arena, link));
    bool foreign = path_is_share(path) && !path_is_share(folder); /* Windows would sign in to it */
    return !foreign && os_stat(path, NULL) == OS_FILE ? url_from_path(arena, path) : NULL;
}

static void add_links(struct arena *arena, const char *path, struct wheels *wheels)
{
    struct wheels listed = {0};
    struct error ignored;
    size_t length;
    const char *page = file_read(arena, path, PAGE_LIMIT, &length, &ignored);
    if (page)
        index_page_parse(arena, url_from_path(arena, path), "text/html", page, length, &listed, &ignored);
    vec_each (wheel, &listed) {
        wheel->base = NULL;
        if ((wheel->link = follow_link(arena, path_parent(arena, path), wheel->link)))
            *vec_add(arena, wheels) = *wheel;
    }
}

void local_wheels(struct arena *arena, const char *path, const char *project, struct wheels *wheels)
{
    if (os_stat(path, NULL) == OS_FILE) {
        (text_ends(path, ".whl") ? add_file : add_links)(arena, path, wheels);
        return;
    }
    const char *folder = path_join(arena, path, project);
    add_links(arena, path_join(arena, folder, MIRROR_PAGE), wheels);
    add_files(arena, path, wheels);
    add_files(arena, folder, wheels);
}
