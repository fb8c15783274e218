/* run --fetch: installs each of CUDA's libraries when a running program asks for it.
 * docs/reference/applications.md gives the rules. */
#pragma once

#include "ops/ops.h"

struct fetch_order {
    const char *root;          /* the prefix's absolute path; it need not exist */
    struct request request;    /* the release, the machine and the source; it names nothing */
    struct os_command command; /* with the prefix's variables */
    /* Shows why a library could not be installed. The program goes on without it. */
    void (*show_error)(const struct events *events, const struct error *err);
};

struct fetcher;

/* Gets ready, and changes nothing of the prefix. Fails where programs cannot be watched. */
struct fetcher *ops_fetch_prepare(const struct session *session, const struct fetch_order *order,
                                  struct error *err);
/* Becomes the command. Returns only on failure, as os_exec does. */
int ops_fetch_exec(struct fetcher *fetcher, struct error *err);
