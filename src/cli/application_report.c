#include "cli/application_report.h"

#include <string.h>

enum { MAX_ALIKE = 3, MAX_NAMED = 2 };

/* ---- GPU code ---- */

/* One line for each range of GPUs. */
static void report_gpu_code(const struct cli *cli, const struct judgement *judgement)
{
    struct strings ranges = {0}, distinct = {0};
    vec_each (file, &judgement->gpu_files)
        strings_add(cli->arena, &ranges, gpu_file_range(cli->arena, &cli->catalog, file));
    vec_each (range, &ranges) {
        if (!strings_add_once(cli->arena, &distinct, *range))
            continue;
        struct strings names = {0};
        size_t more = 0;
        for (size_t i = 0; i < ranges.count; i++) {
            if (!text_equal(ranges.items[i], *range))
                continue;
            if (names.count < MAX_NAMED || cli->options->verbose)
                strings_add(cli->arena, &names, path_name(judgement->gpu_files.items[i].path));
            else
                more++;
        }
        cli_report(cli, "%s  %s: %s%s", distinct.count == 1 ? "\nit has code for GPUs of\n" : "", *range,
                   strings_join(cli->arena, &names, ", "),
                   more ? arena_printf(cli->arena, " and %zu more", more) : "");
    }
}

/* ---- Findings ---- */

/* Its quoted paths become relative where they can. */
static const char *shortened(const struct cli *cli, const char *text)
{
    struct error ignored;
    const char *here = os_absolute(cli->arena, ".", &ignored);
    return here ? text_replace(cli->arena, text, arena_printf(cli->arena, "'%s/", here), "'") : text;
}

/* Findings that one fix cures are put together, the faults first. */
static void put_alike(const struct cli *cli, const struct findings *findings, const char *fix,
                      struct buf *text)
{
    size_t count = 0, limit = cli->options->verbose ? SIZE_MAX : MAX_ALIKE;
    for (int fault = 1; fault >= 0; fault--)
        vec_each (finding, findings)
            if (finding->fault == fault && text_equal(finding->fix, fix) && count++ < limit)
                buf_printf(text, "%s%s: %s", count == 1 ? "" : "\n", fault ? "fault" : "warning",
                           shortened(cli, finding->text));
    if (count > limit)
        buf_printf(text, "\nand %zu more, which --verbose shows", count - limit);
    if (fix)
        buf_printf(text, "\n  fix: %s", fix);
}

static struct strings paragraphs_of(const struct cli *cli, const struct findings *findings)
{
    struct strings fixes = {0}, paragraphs = {0};
    for (int fault = 1; fault >= 0; fault--)
        vec_each (finding, findings)
            if (finding->fault == fault &&
                strings_add_once(cli->arena, &fixes, finding->fix ? finding->fix : "")) {
                struct buf text = {0};
                put_alike(cli, findings, finding->fix, &text);
                strings_add(cli->arena, &paragraphs, buf_finish(&text, cli->arena));
            }
    return paragraphs;
}

static const char *conclusion(const struct cli *cli, const char *name, const struct judgement *judgement)
{
    bool watchable = false;
    vec_each (unchecked, &judgement->unchecked)
        watchable |= unchecked->watchable;
    if (judgement_verdict(judgement) == VERDICT_UNKNOWN)
        return arena_printf(
            cli->arena, "%scannot tell whether %s will run",
            watchable ? "'cudastrap doctor -- COMMAND' watches a run, and shows what it really loads\n" : "",
            name);
    if (!name)
        return "no faults found";
    if (judgement->unchecked.count)
        name = arena_printf(cli->arena, "what was checked of %s", name);
    if (judgement->findings.count)
        return arena_printf(cli->arena, "no faults found: %s passed, with %s", name,
                            text_count(cli->arena, judgement->findings.count, "warning"));
    return arena_printf(cli->arena, "no faults found in %s", name);
}

static void say_lines(const struct cli *cli, const char *paragraph)
{
    struct strings lines = text_split(cli->arena, paragraph, "\n");
    vec_each (line, &lines) {
        const char *warning = text_after(*line, "warning: ");
        events_say(&cli->events, warning ? EVENT_WARNING : EVENT_NOTE, "%s", warning ? warning : *line);
    }
}

