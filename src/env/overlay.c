/* Lays a prefix's environment over this process's own, and takes out what another active prefix put there. */
#include "env/runtime.h"

/* What the C library searches when there is no PATH at all. Setting one must not take it away. */
#define DEFAULT_PATH "/bin:/usr/bin"

struct overlay {
    struct arena *arena;
    bool windows;
    const char *previous; /* another prefix that is in use, or NULL */
    const char *compat;   /* the folder of the forward-compatibility driver, or NULL */
    bool takes_compat;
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
    if (overlay->takes_compat && text_equal(path->name, "LD_LIBRARY_PATH"))
        strings_add(overlay->arena, &merged, overlay->compat);
    vec_each (folder, &path->folders)
        strings_add(overlay->arena, &merged, *folder);
    vec_each (other, &others) {
        bool dropped = in_previous_prefix(overlay, *other) || text_equal(*other, overlay->compat);
        vec_each (folder, &path->folders)
            dropped |= same_path(overlay, *folder, *other);
        if (!dropped)
            strings_add(overlay->arena, &merged, *other);
    }
    return strings_join(overlay->arena, &merged, separator);
}

static void change(struct overlay *overlay, const char *name, const char *value)
{
    *vec_add(overlay->arena, &overlay->changes) = (struct os_variable){.name = name, .value = value};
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
        struct folder_flag stale = {.name = flag->name,
                                    .option = flag->option,
                                    .folder = arena_printf(arena, "%s%s", overlay->previous, below)};
        others = without_flag(arena, others, &stale);
    }
    variable->value =
        arena_printf(arena, "%s%s%s", folder_flag_text(arena, flag), *others ? " " : "", others);
}

void environment_apply(struct arena *arena, const struct environment *environment, struct os_command *command)
{
    struct overlay overlay = {.arena = arena,
                              .windows = environment->platform->windows,
                              .previous = os_getenv(arena, ACTIVE_VARIABLE),
                              .compat =
                                  environment->compat ? environment_path(arena, environment, COMPAT) : NULL,
                              .takes_compat = environment_takes_compat(arena, environment)};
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
