"""With --json, a program that runs cudastrap learns why it failed from a stable code."""

import re

import pytest
from support import ROOT, corrupt, cut, delay, redirect, status
from support.archives import archive, publish
from support.faults import faulty

WHEEL = "/files/nvidia_cuda_runtime*.whl"


def code_of(cudastrap, *arguments, status=1, **options):
    error = cudastrap.json(*arguments, status=status, **options)["error"]
    assert error["message"]
    assert set(error) == {"code", "message", "hint"}
    return error["code"]


@pytest.mark.parametrize(
    ("fault", "code"),
    [(status(404), "not-found"), (status(403), "network"), (corrupt, "digest")],
)
def test_a_download_that_fails(cudastrap, index, fault, code):
    index.fault(WHEEL, fault)
    assert code_of(cudastrap, "install", "cudart") == code


def sign_in_page(reply):
    reply.__init__(200, b"<html>Welcome to the hotel</html>", {"Content-Type": "text/html"})


PLACES = {
    "page": ("/simple/cuda-toolkit/", "wheel"),
    "release": ("/files/cuda_toolkit*", "wheel"),
    "wheel": (WHEEL, "wheel"),
    "listing": ("/compute/cuda/redist/", "archive"),
    "list": ("/compute/*.json", "archive"),
    "archive": ("/compute/*-archive.*", "archive"),
}


@pytest.fixture
def troubled(cudastrap, index, platform):
    """The code of an install while one kind of request meets a fault."""
    publish(index, {"12.9.1": [archive(name, "12.9.1", platform) for name in ("cudart", "cccl", "nvcc")]})

    def run(place, fault, **options):
        path, source = PLACES[place]
        index.heal()
        index.fault(path, fault)
        words = ["install", "cudart", "--cuda=12", f"--source={source}", "--no-cache"]
        return code_of(cudastrap, *words, **options)

    return run


@pytest.mark.parametrize("place", PLACES)
def test_a_server_s_refusal_is_the_network_s_wherever_it_comes(troubled, place):
    assert {troubled(place, status(number)) for number in (501, 401, 407)} == {"network"}


@pytest.mark.parametrize(
    ("place", "fault"),
    [
        ("page", cut(0)),
        ("wheel", cut(0)),
        ("archive", status(503)),
        ("wheel", redirect("ftp://127.0.0.1/")),
        ("page", sign_in_page),
        ("list", sign_in_page),
    ],
)
def test_so_is_a_reply_that_is_not_the_answer(troubled, place, fault):
    assert troubled(place, fault) == "network"


@pytest.mark.native
def test_so_is_a_timeout(troubled):
    assert troubled("page", delay(30), env={"PIP_TIMEOUT": "1"}) == "network"


@pytest.mark.parametrize(
    ("words", "exit_status", "code"),
    [
        ("install cudart --offline", 1, "network"),
        ("install cudart --cuda 12.77", 1, "not-found"),
        ("install --locked absent.lock", 1, "not-found"),
        ("verify", 1, "not-found"),
        ("env", 1, "not-found"),
        ("bundle cudart", 2, "usage"),
        ("install --no-such-option", 2, "usage"),
        ("no-such-command", 2, "usage"),
    ],
)
def test_a_command_that_cannot_begin(cudastrap, words, exit_status, code):
    assert code_of(cudastrap, *words.split(), status=exit_status) == code


def test_the_option_counts_after_the_mistake_but_not_in_another_program_s_command(cudastrap):
    assert '"usage"' in cudastrap("install", "--no-such-option", "--json", status=2).stdout
    assert cudastrap("run", "program", "--json", status=1).stdout == ""
    assert cudastrap("doctor", "--no-such-option", "--", "program", "--json", status=2).stdout == ""


def test_a_failed_verification_keeps_its_result_beside_the_error(cudastrap):
    cudastrap.install("cudart")
    next(cudastrap.prefix.glob("include/*.h")).unlink()
    document = cudastrap.json("verify", status=3)
    assert (document["ok"], document["error"]["code"]) == (False, "unverified")


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize("fault", [{"full": 1}, {"free": 100}])
def test_a_full_disk(cudastrap, fault):
    assert code_of(cudastrap, "install", "cudart", env=faulty(**fault)) == "no-space"


@pytest.mark.linux
def test_a_glibc_that_is_too_old(cudastrap):
    assert code_of(cudastrap, "install", "cublas", "--glibc=2.5") == "old-glibc"
    cudastrap("lock", "cublas", "--cuda=12")
    assert code_of(cudastrap, "install", "--locked", "cuda.lock", "--glibc=2.5") == "old-glibc"


def test_each_code_is_documented():
    source = (ROOT / "src/base/error.c").read_text()
    manual = "".join(page.read_text() for page in ROOT.glob("docs/**/formats.md"))
    codes = re.findall(r'\] = "([a-z-]+)"', source)
    assert "old-driver" in codes
    assert [code for code in codes if f"`{code}`" not in manual] == []
