/* NVIDIA's code may crash, hang or print, so it runs only in a child: this program, under a hidden command.
 * The child tells each fact as soon as it knows it, and the parent keeps those that came before the end. */
#pragma once

#include "os/os.h"

#define PROBE_COMMAND "probe-driver"

/* ---- In the child ---- */

struct child {
    struct arena *arena;
    void (*write)(const char *text); /* to standard output, unbuffered */
    bool failed;
    int code; /* the CUDA error that it failed with, or 0 */
};

void child_tell(struct child *child, const char *key, const char *value);
/* Tells the "problem" and its "fix", which may be NULL. Only the first failure counts. */
void child_fail(struct child *child, const char *fix, const char *format, ...) PRINTF_LIKE(3);
/* Says that the work is done. A child that ends without this has failed; how it ends after it does not count.
 */
void child_finish(struct child *child);

/* ---- In the parent ---- */

struct fact {
    const char *key, *value;
};

struct answer {
    VEC(struct fact) facts;
    const char *problem; /* what the child told, or how it came to an early end; NULL if all went well */
    const char *fix;     /* may be NULL */
    bool timed_out;
};

/* Runs this program with the arguments, and with the variables of `command`. Any thread may call it. */
struct answer child_ask(struct arena *arena, const struct strings *arguments, struct os_command command,
                        double seconds);
/* The same for another program that tells its facts in this way. */
struct answer child_ask_program(struct arena *arena, const struct os_command *command, double seconds);
/* The last value told under the key, or NULL. */
const char *answer_get(const struct answer *answer, const char *key);
