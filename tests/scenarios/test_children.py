"""The processes that verification starts: what they print, and how they end."""

import os
import signal
from pathlib import Path

import pytest
from support import Executable, component, give_driver, wait_until

# Like nvcc, it keeps intermediate files in TMPDIR and leaves the work to a child.
SLOW_NVCC = b"""#!/bin/sh
: > "$TMPDIR/tmpxft_0001"
sleep 100 &
echo $! > "$HOME/pid.tmp"; mv "$HOME/pid.tmp" "$HOME/pid"
wait
"""


def test_a_library_that_prints_megabytes_still_passes(cudastrap):
    cudastrap.install("cublas")
    give_driver(cudastrap)
    report = cudastrap.json("verify", env={"STANDIN_FAULTS": "cublasSgemm_v2:flood"})
    assert report["libraries"][0]["kernel"] == "passed"


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize("ending", ["time limit", "SIGINT", "SIGTERM", "SIGHUP"])
def test_nothing_of_an_unfinished_compile_is_left(cudastrap, index, ending):
    index.add(component("nvcc", "13.0.2", files={"bin/nvcc": Executable(SLOW_NVCC)}))
    cudastrap.install("nvcc", "--cuda=13.0.2")
    temporary, record = cudastrap.home / "tmp", cudastrap.home / "pid"
    temporary.mkdir()
    number = getattr(signal, ending, None)
    process = cudastrap.spawn(
        ["env", "--default-signal", *cudastrap.command("verify", f"--time-limit={60 if number else 3}")],
        env={"TMPDIR": temporary},
        start_new_session=True,
    )
    wait_until(lambda: record.exists() or process.poll() is not None)
    grandchild = int(record.read_text())
    if number:
        os.killpg(process.pid, number)  # as a terminal does
    cudastrap.finish(process, status=-number if number else 3)
    try:
        assert not list(temporary.iterdir())
        assert not is_alive(grandchild)
    finally:
        if is_alive(grandchild):
            os.kill(grandchild, signal.SIGKILL)
