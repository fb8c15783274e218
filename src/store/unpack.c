#include "store/unpack.h"

#include "archive/tar.h"
#include "archive/zip.h"
#include "store/file_check.h"

#define WORTH_RESERVING MIB

struct unpacker {
    struct arena *arena;
    const struct selection *selection;
    struct entry *entry;
    struct entry_member *member;
    struct os_file *file;
    bool executable;
};

static int take(struct unpacker *self, const struct member *member, struct error *err)
{
    *self->member = (struct entry_member){.name = member->name};
    if (!(self->file = os_open(entry_file(self->arena, self->entry, self->member), OS_CREATE, err)))
        return -1;
    if (member->size >= WORTH_RESERVING)
        os_reserve(self->file, member->size);
    self->executable = false;
    return MEMBER_TAKE;
}

static int begin(void *context, const struct member *member, struct error *err)
{
    struct unpacker *self = context;
    self->member = vec_add(self->arena, &self->entry->members);
    *self->member = (struct entry_member){.name = member->name, .link = member->link};
    if (member->link || !self->selection->wants(self->selection->context, member->name))
        return MEMBER_SKIP;
    return take(self, member, err);
}

/* The entry lists it already, further on than the last. */
static int begin_part(void *context, const struct member *member, struct error *err)
{
    struct unpacker *self = context;
    for (; self->member < self->entry->members.items + self->entry->members.count; self->member++)
        if (text_equal(self->member->name, member->name))
            return take(self, member, err);
    return error_set(err, ERROR_DAMAGED, "its central directory does not list '%s'", member->name);
}

static int write_bytes(void *context, const uint8_t *bytes, size_t length, struct error *err)
{
    struct unpacker *self = context;
    if (!self->member->size)
        self->executable = looks_executable(bytes, length);
    self->member->size += length;
    return os_write(self->file, bytes, length, err);
}

static int end(void *context, uint32_t crc, struct error *err)
{
    struct unpacker *self = context;
    struct os_file *file = self->file;
    self->member->crc = crc;
    self->member->held = true;
    if (os_seal(file, self->entry->mtime, self->executable, err) < 0)
        return -1;
    self->file = NULL;
    return os_close(file, err);
}

int unpack(struct arena *arena, const struct input *input, const struct selection *selection,
           struct entry *entry, struct error *err)
{
    struct unpacker self = {.arena = arena, .selection = selection, .entry = entry};
    struct visitor visitor = {.begin = begin, .write = write_bytes, .end = end, .context = &self};
    int status = text_ends(entry->archive_name, TAR_ENDING) ? tar_read(arena, input, &visitor, err)
                                                            : zip_read(arena, input, &visitor, err);
    os_close(self.file, NULL);
    return status;
}

int unpack_parts(struct arena *arena, const struct input *input, const struct parts *parts,
                 struct entry *entry, struct error *err)
{
    vec_each (member, &parts->listing.members)
        *vec_add(arena, &entry->members) = *member;
    struct unpacker self = {.arena = arena, .entry = entry, .member = entry->members.items};
    struct visitor visitor = {.begin = begin_part, .write = write_bytes, .end = end, .context = &self};
    int status = zip_read_parts(arena, input, parts->wanted.items, parts->wanted.count, &visitor, err);
    os_close(self.file, NULL);
    return status;
}

int save_whole(const struct input *input, const char *path, struct error *err)
{
    struct os_file *file = os_open(path, OS_CREATE, err);
    const uint8_t *bytes;
    int64_t count = file ? 1 : -1;
    while (count > 0 && (count = input->next(input->context, &bytes, err)) > 0)
        if (os_write(file, bytes, (size_t)count, err) < 0)
            count = -1;
    return os_close(file, count < 0 ? NULL : err) < 0 ? -1 : (int)count;
}
