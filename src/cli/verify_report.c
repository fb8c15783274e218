#include "cli/verify_report.h"

#include "bundle/bundle.h"
#include "cli/progress.h"
#include "os/os.h"
#include "prefix/inner.h"
#include "prefix/prefix.h"

#include <string.h>

#define MOST_FILES_SHOWN 10

/* ---- For programs ---- */

static void outcome_to_json(const struct verdict *verdict, cJSON *object)
{
    json_add_string(object, "kernel", outcome_name(verdict->kernel));
    json_add_string(object, "detail", verdict->detail ? verdict->detail : "");
    json_add_string(object, "fix", verdict->fix);
}

static void library_to_json(const struct verdict *verdict, cJSON *object)
{
    json_add_string(object, "name", verdict->name);
    json_add_string(object, "component", verdict->package->name);
    json_add_string(object, "path", verdict->path);
    json_add_string(object, "load", outcome_name(verdict->load));
    outcome_to_json(verdict, object);
    if (verdict->ptx != OUTCOME_SKIPPED)
        json_add_string(object, "ptx", outcome_name(verdict->ptx));
    json_add_string(object, "warning", verdict->warning);
    json_add_strings(object, "outside", &verdict->outsiders);
}

static void compiler_to_json(const struct verdict *verdict, cJSON *object)
{
    json_add_string(object, "path", verdict->path);
    json_add_string(object, "build", outcome_name(verdict->load));
    outcome_to_json(verdict, object);
    json_add_string(object, "warning", verdict->warning);
}

static void host_to_json(struct arena *arena, const struct host *host, cJSON *object)
{
    const struct version *cuda = &host->target.driver_cuda;
    json_add_string(object, "path", host->driver_path);
    json_add_string(object, "version", host->driver_version);
    json_add_string(object, "cuda", cuda->count ? version_text(arena, cuda, 2) : NULL);
    host_compat_to_json(arena, host, object);
    cJSON *gpus = cJSON_AddArrayToObject(object, "gpus");
    vec_each (gpu, &host->target.gpus) {
        cJSON *entry = json_append_object(gpus);
        json_add_string(entry, "name", gpu->name);
        json_add_string(entry, "capability", version_text(arena, &gpu->capability, 2));
    }
}

static const char *damage_word(const struct damage *damage)
{
    static const char *const words[] = {[DAMAGE_MISSING] = "missing",
                                        [DAMAGE_CHANGED] = "changed",
                                        [DAMAGE_MODE] = "mode",
                                        [DAMAGE_OWNER] = "owner"};
    return words[damage->kind];
}

static void to_json(const struct cli *cli, const struct verify_request *request,
                    const struct verification *result, cJSON *object)
{

    cJSON *files = cJSON_AddArrayToObject(object, "files");
    vec_each (damage, &result->damages) {
        cJSON *entry = json_append_object(files);
        json_add_string(entry, "path", damage->file->path);
        json_add_string(entry, "state", damage_word(damage));
    }
    cJSON *driver = cJSON_AddObjectToObject(object, "driver");
    host_to_json(cli->arena, request->host ? request->host : &(struct host){0}, driver);
    outcome_to_json(&result->driver, driver);
    cJSON *libraries = cJSON_AddArrayToObject(object, "libraries");
    vec_each (verdict, &result->libraries)
        library_to_json(verdict, json_append_object(libraries));
    struct strings stubbed = plan_build_only(cli->arena, &request->receipt->plan);
    if (stubbed.count)
        json_add_strings(object, "build_only", &stubbed);
    if (result->compiler.name)
        compiler_to_json(&result->compiler, cJSON_AddObjectToObject(object, "compiler"));
}

/* ---- For people ---- */

static void report_files(const struct cli *cli, const struct damages *damages)
{
    for (size_t i = 0; i < damages->count; i++) {
        if (i == MOST_FILES_SHOWN && !cli->options->verbose) {
            cli_report(cli, "  and %zu more files", damages->count - i);
            return;
        }
        cli_report(cli, "  %s %s", damages->items[i].file->path, damage_phrase(&damages->items[i]));
    }
}

