#include "plan/deps.h"
#include "resolve/internal.h"

void candidates_reject(struct candidates *candidates, const struct release *release, const char *reason)
{
    *vec_add(candidates->solver->arena, &candidates->rejections) =
        (struct rejection){.release = release->version, .reason = reason};
}

/* ---- Ranking ---- */

/* An NVRTC that only cuDNN needs does not count, as cuDNN has it make machine code. */
bool exceeds_ptx_limit(const struct solver *solver, const struct target *target,
                       const struct release *release)
{
    struct strings roots = solver_roots(solver, release->major);
    struct version limit = compat_ptx_limit(solver->catalog, target);
    if (limit.count && version_compare_parts(&release->version, &limit, 2) > 0)
        vec_each (name, &roots) {
            const struct component *component = catalog_component(release->major, *name);
            if (component && component->emits_ptx)
                return true;
        }
    return false;
}

enum { RANK_BEST, RANK_NEW_PTX, RANK_GAMBLE, RANK_COUNT = RANK_GAMBLE + RANK_NEW_PTX + 1 };

int candidates_rank(const struct candidates *candidates, const struct release *release)
{
    if (!target_is_known(&candidates->target))
        return release->major->number == candidates->solver->catalog->default_cuda ? RANK_BEST : RANK_GAMBLE;
    return (compat_is_gamble(release->major, &candidates->target) ? RANK_GAMBLE : RANK_BEST) +
           (exceeds_ptx_limit(candidates->solver, &candidates->target, release) ? RANK_NEW_PTX : RANK_BEST);
}

static const char *reason_for_rank(const struct candidates *candidates, const struct release *release,
                                   bool gamble)
{
    struct arena *arena = candidates->solver->arena;
    const char *driver = target_driver(arena, &candidates->target);
    if (!driver)
        return "the default when no driver is known";
    return gamble ? arena_printf(arena,
                                 "as no GPU is known, and %s also serves some that are too old for CUDA %u; "
                                 "--gpu states yours",
                                 driver, release->major->number)
                  : arena_printf(arena, "as %s cannot load PTX from a later minor", driver);
}

static void order_releases(struct candidates *candidates)
{
    struct releases ordered = {0};
    for (int rank = RANK_BEST; rank < RANK_COUNT; rank++)
        vec_each (release, &candidates->releases) {
            if (candidates_rank(candidates, release) != rank)
                continue;
            *vec_add(candidates->solver->arena, &ordered) = *release;
            int best = candidates_rank(candidates, ordered.items);
            if (rank > best)
                candidates_reject(
                    candidates, release,
                    reason_for_rank(candidates, release, rank >= RANK_GAMBLE && best < RANK_GAMBLE));
        }
    candidates->releases = ordered;
}

/* ---- Filtering ---- */

/* Returns 0 to keep a release. It fails with ERROR_UNFIT to drop it, and with any other error to stop. */
typedef int filter_fn(struct candidates *candidates, struct release *release, struct error *err);

/* If it drops them all, the error is the one that it gave for the first. */
static int filter_releases(struct candidates *candidates, filter_fn *filter, struct error *err)
{
    struct releases kept = {0};
    vec_each (release, &candidates->releases) {
        struct error failure;
        if (filter(candidates, release, &failure) == 0) {
            *vec_add(candidates->solver->arena, &kept) = *release;
            continue;
        }
        if (release == candidates->releases.items || failure.kind != ERROR_UNFIT)
            *err = failure;
        if (failure.kind != ERROR_UNFIT)
            return -1;
    }
    candidates->releases = kept;
    return kept.count ? 0 : -1;
}

static int holds_names(struct candidates *candidates, struct release *release, struct error *err)
{
    const struct solver *solver = candidates->solver;
    vec_each (requirement, &solver->requirements)
        if (!requirement_match(requirement, release->major, NULL)) {
            candidates_reject(candidates, release,
                              arena_printf(solver->arena, "the newest that has %s", requirement->text));
            error_format(err, ERROR_UNFIT, "the source has no CUDA release that holds %s", requirement->text);
            return error_hint(err, "name another with --index-url or --from");
        }
    return 0;
}

