/* As much of TOML as settings need: each plain value, under its whole key. */
#pragma once

#include "base/error.h"

/* An array gives one value for each of its items, all with one key. */
struct toml_value {
    const char *key;  /* "tool.uv.index.url" */
    const char *text; /* a string's content, or a number, a date or a boolean as it is written */
    unsigned table;   /* differs between two [[index]] tables, and between the inline tables of an array */
};

struct toml {
    struct toml_value *items;
    size_t count, capacity;
};

/* Reads any TOML 1.1, and lets some faults pass, such as a key that is given twice. The error gives a line's
 * number and none of its text, which may hold a password. */
int toml_parse(struct arena *arena, const char *text, struct toml *toml, struct error *err);
