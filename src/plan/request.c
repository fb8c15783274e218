#include "plan/request.h"

#include <string.h>

int request_set_cuda(const struct catalog *catalog, struct request *request, const char *text,
                     struct error *err)
{
    if (text[strspn(text, "0123456789.")] || !version_parse(text, &request->cuda)) {
        error_format(err, ERROR_USAGE, "'%s' is not a CUDA version", text);
        return error_hint(err, "write it like 12, 12.8 or 12.8.1");
    }
    if (catalog_major(catalog, request->cuda.parts[0]))
        return 0;
    error_format(err, ERROR_FAILED, "there is no manifest for CUDA %s", text);
    return error_hint(err, "this cudastrap knows CUDA %u to %u; --manifests can add another major",
                      catalog->majors.items[catalog->majors.count - 1].number,
                      catalog->majors.items[0].number);
}

/* ---- Questions ---- */

bool request_is_empty(const struct request *request)
{
    return !request->components.count && !request->applications.count;
}

bool request_is_blank(const struct request *request)
{
    return request_is_empty(request) && !request->cuda.count && !request->source_given &&
           !request->static_libraries && !request->build_only && !target_is_stated(&request->machine);
}

bool request_leaves_unhooked(const struct request *request, const char *environment)
{
    return environment && strings_has(&request->unhooked, environment);
}

/* Whether the text is a component's name, or an on-request part's, and so leaves the version open. */
static bool is_plain(const struct requirement *requirement)
{
    return !requirement->range[0] &&
           (!requirement->matches.items[0].library || requirement_extra(requirement));
}

/* For onnxruntime, "tensorrt" means the one that has libnvinfer.so.10. Any other word on the version stands.
 */
static void narrow_add_on(struct arena *arena, const struct app_needs *application,
                          const struct requirement *add_on, struct requirements *all)
{
    const struct requirement *named = requirements_find(all, add_on->name);
    if (!named || !add_on->matches.count)
        return;
    vec_each (requirement, all)
        if (text_equal(requirement->name, add_on->name) && !is_plain(requirement))
            return;
    struct requirement narrower = *named;
    narrower.text = add_on->text;
    narrower.matches = add_on->matches;
    narrower.is_new |= application->is_new;
    *vec_add(arena, all) = narrower;
}

struct requirements request_requirements(struct arena *arena, const struct request *request)
{
    struct requirements all = {0};
    vec_each (requirement, &request->components)
        if (requirement->matches.count)
            *vec_add(arena, &all) = *requirement;
    vec_each (application, &request->applications)
        vec_each (requirement, &application->requirements)
            if (requirement->matches.count) {
                struct requirement *added = vec_add(arena, &all);
                *added = *requirement;
                added->application = application;
                added->is_new = application->is_new;
            }
    vec_each (application, &request->applications)
        vec_each (add_on, &application->add_ons)
            narrow_add_on(arena, application, add_on, &all);
    return all;
}

static bool all_match_in(const struct requirements *requirements, const struct cuda_major *major)
{
    vec_each (requirement, requirements)
        if (requirement->matches.count && !requirement_match(requirement, major, NULL))
            return false;
    return true;
}

bool request_allows_major(const struct request *request, const struct cuda_major *major)
{
    vec_each (application, &request->applications)
        if ((application->major && application->major != major->number) ||
            !all_match_in(&application->requirements, major))
            return false;
    return all_match_in(&request->components, major) &&
           (!request->cuda.count || request->cuda.parts[0] == major->number);
}

bool request_names_release(struct arena *arena, const struct request *request)
{
    struct requirements requirements = request_requirements(arena, request);
    vec_each (application, &request->applications)
        if (application->major)
            return true;
    vec_each (requirement, &requirements)
        if (matches_sole_major(&requirement->matches) ||
            (requirement->pin.count && requirement_pins_release(requirement)))
            return true;
    return request->cuda.count;
}

/* ---- Adding to a request ---- */

/* A requirement on an on-request part, such as cusolverMg, stands beside those on its component. */
static bool is_same_subject(const struct requirement *a, const struct requirement *b)
{
    return text_equal(a->name, b->name) && text_equal(requirement_extra(a), requirement_extra(b));
}

/* Whether a requirement that is given now takes the place of a remembered one. A plain "cudnn" leaves
 * "cudnn==9.10" or "libcudnn.so.8" standing beside it, except under --upgrade. */
static bool is_overruled(const struct requirement *old, const struct request *given, bool upgrade)
{
    vec_each (requirement, &given->components)
        if (is_same_subject(old, requirement) &&
            (upgrade || requirement->range[0] || text_equal(old->text, requirement->text) ||
             text_equal(old->text, old->name)))
            return true;
    return false;
}

/* "--cuda 12.4", "cublas==12.9.1.4" and a new application that needs 12.8 all say which release to take, so
 * the latest stands. */
static bool overrules_minor(const struct request *remembered, const struct request *given)
{
    vec_each (requirement, &given->components)
        if (requirement_pins_release(requirement))
            return true;
    vec_each (application, &given->applications)
        if (application->releases.range && !range_holds(application->releases.range, &remembered->cuda) &&
            !request_find_application(remembered, application->path))
            return true;
    return false;
}

