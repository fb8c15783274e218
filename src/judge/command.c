#include "judge/command.h"

#include "base/quote.h"
#include "os/files.h"
#include "os/shell.h"

#include <string.h>

static bool on_windows(void)
{
    return os_platform()->windows;
}

static const char *with_backslashes(struct arena *arena, const char *text)
{
    return on_windows() ? text_replace(arena, text, "/", "\\") : text;
}

const char *command_word(struct arena *arena, const char *text)
{
    return os_shell_word(arena, with_backslashes(arena, text));
}

const char *command_in_prefix(struct arena *arena, const char *command, const char *root)
{
    return arena_printf(arena, "%s --prefix %s", command, command_word(arena, root));
}

const char *command_both(struct arena *arena, const char *first, const char *second)
{
    static const char *const joints[] = {[OS_SH] = " && ", [OS_POWERSHELL] = "; ", [OS_CMD] = " & "};
    return arena_printf(arena, "%s%s%s", first, joints[os_shell()], second);
}

static const char *set_in_cmd(struct arena *arena, const char *variable, const char *path, const char *rest)
{
    return arena_printf(arena, "set \"%s=%s%s\"", variable,
                        quote_cmd_text(arena, with_backslashes(arena, path)), rest);
}

const char *command_set(struct arena *arena, const char *variable, const char *path)
{
    if (os_shell() == OS_CMD)
        return set_in_cmd(arena, variable, path ? path : "", "");
    if (on_windows())
        return arena_printf(arena, "$env:%s = %s", variable, path ? command_word(arena, path) : "$null");
    return path ? arena_printf(arena, "export %s=%s", variable, command_word(arena, path))
                : arena_printf(arena, "unset %s", variable);
}

const char *command_prepend(struct arena *arena, const char *variable, const char *path)
{
    if (os_shell() == OS_CMD)
        return set_in_cmd(arena, variable, path, arena_printf(arena, ";%%%s%%", variable));
    if (on_windows())
        return arena_printf(arena, "$env:%s = %s + $env:%s", variable,
                            command_word(arena, arena_printf(arena, "%s;", path)), variable);
    /* An empty entry would mean the current folder. */
    return arena_printf(arena, "%s\"${%s:+:$%s}\"", command_set(arena, variable, path), variable, variable);
}

const char *command_path_variable(void)
{
    return on_windows() ? "PATH" : "LD_LIBRARY_PATH";
}

const char *command_folders(struct arena *arena, const struct strings *folders)
{
    return folders->count ? strings_join(arena, folders, on_windows() ? ";" : ":") : NULL;
}

/* ---- pip and uv ---- */

/* An environment need not have a pip of its own, and one that uv made has none. */
static const char *run_pip(struct arena *arena, const char *site, const char *pip_verb, const char *uv_verb,
                           const char *argument)
{
    struct error ignored;
    const char *root = path_resolve(arena, site, on_windows() ? "../.." : "../../..");
    const char *python = path_join(arena, root, on_windows() ? "Scripts/python.exe" : "bin/python");
    const char *word = command_word(arena, python);
    argument = command_word(arena, argument);
    if (os_stat(python, NULL) != OS_FILE)
        return arena_printf(arena, "%s -m pip %s %s", on_windows() ? "python" : "python3", pip_verb,
                            argument);
    if (folder_has(arena, site, "pip"))
        return arena_printf(arena, "%s%s -m pip %s %s", os_shell() == OS_POWERSHELL ? "& " : "", word,
                            pip_verb, argument);
    const char *settings = file_read(arena, path_join(arena, root, "pyvenv.cfg"), MIB, NULL, &ignored);
    if (settings && strstr(settings, "\nuv = "))
        return arena_printf(arena, "uv pip %s --python %s %s", uv_verb, word, argument);
    return arena_printf(arena, "pip --python %s %s %s", word, pip_verb, argument);
}

const char *command_install(struct arena *arena, const char *site, const char *requirement)
{
    return run_pip(arena, site, "install", "install", requirement);
}

const char *command_reinstall(struct arena *arena, const char *site, const char *requirement)
{
    return run_pip(arena, site, "install --force-reinstall --no-deps", "install --reinstall --no-deps",
                   requirement);
}

const char *command_uninstall(struct arena *arena, const char *site, const char *project)
{
    return run_pip(arena, site, "uninstall --yes", "uninstall", project);
}
