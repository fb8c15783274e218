/* Everything that differs between Linux and Windows. Text is UTF-8, and paths that come back use '/'.
 * A function that takes an error fails with a message that names the path and the system's reason. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/platform.h"
#include "base/text.h"

#include <stdio.h>

/* ---- The process and the machine ---- */

/* Call first. Replaces the arguments with UTF-8 ones where the system's are not. What is written to a
 * standard stream that came closed is discarded, and a broken socket ends nothing; os_exec passes on neither.
 */
void os_start(struct arena *arena, int *argc, char ***argv);
const struct platform *os_platform(void);
/* "2.36", or NULL where there is no glibc. */
const char *os_glibc(void);
unsigned os_cpu_count(void);
/* NULL if the variable is unset or empty. */
const char *os_getenv(struct arena *arena, const char *name);
/* These three give NULL if there is none. */
const char *os_home(struct arena *arena);
const char *os_cache_home(struct arena *arena);
const char *os_self(struct arena *arena);
/* The width of the terminal behind the stream, or 0 if it is not one that takes ANSI sequences. */
unsigned os_terminal_width(FILE *stream);
/* Seconds on a clock that never goes back. */
double os_clock(void);
void os_sleep(double seconds);
uint64_t os_random(void);
/* A word that changes when the machine restarts, or NULL if the system does not tell. */
const char *os_boot_id(struct arena *arena);

struct os_adapter {
    unsigned vendor, device; /* PCI's numbers */
    const char *name;        /* NULL if the system has none for it */
};

struct os_adapters {
    struct os_adapter *items;
    size_t count, capacity;
};

/* The display and compute adapters, found without their vendor's driver. */
struct os_adapters os_display_adapters(struct arena *arena);

/* ---- Names in the file system ---- */

enum os_kind { OS_MISSING, OS_FILE, OS_FOLDER, OS_SYMLINK, OS_OTHER };

struct os_stat {
    uint64_t size;
    int64_t mtime;  /* seconds since 1970 */
    uint32_t mode;  /* the permission bits; 0 on Windows */
    uint32_t owner; /* the user's number; 0 for root, and on Windows */
};

/* What cannot be examined is OS_MISSING. `stat` may be NULL. os_lstat does not follow a final symlink. */
enum os_kind os_stat(const char *path, struct os_stat *stat);
enum os_kind os_lstat(const char *path, struct os_stat *stat);
/* Whether there are more hard links to the file. */
bool os_has_other_names(const char *path);
bool os_owned_by_user(const char *path);
/* Sets the permission bits, for every name that the file has. Where there are none, it does nothing. */
int os_set_mode(const char *path, uint32_t mode, struct error *err);
/* Whether the system says that this user may not add to the folder. */
bool os_denies_writing(const char *folder);
/* Whether both paths exist and are one file or folder. */
bool os_same_file(const char *a, const char *b);
struct os_space {
    uint64_t free;   /* bytes that this user may still write, as far as the system tells */
    uint64_t volume; /* the same for folders on one file system */
};

/* Returns false if the folder does not exist, or its file system does not say. */
bool os_space(const char *folder, struct os_space *space);
/* The absolute path with no symlinks, "." or "..". Its last parts need not exist. */
const char *os_absolute(struct arena *arena, const char *path, struct error *err);
/* The names in a folder, sorted, without "." and "..". */
int os_list(struct arena *arena, const char *folder, struct strings *names, struct error *err);
/* Makes one folder. Fails with ERROR_EXISTS if the name is taken, and ERROR_MISSING if its
 * parent is absent. */
int os_make_folder(const char *path, struct error *err);
/* Returns whether an empty folder was removed. It never waits. */
bool os_remove_folder(const char *path);
/* Removes a file or a symlink. One that is absent already is no error. On Windows this waits a little,
 * and os_rename up to a minute, for a file that another program has open. ERROR_BUSY says that renaming the
 * file may yet work; a DLL that is loaded gives it at once. */
int os_remove(const char *path, struct error *err);
/* Atomic. A file replaces a file; a folder fails with ERROR_EXISTS if a folder that holds
 * anything is there. */
int os_rename(const char *from, const char *to, struct error *err);
/* These fail with ERROR_EXISTS if `path` is taken, and ERROR_UNSUPPORTED where only a copy would do. */
int os_hard_link(const char *existing, const char *path, struct error *err);
int os_symlink(const char *target, const char *path, struct error *err);
/* NULL if the path is not a symlink. */
const char *os_read_link(struct arena *arena, const char *path);
/* Copies to a new file, with the same permissions and modification time. */
int os_copy(const char *from, const char *to, struct error *err);

/* ---- Open files ---- */

