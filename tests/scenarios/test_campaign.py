"""One seeded fault in each change to a prefix. --faults sets how many; a test's number is its seed."""

import os
import random
import re
import shutil
import signal
from dataclasses import dataclass

import pytest
from support import (
    component,
    corrupt,
    cut,
    faulty,
    garble_range,
    litter,
    noise,
    release,
    snapshot,
    stall,
    status,
)
from support.locks import LOCK, lock
from support.parts import HEADER, HEADER_BYTES, HEAVY_SIZE, forged, heavy_name, sparse_wheel

pytestmark = [pytest.mark.linux, pytest.mark.native]

USER_FILES = {"notes.txt": b"mine", "include/mine.h": b"also mine", "lib/deep/mine.so": b"and this"}
HARDSHIPS = [{}, {}, {}, {"no_links": True}, {"no_links": True}, {"no_locks": True}]


@dataclass(frozen=True)
class Change:
    before: str  # what is installed already
    command: str
    damage: str = ""  # a file that is then edited through its hard link


CHANGES = [
    Change("", "install cublas curand --cuda 12.9"),
    Change("", "install cublas --cuda 12.9 --no-cache"),
    Change("curand --cuda 12.9", "install cublas cusolver"),
    Change("curand --cuda 12.9", "install cublas --no-cache"),
    Change("cublas curand --cuda 12.8", "install cublas curand --cuda 12.9"),
    Change("cusolver --cuda 12.9", "install cusolverMg"),
    Change("cublas curand --cuda 12.9", "install cublas", damage="include/cublas.h"),
    Change("cublas curand --cuda 12.9", "remove cublas"),
    Change("--build-only curand nvrtc --cuda 13.0", "install curand"),
    Change("", "install cusolver --cuda 12.9 --no-cache"),
    Change("cusolver --cuda 12.9", "install cusolver", damage=HEADER),
    Change("", f"install --locked {LOCK}"),
    Change("cusolver --cuda 12.9", f"install --locked {LOCK}"),
]


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("faults")))


@pytest.fixture(scope="module")
def cusolvers(platform):
    """The genuine wheel, and others of its size: one with other contents, and one with the same CRCs too."""
    usual = {"include/usual.h": noise(700_000, seed=2)}
    heavy = f"lib/{heavy_name(platform)}"
    changed = {HEADER: noise(len(HEADER_BYTES), seed=3), heavy: noise(HEAVY_SIZE, seed=3)}
    return {
        "genuine": sparse_wheel(platform, usual),
        "changed": sparse_wheel(platform, usual | changed),
        "forged": sparse_wheel(platform, usual | {HEADER: forged(HEADER_BYTES)}),
    }


@pytest.fixture(scope="module")
def stock_wheels(platform, cusolvers):
    """cuBLAS is large enough to come in ranges, and to be kept while it comes. cuSOLVER comes in parts."""
    files = {f"include/part{number}.h": noise(1_700_000, number) for number in range(3)}
    return [
        *release("12.8.1", platform),
        *release("12.9.1", platform),
        *release("13.0.2", platform),
        component("cublas", "12.9.1", platform, files=files),
        cusolvers["genuine"],
    ]


@pytest.fixture(scope="module")
def rehearsals():
    return {}


def state(cudastrap):
    """What the prefix holds, apart from temporary files, times, addresses and whether it came in parts."""
    held = {
        path: data for path, data in snapshot(cudastrap.prefix).items() if not path.startswith(".cudastrap.")
    }
    if "cudastrap.json" in held:
        passing = rb'"mtime":\s*\d+|127.0.0.1:\d+|"in_parts":\s*true,\s*|"parts":\s*{[^}]*},\s*'
        held["cudastrap.json"] = re.sub(passing, b"", held["cudastrap.json"])
    return held


def differences(cudastrap, expected):
    held = state(cudastrap)
    return sorted(
        path for path in held.keys() | expected.keys() if held.get(path, 0) != expected.get(path, 0)
    )


def set_the_stage(cudastrap, change):
    if LOCK in change.command and not (cudastrap.cwd / LOCK).exists():
        lock(cudastrap, "cusolver", "--cuda=12.9")
    for folder in (cudastrap.prefix, cudastrap.cache):
        shutil.rmtree(folder, ignore_errors=True)
    if change.before:
        cudastrap.install(*change.before.split(), "--driver=580")
        for path, data in USER_FILES.items():
            (cudastrap.prefix / path).parent.mkdir(exist_ok=True)
            (cudastrap.prefix / path).write_bytes(data)
    if change.damage:
        (cudastrap.prefix / change.damage).chmod(0o644)
        (cudastrap.prefix / change.damage).write_text("edited")
    return state(cudastrap)


def perform(cudastrap, change, status=0, **faults):
    words = change.command.split()
    quick = ["--verify=none", "--driver=580"] if words[0] == "install" else []
    return cudastrap(*words, *quick, env=faulty(**faults), status=status)


