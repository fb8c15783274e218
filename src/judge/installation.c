#include "judge/inventory.h"

const char *place_kind_name(enum place_kind kind)
{
    static const char *const names[] = {[PLACE_FOLDER] = "folder",
                                        [PLACE_PREFIX] = "prefix",
                                        [PLACE_CONDA] = "conda",
                                        [PLACE_PYTHON] = "python"};
    return names[kind];
}

bool cuda_file_is_main(const struct cuda_file *file)
{
    return !file->library->late && !file->library->optional;
}

const struct cuda_file *installation_file(const struct cuda_installation *installation, const char *component)
{
    vec_each (file, &installation->files)
        if (text_equal((*file)->variant->name, component) && cuda_file_is_main(*file))
            return *file;
    return NULL;
}

const struct cuda_header *installation_header(const struct cuda_installation *installation)
{
    vec_each (header, &installation->headers)
        if (header->of_runtime)
            return header;
    return NULL;
}

struct strings installation_lacks(struct arena *arena, const struct cuda_installation *installation)
{
    struct strings lacks = {0};
    if (installation->major && installation->place->kind != PLACE_PREFIX)
        vec_each (name, &installation->major->required)
            if (!installation_file(installation, *name))
                strings_add(arena, &lacks, *name);
    return lacks;
}

struct version cuda_file_release(const struct cuda_file *file)
{

    if (!file->variant->toolkit)
        return (struct version){0};
    return version_of(file->variant->numbered_like_release && file->version ? file->version
                                                                            : file->installation->cuda);
}

/* A file that states no version is only presumed to be of its place's release, so its neighbours know better.
 */
struct version cuda_file_late_release(struct arena *arena, const struct cuda_file *file)
{
    vec_each (other, &file->installation->files)
        if (!file->version && (*other)->library->late &&
            text_equal(file->variant->name, (*other)->variant->name) &&
            text_equal(path_parent(arena, file->path), path_parent(arena, (*other)->path)))
            return (struct version){0};
    return cuda_file_release(file);
}

bool cuda_file_is_required(const struct cuda_file *file)
{
    const struct cuda_major *major = file->installation->major;
    return major && !file->library->optional && strings_has(&major->required, file->variant->name);
}

const char *installation_release(struct arena *arena, const struct cuda_installation *installation)
{
    if (installation->cuda || !installation->major)
        return installation->cuda;
    return arena_printf(arena, "%u", installation->major->number);
}