struct os_file;

enum os_mode {
    OS_READ,
    OS_CREATE, /* for writing; fails with ERROR_EXISTS if the name is taken */
    OS_UPDATE, /* for reading, appending and locking; made if absent */
};

struct os_file *os_open(const char *path, enum os_mode mode, struct error *err);
/* Returns the count, which is short only at the end of the file, or -1. */
int64_t os_read(struct os_file *file, uint64_t offset, void *bytes, size_t length, struct error *err);
/* Appends all the bytes. */
int os_write(struct os_file *file, const void *bytes, size_t length, struct error *err);
/* A hint that the file will reach this size. */
void os_reserve(struct os_file *file, uint64_t size);
/* Gives a written file its final time and, where that does not hinder deleting it, makes it read-only.
 * The umask has no say: every prefix that links to the file shares its mode, so their folders decide who
 * reads. */
int os_seal(struct os_file *file, int64_t mtime, bool executable, struct error *err);
int os_sync(struct os_file *file, struct error *err);
/* Closes the file, which may be NULL. Pass an error to hear of a write that failed late, or else NULL. */
int os_close(struct os_file *file, struct error *err);

enum os_lock { OS_LOCK_SHARED = 0, OS_LOCK_EXCLUSIVE = 1, OS_LOCK_WAIT = 2 };

/* Locks a file opened with OS_UPDATE against every other opening of it, until it is closed or the process
 * dies. Fails with ERROR_BUSY unless told to wait, and with ERROR_UNSUPPORTED where there are no locks. */
int os_lock(struct os_file *file, unsigned flags, struct error *err);
/* Whether the path that the file was opened by has since been removed, or given to another file. */
bool os_lost_name(struct os_file *file);

/* Maps a whole file read-only until the arena is freed. */
int os_map(struct arena *arena, const char *path, const uint8_t **bytes, size_t *length, struct error *err);

/* ---- Other programs ---- */

/* A change to the environment that a child inherits. A NULL value removes the variable. */
struct os_variable {
    const char *name, *value;
};

struct os_command {
    const char *const *argv; /* ends with NULL; a bare argv[0] is looked for in the child's PATH */
    const struct os_variable *variables;
    size_t variable_count;
};

#define OS_OUTPUT_LIMIT MIB

enum os_ending { OS_EXITED, OS_CRASHED, OS_TIMED_OUT };

struct os_result {
    enum os_ending ending;
    int status;                            /* the exit status, if it exited */
    const char *crash;                     /* "SIGSEGV" or "exception 0xc0000005", if it crashed */
    const char *output, *errors, *channel; /* each stream, up to OS_OUTPUT_LIMIT */
};

/* Runs a child with no input. After `seconds`, or when this process is interrupted, kills it and all that it
 * has started. Fails if it cannot be started, with ERROR_MISSING when there is no such program; and with
 * ERROR_CANCELLED on an interrupt that is being deferred. */
int os_run(struct arena *arena, const struct os_command *command, double seconds, struct os_result *result,
           struct error *err);
/* In a child: writes to a third pipe that os_run gave it, for the result's `channel`. Returns false if it has
 * none. */
bool os_channel_write(const char *text);
/* Until the arena is freed, Ctrl-C and requests to terminate only cancel os_run. The process then ends as it
 * would have, after the cleanups that were added to the arena since. Any thread may call it. */
void os_defer_interrupts(struct arena *arena);
/* Becomes the command, with its signals and exit status. Returns only on failure, as os_run does. */
int os_exec(const struct os_command *command, struct error *err);

/* ---- Shared libraries ---- */

/* Loads a library as an application would: a bare name goes through the system's search. It stays loaded.
 * Fails with ERROR_MISSING if it was not found or, on Windows, if something that it needs was not. */
void *os_library_open(const char *name, struct error *err);
/* NULL if the library lacks it. */
void *os_library_symbol(void *library, const char *name);
const char *os_library_path(struct arena *arena, void *library);
/* The paths of every library in this process. */
struct strings os_libraries_loaded(struct arena *arena);

/* ---- Threads ---- */

struct os_thread;
struct os_thread *os_thread_start(void (*work)(void *), void *argument, struct error *err);
/* Waits for the thread, which may be NULL, and frees it. */
void os_thread_join(struct os_thread *thread);

/* A mutex with its condition variable. It lives as long as the arena. */
struct os_monitor;
struct os_monitor *os_monitor_new(struct arena *arena);
void os_monitor_enter(struct os_monitor *monitor);
void os_monitor_leave(struct os_monitor *monitor);
void os_monitor_wait(struct os_monitor *monitor);
void os_monitor_wake_all(struct os_monitor *monitor);
