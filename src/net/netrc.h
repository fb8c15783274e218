/* The user's netrc file. libcurl's own reader sends the `default` entry to every host. */
#pragma once

#include "base/events.h"
#include "base/text.h"

struct netrc_entry {
    const char *host;            /* NULL for `default` */
    const char *user, *password; /* either may be NULL */
};

struct netrc {
    struct netrc_entry *items;
    size_t count, capacity;
};

/* Reads the file that NETRC names, or else the one in the home folder. One that cannot be read is a
 * warning, as most servers need no password. */
struct netrc netrc_load(struct arena *arena, const struct events *events);
/* The first entry for the host, or for NULL the `default`, that does not name another user than `user`,
 * which may be NULL. NULL if there is none. */
const struct netrc_entry *netrc_find(const struct netrc *netrc, const char *host, const char *user);
