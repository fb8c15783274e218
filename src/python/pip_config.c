#include "python/pip_config.h"

#include "net/url.h"
#include "os/files.h"
#include "python/env.h"

#include <string.h>

#define CONFIG_LIMIT MIB
#define PIP_SECONDS 20

/* A value under [install] beats one under [global], whichever file each is in. */
struct setting {
    const char *global, *install;
};

static void read_config(struct arena *arena, const char *text, struct setting *setting)
{
    struct strings lines = text_split(arena, text_without_bom(text), "\r\n");
    const char **target = NULL;
    bool awaiting_value = false;
    vec_each (raw, &lines) {
        const char *line = text_trim(arena, *raw);
        size_t length = strcspn(line, "=:");
        if (!*line || *line == '#' || *line == ';')
            continue;
        if (awaiting_value && (**raw == ' ' || **raw == '\t')) {
            *target = line;
        } else if (*line == '[') {
            target = text_equal_nocase(line, "[install]") ? &setting->install : NULL;
            target = text_equal_nocase(line, "[global]") ? &setting->global : target;
        } else if (target && line[length]) {
            const char *key =
                text_replace(arena, text_trim(arena, arena_slice(arena, line, length)), "_", "-");
            const char *value = text_trim(arena, line + length + 1);
            if (text_equal_nocase(key + strspn(key, "-"), "index-url")) {
                *target = *value ? value : NULL;
                awaiting_value = !*value;
                continue;
            }
        }
        awaiting_value = false;
    }
}

static void add_path(struct arena *arena, struct strings *paths, const char *folder, const char *subfolder)
{
    if (folder)
        strings_add(arena, paths,
                    path_join(arena, path_join(arena, folder, subfolder),
                              os_platform()->windows ? "pip.ini" : "pip.conf"));
}

static void add_system_paths(struct arena *arena, struct strings *paths)
{
    if (os_platform()->windows) {
        add_path(arena, paths, os_getenv(arena, "ProgramData"), "pip");
        return;
    }
    const char *named = os_getenv(arena, "XDG_CONFIG_DIRS");
    struct strings folders = text_split(arena, named ? named : "/etc/xdg", ":");
    vec_each (folder, &folders)
        add_path(arena, paths, *folder, "pip");
    add_path(arena, paths, "/etc", "");
}

static void add_user_paths(struct arena *arena, struct strings *paths)
{
    bool windows = os_platform()->windows;
    const char *home = os_home(arena), *config = os_getenv(arena, windows ? "APPDATA" : "XDG_CONFIG_HOME");
    add_path(arena, paths, home, windows ? "pip" : ".pip");
    add_path(arena, paths, config ? config : home, config ? "pip" : ".config/pip");
}

/* In the order in which pip reads them: a later one wins. */
static struct strings config_paths(struct arena *arena)
{
    struct strings paths = {0};
    const char *named = os_getenv(arena, "PIP_CONFIG_FILE");
    if (text_equal_nocase(named, os_platform()->windows ? "nul" : "/dev/null"))
        return paths;
    add_system_paths(arena, &paths);
    if (!named || os_stat(named, NULL) == OS_MISSING)
        add_user_paths(arena, &paths);
    add_path(arena, &paths, python_root_for(arena, NULL), "");
    if (named)
        strings_add(arena, &paths, named);
    return paths;
}

int pip_configured_index(struct arena *arena, const char **url, struct error *err)
{
    struct setting setting = {0};
    if ((*url = os_getenv(arena, "PIP_INDEX_URL")))
        return 0;
    struct strings paths = config_paths(arena);
    vec_each (path, &paths) {
        size_t length;
        if (os_stat(*path, NULL) != OS_FILE)
            continue;
        const char *text = file_read(arena, *path, CONFIG_LIMIT, &length, err);
        if (text && strlen(text) != length)
            error_format(err, ERROR_FAILED, "'%s' is UTF-16, or is not text", *path);
        if (!text || strlen(text) != length) {
            error_advise(err, "name the index with --index-url");
            return error_wrap(err, "cannot read pip's configuration");
        }
        read_config(arena, text, &setting);
    }
    *url = setting.install ? setting.install : setting.global;
    return 0;
}

static const char *index_in_help(struct arena *arena, const char *help)
{
    const char *option = strstr(help, " --index-url <"), *start = option ? strstr(option, "(default") : NULL;
    if (!start)
        return NULL;
    start += strlen("(default");
    struct strings wrapped = text_split(arena, arena_slice(arena, start, strcspn(start, ")")), " \r\n");
    const char *url = strings_join(arena, &wrapped, "");
    return url_is_http(url) ? url : NULL;
}

const char *pip_default_index(struct arena *arena)
{
    /* -I keeps a pip.py in the current folder from being run. */
    static const char *const launchers[][7] = {
        {"pip", "install", "--help"},
        {"pip3", "install", "--help"},
        {"python3", "-I", "-m", "pip", "install", "--help"},
        {"py", "-I", "-m", "pip", "install", "--help"},
    };
    static const struct os_variable wide[] = {{"COLUMNS", "999"}};
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        struct os_result result;
        struct error ignored;
        const char *url;
        if (os_run(arena, &(struct os_command){.argv = launchers[i], .variables = wide, .variable_count = 1},
                   PIP_SECONDS, &result, &ignored) == 0 &&
            (url = index_in_help(arena, result.output)))
            return url;
    }
    return NULL;
}
