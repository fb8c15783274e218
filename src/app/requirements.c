#include "app/requirements.h"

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

/* The majors that the files of a package, or the requirements from `first` on, agree on. Links come first. */
static struct matches majors_of(const struct application *self, size_t first,
                                const struct distribution *package)
{
    struct matches majors = every_major(self);
    for (size_t i = first; i < self->requirements.count; i++)
        if (!package || self->requirements.items[i].package == package)
            narrow(self->arena, &majors, &self->requirements.items[i].matches);
    return majors;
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
        if (requirement->names.count > 1)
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
    if (first == self->requirements.count)
        return;
    struct matches majors = majors_of(self, first, NULL);
    if (blank.package)
        narrow(self->arena, &majors, &blank.package->matches);
    keep_to(self, first, &majors);
}

/* cupy-cuda12x lists its CUDA wheels only under an extra, and needs them all the same. So extras count for a
 * package with compiled code, if they agree on one major. */
static bool extras_count(const struct application *self, const struct distribution *package,
                         const struct matches *majors)
{
    struct matches agreed = *majors;
    vec_each (declared, &package->cuda_requires)
        if (matches_within(self->arena, &declared->matches, majors).count)
            agreed = matches_within(self->arena, &agreed, &declared->matches);
    return package->compiled && !package->under_cuda_package && agreed.count == 1;
}

static void add_from_metadata(struct application *self, const struct distribution *package)
{
    struct matches majors = majors_of(self, 0, package);
    vec_each (declared, &package->cuda_requires)
        if (!declared->optional)
            narrow(self->arena, &majors, &declared->matches);
    bool with_extras = extras_count(self, package, &majors);
    vec_each (declared, &package->cuda_requires) {
        struct app_requirement requirement = {.kind = REQUIRED_BY_METADATA,
                                              .package = package,
                                              .matches = declared->matches,
                                              .range = declared->range,
                                              .releases = declared->releases};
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
