"""Real applications find a prefix under `run` and under `hook`, with no driver and no other toolkit."""

import subprocess
import sys

import pytest

import real_wheels

pytestmark = [pytest.mark.linux, pytest.mark.native]

TOOLKIT = ["cudart", "nvrtc", "cublas", "cufft", "curand", "cusolver", "cusparse", "nvjitlink", "cccl", "crt"]
ONNXRUNTIME = """
import onnxruntime, onnxruntime.datasets
model = onnxruntime.datasets.get_example("sigmoid.onnx")
onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])
"""
CUPY = """
from cupy.cuda import compiler, get_cuda_path
kernel = '#include <cuda_fp16.h>\\nextern "C" __global__ void twice(__half *x) { *x = __hadd(*x, *x); }'
# CuPy's public functions first ask the GPU for its architecture.
code, _ = compiler._NVRTCProgram(kernel).compile((f"-I{get_cuda_path()}/include", "-arch=compute_80"))
assert b"twice" in code
print(*{line.split()[-1] for line in open("/proc/self/maps") if "/libnvrtc" in line})
"""
JAX = """
from jax_cuda13_plugin import _versions
print(_versions.cuda_runtime_get_version(), _versions.cublas_get_version(), _versions.cudnn_get_version())
"""
MAPPED = "\nprint(*{line.split()[-1] for line in open('/proc/self/maps') if '/libcublas.' in line})"


def make_environment(user, *requirements):
    user.execute(["python3", "-m", "venv", "--without-pip", ".venv"])
    pip = [sys.executable, "-m", "pip", "--python", user.cwd / ".venv/bin/python", "install", "--quiet"]
    subprocess.run([*pip, "--no-compile", *requirements], check=True)


def serve_13(index, *more):
    index.add(
        *real_wheels.release("13.0.2", [*TOOLKIT, *more]), real_wheels.wheel("nvidia-cudnn-cu13==9.19.0.56")
    )


def outcomes(user, index, requirement, script):
    """The script's result with nothing, under `run` and under `hook`."""
    serve_13(index)
    make_environment(user, requirement)
    user.install("--for", ".venv", "--cuda", "13.0.2", "--no-hook")
    command = [".venv/bin/python", "-c", script]
    bare, run = user.execute(command, status=None), user("run", "--", *command)
    user("hook", ".venv")
    return bare, run, user.execute(command)


def test_onnxruntime_s_provider_finds_all_but_the_driver(user, index):
    bare, *helped = outcomes(user, index, "onnxruntime-gpu==1.32.0", ONNXRUNTIME)
    assert "libcublasLt.so.13: " in bare.stderr
    for result in helped:
        assert "libcuda.so.1: cannot open" in result.stderr  # the last that it links
        assert "cudastrap:" not in result.stderr


def test_cupy_compiles_a_kernel(user, index):
    bare, *helped = outcomes(user, index, "cupy-cuda13x==14.3.0", CUPY)
    assert bare.returncode == 1
    for result in helped:
        assert sorted(result.stdout.split()) == [
            f"{user.prefix}/lib/{name}" for name in ("libnvrtc-builtins.so.13.0", "libnvrtc.so.13")
        ]


def test_ctranslate2_finds_pip_s_cublas_with_no_prefix(user):
    make_environment(user, "ctranslate2==4.9.5", real_wheels.wheel("nvidia-cublas-cu12==12.9.1.4"))
    user("hook", ".venv")
    [path] = user.execute([".venv/bin/python", "-c", "import ctranslate2" + MAPPED]).stdout.split()
    assert path.endswith("/site-packages/nvidia/cublas/lib/libcublas.so.12")


def test_jax_is_served_by_its_metadata(user, index):
    serve_13(index)
    make_environment(user, "jax[cuda13-local]==0.10.2")
    user.install("cudart", "cublas", "cudnn", "--cuda", "13.0.2")
    user("hook", ".venv")
    assert user.execute([".venv/bin/python", "-c", JAX]).stdout.split() == ["13000", "130100", "91900"]


def test_onnxruntime_and_ctranslate2_share_a_process(user, index):
    serve_13(index)
    index.add(*real_wheels.release("12.9.1", ["cublas"]))
    make_environment(user, "onnxruntime-gpu==1.32.0", "ctranslate2==4.9.5")
    for cuda in ("12.9.1", "13.0.2"):
        user.install("--for", ".venv", "--cuda", cuda, "--prefix", cuda)
        user("hook", ".venv", "--prefix", cuda)
    result = user.execute([".venv/bin/python", "-c", "import ctranslate2" + ONNXRUNTIME + MAPPED])
    assert "libcuda.so.1: cannot open" in result.stderr
    assert sorted(result.stdout.split()) == [
        f"{user.cwd}/12.9.1/lib/libcublas.so.12",
        f"{user.cwd}/13.0.2/lib/libcublas.so.13",
    ]
