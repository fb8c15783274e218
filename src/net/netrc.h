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

/* Words that it does not know are passed over, so any text is a netrc. */
struct netrc netrc_parse(struct arena *arena, const char *text);
/* Reads the file that NETRC names, or else the one in the home folder. One that cannot be read is a
 * warning, as most servers need no password. */
struct netrc netrc_load(struct arena *arena, const struct events *events);
/* The first entry for the host, or NULL. A NULL `host` asks for the `default`. If `user` is not NULL, entries
 * for other users are passed over. */
const struct netrc_entry *netrc_find(const struct netrc *netrc, const char *host, const char *user);
