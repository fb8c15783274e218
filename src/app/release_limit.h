/* Which releases of a major an application can use.  */
#pragma once

#include "app/application.h"
#include "plan/request.h"

/* One that carries some of the toolkit is bound to that release. Any other has at most a floor, or the range
 * that its metadata states. */
struct release_limit release_limit_of(const struct application *application, const struct cuda_major *major,
                                      bool carries);
