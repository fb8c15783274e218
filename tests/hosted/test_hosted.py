"""The `cudastrap` on PATH, with its default servers and this machine's own compiler, as a user would run it.
.github/workflows/real.yml runs this on Windows and Linux. It uses none of the other tests' fixtures,
which need Linux:

    HOSTED_CUDA=13 pytest --noconftest tests/hosted
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

CUDA = os.environ.get("HOSTED_CUDA")
WINDOWS = os.name == "nt"
pytestmark = pytest.mark.skipif(not CUDA, reason="it downloads from NVIDIA; set HOSTED_CUDA to allow that")
only_windows = pytest.mark.skipif(not WINDOWS, reason="for Visual Studio")

PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(hello CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(hello hello.cu)
target_link_libraries(hello CUDA::cublas)
enable_testing()
add_test(NAME hello COMMAND hello)
"""
SOURCE = """
#include <cublas_v2.h>
#include <vector>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
int main() {
    std::vector<int> major(1);
    return cublasGetProperty(MAJOR_VERSION, major.data()) || major[0] != __CUDACC_VER_MAJOR__;
}
"""


def run(folder, *command, **options):
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a project ")
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "hello.cu").write_text(SOURCE)
    run(folder, "cudastrap", "install", "nvcc", "cublas", "--cuda", CUDA, "--gpu", "8.6")
    return folder


def build_and_test(project, out, *options, prompt=()):
    for command in (
        ["cmake", "-S", ".", "-B", out, *options],
        ["cmake", "--build", out, "--config", "Debug"],
        ["ctest", "--test-dir", out, "-C", "Debug", "--no-tests=error", "--output-on-failure"],
    ):
        run(project, *prompt, "cudastrap", "run", "--build", "--gpu", "8.6", "--", *command)


@pytest.mark.parametrize("source", ["wheel", "archive"])
def test_each_source_installs_libraries_that_load(tmp_path, source):
    run(tmp_path, "cudastrap", "install", "cudart", "nvrtc", "curand", "--cuda", CUDA, "--source", source)
    report = json.loads(run(tmp_path, "cudastrap", "verify", "--json"))
    loaded = {library["component"] for library in report["libraries"] if library["load"] == "passed"}
    assert loaded >= {"cudart", "nvrtc", "curand"}


def test_nvcc_finds_the_host_compiler(project):
    assert json.loads(run(project, "cudastrap", "verify", "--json"))["compiler"]["build"] == "passed"


def test_cmake_builds_with_its_default_generator(project):
    build_and_test(project, "out")
    assert bool(list(project.glob("out/hello.vcxproj"))) == WINDOWS


@only_windows
def test_cmake_builds_with_a_toolset_of_the_users_own(project):
    build_and_test(project, "hosted", "-T", "host=x64")


@only_windows
def test_ninja_builds_in_the_developer_prompt(project):
    vswhere = Path(os.environ["PROGRAMFILES(X86)"], "Microsoft Visual Studio/Installer/vswhere.exe")
    home = run(project, vswhere, "-latest", "-products", "*", "-property", "installationPath").strip()
    (project / "native.bat").write_text(f'@call "{home}\\VC\\Auxiliary\\Build\\vcvars64.bat" >nul\n%*\n')
    build_and_test(project, "ninja", "-G", "Ninja", prompt=["cmd", "/c", ".\\native.bat"])
