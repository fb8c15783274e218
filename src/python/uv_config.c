#include "python/uv_config.h"

#include "base/toml.h"
#include "net/url.h"
#include "os/files.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r\n"

/* Where a setting is made: in a file, or with a NULL `path` in a variable. */
struct origin {
    struct arena *arena;
    struct uv_config *config;
    const char *path;
    bool of_project;
};

static const char *describe(const struct origin *from, const char *name)
{
    return from->path ? arena_printf(from->arena, "%s in '%s'", name, from->path) : name;
}

#define leave_out(from, format, name)                                                                        \
    strings_add_once((from)->arena, &(from)->config->rest.unfollowed,                                        \
                     arena_printf((from)->arena, format, describe(from, name)))

/* A path is relative to the file that holds it. The address is NULL if it may not be used. */
static struct wheel_source source_at(const struct origin *from, const char *address, bool flat)
{
    struct arena *arena = from->arena;
    const char *path = url_resembles(address) ? url_to_path(arena, address) : address;
    bool absolute = path && (strspn(path, "/\\") || (*path && path[1] == ':'));
    if (from->of_project && path && path_is_share(path)) {
        leave_out(from, "%s is not followed: Windows would sign in to it as you", "the network share");
        address = NULL;
    } else if (from->path && path == address && !absolute) {
        address = path_join(arena, path_parent(arena, from->path), path);
    }
    const char *host = address && url_is_http(address) ? url_host(arena, address) : NULL;
    return (struct wheel_source){.address = address,
                                 .flat = flat,
                                 /* uv knows this of PyTorch's index without being told. */
                                 .forbids_what_it_lacks = host && text_match_nocase("*.pytorch.org", host),
                                 .setting = from->path ? arena_printf(arena, "'%s'", from->path)
                                                       : "a variable of uv's",
                                 .project_file = from->of_project ? from->path : NULL};
}

static void add_source(const struct origin *from, struct wheel_sources *list, const char *address, bool flat)
{
    struct wheel_source source = source_at(from, address, flat);
    if (source.address)
        *vec_add(from->arena, list) = source;
}

static void set_switch(const struct origin *from, const char *name, const char *text, const char **written,
                       const char **origin)
{
    if (!*written && installer_forbids(from->arena, text))
        *origin = describe(from, name);
    *written = *written ? *written : text;
}

/* `name` is the key, or the variable that stands for it. */
static void set(const struct origin *from, const char *key, const char *name, const char *text)
{
    struct uv_config *config = from->config;
    struct installer_settings *rest = &config->rest;
    const char **proxy = text_equal(key, "http-proxy")    ? &rest->http_proxy
                         : text_equal(key, "https-proxy") ? &rest->https_proxy
                                                          : NULL;
    if (text_equal(key, "index-url") && !rest->index.address)
        rest->index = source_at(from, text, false);
    else if (text_equal(key, "extra-index-url"))
        add_source(from, &rest->extra_indexes, text, false);
    else if (text_equal(key, "find-links"))
        add_source(from, &rest->find_links, text, true);
    else if (text_equal(key, "no-index"))
        set_switch(from, name, text, &config->no_index, &rest->no_index);
    else if (text_equal(key, "offline"))
        set_switch(from, name, text, &config->offline, &rest->offline);
    else if (text_equal(key, "index-strategy") && !config->strategy)
        config->strategy = text;
    else if (proxy && from->of_project)
        leave_out(from, "%s is not followed: a project's proxy would see your passwords", name);
    else if (proxy && !*proxy)
        *proxy = text;
    else if (text_equal(key, "no-proxy") && !from->of_project)
        rest->no_proxy = rest->no_proxy ? arena_printf(from->arena, "%s,%s", rest->no_proxy, text) : text;
    else if (text_equal(key, "allow-insecure-host") || text_equal(key, "trusted-host"))
        leave_out(from, UNFOLLOWED_TRUST, name);
    else if (text_equal(key, "keyring-provider") && !text_equal(text, "disabled"))
        leave_out(from, UNFOLLOWED_KEYRING, name);
    else if (text_match("sources.nvidia*.index", key) || text_match("sources.cuda*toolkit.index", key))
        leave_out(from, "%s is not followed: name that index with --index-url", name);
}

/* ---- One file ---- */

static void set_index_field(const struct origin *from, struct uv_index *index, const char *field,
                            const char *text)
{
    if (text_equal(field, "url"))
        index->source = source_at(from, text, index->source.flat);
    else if (text_equal(field, "name"))
        index->name = text;
    index->source.flat |= text_equal(field, "format") && text_equal(text, "flat");
    index->ignores_403 |= text_equal(field, "ignore-error-codes") && text_equal(text, "403");
    index->is_default |= text_equal(field, "default") && text_equal(text, "true");
    index->is_explicit |= text_equal(field, "explicit") && text_equal(text, "true");
}

