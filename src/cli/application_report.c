#include "cli/application_report.h"

#include "os/os.h"
#include "verify/application.h"

#include "cli/progress.h"
#include "os/files.h"
#include <string.h>

static struct application_verdict judge(const struct cli *cli, const struct receipt *receipt,
                                        const struct application *application)
{
    bool serves = receipt && receipt->plan.platform == application->platform;
    return verify_application(
        application, serves ? path_join(cli->arena, cli->prefix, receipt_library_folder(receipt)) : NULL);
}

static void warn(const struct cli *cli, const struct application_problem *problem)
{
    events_say(&cli->events, EVENT_WARNING, "%s%s%s", problem->text, problem->fix ? ": " : "",
               problem->fix ? problem->fix : "");
}

void cli_warn_of_application(const struct cli *cli, const struct receipt *receipt,
                             const struct application *application)
{
    struct application_verdict verdict = judge(cli, receipt, application);
    vec_each (problem, &verdict.problems)
        warn(cli, problem);
}

static void to_json(const struct application_verdict *verdict, cJSON *object)
{
    cJSON_AddBoolToObject(object, "ok", verdict->ok);
    cJSON *libraries = cJSON_AddArrayToObject(object, "libraries");
    vec_each (library, &verdict->libraries) {
        cJSON *entry = json_append_object(libraries);
        json_add_string(entry, "name", library->name);
        json_add_string(entry, "asked_by", library->required_by);
        json_add_string(entry, "path", library->path);
    }
    cJSON *problems = cJSON_AddArrayToObject(object, "problems");
    vec_each (problem, &verdict->problems) {
        cJSON *entry = json_append_object(problems);
        cJSON_AddBoolToObject(entry, "fatal", problem->fatal);
        json_add_string(entry, "detail", problem->text);
        json_add_string(entry, "fix", problem->fix);
    }
}

static void report(const struct cli *cli, const struct application *application,
                   const struct application_verdict *verdict)
{
    size_t width = 0;
    vec_each (library, &verdict->libraries)
        width = MAX_OF(width, strlen(library->name));
    cli_report(cli, "%s would load%s", application->path, width ? "" : " none of CUDA's libraries");
    vec_each (library, &verdict->libraries)
        cli_report(cli, "  %-*s   %s", (int)width, library->name,
                   library->path ? path_shown(cli->arena, path_parent(cli->arena, library->path))
                                 : "NOT FOUND");
}

int cli_verify_application(const struct cli *cli, const struct receipt *receipt,
                           const struct application *application, cJSON *object, size_t *warnings,
                           struct error *err)
{
    struct application_verdict verdict = judge(cli, receipt, application);
    to_json(&verdict, cJSON_AddObjectToObject(object, "application"));
    report(cli, application, &verdict);
    *warnings = verdict.problems.count;
    vec_each (problem, &verdict.problems)
        if (!problem->fatal)
            warn(cli, problem);
    vec_each (problem, &verdict.problems)
        if (problem->fatal) {
            error_format(err, ERROR_UNVERIFIED, "%s", problem->text);
            if (problem->fix)
                error_advise(err, "%s", problem->fix);
            return error_wrap(err, "'%s' would not load", application->path);
        }
    return 0;
}
