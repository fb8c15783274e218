/* Lists what an application's binaries and packages require. Only application.c calls this. */
#pragma once

#include "app/application.h"

/* Adds the requirements of the application's own files, and of its packages. */
void app_requirements_collect(struct application *self);
/* Adds those of one binary. */
void app_requirements_of_binary(struct application *self, const struct app_binary *binary);
