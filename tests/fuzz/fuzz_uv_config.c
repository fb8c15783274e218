/* The input is read as a project's uv.toml and pyproject.toml. Neither may name a proxy, nor pass a server
 * off as the user's own. */
#include "fuzz.h"

#include "python/uv_config.h"

static void check(const struct wheel_source *source)
{
    touch(source->address);
    assert(source->address && source->project_file && !source->user && !source->password);
}

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    struct uv_config config = {0};
    const char *text = as_text(arena, bytes, length);
    if (uv_config_parse(arena, text, "/p/uv.toml", true, &config, err) < 0)
        return;
    assert(uv_config_parse(arena, text, "/pyproject.toml", true, &config, err) >= 0);
    struct installer_settings uv = uv_config_settings(arena, &config);
    assert(!uv.http_proxy && !uv.https_proxy && !uv.no_proxy && !uv.client_cert);
    if (uv.index.address)
        check(&uv.index);
    vec_each (source, &uv.extra_indexes)
        check(source);
    vec_each (source, &uv.find_links)
        check(source);
}
