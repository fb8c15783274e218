/* The input is read as a netrc file. No host may be given another's password, or the default one. */
#include "fuzz.h"

#include "net/netrc.h"

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    (void)err;
    struct netrc netrc = netrc_parse(arena, as_text(arena, bytes, length));
    vec_each (entry, &netrc) {
        touch(entry->password);
        const struct netrc_entry *found = netrc_find(&netrc, entry->host, entry->user);
        assert(found && found <= entry && !found->host == !entry->host);
    }
    const struct netrc_entry *found = netrc_find(&netrc, "a", NULL);
    assert(!found || text_equal_nocase(found->host, "a"));
}
