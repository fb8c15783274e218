"""From an archive's bytes to the store."""

import hashlib
import os
import pty
import re
import threading
from contextlib import suppress

import pytest
from support import (
    component,
    corrupt,
    cut,
    delay,
    garble_range,
    library_names,
    noise,
    snapshot,
    stall,
    status,
    wait_until,
)

PAYLOADS = {"include/one.bin": 40_000_000, "include/two.bin": 9_000_001}
LARGE = "*cublas*.whl"


@pytest.fixture(scope="module")
def large_wheel(platform):
    files = {path: noise(size, seed=size) for path, size in PAYLOADS.items()}
    return component("cublas", "12.9.1", platform, files=files)


@pytest.fixture
def large(index, large_wheel):
    """Makes cuBLAS large enough to be fetched in ranges."""
    index.take("nvidia_cublas*")
    index.add(large_wheel)
    return large_wheel


def assert_intact(cudastrap, wheel):
    for path in PAYLOADS:
        same = (cudastrap.prefix / path).read_bytes() == wheel.members[f"nvidia/cublas/{path}"]
        assert same, path


def stored(cudastrap, content=b"/* cublas "):
    """How many files in the cache hold those bytes, which by default are of cuBLAS's header."""
    return sum(content in path.read_bytes() for path in cudastrap.cache.rglob("*") if path.is_file())


def test_several_files_are_fetched_at_once(cudastrap, index):
    together = threading.Barrier(2, timeout=20)
    index.fault("/files/nvidia*.whl", lambda _reply: together.wait(), times=2)
    cudastrap.install("cublas", "curand")
    assert not together.broken


@pytest.mark.parametrize("form", ["json", "html"])
def test_a_large_file_comes_over_several_ranged_connections(cudastrap, index, large, form):
    index.form = form
    index.fault(LARGE, delay(0.2))
    cudastrap.install("cublas")
    assert_intact(cudastrap, large)
    assert sum(request.status == 206 for request in index.requested(LARGE)) > 2
    assert index.busiest > 2


def test_the_largest_file_is_started_first(cudastrap, index, platform):
    """No wheel is sent until the largest is asked for, which never happens if it waits for a free lane."""
    index.add(component("nvrtc", "12.9.1", platform, files={"include/big.bin": noise(500_000)}))
    asked, waits = threading.Event(), []
    index.fault("/files/nvidia_cuda_nvrtc*.whl", lambda reply: asked.set())
    index.fault("/files/nvidia*.whl", lambda reply: waits.append(asked.wait(20)))
    cudastrap.install("cusolver", "cufft", "curand", "cudnn", "cudart", "nvrtc")
    assert len(waits) > 8  # more files than lanes
    assert all(waits)


def test_one_plain_get_serves_where_ranges_are_ignored(cudastrap, index, large):
    index.ranges = False
    cudastrap.install("cublas")
    assert_intact(cudastrap, large)
    assert len(index.requested(LARGE)) <= 2


@pytest.mark.parametrize("code", [400, 404, 416, 501])
def test_a_plain_get_serves_where_ranges_are_refused(cudastrap, index, large, code):
    index.fault(LARGE, lambda reply: reply.status == 206 and status(code)(reply))
    cudastrap.install("cublas")
    assert_intact(cudastrap, large)


@pytest.mark.linux
def test_a_plain_get_serves_where_a_firewall_resets_ranged_requests(cudastrap, index):
    def firewall(reply):
        if reply.status == 206:
            raise ConnectionResetError

    index.fault(LARGE, firewall)
    cudastrap.install("cublas")
    assert cudastrap.library("cublas").exists()
    assert [request.status for request in index.requested(LARGE) if "Range" not in request.headers] == [200]


@pytest.mark.parametrize(
    ("fault", "times"),
    [(cut(100_000), 3), (cut(0), 1), (status(500), 2), (status(429, Retry_After=0), 1), (garble_range, None)],
    ids=["cut", "empty", "500", "429", "garbled"],
)
def test_a_troubled_download_still_ends_in_the_right_bytes(cudastrap, index, large, fault, times):
    index.fault(LARGE, fault, times)
    cudastrap.install("cublas")
    assert_intact(cudastrap, large)


def test_a_cut_download_starts_again_where_there_are_no_ranges(cudastrap, index, large):
    index.ranges = False
    index.fault(LARGE, cut(5_000_000), times=2)
    cudastrap.install("cublas")
    assert_intact(cudastrap, large)


def test_a_server_that_limits_connections_is_put_up_with(cudastrap, index, large):
    cudastrap.install("cublas", "--dry-run")
    index.connection_limit = 2
    index.fault(LARGE, delay(0.05))
    cudastrap.install("cublas")
    assert_intact(cudastrap, large)


@pytest.mark.native
def test_memory_does_not_grow_with_the_archive(cudastrap, index, platform):
    def peak(size, prefix):
        index.add(component("curand", "12.9.1", platform, files={"include/zeros.bin": bytes(size)}))
        command = cudastrap.command("install", "curand", "--verify=none", "--prefix", prefix)
        return int(cudastrap.execute(["time", "--format=%M", *command]).stderr.split()[-1]) * 1024

    assert peak(200_000_000, "large") - peak(1_000_000, "small") < 30_000_000


def test_members_that_nobody_asked_for_are_not_inflated(cudastrap, index, platform):
    heavy = library_names("cusolver", "12.9.1", platform, on_request=True)[1]
    wheel = component("cusolver", "12.9.1", platform)
    data = bytearray(wheel.data)
    start = data.index(heavy.encode()) + len(heavy)
    data[start : start + 64] = b"\xff" * 64  # no longer a deflate stream
    index.add(wheel.but(raw=bytes(data)))
    cudastrap.install("cusolver")
    assert not list(cudastrap.prefix.rglob(heavy))


