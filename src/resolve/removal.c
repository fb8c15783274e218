/* What stays when components are removed. */
#include "plan/deps.h"
#include "resolve/internal.h"

bool resolve_is_installed(const struct cuda_major *major, const struct plan *installed,
                          const struct requirement *named)
{
    const struct package *package = plan_find(installed, named->name);
    const char *extra = requirement_extra(named);
    struct version version = version_of(package ? package->version : NULL);
    return package && major && requirement_allows(named, major, &version) &&
           (!extra || strings_has(&package->extras, extra));
}

static int check_installed(const struct cuda_major *major, const struct plan *installed,
                           const struct requirement *named, struct error *err)
{
    if (resolve_is_installed(major, installed, named))
        return 0;
    error_format(err, ERROR_FAILED, "'%s' is not installed", named->text);
    return error_hint(err, "'cudastrap list' shows what is");
}

static int check_not_needed(struct arena *arena, struct deps_walk walk, const char *root, struct error *err)
{
    struct strings going = walk.skip;
    walk.kinds = DEPENDS | DEPENDS_STATICALLY;
    walk.skip = (struct strings){0};
    struct strings needed = deps_closure_of(arena, &walk, root);
    vec_each (name, &needed)
        if (strings_has(&going, *name)) {
            error_format(err, ERROR_FAILED, "cannot remove '%s', which '%s' needs", *name, root);
            return error_hint(err, "remove them together: cudastrap remove %s %s", *name, root);
        }
    return 0;
}

static struct strings extras_left(struct arena *arena, const struct requirements *going,
                                  const struct package *package)
{
    struct strings left = {0};
    vec_each (extra, &package->extras) {
        bool goes = false;
        vec_each (named, going)
            goes |= text_equal(requirement_extra(named), *extra);
        if (!goes)
            strings_add(arena, &left, *extra);
    }
    return left;
}

int resolve_removal(struct arena *arena, const struct catalog *catalog, const struct plan *installed,
                    const struct requirements *going, struct plan *plan, struct error *err)
{
    struct deps_walk walk = {
        .major = plan_major(catalog, installed), .plan = installed, .kinds = ANY_DEPENDENCY};
    struct strings roots = {0};
    vec_each (named, going) {
        if (named->if_released && !plan_find(installed, named->name))
            continue;
        if (check_installed(walk.major, installed, named, err) < 0)
            return -1;
        if (!requirement_extra(named))
            strings_add(arena, &walk.skip, named->name);
    }
    vec_each (package, &installed->packages)
        if (package->requested && !strings_has(&walk.skip, package->name))
            strings_add(arena, &roots, package->name);
    vec_each (root, &roots)
        if (check_not_needed(arena, walk, *root, err) < 0)
            return -1;

    struct strings staying = deps_closure(arena, &walk, &roots);
    *plan = (struct plan){.cuda = installed->cuda,
                          .unchecked = installed->unchecked,
                          .platform = installed->platform,
                          .carried = installed->carried};
    vec_each (package, &installed->packages)
        if (strings_has(&staying, package->name)) {
            struct package *kept = vec_add(arena, &plan->packages);
            *kept = *package;
            kept->extras = extras_left(arena, going, package);
        }
    return 0;
}
