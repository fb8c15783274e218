#include "net/transfer.h"

#include "net/ca.h"
#include "net/proxy.h"
#include "net/url.h"
#include "os/os.h"

#include <string.h>
#include <strings.h>

#define CONNECT_SECONDS 10L
#define LONG_CONNECT_SECONDS 30L
#define STALL_SECONDS 20L
#define LONGEST_TIMEOUT 86400
#define PATIENCE 6
#define MOST_REDIRECTS 10
#define HEADERS_LIMIT (256 * KIB)
#define DISCARD_LIMIT MIB
#define MOST_FAILURES 5
#define MOST_FAILURES_TO_CONNECT 2
#define FIRST_DELAY 0.2
#define LONGEST_RETRY_AFTER 120

static void close_pool(void *pool)
{
    curl_multi_cleanup(pool);
}

CURLM *transfer_pool(struct arena *arena)
{
    CURLM *pool = curl_multi_init();
    if (!pool)
        out_of_memory();
    /* Over HTTP/2 all transfers would share one connection, and its speed limit. */
    curl_multi_setopt(pool, CURLMOPT_PIPELINING, (long)CURLPIPE_NOTHING);
    curl_multi_setopt(pool, CURLMOPT_MAXCONNECTS, 32L);
    arena_defer(arena, close_pool, pool);
    return pool;
}

static void set_login(CURL *easy, const struct http *http, const char *url)
{
    struct arena arena = {0};
    struct http_login login = http_login_for(&arena, http, url);
    curl_easy_setopt(easy, CURLOPT_USERNAME, login.user);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, login.password);
    curl_easy_setopt(easy, CURLOPT_SSLCERT, login.named ? http->client_cert : NULL);
    curl_easy_setopt(easy, CURLOPT_KEYPASSWD, ""); /* or OpenSSL would ask at the terminal */
    arena_free(&arena);
}

/* The first try gives up soon, as a firewall may be dropping everything. The next waits for a mirror that
 * sends nothing until it has fetched the whole file itself. Windows may spend 15 s of any handshake on a
 * revocation list. */
static void set_timeouts(CURL *easy, const struct http *http, bool retried)
{
    long asked = http->timeout > 0 ? (long)MIN_OF(http->timeout + 0.999, LONGEST_TIMEOUT) : 0;
    long connect = retried || os_platform()->windows ? LONG_CONNECT_SECONDS : CONNECT_SECONDS;
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, retried ? MAX_OF(asked, connect) : connect);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME,
                     (asked ? asked : STALL_SECONDS) * (retried ? PATIENCE : 1));
}

/* A status line begins the next reply: a proxy's may have come first. */
static size_t keep_header(char *bytes, size_t size, size_t count, void *context)
{
    struct buf *headers = &((struct transfer *)context)->headers;
    size_t length = size * count;
    if (length > strlen("HTTP/") && memcmp(bytes, "HTTP/", strlen("HTTP/")) == 0)
        buf_clear(headers);
    while (length && (unsigned char)bytes[length - 1] <= ' ')
        length--;
    buf_add(headers, bytes, length);
    buf_putc(headers, '\0');
    return headers->length <= HEADERS_LIMIT ? size * count : 0;
}

static void launch(struct transfer *transfer, CURL *easy, const char *url)
{
    transfer->easy = easy;
    transfer->discarded = 0;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    set_login(easy, transfer->http, url);
    proxy_apply(easy, transfer->http, url);
    trust_apply(easy, transfer->http, transfer->authorities);
    if (!easy || curl_multi_add_handle(transfer->multi, easy) != CURLM_OK)
        out_of_memory();
}

void transfer_begin(struct transfer *transfer, const struct http *http, CURLM *pool, const char *url,
                    curl_write_callback write)
{
    CURL *easy = curl_easy_init();
    if (!easy)
        out_of_memory();
    transfer->http = http;
    transfer->multi = pool;
    transfer->redirects = 0;
    transfer->authorities = transfer->first_authorities = trust_first(http);
    transfer->url = url;
    transfer->reason[0] = '\0';
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, write);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->reason);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "cudastrap/" CUDASTRAP_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, keep_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    set_timeouts(easy, http, transfer->failures > 0);
    launch(transfer, easy, url);
}

