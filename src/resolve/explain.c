/* The words for the solver's choice of a release. */
#include "base/quote.h"
#include "catalog/unavailable.h"
#include "os/os.h"
#include "resolve/internal.h"

#include <string.h>

/* What stood in the way of the next newer release, of those that differ in their first `parts` numbers. */
static const char *limit_on(const struct candidates *candidates, const struct release *release,
                            unsigned parts)
{
    const struct rejection *next = NULL;
    vec_each (rejection, &candidates->rejections)
        if (version_compare_parts(&rejection->release, &release->version, parts) > 0 &&
            (!next || version_compare(&rejection->release, &next->release) <= 0))
            next = rejection;
    return next ? next->reason : NULL;
}

/* The reason to give when no newer release was rejected. */
static const char *reason_for_newest(const struct candidates *candidates, const struct release *release)
{
    const struct solver *solver = candidates->solver;
    struct arena *arena = solver->arena;
    if (release->kind == RELEASE_UNREAD)
        return "which the prefix has, as the source has no newer one";
    vec_each (application, &solver->query->request->applications)
        if (application->releases.range && solver_heeds_applications(solver) &&
            range_floor(arena, application->releases.range).count > 1)
            return arena_printf(arena, "as %s", application->releases.reason);
    const char *scope =
        solver->start.count ? version_text(arena, &solver->start, solver->start.count) : "release";
    if (!target_is_known(&candidates->target))
        return arena_printf(arena, "the newest %s", scope);
    return arena_printf(arena, "the newest %s, which suits %s", scope,
                        target_describe(arena, &candidates->target));
}

/* What ruled out the next minor matters most. A later patch that fell for another reason gets its own line.
 */
static void give_reason(const struct candidates *candidates, const struct release *release,
                        const char *subject)
{
    const struct solver *solver = candidates->solver;
    const char *nearest = limit_on(candidates, release, VERSION_MAX_PARTS),
               *reason = limit_on(candidates, release, 2);
    if (release->kind == RELEASE_LOOSE || solver->query->request->cuda.count >= 3)
        reason = nearest = "as asked";
    reason = reason ? reason : nearest;
    events_say(solver->events, EVENT_NOTE, "using %s, %s", subject,
               reason ? reason : reason_for_newest(candidates, release));
    if (!text_equal(reason, nearest))
        events_say(solver->events, EVENT_NOTE, "it is not the newest %s, %s",
                   version_text(solver->arena, &release->version, 2), nearest);
}

void explain_objection(const struct solver *solver, const struct release *release)
{
    const struct app_needs *objector = solver_objector(solver, &release->version);
    if (objector)
        events_say(solver->events, EVENT_WARNING, "CUDA %s may not do, as %s", release->label,
                   objector->releases.reason);
}

void explain_ptx(const struct solver *solver, const struct target *target, const struct release *release)
{
    struct version limit = compat_ptx_limit(solver->catalog, target);
    if (exceeds_ptx_limit(solver, target, release))
        events_say(solver->events, EVENT_WARNING,
                   "the driver knows CUDA %s, so it will refuse PTX made by CUDA %s (error 222); machine "
                   "code for the GPU still runs",
                   version_text(solver->arena, &limit, 2), release->label);
}

/* Why the source's list of releases kept the choice from the best major, or NULL if it did not. */
static const char *missing_major(const struct candidates *candidates)
{
    const struct solver *solver = candidates->solver;
    const struct cuda_major *best = candidates->best_major;
    if (!best || candidates->best_major_listed ||
        request_names_release(solver->arena, solver->query->request))
        return NULL;
    if (solver->source == CHOOSE_ARCHIVES)
        return arena_printf(solver->arena, "%s has no CUDA %u", redist_describe(solver->redist),
                            best->number);
    return arena_printf(solver->arena, "%s has no '%s' wheel of CUDA %u", index_describe(solver->index),
                        solver->catalog->release_wheel, best->number);
}

/* The majors besides the chosen one that the request and the machine leave open. */
static struct strings other_majors(const struct candidates *candidates, const struct release *release)
{
    const struct solver *solver = candidates->solver;
    struct strings others = {0};
    struct error ignored;
    vec_each (major, &solver->catalog->majors)
        if (major != release->major && request_allows_major(solver->query->request, major) &&
            compat_release(solver->arena, major, &(struct version){0}, &candidates->target, &ignored) == 0)
            strings_add(solver->arena, &others, arena_printf(solver->arena, "%u", major->number));
    return others;
}

