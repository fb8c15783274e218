/* What a machine has, which copy of each library a program would load, and what is wrong. It reads files and
 * asks the driver; it loads no other library, and changes nothing. */
#pragma once

#include "base/json.h"
#include "host/host.h"
#include "judge/inventory.h"
#include "judge/judge.h"
#include "os/os.h"
#include "watch/record.h"

/* The loader's search for one name: each copy that it meets, and the one that it takes. */
struct lookup {
    const char *name;
    const char *asked_by; /* the file that needs it, or NULL */
    struct copies copies;
    const struct copy *winner; /* NULL if none can be loaded */
    bool cuda;                 /* it is one of CUDA's or of the driver's */
    bool assumed;              /* it is part of a system that cannot be seen from here */
    bool unexplained;          /* a run loaded the winner, and we cannot tell by which rule */
};

struct lookups {
    struct lookup *items;
    size_t count, capacity;
};

struct doctor {
    struct arena *arena;
    struct loader loader;
    /* The next four are empty if the subject is for another platform. */
    struct host host;
    struct os_adapters cards; /* NVIDIA's, looked for only if the driver names no GPU */
    const char *wsl;          /* under WSL, the folder in which Windows puts its driver; otherwise NULL */
    struct lookups driver;
    struct inventory inventory;
    const char *subject;            /* the program or library in question, or NULL */
    const char *application;        /* the folder whose files are in question, or NULL */
    const struct cuda_major *major; /* the one that its libraries' names ask for, or NULL */
    struct lookups libraries; /* those of the subject; without one, each of CUDA's as any program gets it */
    struct findings findings;
    size_t driver_findings; /* how many of those, from the first, are about this machine's driver */
    /* That of the application, if one was named. Its findings are in the end all of the doctor's. */
    struct judgement judgement;
    bool judged;
    const struct recording *recording; /* of the run in question, or NULL */
    bool stated;                       /* `host` has only the driver and the GPUs that the request stated */
    struct map reported;               /* private */
};

struct doctor_request {
    const struct catalog *catalog;
    const char *path;                  /* a program, a library, a folder or Python environment, or NULL */
    const struct recording *recording; /* a run to judge in place of a path, or NULL */
    const char *prefix;                /* another such folder, which need not exist */
    struct target stated;              /* another machine's driver and GPUs, if it says anything */
    double seconds;                    /* for the driver to answer */
};

/* Fails only if the path cannot be read. The doctor must not be moved afterwards. */
int doctor_examine(struct arena *arena, const struct doctor_request *request, struct doctor *doctor,
                   struct error *err);
/* Whether a copy of the driver's library is one that exists only to be linked against. */
bool doctor_is_stub(const struct doctor *doctor, const char *path);
/* The version of the CUDA library at that path, or NULL. */
const char *doctor_version(struct doctor *doctor, const char *path);
cJSON *doctor_to_json(struct doctor *doctor);