def rehearse(cudastrap, index, change, hardship, sanitized):
    """The prefix that the change should make, and how many steps, allocations and requests that takes."""
    set_the_stage(cudastrap, change)
    index.log.clear()
    counting = {"count": True} | ({} if sanitized else {"memory": -1})
    steps, allocations = perform(cudastrap, change, **hardship, **counting).stderr.split()[-2:]
    return state(cudastrap), int(steps), int(allocations), len(index.log)


def replace_body(body):
    return lambda reply: vars(reply).update(status=200, body=body(reply.body), headers={})


def spoil_a_reply(index, chance, requests):
    """Spoils a few replies in a row, and says how."""
    faults = {
        "cut": lambda reply: cut(chance.randrange(len(reply.body) + 1))(reply),
        "stall": lambda reply: stall(chance.randrange(len(reply.body) + 1), seconds=0.3)(reply),
        "bit": lambda reply: reply.body and corrupt(reply),
        "range": garble_range,
        "portal": replace_body(lambda _: b"<html><a href='/login'>Sign in</a></html>"),
        "short": replace_body(lambda body: body[: len(body) // 2]),
        "long": replace_body(lambda body: body + bytes(1000)),
        "status": status(chance.choice([204, 304, 401, 403, 404, 408, 416, 429, 500, 503])),
    }
    name, first, times = chance.choice(list(faults)), chance.randrange(requests), chance.choice([1, 1, 2, 4])
    numbers = iter(range(1_000_000))

    def spoil(reply):
        if first <= next(numbers) < first + times:
            reply.headers.pop("ETag", None)  # or the server would vouch for the spoilt page ever after
            faults[name](reply)

    index.fault("*", spoil)
    return name


def swap_the_wheel(index, chance, cusolvers, locked):
    """Gives a few replies from another wheel, and says which. With no lock, a wheel that differs from its
    directory on is simply what the server has, and a CRC is all that vouches for a member."""
    name = chance.choice(["changed", "forged"]) if locked else "changed"
    first, times = chance.randrange(not locked, 3), chance.choice([1, 2, 1000])
    etag = chance.choice([None, '"another"', f'"{cusolvers["genuine"].sha256}"'])
    numbers = iter(range(1_000_000))

    def swap(reply):
        if first <= next(numbers) < first + times:
            start = int(re.search(r"\d+", reply.headers.get("Content-Range", "0"))[0])
            reply.body = cusolvers[name].data[start : start + len(reply.body)]
            reply.headers.pop("ETag")
            reply.headers |= {"ETag": etag} if etag else {}

    index.fault(f"*/{cusolvers[name].name}", swap)
    return name


def test_a_fault_loses_nothing(cudastrap, index, executable, rehearsals, cusolvers, seed, record_property):
    chance = random.Random(seed)
    change, hardship = chance.choice(CHANGES), chance.choice(HARDSHIPS)
    sanitized = b"san_init" in executable.read_bytes()
    if (key := (change, *hardship)) not in rehearsals:
        rehearsals[key] = rehearse(cudastrap, index, change, hardship, sanitized)
    new, steps, allocations, requests = rehearsals[key]

    old = set_the_stage(cudastrap, change)
    locked = LOCK in change.command
    kinds = ["kill"] * 3 + ["full", "error"] + ["memory"] * (not sanitized)
    if requests:
        kinds += ["reply"] * 3 + ["swap"] * 5 * (locked or "cusolver" in change.command)
    name, fault = chance.choice(kinds), {}
    if name == "reply":
        name = spoil_a_reply(index, chance, requests)
    elif name == "swap":
        name = swap_the_wheel(index, chance, cusolvers, locked)
    else:
        fault = {name: chance.randrange(allocations if name == "memory" else steps)}
    result = perform(cudastrap, change, status=None, **hardship, **fault)
    print(change, hardship, name, fault, result.stderr)
    record_property("fault", f"{name} {result.returncode}")
    index.heal()

    assert result.returncode in (0, 1, -signal.SIGKILL)
    assert result.returncode != 1 or "error" in result.stderr
    unfinished = (cudastrap.prefix / "cudastrap.pending.json").exists()
    if result.returncode == 0:
        assert not differences(cudastrap, new)
    elif unfinished:
        assert "unfinished" in cudastrap("env", status=1).stderr
        assert "unfinished" in cudastrap("run", "--", "true", status=None).stderr
    else:
        assert not (differences(cudastrap, old) and differences(cudastrap, new))

    for lease in cudastrap.cache.glob("*/locks/*.lease"):  # only its age tells a sweep that its holder died
        os.utime(lease, (0, 0))
    removed = change.command.startswith("remove") and (unfinished or not differences(cudastrap, new))
    perform(cudastrap, Change("", "install curand") if removed else change, **hardship)
    assert not differences(cudastrap, new)
    assert not change.before or USER_FILES.items() <= new.items()
    assert not litter(cudastrap.prefix, cudastrap.cache)
    cudastrap("cache", "verify")