void transfer_end(struct transfer *transfer)
{
    if (!transfer->easy)
        return;
    curl_multi_remove_handle(transfer->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    buf_free(&transfer->headers);
    transfer->easy = NULL;
}

size_t transfer_discard(struct transfer *transfer, size_t length)
{
    transfer->discarded += length;
    return transfer->discarded <= DISCARD_LIMIT ? length : 0;
}

void transfer_run(CURLM *pool)
{
    int running;
    if (curl_multi_perform(pool, &running) == CURLM_OUT_OF_MEMORY)
        out_of_memory();
}

static void relaunch(struct transfer *transfer, const char *url)
{
    CURL *next = curl_easy_duphandle(transfer->easy);
    transfer_end(transfer);
    launch(transfer, next, url);
}

/* Returns whether the transfer goes on with other authorities. */
static bool try_other_authorities(struct arena *arena, struct transfer *transfer, CURLcode code)
{
    if (code != CURLE_PEER_FAILED_VERIFICATION ||
        !trust_next(transfer->http, transfer->first_authorities, &transfer->authorities))
        return false;
    relaunch(transfer, arena_copy(arena, transfer_final_url(transfer)));
    return true;
}

/* Returns whether the transfer goes on at another address. Each step is a request of its own: libcurl would
 * judge them all by the first one's scheme, and some of its versions carry credentials to the next host. */
static bool follow(struct arena *arena, struct transfer *transfer, CURLcode *code)
{
    const char *location = transfer_header(transfer, "Location"), *from = transfer_final_url(transfer);
    long status = transfer_status(transfer);
    if (transfer->discarded > DISCARD_LIMIT) /* we hung up on its body, and the headers are whole */
        *code = CURLE_OK;
    if (*code != CURLE_OK || status / 100 != 3 || status == 304 || !location)
        return false;
    const char *to = url_resolve(arena, url_anonymous(arena, from), location);
    if (!to || (text_match_nocase("https:*", from) && !text_match_nocase("https:*", to)))
        *code = CURLE_UNSUPPORTED_PROTOCOL;
    else if (++transfer->redirects > MOST_REDIRECTS)
        *code = CURLE_TOO_MANY_REDIRECTS;
    if (*code != CURLE_OK)
        return false;
    transfer->first_authorities = transfer->authorities;
    relaunch(transfer, to);
    return true;
}

struct transfer *transfer_finished(CURLM *pool, CURLcode *code)
{
    struct arena arena = {0};
    struct transfer *transfer = NULL;
    int left;
    for (const CURLMsg *message; !transfer && (message = curl_multi_info_read(pool, &left));) {
        *code = message->data.result;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&transfer);
        if (try_other_authorities(&arena, transfer, *code) || follow(&arena, transfer, code))
            transfer = NULL;
    }
    arena_free(&arena);
    return transfer;
}

void transfer_wait(CURLM *pool, double seconds)
{
    curl_multi_poll(pool, NULL, 0, (int)(seconds * 1000), NULL);
}

