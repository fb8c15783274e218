#include "store/store.h"

#include "base/sha256.h"
#include "os/lease.h"

#include <string.h>
#include <time.h>

/* Tells backup programs to pass the folder over. */
#define CACHE_TAG "Signature: 8a477f597d28d172789f06886806bc55\n# cudastrap's cache; it is safe to delete.\n"
#define ABANDONED_AFTER (24 * 3600L)

int store_locate(struct arena *arena, const char *folder, const struct events *events, struct store *store,
                 struct error *err)
{
    const char *home = folder ? NULL : os_cache_home(arena);
    if (!folder && !home) {
        error_format(err, ERROR_FAILED, "there is no home folder to keep a cache in");
        return error_hint(err,
                          "name a folder with --cache-dir; 'install' can also do without, by --no-cache");
    }
    const char *root = os_absolute(arena, folder ? folder : path_join(arena, home, "cudastrap"), err);
    if (!root)
        return error_wrap(err, "cannot use the cache");
    const char *top = path_join(arena, root, "cudastrap-" STORE_VERSION);
    *store = (struct store){
        .root = root,
        .entries = path_join(arena, top, "entries"),
        .parts = path_join(arena, top, "parts"),
        .staging = path_join(arena, top, "staging"),
        .partial = path_join(arena, top, "partial"),
        .locks = path_join(arena, top, "locks"),
        .pages = path_join(arena, top, "pages"),
        .events = events,
    };
    return 0;
}

static int lock_all(struct arena *arena, const struct store *store, unsigned flags, struct error *err)
{
    return file_lock(arena, path_join(arena, store->locks, "all"), flags, "the cache", store->events, err);
}

int store_lock_exclusive(struct arena *arena, const struct store *store, struct error *err)
{
    return lock_all(arena, store, OS_LOCK_EXCLUSIVE | OS_LOCK_WAIT, err);
}

/* A staging folder is named after its archive's lock, which its owner holds. */
static void sweep_staged(const struct store *store, const char *name)
{
    struct arena held = {0};
    struct error ignored;
    const char *lock = path_join(&held, store->locks, arena_slice(&held, name, strcspn(name, ".")));
    int locked = file_lock(&held, lock, OS_LOCK_EXCLUSIVE, "", store->events, &ignored);
    struct os_stat lease = {0};
    os_lstat(arena_printf(&held, "%s" LEASE_SUFFIX, lock), &lease);
    if (locked > 0 || (locked == 0 && lease.mtime < time(NULL) - ABANDONED_AFTER))
        tree_remove(path_join(&held, store->staging, name), &ignored);
    arena_free(&held);
}

static bool is_temporary(struct arena *arena, const char *name)
{
    return text_match("*.*.tmp", name) && sha256_is_hex(arena_slice(arena, name, strcspn(name, ".")));
}

/* Losing a page that is being saved costs its writer nothing but the caching. */
void store_sweep(const struct store *store)
{
    struct arena arena = {0};
    struct strings names = folder_names(&arena, store->staging);
    struct error ignored;
    vec_each (name, &names)
        if (is_temporary(&arena, *name))
            sweep_staged(store, *name);
    names = folder_names(&arena, store->pages);
    vec_each (name, &names)
        if (is_temporary(&arena, *name))
            os_remove(path_join(&arena, store->pages, *name), &ignored);
    arena_free(&arena);
}

bool store_hold(struct arena *arena, const struct store *store)
{
    struct error ignored;
    return lock_all(arena, store, OS_LOCK_SHARED | OS_LOCK_WAIT, &ignored) >= 0;
}

int store_open(struct arena *arena, const struct store *store, struct error *err)
{
    const char *const folders[] = {store->locks, store->entries, store->staging, store->partial};
    struct error ignored;
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(folders) && status == 0; i++)
        status = folder_make(folders[i], err);
    if (status < 0 || lock_all(arena, store, OS_LOCK_SHARED | OS_LOCK_WAIT, err) < 0) {
        error_advise(err, "name another folder with --cache-dir, or use --no-cache");
        return error_wrap(err, "cannot use the cache '%s'", store->root);
    }
    file_create(path_join(arena, path_parent(arena, store->entries), "CACHEDIR.TAG"), CACHE_TAG,
                strlen(CACHE_TAG), &ignored);
    store_sweep(store);
    return 0;
}

static const char *note_path(struct arena *arena, const struct store *store, const char *url)
{
    char name[SHA256_HEX_SIZE];
    const char *key = arena_printf(arena, "digest of %s", url);
    sha256_of(key, strlen(key), name);
    return path_join(arena, store->pages, name);
}

void store_note_digest(struct arena *arena, const struct store *store, const char *url, const char *sha256)
{
    struct error ignored;
    file_replace(note_path(arena, store, url), sha256, strlen(sha256), &ignored);
}

const char *store_recall_digest(struct arena *arena, const struct store *store, const char *url)
{
    struct error ignored;
    const char *digest = file_read(arena, note_path(arena, store, url), SHA256_HEX_SIZE, NULL, &ignored);
    return digest && sha256_is_hex(digest) ? digest : NULL;
}
