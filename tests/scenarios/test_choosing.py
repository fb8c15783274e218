"""Targets against releases, and the reason that is given for each choice."""

import re

import pytest
from support import RELEASES, component, give_driver, release, toolkit

NAMES = ("cudart", "nvrtc", "cublas", "cccl", "nvcc")
# A release for each minor that the stock lacks and a row needs. Nothing here is unpacked.
MORE = ["12.0.1", "12.2.2", "12.3.2", "12.6.3", "13.1.1", "13.2.2"]

# request and target | release | what the reason must say
TABLE = """
cublas                                   | 12.9.1 | the default when no driver is known
cublas --cuda 13                         | 13.2.2 | (for driver 580 or later), the newest 13
cublas --cuda 12.4.1                     | 12.4.1 | as asked
cublas==12.8.4.1                         | 12.8.1 | the newest that holds cublas==12.8.4.1
libcublas.so.11 --driver 595             | 11.8.0 | the newest that has libcublas.so.11
cublas --driver 470.82                   | 11.8.0 | driver 470.82 is too old for CUDA 12
cublas --driver 525.53                   | 11.8.0 | driver 525.53 is too old for CUDA 12
cublas --driver 528                      | 12.9.1 | driver 528 is too old for CUDA 13, which needs driver 580
cublas --driver 575.57 --gpu 8.9         | 12.9.1 | driver 575.57 is too old for CUDA 13
cublas --driver 580.65 --gpu 8.9         | 13.2.2 | the newest release, which suits driver 580.65 and a GPU
cublas --driver 580 --gpu 7.5            | 13.2.2 | the newest release
cublas --driver 580 --gpu 7.0            | 12.9.1 | 7.0 is too old for CUDA 13, which needs 7.5
cublas --driver 580 --gpu 8.6,6.1        | 12.9.1 | 6.1 is too old for CUDA 13
cublas --driver 535 --gpu sm_61          | 12.9.1 | 6.1 is too old for CUDA 13
cublas --driver 470 --gpu 3.7            | 11.8.0 | 3.7 is too old for CUDA 12, which needs 5.0
cublas --gpu 12.0                        | 13.2.2 | suits a GPU of compute capability 12.0
nvrtc --driver 528                       | 12.0.1 | driver 528 cannot load PTX from a later minor
nvrtc --driver 535.104                   | 12.2.2 | driver 535.104 cannot load PTX
nvrtc --driver 540                       | 12.2.2 | PTX
nvrtc --driver 550 --gpu 8.9             | 12.4.1 | PTX
nvrtc --driver 570 --gpu 12.0            | 12.8.1 | PTX
nvrtc --driver 575                       | 12.9.1 | too old for CUDA 13
nvrtc --driver 580 --gpu 6.1             | 12.9.1 | 6.1 is too old for CUDA 13
nvrtc --driver 535 --cuda 12             | 12.2.2 | PTX
nvcc --driver 580                        | 13.0.2 | PTX
nvcc --driver 590                        | 13.1.1 | PTX
nvcc --driver 700                        | 13.2.2 | the newest release
--driver 535                             | 12.2.2 | PTX
cudnn --driver 535                       | 12.9.1 | too old for CUDA 13
"""

# request and target | what was found and what is needed | the alternative
REFUSALS = """
cublas --cuda 13 --driver 535   | 535 is too old for CUDA 13, which needs driver 580 | --cuda 12
libcublas.so.13 --driver 470    | driver 470 is too old for CUDA 13                  | --cuda 11
cublas --cuda 13 --gpu 6.1      | 6.1 is too old for CUDA 13, which needs 7.5        | --cuda 12
cublas --cuda 12.6 --gpu 12.0   | 12.0 is too new for CUDA 12.6, and needs 12.8      | --cuda 13
cublas --cuda 12.8 --gpu 12.1   | 12.1 is too new for CUDA 12.8, and needs 12.9      | --cuda 13
cublas --cuda 11 --gpu 10.0     | 10.0 is too new for CUDA 11, which stops at 9.0    | --cuda 13
cublas --driver 418 --gpu 3.7   | driver 418 is too old for CUDA 11                  | run CUDA 11
cublas --driver 470 --gpu 12.0  | driver 470 is too old for CUDA 12                  | run CUDA 13
cublas --gpu 3.0                | 3.0 is too old for CUDA 11, which needs 3.5        | no CUDA
cublas --gpu 3.7,12.0           | 12.0 is too new for CUDA 11                        | these GPUs
cudnn==9.19 --gpu 6.1           | 6.1 is too old for cudnn 9.19.0.56                 | plain 'cudnn'
cudnn==8 --cuda 12 --gpu 12.0   | 12.0 is too new for cudnn 8.9.7.29                 | plain 'cudnn'
cudnn==9.5 --cuda 12 --gpu 12.0 | 12.0 is too new for cudnn 9.5.1.17                 | plain 'cudnn'
cublas==12.4.5.8 nvrtc==12.9.86 | no release of CUDA holds all of                    | --cuda
"""


