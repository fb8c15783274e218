#include "cli/commands.h"
#include "cli/orders.h"

static uint64_t size_of(const struct contents *contents)
{
    uint64_t size = 0;
    vec_each (file, &contents->files)
        size += file->size;
    return size;
}

static const char *gpu_range(struct arena *arena, const cJSON *record)
{
    struct strings gaps = json_strings(arena, record, "unsupported_gpus");
    const char *least = json_string(record, "min_gpu"), *most = json_string(record, "max_gpu");
    const char *subject = cJSON_GetArraySize(json_get(record, "application_code"))
                              ? "the application and these libraries"
                              : "these libraries";
    if (!least)
        return arena_printf(arena, "no GPU suits all of %s", subject);
    return arena_printf(arena, "%s support GPUs of compute capability %s %s%s%s%s", subject, least,
                        most ? "to " : "or higher", most ? most : "", gaps.count ? ", except " : "",
                        strings_join(arena, &gaps, ", "));
}

static void report_application(const struct cli *cli, const cJSON *files)
{
    const cJSON *file;
    if (!cJSON_IsArray(files))
        cli_report(cli,
                   "  no application was read, and its own kernels may support fewer; name it with --for");
    else if (!cJSON_GetArraySize(files))
        cli_report(
            cli, "  no GPU code was seen in the application; any that it loads as it runs may support fewer");
    cJSON_ArrayForEach (file, files) {
        if (json_string(file, "unread"))
            cli_report(cli, "  %s may support fewer: %s", json_string(file, "file"),
                       json_string(file, "unread"));
        else
            cli_report(cli, "  %s has %s", json_string(file, "file"), json_string(file, "code"));
    }
}

static void report_needs(const struct cli *cli, const cJSON *record)
{
    struct strings system = json_strings(cli->arena, record, "system_libraries");
    const char *ptx_driver = json_string(record, "ptx_driver");
    cli_report(cli, "it needs driver %s or later", json_string(record, "min_driver"));
    if (ptx_driver)
        cli_report(cli, "the PTX that it compiles needs driver %s or later", ptx_driver);
    cli_report(cli, "%s", gpu_range(cli->arena, record));
    report_application(cli, json_get(record, "application_code"));
    if (system.count)
        cli_report(cli, "it takes from the system: %s", strings_join(cli->arena, &system, ", "));
}

static void report(const struct cli *cli, const struct bundle_result *result)
{
    const struct plan *plan = &result->receipt.plan;
    bool dry = cli->options->dry_run;
    cli_report(cli, "%s CUDA %s for %s in %s", dry ? "would bundle" : "bundled", plan->cuda,
               plan->platform->name, path_shown(cli->arena, result->output));
    vec_each (package, &plan->packages)
        cli_report(cli, "  %s %s%s%s%s", package->name, package->version,
                   strings_has(&result->running, package->name) ? "" : " (headers)", dry ? "" : ", ",
                   dry ? "" : text_size(cli->arena, size_of(receipt_contents(&result->receipt, package))));
    if (dry)
        return;
    report_needs(cli, result->receipt.bundle);
    if (plan->platform->windows)
        cli_report(cli, "put the program beside the DLLs");
    else
        cli_report(cli, "start the program through " BUNDLE_LAUNCHER ", or link it with " BUNDLE_LINK_FLAG);
}

static void set_document(struct cli *cli, const struct bundle_result *result)
{
    cJSON *document = json_new(cli->arena);
    bool windows = result->receipt.plan.platform->windows;
    json_add_string(document, "output", result->output);
    plan_to_json(&result->receipt.plan, document);
    cJSON_AddItemReferenceToObject(document, "bundle", result->receipt.bundle);
    json_add_string(document, "launcher", windows ? NULL : BUNDLE_LAUNCHER);
    json_add_string(document, "link_flag", windows ? NULL : BUNDLE_LINK_FLAG);
    cli->document = document;
}

static int report_nothing(struct cli *cli)
{
    cJSON *document = json_new(cli->arena);
    cJSON_AddArrayToObject(document, "components");
    cli_report(cli, "nothing to bundle: the application lacks none of CUDA's libraries");
    cli->document = document;
    return EXIT_DONE;
}

int cmd_bundle(struct cli *cli, struct error *err)
{
    const struct options *options = cli->options;
    struct session session;
    struct bundle_result result;
    struct bundle_order order = {.output = options->output,
                                 .root = cli->prefix,
                                 .prefix_named = options->prefix,
                                 .headers = options->headers,
                                 .dry_run = options->dry_run};
    if (!order.output) {
        error_format(err, ERROR_USAGE, "'bundle' needs --output");
        return error_hint(err, "name the application's folder, or a .zip or .tar.gz file");
    }
    if (cli_spec(cli, &order.spec, NULL, err) < 0 || cli_session(cli, &session, err) < 0 ||
        ops_bundle(&session, &order, &result, err) < 0)
        return -1;
    if (!result.receipt.plan.platform)
        return report_nothing(cli);
    report(cli, &result);
    set_document(cli, &result);
    return EXIT_DONE;
}
