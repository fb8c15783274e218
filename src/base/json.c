#include "base/json.h"

#include "base/buf.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_WHOLE 9007199254740992.0

void json_init(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){must_alloc, free});
}

static void release(void *document)
{
    cJSON_Delete(document);
}

/* How many arrays and objects are open at `stop`. */
static size_t depth_at(const char *text, const char *stop)
{
    size_t depth = 0;
    bool quoted = false;
    for (const char *c = text; c < stop; c++) {
        if (*c == '"')
            quoted = !quoted;
        else if (quoted)
            c += *c == '\\';
        else
            depth += (size_t)((*c == '[' || *c == '{') - (*c == ']' || *c == '}'));
    }
    return depth;
}

static void explain(const char *text, size_t length, const char *stop, struct error *err)
{
    size_t line = 1;
    const char *line_start = text;
    for (const char *c = text; c < stop; c++)
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    size_t rest = length - (size_t)(line_start - text);
    if (length >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2))) {
        error_format(err, ERROR_FAILED, "line 1: the text is UTF-16");
        error_advise(err, "save it as UTF-8");
    } else if (depth_at(text, stop) >= CJSON_NESTING_LIMIT) {
        error_format(err, ERROR_FAILED, "line %zu: it nests deeper than the limit of %d levels", line,
                     CJSON_NESTING_LIMIT);
    } else if (rest >= 7 && !memcmp(line_start, "<<<<<<<", 7)) {
        error_format(err, ERROR_FAILED, "line %zu: a merge conflict is not resolved", line);
    } else {
        const char *last = text + length;
        while (last > text && (unsigned char)last[-1] <= ' ')
            last--;
        bool cut = last == text || last[-1] != '}' || stop + 1 >= text + length;
        bool on_last_line = stop >= last || !memchr(stop, '\n', (size_t)(last - stop));
        error_format(err, ERROR_FAILED, "line %zu: %s", line,
                     cut && on_last_line ? "the JSON is cut short or ends wrongly"
                                         : "this is not valid JSON");
    }
}

cJSON *json_parse(struct arena *arena, const char *text, size_t length, struct error *err)
{
    const char *stop = text;
    cJSON *document = cJSON_ParseWithLengthOpts(text, length, &stop, false);
    if (document) {
        arena_defer(arena, release, document);
        while (stop < text + length && (unsigned char)*stop <= ' ')
            stop++;
    }
    if (!document || stop != text + length)
        explain(text, length, stop, err);
    else if (!cJSON_IsObject(document))
        error_format(err, ERROR_FAILED, "line 1: the JSON is not an object");
    else
        return document;
    return NULL;
}

int json_check_format(const cJSON *document, unsigned newest, struct error *err)
{
    uint64_t format = json_whole(document, "format");
    if (!format)
        return error_fail(err, "it has no 'format' number");
    if (format <= newest)
        return 0;
    error_format(err, ERROR_FAILED, "its 'format' is %.0f, and this cudastrap reads up to %u", (double)format,
                 newest);
    return error_hint(err, "use a newer cudastrap");
}

/* Looking at the first letter before the call halves the time that loading the manifests takes. */
static bool is_named(const cJSON *value, const char *key)
{
    return value->string[0] == key[0] && strcmp(value->string, key) == 0;
}

static bool has_type(const cJSON *value, enum json_type type)
{
    static const int bits[] = {cJSON_String, cJSON_Number, cJSON_True | cJSON_False, cJSON_Object,
                               cJSON_Array};
    if (type <= JSON_ARRAY)
        return value->type & bits[type];
    const cJSON *item;
    cJSON_ArrayForEach (item, value)
        if (!has_type(item, type == JSON_STRINGS ? JSON_STRING : JSON_OBJECT))
            return false;
    return cJSON_IsArray(value);
}

static int unknown_field(const char *key, const struct json_field *fields, struct error *err)
{
    struct arena arena = {0};
    struct strings names = {0};
    for (; fields->name; fields++)
        strings_add(&arena, &names, fields->name);
    const char *nearest = text_nearest(&names, key);
    arena_free(&arena);
    error_format(err, ERROR_FAILED, "unknown field '%s'", key);
    return nearest ? error_hint(err, "did you mean '%s'?", nearest) : -1;
}

