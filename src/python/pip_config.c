#include "python/pip_config.h"

#include "os/files.h"
#include "python/env.h"

#include <string.h>

#define BLANKS " \t\r\n"

static const struct {
    const char *name, *variable;
    enum pip_key key;
} options[] = {
    {"pypi-url", "PIP_PYPI_URL", PIP_INDEX_URL},
    {"index-url", "PIP_INDEX_URL", PIP_INDEX_URL},
    {"extra-index-url", "PIP_EXTRA_INDEX_URL", PIP_EXTRA_INDEX_URL},
    {"find-links", "PIP_FIND_LINKS", PIP_FIND_LINKS},
    {"no-index", "PIP_NO_INDEX", PIP_NO_INDEX},
    {"proxy", "PIP_PROXY", PIP_PROXY},
    {"no-proxy-env", "PIP_NO_PROXY_ENV", PIP_NO_PROXY_ENV},
    {"cert", "PIP_CERT", PIP_CERT},
    {"client-cert", "PIP_CLIENT_CERT", PIP_CLIENT_CERT},
    {"default-timeout", "PIP_DEFAULT_TIMEOUT", PIP_TIMEOUT},
    {"timeout", "PIP_TIMEOUT", PIP_TIMEOUT},
    {"trusted-host", "PIP_TRUSTED_HOST", PIP_TRUSTED_HOST},
    {"keyring-provider", "PIP_KEYRING_PROVIDER", PIP_KEYRING_PROVIDER},
};

/* ---- One file, as Python's configparser reads it ---- */

static void set_option(struct arena *arena, struct pip_value *section, const char *key, const char *text,
                       const char *path)
{
    key = text_replace(arena, text_trim(arena, key), "_", "-");
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (text_equal_nocase(key + strspn(key, "-"), options[i].name))
            section[options[i].key] = (struct pip_value){
                .text = text_trim(arena, text),
                .origin = arena_printf(arena, "%s in '%s'", options[i].name, path),
            };
}

void pip_config_parse(struct arena *arena, const char *text, const char *path, struct pip_config *config)
{
    /* To Python a no-break space, as pasted from a company's wiki, is a blank. */
    text = text_replace(arena, text_without_bom(text), "\xc2\xa0", " ");
    struct strings all = text_split(arena, text, "\r\n"), lines = {0};
    struct pip_value *section = NULL;
    vec_each (line, &all) {
        char first = (*line)[strspn(*line, BLANKS)];
        if (first && first != '#' && first != ';')
            strings_add(arena, &lines, *line);
    }
    for (size_t i = 0; i < lines.count;) {
        size_t indent = strspn(lines.items[i], BLANKS);
        const char *line = lines.items[i++] + indent;
        size_t length = strcspn(line, "=:");
        if (*line == '[') {
            section = text_match_nocase("[install]*", line) ? config->values[PIP_INSTALL] : NULL;
            section = text_match_nocase("[global]*", line) ? config->values[PIP_GLOBAL] : section;
        } else if (section && line[length]) {
            struct buf value = {0};
            buf_puts(&value, line + length + 1);
            while (i < lines.count && strspn(lines.items[i], BLANKS) > indent)
                buf_printf(&value, "\n%s", lines.items[i++]);
            set_option(arena, section, arena_slice(arena, line, length), buf_finish(&value, arena), path);
        }
    }
}

/* ---- What the values mean ---- */

/* An empty value unsets that of an earlier file, and leaves those of other sections. */
static struct pip_value value_of(const struct pip_config *config, enum pip_key key)
{
    for (size_t section = PIP_SECTION_COUNT; section--;)
        if (config->values[section][key].text && *config->values[section][key].text)
            return config->values[section][key];
    return (struct pip_value){0};
}

static const char *with_home(struct arena *arena, const char *path)
{
    const char *home = path && (text_starts(path, "~/") || text_starts(path, "~\\")) ? os_home(arena) : NULL;
    return home ? path_join(arena, home, path + 2) : path;
}

static struct wheel_sources sources_in(struct arena *arena, struct pip_value value, bool flat)
{
    struct strings words = text_split(arena, value.text, BLANKS);
    struct wheel_sources sources = {0};
    vec_each (word, &words)
        *vec_add(arena, &sources) =
            (struct wheel_source){.address = with_home(arena, *word), .flat = flat, .setting = value.origin};
    return sources;
}

struct installer_settings pip_config_settings(struct arena *arena, const struct pip_config *config)
{
    struct pip_value no_index = value_of(config, PIP_NO_INDEX), trusted = value_of(config, PIP_TRUSTED_HOST),
                     keyring = value_of(config, PIP_KEYRING_PROVIDER),
                     index = value_of(config, PIP_INDEX_URL);
    const char *proxy = value_of(config, PIP_PROXY).text, *timeout = value_of(config, PIP_TIMEOUT).text;
    if (!proxy && installer_says_yes(arena, value_of(config, PIP_NO_PROXY_ENV).text))
        proxy = "";
    struct installer_settings pip = {
        .index = {.address = index.text, .setting = index.origin},
        .extra_indexes = sources_in(arena, value_of(config, PIP_EXTRA_INDEX_URL), false),
        .find_links = sources_in(arena, value_of(config, PIP_FIND_LINKS), true),
        .no_index = installer_forbids(arena, no_index.text) ? no_index.origin : NULL,
        .http_proxy = proxy,
        .https_proxy = proxy,
        .cert = with_home(arena, value_of(config, PIP_CERT).text),
        .client_cert = with_home(arena, value_of(config, PIP_CLIENT_CERT).text),
        .timeout = timeout ? strtod(timeout, NULL) : 0,
    };
    /* pip needs trusted-host for a mirror with plain HTTP too, where it changes nothing for us. */
    if (trusted.text && !(pip.index.address && text_match_nocase("http:*", pip.index.address)))
        strings_add(arena, &pip.unfollowed, arena_printf(arena, UNFOLLOWED_TRUST, trusted.origin));
    if (keyring.text && !text_equal(keyring.text, "disabled"))
        strings_add(arena, &pip.unfollowed, arena_printf(arena, UNFOLLOWED_KEYRING, keyring.origin));
    return pip;
}

/* ---- The files ---- */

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

int pip_config_load(struct arena *arena, struct installer_settings *pip, struct error *err)
{
    struct pip_config config = {0};
    struct strings paths = config_paths(arena);
    int status = 0;
    vec_each (path, &paths) {
        const char *text = installer_read_file(arena, *path, err);
        if (text)
            pip_config_parse(arena, text, *path, &config);
        else
            status = error_wrap(err, "cannot read pip's configuration");
    }
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *text = os_getenv(arena, options[i].variable);
        if (text)
            config.values[PIP_VARIABLES][options[i].key] =
                (struct pip_value){.text = text, .origin = options[i].variable};
    }
    *pip = pip_config_settings(arena, &config);
    return status;
}
