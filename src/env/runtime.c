#include "env/runtime.h"

#include "base/quote.h"
#include "base/version.h"
#include "env/components.h"
#include "host/host.h"

#include <ctype.h>
#include <string.h>

const char *environment_path(struct arena *arena, const struct environment *environment, const char *relative)
{
    if (!environment->root)
        return relative;
    const char *path =
        text_equal(relative, ".") ? environment->root : path_join(arena, environment->root, relative);
    return environment->platform->windows ? text_replace(arena, path, "/", "\\") : path;
}

void environment_set(struct arena *arena, struct environment *environment, const char *name,
                     const char *value)
{
    struct strings forget = {0};
    vec_each (other, &environment->forget)
        if (!text_equal(*other, name))
            strings_add(arena, &forget, *other);
    environment->forget = forget;
    *vec_add(arena, &environment->set) = (struct os_variable){.name = name, .value = value};
}

void environment_point(struct arena *arena, struct environment *environment, const char *name,
                       const char *relative, bool wanted)
{
    if (wanted)
        environment_set(arena, environment, name, environment_path(arena, environment, relative));
    else
        strings_add(arena, &environment->forget, name);
}

static struct strings *search_path(struct arena *arena, struct environment *environment, const char *name)
{
    vec_each (path, &environment->prepend)
        if (text_equal(path->name, name))
            return &path->folders;
    struct search_path *added = vec_add(arena, &environment->prepend);
    added->name = name;
    return &added->folders;
}

void environment_prepend(struct arena *arena, struct environment *environment, const char *name,
                         const char *relative)
{
    strings_add_once(arena, search_path(arena, environment, name),
                     environment_path(arena, environment, relative));
}

void environment_put_first(struct arena *arena, struct environment *environment, const char *name,
                           const struct strings *folders)
{
    struct strings *path = search_path(arena, environment, name), joined = {0};
    vec_each (folder, folders)
        strings_add_once(arena, &joined, *folder);
    vec_each (folder, path)
        strings_add_once(arena, &joined, *folder);
    *path = joined;
}

void environment_for_building(struct arena *arena, struct environment *environment)
{
    environment->for_building = true;
    environment_point(arena, environment, BUILD_VARIABLE, ".", true);
}

void environment_flag(struct arena *arena, struct environment *environment, const char *name,
                      const char *option, const char *folder)
{
    if (!strpbrk(folder, FLAG_BREAKERS))
        *vec_add(arena, &environment->flags) =
            (struct folder_flag){.name = name, .option = option, .folder = folder};
}

const char *folder_flag_text(struct arena *arena, const struct folder_flag *flag)
{
    const char *quote = quote_is_plain(flag->folder) ? "" : "\"";
    return arena_printf(arena, "%s%s%s%s", flag->option, quote, flag->folder, quote);
}

bool environment_takes_compat(struct arena *arena, const struct environment *environment)
{
    return environment->compat == COMPAT_TO_ASK ? host_takes_compat(arena, environment->root)
                                                : environment->compat == COMPAT_USED;
}

struct environment environment_base(struct arena *arena, const struct receipt *receipt, const char *root)
{
    struct environment environment = {.platform = receipt->plan.platform, .root = root};
    struct version cuda = version_of(receipt->plan.cuda);
    environment.compat = plan_find(&receipt->plan, COMPAT) ? COMPAT_TO_ASK : COMPAT_ABSENT;
    environment_point(arena, &environment, ACTIVE_VARIABLE, ".", true);
    environment_point(arena, &environment, "CUDA_HOME", ".", true);
    environment_point(arena, &environment, "CUDA_PATH", ".", true);
    if (environment.platform->windows && cuda.count >= 2)
        environment_point(arena, &environment,
                          arena_printf(arena, "CUDA_PATH_V%u_%u", cuda.parts[0], cuda.parts[1]), ".", true);
    components_add_variables(arena, receipt, &environment);
    environment_prepend(arena, &environment, "PATH",
                        environment.platform->windows ? receipt_library_folder(receipt) : "bin");
    return environment;
}

/* Triton links -lcuda as it runs, and many containers have only libcuda.so.1. The stub serves only then, as
 * it may lack the newest functions of a real libcuda.so. What is linked with it still loads the real driver.
 */
