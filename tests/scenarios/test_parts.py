"""Fetching only the members that are wanted, and what may vouch for them."""

import hashlib
import io
import json
import shutil
import threading
import zipfile

import pytest
from support import (
    component,
    corrupt,
    cut,
    faulty,
    library_names,
    noise,
    redirect,
    same_files,
    snapshot,
    stall,
    status,
    wait_until,
)
from support.locks import LOCK, lock, plan_of
from support.parts import (
    HEADER,
    HEADER_BYTES,
    HEAVY_SIZE,
    fetched,
    forged,
    heavy_name,
    passing_for,
    sparse_wheel,
)

FILE = "/files/nvidia_cusolver*.whl"
LITTLE = 200_000
linux = pytest.mark.linux


@pytest.fixture(scope="module")
def genuine(platform):
    return sparse_wheel(platform)


@pytest.fixture(scope="module")
def forgery(platform, genuine):
    return passing_for(genuine, sparse_wheel(platform, {HEADER: forged(HEADER_BYTES)}))


@pytest.fixture
def wheel(index, genuine):
    index.add(genuine)
    return genuine


@pytest.fixture
def elsewhere(serve, wheel):
    """A second server, which has the wheel too."""
    return serve([wheel])


def install(cudastrap, *arguments):
    return cudastrap.install("--cuda=12.9", *(arguments or ["cusolver"]))


def header(cudastrap):
    return (cudastrap.prefix / HEADER).read_bytes()


def entry_of(plan):
    return next(entry for entry in plan["components"] if entry["name"] == "cusolver")


def start_afresh(cudastrap, index):
    for folder in (cudastrap.prefix, cudastrap.cache):
        shutil.rmtree(folder, ignore_errors=True)
    index.log.clear()


# ---- What is fetched ----


@pytest.mark.parametrize("form", ["json", "html"])
def test_an_unwanted_library_is_not_fetched_and_the_prefix_is_the_same(cudastrap, index, wheel, form):
    index.form = form
    install(cudastrap)
    assert fetched(index, wheel) < LITTLE
    index.ranges = False
    install(cudastrap, "cusolver", "--prefix=whole", "--no-cache")
    assert fetched(index, wheel) > HEAVY_SIZE
    assert same_files(cudastrap.prefix, cudastrap.cwd / "whole")


@linux
def test_parts_in_the_cache_serve_the_next_prefix_and_are_looked_after(cudastrap, index, wheel):
    install(cudastrap)
    index.log.clear()
    install(cudastrap, "cusolver", "--prefix=second", "--offline")
    assert (cudastrap.cwd / "second" / HEADER).samefile(cudastrap.prefix / HEADER)
    assert not index.log

    def listed():
        return [
            entry for entry in cudastrap.json("cache", "verify")["archives"] if entry["name"] == wheel.name
        ]

    cudastrap("cache", "prune")
    assert [(entry["sha256"], entry["in_parts"]) for entry in listed()] == [(wheel.sha256, True)]
    assert not list(cudastrap.cache.glob(f"*/entries/{wheel.sha256}*"))  # where older releases would trust it
    cudastrap("cache", "clean")
    assert not listed()
    assert HEADER_BYTES not in snapshot(cudastrap.cache).values()


@pytest.mark.parametrize("first", ["parts", "whole"])
def test_adding_a_library_fetches_only_that(cudastrap, index, platform, first):
    usual = noise(1_000_000, seed=2)
    wheel = sparse_wheel(platform, {"include/usual.h": usual})
    index.add(wheel)
    index.ranges = first == "parts"
    install(cudastrap)
    index.ranges = True
    index.log.clear()
    install(cudastrap, "cusolverMg")
    assert HEAVY_SIZE < fetched(index, wheel) < HEAVY_SIZE + LITTLE
    assert (cudastrap.prefix / platform.library_folder / heavy_name(platform)).read_bytes() == noise(
        HEAVY_SIZE
    )
    assert (cudastrap.prefix / "include/usual.h").read_bytes() == usual
    cudastrap("cache", "verify")


@linux
@pytest.mark.parametrize("ranges", [True, False])
def test_a_damaged_member_alone_is_fetched_again(cudastrap, index, platform, ranges):
    wheel = sparse_wheel(platform, {"include/usual.h": noise(1_000_000, seed=2)})
    index.add(wheel)
    install(cudastrap)
    (cudastrap.prefix / HEADER).chmod(0o644)
    (cudastrap.prefix / HEADER).write_text("edited")
    index.log.clear()
    index.ranges = ranges
    install(cudastrap)
    assert header(cudastrap) == HEADER_BYTES
    assert (fetched(index, wheel) < LITTLE) == ranges
    cudastrap("cache", "verify")