int json_check_fields(const cJSON *object, const struct json_field *fields, struct error *err)
{
    static const char *const types[] = {"a string", "a number",          "true or false",    "an object",
                                        "a list",   "a list of strings", "a list of objects"};
    const cJSON *value;
    if (!cJSON_IsObject(object))
        return error_fail(err, "it is not an object");
    cJSON_ArrayForEach (value, object) {
        const struct json_field *field = fields;
        while (field->name && !is_named(value, field->name))
            field++;
        if (!field->name)
            return unknown_field(value->string, fields, err);
        if (!has_type(value, field->type))
            return error_fail(err, "'%s' must be %s", field->name, types[field->type]);
        if (json_get(object, field->name) != value)
            return error_fail(err, "'%s' is given twice", field->name);
    }
    return 0;
}

cJSON *json_get(const cJSON *object, const char *key)
{
    cJSON *value = object && (object->type & cJSON_Object) ? object->child : NULL;
    while (value && !is_named(value, key))
        value = value->next;
    return value;
}

const char *json_string(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get(object, key));
}

uint64_t json_whole(const cJSON *object, const char *key)
{
    double value = cJSON_GetNumberValue(json_get(object, key));
    return value >= 0 && value < LARGEST_WHOLE && value == (double)(uint64_t)value ? (uint64_t)value : 0;
}

bool json_flag(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_get(object, key));
}

struct strings json_strings(struct arena *arena, const cJSON *object, const char *key)
{
    struct strings values = {0};
    const cJSON *array = json_get(object, key), *item;
    cJSON_ArrayForEach (item, array)
        if (cJSON_IsString(item))
            strings_add(arena, &values, item->valuestring);
    return values;
}

int json_require(const cJSON *object, const char *key, const char **value, struct error *err)
{
    *value = json_string(object, key);
    return *value ? 0 : error_fail(err, "'%s' is missing, or is not a string", key);
}

cJSON *json_new(struct arena *arena)
{
    cJSON *document = cJSON_CreateObject();
    arena_defer(arena, release, document);
    return document;
}

cJSON *json_append_object(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

void json_add_string(cJSON *object, const char *key, const char *value)
{
    cJSON_AddItemToObject(object, key, value ? cJSON_CreateString(value) : cJSON_CreateNull());
}

void json_add_strings(cJSON *object, const char *key, const struct strings *values)
{
    cJSON *array = cJSON_AddArrayToObject(object, key);
    vec_each (value, values)
        cJSON_AddItemToArray(array, cJSON_CreateString(*value));
}

char *json_print(struct arena *arena, const cJSON *document)
{
    char *text = cJSON_Print(document);
    size_t length = strlen(text);
    text = must_realloc(text, length + 2);
    memcpy(text + length, "\n", 2);
    arena_defer(arena, free, text);
    return text;
}

/* The length of the character at the start of the text, or 0 if that is not well-formed UTF-8. */
static size_t utf8_length(const unsigned char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xC0 || text[0] >= 0xF8)
        return 0;
    size_t length = 2 + (text[0] >= 0xE0) + (text[0] >= 0xF0);
    uint32_t point = text[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3F);
    }
    bool surrogate = point >= 0xD800 && point < 0xE000;
    return point < least[length] || point > 0x10FFFF || surrogate ? 0 : length;
}

static char *escape_stray_bytes(struct arena *arena, const char *text)
{
    struct buf valid = {0};
    while (*text) {
        size_t length = utf8_length((const unsigned char *)text);
        if (length)
            buf_add(&valid, text, length);
        else
            buf_printf(&valid, "\\udc%02x", (unsigned char)*text);
        text += MAX_OF(length, 1);
    }
    return buf_finish(&valid, arena);
}

char *json_print_utf8(struct arena *arena, const cJSON *document)
{
    return escape_stray_bytes(arena, json_print(arena, document));
}

char *json_print_line(struct arena *arena, const cJSON *document)
{
    char *text = cJSON_PrintUnformatted(document);
    arena_defer(arena, free, text);
    return escape_stray_bytes(arena, text);
}

bool json_equal(const cJSON *a, const cJSON *b)
{
    return cJSON_Compare(a, b, true);
}

void json_add_borrowed(cJSON *object, const char *key, const cJSON *value)
{
    cJSON_AddItemReferenceToObject(object, key, (cJSON *)value);
}
