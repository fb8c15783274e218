#include "cli/application_report.h"
#include "cli/commands.h"
#include "doctor/doctor.h"

#include "cli/progress.h"
#include "os/files.h"
#include <string.h>

enum { WIDTH = 100, INDENT = 12 };

/* Prints "  label     a, b, c", wrapped under its first item. */
static void report_list(const struct cli *cli, const char *label, const struct strings *items)
{
    struct buf line = {0};
    vec_each (item, items) {
        if (line.length && INDENT + line.length + strlen(*item) + 3 > WIDTH) {
            cli_report(cli, "  %-9s %s,", label, buf_finish(&line, cli->arena));
            label = "";
        }
        buf_printf(&line, "%s%s", line.length ? ", " : "", *item);
    }
    if (line.length)
        cli_report(cli, "  %-9s %s", label, buf_finish(&line, cli->arena));
}

static const char *with_version(const struct cli *cli, const char *name, const char *version)
{
    return version ? arena_printf(cli->arena, "%s %s", name, version) : name;
}

static const char *folder_of(const struct cli *cli, const char *path)
{
    return path_shown(cli->arena, path_parent(cli->arena, path));
}

/* ---- The driver and the GPUs ---- */

static const char *driver_summary(const struct cli *cli, const struct host *host)
{
    const struct target *target = &host->target;
    if (host->stub)
        return "none: only a stub for the linker";
    if (host->state == DRIVER_ABSENT)
        return "none";
    if (!target->driver_cuda.count)
        return host->problem;
    const char *cuda = version_text(cli->arena, &target->driver_cuda, 2);
    const char *version = host->driver_version ? host->driver_version : "of unknown version";
    return arena_printf(cli->arena, "%s, for CUDA up to %s%s", version, cuda,
                        host->state == DRIVER_BROKEN ? ", not working" : "");
}

static const char *fate_of(const struct lookup *lookup, const struct copy *copy)
{
    if (!lookup->winner)
        return "unusable";
    return copy == lookup->winner ? "loads" : "shadows";
}

static void report_driver(const struct cli *cli, const struct doctor *doctor)
{
    cli_report(cli, "driver      %s%s", driver_summary(cli, &doctor->host),
               doctor->wsl ? " (under WSL, where Windows supplies it)" : "");
    if (host_compat_text(cli->arena, &doctor->host))
        cli_report(cli, "            %s", host_compat_text(cli->arena, &doctor->host));
    vec_each (lookup, &doctor->driver)
        vec_each (copy, &lookup->copies)
            if (!copy->image->passed_over)
                cli_report(cli, "  %-9s %s, by %s%s", fate_of(lookup, copy), copy->image->path,
                           rule_name(copy->rule),
                           doctor_is_stub(doctor, copy->image->path) ? " (a stub)" : "");
}

static void report_gpus(const struct cli *cli, const struct doctor *doctor)
{
    vec_each (gpu, &doctor->host.target.gpus)
        cli_report(cli, "GPU         %s, compute capability %s", gpu->name,
                   version_text(cli->arena, &gpu->capability, 2));
    vec_each (card, &doctor->cards)
        cli_report(cli, "GPU         %s (PCI %04x:%04x), which CUDA does not see",
                   card->name ? card->name : "an NVIDIA card", card->vendor, card->device);
    if (!doctor->host.target.gpus.count && !doctor->cards.count)
        cli_report(cli, "GPU         none of NVIDIA's");
}

/* ---- Each CUDA ---- */

static void report_libraries(const struct cli *cli, const struct cuda_installation *installation)
{
    struct strings required = {0}, optional = {0}, lacks = installation_lacks(cli->arena, installation);
    vec_each (each, &installation->files) {
        const struct cuda_file *file = *each;
        const char *name = cli->options->verbose ? file->name : file->variant->name;
        if (cli->options->verbose || cuda_file_is_main(file))
            strings_add_once(cli->arena, cuda_file_is_required(file) ? &required : &optional,
                             with_version(cli, name, file->version));
    }
    vec_each (name, &lacks)
        strings_add(cli->arena, &required, arena_printf(cli->arena, "no %s", *name));
    report_list(cli, "required", &required);
    report_list(cli, "optional", &optional);
}

static void report_installation(const struct cli *cli, const struct cuda_installation *installation)
{
    const struct place *place = installation->place;
    const char *release = installation_release(cli->arena, installation);
    cli_report(cli, "\n%s in %s%s", release ? with_version(cli, "CUDA", release) : "CUDA libraries",
               path_shown(cli->arena, place->root),
               place->kind == PLACE_FOLDER ? ""
                                           : arena_printf(cli->arena, " (%s)", place_kind_name(place->kind)));
    report_list(cli, "found by", &place->found_by);
    report_libraries(cli, installation);
    struct strings headers = {0};
    vec_each (header, &installation->headers)
        strings_add_once(cli->arena, &headers, with_version(cli, header->component, header->version));
    report_list(cli, "headers", &headers);
}

