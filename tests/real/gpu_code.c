/* Prints what cudastrap's readers find in files, or in the libraries within zips, as one line of JSON each.
 */
#include "catalog/gpu_code.h"
#include "archive/zip_directory.h"
#include "os/os.h"

#include <stdio.h>
#include <string.h>

static struct error err;
static struct catalog catalog;

static void require(bool done)
{
    if (!done) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
}

static void print_shapes(const struct fatbin *code)
{
    static const char *const kinds[] = {"elf", "ptx", "nvvm", "other"};
    vec_each (shape, &code->shapes) {
        printf("%s[%zu", shape == code->shapes.items ? "" : ", ", shape->containers);
        vec_each (entry, &shape->entries)
            printf(", \"%s sm_%u%s\"", kinds[entry->kind], entry->architecture,
                   (char[]){entry->suffix, '\0'});
        printf("]");
    }
}

static void describe(struct arena *arena, const char *name, const uint8_t *bytes, size_t length)
{
    static const char *const ways[] = {"machine code", "PTX",     "unknown",
                                       "PTX too new",  "no code", "no kernels"};
    struct binary binary;
    require(binary_parse(arena, bytes, length, &binary, &err) == 0);
    struct fatbin code = fatbin_read(arena, &binary);
    printf("{\"name\": \"%s\", \"text\": \"%s\", \"unread\": \"%s\", \"stubs\": %zu, \"shapes\": [",
           path_name(name), gpu_code_text(arena, &code), code.unread ? code.unread : "", code.stubs);
    print_shapes(&code);
    printf("], \"ways\": {");
    vec_each (gpu, &catalog.gpus)
        printf("%s\"%s\": \"%s\"", gpu == catalog.gpus.items ? "" : ", ", version_text(arena, gpu, 2),
               ways[gpu_code_fit(&catalog, &code, gpu, &(struct version){0}).way]);
    printf("}, \"with_machine_code\": {");
    vec_each (gpu, &catalog.gpus)
        printf("%s\"%s\": %zu", gpu == catalog.gpus.items ? "" : ", ", version_text(arena, gpu, 2),
               gpu_code_fit(&catalog, &code, gpu, &(struct version){0}).with_machine_code);
    printf("}}\n");
}

static void describe_member(const struct zip_member *member, const uint8_t *bytes)
{
    uint8_t start[4] = {0};
    require(zip_member_peek(member, bytes, start, sizeof(start), &err) >= 0);
    if (memcmp(start, "\177ELF", 4) != 0 && memcmp(start, "MZ", 2) != 0)
        return;
    struct arena arena = {0};
    const uint8_t *content = zip_member_read(&arena, member, bytes, 2048 * MIB, &err);
    require(content);
    describe(&arena, member->entry.name, content, member->entry.sums.size);
    arena_free(&arena);
}

int main(int count, char **paths)
{
    struct arena arena = {0};
    require(catalog_load(&arena, NULL, &catalog, &err) == 0);
    for (int i = 1; i < count; i++) {
        const uint8_t *bytes;
        size_t length;
        struct zip_directory directory = {0};
        require(os_map(&arena, paths[i], &bytes, &length, &err) == 0);
        if (text_ends(paths[i], ".whl"))
            require(zip_directory_read(&arena, bytes, length, &directory, &err) == 0);
        else
            describe(&arena, paths[i], bytes, length);
        vec_each (member, &directory)
            describe_member(member, bytes + member->entry.offset);
    }
    arena_free(&arena);
    return 0;
}
