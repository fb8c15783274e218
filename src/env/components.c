#include "env/components.h"

/* Before CUDA 13, crt holds libdevice, and comes with every cudart for the sake of its headers. XLA is
 * pointed at that libdevice only if crt was asked for, as JAX does. */
static bool is_only_recommended(const struct catalog *catalog, const struct plan *plan,
                                const struct package *package)
{
    vec_each (other, &plan->packages) {
        const struct component *variant = plan_variant(catalog, plan, other);
        if (variant && strings_has(&variant->with, package->name))
            return !package->requested;
    }
    return false;
}

static void add_flags(cJSON *object, const struct strings *names, const struct strings *chosen)
{
    vec_each (name, names)
        cJSON_AddBoolToObject(object, *name, strings_has(chosen, *name));
}

static const cJSON *describe(struct arena *arena, const struct catalog *catalog, const struct plan *plan)
{
    struct strings run = {0}, build = {0};
    bool libdevice = false;
    vec_each (package, &plan->packages) {
        const struct component *variant = plan_variant(catalog, plan, package);
        if (!variant)
            continue;
        vec_each (name, &variant->variables)
            strings_add(arena, &run, *name);
        vec_each (name, &variant->build_variables)
            strings_add(arena, &build, *name);
        libdevice |= variant->provides[ROLE_LIBDEVICE] && !is_only_recommended(catalog, plan, package);
    }
    struct strings for_builds = {0};
    vec_each (name, &catalog->build_variables)
        strings_add(arena, &for_builds, *name);
    /* The prefix has the headers of the application's cuDNN but not the library, so CUDNN_PATH names it only
     * to a build. */
    vec_each (carried, &plan->carried) {
        const struct component *linked = plan_linked_component(catalog, plan, carried->name);
        if (!linked)
            continue;
        vec_each (name, &linked->variables) {
            strings_add_once(arena, &for_builds, *name);
            strings_add(arena, &build, *name);
        }
        vec_each (name, &linked->build_variables)
            strings_add(arena, &build, *name);
    }
    cJSON *json = json_new(arena);
    add_flags(cJSON_AddObjectToObject(json, "run"), &catalog->variables, &run);
    add_flags(cJSON_AddObjectToObject(json, "build"), &for_builds, &build);
    cJSON_AddBoolToObject(json, "libdevice", libdevice);
    return json;
}

void components_record(struct arena *arena, const struct catalog *catalog, struct receipt *receipt)
{
    receipt->component_variables = describe(arena, catalog, &receipt->plan);
}

/* A receipt of format 1 has no record, and could have had only the built-in manifests' variables. */
static const cJSON *recorded(struct arena *arena, const struct receipt *receipt)
{
    struct catalog catalog;
    struct error ignored;
    if (receipt->component_variables || catalog_load(arena, NULL, &catalog, &ignored) < 0)
        return receipt->component_variables;
    return describe(arena, &catalog, &receipt->plan);
}

/* The names go into shell scripts, and a receipt may have been edited. */
static void point_each(struct arena *arena, const cJSON *variables, struct environment *environment)
{
    const cJSON *variable;
    cJSON_ArrayForEach (variable, variables)
        if (variable->string && is_variable_name(variable->string))
            environment_point(arena, environment, variable->string, ".", cJSON_IsTrue(variable));
}

void components_add_variables(struct arena *arena, const struct receipt *receipt,
                              struct environment *environment)
{
    point_each(arena, json_get(recorded(arena, receipt), "run"), environment);
}

void components_add_build_variables(struct arena *arena, const struct receipt *receipt,
                                    struct environment *environment)
{
    point_each(arena, json_get(recorded(arena, receipt), "build"), environment);
}

bool components_have_libdevice(struct arena *arena, const struct receipt *receipt)
{
    return json_flag(recorded(arena, receipt), "libdevice");
}
