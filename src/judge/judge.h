/* Will this application run there? `doctor PATH`, `verify --for` and `install --for` all ask here. Files are
 * read, and nothing is loaded or run. docs/reference/applications.md gives the rules. */
#pragma once

#include "app/application.h"
#include "catalog/gpu_code.h"
#include "judge/inventory.h"
#include "loader/closure.h"
#include "plan/plan.h"
#include "plan/target.h"

struct finding {
    const char *id; /* "missing-library" */
    bool fault;     /* or else a warning */
    const char *text;
    /* A command, for sh on Linux and for PowerShell on Windows; a sentence where no command will do; or NULL
     * if nothing needs doing. */
    const char *fix;
    /* The rest may be left zeroed. */
    const char *file;    /* the application's file that it is about */
    bool beyond_install; /* no library in a prefix could cure it */
    /* Set if the fix is to install what the application lacks, with the major to take if one is known. */
    bool by_install;
    const struct cuda_major *major;
    /* The import that failed, for a caller that knows of other copies and so can give a better fix. */
    const struct unresolved *cause;
};

struct findings {
    struct finding *items;
    size_t count, capacity;
};

/* Something that was not examined: "GPU code", because "no GPU is known". */
struct unchecked {
    const char *what, *why;
    bool decisive;  /* the answer hangs on it, so the verdict cannot be ok */
    bool watchable; /* `doctor -- COMMAND` could settle it */
};

/* Where one of CUDA's libraries would come from. */
struct resolution {
    const char *name, *required_by;
    const char *path; /* NULL if it would not be found */
    bool loaded;      /* the environment's own Python was seen to load it from there */
};

/* One of the application's own files that has kernels. */
struct gpu_file {
    const char *path;
    bool program; /* or else a library, or a tool inside a Python package */
    struct fatbin code;
};

/* All that loading one of the application's files would bring in. */
struct load_check {
    const char *path;
    struct closure closure;
};

struct judgement {
    struct arena *arena;
    struct findings findings;
    VEC(struct unchecked) unchecked;
    VEC(struct resolution) libraries;
    VEC(struct gpu_file) gpu_files;
    VEC(struct load_check *) loads; /* of the files that count: not of a spare build or an unusable plug-in */
    bool hooked;                    /* it is a Python environment with a hook */
    bool needs_run;  /* it is one that takes libraries from a prefix to which no hook leads it */
    bool needs_path; /* it takes libraries from a prefix that this shell has not activated */
    struct map said; /* private */
};

struct judge_order {
    const struct application *application;
    struct loader *loader; /* for the application's platform; the prefix is put at the front of its path */
    const struct target *target; /* what it leaves unknown is listed as unchecked */
    /* The prefix that the application would run with: its library folder and what it holds. Both or neither
     * are NULL. */
    const char *library_folder;
    const struct plan *plan;
    bool planned; /* the plan is still to be installed, so its libraries are taken as present and sound */
    /* A Python environment is judged with what its hook gives, and the prefix counts only through that. With
     * `unhooked`, or if it may not be hooked, it is taken to be started through `cudastrap run`. */
    bool unhooked;
    /* It tells of a library that is in neither a wheel nor the prefix, such as a toolkit's. If it is NULL,
     * the judge makes its own. */
    struct inventory *inventory;
};

/* The result lies in the application's arena, and borrows the loader. */
struct judgement judge_application(const struct judge_order *order);

/* Others may add what they have learnt. A finding is dropped if one of that id and severity is there `about`
 * the same thing, such as a library's name. */
void judgement_add(struct judgement *judgement, const char *about, struct finding finding);
void judgement_leave_unchecked(struct judgement *judgement, struct unchecked unchecked);

enum verdict_kind { VERDICT_OK, VERDICT_UNKNOWN, VERDICT_FAULT }; /* from best to worst */

/* It follows from the findings and from what is unchecked, so ask again after adding to them. */
enum verdict_kind judgement_verdict(const struct judgement *judgement);
/* "ok", "unknown" or "fault". */
const char *verdict_name(enum verdict_kind verdict);
/* A fault that makes an install pointless, as each part of the application that lacks a library would fail
 * even with it; or NULL. */
const struct finding *judgement_bars_install(const struct judgement *judgement,
                                             const struct application *application);

/* Whether two versions of a component are both known, and differ as far as both go. Either may be NULL. */
bool versions_clash(const char *first, const char *second);

/* Adds "verdict", "unchecked", "findings" and "gpu_code" to the object. */
void judgement_to_json(const struct judgement *judgement, const struct catalog *catalog, cJSON *object);
/* The GPUs on which some of the file's kernels can run: "7.0 to 9.0". */
const char *gpu_file_range(struct arena *arena, const struct catalog *catalog, const struct gpu_file *file);

/* The prefix whose forward-compatibility driver an application would be offered, or NULL: that at `root`, or
 * else one that the hook of the Python environment at `path` leads to. Either may be NULL. */
const char *judge_compat_root(struct arena *arena, const char *path, const char *root);
