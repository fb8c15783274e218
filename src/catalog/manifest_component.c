/* Reads one component of a manifest, with its variants and its libraries. */
#include "catalog/internal.h"

#include <string.h>

static const struct json_field component_fields[] = {
    {"summary", JSON_STRING},
    {"wheel", JSON_STRING},
    {"wheel_lacks", JSON_STRING},
    {"wheel_advice", JSON_STRING},
    {"gpu_parts_do", JSON_STRING},
    {"in_plug_ins", JSON_FLAG},
    {"abi", JSON_STRING},
    {"archive", JSON_OBJECT},
    {"platforms", JSON_STRINGS},
    {"needs", JSON_STRINGS},
    {"with", JSON_STRINGS},
    {"emits_ptx", JSON_FLAG},
    {"always_static", JSON_FLAG},
    {"link", JSON_STRINGS},
    {"static_with", JSON_STRINGS},
    {"programs", JSON_STRINGS},
    {"files", JSON_STRINGS},
    {"system", JSON_STRINGS},
    {"kernel_branches", JSON_STRINGS},
    {"offer_to_gpus", JSON_STRINGS},
    {"refuses_gpus", JSON_STRINGS},
    {"listed_in_cuda", JSON_STRING},
    {"min_gpu", JSON_STRING},
    {"max_gpu", JSON_STRING},
    {"libraries", JSON_OBJECTS},
    {"versions", JSON_STRING},
    {"variants", JSON_OBJECTS},
    {"add_on", JSON_FLAG},
    {"static_needs", JSON_STRINGS},
    {"static_in_wheel_since", JSON_STRING},
    {"archive_into", JSON_STRING},
    {"archive_takes", JSON_STRINGS},
    {"archive_needs_cuda", JSON_STRING},
    {"wheel_root", JSON_STRING},
    {"provides", JSON_STRINGS},
    {"numbered_like_release", JSON_FLAG},
    {"variables", JSON_STRINGS},
    {"build_variables", JSON_STRINGS},
    {"version_header", JSON_STRING},
    {"version_macros", JSON_STRINGS},
    {"aliases", JSON_STRINGS},
    {"static_parts", JSON_STRINGS},
    {"static_system", JSON_STRINGS},
    {"beside_programs", JSON_STRINGS},
    {"works_with", JSON_STRINGS},
    {"shared_only", JSON_FLAG},
    {"by_name_only", JSON_FLAG},
    {"stubs", JSON_OBJECTS},
    {0},
};

static const struct json_field library_fields[] = {
    {"linux", JSON_STRING},
    {"windows", JSON_STRING},
    {"optional", JSON_FLAG},
    {"late", JSON_FLAG},
    {"on_request", JSON_STRING},
    {"linux_also", JSON_STRING},
    {"linux_in", JSON_STRING},
    {"windows_also", JSON_STRING},
    {"separate", JSON_FLAG},
    {"check", JSON_STRING},
    {"version_call", JSON_STRING},
    {"for_gpu", JSON_STRING},
    {0},
};

static const struct json_field stub_fields[] = {
    {"linux", JSON_STRING},    {"windows", JSON_STRING},         {"windows_link", JSON_STRING},
    {"headers", JSON_STRINGS}, {"functions_start", JSON_STRING}, {"returns", JSON_NUMBER},
    {"library", JSON_STRING},  {"versioned", JSON_FLAG},         {0},
};

static const char *const role_names[ROLE_COUNT] = {
    [ROLE_RUNTIME] = "runtime",
    [ROLE_RUN_TIME_COMPILER] = "run-time compiler",
    [ROLE_COMPILER] = "compiler",
    [ROLE_LIBDEVICE] = "libdevice",
};

/* What follows the function's name in a "version_call". */
static const char *const version_forms[VERSION_FORM_COUNT] = {
    [VERSION_PROPERTIES] = "(property, &number)",
    [VERSION_RETURNED] = "()",
    [VERSION_WRITTEN] = "(&version)",
    [VERSION_MAJOR_MINOR] = "(&major, &minor)",
};

