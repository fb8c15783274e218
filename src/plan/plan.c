#include "plan/plan.h"

#include "base/sha256.h"
#include "base/version.h"
#include "net/url.h"
#include "plan/wheel.h"

#include <string.h>

const char *source_name(enum source_kind source)
{
    return source == SOURCE_WHEEL ? "wheel" : "archive";
}

const char *package_mirror_path(struct arena *arena, const struct package *package)
{
    if (package->path)
        return package->path;
    const char *start = NULL; /* the last, as a mirror's own address may hold the word too */
    for (const char *at = package->url; package->source == SOURCE_ARCHIVE && (at = strstr(at, "/redist/"));)
        start = at++;
    if (start && !text_match("/redist/*/*", start)) /* a flat folder that happens to have that name */
        start = NULL;
    while (start && start > package->url && start[-1] != '/')
        start--;
    return start ? url_decode(arena, start) : url_file_name(arena, package->url);
}

void package_set_address(struct arena *arena, struct package *package, const char *location,
                         const char *index)
{
    bool signed_url = strchr(location, '?'); /* which cannot be stored, and would not last */
    package->location = location;
    package->url = url_public(arena, location);
    package->index = signed_url ? NULL : url_public(arena, index);
}

bool package_has_address(struct arena *arena, const struct package *package)
{
    return url_is_http(package->url) || url_to_path(arena, package->url);
}

bool package_has_private_address(struct arena *arena, const struct package *package)
{
    return package_has_address(arena, package) &&
           !(url_is_nvidias(package->url) && (!package->index || url_is_nvidias(package->index)));
}

bool package_has_libraries(const struct package *package)
{
    return !package->headers_only && !package->build_only;
}

const char *shared_origin(struct arena *arena, const char *url, const char *index)
{
    if (!index || !url_is_http(index) || !url_is_http(url))
        return NULL;
    const char *origin = url_origin(arena, url);
    return text_equal(origin, url_origin(arena, index)) ? origin : NULL;
}

bool package_admits(const struct package *package, const struct package *held)
{
    return !package->locked || !held->in_parts ||
           (held->pinned.sha256 && text_equal(held->pinned.sha256, package->pinned.sha256));
}

/* An archive is called KEY-PLATFORM-VERSION[_cudaN]-archive.tar.xz. NULL if the name does not tell. */
static const char *version_in_name(struct arena *arena, const char *name)
{
    struct wheel wheel = {.file_name = name};
    if (wheel_parse_name(arena, &wheel))
        return wheel.version_text;
    struct strings fields = text_split(arena, name, "-");
    if (fields.count < 3 || !text_starts(fields.items[fields.count - 1], "archive."))
        return NULL;
    const char *version = fields.items[fields.count - 2];
    return arena_slice(arena, version, strcspn(version, "_"));
}

int package_check_file_name(struct arena *arena, const struct package *package, const char *name,
                            struct error *err)
{
    struct version named = version_of(version_in_name(arena, name)), stated = version_of(package->version);
    if (!named.count || version_compare(&named, &stated) == 0)
        return 0;
    return error_fail(err, "the 'version' of '%s' is %s, but its file is '%s'", package->name,
                      package->version, name);
}

const struct package *plan_find(const struct plan *plan, const char *name)
{
    vec_each (package, &plan->packages)
        if (text_equal(package->name, name))
            return package;
    return NULL;
}

const struct package *plan_find_runnable(const struct plan *plan, const char *name)
{
    const struct package *package = plan_find(plan, name);
    return package && package_has_libraries(package) ? package : NULL;
}

struct strings plan_build_only(struct arena *arena, const struct plan *plan)
{
    struct strings names = {0};
    vec_each (package, &plan->packages)
        if (package->build_only)
            strings_add(arena, &names, package->name);
    return names;
}

const struct plan *plans_find(const struct plans *plans, const struct platform *platform)
{
    vec_each (plan, plans)
        if (plan->platform == platform)
            return plan;
    return NULL;
}

struct plan plan_copy(struct arena *arena, const struct plan *plan)
{
    struct plan copy = *plan;
    copy.packages.count = copy.packages.capacity = 0;
    vec_each (package, &plan->packages)
        *vec_add(arena, &copy.packages) = *package;
    return copy;
}

