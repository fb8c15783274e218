/* What stays when components are removed. */
#include "resolve/resolve.h"

struct removal {
    struct arena *arena;
    const struct catalog *catalog;
    const struct plan *installed;
    struct strings going; /* the components that were named */
    struct strings staying;
};

static int keep(struct removal *self, const struct package *package, const char *root, struct error *err);

static int keep_all(struct removal *self, const struct strings *names, bool needed, const char *root,
                    struct error *err)
{
    vec_each (name, names) {
        const struct package *package = plan_find(self->installed, *name);
        bool going = strings_has(&self->going, *name);
        if (package && going && needed) {
            error_format(err, ERROR_FAILED, "cannot remove '%s', which '%s' needs", *name, root);
            return error_hint(err, "remove them together: cudastrap remove %s %s", *name, root);
        }
        if (package && !going && keep(self, package, root, err) < 0)
            return -1;
    }
    return 0;
}

/* Keeps a package, and all that is there for its sake. `root` is the one that the user asked for. */
static int keep(struct removal *self, const struct package *package, const char *root, struct error *err)
{
    const struct component *variant = plan_variant(self->catalog, self->installed, package);
    if (!strings_add_once(self->arena, &self->staying, package->name) || !variant)
        return 0;
    if (strings_has(&package->extras, STATIC_EXTRA) &&
        keep_all(self, &variant->static_needs, true, root, err) < 0)
        return -1;
    if (keep_all(self, &variant->needs, true, root, err) < 0)
        return -1;
    return package->requested ? keep_all(self, &variant->with, false, root, err) : 0;
}

/* The on-request part that the word names, if it names one rather than the whole component. */
static const char *part_of(const struct want *want)
{
    const struct library *library = want->matches.items[0].library;
    return library ? library->on_request : NULL;
}

static int find_going(struct removal *self, const struct request *request, struct error *err)
{
    const struct cuda_major *major = plan_major(self->catalog, self->installed);
    vec_each (want, &request->wants) {
        const struct package *package = plan_find(self->installed, want->name);
        struct version version = version_of(package ? package->version : NULL);
        if (!package || !major || !want_allows(want, major, &version) ||
            (part_of(want) && !strings_has(&package->extras, part_of(want)))) {
            error_format(err, ERROR_FAILED, "'%s' is not installed", want->word);
            return error_hint(err, "'cudastrap list' shows what is");
        }
        if (!part_of(want))
            strings_add(self->arena, &self->going, want->name);
    }
    return 0;
}

static struct strings extras_left(struct arena *arena, const struct request *request,
                                  const struct package *package)
{
    struct strings left = {0};
    vec_each (extra, &package->extras) {
        bool going = false;
        vec_each (want, &request->wants)
            going |= text_equal(part_of(want), *extra);
        if (!going)
            strings_add(arena, &left, *extra);
    }
    return left;
}

int resolve_removal(struct arena *arena, const struct catalog *catalog, const struct plan *installed,
                    const struct request *request, struct plan *plan, struct error *err)
{
    struct removal self = {.arena = arena, .catalog = catalog, .installed = installed};
    if (find_going(&self, request, err) < 0)
        return -1;
    vec_each (package, &installed->packages)
        if (package->requested && !strings_has(&self.going, package->name) &&
            keep(&self, package, package->name, err) < 0)
            return -1;

    *plan = (struct plan){.cuda = installed->cuda,
                          .unchecked = installed->unchecked,
                          .platform = installed->platform,
                          .carried = installed->carried};
    vec_each (package, &installed->packages)
        if (strings_has(&self.staying, package->name)) {
            struct package *kept = vec_add(arena, &plan->packages);
            *kept = *package;
            kept->extras = extras_left(arena, request, package);
        }
    return 0;
}
