/* The document of `doctor --json`. docs/reference/formats.md describes it. */
#include "doctor/doctor.h"

static void add_version(struct arena *arena, cJSON *object, const char *key, const struct version *version)
{
    json_add_string(object, key, version->count ? version_text(arena, version, version->count) : NULL);
}

static void add_copy(struct doctor *doctor, cJSON *object, const struct copy *copy, bool with_rule)
{
    json_add_string(object, "path", copy ? copy->image->path : NULL);
    json_add_string(object, "rule", copy && with_rule ? rule_name(copy->rule) : NULL);
    json_add_string(object, "version", copy ? doctor_version(doctor, copy->image->path) : NULL);
}

static const char *lookup_state(const struct lookup *lookup)
{
    if (lookup->winner)
        return "found";
    return lookup->assumed ? "assumed" : "absent";
}

static void add_lookups(struct doctor *doctor, cJSON *object, const struct lookups *lookups)
{
    cJSON *array = cJSON_AddArrayToObject(object, "libraries");
    vec_each (lookup, lookups) {
        cJSON *entry = json_append_object(array);
        json_add_string(entry, "name", lookup->name);
        json_add_string(entry, "state", lookup_state(lookup));
        json_add_string(entry, "asked_by", lookup->asked_by);
        add_copy(doctor, entry, lookup->winner, !lookup->unexplained);
        cJSON *shadows = cJSON_AddArrayToObject(entry, "shadows");
        vec_each (copy, &lookup->copies)
            if (lookup->winner && copy > lookup->winner && !copy->image->passed_over)
                add_copy(doctor, json_append_object(shadows), copy, true);
    }
}

static void add_driver(struct doctor *doctor, cJSON *document)
{
    static const char *const states[] = {[DRIVER_ABSENT] = "absent",
                                         [DRIVER_NO_DEVICE] = "no-device",
                                         [DRIVER_READY] = "ready",
                                         [DRIVER_BROKEN] = "broken"};
    const struct host *host = &doctor->host;
    cJSON *driver = cJSON_AddObjectToObject(document, "driver");
    const char *state = host->stub ? "stub" : states[host->state];
    if (doctor->stated || doctor->loader.foreign)
        state = doctor->stated ? "stated" : "skipped";
    json_add_string(driver, "state", state);
    json_add_string(driver, "version",
                    doctor->stated && host->target.driver.count
                        ? driver_text(doctor->arena, &host->target.driver)
                        : host->driver_version);
    add_version(doctor->arena, driver, "cuda", &host->target.driver_cuda);
    json_add_string(driver, "problem", host->problem);
    host_compat_to_json(doctor->arena, host, driver);
    cJSON_AddBoolToObject(driver, "wsl", doctor->wsl != NULL);
    add_lookups(doctor, driver, &doctor->driver);
}

static void add_gpus(const struct doctor *doctor, cJSON *document)
{
    cJSON *gpus = cJSON_AddArrayToObject(document, "gpus");
    vec_each (gpu, &doctor->host.target.gpus) {
        cJSON *entry = json_append_object(gpus);
        json_add_string(entry, "name", gpu->name);
        add_version(doctor->arena, entry, "capability", &gpu->capability);
    }
    cJSON *cards = cJSON_AddArrayToObject(document, "cards");
    vec_each (card, &doctor->cards) {
        cJSON *entry = json_append_object(cards);
        json_add_string(entry, "name", card->name);
        json_add_string(entry, "pci", arena_printf(doctor->arena, "%04x:%04x", card->vendor, card->device));
    }
}

static cJSON *add_file(cJSON *array, const char *component, const char *path, const char *version)
{
    cJSON *entry = json_append_object(array);
    json_add_string(entry, "component", component);
    json_add_string(entry, "path", path);
    json_add_string(entry, "version", version);
    return entry;
}

static void add_installation(struct arena *arena, cJSON *entry, const struct cuda_installation *installation)
{
    struct strings lacks = installation_lacks(arena, installation);
    json_add_string(entry, "root", installation->place->root);
    json_add_string(entry, "kind", place_kind_name(installation->place->kind));
    json_add_string(entry, "cuda", installation_release(arena, installation));
    json_add_strings(entry, "found_by", &installation->place->found_by);
    json_add_strings(entry, "lacks", &lacks);
    cJSON *libraries = cJSON_AddArrayToObject(entry, "libraries");
    vec_each (file, &installation->files) {
        cJSON *library = add_file(libraries, (*file)->variant->name, (*file)->path, (*file)->version);
        cJSON_AddBoolToObject(library, "required", cuda_file_is_required(*file));
    }
    cJSON *headers = cJSON_AddArrayToObject(entry, "headers");
    vec_each (header, &installation->headers)
        add_file(headers, header->component, header->path, header->version);
}

static void add_run(const struct recording *recording, cJSON *run)
{
    json_add_strings(run, "command", &recording->command);
    if (recording->result.ending == OS_EXITED)
        cJSON_AddNumberToObject(run, "status", recording->result.status);
    else
        cJSON_AddNullToObject(run, "status");
    json_add_string(run, "crash", recording->result.crash);
}

cJSON *doctor_to_json(struct doctor *doctor)
{
    cJSON *document = json_new(doctor->arena);
    cJSON_AddBoolToObject(document, "ok", judgement_verdict(&doctor->judgement) != VERDICT_FAULT);
    json_add_string(document, "platform", doctor->loader.platform->name);
    json_add_string(document, "subject", doctor->subject);
    if (doctor->recording)
        add_run(doctor->recording, cJSON_AddObjectToObject(document, "run"));
    add_driver(doctor, document);
    add_gpus(doctor, document);
    add_lookups(doctor, document, &doctor->libraries);
    cJSON *installations = cJSON_AddArrayToObject(document, "installations");
    vec_each (installation, &doctor->inventory.installations)
        add_installation(doctor->arena, json_append_object(installations), *installation);
    judgement_to_json(&doctor->judgement, doctor->loader.catalog, document);
    return document;
}
