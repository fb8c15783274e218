#include "base/quote.h"
#include "cli/commands.h"
#include "cli/orders.h"
#include "cli/prefix_env.h"
#include "devkit/flags.h"

static void print_words(const struct cli *cli, const char *style, const struct flags *flags)
{
    struct strings words = {0};
    quote_fn *quote = os_platform()->windows ? quote_windows : quote_sh;
    bool cargo = text_equal(style, "cargo"); /* it reads lines, and no shell comes between */
    vec_each (flag, &flags->compile)
        strings_add(cli->arena, &words, cargo ? *flag : quote(cli->arena, *flag));
    if (text_equal(style, "msvc"))
        strings_add(cli->arena, &words, "/link");
    vec_each (flag, &flags->link)
        strings_add(cli->arena, &words, cargo ? *flag : quote(cli->arena, *flag));
    puts(strings_join(cli->arena, &words, cargo ? "\n" : " "));
}

static void set_document(struct cli *cli, const struct flags *flags)
{
    cJSON *document = json_new(cli->arena);
    json_add_strings(document, "compile", &flags->compile);
    json_add_strings(document, "link", &flags->link);
    cli->document = document;
}

int cmd_flags(struct cli *cli, struct error *err)
{
    const struct options *options = cli->options;
    const struct plan *plan = &cli->receipt.plan;
    const char *usual_style = plan->platform->windows ? "msvc" : "gcc";
    struct target target = {0};
    struct flags flags;
    struct flags_request request = {
        .root = cli->prefix,
        .receipt = &cli->receipt,
        .catalog = &cli->catalog,
        .components = cli_names(cli),
        .style = options->style ? options->style : usual_style,
        .target = &target,
        .link_static = options->static_libraries,
        .rpath = options->rpath,
    };
    if (!options->arguments.count)
        return error_set(err, ERROR_USAGE, "name at least one COMPONENT to link, such as cublas");
    if (text_equal(request.style, "nvcc") && cli_build_target(cli, &target, err) < 0)
        return -1;
    if (flags_make(cli->arena, &request, &flags, err) < 0)
        return -1;
    const struct component *runtime = catalog_provider(plan_major(&cli->catalog, plan), ROLE_RUNTIME);
    if (runtime && !plan_find(plan, runtime->name))
        events_say(&cli->events, EVENT_WARNING,
                   "most of CUDA's headers include the runtime's; add them with: cudastrap install %s",
                   runtime->name);
    if (options->json)
        set_document(cli, &flags);
    else
        print_words(cli, request.style, &flags);
    return EXIT_DONE;
}
