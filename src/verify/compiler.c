/* nvcc is proved by using it. Only a real compile shows a clash with the C library's headers. */
#include "base/embedded.h"
#include "devkit/build_env.h"
#include "os/files.h"
#include "verify/internal.h"

#include <string.h>

/* nvcc starts its parts through the shell, with the prefix's path between double quotes. */
#define NVCC_BREAKERS "\"$`\\"

struct build {
    struct arena *arena;
    const struct verify_request *request;
    struct verdict *verdict;
    struct host_compiler compiler;
    const char *folder, *source, *program;
};

/* The first row whose pattern matches nvcc's output names the cause. */
static const struct {
    const char *pattern, *cause, *fix;
} known_failures[] = {
    {"*unsupported *version!*", "this nvcc does not support the host compiler",
     "name one that it supports in CUDAHOSTCXX, or use a newer CUDA"},
    {"*bits/mathcalls*.h(*): error*",
     "glibc's maths headers clash with this CUDA's, whatever the host compiler",
     "use a newer CUDA, or build in a container with an older glibc"},
    {"*bits/*.h(*): error*_Float*", "glibc's headers use types that this nvcc does not know",
     "use a newer CUDA, or name an older g++ in CUDAHOSTCXX"},
    {"*execute*cc1plus*", "the host compiler has no C++ part", "install the g++ that goes with it"},
};

static const char *first_complaint(struct arena *arena, const struct os_result *result)
{
    if (result->ending != OS_EXITED)
        return result->ending == OS_CRASHED ? arena_printf(arena, "it crashed with %s", result->crash)
                                            : "it did not finish in time";
    struct strings lines =
        text_split(arena, arena_printf(arena, "%s\n%s", result->errors, result->output), "\r\n");
    vec_each (line, &lines)
        if (strstr(*line, "error") || strstr(*line, "fatal"))
            /* What follows the '!' of a version check is advice to switch the check off. */
            return text_trim(arena, arena_slice(arena, *line, strcspn(*line, "!")));
    return lines.count ? lines.items[0] : arena_printf(arena, "it ended with status %d", result->status);
}

static void explain(const struct build *build, const struct os_result *result)
{
    struct verdict *verdict = build->verdict;
    const char *all = arena_printf(build->arena, "%s\n%s", result->errors, result->output);
    const char *cause = "a small program did not build";
    if (!os_platform()->windows && strpbrk(build->request->root, NVCC_BREAKERS)) {
        cause = "nvcc cannot work from a path that holds one of " NVCC_BREAKERS;
        verdict->fix = "move the prefix";
    }
    for (size_t i = 0; i < COUNT_OF(known_failures) && !verdict->fix; i++)
        if (text_match(known_failures[i].pattern, all)) {
            cause = known_failures[i].cause;
            verdict->fix = known_failures[i].fix;
        }
    verdict->detail = arena_printf(build->arena, "%s: %s", cause, first_complaint(build->arena, result));
}

static int run_in(const struct build *build, struct environment environment, const char *const *argv,
                  struct os_result *result, struct error *err)
{
    struct os_command command = {.argv = argv};
    environment_apply(build->arena, &environment, &command);

    /* nvcc and the host compiler cannot remove their intermediate files when they are killed. */
    static const char *const temporary[] = {"TMPDIR", "TMP", "TEMP"};
    VEC(struct os_variable) variables = {0};
    for (size_t i = 0; i < command.variable_count; i++)
        *vec_add(build->arena, &variables) = command.variables[i];
    const char *folder =
        os_platform()->windows ? text_replace(build->arena, build->folder, "/", "\\") : build->folder;
    for (size_t i = 0; i < COUNT_OF(temporary); i++)
        *vec_add(build->arena, &variables) = (struct os_variable){.name = temporary[i], .value = folder};
    command.variables = variables.items;
    command.variable_count = variables.count;
    return os_run(build->arena, &command, build->request->seconds, result, err);
}

static bool succeeded(const struct os_result *result)
{
    return result->ending == OS_EXITED && result->status == 0;
}

/* For the GPU's own machine code, as a driver older than nvcc cannot take its PTX. */
static const char *architecture_flag(struct arena *arena, const struct gpu *gpu)
{
    unsigned number = gpu->capability.parts[0] * 10 + gpu->capability.parts[1];
    return arena_printf(arena, "-arch=sm_%u", number);
}

