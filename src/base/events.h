/* How the library tells its caller what is going on. */
#pragma once

#include "base/arena.h"

enum event_kind {
    EVENT_DETAIL,   /* text: worth showing only when asked for */
    EVENT_NOTE,     /* text: a decision that the user should see */
    EVENT_WARNING,  /* text */
    EVENT_QUEUED,   /* text names an archive of `total` bytes (0 if unknown) that will be fetched */
    EVENT_STARTING, /* text counts the archives that were queued, of `total` bytes in all */
    EVENT_PROGRESS, /* as EVENT_QUEUED, with `done` bytes received */
    EVENT_FETCHED,  /* the same, now in the store */
    EVENT_PHASE, /* text says what is going on until the next phase, and lasts that long; NULL for nothing */
};

struct event {
    enum event_kind kind;
    const char *text; /* valid during the call */
    uint64_t done, total;
};

/* The handler may be called from several threads at once. A zeroed one discards events. */
struct events {
    void (*handle)(void *context, const struct event *event);
    void *context;
};

void events_send(const struct events *events, const struct event *event);
void events_say(const struct events *events, enum event_kind kind, const char *format, ...) PRINTF_LIKE(3);

void events_phase(const struct events *events, const char *text);
