"""Real projects build from CUDA 13's wheels alone, in a prefix that was moved, with no driver."""

import shlex
import shutil
import subprocess
import sys

import pytest
from support import WINDOWS
from support.linking import link_for_windows
from support.shells import on_linux

import real_wheels

CUDA = "13.0.2"
PARTS = ["nvcc", "nvvm", "crt", "cccl", "cudart", "cublas"]
TVM_FFI = ["apache-tvm-ffi==0.1.16", "ninja==1.13.2"]

LIBRARY = r"""
#include <cublas_v2.h>
#include <cuda.h>
#include <thrust/version.h>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
int work(float *x)
{
    int major = 0;
    if (x && cuInit(0) == CUDA_SUCCESS)
        twice<<<1, 1>>>(x);
    cublasGetProperty(MAJOR_VERSION, &major);
    return major;
}
"""
MAIN = "int work(float *);\nint main() { return work(nullptr); }\n"
CMAKE = """
cmake_minimum_required(VERSION 3.18)
project(example LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_library(work SHARED work.cu)
target_link_libraries(work PRIVATE CUDA::cudart CUDA::cublas CUDA::cuda_driver)
add_executable(example main.cpp)
target_link_libraries(example work)
"""
TVM_MODULE = """
import tvm_ffi.cpp
source = '''
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
int version() { int v = 0; cudaRuntimeGetVersion(&v); return v; }
'''
print(tvm_ffi.cpp.load_inline("example", cuda_sources=source, functions="version").version())
"""


@pytest.fixture(params=["moved", "moved with space"])
def prefix(request, user, index):
    index.add(*real_wheels.release(CUDA, PARTS))
    user.install("nvcc", "cublas", "--cuda", CUDA)
    shutil.rmtree(user.cache)
    for name, text in {"work.cu": LIBRARY, "main.cpp": MAIN, "CMakeLists.txt": CMAKE}.items():
        (user.cwd / name).write_text(text)
    user.env["CUDASTRAP_PREFIX"] = user.prefix.rename(user.cwd / request.param)
    return user.env["CUDASTRAP_PREFIX"]


def build(user, *command, **options):
    return user("run", "--build", "--", *command, **options)


def check_program(user, prefix, program, *others):
    """It needs a driver, for which the stub can stand when a test asks for it. No build may ask."""
    for file in (program, *others):
        assert "stubs" not in user.execute(["readelf", "--dynamic", file]).stdout
    assert "libcuda.so.1" in user("run", program, env={"LD_LIBRARY_PATH": user.cwd}, status=127).stderr
    driver = user.home / "driver"
    driver.mkdir(exist_ok=True)
    shutil.copy(prefix / "lib/stubs/link/libcuda.so.1", driver)
    user("run", program, env={"LD_LIBRARY_PATH": f"{driver}:{user.cwd}"}, status=13)


@on_linux
def test_nvcc_links_programs_and_libraries(user, prefix):
    user("run", "nvcc", "work.cu", "main.cpp", "-lcublas", "-lcuda", "-o", "whole")
    check_program(user, prefix, "./whole")

    flags = shlex.split(user("flags", "--style", "nvcc", "--gpu", "8.6", "--rpath", "cublas", "cuda").stdout)
    build(user, "nvcc", "-shared", "-Xcompiler=-fPIC", "work.cu", *flags, "-o", "libwork.so")
    assert f"[{prefix}/lib]" in user.execute(["readelf", "--dynamic", "libwork.so"]).stdout
    (user.cwd / "Makefile").write_text("split:\n\tnvcc main.cpp -L. -lwork -o $@ $(LDFLAGS)\n")
    build(user, "make")
    check_program(user, prefix, "./split", "libwork.so")


@on_linux
def test_cmake_builds_a_library_that_uses_the_driver(user, prefix):
    build(user, "cmake", "-S", ".", "-B", "out")
    build(user, "cmake", "--build", "out")
    # With a space, CMake does not see that lib/stubs is the linker's own folder, and puts it in the RUNPATH.
    check_program(user, prefix, "out/example", *([] if " " in prefix.name else ["out/libwork.so"]))


@on_linux
@pytest.mark.parametrize("prefix", ["moved"], indirect=True)  # it does not quote the path of nvcc
def test_tvm_ffi_builds_a_module(user, prefix):
    packages = user.home / "packages"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", f"--target={packages}"]
    version = user.execute(["python3", "-c", "import sys; print('%d.%d' % sys.version_info[:2])"]).stdout
    subprocess.run([*pip, f"--python-version={version.strip()}", *TVM_FFI], check=True)
    env = {"PYTHONPATH": packages, "PATH": f"{packages}/bin:/usr/bin:/bin"}
    assert build(user, "python3", "-c", TVM_MODULE, env=env).stdout == "13000\n"


@on_linux
@pytest.mark.parametrize("prefix", ["moved with space"], indirect=True)
def test_verification_compiles_and_tells_why_it_cannot(user, prefix):
    def verdict(status, **env):
        return user.json("verify", env=env, status=status)["compiler"]

    assert verdict(0).items() >= {"build": "passed", "kernel": "skipped"}.items()

    # glibc 2.42 declares rsqrt, with an exception specification that CUDA's own declaration lacks.
    newer = user.home / "glibc/bits/mathcalls.h"
    newer.parent.mkdir(parents=True)
    newer.write_text("#include_next <bits/mathcalls.h>\nextern double rsqrt(double) noexcept(true);\n")
    assert "glibc" in verdict(3, CPLUS_INCLUDE_PATH=newer.parent.parent)["detail"]

    compilers = user.home / "bin"
    compilers.mkdir()
    too_new = '[ "$1" != -dumpversion ] || exec echo 99\nexec /usr/bin/gcc -U__GNUC__ -D__GNUC__=99 "$@"'
    (compilers / "gcc").write_text(f"#!/bin/sh\n{too_new}\n")
    (compilers / "gcc").chmod(0o755)
    path = f"{compilers}:/usr/bin:/bin"
    assert "unsupported GNU" in user("run", "nvcc", "-c", "work.cu", env={"PATH": path}, status=1).stderr
    assert verdict(0, PATH=path)["build"] == "passed"
    assert "does not support the host compiler" in verdict(3, CUDAHOSTCXX=compilers / "gcc")["detail"]

    user.env["CUDASTRAP_PREFIX"] = prefix.rename(user.cwd / "$cash")
    assert "nvcc cannot work from a path" in verdict(3)["detail"]


@pytest.mark.windows
@pytest.mark.parametrize("linker", ["mingw", "lld-link"])
def test_a_windows_program_calls_cublas_through_a_generated_import_library(cudastrap, index, linker):
    index.add(*real_wheels.release(CUDA, ["cublas"], WINDOWS.name))
    cudastrap.env["CUDASTRAP_PREFIX"] = cudastrap.cwd / "with space"
    cudastrap.install("cublas", "--cuda", CUDA)
    source = (
        "int cublasGetProperty(int, int *);\nint main(void) { int v; cublasGetProperty(0, &v); return v; }"
    )
    link_for_windows(cudastrap, linker, source, "cublas")
    cudastrap("run", cudastrap.cwd / "a.exe", status=13)