static int suits_applications(struct candidates *candidates, struct release *release, struct error *err)
{
    const struct solver *solver = candidates->solver;
    const struct app_needs *objector = solver_objector(solver, &release->version);
    if (!objector || !solver_heeds_applications(solver))
        return 0;
    const struct release_limit *limit = &objector->releases;
    candidates_reject(candidates, release, arena_printf(solver->arena, "as %s", limit->reason));
    error_format(err, ERROR_UNFIT, "the source has no CUDA %s, and %s", limit->range, limit->reason);
    return error_hint(err, "name another source, or overrule the application with a minor for --cuda");
}

/* The toolkit versions that a release has to hold: what an unchecked prefix has, what the applications
 * carry, and the user's pins. */
static struct requirements release_pins(const struct solver *solver)
{
    struct requirements all = {0}, pins = {0};
    if (solver->intent == INTENT_KEEP)
        vec_each (package, &solver->installed->packages) {
            struct version version = version_of(package->version);
            *vec_add(solver->arena, &all) =
                requirement_pin(solver->arena, solver->catalog, package->name, &version);
        }
    vec_each (application, &solver->query->request->applications)
        if (application->releases.pin.name && solver_heeds_applications(solver)) {
            struct requirement *pin = vec_add(solver->arena, &all);
            *pin = application->releases.pin;
            pin->application = application;
        }
    vec_each (requirement, &solver->requirements)
        *vec_add(solver->arena, &all) = *requirement;
    vec_each (requirement, &all)
        if (requirement_pins_release(requirement))
            *vec_add(solver->arena, &pins) = *requirement;
    return pins;
}

static int holds_pins(struct candidates *candidates, struct release *release, struct error *err)
{
    const struct solver *solver = candidates->solver;
    struct arena *arena = solver->arena;
    struct requirements pins = release_pins(solver);
    struct strings texts = {0}, held = {0};
    const char *reason = NULL;
    bool holds = true;
    vec_each (pin, &pins) {
        const struct component *component = catalog_component(release->major, pin->name);
        struct version version = {0};
        if (component && release_version(solver, release, component, &version, err) < 0 &&
            err->kind != ERROR_UNFIT)
            return -1;
        holds &= release->kind == RELEASE_LOOSE || (version.count && range_holds(pin->range, &version));
        if (pin->application && pin->application->releases.pin.name)
            reason = arena_printf(arena, "as %s", pin->application->releases.reason);
        strings_add(arena, &texts, pin->text);
        strings_add(arena, &held,
                    version.count ? arena_printf(arena, "%s %s", pin->name,
                                                 version_text(arena, &version, version.count))
                                  : arena_printf(arena, "no %s at all", pin->name));
    }
    if (holds)
        return 0;
    if (!reason)
        reason = arena_printf(arena, "the newest that holds %s", strings_join(arena, &texts, " and "));
    candidates_reject(candidates, release, reason);
    error_format(err, ERROR_UNFIT, "no release of CUDA%s%s holds %s%s", solver->start.count ? " " : "",
                 version_text(arena, &solver->start, solver->start.count), texts.count > 1 ? "all of " : "",
                 strings_join(arena, &texts, ", "));
    return error_hint(err, "CUDA %s has %s; --cuda chooses a release by its own number", release->label,
                      strings_join(arena, &held, ", "));
}

static int suits_target(struct candidates *candidates, struct release *release, struct error *err)
{
    struct arena *arena = candidates->solver->arena;
    if (compat_release(arena, release->major, &release->version, &candidates->target, err) == 0)
        return 0;
    candidates_reject(candidates, release, arena_printf(arena, "as %s", err->message));
    return -1;
}

/* The nearest miss explains it best: the oldest release that a newer driver would allow, or else the
 * oldest. */