long transfer_status(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

const char *transfer_header(const struct transfer *transfer, const char *name)
{
    const char *line = buf_text(&transfer->headers), *end = line + transfer->headers.length;
    size_t length = strlen(name);
    for (; line < end; line += strlen(line) + 1)
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    return NULL;
}

const char *transfer_final_url(const struct transfer *transfer)
{
    char *url = NULL;
    curl_easy_getinfo(transfer->easy, CURLINFO_EFFECTIVE_URL, &url);
    return url ? url : transfer->url;
}

bool transfer_content_range(const struct transfer *transfer, struct content_range *range)
{
    const char *text = transfer_header(transfer, "Content-Range");
    char *end;
    if (!text || !text_match_nocase("bytes *-*/*", text))
        return false;
    range->first = strtoull(text + strlen("bytes "), &end, 10);
    if (*end != '-')
        return false;
    range->last = strtoull(end + 1, &end, 10);
    if (*end != '/')
        return false;
    range->total = strtoull(end + 1, &end, 10);
    return !*end && range->first <= range->last && range->last < range->total && range->total < INT64_MAX;
}

uint64_t transfer_content_length(const struct transfer *transfer)
{
    curl_off_t length = -1;
    curl_easy_getinfo(transfer->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    return length < 0 ? 0 : (uint64_t)length;
}

/* These two return how many failures in a row to allow. */

static unsigned explain_status(long status, struct error *err)
{
    bool missing = status == 404 || status == 410;
    error_format(err, missing ? ERROR_MISSING : ERROR_FAILED, "the server answered with HTTP status %ld",
                 status);
    if (status == 401)
        error_advise(err, "give credentials in the URL (https://user:password@host/) or in your .netrc file");
    else if (status == 407)
        error_advise(err, "give the proxy's credentials in its address (http://user:password@proxy:port)");
    else if (status == 403)
        err->kind = ERROR_FORBIDDEN;
    bool passing = status == 408 || status == 429 || (status >= 500 && status != 501);
    if (passing)
        error_advise(err, "try again later, or use a mirror");
    return passing ? MOST_FAILURES : 1;
}

static unsigned explain_code(const struct transfer *transfer, CURLcode code, long tunnel, struct error *err)
{
    curl_off_t ready = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_PRETRANSFER_TIME_T, &ready);
    error_format(err, ERROR_FAILED, "%s", transfer->reason[0] ? transfer->reason : curl_easy_strerror(code));
    err->message[strcspn(err->message, "\r\n")] = '\0';
    if (text_starts(err->message, "Unsupported proxy")) { /* libcurl would quote it, password and all */
        error_format(err, ERROR_FAILED, "the proxy setting holds an address that cannot be used");
        error_advise(err,
                     "write it like http://user:password@proxy:port, with %%40 for an '@' in a password");
        return 1;
    }
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
        trust_blame_server(transfer->http, transfer_final_url(transfer), err);
        return 1;
    case CURLE_SSL_CACERT_BADFILE:
        trust_blame_file(transfer->http, transfer->authorities, err);
        return 1;
    case CURLE_SSL_CERTPROBLEM:
        error_advise(err,
                     "the client's certificate must be one PEM file that holds its key, with no password");
        return 1;
    case CURLE_UNSUPPORTED_PROTOCOL:
        error_format(err, ERROR_FAILED, "the server redirects to an address that is not HTTPS");
        return 1;
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_URL_MALFORMAT:
        return 1;
    default:
        break;
    }
    if (tunnel >= 400)
        error_format(err, ERROR_FAILED, "the proxy answered with HTTP status %ld", tunnel);
    if (tunnel == 401) { /* tinyproxy's answer to a wrong password; more tries could lock the account */
        error_advise(err, "check the proxy's credentials (http://user:password@proxy:port)");
        return 1;
    }
    if (ready && transfer_status(transfer)) {
        error_prepend(err, "the download was cut short");
        error_advise(err, "check the connection, and run the command again");
        return MOST_FAILURES;
    }
    err->kind = ERROR_UNREACHABLE;
    error_advise(err, "check the address, the network and the proxy variables (https_proxy, no_proxy)");
    if (code == CURLE_OPERATION_TIMEDOUT && ready)
        error_advise(err, "for a slow mirror, give pip's timeout or PIP_TIMEOUT more seconds");
    else if (transfer->http->system_proxy.has_script && !transfer->http->system_proxy.servers)
        error_advise(
            err, "Windows chooses its proxy by a script, which is not run: name the proxy in https_proxy");
    else if (transfer->http->https_proxy || transfer->http->system_proxy.servers)
        error_advise(err, "check the address, the network and the proxy in the settings of %s",
                     transfer->http->https_proxy ? "pip or uv" : "Windows");
    if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
        code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT)
        return MOST_FAILURES_TO_CONNECT;
    return MOST_FAILURES;
}

bool transfer_failed(struct transfer *transfer, const struct http *http, CURLcode code, struct error *err)
{
    struct arena arena = {0};
    long status = transfer_status(transfer), tunnel = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    status = tunnel == 407 ? tunnel : status;
    bool refused = code == CURLE_HTTP_RETURNED_ERROR || (code == CURLE_OK && status >= 300) || status == 407;
    unsigned allowed =
        refused && status ? explain_status(status, err) : explain_code(transfer, code, tunnel, err);
    bool again = ++transfer->failures < allowed;
    if (err->kind != ERROR_MISSING && code != CURLE_SSL_CACERT_BADFILE && code != CURLE_SSL_CERTPROBLEM)
        err->code = CODE_NETWORK;

    curl_off_t asked = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &asked);
    double delay =
        asked > 0 ? (double)MIN_OF(asked, LONGEST_RETRY_AFTER) : FIRST_DELAY / 2 * (1u << transfer->failures);
    transfer->retry_at = os_clock() + delay;
    if (again)
        events_say(http->events, asked > 2 || code == CURLE_OPERATION_TIMEDOUT ? EVENT_NOTE : EVENT_DETAIL,
                   "%s: %s; trying again in %.1f s", url_shown(&arena, transfer->url), error_cause(err),
                   delay);
    arena_free(&arena);
    return again;
}
