/* Each shell has a template in assets/. It defines the operations, and its line with CHANGES gives way to the
 * calls that make one environment. */
#include "env/scripts.h"

#include "base/embedded.h"
#include "base/quote.h"
#include "host/host.h"

#include <string.h>

#define ASSETS "src/env/assets/"

/* In the forms, {name} is a variable's name, and {word} and {option} are quoted. */
struct dialect {
    const char *shell, *extension;
    const char *changes; /* the template's line */
    quote_fn *quote;
    const char *relative; /* the word for a {path} that follows the script's own folder */
    const char *set, *forget, *prepend, *flag;
    const char *remember; /* for a shell whose undoing takes folders out of no search path but PATH */
    const char *if_file;  /* runs {statement} if {word} exists */
    /* Puts the folder {word} first in {name} if its chooser succeeds, and else takes it out. */
    const char *choose;
    /* What goes around a script so that it does nothing in a shell that has entered the build environment of
     * the prefix at {word}. That holds all that the script would set. */
    const char *unless_building, *end;
};

#define FUNCTION_CALLS                                                                                       \
    .changes = "# CHANGES\n", .relative = "\"$_cudastrap_root{path}\"",                                      \
    .set = "_cudastrap_set {name} {word}", .forget = "_cudastrap_forget {name}",                             \
    .prepend = "_cudastrap_prepend {name} {word}", .flag = "_cudastrap_flag {name} {option} {word}"

#define CMD_REMEMBER                                                                                         \
    "@set \"_CUDASTRAP_OLD_{name}=%{name}%\"\n@set \"_CUDASTRAP_NAMES=%_CUDASTRAP_NAMES% {name}\""

static const struct dialect dialects[] = {
    {"sh", "sh", FUNCTION_CALLS, .quote = quote_sh, .if_file = "if [ -e {word} ]; then {statement}; fi",
     .choose = "if {word}/" COMPAT_CHOOSER "; then _cudastrap_prepend {name} {word}; else\n"
               "    _cudastrap_filter {name} '' {word}\n"
               "    _cudastrap_set {name} \"$_cudastrap_value\" _cudastrap_withdraw\nfi",
     .unless_building =
         "if command -v cudastrap_deactivate >/dev/null && [ \"${{name}-}\" -ef {word} ]; then\n"
         "    unset _cudastrap_root\nelse\n",
     .end = "fi\n"},
    {"fish", "fish", FUNCTION_CALLS, .quote = quote_fish, .if_file = "if test -e {word}; {statement}; end",
     .choose = "if command {word}/" COMPAT_CHOOSER "; _cudastrap_prepend {name} {word}; else\n"
               "    _cudastrap_set {name} (_cudastrap_filter {name} '' {word} | string split0)\nend",
     .unless_building = "if not functions -q cudastrap_deactivate; or not set -q {name}\n"
                        "    or test (builtin realpath -- ${name} | string collect) != "
                        "(builtin realpath -- {word} | string collect)\n",
     .end = "end\n"},
    {"powershell", "ps1", FUNCTION_CALLS, .quote = quote_powershell,
     .if_file = "if (Test-Path {word}) { {statement} }",
     .choose = "& (Join-Path {word} " COMPAT_CHOOSER ")\n"
               "if ($LASTEXITCODE -eq 0) { _cudastrap_prepend {name} {word} }\n"
               "else { _cudastrap_set {name} (_cudastrap_filter {name} {word} '') $true }\n"
               "$global:LASTEXITCODE = 0",
     .unless_building = "if (-not (Test-Path Function:cudastrap_deactivate) -or $env:{name} -ne {word}) {\n",
     .end = "}\n"},
    {"cmd", "bat", .changes = "@rem CHANGES\n", .quote = quote_batch, .relative = "%_CUDASTRAP_ROOT%{path}",
     .set = CMD_REMEMBER "\n@set \"{name}={word}\"", .remember = CMD_REMEMBER,
     .prepend = "@if defined {name} set \"{name}={word};%{name}%\"\n"
                "@if not defined {name} set \"{name}={word}\"",
     .unless_building = "@if defined _CUDASTRAP_NAMES if /i \"%{name}%\"==\"{word}\" "
                        "(set \"_CUDASTRAP_ROOT=\" & exit /b 0)\n",
     .end = ""},
};

