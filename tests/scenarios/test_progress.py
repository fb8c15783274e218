"""Progress, as a terminal shows it and as an application that embeds cudastrap reads it."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import termios

import pytest
from support import component, noise, stall
from support.locks import LOCK, lock, plan_of


def events_of(result):
    return [json.loads(line) for line in result.stderr.splitlines()]


def test_the_events_add_up_to_the_lock(cudastrap):
    lock(cudastrap, "cudnn", "--cuda=12")
    sizes = {f"{row['name']} {row['version']}": row["size"] for row in plan_of(cudastrap)["components"]}
    result = cudastrap("install", "--locked", LOCK, "--progress=json", "--json", "--verbose")
    assert json.loads(result.stdout)["verification"]["ok"]

    transfers = [event for event in events_of(result) if "message" not in event]
    assert [event["event"] for event in transfers[: len(sizes) + 1]] == ["queued"] * len(sizes) + ["start"]
    assert {event["name"]: event["total"] for event in transfers if event["event"] == "queued"} == sizes
    assert {event["name"]: event["done"] for event in transfers if event["event"] == "fetched"} == sizes
    assert {event["all_total"] for event in transfers[len(sizes) :]} == {sum(sizes.values())}
    done = [event["all_done"] for event in transfers]
    assert (done, done[-1]) == (sorted(done), sum(sizes.values()))
    assert not events_of(cudastrap("install", "--locked", LOCK, "--progress=json"))


def test_events_come_while_the_download_is_under_way(cudastrap, index, platform):
    wheel = component("cublas", "12.9.1", platform, files={"include/big.h": noise(1 << 20)})
    index.add(wheel)
    index.fault("*cublas*.whl", stall(500_000))
    with cudastrap.start("install", "cublas", "--cuda=12.9", "--progress=json") as process:
        try:
            event = next(event for event in map(json.loads, process.stderr) if event["event"] == "progress")
        finally:
            process.kill()
    assert 0 < event["done"] < event["total"] == len(wheel.data)
    assert len(index.requested("*cublas*.whl")) == 1  # during the stall, and not after a second try


def test_notes_and_errors_are_events_too(cudastrap, index):
    [note, *_] = events_of(cudastrap.install("cublas", "--cuda=12", "--progress=json"))
    assert note["event"] == "note"
    assert "using CUDA 12.9.1" in note["message"]
    [error] = events_of(cudastrap.install("--locked", "a 'b'.lock", "--progress=json", status=1))
    assert error["event"] == "error"
    assert error["message"].startswith("cannot use the lock file 'a 'b'.lock'\n")
    assert "cudastrap lock" in error["hint"]


def await_on_terminal(cudastrap, columns, pattern, *arguments):
    terminal, inner = pty.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    screen = b""
    with cudastrap.start(*arguments, stdout=inner, stderr=inner) as process:
        while not re.search(pattern, screen) and select.select([terminal], [], [], 30)[0]:
            screen += os.read(terminal, 4096)
        process.kill()
    os.close(terminal)
    os.close(inner)
    assert re.search(pattern, screen), screen
    return screen


@pytest.mark.linux
@pytest.mark.parametrize(
    ("columns", "command"), [(50, "install --locked"), (80, "download -o files --locked")]
)
def test_a_narrow_terminal_keeps_the_figures_whole(cudastrap, index, platform, columns, command):
    index.add(component("cublas", "12.9.1", platform, files={"include/big.h": noise(1 << 20)}))
    lock(cudastrap, "cublas", "--cuda=12.9")
    index.fault("*cublas*.whl", stall(500_000))
    bar = rb"  \S*cublas.* of .* left(?=\x1b\[K)"
    assert (
        len(re.search(bar, await_on_terminal(cudastrap, columns, bar, *command.split(), LOCK))[0]) < columns
    )


@pytest.mark.linux
def test_a_terminal_is_told_what_a_wait_is_for(cudastrap, index):
    erased = rb"verifying\.\.\.\r\n\x1b\[1A\x1b\[J"
    await_on_terminal(cudastrap, 80, erased + rb"  libcublas", "install", "cublas")
    assert "..." not in cudastrap("verify").stderr
    index.fault("*cufft*", stall(0))
    await_on_terminal(cudastrap, 80, rb"choosing versions\.\.\.\r\n$", "install", "cufft")
