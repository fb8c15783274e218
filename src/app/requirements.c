#include "app/requirements.h"

#include "catalog/unavailable.h"

/* A match in each major, as the starting point for narrow(). */
static struct matches every_major(const struct application *self)
{
    struct matches matches = {0};
    vec_each (major, &self->catalog->majors)
        vec_add(self->arena, &matches)->major = major;
    return matches;
}

/* Keeps the matches whose major the evidence has too, unless that would leave none. */
static void narrow(struct arena *arena, struct matches *matches, const struct matches *evidence)
{
    struct matches left = matches_within(arena, matches, evidence);
    if (left.count)
        *matches = left;
}

static void add_name(struct application *self, struct app_requirement *requirement, const char *name)
{
    struct matches matches = scan_matches(self->arena, self->catalog, name);
    strings_add(self->arena, &requirement->names, name);
    vec_each (match, &matches) {
        requirement->component = match->component->name;
        *vec_add(self->arena, &requirement->matches) = *match;
    }
    requirement->state = requirement->component ? REQUIREMENT_UNMET : REQUIREMENT_UNKNOWN;
    requirement->unavailable =
        requirement->component ? NULL : unavailable_find(self->arena, self->catalog, name);
}

/* A binary that names libcublas.so.12 and libcublas.so.13 needs either. A plain libcublas.so counts only if
 * it names no version. */
static void add_opened(struct application *self, struct app_requirement blank)
{
    struct map by_stem = {0};
    VEC(struct app_requirement *) requirements = {0};
    for (int versioned = 1; versioned >= 0; versioned--)
        vec_each (name, &blank.binary->opens) {
            const char *stem = scan_stem(self->arena, *name);
            struct app_requirement *requirement = map_get(&by_stem, stem);
            if (text_ends(*name, ".so") == versioned || (requirement && !versioned))
                continue;
            if (!requirement) {
                requirement = arena_new(self->arena, struct app_requirement);
                *requirement = blank;
                map_add(self->arena, &by_stem, stem, requirement);
                *vec_add(self->arena, &requirements) = requirement;
            }
            add_name(self, requirement, *name);
        }
    vec_each (requirement, &requirements)
        *vec_add(self->arena, &self->requirements) = **requirement;
}

/* The majors that the files of a package, or the requirements from `first` on, agree on. Links come first.
 * An add-on that is merely opened has no say: a build for CUDA 11 may look for a cuSPARSELt that we have only
 * for 12. */
static struct matches majors_of(const struct application *self, size_t first,
                                const struct distribution *package)
{
    struct matches majors = every_major(self);
    for (size_t i = first; i < self->requirements.count; i++) {
        const struct app_requirement *requirement = &self->requirements.items[i];
        if ((!package || requirement->package == package) &&
            !(requirement->kind == REQUIRED_BY_OPEN && app_requirement_is_add_on(requirement)))
            narrow(self->arena, &majors, &requirement->matches);
    }
    return majors;
}

static bool is_shared(const struct unavailable *family, const struct app_requirement *requirement)
{
    return requirement->names.count == 1 && unavailable_shares(family, requirement->names.items[0]);
}

/* A file that links libcudart.so.10.1 means CUDA 10's libcufft.so.10, though CUDA 11's has that name too. An
 * old name that it merely opens tells the same, unless it has a newer one as well. Returns whether it is so
 * old. */
static bool keep_to_old_cuda(struct application *self, size_t first)
{
    struct app_requirements own = {.items = self->requirements.items + first,
                                   .count = self->requirements.count - first};
    const struct app_requirement *old = NULL;
    vec_each (requirement, &own)
        if (!old && requirement->unavailable && requirement->unavailable->shares.count)
            old = requirement;
    if (!old)
        return false;
    vec_each (requirement, &own)
        if (old->kind == REQUIRED_BY_OPEN && matches_sole_major(&requirement->matches) &&
            !is_shared(old->unavailable, requirement))
            return false;
    vec_each (requirement, &own)
        if (is_shared(old->unavailable, requirement) ||
            (requirement->kind == REQUIRED_BY_OPEN && requirement->matches.count)) {
            requirement->state =
                is_shared(old->unavailable, requirement) ? REQUIREMENT_UNKNOWN : REQUIREMENT_OTHER_BUILD;
            requirement->unavailable = old->unavailable;
            requirement->component = NULL;
            requirement->matches = (struct matches){0};
        }
    return true;
}

/* Several names are alternatives that the file chooses among, so only a single name needs settling. */
static void note_likely_majors(struct application *self, size_t first, const struct app_binary *binary)
{
    const struct cuda_major *major = NULL;
    for (size_t i = first; i < self->requirements.count; i++) {
        struct app_requirement *requirement = &self->requirements.items[i];
        if (requirement->names.count > 1 || !requirement->matches.count ||
            matches_sole_major(&requirement->matches))
            continue;
        if (!major && !(major = application_built_for(self, binary)))
            return;
        if (matches_in(&requirement->matches, major))
            requirement->likely = major;
    }
}

