/* A requirement: one component that is wanted, with the versions that will do. */
#pragma once

#include "catalog/names.h"
#include "plan/plan.h"

/* What --source says. */
enum source_choice { CHOOSE_AUTO, CHOOSE_WHEELS, CHOOSE_ARCHIVES };

struct requirement {
    const char *text;   /* as a user would type it: "cudnn<9" or "libcudnn.so.8" */
    const char *name;   /* the component's */
    const char *range;  /* the versions that will do; empty for any */
    struct version pin; /* what followed "==", if anything did */
    /* The majors, and perhaps the variants, in which the text names something. There are none only for a
     * stored requirement that came from manifests which are not in use now. */
    struct matches matches;

    enum source_choice source;
    bool static_libraries;
    bool build_only; /* its headers and link stubs will do */
    /* It was named beside --for, as in "install --for .venv nvcc cublas". If the application carries the
     * library, only its headers and link names are installed. */
    bool for_building;

    /* Not stored. */
    bool is_new;   /* this command asks for it, or changes its options; otherwise an earlier one did */
    bool is_named; /* the user has typed its name in this command */
    bool is_first; /* and in no earlier one */
    /* It was named only as part of "toolkit", so it is dropped if the release has no such component. */
    bool if_released;
    /* The options of that command which name the prefix and the sources, for advice that repeats it. */
    const char *options;
    const struct app_needs *application; /* the one that needs it, or NULL if the user named it */
};

struct requirements {
    struct requirement *items;
    size_t count, capacity;
};

/* Reads "cublas", "cublas64_12.dll", "cudnn==9.10" or "cudnn<9". "==" matches every version that begins so.
 */
int requirement_parse(struct arena *arena, const struct catalog *catalog, const char *text,
                      struct requirement *requirement, struct error *err);
/* Adds what "toolkit" stands for: each of the toolkit's components, in any major. */
void requirements_add_toolkit(struct arena *arena, const struct catalog *catalog,
                              struct requirements *requirements);
/* The requirement for the versions of a component that begin with `version`, or with no parts for any. */
struct requirement requirement_pin(struct arena *arena, const struct catalog *catalog, const char *name,
                                   const struct version *version);

/* What its text names in a major, or NULL. Given a variant, that must hold for the variant too. */
const struct match *requirement_match(const struct requirement *requirement, const struct cuda_major *major,
                                      const struct component *variant);
/* Whether a version of the component will do. */
bool requirement_allows(const struct requirement *requirement, const struct cuda_major *major,
                        const struct version *version);
/* Whether it limits the version of a component that the release decides, as "cublas==12.9" does. */
bool requirement_pins_release(const struct requirement *requirement);
/* False if its component is only for other platforms, as NCCL is only for Linux. */
bool requirement_runs_on(const struct requirement *requirement, const struct platform *platform);
/* The on-request part that it names, as "cusolverMg" does; otherwise NULL. */
const char *requirement_extra(const struct requirement *requirement);

/* The first one for a component, or NULL. */
const struct requirement *requirements_find(const struct requirements *requirements, const char *component);

/* "auto", "wheel" or "archive". */
const char *source_choice_name(enum source_choice source);
int source_choice_parse(const char *text, enum source_choice *source, struct error *err);

bool source_choice_allows(enum source_choice choice, enum source_kind source);
