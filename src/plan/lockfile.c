#include "plan/lockfile.h"

#include "archive/member.h"
#include "net/url.h"
#include "os/files.h"
#include "plan/wheel.h"

#include <string.h>

#define LOCK_FORMAT 2
#define LOCK_LIMIT (4 * MIB)

static const struct json_field lock_fields[] = {
    {"format", JSON_NUMBER},
    {"request", JSON_OBJECT},
    {"plans", JSON_OBJECTS},
    {0},
};

static bool is_bare(struct arena *arena, const char *url)
{
    return !url || text_equal(url, url_public(arena, url));
}

static int check_url(struct arena *arena, const struct package *package, struct error *err)
{
    struct error ignored;
    bool is_path =
        !strchr(package->url, ':') && member_check_name(url_decode(arena, package->url), &ignored) == 0;
    if (!is_path && !package_has_address(arena, package))
        return error_fail(err, "the 'url' of '%s' is neither a file's name nor an http, https or file URL",
                          package->name);
    if (is_bare(arena, package->url) && is_bare(arena, package->index))
        return 0;
    error_format(err, ERROR_FAILED, "the 'url' or 'index' of '%s' holds credentials, a query or a fragment",
                 package->name);
    return error_hint(err, "take them out; credentials belong in --index-url, --archive-url or ~/.netrc");
}

static int check_file(struct arena *arena, const struct plan *plan, const struct package *package,
                      struct error *err)
{
    struct wheel wheel = {.file_name = url_file_name(arena, package->url)};
    struct version glibc;
    if (wheel_parse_name(arena, &wheel) && !wheel_is_for(&wheel, plan->platform, &glibc))
        return error_fail(err, "the file of '%s' is '%s', which is not for %s", package->name,
                          wheel.file_name, plan->platform->name);
    return package_check_file_name(arena, package, wheel.file_name, err);
}

static int read_plan(struct arena *arena, const cJSON *json, struct lock *lock, struct error *err)
{
    struct plan plan;
    if (plan_from_json(arena, json, &plan, err) < 0)
        return -1;
    if (!plan.packages.count)
        return error_fail(err, "'components' is empty");
    if (plans_find(&lock->plans, plan.platform))
        return error_fail(err, "an earlier plan is for %s too", plan.platform->name);
    vec_each (package, &plan.packages) {
        if (check_url(arena, package, err) < 0 || check_file(arena, &plan, package, err) < 0)
            return -1;
        package->locked = true;
    }
    vec_each (carried, &plan.carried)
        carried->headers = NULL; /* a lock has no say over this machine's folders */
    *vec_add(arena, &lock->plans) = plan;
    return 0;
}

/* A name that the manifests lack is a slip of the hand, unless the lock was made with others that have it. */
static int check_names(struct arena *arena, const struct catalog *catalog, const struct lock *lock,
                       struct error *err)
{
    const struct plan *plan = lock->plans.items;
    struct requirement unused;
    vec_each (requirement, &lock->request.components)
        if (!requirement->matches.count && plan_major(catalog, plan) && !plan_find(plan, requirement->name)) {
            requirement_parse(arena, catalog, requirement->text, &unused, err);
            return error_wrap(err, "in 'request'");
        }
    return 0;
}

int lock_parse(struct arena *arena, const struct catalog *catalog, const char *text, size_t length,
               struct lock *lock, struct error *err)
{
    const cJSON *json = json_parse(arena, text, length, err), *plans = json_get(json, "plans"), *plan;
    *lock = (struct lock){.addresses = true};
    if (!json || json_check_format(json, LOCK_FORMAT, err) < 0)
        return -1;
    if (!cJSON_GetArraySize(plans))
        return error_fail(err, "it has no 'plans', so it is not a lock file");
    if (json_check_fields(json, lock_fields, err) < 0 ||
        request_from_json(arena, catalog, json_get(json, "request"), NULL, &lock->request, err) < 0)
        return -1;
    cJSON_ArrayForEach (plan, plans)
        if (read_plan(arena, plan, lock, err) < 0)
            return error_wrap(err, "in plan %zu", lock->plans.count + 1);
    request_add_carrier(arena, lock->plans.items, &lock->request);
    return check_names(arena, catalog, lock, err);
}

