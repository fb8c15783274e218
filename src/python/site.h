/* Where a Python environment keeps its packages. */
#pragma once

#include "base/text.h"

/* The folders that exist. `environment` may be NULL. */
struct strings site_packages_in(struct arena *arena, const char *environment, bool windows);
/* Whether the folder has the name of such a folder. */
bool site_is_packages_folder(const char *folder);
/* The site folders outside a virtual environment that its Python imports from, in the order of sys.path: the
 * user's, then the base installation's. There are none unless it was made with --system-site-packages. */
struct strings site_inherited(struct arena *arena, const char *environment);
/* The folders and extension modules that editable installs add to a site folder, through .pth files and
 * setuptools' finder modules. Nothing is run. Some may not exist. */
struct strings site_editables(struct arena *arena, const char *site);
/* Whether a package or a .dist-info in a site folder is hidden by one in an earlier site folder. */
bool site_hides(struct arena *arena, const char *earlier, const char *name);