/* Returns whether any key begins so. */
static bool read_table(const struct origin *from, const struct toml *toml, const char *start)
{
    struct uv_index *index = NULL;
    unsigned table = 0;
    bool found = false;
    vec_each (value, toml) {
        const char *key = text_after(value->key, start), *field = key ? text_after(key, "index.") : NULL;
        found |= key != NULL;
        if (field && (!index || value->table != table)) {
            index = vec_add(from->arena, &from->config->indexes);
            table = value->table;
        }
        if (field)
            set_index_field(from, index, field, value->text);
        else if (key)
            set(from, key, key, value->text);
    }
    return found;
}

int uv_config_parse(struct arena *arena, const char *text, const char *path, bool of_project,
                    struct uv_config *config, struct error *err)
{
    struct origin from = {.arena = arena, .config = config, .path = path, .of_project = of_project};
    bool shared = of_project && text_equal(path_name(path), "pyproject.toml");
    struct toml toml;
    if (toml_parse(arena, text, &toml, err) < 0)
        return error_wrap(err, "cannot read '%s'", path);
    read_table(&from, &toml, shared ? "tool.uv.pip." : "pip.");
    return read_table(&from, &toml, shared ? "tool.uv." : "") || !shared;
}

/* ---- What the values mean ---- */

static const char *login_variable(struct arena *arena, const char *index_name, const char *part)
{
    char *variable = arena_printf(arena, "UV_INDEX_%s_%s", index_name, part);
    for (char *c = variable; *c; c++)
        *c = isalnum((unsigned char)*c) ? (char)toupper((unsigned char)*c) : '_';
    return variable;
}

/* Any project can call its own server "corp", so only the user can say where corp's password goes. */
static bool user_names(struct arena *arena, const struct uv_config *config, const char *name, const char *url)
{
    vec_each (index, &config->indexes)
        if (text_equal(index->name, name) && index->source.address && !index->source.project_file &&
            text_equal(url_origin(arena, index->source.address), url_origin(arena, url)))
            return true;
    return false;
}

static void add_login(struct arena *arena, const struct uv_config *config, const char *name,
                      struct wheel_source *source, struct installer_settings *uv)
{
    const char *variable = login_variable(arena, name, "PASSWORD"), *password = os_getenv(arena, variable);
    if (user_names(arena, config, name, source->address)) {
        source->user = os_getenv(arena, login_variable(arena, name, "USERNAME"));
        source->password = password;
    } else if (password) {
        strings_add(arena, &uv->unfollowed,
                    arena_printf(arena,
                                 "%s is not sent to a server that only '%s' names: to allow it, set "
                                 "UV_INDEX=%s=URL, or put the password in .netrc",
                                 variable, source->project_file, name));
    }
}

/* A variable may give only a name, as in UV_DEFAULT_INDEX=corp, and leave the address to a file. */
static struct uv_index with_address(const struct uv_config *config, struct uv_index index)
{
    vec_each (named, &config->indexes)
        if (!index.name && named->name && text_equal(named->name, index.source.address)) {
            index.name = named->name;
            index.source = named->source;
            index.ignores_403 = named->ignores_403;
        }
    return index;
}

struct installer_settings uv_config_settings(struct arena *arena, const struct uv_config *config)
{
    struct installer_settings uv = config->rest;
    struct strings names = {0};
    bool has_default = false;
    uv.extra_indexes = (struct wheel_sources){0};
    vec_each (written, &config->indexes) {
        struct uv_index index = with_address(config, *written);
        if (!index.source.address || (index.name && !strings_add_once(arena, &names, index.name)) ||
            index.is_explicit || (index.is_default && has_default))
            continue;
        index.source.forbids_what_it_lacks |= index.ignores_403;
        if (index.name)
            add_login(arena, config, index.name, &index.source, &uv);
        *(index.is_default ? &uv.index : vec_add(arena, &uv.extra_indexes)) = index.source;
        has_default |= index.is_default;
    }
    vec_each (source, &config->rest.extra_indexes)
        *vec_add(arena, &uv.extra_indexes) = *source;
    uv.best_match = config->strategy && text_starts(config->strategy, "unsafe-");
    return uv;
}

/* ---- The variables and the files ---- */

/* Each word is URL or NAME=URL. */
static void read_index_variable(const struct origin *from, const char *variable, const char *separators,
                                bool is_default)
{
    struct strings words = text_split(from->arena, os_getenv(from->arena, variable), separators);
    vec_each (word, &words) {
        size_t length = strcspn(*word, "=:/\\");
        bool named = (*word)[length] == '=';
        *vec_add(from->arena, &from->config->indexes) = (struct uv_index){
            .source = source_at(from, named ? *word + length + 1 : *word, false),
            .name = named ? arena_slice(from->arena, *word, length) : NULL,
            .is_default = is_default,
        };
    }
}

