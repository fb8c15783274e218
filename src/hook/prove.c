#include "hook/prove.h"

#include "base/embedded.h"
#include "hook/interpreter.h"
#include "host/child.h"
#include "loader/search.h"
#include "os/files.h"
#include "prefix/prefix.h"

#include <string.h>

#define SCRIPT "src/hook/assets/prove.py"
#define UNDEFINED "undefined symbol: "
/* A command line on Windows holds 32,767 characters, and the script takes some. Another child gets the rest.
 */
#define ARGUMENTS_LIMIT (20 * KIB)

struct step {
    const char *action; /* a function of the script */
    const char *name;
    /* The copy of a need that the file's own search path leads to; or a file's hosts, one to a line; or "".
     */
    const char *beside;
    struct proof_result *result;
};

struct prover {
    struct arena *arena;
    const char *interpreter;
    double seconds;
    struct loader loader;
    VEC(struct os_variable) variables;
    VEC(struct step) steps; /* those of one package */
};

/* ---- An environment with no activation ---- */

/* A prefix's deepest folder on a search path is such as bin/x64. */
static bool is_in_prefix(struct arena *arena, const char *folder)
{
    folder = path_with_slashes(arena, folder);
    for (int depth = 0; folder && depth < 3; depth++, folder = path_parent(arena, folder))
        if (folder_has(arena, folder, RECEIPT_NAME))
            return true;
    return false;
}

static void change(struct prover *self, const char *name, const char *value)
{
    *vec_add(self->arena, &self->variables) = (struct os_variable){.name = name, .value = value};
}

/* Returns the folders that stay. */
static struct strings drop_prefixes(struct prover *self, const char *name)
{
    const char *separator = os_platform()->windows ? ";" : ":";
    struct strings kept = {0}, folders = text_split(self->arena, os_getenv(self->arena, name), separator);
    vec_each (folder, &folders)
        if (!is_in_prefix(self->arena, *folder))
            strings_add(self->arena, &kept, *folder);
    if (kept.count < folders.count)
        change(self, name, kept.count ? strings_join(self->arena, &kept, separator) : NULL);
    return kept;
}

static void deactivate(struct prover *self, const struct catalog *catalog)
{
    change(self, ACTIVE_VARIABLE, NULL);
    change(self, "CUDASTRAP_HOOK", NULL);
    drop_prefixes(self, "CUDA_HOME");
    drop_prefixes(self, "CUDA_PATH");
    vec_each (name, &catalog->variables)
        drop_prefixes(self, *name);
    self->loader.path = drop_prefixes(self, "PATH");
    if (!os_platform()->windows)
        self->loader.path = drop_prefixes(self, "LD_LIBRARY_PATH");
}

/* ---- The steps of a package ---- */

static bool is_package(struct arena *arena, const char *folder)
{
    return folder_has(arena, folder, "__init__.py");
}

/* "torch" for torch/lib/libc10.so, "cuda.bindings" in a namespace, and "ctranslate2" for ctranslate2.libs. */
static const char *package_of(struct arena *arena, const char *path)
{
    const char *site = site_packages_of(arena, path), *package = NULL;
    for (const char *below = path, *folder; !text_equal(folder = path_parent(arena, below), site);
         below = folder) {
        if (text_equal(folder, below) || (!site && package && !is_package(arena, folder)))
            break;
        const char *code = text_ends(folder, ".libs")
                               ? arena_slice(arena, folder, strlen(folder) - strlen(".libs"))
                               : folder;
        if (is_package(arena, code)) /* with no site folder, it is an editable install */
            package = site ? text_replace(arena, code + strlen(site) + 1, "/", ".") : path_name(code);
    }
    return package;
}

/* The child cannot ask the loader to search as another file would, so it is told where that would lead. */
static const char *copy_beside(struct prover *self, const char *path, const struct proof_need *need)
{
    struct requester requester = {.image = loader_image(&self->loader, path)};
    struct copies copies = loader_search(&self->loader, need->name, &requester, !need->linked);
    const struct copy *winner = copies_winner(&copies);
    bool own = winner && (winner->rule == RULE_RPATH || winner->rule == RULE_RUNPATH ||
                          winner->rule == RULE_DLL_FOLDER);
    return own ? winner->image->path : "";
}

static void add_needs(struct prover *self, struct proof_file *file)
{
    vec_each (need, &file->needs)
        *vec_add(self->arena, &self->steps) = (struct step){
            .action = !file->path    ? "load"
                      : need->linked ? "link"
                                     : "open",
            .name = need->name,
            .beside = file->path ? copy_beside(self, file->path, need) : "",
            .result = &need->result,
        };
}

/* Files in no package have nothing to do with each other. */
static bool go_together(const struct proof_file *a, const struct proof_file *b)
{
    return a == b || (a->package && text_equal(a->package, b->package));
}

static void plan_steps(struct prover *self, struct proof_files *files, const struct proof_file *first)
{
    self->steps.count = 0;
    vec_each (file, files)
        if (go_together(first, file) && file->path)
            *vec_add(self->arena, &self->steps) =
                (struct step){.action = "load",
                              .name = file->path,
                              .beside = strings_join(self->arena, &file->hosts, "\n"),
                              .result = &file->loaded};
    vec_each (file, files)
        if (go_together(first, file))
            add_needs(self, file);
}

/* ---- Results ---- */

