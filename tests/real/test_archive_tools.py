"""CUDA 12's nvcc, static cuBLAS and the tools, from real wheels or archives rebuilt from conda-forge's."""

import shlex
import shutil

import pytest

import real_wheels
from conda_archives import rebuilt

pytestmark = [pytest.mark.linux, pytest.mark.native]
needs_conda = pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")

PROGRAM = """
#include <cublas_v2.h>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
int main(int count, char **)
{
    int minor = 0;
    cublasHandle_t handle;
    if (count > 1 && cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS)
        twice<<<1, 1>>>(nullptr);
    cublasGetProperty(MINOR_VERSION, &minor);
    return minor;
}
"""
NVML_PROGRAM = "#include <nvml.h>\nint main(void) { return nvmlInit(); }\n"
NVML_CMAKE = """
cmake_minimum_required(VERSION 3.18)
project(example C CXX)
find_package(CUDAToolkit REQUIRED)
add_executable(example a.c)
target_link_libraries(example CUDA::nvml)
"""


def serve(index, folder):
    (index.folder / "site").mkdir(parents=True, exist_ok=True)
    (index.folder / "site/compute").symlink_to(folder)


@pytest.fixture
def cuda_12(user, index):
    index.add(*real_wheels.release("12.6.3", ["cccl", "nvml", "profiler", "nvtx"]))
    serve(index, rebuilt("12.6.3", "cuda_nvcc", "cuda_cudart", "libcublas"))
    (user.cwd / "a.cu").write_text(PROGRAM)


@needs_conda
@pytest.mark.usefixtures("cuda_12")
def test_cuda_12s_nvcc_builds_a_program(user):
    done = user("install", "nvcc", "--cuda", "12.6.3")
    assert "nvcc compiled and linked a program" in done.stdout + done.stderr
    (user.cwd / "k.cu").write_text(
        "#include <cuda_profiler_api.h>\n#include <nvml.h>\n#include <thrust/version.h>\n"
        "__global__ void k() {}\n"
        "int main(int n, char **) { if (n > 1) k<<<1, 1>>>(); return __CUDACC_VER_MINOR__; }\n"
    )
    user("run", "--build", "--", "nvcc", "k.cu")
    user.execute(["./a.out"], status=6)


@needs_conda
@pytest.mark.usefixtures("cuda_12")
def test_static_cublas_gives_a_program_that_needs_no_prefix(user):
    user.install("nvcc", "libcublas_static.a", "--cuda", "12.6.3")
    flags = shlex.split(user("flags", "--static", "--style", "nvcc", "--gpu", "8.6", "cublas").stdout)
    user("run", "--build", "--", "nvcc", "a.cu", *flags)
    shutil.rmtree(user.prefix)
    user.execute(["./a.out"], status=6)


def check_sanitizer(user):
    assert "Compute Sanitizer" in user("run", "--", "compute-sanitizer", "--version").stdout
    # It gets this far only if it has found the libraries that it puts into a program.
    printed = user("run", "--", "compute-sanitizer", "/bin/true", status=None).stdout
    assert "terminated before first instrumented API call" in printed


@needs_conda
def test_the_tools_of_archives_run(user, index):
    serve(index, rebuilt("12.9.1", "cuda_gdb", "cuda_nvprune", "cuda_sanitizer_api"))
    user("install", "cuda-gdb", "nvprune", "compute-sanitizer", "--source", "archive", "--cuda", "12.9.1")
    assert "cuda-gdb 12.9" in user("run", "--", "cuda-gdb", "--version").stdout
    assert "V12.9.82" in user("run", "--", "nvprune", "--version").stdout
    check_sanitizer(user)


@pytest.mark.parametrize("cuda", ["12.9.1", "13.0.2", "13.5.1"])
def test_the_sanitizer_runs_from_each_layout_of_its_wheel(user, index, cuda):
    index.add(*real_wheels.release(cuda, ["sanitizer"]))
    user("install", "compute-sanitizer", "--cuda", cuda)
    check_sanitizer(user)


def test_tileiras_runs(user, index):
    index.add(
        *real_wheels.release("13.5.1", ["tileiras", "nvcc", "nvvm", "nvjitlink", "cudart", "crt", "cccl"])
    )
    user.install("tileiras", "--cuda", "13.5.1")
    assert "13.5" in user("run", "--", "tileiras", "--version").stdout


def test_cmake_links_nvml_with_no_driver(user, index):
    index.add(
        *real_wheels.release("13.0.2", ["nvcc", "nvvm", "crt", "cccl", "cudart", "nvml", "profiler", "nvtx"])
    )
    user.install("nvcc", "--cuda", "13.0.2")
    (user.cwd / "a.c").write_text(NVML_PROGRAM)
    (user.cwd / "CMakeLists.txt").write_text(NVML_CMAKE)
    user("run", "--build", "--", "sh", "-c", "cmake -S . -B out && cmake --build out")
    user.execute(["out/example"], env={"LD_LIBRARY_PATH": user.prefix / "lib/stubs/link"}, status=9)