enum layer { LAYER_VARIANT, LAYER_MAJOR, LAYER_COMMON, LAYER_COUNT };

/* A component's fields come from the first layer that has them. */
struct scope {
    struct arena *arena;
    const char *major, *suffix;
    const cJSON *layers[LAYER_COUNT];
};

static const cJSON *holder(const struct scope *scope, const char *key)
{
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (json_get(scope->layers[i], key))
            return scope->layers[i];
    return NULL;
}

static const char *string_field(const struct scope *scope, const char *key)
{
    return json_string(holder(scope, key), key);
}

static struct strings list_field(const struct scope *scope, const char *key)
{
    return json_strings(scope->arena, holder(scope, key), key);
}

static const char *expand(const struct scope *scope, const char *text)
{
    const char *const values[][2] = {
        {"{major}", scope->major}, {"{suffix}", scope->suffix}, {"{abi}", string_field(scope, "abi")}};
    for (size_t i = 0; text && i < COUNT_OF(values); i++)
        if (values[i][1] && strstr(text, values[i][0]))
            text = text_replace(scope->arena, text, values[i][0], values[i][1]);
    return text;
}

int manifest_read_version(const cJSON *object, const char *key, struct version *version, struct error *err)
{
    if (json_get(object, key) && !version_parse(json_string(object, key), version))
        return error_fail(err, "'%s' must be a version in a string, such as \"7.5\"", key);
    return 0;
}

static int version_field(const struct scope *scope, const char *key, struct version *version,
                         struct error *err)
{
    return manifest_read_version(holder(scope, key), key, version, err);
}

/* The place of the word among the choices. It fails with a message that lists them. */
static int choose(struct arena *arena, const char *word, const char *const *choices, size_t count,
                  struct error *err)
{
    struct strings all = {0};
    for (size_t i = 0; i < count; i++) {
        if (text_equal(word, choices[i]))
            return (int)i;
        strings_add(arena, &all, choices[i]);
    }
    return error_fail(err, "'%s' is not one of '%s'", word, strings_join(arena, &all, "', '"));
}

static int read_version_call(struct arena *arena, const char *call, struct library *library,
                             struct error *err)
{
    if (!call || !*call)
        return 0;
    size_t length = strcspn(call, "(");
    int form = choose(arena, call + length, version_forms, VERSION_FORM_COUNT, err);
    if (form < 0)
        return error_wrap(err, "in the arguments of the 'version_call' '%s'", call);
    library->version_function = arena_slice(arena, call, length);
    library->version_form = (enum version_form)form;
    return 0;
}

static int read_roles(const struct scope *scope, struct component *component, struct error *err)
{
    struct strings names = list_field(scope, "provides");
    vec_each (name, &names) {
        int role = choose(scope->arena, *name, role_names, ROLE_COUNT, err);
        if (role < 0)
            return error_wrap(err, "in 'provides'");
        component->provides[role] = true;
    }
    return 0;
}

static int check_variables(const struct strings *names, struct error *err)
{
    vec_each (name, names)
        if (!is_variable_name(*name))
            return error_fail(err, "'%s' is not the name of a variable", *name);
    return 0;
}

static int read_gpu(const cJSON *entry, const struct component *component, struct library *library,
                    struct error *err)
{
    const char *gpu = json_string(entry, "for_gpu");
    library->per_gpu = gpu != NULL;
    if (gpu && !(library->on_request && component->gpu_parts_do))
        return error_fail(err, "'for_gpu' needs an 'on_request', and a component that has 'gpu_parts_do'");
    return text_equal(gpu, "others") ? 0 : manifest_read_version(entry, "for_gpu", &library->gpu, err);
}

