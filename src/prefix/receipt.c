#include "prefix/receipt.h"

#include "archive/member.h"
#include "os/files.h"

#include <inttypes.h>
#include <string.h>

#define RECEIPT_FORMAT 2
#define LINK_MARK "-> "
/* Where the plan ends and the lists of files begin, as we print it; and how far in that is looked for. */
#define CONTENTS_MARK ",\n\t\"contents\":"
#define HEAD_SIZE (32 * KIB)

/* A file is one string, "SIZE CRC" or "-> TARGET": with thousands of headers, an install feels each JSON
 * node. */
static bool read_stamp(const char *stamp, struct prefix_file *file)
{
    char *end;
    if ((file->link = text_after(stamp, LINK_MARK)))
        return true;
    file->size = strtoull(stamp, &end, 10);
    if (end == stamp || *end != ' ')
        return false;
    file->crc = (uint32_t)strtoul(end, &end, 16);
    return !*end;
}

static int read_files(struct arena *arena, const cJSON *object, struct prefix_files *files, struct error *err)
{
    const cJSON *listed = json_get(object, "files"), *item;
    if (!cJSON_IsObject(listed))
        return error_fail(err, "'files' is missing, or is not an object");
    files->capacity = (size_t)cJSON_GetArraySize(listed);
    files->items = arena_array(arena, struct prefix_file, files->capacity);
    cJSON_ArrayForEach (item, listed) {
        struct prefix_file *file = vec_add(arena, files);
        file->path = item->string;
        if (member_check_name(file->path, err) < 0)
            return -1;
        if (!cJSON_IsString(item) || !read_stamp(item->valuestring, file) ||
            (file->link && !member_follow(arena, file->path, file->link)))
            return error_fail(err, "the entry for '%s' is faulty", file->path);
    }
    return 0;
}

static int read_contents(struct arena *arena, const cJSON *json, struct receipt *receipt, struct error *err)
{
    receipt->contents = arena_array(arena, struct contents, receipt->plan.packages.count);
    vec_each (package, &receipt->plan.packages) {
        const cJSON *entry = json_get(json_get(json, "contents"), package->name);
        struct contents *contents = receipt_contents(receipt, package);
        contents->mtime = (int64_t)json_whole(entry, "mtime");
        if (read_files(arena, entry, &contents->files, err) < 0)
            return error_wrap(err, "in the contents of '%s'", package->name);
    }
    receipt->found = json_strings(arena, json, "found");
    receipt->generator = json_string(json, "generator");
    return read_files(arena, json, &receipt->own, err);
}

static const cJSON *parse_plan(struct arena *arena, const char *text, size_t length, struct receipt *receipt,
                               struct error *err)
{
    const cJSON *json = json_parse(arena, text, length, err);
    receipt->bundle = json_get(json, "bundle");
    receipt->request = json_get(json, "request");
    receipt->set = json_get(json, "set");
    receipt->prepend = json_get(json, "prepend");
    receipt->component_variables = json_get(json, "component_variables");
    if (!json || json_check_format(json, RECEIPT_FORMAT, err) < 0 ||
        plan_from_json(arena, json, &receipt->plan, err) < 0)
        return NULL;
    receipt->plan.carried = carried_absolute(arena, &receipt->plan.carried, receipt->root);
    return json;
}

int receipt_parse(struct arena *arena, const char *path, const char *text, size_t length,
                  struct receipt *receipt, struct error *err)
{
    *receipt = (struct receipt){.root = path_parent(arena, path)};
    const cJSON *json = parse_plan(arena, text, length, receipt, err);
    if (json && read_contents(arena, json, receipt, err) == 0)
        return 0;
    if (!err->hint[0])
        error_advise(err,
                     "restore that file, or name a new folder: with --prefix, or for a bundle with --output");
    return error_wrap(err, "cannot read the receipt '%s'", path);
}

int receipt_read(struct arena *arena, const char *path, struct receipt *receipt, struct error *err)
{
    size_t length;
    const char *text = file_read(arena, path, RECEIPT_LIMIT, &length, err);
    return text ? receipt_parse(arena, path, text, length, receipt, err) : -1;
}

