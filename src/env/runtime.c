#include "env/runtime.h"

#include "base/quote.h"
#include "base/version.h"

#include <ctype.h>
#include <string.h>

/* What the C library searches when there is no PATH at all. Setting one must not take it away. */
#define DEFAULT_PATH "/bin:/usr/bin"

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
    *vec_add(arena, &environment->set) = (struct os_variable){name, value};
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
    strings_add(arena, search_path(arena, environment, name), environment_path(arena, environment, relative));
}

void environment_flag(struct arena *arena, struct environment *environment, const char *name,
                      const char *option, const char *folder)
{
    if (!strpbrk(folder, FLAG_BREAKERS))
        *vec_add(arena, &environment->flags) = (struct folder_flag){name, option, folder};
}

const char *folder_flag_text(struct arena *arena, const struct folder_flag *flag)
{
    const char *quote = quote_is_plain(flag->folder) ? "" : "\"";
    return arena_printf(arena, "%s%s%s%s", flag->option, quote, flag->folder, quote);
}

/* It comes with nvvm, which is a part of nvcc before CUDA 13. That wheel is then crt's too, and JAX asks for
 * it. */
bool environment_has_libdevice(const struct receipt *receipt)
{
    const struct package *crt = plan_find(&receipt->plan, "crt");
    bool in_crt = crt && crt->requested && strstr(path_name(crt->url), "nvcc");
    return in_crt || plan_find(&receipt->plan, "nvvm") || plan_find(&receipt->plan, "nvcc");
}

struct environment environment_base(struct arena *arena, const struct receipt *receipt, const char *root)
{
    struct environment environment = {.platform = receipt->plan.platform, .root = root};
    struct version cuda = version_of(receipt->plan.cuda);
    environment_point(arena, &environment, ACTIVE_VARIABLE, ".", true);
    environment_point(arena, &environment, "CUDA_HOME", ".", true);
    environment_point(arena, &environment, "CUDA_PATH", ".", true);
    if (environment.platform->windows && cuda.count >= 2)
        environment_point(arena, &environment,
                          arena_printf(arena, "CUDA_PATH_V%u_%u", cuda.parts[0], cuda.parts[1]), ".", true);
    environment_point(arena, &environment, "CUDNN_PATH", ".", plan_find(&receipt->plan, "cudnn") != NULL);
    environment_prepend(arena, &environment, "PATH",
                        environment.platform->windows ? receipt_library_folder(receipt) : "bin");
    return environment;
}

struct environment environment_of(struct arena *arena, const struct receipt *receipt, const char *root)
{
    struct environment environment = environment_base(arena, receipt, root);
    if (environment.platform->windows)
        return environment;
    environment_prepend(arena, &environment, "LD_LIBRARY_PATH", "lib");
    if (root && os_stat(WSL_DRIVER, NULL) == OS_FILE)
        strings_add(arena, search_path(arena, &environment, "LD_LIBRARY_PATH"),
                    path_parent(arena, WSL_DRIVER));
    if (environment_has_libdevice(receipt))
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
    /* A Linux prefix that is filled from Windows has a drive's colon, and will be moved before it is used. */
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

/* Laying an environment over this process's own. */
struct overlay {
    struct arena *arena;
    bool windows;
    const char *previous; /* another prefix that is in use, or NULL */
    VEC(struct os_variable) changes;
};

static bool same_path(const struct overlay *overlay, const char *a, const char *b)
{
    return overlay->windows ? text_equal_nocase(a, b) : text_equal(a, b);
}

static bool in_previous_prefix(const struct overlay *overlay, const char *path)
{
    const char *rest = path && overlay->previous ? text_after(path, overlay->previous) : NULL;
    return rest && (*rest == '\0' || *rest == (overlay->windows ? '\\' : '/'));
}

static const char *merged_path(const struct overlay *overlay, const struct search_path *path)
{
    const char *separator = overlay->windows ? ";" : ":";
    const char *inherited = os_getenv(overlay->arena, path->name);
    if (!inherited && !overlay->windows && text_equal(path->name, "PATH"))
        inherited = DEFAULT_PATH;

    struct strings merged = {0}, others = text_split(overlay->arena, inherited, separator);
    vec_each (folder, &path->folders)
        strings_add(overlay->arena, &merged, *folder);
    vec_each (other, &others) {
        bool dropped = in_previous_prefix(overlay, *other);
        vec_each (folder, &path->folders)
            dropped |= same_path(overlay, *folder, *other);
        if (!dropped)
            strings_add(overlay->arena, &merged, *other);
    }
    return strings_join(overlay->arena, &merged, separator);
}

static void change(struct overlay *overlay, const char *name, const char *value)
{
    *vec_add(overlay->arena, &overlay->changes) = (struct os_variable){name, value};
}

static struct os_variable *change_for_flags(struct overlay *overlay, const char *name)
{
    vec_each (variable, &overlay->changes)
        if (text_equal(variable->name, name))
            return variable;
    const char *inherited = os_getenv(overlay->arena, name);
    change(overlay, name, inherited ? inherited : "");
    return &overlay->changes.items[overlay->changes.count - 1];
}

static const char *without_flag(struct arena *arena, const char *flags, const struct folder_flag *flag)
{
    const char *word = arena_printf(arena, " %s ", folder_flag_text(arena, flag));
    return text_trim(arena, text_replace(arena, arena_printf(arena, " %s ", flags), word, " "));
}

static void add_flag(struct overlay *overlay, const struct folder_flag *flag, const char *root)
{
    struct arena *arena = overlay->arena;
    struct os_variable *variable = change_for_flags(overlay, flag->name);
    const char *others = without_flag(arena, variable->value, flag), *below = text_after(flag->folder, root);
    /* The prefix used before put the same option there with its own folder, and the later one would win. */
    if (overlay->previous && below) {
        struct folder_flag stale = {flag->name, flag->option,
                                    arena_printf(arena, "%s%s", overlay->previous, below)};
        others = without_flag(arena, others, &stale);
    }
    variable->value =
        arena_printf(arena, "%s%s%s", folder_flag_text(arena, flag), *others ? " " : "", others);
}

void environment_apply(struct arena *arena, const struct environment *environment, struct os_command *command)
{
    struct overlay overlay = {arena, environment->platform->windows, os_getenv(arena, ACTIVE_VARIABLE), {0}};
    if (overlay.previous && same_path(&overlay, overlay.previous, environment_path(arena, environment, ".")))
        overlay.previous = NULL;

    vec_each (variable, &environment->set)
        change(&overlay, variable->name, variable->value);
    vec_each (name, &environment->forget)
        if (in_previous_prefix(&overlay, os_getenv(arena, *name)))
            change(&overlay, *name, NULL);
    vec_each (path, &environment->prepend)
        change(&overlay, path->name, merged_path(&overlay, path));
    vec_each (flag, &environment->flags)
        add_flag(&overlay, flag, environment->root);
    command->variables = overlay.changes.items;
    command->variable_count = overlay.changes.count;
}

void environment_record(struct arena *arena, struct receipt *receipt)
{
    struct environment environment = environment_of(arena, receipt, NULL);
    cJSON *json = json_new(arena);
    environment_to_json(&environment, json);
    receipt->set = json_get(json, "set");
    receipt->prepend = json_get(json, "prepend");
}
