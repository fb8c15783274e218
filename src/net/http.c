#include "net/http.h"

#include "net/ca.h"
#include "net/proxy.h"
#include "net/transfer.h"
#include "net/url.h"
#include "os/os.h"

#include <string.h>

#define MOST_AT_ONCE 32

struct exchange {
    struct transfer transfer; /* first, so that one can be cast to the other */
    struct http_request *request;
    struct curl_slist *headers;
    struct buf body;
    bool overflowed, done;
};

static struct http_login login_in(struct arena *arena, const char *url)
{
    struct http_login login = {.origin = url_origin(arena, url)};
    const char *credentials = url_credentials(arena, url);
    if (!credentials)
        return login;
    size_t length = strcspn(credentials, ":");
    login.user = url_decode(arena, arena_slice(arena, credentials, length));
    login.password = credentials[length] ? url_decode(arena, credentials + length + 1) : NULL;
    return login;
}

const char *http_adopt_url(struct http *http, const char *url, bool named, struct error *err)
{
    struct http_login login = login_in(http->arena, url);
    if (url_has_split_credentials(url)) { /* half of the secret would be looked up as a host */
        error_format(err, ERROR_USAGE, "the address seems to hold a password with a '/', '?' or '#' in it");
        error_advise(err, "write those as %%2F, %%3F and %%23, and an '@' that is part of the path as %%40");
        return NULL;
    }
    if (text_match("*://*:/*@*", url)) { /* the first server would be sent the second's password */
        error_format(err, ERROR_USAGE, "the address holds more than one URL");
        error_advise(err, "name one server");
        return NULL;
    }
    if (!login.origin && strpbrk(url, " \t\n\"'")) {
        error_format(err, ERROR_USAGE, "'%s' is not an http or https URL: it holds a blank or a quote",
                     url_shown_server(http->arena, url));
        error_advise(err, "write the address alone, with no quotes and no comment after it");
        return NULL;
    }
    if (!login.origin || !url_is_http(url)) {
        error_format(err, ERROR_USAGE, "'%s' is not an http or https URL",
                     url_shown_server(http->arena, url));
        error_advise(err,
                     "write it like https://mirror.example/simple; to install from a folder, use --from");
        return NULL;
    }
    login.named = named;
    login.url = url_anonymous(http->arena, url);
    *vec_add(http->arena, &http->logins) = login;
    return login.url;
}

void http_give_login(struct http *http, const char *url, const char *user, const char *password)
{
    *vec_add(http->arena, &http->logins) = (struct http_login){
        .url = url, .origin = url_origin(http->arena, url), .user = user ? user : "", .password = password};
}

struct http_login http_login_for(struct arena *arena, const struct http *http, const char *url)
{
    struct http_login login = login_in(arena, url);
    bool named = false, inside = false;
    vec_each (given, &http->logins)
        if (text_equal(given->origin, login.origin)) {
            named |= given->named;
            if (given->user && (!inside || text_starts(url, given->url))) {
                login = *given;
                inside = text_starts(url, given->url);
            }
        }
    login.named = named;
    const char *host = login.password || !http->netrc.count ? NULL : url_host(arena, url);
    const struct netrc_entry *entry = host ? netrc_find(&http->netrc, host, login.user) : NULL;
    if (host && !entry && named)
        entry = netrc_find(&http->netrc, NULL, login.user);
    if (entry) {
        login.user = login.user ? login.user : entry->user;
        login.password = entry->password;
    }
    return login;
}

int http_forbid(const char *setting, struct error *err)
{
    error_format(err, ERROR_UNREACHABLE, "it is not in the cache, and %s forbids the network", setting);
    return error_hint(err, "run this once with the network, or use --from");
}

int http_start(struct http *http, struct error *err)
{
    if (http->offline)
        return http_forbid(http->offline_reason ? http->offline_reason : "--offline", err);
    if (http->pool)
        return 0;
    if (trust_find(http, err) < 0)
        return -1;
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK)
        return error_fail(err, "cannot start libcurl: %s", curl_easy_strerror(code));
    proxy_find(http);
    http->netrc = netrc_load(http->arena, http->events);
    http->pool = transfer_pool(http->arena);
    return 0;
}

static size_t receive(char *bytes, size_t size, size_t count, void *transfer)
{
    struct exchange *exchange = transfer;
    size_t limit = exchange->request->limit ? exchange->request->limit : 1;
    if (transfer_status(transfer) >= 300)
        return transfer_discard(transfer, size * count);
    exchange->overflowed = exchange->body.length + size * count > limit;
    if (exchange->overflowed)
        return 0;
    buf_add(&exchange->body, bytes, size * count);
    return size * count;
}

