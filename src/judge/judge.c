#include "judge/internal.h"

#include "os/os.h"
#include "python/env.h"

void judgement_add(struct judgement *judgement, const char *about, struct finding finding)
{
    struct arena *arena = judgement->arena;
    const char *key = arena_printf(arena, "%s %d %s", finding.id, finding.fault, about);
    if (!map_add(arena, &judgement->said, key, key))
        *vec_add(arena, &judgement->findings) = finding;
}

void judgement_leave_unchecked(struct judgement *judgement, struct unchecked unchecked)
{
    vec_each (old, &judgement->unchecked)
        if (text_equal(old->what, unchecked.what))
            return;
    *vec_add(judgement->arena, &judgement->unchecked) = unchecked;
}

enum verdict_kind judgement_verdict(const struct judgement *judgement)
{
    vec_each (finding, &judgement->findings)
        if (finding->fault)
            return VERDICT_FAULT;
    vec_each (unchecked, &judgement->unchecked)
        if (unchecked->decisive)
            return VERDICT_UNKNOWN;
    return VERDICT_OK;
}

const char *verdict_name(enum verdict_kind verdict)
{
    static const char *const names[] = {
        [VERDICT_OK] = "ok", [VERDICT_UNKNOWN] = "unknown", [VERDICT_FAULT] = "fault"};
    return names[verdict];
}

/* With a NULL path, any part's will do. */
static const struct finding *incurable_fault(const struct judgement *judgement,
                                             const struct application *application, const char *path)
{
    vec_each (finding, &judgement->findings)
        if (finding->fault && finding->beyond_install &&
            (!path || (finding->file && parts_are_siblings(application, finding->file, path))))
            return finding;
    return NULL;
}

const struct finding *judgement_bars_install(const struct judgement *judgement,
                                             const struct application *application)
{
    vec_each (requirement, &application->requirements)
        if (requirement->state == REQUIREMENT_UNMET && requirement->binary &&
            !incurable_fault(judgement, application, requirement->binary->path))
            return NULL;
    return incurable_fault(judgement, application, NULL);
}

/* Why we cannot say what it needs, or NULL if we can. */
static const char *why_needs_are_hidden(const struct judge *self)
{
    const struct application *application = self->application;
    if (self->judgement->libraries.count)
        return NULL;
    vec_each (requirement, &application->requirements)
        if (requirement->state == REQUIREMENT_CARRIED)
            return NULL;
    vec_each (package, &application->packages.all)
        if (package->cuda_requires.count && package->compiled &&
            !application_does_without_extras(application, package))
            return arena_printf(self->arena, "%s names CUDA's libraries only in its extras",
                                package->project);
    vec_each (binary, &application->binaries)
        if (!binary->matches.count && (binary->uses_driver || binary->has_gpu_code || binary->static_runtime))
            return NULL;
    if (self->one_file && application_uses_cuda(application) && !application->requirements.count)
        return NULL; /* it is itself one of CUDA's libraries */
    return "nothing was seen to ask for CUDA; it may be a build for the CPU, or make up its libraries' names "
           "as it runs";
}

void judge_unknown_machine(struct judge *self)
{
    const struct target *target = self->order->target;
    struct judgement *judgement = self->judgement;
    if (!target->driver.count && !target->driver_cuda.count && !target->driver_problem)
        judgement_leave_unchecked(judgement,
                                  (struct unchecked){.what = "the driver",
                                                     .why = "none is known, and nothing runs without "
                                                            "one; --driver states another machine's"});
    if (!target->gpus.count)
        judgement_leave_unchecked(
            judgement, (struct unchecked){.what = "GPU code",
                                          .why = "no GPU is known to check it against; --gpu states one"});
}

static void list_unknowns(struct judge *self)
{
    struct judgement *judgement = self->judgement;
    vec_each (unread, &self->application->unread)
        judgement_leave_unchecked(
            judgement, (struct unchecked){.what = app_path_shown(self->application, unread->path),
                                          .why = unread->fix ? arena_printf(self->arena, "%s; %s",
                                                                            unread->reason, unread->fix)
                                                             : unread->reason,
                                          .watchable = !self->order->loader->foreign,
                                          .decisive = true});
    const char *hidden = why_needs_are_hidden(self);
    if (hidden && !self->application->unread.count)
        judgement_leave_unchecked(judgement, (struct unchecked){.what = "what it needs of CUDA",
                                                                .why = hidden,
                                                                .decisive = true,
                                                                .watchable = !self->order->loader->foreign});
    if (!application_uses_cuda(self->application))
        return;
    judge_unknown_machine(self);
    if (self->order->loader->foreign)
        judgement_leave_unchecked(judgement,
                                  (struct unchecked){.what = "the system's own libraries",
                                                     .why = arena_printf(self->arena, "it is for %s",
                                                                         self->application->platform->name)});
}

static bool is_one_file(const struct judge_order *order)
{
    const char *path = order->application->path;
    return os_stat(path, NULL) == OS_FILE && !python_root_of(order->application->arena, path) &&
           !loader_image(order->loader, path)->defect;
}

struct judgement judge_application(const struct judge_order *order)
{
    const struct application *application = order->application;
    struct judgement judgement = {.arena = application->arena};
    struct inventory inventory = {.loader = order->loader};
    struct judge self = {.order = order,
                         .application = application,
                         .catalog = application->catalog,
                         .arena = application->arena,
                         .judgement = &judgement,
                         .inventory = order->inventory ? order->inventory : &inventory,
                         .one_file = is_one_file(order)};
    judge_reach(&self);
    judge_wheels(&self);
    judge_libraries(&self);
    judge_gpu_code(&self);
    judge_support(&self);
    judge_hook(&self);
    judge_mixtures(&self);
    judge_python_names(&self);
    list_unknowns(&self);
    return judgement;
}