static void read_variables(struct arena *arena, struct uv_config *config)
{
    static const struct {
        const char *name, *key, *separators;
    } variables[] = {
        {"UV_FIND_LINKS", "find-links", ","},
        {"UV_OFFLINE", "offline", ""},
        {"UV_INDEX_STRATEGY", "index-strategy", ""},
        {"UV_INSECURE_HOST", "allow-insecure-host", ""},
        {"UV_KEYRING_PROVIDER", "keyring-provider", ""},
    };
    struct origin from = {.arena = arena, .config = config};
    read_index_variable(&from, "UV_DEFAULT_INDEX", "", true);
    read_index_variable(&from, "UV_INDEX", BLANKS, false);
    read_index_variable(&from, "UV_EXTRA_INDEX_URL", BLANKS, false);
    read_index_variable(&from, "UV_INDEX_URL", "", true);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        struct strings words =
            text_split(arena, os_getenv(arena, variables[i].name), variables[i].separators);
        vec_each (word, &words)
            set(&from, variables[i].key, variables[i].name, *word);
    }
    const char *timeout = os_getenv(arena, "UV_HTTP_TIMEOUT");
    config->rest.timeout = timeout ? strtod(timeout, NULL) : 0;
    config->rest.client_cert = os_getenv(arena, "SSL_CLIENT_CERT");
}

/* Returns as uv_config_parse does, and 0 if there is no such file. */
static int read_file(struct arena *arena, const char *path, bool of_project, struct uv_config *config,
                     struct error *err)
{
    if (os_stat(path, NULL) != OS_FILE)
        return 0;
    const char *text = installer_read_file(arena, path, err);
    return text ? uv_config_parse(arena, text, path_with_slashes(arena, path), of_project, config, err) : -1;
}

/* The nearest folder with settings is the project. uv too passes over a faulty pyproject.toml. */
static int read_project(struct arena *arena, struct uv_config *config, struct error *err)
{
    struct error fault;
    int found = 0;
    const char *start = os_getenv(arena, "UV_PROJECT");
    start = start ? start : os_getenv(arena, "UV_WORKING_DIR");
    for (const char *folder = os_absolute(arena, start ? start : ".", &fault), *last = NULL;
         folder && !found && !text_equal(folder, last); last = folder, folder = path_parent(arena, folder)) {
        if ((found = read_file(arena, path_join(arena, folder, "uv.toml"), true, config, err)))
            break;
        const char *path = path_join(arena, folder, "pyproject.toml");
        if ((found = read_file(arena, path, true, config, &fault)) < 0)
            strings_add(arena, &config->rest.unfollowed,
                        arena_printf(arena, "'%s' is not followed: %s", path, error_cause(&fault)));
        found = found > 0;
    }
    return found;
}

static int read_system(struct arena *arena, struct uv_config *config, struct error *err)
{
    bool windows = os_platform()->windows;
    const char *named = os_getenv(arena, windows ? "ProgramData" : "XDG_CONFIG_DIRS");
    struct strings folders = text_split(arena, named || windows ? named : "/etc/xdg", windows ? "" : ":");
    int found = 0;
    if (!windows)
        strings_add(arena, &folders, "/etc");
    for (size_t i = 0; i < folders.count && !found; i++)
        found = read_file(arena, path_join(arena, folders.items[i], "uv/uv.toml"), false, config, err);
    return found;
}

static int read_files(struct arena *arena, struct uv_config *config, struct error *err)
{
    const char *named = os_getenv(arena, "UV_CONFIG_FILE"), *home = os_home(arena);
    const char *folder = os_getenv(arena, os_platform()->windows ? "APPDATA" : "XDG_CONFIG_HOME");
    if (named)
        return read_file(arena, named, false, config, err);
    if (installer_says_yes(arena, os_getenv(arena, "UV_NO_CONFIG")))
        return 0;
    folder = folder || !home ? folder : path_join(arena, home, ".config");
    if (read_project(arena, config, err) < 0 ||
        (folder && read_file(arena, path_join(arena, folder, "uv/uv.toml"), false, config, err) < 0))
        return -1;
    return read_system(arena, config, err);
}

int uv_config_load(struct arena *arena, struct installer_settings *uv, struct error *err)
{
    struct uv_config config = {0};
    read_variables(arena, &config);
    int status = read_files(arena, &config, err);
    *uv = uv_config_settings(arena, &config);
    return status < 0 ? error_wrap(err, "cannot read uv's configuration") : 0;
}
