/* pip's settings, from its files and variables. */
#pragma once

#include "python/installer.h"

enum pip_key {
    PIP_INDEX_URL,
    PIP_EXTRA_INDEX_URL,
    PIP_FIND_LINKS,
    PIP_NO_INDEX,
    PIP_PROXY,
    PIP_NO_PROXY_ENV,
    PIP_CERT,
    PIP_CLIENT_CERT,
    PIP_TIMEOUT,
    PIP_TRUSTED_HOST,
    PIP_KEYRING_PROVIDER,
    PIP_KEY_COUNT,
};

/* A later section beats an earlier one, whichever file each is in. */
enum pip_section { PIP_GLOBAL, PIP_INSTALL, PIP_VARIABLES, PIP_SECTION_COUNT };

/* A zeroed one holds nothing. */
struct pip_config {
    struct pip_value {
        const char *text;
        const char *origin; /* for messages: "PIP_NO_INDEX", or "no-index in '/etc/pip.conf'" */
    } values[PIP_SECTION_COUNT][PIP_KEY_COUNT];
};

/* Lays a file's text over what the files before it gave. Lines that it does not know are passed over. */
void pip_config_parse(struct arena *arena, const char *text, const char *path, struct pip_config *config);
struct installer_settings pip_config_settings(struct arena *arena, const struct pip_config *config);
/* Runs nothing. If a file cannot be read it fails, and gives what the rest say. */
int pip_config_load(struct arena *arena, struct installer_settings *pip, struct error *err);
