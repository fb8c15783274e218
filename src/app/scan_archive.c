/* The native files inside jars, wheels and other zips. Only the directory of a zip is read, and then the
 * members that may be native, one at a time, so a jar of classes or a zip of pictures costs almost nothing.
 */
#include "app/walk.h"

#include "os/os.h"

#include <string.h>
#include <strings.h>

/* PyTorch's largest library has just under 1 GiB. A larger member is listed as unread. */
#define LARGEST_MEMBER (1024 * MIB)
#define MOST_UNPACKED (8 * (uint64_t)LARGEST_MEMBER)
#define LARGEST_METADATA (16 * MIB)
/* A Spring Boot jar holds jars, and those hold libraries. */
enum { DEEPEST_ZIP = 1 };
/* A Linux program may have any name, so members with no ending are looked at too: the first so many of each
 * zip, as one that has more is a data set. */
enum { MOST_NAMELESS = 1000, HEADERS_SIZE = 1024 };

#define UNPACK "unpack it, and name the folder"

struct archive {
    const char *path, *file; /* they differ for a zip within a zip */
    const struct app_member *outer;
    const uint8_t *bytes;
    unsigned depth;
};

/* This runs for every member of every jar, so it compares endings and matches no patterns. */
static bool has_ending(const char *name, const char *const *endings)
{
    const char *ending = strrchr(name, '.');
    for (; ending && *endings; endings++)
        if (strcasecmp(ending + 1, *endings) == 0)
            return true;
    return false;
}

static bool is_compressed_name(const char *name)
{
    return has_ending(name, (const char *const[]){"gz", "xz", "bz2", "zst", NULL});
}

bool walk_is_native_name(const char *name)
{
    static const char *const endings[] = {"so", "dll", "pyd", "node", "exe", NULL};
    return has_ending(name, endings) || (strstr(name, ".so.") && !is_compressed_name(name));
}

bool walk_is_zip_name(const char *name)
{
    static const char *const endings[] = {"jar", "war", "ear",   "whl", "egg",
                                          "pyz", "pex", "nupkg", "zip", NULL};
    return has_ending(name, endings);
}

bool walk_is_other_archive_name(const char *name)
{
    static const char *const endings[] = {"tar", "tgz", "7z",   "rar",      "deb",
                                          "rpm", "msi", "snap", "squashfs", NULL};
    return has_ending(name, endings) ||
           (is_compressed_name(name) &&
            (strstr(name, ".tar.") || strstr(name, ".so.") || strstr(name, ".dll.")));
}

void walk_add_other_archive(struct walk *walk, const char *path)
{
    walk_add_unread(walk, path, "it is an archive of another kind than zip", UNPACK);
}

static const uint8_t *unpack(struct walk *walk, struct arena *arena, const struct archive *archive,
                             const struct zip_member *member, size_t limit, struct error *err)
{
    if (walk->unpacked > MOST_UNPACKED) {
        error_format(err, ERROR_FAILED, "the archives before it held as much as one command unpacks");
        return NULL;
    }
    const uint8_t *bytes = zip_member_read(arena, member, archive->bytes + member->entry.offset, limit, err);
    walk->unpacked += bytes ? member->entry.sums.size : 0;
    return bytes;
}

static struct app_member *locate(struct arena *arena, const struct archive *archive,
                                 const struct zip_member *member)
{
    struct app_member *found = arena_new(arena, struct app_member);
    *found = (struct app_member){
        .archive = arena_copy(arena, archive->file), .outer = archive->outer, .place = *member};
    found->place.entry.name = arena_copy(arena, member->entry.name);
    return found;
}

