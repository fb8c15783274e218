"""The processes that verification starts: what they print, and how they end."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from support import Executable, compile_c, component, give_driver, wait_until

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


# Its child holds a file open in TEMP, which cannot be removed while that child lives.
SLOW_NVCC_EXE = r"""
#include <process.h>
#include <stdio.h>
#include <windows.h>
int main(int argc, char **argv)
{
    char path[1024];
    if (argc > 1)
        return _spawnl(_P_WAIT, argv[0], "nvcc", NULL);
    SetConsoleCtrlHandler(NULL, TRUE);
    sprintf(path, "%s\\tmpxft_0001", getenv("TEMP"));
    if (fopen(path, "w") && fopen("started", "w"))
        Sleep(100000);
}
"""


@pytest.mark.windows
@pytest.mark.parametrize("ending", ["time limit", "Ctrl-C"])
def test_nothing_of_an_unfinished_compile_is_left_on_windows(cudastrap, index, platform, ending):
    nvcc = compile_c("nvcc.exe", SLOW_NVCC_EXE, platform=platform)
    index.add(component("nvcc", "13.0.2", platform, files={"bin/nvcc.exe": nvcc.read_bytes()}))
    cudastrap.install("nvcc", "--cuda=13.0.2")
    temporary = cudastrap.home / "tmp"
    temporary.mkdir()
    shutil.copy(nvcc, cudastrap.home / "cl.exe")
    # Wine takes TEMP from its registry, so cmd has to set it.
    verify = f"{cudastrap.native(cudastrap.executable)} verify --time-limit={60 if ending == 'Ctrl-C' else 8}"
    process = cudastrap.spawn(
        [*cudastrap.runner, "cmd", "/c", f"set TEMP={cudastrap.native(temporary)}&& {verify}"],
        env={"PATH": cudastrap.home},
        start_new_session=True,
    )
    wait_until(lambda: (cudastrap.cwd / "started").exists() or process.poll() is not None)
    assert list(temporary.rglob("tmpxft_0001")), process.communicate()
    if ending == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
    cudastrap.finish(process, status=None if ending == "Ctrl-C" else 3)
    assert not list(temporary.iterdir())


# Starts the command line in its argument with no standard handles, as a windowed application does.
WITHOUT_STREAMS = r"""
#include <windows.h>
int main(int argc, char **argv)
{
    STARTUPINFOA startup = {.cb = sizeof(startup), .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION child;
    DWORD status = 99;
    if (CreateProcessA(NULL, argv[1], NULL, NULL, FALSE, DETACHED_PROCESS, NULL, NULL, &startup, &child)) {
        WaitForSingleObject(child.hProcess, INFINITE);
        GetExitCodeProcess(child.hProcess, &status);
    }
    return status;
}
"""


@pytest.mark.windows
def test_an_install_is_verified_with_no_standard_handles(cudastrap, platform):
    starter = compile_c("starter.exe", WITHOUT_STREAMS, platform=platform)
    line = f'"{cudastrap.native(cudastrap.executable)}" install cudart --json --progress=json'
    cudastrap.execute([*cudastrap.runner, starter, line])
    assert cudastrap.installed().keys() == {"cudart", "crt", "cccl"}
