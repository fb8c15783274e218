#include "ops/ops.h"

int session_open(struct session *session, const struct session_settings *settings, struct error *err)
{
    struct store *store = settings->no_cache ? NULL : arena_new(session->arena, struct store);
    if (store && store_locate(session->arena, settings->cache_folder, session->events, store, err) < 0)
        return -1;
    session->store = store;
    session->sources = sources_open(session->arena, session->catalog, session->events, &settings->sources,
                                    store ? store->pages : NULL);
    return 0;
}
