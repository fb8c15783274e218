#include "plan/deps.h"

static void add_all(struct arena *arena, const struct strings *names, enum dependency_kind kind,
                    struct dependencies *dependencies)
{
    vec_each (name, names)
        *vec_add(arena, dependencies) = (struct dependency){.name = *name, .kind = kind};
}

struct dependencies deps_of(struct arena *arena, const struct component *variant,
                            const struct strings *extras)
{
    struct dependencies dependencies = {0};
    add_all(arena, &variant->needs, DEPENDS, &dependencies);
    if (variant->always_static || (extras && strings_has(extras, STATIC_EXTRA)))
        add_all(arena, &variant->static_needs, DEPENDS_STATICALLY, &dependencies);
    add_all(arena, &variant->with, RECOMMENDS, &dependencies);
    return dependencies;
}

struct search {
    struct arena *arena;
    const struct deps_walk *walk;
    const struct strings *roots;
    struct strings seen, finished;
};

/* A depth-first search, last dependency first, whose order of finishing is the reverse of the result. */
static void visit(struct search *search, const char *name)
{
    const struct deps_walk *walk = search->walk;
    const struct package *package = walk->plan ? plan_find(walk->plan, name) : NULL;
    const struct component *component = walk->major ? catalog_component(walk->major, name) : NULL;
    if ((walk->plan ? !package : !component) || strings_has(&walk->skip, name) ||
        !strings_add_once(search->arena, &search->seen, name))
        return;

    const struct component *variant = component ? component->variants.items : NULL;
    if (component && package) {
        struct version version = version_of(package->version);
        variant = catalog_variant(component, &version);
    }
    struct dependencies dependencies = {0};
    if (variant)
        dependencies = deps_of(search->arena, variant, package ? &package->extras : NULL);
    unsigned kinds = strings_has(search->roots, name) ? walk->kinds : walk->kinds & ~(unsigned)RECOMMENDS;
    for (size_t i = dependencies.count; i-- > 0;)
        if (dependencies.items[i].kind & kinds)
            visit(search, dependencies.items[i].name);
    strings_add(search->arena, &search->finished, name);
}

struct strings deps_closure(struct arena *arena, const struct deps_walk *walk, const struct strings *roots)
{
    struct search search = {.arena = arena, .walk = walk, .roots = roots};
    struct strings closure = {0};
    for (size_t i = roots->count; i-- > 0;)
        visit(&search, roots->items[i]);
    for (size_t i = search.finished.count; i-- > 0;)
        strings_add(arena, &closure, search.finished.items[i]);
    return closure;
}

struct strings deps_closure_of(struct arena *arena, const struct deps_walk *walk, const char *root)
{
    return deps_closure(arena, walk, &(struct strings){.items = &root, .count = 1});
}
