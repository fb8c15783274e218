/* A Python environment is judged as an IDE would start it: with what its hook gives, and no activation. */
#include "judge/command.h"
#include "judge/internal.h"

#include "app/majors.h"
#include "base/quote.h"
#include "hook/install.h"
#include "hook/interpreter.h"
#include "host/host.h"
#include "os/files.h"
#include "prefix/inner.h"
#include "prefix/prefix.h"

const struct judged_prefix *prefix_holding(const struct judge *self, const char *path)
{
    vec_each (prefix, &self->prefixes)
        if (os_same_file(prefix->library_folder, path_parent(self->arena, path)))
            return prefix;
    return NULL;
}

static const char *option_word(struct arena *arena, const char *option, const char *path)
{
    const char *word = arena_printf(arena, "%s=%s", option, path);
    return quote_is_plain(word) ? word : command_word(arena, word);
}

/* An install finds by itself the default prefix, and one that the hook leads to. */
static const char *install_command(const struct judge *self, bool hook_leads_there)
{
    struct arena *arena = self->arena;
    const char *folder = self->order->library_folder, *root = folder ? path_parent(arena, folder) : NULL;
    const char *command =
        arena_printf(arena, "cudastrap install %s", option_word(arena, "--for", self->application->path));
    if (!root || hook_leads_there || text_equal(path_name(root), DEFAULT_PREFIX))
        return command;
    return arena_printf(arena, "%s %s", command, option_word(arena, "--prefix", path_shown(arena, root)));
}

static void add_wheel_folders(const struct judge *self, const struct python *python)
{
    const char *patterns = python->windows ? "bin bin/*" : "lib";
    vec_each (site, &python->sites) {
        struct strings folders = site_wheel_folders(self->arena, self->catalog, *site, patterns);
        vec_each (folder, &folders)
            strings_add(self->arena, &self->order->loader->hooked, *folder);
    }
}

/* Returns whether the order's prefix is among the hook's. */
static bool add_hooked_prefixes(struct judge *self, const struct hook *hook)
{
    struct arena *arena = self->arena;
    const char *ordered = self->order->library_folder;
    bool among = false;
    vec_each (root, &hook->prefixes) {
        struct receipt *receipt = arena_new(arena, struct receipt);
        struct error ignored;
        if (receipt_read_plan(arena, path_join(arena, *root, RECEIPT_NAME), receipt, &ignored) < 0) {
            self->gone_prefix = *root;
            continue;
        }
        const char *folder = path_join(arena, *root, receipt_library_folder(receipt));
        among |= ordered && os_same_file(path_parent(arena, ordered), *root);
        strings_add(arena, &self->order->loader->hooked, folder);
        *vec_add(arena, &self->prefixes) =
            (struct judged_prefix){.library_folder = folder, .plan = &receipt->plan};
    }
    return among;
}

const char *judge_compat_root(struct arena *arena, const char *path, const char *root)
{
    struct python python;
    struct error ignored;
    if (prefix_has_compat(arena, root))
        return root;
    if (!path || python_find(arena, path, &python, &ignored) < 0)
        return NULL;
    struct strings hooked = hook_read(arena, &python).prefixes;
    vec_each (prefix, &hooked)
        if (prefix_has_compat(arena, *prefix))
            return *prefix;
    return NULL;
}

static bool is_activated(const struct judge *self)
{
    vec_each (folder, &self->order->loader->path)
        if (os_same_file(*folder, self->order->library_folder))
            return true;
    return false;
}

/* As `cudastrap run` would. */
static void activate(struct judge *self)
{
    const struct judge_order *order = self->order;
    struct receipts inner = prefix_inner(self->arena, path_parent(self->arena, order->library_folder));
    vec_each (receipt, &inner) {
        const char *folder = path_join(self->arena, receipt->root, receipt_library_folder(receipt));
        loader_prepend(order->loader, folder);
        *vec_add(self->arena, &self->prefixes) =
            (struct judged_prefix){.library_folder = folder, .plan = &receipt->plan};
    }
    loader_prepend(order->loader, order->library_folder);
}

void judge_reach(struct judge *self)
{
    const struct judge_order *order = self->order;
    struct python python;
    struct error ignored;
    bool served = false, hookable = false;
    if (order->library_folder)
        *vec_add(self->arena, &self->prefixes) =
            (struct judged_prefix){.library_folder = order->library_folder, .plan = order->plan};
    bool environment = python_find(self->arena, self->application->path, &python, &ignored) == 0;
    if (environment) {
        struct hook hook = hook_read(self->arena, &python);
        if ((self->judgement->hooked = hook.present))
            add_wheel_folders(self, &python);
        served = add_hooked_prefixes(self, &hook);
        hookable = !order->unhooked && interpreter_may_hook(self->arena, &python, &ignored);
        self->hook_fix = hookable ? install_command(self, served) : NULL;
    }
    if (!order->library_folder || (!order->planned && (served || (hookable && !is_activated(self)))))
        return;
    self->judgement->needs_run = environment && !order->planned;
    self->activated = is_activated(self);
    activate(self);
}

static void warn(const struct judge *self, const char *id, const char *text, const char *fix)
{
    judgement_add(self->judgement, "", (struct finding){.id = id, .text = text, .fix = fix});
}

static bool takes_from_prefix(const struct judge *self)
{
    vec_each (library, &self->judgement->libraries)
        if (library->path && prefix_holding(self, library->path))
            return true;
    return false;
}

/* A prefix that is for another major than the environment's only one takes no part in the cure. */
static bool needs_own_prefix(const struct judge *self, const struct finding *finding)
{
    const struct plan *plan = self->order->plan;
    struct app_majors majors = app_majors_of(self->application);
    const struct cuda_major *held = plan ? plan_major(self->catalog, plan) : NULL;
    return held && finding->major && !major_list_has(&majors.lacking, held) &&
           !major_list_has(&majors.carried, held);
}

void judge_hook(struct judge *self)
{
    struct judgement *judgement = self->judgement;
    const char *path = self->application->path;
    bool lacking = false;
    judgement->needs_run = judgement->needs_run && takes_from_prefix(self);
    judgement->needs_path = takes_from_prefix(self) && !self->activated && !self->order->loader->foreign;
    if (judgement->needs_run && judgement->needs_path)
        judgement_leave_unchecked(
            judgement,
            (struct unchecked){.what = "how its Python will be started",
                               .why = "no hook leads it to the prefix, so it needs 'cudastrap run' "
                                      "or an activation script",
                               .decisive = true});
    if (!self->hook_fix)
        return;
    vec_each (finding, &judgement->findings) {
        if (finding->by_install && text_equal(finding->id, "missing-library")) {
            finding->fix = needs_own_prefix(self, finding) ? finding->fix : self->hook_fix;
            finding->by_install = false;
            finding->cause = NULL;
        }
        lacking |= text_equal(finding->fix, self->hook_fix);
    }
    if (lacking && !judgement->hooked)
        warn(self, "not-hooked",
             arena_printf(
                 self->arena,
                 "'%s' has no hook to lead its Python to CUDA; an environment that is made anew loses it",
                 path),
             self->hook_fix);
    if (self->gone_prefix)
        warn(self, "stale-hook",
             arena_printf(self->arena, "the hook of '%s' leads to '%s', where there is no prefix", path,
                          self->gone_prefix),
             self->hook_fix);
}
