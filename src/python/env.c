#include "python/env.h"

#include "os/files.h"

#include <string.h>

#define TEXT_LIMIT (4 * MIB)
#define WINDOWS_SITES "Lib/site-packages site-packages"
#define LINUX_SITES "lib/python3*/site-packages lib64/python3*/site-packages lib/python3*/dist-packages"

/* ---- Environments ---- */

bool python_is_environment(struct arena *arena, const char *folder)
{
    return folder_has(arena, folder, "pyvenv.cfg") || folder_has(arena, folder, "conda-meta");
}

/* Programs are in bin or Scripts, and conda's python.exe is in the root itself. A virtual environment's
 * python is a symlink to another Python, so only its folder is resolved. */
static const char *root_holding(struct arena *arena, const char *program)
{
    struct error ignored;
    const char *folder = os_absolute(arena, path_parent(arena, program), &ignored);
    if (folder && !python_is_environment(arena, folder))
        folder = path_parent(arena, folder);
    return folder && python_is_environment(arena, folder) ? folder : NULL;
}

const char *python_root_of(struct arena *arena, const char *path)
{
    struct error ignored;
    const char *name = path_name(path);
    if (os_stat(path, NULL) == OS_FILE &&
        (text_match_nocase("python*", name) || text_match_nocase("pypy*", name)))
        return root_holding(arena, path);
    return python_is_environment(arena, path) ? os_absolute(arena, path, &ignored) : NULL;
}

const char *python_root_for(struct arena *arena, const char *program)
{
    const char *root = program && strchr(program, '/') ? root_holding(arena, program) : NULL;
    if (!root)
        root = os_getenv(arena, "VIRTUAL_ENV");
    return root ? root : os_getenv(arena, "CONDA_PREFIX");
}

int python_find(struct arena *arena, const char *path, struct python *python, struct error *err)
{
    path = path_with_slashes(arena, path);
    *python = (struct python){.root = python_root_of(arena, path)};
    if (!python->root) {
        error_format(err, ERROR_FAILED,
                     os_stat(path, NULL) == OS_MISSING ? "'%s' does not exist"
                                                       : "'%s' is neither a virtual nor a conda environment",
                     path);
        return error_hint(
            err, "name the folder that 'python -m venv' made; for any other Python, use 'cudastrap run'");
    }
    python->windows = site_packages_in(arena, python->root, true).count;
    struct strings sites = site_packages_in(arena, python->root, python->windows);
    vec_each (site, &sites) { /* lib64 may be a link to lib */
        const char *real = os_absolute(arena, *site, err);
        if (!real)
            return -1;
        strings_add_once(arena, &python->sites, real);
    }
    return python->sites.count
               ? 0
               : error_fail(err, "'%s' has no site-packages folder of CPython's", python->root);
}

/* ---- Site folders ---- */

struct strings site_packages_in(struct arena *arena, const char *environment, bool windows)
{
    return paths_matching(arena, environment, windows ? WINDOWS_SITES : LINUX_SITES);
}

const char *site_packages_of(struct arena *arena, const char *path)
{
    for (const char *below = NULL; !text_equal(path, below); below = path, path = path_parent(arena, path))
        if (text_equal(path_name(path), "site-packages") || text_equal(path_name(path), "dist-packages"))
            return path;
    return NULL;
}

struct strings site_wheel_folders(struct arena *arena, const struct catalog *catalog, const char *site,
                                  const char *patterns)
{
    struct strings each = text_split(arena, patterns, " "), combined = {0};
    vec_each (root, &catalog->wheel_roots)
        vec_each (pattern, &each)
            strings_add(arena, &combined, path_join(arena, *root, *pattern));
    return paths_matching(arena, site, strings_join(arena, &combined, " "));
}

/* None if the file cannot be read. */
static struct strings lines_of(struct arena *arena, const char *folder, const char *name)
{
    struct error ignored;
    const char *text = file_read(arena, path_join(arena, folder, name), TEXT_LIMIT, NULL, &ignored);
    return text_split(arena, text_without_bom(text), "\r\n");
}

/* ---- Inherited site folders ---- */

static const char *setting(struct arena *arena, const struct strings *lines, const char *key)
{
    vec_each (line, lines) {
        size_t length = strcspn(*line, "=");
        if ((*line)[length] && text_equal_nocase(text_trim(arena, arena_slice(arena, *line, length)), key))
            return text_trim(arena, *line + length + 1);
    }
    return NULL;
}

static void add_matching(struct arena *arena, struct strings *sites, const char *root, const char *patterns)
{
    struct strings found = paths_matching(arena, path_with_slashes(arena, root), patterns);
    vec_each (site, &found)
        strings_add(arena, sites, *site);
}

