"""What format version 1 wrote must stay readable. Never change the samples; add a folder for a new version.

They are what cudastrap 0.1.0 wrote for `lock cccl --cuda 12.9` and `install --locked`, given a wheel of text
files, with the server's address and the boot's name replaced. A folder is kept as JSON, so that git's line
ends and ignore rules leave it be: a path maps to a file's text, to {"link": TARGET}, or to null for a folder.
"""

import json
import shutil

import pytest
from support import ROOT, snapshot
from support.locks import LOCK, lock

pytestmark = pytest.mark.linux

SAMPLES = ROOT / "tests/samples/format-1"
HEADER = "/* cccl 12.9.27 */\n"


def restore(name, folder):
    folder.mkdir()
    for path, content in json.loads((SAMPLES / name).read_text()).items():
        if content is None:
            (folder / path).mkdir()
        elif isinstance(content, dict):
            (folder / path).symlink_to(content["link"])
        else:
            (folder / path).write_text(content)


@pytest.fixture
def locked(cudastrap, index):
    shutil.copy(SAMPLES / LOCK, cudastrap.cwd)
    yield ["--locked", LOCK, "--platform=linux-x86_64", "--offline"]
    assert not index.log


def test_the_lock_is_read_and_keeps_its_pins(cudastrap, locked):
    plan = cudastrap.json("install", "--dry-run", *locked)
    assert (plan["cuda"], [row["version"] for row in plan["components"]]) == ("12.9.1", ["12.9.27"])
    assert "up to date" in lock(cudastrap, "--offline", "--keep-addresses").stdout
    lock(cudastrap, "--offline")
    assert cudastrap.json("install", "--dry-run", *locked) == plan


def test_the_prefix_is_used_checked_and_changed(cudastrap, locked):
    restore("prefix.json", cudastrap.prefix)
    assert cudastrap.installed() == {"cccl": "12.9.27"}
    assert cudastrap.json("env")["set"]["CUDA_HOME"] == str(cudastrap.prefix)
    assert cudastrap.json("verify", "--level=none")["ok"]
    cudastrap.install(*locked)

    header = cudastrap.prefix / "include/nv/target"
    header.write_text(HEADER.upper())
    damaged = cudastrap.json("verify", "--level=none", status=3)["files"]
    assert damaged == [{"path": "include/nv/target", "state": "changed"}]
    cudastrap("remove", "cccl")
    assert not header.exists()


def test_the_cache_serves_an_install_and_is_cleaned(cudastrap, locked):
    restore("cache.json", cudastrap.cache)
    [archive] = cudastrap.json("cache", "verify")["archives"]
    assert archive["intact"]
    cudastrap.install(*locked)
    assert (cudastrap.prefix / "include/nv/target").read_text() == HEADER
    assert cudastrap.json("cache", "clean")["removed"] == 1
    assert HEADER.encode() not in snapshot(cudastrap.cache).values()
