"""The promises of docs/reference/guarantees.md about disks, other processes and interrupted downloads."""

import itertools
import os
import threading
import time
from pathlib import Path

import pytest
from support import component, delay, faulty, litter, noise, snapshot, stall, status

pytestmark = [pytest.mark.linux, pytest.mark.native]

WHEEL = "/files/*cublas*.whl"
PAYLOAD = "include/large.bin"


def offer(index, platform, size, seed=0):
    """Makes cuBLAS that large."""
    wheel = component("cublas", "12.9.1", platform, files={PAYLOAD: noise(size, seed)})
    index.add(wheel)
    return wheel


def holds(cudastrap, wheel):
    return (cudastrap.prefix / PAYLOAD).read_bytes() == wheel.members[f"nvidia/cublas/{PAYLOAD}"]


def meter(index):
    """A list that gains the size of each reply for cuBLAS from now on."""
    sizes = []
    index.fault(WHEEL, lambda reply: sizes.append(len(reply.body)))
    return sizes


def partial(cudastrap, wheel):
    return cudastrap.cache / "cudastrap-v1/partial" / wheel.sha256


@pytest.mark.parametrize("hardship", ["none", "no locks", "no digest"])
def test_a_killed_slow_download_costs_at_most_64_mb_again(
    cudastrap, index, platform, hardship, record_property
):
    wheel = offer(index, platform, 130_000_000)
    index.hashes = hardship != "no digest"
    env, far, link = faulty(no_locks=hardship == "no locks"), threading.Event(), threading.Lock()
    sent = meter(index)

    def crawl(reply):
        """All connections share 25 MB/s."""
        with link:
            time.sleep(0 if far.is_set() else len(reply.body) / 25e6)
        if int(reply.headers["Content-Range"].split()[1].split("-")[0]) > 110_000_000:
            far.set()

    index.fault(WHEEL, crawl)
    process = cudastrap.start("install", "cublas", "--verify=none", env=env)
    while process.poll() is None and not far.is_set():
        time.sleep(0.005)
    process.kill()
    cudastrap.finish(process, status=-9)
    cudastrap.install("cublas", env=env)
    assert holds(cudastrap, wheel)
    record_property("again", sum(sent) - len(wheel.data))
    assert sum(sent) - len(wheel.data) <= 64_000_000
    assert not litter(cudastrap.cache)


@pytest.mark.parametrize("left", ["all", "rubbish", "too much"])
def test_whatever_a_download_left_ends_in_the_right_bytes(cudastrap, index, platform, left):
    wheel = offer(index, platform, 6_000_000)
    partial(cudastrap, wheel).parent.mkdir(parents=True)
    kept = {"all": wheel.data, "rubbish": bytes(5_000_000), "too much": wheel.data + bytes(100)}
    partial(cudastrap, wheel).write_bytes(kept[left])
    sent = meter(index)
    cudastrap.install("cublas")
    assert holds(cudastrap, wheel)
    assert left != "all" or sent == [1]
    assert not litter(cudastrap.cache)


def test_a_stall_is_retried_but_a_slow_reply_is_waited_for(cudastrap, index, platform):
    wheel = offer(index, platform, 6_000_000)
    index.fault(WHEEL, stall(100_000), times=1)
    index.fault("*curand*.whl", delay(12))
    log = cudastrap.install("cublas", "curand").stderr
    assert holds(cudastrap, wheel)
    assert log.count("trying again") == 1


def test_retry_after_is_obeyed(cudastrap, index):
    asked = []
    index.fault(WHEEL, lambda _reply: asked.append(time.monotonic()))
    index.fault(WHEEL, status(429, Retry_After=2), times=1)
    cudastrap.install("cublas")
    assert asked[1] - asked[0] >= 2


@pytest.mark.parametrize("hashes", [True, False])
def test_a_file_that_changes_midway_is_never_mixed(cudastrap, index, platform, hashes):
    index.hashes = hashes
    second = offer(index, platform, 12_000_000, seed=1)
    offer(index, platform, 12_000_000)
    index.fault(WHEEL, lambda _reply: index.add(second), times=1)
    if hashes:
        assert "SHA-256" in cudastrap.refuses("cublas")
    else:
        assert (
            cudastrap.json("install", "cublas", "--verify=none")["components"][0]["sha256"] == second.sha256
        )
        assert holds(cudastrap, second)


def test_a_reply_far_longer_than_the_file_is_not_read_to_its_end(cudastrap, index):
    def endless(reply):
        vars(reply).update(status=200, body=bytes(200_000_000), headers={"Content-Length": 10**15}, hang=3600)

    index.fault(WHEEL, endless)
    assert "bytes that were expected" in cudastrap.refuses("cublas")
    assert len(index.requested(WHEEL)) == 1


def test_space_is_checked_before_anything_is_fetched(cudastrap, index, platform):
    offer(index, platform, 6_000_000)
    error = cudastrap.refuses("cublas", env=faulty(free=2_000_000))
    assert all(words in error for words in (str(cudastrap.cache), "at least 6", "--cache-dir"))
    assert "--prefix" in cudastrap.refuses("cublas", "--no-cache", env=faulty(free=2_000_000))
    assert not index.requested(WHEEL)
    assert "warning: only 8" in cudastrap.install("cublas", env=faulty(free=8_000_000)).stderr


