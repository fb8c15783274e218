#include "os/watch.h"

#include "os/windows/win32.h"

/* There is never a listener here, so nothing calls the functions that take one. */

static int unsupported(struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "Windows' loader cannot be audited");
}

struct os_listener *os_listen(struct arena *arena, const char *name, struct error *err)
{
    (void)arena, (void)name;
    unsupported(err);
    return NULL;
}

long os_process_id(void)
{
    return (long)GetCurrentProcessId();
}

long os_user_id(void)
{
    return 0;
}

bool os_can_map_code(const char *path)
{
    (void)path;
    return false;
}

int os_exec_served(struct os_listener *listener, const struct os_command *command, void (*serve)(void *),
                   void *context, struct error *err)
{
    (void)listener, (void)command, (void)serve, (void)context;
    return unsupported(err);
}

bool os_hear(struct os_listener *listener, struct arena *arena, struct os_message *message)
{
    (void)listener, (void)arena, (void)message;
    return false;
}

void os_answer(struct os_listener *listener, const char *text)
{
    (void)listener, (void)text;
}

void os_hear_survivors(struct os_listener *listener, const char *mark)
{
    (void)listener, (void)mark;
}

int os_work_for_sender(struct os_listener *listener, bool (*work)(void *), void *context, struct error *err)
{
    (void)listener, (void)work, (void)context;
    return unsupported(err);
}