/* A file's name comes from an application's error, and that application was built for one major. Yet
 * libcudnn.so.8 is in CUDA 11 and 12, and libcufft.so.10 in 10 and 11. */
static void explain_guess(const struct candidates *candidates, const struct release *release)
{
    const struct solver *solver = candidates->solver;
    const struct request *request = solver->query->request;
    const char *file = NULL;
    bool only_shared = true;
    if (solver->installed || request->cuda.count || request->applications.count)
        return;
    vec_each (requirement, &request->components) {
        if (!names_of_library(solver->arena, solver->catalog, requirement->text).count)
            continue;
        file = file ? file : requirement->text;
        only_shared &= unavailable_sharing(solver->catalog, requirement->text) != NULL;
    }
    if (!file)
        return;
    struct strings others = other_majors(candidates, release);
    if (others.count && !request_names_release(solver->arena, request))
        events_say(
            solver->events, EVENT_WARNING,
            "'%s' is also in CUDA %s, so CUDA %u is a guess; say which the application was built for with "
            "--cuda, or name the application with --for",
            file, strings_join(solver->arena, &others, " and "), release->major->number);
    else if (only_shared)
        events_say(
            solver->events, EVENT_WARNING,
            "'%s' is also of %s, and CUDA %u's is of no use to an application that was built for that; "
            "--for reads which it needs",
            file, unavailable_sharing(solver->catalog, file)->of, release->major->number);
}

void explain_release(const struct candidates *candidates, const struct release *release, const char *gap)
{
    const struct solver *solver = candidates->solver;
    struct arena *arena = solver->arena;
    const struct release *best = candidates->releases.items;

    const char *subject = arena_printf(arena, "CUDA %s", release->label);
    if (!target_driver(arena, &candidates->target))
        subject = arena_printf(arena, "%s (for driver %s or later)", subject,
                               driver_text(arena, major_min_driver(release->major, solver->platform)));

    /* Another major has other file names and another oldest driver, so even --quiet hears of it. A folder
     * that holds one major is the user's own choice, and gets only a note. */
    const char *missing = missing_major(candidates);
    if (gap && release->major != best->major)
        events_say(solver->events, EVENT_WARNING, "using %s instead of CUDA %u, since %s will not do: %s",
                   subject, best->major->number, best->label, gap);
    else if (missing)
        events_say(solver->events, solver->index->folder ? EVENT_NOTE : EVENT_WARNING, "using %s, as %s",
                   subject, missing);
    else
        give_reason(candidates, release, subject);
    explain_guess(candidates, release);
    explain_objection(solver, release);
    explain_ptx(solver, &candidates->target, release);
    if (release->wheel && release->wheel->yanked)
        events_say(solver->events, EVENT_WARNING, "CUDA %s was yanked by its publisher", release->label);
}

/* "'libcublas.so.11' of CUDA 11", for each requirement that `fixed` lacks; or, with no such major, for each
 * that some major lacks. */
static const char *describe_misfits(const struct solver *solver, const struct cuda_major *fixed)
{
    struct arena *arena = solver->arena;
    const struct request *request = solver->query->request;
    struct strings misfits = {0};
    if (fixed && request->cuda.count && request->cuda.parts[0] != fixed->number)
        return arena_printf(arena, "CUDA %u", request->cuda.parts[0]);
    vec_each (application, &request->applications)
        if (application->major && (!fixed || application->major != fixed->number))
            strings_add_once(
                arena, &misfits,
                arena_printf(arena, "CUDA %u, which %s needs", application->major,
                             application->path ? path_name(application->path) : "an application"));
    vec_each (requirement, &solver->requirements) {
        struct strings majors = matches_majors(arena, &requirement->matches);
        bool misfit = fixed ? !requirement_match(requirement, fixed, NULL)
                            : majors.count < solver->catalog->majors.count;
        if (misfit && !(requirement->application && requirement->application->major))
            strings_add_once(arena, &misfits,
                             arena_printf(arena, "'%s' of CUDA %s", requirement->text,
                                          strings_join(arena, &majors, " or ")));
    }
    return strings_join(arena, &misfits, " and ");
}

