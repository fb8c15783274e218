#include "watch/record.h"

#include "app/scan.h"
#include "watch/origin.h"

#include <stdio.h>

struct process {
    size_t number;
    size_t search; /* one more than the index of the sighting that is under way, or 0 */
};

struct recorder {
    struct arena *arena;
    struct recording *recording;
    struct loader loader;
    struct map processes, files;
    size_t started;
    VEC(struct watch_event) searches; /* one for each sighting */
};

/* The system uses a number again, and so does exec. */
static struct process *process_of(struct recorder *self, long id, bool starting)
{
    char key[32];
    snprintf(key, sizeof(key), "%ld", id);
    struct process *process = map_get(&self->processes, key);
    if (!process) {
        process = arena_new(self->arena, struct process);
        map_add(self->arena, &self->processes, arena_copy(self->arena, key), process);
    }
    if (starting || !process->number)
        *process = (struct process){.number = ++self->started};
    return process;
}

/* Returns a copy of the path that lasts. */
static const char *note_file(struct recorder *self, const char *path)
{
    const char *kept = map_get(&self->files, path);
    if (!kept) {
        kept = arena_copy(self->arena, path);
        map_add(self->arena, &self->files, kept, kept);
        strings_add(self->arena, &self->recording->files, kept);
    }
    return kept;
}

/* ---- Linux ---- */

static void note_search(struct recorder *self, struct process *process, const struct watch_event *event)
{
    struct arena *arena = self->arena;
    struct watch_event *search = vec_add(arena, &self->searches);
    search->name = arena_copy(arena, event->name);
    vec_each (folder, &event->library_path)
        strings_add(arena, &search->library_path, arena_copy(arena, *folder));
    vec_each (asker, &event->askers)
        strings_add(arena, &search->askers, note_file(self, *asker));
    *vec_add(arena, &self->recording->sightings) = (struct sighting){
        .name = path_name(search->name), .asked_by = search->askers.items[0], .process = process->number};
    process->search = self->searches.count;
}

/* A loader holds its lock from a search to its load, so a load belongs to its process's last search. */
static const char *hear(void *context, struct arena *arena, const struct watch_event *event)
{
    struct recorder *self = context;
    struct process *process = process_of(self, event->process, event->step == WATCH_START);
    (void)arena;
    if (event->step == WATCH_START) {
        self->recording->watched |= event->of_command;
        note_file(self, event->program);
    } else if (event->step == WATCH_SEARCH) {
        note_search(self, process, event);
    } else if (process->search) {
        self->recording->sightings.items[process->search - 1].path = note_file(self, event->name);
        process->search = 0;
    }
    return ANSWER_GO_ON;
}

static void explain(struct recorder *self, struct sighting *sighting, const struct watch_event *search)
{
    struct loader *loader = &self->loader;
    if (sighting->path && !loader_is_driver(loader, sighting->name) &&
        !scan_matches(self->arena, loader->catalog, sighting->name).count)
        return;
    loader->path = search->library_path;
    struct reach reach = {.event = search, .asker = reach_askers(loader, &search->askers)};
    sighting->linked = reach_asker_links(&reach);
    sighting->at_start = reach_is_linked(&reach);
    sighting->copies = loader_search(loader, search->name, reach.asker, !sighting->linked);
}

static int record_by_auditor(struct recorder *self, const struct record_order *order,
                             const struct os_command *command, struct error *err)
{
    struct recording *recording = self->recording;
    struct watch watch;
    if (watch_open(self->arena, order->events, NULL, command, &watch, err) < 0 ||
        watch_run(self->arena, &watch, (struct watcher){.hear = hear, .context = self},
                  order->output_to_errors, &recording->result, err) < 0)
        return -1;
    recording->sees_misses = true;
    recording->outlived = os_has_survivors(watch.listener, watch.mark);
    for (size_t i = 0; i < self->searches.count; i++)
        explain(self, &recording->sightings.items[i], &self->searches.items[i]);
    return 0;
}

/* ---- Windows ---- */

static int record_by_debugger(struct recorder *self, const struct record_order *order,
                              const struct os_command *command, struct error *err)
{
    struct recording *recording = self->recording;
    struct os_loads loads = {0};
    if (os_debug(self->arena, command, order->output_to_errors, &loads, &recording->result, err) < 0)
        return -1;
    recording->watched = true;
    vec_each (load, &loads) {
        const struct process *process = process_of(self, load->process, !load->path);
        const char *program = note_file(self, load->program);
        if (load->path)
            *vec_add(self->arena, &recording->sightings) =
                (struct sighting){.name = path_name(load->path),
                                  .path = note_file(self, load->path),
                                  .asked_by = program,
                                  .process = process->number};
    }
    return 0;
}

int watch_record(struct arena *arena, const struct record_order *order, struct recording *recording,
                 struct error *err)
{
    struct recorder *self = arena_new(arena, struct recorder);
    struct strings words = {0};
    *self = (struct recorder){.arena = arena, .recording = recording};
    *recording = (struct recording){.command = order->command};
    loader_init(arena, order->catalog, os_platform(), &self->loader);
    vec_each (word, &order->command)
        strings_add(arena, &words, *word);
    strings_add(arena, &words, NULL);
    struct os_command command = {.argv = words.items};
    return os_platform()->windows ? record_by_debugger(self, order, &command, err)
                                  : record_by_auditor(self, order, &command, err);
}
