#include "cli/change_report.h"
#include "cli/commands.h"
#include "cli/orders.h"

static void report_plan(const struct cli *cli, const struct plan *earlier, const struct plan *plan)
{
    struct plan_diff diff = plan_diff(cli->arena, earlier, plan);
    uint64_t size = 0;
    struct strings files = {0}; /* before CUDA 13, crt and nvcc are one download */
    bool in_parts = false;
    vec_each (package, &plan->packages) {
        if (strings_add_once(cli->arena, &files, package->url))
            size += package->size;
        in_parts |= package->pinned.sha256 != NULL;
    }
    cli_report(cli, "%s: CUDA %s, %s, %s%s%s", plan->platform->name, plan->cuda,
               text_count(cli->arena, plan->packages.count, "component"), in_parts ? "parts of " : "",
               text_size(cli->arena, size), plan->unchecked ? " (coherence not checked)" : "");
    report_diff(cli, &diff, true);
}

static void report(const struct cli *cli, const char *path, const struct lock_result *result)
{
    vec_each (plan, &result->after.plans)
        report_plan(cli, plans_find(&result->before.plans, plan->platform), plan);
    vec_each (plan, &result->before.plans)
        if (!plans_find(&result->after.plans, plan->platform))
            cli_report(cli, "%s: dropped", plan->platform->name);
    cli_report(cli, result->changed ? "wrote %s" : "%s is up to date", path);
}

static enum pin_effort pin_effort_of(const struct options *options)
{
    if (text_equal(options->parts, "all"))
        return PIN_ALL;
    return text_equal(options->parts, "none") ? PIN_NONE : PIN_AUTO;
}

int cmd_lock(struct cli *cli, struct error *err)
{
    const struct options *options = cli->options;
    const char *output = options->output ? options->output : DEFAULT_LOCK;
    struct session session;
    struct lock_result result;
    struct lock_order order = {.path = text_equal(output, "-") ? NULL : output,
                               .root = cli->prefix,
                               .prefix_named = options->prefix,
                               .keep_addresses = options->keep_addresses,
                               .pin_effort = pin_effort_of(options)};
    if (cli_spec(cli, &order.spec, order.platforms, err) < 0 || cli_session(cli, &session, err) < 0 ||
        ops_lock(&session, &order, &result, err) < 0)
        return -1;
    if (order.path)
        report(cli, order.path, &result);
    if (options->json || !order.path)
        fputs(lock_print(cli->arena, &result.after), stdout);
    return EXIT_DONE;
}
