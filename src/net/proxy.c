#include "net/proxy.h"

#include "net/url.h"
#include "os/os.h"

#include <string.h>

void proxy_find(struct http *http)
{
    struct arena *arena = http->arena;
    if (!os_getenv(arena, "https_proxy") && !os_getenv(arena, "http_proxy") && !os_getenv(arena, "all_proxy"))
        http->system_proxy = os_proxy(arena);
}

/* As Windows does, this leaves loopback out unless the list says "<-loopback>". */
static bool is_bypassed(struct arena *arena, const char *list, const char *host)
{
    struct strings patterns = text_split(arena, list, "; ");
    bool loopback =
        text_equal_nocase(host, "localhost") || text_starts(host, "127.") || text_equal(host, "[::1]");
    if (loopback && !strings_has(&patterns, "<-loopback>"))
        return true;
    vec_each (pattern, &patterns)
        if (text_equal(*pattern, "<local>") ? !strchr(host, '.') : text_match_nocase(*pattern, host))
            return true;
    return false;
}

static const char *system_proxy_for(struct arena *arena, const struct os_proxy *proxy, const char *url,
                                    bool secure)
{
    struct strings servers = text_split(arena, proxy->servers, "; ");
    const char *host = servers.count ? url_host(arena, url) : NULL, *socks = NULL;
    if (!host || is_bypassed(arena, proxy->bypass, host))
        return NULL;
    vec_each (server, &servers) {
        const char *address =
            strchr(*server, '=') ? text_after(*server, secure ? "https=" : "http=") : *server;
        if (address)
            return address;
        socks = socks ? socks : text_after(*server, "socks=");
    }
    return socks && !strstr(socks, "://") ? arena_printf(arena, "socks4://%s", socks) : socks;
}

/* With NTLM and Negotiate, an empty name means whoever is signed in. Basic would send it as it is, and some
 * proxies take that for a wrong password. */
static void offer_windows_sign_in(struct arena *arena, CURL *easy, const char *proxy, bool secure)
{
    proxy = proxy ? proxy : os_getenv(arena, secure ? "https_proxy" : "http_proxy");
    proxy = proxy ? proxy : os_getenv(arena, "all_proxy");
    bool has_login = proxy && strchr(proxy, '@');
    curl_easy_setopt(easy, CURLOPT_PROXYAUTH, has_login ? CURLAUTH_ANY : CURLAUTH_NTLM | CURLAUTH_NEGOTIATE);
    curl_easy_setopt(easy, CURLOPT_PROXYUSERPWD, has_login ? NULL : ":");
}

void proxy_apply(CURL *easy, const struct http *http, const char *url)
{
    struct arena arena = {0};
    bool secure = text_match_nocase("https:*", url);
    const char *proxy = secure ? http->https_proxy : http->http_proxy;
    /* With NULL, libcurl reads the variables. */
    curl_easy_setopt(easy, CURLOPT_PROXY,
                     proxy ? proxy : system_proxy_for(&arena, &http->system_proxy, url, secure));
    bool nearby = http->near_url && text_equal(url_origin(&arena, url), url_origin(&arena, http->near_url));
    curl_easy_setopt(easy, CURLOPT_NOPROXY, proxy && !nearby ? http->no_proxy : NULL);
    if (os_platform()->windows)
        offer_windows_sign_in(&arena, easy, proxy, secure);
    arena_free(&arena);
}
