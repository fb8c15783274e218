/* A request as receipts and lock files store it. */
#include "plan/request.h"

#include <string.h>

static const struct json_field request_fields[] = {
    {"components", JSON_ARRAY}, {"applications", JSON_OBJECTS}, {"cuda", JSON_STRING},
    {"source", JSON_STRING},    {"driver", JSON_STRING},        {"gpu", JSON_STRING},
    {"glibc", JSON_STRING},     {"static", JSON_FLAG},          {"build_only", JSON_FLAG},
    {"lock", JSON_STRING},      {"no_hook", JSON_STRINGS},      {0},
};

static const struct json_field requirement_fields[] = {
    {"name", JSON_STRING},       {"source", JSON_STRING},   {"static", JSON_FLAG},
    {"for_building", JSON_FLAG}, {"build_only", JSON_FLAG}, {0},
};

static const struct json_field application_fields[] = {
    {"add_ons", JSON_STRINGS},  {"path", JSON_STRING},     {"cuda", JSON_NUMBER},
    {"components", JSON_ARRAY}, {"releases", JSON_STRING}, {"reason", JSON_STRING},
    {"pin", JSON_STRING},       {"carried", JSON_OBJECTS}, {0},
};

/* What the parts of one document share. */
struct document {
    struct arena *arena;
    const struct catalog *catalog;
    const char *root;
    enum source_choice source;         /* of a requirement that does not say */
    bool static_libraries, build_only; /* likewise */
};

/* ---- Writing ---- */

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct requirement *)a)->text, ((const struct requirement *)b)->text);
}

/* They are sorted, so that the same request gives the same bytes. One is a plain string unless it differs
 * from the rest, as cufft does after "install curand" and "install cufft --static". */
static void add_requirements(const struct document *document, const struct requirements *requirements,
                             cJSON *object)
{
    struct requirements sorted = {0};
    struct strings written = {0};
    cJSON *list = cJSON_AddArrayToObject(object, "components");
    vec_each (requirement, requirements)
        if (strings_add_once(document->arena, &written, requirement->text))
            *vec_add(document->arena, &sorted) = *requirement;
    vec_sort(&sorted, by_text);
    vec_each (requirement, &sorted) {
        bool own_static = requirement->static_libraries && !document->static_libraries;
        bool own_build_only = requirement->build_only && !document->build_only;
        if (requirement->source == document->source && !own_static && !own_build_only &&
            !requirement->for_building) {
            cJSON_AddItemToArray(list, cJSON_CreateString(requirement->text));
            continue;
        }
        cJSON *entry = json_append_object(list);
        json_add_string(entry, "name", requirement->text);
        if (requirement->source != document->source)
            json_add_string(entry, "source", source_choice_name(requirement->source));
        if (own_static)
            cJSON_AddTrueToObject(entry, "static");
        if (own_build_only)
            cJSON_AddTrueToObject(entry, "build_only");
        if (requirement->for_building)
            cJSON_AddTrueToObject(entry, "for_building");
    }
}

static void add_if_set(cJSON *object, const char *key, const char *value)
{
    if (value)
        json_add_string(object, key, value);
}

static void add_path(const struct document *document, cJSON *object, const char *key, const char *path)
{
    if (path && document->root)
        json_add_string(object, key, path_relative(document->arena, document->root, path));
}

static void add_application(const struct document *document, const struct app_needs *application,
                            cJSON *entry)
{
    add_path(document, entry, "path", application->path);
    if (application->major)
        cJSON_AddNumberToObject(entry, "cuda", application->major);
    add_requirements(document, &application->requirements, entry);
    struct strings add_ons = {0};
    vec_each (add_on, &application->add_ons)
        strings_add(document->arena, &add_ons, add_on->text);
    strings_sort(&add_ons);
    if (add_ons.count)
        json_add_strings(entry, "add_ons", &add_ons);
    add_if_set(entry, "releases", application->releases.range);
    add_if_set(entry, "reason", application->releases.reason);
    add_if_set(entry, "pin", application->releases.pin.text);
    struct carried_list carried = carried_relative(document->arena, &application->carried, document->root);
    carried_to_json(&carried, entry);
}

static bool is_all_static(struct arena *arena, const struct request *request)
{
    struct requirements requirements = request_requirements(arena, request);
    vec_each (requirement, &requirements)
        if (!requirement->static_libraries)
            return false;
    return requirements.count || request->static_libraries;
}

static bool is_all_build_only(const struct request *request)
{
    vec_each (requirement, &request->components)
        if (!requirement->build_only)
            return false;
    return request->components.count && !request->applications.count;
}

static const char *text_if_set(struct arena *arena, const struct version *version)
{
    return version->count ? version_text(arena, version, version->count) : NULL;
}

cJSON *request_to_json(struct arena *arena, const struct request *request, const char *root)
{
    const struct target *machine = &request->machine;
    struct document document = {.arena = arena,
                                .root = root,
                                .source = request->source,
                                .static_libraries = is_all_static(arena, request),
                                .build_only = is_all_build_only(request)};
    cJSON *json = json_new(arena);
    add_requirements(&document, &request->components, json);
    cJSON *applications = request->applications.count ? cJSON_AddArrayToObject(json, "applications") : NULL;
    vec_each (application, &request->applications)
        add_application(&document, application, json_append_object(applications));
    add_if_set(json, "cuda", text_if_set(arena, &request->cuda));
    add_if_set(json, "source", request->source == CHOOSE_AUTO ? NULL : source_choice_name(request->source));
    add_if_set(json, "driver", machine->driver.count ? driver_text(arena, &machine->driver) : NULL);
    add_if_set(json, "gpu", target_gpu_option(arena, machine));
    add_if_set(json, "glibc", text_if_set(arena, &machine->glibc));
    if (document.static_libraries)
        cJSON_AddTrueToObject(json, "static");
    if (document.build_only)
        cJSON_AddTrueToObject(json, "build_only");
    add_path(&document, json, "lock", request->lock);
    struct strings unhooked = {0};
    vec_each (path, &request->unhooked)
        if (root)
            strings_add(arena, &unhooked, path_relative(arena, root, *path));
    if (unhooked.count)
        json_add_strings(json, "no_hook", &unhooked);
    return json;
}

