/* Which of its failing files an application can do without. */
#include "judge/internal.h"

#include "os/files.h"

bool file_has_working_alternative(const struct judge *self, const struct weighings *files,
                                  const struct weighed *file)
{
    vec_each (other, files)
        if (!other->fails && (file->fails || !other->mismatch) &&
            parts_are_alternatives(self->application, file->check->path, other->check->path))
            return true;
    return false;
}

static bool brings_in(const struct weighed *file, const char *path)
{
    vec_each (module, &file->check->closure.modules)
        if ((*module)->link.image && os_same_file((*module)->link.image->path, path))
            return true;
    return false;
}

/* Open3D's operators for PyTorch link libOpen3D, but so does its main module, which needs no PyTorch. */
static bool works_without(const struct judge *self, const struct weighed *core, const struct weighed *file)
{
    struct strings linkers = part_linkers(self->order->loader, core->check->path);
    vec_each (linker, &linkers) {
        if (brings_in(file, *linker))
            continue;
        struct closure closure = {.plug_in = true};
        struct error ignored;
        bool works = closure_of(self->order->loader, *linker, &closure, &ignored) == 0;
        vec_each (unresolved, &closure.unresolved)
            works = works && unresolved->provider && library_is_cuda(self, unresolved->provider->name);
        if (works)
            return true;
    }
    return false;
}

/* A program that links only one of the builds cannot start without it. */
static bool has_like_linkers(const struct judge *self, const struct weighed *file,
                             const struct weighed *other)
{
    struct strings ours = part_linkers(self->order->loader, file->check->path);
    struct strings theirs = part_linkers(self->order->loader, other->check->path);
    vec_each (linker, &ours) {
        bool paired = false;
        vec_each (like, &theirs)
            paired |= parts_are_alternatives(self->application, *linker, *like);
        if (!paired)
            return false;
    }
    return true;
}

/* torchaudio has libtorio_ffmpeg5.so for libavutil.so.57 and libtorio_ffmpeg6.so for libavutil.so.58, and
 * tries each for an FFmpeg that the machine may have. */
static bool is_one_for_each_version(const struct judge *self, const struct weighings *files,
                                    const struct weighed *file)
{
    vec_each (other, files)
        if (parts_are_alternatives(self->application, file->check->path, other->check->path))
            vec_each (module, &other->check->closure.modules)
                if (parts_are_alternatives(self->application, file->lacks, (*module)->name))
                    return !library_is_cuda(self, file->lacks) &&
                           !library_is_unavailable(self, file->lacks) && has_like_linkers(self, file, other);
    return false;
}

/* onnxruntime's TensorRT provider is such a plug-in: nothing links it, and the CUDA provider beside it does
 * not need TensorRT. */
bool file_is_optional(const struct judge *self, const struct weighings *files, const struct weighed *file)
{
    const char *path = file->check->path;
    bool has_sibling = false;
    vec_each (other, files) {
        if (other == file || !parts_are_siblings(self->application, path, other->check->path))
            continue;
        if (brings_in(other, path))
            return false;
        has_sibling |=
            !other->lacks && (!brings_in(file, other->check->path) || works_without(self, other, file));
    }
    return has_sibling && file->check->closure.plug_in &&
           (is_one_for_each_version(self, files, file) || !part_linkers(self->order->loader, path).count);
}
