"""--for, on the wheels of real applications."""

import subprocess
import sys

import pytest
from support.applications import unpack

import real_wheels

pytestmark = [pytest.mark.linux, pytest.mark.native]

PLATFORMS = ["linux-x86_64", "windows-x86_64"]
CUDNN = {"12.9.1": "nvidia-cudnn-cu12==9.10.2.21", "13.0.2": "nvidia-cudnn-cu13==9.29.0.40"}
HEADERS = {"12.9.1": {"cudart", "cccl"}, "13.0.2": {"cudart", "cccl", "crt"}}
ONNXRUNTIME = {"cublas", "cufft", "curand", "nvjitlink", "nvrtc"}
CUPY = ONNXRUNTIME | {"cusolver", "cusparse"}
COMPILE = """
import os
from cupy.cuda import compiler
source = '#include <cuda_fp16.h>\\nextern "C" __global__ void one(__half *x) { *x = __float2half(1); }'
code, _ = compiler._NVRTCProgram(source).compile(("-I" + os.environ["CUDA_PATH"] + "/include",))
print(b".entry one" in code, *{line.split()[-1] for line in open("/proc/self/maps") if "libnvrtc.so" in line})
"""


@pytest.fixture
def application(cudastrap):
    def install(requirement, platform=real_wheels.HOST, runner=cudastrap):
        unpack(real_wheels.wheel(requirement, platform, real_wheels.APPLICATIONS), runner.cwd / "app")
        return "app"

    return install


def offer(index, cuda, components, platform=real_wheels.HOST):
    index.add(*real_wheels.release(cuda, components | HEADERS[cuda], platform))
    index.add(real_wheels.wheel(CUDNN[cuda], platform))


def planned(cudastrap, path):
    """On a driver that could run CUDA 13."""
    plan = cudastrap.json("install", "--dry-run", "--for", path, "--driver", "590.48")
    return plan["cuda"], {entry["name"]: entry["version"] for entry in plan["components"]}


@pytest.mark.parametrize("target", PLATFORMS)
def test_ctranslate2_needs_only_cublas_12(cudastrap, index, application, target):
    for cuda in CUDNN:
        offer(index, cuda, {"cublas", "nvrtc"}, target)
    assert planned(cudastrap, application("ctranslate2==4.9.5", target)) == ("12.9.1", {"cublas": "12.9.1.4"})


@pytest.mark.parametrize("target", PLATFORMS)
def test_ctranslate2_4_4_gets_cudnn_8(cudastrap, index, application, target):
    offer(index, "12.9.1", {"cublas", "nvrtc"}, target)
    index.add(real_wheels.wheel("nvidia-cudnn-cu12==8.9.7.29", target))
    _, versions = planned(cudastrap, application("ctranslate2==4.4.0", target))
    assert versions == {"cublas": "12.9.1.4", "cudnn": "8.9.7.29", "nvrtc": "12.9.86"}


@pytest.mark.parametrize("target", PLATFORMS)
@pytest.mark.parametrize(
    ("requirement", "cuda", "libraries"),
    [
        ("onnxruntime-gpu==1.26.0", "12.9.1", ONNXRUNTIME | {"cudnn"}),
        ("onnxruntime-gpu==1.32.0", "13.0.2", ONNXRUNTIME | {"cudnn"}),
        ("cupy-cuda12x==14.3.0", "12.9.1", CUPY),
        ("cupy-cuda13x==14.3.0", "13.0.2", CUPY),
    ],
)
def test_the_files_choose_the_major(cudastrap, index, application, target, requirement, cuda, libraries):
    for release in CUDNN:
        offer(index, release, CUPY, target)
    chosen, versions = planned(cudastrap, application(requirement, target))
    assert (chosen, set(versions)) == (cuda, libraries | HEADERS[cuda])


def test_onnxruntimes_provider_finds_all_but_the_driver(user, index, application):
    offer(index, "13.0.2", ONNXRUNTIME)
    path = application("onnxruntime-gpu==1.32.0", runner=user)
    provider = f"{path}/onnxruntime/capi/libonnxruntime_providers_cuda.so"
    assert "libcublas.so.13 => not found" in user.execute(["ldd", provider]).stdout
    user("verify", "--for", path, status=3)

    user("install", "--for", path)
    lines = user("run", "--", "ldd", provider).stdout.splitlines()
    assert {line.split()[0] for line in lines if "not found" in line} <= {"libcuda.so.1"}
    assert any(f"{user.prefix}/lib/libcublas.so.13" in line for line in lines)
    assert user.json("verify", "--for", path)["ok"]


def test_cupy_compiles_a_kernel(user, index):
    offer(index, "12.9.1", CUPY)
    python, site = "/usr/bin/python3", user.cwd / "site"  # a Python that the ordinary user can reach
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--target", site]
    subprocess.run([*pip, "--find-links", real_wheels.APPLICATIONS, "cupy-cuda12x==14.3.0"], check=True)

    user("install", "--for", site)
    compiled, nvrtc = user("run", "--", python, "-c", COMPILE, env={"PYTHONPATH": site}).stdout.split()
    assert (compiled, nvrtc) == ("True", f"{user.prefix}/lib/libnvrtc.so.12")


@pytest.mark.parametrize(("bindings", "cuda"), [("12.9.11", "12.9.1"), ("13.5.1", "13.0.2")])
def test_numba_cuda_follows_the_bindings_beside_it(cudastrap, index, application, bindings, cuda):
    for release in CUDNN:
        offer(index, release, {"nvrtc", "nvjitlink"} | ({"nvvm"} if release == "13.0.2" else {"nvcc"}))
    application(f"cuda-bindings=={bindings}")
    chosen, versions = planned(cudastrap, application("numba-cuda==0.30.4"))
    assert chosen == cuda
    assert {"cudart", "nvrtc", "nvjitlink", "nvvm" if cuda == "13.0.2" else "crt"} <= set(versions)
    assert "cublas" not in versions


def test_a_wheel_is_read_without_being_installed(cudastrap, index):
    offer(index, "12.9.1", {"cublas", "nvrtc"})
    wheel = real_wheels.wheel("ctranslate2==4.9.5", real_wheels.HOST, real_wheels.APPLICATIONS)
    assert planned(cudastrap, wheel) == ("12.9.1", {"cublas": "12.9.1.4"})
