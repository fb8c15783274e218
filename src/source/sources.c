#include "source/sources.h"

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
                  .named_url = settings->index_url,
                  .folder = settings->folder},
        .redist = {.arena = arena,
                   .pages = &self->pages,
                   .named_url = settings->archive_url,
                   .folder = settings->folder},
    };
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
