/* Reading and writing JSON with cJSON. Trees belong to an arena, so their strings can be borrowed. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <cjson/cJSON.h>

/* Makes cJSON's allocations as infallible as ours. Call it once, before any thread starts. */
void json_init(void);

/* Parses an object. An error names the line and the likely cause. Not for worker threads: cJSON keeps its
 * error position in a global. */
cJSON *json_parse(struct arena *arena, const char *text, size_t length, struct error *err);
/* Fails unless the document's "format" is between 1 and `newest`. */
int json_check_format(const cJSON *document, unsigned newest, struct error *err);

enum json_type { JSON_STRING, JSON_NUMBER, JSON_FLAG, JSON_OBJECT, JSON_ARRAY, JSON_STRINGS, JSON_OBJECTS };

struct json_field {
    const char *name;
    enum json_type type;
};

/* For files that people edit: fails on a key that is repeated, has another type, or is not among the fields,
 * which end with a zeroed one. */
int json_check_fields(const cJSON *object, const struct json_field *fields, struct error *err);

/* These accept a NULL object, and give NULL, 0, false or nothing for a key that is absent or
 * of another type. */
cJSON *json_get(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key);
uint64_t json_whole(const cJSON *object, const char *key);
bool json_flag(const cJSON *object, const char *key);
struct strings json_strings(struct arena *arena, const cJSON *object, const char *key);
/* Like json_string, but fails when the string is not there. */
int json_require(const cJSON *object, const char *key, const char **value, struct error *err);

bool json_equal(const cJSON *a, const cJSON *b);

cJSON *json_new(struct arena *arena);
cJSON *json_append_object(cJSON *array);
/* A NULL value is written as null. */
void json_add_string(cJSON *object, const char *key, const char *value);
void json_add_strings(cJSON *object, const char *key, const struct strings *values);
/* Adds a tree that outlives the object, and does nothing if it is NULL. */
void json_add_borrowed(cJSON *object, const char *key, const cJSON *value);
/* Indented, with a final newline. */
char *json_print(struct arena *arena, const cJSON *document);
/* The same for other programs to read. A path may hold any bytes, which json_print keeps. Here and in
 * json_print_line, a byte that is not UTF-8 becomes \udc80 to \udcff, as in Python's file names. */
char *json_print_utf8(struct arena *arena, const cJSON *document);
/* On one line, with no newline. */
char *json_print_line(struct arena *arena, const cJSON *document);
