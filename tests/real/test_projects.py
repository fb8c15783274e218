"""Real packages, from `pip install` through one `cudastrap install` to finding everything but the driver."""

import json
import os
import shutil
import subprocess

import pytest
from support import WINDOWS, Library
from support.applications import place
from support.dist import from_conda_forge

import real_wheels

MACHINE = ("--driver", "580.95", "--gpu", "8.9")
MATHS = {"cublas", "cufft", "curand", "cusolver", "cusparse", "nvjitlink", "nvrtc"}
RELEASES = {
    "12.9.1": (MATHS | {"cudart", "cccl", "nvcc", "cupti"}, ["cudnn-cu12==9.10.2.21", "nccl-cu12==2.28.9"]),
    "13.0.2": (
        MATHS | {"cudart", "cccl", "crt", "nvcc", "nvvm", "cupti"},
        ["cudnn-cu13==9.29.0.40", "nccl-cu13==2.28.9", "nvshmem-cu13==3.9.1"],
    ),
}
# open_as_c_would goes round the hook, as the packages' compiled code does.
PRELUDE = """
import ctypes, json, os
def open_as_c_would(*names):
    dlopen = ctypes.CDLL(None).dlopen
    dlopen.restype = ctypes.c_void_p
    for name in names:
        assert dlopen(name.encode(), os.RTLD_NOW), name
"""
MAPPED = """
paths = {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
print(json.dumps({os.path.basename(path): os.path.relpath(os.path.dirname(path)) for path in paths}))
"""
WHISPER = "import faster_whisper; open_as_c_would('libcublas.so.12')\n"
JAX = """
import jax
from jax_cuda13_plugin import _versions as v
assert v.cuda_runtime_get_version() == 13000
assert (v.cublas_get_version() // 10000, v.cudnn_get_version() // 10000) == (13, 9)
assert all([v.cufft_get_version(), v.cusolver_get_version(), v.cusparse_get_version(), v.cupti_get_version()])
"""
TENSORFLOW = """
import tensorflow
open_as_c_would("libcudart.so.12", "libcublas.so.12", "libcublasLt.so.12", "libcufft.so.11",
                "libcusolver.so.11", "libcusparse.so.12", "libcudnn.so.9")
"""
CUPY = """
from cupy.cuda import compiler
from cupy_backends.cuda.libs import cublas, curand, cusolver, cusparse
source = '#include <cuda_fp16.h>\\nextern "C" __global__ void one(__half *x) { *x = __float2half(1); }'
code, _ = compiler._NVRTCProgram(source).compile(("-I" + os.environ["CUDA_PATH"] + "/include",))
assert b".entry one" in code
"""
NUMBA = """
from numba import cuda, float32
def double(x, y):
    i = cuda.grid(1)
    y[i] = x[i] * 2
assert ".target sm_89" in cuda.compile_ptx(double, (float32[:], float32[:]), cc=(8, 9))[0]
"""
ONNXRUNTIME = """
import onnxruntime
open_as_c_would("libcublas.so.13", "libcudart.so.13", "libcurand.so.10", "libcufft.so.12", "libcudnn.so.9")
"""
# Rust's runtime, and so tokenizers, links this part of Windows, which Wine 8 lacks.
PROCESS_PRNG = (
    "int ProcessPrng(char *bytes, unsigned long long count) { while (count--) bytes[count] = 4; return 1; }"
)
OWN_CUBLAS = ".venv/lib/*/site-packages/nvidia/"
CASES = {
    "faster-whisper": (["faster-whisper"], WHISPER, {"libcublas.so.12": ".cuda/lib"}),
    "faster-whisper-with-pips-cublas": (
        ["faster-whisper", "nvidia-cublas-cu12==12.9.1.4"],
        WHISPER,
        {"libcublas.so.12": OWN_CUBLAS + "cublas/lib"},
    ),
    "jax": (["jax[cuda13-local]"], JAX, {"libcublas.so.13": ".cuda/lib", "libcudnn.so.9": ".cuda/lib"}),
    "tensorflow": (
        ["tensorflow"],
        TENSORFLOW,
        {"libcublas.so.12": ".cuda/lib", "libcudnn.so.9": ".cuda/lib"},
    ),
    "cupy": (["cupy-cuda12x"], CUPY, {"libnvrtc.so.12": ".cuda/lib", "libcusolver.so.11": ".cuda/lib"}),
    "numba-12": (["numba-cuda", "cuda-bindings==12.9.11"], NUMBA, {"libcudart.so.12": ".cuda/lib"}),
    "numba-13": (["numba-cuda", "cuda-bindings==13.5.1"], NUMBA, {"libcudart.so.13": ".cuda/lib"}),
    "onnxruntime-with-ctranslate2": (
        ["onnxruntime-gpu", "ctranslate2"],
        ONNXRUNTIME + "import ctranslate2; open_as_c_would('libcublas.so.12')\n",
        {"libcublas.so.13": ".cuda/lib", "libcublas.so.12": ".cuda/cuda-12/lib"},
    ),
    "torch-with-ctranslate2": (
        ["torch", "ctranslate2"],
        "import torch, ctranslate2; open_as_c_would('libcublas.so.12', 'libcublas.so.13')\n",
        {"libcublas.so.13": OWN_CUBLAS + "cu13/lib", "libcublas.so.12": ".cuda/lib"},
    ),
}


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    monkeypatch.setattr("support.program.TIMEOUT", 900)


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize("case", CASES)
def test_one_install_serves_a_plainly_started_python(user, index, case):
    packages, program, expected = CASES[case]
    for cuda, (extras, others) in RELEASES.items():
        index.add(
            *real_wheels.release(cuda, extras), *(real_wheels.wheel(f"nvidia-{each}") for each in others)
        )
    user.execute(["/usr/bin/python3", "-m", "venv", "--without-pip", ".venv"])
    site = next(user.cwd.glob(".venv/lib/*/site-packages"))
    version = site.parent.name.removeprefix("python")
    real_wheels.pip_install(site, f"--python-version={version}", *packages)
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", f"--reference={user.cwd}", site], check=True)

    result = user("install", *MACHINE)
    print(result.stderr, result.stdout)
    assert result.stdout.endswith("ready: start the Python of .venv in any way you like\n")
    assert user.prefix.exists() == any(folder.startswith(".cuda") for folder in expected.values())

    output = user.execute([".venv/bin/python", "-c", PRELUDE + program + MAPPED]).stdout
    mapped = json.loads(output.splitlines()[-1])
    for name, folder in expected.items():
        assert mapped[name] == folder.replace("*", site.parent.name)


