/* Which proxy a request goes through: pip's or uv's, else that of the usual variables, else the system's. For
 * src/net alone. */
#pragma once

#include "net/http.h"

#include <curl/curl.h>

void proxy_find(struct http *http);
void proxy_apply(CURL *easy, const struct http *http, const char *url);