static struct requirement without_range(struct requirement requirement)
{
    requirement.text = requirement_extra(&requirement) ? requirement_extra(&requirement) : requirement.name;
    requirement.range = "";
    requirement.pin = (struct version){0};
    return requirement;
}

static void apply_options(const struct request *given, struct requirement *requirement)
{
    if (given->source_given)
        requirement->source = given->source;
    requirement->static_libraries |= given->static_libraries;
    requirement->is_new = true;
}

static void merge_components(struct arena *arena, const struct request *remembered,
                             const struct request *given, bool upgrade, struct request *merged)
{
    /* With nothing named, --source and --static are about all that the prefix holds. */
    bool about_all = request_is_empty(given) && (given->source_given || given->static_libraries);
    vec_each (requirement, &given->components) {
        const struct requirement *old = requirements_find(&remembered->components, requirement->name);
        struct requirement *added = vec_add(arena, &merged->components);
        *added = *requirement;
        added->source = old ? old->source : merged->source;
        added->static_libraries |= old && old->static_libraries;
        added->build_only = given->build_only && (!old || old->build_only);
        added->is_named = true;
        added->is_first = !old;
        added->for_building = old ? old->for_building && (given->applications.count || given->build_only)
                                  : given->applications.count > 0;
        apply_options(given, added);
    }
    vec_each (old, &remembered->components) {
        if (is_overruled(old, given, upgrade))
            continue;
        struct requirement *kept = vec_add(arena, &merged->components);
        *kept = given->cuda.count > 1 && requirement_pins_release(old) ? without_range(*old) : *old;
        kept->build_only &= given->build_only || !requirements_find(&given->components, old->name);
        if (about_all || requirements_find(&given->components, old->name))
            apply_options(given, kept);
    }
}

const struct app_needs *request_find_application(const struct request *request, const char *path)
{
    vec_each (application, &request->applications)
        if (text_equal(application->path, path))
            return application;
    return NULL;
}

static void merge_applications(struct arena *arena, const struct request *remembered,
                               const struct request *given, struct request *merged)
{
    vec_each (old, &remembered->applications)
        if (!old->path || !request_find_application(given, old->path))
            *vec_add(arena, &merged->applications) = *old;
    vec_each (application, &given->applications) {
        const struct app_needs *old = request_find_application(remembered, application->path);
        struct app_needs *added = vec_add(arena, &merged->applications);
        *added = *application;
        added->is_new = !old;
        added->requirements = (struct requirements){0};
        vec_each (requirement, &application->requirements) {
            const struct requirement *earlier =
                old ? requirements_find(&old->requirements, requirement->name) : NULL;
            struct requirement *needed = vec_add(arena, &added->requirements);
            *needed = *requirement;
            needed->source = earlier ? earlier->source : merged->source;
            needed->static_libraries = earlier && earlier->static_libraries;
            apply_options(given, needed);
        }
    }
}

struct request request_merge(struct arena *arena, const struct request *remembered,
                             const struct request *given, bool upgrade)
{
    struct request merged = {.cuda = given->cuda.count ? given->cuda : remembered->cuda,
                             .machine = remembered->machine,
                             .source = remembered->source,
                             .static_libraries = given->static_libraries};
    /* An empty request stands for the required set, and has no requirement in which to keep --static. */
    merged.static_libraries |= request_is_empty(remembered) && remembered->static_libraries;
    if (!given->cuda.count && merged.cuda.count > 1 && overrules_minor(remembered, given))
        merged.cuda = (struct version){.parts = {merged.cuda.parts[0]}, .count = 1};
    if (given->source_given && (request_is_empty(remembered) || request_is_empty(given)))
        merged.source = given->source;
    if (given->machine.driver.count)
        merged.machine.driver = given->machine.driver;
    if (given->machine.gpus.count || given->machine.gpu_set) {
        merged.machine.gpus = given->machine.gpus;
        merged.machine.architectures = given->machine.architectures;
        merged.machine.gpu_set = given->machine.gpu_set;
    }
    if (given->machine.glibc.count)
        merged.machine.glibc = given->machine.glibc;
    merge_components(arena, remembered, given, upgrade, &merged);
    merge_applications(arena, remembered, given, &merged);
    return merged;
}

void request_set_build_only(struct request *request, bool build_only)
{
    vec_each (requirement, &request->components)
        requirement->build_only = build_only;
}

static void add_for_building(struct arena *arena, const struct catalog *catalog, const char *name,
                             struct request *request)
{
    struct requirement requirement = requirement_pin(arena, catalog, name, &(struct version){0});
    requirement.source = request->source;
    requirement.static_libraries = request->static_libraries;
    requirement.build_only = requirement.is_new = requirement.is_first = true;
    if (!requirements_find(&request->components, name))
        *vec_add(arena, &request->components) = requirement;
}

