/* Prints what src/hook says of an environment, as JSON, for test_prove.py.
 *
 *     hook_report ENV SECONDS [FILE=NEED,NEED | @PACKAGE=NEED,NEED]...
 *
 * A need that begins with '+' is linked. */
#include "base/json.h"
#include "hook/install.h"
#include "hook/interpreter.h"
#include "hook/prove.h"
#include "os/files.h"

static void add_file(struct arena *arena, struct proof_files *files, const char *word)
{
    struct error ignored;
    struct strings parts = text_split(arena, word, "=,");
    struct proof_file *file = vec_add(arena, files);
    file->package = text_after(parts.items[0], "@");
    file->path = file->package ? NULL : os_absolute(arena, parts.items[0], &ignored);
    for (size_t i = 1; i < parts.count; i++) {
        bool linked = parts.items[i][0] == '+';
        *vec_add(arena, &file->needs) =
            (struct proof_need){.name = parts.items[i] + linked, .linked = linked};
    }
}

static void add_result(cJSON *object, const char *key, const struct proof_result *result)
{
    static const char *const outcomes[] = {
        [PROOF_UNTRIED] = "untried",     [PROOF_LOADED] = "loaded", [PROOF_NO_DRIVER] = "no driver",
        [PROOF_NO_SYMBOL] = "no symbol", [PROOF_FAILED] = "failed", [PROOF_CRASHED] = "crashed",
        [PROOF_TIMED_OUT] = "timed out",
    };
    cJSON *pair = cJSON_AddArrayToObject(object, key);
    const char *detail = result->path ? result->path : result->problem;
    cJSON_AddItemToArray(pair, cJSON_CreateString(outcomes[result->outcome]));
    cJSON_AddItemToArray(pair, cJSON_CreateString(detail ? detail : ""));
}

int main(int argc, char **argv)
{
    static struct arena arena;
    struct catalog catalog;
    struct python python;
    struct proof_files files = {0};
    struct error err = {0};
    os_start(&arena, &argc, &argv);
    json_init();
    for (int i = 3; i < argc; i++)
        add_file(&arena, &files, argv[i]);
    if (argc < 3 || catalog_load(&arena, NULL, &catalog, &err) < 0 ||
        python_find(&arena, argv[1], &python, &err) < 0 ||
        (files.count && prove_python(&arena, &catalog, &python, &files, strtod(argv[2], NULL), &err) < 0)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }

    cJSON *json = json_new(&arena), *list = cJSON_AddArrayToObject(json, "files");
    struct hook hook = hook_read(&arena, &python);
    json_add_string(json, "refusal", interpreter_may_hook(&arena, &python, &err) ? NULL : err.message);
    cJSON_AddBoolToObject(json, "hooked", hook.present);
    json_add_strings(json, "prefixes", &hook.prefixes);
    vec_each (file, &files) {
        cJSON *entry = json_append_object(list);
        json_add_string(entry, "package", file->package);
        add_result(entry, "import", &file->imported);
        add_result(entry, "file", &file->loaded);
        vec_each (need, &file->needs)
            add_result(entry, need->name, &need->result);
    }
    fputs(json_print_utf8(&arena, json), stdout);
    return 0;
}
