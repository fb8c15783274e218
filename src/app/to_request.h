/* From an application's needs to a request. */
#pragma once

#include "app/application.h"
#include "plan/request.h"

/* Adds to the request what the application needs and lacks: a want for each library that a file names, and
 * for each component that a package declares. Sets the major, the range of releases and what is carried, and
 * says who asked for what. A minor in the request's `cuda` overrules the application's.
 * Fails if nothing uses CUDA and the request is empty, or if no one major will do. */
int demand_add(const struct application *application, const struct events *events, struct request *request,
               struct error *err);
