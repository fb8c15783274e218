#include "app/release_limit.h"

#include <string.h>

struct search {
    const struct application *application;
    struct arena *arena;
    const struct cuda_major *major;
    struct release_limit limit;
    struct version fixed;
};

static bool fix(struct search *self, struct version release, unsigned count, const char *reason)
{
    if (release.count < 2 || release.parts[0] != self->major->number)
        return false;
    self->limit.range = arena_printf(self->arena, "==%s.*", version_text(self->arena, &release, count));
    self->limit.reason = reason;
    self->fixed = release;
    return true;
}

static const char *has_package(const struct search *self, const struct distribution *package)
{
    return arena_printf(self->arena, "the application has %s %s", package->project, package->version);
}

/* nvidia-cuda-runtime-cu12 12.8.90 is of CUDA 12.8, and libraries that are added must not be newer than it.
 */
static bool fix_by_wheels(struct search *self)
{
    vec_each (component, &self->major->components) {
        if (!component->numbered_like_release)
            continue;
        const struct distribution *wheel = application_wheel(self->application, self->major, component->name);
        if (wheel && fix(self, version_of(wheel->version), 2, has_package(self, wheel))) {
            struct version version = version_of(wheel->version);
            self->limit.pin =
                requirement_pin(self->arena, self->application->catalog, component->name, &version);
            return true;
        }
    }
    return false;
}

/* libnvrtc-builtins.so.12.8 tells the release: the minor stands where the manifest's name has '*'. */
static struct version release_in_name(const struct search *self, const struct app_binary *binary)
{
    const struct match *match = matches_in(&binary->matches, self->major);
    const char *pattern = match && match->library->late && match->component->toolkit && !binary->renamed
                              ? library_pattern(match->library, binary->platform)
                              : NULL;
    const char *wildcard = pattern ? strchr(pattern, '*') : NULL, *name = path_name(binary->path);
    if (!wildcard || strlen(name) <= (size_t)(wildcard - pattern))
        return (struct version){0};
    uint32_t minor = (uint32_t)strtoul(name + (wildcard - pattern), NULL, 10);
    return (struct version){.parts = {self->major->number, minor}, .count = 2};
}

static bool fix_release(struct search *self)
{
    const struct distributions *packages = &self->application->packages;
    vec_each (package, &packages->all)
        if (package->is_release && fix(self, version_of(package->version), 3, has_package(self, package)))
            return true;
    if (fix_by_wheels(self))
        return true;
    vec_each (package, &packages->all)
        if (fix(self, package->built_for, 2, has_package(self, package)))
            return true;
    vec_each (binary, &self->application->binaries)
        if (fix(self, release_in_name(self, binary), 2,
                arena_printf(self->arena, "the application has %s", path_name(binary->path))))
            return true;
    return false;
}

bool release_is_bound_below(const struct application *application, const char *releases)
{
    struct version floor = range_floor(application->arena, releases);
    struct search self = {.application = application,
                          .arena = application->arena,
                          .major = catalog_major(application->catalog, floor.parts[0])};
    return self.major && fix_release(&self) && self.fixed.parts[1] < floor.parts[1];
}

/* Every range has to hold. The reason given is that of the highest floor. */
static void require(struct search *self, const char *range, const char *reason)
{
    struct release_limit *limit = &self->limit;
    struct version floor = range_floor(self->arena, range);
    struct version highest = range_floor(self->arena, limit->range ? limit->range : "");
    if (!limit->range || version_compare(&floor, &highest) > 0)
        limit->reason = reason;
    if (!limit->range || !strstr(limit->range, range))
        limit->range = limit->range ? arena_printf(self->arena, "%s,%s", limit->range, range) : range;
}

static void require_since(struct search *self, const struct version *since, const char *reason)
{
    const char *text = version_text(self->arena, since, 2);
    if (since->parts[0] == self->major->number && since->parts[1])
        require(self, arena_printf(self->arena, ">=%s", text),
                arena_printf(self->arena, "%s CUDA %s", reason, text));
}

static void require_for(struct search *self, const struct app_requirement *requirement)
{
    struct arena *arena = self->arena;
    const char *required_by = app_required_by(self->application, requirement);
    if (requirement->releases && *requirement->releases)
        require(self, requirement->releases,
                arena_printf(arena, "%s requires CUDA %s", required_by, requirement->releases));
    if (requirement->package)
        require_since(self, &requirement->package->built_for,
                      arena_printf(arena, "%s was built with", requirement->package->project));
    if (requirement->binary && requirement->binary->since_symbol)
        require_since(self, &requirement->binary->since,
                      arena_printf(arena, "%s calls %s, which came with", required_by,
                                   requirement->binary->since_symbol));
}

struct release_limit release_limit_of(const struct application *application, const struct cuda_major *major,
                                      bool carries)
{
    struct search self = {.application = application, .arena = application->arena, .major = major};
    if (carries && fix_release(&self))
        return self.limit;
    vec_each (requirement, &application->requirements)
        if (requirement->state == REQUIREMENT_UNMET && matches_in(&requirement->matches, major))
            require_for(&self, requirement);
    return self.limit;
}
