"""With --json, a program that runs cudastrap learns why it failed from a stable code."""

import re

import pytest
from support import ROOT, corrupt, status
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
