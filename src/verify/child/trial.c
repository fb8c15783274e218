#include "verify/child/trial.h"

#include "host/child/cuda_error.h"
#include "verify/child/checks.h"
#include "verify/child/gpu.h"

#include <string.h>

enum {
    ORDER_NAME,
    ORDER_CHECK,
    ORDER_FUNCTION,
    ORDER_FORM,
    ORDER_PLACE,
    ORDER_MAJOR,
    ORDER_ARCHITECTURE,
    ORDER_INCLUDE,
    ORDER_LENGTH
};

struct strings trial_order_write(struct arena *arena, const struct trial_order *order)
{
    struct strings words = {0};
    strings_add(arena, &words, TRIAL_COMMAND);
    strings_add(arena, &words, order->name);
    strings_add(arena, &words, order->check ? order->check : "");
    strings_add(arena, &words, order->version_function ? order->version_function : "");
    strings_add(arena, &words, arena_printf(arena, "%u", (unsigned)order->version_form));
    strings_add(arena, &words, order->on_gpu ? arena_printf(arena, "%u", order->gpu) : "cpu");
    strings_add(arena, &words, arena_printf(arena, "%u", order->cuda_major));
    strings_add(arena, &words, arena_printf(arena, "%u", order->lowest_architecture));
    strings_add(arena, &words, order->include);
    return words;
}

int trial_order_read(const struct strings *arguments, struct trial_order *order, struct error *err)
{
    if (arguments->count != ORDER_LENGTH ||
        version_of(arguments->items[ORDER_FORM]).parts[0] >= VERSION_FORM_COUNT)
        return error_set(err, ERROR_USAGE, "only cudastrap itself runs '" TRIAL_COMMAND "'");
    const char **words = arguments->items;
    *order = (struct trial_order){
        .name = words[ORDER_NAME],
        .check = words[ORDER_CHECK],
        .version_function = *words[ORDER_FUNCTION] ? words[ORDER_FUNCTION] : NULL,
        .version_form = (enum version_form)version_of(words[ORDER_FORM]).parts[0],
        .on_gpu = !text_equal(words[ORDER_PLACE], "cpu"),
        .gpu = version_of(words[ORDER_PLACE]).parts[0],
        .cuda_major = version_of(words[ORDER_MAJOR]).parts[0],
        .lowest_architecture = version_of(words[ORDER_ARCHITECTURE]).parts[0],
        .include = words[ORDER_INCLUDE],
    };
    return 0;
}

void trial_version(struct trial *trial, const char *format, ...)
{
    char text[64];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    trial->version = version_of(text);
    if (!trial->version.count || !strpbrk(text, "123456789"))
        child_fail(trial->child, NULL, "it reports no version");
    child_tell(trial->child, "note", arena_printf(trial->arena, "version %s", text));
}

const char *trial_skip(struct trial *trial, const char *reason)
{
    child_tell(trial->child, "skipped", reason);
    return NULL;
}

static void tell_mapped(struct child *child)
{
    struct strings paths = os_libraries_loaded(child->arena);
    vec_each (path, &paths)
        child_tell(child, "mapped", *path);
}

static void load(struct trial *trial, const struct check *check)
{
    struct child *child = trial->child;
    struct error err;
    if (api_open(trial->library, child, trial->order->name, &err) < 0) {
        child_tell(child, "unloadable", "");
        child_fail(child, NULL, "%s", error_cause(&err));
        return;
    }
    trial->library->describe = describe_status;
    trial->library->context = trial;
    child_tell(child, "path", os_library_path(trial->arena, trial->library->library));
    if (trial->order->version_function)
        ask_version(trial, trial->order->version_function, trial->order->version_form);
    if (check && check->greet)
        check->greet(trial);
    tell_mapped(child);
}

static void compute(struct trial *trial, const struct check *check)
{
    child_tell(trial->child, "gpu", "");
    gpu_open(trial);
    const char *work = trial->child->failed ? NULL : check->compute(trial);
    if (!trial->child->failed)
        child_tell(trial->child, "kernel", work);
    else if (trial->short_of_memory || trial->child->code == NV_CUDA_ERROR_OUT_OF_MEMORY ||
             trial->child->code == NV_cudaErrorDevicesUnavailable)
        child_tell(trial->child, "busy", "");
    if (trial->short_of_memory)
        child_tell(trial->child, "fix", FREE_THE_GPU);
    tell_mapped(trial->child);
}

void trial_run(struct child *child, const struct trial_order *order)
{
    struct api library = {0}, driver = {0};
    const struct check *check = check_find(order->check);
    struct trial trial = {.order = order,
                          .check = check,
                          .child = child,
                          .arena = child->arena,
                          .library = &library,
                          .driver = &driver};
    if (!text_equal(order->name, TRIAL_DRIVER))
        load(&trial, check);
    if (!child->failed && order->on_gpu && check && check->compute)
        compute(&trial, check);
}
