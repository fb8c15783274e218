/* Runs a command with the auditor in each of its processes, and hears what their loaders do. Linux only. */
#pragma once

#include "base/events.h"
#include "catalog/catalog.h"
#include "os/watch.h"
#include "watch/protocol.h"

enum watch_step { WATCH_SEARCH, WATCH_LOAD, WATCH_START };

/* What one process's loader is about to look for, or has loaded. Paths are absolute. */
struct watch_event {
    long process;
    enum watch_step step;
    bool of_command;  /* it is the command's own process */
    const char *name; /* as it was asked for, which may be a path; for a load, the file's path */
    const char *program, *command;
    struct strings library_path;
    struct strings askers; /* the file that asks, the one that asked for that, and so on to the program */
};

struct watcher {
    /* Returns the answer to a search; see protocol.h. The process waits meanwhile, and so does any other that
     * has something to say. The arena and the event last for the call. */
    const char *(*hear)(void *context, struct arena *arena, const struct watch_event *event);
    /* May be NULL. Called as the command exits, and again when it has gone. */
    void (*conclude)(void *context);
    void *context;
};

struct watch {
    struct os_listener *listener;
    struct os_command command; /* with the auditor's variables */
    const char *mark;          /* part of their text, which no other process has */
    struct watcher watcher;
};

/* Prepares to watch for the catalog's libraries or, given NULL, for everything. Fails where this machine's
 * loader cannot be audited safely. */
int watch_open(struct arena *arena, const struct events *events, const struct catalog *catalog,
               const struct os_command *command, struct watch *watch, struct error *err);
/* Becomes the command. The watcher runs in another process, until the command and all that it started have
 * ended; after the command, what it prints is lost. Returns only on failure, as os_exec does. */
int watch_exec(struct watch *watch, struct watcher watcher, struct error *err);
/* Runs the command as a child, with the watcher in this process, until the command ends. */
int watch_run(struct arena *arena, struct watch *watch, struct watcher watcher, bool output_to_errors,
              struct os_result *result, struct error *err);
