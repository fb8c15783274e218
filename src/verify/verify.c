#include "plan/compat.h"
#include "prefix/prefix.h"
#include "verify/child/trial.h"
#include "verify/internal.h"

#define NEED_NO_GPU "the levels 'auto' and 'load' need no GPU"

bool verdict_failed(const struct verdict *verdict)
{
    return verdict->load == OUTCOME_FAILED || verdict->kernel == OUTCOME_FAILED;
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_SKIPPED] = "skipped", [OUTCOME_PASSED] = "passed", [OUTCOME_FAILED] = "failed"};
    return names[outcome];
}

bool verify_needs_host(const struct verify_request *request)
{
    return request->level >= VERIFY_KERNEL && request->receipt->plan.platform == os_platform();
}

const char *verify_repair_fix(struct arena *arena, const struct verify_request *request)
{
    return prefix_repair_advice(arena, request->root, request->receipt);
}

int verify_require_gpu(const struct host *host, struct error *err)
{
    if (host->state == DRIVER_READY)
        return 0;
    error_format(err, ERROR_UNVERIFIED, "%s", host->problem);
    err->code = CODE_NO_DRIVER;
    return error_hint(err, "%s", host->fix ? host->fix : NEED_NO_GPU);
}

struct target verifier_target(const struct verifier *verifier, unsigned gpu)
{
    struct target target = verifier->request->host->target;
    target.gpus.items += gpu;
    target.gpus.count = 1;
    return target;
}

const char *verifier_how_to_start_afresh(const struct verifier *verifier)
{
    return verifier->request->receipt->bundle ? "make the bundle again" : "install into a new prefix";
}

static void add_job(struct verifier *verifier, struct jobs *jobs, struct verdict *verdict, bool on_gpu)
{
    struct arena *arena = verifier->arena;
    const uint32_t *lowest = verifier->major->min_gpu.parts;
    const struct library *library = verdict->library;
    struct trial_order order = {
        .name = verdict->name,
        .check = library ? library->check : TRIAL_DRIVER,
        .version_function = library ? library->version_function : NULL,
        .version_form = library ? library->version_form : VERSION_PROPERTIES,
        .on_gpu = on_gpu,
        .gpu = verdict->gpu,
        .cuda_major = verifier->major->number,
        .lowest_architecture = lowest[0] * 10 + lowest[1],
        .include = survey_has_headers(verifier) ? path_join(arena, verifier->request->root, "include") : "",
    };
    *vec_add(arena, jobs) =
        (struct job){.verdict = verdict, .arguments = trial_order_write(arena, &order), .on_gpu = on_gpu};
}

/* Moves a check on to the next GPU that it supports. Returns whether there is one. */
static bool take_next_gpu(struct verifier *verifier, struct verdict *verdict)
{
    struct arena *arena = verifier->arena;
    struct version release = version_of(verifier->plan->cuda);
    struct error ignored;
    for (unsigned gpu = verdict->gpu + 1; gpu < verifier->request->host->target.gpus.count; gpu++) {
        struct target target = verifier_target(verifier, gpu);
        if (compat_gpus(arena, verifier->major, &release, &target, &ignored) == 0 &&
            (!verdict->package ||
             compat_variant(arena, verdict->component, verdict->package->version, &target, &ignored) == 0)) {
            verdict->gpu = gpu;
            return true;
        }
    }
    return false;
}

static void run_and_judge(struct verifier *verifier, struct jobs jobs)
{
    while (jobs.count) {
        struct jobs again = {0};
        jobs_run(verifier, &jobs);
        vec_each (job, &jobs)
            if (answer_get(&job->answer, "busy") && take_next_gpu(verifier, job->verdict))
                add_job(verifier, &again, job->verdict, true);
            else
                judge_answer(verifier, job->verdict, &job->answer);
        jobs = again;
    }
}

/* NULL unless a forward-compatibility driver would help, and the prefix has none for this kernel module. */
static const char *compat_fix(const struct verifier *verifier, struct target target)
{
    const struct package *package = plan_find(verifier->plan, COMPAT);
    struct error ignored;
    if (verifier->request->receipt->bundle) /* which cannot hold it */
        return NULL;
    if (package) {
        const struct component *variant = plan_variant(verifier->request->catalog, verifier->plan, package);
        struct version version = version_of(package->version);
        if (!variant || compat_kernel(verifier->arena, variant, &version, &target, &ignored) == 0)
            return NULL;
    }
    target.own_driver = (struct version){0};
    if (!compat_is_offered(verifier->arena, verifier->major, &target))
        return NULL;
    return arena_printf(verifier->arena, "update the driver, or run 'cudastrap install %s" COMPAT "'",
                        package ? "--upgrade " : "");
}