static struct strings names_left(const struct application *self, const struct app_requirement *requirement)
{
    struct strings left = {0};
    vec_each (name, &requirement->names) {
        struct matches matches = scan_matches(self->arena, self->catalog, *name);
        if (matches_within(self->arena, &matches, &requirement->matches).count)
            strings_add(self->arena, &left, *name);
    }
    return left;
}

/* A file that links CUDA 13 and names a library of 12 has code for both, of which only one can run. */
static void keep_to(struct application *self, size_t first, const struct matches *majors)
{
    for (struct app_requirement *requirement = self->requirements.items + first;
         requirement < self->requirements.items + self->requirements.count; requirement++) {
        if (requirement->kind == REQUIRED_BY_OPEN &&
            !matches_within(self->arena, &requirement->matches, majors).count)
            requirement->state = REQUIREMENT_OTHER_BUILD;
        narrow(self->arena, &requirement->matches, majors);
        if (requirement->names.count > 1 && requirement->matches.count)
            requirement->names = names_left(self, requirement);
    }
}

void app_requirements_of_binary(struct application *self, const struct app_binary *binary)
{
    struct app_requirement blank = {.binary = binary,
                                    .package = map_get(&self->packages.owners, binary->path)};
    size_t first = self->requirements.count;
    vec_each (name, &binary->links) {
        struct app_requirement requirement = blank;
        add_name(self, &requirement, *name);
        *vec_add(self->arena, &self->requirements) = requirement;
    }
    blank.kind = REQUIRED_BY_OPEN;
    if (!blank.package || !blank.package->under_cuda_package)
        add_opened(self, blank);
    if (first == self->requirements.count || keep_to_old_cuda(self, first))
        return;
    struct matches majors = majors_of(self, first, NULL);
    if (blank.package)
        narrow(self->arena, &majors, &blank.package->matches);
    keep_to(self, first, &majors);
    note_likely_majors(self, first, binary);
}

/* The majors for which a package lists wheels, firmly or in an extra. */
static struct matches majors_declared(const struct application *self, const struct distribution *package)
{
    struct matches majors = {0};
    vec_each (major, &self->catalog->majors) {
        bool declared_for = package->matches.count ? matches_in(&package->matches, major) != NULL
                                                   : package->named_major == major->number;
        vec_each (declared, &package->cuda_requires)
            declared_for |= matches_sole_major(&declared->matches) == major;
        if (declared_for)
            vec_add(self->arena, &majors)->major = major;
    }
    return majors;
}

/* numba-cuda has the extras cu12 and cu13, and uses the CUDA of the cuda-bindings beside it. So the packages
 * that it requires are asked first, and then all the others, if they agree. */
static void narrow_by_neighbours(const struct application *self, const struct distribution *package,
                                 struct matches *majors)
{
    for (int required = 1; required >= 0; required--) {
        struct matches agreed = *majors;
        vec_each (other, &self->packages.all) {
            struct matches theirs = majors_declared(self, other);
            if (theirs.count == 1 && (!required || distribution_requires(package, other)))
                agreed = matches_within(self->arena, &agreed, &theirs);
        }
        narrow(self->arena, majors, &agreed);
    }
}

/* cupy-cuda12x lists its CUDA wheels only under an extra, and needs them all the same. So extras count for a
 * package with compiled code. If nothing chooses among its majors, each one's extra is a build of its own. */
static void add_from_metadata(struct application *self, const struct distribution *package)
{
    struct matches majors = majors_of(self, 0, package), declared_majors = majors_declared(self, package);
    vec_each (declared, &package->cuda_requires)
        if (!declared->optional)
            narrow(self->arena, &majors, &declared->matches);
    bool with_extras = package->compiled && !package->under_cuda_package;
    if (with_extras) {
        struct matches named = {0};
        vec_add(self->arena, &named)->major = catalog_major(self->catalog, package->named_major);
        narrow(self->arena, &majors, &named);
        narrow(self->arena, &majors, &declared_majors);
        if (majors.count > 1)
            narrow_by_neighbours(self, package, &majors);
    }
    vec_each (declared, &package->cuda_requires) {
        struct app_requirement requirement = {
            .kind = REQUIRED_BY_METADATA,
            .package = package,
            .matches = declared->matches,
            .range = declared->range,
            .releases = declared->releases,
            .builds = declared->optional && majors.count > 1 ? package->folder : NULL};
        if (declared->optional &&
            !(with_extras && matches_within(self->arena, &requirement.matches, &majors).count))
            continue;
        narrow(self->arena, &requirement.matches, &majors);
        requirement.component = requirement.matches.items[0].component->name;
        strings_add(self->arena, &requirement.names, requirement.component);
        *vec_add(self->arena, &self->requirements) = requirement;
    }
}

void app_requirements_collect(struct application *self)
{
    vec_each (binary, &self->binaries) {
        const struct distribution *owner = map_get(&self->packages.owners, binary->path);
        if (!binary->matches.count && !(owner && owner->matches.count))
            app_requirements_of_binary(self, binary);
    }
    vec_each (package, &self->packages.all)
        if (package->cuda_requires.count)
            add_from_metadata(self, package);
}
