#include "cli/progress.h"

#include "base/json.h"
#include "os/os.h"

#include <string.h>

#define MOST_BARS 8
#define BAR_WIDTH 26
#define SAMPLE_SECONDS 3
#define SHORTEST_LABEL 8
/* The figures with a line's margins, with and without the speed. */
#define FIGURES_WIDTH 44
#define BRIEF_WIDTH 33

enum style { STYLE_NONE, STYLE_PLAIN, STYLE_BARS, STYLE_JSON };

/* Seconds between reports. */
static const double intervals[] = {[STYLE_PLAIN] = 10, [STYLE_BARS] = 0.1, [STYLE_JSON] = 0.1};

struct sample {
    double time;
    uint64_t done;
};

struct item {
    const char *label;
    uint64_t done, total;
    struct sample older, newer; /* the speed counts from the older; zeroed until the first bytes come */
    bool finished;
};

struct progress {
    struct os_monitor *monitor;
    struct arena *arena;
    enum style style;
    bool quiet, verbose;
    VEC(struct item) items;
    const char *doing;
    unsigned lines; /* on the screen, of bars or of `doing` */
    double reported;
};

/* Text from servers and archives must not drive the terminal. */
static void print_line(const char *start, const char *text, size_t length)
{
    struct buf line = {0};
    buf_puts(&line, start);
    for (size_t i = 0; i < length; i++)
        buf_putc(&line, (char)((unsigned char)text[i] < ' ' || text[i] == 0x7f ? '?' : text[i]));
    fprintf(stderr, "%s\n", buf_text(&line));
    buf_free(&line);
}

static void erase_bars(struct progress *self)
{
    if (self->lines)
        fprintf(stderr, "\033[%uA\033[J", self->lines);
    self->lines = 0;
}

static void show_doing(struct progress *self)
{
    if (!self->doing || self->lines)
        return;
    fprintf(stderr, "%.*s...\n", MAX_OF((int)os_terminal_width(stderr) - 4, 0), self->doing);
    self->lines = 1;
}

static int label_width(const struct progress *self)
{
    size_t width = 0;
    vec_each (item, &self->items)
        width = MAX_OF(width, strlen(item->label));
    return (int)width;
}

/* "212 MB of 553 MB, 48 MB/s, 7 s left", or if `brief` without the speed. */
static const char *figures_of(struct arena *arena, const struct item *item, bool brief)
{
    double rate = (double)(item->done - item->older.done) / MAX_OF(os_clock() - item->older.time, 0.05);
    const char *done = text_size(arena, item->done), *speed = text_size(arena, (uint64_t)rate);
    if (item->total < item->done || rate < 1)
        return arena_printf(arena, "%s, %s/s", done, speed);
    double left = (double)(item->total - item->done) / rate + 1;
    return arena_printf(arena, "%s of %s, %s%u %s left", done, text_size(arena, item->total),
                        brief ? "" : arena_printf(arena, "%s/s, ", speed),
                        (unsigned)MIN_OF(left < 120 ? left : left / 60, 9999), left < 120 ? "s" : "min");
}

/* As the terminal narrows, the bar goes, then the speed, then the end of the label. */
static void add_bar(struct arena *arena, const struct progress *self, const struct item *item,
                    struct buf *screen)
{
    static const char full[] = "==========================";
    int columns = (int)os_terminal_width(stderr) - 1, room = columns - label_width(self);
    int width = MIN_OF(room - FIGURES_WIDTH - 4, BAR_WIDTH),
        label = MIN_OF(label_width(self), MAX_OF(columns - BRIEF_WIDTH, SHORTEST_LABEL));
    int filled = item->total ? (int)(MIN_OF((double)item->done / (double)item->total, 1) * width) : 0;
    const char *bar = width < 6 ? "" : arena_printf(arena, "[%-*.*s]  ", width, filled, full);
    buf_printf(screen, "%.*s\033[K\n", columns,
               arena_printf(arena, "  %-*.*s  %s%s", label, label, item->label, bar,
                            figures_of(arena, item, room < FIGURES_WIDTH)));
}

static void show_running(struct progress *self)
{
    struct arena arena = {0};
    struct buf screen = {0};
    if (self->lines)
        buf_printf(&screen, "\033[%uA", self->lines);
    self->lines = 0;
    vec_each (item, &self->items) {
        if (!item->older.time || item->finished)
            continue;
        if (self->style == STYLE_PLAIN)
            buf_printf(&screen, "  %-*s  %s\n", label_width(self), item->label,
                       figures_of(&arena, item, false));
        else if (self->lines < MOST_BARS) {
            self->lines++;
            add_bar(&arena, self, item, &screen);
        }
    }
    fprintf(stderr, "%s%s", buf_text(&screen), self->style == STYLE_BARS ? "\033[J" : "");
    buf_free(&screen);
    arena_free(&arena);
}

static cJSON *new_event(struct arena *arena, const char *kind)
{
    cJSON *line = json_new(arena);
    json_add_string(line, "event", kind);
    return line;
}

static void print_json_message(const char *kind, const char *message, const char *hint)
{
    struct arena arena = {0};
    cJSON *line = new_event(&arena, kind);
    json_add_string(line, "message", message);
    if (*hint)
        json_add_string(line, "hint", hint);
    fprintf(stderr, "%s\n", json_print_line(&arena, line));
    arena_free(&arena);
}