/* Programs run on GPU 0. Without this, each library would say in its own obscure way that it cannot start. */
static bool suits_first_gpu(struct verifier *verifier, struct verdict *driver)
{
    struct arena *arena = verifier->arena;
    struct target first = verifier_target(verifier, 0);
    struct version release = version_of(verifier->plan->cuda);
    struct error err;
    if (compat_release(arena, verifier->major, &release, &first, &err) == 0)
        return true;
    driver->kernel = OUTCOME_FAILED;
    driver->detail = arena_copy(arena, err.message);
    driver->code = err.code;
    if (verifier->request->host->why_own)
        driver->detail =
            arena_printf(arena, "%s; %s", driver->detail, host_compat_text(arena, verifier->request->host));
    if (driver->code == CODE_OLD_DRIVER && (driver->fix = compat_fix(verifier, first)))
        return false;
    compat_suggest(arena, verifier->request->catalog, &first, &err);
    driver->fix =
        arena_printf(arena, "%s%s: %s", driver->code == CODE_OLD_DRIVER ? "update the driver, or " : "",
                     verifier_how_to_start_afresh(verifier), err.hint);
    return false;
}

/* The user may have left an old display card out of account with --gpu, so this is no failure. */
static void warn_of_other_gpus(struct verifier *verifier, struct verdict *driver)
{
    const struct verify_request *request = verifier->request;
    struct target gpus = {.platform = verifier->plan->platform, .gpus = request->host->target.gpus};
    struct error err;
    if (gpus.gpus.count > 1 && !driver->busy &&
        compat_plan(verifier->arena, request->catalog, verifier->plan, &gpus, &err) < 0)
        driver->warning = arena_copy(verifier->arena, err.message);
}

/* Returns whether the libraries' kernels can be tried. They are machine code, so a fault in PTX does not stop
 * them. */
static bool check_driver(struct verifier *verifier, struct verdict *driver)
{
    const struct host *host = verifier->request->host;
    struct jobs jobs = {0};
    if (host->state != DRIVER_READY) {
        driver->kernel = host->state == DRIVER_BROKEN ? OUTCOME_FAILED : OUTCOME_SKIPPED;
        driver->detail = host->problem;
        driver->fix = host->fix;
        driver->code = CODE_NO_DRIVER;
    } else if (suits_first_gpu(verifier, driver)) {
        add_job(verifier, &jobs, driver, true);
        run_and_judge(verifier, jobs);
        warn_of_other_gpus(verifier, driver);
    }
    return jobs.count && !driver->busy && (driver->in_ptx || !verdict_failed(driver));
}

static bool prepare_gpu(struct verifier *verifier)
{
    const struct verify_request *request = verifier->request;
    struct verdict *driver = &verifier->result->driver;
    if (request->level < VERIFY_KERNEL)
        driver->detail = "they were not asked for";
    else if (verifier->loader.foreign)
        driver->detail =
            arena_printf(verifier->arena, "the prefix is for %s", verifier->plan->platform->name);
    else if (!verifier->major)
        driver->detail = "the manifests do not know this CUDA";
    else
        return check_driver(verifier, driver);
    return false;
}

/* At the level "kernel", it is a failure that the driver's kernel did not run, unless a library's did. */
static void require_a_kernel(struct verification *result)
{
    struct verdict *driver = &result->driver;
    vec_each (verdict, &result->libraries)
        if (verdict->kernel == OUTCOME_PASSED)
            return;
    if (driver->kernel == OUTCOME_SKIPPED) {
        driver->kernel = OUTCOME_FAILED;
        driver->fix = driver->fix ? driver->fix : NEED_NO_GPU;
    }
}

static void check_libraries(struct verifier *verifier, bool have_gpu)
{
    struct jobs jobs = {0};
    vec_each (verdict, &verifier->result->libraries) {
        if (verdict->detail) /* the survey has failed it, or skipped it */
            continue;
        verdict->gpu = verifier->result->driver.gpu;
        if (verifier->loader.foreign)
            judge_imports(verifier, verdict);
        else
            add_job(verifier, &jobs, verdict, have_gpu && verdict->computes);
    }
    run_and_judge(verifier, jobs);
}

void verify_prefix(struct arena *arena, const struct verify_request *request, struct verification *result)
{
    const struct receipt *receipt = request->receipt;
    struct verifier verifier = {
        .arena = arena,
        .request = request,
        .plan = &receipt->plan,
        .major = plan_major(request->catalog, &receipt->plan),
        .folder = path_join(arena, request->root, receipt_library_folder(receipt)),
        .result = result,
    };
    loader_init(arena, request->catalog, receipt->plan.platform, &verifier.loader);
    loader_prepend(&verifier.loader, verifier.folder);
    *result = (struct verification){.damages = inspect_prefix(arena, request->root, receipt, request->depth),
                                    .foreign = receipt->plan.platform != os_platform(),
                                    .driver = {.name = TRIAL_DRIVER, .computes = true}};
    result->launcher_stuck =
        receipt->bundle && result->damages.count == 1 && result->damages.items[0].kind == DAMAGE_MODE;
    result->damages.count -= result->launcher_stuck;
    survey_libraries(&verifier);
    bool have_gpu = prepare_gpu(&verifier);
    if (request->level != VERIFY_NONE) {
        check_libraries(&verifier, have_gpu);
        check_idle_packages(&verifier);
        compiler_check(&verifier, have_gpu && result->driver.gpu == 0);
    }
    if (request->level == VERIFY_KERNEL)
        require_a_kernel(result);

    result->ok =
        !result->damages.count && !verdict_failed(&result->driver) && !verdict_failed(&result->compiler);
    vec_each (verdict, &result->libraries)
        result->ok &= !verdict_failed(verdict);
}
