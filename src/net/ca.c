#include "net/ca.h"

#include "net/proxy.h"
#include "net/url.h"
#include "os/files.h"

#include <stdatomic.h>
#include <string.h>

#define BUNDLE_LIMIT (16 * MIB)
#define PROBE_SECONDS 10L

struct authorities {
    const char *file, *folder; /* with neither, the system's store */
};

struct trust {
    VEC(struct authorities) sets;
    atomic_uint first;
};

/* A self-contained libcurl knows no bundle, and each family of distributions keeps it elsewhere. */
static const char *system_bundle(void)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                          "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < COUNT_OF(bundles) && !os_platform()->windows; i++)
        if (os_stat(bundles[i], NULL) == OS_FILE)
            return bundles[i];
    return NULL;
}

/* Wine's Schannel accepts every certificate unless it is given a file. If the host's is not there, HTTPS
 * fails. */
static bool is_wine(void)
{
    struct error ignored;
    void *ntdll = os_platform()->windows ? os_library_open("ntdll.dll", &ignored) : NULL;
    return ntdll && os_library_symbol(ntdll, "wine_get_version");
}

static void blame(const struct authorities *set, struct error *err)
{
    const char *path = set->file ? set->file : set->folder;
    error_prepend(err, "cannot use the certificates in '%s'", path ? path : "the system's store");
    error_advise(err, "name a PEM file, saved as UTF-8; 'openssl x509 -inform der' converts a binary one");
}

void trust_blame_file(const struct http *http, unsigned set, struct error *err)
{
    blame(&http->trust->sets.items[set], err);
}

static void add_set(struct http *http, struct authorities set, const char *named_by)
{
    vec_each (known, &http->trust->sets)
        if (text_equal(known->file, set.file) && text_equal(known->folder, set.folder))
            return;
    *vec_add(http->arena, &http->trust->sets) = set;
    events_say(http->events, EVENT_DETAIL, "trusting the certificates of %s", named_by);
}

static int add_named(struct http *http, const char *path, const char *named_by, struct error *err)
{
    if (os_stat(path, NULL) == OS_FOLDER && !os_platform()->windows) {
        add_set(http, (struct authorities){.folder = path}, named_by);
        return 0;
    }
    struct arena arena = {0};
    const char *text = file_read(&arena, path, BUNDLE_LIMIT, NULL, err);
    bool usable = text && text_match("*-----BEGIN *CERTIFICATE-----*-----END *", text);
    if (text && !usable)
        error_format(err, ERROR_FAILED, "it holds no whole PEM certificate");
    arena_free(&arena);
    if (usable) {
        add_set(http, (struct authorities){.file = path}, named_by);
        return 0;
    }
    err->kind = ERROR_FAILED; /* a missing file is not a missing page */
    blame(&(struct authorities){.file = path}, err);
    return error_wrap(err, "%s names a file that is of no use", named_by);
}

/* `path` may be NULL. The other sets may be all that is needed, so a faulty one is no failure. */
static void add_extra(struct http *http, const char *path, const char *named_by)
{
    struct error fault;
    if (path && add_named(http, path, named_by, &fault) < 0)
        events_say(http->events, EVENT_WARNING, "%s, '%s', is not used: %s", named_by, path,
                   error_cause(&fault));
}

int trust_find(struct http *http, struct error *err)
{
    static const char *const variables[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"};
    struct arena *arena = http->arena;
    http->trust = arena_new(arena, struct trust);
    if (http->ca_file)
        return add_named(http, http->ca_file, "--cacert", err);

    /* conda sets SSL_CERT_FILE to its list of public authorities, which is not the user's wish to trust no
     * others. It marks that with a variable of its own. */
    bool condas = os_getenv(arena, "__CONDA_OPENSSL_CERT_FILE_SET");
    for (size_t i = 0; i < COUNT_OF(variables) && !http->trust->sets.count; i++) {
        const char *path = os_getenv(arena, variables[i]);
        if (path && !(condas && text_equal(variables[i], "SSL_CERT_FILE")) &&
            add_named(http, path, variables[i], err) < 0)
            return -1;
    }
    if (!http->trust->sets.count)
        add_set(http,
                (struct authorities){
                    .file = is_wine() ? "Z:/etc/ssl/certs/ca-certificates.crt" : system_bundle(),
                    .folder = os_platform()->windows ? NULL : os_getenv(arena, "SSL_CERT_DIR"),
                },
                "the system");
    add_extra(http, http->extra_ca_file, "pip's cert");
    add_extra(http, condas ? os_getenv(arena, "SSL_CERT_FILE") : NULL, "conda's SSL_CERT_FILE");
    return 0;
}

unsigned trust_first(const struct http *http)
{
    return atomic_load(&http->trust->first);
}

bool trust_next(const struct http *http, unsigned first, unsigned *set)
{
    *set = (*set + 1) % (unsigned)http->trust->sets.count;
    atomic_store(&http->trust->first, *set);
    return *set != first;
}

void trust_apply(CURL *easy, const struct http *http, unsigned set)
{
    const struct authorities *authorities = &http->trust->sets.items[set];
    /* Company networks often block the revocation lists that Windows would otherwise insist on. */
    curl_easy_setopt(easy, CURLOPT_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT);
    curl_easy_setopt(easy, CURLOPT_PROXY_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT);
    curl_easy_setopt(easy, CURLOPT_CAINFO, authorities->file);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, authorities->file);
    if (authorities->folder) {
        curl_easy_setopt(easy, CURLOPT_CAPATH, authorities->folder);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, authorities->folder);
    }
}

/* No TLS library shows libcurl a certificate that it refused, so this shakes hands without the check. The
 * connection is in no pool, has no credentials and carries no request; only the issuer's name is kept. */
static char *issuer_at(struct arena *arena, const struct http *http, const char *url)
{
    CURL *easy = curl_easy_init();
    struct curl_certinfo *chain = NULL;
    char *issuer = NULL;
    if (!easy)
        out_of_memory();
    trust_apply(easy, http, trust_first(http));
    proxy_apply(easy, http, url);
    curl_easy_setopt(easy, CURLOPT_URL, url_origin(arena, url));
    curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(easy, CURLOPT_CERTINFO, 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, PROBE_SECONDS);
    if (curl_easy_perform(easy) == CURLE_OK)
        curl_easy_getinfo(easy, CURLINFO_CERTINFO, &chain);
    for (const struct curl_slist *field = chain && chain->num_of_certs ? chain->certinfo[0] : NULL; field;
         field = field->next)
        if (text_starts(field->data, "Issuer:"))
            issuer = arena_copy(arena, field->data + strlen("Issuer:"));
    curl_easy_cleanup(easy);
    return issuer;
}

void trust_blame_server(const struct http *http, const char *url, struct error *err)
{
    struct arena arena = {0};
    char *issuer = text_match_nocase("https:*", url) ? issuer_at(&arena, http, url) : NULL;
    for (char *c = issuer; c && *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    if (issuer)
        error_format(err, err->kind, "the certificate of %s, issued by '%.300s', is refused: %s",
                     url_origin(&arena, url), issuer, arena_copy(&arena, err->message));
    err->kind = ERROR_UNTRUSTED;
    error_advise(err, "if your network has its own certificate authority, name its file with --cacert");
    arena_free(&arena);
}
