/* From an application's requirements to the needs that a request holds. */
#pragma once

#include "app/majors.h"
#include "plan/request.h"

/* What the application needs and lacks: a requirement for each library that a file names, and for each
 * component that a package declares; with the major, the range of releases and what it carries. Says who
 * asked for what. `context` is what the user asked for beside it.
 *
 * With a major in `context->cuda`, these are its needs in that major alone, and one note names another that
 * it lacks something in. So call this once for each of app_majors_of's `lacking` to serve them all. With
 * none, a compiler among `context->components` takes the major that the application carries.
 *
 * Fails if nothing uses CUDA and no component was named, or if no one major will do. */
int app_needs_of(const struct application *application, const struct request *context,
                 const struct events *events, struct app_needs *needs, struct error *err);
