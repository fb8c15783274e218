#include "base/events.h"

#include <stdio.h>

void events_send(const struct events *events, const struct event *event)
{
    if (events->handle)
        events->handle(events->context, event);
}

void events_say(const struct events *events, enum event_kind kind, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    events_send(events, &(struct event){.kind = kind, .text = text});
}

void events_phase(const struct events *events, const char *text)
{
    events_send(events, &(struct event){.kind = EVENT_PHASE, .text = text});
}
