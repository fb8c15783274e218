"""Two installs never hold one lock or lease at once. The test plays the other process, or pauses it."""

import fcntl
import shutil
import threading
import time
from contextlib import contextmanager

import pytest
from support import faulty, wait_until

pytestmark = [pytest.mark.linux, pytest.mark.native]

INSTALL = ["install", "curand", "--verify=none"]


@contextmanager
def locked(path):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as stream:
        fcntl.lockf(stream, fcntl.LOCK_EX)
        yield stream


def waits(process):
    """Reads its messages until it says that it waits, or ends."""
    return any("waiting for another cudastrap" in line for line in process.stderr)


@pytest.fixture
def lock(cudastrap):
    return cudastrap.prefix / ".cudastrap.lock"


def test_a_waiter_does_not_settle_for_a_lock_whose_file_was_replaced(cudastrap, lock):
    with locked(lock) as first:
        process = cudastrap.start(*INSTALL)
        assert waits(process)
        lock.unlink()
        with locked(lock):
            first.close()
            assert waits(process)
            assert not cudastrap.library("curand").exists()
    cudastrap.finish(process)
    assert cudastrap.installed().keys() == {"curand"}


def test_a_waiter_makes_the_folder_that_the_holder_removed(cudastrap, lock):
    with locked(lock):
        process = cudastrap.start(*INSTALL)
        assert waits(process)
        shutil.rmtree(cudastrap.prefix)
    cudastrap.finish(process)
    assert lock.exists()
    assert cudastrap.installed().keys() == {"curand"}


def test_a_passing_error_is_not_taken_for_a_lack_of_locks(cudastrap, lock):
    cudastrap.install("curand", "--prefix=warm")
    with locked(lock):
        process = cudastrap.start(*INSTALL, env=faulty(lock_errors=3))
        assert waits(process)
        assert not cudastrap.library("curand").exists()
    cudastrap.finish(process)


def test_an_error_that_lasts_is(cudastrap):
    cudastrap(*INSTALL, env=faulty(lock_errors=1_000_000))
    assert cudastrap.installed().keys() == {"curand"}


def test_the_holder_of_a_lock_waits_for_a_lease(cudastrap, lock):
    lease = lock.with_name(lock.name + ".lease")
    lease.parent.mkdir()
    lease.write_text("another's")
    process = cudastrap.start(*INSTALL)
    assert waits(process)
    assert not cudastrap.library("curand").exists()
    lease.unlink()
    cudastrap.finish(process)


def test_only_one_of_two_waiters_takes_over_a_dead_lease(cudastrap, index):
    cudastrap.install("curand", "--prefix=first")
    locks = next(cudastrap.cache.glob("*/locks"))
    (archive,) = [path for path in locks.iterdir() if path.name != "all"]
    shutil.rmtree(locks.with_name("entries"))
    archive.with_name(archive.name + ".lease").write_text("dead")
    downloads, proceed, gate = [], threading.Event(), cudastrap.home / "gate"

    def hold(reply):
        downloads.append(reply)
        proceed.wait(60)

    index.fault("*curand*.whl", hold)
    paused = faulty(no_locks=True, pause_unlink="*.lease", gate=gate)
    slow = cudastrap.start(*INSTALL, "--prefix=slow", env=paused)
    assert waits(slow)
    time.sleep(0.3)
    quick = cudastrap.start(*INSTALL, "--prefix=quick", env=faulty(no_locks=True))
    wait_until(gate.exists)
    time.sleep(1.5)  # for the other to find the lease dead too
    gate.unlink()
    wait_until(lambda: downloads)
    time.sleep(1.5)
    at_once = len(downloads)
    proceed.set()
    cudastrap.finish(slow)
    cudastrap.finish(quick)
    assert at_once == 1
    assert not list(locks.glob("*.lease*"))
