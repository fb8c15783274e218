/* The input is read as a pip.conf. No address in a list holds a blank, and no setting is empty but the proxy.
 */
#include "fuzz.h"

#include "python/pip_config.h"

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    (void)err;
    struct pip_config config = {0};
    pip_config_parse(arena, as_text(arena, bytes, length), "pip.conf", &config);
    struct installer_settings pip = pip_config_settings(arena, &config);
    assert(!pip.index.address || *pip.index.address);
    assert(!pip.cert || *pip.cert);
    vec_each (source, &pip.extra_indexes)
        assert(*source->address && (*source->address == '/' || !strpbrk(source->address, " \t\r\n")));
    vec_each (source, &pip.find_links)
        assert(*source->address && source->flat);
    vec_each (note, &pip.unfollowed)
        touch(*note);
}
