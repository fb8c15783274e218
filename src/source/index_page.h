/* A project's page on a simple index, in its HTML or its JSON form. */
#pragma once

#include "base/error.h"
#include "plan/wheel.h"

#define INDEX_ACCEPT                                                                                         \
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"

/* Adds the page's wheels to the list, passing over every other file. The body is NUL-terminated. */
int index_page_parse(struct arena *arena, const char *url, const char *content_type, const char *body,
                     size_t length, struct wheels *wheels, struct error *err);
