/* What the user asked for. */
#pragma once

#include "catalog/names.h"
#include "plan/plan.h"

enum source_choice { CHOOSE_AUTO, CHOOSE_WHEELS, CHOOSE_ARCHIVES };

struct want {
    const char *word;       /* as it was typed */
    const char *name;       /* the component's */
    const char *range;      /* the versions that will do; empty for any */
    struct version pin;     /* what followed "==", if anything did */
    struct matches matches; /* the majors, and perhaps the variants, in which the word means something */
    bool prebuilt;          /* an application asked for it, which needs headers only to compile as it runs */
};

/* The releases that an application can use. */
struct bounds {
    const char *range; /* NULL for all */
    const char *pin; /* a component's version that the release must hold too, as "cudart==12.8.90"; or NULL */
    const char *reason; /* "the application has cuda-toolkit 13.0.2" */
};

struct request {
    VEC(struct want) wants; /* none stands for the major's required set */
    struct version cuda;    /* as much of the release's number as was given */
    enum source_choice source;
    bool static_libraries, upgrade;
    /* Set from an application, for which no wants means that nothing is needed. */
    bool for_application;
    struct bounds releases;
    struct carried_list carried;
};

/* Adds "cublas", "cublas64_12.dll", "cudnn==9.10" or "cudnn<9". "==" matches every version that begins so. */
int request_add(struct arena *arena, const struct catalog *catalog, struct request *request, const char *word,
                struct error *err);
/* Takes the value of --cuda. */
int request_set_cuda(const struct catalog *catalog, struct request *request, const char *text,
                     struct error *err);
bool request_names(const struct request *request, const char *component);

/* The word's reading in a major, or NULL. Given a variant, it must hold for that too. */
const struct match *requirement_match(const struct want *want, const struct cuda_major *major,
                                      const struct component *variant);
/* Whether a version of the component will do. */
bool want_allows(const struct want *want, const struct cuda_major *major, const struct version *version);
/* Whether the word itself tells which CUDA is meant, as "cublas64_12.dll" and "cublas==12.9" do. */
bool want_names_release(const struct want *want);
/* Whether --cuda and every name leave this major open. */
bool request_allows_major(const struct request *request, const struct cuda_major *major);
