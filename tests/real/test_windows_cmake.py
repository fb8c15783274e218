"""CMake's own Windows build, under Wine, with stand-ins for Visual Studio. It goes as far as the project
that it asks MSBuild to compile, and that project must name the prefix's files."""

import json
import re
import shutil
import zipfile

import pytest
from support import WINDOWS
from support.binaries import compile_c
from support.visual_studio import add_visual_studio, msbuild_archive

import real_wheels
from redist_archives import site, write

pytestmark = pytest.mark.windows

MSBUILD = '#include <stdio.h>\nint main(void) { puts("\\n  VCTargetsPath=C:\\\\targets"); }'
PROJECT = "cmake_minimum_required(VERSION 3.21)\nproject(example {})\n"


@pytest.fixture(scope="module", params=["3.25.2", "4.5.2"])
def tools(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    for requirement in (f"cmake=={request.param}", "ninja==1.13.2"):
        with zipfile.ZipFile(real_wheels.wheel(requirement, WINDOWS.name)) as wheel:
            wheel.extractall(folder)
    return folder


@pytest.fixture
def configure(cudastrap, index, tools):
    cudastrap.cwd = cudastrap.home / "a project"
    cudastrap.cwd.mkdir()
    index.add(*real_wheels.release("13.0.2", ["nvcc", "nvvm", "crt", "cccl", "cudart"], WINDOWS.name))
    write(index.folder / "site/compute", site({"13.0.2": [msbuild_archive("13.0.2", "13.0.85")]}))
    cudastrap.install("nvcc", "--cuda=13.0.2")

    home = add_visual_studio(cudastrap, "2022", "14.44.35207", "12.4")
    (home / "MSBuild/Current/Bin/amd64").mkdir(parents=True)
    for folder in ("Bin", "Bin/amd64"):
        shutil.copy(compile_c("MSBuild.exe", MSBUILD, platform=WINDOWS), home / "MSBuild/Current" / folder)
    instance = {"installationPath": cudastrap.native(home), "installationVersion": "17.14.1.1"}
    (home.parent / "Installer/json").write_text(json.dumps([instance]))
    cudastrap.env["PATH"] = next(tools.glob("**/ninja.exe")).parent

    def run(language, *options, **how):
        (cudastrap.cwd / "CMakeLists.txt").write_text(PROJECT.format(language))
        cmake = tools / "cmake/data/bin/cmake.exe"
        return cudastrap("run", "--build", "--", cmake, "-S", ".", "-B", "out", *options, **how)

    return run


@pytest.mark.parametrize("options", [[], ["-GVisual Studio 17 2022", "-Thost=x64"]], ids=["stock", "named"])
def test_visual_studio_is_given_the_prefix(cudastrap, configure, options):
    for _ in range(2):
        configure("NONE", *options)
    result = configure("CUDA", *options, status=1)  # as the stand-in compiles nothing
    projects = list(cudastrap.cwd.glob("out/CMakeFiles/*/CompilerIdCUDA/*.vcxproj"))
    assert projects, result.stderr
    text, prefix = projects[0].read_text(), cudastrap.cwd / ".cuda"
    assert cudastrap.local(re.search("<CudaToolkitCustomDir>(.*)<", text)[1]) == prefix
    imported = list(map(cudastrap.local, re.findall(r'<Import Project="(.*CUDA .*)"', text)))
    assert [path.name for path in imported] == ["CUDA 13.0.props", "CUDA 13.0.targets"]
    assert all(path.is_file() and path.is_relative_to(prefix) for path in imported)


def test_without_the_component_cmake_finds_no_toolset(cudastrap, configure):
    cudastrap("remove", "msbuild")
    assert re.search("No CUDA (toolset|Toolkit integration) found", configure("CUDA", status=1).stderr)


@pytest.mark.parametrize("how", ["option", "variable"])
def test_ninja_still_works(cudastrap, configure, how):
    options, env = (["-GNinja"], {}) if how == "option" else ([], {"CMAKE_GENERATOR": "Ninja"})
    assert "Warning" not in configure("NONE", *options, env=env).stderr
    assert (cudastrap.cwd / "out/build.ninja").exists()
