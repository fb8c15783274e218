#include "net/ca.h"

#include "net/url.h"
#include "os/files.h"

#include <string.h>

#define BUNDLE_LIMIT (16 * MIB)
#define PROBE_SECONDS 10L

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

void trust_blame_file(const struct http *http, struct error *err)
{
    const char *path = http->ca_file ? http->ca_file : http->ca_folder;
    error_prepend(err, "cannot use the certificates in '%s'", path ? path : "the system's store");
    error_advise(err, "name a PEM file, saved as UTF-8; 'openssl x509 -inform der' converts a binary one");
}

static int check_named_file(const struct http *http, const char *named_by, struct error *err)
{
    struct arena arena = {0};
    const char *text = file_read(&arena, http->ca_file, BUNDLE_LIMIT, NULL, err);
    bool usable = text && text_match("*-----BEGIN *CERTIFICATE-----*-----END *", text);
    if (text && !usable)
        error_format(err, ERROR_FAILED, "it holds no whole PEM certificate");
    arena_free(&arena);
    if (usable)
        return 0;
    err->kind = ERROR_FAILED; /* a missing file is not a missing page */
    trust_blame_file(http, err);
    return error_wrap(err, "%s names a file that is of no use", named_by);
}

int trust_find(struct http *http, struct error *err)
{
    static const char *const variables[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE",
                                            "PIP_CERT"};
    const char *named_by = "--cacert";
    for (size_t i = 0; i < COUNT_OF(variables) && !http->ca_file; i++) {
        named_by = variables[i];
        http->ca_file = os_getenv(http->arena, named_by);
    }
    if (!http->ca_file && is_wine()) {
        http->ca_file = "Z:/etc/ssl/certs/ca-certificates.crt";
    } else if (!http->ca_file) {
        http->ca_file = system_bundle();
        http->ca_folder = os_getenv(http->arena, "SSL_CERT_DIR");
    } else if (os_stat(http->ca_file, NULL) == OS_FOLDER && !os_platform()->windows) {
        http->ca_folder = http->ca_file;
        http->ca_file = NULL;
    } else {
        return check_named_file(http, named_by, err);
    }
    return 0;
}

void trust_apply(CURL *easy, const struct http *http)
{
    /* Company networks often block the revocation lists that Windows would otherwise insist on. */
    curl_easy_setopt(easy, CURLOPT_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT);
    if (http->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, http->ca_file);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, http->ca_file);
    }
    if (http->ca_folder) {
        curl_easy_setopt(easy, CURLOPT_CAPATH, http->ca_folder);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, http->ca_folder);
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
    trust_apply(easy, http);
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
