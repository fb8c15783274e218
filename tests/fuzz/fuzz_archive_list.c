/* The input is read as one of NVIDIA's archive lists, and as the page that links to them. Whatever it says,
 * an archive has a version, a sound digest or none, and a path that stays inside a mirror's folder. */
#include "fuzz.h"

#include "base/sha256.h"
#include "net/url.h"
#include "source/redist.h"

static void check(const struct archive_file *file)
{
    assert(version_of(file->version).count);
    assert(!file->sha256 || sha256_is_hex(file->sha256));
    assert(*file->name && !strpbrk(file->name, "/\\"));
    assert(!strstr(file->path, "/../") && !strpbrk(file->path, "\\:"));
    assert(!file->url || text_starts(file->url, "https://mirror.example/"));
}

static void fuzz(struct arena *arena, const uint8_t *bytes, size_t length, struct error *err)
{
    const struct redist redist = {.arena = arena};
    struct archive_list list = {.url = "https://mirror.example/cuda/redist/redistrib_12.9.1.json",
                                .text = as_text(arena, bytes, length)};
    struct strings names = redist_linked_names(arena, list.text), labels = redist_labels_among(arena, &names);
    vec_each (label, &labels)
        assert(redist_label_parse(*label).version.count);

    if (!(list.json = json_parse(arena, list.text, length, err)))
        return;
    vec_each (major, &built_in_catalog()->majors)
        vec_each (component, &major->components)
            for (size_t i = 0; i < PLATFORM_COUNT && component->archive_product; i++) {
                struct archive_file file;
                if (redist_find(&redist, &list, component, &platforms[i], major, &file, err) > 0)
                    check(&file);
            }
}