/* Windows does not say which DLL it lacks. */
static bool lacks_driver_dll(struct prover *self, const char *path)
{
    vec_each (need, &loader_image(&self->loader, path)->binary.needs)
        if (!need->delayed && loader_is_driver(&self->loader, need->name) &&
            !loader_finds(&self->loader, need->name))
            return true;
    return false;
}

static bool lacks_driver(struct prover *self, const char *name, const char *problem)
{
    if (os_platform()->windows)
        return loader_is_driver(&self->loader, name) ? !loader_finds(&self->loader, name)
                                                     : strchr(name, '/') && lacks_driver_dll(self, name);
    const char *end = strstr(problem, ": cannot open shared object file: No such file");
    struct strings words = text_split(
        self->arena, end ? arena_slice(self->arena, problem, (size_t)(end - problem)) : NULL, " \n");
    return words.count && loader_is_driver(&self->loader, words.items[words.count - 1]);
}

/* `told` is "loaded PATH" or "failed MESSAGE". */
static struct proof_result result_of(struct prover *self, const char *name, const char *told)
{
    const char *path = text_after(told, "loaded "), *problem = text_after(told, "failed ");
    if (!problem)
        return (struct proof_result){.outcome = PROOF_LOADED,
                                     .path = path && *path ? path_with_slashes(self->arena, path) : NULL};
    const char *undefined = strstr(problem, UNDEFINED),
               *symbol = undefined ? undefined + strlen(UNDEFINED) : NULL;
    bool no_symbol = symbol || strstr(problem, "[WinError 127]");
    return (struct proof_result){.outcome = lacks_driver(self, name, problem) ? PROOF_NO_DRIVER
                                            : no_symbol                       ? PROOF_NO_SYMBOL
                                                                              : PROOF_FAILED,
                                 .problem = problem,
                                 .symbol = symbol ? arena_slice(self->arena, symbol, strcspn(symbol, ", \n"))
                                                  : NULL};
}

/* ---- Children ---- */

static struct step *next_step(struct prover *self)
{
    vec_each (step, &self->steps)
        if (step->result->outcome == PROOF_UNTRIED)
            return step;
    return NULL;
}

/* Gives a child the steps from `first` on. It tells the result of each under its number, from 0. */
static struct answer ask(struct prover *self, const struct proof_file *file, const struct step *first)
{
    struct arena *arena = self->arena;
    const char *site = file->path ? site_packages_of(arena, file->path) : NULL;
    const char *const start[] = {self->interpreter,
                                 "-I",
                                 "-c",
                                 embedded_text(SCRIPT),
                                 site ? site : "",
                                 file->package ? file->package : ""};
    struct strings argv = {0};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        strings_add(arena, &argv, start[i]);
    size_t length = 0;
    for (const struct step *step = first;
         step && step < self->steps.items + self->steps.count && length < ARGUMENTS_LIMIT; step++) {
        strings_add(arena, &argv, step->action);
        strings_add(arena, &argv, step->name);
        strings_add(arena, &argv, step->beside);
        length += strlen(step->name) + strlen(step->beside) + sizeof("\"load\" \"\" \"\" ");
    }
    strings_add(arena, &argv, NULL);
    struct os_command command = {
        .argv = argv.items, .variables = self->variables.items, .variable_count = self->variables.count};
    return child_ask_program(arena, &command, self->seconds);
}

/* Settles at least one step, if there is one. */
static int run_child(struct prover *self, struct proof_file *file, struct error *err)
{
    struct step *first = next_step(self), *step;
    struct answer answer = ask(self, file, first);
    if (!answer_get(&answer, "started"))
        return error_fail(err, "'%s' does not start\n%s", path_shown(self->arena, self->interpreter),
                          answer.problem);
    const char *imported = answer_get(&answer, "import"), *told;
    while ((step = next_step(self)) &&
           (told = answer_get(&answer, arena_printf(self->arena, "%d", (int)(step - first)))))
        *step->result = result_of(self, step->name, told);

    struct proof_result ending = {.outcome = answer.timed_out ? PROOF_TIMED_OUT : PROOF_CRASHED,
                                  .problem = answer.problem};
    bool import_ended_it = file->package && !imported;
    if (file->package && file->imported.outcome == PROOF_UNTRIED)
        file->imported = imported ? result_of(self, file->package, imported) : ending;
    while (answer.problem && (step = next_step(self))) {
        *step->result = ending;
        if (!import_ended_it && !answer.timed_out)
            break;
    }
    return 0;
}

static int prove_package(struct prover *self, struct proof_files *files, struct proof_file *first,
                         struct error *err)
{
    plan_steps(self, files, first);
    do {
        if (run_child(self, first, err) < 0)
            return -1;
    } while (next_step(self));
    vec_each (file, files)
        if (go_together(first, file))
            file->imported = first->imported;
    return 0;
}

int prove_python(struct arena *arena, const struct catalog *catalog, const struct python *python,
                 struct proof_files *files, double seconds, struct error *err)
{
    struct prover self = {
        .arena = arena, .interpreter = interpreter_find(arena, python, err), .seconds = seconds};
    if (!self.interpreter)
        return -1;
    loader_init(arena, catalog, os_platform(), &self.loader);
    self.loader.python_order = true;
    deactivate(&self, catalog);
    vec_each (file, files)
        if (!file->package && file->path)
            file->package = package_of(arena, file->path);
    vec_each (file, files)
        if (file->imported.outcome == PROOF_UNTRIED && prove_package(&self, files, file, err) < 0)
            return -1;
    return 0;
}
