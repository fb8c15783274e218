/* The fields that a judgement adds to a command's JSON. docs/reference/formats.md describes them. */
#include "judge/judge.h"

void judgement_to_json(const struct judgement *judgement, const struct catalog *catalog, cJSON *object)
{
    json_add_string(object, "verdict", verdict_name(judgement_verdict(judgement)));
    cJSON *array = cJSON_AddArrayToObject(object, "unchecked");
    vec_each (unchecked, &judgement->unchecked) {
        cJSON *entry = json_append_object(array);
        json_add_string(entry, "what", unchecked->what);
        json_add_string(entry, "why", unchecked->why);
    }
    array = cJSON_AddArrayToObject(object, "findings");
    vec_each (finding, &judgement->findings) {
        cJSON *entry = json_append_object(array);
        json_add_string(entry, "id", finding->id);
        json_add_string(entry, "severity", finding->fault ? "fault" : "warning");
        json_add_string(entry, "text", finding->text);
        json_add_string(entry, "fix", finding->fix);
    }
    array = cJSON_AddArrayToObject(object, "gpu_code");
    vec_each (file, &judgement->gpu_files) {
        cJSON *entry = json_append_object(array);
        json_add_string(entry, "path", file->path);
        json_add_string(entry, "code", gpu_code_text(judgement->arena, &file->code));
        json_add_string(entry, "gpus", gpu_file_range(judgement->arena, catalog, file));
    }
}