int lock_read(struct arena *arena, const struct catalog *catalog, const char *path, struct lock *lock,
              struct error *err)
{
    size_t length;
    const char *text = file_read(arena, path, LOCK_LIMIT, &length, err);
    if (text && lock_parse(arena, catalog, text, length, lock, err) == 0)
        return 0;
    if (!err->hint[0])
        error_advise(err,
                     text ? "if it is a lock file, restore it, or move it away and run 'cudastrap lock' again"
                          : "'cudastrap lock' writes one");
    return error_wrap(err, "cannot use the lock file '%s'", path);
}

char *lock_print(struct arena *arena, const struct lock *lock)
{
    cJSON *json = json_new(arena);
    cJSON_AddNumberToObject(json, "format", LOCK_FORMAT);
    json_add_borrowed(json, "request", request_to_json(arena, &lock->request, NULL));
    cJSON *plans = cJSON_AddArrayToObject(json, "plans");
    vec_each (plan, &lock->plans) {
        struct plan stored = *plan;
        stored.carried = carried_relative(arena, &plan->carried, NULL);
        if (lock->addresses)
            plan_to_json_with_addresses(&stored, json_append_object(plans));
        else
            plan_to_json(&stored, json_append_object(plans));
    }
    return json_print(arena, json);
}

const struct plan *lock_require(struct arena *arena, const struct lock *lock, const char *path,
                                const struct platform *platform, struct error *err)
{
    const struct plan *found = plans_find(&lock->plans, platform);
    struct strings names = {0};
    if (found)
        return found;
    vec_each (plan, &lock->plans)
        strings_add(arena, &names, plan->platform->name);
    error_format(err, ERROR_FAILED, "the lock file '%s' has no plan for %s; its 'plans' are for %s", path,
                 platform->name, strings_join(arena, &names, " and "));
    strings_add(arena, &names, platform->name);
    error_advise(err, "add one: cudastrap lock --output %s --platform %s", path,
                 strings_join(arena, &names, ","));
    return NULL;
}

static bool is_met(const struct cuda_major *major, const struct plan *plan,
                   const struct requirement *requirement)
{
    const struct component *component = requirement->matches.items[0].component;
    const struct package *package = plan_find(plan, requirement->name);
    if (!package) /* `lock` leaves out NCCL on Windows */
        return !component_runs_on(component, plan->platform);
    struct version version = version_of(package->version);
    const char *extra = requirement_extra(requirement);
    bool wants_static =
        requirement->static_libraries && component->libraries.count && !component->always_static;
    bool has_enough = requirement->build_only ? !package->headers_only : package_has_libraries(package);
    return has_enough && requirement_allows(requirement, major, &version) &&
           (!extra || strings_has(&package->extras, extra)) &&
           (!wants_static || strings_has(&package->extras, STATIC_EXTRA)) &&
           source_choice_allows(requirement->source, package->source);
}

static int refuse_unmet(const struct plan *plan, const char *what, struct error *err)
{
    error_format(err, ERROR_FAILED, "its plan for %s does not hold %s as its 'request' asks",
                 plan->platform->name, what);
    return error_hint(err, "'cudastrap lock' brings the plans in line with the request");
}

int lock_check_request(struct arena *arena, const struct catalog *catalog, const struct request *request,
                       const struct plan *plan, struct error *err)
{
    const struct cuda_major *major = plan_major(catalog, plan);
    const struct version *cuda = &request->cuda;
    struct requirements requirements = request_requirements(arena, request);
    struct version release = version_of(plan->cuda);
    if (version_compare_parts(cuda, &release, cuda->count) != 0)
        return refuse_unmet(plan, arena_printf(arena, "CUDA %s", version_text(arena, cuda, cuda->count)),
                            err);
    vec_each (requirement, &requirements)
        if (major && !is_met(major, plan, requirement)) /* with no major, it was made with other manifests */
            return refuse_unmet(plan, arena_printf(arena, "'%s'", requirement->text), err);
    return 0;
}
