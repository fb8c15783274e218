"""NVIDIA's real driver library, from conda-forge's cuda-compat-impl, on a machine with no kernel module.

Only `user` may load it: for root, cuInit creates /dev/nvidiactl and leaves it behind.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import ROOT, give_driver

import real_wheels
from redist_archives import Archive, Symlink, site, write

pytestmark = [
    pytest.mark.linux,
    pytest.mark.native,
    pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba"),
    pytest.mark.skipif(Path("/proc/driver/nvidia").exists(), reason="this machine has a driver"),
]

VERSION, OF_CUDA_12 = "595.45.04", "575.57.08"


def libraries_of(version):
    folder = real_wheels.CACHE / "cudastrap-test-archives" / f"compat-{version}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            create = ["micromamba", "create", "--quiet", "--yes", "--no-deps", "--channel=conda-forge"]
            places = [f"--root-prefix={scratch}/root", f"--prefix={scratch}/env"]
            subprocess.run([*create, *places, f"cuda-compat-impl={version}"], check=True)
            Path(scratch, "env/cuda-compat").rename(folder)
    return folder


@pytest.fixture(scope="module")
def package():
    return libraries_of(VERSION)


def test_the_manifest_has_the_branches_that_the_library_names(package):
    note = re.search(rb'\{[^{}]*"CUDA version"[^{}]*\}', (package / "libcuda.so.1").read_bytes())
    variants = json.loads((ROOT / "manifests/cuda-13.json").read_text())["components"]["compat"]["variants"]
    (variant,) = (each for each in variants if each["versions"].startswith(">=595"))
    assert list(map(int, variant["kernel_branches"])) == json.loads(note[0])["driver"]


def test_the_probe_reads_a_real_driver_that_sees_no_gpu(user, index, package):
    user.env["LD_LIBRARY_PATH"] = shutil.copytree(package, user.home / "driver", symlinks=True)
    index.add(*real_wheels.release("13.0.2", ["cudart", "cccl", "crt"]))
    assert "error 100 from cuInit" in user("install", "cudart", "--verify=kernel", status=3).stderr
    driver = user.json("install", "cudart")["verification"]["driver"]
    assert (driver["version"], driver["cuda"], driver["kernel"]) == (VERSION, "13.2", "skipped")
    assert not Path("/dev/nvidiactl").exists()


def test_a_real_driver_of_cuda_12_refuses_cuda_13_as_we_foretell(user, index):
    user.env["LD_LIBRARY_PATH"] = shutil.copytree(
        libraries_of(OF_CUDA_12), user.home / "driver", symlinks=True
    )
    index.add(*real_wheels.release("13.0.2", ["cudart", "cccl", "crt"]))
    error = user.json("install", "cudart", "--cuda=13", status=1)["error"]
    assert error["code"] == "old-driver"
    assert OF_CUDA_12 in error["message"]
    user.install("cudart", "--cuda=13", "--driver=580")
    program = "from ctypes import *; print(CDLL('libcudart.so.13').cudaGetDeviceCount(byref(c_int())))"
    assert user("run", "python3", "-c", program).stdout == "35\n"


def test_it_is_installed_whole_and_left_unused_when_its_trial_fails(user, index, package):
    members = {
        f"compat/{path.name}": Symlink(os.readlink(path)) if path.is_symlink() else path.read_bytes()
        for path in package.iterdir()
    }
    archive = Archive("cuda", "cuda_compat", VERSION, real_wheels.HOST, members, "cuda13.2")
    user.env["CUDASTRAP_ARCHIVE_URL"] = write(user.home / "archives", site({"13.2.0": [archive]})).as_uri()
    index.add(*real_wheels.release("13.0.2", ["cudart", "cccl", "crt"]))
    give_driver(user, ["8.0"], "535.104.05", "12.2")

    error = user("install", "cudart", "compat", status=3).stderr
    assert "compat is not used here: the driver sees no GPU (error 100 from cuInit)" in error
    assert "compat" not in user("run", "printenv", "LD_LIBRARY_PATH").stdout
    # What the hook loads when the trial passes: each name then leads to the package.
    program = (
        "from ctypes import *; CDLL('.cuda/compat/.preload-compat'); CDLL('libnvidia-ptxjitcompiler.so.1');"
        "v = c_int(); CDLL('libcuda.so').cuDriverGetVersion(byref(v)); print(v.value)"
    )
    assert user.execute(["python3", "-c", program]).stdout == "13020\n"
