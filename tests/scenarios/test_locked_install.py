"""`install --locked`, and lock files as users save and break them."""

import json
import shutil

import pytest
from support import AARCH64, RELEASES, ROOT, component, give_driver, release, same_files, snapshot
from support.locks import LOCK, lock, pins, plan_of, read_lock


@pytest.fixture
def locked(cudastrap, index):
    lock(cudastrap, "cudnn", "--cuda=12.9")
    shutil.rmtree(cudastrap.cache)
    index.log.clear()
    return cudastrap.cwd / LOCK


def test_only_pages_and_locked_archives_are_asked_for_and_the_result_never_drifts(
    cudastrap, index, platform, locked
):
    cudastrap.install("--locked", LOCK, "--prefix=first", "--no-cache")
    index.add(*release("12.9.2", platform, versions=RELEASES["12.9.1"] | {"cublas": "12.9.2.10"}))
    index.add(component("cudnn", "12", platform, version="9.20.0.1"))
    report = cudastrap.json("install", "--locked", LOCK)
    assert report["components"] == plan_of(cudastrap)["components"]
    assert report["verification"]["ok"]
    assert same_files(cudastrap.prefix, cudastrap.cwd / "first")
    asked = {
        (request.method, request.path) for request in index.log if not request.path.startswith("/simple/")
    }
    assert asked == {("GET", "/files/" + entry["url"]) for entry in report["components"]}


@pytest.mark.parametrize("cuda", ["12.8", "12.9", "13"])
def test_the_prefix_becomes_exactly_the_locked_set(cudastrap, locked, cuda):
    cudastrap.install("cusparse", "cublas", "nvrtc.alt", "--cuda", cuda)
    cudastrap.install("--locked", LOCK)
    cudastrap.install("--locked", LOCK, "--prefix=fresh")
    assert cudastrap.installed() == pins(cudastrap)
    assert same_files(cudastrap.prefix, cudastrap.cwd / "fresh")


def test_a_deleted_file_is_repaired_from_the_lock(cudastrap, index, locked):
    cudastrap.install("--locked", LOCK)
    whole = snapshot(cudastrap.prefix)
    cudastrap.library("cublas").unlink()
    assert "repaired" in cudastrap.install("--locked", LOCK).stdout
    assert snapshot(cudastrap.prefix) == whole


def test_other_bytes_are_refused_from_any_source(cudastrap, index, serve, platform, locked, tmp_path):
    index.add(component("cublas", "12.9.1", platform, files={"include/new.h": b"rebuilt"}))
    for wheel in index.wheels.values():
        if "cu12" in wheel.name:
            wheel.save(tmp_path / "wheels")
    for source in [(), ("--index-url", serve(index.wheels.values()).url), ("--from", tmp_path / "wheels")]:
        message = cudastrap.refuses("--locked", LOCK, *source)
        assert "cublas" in message
        assert "SHA-256" in message


def test_a_mirror_serves_the_same_digests(cudastrap, index, serve, locked):
    mirror = serve(index.wheels.values())
    gone = mirror.take("*cudnn_cu12-9.19*")
    message = cudastrap.refuses("--locked", LOCK, "--index-url", mirror.url)
    assert mirror.url in message
    assert gone[0].name in message
    mirror.add(*gone)
    cudastrap.install("--locked", LOCK, "--index-url", mirror.url)
    assert cudastrap.installed() == pins(cudastrap)
    assert not index.log


def test_an_archive_that_is_gone_is_named_with_the_way_out(cudastrap, index, locked):
    [gone] = index.take("*cudnn_cu12-9.19*")
    message = cudastrap.refuses("--locked", LOCK)
    assert gone.name in message
    assert "--index-url" in message


def test_with_no_index_named_the_locked_addresses_serve(cudastrap, index, locked):
    lock(cudastrap, "--keep-addresses")
    index.log.clear()
    cudastrap.install("--locked", LOCK, env={"CUDASTRAP_INDEX_URL": None, "PIP_CONFIG_FILE": "/dev/null"})
    assert all(request.path.startswith("/files/") for request in index.log)


