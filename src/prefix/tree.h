/* Puts files into a prefix and takes them out, never passing through a symlink on the way. */
#pragma once

#include "base/map.h"
#include "prefix/receipt.h"

/* Fill the first two fields and leave the rest zeroed. */
struct tree {
    struct arena *arena;
    const char *root;
    struct map folders;   /* those known to be real folders */
    _Atomic bool copying; /* hard links turned out not to work, or are not wanted */
    const char *staging;  /* where tree_stage made its files */
    struct map thinned;   /* the folders that files were taken out of, which are also `to_prune` */
    struct strings to_prune;
    /* For a bundle, which has no symlinks: each file is a draft until it is whole. */
    bool drafting;
    struct os_draft **drafts; /* what tree_stage made, by the files' order; NULL for a small file */
};

/* Whether every folder above the path is there, and is no symlink. */
bool tree_reaches(struct tree *tree, const char *path);
/* Whether that file has the same origin as the one before it, as a DLL has in bin and bin/x64. Twins take the
 * space of one file wherever the prefix's disk has hard links. */
bool tree_is_twin(const struct prefix_file *const *files, size_t index);
/* Makes the files out of sight, so that whatever takes space fails before anything has changed. The next
 * tree_place must be given the same list, and only renames them. Whatever happens, tree_sweep clears up. */
int tree_stage(struct tree *tree, const struct prefix_file *const *files, size_t count, struct error *err);
/* Replaces whatever files are there, in no set order. Each is linked from its origin where that is possible,
 * and otherwise copied. */
int tree_place(struct tree *tree, const struct prefix_file *const *files, size_t count, struct error *err);
/* A DLL that is loaded goes out of sight instead, for a later tree_sweep; so does one that is replaced. */
int tree_take_out(struct tree *tree, const struct prefix_file *file, struct error *err);
/* Removes the folders that tree_take_out has left empty, trying each once. */
void tree_prune(struct tree *tree);
/* Writes a receipt at the top of the prefix by one rename; if `durable`, so that it survives a power cut. It
 * is open to the same users as the last. */
int tree_write(struct tree *tree, const char *name, const char *text, bool durable, struct error *err);
/* Removes temporary files, ours and those of processes that died. Only for the holder of
 * the prefix's lock. */
void tree_sweep(struct tree *tree);