/* A library that only loaded has no line of its own, unless it is the first of its component. */
static bool has_line(const struct cli *cli, const struct verification *result, const struct verdict *verdict)
{
    bool first = verdict == result->libraries.items || verdict[-1].package != verdict->package;
    return cli->options->verbose || verdict->computes || first || verdict_failed(verdict) ||
           (verdict->load == OUTCOME_SKIPPED && !verdict->lacks && !result->foreign);
}

static const char *state_of(const struct verdict *verdict)
{
    if (verdict_failed(verdict))
        return "FAILED";
    return verdict->load == OUTCOME_SKIPPED ? "skipped" : "loaded";
}

static void report_library(const struct cli *cli, const struct verdict *verdict, int width)
{
    const char *state = state_of(verdict);
    if (verdict->detail)
        cli_report(cli, "  %-*s   %-7s  %s", width, verdict->name, state, verdict->detail);
    else
        cli_report(cli, "  %-*s   %s", width, verdict->name, state);
}

static void report_libraries(const struct cli *cli, const struct verification *result)
{
    size_t width = 0, others = 0, lacking = 0;
    struct strings absent = {0};
    vec_each (verdict, &result->libraries)
        if (has_line(cli, result, verdict))
            width = MAX_OF(width, strlen(verdict->name));
    vec_each (verdict, &result->libraries) {
        if (has_line(cli, result, verdict)) {
            report_library(cli, verdict, (int)width);
        } else if (verdict->lacks) {
            strings_add_once(cli->arena, &absent, verdict->lacks);
            lacking++;
        } else {
            others++;
        }
    }
    if (others)
        cli_report(cli, "  and %zu more, with nothing wrong", others);
    if (lacking)
        cli_report(cli, "  and %zu optional, skipped for want of %s", lacking,
                   strings_join(cli->arena, &absent, ", "));
}

static void report_compiler(const struct cli *cli, const struct verdict *compiler)
{
    if (!compiler->name)
        return;
    if (verdict_failed(compiler) || compiler->load == OUTCOME_SKIPPED)
        cli_report(cli, "%s %s: %s", compiler->name, state_of(compiler), compiler->detail);
    else
        cli_report(cli, "%s %s", compiler->name, compiler->detail);
}

static void report_driver(const struct cli *cli, const struct host *host, const struct verdict *driver)
{
    if (host && host_compat_text(cli->arena, host))
        cli_report(cli, "%s", host_compat_text(cli->arena, host));
    if (host && (driver->kernel == OUTCOME_PASSED || (driver->in_ptx && !driver->busy)))
        cli_report(cli, "GPU %u is %s, under driver %s", driver->gpu,
                   gpu_text(cli->arena, &host->target.gpus.items[driver->gpu]),
                   host->driver_version ? host->driver_version : "of an unknown version");
    if (driver->kernel != OUTCOME_PASSED)
        cli_report(cli, "%s %s: %s", driver->in_ptx ? "the driver's PTX kernel" : "kernels",
                   verdict_failed(driver) ? "FAILED" : "skipped", driver->detail);
}

static void warn(const struct cli *cli, const struct host *host, const struct verification *result)
{
    struct strings named = {0};
    if (host && host->stub && !verdict_failed(&result->driver))
        events_say(&cli->events, EVENT_WARNING, "%s; to use a GPU, %s", host->problem, host->fix);
    if (result->launcher_stuck)
        events_say(&cli->events, EVENT_WARNING,
                   "'%s' is not executable: use 'chmod +x' on it, or start it with 'sh'", BUNDLE_LAUNCHER);
    if (result->driver.warning)
        events_say(&cli->events, EVENT_WARNING, "%s", result->driver.warning);
    if (result->compiler.warning)
        events_say(&cli->events, EVENT_WARNING, "%s", result->compiler.warning);
    vec_each (verdict, &result->libraries) {
        if (verdict->warning && strings_add_once(cli->arena, &named, verdict->warning))
            events_say(&cli->events, EVENT_WARNING, "%s", verdict->warning);
        vec_each (path, &verdict->outsiders)
            if (!verdict_failed(verdict) && strings_add_once(cli->arena, &named, *path))
                events_say(&cli->events, EVENT_WARNING, "%s also loaded '%s', from outside the prefix",
                           verdict->name, *path);
    }
}

