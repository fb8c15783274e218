"""What verification assumes of NVIDIA's interfaces, against NVIDIA's own headers and assembler."""

import os
import re
import shutil
import subprocess
import zipfile

import pytest
from support import ROOT

import real_wheels

pytestmark = [pytest.mark.linux, pytest.mark.native]

TOOLKIT = "cudart nvrtc nvjitlink nvfatbin cublas cufft curand cusparse cusolver npp nvjpeg cupti cufile nvtx"
COMPILER = {"12.9.1": "nvcc cccl", "13.0.2": "crt nvvm cccl"}
EXTRAS = "nvidia-cudnn nvidia-nccl nvidia-cusparselt cutensor nvidia-cudss nvidia-nvshmem"


@pytest.fixture(scope="module", params=COMPILER)
def headers(request, tmp_path_factory):
    cuda, folder = request.param, tmp_path_factory.mktemp("headers")
    wheels = real_wheels.release(cuda, [*TOOLKIT.split(), *COMPILER[cuda].split(), "nvml"])
    wheels += [real_wheels.wheel(f"{project}-cu{cuda[:2]}") for project in EXTRAS.split()]
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if "/include/" in name and not name.endswith("/"):
                    path = folder / name.split("/include/", 1)[1]
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(archive.read(name))
    return folder


def compare(headers, source):
    command = ["c++", "-std=c++17", "-fsyntax-only", "-w", f"-I{source}", f"-I{headers}", f"-I{headers}/cccl"]
    command.append(ROOT / "tests/real/declarations.cpp")
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_our_declarations_agree_with_the_headers(headers):
    done = compare(headers, ROOT / "src")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("cuda", COMPILER)
def test_each_library_exports_the_function_that_names_its_failures(cuda, tmp_path):
    checks = (ROOT / "src/verify/child/checks.c").read_text()
    wanted = {
        *re.findall(r'status_names = "([a-z]\w+)"', checks),
        "cudnnGetLastErrorString",
        "ncclGetLastError",
    }
    assert "cublasGetStatusName" in wanted
    wheels = real_wheels.release(cuda, ["cudart", "nvrtc", "cublas", "cusparse"])
    wheels += [real_wheels.wheel(f"{project}-cu{cuda[:2]}") for project in EXTRAS.split()[:4]]
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if re.search(r"/lib(cudart|nvrtc|cublas|cusparse|cudnn|nccl|cutensor)(Lt)?\.so", name):
                    library = archive.extract(name, tmp_path)
                    exports = ["nm", "--dynamic", "--defined-only", library]
                    wanted -= set(re.findall(r"\w+", subprocess.check_output(exports, text=True)))
                    os.remove(library)
    assert not wanted


def test_the_comparison_finds_mistakes(headers, tmp_path):
    mistakes = {
        "CUFFT_C2C": ("0x29", "0x2a"),
        "cufftPlan1d": ("int *plan, int length", "void **plan, int length"),
        "cudaMalloc": ("void **memory, size_t size", "void **memory, int size"),
        "cudaSetDevice": ("cudaSetDevice, int device", "cudaSetDevice, int device, int flags"),
    }
    for folder in ("host", "verify"):
        shutil.copytree(ROOT / "src" / folder, tmp_path / folder)
    path = tmp_path / "verify/child/declarations.h"
    for right, wrong in mistakes.values():
        path.write_text(path.read_text().replace(right, wrong))
    complaints = compare(headers, tmp_path).stderr
    for name in mistakes:
        assert f"static assertion failed: {name}" in complaints


@pytest.mark.parametrize(
    ("cuda", "architectures"),
    [("11.8.0", [35, 61, 90]), ("12.9.1", [50, 89, 121]), ("13.0.2", [75, 100, 120])],
)
def test_the_kernel_assembles_for_old_and_new_gpus(cuda, architectures, tmp_path):
    for wheel in real_wheels.release(cuda, ["nvcc"]):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(tmp_path, [name for name in archive.namelist() if name.endswith("/ptxas")])
    (ptxas,) = tmp_path.rglob("ptxas")
    ptxas.chmod(0o755)
    for architecture in architectures:
        cubin = tmp_path / f"{architecture}.cubin"
        source = ROOT / "src/verify/assets/ramp.ptx"
        subprocess.run([ptxas, f"-arch=sm_{architecture}", source, "-o", cubin], check=True)
        assert b".text.cudastrap_ramp" in cubin.read_bytes()
