"""Finding MSVC, and leading CMake's Visual Studio generators to the prefix. tests/real/test_windows_cmake.py
gives the result to CMake itself."""

import pytest
from support import WINDOWS, component, release
from support.archives import publish
from support.binaries import compile_c
from support.server import status
from support.visual_studio import MSBUILD_FOLDER, add_toolset, add_visual_studio, msbuild_archive

HOST_CONFIG = b"#if _MSC_VER < 1920 || _MSC_VER >= 1950\n#error unsupported\n#endif\n"
# It "compiles" only if cl.exe is on PATH.
NVCC = r"""
#include <process.h>
#include <stdio.h>
int main(int argc, char **argv) { return _spawnlp(_P_WAIT, "cl.exe", "cl", NULL) || !fopen(argv[4], "w"); }
"""


@pytest.fixture
def toolkit(cudastrap, index):
    nvcc = compile_c("nvcc.exe", NVCC, platform=WINDOWS).read_bytes()
    index.add(component("nvcc", "13.0.2", WINDOWS, files={"bin/nvcc.exe": nvcc}))
    index.add(component("crt", "13.0.2", WINDOWS, files={"include/crt/host_config.h": HOST_CONFIG}))
    cudastrap.install("nvcc", "--cuda=13.0.2")


def first_on_path(cudastrap, environment):
    return cudastrap.local(environment["prepend"]["PATH"][0])


@pytest.mark.windows
@pytest.mark.usefixtures("toolkit")
def test_vswhere_leads_nvcc_to_a_compiler_that_suits(cudastrap):
    assert "vswhere finds none; install Visual Studio" in cudastrap("env", "--build").stderr

    home = add_visual_studio(cudastrap, "2022", "14.44.35207", "12.4")
    folder = home / "VC/Tools/MSVC/14.44.35207/bin/Hostx64/x64"
    environment = cudastrap.json("env", "--build")
    assert first_on_path(cudastrap, environment) == folder
    assert "CMAKE_GENERATOR" not in environment["set"]
    assert cudastrap.json("verify")["compiler"]["build"] == "passed"

    add_visual_studio(cudastrap, "2026", "14.50.35717", "12.4")
    environment = cudastrap.json("env", "--build")
    assert first_on_path(cudastrap, environment) == folder
    assert environment["set"]["CMAKE_GENERATOR"] == "Visual Studio 17 2022"
    assert "CMAKE_GENERATOR" not in cudastrap.json("env", "--build", env={"CMAKE_GENERATOR": "Ninja"})["set"]


@pytest.mark.windows
@pytest.mark.usefixtures("toolkit")
@pytest.mark.parametrize(
    ("version", "needs", "problem"),
    [
        ("14.16.27023", "10.1 Update 2", "MSVC 14.16, is too old for this nvcc, which takes 14.20 or later"),
        ("14.50.35717", "12.4", "MSVC 14.50, is too new for this nvcc, which takes up to 14.49"),
        ("14.49.1", "13.2", "MSVC 14.49, needs CUDA 13.2 or later"),
    ],
)
def test_the_limits_of_both_sides_are_told_before_the_build(cudastrap, version, needs, problem):
    home = add_visual_studio(cudastrap, "2022", version, needs)
    compiler = cudastrap.json("verify", status=3)["compiler"]
    assert compiler["build"] == "failed"
    assert problem in compiler["detail"]
    assert "Visual Studio Installer" in compiler["fix"]

    older = add_toolset(home, "14.39.33519", "11.6")
    for path in ({}, {"PATH": home / "VC/Tools/MSVC" / version / "bin/Hostx64/x64"}):
        warning = cudastrap("env", "--build", env=path).stderr
        assert problem in warning
        assert "-vcvars_ver=14.39" in warning
    assert not cudastrap("env", "--build", env={"PATH": older}).stderr


@pytest.mark.windows
@pytest.mark.usefixtures("toolkit")
def test_the_32_bit_prompt_is_told_apart(cudastrap):
    folder = add_toolset(cudastrap.home, "14.44.35207", "12.4").parents[1] / "Hostx86/x86"
    assert "32-bit cl.exe" in cudastrap("env", "--build", env={"PATH": folder}).stderr


def install_for_windows(cudastrap, index):
    index.add(*release("13.0.2", WINDOWS), component("nvcc", "13.0.2", WINDOWS, files={"bin/nvcc.exe": b""}))
    return cudastrap.install("nvcc", "--cuda=13.0.2", "--platform=windows-x86_64")


def test_nvcc_brings_msbuild_and_cmake_is_led_to_it(cudastrap, index):
    def toolchain(**env):
        return cudastrap.json("env", "--build", env=env)["set"].get("CMAKE_TOOLCHAIN_FILE")

    publish(index, {"13.0.2": [msbuild_archive("13.0.2", "13.0.85")]})
    install_for_windows(cudastrap, index)
    assert cudastrap.installed()["msbuild"] == "13.0.85"
    folder = cudastrap.prefix / "extras" / MSBUILD_FOLDER
    assert {"CUDA 13.0.props", "Nvda.Build.CudaTasks.v13.0.dll"} <= {path.name for path in folder.iterdir()}
    path = cudastrap.local(toolchain().replace("\\", "/"))
    assert MSBUILD_FOLDER in path.read_text()
    assert path.parents[2] == cudastrap.prefix
    assert toolchain(CMAKE_TOOLCHAIN_FILE="vcpkg.cmake") is None

    cudastrap("remove", "msbuild")
    assert toolchain() is None


@pytest.mark.linux
@pytest.mark.parametrize("code", [403, 404])
def test_nvcc_is_installed_where_only_wheels_can_be_had(cudastrap, index, code):
    index.fault("/compute/*", status(code))
    assert "warning: leaving out msbuild" in install_for_windows(cudastrap, index).stderr
    assert "nvcc" in cudastrap.installed()
    assert "msbuild" in cudastrap.refuses("msbuild")