static void add_header(struct exchange *exchange, struct arena *arena, const char *name, const char *value)
{
    if (value && !(exchange->headers =
                       curl_slist_append(exchange->headers, arena_printf(arena, "%s: %s", name, value))))
        out_of_memory();
}

static void begin(struct http *http, struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    events_say(http->events, EVENT_DETAIL, "GET %s", url_shown(http->arena, request->url));
    transfer_begin(&exchange->transfer, http, http->pool, request->url, receive);
    add_header(exchange, http->arena, "Accept", request->accept);
    add_header(exchange, http->arena, "If-None-Match", request->etag);
    add_header(exchange, http->arena, "If-Modified-Since", request->etag ? NULL : request->last_modified);
    curl_easy_setopt(exchange->transfer.easy, CURLOPT_HTTPHEADER, exchange->headers);
    if (request->limit)
        curl_easy_setopt(exchange->transfer.easy, CURLOPT_ACCEPT_ENCODING, "gzip");
    else /* HEAD is refused by too many servers */
        curl_easy_setopt(exchange->transfer.easy, CURLOPT_RANGE, "0-0");
}

static const char *keep_header(struct http *http, const struct transfer *transfer, const char *name)
{
    const char *value = transfer_header(transfer, name);
    return value ? arena_copy(http->arena, value) : NULL;
}

static void keep_reply(struct http *http, struct exchange *exchange)
{
    struct http_request *request = exchange->request;
    const struct transfer *transfer = &exchange->transfer;
    struct content_range range;
    request->not_modified = transfer_status(transfer) == 304;
    request->final_url = url_anonymous(http->arena, transfer_final_url(transfer));
    request->content_type = keep_header(http, transfer, "Content-Type");
    request->new_etag = keep_header(http, transfer, "ETag");
    request->new_last_modified = keep_header(http, transfer, "Last-Modified");
    request->cache_control = keep_header(http, transfer, "Cache-Control");
    if (request->limit)
        request->size = exchange->body.length;
    else if (transfer_status(transfer) == 200)
        request->size = transfer_content_length(transfer);
    else
        request->size = transfer_content_range(transfer, &range) ? range.total : 0;
    request->body = buf_finish(&exchange->body, http->arena);
}

static void fail(struct http *http, struct http_request *request, const struct error *cause)
{
    request->error = arena_new(http->arena, struct error);
    *request->error = *cause;
    error_prepend(request->error, "cannot fetch '%s'", url_shown(http->arena, request->url));
}

/* Returns whether the exchange is over, rather than to be tried again. */
static bool conclude(struct http *http, struct exchange *exchange, CURLcode code)
{
    struct http_request *request = exchange->request;
    long status = transfer_status(&exchange->transfer);
    bool unchanged = status == 304 && (request->etag || request->last_modified);
    struct error cause;

    exchange->done = true;
    if (exchange->overflowed && request->limit) {
        error_format(&cause, ERROR_FAILED, "it is larger than the limit of %zu MiB", request->limit / MIB);
        cause.code = CODE_NETWORK;
        fail(http, request, &cause);
    } else if ((code == CURLE_OK || exchange->overflowed) && (status / 100 == 2 || unchanged)) {
        keep_reply(http, exchange);
    } else if (transfer_failed(&exchange->transfer, http, code, &cause)) {
        exchange->done = false;
    } else {
        fail(http, request, &cause);
    }
    transfer_end(&exchange->transfer);
    curl_slist_free_all(exchange->headers);
    exchange->headers = NULL;
    buf_free(&exchange->body);
    return exchange->done;
}

void http_get_all(struct http *http, struct http_request *requests, size_t count)
{
    struct error cause;
    if (count && http_start(http, &cause) < 0) {
        for (size_t i = 0; i < count; i++)
            fail(http, &requests[i], &cause);
        return;
    }
    struct exchange *exchanges = arena_array(http->arena, struct exchange, count);
    for (size_t left = count, running = 0; left;) {
        for (size_t i = 0; i < count && running < MOST_AT_ONCE; i++) {
            struct exchange *exchange = &exchanges[i];
            exchange->request = &requests[i];
            if (!exchange->done && !exchange->transfer.easy && exchange->transfer.retry_at <= os_clock()) {
                begin(http, exchange);
                running++;
            }
        }
        transfer_run(http->pool);
        size_t before = running;
        CURLcode code;
        for (struct transfer *transfer; (transfer = transfer_finished(http->pool, &code)); running--)
            left -= conclude(http, (struct exchange *)transfer, code);
        if (running == before)
            transfer_wait(http->pool, 0.05);
    }
}
