#include "judge/proof.h"

#include "hook/interpreter.h"
#include "hook/prove.h"
#include "judge/internal.h"
#include "os/files.h"

struct proof {
    struct arena *arena;
    const struct application *application;
    struct judgement *judgement;
    const char *interpreter;
    struct closure *python; /* the interpreter's, once a file has not loaded */
    struct proof_files files;
    struct map checks;    /* the judge's, for each file's path */
    struct strings asked; /* the libraries that some file needs */
    struct map owners;    /* the package of each file, once a file has hosts */
};

/* ---- What to load ---- */

static struct resolution *found_library(const struct proof *self, const char *name)
{
    vec_each (library, &self->judgement->libraries)
        if (library->path && text_equal(library->name, name))
            return library;
    return NULL;
}

static bool is_member(const struct proof *self, const char *path)
{
    vec_each (binary, &self->application->binaries)
        if (text_equal(binary->path, path))
            return binary->member;
    return false;
}

/* A late library is for its owner to open, which looks where no other file would. */
static bool is_late(const struct proof *self, const char *name)
{
    struct matches matches = scan_matches(self->arena, self->application->catalog, name);
    return matches.count && matches.items[0].library->late;
}

static const struct distribution *owner_of(struct proof *self, const char *path)
{
    if (!self->owners.count)
        vec_each (package, &self->application->packages.all) {
            struct strings files = distribution_files(self->arena, package);
            vec_each (file, &files)
                map_add(self->arena, &self->owners, *file, package);
        }
    return map_get(&self->owners, path);
}

/* cuDF requires librmm, and has it load librmm.so before libcudf.so. Nothing would load a library of the
 * right name that lies in a package which it does not require. */
static struct strings required_hosts(struct proof *self, const struct load_check *check)
{
    struct strings hosts = plug_in_hosts(self->application, check), required = {0};
    vec_each (host, &hosts) {
        const struct distribution *package = owner_of(self, check->path), *other = owner_of(self, *host);
        if (package && other && other != package &&
            distribution_leads_to(&self->application->packages, package, other))
            strings_add(self->arena, &required, *host);
    }
    return required;
}

static void add_file(struct proof *self, struct load_check *check)
{
    const struct module *root = check->closure.modules.items[0];
    if (is_member(self, check->path) || root->link.image->binary.program)
        return;
    struct proof_file *file = vec_add(self->arena, &self->files);
    file->path = check->path;
    map_add(self->arena, &self->checks, check->path, check);
    file->hosts = required_hosts(self, check);
    vec_each (module, &check->closure.modules) {
        const char *name = (*module)->name;
        strings_add_once(self->arena, &self->asked, name);
        if ((*module)->parent == root && found_library(self, name) && !is_late(self, name))
            *vec_add(self->arena, &file->needs) =
                (struct proof_need){.name = name, .linked = !(*module)->link.late};
    }
}

/* What only metadata asks for is loaded by Python code. */
static void add_declared(struct proof *self)
{
    struct proof_file file = {.package = "ctypes"};
    vec_each (library, &self->judgement->libraries)
        if (library->path && !strings_has(&self->asked, library->name))
            *vec_add(self->arena, &file.needs) = (struct proof_need){.name = library->name};
    if (file.needs.count)
        *vec_add(self->arena, &self->files) = file;
}

/* ---- What came of it ---- */

static const char *first_line(const struct proof *self, const char *text)
{
    struct strings lines = text_split(self->arena, text, "\n");
    return lines.count ? lines.items[0] : "it gave no reason";
}

static void doubt(const struct proof *self, const char *what, const char *problem)
{
    judgement_leave_unchecked(
        self->judgement,
        (struct unchecked){.what = what, .why = first_line(self, problem), .decisive = true});
}

static void fault(const struct proof *self, const struct proof_file *file, const char *what,
                  const struct proof_result *result)
{
    const char *text = arena_printf(self->arena, "the Python of '%s' cannot %s: %s", self->application->path,
                                    what, first_line(self, result->problem));
    judgement_add(self->judgement, what,
                  (struct finding){.id = "load-failed", .fault = true, .text = text, .file = file->path});
}

static void weigh_need(const struct proof *self, const struct proof_file *file, const struct proof_need *need)
{
    struct resolution *library = found_library(self, need->name);
    const char *what = arena_printf(self->arena, "load %s", need->name);
    if (need->result.outcome == PROOF_LOADED && !library->loaded) {
        library->path = need->result.path ? need->result.path : library->path;
        library->loaded = true;
    } else if (need->result.outcome == PROOF_TIMED_OUT) {
        doubt(self, arena_printf(self->arena, "loading %s", need->name), need->result.problem);
    } else if (need->result.problem && need->result.outcome != PROOF_NO_DRIVER) {
        fault(self, file, what, &need->result);
    }
}