/* Each line has the sums too, so that a program with one bar needs no memory. `item` may be NULL. */
static void print_json_transfer(const struct progress *self, const char *kind, const struct item *item)
{
    struct arena arena = {0};
    cJSON *line = new_event(&arena, kind);
    double done = 0, total = 0;
    vec_each (each, &self->items) {
        done += (double)each->done;
        total += (double)each->total;
    }
    if (item) {
        json_add_string(line, "name", item->label);
        cJSON_AddNumberToObject(line, "done", (double)item->done);
        cJSON_AddNumberToObject(line, "total", (double)item->total);
    }
    cJSON_AddNumberToObject(line, "all_done", done);
    cJSON_AddNumberToObject(line, "all_total", total);
    fprintf(stderr, "%s\n", json_print_line(&arena, line));
    arena_free(&arena);
}

static void show_message(struct progress *self, const struct event *event)
{
    static const char *const kinds[] = {
        [EVENT_DETAIL] = "detail", [EVENT_NOTE] = "note", [EVENT_WARNING] = "warning"};
    if ((event->kind == EVENT_DETAIL && !self->verbose) || (event->kind == EVENT_NOTE && self->quiet))
        return;
    erase_bars(self);
    if (self->style == STYLE_JSON)
        print_json_message(kinds[event->kind], event->text, "");
    else
        print_line(event->kind == EVENT_WARNING ? "warning: " : "", event->text, strlen(event->text));
}

static struct item *item_of(struct progress *self, const struct event *event)
{
    vec_each (item, &self->items)
        if (!item->finished && text_equal(item->label, event->text))
            return item;
    struct item *item = vec_add(self->arena, &self->items);
    item->label = arena_copy(self->arena, event->text);
    return item;
}

static void show_total(struct progress *self, const struct event *event)
{
    struct arena arena = {0};
    erase_bars(self);
    if (self->style == STYLE_JSON)
        print_json_transfer(self, "start", NULL);
    else if (event->total)
        fprintf(stderr, "fetching %s, %s\n", event->text, text_size(&arena, event->total));
    else
        fprintf(stderr, "fetching %s\n", event->text);
    self->reported = os_clock();
    arena_free(&arena);
}

/* The speed is that of the last few seconds, as a resumed download begins with a burst from the disk. */
static void take_sample(struct item *item, double now)
{
    if (!item->older.time || item->done < item->newer.done)
        item->older = item->newer = (struct sample){.time = now, .done = 0};
    if (now - item->newer.time < SAMPLE_SECONDS)
        return;
    item->older = item->newer;
    item->newer = (struct sample){.time = now, .done = item->done};
}

static void show_transfer(struct progress *self, const struct event *event)
{
    static const char *const kinds[] = {
        [EVENT_QUEUED] = "queued", [EVENT_PROGRESS] = "progress", [EVENT_FETCHED] = "fetched"};
    struct item *item = item_of(self, event);
    double now = os_clock();
    bool due = now - self->reported >= intervals[self->style];
    item->done = event->done;
    item->total = event->total;
    item->finished = event->kind == EVENT_FETCHED;
    if (event->kind == EVENT_PROGRESS)
        take_sample(item, now);
    if (event->kind == EVENT_PROGRESS && !due)
        return;
    if (event->kind == EVENT_PROGRESS)
        self->reported = now;

    if (self->style == STYLE_JSON) {
        print_json_transfer(self, kinds[event->kind], item);
    } else if (item->finished) {
        struct arena arena = {0};
        erase_bars(self);
        fprintf(stderr, "  %-*s  %s\n", label_width(self), item->label, text_size(&arena, item->total));
        arena_free(&arena);
    } else if (event->kind == EVENT_PROGRESS) {
        show_running(self);
    }
}

/* On a terminal, a last line says what is going on while no bar does. */
static void show_phase(struct progress *self, const char *text)
{
    if (self->style != STYLE_BARS)
        return;
    erase_bars(self);
    self->doing = text;
}

static void handle(void *context, const struct event *event)
{
    struct progress *self = context;
    os_monitor_enter(self->monitor);
    if (event->kind == EVENT_PHASE)
        show_phase(self, event->text);
    else if (event->kind < EVENT_QUEUED)
        show_message(self, event);
    else if (self->style != STYLE_NONE && event->kind == EVENT_STARTING)
        show_total(self, event);
    else if (self->style != STYLE_NONE)
        show_transfer(self, event);
    show_doing(self);
    os_monitor_leave(self->monitor);
}

static enum style style_of(const struct options *options)
{
    if (text_equal(options->progress, "json"))
        return STYLE_JSON;
    if (options->quiet || text_equal(options->progress, "none"))
        return STYLE_NONE;
    return text_equal(options->progress, "plain") || !os_terminal_width(stderr) ? STYLE_PLAIN : STYLE_BARS;
}

struct events progress_start(struct arena *arena, const struct options *options)
{
    struct progress *self = arena_new(arena, struct progress);
    *self = (struct progress){.monitor = os_monitor_new(arena),
                              .arena = arena_child(arena),
                              .style = style_of(options),
                              .quiet = options->quiet,
                              .verbose = options->verbose};
    return (struct events){.handle = handle, .context = self};
}

void progress_error(const struct events *events, const struct error *err)
{
    struct progress *self = events->context;
    if (self && self->style == STYLE_JSON) {
        print_json_message("error", err->message, err->hint);
        return;
    }
    if (self)
        erase_bars(self);
    const char *line = err->message;
    for (size_t length; *line; line += length + (line[length] == '\n')) {
        length = strcspn(line, "\n");
        print_line(line == err->message ? "error: " : "  cause: ", line, length);
    }
    if (err->hint[0])
        print_line("\nhint: ", err->hint, strlen(err->hint));
}
