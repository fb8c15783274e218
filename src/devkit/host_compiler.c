#include "devkit/host_compiler.h"

#include "base/version.h"
#include "devkit/visual_studio.h"
#include "os/files.h"
#include "os/program.h"

#include <string.h>

#define OLDEST_SOUGHT 7 /* the first gcc with C++17 */
#define ANSWER_SECONDS 10

/* 0 if the compiler, which may be NULL, does not say. */
static unsigned major_version(struct arena *arena, const char *compiler)
{
    struct os_command command = {.argv = (const char *[]){compiler, "-dumpversion", NULL}};
    struct os_result result;
    struct error ignored;
    if (!compiler || os_run(arena, &command, ANSWER_SECONDS, &result, &ignored) < 0)
        return 0;
    return (unsigned)strtoul(result.output, NULL, 10);
}

/* The toolkit states its own limits, in the text of its #error lines. 0 if the phrase is not there. */
static unsigned number_after(const char *header, const char *phrase)
{
    const char *found = header ? strstr(header, phrase) : NULL;
    return found ? (unsigned)strtoul(found + strlen(phrase), NULL, 10) : 0;
}

static bool settled_by_flags(struct arena *arena)
{
    static const char *const variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};
    static const char *const options[] = {"*-ccbin*", "*-compiler-bindir*", "*-allow-unsupported-compiler*"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *flags = os_getenv(arena, variables[i]);
        for (size_t j = 0; flags && j < COUNT_OF(options); j++)
            if (text_match(options[j], flags))
                return true;
    }
    return false;
}

/* Under the names that Debian, Arch, SUSE and Red Hat give to a compiler beside the default one. */
static const char *find_versioned(struct arena *arena, const char *name, unsigned newest)
{
    for (unsigned major = newest; major >= OLDEST_SOUGHT; major--) {
        const char *path = os_find_program(arena, arena_printf(arena, "%s-%u", name, major));
        const char *toolset = arena_printf(arena, "/opt/rh/gcc-toolset-%u/root/usr/bin/%s", major, name);
        if (path)
            return path;
        if (os_stat(toolset, NULL) == OS_FILE)
            return toolset;
    }
    return NULL;
}

static const char *find_clang(struct arena *arena, unsigned too_new)
{
    const char *path = os_find_program(arena, "clang++");
    unsigned major = major_version(arena, path);
    return major && major < too_new ? path : find_versioned(arena, "clang++", too_new - 1);
}

static struct host_compiler choose_for_linux(struct arena *arena, const char *root)
{
    struct error ignored;
    const char *header =
        file_read(arena, path_join(arena, root, "include/crt/host_config.h"), MIB, NULL, &ignored);
    unsigned newest_gcc = number_after(header, "gcc versions later than ");
    unsigned too_new_clang = number_after(header, "clang version must be less than ");
    /* nvcc compiles with `gcc`, which knows C++ only where g++ is installed. */
    unsigned gcc = os_find_program(arena, "g++") ? major_version(arena, os_find_program(arena, "gcc")) : 0;
    if (gcc && (gcc <= newest_gcc || !newest_gcc))
        return (struct host_compiler){0};

    struct host_compiler compiler = {.path = find_versioned(arena, "g++", newest_gcc), .absent = !gcc};
    if (!compiler.path && too_new_clang)
        compiler.path = find_clang(arena, too_new_clang);
    compiler.problem = gcc ? arena_printf(arena, "the host compiler, gcc %u, is too new for this nvcc", gcc)
                           : "there is no host compiler: g++ is not on PATH";
    if (!compiler.path)
        compiler.fix =
            newest_gcc ? arena_printf(arena, "install g++ %u or older", newest_gcc) : "install g++";
    return compiler;
}

struct host_compiler host_compiler_choose(struct arena *arena, const char *root)
{
    const char *named = os_getenv(arena, "NVCC_CCBIN");
    if (!named)
        named = os_getenv(arena, "CUDAHOSTCXX");
    if (named || settled_by_flags(arena))
        return (struct host_compiler){.path = named};
    return os_platform()->windows ? visual_studio_compiler(arena, root) : choose_for_linux(arena, root);
}
