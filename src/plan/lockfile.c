#include "plan/lockfile.h"

#include "archive/member.h"
#include "net/url.h"
#include "os/files.h"

#include <string.h>

#define LOCK_FORMAT 2
#define LOCK_LIMIT (4 * MIB)

static const struct json_field lock_fields[] = {
    {"format", JSON_NUMBER},
    {"request", JSON_OBJECT},
    {"plans", JSON_OBJECTS},
    {0},
};

static const struct json_field request_fields[] = {
    {"components", JSON_STRINGS}, {"cuda", JSON_STRING},  {"source", JSON_STRING}, {"driver", JSON_STRING},
    {"gpu", JSON_STRING},         {"glibc", JSON_STRING}, {"static", JSON_FLAG},   {0},
};

static const char *const source_choices[] = {
    [CHOOSE_AUTO] = "auto", [CHOOSE_WHEELS] = "wheel", [CHOOSE_ARCHIVES] = "archive"};

int source_choice_parse(const char *text, enum source_choice *choice, struct error *err)
{
    for (*choice = CHOOSE_AUTO; *choice < COUNT_OF(source_choices); ++*choice)
        if (!text || text_equal(text, source_choices[*choice]))
            return 0;
    return error_fail(err, "'source' must be \"auto\", \"wheel\" or \"archive\", not '%s'", text);
}

static int read_request(struct arena *arena, const cJSON *json, struct lock_request *request,
                        struct error *err)
{
    *request = (struct lock_request){
        .components = json_strings(arena, json, "components"),
        .cuda = json_string(json, "cuda"),
        .driver = json_string(json, "driver"),
        .gpu = json_string(json, "gpu"),
        .glibc = json_string(json, "glibc"),
        .static_libraries = json_flag(json, "static"),
    };
    if (json_check_fields(json, request_fields, err) < 0 ||
        source_choice_parse(json_string(json, "source"), &request->source, err) < 0)
        return error_wrap(err, "in 'request'");
    return 0;
}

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
    if (lock_find(lock, plan.platform))
        return error_fail(err, "an earlier plan is for %s too", plan.platform->name);
    vec_each (package, &plan.packages)
        if (check_url(arena, package, err) < 0 || check_file(arena, &plan, package, err) < 0)
            return -1;
    vec_each (carried, &plan.carried)
        carried->headers = NULL; /* a lock has no say over this machine's folders */
    *vec_add(arena, &lock->plans) = plan;
    return 0;
}

int lock_parse(struct arena *arena, const char *text, size_t length, struct lock *lock, struct error *err)
{
    const cJSON *json = json_parse(arena, text, length, err), *plans = json_get(json, "plans"), *plan;
    *lock = (struct lock){.addresses = true};
    if (!json || json_check_format(json, LOCK_FORMAT, err) < 0)
        return -1;
    if (!cJSON_GetArraySize(plans))
        return error_fail(err, "it has no 'plans', so it is not a lock file");
    if (json_check_fields(json, lock_fields, err) < 0 ||
        read_request(arena, json_get(json, "request"), &lock->request, err) < 0)
        return -1;
    cJSON_ArrayForEach (plan, plans)
        if (read_plan(arena, plan, lock, err) < 0)
            return error_wrap(err, "in plan %zu", lock->plans.count + 1);
    return 0;
}

int lock_read(struct arena *arena, const char *path, struct lock *lock, struct error *err)
{
    size_t length;
    const char *text = file_read(arena, path, LOCK_LIMIT, &length, err);
    if (text && lock_parse(arena, text, length, lock, err) == 0)
        return 0;
    if (!err->hint[0])
        error_advise(err, text ? "restore the file, or delete it and run 'cudastrap lock' again"
                               : "'cudastrap lock' writes one");
    return error_wrap(err, "cannot use the lock file '%s'", path);
}

static void add_request(cJSON *json, const struct lock_request *request)
{
    const char *const given[][2] = {{"cuda", request->cuda},
                                    {"source", request->source ? source_choices[request->source] : NULL},
                                    {"driver", request->driver},
                                    {"gpu", request->gpu},
                                    {"glibc", request->glibc}};
    json_add_strings(json, "components", &request->components);
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i][1])
            json_add_string(json, given[i][0], given[i][1]);
    if (request->static_libraries)
        cJSON_AddTrueToObject(json, "static");
}

char *lock_print(struct arena *arena, const struct lock *lock)
{
    cJSON *json = json_new(arena);
    cJSON_AddNumberToObject(json, "format", LOCK_FORMAT);
    add_request(cJSON_AddObjectToObject(json, "request"), &lock->request);
    cJSON *plans = cJSON_AddArrayToObject(json, "plans");
    vec_each (plan, &lock->plans)
        if (lock->addresses)
            plan_to_json_with_addresses(plan, json_append_object(plans));
        else
            plan_to_json(plan, json_append_object(plans));
    return json_print(arena, json);
}

struct plan *lock_find(const struct lock *lock, const struct platform *platform)
{
    vec_each (plan, &lock->plans)
        if (plan->platform == platform)
            return plan;
    return NULL;
}

struct plan *lock_require(struct arena *arena, const struct lock *lock, const char *path,
                          const struct platform *platform, struct error *err)
{
    struct plan *found = lock_find(lock, platform);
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

static bool meets_want(const struct catalog *catalog, const struct lock_request *request,
                       const struct plan *plan, const struct want *want)
{
    const struct cuda_major *major = plan_major(catalog, plan);
    const struct package *package = plan_find(plan, want->name);
    if (!package) /* `lock` leaves out NCCL on Windows */
        return !component_runs_on(want->matches.items[0].component, plan->platform);
    struct version version = version_of(package->version);
    if (!want_allows(want, major, &version))
        return false;
    const struct match *match = requirement_match(want, major, NULL);
    const char *part = match->library ? match->library->on_request : NULL;
    bool wants_static =
        request->static_libraries && match->component->libraries.count && !match->component->always_static;
    return (!part || strings_has(&package->extras, part)) &&
           (!wants_static || strings_has(&package->extras, STATIC_EXTRA)) &&
           (!request->source || (request->source == CHOOSE_WHEELS) == (package->source == SOURCE_WHEEL));
}

static int refuse_unmet(const struct plan *plan, const char *what, struct error *err)
{
    error_format(err, ERROR_FAILED, "its plan for %s does not hold %s as its 'request' asks",
                 plan->platform->name, what);
    return error_hint(err, "'cudastrap lock' brings the plans in line with the request");
}

int lock_check_request(struct arena *arena, const struct catalog *catalog, const struct lock_request *request,
                       const struct plan *plan, struct error *err)
{
    struct request asked = {0};
    struct version cuda = version_of(request->cuda), release = version_of(plan->cuda);
    if (request->cuda && (!cuda.count || version_compare_parts(&cuda, &release, cuda.count) != 0))
        return refuse_unmet(plan, arena_printf(arena, "CUDA %s", request->cuda), err);
    if (!plan_major(catalog, plan)) /* made with --manifests, which whatever needs them will say */
        return 0;
    vec_each (word, &request->components)
        if (request_add(arena, catalog, &asked, *word, err) < 0) {
            err->kind = ERROR_FAILED;
            return error_wrap(err, "in 'request'");
        }
    vec_each (want, &asked.wants)
        if (!meets_want(catalog, request, plan, want))
            return refuse_unmet(plan, arena_printf(arena, "'%s'", want->word), err);
    return 0;
}