static int compile(const struct build *build, const struct gpu *gpu, struct error *err)
{
    struct arena *arena = build->arena;
    const struct verify_request *request = build->request;
    const char *text = embedded_text("src/verify/assets/trial.cu");
    const char *argv[] = {build->verdict->path,
                          build->source,
                          "-lcuda",
                          "-o",
                          build->program,
                          gpu ? architecture_flag(arena, gpu) : NULL,
                          NULL};
    struct os_result result;
    if (file_create(build->source, text, strlen(text), err) < 0)
        return -1;
    build->verdict->load = OUTCOME_FAILED;
    if (run_in(build, build_environment(arena, request->receipt, request->root, &build->compiler), argv,
               &result, err) < 0)
        return -1;
    if (!succeeded(&result) || os_stat(build->program, NULL) != OS_FILE) {
        explain(build, &result);
        return 0;
    }
    build->verdict->load = OUTCOME_PASSED;
    build->verdict->detail = "compiled and linked a program";
    return 0;
}

static int launch(const struct build *build, struct error *err)
{
    struct verdict *verdict = build->verdict;
    struct os_result result;
    if (run_in(build, environment_of(build->arena, build->request->receipt, build->request->root),
               (const char *[]){build->program, NULL}, &result, err) < 0)
        return -1;
    bool correct = succeeded(&result) && text_starts(result.output, "correct");
    verdict->kernel = correct ? OUTCOME_PASSED : OUTCOME_FAILED;
    verdict->detail = correct ? "compiled a program that is correct on GPU 0"
                              : arena_printf(build->arena, "a program that it compiled failed on GPU 0: %s",
                                             first_complaint(build->arena, &result));
    return 0;
}

/* Not in the prefix, which may be read-only. nvcc keeps its own intermediate files there too. */
static int try_in_scratch_folder(struct build *build, const struct gpu *gpu, struct error *err)
{
    bool windows = os_platform()->windows;
    build->folder =
        path_unique(build->arena, path_join(build->arena, temporary_folder(build->arena), "cudastrap"));
    build->source = path_join(build->arena, build->folder, "trial.cu");
    build->program = path_join(build->arena, build->folder, windows ? "trial.exe" : "trial");
    struct arena deferral = {0};
    os_defer_interrupts(&deferral);
    int status = os_make_folder(build->folder, err);
    if (status == 0) {
        status = compile(build, gpu, err);
        if (status == 0 && gpu && build->verdict->load == OUTCOME_PASSED)
            status = launch(build, err);
        struct error ignored;
        tree_remove(build->folder, &ignored);
    }
    arena_free(&deferral);
    return status;
}

void compiler_check(struct verifier *verifier, bool have_gpu)
{
    struct arena *arena = verifier->arena;
    const struct verify_request *request = verifier->request;
    struct verdict *verdict = &verifier->result->compiler;
    if (!(verdict->path = build_nvcc(arena, request->receipt, request->root)))
        return;
    verdict->name = "nvcc";
    if (verifier->loader.foreign) {
        verdict->detail = arena_printf(arena, "it is for %s", verifier->plan->platform->name);
        return;
    }

    struct build build = {arena, request, verdict, .compiler = host_compiler_choose(arena, request->root)};
    struct error err = {0};
    if (build.compiler.fix) {
        /* With no compiler at all nothing was tried, and ptxas and libdevice still serve JAX. */
        verdict->load = build.compiler.absent ? OUTCOME_SKIPPED : OUTCOME_FAILED;
        verdict->detail = build.compiler.problem;
        verdict->fix = build.compiler.fix;
        if (build.compiler.absent)
            verdict->warning = arena_printf(arena, "nvcc cannot compile yet; %s", verdict->fix);
    } else if (try_in_scratch_folder(&build, have_gpu ? request->host->target.gpus.items : NULL, &err) < 0) {
        verdict->detail = arena_copy(arena, error_cause(&err));
    } else if (build.compiler.problem && verdict->load == OUTCOME_PASSED) {
        verdict->warning = arena_printf(arena, "%s; `run --build` and `env --build` select '%s'",
                                        build.compiler.problem, build.compiler.path);
    }
}
