"""A library that only a package's Python code names, as cuDNN's frontend does, is never taken for found."""

import pytest
from support import Library, Wheel, component, library_names
from support.applications import site_packages, unpack

MACHINE = ("--driver", "580.95", "--gpu", "8.6")


def first_name(name, platform):
    return library_names(name, "12.9.1", platform)[0]


def environment(cudastrap, code, *others, file="front/__init__.py"):
    """The package's module links only the runtime, whose wheel is installed beside it."""
    platform = cudastrap.platform
    runtime = component("cudart", "12.9.1", platform)
    module = Library(
        "engine" + (".dll" if platform.windows else ".so"), links=(Library(first_name("cudart", platform)),)
    )
    members = {f"front/native/{module.name}": module, file: code.encode()}
    for wheel in (Wheel("front", "1.0", members, platform, requires=(runtime.project,)), runtime, *others):
        unpack(wheel, site_packages(cudastrap.cwd / ".venv"))
    return ".venv"


def opening(name):
    return f'import ctypes\r\nlibrary = ctypes.CDLL("{name}")\r\n'


@pytest.mark.parametrize("file", ["front/__init__.py", "front/native/__init__.py"])
def test_a_library_that_is_nowhere_leaves_the_verdict_unknown(cudastrap, platform, file):
    name = first_name("cublas", platform)
    path = environment(cudastrap, opening(name), file=file)
    report = cudastrap.json("doctor", path, *MACHINE)
    assert report["verdict"] == "unknown"
    why = next(entry["why"] for entry in report["unchecked"] if entry["what"] == "whether it needs cublas")
    assert f"{file} names {name}" in why
    assert "--for PATH cublas" in why
    verify = cudastrap.json("verify", "--for", path, "--level", "none", *MACHINE)
    assert verify["application"]["verdict"] == "unknown"


def test_a_copy_in_the_environment_settles_it(cudastrap, platform):
    wheel = component("cublas", "12.9.1", platform)
    path = environment(cudastrap, opening(first_name("cublas", platform)), wheel)
    assert cudastrap.json("doctor", path, *MACHINE)["verdict"] == "ok"


@pytest.mark.linux
def test_any_one_of_several_names_will_do(cudastrap):
    path = environment(cudastrap, opening("libcublas.so.11") + opening("libcublas.so.12"))
    assert cudastrap.json("doctor", path, *MACHINE)["verdict"] == "unknown"
    cudastrap("install", "cublas", "--cuda", "12.9")
    cudastrap.env["LD_LIBRARY_PATH"] = str(cudastrap.prefix / "lib")
    assert cudastrap.json("doctor", path, *MACHINE)["verdict"] == "ok"


@pytest.mark.linux
@pytest.mark.parametrize("code", ["# We once needed libcublas.so.12 here.\n", opening("libcutensor.so.2")])
def test_a_sentence_or_an_add_on_raises_no_doubt(cudastrap, code):
    assert cudastrap.json("doctor", environment(cudastrap, code), *MACHINE)["verdict"] == "ok"


@pytest.mark.linux
def test_an_old_name_of_a_required_library_raises_no_doubt(cudastrap):
    """As in JAX, whose build for CUDA 13 still names the libraries of 12."""
    path = environment(cudastrap, opening("libcupti.so.11.8"))
    assert cudastrap.json("doctor", path, *MACHINE)["verdict"] == "unknown"
    unpack(
        Wheel("profiler", "1.0", requires=("nvidia-cuda-cupti-cu12",)), site_packages(cudastrap.cwd / path)
    )
    report = cudastrap.json("doctor", path, *MACHINE, status=None)
    assert "whether it needs cupti" not in {entry["what"] for entry in report["unchecked"]}
