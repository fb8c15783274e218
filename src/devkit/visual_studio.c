#include "devkit/visual_studio.h"

#include "base/embedded.h"
#include "os/files.h"
#include "os/program.h"

#include <string.h>

#define MSBUILD_FOLDER "extras/visual_studio_integration/MSBuildExtensions"
#define TOOLCHAIN_FILE "share/cudastrap/visual_studio.cmake"
#define VSWHERE_SECONDS 30

/* A toolset is a folder such as VC/Tools/MSVC/14.44.35207. This is its compiler for x86-64. */
#define COMPILER_FOLDER "bin/Hostx64/x64"

struct toolkit {
    struct version cuda;
    unsigned oldest, too_new; /* as _MSC_VER; 0 if its header does not say */
};

/* "" if it cannot be read. */
static const char *text_of(struct arena *arena, const char *folder, const char *name)
{
    struct error ignored;
    const char *text = file_read(arena, path_join(arena, folder, name), MIB, NULL, &ignored);
    return text ? text : "";
}

/* The "12.4" that follows the phrase, or the zeroed version. */
static struct version version_after(struct arena *arena, const char *text, const char *phrase)
{
    const char *found = strstr(text, phrase), *digits = found ? found + strlen(phrase) : "";
    return version_of(arena_slice(arena, digits, strspn(digits, "0123456789.")));
}

static struct toolkit read_toolkit(struct arena *arena, const char *root)
{
    const char *header = text_of(arena, root, "include/crt/host_config.h");
    return (struct toolkit){.cuda =
                                version_after(arena, text_of(arena, root, "version.txt"), "CUDA Version "),
                            .oldest = version_after(arena, header, "#if _MSC_VER < ").parts[0],
                            .too_new = version_after(arena, header, "|| _MSC_VER >= ").parts[0]};
}

/* Toolset 14.44 has _MSC_VER 1944. 0 for a folder that is not named like a toolset. */
static unsigned msc_ver(const char *toolset)
{
    struct version version = version_of(path_name(toolset));
    return version.parts[0] == 14 ? 1900 + version.parts[1] : 0;
}

/* Why the two cannot work together, or NULL. */
static const char *clash(struct arena *arena, const struct toolkit *toolkit, const char *toolset)
{
    unsigned number = msc_ver(toolset);
    if (!number)
        return NULL;
    const char *subject = arena_printf(arena, "the host compiler, MSVC 14.%u,", number % 100);
    struct version needed =
        version_after(arena, text_of(arena, toolset, "include/yvals_core.h"), "expected CUDA ");
    if (number < toolkit->oldest)
        return arena_printf(arena, "%s is too old for this nvcc, which takes 14.%u or later", subject,
                            toolkit->oldest % 100);
    if (toolkit->cuda.count && version_compare_parts(&toolkit->cuda, &needed, 2) < 0)
        return arena_printf(arena, "%s needs CUDA %s or later", subject, version_text(arena, &needed, 2));
    if (toolkit->too_new && number >= toolkit->too_new)
        return arena_printf(arena, "%s is too new for this nvcc, which takes up to 14.%u", subject,
                            (toolkit->too_new - 1) % 100);
    return NULL;
}

/* The default toolset of each Visual Studio that has a C++ compiler, newest first. Without `-products *`,
 * vswhere leaves out the Build Tools. */
static struct strings default_toolsets(struct arena *arena)
{
    struct strings toolsets = {0};
    const char *programs = path_with_slashes(arena, os_getenv(arena, "ProgramFiles(x86)"));
    if (!programs)
        return toolsets;
    const char *argv[] = {path_join(arena, programs, "Microsoft Visual Studio/Installer/vswhere.exe"),
                          "-products",
                          "*",
                          "-requires",
                          "Microsoft.VisualStudio.Component.VC.Tools.x86.x64",
                          "-prerelease",
                          "-sort",
                          "-utf8",
                          "-property",
                          "installationPath",
                          NULL};
    struct os_result result;
    struct error ignored;
    if (os_run(arena, &(struct os_command){.argv = argv}, VSWHERE_SECONDS, &result, &ignored) < 0)
        return toolsets;
    struct strings installations = text_split(arena, path_with_slashes(arena, result.output), "\r\n");
    vec_each (folder, &installations) {
        const char *name = text_of(arena, *folder, "VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt");
        const char *toolset = arena_printf(arena, "%s/VC/Tools/MSVC/%s", *folder, text_trim(arena, name));
        if (folder_has(arena, toolset, COMPILER_FOLDER "/cl.exe"))
            strings_add(arena, &toolsets, toolset);
    }
    return toolsets;
}

/* An older toolset may lie beside a default one. It is not taken unasked: nvcc would run vcvars64.bat, and
 * get the default one's headers. */