@linux
def test_a_thousand_headers_are_a_few_requests(cudastrap, index, platform):
    files = {}
    for number in range(500):
        files |= {f"include/{number}.h": b"int a;", f"include/{number}/__init__.py": b"# not installed"}
    wheel = sparse_wheel(platform, files | {f"include/more{number}.h": b"int b;" for number in range(500)})
    index.add(wheel)
    install(cudastrap)
    assert (
        len(index.requested(FILE)) == 4
    )  # the tail, the rest of the directory, and each side of the library
    assert fetched(index, wheel) < HEAVY_SIZE / 8
    assert (cudastrap.prefix / "include/499.h").read_bytes() == b"int a;"


@linux
def test_members_with_descriptors_and_zip64_come_in_parts(cudastrap, index, genuine):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    stream = Pipe()
    with zipfile.ZipFile(io.BytesIO(genuine.data)) as old, zipfile.ZipFile(stream, "w") as new:
        new.writestr("nvidia/", b"")
        for info in old.infolist():
            with new.open(info.filename, "w", force_zip64=True) as member:
                member.write(old.read(info))
    wheel = genuine.but(raw=stream.getvalue())
    index.add(wheel)
    install(cudastrap)
    assert header(cudastrap) == HEADER_BYTES
    assert fetched(index, wheel) < LITTLE


@linux
def test_directories_are_read_at_once(cudastrap, index, wheel, platform):
    index.add(component("nvrtc", "12.9.1", platform, files={"lib/libnvrtc.alt.so.12": noise(HEAVY_SIZE)}))
    together = threading.Barrier(2, timeout=20)
    for pattern in (FILE, "/files/nvidia_cuda_nvrtc*.whl"):
        index.fault(pattern, lambda _reply: together.wait(), times=1)
    install(cudastrap, "cusolver", "nvrtc")
    assert not together.broken


@linux
def test_no_directory_is_read_of_a_small_wheel_or_of_one_that_is_wanted_whole(cudastrap, index, platform):
    small = component("nvrtc", "12.9.1", platform, files={"lib/libnvrtc.alt.so.12": noise(300_000)})
    whole = sparse_wheel(platform)
    index.add(small, whole)
    install(cudastrap, "nvrtc", "cusolverMg")
    assert [fetched(index, wheel) for wheel in (small, whole)] == [len(small.data), len(whole.data)]


@linux
def test_where_parts_save_little_the_digest_is_checked(cudastrap, index, platform):
    wheel = component("cusolver", "12.9.1", platform, files={"include/usual.h": noise(HEAVY_SIZE)})
    index.add(wheel)
    install(cudastrap)
    assert "in_parts" not in entry_of(cudastrap.json("list"))
    assert list(cudastrap.cache.glob(f"*/entries/{wheel.sha256}"))


@linux
def test_a_bundle_fetches_only_what_it_ships(cudastrap, index, platform):
    used, unused = library_names("cufft", "12.9.1", platform)
    cufft = component("cufft", "12.9.1", platform, files={f"lib/{unused}": noise(HEAVY_SIZE)})
    crt = component(
        "nvcc", "12.9.1", platform, files={"bin/ptxas": noise(HEAVY_SIZE), "include/crt/host_defines.h": b"1"}
    )
    index.add(cufft, crt)
    cudastrap("bundle", used, "nvrtc", "crt", "--headers", "--cuda=12.9", "--output=out")
    assert (cudastrap.cwd / "out/lib" / used).exists()
    assert list((cudastrap.cwd / "out/include/crt").iterdir())
    assert 0 < fetched(index, cufft) < LITTLE
    assert 0 < fetched(index, crt) < LITTLE


@linux
def test_a_compiler_is_not_fetched_for_the_sake_of_its_headers(cudastrap, index, platform):
    compiler = component("nvcc", "12.9.1", platform, files={"bin/ptxas": noise(HEAVY_SIZE)})
    index.add(compiler)
    install(cudastrap, "cudart")
    assert (cudastrap.prefix / "include/crt/host_config.h").exists()
    assert not (cudastrap.prefix / "bin/ptxas").exists()
    assert fetched(index, compiler) < LITTLE

    install(cudastrap, "crt")
    assert (cudastrap.prefix / "bin/ptxas").read_bytes() == noise(HEAVY_SIZE)
    assert (cudastrap.prefix / "nvvm/libdevice/libdevice.10.bc").exists()


