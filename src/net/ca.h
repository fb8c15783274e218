/* Which certificate authorities are trusted. For src/net alone. */
#pragma once

#include "net/http.h"

#include <curl/curl.h>

/* Fills in the settings' authorities. A file that the user named must hold a certificate. */
int trust_find(struct http *http, struct error *err);
void trust_apply(CURL *easy, const struct http *http);

/* These add to an error from libcurl. The first connects once more, to learn who issued the certificate. */
void trust_blame_server(const struct http *http, const char *url, struct error *err);
void trust_blame_file(const struct http *http, struct error *err);