/* On Linux only the environment's own folder tells the version in full, as "python3.13t". */
static const char *user_site_pattern(struct arena *arena, const struct strings *config, const char *python)
{
    if (python)
        return arena_printf(arena, "lib/%s/site-packages", python);
    const char *version = setting(arena, config, "version");
    struct strings numbers =
        text_split(arena, version ? version : setting(arena, config, "version_info"), ".");
    return numbers.count < 2
               ? ""
               : arena_printf(arena, "Python%s%s/site-packages", numbers.items[0], numbers.items[1]);
}

static const char *user_base(struct arena *arena)
{
    bool windows = os_platform()->windows;
    const char *named = os_getenv(arena, "PYTHONUSERBASE");
    const char *above = windows ? os_getenv(arena, "APPDATA") : os_home(arena);
    return named || !above ? named : path_join(arena, above, windows ? "Python" : ".local");
}

struct strings site_inherited(struct arena *arena, const char *environment)
{
    struct strings config = lines_of(arena, environment, "pyvenv.cfg"), sites = {0};
    const char *inherits = setting(arena, &config, "include-system-site-packages");
    if (!inherits || !text_equal_nocase(inherits, "true"))
        return sites;
    struct strings own = site_packages_in(arena, environment, false);
    const char *python = own.count ? path_name(path_parent(arena, own.items[0])) : NULL;
    const char *home = setting(arena, &config, "home");
    if (!os_getenv(arena, "PYTHONNOUSERSITE"))
        add_matching(arena, &sites, user_base(arena), user_site_pattern(arena, &config, python));
    if (home && python) /* Debian and Fedora add those under "local", and Debian "dist-packages" */
        add_matching(arena, &sites, path_parent(arena, path_with_slashes(arena, home)),
                     text_replace(arena,
                                  "local/lib*/@/*-packages lib/python3/dist-packages lib*/@/*-packages", "@",
                                  python));
    else
        add_matching(arena, &sites, home, WINDOWS_SITES);
    return sites;
}

/* A folder with no __init__.py is a namespace, whose portions are merged. */
bool site_hides(struct arena *arena, const char *earlier, const char *name)
{
    if (text_ends(name, ".dist-info")) {
        const char *any_version = arena_printf(arena, "%.*s-*.dist-info", (int)strcspn(name, "-"), name);
        return paths_matching(arena, earlier, any_version).count > 0;
    }
    const char *path = path_join(arena, earlier, name);
    return text_ends(name, ".libs") ? os_stat(path, NULL) == OS_FOLDER
                                    : folder_has(arena, path, "__init__.py");
}

/* ---- Editable installs ---- */

static void read_pth(struct arena *arena, const char *site, const char *name, struct strings *paths)
{
    struct strings lines = lines_of(arena, site, name);
    vec_each (line, &lines) {
        const char *path = path_with_slashes(arena, text_trim(arena, *line));
        if (!*path || *path == '#' || text_starts(path, "import ") || text_starts(path, "import\t"))
            continue;
        bool absolute = path[0] == '/' || (os_platform()->windows && path[1] == ':');
        strings_add(arena, paths, absolute ? path : path_join(arena, site, path));
    }
}

/* Reads the Python string that starts at *at, and moves past it. */
static const char *read_literal(struct arena *arena, const char **at)
{
    struct buf text = {0};
    const char *c = *at, quote = *c++;
    for (; *c && *c != quote; c++) {
        c += *c == '\\' && c[1];
        buf_putc(&text, *c);
    }
    *at = c + (*c != '\0');
    return buf_finish(&text, arena);
}

/* A module's path is given without its ending, such as ".cpython-312-x86_64-linux-gnu.so". */
static void add_mapped(struct arena *arena, const char *path, struct strings *paths)
{
    const char *folder = path_parent(arena, path), *start = arena_printf(arena, "%s.", path_name(path));
    struct strings names = folder_names(arena, folder);
    strings_add(arena, paths, path);
    vec_each (name, &names)
        if (text_starts(*name, start))
            strings_add(arena, paths, path_join(arena, folder, *name));
}

/* Its line is MAPPING: dict[str, str] = {'package': '/its/folder'}. */
static void read_finder(struct arena *arena, const char *site, const char *name, struct strings *paths)
{
    struct strings lines = lines_of(arena, site, name);
    vec_each (line, &lines) {
        const char *at = text_starts(*line, "MAPPING") ? *line : "";
        for (bool is_value = false; (at = strpbrk(at, "'\"")); is_value = !is_value) {
            const char *text = read_literal(arena, &at);
            if (is_value)
                add_mapped(arena, path_with_slashes(arena, text), paths);
        }
    }
}

struct strings site_editables(struct arena *arena, const char *site)
{
    struct strings names = folder_names(arena, site), paths = {0};
    vec_each (name, &names) {
        if (text_ends(*name, ".pth"))
            read_pth(arena, site, *name, &paths);
        else if (text_match("__editable__*_finder.py", *name))
            read_finder(arena, site, *name, &paths);
    }
    return paths;
}
