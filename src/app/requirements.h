/* From what each file and package says to what it asks for. For application.c alone. */
#pragma once

#include "app/application.h"

/* Adds the asks of the application's own files, and of its packages. */
void asks_collect(struct application *self);
/* Adds those of one file. */
void asks_of_part(struct application *self, const struct part *part);
