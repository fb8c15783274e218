"""The solver's choice reaches the user, and heeds this machine. Its own cases are in tests/solver."""

import re

import pytest
from support import AARCH64, give_driver, release


def explain(cudastrap, *arguments):
    return cudastrap("install", "--dry-run", *arguments).stderr


def test_the_impossible_is_refused_before_any_download(cudastrap, index):
    message, hint = cudastrap.refuses("cublas", "--cuda=13", "--driver=535").split("hint: ")
    assert "535 is too old for CUDA 13, which needs driver 580" in message
    assert "--cuda 12" in hint
    assert not index.requested("/files/nvidia*")


def test_the_machine_s_own_driver_and_gpus_count(cudastrap, index, platform):
    index.add(*release("12.2.2", platform, versions={"nvrtc": "12.2.140"}))
    give_driver(cudastrap, gpus=("8.6", "6.1"), version="535.104.05", cuda="12.2")
    assert re.search(r"using CUDA 12\.9\.1, as .* \(6\.1\) is too old", explain(cudastrap, "cublas"))
    assert "using CUDA 12.2.2" in explain(cudastrap, "nvrtc")
    assert "using CUDA 13.0.2" in explain(
        cudastrap, "cublas", "--driver", "590"
    )  # that machine has its own GPUs


@pytest.mark.parametrize("target", ["--driver=470", "--gpu=3.5"])
def test_a_stated_target_counts_when_there_is_nothing_to_add(cudastrap, target):
    cudastrap.install("cudart", "--cuda=12.8")
    assert "does not suit the stated machine" in cudastrap.refuses("cudart", target)
    assert "nothing to do" in cudastrap.install("cudart", "--driver=570", "--gpu=8.6").stdout


@pytest.mark.parametrize("error", [100, 999])
def test_a_driver_that_serves_old_gpus_and_shows_none_gets_cuda_12(cudastrap, error):
    give_driver(cudastrap)
    assert "using CUDA 13" in explain(cudastrap, "cublas")
    cudastrap.env["STANDIN_FAULTS"] = f"cuInit:{error}"
    assert "using CUDA 12.9.1, as no GPU is known" in explain(cudastrap, "cublas")


def test_a_stated_jetson_needs_jetpack_7(cudastrap, index):
    wheels = *release("12.9.1", AARCH64), *release("13.0.2", AARCH64)
    index.add(*(wheel.but(members={}) for wheel in wheels))  # empty, so no cross compiler is needed
    orin = ["cublas", "--platform=linux-aarch64", "--gpu=8.7"]
    assert "JetPack 7" in cudastrap.refuses(*orin, "--cuda=12", "--driver=540.4")
    assert "--cuda 13" in cudastrap.refuses(*orin, "--cuda=12", "--driver=595")
    assert "using CUDA 13" in explain(cudastrap, *orin, "--cuda=13", "--driver=595")


@pytest.mark.parametrize(
    ("machine", "code"),
    [
        ({"version": "535.104.05", "cuda": "12.2"}, "old-driver"),
        ({"gpus": ["6.1"]}, "unsupported-gpu"),
        ({"gpus": []}, "no-driver"),
        (None, "no-driver"),
    ],
)
def test_a_program_learns_what_the_machine_lacks(cudastrap, index, machine, code):
    if machine:
        give_driver(cudastrap, **machine)
    status = 3 if code == "no-driver" else 1
    refusal = cudastrap.json("install", "cudart", "--cuda=13", "--verify=kernel", status=status)
    assert refusal["error"]["code"] == code
    assert not index.requested("/files/nvidia*")
    cudastrap.install("cudart", "--cuda=13", "--gpu=8.9")
    assert cudastrap.json("verify", "--level=kernel", status=3)["error"]["code"] == code