@pytest.mark.parametrize(
    ("driver", "words"),
    [
        ((["8.6"], "470.82.01", "11.4"), ["470.82", "CUDA 12, which needs driver 52"]),
        ((["6.1"], "580.95.05", "13.0"), ["cudnn 9.19.0.56", "6.1"]),
    ],
)
def test_a_lock_that_does_not_suit_the_machine_says_so_first(cudastrap, index, locked, driver, words):
    give_driver(cudastrap, *driver)
    message = cudastrap.refuses("--locked", LOCK)
    assert all(word in message for word in [LOCK, *words]), message
    assert not index.log
    cudastrap.install("--locked", LOCK, "--driver=580", "--gpu=9.0")  # for another machine
    assert cudastrap.installed() == pins(cudastrap)


@pytest.mark.parametrize("other", ["cublas", "--cuda=12", "--upgrade", "--static", "--source=wheel"])
def test_nothing_else_may_say_what_to_take(cudastrap, locked, other):
    assert "cudastrap lock" in cudastrap.refuses("--locked", LOCK, other, status=2)


def test_a_platform_that_the_lock_lacks_is_named(cudastrap, index, platform, locked):
    message = cudastrap.refuses("--locked", LOCK, "--platform", AARCH64.name)
    assert f"'{LOCK}' has no plan for {AARCH64.name}" in message
    assert f"--platform {platform.name},{AARCH64.name}" in message


@pytest.fixture(params=["lock", "manifest"])
def saved(request, cudastrap, locked):
    """A file that users edit, and the options that make `install` read it."""
    if request.param == "lock":
        return locked, ["--locked", LOCK]
    (cudastrap.cwd / "mine").mkdir()
    shutil.copy(ROOT / "manifests/cuda-12.json", cudastrap.cwd / "mine")
    return cudastrap.cwd / "mine/cuda-12.json", ["--locked", LOCK, "--manifests=mine"]


def test_crlf_and_a_bom_change_nothing(cudastrap, saved):
    path, options = saved
    clean = cudastrap.json("install", "--dry-run", *options)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert cudastrap.json("install", "--dry-run", *options) == clean


def test_a_broken_file_is_named_with_the_place_and_the_cause(cudastrap, index, saved):
    path, options = saved
    lines = path.read_text().splitlines(keepends=True)
    conflict = ["<<<<<<< HEAD\n", lines[9], "=======\n", lines[9], ">>>>>>> theirs\n"]
    for data, words in [
        ("".join(lines[:12]).encode(), ["line 1", "cut short"]),
        ("".join(lines)[:-40].encode(), ["line ", "cut short"]),
        ("".join(lines[:9] + conflict + lines[10:]).encode(), ["line 10", "merge conflict"]),
        ("".join(lines).encode("utf-16"), ["line 1", "UTF-16", "UTF-8"]),
        (json.dumps(json.loads("".join(lines)) | {"format": 3}).encode(), ["'format' is 3", "newer"]),
    ]:
        path.write_bytes(data)
        message = cudastrap.refuses(*options)
        assert all(word in message for word in [path.name, *words]), message
    assert not index.log


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"sha256": None}, ["component 1", "'sha256'"]),
        ({"sha256": "abc"}, ["component 1", "64"]),
        ({"name": "../up"}, ["component 1", "../up"]),
        ({"name": "cudnn"}, ["twice"]),
        ({"url": "../a.whl"}, ["plan 1", "cublas", "'url'"]),
        ({"index": "https://me:hunter2@mirror.example/simple"}, ["plan 1", "cublas", "credentials"]),
        ({"url": "ftp://mirror.example/a.whl"}, ["plan 1", "cublas", "'url'"]),
        ({"url": "https://me:hunter2@mirror.example/a.whl"}, ["plan 1", "cublas", "credentials"]),
    ],
)
def test_a_faulty_entry_is_named(cudastrap, locked, change, words):
    document = read_lock(cudastrap)
    document["plans"][0]["components"][0] |= change
    locked.write_text(json.dumps(document))
    message = cudastrap.refuses("--locked", LOCK)
    assert all(word in message for word in [LOCK, *words]), message
    assert "hunter2" not in message


def test_an_emptied_plan_does_not_empty_the_prefix(cudastrap, locked):
    cudastrap.install("--locked", LOCK)
    document = read_lock(cudastrap)
    document["plans"][0]["components"] = []
    locked.write_text(json.dumps(document))
    assert "'components' is empty" in cudastrap.refuses("--locked", LOCK)


def test_a_missing_or_huge_lock_is_refused(cudastrap):
    assert "'cudastrap lock' writes one" in cudastrap.refuses("--locked", LOCK)
    (cudastrap.cwd / LOCK).write_bytes(b" " * (5 << 20))
    assert "limit of 4 MiB" in cudastrap.refuses("--locked", LOCK)