/* One of NVIDIA's libraries is known by its name, and is not unpacked. */
static int read_native(struct walk *walk, struct arena *scratch, const struct archive *archive,
                       const struct zip_member *member, const struct platform *platform, struct error *err)
{
    struct arena *arena = walk->search->arena;
    const char *path = path_join(scratch, archive->path, member->entry.name);
    struct binary binary = {.platform = platform, .windows = platform->windows};
    if (!walk_is_nvidias(walk, scratch, path_name(path))) {
        const uint8_t *bytes = unpack(walk, scratch, archive, member, LARGEST_MEMBER, err);
        if (!bytes || binary_parse(scratch, bytes, member->entry.sums.size, &binary, err) < 0)
            return -1;
    }
    struct app_binary *entry = walk_add_binary(walk, path, &binary, true);
    if (entry) {
        struct app_member *found = locate(arena, archive, member);
        if (entry->has_gpu_code)
            found->code = fatbin_read(arena, &binary);
        else if (!binary.tables)
            found->code.unread = "it was not unpacked from its archive";
        entry->member = found;
    }
    const char *packing = binary_packing(&binary);
    return packing ? error_fail(err, "it is %s, whose contents are packed", packing) : 0;
}

static bool read_zip(struct walk *walk, const struct archive *archive, size_t length);

static int read_nested(struct walk *walk, struct arena *scratch, const struct archive *archive,
                       const struct zip_member *member, struct error *err)
{
    if (archive->depth == DEEPEST_ZIP)
        return error_fail(err, "it is an archive within an archive within another");
    struct archive inner = {.path = path_join(scratch, archive->path, member->entry.name),
                            .file = archive->file,
                            .outer = locate(walk->search->arena, archive, member),
                            .bytes = unpack(walk, scratch, archive, member, LARGEST_MEMBER / 2, err),
                            .depth = archive->depth + 1};
    if (!inner.bytes)
        return -1;
    read_zip(walk, &inner, member->entry.sums.size);
    return 0;
}

/* A wheel is read as if it were installed in a site folder that has the wheel's path. */
static int read_metadata(struct walk *walk, const struct archive *archive, const struct zip_member *member,
                         struct error *err)
{
    struct app_scan *search = walk->search;
    const char *path = path_join(search->arena, archive->path, member->entry.name);
    const uint8_t *text = unpack(walk, search->arena, archive, member, LARGEST_METADATA, err);
    if (!text)
        return -1;
    if (!map_add(search->arena, &search->packed_metadata, path, text) && text_ends(path, "/METADATA"))
        strings_add(search->arena, &search->distributions, path_parent(search->arena, path));
    return 0;
}

static bool is_metadata(const struct archive *archive, const char *name)
{
    return text_ends(archive->path, ".whl") && strchr(name, '/') == strrchr(name, '/') &&
           (text_ends(name, ".dist-info/METADATA") || text_ends(name, ".dist-info/RECORD"));
}

/* `platform` is left NULL for a member that is no binary, or is for a machine that we have no CUDA for. */
static int find_platform(struct arena *scratch, const struct archive *archive,
                         const struct zip_member *member, const struct platform **platform, struct error *err)
{
    uint8_t start[HEADERS_SIZE];
    int64_t count = zip_member_peek(member, archive->bytes + member->entry.offset, start, sizeof(start), err);
    if (count < 0)
        return -1;
    struct binary binary;
    struct error ignored; /* the tables lie beyond these bytes, but the machine is named first */
    binary_parse(scratch, start, (size_t)count, &binary, &ignored);
    *platform = binary.platform;
    return 0;
}

struct native {
    const struct zip_member *member;
    const struct platform *platform;
};

struct natives {
    struct native *items;
    size_t count, capacity;
};

static void add_unread_member(struct walk *walk, struct arena *scratch, const struct archive *archive,
                              const struct zip_member *member, const char *reason)
{
    walk_add_unread(walk, path_join(scratch, archive->path, member->entry.name), reason, UNPACK);
}

