#include "os/lease.h"

#include <inttypes.h>
#include <string.h>

#define TICK 0.02
#define TICKS_PER_BEAT 50
#define SECONDS_TO_LAPSE 10
#define MOST_REMAKINGS 100 /* of the folder; they would never end if the lock were a dangling symlink */
#define TAKEOVER_SUFFIX ".takeover"

struct lease {
    const char *path, *token;
    struct os_file *file;
    struct os_thread *thread;
    _Atomic bool released;
};

/* A change of content is seen across machines whose clocks disagree. */
static void beat(void *context)
{
    struct lease *lease = context;
    struct error ignored;
    for (unsigned tick = 1; !lease->released; tick++) {
        if (tick % TICKS_PER_BEAT == 0 && os_write(lease->file, ".", 1, &ignored) == 0)
            os_sync(lease->file, &ignored);
        os_sleep(TICK);
    }
}

static const char *content_of(struct arena *arena, const char *path)
{
    struct error ignored;
    const char *text = file_read(arena, path, MIB, NULL, &ignored);
    return text ? text : "";
}

/* A holder that was suspended for long may find another's lease in its place. */
static void release(void *context)
{
    struct lease *lease = context;
    struct arena arena = {0};
    struct error ignored;
    lease->released = true;
    os_thread_join(lease->thread);
    os_close(lease->file, NULL);
    if (!lease->thread || text_starts(content_of(&arena, lease->path), lease->token))
        os_remove(lease->path, &ignored);
    arena_free(&arena);
}

/* NULL if the file is absent. The time tells a lease that never got its token from a new one. */
static const char *state_of(struct arena *arena, const char *path)
{
    struct os_stat stat;
    if (os_lstat(path, &stat) == OS_MISSING)
        return NULL;
    return arena_printf(arena, "%" PRId64 " %s", stat.mtime, content_of(arena, path));
}

static int await_change(const char *path, struct error *err);

/* Waiters that began together find a lease dead together, and the slower would remove the new lease of the
 * quicker. So only the one that makes a second file may remove it, after another look. If that one dies, the
 * second file lapses as a lease does. */
static int remove_lapsed(struct arena *arena, const char *path, const char *state, struct error *err)
{
    const char *guard = arena_printf(arena, "%s" TAKEOVER_SUFFIX, path);
    struct error ignored;
    int status = 0;
    while (status == 0 && text_equal(state_of(arena, path), state)) {
        if (file_create(guard, "", 0, err) < 0) {
            status = err->kind == ERROR_EXISTS ? await_change(guard, err) : -1;
            continue;
        }
        if (text_equal(state_of(arena, path), state))
            status = os_remove(path, err);
        os_remove(guard, &ignored);
    }
    return status;
}

/* Returns when the file has changed or gone. If it does neither in time, it is removed. */
static int await_change(const char *path, struct error *err)
{
    struct arena arena = {0};
    const char *first = state_of(&arena, path);
    double deadline = os_clock() + SECONDS_TO_LAPSE;
    bool still = first != NULL;
    while (still && os_clock() < deadline) {
        os_sleep(TICK);
        still = text_equal(state_of(&arena, path), first);
    }
    int status = still ? remove_lapsed(&arena, path, first, err) : 0;
    arena_free(&arena);
    return status;
}

static int take_lease(struct arena *arena, const char *path, struct error *err)
{
    struct lease *lease = arena_new(arena, struct lease);
    *lease =
        (struct lease){.path = path, .token = path_unique(arena, ""), .file = os_open(path, OS_CREATE, err)};
    if (!lease->file)
        return -1;
    arena_defer(arena, release, lease);
    if (os_write(lease->file, lease->token, strlen(lease->token), err) < 0)
        return -1;
    return (lease->thread = os_thread_start(beat, lease, err)) ? 0 : -1;
}

int lock_or_lease(struct arena *arena, const char *path, const char *what, const struct events *events,
                  struct error *err)
{
    const char *lease = arena_printf(arena, "%s" LEASE_SUFFIX, path), *folder = path_parent(arena, path);
    struct arena *held = arena_child(arena);
    bool said = false;
    for (unsigned remade = 0;;) {
        int locked = file_lock(held, path, OS_LOCK_EXCLUSIVE | OS_LOCK_WAIT, what, events, err);
        if (locked > 0 ? os_lstat(lease, NULL) == OS_MISSING
                       : locked == 0 && take_lease(held, lease, err) == 0)
            return 0;
        arena_free(held);

        if (locked > 0 || (locked == 0 && err->kind == ERROR_EXISTS)) {
            if (!said)
                events_say(events, EVENT_NOTE, WAITING_FOR, what);
            said = true;
            if (await_change(lease, err) < 0)
                return -1;
        } else if (err->kind != ERROR_MISSING || remade++ == MOST_REMAKINGS || folder_make(folder, err) < 0) {
            return -1;
        }
    }
}