static void report(const struct cli *cli, const char *name, const struct judgement *judgement, bool as_errors)
{
    report_gpu_code(cli, judgement);
    vec_each (unchecked, &judgement->unchecked)
        cli_report(cli, "%snot checked: %s (%s)", unchecked == judgement->unchecked.items ? "\n" : "",
                   unchecked->what, shortened(cli, unchecked->why));
    struct strings paragraphs = paragraphs_of(cli, &judgement->findings);
    vec_each (paragraph, &paragraphs) {
        if (as_errors)
            say_lines(cli, *paragraph);
        else
            cli_report(cli, "\n%s", *paragraph);
    }
    if (judgement_verdict(judgement) != VERDICT_FAULT)
        cli_report(cli, "\n%s", conclusion(cli, name, judgement));
}

void cli_report_judgement(const struct cli *cli, const char *name, const struct judgement *judgement)
{
    report(cli, name, judgement, false);
}

/* ---- For verify and install ---- */

static cJSON *to_json(const struct cli *cli, const struct application *application,
                      const struct judgement *judgement, cJSON *object)
{
    json_add_string(object, "path", application->path);
    cJSON_AddBoolToObject(object, "ok", judgement_verdict(judgement) != VERDICT_FAULT);
    cJSON_AddBoolToObject(object, "hooked", judgement->hooked);
    judgement_to_json(judgement, &cli->catalog, object);
    cJSON *libraries = cJSON_AddArrayToObject(object, "libraries");
    vec_each (library, &judgement->libraries) {
        cJSON *entry = json_append_object(libraries);
        json_add_string(entry, "name", library->name);
        json_add_string(entry, "asked_by", library->required_by);
        json_add_string(entry, "path", library->path);
        cJSON_AddBoolToObject(entry, "loaded", library->loaded);
    }
    cJSON *problems = cJSON_AddArrayToObject(object, "problems");
    vec_each (finding, &judgement->findings) {
        cJSON *entry = json_append_object(problems);
        cJSON_AddBoolToObject(entry, "fatal", finding->fault);
        json_add_string(entry, "detail", finding->text);
        json_add_string(entry, "fix", finding->fix);
    }
    return object;
}

/* A library stands for the late ones that it finds. */
static bool is_shown(const struct cli *cli, const struct resolution *library)
{
    struct matches matches = scan_matches(cli->arena, &cli->catalog, library->name);
    return cli->options->verbose || !library->path || !matches.count || !matches.items[0].library->late;
}

void cli_report_libraries(const struct cli *cli, const char *name, const struct judgement *judgement)
{
    size_t width = 0;
    vec_each (library, &judgement->libraries)
        if (is_shown(cli, library))
            width = MAX_OF(width, strlen(library->name));
    if (width)
        cli_report(cli, "%s would load", name);
    vec_each (library, &judgement->libraries)
        if (is_shown(cli, library))
            cli_report(cli, "  %-*s   %s%s", (int)width, library->name,
                       library->path ? path_shown(cli->arena, path_parent(cli->arena, library->path))
                                     : "NOT FOUND",
                       library->loaded ? "   loaded in its Python" : "");
}

static enum error_code code_of(const struct finding *finding)
{
    if (text_equal(finding->id, "old-driver"))
        return CODE_OLD_DRIVER;
    if (text_equal(finding->id, "no-gpu-code") || text_equal(finding->id, "unsupported-gpu"))
        return CODE_UNSUPPORTED_GPU;
    return text_ends(finding->id, "-driver") ? CODE_NO_DRIVER : CODE_OF_KIND; /* a stub, or a broken one */
}

int cli_report_applications(const struct cli *cli, const struct applications *applications,
                            const struct judgements *judgements, cJSON *object, struct error *err)
{
    cJSON *all = cJSON_AddArrayToObject(object, "applications");
    size_t worst = 0;
    for (size_t i = 0; i < judgements->count; i++) {
        const struct judgement *judgement = &judgements->items[i];
        to_json(cli, &applications->items[i], judgement, json_append_object(all));
        cli_report_libraries(cli, applications->items[i].path, judgement);
        report(cli, applications->items[i].path, judgement, true);
        worst = judgement_verdict(judgement) > judgement_verdict(&judgements->items[worst]) ? i : worst;
    }
    if (!judgements->count)
        return 0;
    const struct application *application = &applications->items[worst];
    to_json(cli, application, &judgements->items[worst], cJSON_AddObjectToObject(object, "application"));
    vec_each (finding, &judgements->items[worst].findings) {
        if (!finding->fault)
            continue;
        if (!cli->options->quiet && !cli->options->json) /* the faults have just been shown */
            return error_set(err, ERROR_UNVERIFIED, "'%s' would not run", application->path);
        error_format(err, ERROR_UNVERIFIED, "%s", finding->text);
        err->code = code_of(finding);
        if (finding->fix)
            error_advise(err, "%s", finding->fix);
        return error_wrap(err, "'%s' would not run", application->path);
    }
    return 0;
}
