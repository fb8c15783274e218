/* The proxy in the system's own settings, which only Windows has. */
#pragma once

#include "base/arena.h"

/* A string is NULL where nothing is set. */
struct os_proxy {
    const char *servers; /* "proxy:8080", or "http=proxy:80;https=proxy:443" */
    const char *bypass;  /* "*.corp.example;10.*;<local>" */
    bool has_script;     /* a PAC script chooses the proxy */
};

struct os_proxy os_proxy(struct arena *arena);