bool plan_carries(const struct plan *plan, const char *name)
{
    vec_each (carried, &plan->carried)
        if (text_equal(carried->name, name))
            return true;
    return false;
}

const struct cuda_major *plan_major(const struct catalog *catalog, const struct plan *plan)
{
    return catalog_major(catalog, version_of(plan->cuda).parts[0]);
}

const struct package *plan_provider(const struct catalog *catalog, const struct plan *plan, enum role role)
{
    const struct component *component = catalog_provider(plan_major(catalog, plan), role);
    return component ? plan_find(plan, component->name) : NULL;
}

const struct component *plan_linked_component(const struct catalog *catalog, const struct plan *plan,
                                              const char *name)
{
    const struct package *package = plan_find(plan, name);
    if (plan->platform->windows || (package && !package->headers_only) ||
        !plan_provider(catalog, plan, ROLE_COMPILER))
        return NULL;
    vec_each (carried, &plan->carried)
        if (carried->headers && text_equal(carried->name, name))
            return catalog_component(plan_major(catalog, plan), name);
    return NULL;
}

const struct component *plan_variant(const struct catalog *catalog, const struct plan *plan,
                                     const struct package *package)
{
    return catalog_describe(catalog, plan->cuda, package->name, package->version);
}

void carried_to_json(const struct carried_list *carried, cJSON *object)
{
    cJSON *list = carried->count ? cJSON_AddArrayToObject(object, "carried") : NULL;
    vec_each (item, carried) {
        cJSON *entry = json_append_object(list);
        json_add_string(entry, "name", item->name);
        json_add_string(entry, "headers", item->headers);
    }
}

int carried_from_json(struct arena *arena, const cJSON *object, struct carried_list *carried,
                      struct error *err)
{
    const cJSON *list = json_get(object, "carried"), *entry;
    *carried = (struct carried_list){0};
    cJSON_ArrayForEach (entry, list) {
        struct carried *item = vec_add(arena, carried);
        item->headers = json_string(entry, "headers");
        if (json_require(entry, "name", &item->name, err) < 0)
            return error_wrap(err, "in 'carried'");
    }
    return 0;
}

static struct carried_list with_folders(struct arena *arena, const struct carried_list *carried,
                                        const char *root,
                                        const char *(*convert)(struct arena *, const char *, const char *))
{
    struct carried_list converted = {0};
    vec_each (item, carried)
        *vec_add(arena, &converted) =
            (struct carried){.name = item->name,
                             .headers = root && item->headers ? convert(arena, root, item->headers) : NULL};
    return converted;
}

struct carried_list carried_relative(struct arena *arena, const struct carried_list *carried,
                                     const char *root)
{
    return with_folders(arena, carried, root, path_relative);
}

struct carried_list carried_absolute(struct arena *arena, const struct carried_list *carried,
                                     const char *root)
{
    return with_folders(arena, carried, root, path_resolve);
}

static void package_to_json(const struct package *package, bool addresses, cJSON *entry)
{
    struct arena arena = {0};
    bool whole =
        package_has_address(&arena, package) && (addresses || !package_has_private_address(&arena, package));
    json_add_string(entry, "name", package->name);
    json_add_string(entry, "version", package->version);
    json_add_string(entry, "source", source_name(package->source));
    json_add_string(entry, "url",
                    whole ? package->url : url_encode_path(&arena, package_mirror_path(&arena, package)));
    json_add_string(entry, "sha256", package->sha256);
    if (package->size)
        cJSON_AddNumberToObject(entry, "size", (double)package->size);
    if (package->pinned.sha256) {
        cJSON *parts = cJSON_AddObjectToObject(entry, "parts");
        json_add_string(parts, "sha256", package->pinned.sha256);
        cJSON_AddNumberToObject(parts, "size", (double)package->pinned.size);
    }
    if (package->in_parts)
        cJSON_AddTrueToObject(entry, "in_parts");
    if (package->fetch_size)
        cJSON_AddNumberToObject(entry, "fetch_size", (double)package->fetch_size);
    if (whole && package->index)
        json_add_string(entry, "index", package->index);
    cJSON_AddBoolToObject(entry, "requested", package->requested);
    if (package->headers_only)
        cJSON_AddTrueToObject(entry, "headers_only");
    if (package->build_only)
        cJSON_AddTrueToObject(entry, "build_only");
    if (package->extras.count)
        json_add_strings(entry, "extras", &package->extras);
    arena_free(&arena);
}