static void add_for_driver(struct arena *arena, struct environment *environment)
{
    for (const char *const *driver = drivers_out_of_reach; *driver; driver++)
        if (os_stat(*driver, NULL) == OS_FILE)
            strings_add(arena, search_path(arena, environment, "LD_LIBRARY_PATH"),
                        path_parent(arena, *driver));
    if (os_stat(path_join(arena, environment->root, STUB_FOLDER "/" DRIVER_LINK_FILE), NULL) == OS_FILE &&
        driver_without_link_name(arena, os_getenv(arena, ACTIVE_VARIABLE)))
        environment_prepend(arena, environment, "LIBRARY_PATH", STUB_FOLDER);
}

struct environment environment_of(struct arena *arena, const struct receipt *receipt, const char *root)
{
    struct environment environment = environment_base(arena, receipt, root);
    if (environment.platform->windows)
        return environment;
    environment_prepend(arena, &environment, "LD_LIBRARY_PATH", "lib");
    if (root)
        add_for_driver(arena, &environment);
    if (components_have_libdevice(arena, receipt))
        environment_flag(arena, &environment, "XLA_FLAGS", "--xla_gpu_cuda_data_dir=", root ? root : ".");
    return environment;
}

/* The first word in a path that glibc's loader would replace, such as $LIB or ${ORIGIN}. */
static const char *loader_word(const char *path)
{
    static const char *const words[] = {"ORIGIN", "LIB", "PLATFORM"};
    for (const char *at = strchr(path, '$'); at; at = strchr(at + 1, '$')) {
        bool braced = at[1] == '{';
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            const char *rest = text_after(at + 1 + braced, words[i]);
            if (rest && (braced ? *rest == '}' : !isalnum((unsigned char)*rest) && *rest != '_'))
                return words[i];
        }
    }
    return NULL;
}

int environment_check_root(const struct platform *platform, const char *root, struct error *err)
{
    /* A Linux prefix that is made on Windows, as C:\cuda, may have a colon: it is moved before it is used. */
    bool has_drives = platform->windows || os_platform()->windows;
    const char *separator = strpbrk(root, has_drives ? ";" : ":;");
    const char *word = platform->windows ? NULL : loader_word(root);
    if (separator)
        error_format(err, ERROR_FAILED, "'%c' separates the folders of a search path", *separator);
    else if (word)
        error_format(err, ERROR_FAILED, "the loader would replace $%s with something else", word);
    else
        return 0;
    error_prepend(err, "cannot use '%s' as a prefix", root);
    return error_hint(err, "choose a folder whose path does not hold that");
}

void environment_to_json(const struct environment *environment, cJSON *object)
{
    cJSON *set = cJSON_AddObjectToObject(object, "set");
    vec_each (variable, &environment->set)
        json_add_string(set, variable->name, variable->value);
    cJSON *prepend = cJSON_AddObjectToObject(object, "prepend");
    vec_each (path, &environment->prepend)
        json_add_strings(prepend, path->name, &path->folders);
    if (!environment->root)
        return;

    struct arena arena = {0};
    if (environment_takes_compat(&arena, environment))
        cJSON_InsertItemInArray(cJSON_GetObjectItemCaseSensitive(prepend, "LD_LIBRARY_PATH"), 0,
                                cJSON_CreateString(environment_path(&arena, environment, COMPAT)));
    cJSON *flags = cJSON_AddObjectToObject(object, "flags");
    vec_each (flag, &environment->flags) {
        const char *text = folder_flag_text(&arena, flag), *others = json_string(flags, flag->name);
        if (others)
            text = arena_printf(&arena, "%s %s", text, others);
        cJSON_DeleteItemFromObjectCaseSensitive(flags, flag->name);
        json_add_string(flags, flag->name, text);
    }
    arena_free(&arena);
}

void environment_record(struct arena *arena, const struct catalog *catalog, struct receipt *receipt)
{
    components_record(arena, catalog, receipt);
    struct environment environment = environment_of(arena, receipt, NULL);
    cJSON *json = json_new(arena);
    environment_to_json(&environment, json);
    receipt->set = json_get(json, "set");
    receipt->prepend = json_get(json, "prepend");
}
