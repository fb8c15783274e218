"""How often a troubled request is tried, and what it takes for downloaded code to be run."""

import pytest
from support import component, cut, status
from support.locks import system_calls

PAGE = "/simple/cuda-toolkit/"
WHEEL = "/files/*cublas*.whl"


@pytest.mark.parametrize(("code", "tries"), [(408, 5), (429, 5), (502, 5), (400, 1)])
def test_five_failures_in_a_row_end_the_run(cudastrap, index, code, tries):
    index.fault(PAGE, status(code))
    assert str(code) in cudastrap.refuses("cublas")
    assert len(index.requested(PAGE)) == tries


def test_two_end_it_if_no_connection_can_be_made(cudastrap, index):
    cudastrap("lock", "cublas", "--cuda=12", "--keep-addresses")
    index.close()
    log = cudastrap.install("--locked=cuda.lock", "--verbose", status=1).stderr
    assert log.count("trying again") == 1


def test_tries_that_make_progress_are_not_counted(cudastrap, index, platform):
    index.fault(WHEEL, cut(len(component("cublas", "12.9.1", platform).data) // 8))
    cudastrap.install("cublas")
    assert len(index.requested(WHEEL)) >= 8


def test_retry_after_counts_for_two_minutes_at_most(cudastrap, index):
    index.fault(PAGE, status(503, Retry_After=86400))
    process = cudastrap.start("install", "cublas")
    line = process.stderr.readline()
    process.kill()
    cudastrap.finish(process, status=None)
    assert "trying again in 120.0 s" in line


@pytest.mark.linux
@pytest.mark.native
def test_only_verification_starts_a_process_on_what_was_downloaded(cudastrap):
    def runs(*arguments):
        command = ["install", "cublas", "nvcc", "--cuda=13", "--driver=580", *arguments]
        calls = system_calls(cudastrap, "execve", *command, status=None)
        return [call for call in calls if call.startswith("execve")][1:]

    assert not runs("--verify=none")
    assert runs("--verify=load")