/* ---- The error ---- */

static int blame(const struct verdict *verdict, const char *subject, struct error *err)
{
    error_format(err, ERROR_UNVERIFIED, "%s%s%s", subject, *subject ? ": " : "", verdict->detail);
    err->code = verdict->code;
    return verdict->fix ? error_hint(err, "%s", verdict->fix) : -1;
}

/* The first failure, as the later ones often follow from it. */
static int first_failure(const struct verification *result, const char *repair, struct error *err)
{
    vec_each (damage, &result->damages) {
        error_format(err, ERROR_UNVERIFIED, "'%s' %s", damage->file->path, damage_phrase(damage));
        return error_hint(err, "%s", repair);
    }
    if (verdict_failed(&result->driver))
        return blame(&result->driver, "", err);
    vec_each (verdict, &result->libraries)
        if (verdict_failed(verdict))
            return blame(verdict, verdict->name, err);
    return verdict_failed(&result->compiler) ? blame(&result->compiler, result->compiler.name, err) : 0;
}

static enum verify_level level_named(const char *name)
{
    if (text_equal(name, "none"))
        return VERIFY_NONE;
    if (text_equal(name, "load"))
        return VERIFY_LOAD;
    return text_equal(name, "kernel") ? VERIFY_KERNEL : VERIFY_AUTO;
}

static int verify_one(struct cli *cli, const struct receipt *receipt, const char *level,
                      enum inspection depth, cJSON *object, struct error *err)
{
    struct verify_request request = {.root = receipt->root,
                                     .receipt = receipt,
                                     .catalog = &cli->catalog,
                                     .level = level_named(level),
                                     .depth = depth,
                                     .seconds = options_time_limit(cli->options)};
    events_phase(&cli->events, "verifying");
    request.host = verify_needs_host(&request) ? host_for_prefix(&cli->host, receipt->root) : NULL;
    struct verification result;
    verify_prefix(cli->arena, &request, &result);
    events_phase(&cli->events, NULL);

    to_json(cli, &request, &result, object);
    report_files(cli, &result.damages);
    if (request.level != VERIFY_NONE) {
        report_libraries(cli, &result);
        report_compiler(cli, &result.compiler);
        report_driver(cli, request.host, &result.driver);
    }
    struct prefix_caveat caveat = prefix_caveat(cli->arena, receipt->root, &receipt->plan);
    if (caveat.text)
        cli_report(cli, "%s; '%s' adds the libraries", caveat.text, caveat.fix);
    warn(cli, request.host, &result);
    if (first_failure(&result, verify_repair_fix(cli->arena, &request), err) < 0)
        return error_wrap(err, "'%s' failed verification", path_shown(cli->arena, receipt->root));
    return 0;
}

int cli_verify(struct cli *cli, const struct receipt *receipt, const char *level, enum inspection depth,
               cJSON *object, struct error *err)
{
    struct receipts inner = prefix_inner(cli->arena, receipt->root);
    cJSON *list = inner.count ? cJSON_AddArrayToObject(object, "inner") : NULL;
    int status = verify_one(cli, receipt, level, depth, object, err);
    vec_each (each, &inner) {
        struct error later, *failure = status < 0 ? &later : err;
        const char *root = each->root;
        cJSON *entry = json_append_object(list);
        json_add_string(entry, "prefix", root);
        cli_report(cli, "in %s", path_shown(cli->arena, root));
        if (prefix_read_as_is(cli->arena, root, each, failure) < 0 ||
            verify_one(cli, each, level, depth, entry, failure) < 0)
            status = -1;
    }
    return status;
}
