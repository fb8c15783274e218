"""Input past a limit of docs/reference/guarantees.md is refused by that limit's name."""

import json
import struct
import zlib

import pytest
from support import component, litter, toolkit
from support.server import JSON_TYPE, Reply

MIB = 1 << 20
PAGE = "/simple/nvidia-cublas-cu12/"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda: b" " * (32 * MIB + 1), "limit of 32 MiB"),
        (lambda: b'{"[": ' + b"[" * MIB, "limit of 1000 levels"),
    ],
    ids=["size", "nesting"],
)
def test_an_index_page(cudastrap, index, body, words):
    index.pages[PAGE] = Reply(200, body(), {"Content-Type": JSON_TYPE})
    assert words in cudastrap.refuses("cublas")


@pytest.mark.parametrize(
    ("option", "size"),
    [("--locked", 4), ("--manifests", 1), ("--prefix", 64)],
    ids=["lock", "manifest", "receipt"],
)
def test_a_file(cudastrap, option, size):
    path = cudastrap.home / "cudastrap.json"
    with path.open("wb") as stream:
        stream.truncate(size * MIB + 1)
    assert f"limit of {size} MiB" in cudastrap.refuses(option, path if option == "--locked" else path.parent)


def test_the_components_of_a_plan(cudastrap, platform):
    plan = {"cuda": "12.9.1", "platform": platform.name, "components": [{}] * 1001}
    path = cudastrap.home / "many.lock"
    path.write_text(json.dumps({"format": 1, "request": {}, "plans": [plan]}))
    assert "limit of 1000 components" in cudastrap.refuses("--locked", path)


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (lambda: [f"include/{number}/{'d/' * 400}x.h" for number in range(500)], "limit of 200000 members"),
        (lambda: ["include/" + "x" * 1024], "too long"),
        (lambda: ["include/x.h", "include/X.h"], "include/X.h"),
        (lambda: ["include/x", "include/x/y.h"], "as a file and as a folder"),
        (lambda: ["include/x/y.h", "include/X"], "as a file and as a folder"),
    ],
    ids=["count", "length", "case", "file first", "folder first"],
)
def test_the_members_of_an_archive(cudastrap, index, platform, names, words):
    index.add(component("cublas", "12.9.1", platform, files=dict.fromkeys(names(), b"")))
    assert words in cudastrap.refuses("cublas")
    assert not litter(cudastrap.cache)
    assert not cudastrap.json("cache", "list")["archives"]


@pytest.mark.parametrize(("declared", "words"), [(65 << 30, "limit of 64 GiB"), (10, "expands past")])
def test_the_size_of_a_member(cudastrap, index, platform, declared, words):
    wheel = component("cublas", "12.9.1", platform)
    name, body = b"nvidia/cublas/include/big.h", zlib.compress(bytes(MIB))[2:-4]
    zip64 = struct.pack("<HHQQ", 1, 16, declared, len(body))
    header = struct.pack(
        "<4s5H3I2H", b"PK\3\4", 45, 0, 8, 0, 0, 0, 2**32 - 1, 2**32 - 1, len(name), len(zip64)
    )
    index.add(wheel.but(raw=header + name + zip64 + body + wheel.data))
    assert words in cudastrap.refuses("cublas")
    assert not litter(cudastrap.cache)


@pytest.mark.parametrize(
    ("requirement", "words"),
    [
        (lambda: "x" * 4 * MIB, "limit of 4 MiB"),
        (lambda: "x; " + "(" * 33 + "extra == 'all'" + ")" * 33, "cannot read the requirement"),
    ],
    ids=["size", "brackets"],
)
def test_a_wheel_s_metadata(cudastrap, requirement, words):
    toolkit("12.9.1").but(requires=(requirement(),)).save(cudastrap.home / "wheels")
    assert words in cudastrap.refuses("cublas", "--cuda=12.9.1", "--from", cudastrap.home / "wheels")


def test_pip_s_configuration(cudastrap):
    path = cudastrap.home / "pip.conf"
    path.write_text("#" * (MIB + 1))
    env = {"CUDASTRAP_INDEX_URL": None, "PIP_CONFIG_FILE": path}
    assert "limit of 1 MiB" in cudastrap.refuses("cublas", "--offline", env=env)