void request_add_compiler(struct arena *arena, const struct catalog *catalog, struct request *request)
{
    const struct cuda_major *major = catalog_major(catalog, request->cuda.parts[0]);
    major = major ? major : catalog_major(catalog, catalog->default_cuda);
    const struct component *compiler = catalog_provider(major, ROLE_COMPILER);
    if (major && request_is_empty(request))
        vec_each (name, &major->required)
            add_for_building(arena, catalog, *name, request);
    if (compiler)
        add_for_building(arena, catalog, compiler->name, request);
}

/* ---- Taking from a request ---- */

/* Removing cusolverMg leaves a requirement on plain cusolver in its place. */
static struct requirements requirements_left(struct arena *arena, const struct requirements *requirements,
                                             const struct requirements *going, bool *changed)
{
    struct requirements left = {0};
    vec_each (requirement, requirements) {
        bool whole = false, part = false;
        vec_each (named, going) {
            whole |= text_equal(named->name, requirement->name) && !requirement_extra(named);
            part |= is_same_subject(named, requirement);
        }
        *changed |= whole || part;
        if (whole)
            continue;
        struct requirement *kept = vec_add(arena, &left);
        *kept = *requirement;
        if (part)
            kept->text = kept->name;
    }
    return left;
}

struct request request_without(struct arena *arena, const struct request *request,
                               const struct requirements *going)
{
    struct request left = {.unhooked = request->unhooked,
                           .cuda = request->cuda,
                           .machine = request->machine,
                           .source = request->source};
    bool changed = false;
    left.components = requirements_left(arena, &request->components, going, &changed);
    vec_each (application, &request->applications) {
        struct app_needs kept = *application;
        changed = false;
        kept.requirements = requirements_left(arena, &application->requirements, going, &changed);
        if (changed)
            kept.path = NULL;
        if (kept.path || kept.requirements.count || kept.carried.count)
            *vec_add(arena, &left.applications) = kept;
    }
    return left;
}

/* ---- From a plan ---- */

static struct requirement *add_named(struct arena *arena, const struct catalog *catalog, const char *text,
                                     struct request *request)
{
    struct requirement *requirement = vec_add(arena, &request->components);
    struct error unknown; /* it then has no matches, and is only carried along */
    requirement_parse(arena, catalog, text, requirement, &unknown);
    requirement->source = request->source;
    requirement->static_libraries = request->static_libraries;
    return requirement;
}

void request_name_defaults(struct arena *arena, const struct catalog *catalog, const struct plan *plan,
                           struct request *request)
{
    const struct cuda_major *major = plan_major(catalog, plan);
    if (major && request_is_empty(request))
        vec_each (name, &major->required)
            add_named(arena, catalog, *name, request);
}

static void match_sources(const struct plan *plan, struct requirements *requirements)
{
    vec_each (requirement, requirements) {
        const struct package *package = plan_find(plan, requirement->name);
        if (package && !source_choice_allows(requirement->source, package->source))
            requirement->source = CHOOSE_AUTO;
    }
}

void request_match_sources(const struct plan *plan, struct request *request)
{
    match_sources(plan, &request->components);
    vec_each (application, &request->applications)
        match_sources(plan, &application->requirements);
}

void request_drop_unreleased(const struct plan *plans, size_t count, struct request *request)
{
    size_t kept = 0;
    vec_each (requirement, &request->components) {
        bool stays = !requirement->if_released;
        for (size_t i = 0; i < count; i++)
            stays |= plan_find(&plans[i], requirement->name) || plan_carries(&plans[i], requirement->name);
        if (stays)
            request->components.items[kept++] = *requirement;
    }
    request->components.count = kept;
}

void request_add_carrier(struct arena *arena, const struct plan *plan, struct request *request)
{
    struct version release = version_of(plan->cuda);
    if (!plan->carried.count || request->applications.count)
        return;
    struct app_needs *carrier = vec_add(arena, &request->applications);
    *carrier = (struct app_needs){.major = release.parts[0], .carried = plan->carried};
    if (release.count > 1) {
        const char *minor = version_text(arena, &release, 2);
        carrier->releases.range = arena_printf(arena, "==%s.*", minor);
        carrier->releases.reason = arena_printf(arena, "the application carries parts of CUDA %s", minor);
    }
    vec_each (requirement, &request->components)
        requirement->for_building = true;
}

struct request request_of_plan(struct arena *arena, const struct catalog *catalog, const struct plan *plan)
{
    struct request request = {0};
    vec_each (package, &plan->packages) {
        if (!package->requested)
            continue;
        const struct component *variant = plan_variant(catalog, plan, package);
        struct requirement *named = add_named(arena, catalog, package->name, &request);
        named->static_libraries = strings_has(&package->extras, STATIC_EXTRA);
        /* An archive that a wheel could have replaced must have been asked for with --source. */
        if (package->source == SOURCE_ARCHIVE && !named->static_libraries && variant && !variant->wheel_lacks)
            named->source = CHOOSE_ARCHIVES;
        vec_each (extra, &package->extras)
            if (!text_equal(*extra, STATIC_EXTRA))
                add_named(arena, catalog, *extra, &request);
    }
    request_add_carrier(arena, plan, &request);
    return request;
}
