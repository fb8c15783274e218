/* Wheels on this machine's disks. */
#pragma once

#include "plan/wheel.h"

#define MIRROR_PAGE "index.html"

/* Adds the wheels that an absolute path offers for a project, among others. It may be a wheel, a page of
 * links, or a folder with wheels at its top or, like an index, with a folder for each project. Those that a
 * page lists come first, as it gives their digests. */
void local_wheels(struct arena *arena, const char *path, const char *project, struct wheels *wheels);
