"""The build recipes of docs/reference/recipes.md, read from that page and run on real projects."""

import os
import re
import shutil
import subprocess

import pytest
from support import ROOT

import real_wheels

pytestmark = [pytest.mark.linux, pytest.mark.native]
COMPILER = ["nvcc", "nvvm", "crt", "cccl", "cudart", "culibos", "nvml", "profiler", "nvtx", "curand"]

PROGRAM = r"""
#include <cublas_v2.h>
#ifdef __CUDACC__
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
#endif
int main(void)
{
    int major = 0;
    cublasGetProperty(MAJOR_VERSION, &major);
    return major != 13;
}
"""
MAKEFILE = """
LDFLAGS += -lcublas
check: b.cu
\tnvcc $< -o b $(LDFLAGS)
\t./b
"""
MESON = """
project('example', 'cuda', 'c', 'cpp')
cuda = dependency('cuda', modules: ['cublas'])
test('b', executable('b', 'b.cu', dependencies: cuda))
test('c', executable('c', 'b.c', dependencies: cuda))
"""
CMAKE = """
cmake_minimum_required(VERSION 3.24)
project(example CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(b b.cu)
target_link_libraries(b CUDA::cublas)
# Projects look for NCCL and cuDNN in this way.
find_path(HEADER cublasLt.h REQUIRED)
find_library(LIBRARY cublasLt REQUIRED)
enable_testing()
add_test(NAME b COMMAND b)
"""
EXTENSION = r"""
#include <ATen/cuda/CUDAContextLight.h>
#include <cudnn.h>
#include <curand_kernel.h>
#include <nccl.h>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
extern "C" int versions(int *cublas, int *nccl)
{
    cublasGetProperty(MAJOR_VERSION, cublas);
    ncclGetVersion(nccl);
    return *nccl == NCCL_VERSION_CODE && cudnnGetVersion() == CUDNN_VERSION;
}
"""
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
extension = CUDAExtension("tiny", ["tiny.cu"], libraries=["cublas", "cudnn", "nccl"])
setup(name="tiny", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
"""
USE_EXTENSION = """
import ctypes, importlib.util, torch
cublas, nccl = ctypes.c_int(), ctypes.c_int()
tiny = ctypes.CDLL(importlib.util.find_spec("tiny").origin)
print(tiny.versions(ctypes.byref(cublas), ctypes.byref(nccl)), cublas.value)
"""


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    monkeypatch.setattr("support.program.TIMEOUT", 1800)


@pytest.fixture
def project(user, index):
    index.add(*real_wheels.release("13.0.2", [*COMPILER, "cublas"]))
    files = {"b.cu": PROGRAM, "b.c": PROGRAM, "Makefile": MAKEFILE, "meson.build": MESON}
    for name, text in (files | {"CMakeLists.txt": CMAKE}).items():
        (user.cwd / name).write_text(text)
    return user


def follow(user, title, **env):
    section = (ROOT / "docs/reference/recipes.md").read_text().split(f"## {title}\n")[1]
    recipe = re.search(r"^```sh\n(.*?)^```", section, re.DOTALL | re.MULTILINE)[1]
    assert re.findall(r"cudastrap (install|run --build)", recipe) == ["install", "run --build"]
    env["PATH"] = f"{user.executable.parent}:{user.env['PATH']}"
    return user.execute(["sh", "-ec", recipe], env=env).stdout


def activate_python(user, *packages):
    """Makes an environment with those packages. Its pip finds nothing but what is in the home folder."""
    venv = user.cwd / ".venv"
    user.execute(["/usr/bin/python3", "-m", "venv", venv])
    site = next(venv.glob("lib/*/site-packages"))
    version = site.parent.name.removeprefix("python")
    user.execute([venv / "bin/pip", "uninstall", "--yes", "setuptools"])  # pip would not replace it
    real_wheels.pip_install(site, f"--python-version={version}", *packages)
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", f"--reference={user.cwd}", site], check=True)
    user.env |= {"VIRTUAL_ENV": venv, "PATH": f"{venv}/bin:{site}/bin:{user.env['PATH']}"}
    # With this value, pip builds with the environment's own packages.
    user.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": user.home, "PIP_NO_BUILD_ISOLATION": "0"}
    user.env |= {"PIP_NO_DEPS": "1", "CFLAGS": "-O0 -g0", "CXXFLAGS": "-O0 -g0"}


def test_a_makefile_gives_ldflags_to_nvcc(project):
    assert "-rpath-link" in follow(project, "A Makefile")
    project.execute(["./b"], status=127)  # so the recipe ran it with the prefix's cuBLAS


def test_meson(project):
    activate_python(project, "meson==1.13.1")
    meson = project.cwd / ".venv/bin/meson"
    meson.write_text('#!/bin/sh\nexec python -m mesonbuild.mesonmain "$@"\n')
    meson.chmod(0o755)
    assert re.search(r"Ok: +2", follow(project, "Meson"))


def test_cmake_with_ctest(project):
    assert "100% tests passed" in follow(project, "CMake")
    assert "code=[compute_86,sm_86]" in (project.cwd / "out/CMakeFiles/b.dir/flags.make").read_text()


def test_clang(project):
    output = follow(project, "clang as the CUDA compiler")
    assert "The CUDA compiler identification is Clang 22" in output
    assert "100% tests passed" in output


def test_pycuda(project):
    activate_python(project, "numpy", "setuptools", "wheel", "pytools", "platformdirs", "mako")
    shutil.copy(real_wheels.source("pycuda", "2026.1"), project.home)
    follow(project, "PyCUDA")
    # The link stub stands for a driver.
    program = (
        "import pycuda.driver, pycuda.compiler;"
        "code = pycuda.compiler.compile('__global__ void k() {}', arch='sm_86');"
        "print(pycuda.driver.get_version(), code[1:4])"
    )
    driver = {"LD_LIBRARY_PATH": project.prefix / "lib/stubs/link"}
    assert project("run", "python", "-c", program, env=driver).stdout == "(13, 0, 0) b'ELF'\n"


def test_llama_cpp_python(project):
    activate_python(project, "scikit-build-core")
    shutil.copy(real_wheels.source("llama-cpp-python", "0.3.38"), project.home)
    one_file = "vendor/llama.cpp/ggml/src/ggml-cuda/CMakeFiles/ggml-cuda.dir/ggml-cuda.cu.o"
    out = project.cwd / "out"
    settings = {"BUILD_DIR": out, "BUILD_TARGETS": one_file, "INSTALL_COMPONENTS": "none"}
    settings["CMAKE_BUILD_TYPE"] = "None"
    follow(project, "llama-cpp-python", **{f"SKBUILD_{name}": value for name, value in settings.items()})
    assert b"sm_86" in (out / one_file).read_bytes()
    assert f"CUDA_cublas_LIBRARY:FILEPATH={project.prefix}/" in (out / "CMakeCache.txt").read_text()


def test_a_pytorch_extension_links_pytorchs_own_libraries(user, index):
    index.add(*real_wheels.release("13.2.2", COMPILER))
    activate_python(user, "torch==2.16.0", "setuptools")
    (user.cwd / "tiny.cu").write_text(EXTENSION)
    (user.cwd / "setup.py").write_text(SETUP)
    follow(user, "A compiler to match PyTorch")
    assert user.execute([".venv/bin/python", "-c", USE_EXTENSION]).stdout == "1 13\n"


def test_gpu_takes_just_what_nvcc_lists(project):
    project.install("nvcc", "--cuda", "13.0")
    listed = project("run", "nvcc", "--list-gpu-code").stdout.replace("sm_", "").split()
    for number in range(50, 131):
        project("env", "--build", "--gpu", str(number), status=0 if str(number) in listed else 1)
    everything = project.json("env", "--build", "--gpu", "all")["set"]["CUDAARCHS"]
    assert set(re.findall(r"\d+", everything)) <= set(listed)
