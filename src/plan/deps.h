/* Which components a component brings with it. */
#pragma once

#include "plan/plan.h"

enum dependency_kind {
    DEPENDS = 1,            /* it cannot load without it: cusolver on cublas */
    DEPENDS_STATICALLY = 2, /* its static library cannot link without it: cublas on culibos */
    RECOMMENDS = 4,         /* its headers include the other's, which the user may remove: cudart on cccl */
    ANY_DEPENDENCY = DEPENDS | DEPENDS_STATICALLY | RECOMMENDS,
};

struct dependency {
    const char *name;
    enum dependency_kind kind;
};

struct dependencies {
    struct dependency *items;
    size_t count, capacity;
};

/* The direct dependencies of a variant that is installed with these extras, which may be NULL. */
struct dependencies deps_of(struct arena *arena, const struct component *variant,
                            const struct strings *extras);

/* Where deps_closure looks, and what it follows. */
struct deps_walk {
    const struct cuda_major *major;
    /* Only this plan's packages are reached, and its versions decide their dependencies. With NULL, every
     * component of the major is, at its newest. */
    const struct plan *plan;
    unsigned kinds;      /* RECOMMENDS is followed only from a root */
    struct strings skip; /* components that are neither listed nor followed */
};

/* The roots and all that they lead to. Each comes once, and before what it depends on, as a linker wants. */
struct strings deps_closure(struct arena *arena, const struct deps_walk *walk, const struct strings *roots);

struct strings deps_closure_of(struct arena *arena, const struct deps_walk *walk, const char *root);
