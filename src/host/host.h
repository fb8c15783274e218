/* This machine: its driver and its GPUs. */
#pragma once

#include "base/events.h"
#include "plan/target.h"

enum driver_state {
    DRIVER_ABSENT,    /* no driver library, or only a link stub */
    DRIVER_NO_DEVICE, /* it answers, and sees no GPU */
    DRIVER_READY,
    DRIVER_BROKEN, /* it crashed, hung, or refused to start */
};

struct host {
    struct target target;
    enum driver_state state;
    const char *driver_version; /* as NVIDIA spells it, with its leading zeros, or NULL */
    const char *driver_path;    /* the library that answered, or NULL */
    bool stub;                  /* that library is a link stub */
    const char *problem;        /* for any state but DRIVER_READY, the cause in a phrase */
    const char *fix;            /* may be NULL */
};

/* Asks about this machine at most once, and only when something wants to know. Fill the first fields. */
struct host_probe {
    struct arena *arena;
    const struct events *events;
    double seconds; /* that the driver gets to answer */
    bool unaided;   /* look for the driver as any program here would, not as one under `run` */

    struct host *answer;
    bool warned;
};

/* Describes this machine. The driver is asked in a child process, as even loading it may crash or hang. With
 * no driver, that costs one start of this program. */
const struct host *host_of(struct host_probe *probe);

/* The machine to choose for. A stated driver or GPU describes another machine, so neither is then taken from
 * this one; glibc is, unless it is stated too. Nothing is taken for a foreign platform, or if `probe` is
 * NULL. */
struct target host_target(struct host_probe *probe, const struct target *stated,
                          const struct platform *platform);
