"""Stand-ins for Visual Studio's folders, for vswhere, and for NVIDIA's archive of MSBuild files."""

import shutil

from redist_archives import archive_of

from .binaries import WINDOWS, compile_c

MSBUILD_FOLDER = "visual_studio_integration/MSBuildExtensions"
# Prints a file that lies beside it: `json`, which CMake asks for, or `paths` if Build Tools would count too.
VSWHERE = r"""
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>
int main(int argc, char **argv)
{
    wchar_t path[4096];
    GetModuleFileNameW(NULL, path, 4000);
    const char *line = GetCommandLineA();
    bool json = strstr(line, "json"), paths = strstr(line, "-products") && strstr(line, "-utf8");
    wcscpy(wcsrchr(path, L'\\'), json ? L"\\json" : L"\\paths");
    FILE *answer = _wfopen(path, L"rb");
    for (int c; (json || paths) && (c = getc(answer)) != EOF;)
        putchar(c);
}
"""
# Wine takes ProgramFiles(x86) from its registry, so this sets it and starts the command in its arguments.
WITH_PROGRAMS = r"""
#include <windows.h>
int main(void)
{
    SetEnvironmentVariableW(L"ProgramFiles(x86)", _wgetenv(L"PROGRAMS"));
    wchar_t *rest = wcsstr(GetCommandLineW(), L"start.exe");
    STARTUPINFOW start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    DWORD status = 99;
    if (CreateProcessW(NULL, wcschr(rest, L' ') + 1, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child) &&
        WaitForSingleObject(child.hProcess, INFINITE) == WAIT_OBJECT_0)
        GetExitCodeProcess(child.hProcess, &status);
    return (int)status;
}
"""
STL_CHECK = '_EMIT_STL_ERROR(STL1002, "Unexpected compiler version, expected CUDA {} or newer.");\n'


def add_toolset(home, version, cuda):
    """Returns the folder of its 64-bit cl.exe. `cuda` is the oldest that its C++ library takes."""
    toolset = home / "VC/Tools/MSVC" / version
    for folder in ("include", "bin/Hostx64/x64", "bin/Hostx86/x86"):
        (toolset / folder).mkdir(parents=True)
    (toolset / "include/yvals_core.h").write_text(STL_CHECK.format(cuda))
    for folder in toolset.glob("bin/*/*"):
        shutil.copy(compile_c("cl.exe", "int main(void) { return 0; }", platform=WINDOWS), folder)
    return toolset / "bin/Hostx64/x64"


def add_visual_studio(cudastrap, year, version, cuda):
    """One that is newer than those added before, with that default toolset. Returns its folder."""
    programs = cudastrap.home / "Programs (x86) of Zoë"
    home, installer = (programs / "Microsoft Visual Studio" / name for name in (year, "Installer"))
    add_toolset(home, version, cuda)
    (home / "VC/Auxiliary/Build").mkdir(parents=True)
    (home / "VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt").write_text(f"{version}\r\n")
    installer.mkdir(exist_ok=True)
    shutil.copy(compile_c("vswhere.exe", VSWHERE, platform=WINDOWS), installer)
    homes = sorted(installer.parent.glob("20*"), reverse=True)
    (installer / "paths").write_text("".join(f"{cudastrap.native(each)}\n" for each in homes))
    cudastrap.env["PROGRAMS"] = programs
    cudastrap.runner[1:] = [str(compile_c("start.exe", WITH_PROGRAMS, platform=WINDOWS))]
    return home


def msbuild_archive(cuda, version):
    minor = cuda.rsplit(".", 1)[0]
    names = [f"CUDA {minor}.{kind}" for kind in ("props", "Version.props", "targets", "xml")]
    members = {
        f"{MSBUILD_FOLDER}/{name}": b"<Project/>" for name in [*names, f"Nvda.Build.CudaTasks.v{minor}.dll"]
    }
    return archive_of("msbuild", cuda, version, WINDOWS.name, members | {"LICENSE": b"a licence"})
