#include "python/project.h"

#include "base/quote.h"
#include "os/files.h"
#include "os/shell.h"

#include <string.h>

#define LARGEST_SCRIPT (4 * MIB)

/* A path as a word of a command, on this machine. */
static const char *word(struct arena *arena, const char *path)
{
    if (path[0] == '-')
        path = arena_printf(arena, "./%s", path);
    return quote_is_plain(path) ? path : os_shell_word(arena, path);
}

/* PEP 723 lets a script list its dependencies in a comment. */
static bool lists_dependencies(struct arena *arena, const char *script)
{
    struct error ignored;
    const char *text = file_read(arena, script, LARGEST_SCRIPT, NULL, &ignored);
    return text && strstr(text, "# /// script");
}

/* The commands that install what the file lists into `environment`, or NULL. */
static const char *commands_for(struct arena *arena, const char *path, const char *environment)
{
    bool windows = os_platform()->windows;
    const char *name = path_name(path), *folder = path_parent(arena, path), *file = word(arena, path);
    const char *venv = word(arena, environment);
    const char *pip =
        arena_printf(arena, "%s -m venv %s; %s%s -m pip install", windows ? "py" : "python3", venv,
                     windows && !quote_is_plain(environment) ? "& " : "",
                     word(arena, path_join(arena, environment, windows ? "Scripts/python" : "bin/python")));
    if (text_equal(name, "uv.lock") ||
        (text_equal(name, "pyproject.toml") && folder_has(arena, folder, "uv.lock")))
        return text_equal(folder, ".") ? "uv sync"
                                       : arena_printf(arena, "uv sync --project %s", word(arena, folder));
    if (text_equal(name, "pyproject.toml") || text_equal(name, "setup.py"))
        return arena_printf(arena, "%s -e %s", pip, word(arena, folder));
    if (text_ends(name, ".txt") ? !text_equal(name, "CMakeLists.txt") : text_match("*requirements*.in", name))
        return arena_printf(arena, "%s -r %s", pip, file);
    if (text_match("environment*.y*ml", name))
        return arena_printf(arena, "conda env create --prefix %s --file %s",
                            word(arena, strchr(environment, '/') ? environment : "./.venv"), file);
    if (text_ends(name, ".py") && lists_dependencies(arena, path))
        return arena_printf(arena, "uv venv %s; uv pip install --python %s -r %s", venv, venv, file);
    return NULL;
}

const char *project_steps(struct arena *arena, const char *path)
{
    const char *folder = path_parent(arena, path);
    const char *environment = text_equal(folder, ".") ? ".venv" : path_join(arena, folder, ".venv");
    const char *commands = commands_for(arena, path, environment);
    const char *last = arena_printf(arena, "cudastrap install --for %s", word(arena, environment));
    if (commands)
        return arena_printf(arena, "install its packages, and then name their environment: %s; %s", commands,
                            last);
    if (text_ends(path, ".py") || text_ends(path, ".ipynb"))
        return arena_printf(arena, "for a script, name its Python environment, as in: %s", last);
    return NULL;
}

const char *project_steps_in(struct arena *arena, const char *folder)
{
    static const char *const files[] = {"uv.lock", "requirements.txt", "pyproject.toml", "environment.yml"};
    for (size_t i = 0; i < COUNT_OF(files) && !folder_has(arena, folder, ".venv"); i++)
        if (folder_has(arena, folder, files[i]))
            return project_steps(arena,
                                 text_equal(folder, ".") ? files[i] : path_join(arena, folder, files[i]));
    return NULL;
}
