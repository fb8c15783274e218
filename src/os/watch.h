/* Starting a command and hearing from its processes. Linux has a socket that they connect to, and Windows has
 * its debugging interface. The other platform's functions fail with ERROR_UNSUPPORTED. */
#pragma once

#include "os/os.h"

/* ---- Linux ---- */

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
/* Starts the command as a child that shares our terminal and streams. With `output_to_errors`, its standard
 * output is our standard error. Until it ends, interrupts are its own to answer. */
int os_start_served(struct os_listener *listener, const struct os_command *command, bool output_to_errors,
                    struct error *err);

struct os_message {
    long process;
    bool of_command;   /* and not of one of its children */
    const char *bytes; /* followed by a NUL */
    size_t length;
};

/* Waits for a message, whose sender then waits for os_answer. Returns false once the command has ended. */
bool os_hear(struct os_listener *listener, struct arena *arena, struct os_message *message);
void os_answer(struct os_listener *listener, const char *text);
/* Lets go of standard error. From now on os_hear goes on for as long as any process has `mark` in the
 * environment that it started with. */
void os_hear_survivors(struct os_listener *listener, const char *mark);
/* Whether there is such a process now. */
bool os_has_survivors(struct os_listener *listener, const char *mark);
/* How a command from os_start_served ended, once os_hear has returned false. It has no streams. */
struct os_result os_served_result(struct os_listener *listener, struct arena *arena);

/* Does work for the sender in a copy of this process, which an interrupt ends, as does the sender's own end.
 * Returns 1 if `work` returned true, and 0 if it returned false. Fails with ERROR_CANCELLED if interrupted.
 */
int os_work_for_sender(struct os_listener *listener, bool (*work)(void *), void *context, struct error *err);

/* ---- Windows ---- */

struct os_load {
    long process;
    const char *program;
    const char *path; /* NULL as the process starts */
};

struct os_loads {
    struct os_load *items;
    size_t count, capacity;
};

/* Runs a command as os_start_served would, as the debugger of it and its children, and lists what they load.
 * Children that outlive it are let go. */
int os_debug(struct arena *arena, const struct os_command *command, bool output_to_errors,
             struct os_loads *loads, struct os_result *result, struct error *err);