static cJSON *add_plan(const struct plan *plan, bool addresses, cJSON *object)
{
    json_add_string(object, "cuda", plan->cuda);
    json_add_string(object, "platform", plan->platform->name);
    if (plan->unchecked)
        cJSON_AddTrueToObject(object, "coherence_unchecked");
    carried_to_json(&plan->carried, object);
    cJSON *components = cJSON_AddArrayToObject(object, "components");
    vec_each (package, &plan->packages)
        package_to_json(package, addresses, json_append_object(components));
    return components;
}

cJSON *plan_to_json(const struct plan *plan, cJSON *object)
{
    return add_plan(plan, false, object);
}

cJSON *plan_to_json_with_addresses(const struct plan *plan, cJSON *object)
{
    return add_plan(plan, true, object);
}

/* Names and versions find their way into paths and scripts. */
static bool is_word(const char *text)
{
    return *text && *text != '.' && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789.-_")];
}

static int require_version(const cJSON *object, const char *key, const char **value, struct error *err)
{
    if (json_require(object, key, value, err) < 0)
        return -1;
    return version_of(*value).count ? 0 : error_fail(err, "'%s' is not a version: '%s'", key, *value);
}

static int package_from_json(struct arena *arena, const cJSON *entry, struct package *package,
                             struct error *err)
{
    const char *source;
    if (json_require(entry, "name", &package->name, err) < 0 ||
        require_version(entry, "version", &package->version, err) < 0 ||
        json_require(entry, "source", &source, err) < 0 ||
        json_require(entry, "url", &package->url, err) < 0 ||
        json_require(entry, "sha256", &package->sha256, err) < 0)
        return -1;
    package->source = text_equal(source, source_name(SOURCE_WHEEL)) ? SOURCE_WHEEL : SOURCE_ARCHIVE;
    package->sha256 = text_lower(arena, package->sha256);
    package->index = json_string(entry, "index");
    package->size = json_whole(entry, "size");
    package->requested = json_flag(entry, "requested");
    package->headers_only = json_flag(entry, "headers_only");
    package->build_only = json_flag(entry, "build_only");
    package->extras = json_strings(arena, entry, "extras");
    package->in_parts = json_flag(entry, "in_parts");
    const cJSON *parts = json_get(entry, "parts");
    package->pinned =
        (struct parts_digest){.sha256 = json_string(parts, "sha256"), .size = json_whole(parts, "size")};
    if (parts && !(package->pinned.sha256 && sha256_is_hex(package->pinned.sha256)))
        return error_fail(err, "'parts' must have a 'sha256' of 64 hexadecimal digits, in lower case");
    if (!is_word(package->name))
        return error_fail(err, "'%s' is not a component's name", package->name);
    if (!text_equal(source, source_name(package->source)))
        return error_fail(err, "'source' must be \"wheel\" or \"archive\", not '%s'", source);
    return sha256_is_hex(package->sha256) ? 0 : error_fail(err, "'sha256' must be 64 hexadecimal digits");
}

int plan_from_json(struct arena *arena, const cJSON *object, struct plan *plan, struct error *err)
{
    const cJSON *components = json_get(object, "components"), *entry;
    const char *platform;
    *plan = (struct plan){.unchecked = json_flag(object, "coherence_unchecked")};
    if (require_version(object, "cuda", &plan->cuda, err) < 0 ||
        json_require(object, "platform", &platform, err) < 0 ||
        !(plan->platform = platform_find(platform, err)))
        return -1;
    if (!cJSON_IsArray(components))
        return error_fail(err, "'components' is missing, or is not a list");
    if (cJSON_GetArraySize(components) > COMPONENT_LIMIT)
        return error_fail(err, "it has more than the limit of %d components", COMPONENT_LIMIT);
    cJSON_ArrayForEach (entry, components) {
        struct package package = {0};
        if (package_from_json(arena, entry, &package, err) < 0)
            return error_wrap(err, "in component %zu", plan->packages.count + 1);
        if (plan_find(plan, package.name))
            return error_fail(err, "the component '%s' is listed twice", package.name);
        *vec_add(arena, &plan->packages) = package;
    }
    return carried_from_json(arena, object, &plan->carried, err);
}
