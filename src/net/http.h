/* HTTP: the settings that every request shares, and requests whose replies fit in memory. */
#pragma once

#include "base/error.h"
#include "base/events.h"
#include "net/netrc.h"
#include "os/proxy.h"

struct http_login {
    const char *url, *origin;
    const char *user, *password; /* either may be NULL */
    bool named;
};

/* Fill the first fields and leave the rest zeroed. libcurl is started only when it is needed. */
struct http {
    struct arena *arena;
    const struct events *events;
    const char *ca_file;       /* from the command line: the only authorities to trust */
    const char *extra_ca_file; /* pip's, which adds to those of the usual variables or the system */
    const char *client_cert;   /* a PEM file with its key, which is shown to named servers alone */
    /* NULL leaves it to the usual variables, and then the system. An empty proxy means none. */
    const char *http_proxy, *https_proxy, *no_proxy;
    const char *near_url;       /* a server for which the variable no_proxy counts, in place of that field */
    double timeout;             /* seconds to wait for a silent server at the first try; 0 for the default */
    bool offline;               /* every request fails with ERROR_UNREACHABLE, and no socket is opened */
    const char *offline_reason; /* the setting that asks for that; NULL for --offline */

    struct trust *trust;
    struct os_proxy system_proxy;
    VEC(struct http_login) logins;
    struct netrc netrc;
    void *pool; /* the connections that http_get_all keeps */
};

/* Checks a server's http or https URL, and returns it without its credentials. Those are kept, and from now
 * on go to its origin alone. If the user `named` it, unlike a default or a lock file's, it also gets netrc's
 * `default`. */
const char *http_adopt_url(struct http *http, const char *url, bool named, struct error *err);
/* Keeps credentials that were given apart from a server's URL. */
void http_give_login(struct http *http, const char *url, const char *user, const char *password);
/* What to send to a URL: the credentials given for its origin or in itself, completed from netrc. Where two
 * indexes share an origin, each gets its own. */
struct http_login http_login_for(struct arena *arena, const struct http *http, const char *url);

/* Fails with ERROR_UNREACHABLE, naming the setting that forbids the network. */
int http_forbid(const char *setting, struct error *err);
/* Must precede any download. It is not for worker threads; after it, they may share the settings. */
int http_start(struct http *http, struct error *err);

struct http_request {
    const char *url;
    const char *accept, *etag, *last_modified; /* each may be NULL; the last two make it conditional */
    size_t limit;                              /* of the body, in bytes; 0 asks only for the size */

    struct error *error; /* NULL on success. ERROR_MISSING stands for a page that is not there */
    bool not_modified;
    const char *final_url, *content_type, *new_etag, *new_last_modified, *cache_control;
    const char *body; /* NUL-terminated */
    uint64_t size;    /* of the body, or of the file when only that was asked; 0 if the server does not say */
};

/* Makes all the requests at once, with retries. What it fills in lives in the settings' arena. */
void http_get_all(struct http *http, struct http_request *requests, size_t count);