static const struct closure *python_closure(struct proof *self)
{
    if (!self->python) {
        struct loader *loader = arena_new(self->arena, struct loader);
        struct error ignored; /* Python's own symbols then count as lacking */
        self->python = arena_new(self->arena, struct closure);
        loader_init(self->arena, self->application->catalog, os_platform(), loader);
        closure_of(loader, self->interpreter, self->python, &ignored);
    }
    return self->python;
}

/* onnxruntime's provider takes Provider_GetHost from the library that loads it. A symbol that no library has
 * is another matter: the file was built against another version of something. The loader stops at the first
 * symbol that it lacks, or at an absent driver, so the others are read from the files. */
static const char *symbol_that_no_host_has(struct proof *self, const struct proof_file *file)
{
    const struct load_check *check = map_get(&self->checks, file->path);
    struct strings symbols = closure_undefined_in(&check->closure, python_closure(self));
    if (file->loaded.symbol)
        strings_add(self->arena, &symbols, file->loaded.symbol);
    else /* any other may be the driver's */
        symbols = cxx_symbols(self->arena, &symbols);
    return plug_in_unmet_symbol(self->application, &symbols, &(struct strings){0});
}

/* NULL if it loaded, or would with its host or a driver. */
static const char *why_not_loaded(struct proof *self, const struct proof_file *file)
{
    const struct proof_result *result = &file->loaded;
    if (!os_platform()->windows &&
        (result->outcome == PROOF_NO_SYMBOL || result->outcome == PROOF_NO_DRIVER)) {
        const char *symbol = symbol_that_no_host_has(self, file);
        if (!symbol)
            return NULL;
        if (!text_equal(symbol, result->symbol))
            return arena_printf(self->arena, "no library here defines %s", symbol);
    }
    bool failed = result->outcome == PROOF_FAILED || result->outcome == PROOF_TIMED_OUT ||
                  result->outcome == PROOF_NO_SYMBOL;
    return failed ? first_line(self, result->problem) : NULL;
}

/* A file may be a plug-in, which fails or crashes only for lack of its host. So that is no fault by itself.
 */
static void weigh_file(struct proof *self, const struct proof_file *file, bool faulted)
{
    enum proof_outcome imported = file->imported.outcome;
    if (imported == PROOF_CRASHED) {
        fault(self, file, arena_printf(self->arena, "import %s", file->package), &file->imported);
        return;
    }
    if (!faulted && file->imported.problem && imported != PROOF_NO_DRIVER)
        doubt(self, arena_printf(self->arena, "importing %s", file->package), file->imported.problem);
    if (imported == PROOF_TIMED_OUT)
        return;
    const char *why = faulted ? NULL : why_not_loaded(self, file);
    if (why)
        doubt(self, arena_printf(self->arena, "loading %s", app_path_shown(self->application, file->path)),
              why);
    vec_each (need, &file->needs)
        weigh_need(self, file, need);
}

/* NULL if the environment has none, or is another user's. */
static const char *interpreter_to_start(struct arena *arena, const struct python *python)
{
    struct error ignored;
    vec_each (site, &python->sites)
        if (!os_owned_by_user(*site))
            return NULL;
    return interpreter_find(arena, python, &ignored);
}

void judgement_prove(struct judgement *judgement, const struct application *application, double seconds)
{
    struct proof self = {.arena = judgement->arena, .application = application, .judgement = judgement};
    struct python python;
    struct error err;
    if (judgement->needs_run || python_find(self.arena, application->path, &python, &err) < 0)
        return;
    if (!(self.interpreter = interpreter_to_start(self.arena, &python)))
        return;
    vec_each (check, &judgement->loads)
        add_file(&self, *check);
    add_declared(&self);
    if (prove_python(self.arena, application->catalog, &python, &self.files, seconds, &err) < 0) {
        doubt(&self, "what its Python really loads", arena_copy(self.arena, error_cause(&err)));
        return;
    }
    /* A fault that the judge has found explains a file's failure better than the loader's words do. */
    bool faulted = judgement_verdict(judgement) == VERDICT_FAULT;
    vec_each (file, &self.files)
        weigh_file(&self, file, faulted);
}
