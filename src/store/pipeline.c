#include "store/pipeline.h"

#include "net/url.h"
#include "store/parts.h"
#include "store/space.h"

#include <stdatomic.h>

/* For the rings of all lanes together. It also bounds what a killed run has to fetch again. */
#define MEMORY_BUDGET (56 * MIB)
#define SMALLEST_WINDOW (2 * MIB)
/* A local file has no latency to hide, and a small ring stays in the CPU's cache. */
#define LOCAL_WINDOW (4 * MIB)
/* xz is too slow to use more, and needs memory for its dictionary. */
#define XZ_WINDOW (12 * MIB)
#define FEWEST_LANES 4
#define MOST_LANES 8

struct queue {
    VEC(struct fetch *) fetches; /* largest first */
    _Atomic size_t taken;
    _Atomic bool stop;
};

struct worker {
    struct lane lane;
    struct queue *queue;
    size_t first; /* its ring is sized for this fetch, and later ones are smaller */
    struct os_thread *thread;
    bool failed;
    struct error error;
};

static void work(void *context)
{
    struct worker *worker = context;
    struct queue *queue = worker->queue;
    for (size_t i = worker->first; i < queue->fetches.count && !queue->stop;
         i = atomic_fetch_add(&queue->taken, 1))
        if (fetch_run(&worker->lane, queue->fetches.items[i], &worker->error) < 0)
            queue->stop = worker->failed = true;
}

static size_t ring_size(const struct queue *queue, size_t lane, size_t lanes)
{
    const struct fetch *first = queue->fetches.items[lane];
    double total = 0;
    for (size_t i = 0; i < lanes; i++)
        total += (double)fetch_bytes(queue->fetches.items[i]) + 1;
    if (!url_is_http(first->url))
        return LOCAL_WINDOW;
    double share =
        (double)(MEMORY_BUDGET - lanes * SMALLEST_WINDOW) * ((double)fetch_bytes(first) + 1) / total;
    size_t size = SMALLEST_WINDOW + (size_t)share / MIB * MIB;
    return text_ends(first->url, ".xz") ? MIN_OF(size, XZ_WINDOW) : size;
}

static int run_queue(struct arena *arena, const struct store *store, const struct http *http,
                     struct queue *queue, struct error *err)
{
    size_t lanes = MIN_OF(queue->fetches.count, MIN_OF(MAX_OF(os_cpu_count(), FEWEST_LANES), MOST_LANES));
    struct worker *workers = arena_array(arena, struct worker, lanes);
    struct arena rings = {0};
    queue->taken = lanes;
    for (size_t i = 0; i < lanes; i++) {
        struct worker *worker = &workers[i];
        size_t capacity = ring_size(queue, i, lanes);
        *worker = (struct worker){
            .lane = {.arena = arena_child(arena),
                     .store = store,
                     .http = http,
                     .ring = ring_new(&rings, capacity),
                     .capacity = capacity,
                     .stop = &queue->stop},
            .queue = queue,
            .first = i,
        };
    }
    for (size_t i = 0; i < lanes; i++) /* only now, as a worker changes the sizes that the rings came from */
        if (!(workers[i].thread = os_thread_start(work, &workers[i], err)))
            queue->stop = true;
    for (size_t i = 0; i < lanes; i++) {
        os_thread_join(workers[i].thread);
        if (workers[i].failed && workers[i].error.kind != ERROR_CANCELLED)
            *err = workers[i].error;
    }
    arena_free(&rings);
    return queue->stop ? -1 : 0;
}

void pipeline_find_sizes(struct arena *arena, struct http *http, struct fetch *fetches, size_t count)
{
    struct http_request *requests = arena_array(arena, struct http_request, count);
    struct fetch **asking = arena_array(arena, struct fetch *, count);
    size_t asked = 0;
    for (struct fetch *fetch = fetches; fetch < fetches + count; fetch++) {
        const char *path = url_to_path(arena, fetch->url);
        struct os_stat stat;
        if (fetch->stored || fetch->size)
            continue;
        if (path && os_stat(path, &stat) == OS_FILE) {
            fetch->size = stat.size;
        } else if (!path) {
            asking[asked] = fetch;
            requests[asked++].url = fetch->url;
        }
    }
    http_get_all(http, requests, asked);
    for (size_t i = 0; i < asked; i++)
        asking[i]->size = requests[i].size;
}

