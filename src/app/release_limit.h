/* Which releases of a major an application can use. */
#pragma once

#include "app/application.h"
#include "plan/request.h"

/* An application that carries some of the toolkit, as PyTorch does, is bound to that release. Any other has
 * at most an oldest release, or the range that its metadata states. */
struct release_limit release_limit_of(const struct application *application, const struct cuda_major *major,
                                      bool carries);
/* Whether what it carries binds it to an earlier minor than that range of releases begins with. */
bool release_is_bound_below(const struct application *application, const char *releases);