static int refuse_target(const struct candidates *candidates, const struct releases *releases,
                         struct error *err)
{
    const struct solver *solver = candidates->solver;
    const struct release *nearest = &releases->items[releases->count - 1];
    vec_each (release, releases)
        if (compat_gpus(solver->arena, release->major, &release->version, &candidates->target, err) == 0)
            nearest = release;
    compat_release(solver->arena, nearest->major, &nearest->version, &candidates->target, err);
    if (err->code == CODE_OLD_DRIVER && compat_is_offered(solver->arena, nearest->major, &candidates->target))
        return error_hint(
            err, "add " COMPAT
                 " to this command: it is NVIDIA's forward-compatibility driver, and needs no admin rights");
    if (solver->query->request->applications.count)
        return error_hint(err,
                          "the application fixes the CUDA major: it needs another machine or driver, or a "
                          "build for another CUDA");
    return compat_suggest(solver->arena, solver->catalog, &candidates->target, err);
}

/* An upgrade goes below the installed release only if something has ruled that one out. */
static void drop_downgrades(struct candidates *candidates)
{
    vec_each (release, &candidates->releases)
        if (text_equal(release->label, candidates->solver->installed->cuda))
            candidates->releases.count = (size_t)(release - candidates->releases.items) + 1;
}

/* ---- The whole ---- */

static const struct cuda_major *find_best_major(const struct candidates *candidates)
{
    const struct solver *solver = candidates->solver;
    const struct cuda_major *best = catalog_major(solver->catalog, solver->start.parts[0]);
    struct error ignored;
    if (best)
        return best;
    vec_each (major, &solver->catalog->majors) {
        bool is_safer = target_is_known(&candidates->target)
                            ? best && compat_is_gamble(best, &candidates->target)
                            : major->number == solver->catalog->default_cuda;
        if ((!best || is_safer) && request_allows_major(solver->query->request, major) &&
            compat_release(solver->arena, major, &(struct version){0}, &candidates->target, &ignored) == 0)
            best = major;
    }
    return best;
}

/* One round trip fetches the list of releases and the pages that the best major needs. */
static int read_pages_ahead(const struct candidates *candidates, struct error *err)
{
    const struct solver *solver = candidates->solver;
    const struct cuda_major *major = candidates->best_major;
    struct strings projects = {0}, names = {0};
    if (solver->source == CHOOSE_ARCHIVES)
        return 0;
    if (major) {
        struct strings roots = solver_roots(solver, major);
        names = deps_closure(solver->arena,
                             &(struct deps_walk){.major = major, .kinds = DEPENDS | RECOMMENDS}, &roots);
    }
    strings_add(solver->arena, &projects, solver->catalog->release_wheel);
    vec_each (name, &names) {
        const struct component *component = catalog_component(major, *name);
        if (component->wheel && component_runs_on(component, solver->platform))
            strings_add_once(solver->arena, &projects, component->wheel);
    }
    return index_load(solver->index, &projects, err);
}

int candidates_find(const struct solver *solver, struct candidates *candidates, struct error *err)
{
    *candidates = (struct candidates){.solver = solver, .target = query_target(solver->query)};
    candidates->best_major = find_best_major(candidates);
    if (read_pages_ahead(candidates, err) < 0 ||
        releases_list(solver, &solver->start, &candidates->releases, err) < 0)
        return -1;
    vec_each (release, &candidates->releases)
        candidates->best_major_listed |= release->major == candidates->best_major;

    if (filter_releases(candidates, holds_names, err) < 0 ||
        filter_releases(candidates, suits_applications, err) < 0)
        return -1;
    if (release_pins(solver).count) {
        releases_read_ahead(solver, candidates->releases.items, candidates->releases.count);
        if (filter_releases(candidates, holds_pins, err) < 0)
            return -1;
    }
    struct releases wanted = candidates->releases;
    if (filter_releases(candidates, suits_target, err) < 0)
        return refuse_target(candidates, &wanted, err);
    if (solver->intent == INTENT_UPGRADE)
        drop_downgrades(candidates);
    order_releases(candidates);
    return 0;
}
