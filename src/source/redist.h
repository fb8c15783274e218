/* NVIDIA's redistributable archives: on its server, on a mirror of it, or in a folder. */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "catalog/catalog.h"
#include "net/page_cache.h"

#define TOOLKIT_PRODUCT "cuda"

/* Fill the first fields and leave the rest zeroed. Nothing is read until it is asked for. */
struct redist {
    struct arena *arena;
    struct pages *pages;
    const char *named_url;         /* NULL for NVIDIA's */
    const char *locked_url;        /* a lock file's, which stands in for NVIDIA's; may be NULL */
    const char *folder;            /* if set, the only source */
    const struct error *unsettled; /* if set, why it is not known whether the network may be used */

    const char *url;
    struct map labels, lists, failures;
};

/* One redistrib_LABEL.json. */
struct archive_list {
    const cJSON *json;
    const char *url;
    const char *text;
    size_t length;
};

/* A list's label is its release's version. NCCL has a list for each CUDA, such as "2.32.6-cuda12.9". */
struct list_label {
    struct version version, cuda; /* each has no parts if the label does not state it */
};

struct archive_file {
    const char *version, *name;
    const char *url;    /* NULL if a folder's list names it, and the folder lacks it */
    const char *sha256; /* may be NULL */
    uint64_t size;
    const char *path; /* as on NVIDIA's server */
};

struct archive_files {
    struct archive_file *items;
    size_t count, capacity;
};

/* Settles the address, and takes its credentials. The other calls do this themselves. */
int redist_open(struct redist *redist, struct error *err);
/* For messages: "the archive server 'URL'" or "the folder 'PATH'". It must be open. */
const char *redist_describe(const struct redist *redist);
/* Forgets what it has read. */
void redist_forget(struct redist *redist);
struct list_label redist_label_parse(const char *label);
/* The file names that a server's listing links to. */
struct strings redist_linked_names(struct arena *arena, const char *page);
/* The labels of the lists among those file names, newest first. */
struct strings redist_labels_among(struct arena *arena, const struct strings *names);
/* The labels of a product's releases, newest first. A NULL product has none. */
const struct strings *redist_labels(struct redist *redist, const char *product, struct error *err);
/* The list that has a library's archive of this version for that major. It fails as redist_list does. */
const struct archive_list *redist_list_for(struct redist *redist, const char *product, const char *version,
                                           unsigned major, struct error *err);
/* Fails with ERROR_MISSING if the product has no such release. */
const struct archive_list *redist_list(struct redist *redist, const char *product, const char *label,
                                       struct error *err);

/* A component's archive in a list. Returns 1 if the list has one for that platform and major, and
 * 0 if not. */
int redist_find(const struct redist *redist, const struct archive_list *list,
                const struct component *component, const struct platform *platform,
                const struct cuda_major *major, struct archive_file *file, struct error *err);
/* A component's archives in the folder, known by their names alone; newest first. */
struct archive_files redist_loose_files(const struct redist *redist, const struct component *component,
                                        const struct platform *platform, const struct cuda_major *major);
