/* This machine: its driver and its GPUs. */
#pragma once

#include "base/events.h"
#include "base/json.h"
#include "plan/target.h"

/* Scripts and the hook run this program of a COMPAT folder. It succeeds if host_takes_compat does. */
#define COMPAT_CHOOSER "choose"
#define CHOOSE_COMMAND "choose-driver"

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
    /* The machine's own driver, if the rest describes a prefix's forward-compatibility one. */
    const struct host *own;
    const char *why_own; /* if the prefix has one that is not in use, the reason */
};

/* Asks about this machine at most once, and only when something wants to know. Fill the first fields. */
struct host_probe {
    struct arena *arena;
    const struct events *events;
    double seconds; /* that the driver gets to answer */
    bool unaided;   /* look for the driver as any program here would, not as one under `run` */

    struct host *answer;
    bool warned;
    const char *compat_root; /* of the last prefix that host_for_prefix was asked about */
    struct host *compat_answer;
};

/* Describes this machine. The driver is asked in a child process, as even loading it may crash or hang. With
 * no driver, that costs one start of this program. */
const struct host *host_of(struct host_probe *probe);

/* This machine as a prefix's programs see it. The prefix's forward-compatibility driver is used only if the
 * machine's own is older, and it starts in a child, finds the same GPUs and supports them. Nothing of that is
 * stored, so the prefix is right on every machine that shares it. This is host_of if `root` is NULL or has no
 * such driver. */
const struct host *host_for_prefix(struct host_probe *probe, const char *root);
/* Whether that driver is used, as a sentence (NULL if there is none) and as an object's "compat". */
const char *host_compat_text(struct arena *arena, const struct host *host);
void host_compat_to_json(struct arena *arena, const struct host *host, cJSON *object);
/* Only whether that driver is to be used. */
bool host_takes_compat(struct arena *arena, const char *root);
bool prefix_has_compat(struct arena *arena, const char *root);
/* The prefix whose COMPAT folder this is, or NULL. */
const char *prefix_of_compat(struct arena *arena, const char *folder);

/* The machine to choose for. A stated driver or GPU describes another machine, so neither is then taken from
 * this one; glibc is, unless it is stated too. Nothing is taken for a foreign platform, or if `probe` is
 * NULL. */
struct target host_target(struct host_probe *probe, const struct target *stated,
                          const struct platform *platform);
