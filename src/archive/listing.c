#include "archive/listing.h"

#include "os/os.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#define READ_SIZE (256 * KIB)
#define ZIP_END_SIZE 22

struct lister {
    struct arena *arena;
    struct archive *archive;
    const struct visitor *visitor;
    struct error *err;
    struct os_file *file;
    uint64_t offset, size;
    bool input_failed;
    uint8_t *packed, *unpacked;
};

static la_ssize_t supply(struct archive *archive, void *context, const void **bytes)
{
    struct lister *self = context;
    int64_t count = os_read(self->file, self->offset, self->packed, READ_SIZE, self->err);
    (void)archive;
    self->input_failed = count < 0;
    self->offset += (uint64_t)MAX_OF(count, 0);
    *bytes = self->packed;
    return (la_ssize_t)count;
}

/* Only a zip's central directory says which members are symlinks. */
static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    struct lister *self = context;
    (void)archive;
    self->offset = (whence == SEEK_SET   ? 0
                    : whence == SEEK_CUR ? self->offset
                                         : self->size) +
                   (uint64_t)offset;
    return (la_int64_t)self->offset;
}

static int library_failed(const struct lister *self)
{
    const char *reason = archive_error_string(self->archive);
    return self->input_failed ? -1
                              : error_set(self->err, ERROR_DAMAGED, "%s", reason ? reason : "it is damaged");
}

static int visit_bytes(struct lister *self)
{
    const struct visitor *visitor = self->visitor;
    uint32_t crc = 0;
    for (la_ssize_t count; (count = archive_read_data(self->archive, self->unpacked, READ_SIZE));) {
        if (count < 0)
            return library_failed(self);
        crc = crc32_add(crc, self->unpacked, (size_t)count);
        if (visitor->write(visitor->context, self->unpacked, (size_t)count, self->err) < 0)
            return -1;
    }
    return visitor->end(visitor->context, crc, self->err);
}

static int visit(struct lister *self, struct archive_entry *entry)
{
    const char *name = archive_entry_pathname(entry), *link = archive_entry_symlink(entry);
    unsigned kind = archive_entry_filetype(entry);
    if (!name)
        return error_set(self->err, ERROR_DAMAGED, "a member's name cannot be read");
    if (kind != AE_IFREG && kind != AE_IFLNK && kind != AE_IFDIR)
        return error_set(self->err, ERROR_DAMAGED, "the member '%s' is neither a file nor a symlink", name);
    struct member member = {
        .name = arena_printf(self->arena, "%s%s", name, kind == AE_IFDIR && !text_ends(name, "/") ? "/" : ""),
        .link = link ? arena_copy(self->arena, link) : NULL,
        .size = (uint64_t)archive_entry_size(entry),
    };
    int choice = self->visitor->begin(self->visitor->context, &member, self->err);
    return choice == MEMBER_TAKE ? visit_bytes(self) : MIN_OF(choice, 0);
}

static bool holds_at(const struct lister *self, uint64_t offset, const char *signature)
{
    char found[4];
    return os_read(self->file, offset, found, sizeof(found), self->err) == sizeof(found) &&
           memcmp(found, signature, sizeof(found)) == 0;
}

/* libarchive passes over a program before a zip's members, and a comment or a signature after them. */
static int check_ends(const struct lister *self)
{
    if ((archive_format(self->archive) & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_ZIP ||
        (holds_at(self, 0, "PK\3\4") && holds_at(self, self->size - ZIP_END_SIZE, "PK\5\6")))
        return 0;
    return error_set(self->err, ERROR_DAMAGED, "it holds a comment, or other bytes that belong to no member");
}

static int visit_all(struct lister *self)
{
    archive_read_support_filter_gzip(self->archive);
    archive_read_support_format_tar(self->archive);
    archive_read_support_format_zip_seekable(self->archive);
    archive_read_set_seek_callback(self->archive, seek);
    if (archive_read_set_options(self->archive, "tar:read_concatenated_archives") != ARCHIVE_OK ||
        archive_read_open(self->archive, self, NULL, supply, NULL) != ARCHIVE_OK)
        return library_failed(self);
    for (;;) {
        struct archive_entry *entry;
        int status = archive_read_next_header(self->archive, &entry);
        if (status == ARCHIVE_EOF)
            return check_ends(self);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) /* a name that is not ASCII gives a warning */
            return library_failed(self);
        if (visit(self, entry) < 0)
            return -1;
    }
}

int listing_read(struct arena *arena, const char *path, const struct visitor *visitor, struct error *err)
{
    struct os_stat stat;
    if (os_stat(path, &stat) != OS_FILE)
        return error_set(err, ERROR_DAMAGED, "it is not a regular file");
    struct lister self = {.arena = arena,
                          .archive = archive_read_new(),
                          .visitor = visitor,
                          .err = err,
                          .file = os_open(path, OS_READ, err),
                          .size = stat.size,
                          .packed = arena_alloc(arena, READ_SIZE),
                          .unpacked = arena_alloc(arena, READ_SIZE)};
    if (!self.archive)
        out_of_memory();
    int status = self.file ? visit_all(&self) : -1;
    archive_read_free(self.archive);
    os_close(self.file, NULL);
    return status;
}