struct script {
    struct arena *arena;
    const struct dialect *dialect;
    const struct environment *environment;
    struct buf changes;
};

static const char *word_for(const struct script *script, const char *value)
{
    if (script->environment->root)
        return script->dialect->quote(script->arena, value);
    const char *path = text_equal(value, ".") ? "" : arena_printf(script->arena, "/%s", value);
    if (script->environment->platform->windows)
        path = text_replace(script->arena, path, "/", "\\");
    return text_replace(script->arena, script->dialect->relative, "{path}", path);
}

/* The word goes in last, so that nothing in a user's path is taken for a placeholder. */
static const char *fill(const struct script *script, const char *form, const char *name, const char *word)
{
    return text_replace(script->arena, text_replace(script->arena, form, "{name}", name), "{word}", word);
}

static void add_change(struct script *script, const char *form, const char *name, const char *value)
{
    if (form)
        buf_printf(&script->changes, "%s\n", fill(script, form, name, word_for(script, value)));
}

/* A prefix may be moved to WSL or NixOS after its scripts are written, so they look for the driver as they
 * run. */
static void add_driver_folder(struct script *script, const char *driver)
{
    const struct dialect *dialect = script->dialect;
    const char *folder = dialect->quote(script->arena, path_parent(script->arena, driver));
    const char *test = fill(script, dialect->if_file, "", dialect->quote(script->arena, driver));
    const char *statement = fill(script, dialect->prepend, "LD_LIBRARY_PATH", folder);
    buf_printf(&script->changes, "%s\n", text_replace(script->arena, test, "{statement}", statement));
}

static void add_flag(struct script *script, const struct folder_flag *flag)
{
    const struct dialect *dialect = script->dialect;
    const char *option = dialect->quote(script->arena, flag->option);
    if (dialect->flag)
        add_change(script, text_replace(script->arena, dialect->flag, "{option}", option), flag->name,
                   flag->folder);
}

static void add_changes(struct script *script)
{
    const struct environment *environment = script->environment;
    vec_each (variable, &environment->set)
        add_change(script, script->dialect->set, variable->name, variable->value);
    vec_each (name, &environment->forget)
        add_change(script, script->dialect->forget, *name, ".");
    if (!environment->root && !environment->platform->windows)
        for (const char *const *driver = drivers_out_of_reach; *driver; driver++)
            add_driver_folder(script, *driver);
    vec_each (path, &environment->prepend) {
        if (!text_equal(path->name, "PATH"))
            add_change(script, script->dialect->remember, path->name, ".");
        for (size_t i = path->folders.count; i-- > 0;)
            add_change(script, script->dialect->prepend, path->name, path->folders.items[i]);
    }
    if (environment->compat)
        add_change(script, script->dialect->choose, "LD_LIBRARY_PATH",
                   environment_path(script->arena, environment, COMPAT));
    vec_each (flag, &environment->flags)
        add_flag(script, flag);
}

static const char *asset(struct arena *arena, const char *stem, const struct dialect *dialect)
{
    return embedded_text(arena_printf(arena, ASSETS "%s.%s", stem, dialect->extension));
}

/* cmd misreads labels in a file whose lines end in LF alone. */
static const char *with_crlf(struct arena *arena, const char *text)
{
    return text_replace(arena, text, "\n", "\r\n");
}