/* Reads the members that hold others or describe them, and returns the native ones. */
static struct natives sort_members(struct walk *walk, struct arena *arena, const struct archive *archive,
                                   const struct zip_directory *directory)
{
    struct natives natives = {0};
    size_t nameless = 0;
    vec_each (member, directory) {
        struct arena scratch = {0};
        struct error err;
        const char *name = path_name(member->entry.name);
        const struct platform *platform = NULL;
        int status = 0;
        if (!member->entry.sums.size || text_ends(name, ".class"))
            continue;
        if (walk_is_native_name(name))
            status = find_platform(&scratch, archive, member, &platform, &err);
        else if (!strchr(name, '.') && nameless++ < MOST_NAMELESS &&
                 !is_metadata(archive, member->entry.name))
            find_platform(&scratch, archive, member, &platform, &err);
        else if (is_metadata(archive, member->entry.name))
            status = read_metadata(walk, archive, member, &err);
        else if (walk_is_zip_name(name))
            status = read_nested(walk, &scratch, archive, member, &err);
        else if (walk_is_other_archive_name(name) && !text_ends(archive->path, ".whl"))
            status = error_fail(&err, "it is an archive of another kind than zip");
        if (status < 0)
            add_unread_member(walk, &scratch, archive, member, error_cause(&err));
        if (platform)
            *vec_add(arena, &natives) = (struct native){.member = member, .platform = platform};
        arena_free(&scratch);
    }
    return natives;
}

static void read_natives(struct walk *walk, const struct archive *archive, const struct natives *natives,
                         bool preferred)
{
    vec_each (native, natives) {
        struct arena scratch = {0};
        struct error err;
        if ((native->platform == walk->search->platform) == preferred &&
            read_native(walk, &scratch, archive, native->member, native->platform, &err) < 0)
            add_unread_member(walk, &scratch, archive, native->member, error_cause(&err));
        arena_free(&scratch);
    }
}

/* A jar has a build for each platform. The others are unpacked only if ours does not use CUDA. */
static bool read_zip(struct walk *walk, const struct archive *archive, size_t length)
{
    struct arena scratch = {0};
    struct zip_directory directory = {0};
    struct error err;
    bool is_zip = true;
    if (zip_directory_read(&scratch, archive->bytes, length, &directory, &err) == 0) {
        struct natives natives = sort_members(walk, &scratch, archive, &directory);
        size_t before = walk->search->binaries.count;
        read_natives(walk, archive, &natives, true);
        if (walk->search->binaries.count == before)
            read_natives(walk, archive, &natives, false);
    } else if ((is_zip = err.kind != ERROR_UNSUPPORTED)) {
        walk_add_unread(walk, archive->path, error_cause(&err), NULL);
    }
    arena_free(&scratch);
    return is_zip;
}

bool walk_read_zip(struct walk *walk, const char *path, const uint8_t *bytes, size_t length)
{
    return length && read_zip(walk, &(struct archive){.path = path, .file = path, .bytes = bytes}, length);
}

/* ---- Reading one again ---- */

const char *app_member_archive(const struct app_member *member)
{
    return member->archive;
}

static const uint8_t *member_bytes(struct arena *arena, const struct app_member *member, struct error *err)
{
    const uint8_t *zip = NULL;
    size_t length = member->outer ? member->outer->place.entry.sums.size : 0;
    if (member->outer ? !(zip = member_bytes(arena, member->outer, err))
                      : os_map(arena, member->archive, &zip, &length, err) < 0)
        return NULL;
    if (member->place.entry.offset + member->place.extent > length) {
        error_format(err, ERROR_DAMAGED, "'%s' changed while it was being read", member->archive);
        return NULL;
    }
    return zip_member_read(arena, &member->place, zip + member->place.entry.offset, LARGEST_MEMBER, err);
}

int app_binary_open(struct arena *arena, const struct app_binary *entry, struct binary *binary,
                    struct error *err)
{
    if (!entry->member)
        return binary_open(arena, entry->path, binary, err);
    const uint8_t *bytes = member_bytes(arena, entry->member, err);
    return bytes ? binary_parse(arena, bytes, entry->member->place.entry.sums.size, binary, err) : -1;
}

struct fatbin app_binary_code(struct arena *arena, const struct app_binary *entry)
{
    if (entry->member)
        return entry->member->code;
    struct arena scratch = {0};
    struct binary binary;
    struct error ignored;
    struct fatbin code = {.unread = "it can no longer be read"};
    if (binary_open(&scratch, entry->path, &binary, &ignored) == 0)
        code = fatbin_read(arena, &binary);
    arena_free(&scratch);
    return code;
}