static int read_libraries(const struct scope *scope, struct component *component, struct error *err)
{
    const cJSON *libraries = json_get(holder(scope, "libraries"), "libraries"), *entry;
    cJSON_ArrayForEach (entry, libraries) {
        if (json_check_fields(entry, library_fields, err) < 0)
            return error_wrap(err, "in 'libraries'");
        struct library *library = vec_add(scope->arena, &component->libraries);
        *library = (struct library){
            .linux_name = expand(scope, json_string(entry, "linux")),
            .windows_name = expand(scope, json_string(entry, "windows")),
            .optional = json_flag(entry, "optional"),
            .late = json_flag(entry, "late"),
            .separate = json_flag(entry, "separate"),
            .linux_also = json_string(entry, "linux_also"),
            .linux_in = json_string(entry, "linux_in"),
            .windows_also = json_string(entry, "windows_also"),
            .on_request = json_string(entry, "on_request"),
            .check = json_string(entry, "check"),
        };
        if (read_version_call(scope->arena, json_string(entry, "version_call"), library, err) < 0 ||
            read_gpu(entry, component, library, err) < 0)
            return -1;
    }
    return 0;
}

static int read_stubs(const struct scope *scope, struct component *component, struct error *err)
{
    const cJSON *stubs = json_get(holder(scope, "stubs"), "stubs"), *entry;
    cJSON_ArrayForEach (entry, stubs) {
        if (json_check_fields(entry, stub_fields, err) < 0)
            return error_wrap(err, "in 'stubs'");
        struct link_stub *stub = vec_add(scope->arena, &component->stubs);
        *stub = (struct link_stub){
            .soname = expand(scope, json_string(entry, "linux")),
            .dll = expand(scope, json_string(entry, "windows")),
            .windows_link = json_string(entry, "windows_link"),
            .headers = json_strings(scope->arena, entry, "headers"),
            .functions_start = json_string(entry, "functions_start"),
            .result = (uint16_t)json_whole(entry, "returns"),
            .library = json_string(entry, "library"),
            .versioned = json_flag(entry, "versioned"),
        };
        if (!stub->headers.count || !stub->functions_start || !(stub->result || stub->library))
            return error_fail(err, "each of 'stubs' needs 'headers', 'functions_start', and an error code as "
                                   "'returns' or else a 'library'");
        if (stub->library && (stub->soname || stub->dll))
            return error_fail(err,
                              "a stub with a 'library' has that one's names, and no 'linux' or 'windows'");
    }
    return 0;
}

