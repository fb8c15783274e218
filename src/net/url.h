/* URLs, by libcurl's parser. A function that returns a string gives NULL for a URL that it cannot parse. */
#pragma once

#include "base/text.h"

#define NVIDIA_INDEX "https://pypi.nvidia.com"
#define NVIDIA_ARCHIVES "https://developer.download.nvidia.com/compute"

/* Resolves a link against the page it was on. The result is always http or https. */
const char *url_resolve(struct arena *arena, const char *base, const char *link);
/* "https://host:443": the part that must match for credentials to be sent. */
const char *url_origin(struct arena *arena, const char *url);
const char *url_host(struct arena *arena, const char *url);
/* "user:password", still percent-encoded; NULL if there are none. */
const char *url_credentials(struct arena *arena, const char *url);
/* Whether a raw '/', '?' or '#' has cut the credentials in two, as in https://me:12/34@mirror.example. The
 * sign is a host with no dot, and a likelier one after a later '@'. https://tfs/feed@Local/ has none. */
bool url_has_split_credentials(const char *url);

/* Whether it is on one of the default servers, whose addresses are no secret. */
bool url_is_nvidias(const char *url);
/* Marks a URL whose last part may be a token too, for the functions below. The mark is a fragment, so it is
 * never sent. */
const char *url_mark_private(struct arena *arena, const char *url);
/* The folders in its path that may be secret, as TOKEN and acme in https://host/TOKEN/acme/simple/cublas/.
 * A token cannot be told from a name, so these are all but the last and a few such as "simple". */
struct strings url_private_folders(struct arena *arena, const char *url);
/* For messages, a file or a page as https://host/.../simple/cublas/. Never NULL. */
const char *url_shown(struct arena *arena, const char *url);
/* The same for what a user gave as a server, whose last part may be a token too. It need not be a URL. */
const char *url_shown_server(struct arena *arena, const char *url);

/* The URL without credentials, query or fragment. Its path may still hold a token. Never NULL. */
const char *url_public(struct arena *arena, const char *url);
/* The URL without its credentials. Never NULL. */
const char *url_anonymous(struct arena *arena, const char *url);
/* The last part of the path, percent-decoded once. Never NULL. */
const char *url_file_name(struct arena *arena, const char *url);
char *url_decode(struct arena *arena, const char *text);
const char *url_encode_path(struct arena *arena, const char *path);

bool url_is_http(const char *url);
/* Whether a word was meant as a URL, even a faulty one such as http:/host or user:password@host. */
bool url_resembles(const char *word);
const char *url_from_path(struct arena *arena, const char *absolute_path);
/* NULL unless it is a file: URL. */
const char *url_to_path(struct arena *arena, const char *url);