/* ---- Which copy wins ---- */

struct groups {
    struct group *items;
    size_t count, capacity;
};

/* Libraries that come from one folder by one rule. */
struct group {
    const char *origin;
    struct strings names;
    struct groups shadowed;
};

static const char *origin_of(const struct cli *cli, const struct copy *copy)
{
    return arena_printf(cli->arena, "%s, by %s", folder_of(cli, copy->image->path), rule_name(copy->rule));
}

static struct group *group_for(const struct cli *cli, struct groups *groups, const char *origin)
{
    vec_each (group, groups)
        if (text_equal(group->origin, origin))
            return group;
    struct group *group = vec_add(cli->arena, groups);
    group->origin = origin;
    return group;
}

/* Without a subject, a component stands for its files. */
static const char *label_of(const struct cli *cli, struct doctor *doctor, const struct copy *copy)
{
    const struct cuda_file *file = inventory_file(&doctor->inventory, copy->image->path);
    bool whole = file && !doctor->subject && !cli->options->verbose;
    return with_version(cli, whole ? file->variant->name : path_name(copy->image->path),
                        file ? file->version : NULL);
}

static void add_to_groups(const struct cli *cli, struct doctor *doctor, struct groups *groups,
                          const struct lookup *lookup)
{
    struct group *group = group_for(cli, groups, origin_of(cli, lookup->winner));
    strings_add_once(cli->arena, &group->names, label_of(cli, doctor, lookup->winner));
    vec_each (copy, &lookup->copies)
        if (copy > lookup->winner && !copy->image->passed_over)
            strings_add_once(cli->arena, &group_for(cli, &group->shadowed, origin_of(cli, copy))->names,
                             label_of(cli, doctor, copy));
}

static void report_groups(const struct cli *cli, const struct groups *groups)
{
    vec_each (group, groups) {
        cli_report(cli, "  from      %s", group->origin);
        report_list(cli, "", &group->names);
        vec_each (shadowed, &group->shadowed) {
            cli_report(cli, "    shadows %s", shadowed->origin);
            report_list(cli, "", &shadowed->names);
        }
    }
}

/* The installations in which no search for a name would arrive. */
static struct strings unreached_places(const struct cli *cli, struct doctor *doctor)
{
    struct strings reached = {0}, unreached = {0};
    vec_each (lookup, &doctor->libraries)
        vec_each (copy, &lookup->copies) {
            const struct cuda_file *file = inventory_file(&doctor->inventory, copy->image->path);
            if (file)
                strings_add_once(cli->arena, &reached, file->installation->place->root);
        }
    vec_each (installation, &doctor->inventory.installations)
        if ((*installation)->files.count && !strings_has(&reached, (*installation)->place->root))
            strings_add_once(cli->arena, &unreached, path_shown(cli->arena, (*installation)->place->root));
    return unreached;
}

static void report_lookups(const struct cli *cli, struct doctor *doctor)
{
    struct groups groups = {0};
    struct strings absent = {0}, assumed = {0};
    vec_each (lookup, &doctor->libraries) {
        if (lookup->winner && (lookup->cuda || cli->options->verbose))
            add_to_groups(cli, doctor, &groups, lookup);
        else if (!lookup->winner && (!lookup->assumed || cli->options->verbose || doctor->loader.foreign))
            strings_add(cli->arena, lookup->assumed ? &assumed : &absent, lookup->name);
    }
    if (doctor->subject)
        cli_report(cli, "\n%s would load", path_shown(cli->arena, doctor->subject));
    else
        cli_report(cli, "\na program that asks for a library by name gets");
    report_groups(cli, &groups);
    if (groups.count == 0)
        cli_report(cli, "  none of CUDA's libraries");
    if (!doctor->subject)
        absent = unreached_places(cli, doctor);
    report_list(cli, doctor->subject ? "not found" : "unreached", &absent);
    report_list(cli, "unchecked", &assumed);
}

/* ---- A watched run ---- */

static const char *outcome_of(const struct cli *cli, const struct lookup *lookup)
{
    const struct copy *winner = lookup->winner, *met = copies_winner(&lookup->copies);
    if (!winner)
        return met && !met->image->defect ? "not loaded by this name, though in reach" : "missed";
    return arena_printf(cli->arena, "loaded from %s",
                        lookup->unexplained ? folder_of(cli, winner->image->path) : origin_of(cli, winner));
}