def rows(table):
    cells = [[cell.strip() for cell in line.split("|")] for line in table.strip().splitlines()]
    return [pytest.param(words.split(), *rest, id=words) for words, *rest in cells]


@pytest.fixture(scope="module")
def more_wheels(platform):
    wheels = [component("cudnn", "12", platform, version="9.5.1.17")]
    for cuda in MORE:
        names = NAMES + (("crt", "nvvm") if cuda.startswith("13") else ())
        wheels += release(cuda, platform, versions=dict.fromkeys(names, f"{cuda}0"))
    return wheels


@pytest.fixture(autouse=True)
def _stock_more(index, more_wheels):
    index.add(*more_wheels)


def explain(cudastrap, *arguments):
    return cudastrap("install", "--dry-run", *arguments).stderr


@pytest.mark.parametrize(("arguments", "cuda", "reason"), rows(TABLE))
def test_a_target_gets_its_release_and_the_reason(cudastrap, arguments, cuda, reason):
    said = explain(cudastrap, *arguments)
    assert re.search(f"^using CUDA {cuda}[, ].*{re.escape(reason)}", said, re.MULTILINE), said
    assert "PTX" in reason or "PTX" not in said


@pytest.mark.parametrize(("arguments", "cause", "alternative"), rows(REFUSALS))
def test_the_impossible_is_refused_before_any_download(cudastrap, index, arguments, cause, alternative):
    message, hint = cudastrap.refuses(*arguments).split("hint: ")
    assert cause in message
    assert alternative in hint
    assert not index.requested("/files/nvidia*")


def test_an_old_gpu_gets_an_older_cudnn_and_is_told_why(cudastrap):
    said = explain(cudastrap, "cudnn", "--driver", "580", "--gpu", "6.1")
    assert "using CUDA 12.9.1" in said
    assert "using cudnn 9.10.2.21, as a GPU of compute capability 6.1 is too old for cudnn 9.19" in said


@pytest.mark.parametrize(
    "request_", ["--cuda 12.8 --driver 535", "nvrtc==12.8.93 --driver 535", "--driver 470"]
)
def test_a_release_past_the_driver_s_own_is_told_the_risk(cudastrap, request_):
    assert re.search("warning: .*PTX.*222", explain(cudastrap, "nvrtc", *request_.split()))


@pytest.mark.linux
def test_glibc_is_named_when_it_is_the_limit(cudastrap, index, platform):
    tag = "py3-none-manylinux_2_27_" + platform.name.split("-")[1]
    index.add(*(wheel.but(tag=tag) for wheel in index.take("nvidia_cublas_cu12-12.[89]*")))
    said = explain(cudastrap, "cublas", "--glibc", "2.17")
    assert re.search("using CUDA 12.6.3.*glibc 2.17 is too old for cublas 12.8.4.1, which needs 2.27", said)


def test_a_missing_patch_does_not_hide_the_real_limit(cudastrap, index):
    index.add(toolkit("12.9.2", {"cublas": "12.9.2.10"}))
    first, second = explain(cudastrap, "cublas", "--driver", "535").splitlines()[:2]
    assert first.startswith("using CUDA 12.9.1, as driver 535 is too old")
    assert re.match("it is not the newest 12.9, .*wheel of cublas 12.9.2.10", second)


def test_the_machine_s_own_driver_and_gpus_count(cudastrap):
    give_driver(cudastrap, gpus=("8.6", "6.1"), version="535.104.05", cuda="12.2")
    assert re.search(r"using CUDA 12\.9\.1, as .* \(6\.1\) is too old", explain(cudastrap, "cublas"))
    assert "using CUDA 12.2.2" in explain(cudastrap, "nvrtc")
    assert "using CUDA 13.2.2" in explain(
        cudastrap, "cublas", "--driver", "580"
    )  # that machine has its own GPUs


def test_adding_to_a_prefix_heeds_the_target_too(cudastrap):
    cudastrap.install("cublas", "--cuda", "12.9")
    assert "driver 470 is too old" in cudastrap.refuses("curand", "--driver", "470")
    assert "PTX" in cudastrap.install("nvrtc", "--driver", "535").stderr
    assert cudastrap.installed()["nvrtc"] == RELEASES["12.9.1"]["nvrtc"]


@pytest.mark.parametrize("target", ["--driver=470", "--gpu=3.5"])
def test_a_stated_target_counts_when_there_is_nothing_to_add(cudastrap, target):
    cudastrap.install("cudart", "--cuda=12.8")
    assert "does not suit the stated machine" in cudastrap.refuses("cudart", target)
    assert "nothing to do" in cudastrap.install("cudart", "--driver=570", "--gpu=8.6").stdout