const char *activate_script(struct arena *arena, const char *shell, const struct environment *environment)
{
    struct script script = {.arena = arena, .dialect = dialects, .environment = environment};
    while (!text_equal(script.dialect->shell, shell))
        script.dialect++;
    add_changes(&script);

    const char *text = text_replace(arena, asset(arena, "activate", script.dialect), script.dialect->changes,
                                    buf_finish(&script.changes, arena));
    bool cmd = text_equal(shell, "cmd");
    if (cmd)
        text = arena_printf(arena, "%s\n%s", embedded_text(ASSETS "deactivate.bat"), text);
    if (!environment->for_building) {
        const char *root = word_for(&script, environment_path(arena, environment, "."));
        text = arena_printf(arena, "%s%s%s",
                            fill(&script, script.dialect->unless_building, BUILD_VARIABLE, root), text,
                            script.dialect->end);
    }
    if (!environment->root)
        text = arena_printf(arena, "%s\n%s", asset(arena, "locate", script.dialect), text);
    return cmd ? with_crlf(arena, text) : text;
}

void activate_add_scripts(struct arena *arena, struct receipt *receipt)
{
    struct environment environment = environment_of(arena, receipt, NULL);
    receipt_add_text(arena, receipt, "Activate.ps1", activate_script(arena, "powershell", &environment));
    if (environment.platform->windows) {
        receipt_add_text(arena, receipt, "activate.bat", activate_script(arena, "cmd", &environment));
        receipt_add_text(arena, receipt, "deactivate.bat",
                         with_crlf(arena, embedded_text(ASSETS "deactivate.bat")));
    } else {
        receipt_add_text(arena, receipt, "activate", activate_script(arena, "sh", &environment));
        receipt_add_text(arena, receipt, "activate.fish", activate_script(arena, "fish", &environment));
    }
}

static void add_program(struct arena *arena, struct receipt *receipt, const char *name, const void *bytes,
                        size_t length)
{
    receipt_add_own(arena, receipt, path_join(arena, COMPAT, name), bytes, length);
    receipt->own.items[receipt->own.count - 1].executable = true;
}

int activate_add_chooser(struct arena *arena, struct receipt *receipt, struct error *err)
{
    if (!plan_find(&receipt->plan, COMPAT))
        return 0;
    const char *script = embedded_text(ASSETS "choose.sh");
    add_program(arena, receipt, COMPAT_CHOOSER, script, strlen(script));
    const char *self = receipt->plan.platform == os_platform() ? os_self(arena) : NULL;
    const uint8_t *bytes;
    size_t length;
    if (!self)
        return 0;
    if (os_map(arena, self, &bytes, &length, err) < 0)
        return -1;
    add_program(arena, receipt, "cudastrap", bytes, length);
    return 0;
}

const char *activate_modulefile(struct arena *arena, const struct environment *environment, const char *cuda)
{
    struct buf text = {0};
    buf_printf(&text, "#%%Module1.0\nmodule-whatis %s\n",
               quote_tcl(arena, arena_printf(arena, "CUDA %s, installed by cudastrap", cuda)));
    vec_each (variable, &environment->set)
        buf_printf(&text, "setenv %s %s\n", variable->name, quote_tcl(arena, variable->value));
    vec_each (path, &environment->prepend)
        buf_printf(&text, "prepend-path %s %s\n", path->name,
                   quote_tcl(arena, strings_join(arena, &path->folders, ":")));
    if (environment->compat) {
        const char *folder = quote_tcl(arena, environment_path(arena, environment, COMPAT));
        buf_printf(&text,
                   "if {[catch {exec [file join %s " COMPAT_CHOOSER "]}]} {\n"
                   "    remove-path LD_LIBRARY_PATH %s\n} else {\n    prepend-path LD_LIBRARY_PATH %s\n}\n",
                   folder, folder, folder);
    }
    vec_each (flag, &environment->flags) {
        /* Environment Modules would split a quoted flag at its spaces, and Lmod cannot read the quotes.
         * Both drop a word that the variable has already, so a tab joins -Xlinker to its argument. */
        if (quote_is_plain(flag->folder))
            buf_printf(&text, "prepend-path --delim \" \" %s %s\n", flag->name,
                       text_replace(arena, folder_flag_text(arena, flag), " ", "\\t"));
        else
            buf_printf(&text, "# %s is left alone: its flag would need quotes.\n", flag->name);
    }
    return buf_finish(&text, arena);
}