static void report_run(const struct cli *cli, const struct doctor *doctor, const char *name)
{
    struct groups askers = {0};
    size_t width = 0;
    vec_each (lookup, &doctor->libraries)
        width = MAX_OF(width, strlen(lookup->name));
    vec_each (lookup, &doctor->libraries)
        strings_add(cli->arena, &group_for(cli, &askers, lookup->asked_by)->names,
                    arena_printf(cli->arena, "%-*s   %s", (int)width, lookup->name, outcome_of(cli, lookup)));
    vec_each (asker, &askers) {
        cli_report(cli, "\n%s asked for", path_shown(cli->arena, asker->origin));
        vec_each (line, &asker->names)
            cli_report(cli, "  %s", *line);
    }
    if (!askers.count)
        cli_report(cli, "\n%s was not seen to ask for any of CUDA's libraries", name);
}

static int watch_command(struct cli *cli, struct recording *recording, struct error *err)
{
    struct record_order order = {.catalog = &cli->catalog,
                                 .events = &cli->events,
                                 .command = cli->options->command,
                                 .output_to_errors = cli->options->json};
    if (watch_record(cli->arena, &order, recording, err) == 0)
        return 0;
    if (os_stat(order.command.items[0], NULL) != OS_MISSING && err->kind != ERROR_UNSUPPORTED)
        error_advise(err, "what follows '--' is run; to have its files read, leave out the '--'");
    return -1;
}

static void report(const struct cli *cli, struct doctor *doctor, const char *path)
{
    if (doctor->stated) {
        cli_report(cli, "judging for %s, with the files of this machine",
                   target_describe(cli->arena, &doctor->host.target));
    } else if (doctor->loader.foreign) {
        cli_report(cli, "it is for %s, so this machine's driver and GPUs do not count",
                   doctor->loader.platform->name);
    } else {
        report_driver(cli, doctor);
        report_gpus(cli, doctor);
    }
    if ((!doctor->subject && !doctor->recording) || cli->options->verbose)
        vec_each (installation, &doctor->inventory.installations)
            report_installation(cli, *installation);
    if (doctor->recording) {
        report_run(cli, doctor, path);
    } else if (!doctor->subject && doctor->judgement.libraries.count) {
        cli_report(cli, "%s", "");
        cli_report_libraries(cli, path, &doctor->judgement);
    } else if (doctor->subject || doctor->inventory.installations.count) {
        report_lookups(cli, doctor);
    } else if (!path) {
        cli_report(cli, "\nno CUDA found; `cudastrap install` puts one in .cuda");
    }
    cli_report_judgement(cli, doctor->judged ? path : NULL, &doctor->judgement);
}

/* `doctor -- cudastrap run -- ./app` is about ./app. */
static const char *program_of(const struct strings *command)
{
    const char *name = path_name(command->items[0]);
    if (text_equal(name, "cudastrap") || text_equal(name, "cudastrap.exe"))
        for (size_t i = 1; i + 1 < command->count; i++)
            if (text_equal(command->items[i], "--"))
                return command->items[i + 1];
    return command->items[0];
}

int cmd_doctor(struct cli *cli, struct error *err)
{
    const struct strings *arguments = &cli->options->arguments;
    if (arguments->count > 1)
        return error_set(err, ERROR_USAGE, "doctor takes one path at most");
    const struct strings *command = &cli->options->command;
    if (arguments->count && command->count)
        return error_set(err, ERROR_USAGE, "doctor takes a path or a command, and not both");
    struct recording recording;
    const char *path = arguments->count ? path_with_slashes(cli->arena, arguments->items[0]) : NULL;
    struct doctor doctor;
    struct doctor_request request = {.catalog = &cli->catalog,
                                     .path = path,
                                     .recording = command->count ? &recording : NULL,
                                     .prefix = cli->prefix,
                                     .seconds = options_time_limit(cli->options)};
    if (target_parse(cli->arena, &cli->catalog, cli->options->driver, cli->options->gpu, NULL,
                     &request.stated, err) < 0)
        return -1;
    if (command->count && watch_command(cli, &recording, err) < 0)
        return -1;
    events_phase(&cli->events, "examining");
    if (doctor_examine(cli->arena, &request, &doctor, err) < 0)
        return -1;
    events_phase(&cli->events, NULL);
    if (cli->options->json)
        cli->document = doctor_to_json(&doctor);
    else
        report(cli, &doctor, command->count ? program_of(command) : path);
    return judgement_verdict(&doctor.judgement) == VERDICT_FAULT ? EXIT_FAILED : EXIT_DONE;
}