static void add_word(struct arena *arena, struct strings *words, const char *option, const char *text)
{
    if (!text)
        return;
    if (option)
        strings_add(arena, words, option);
    strings_add(arena, words, os_platform()->windows ? quote_windows(arena, text) : quote_sh(arena, text));
}

static void add_machine(const struct solver *solver, struct strings *words)
{
    struct arena *arena = solver->arena;
    const struct target *machine = &solver->query->request->machine;
    struct strings gpus = {0};
    vec_each (gpu, &machine->gpus)
        strings_add(arena, &gpus, version_text(arena, &gpu->capability, 2));
    if (solver->platform != os_platform())
        add_word(arena, words, "--platform", solver->platform->name);
    if (machine->driver.count)
        add_word(arena, words, "--driver", driver_text(arena, &machine->driver));
    if (gpus.count)
        add_word(arena, words, "--gpu", strings_join(arena, &gpus, ","));
    if (machine->glibc.count)
        add_word(arena, words, "--glibc", version_text(arena, &machine->glibc, machine->glibc.count));
}

/* The newest major that has all that the prefix was asked for, now and before, if this command's names rule
 * out the prefix's own. Otherwise NULL. */
static const struct cuda_major *major_for_all(const struct solver *solver)
{
    struct request request = *solver->query->request;
    request.cuda = (struct version){0};
    if (request_allows_major(&request, plan_major(solver->catalog, solver->installed)))
        return NULL;
    vec_each (major, &solver->catalog->majors)
        if (request_allows_major(&request, major))
            return major;
    return NULL;
}

/* The command that makes the prefix again for that major, or NULL if this command named no component. */
static const char *command_to_remake(const struct solver *solver, const struct cuda_major *major)
{
    struct arena *arena = solver->arena;
    const struct request *request = solver->query->request;
    const char *options = NULL;
    struct strings words = {0};
    bool static_libraries = false;
    vec_each (requirement, &request->components) {
        options = options ? options : requirement->options;
        static_libraries |= requirement->static_libraries;
        add_word(arena, &words, NULL,
                 requirement_pins_release(requirement) ? requirement->name : requirement->text);
    }
    vec_each (application, &request->applications)
        add_word(arena, &words, "--for", application->path);
    if (static_libraries)
        strings_add(arena, &words, "--static");
    if (request->source != CHOOSE_AUTO)
        add_word(arena, &words, "--source", source_choice_name(request->source));
    add_machine(solver, &words);
    return options ? arena_printf(arena, "cudastrap install --replace --cuda %u %s%s", major->number,
                                  strings_join(arena, &words, " "), options)
                   : NULL;
}

/* A hint that is cut short would give another command, so a long one is not offered. */
static int advise_on_clash(const struct solver *solver, struct error *err)
{
    const struct cuda_major *major = major_for_all(solver);
    const char *command = major ? command_to_remake(solver, major) : NULL;
    const char *hint =
        !command ? NULL
                 : arena_printf(solver->arena,
                                "a prefix holds one CUDA major, and --prefix names another folder; CUDA %u "
                                "has all that this one was asked for, so make it again with: %s",
                                major->number, command);
    if (hint && strlen(hint) < sizeof(err->hint))
        return error_hint(err, "%s", hint);
    return error_hint(err, "a prefix holds one CUDA major: --replace starts it afresh from what this "
                           "command names, and --prefix names another folder");
}

int explain_no_major(const struct solver *solver, struct error *err)
{
    const struct cuda_major *stated = catalog_major(solver->catalog, solver->query->request->cuda.parts[0]);
    if (solver->installed) {
        error_format(err, ERROR_FAILED, "the prefix holds CUDA %s, and cannot also hold %s",
                     solver->installed->cuda,
                     describe_misfits(solver, plan_major(solver->catalog, solver->installed)));
        return advise_on_clash(solver, err);
    }
    if (stated) {
        error_format(err, ERROR_FAILED, "CUDA %u does not hold %s", stated->number,
                     describe_misfits(solver, stated));
        return error_hint(err, "leave out --cuda, or name the other major with it");
    }
    error_format(err, ERROR_FAILED, "no one CUDA major holds %s", describe_misfits(solver, NULL));
    return error_hint(err, "a prefix holds one CUDA major: install them with a --prefix each");
}
