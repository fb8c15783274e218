#include "source/sources.h"

#include "os/os.h"

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

/* How pip and uv reach their servers is how we reach ours, whoever names them. */
static void follow_network_settings(struct sources *self, const struct source_settings *settings)
{
    struct installer_settings *pip = &self->installers.pip, *uv = &self->installers.uv;
    struct http *http = &self->http;
    http->http_proxy = either(pip->http_proxy, uv->http_proxy);
    http->https_proxy = either(pip->https_proxy, uv->https_proxy);
    /* pip's proxy overrules no_proxy for pip's servers. One that is named for us alone may lie nearer. */
    http->no_proxy = pip->https_proxy && !settings->index_url ? "" : uv->no_proxy;
    http->near_url = pip->https_proxy ? settings->archive_url : NULL;
    http->extra_ca_file = pip->cert;
    http->client_cert = either(pip->client_cert, uv->client_cert);
    http->timeout = pip->timeout > uv->timeout ? pip->timeout : uv->timeout;
    if (http->client_cert && os_platform()->windows) {
        strings_add(self->arena, &pip->unfollowed,
                    "the client's certificate is not shown to servers: Windows' TLS cannot read a PEM key");
        http->client_cert = NULL;
    }
    if (uv->offline && !http->offline) {
        http->offline = true;
        http->offline_reason = uv->offline;
    }
}

/* With the index off, archives come from a find-links folder, as they would with --from, or from the cache.
 */
static void keep_archives_local(struct sources *self, const struct source_settings *settings)
{
    struct wheel_places places = places_of(self->arena, &self->installers, NULL);
    struct http *http = arena_new(self->arena, struct http);
    struct pages *pages = arena_new(self->arena, struct pages);
    self->no_archives = self->installers.no_index;
    *http = (struct http){
        .arena = self->arena, .events = self->events, .offline = true, .offline_reason = self->no_archives};
    *pages = (struct pages){.http = http, .folder = self->pages.folder};
    self->redist.pages = pages;
    vec_each (place, &places) {
        const char *path = settings->index_url ? NULL : place_path(self->arena, &place->source);
        if (path && !self->redist.folder && os_stat(path, NULL) == OS_FOLDER)
            self->redist.folder = path;
    }
}

struct sources *sources_open(struct arena *arena, const struct catalog *catalog, const struct events *events,
                             const struct source_settings *settings, const char *page_folder)
{
    struct sources *self = arena_new(arena, struct sources);
    *self = (struct sources){
        .arena = arena,
        .catalog = catalog,
        .events = events,
        .http = {.arena = arena,
                 .events = events,
                 .ca_file = settings->ca_file,
                 .offline = settings->offline || settings->folder},
        .pages = {.http = &self->http, .folder = page_folder, .refresh = settings->refresh},
        .index = {.arena = arena,
                  .pages = &self->pages,
                  .installers = &self->installers,
                  .named_url = settings->index_url,
                  .folder = settings->folder},
        .redist = {.arena = arena,
                   .pages = &self->pages,
                   .named_url = settings->archive_url,
                   .folder = settings->folder},
    };
    if (!settings->folder) {
        self->installers = installers_load(arena);
        follow_network_settings(self, settings);
    }
    if (self->installers.no_index && !settings->archive_url)
        keep_archives_local(self, settings);
    else if (!settings->index_url && !settings->archive_url)
        self->redist.unsettled = self->installers.error;
    pages_redact_old(&self->pages);
    return self;
}

bool sources_refresh(struct sources *sources)
{
    if (!sources->pages.trusted)
        return false;
    index_refresh(&sources->index);
    redist_forget(&sources->redist);
    return true;
}
