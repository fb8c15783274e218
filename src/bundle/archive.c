#include "bundle/archive.h"

#include "archive/listing.h"
#include "archive/pack.h"
#include "bundle/scratch.h"
#include "os/files.h"

#include <string.h>
#include <time.h>

/* A receipt's files as an archive holds them. Where two packages hold one path, the first stands. */
struct packing {
    struct pack_members members;
    struct map files; /* by path */
};

static void add_files(struct arena *arena, struct packing *packing, const struct prefix_files *files,
                      int64_t mtime)
{
    vec_each (file, files)
        if (!map_add(arena, &packing->files, file->path, file))
            *vec_add(arena, &packing->members) = (struct pack_member){.name = file->path,
                                                                      .path = file->origin,
                                                                      .bytes = file->bytes,
                                                                      .size = file->size,
                                                                      .mtime = mtime,
                                                                      .executable = file->executable};
}

static void add_receipts_files(struct arena *arena, struct packing *packing, const struct receipt *receipt)
{
    add_files(arena, packing, &receipt->own, time(NULL));
    vec_each (package, &receipt->plan.packages) {
        const struct contents *contents = receipt_contents(receipt, package);
        add_files(arena, packing, &contents->files, contents->mtime);
    }
}

/* ---- Whether an archive is ours ---- */

struct audit {
    struct arena *arena;
    struct buf record;
    struct packing listed;
    struct map seen;
    const struct prefix_file *file; /* the one being read, or NULL for the record */
};

#define foreign(err, ...) error_set(err, ERROR_DAMAGED, __VA_ARGS__)

static int begin_member(void *context, const struct member *member, struct error *err)
{
    struct audit *self = context;
    bool first = !map_get(&self->seen, RECEIPT_NAME),
         again = map_add(self->arena, &self->seen, member->name, self);
    if (first && text_equal(member->name, RECEIPT_NAME))
        return MEMBER_TAKE;
    if (first)
        return foreign(err, "it begins with '%s', and a bundle begins with " RECEIPT_NAME, member->name);
    if (again || !(self->file = map_get(&self->listed.files, member->name)))
        return foreign(err, "'%s' was added to it", member->name);
    if (!text_equal(member->link, self->file->link) || (!member->link && member->size != self->file->size))
        return foreign(err, "'%s' was changed in it", member->name);
    return member->link ? MEMBER_SKIP : MEMBER_TAKE;
}

static int take_bytes(void *context, const uint8_t *bytes, size_t length, struct error *err)
{
    struct audit *self = context;
    if (!self->file)
        buf_add(&self->record, bytes, length);
    return self->record.length > RECEIPT_LIMIT ? foreign(err, "its " RECEIPT_NAME " is too large") : 0;
}

/* The record has no checksum of its own, but a field that cudastrap would not write is somebody's work. */
static int check_fields(struct arena *arena, const char *text, const struct receipt *receipt,
                        struct error *err)
{
    const char *printed = receipt_print(arena, receipt);
    const cJSON *found = json_parse(arena, text, strlen(text), err), *field;
    const cJSON *ours = json_parse(arena, printed, strlen(printed), err);
    cJSON_ArrayForEach (field, found)
        if (!json_get(ours, field->string) && !cJSON_IsNull(field))
            return foreign(err, "'%s' was added to its " RECEIPT_NAME, field->string);
    return 0;
}

static int end_member(void *context, uint32_t crc, struct error *err)
{
    struct audit *self = context;
    if (self->file)
        return crc == self->file->crc ? 0 : foreign(err, "'%s' was changed in it", self->file->path);
    struct receipt receipt;
    size_t length = self->record.length;
    const char *text = buf_finish(&self->record, self->arena);
    if (receipt_parse(self->arena, RECEIPT_NAME, text, length, &receipt, err) < 0)
        return -1;
    if (!receipt.bundle)
        return foreign(err, "it holds a prefix");
    add_receipts_files(self->arena, &self->listed, &receipt);
    return check_fields(self->arena, text, &receipt, err);
}

static int audit(struct arena *arena, const char *path, struct error *err)
{
    struct audit self = {.arena = arena};
    const struct visitor visitor = {
        .begin = begin_member, .write = take_bytes, .end = end_member, .context = &self};
    int status = listing_read(arena, path, &visitor, err);
    buf_free(&self.record);
    if (status < 0)
        return -1;
    vec_each (member, &self.listed.members)
        if (!map_get(&self.seen, member->name))
            return foreign(err, "'%s' was taken out of it", member->name);
    return map_get(&self.seen, RECEIPT_NAME) ? 0 : foreign(err, "it holds no " RECEIPT_NAME);
}

int bundle_archive_check(struct bundle_archive *archive, struct error *err)
{
    struct os_stat now = {0};
    if (os_lstat(archive->path, &now) == OS_MISSING ||
        (now.size && now.size == archive->seen.size && now.mtime == archive->seen.mtime))
        return 0;
    if (audit(archive->arena, archive->path, err) == 0) {
        archive->seen = now;
        return 0;
    }
    error_advise(err, "name another file with --output, or remove that one. To ship one archive, bundle into "
                      "the application's folder and pack that");
    return error_wrap(err, "'%s' is in the way, and is not a bundle as cudastrap wrote it", archive->path);
}

/* ---- Writing ---- */

static void sweep_beside(const struct bundle_archive *archive)
{
    struct strings left = temporaries_of(archive->arena, archive->path);
    struct error ignored;
    vec_each (path, &left)
        tree_remove(*path, &ignored);
}

static int write_archive(struct arena *arena, struct bundle_archive *archive, const struct receipt *receipt,
                         struct error *err)
{
    struct packing packing = {0};
    const char *record = receipt_print(arena, receipt);
    *vec_add(arena, &packing.members) = (struct pack_member){
        .name = RECEIPT_NAME, .bytes = record, .size = strlen(record), .mtime = time(NULL)};
    add_receipts_files(arena, &packing, receipt);
    sweep_beside(archive);
    struct os_draft *draft = folder_make(path_parent(arena, archive->path), err) == 0
                                 ? os_draft_new(arena, archive->path, err)
                                 : NULL;
    if (!draft || pack_write(arena, &packing.members, archive->path, draft, err) < 0)
        return error_wrap(err, "cannot write the bundle");
    /* The download and the packing leave time for another file to take the name. */
    return bundle_archive_check(archive, err) < 0 ? -1 : os_draft_publish(draft, archive->path, err);
}

int bundle_archive_write(struct bundle_archive *archive, const struct receipt *receipt, struct error *err)
{
    struct arena arena = {0};
    int status = write_archive(&arena, archive, receipt, err);
    arena_free(&arena);
    return status;
}