def test_a_heavy_member_is_fetched_when_it_is_named(cudastrap, platform):
    usual, heavy = library_names("cusolver", "12.9.1", platform, on_request=True)
    cudastrap.install("cusolver")
    cudastrap.install("cusolverMg")
    cudastrap.install("curand")
    assert (cudastrap.prefix / platform.library_folder / heavy).exists()
    assert (cudastrap.prefix / platform.library_folder / usual).exists()

    cudastrap.install("cusolver", "--prefix", "lean")
    assert not list((cudastrap.cwd / "lean").rglob(heavy))


def test_an_archive_is_fetched_once_for_all_prefixes(cudastrap, index):
    cudastrap.install("cublas")
    index.log.clear()
    cudastrap.install("cublas", "--prefix", "second")
    assert not index.requested("*.whl")
    assert cudastrap.library("cublas").samefile(
        cudastrap.cwd / "second" / cudastrap.library("cublas").relative_to(cudastrap.prefix)
    )


def test_installs_that_share_a_cache_all_succeed(cudastrap):
    prefixes = [f"prefix{number}" for number in range(4)]
    running = [cudastrap.start("install", "--verify=none", "--prefix", prefix) for prefix in prefixes]
    for process in running:
        cudastrap.finish(process)
    assert len({tuple(sorted(snapshot(cudastrap.cwd / prefix))) for prefix in prefixes}) == 1


def test_a_wrong_digest_is_named_and_nothing_is_stored(cudastrap, index, platform):
    cudastrap.install("curand")
    genuine = component("cublas", "12.9.1", platform)
    other = component("cublas", "12.9.1", platform, files={"include/extra.h": b"1"})
    index.form, index.ranges = "html", False
    index.fault(LARGE, lambda reply: setattr(reply, "body", other.data))
    error = cudastrap.refuses("cublas")
    assert genuine.sha256 in error
    assert hashlib.sha256(other.data).hexdigest() in error
    assert "hint: " in error
    assert not stored(cudastrap)

    index.heal()
    cudastrap.install("cublas")
    assert not (cudastrap.prefix / "include/extra.h").exists()


def test_bytes_damaged_on_the_way_are_refused(cudastrap, index, large):
    index.fault(LARGE, corrupt)
    assert "cublas" in cudastrap.refuses("cublas")
    assert not stored(cudastrap)


def test_a_download_that_is_always_cut_fails_with_its_cause(cudastrap, index):
    cudastrap.install("curand")
    index.ranges = False
    index.fault(LARGE, cut(1000))
    error = cudastrap.refuses("cublas")
    assert "cublas" in error
    assert "hint: " in error
    assert not stored(cudastrap)


def test_a_file_that_is_gone_is_not_retried(cudastrap, index):
    index.fault(LARGE, status(404))
    assert "404" in cudastrap.refuses("cublas")
    assert len(index.requested(LARGE)) <= 2


def change_crc(data, name):
    """Both headers agree, on a CRC that the bytes do not have."""
    data[data.index(name) - 16] ^= 1
    data[data.rindex(name) - 30] ^= 1


def rename_centrally(data, name):
    data[data.rindex(name) + len(name) - 1] = ord("c")


def drop_the_end(data, _name):
    del data[-30:]


@pytest.mark.parametrize(
    ("damage", "cause"), [(change_crc, "CRC"), (rename_centrally, "directory"), (drop_the_end, "cut")]
)
def test_an_archive_at_odds_with_itself_is_refused_despite_its_digest(
    cudastrap, index, platform, damage, cause
):
    wheel = component("cublas", "12.9.1", platform)
    data = bytearray(wheel.data)
    damage(data, b"nvidia/cublas/include/cublas.h")
    index.add(wheel.but(raw=bytes(data)))
    assert cause in cudastrap.refuses("cublas")
    assert not stored(cudastrap)


def test_a_member_cannot_leave_its_folder(cudastrap, index, platform, tmp_path):
    index.add(component("cublas", "12.9.1", platform, files={"include/../../../../escaped.h": b"1"}))
    assert "escaped.h" in cudastrap.refuses("cublas")
    assert not list(tmp_path.rglob("escaped.h"))


@pytest.mark.native
def test_a_killed_download_leaves_no_prefix_and_the_next_run_succeeds(cudastrap, index, large):
    index.fault(LARGE, stall(300_000))
    process = cudastrap.start("install", "cublas", "--verify=none")
    wait_until(lambda: stored(cudastrap))
    process.kill()
    cudastrap.finish(process, status=-9)
    cudastrap("list", status=1)

    index.heal()
    cudastrap.install("cublas")
    assert_intact(cudastrap, large)
    assert stored(cudastrap) == 1


def test_a_log_gets_plain_lines(cudastrap, large):
    process = cudastrap.start("install", "cublas", "--verify=none", encoding=None, errors=None)
    log = b"".join(process.communicate()).replace(b"\r\n", b"\n")
    assert process.returncode == 0
    assert b"49 MB" in log
    assert not re.search(rb"[\r\x1b]", log)


@pytest.mark.native
def test_a_terminal_shows_size_rate_and_time_left(cudastrap, index, large):
    index.fault(LARGE, delay(0.4))
    screen, terminal = pty.openpty()
    process = cudastrap.start("install", "cublas", "--verify=none", stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as stream:  # Linux reports the end as an error
        while piece := stream.read(4096):
            shown += piece
    cudastrap.finish(process)
    assert re.search(rb"49 MB.*B/s.*\d.*left", shown)
