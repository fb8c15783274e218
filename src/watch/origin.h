/* Tells a watched program's own copies of CUDA's libraries from those of a toolkit on the machine. */
#pragma once

#include "catalog/names.h"
#include "loader/search.h"
#include "watch/server.h"

/* What a searching process can reach. */
struct reach {
    struct loader loader;
    const struct watch_event *event;
    const struct requester *asker;
    const char *root;      /* of the prefix, whose files are neither the program's nor a toolkit's */
    struct strings wheels; /* the folders of NVIDIA's wheels in its Python environment */
};

/* `machine` is this machine's loader, which has searched for nothing yet. */
struct reach reach_of(struct arena *arena, const struct loader *machine, const char *root,
                      const struct watch_event *event);
/* An event's askers, as the loader's search takes them. */
const struct requester *reach_askers(struct loader *loader, const struct strings *askers);

bool reach_in_prefix(const struct reach *reach, const char *path);
/* Whether a library is in a folder that the system's loader searches, or in a toolkit or another prefix that
 * the program is not part of. */
bool reach_in_toolkit(const struct reach *reach, const char *path);
/* The program's own file of that name, or NULL. */
const char *reach_own_copy(struct reach *reach, const char *name);
/* Whether the asking file links the library that is sought, and so is not just trying the name. */
bool reach_asker_links(const struct reach *reach);
/* Whether the program cannot start without the library that is sought. */
bool reach_is_linked(const struct reach *reach);
/* The one major that the asking file's own names for CUDA's libraries leave, or NULL. */
const struct cuda_major *reach_asker_major(const struct reach *reach);
/* The same for the wheels. */
const struct cuda_major *reach_wheels_major(const struct reach *reach);
