/* Starting a command and hearing from its processes. On Windows, os_listen fails with ERROR_UNSUPPORTED. */
#pragma once

#include "os/os.h"

/* A socket with an abstract name, which hears only this user's processes. It is closed with the arena. */
struct os_listener *os_listen(struct arena *arena, const char *name, struct error *err);
long os_process_id(void);
long os_user_id(void);
/* Whether the loader could map the file's code, which it cannot on a mount with noexec. */
bool os_can_map_code(const char *path);

/* Becomes the command, as os_exec does, and leaves `serve` running in a process that is not its child. That
 * one outlasts interrupts, and of the inherited descriptors holds only standard error. */
int os_exec_served(struct os_listener *listener, const struct os_command *command, void (*serve)(void *),
                   void *context, struct error *err);

struct os_message {
    const char *bytes; /* followed by a NUL */
    size_t length;
};

/* Waits for a message, whose sender then waits for os_answer. Returns false once the command has ended. */
bool os_hear(struct os_listener *listener, struct arena *arena, struct os_message *message);
void os_answer(struct os_listener *listener, const char *text);
/* Lets go of standard error. From now on os_hear goes on for as long as any process has `mark` in the
 * environment that it started with. */
void os_hear_survivors(struct os_listener *listener, const char *mark);

/* Does work for the sender in a copy of this process, which an interrupt ends, as does the sender's own end.
 * Returns 1 if `work` returned true, and 0 if it returned false. Fails with ERROR_CANCELLED if interrupted.
 */
int os_work_for_sender(struct os_listener *listener, bool (*work)(void *), void *context, struct error *err);
