/* What the user has told a Python installer, pip or uv, about where packages are and how to reach them. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define UNFOLLOWED_TRUST                                                                                     \
    "%s is not followed: certificates are always checked, and --cacert names an authority"
#define UNFOLLOWED_KEYRING "%s is not followed: passwords come from the index's URL or from .netrc"

/* A place that has wheels. */
struct wheel_source {
    const char *address;         /* a URL, which may hold secrets, or a path */
    bool flat;                   /* one page or folder for all projects, as find-links names */
    bool forbids_what_it_lacks;  /* its 403 is known to stand for 404 */
    const char *user, *password; /* given apart from the address; may be NULL */
    const char *setting;         /* what names it, as "PIP_INDEX_URL"; NULL for a default or our own option */
    const char *project_file;    /* the project's file that names it; NULL if the user's own settings do */
};

struct wheel_sources {
    struct wheel_source *items;
    size_t count, capacity;
};

/* A string is NULL where nothing is set. */
struct installer_settings {
    struct wheel_source index; /* in place of PyPI */
    struct wheel_sources extra_indexes, find_links;
    bool best_match;      /* uv alone: look on every index, and not only on the first that has a project */
    const char *no_index; /* the setting that turns the indexes off, as "PIP_NO_INDEX" */
    const char *offline;  /* the same for one that forbids the network altogether */

    const char *http_proxy, *https_proxy; /* empty for none, whatever the variables say */
    const char *no_proxy, *cert, *client_cert;
    double timeout;            /* in seconds; 0 if it is not set */
    struct strings unfollowed; /* a sentence for each setting that we see and do not follow */
};

/* The text of a configuration file: "" if there is no such file, and NULL on failure. */
const char *installer_read_file(struct arena *arena, const char *path, struct error *err);
/* Whether the value of a switch is one of the words that both installers take for yes. */
bool installer_says_yes(struct arena *arena, const char *value);
/* For a switch that forbids the network. A value that is not plainly no, such as "true # air gap", stops the
 * installer too. */
bool installer_forbids(struct arena *arena, const char *value);
/* Whether Windows might open the path on another machine, as it does //server/share. */
bool path_is_share(const char *path);
/* Asks the installed pip, or else uv, for its default index. NULL if there is neither. */
const char *installer_default_index(struct arena *arena);
