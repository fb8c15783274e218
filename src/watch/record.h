/* Runs a command, and notes what the loaders of its processes do. Nothing that they find is changed. */
#pragma once

#include "base/events.h"
#include "loader/search.h"
#include "os/os.h"

/* One library that one process loaded, or looked for and did not load. Paths are absolute. */
struct sighting {
    const char *name;     /* as it was asked for, without its folder */
    const char *path;     /* NULL if it was not loaded */
    const char *asked_by; /* the file that asked; on Windows, the process's program */
    size_t process;       /* a number for each program that was started, in order */
    /* The rest is filled in only for NVIDIA's libraries, and for misses. */
    bool linked;          /* the asker cannot be loaded without it, so it was no probe */
    bool at_start;        /* nor can the program start */
    struct copies copies; /* what the search would meet */
};

struct recording {
    struct strings command;
    VEC(struct sighting) sightings; /* in order */
    struct strings files;           /* each program and library that was loaded, once */
    struct os_result result;        /* with no streams */
    bool watched;                   /* the command's own process was heard from */
    bool sees_misses;               /* which Windows does not show */
    bool outlived;                  /* by a child, which was watched no further */
};

struct record_order {
    const struct catalog *catalog;
    const struct events *events;
    struct strings command;
    bool output_to_errors; /* its standard output goes to our standard error */
};

/* Fails if the command cannot be started, or this machine's loader cannot be watched. */
int watch_record(struct arena *arena, const struct record_order *order, struct recording *recording,
                 struct error *err);