/* ---- Reading ---- */

static int read_source(const cJSON *object, enum source_choice *source, struct error *err)
{
    const char *text = json_string(object, "source");
    return text ? source_choice_parse(text, source, err) : 0;
}

/* A name that the manifests in use do not know is no error: --manifests may have added it. */
static int read_text(const struct document *document, const char *text, struct requirement *requirement,
                     struct error *err)
{
    int status = requirement_parse(document->arena, document->catalog, text, requirement, err);
    return requirement->matches.count ? status : 0;
}

static int read_requirements(const struct document *document, const cJSON *object,
                             struct requirements *requirements, struct error *err)
{
    const cJSON *list = json_get(object, "components"), *entry;
    if (cJSON_GetArraySize(list) > COMPONENT_LIMIT)
        return error_fail(err, "it has more than the limit of %d components", COMPONENT_LIMIT);
    cJSON_ArrayForEach (entry, list) {
        const cJSON *details = cJSON_IsObject(entry) ? entry : NULL;
        const char *text = details ? json_string(details, "name") : cJSON_GetStringValue(entry);
        struct requirement *requirement = vec_add(document->arena, requirements);
        if (!text)
            return error_fail(err, "each of 'components' must be a string, or an object with a 'name'");
        if ((details && json_check_fields(details, requirement_fields, err) < 0) ||
            read_text(document, text, requirement, err) < 0)
            return -1;
        requirement->source = document->source;
        requirement->static_libraries = document->static_libraries || json_flag(details, "static");
        requirement->build_only = document->build_only || json_flag(details, "build_only");
        requirement->for_building = json_flag(details, "for_building");
        if (read_source(details, &requirement->source, err) < 0)
            return -1;
    }
    return 0;
}

static const char *read_path(const struct document *document, const cJSON *object, const char *key)
{
    const char *path = json_string(object, key);
    return path && document->root ? path_resolve(document->arena, document->root, path) : NULL;
}

static int read_add_ons(const struct document *document, const cJSON *entry, struct requirements *add_ons,
                        struct error *err)
{
    struct strings texts = json_strings(document->arena, entry, "add_ons");
    if (texts.count > COMPONENT_LIMIT)
        return error_fail(err, "it has more than the limit of %d add-ons", COMPONENT_LIMIT);
    vec_each (text, &texts)
        if (read_text(document, *text, vec_add(document->arena, add_ons), err) < 0)
            return -1;
    return 0;
}

static int read_application(const struct document *document, const cJSON *entry,
                            struct app_needs *application, struct error *err)
{
    const char *pin = json_string(entry, "pin"), *reason = json_string(entry, "reason");
    struct carried_list carried;
    *application = (struct app_needs){
        .path = read_path(document, entry, "path"),
        .major = (unsigned)json_whole(entry, "cuda"),
        .releases = {.range = json_string(entry, "releases"), .reason = reason},
    };
    if (json_check_fields(entry, application_fields, err) < 0 ||
        read_requirements(document, entry, &application->requirements, err) < 0 ||
        read_add_ons(document, entry, &application->add_ons, err) < 0 ||
        carried_from_json(document->arena, entry, &carried, err) < 0 ||
        (pin && read_text(document, pin, &application->releases.pin, err) < 0))
        return -1;
    application->carried = carried_absolute(document->arena, &carried, document->root);
    if (application->releases.range && !(reason && range_is_valid(application->releases.range)))
        return error_fail(err, "'releases' must be a range of versions, and needs a 'reason'");
    return 0;
}

static int read_request(struct document *document, const cJSON *json, struct request *request,
                        struct error *err)
{
    const cJSON *applications = json_get(json, "applications"), *entry;
    const char *cuda = json_string(json, "cuda");
    *request = (struct request){.static_libraries = json_flag(json, "static"),
                                .lock = read_path(document, json, "lock")};
    if (json_check_fields(json, request_fields, err) < 0 || read_source(json, &request->source, err) < 0 ||
        target_parse_request(document->arena, NULL, json_string(json, "driver"), json_string(json, "gpu"),
                             json_string(json, "glibc"), &request->machine, err) < 0)
        return -1;
    if (cuda && !version_parse(cuda, &request->cuda))
        return error_fail(err, "'cuda' is not a version: '%s'", cuda);
    struct strings unhooked = json_strings(document->arena, json, "no_hook");
    vec_each (path, &unhooked)
        if (document->root)
            strings_add(document->arena, &request->unhooked,
                        path_resolve(document->arena, document->root, *path));
    document->source = request->source;
    document->static_libraries = request->static_libraries;
    cJSON_ArrayForEach (entry, applications)
        if (read_application(document, entry, vec_add(document->arena, &request->applications), err) < 0)
            return error_wrap(err, "in 'applications'");
    document->build_only = json_flag(json, "build_only");
    return read_requirements(document, json, &request->components, err);
}

int request_from_json(struct arena *arena, const struct catalog *catalog, const cJSON *json, const char *root,
                      struct request *request, struct error *err)
{
    struct document document = {.arena = arena, .catalog = catalog, .root = root};
    if (read_request(&document, json, request, err) == 0)
        return 0;
    err->kind = ERROR_FAILED; /* the file is at fault, not the command line */
    return error_wrap(err, "in 'request'");
}
