/* What the parts of the judge share. */
#pragma once

#include "judge/judge.h"

struct judged_prefix {
    const char *library_folder;
    const struct plan *plan;
};

struct judge {
    const struct judge_order *order;
    const struct application *application;
    const struct catalog *catalog;
    struct arena *arena;
    struct judgement *judgement;
    struct inventory *inventory;
    bool one_file;      /* the application is one program or library, and not a folder or an archive */
    struct map clashes; /* for each file that two wheels own, the command that mends them */
    struct map spare;   /* by path: the files that the application does without */
    struct map listed;  /* the names in the judgement's `libraries` */
    VEC(struct judged_prefix) prefixes; /* the order's, and those of the environment's hook */
    const char *hook_fix;    /* the command that serves and hooks it, if it is an environment that may be */
    bool activated;          /* the order's prefix was on this process's own search path */
    const char *gone_prefix; /* one that its hook leads to in vain, or NULL */
};

/* Lists the driver and the GPUs as unchecked, if they are not known. */
void judge_unknown_machine(struct judge *self);

/* ---- parts.c: how an application's files belong together ---- */

/* Whether the file is the application's own code, and neither a build for another CUDA nor in need of an
 * add-on that was left out. */
bool part_is_in_use(const struct application *application, const struct app_binary *binary);
/* Whether two files are of one Python package. All that lie outside site folders count as one. */
bool parts_are_siblings(const struct application *application, const char *a, const char *b);
/* Whether they are builds of one library, whose paths differ only in their digits, as do
 * libbitsandbytes_cuda118.so and libbitsandbytes_cuda128.so. */
bool parts_are_alternatives(const struct application *application, const char *a, const char *b);
/* The files in its folder, or in the one above, that link it. */
struct strings part_linkers(struct loader *loader, const char *path);
/* The application's own file of that name, if it is one of NVIDIA's libraries; otherwise NULL. */
const struct app_binary *part_own_copy(const struct application *application, const char *name);

/* ---- hook.c ---- */

/* Puts within the loader's reach the prefix, or what the environment's hook gives. */
void judge_reach(struct judge *self);
/* The prefix whose library folder has that file, or NULL. */
const struct judged_prefix *prefix_holding(const struct judge *self, const char *path);
/* After the other findings: says what the hook lacks, and makes it their fix. */
void judge_hook(struct judge *self);

/* ---- loads.c ---- */

/* What is known of one of CUDA's libraries beyond its name. Any field may be zeroed. */
struct library_facts {
    const struct cuda_major *major;
    const char *version; /* its component's */
    struct version release;
};

/* `matches` are those of its name, and there is at least one. */
struct library_facts facts_of(const struct judge *self, const char *path, const struct matches *matches);

/* What loading the file would bring in, with all that is opened by name; NULL if it cannot be read.
 * `binary` is NULL for the one file that was named. */
struct load_check *load_check_of(struct judge *self, const struct app_binary *binary);

/* Whether the loader stops at a copy outside the prefix before it looks in any folder that we could add. */
bool module_is_pinned(const struct judge *self, const struct module *module);
/* Whether the install that is planned would give this library. */
bool module_is_promised(const struct judge *self, const struct module *module);

/* ---- advice.c: each advise_ sets the fix of a finding, and each fix_ returns one ---- */

/* The major that a file was built for, by the names that it asks for; or NULL. It is NULL too for one of
 * several builds that lie side by side, as an install picks the one that suits the machine. */
const struct cuda_major *major_of_file(const struct judge *self, const struct load_check *check);
void advise_install(const struct judge *self, const struct cuda_major *major, bool upgrade,
                    struct finding *finding);
const char *fix_by_naming(const struct judge *self, const char *name);
void advise_on_unavailable(const struct judge *self, const struct load_check *check, const char *name,
                           struct finding *finding);
/* For a library that is not one of CUDA's. */
void advise_on_other(const struct judge *self, const struct load_check *check,
                     const struct unresolved *unresolved, struct finding *finding);
const char *fix_by_reaching(const struct judge *self, const struct closure *closure);
void advise_link_name(const struct judge *self, const char *copy, const char *name, struct finding *finding);
void advise_on_wrong_copy(const struct judge *self, const struct load_check *check,
                          const struct module *provider, struct finding *finding);

/* ---- libraries.c, gpus.c, mixtures.c and wheels.c: each adds its findings ---- */

void judge_libraries(struct judge *self);
/* These three go by what judge_libraries found to be in use. */
void judge_gpu_code(struct judge *self);
void judge_support(struct judge *self);
void judge_mixtures(struct judge *self);
/* The finding for a library and a part of it whose versions clash; otherwise it is zeroed. */
struct finding mixed_parts(const struct judge *self, const char *front, const struct matches *of_front,
                           const char *verb, const char *part, const struct matches *of_part);
void judge_wheels(struct judge *self);
/* The command that puts a better copy in the place of a wheel's library; NULL if no wheel owns it. */
const char *wheel_fix(const struct judge *self, const char *path);
/* The command that installs the package of a library that this file lacks, if some package cannot do without
 * one of that name, or the file's own has it in an extra: implicit links librmm.so, and its extra `gpu`
 * requires rmm-cu13. Otherwise NULL. */
const char *wheel_fix_by_requirement(const struct judge *self, const struct load_check *check,
                                     const char *library);

/* ---- python_names.c ---- */

/* Leaves unchecked each library that is not found, and that only an __init__.py above one of the
 * application's CUDA modules names. */
void judge_python_names(struct judge *self);

/* ---- plug_ins.c ---- */

/* The first of these that none of the application's files exports, or NULL. It reads those in the likely
 * folders first, and stops when it has found all. */
const char *plug_in_unmet_symbol(const struct application *application, const struct strings *symbols,
                                 const struct strings *likely_folders);
/* Those of an ELF file's symbols that are C++'s. */
struct strings cxx_symbols(struct arena *arena, const struct strings *symbols);
/* The application's copies of the libraries, other than CUDA's, that a Linux plug-in links and the loader
 * does not find. There are none unless it has them all. */
struct strings plug_in_hosts(const struct application *application, const struct load_check *check);
/* Why it seems built for another version of those hosts, or NULL. */
const char *plug_in_mismatch(const struct judge *self, const struct load_check *check);

/* ---- libraries.c and optional.c ---- */

struct pending {
    const char *about;
    struct finding finding;
    bool doubt; /* a warning that is a fault unless the application's own code prevents it */
};

/* A file's findings, which wait until we know whether the application can do without that file. */
struct weighed {
    struct load_check *check;
    VEC(struct pending) pending;
    const char *lacks;    /* the first library that the file itself links, and that no prefix would give it */
    const char *mismatch; /* from plug_in_mismatch */
    bool fails;
};

struct weighings {
    struct weighed *items;
    size_t count, capacity;
};

bool library_is_cuda(const struct judge *self, const char *name);
/* Whether it is one of NVIDIA's that we cannot install, such as libcudart.so.10.1 or libnvinfer.so.8. */
bool library_is_unavailable(const struct judge *self, const char *name);
bool file_has_working_alternative(const struct judge *self, const struct weighings *files,
                                  const struct weighed *file);
/* For a file that lacks a library. */
bool file_is_optional(const struct judge *self, const struct weighings *files, const struct weighed *file);