static const char *way_out(struct arena *arena, const struct toolkit *toolkit, const struct strings *toolsets)
{
    vec_each (toolset, toolsets) {
        const char *parent = path_parent(arena, *toolset);
        struct strings names = folder_names(arena, parent);
        for (size_t i = names.count; i-- > 0;) {
            const char *other = path_join(arena, parent, names.items[i]);
            unsigned minor = msc_ver(other) % 100;
            if (minor && folder_has(arena, other, COMPILER_FOLDER "/cl.exe") && !clash(arena, toolkit, other))
                return arena_printf(
                    arena, "MSVC 14.%u is installed too: first run 'vcvarsall.bat x64 -vcvars_ver=14.%u'",
                    minor, minor);
        }
    }
    return "choose another CUDA with 'cudastrap install --replace --cuda', or add an MSVC that suits this "
           "one in the "
           "Visual Studio Installer";
}

/* CMake's name for the Visual Studio whose default toolset this is. */
static const char *generator_of(const char *toolset)
{
    static const char *const by_tens[] = {[1] = "Visual Studio 15 2017",
                                          [2] = "Visual Studio 16 2019",
                                          [3] = "Visual Studio 17 2022",
                                          [4] = "Visual Studio 17 2022",
                                          [5] = "Visual Studio 18 2026"};
    size_t tens = msc_ver(toolset) % 100 / 10;
    return tens < COUNT_OF(by_tens) ? by_tens[tens] : NULL;
}

/* Visual Studio's plain "Developer Command Prompt" has the 32-bit compiler on PATH. */
static struct host_compiler judge_on_path(struct arena *arena, const struct toolkit *toolkit,
                                          const char *program)
{
    if (text_match_nocase("*/bin/Host*/x86/cl.exe", program))
        return (struct host_compiler){
            .problem = "the host compiler on PATH is the 32-bit cl.exe",
            .fix = "use Visual Studio's x64 Native Tools Command Prompt, or a plain one"};
    if (!text_match_nocase("*/bin/Host*/x64/cl.exe", program))
        return (struct host_compiler){0};
    const char *toolset =
        path_parent(arena, path_parent(arena, path_parent(arena, path_parent(arena, program))));
    struct host_compiler compiler = {.problem = clash(arena, toolkit, toolset)};
    if (compiler.problem) {
        struct strings toolsets = default_toolsets(arena);
        strings_add_once(arena, &toolsets, toolset);
        compiler.fix = way_out(arena, toolkit, &toolsets);
    }
    return compiler;
}

struct host_compiler visual_studio_compiler(struct arena *arena, const char *root)
{
    struct toolkit toolkit = read_toolkit(arena, root);
    const char *on_path = os_find_program(arena, "cl.exe");
    if (on_path)
        return judge_on_path(arena, &toolkit, on_path);

    struct strings toolsets = default_toolsets(arena);
    if (!toolsets.count)
        return (struct host_compiler){
            .problem = "there is no host compiler: cl.exe is not on PATH, and vswhere finds none",
            .fix = "install Visual Studio, or its Build Tools, with the C++ workload",
            .absent = true};
    struct host_compiler compiler = {.problem = clash(arena, &toolkit, toolsets.items[0])};
    vec_each (toolset, &toolsets)
        if (!clash(arena, &toolkit, *toolset)) {
            compiler.folder = path_join(arena, *toolset, COMPILER_FOLDER);
            compiler.path = path_join(arena, compiler.folder, "cl.exe");
            compiler.generator = compiler.problem ? generator_of(*toolset) : NULL;
            return compiler;
        }
    compiler.fix = way_out(arena, &toolkit, &toolsets);
    return compiler;
}

void visual_studio_add_files(struct arena *arena, const struct catalog *catalog, struct receipt *receipt)
{
    if (receipt->plan.platform->windows && plan_provider(catalog, &receipt->plan, ROLE_COMPILER))
        receipt_add_text(arena, receipt, TOOLCHAIN_FILE,
                         embedded_text("src/devkit/assets/visual_studio.cmake"));
}

/* The variable CMAKE_GENERATOR_TOOLSET would not do in place of the toolchain file. CMake drops it on any -G
 * or -T, both of which Rust's cmake crate gives, and fails on it once a build sets CMAKE_GENERATOR to Ninja.
 */
void visual_studio_add_variables(struct arena *arena, const struct host_compiler *compiler,
                                 struct environment *environment)
{
    const char *toolchain = path_with_slashes(arena, os_getenv(arena, "CMAKE_TOOLCHAIN_FILE"));
    if (!toolchain || text_ends(toolchain, TOOLCHAIN_FILE))
        environment_point(arena, environment, "CMAKE_TOOLCHAIN_FILE", TOOLCHAIN_FILE,
                          folder_has(arena, environment->root, MSBUILD_FOLDER) &&
                              folder_has(arena, environment->root, TOOLCHAIN_FILE));
    if (compiler->generator && !os_getenv(arena, "CMAKE_GENERATOR"))
        environment_set(arena, environment, "CMAKE_GENERATOR", compiler->generator);
    /* PATH, as older toolkits ignore NVCC_CCBIN, and a -ccbin of ours would meet the one that MSBuild gives.
     */
    if (compiler->folder) {
        struct strings folders = {0};
        strings_add(arena, &folders, text_replace(arena, compiler->folder, "/", "\\"));
        environment_put_first(arena, environment, "PATH", &folders);
    }
}