@pytest.mark.windows
def test_one_install_serves_faster_whisper_on_windows(cudastrap, index, request):
    for folder in (cudastrap.cwd, cudastrap.cache):
        request.addfinalizer(lambda folder=folder: shutil.rmtree(folder, ignore_errors=True))
    index.add(*real_wheels.release("12.9.1", ["cublas"], WINDOWS.name))
    cudastrap.env["WINEDLLOVERRIDES"] += ";wbemprox=d"  # Wine 8 aborts in the WMI query of `platform`
    base = from_conda_forge("python=3.12", "win-64") / "python.exe"
    cudastrap.execute([*cudastrap.runner, base, "-m", "venv", "--without-pip", ".venv"])
    site = cudastrap.cwd / ".venv/Lib/site-packages"
    # NumPy 2 calls crealf, which Wine 8 lacks. pip reads markers as this machine's, and so misses colorama.
    real_wheels.pip_install(
        site, "--platform=win_amd64", "--python-version=3.12", "faster-whisper", "numpy<2", "colorama"
    )
    place(Library("bcryptprimitives.dll", PROCESS_PRNG), site / "tokenizers", WINDOWS)
    program = (
        "import faster_whisper, ctypes, sys;"
        "sys.exit(0 if ctypes.windll.kernel32.LoadLibraryA(b'cublas64_12.dll') else 9)"
    )
    python = [*cudastrap.runner, cudastrap.cwd / ".venv/Scripts/python.exe", "-c", program]
    cudastrap.execute(python, status=9)

    result = cudastrap("install", *MACHINE)
    print(result.stderr, result.stdout)
    assert "ready: start the Python of .venv in any way you like" in result.stdout
    assert set(cudastrap.installed()) == {"cublas"}
    cudastrap.execute(python)
