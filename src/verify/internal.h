/* What the parts of verification share. */
#pragma once

#include "host/child.h"
#include "loader/search.h"
#include "verify/verify.h"

struct verifier {
    struct arena *arena;
    const struct verify_request *request;
    const struct plan *plan;
    const struct cuda_major *major; /* NULL if the manifests do not know the prefix's */
    const char *folder;             /* of the libraries; absolute */
    struct loader loader;           /* as it is in the prefix's environment */
    struct verification *result;
};

/* verify.c. This machine with only one of its GPUs. */
struct target verifier_target(const struct verifier *verifier, unsigned gpu);
/* The advice for files whose versions do not suit this machine. */
const char *verifier_how_to_start_afresh(const struct verifier *verifier);

/* expected.c. Adds a verdict for each library that the prefix holds or should hold. Those that are missing or
 * changed have failed already. */
void survey_libraries(struct verifier *verifier);
/* Whether the prefix has all that a kernel needs to include cuda_fp16.h. */
bool survey_has_headers(const struct verifier *verifier);

/* results.c. Fills a verdict from its child's answer. */
void judge_answer(struct verifier *verifier, struct verdict *verdict, const struct answer *answer);
/* For a library that cannot be loaded here, as it is of another platform. */
void judge_imports(struct verifier *verifier, struct verdict *verdict);

/* gpu_limits.c. Holds a library against the GPU that it ran on, by what the manifests say of it. */
void check_gpu_limits(struct verifier *verifier, struct verdict *verdict);
/* The same for the packages that have no work for a GPU to show it, with their parts for particular GPUs. */
void check_idle_packages(struct verifier *verifier);

/* compiler.c. Builds a program with the prefix's nvcc, if it has one. */
void compiler_check(struct verifier *verifier, bool have_gpu);

/* jobs.c */
struct job {
    struct verdict *verdict;
    struct strings arguments;
    bool on_gpu;
    struct answer answer; /* filled by jobs_run, in the verifier's arena */
};

struct jobs {
    struct job *items;
    size_t count, capacity;
};

/* Runs each job's child in the prefix's environment. */
void jobs_run(struct verifier *verifier, const struct jobs *jobs);