int receipt_read_plan(struct arena *arena, const char *path, struct receipt *receipt, struct error *err)
{
    char head[HEAD_SIZE];
    struct os_file *file = os_open(path, OS_READ, err);
    int64_t length = file ? os_read(file, 0, head, sizeof(head) - 1, err) : -1;
    os_close(file, NULL);
    if (length < 0)
        return -1;
    head[length] = '\0';
    char *end = strstr(head, CONTENTS_MARK);
    *receipt = (struct receipt){.root = path_parent(arena, path)};
    if (end) {
        *end++ = '}';
        if (parse_plan(arena, head, (size_t)(end - head), receipt, err))
            return 0;
    }
    return receipt_read(arena, path, receipt, err);
}

static void add_files(struct arena *arena, cJSON *object, const struct prefix_files *files)
{
    cJSON *listed = cJSON_AddObjectToObject(object, "files");
    vec_each (file, files) {
        const char *stamp = file->link ? arena_printf(arena, LINK_MARK "%s", file->link)
                                       : arena_printf(arena, "%" PRIu64 " %08" PRIx32, file->size, file->crc);
        cJSON_AddItemToObjectCS(listed, file->path, cJSON_CreateStringReference(stamp));
    }
}

char *receipt_print(struct arena *arena, const struct receipt *receipt)
{
    cJSON *json = json_new(arena);
    struct plan stored = receipt->plan;
    stored.carried = carried_relative(arena, &stored.carried, receipt->root);
    cJSON_AddNumberToObject(json, "format", RECEIPT_FORMAT);
    cJSON_AddItemReferenceToObject(json, "bundle", receipt->bundle);
    json_add_borrowed(json, "set", receipt->set);
    json_add_borrowed(json, "prepend", receipt->prepend);
    json_add_borrowed(json, "component_variables", receipt->component_variables);
    json_add_borrowed(json, "request", receipt->request);

    plan_to_json(&stored, json);

    cJSON *all = cJSON_AddObjectToObject(json, "contents");
    vec_each (package, &receipt->plan.packages) {
        const struct contents *contents = receipt_contents(receipt, package);
        cJSON *entry = cJSON_AddObjectToObject(all, package->name);
        cJSON_AddNumberToObject(entry, "mtime", (double)contents->mtime);
        add_files(arena, entry, &contents->files);
    }
    add_files(arena, json, &receipt->own);
    if (receipt->found.count)
        json_add_strings(json, "found", &receipt->found);
    if (receipt->generator)
        json_add_string(json, "generator", receipt->generator);
    return json_print(arena, json);
}

struct contents *receipt_contents(const struct receipt *receipt, const struct package *package)
{
    return &receipt->contents[package - receipt->plan.packages.items];
}

size_t receipt_count_files(const struct receipt *receipt)
{
    size_t count = receipt->own.count;
    for (size_t i = 0; i < receipt->plan.packages.count; i++)
        count += receipt->contents[i].files.count;
    return count;
}

const char *receipt_library_folder(const struct receipt *receipt)
{
    if (!receipt->plan.platform->windows)
        return "lib";
    return receipt->bundle ? "." : "bin";
}

void receipt_add_own(struct arena *arena, struct receipt *receipt, const char *path, const void *bytes,
                     size_t length)
{
    *vec_add(arena, &receipt->own) = (struct prefix_file){
        .path = path, .size = length, .crc = crc32_add(0, bytes, length), .bytes = bytes};
}

void receipt_add_text(struct arena *arena, struct receipt *receipt, const char *path, const char *text)
{
    receipt_add_own(arena, receipt, path, text, strlen(text));
}

void receipt_add_buf(struct arena *arena, struct receipt *receipt, const char *path, struct buf *bytes)
{
    size_t length = bytes->length;
    receipt_add_own(arena, receipt, path, buf_finish(bytes, arena), length);
}

/* Size and time tell two builds of one version apart. */
const char *receipt_generator_mark(struct arena *arena, const struct receipt *receipt)
{
    const char *self = os_self(arena);
    struct os_stat stat = {0};
    if (self)
        os_stat(self, &stat);
    uint32_t crc = crc32_add(crc32_add(0, &stat.size, sizeof(stat.size)), &stat.mtime, sizeof(stat.mtime));
    vec_each (file, &receipt->own) {
        crc = crc32_add(crc, file->path, strlen(file->path));
        crc = file->link ? crc32_add(crc, file->link, strlen(file->link))
                         : crc32_add(crc, &file->crc, sizeof(file->crc));
    }
    return arena_printf(arena, CUDASTRAP_VERSION " %08" PRIx32, crc);
}
