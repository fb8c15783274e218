/* How much of each package is installed: all of it, what a build needs, or only its headers. */
#include "plan/deps.h"
#include "resolve/internal.h"

static bool has_stubs(const struct solver *solver, const struct plan *plan, const struct package *package)
{
    const struct component *variant = plan_variant(solver->catalog, plan, package);
    return variant && component_has_library_stubs(solver->catalog, variant, plan->platform);
}

/* Before CUDA 13, crt is the compiler's download, and comes with cudart for the sake of its headers. */
static bool is_compiler_download(const struct component *variant)
{
    return variant->provides[ROLE_LIBDEVICE] && !variant->libraries.count && !variant->programs.count;
}

static bool is_asked_for_in_full(const struct solver *solver, const struct package *package)
{
    vec_each (requirement, &solver->requirements)
        if (text_equal(requirement->name, package->name) && !requirement->build_only)
            return true;
    return package->requested && !solver->requirements.count;
}

/* What a prefix has of a package stays for as long as the package does. It may be there for a component of
 * --manifests that are not in use now, or have been filled in for one that was removed since. */
static const struct package *held_in_prefix(const struct solver *solver, const struct plan *plan,
                                            const struct package *package)
{
    return solver->query->host && !plan_carries(plan, package->name) ? solver_installed(solver, package->name)
                                                                     : NULL;
}

void choose_extents(const struct solver *solver, struct plan *plan)
{
    struct arena *arena = solver->arena;
    struct deps_walk walk = {
        .major = plan_major(solver->catalog, plan), .plan = plan, .kinds = DEPENDS | DEPENDS_STATICALLY};
    struct strings requested = {0}, whole = {0};
    vec_each (package, &plan->packages) {
        const struct package *held = held_in_prefix(solver, plan, package);
        if (package->requested || (held && held->build_only))
            strings_add(arena, &requested, package->name);
        /* One that has no stubs is whole in any case, and has to work: tileiras loads nvJitLink. */
        if (is_asked_for_in_full(solver, package) || !has_stubs(solver, plan, package) ||
            (held && package_has_libraries(held)))
            strings_add(arena, &whole, package->name);
    }
    struct strings needed = deps_closure(arena, &walk, &requested);
    struct strings running = deps_closure(arena, &walk, &whole);

    vec_each (package, &plan->packages) {
        const struct component *variant = plan_variant(solver->catalog, plan, package);
        const struct package *installed = solver_installed(solver, package->name);
        if (!variant)
            continue;
        bool is_needed = strings_has(&needed, package->name), runs = strings_has(&running, package->name);
        /* Older prefixes hold all of crt, and their users may have come to rely on its ptxas. */
        bool spares_tools = is_compiler_download(variant) && (!installed || installed->headers_only);
        package->headers_only = !is_needed && (!runs || spares_tools);
        package->build_only = is_needed && !runs;
    }
}
