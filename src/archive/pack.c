#include "archive/pack.h"

#include <archive.h>
#include <archive_entry.h>

#define READ_SIZE (256 * KIB)
/* Much of a CUDA library is compressed already: on cuBLASLt, level 6 takes 60% longer to save 2%. */
#define QUICK_DEFLATE "compression-level=1"

static const struct kind {
    const char *pattern;
    int (*set_format)(struct archive *archive);
    bool deflates, gzip;
} kinds[] = {
    {"*.zip", archive_write_set_format_zip, true, false},
    {"*.tar", archive_write_set_format_pax_restricted, false, false},
    {"*.tar.gz", archive_write_set_format_pax_restricted, true, true},
    {"*.tgz", archive_write_set_format_pax_restricted, true, true},
};

struct writer {
    struct archive *archive;
    struct os_draft *draft;
    struct error *err;
    bool output_failed;
    uint8_t *buffer;
};

static const struct kind *kind_of(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_match_nocase(kinds[i].pattern, path))
            return &kinds[i];
    return NULL;
}

bool pack_can_write(const char *path)
{
    return kind_of(path);
}

static la_ssize_t deliver(struct archive *archive, void *context, const void *bytes, size_t length)
{
    struct writer *writer = context;
    (void)archive;
    writer->output_failed =
        writer->output_failed || os_draft_write(writer->draft, bytes, length, writer->err) < 0;
    return writer->output_failed ? -1 : (la_ssize_t)length;
}

static int library_failed(const struct writer *writer)
{
    const char *reason = archive_error_string(writer->archive);
    return writer->output_failed ? -1 : error_fail(writer->err, "%s", reason ? reason : "libarchive failed");
}

static int write_header(struct writer *writer, const struct pack_member *member)
{
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        out_of_memory();
    archive_entry_set_pathname(entry, member->name);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_perm(entry, member->executable ? 0755 : 0644);
    archive_entry_set_size(entry, (la_int64_t)member->size);
    archive_entry_set_mtime(entry, member->mtime, 0);
    int status = archive_write_header(writer->archive, entry);
    archive_entry_free(entry);
    return status == ARCHIVE_OK ? 0 : library_failed(writer);
}

static int write_bytes(struct writer *writer, const void *bytes, size_t length)
{
    return archive_write_data(writer->archive, bytes, length) == (la_ssize_t)length ? 0
                                                                                    : library_failed(writer);
}

/* libarchive would fill a short member with zeros. */
static int write_file(struct writer *writer, const struct pack_member *member, struct os_file *file)
{
    for (uint64_t at = 0; at < member->size; at += READ_SIZE) {
        size_t length = (size_t)MIN_OF(member->size - at, READ_SIZE);
        int64_t count = os_read(file, at, writer->buffer, length, writer->err);
        if (count >= 0 && (size_t)count < length)
            return error_fail(writer->err, "'%s' changed while it was read", member->path);
        if (count < 0 || write_bytes(writer, writer->buffer, length) < 0)
            return -1;
    }
    return 0;
}

static int write_member(struct writer *writer, const struct pack_member *member)
{
    if (write_header(writer, member) < 0)
        return -1;
    if (!member->path)
        return write_bytes(writer, member->bytes, (size_t)member->size);
    struct os_file *file = os_open(member->path, OS_READ, writer->err);
    int status = file ? write_file(writer, member, file) : -1;
    os_close(file, NULL);
    return status;
}

static int write_all(struct writer *writer, const struct kind *kind, const struct pack_members *members)
{
    if (kind->set_format(writer->archive) != ARCHIVE_OK ||
        (kind->gzip && archive_write_add_filter_gzip(writer->archive) != ARCHIVE_OK) ||
        (kind->deflates && archive_write_set_options(writer->archive, QUICK_DEFLATE) != ARCHIVE_OK) ||
        archive_write_set_bytes_in_last_block(writer->archive, 1) != ARCHIVE_OK ||
        archive_write_open(writer->archive, writer, NULL, deliver, NULL) != ARCHIVE_OK)
        return library_failed(writer);
    vec_each (member, members)
        if (write_member(writer, member) < 0)
            return -1;
    return archive_write_close(writer->archive) == ARCHIVE_OK ? 0 : library_failed(writer);
}

int pack_write(struct arena *arena, const struct pack_members *members, const char *name,
               struct os_draft *draft, struct error *err)
{
    struct writer writer = {
        .archive = archive_write_new(), .draft = draft, .err = err, .buffer = arena_alloc(arena, READ_SIZE)};
    if (!writer.archive)
        out_of_memory();
    int status = write_all(&writer, kind_of(name), members);
    writer.output_failed = true; /* freeing an unfinished archive would write its end */
    archive_write_free(writer.archive);
    return status;
}
