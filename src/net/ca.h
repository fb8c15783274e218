/* Which certificate authorities are trusted. For src/net alone. */
#pragma once

#include "net/http.h"

#include <curl/curl.h>

/* Finds the sets of authorities, any of which may vouch for a server. Schannel cannot join a file with
 * Windows' store, so they are tried in turn. A file that the user named for us must hold a certificate. */
int trust_find(struct http *http, struct error *err);
/* The set to try first, which is the one that a transfer last turned to. Any thread may call these. */
unsigned trust_first(const struct http *http);
/* After a refusal: moves to the next set, and returns false if that is `first` again. */
bool trust_next(const struct http *http, unsigned first, unsigned *set);
void trust_apply(CURL *easy, const struct http *http, unsigned set);

/* These add to an error from libcurl. The first connects once more, to learn who issued the certificate. */
void trust_blame_server(const struct http *http, const char *url, struct error *err);
void trust_blame_file(const struct http *http, unsigned set, struct error *err);
