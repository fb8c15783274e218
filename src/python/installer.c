#include "python/installer.h"

#include "net/url.h"
#include "os/files.h"

#include <string.h>

#define CONFIG_LIMIT MIB
#define HELP_SECONDS 20

const char *installer_read_file(struct arena *arena, const char *path, struct error *err)
{
    size_t length;
    if (os_stat(path, NULL) != OS_FILE)
        return "";
    const char *text = file_read(arena, path, CONFIG_LIMIT, &length, err);
    if (!text || strlen(text) == length)
        return text;
    error_format(err, ERROR_FAILED, "'%s' is UTF-16, or is not text", path);
    return NULL;
}

bool installer_says_yes(struct arena *arena, const char *value)
{
    struct strings words = text_split(arena, "y yes t true on 1", " ");
    return value && strings_has(&words, text_lower(arena, value));
}

bool installer_forbids(struct arena *arena, const char *value)
{
    struct strings words = text_split(arena, "n no f false off 0", " ");
    return value && !strings_has(&words, text_lower(arena, value));
}

bool path_is_share(const char *path)
{
    size_t slashes = strspn(path, "/\\");
    return os_platform()->windows && (slashes > 1 || (slashes && path[1] == '?'));
}

/* pip writes "(default URL)", and uv "(by default: <URL>)". Either may wrap the line within the URL. */
static const char *index_in_help(struct arena *arena, const char *help)
{
    const char *option = strstr(help, " --index-url <"), *start = option ? strstr(option, "default") : NULL;
    if (!start || !(start = strstr(start, "http")))
        return NULL;
    struct strings wrapped = text_split(arena, arena_slice(arena, start, strcspn(start, ")>")), " \r\n");
    const char *url = strings_join(arena, &wrapped, "");
    return url_is_http(url) ? url : NULL;
}

const char *installer_default_index(struct arena *arena)
{
    /* -I keeps a pip.py in the current folder from being run. */
    static const char *const launchers[][7] = {
        {"pip", "install", "--help"},
        {"pip3", "install", "--help"},
        {"python3", "-I", "-m", "pip", "install", "--help"},
        {"py", "-I", "-m", "pip", "install", "--help"},
        {"uv", "pip", "install", "--help"},
    };
    static const struct os_variable wide[] = {{"COLUMNS", "999"}};
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        struct os_result result;
        struct error ignored;
        const char *url;
        if (os_run(arena, &(struct os_command){.argv = launchers[i], .variables = wide, .variable_count = 1},
                   HELP_SECONDS, &result, &ignored) == 0 &&
            (url = index_in_help(arena, result.output)))
            return url;
    }
    return NULL;
}
