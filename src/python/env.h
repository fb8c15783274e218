/* What a Python environment is, and where it keeps its packages. Nothing is run. */
#pragma once

#include "catalog/catalog.h"

/* A virtual or conda environment. */
struct python {
    const char *root; /* absolute */
    bool windows;
    struct strings sites; /* its site folders */
};

/* Whether the folder is the root of a virtual or conda environment. */
bool python_is_environment(struct arena *arena, const char *folder);
/* The absolute root of the environment that a path names: ".venv" or ".venv/bin/python". Otherwise NULL. */
const char *python_root_of(struct arena *arena, const char *path);
/* The same with its site folders, or an error that says why the path will not do. */
int python_find(struct arena *arena, const char *path, struct python *python, struct error *err);
/* The root of the environment in which a program runs: the one that holds it, as ".venv/bin/torchrun", or
 * else the active one. `program` and the result may be NULL. */
const char *python_root_for(struct arena *arena, const char *program);

/* ---- Site folders ---- */

/* Those that exist under any Python's root, which may be NULL. */
struct strings site_packages_in(struct arena *arena, const char *environment, bool windows);
/* The site folder that a path is or lies in, or NULL. */
const char *site_packages_of(struct arena *arena, const char *path);
/* The folders of NVIDIA's wheels that match any of the space-separated patterns. "lib" gives
 * nvidia/cublas/lib and cutensor/lib, as the manifests' wheel roots say. */
struct strings site_wheel_folders(struct arena *arena, const struct catalog *catalog, const char *site,
                                  const char *patterns);
/* The site folders outside a virtual environment that its Python imports from, in the order of sys.path: the
 * user's, then the base installation's. There are none unless it was made with --system-site-packages. */
struct strings site_inherited(struct arena *arena, const char *environment);
/* The folders and extension modules that editable installs add to a site folder, through .pth files and
 * setuptools' finder modules. Nothing is run. Some may not exist. */
struct strings site_editables(struct arena *arena, const char *site);
/* Whether a package or a .dist-info in a site folder is hidden by one in an earlier site folder. */
bool site_hides(struct arena *arena, const char *earlier, const char *name);
