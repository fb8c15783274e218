"""A driver and libraries that do NVIDIA's work on the CPU. standins/standin.h lists their faults."""

import shutil
from pathlib import Path

from .binaries import Library

_FOLDER = Path(__file__).with_name("standins")
_STEMS = {
    "driver.c": "cuda",
    "runtime.c": "cudart nccl nvvm nvfatbin cupti cufile nvtx3interop nvToolsExt nvshmem_host",
    "compilers.c": "nvrtc nvJitLink",
    "dense.c": "cublas cublasLt cutensor cusparseLt",
    "solvers.c": "cusparse cusolver cudss",
    "signals.c": "cufft curand nppc nppial nvjpeg cudnn",
}


def _source(file):
    return (_FOLDER / file).read_text().replace('#include "standin.h"', (_FOLDER / "standin.h").read_text())


def standin_source(stem):
    """The C text of a library such as "cublasLt". It is empty for one that is only ever loaded."""
    return next((_source(file) for file, stems in _STEMS.items() if stem in stems.split()), "")


def give_driver(cudastrap, gpus=("8.9",), version="580.95.05", cuda="13.0", *, nvml=False):
    """Gives the program's world a driver, and returns the path of its library.

    On Linux the version shows in the file's name or, as under WSL, only through NVML.
    """
    windows = cudastrap.platform.windows
    folder = cudastrap.home / "driver"
    names = ["nvcuda.dll", "nvml.dll"] if windows else ["libcuda.so.1", "libnvidia-ml.so.1"]
    folder.mkdir(exist_ok=True)
    for name in names if windows or nvml else names[:1]:
        shutil.copy(Library(name, _source("driver.c")).build(cudastrap.platform), folder)
    library = folder / names[0]
    if not windows:
        library.symlink_to(library.rename(folder / f"libcuda.so.{'1.1' if nvml else version}").name)
    cudastrap.env["PATH" if windows else "LD_LIBRARY_PATH"] = folder
    major, minor = map(int, cuda.split("."))
    cudastrap.env["STANDIN_GPUS"] = " ".join(gpu.replace(".", "") for gpu in gpus)
    cudastrap.env |= {"STANDIN_DRIVER": version, "STANDIN_CUDA": major * 1000 + minor * 10}
    return library
