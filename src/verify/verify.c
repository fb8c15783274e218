#include "plan/compat.h"
#include "prefix/prefix.h"
#include "verify/child/trial.h"
#include "verify/internal.h"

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
        .cuda_major = verifier->major->number,
        .lowest_architecture = lowest[0] * 10 + lowest[1],
        .include = survey_has_headers(verifier) ? path_join(arena, verifier->request->root, "include") : "",
    };
    *vec_add(arena, jobs) =
        (struct job){.verdict = verdict, .arguments = trial_order_write(arena, &order), .on_gpu = on_gpu};
}

static void run_and_judge(struct verifier *verifier, const struct jobs *jobs)
{
    jobs_run(verifier, jobs);
    vec_each (job, jobs)
        judge_answer(verifier, job->verdict, &job->answer);
}

/* Kernels run on GPU 0. Without this, each library would say in its own obscure way that it cannot start. */
static bool suits_first_gpu(struct verifier *verifier, struct verdict *driver)
{
    struct arena *arena = verifier->arena;
    struct target first = verifier->request->host->target;
    struct version release = version_of(verifier->plan->cuda);
    struct error err;
    first.gpus.count = MIN_OF(first.gpus.count, 1);
    if (compat_release(arena, verifier->major, &release, &first, &err) == 0)
        return true;
    driver->kernel = OUTCOME_FAILED;
    driver->detail = arena_copy(arena, err.message);
    compat_suggest(arena, verifier->request->catalog, &first, &err);
    driver->fix = arena_printf(arena, "%sinstall into a new prefix: %s",
                               compat_gpus(arena, verifier->major, &release, &first, &(struct error){0}) == 0
                                   ? "update the driver, or "
                                   : "",
                               err.hint);
    return false;
}

/* The user may have left an old display card out of account with --gpu, so this is no failure. */
static void warn_of_other_gpus(struct verifier *verifier, struct verdict *driver)
{
    const struct verify_request *request = verifier->request;
    struct target gpus = {.platform = verifier->plan->platform, .gpus = request->host->target.gpus};
    struct error err;
    if (gpus.gpus.count > 1 &&
        compat_plan(verifier->arena, request->catalog, verifier->plan, &gpus, &err) < 0)
        driver->warning = arena_copy(verifier->arena, err.message);
}

/* Returns whether the libraries' kernels can be tried. */
static bool check_driver(struct verifier *verifier, struct verdict *driver)
{
    const struct host *host = verifier->request->host;
    struct jobs jobs = {0};
    if (host->state != DRIVER_READY) {
        driver->kernel = host->state == DRIVER_BROKEN ? OUTCOME_FAILED : OUTCOME_SKIPPED;
        driver->detail = host->problem;
        driver->fix = host->fix;
    } else if (suits_first_gpu(verifier, driver)) {
        add_job(verifier, &jobs, driver, true);
        run_and_judge(verifier, &jobs);
        warn_of_other_gpus(verifier, driver);
    }
    return jobs.count && !verdict_failed(driver);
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
    else if (check_driver(verifier, driver))
        return true;
    if (request->level == VERIFY_KERNEL && !verdict_failed(driver)) {
        driver->kernel = OUTCOME_FAILED;
        driver->fix = driver->fix ? driver->fix : "the levels 'auto' and 'load' need no GPU";
    }
    return false;
}

static void check_libraries(struct verifier *verifier, bool have_gpu)
{
    struct jobs jobs = {0};
    vec_each (verdict, &verifier->result->libraries) {
        if (verdict->detail) /* the survey has failed it, or skipped it */
            continue;
        if (verifier->loader.foreign)
            judge_imports(verifier, verdict);
        else
            add_job(verifier, &jobs, verdict, have_gpu && verdict->computes);
    }
    run_and_judge(verifier, &jobs);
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
        compiler_check(&verifier, have_gpu);
    }

    result->ok =
        !result->damages.count && !verdict_failed(&result->driver) && !verdict_failed(&result->compiler);
    vec_each (verdict, &result->libraries)
        result->ok &= !verdict_failed(verdict);
}