@linux
@pytest.mark.native
def test_only_the_parts_need_room(cudastrap, wheel):
    cudastrap.install("cusolver", "--cuda=12.9", env=faulty(free=HEAVY_SIZE // 2))
    assert "free" in cudastrap.refuses("cusolverMg", env=faulty(free=HEAVY_SIZE // 2))


@linux
def test_progress_and_a_dry_run_count_the_bytes_of_the_parts(cudastrap, index, wheel):
    foreseen = entry_of(cudastrap.json("install", "cusolver", "--cuda=12.9", "--dry-run"))
    assert " kB of 4.5 MB" in install(cudastrap, "cusolver", "--dry-run").stdout
    assert not list(cudastrap.cache.glob("*/parts"))
    events = map(json.loads, install(cudastrap, "cusolver", "--progress=json").stderr.splitlines())
    totals = {event["total"] for event in events if event.get("name", "").startswith("cusolver")}
    assert totals == {foreseen["fetch_size"]}
    assert len(HEADER_BYTES) < foreseen["fetch_size"] < LITTLE
    assert foreseen["size"] == entry_of(cudastrap.json("list"))["size"] == len(wheel.data)


# ---- Servers that misbehave ----


@linux
@pytest.mark.parametrize("fault", [cut(10), status(503)], ids=["cut", "503"])
def test_a_passing_fault_does_not_cost_the_whole_wheel(cudastrap, index, wheel, fault):
    replies = iter(range(1000))
    index.fault(FILE, lambda reply: next(replies) in (0, 2) and fault(reply))
    install(cudastrap)
    assert header(cudastrap) == HEADER_BYTES
    assert fetched(index, wheel) < LITTLE


@linux
@pytest.mark.native
def test_killed_parts_are_resumed(cudastrap, index, platform):
    usual = noise(6_000_000, seed=2)
    wheel = component(
        "cusolver",
        "12.9.1",
        platform,
        files={f"lib/{heavy_name(platform)}": noise(HEAVY_SIZE), HEADER: usual},
    )
    index.add(wheel)

    def hold_back_the_end(reply):
        if (
            7_000_000
            < int(reply.headers["Content-Range"].split()[1].split("-")[0])
            < len(wheel.data) - 20_000
        ):
            stall(0)(reply)

    index.fault(FILE, hold_back_the_end)
    process = cudastrap.start("install", "cusolver", "--cuda=12.9", "--verify=none")
    wait_until(lambda: any(path.stat().st_size > 2_000_000 for path in cudastrap.cache.glob("*/partial/*")))
    process.kill()
    cudastrap.finish(process, status=-9)
    index.heal()
    # The server may still be reading the dead process's requests, so a login tells the new ones apart.
    install(cudastrap, "cusolver", "--index-url", index.url.replace("//", "//second:try@"))
    index.log = [request for request in index.log if request.headers["Authorization"]]
    assert header(cudastrap) == usual
    assert 0 < fetched(index, wheel) < 4_000_000 + LITTLE


def other_etag(reply):
    reply.headers["ETag"] = '"another"'


def other_size(reply):
    if reply.status == 206:
        reply.headers["Content-Range"] += "0"


@linux
@pytest.mark.parametrize("change", [other_etag, other_size, corrupt])
def test_parts_that_do_not_fit_the_directory_give_way_to_the_whole(cudastrap, index, wheel, change):
    replies = iter(range(1000))
    index.fault(FILE, lambda reply: next(replies) in (1, 2) and change(reply))
    assert "its parts cannot be used" in install(cudastrap).stderr
    assert header(cudastrap) == HEADER_BYTES
    assert not list(cudastrap.cache.glob("*/parts/*"))


@linux
@pytest.mark.parametrize("etags", [True, False])
def test_a_wheel_that_changes_after_its_directory_was_read_is_refused(
    cudastrap, index, wheel, platform, etags
):
    index.etags = etags
    newer = sparse_wheel(platform, {HEADER: noise(len(HEADER_BYTES), seed=9)})
    assert len(newer.data) == len(wheel.data)
    index.fault(FILE, lambda _reply: index.add(newer), times=1)
    assert "wrong SHA-256" in cudastrap.refuses("cusolver", "--cuda=12.9")
    assert not list(cudastrap.cache.glob(f"*/*/{wheel.sha256}*/index"))


@linux
def test_parts_of_a_wheel_that_has_changed_do_not_join_the_old_ones(cudastrap, index, wheel, platform):
    install(cudastrap)
    index.add(passing_for(wheel, sparse_wheel(platform, {HEADER: noise(len(HEADER_BYTES), seed=9)})))
    assert "wrong SHA-256" in cudastrap.refuses("cusolverMg")


# ---- With no lock ----


@linux
@pytest.mark.parametrize("how", ["link", "redirect"])
def test_a_file_on_another_server_is_fetched_whole(cudastrap, index, wheel, elsewhere, forgery, how):
    if how == "link":
        index.file_base = f"{elsewhere.origin}/files/"
        elsewhere.add(*index.wheels.values())
    else:
        index.fault(FILE, redirect(f"{elsewhere.origin}/files/{wheel.name}"))
    elsewhere.add(forgery)
    assert "wrong SHA-256" in cudastrap.refuses("cusolver", "--cuda=12.9")


@linux
def test_one_servers_parts_are_not_taken_for_anothers(cudastrap, index, elsewhere, forgery):
    elsewhere.add(*index.wheels.values(), forgery)
    install(cudastrap, "cusolver", "--prefix=fooled", "--index-url", elsewhere.url)
    assert (cudastrap.cwd / "fooled" / HEADER).read_bytes() != HEADER_BYTES
    install(cudastrap)
    assert header(cudastrap) == HEADER_BYTES


# ---- With a lock ----


def make_lock(cudastrap, index, pins_parts):
    """Leaves nothing but the file."""
    lock(cudastrap, "cusolver", "--cuda=12.9")
    assert "parts" in entry_of(plan_of(cudastrap))
    if not pins_parts:
        lock(cudastrap, "--parts=none")
        assert "parts" not in entry_of(plan_of(cudastrap))
    start_afresh(cudastrap, index)


def test_a_lock_pins_parts_which_any_server_may_then_give(cudastrap, index, wheel, elsewhere):
    lock(cudastrap, "cusolver", "--cuda=12.9")
    assert fetched(index, wheel) < LITTLE
    with zipfile.ZipFile(io.BytesIO(wheel.data)) as archive:
        left_out = ("Mg", "__init__", "METADATA", "WHEEL", "RECORD")
        wanted = [info for info in archive.infolist() if not any(word in info.filename for word in left_out)]
        text = b"".join(
            f"{info.file_size} {info.filename}\n".encode() + archive.read(info) for info in wanted
        )
    assert entry_of(plan_of(cudastrap))["parts"] == {
        "sha256": hashlib.sha256(text).hexdigest(),
        "size": sum(info.file_size for info in wanted),
    }

    start_afresh(cudastrap, index)
    index.fault(FILE, redirect(f"{elsewhere.origin}/files/{wheel.name}"))
    cudastrap.install("--locked", LOCK)
    assert header(cudastrap) == HEADER_BYTES
    assert 0 < fetched(elsewhere, wheel) < LITTLE
    assert "nothing to do" in cudastrap.install("--locked", LOCK).stdout
    cudastrap.install("--locked", LOCK, "--prefix=second", "--offline")
    assert "up to date" in lock(cudastrap).stdout


@linux
def test_a_lock_written_before_any_install_pins_large_parts_and_keeps_them_for_it(cudastrap, index, platform):
    wheel = sparse_wheel(platform, {"include/usual.h": noise(3_000_000, seed=2)})
    index.add(wheel)
    assert "the parts of cusolver (3.1 MB)" in lock(cudastrap, "cusolver", "--cuda=12.9").stderr
    cudastrap.install("--locked", LOCK)
    assert fetched(index, wheel) < 3_000_000 + LITTLE
    start_afresh(cudastrap, index)
    cudastrap.install("--locked", LOCK)
    assert fetched(index, wheel) < 3_000_000 + LITTLE


@linux
@pytest.mark.parametrize("why", ["on another server", "locked before"])
def test_lock_fetches_a_whole_archive_to_pin_it_only_when_told(cudastrap, index, wheel, elsewhere, why):
    if why == "locked before":
        lock(cudastrap, "cusolverMg", "--cuda=12.9")
    else:
        index.file_base = f"{elsewhere.origin}/files/"
        elsewhere.add(*index.wheels.values())
    log = lock(cudastrap, "cusolver", "--cuda=12.9").stderr
    assert "will fetch all of cusolver (4.5 MB)" in log
    assert "--parts all" in log
    assert not fetched(index, wheel) + fetched(elsewhere, wheel)
    assert "--offline" in lock(cudastrap, "--parts=all", "--offline", status=1).stderr

    lock(cudastrap, "--parts=all")
    assert fetched(index, wheel) + fetched(elsewhere, wheel) == len(wheel.data)
    start_afresh(cudastrap, index)
    elsewhere.log.clear()
    assert "up to date" in lock(cudastrap, "--parts=all").stdout
    cudastrap.install("--locked", LOCK)
    assert 0 < fetched(index, wheel) + fetched(elsewhere, wheel) < LITTLE


@linux
def test_lock_fetches_nothing_if_it_is_to_pin_no_parts(cudastrap, index, wheel):
    lock(cudastrap, "cusolver", "--cuda=12.9", "--parts=none")
    assert not fetched(index, wheel)


@linux
def test_a_lock_of_a_prefix_that_came_in_parts_needs_no_download(cudastrap, index, platform):
    index.add(sparse_wheel(platform, {"include/usual.h": noise(3_000_000, seed=2)}))
    install(cudastrap)
    index.log.clear()
    lock(cudastrap)
    assert "in_parts" not in entry_of(plan_of(cudastrap))
    assert "checked 1 component against the lock" in cudastrap.install("--locked", LOCK, "--offline").stdout
    assert "nothing to do" in cudastrap.install("--locked", LOCK).stdout
    assert not index.requested("*.whl")


@linux
def test_a_lock_with_only_the_archives_digest_fetches_it_whole_and_stays_so(cudastrap, index, wheel):
    make_lock(cudastrap, index, pins_parts=False)
    cudastrap.install("--locked", LOCK)
    assert fetched(index, wheel) == len(wheel.data)
    assert "up to date" in lock(cudastrap).stdout


@linux
def test_download_writes_whole_archives(cudastrap, index, wheel):
    make_lock(cudastrap, index, pins_parts=True)
    cudastrap("download", "--output=files")
    assert (cudastrap.cwd / "files" / wheel.name).read_bytes() == wheel.data


@linux
@pytest.mark.parametrize("pins_parts", [True, False])
def test_a_lock_refuses_a_forged_member_from_the_network(cudastrap, index, wheel, forgery, pins_parts):
    make_lock(cudastrap, index, pins_parts)
    index.add(forgery)
    assert "wrong SHA-256" in cudastrap.refuses("--locked", LOCK)
    assert forged(HEADER_BYTES) not in snapshot(cudastrap.cache).values()


@linux
@pytest.mark.parametrize("pins_parts", [True, False])
def test_a_lock_lets_no_forged_member_in_from_the_cache_or_the_prefix(
    cudastrap, index, wheel, forgery, pins_parts
):
    make_lock(cudastrap, index, pins_parts)
    index.add(forgery)
    install(cudastrap)
    assert header(cudastrap) == forged(HEADER_BYTES)
    assert "--offline" in cudastrap.refuses("--locked", LOCK, "--offline")
    assert "--offline" in cudastrap("bundle", "--locked", LOCK, "--output=out", "--offline", status=1).stderr

    index.add(wheel)
    cudastrap.install("--locked", LOCK)
    assert header(cudastrap) == HEADER_BYTES


@linux
def test_a_strangers_lock_puts_no_forged_member_in_another_prefix(cudastrap, index, elsewhere, platform):
    """It has the genuine archive's digest, and beside it that of the forged parts."""
    usual = {"include/usual.h": noise(1_000_000, seed=2)}
    index.add(genuine := sparse_wheel(platform, usual))
    forgery = passing_for(genuine, sparse_wheel(platform, usual | {HEADER: forged(HEADER_BYTES)}))
    elsewhere.add(*index.wheels.values(), forgery)
    lock(cudastrap, "cusolver", "--cuda=12.9", "--index-url", elsewhere.url, "--cache-dir=theirs")
    cudastrap.install("--locked", LOCK, "--index-url", elsewhere.url, "--prefix=fooled")
    install(cudastrap, "cusolverMg")
    assert header(cudastrap) == HEADER_BYTES


@linux
def test_a_lock_that_pins_other_members_falls_back_on_the_archives_digest(cudastrap, index, wheel):
    make_lock(cudastrap, index, pins_parts=True)
    document = json.loads((cudastrap.cwd / LOCK).read_text())
    entry_of(document["plans"][0])["parts"]["size"] += 1
    (cudastrap.cwd / LOCK).write_text(json.dumps(document))
    cudastrap.install("--locked", LOCK)
    assert len(wheel.data) <= fetched(index, wheel) < len(wheel.data) + 20_000

    entry_of(document["plans"][0])["parts"]["sha256"] = "../x"
    (cudastrap.cwd / LOCK).write_text(json.dumps(document))
    assert "'parts' must have a 'sha256'" in cudastrap.refuses("--locked", LOCK)