def test_the_prefix_needs_space_only_if_it_is_on_another_disk(cudastrap, index, platform):
    offer(index, platform, 6_000_000)
    distant = Path("/dev/shm") / f"cudastrap-{os.getpid()}"
    assert str(distant) in cudastrap.refuses("cublas", "--prefix", distant, env=faulty(free=0, free_in="shm"))
    assert not index.requested(WHEEL)
    cudastrap.install("cublas", env=faulty(free=0, free_in=cudastrap.cwd))


def test_a_quota_that_ends_during_a_copy_leaves_the_old_prefix(cudastrap, index, platform):
    offer(index, platform, 30_000_000)
    cudastrap.install("cublas", "--cuda", "12.9", "--prefix", cudastrap.home / "other")
    cudastrap.install("cublas", "--cuda", "12.8")
    error = cudastrap.refuses("--cuda", "12.9", "cublas", env=faulty(no_links=True, full=30))
    assert "quota" in error
    cudastrap("env")


def spoil(path):
    """As a power cut may: the size and the time stay."""
    before = path.stat()
    path.chmod(0o644)
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def restart(cudastrap):
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    for path in cudastrap.cache.rglob("index"):
        path.write_text(path.read_text().replace(boot, "earlier"))


@pytest.mark.parametrize("then", ["cusolver", "cusolverMg"])
def test_the_cache_is_read_again_after_a_restart(cudastrap, then):
    cudastrap.install("cusolver", "--prefix", "first")
    header = cudastrap.cwd / "first/include/cusolver.h"
    genuine = header.read_bytes()
    spoil(header)
    restart(cudastrap)
    cudastrap.install(then)
    assert (cudastrap.prefix / "include/cusolver.h").read_bytes() == genuine


def test_it_is_read_only_once(cudastrap, index):
    cudastrap.install("cublas", "--prefix", "first")
    restart(cudastrap)
    index.log.clear()
    cudastrap.install("cublas", "--prefix", "second")
    spoil(cudastrap.cwd / "first/include/cublas.h")  # which only reading would show
    cudastrap.install("cublas")
    assert not index.requested("*.whl")
    cudastrap("cache", "clean")
    assert not list(cudastrap.cache.glob("*/entries/*"))


def test_verify_finds_an_edit_that_keeps_size_and_time(cudastrap):
    cudastrap.install("cublas")
    spoil(cudastrap.prefix / "include/cublas.h")
    assert "cublas.h' is changed" in cudastrap("verify", status=3).stderr


def test_with_no_locks_the_cache_is_not_cleaned(cudastrap):
    cudastrap.install("cublas")
    before = snapshot(cudastrap.cache)
    assert "has no locks" in cudastrap("cache", "clean", env=faulty(no_locks=True), status=1).stderr
    assert snapshot(cudastrap.cache) == before


def test_a_page_spoilt_on_disk_is_fetched_again(cudastrap):
    cudastrap.install("cublas", "--dry-run")
    for path in cudastrap.cache.glob("*/pages/*"):
        path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    cudastrap.install("cublas")
    assert cudastrap.installed().keys() == {"cublas"}


@pytest.mark.parametrize("no_locks", [False, True], ids=["locks", "no locks"])
def test_sixteen_installs_and_a_prune_share_a_cache(cudastrap, index, platform, no_locks):
    offer(index, platform, 6_000_000)
    cudastrap.install("cublas", "curand", "--prefix", "model", "--no-cache")
    env, sent = faulty(no_locks=no_locks), meter(index)
    install = ["install", "cublas", "curand", "--verify=none", "--prefix"]
    running = [cudastrap.start(*install, f"prefix{number}", env=env) for number in range(16)]
    while not sent and running[0].poll() is None:
        time.sleep(0.005)
    pruned = cudastrap("cache", "prune", env=env, status=int(no_locks))
    for process in running:
        cudastrap.finish(process)

    assert not no_locks or "has no locks" in pruned.stderr
    assert sum(sent) < 7_000_000
    model = snapshot(cudastrap.cwd / "model") | {"cudastrap.json": None}
    for number in range(16):
        same = snapshot(cudastrap.cwd / f"prefix{number}") | {"cudastrap.json": None} == model
        assert same, number
    assert not litter(cudastrap.cache, cudastrap.cwd)
    cudastrap("cache", "verify")


def test_with_no_locks_installs_into_one_prefix_take_turns(cudastrap):
    names = ["cublas", "curand", "cufft", "nvrtc", "cudart", "nvjitlink"]
    cudastrap.install(*names, "--prefix", "model")
    running = [cudastrap.start("install", name, "--verify=none", env=faulty(no_locks=True)) for name in names]
    for process in running:
        cudastrap.finish(process)
    assert cudastrap.installed() == cudastrap.installed("--prefix", "model")
    assert snapshot(cudastrap.prefix).keys() == snapshot(cudastrap.cwd / "model").keys()


def test_a_removal_killed_at_any_step_is_completed(cudastrap, index, platform):
    index.add(component("cublas", "12.9.1", platform, files={"include/a/b/c/deep.h": b"1"}))
    cudastrap.install("curand")
    expected = snapshot(cudastrap.prefix)
    for step in itertools.count():
        cudastrap.install("cublas")
        ending = cudastrap("remove", "cublas", env=faulty(kill=step), status=None).returncode
        cudastrap.install("curand")
        if "cublas" in cudastrap.installed():
            cudastrap("remove", "cublas")
        assert snapshot(cudastrap.prefix) == expected, step
        if ending == 0:
            break
    assert step > 10
