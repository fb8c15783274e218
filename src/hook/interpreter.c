#include "hook/interpreter.h"

#include "base/quote.h"
#include "binary/binary.h"
#include "hook/install.h"
#include "os/files.h"
#include "os/program.h"

#include <string.h>

/* As in PythonSoftwareFoundation.Python.3.12_qbz5n2kfra8p0. The install manager, whose Pythons are ordinary
 * programs, is PythonSoftwareFoundation.PythonManager. */
#define STORE_PACKAGE "PythonSoftwareFoundation.Python.3*"

static const char *interpreter_path(struct arena *arena, const struct python *python)
{
    struct strings names =
        text_split(arena, python->windows ? "Scripts/python.exe python.exe" : "bin/python bin/python3", " ");
    vec_each (name, &names)
        if (os_stat(path_join(arena, python->root, *name), NULL) == OS_FILE)
            return path_join(arena, python->root, *name);
    return NULL;
}

const char *interpreter_find(struct arena *arena, const struct python *python, struct error *err)
{
    const char *shown = path_shown(arena, python->root), *path = interpreter_path(arena, python);
    const char *other = python->windows == os_platform()->windows ? NULL
                        : python->windows                         ? "Windows"
                                                                  : "Linux";
    struct binary binary;
    struct error ignored; /* an interpreter may be a script that starts the real one */
    if (!other && path && binary_open(arena, path, &binary, &ignored) == 0 &&
        binary.platform != os_platform())
        other = binary.machine;
    if (other) {
        error_format(err, ERROR_FAILED, "'%s' is a Python for %s, and this machine is %s", shown, other,
                     os_platform()->name);
        error_advise(err, "run cudastrap on the machine that will use it");
        return NULL;
    }
    if (!path) {
        error_format(err, ERROR_MISSING, "'%s' has no interpreter", shown);
        error_advise(err, "if the Python that it was made from is gone, make the environment again");
    }
    return path;
}

/* Only the root of a conda installation has these. */
static bool is_conda_base(struct arena *arena, const char *root)
{
    return folder_has(arena, root, "conda-meta") &&
           (folder_has(arena, root, "condabin") || folder_has(arena, root, "pkgs"));
}

/* Completes "'.venv' is", or gives NULL. */
static const char *objection(struct arena *arena, const struct python *python)
{
    if (is_conda_base(arena, python->root))
        return "conda's base environment";
    vec_each (site, &python->sites) {
        if (!os_owned_by_user(*site))
            return "another user's";
        if (os_denies_writing(*site))
            return "read-only";
    }
    return NULL;
}

bool interpreter_may_hook(struct arena *arena, const struct python *python, struct error *reason)
{
    const char *shown = path_shown(arena, python->root), *what = objection(arena, python);
    if (!what)
        return interpreter_find(arena, python, reason) && hook_check_version(arena, python, reason) == 0;
    error_format(reason, ERROR_FAILED, "'%s' is %s", shown, what);
    if (is_conda_base(arena, python->root))
        error_advise(reason,
                     "start its Python with 'cudastrap run', or hook it all the same: cudastrap hook %s",
                     (os_platform()->windows ? quote_windows : quote_sh)(arena, shown));
    else
        error_advise(reason, "start its Python with 'cudastrap run'");
    return false;
}

bool interpreter_is_from_store(struct arena *arena, const char *root)
{
    struct error ignored;
    const char *config = file_read(arena, path_join(arena, root, "pyvenv.cfg"), MIB, NULL, &ignored);
    struct strings lines = text_split(arena, config, "\r\n");
    vec_each (line, &lines)
        if (text_match_nocase("home*=*WindowsApps*" STORE_PACKAGE, *line))
            return true;
    return false;
}

/* Windows has a python.exe in WindowsApps even with no Python installed, which only opens the Store. The
 * package's own folder appears beside it once there is one. */
bool interpreter_program_is_from_store(struct arena *arena, const char *program)
{
    const char *path = strchr(program, '/') ? program : os_find_program(arena, program);
    if (!path)
        return false;
    return text_match_nocase("*/" STORE_PACKAGE "/*", path) ||
           (text_match_nocase("*/WindowsApps/python*", path) &&
            paths_matching(arena, path_parent(arena, path), STORE_PACKAGE).count > 0);
}