static int read_fields(const struct scope *scope, const char *name, struct component *component,
                       struct error *err)
{
    const cJSON *archive = json_get(holder(scope, "archive"), "archive");
    const char *summary = string_field(scope, "summary"), *versions = string_field(scope, "versions");
    *component = (struct component){
        .name = name,
        .summary = summary ? summary : "",
        .wheel = expand(scope, string_field(scope, "wheel")),
        .wheel_lacks = string_field(scope, "wheel_lacks"),
        .wheel_advice = string_field(scope, "wheel_advice"),
        .gpu_parts_do = string_field(scope, "gpu_parts_do"),
        .in_plug_ins = json_flag(holder(scope, "in_plug_ins"), "in_plug_ins"),
        .wheel_root = string_field(scope, "wheel_root"),
        .numbered_like_release = json_flag(holder(scope, "numbered_like_release"), "numbered_like_release"),
        .variables = list_field(scope, "variables"),
        .build_variables = list_field(scope, "build_variables"),
        .version_header = string_field(scope, "version_header"),
        .version_macros = list_field(scope, "version_macros"),
        .archive_product = json_string(archive, "product"),
        .archive_keys = json_strings(scope->arena, archive, "keys"),
        .toolkit = text_equal(json_string(archive, "product"), "cuda"),
        .emits_ptx = json_flag(holder(scope, "emits_ptx"), "emits_ptx"),
        .add_on = json_flag(holder(scope, "add_on"), "add_on"),
        .always_static = json_flag(holder(scope, "always_static"), "always_static"),
        .systems = list_field(scope, "platforms"),
        .needs = list_field(scope, "needs"),
        .static_needs = list_field(scope, "static_needs"),
        .archive_into = string_field(scope, "archive_into"),
        .archive_takes = list_field(scope, "archive_takes"),
        .with = list_field(scope, "with"),
        .kernel_branches = list_field(scope, "kernel_branches"),
        .offer_to_gpus = list_field(scope, "offer_to_gpus"),
        .refuses_gpus = list_field(scope, "refuses_gpus"),
        .programs = list_field(scope, "programs"),
        .files = list_field(scope, "files"),
        .link = list_field(scope, "link"),
        .static_with = list_field(scope, "static_with"),
        .static_parts = list_field(scope, "static_parts"),
        .static_system = list_field(scope, "static_system"),
        .aliases = list_field(scope, "aliases"),
        .beside_programs = list_field(scope, "beside_programs"),
        .works_with = list_field(scope, "works_with"),
        .shared_only = json_flag(holder(scope, "shared_only"), "shared_only"),
        .by_name_only = json_flag(holder(scope, "by_name_only"), "by_name_only"),
        .system_libraries = list_field(scope, "system"),
        .versions = versions ? versions : "",
    };
    if (archive ? !component->archive_product : !component->wheel)
        return error_fail(err, "it needs a 'wheel' or an 'archive', and any 'archive' needs a 'product'");
    if (!component->wheel)
        component->wheel_lacks = "it has no wheel";
    if (component->wheel_root && !text_ends(component->wheel_root, "/"))
        return error_fail(err, "'wheel_root' must end in '/'");
    if (!component->version_header != !component->version_macros.count)
        return error_fail(err, "'version_header' and 'version_macros' go together");
    if (!range_is_valid(component->versions))
        return error_fail(err, "'%s' is not a range of versions", component->versions);
    if (read_roles(scope, component, err) < 0 || read_stubs(scope, component, err) < 0 ||
        check_variables(&component->variables, err) < 0 ||
        check_variables(&component->build_variables, err) < 0 ||
        version_field(scope, "listed_in_cuda", &component->listed_in_cuda, err) < 0 ||
        version_field(scope, "min_gpu", &component->min_gpu, err) < 0 ||
        version_field(scope, "max_gpu", &component->max_gpu, err) < 0 ||
        version_field(scope, "archive_needs_cuda", &component->archive_needs_cuda, err) < 0 ||
        version_field(scope, "static_in_wheel_since", &component->static_in_wheel_since, err) < 0)
        return -1;
    return read_libraries(scope, component, err);
}

int manifest_check_component(const cJSON *entry, struct error *err)
{
    return json_check_fields(entry, component_fields, err);
}

int manifest_read_component(struct arena *arena, const cJSON *json, const cJSON *common, const cJSON *entry,
                            struct component *component, struct error *err)
{
    const char *name = entry->string;
    struct scope scope = {
        .arena = arena,
        .major = arena_printf(arena, "%u", (unsigned)json_whole(json, "cuda")),
        .suffix = json_string(json, "suffix"),
        .layers = {[LAYER_MAJOR] = entry, [LAYER_COMMON] = json_get(json_get(common, "components"), name)}};
    if (manifest_check_component(entry, err) < 0 || read_fields(&scope, name, component, err) < 0)
        return -1;
    const cJSON *variants = json_get(holder(&scope, "variants"), "variants"), *variant;
    cJSON_ArrayForEach (variant, variants) {
        scope.layers[LAYER_VARIANT] = variant;
        if (manifest_check_component(variant, err) < 0 ||
            read_fields(&scope, name, vec_add(scope.arena, &component->variants), err) < 0)
            return error_wrap(err, "in 'variants'");
    }
    if (!component->variants.count) {
        struct component only = *component;
        component->variants.items = arena_new(scope.arena, struct component);
        component->variants.items[component->variants.count++] = only;
    }
    return 0;
}