static int largest_first(const void *a, const void *b)
{
    uint64_t first = fetch_bytes(*(struct fetch *const *)a), second = fetch_bytes(*(struct fetch *const *)b);
    return (first < second) - (first > second);
}

static int start_network(struct arena *arena, struct http *http, const struct queue *queue, struct error *err)
{
    struct strings remote = {0};
    vec_each (fetch, &queue->fetches)
        if (url_is_http((*fetch)->url))
            strings_add(arena, &remote, (*fetch)->label);
    if (remote.count && http_start(http, err) < 0)
        return error_wrap(err, "cannot get %s", strings_join(arena, &remote, ", "));
    return 0;
}

static int announce(struct arena *arena, const struct store *store, const struct queue *queue,
                    struct error *err)
{
    const struct fetch *first = queue->fetches.items[0];
    uint64_t total = 0;
    vec_each (fetch, &queue->fetches) {
        events_send(store->events, &(struct event){.kind = EVENT_QUEUED,
                                                   .text = (*fetch)->label,
                                                   .done = 0,
                                                   .total = fetch_bytes(*fetch)});
        total += fetch_bytes(*fetch);
    }
    events_send(store->events, &(struct event){.kind = EVENT_STARTING,
                                               .text = text_count(arena, queue->fetches.count, "file"),
                                               .done = 0,
                                               .total = total});
    if (first->destination)
        return space_check_packed(arena, path_parent(arena, first->destination), total, err);
    return first->prefix ? space_check_unpacked(arena, store, first->prefix, total, err) : 0;
}

/* Two components may share an archive. One that wants all of it goes first, or else the first of them. */
static const struct fetch *leader_of(const struct fetch *fetches, size_t count, const struct fetch *fetch)
{
    const struct fetch *leader = fetch;
    for (const struct fetch *twin = fetches; twin < fetches + count; twin++)
        if (text_equal(twin->url, fetch->url) &&
            (twin->selection.sparse == leader->selection.sparse ? twin < leader : leader->selection.sparse))
            leader = twin;
    return leader;
}

/* Those that share a leader's archive wait for the next round, and are most likely served by then. */
static void fill_queue(struct arena *arena, const struct store *store, struct fetch *fetches, size_t count,
                       struct queue *queue)
{
    for (struct fetch *fetch = fetches; fetch < fetches + count; fetch++) {
        const struct fetch *twin = leader_of(fetches, count, fetch);
        if (twin != fetch && twin->stored && !fetch->stored) {
            fetch->sha256 = fetch->sha256 ? fetch->sha256 : twin->sha256;
            fetch->size = twin->size;
            fetch_look_up(arena, store, fetch);
        }
        if (!fetch->stored && (twin == fetch || twin->stored))
            *vec_add(arena, &queue->fetches) = fetch;
    }
}

void pipeline_foresee(struct arena *arena, const struct store *store, struct http *http,
                      struct fetch *fetches, size_t count)
{
    struct queue queue = {0};
    struct error ignored;
    fill_queue(arena, store, fetches, count, &queue);
    if (start_network(arena, http, &queue, &ignored) < 0)
        return;
    pipeline_find_sizes(arena, http, fetches, count);
    parts_plan(arena, store, http, queue.fetches.items, queue.fetches.count);
}

int pipeline_run(struct arena *arena, struct arena *held, const struct store *store, struct http *http,
                 struct fetch *fetches, size_t count, struct error *err)
{
    for (;;) {
        struct queue queue = {0};
        fill_queue(arena, store, fetches, count, &queue);
        if (!queue.fetches.count) {
            store_sweep(store);
            return 0;
        }
        if (start_network(arena, http, &queue, err) < 0 || store_open(held, store, err) < 0)
            return -1;
        pipeline_find_sizes(arena, http, fetches, count);
        parts_plan(arena, store, http, queue.fetches.items, queue.fetches.count);
        vec_sort(&queue.fetches, largest_first);
        if (announce(arena, store, &queue, err) < 0 || run_queue(arena, store, http, &queue, err) < 0)
            return -1;
    }
}
