"""Bundles hold what an application needs and may ship, and work wherever they are put."""

import contextlib
import io
import itertools
import json
import os
import re
import shutil
import signal
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import LINUX, WINDOWS, Library, compile_c, component, library_names, release, snapshot
from support.faults import faulty
from support.program import wait_until
from support.server import stall

CUDA = ("--cuda", "12.9.1")
WHERE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int fake_libcublas_so_12(void);
int main(int argc, char **argv)
{
    Dl_info found;
    dladdr(dlsym(RTLD_NEXT, "fake_libcublasLt_so_12"), &found);
    printf("%s\n%s\n", found.dli_fname, argv[argc - 1]);
    return fake_libcublas_so_12() + 40;
}
"""


@pytest.fixture
def dist(cudastrap):
    return cudastrap.cwd / "dist"


@pytest.fixture
def bundle(cudastrap):
    return lambda *arguments, **options: cudastrap("bundle", "--output", "dist", *arguments, **options)


def files(folder):
    """Its real files, but for licences and cudastrap's own."""
    names = {name for name, content in snapshot(folder).items() if isinstance(content, bytes)}
    return {name for name in names if not name.startswith("share/")} - {
        "cudastrap.json",
        *record(folder)["files"],
    }


def libraries(platform, *components, without=("nvblas",)):
    names = [name for each in components for name in library_names(each, "12.9.1", platform)]
    folder = "" if platform.windows else "lib/"
    return {folder + name for name in names if not any(word in name for word in without)}


def record(folder):
    return json.loads((folder / "cudastrap.json").read_text())


def versions(folder):
    return {entry["name"]: entry["version"] for entry in record(folder)["components"]}


def program(cudastrap, folder, *flags):
    cudastrap.install("cublas", *CUDA)
    built = compile_c("app", WHERE, "-Wl,--allow-shlib-undefined", Library("libcublas.so.12").build(), *flags)
    folder.mkdir(exist_ok=True)
    return shutil.copy(built, folder)


def test_it_holds_the_libraries_with_their_late_parts_and_nothing_else(bundle, dist, platform, index):
    bundle("cudnn", *CUDA)

    assert files(dist) == libraries(platform, "cudnn", "cublas", "nvrtc")
    assert {path.name for path in (dist / "share/licenses").iterdir()} == {"cudnn", "cublas", "nvrtc"}
    assert all((dist / name).stat().st_nlink == 1 for name in files(dist))
    assert not index.requested("*runtime*.whl")


def test_the_record_says_what_it_holds_and_needs_and_names_no_place(cudastrap, bundle, dist, platform):
    wheels = [*release("12.4.1", platform), component("cudnn", "12", platform)]
    digests = {wheel.name: wheel.sha256 for wheel in wheels}
    for wheel in wheels:
        wheel.save(cudastrap.cwd / "wheels")

    output = bundle("cudnn", "--cuda", "12", "--from", "wheels").stdout

    needs = record(dist)["bundle"]
    assert needs["min_driver"] == ("527.41" if platform.windows else "525.60.13")
    assert (needs["min_gpu"], needs["max_gpu"], needs["ptx_driver"]) == ("7.5", "9.0", "550")
    assert "PTX that it compiles needs driver 550 or later" in output
    assert ("libz.so.1" in needs["system_libraries"]) != platform.windows
    assert all(entry["sha256"] == digests[entry["url"]] for entry in record(dist)["components"])
    assert f"driver {needs['min_driver']} or later" in output
    assert not any(b"/wheels" in content for content in snapshot(dist).values() if isinstance(content, bytes))


def test_it_verifies_after_moving_and_damage_is_found_and_repaired(cudastrap, bundle, dist, platform):
    bundle("cublas", "nvrtc", *CUDA)
    moved = dist.rename(cudastrap.cwd / "else where")
    report = cudastrap.json("verify", "--prefix", moved)
    assert {cudastrap.local(entry["path"]) for entry in report["libraries"]} == {
        moved / name for name in libraries(platform, "cublas", "nvrtc")
    }

    (moved / min(files(moved))).unlink()
    cudastrap("verify", "--prefix", moved, status=3)
    assert "'cudastrap bundle'" in cudastrap.install("--prefix", moved, status=1).stderr
    cudastrap("bundle", "cublas", "nvrtc", *CUDA, "--output", moved)
    cudastrap("verify", "--prefix", moved)


def test_running_it_again_updates_it_and_leaves_the_application_alone(bundle, dist, platform):
    own = {"app.txt": b"mine", "lib/libmine.so": b"mine too", "share/licenses/mine": b"MIT"}
    for name, content in own.items():
        (dist / name).parent.mkdir(parents=True, exist_ok=True)
        (dist / name).write_bytes(content)

    bundle("cudnn", "--cuda", "13")
    bundle("curand", *CUDA)

    assert files(dist) == libraries(platform, "curand") | {"app.txt", "lib/libmine.so"}
    assert snapshot(dist).items() >= own.items()
    assert versions(dist) == {"curand": "10.3.10.19"}
    inodes = {name: (dist / name).stat().st_ino for name in files(dist)}
    bundle("curand", *CUDA)
    assert inodes == {name: (dist / name).stat().st_ino for name in files(dist)}


def test_a_file_of_the_application_is_never_replaced(bundle, dist, platform):
    (path,) = (dist / name for name in libraries(platform, "curand"))
    path.parent.mkdir(parents=True)
    path.write_text("the application's own")
    before = snapshot(dist)

    assert f"{path.name}' is in the way" in bundle("curand", *CUDA, status=1).stderr
    assert snapshot(dist) == before


def test_a_prefix_gives_its_components_and_files_with_no_cache_or_index(cudastrap, bundle, dist, index):
    cudastrap.install("cublas", "curand", "nvcc", "--cuda", "13")
    shutil.rmtree(cudastrap.cache)
    index.take("*")

    assert "leaving out nvcc" in bundle().stderr
    assert versions(dist) == {"cublas": "13.1.0.3", "curand": "10.4.0.35"}
    assert all((dist / name).stat().st_nlink == 1 for name in files(dist))
    bundle("curand")
    assert versions(dist) == {"curand": "10.4.0.35"}


def test_a_damaged_file_of_the_prefix_is_not_shipped(cudastrap, bundle, dist, platform):
    cudastrap.install("curand", *CUDA)
    library = cudastrap.library("curand")
    sound = library.read_bytes()
    library.unlink()
    library.write_bytes(b"damaged")

    bundle()

    assert [(dist / name).read_bytes() for name in files(dist)] == [sound]


def test_a_prefix_gives_its_versions_to_another_platform(cudastrap, bundle, dist, platform, index):
    other = LINUX if platform.windows else WINDOWS
    index.add(*release("12.9.1", other), *release("13.0.2", other))
    index.add(*(component("cudnn", "12", other, version=version) for version in ("9.10.2.21", "9.19.0.56")))
    cudastrap.install("cudnn==9.10", *CUDA)

    bundle("--platform", other.name)

    assert files(dist) == libraries(other, "cudnn", "cublas", "nvrtc")
    assert versions(dist)["cudnn"] == "9.10.2.21"


def test_a_library_from_an_archive_lies_under_the_name_that_the_loader_asks_for(cudastrap, bundle, dist):
    stem, source = "libcurand-linux-x86_64-10.3.10.19-archive", cudastrap.cwd / "source"
    for name in (
        "lib/libcurand.so.10.3.10.19",
        "lib/libcurand_static.a",
        "lib/stubs/libcurand.so",
        "LICENSE",
    ):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(name)
    (source / "lib/libcurand.so.10").symlink_to("libcurand.so.10.3.10.19")
    (source / "lib/libcurand.so").symlink_to("libcurand.so.10")
    with tarfile.open(cudastrap.cwd / f"{stem}.tar.xz", "w:xz") as archive:
        archive.add(source, stem)

    bundle("curand", *CUDA, "--from", ".", "--source", "archive", "--platform", LINUX.name)

    assert files(dist) == {"lib/libcurand.so.10"}
    assert (dist / "lib/libcurand.so.10").read_bytes() == b"lib/libcurand.so.10.3.10.19"
    for name in ("libcurand.so", "libcurand.so.10.3.10.19"):
        forwarder = snapshot(dist / "lib")[name]
        assert forwarder.startswith(b"\x7fELF")
        assert b"\0libcurand.so.10\0" in forwarder


def test_a_lock_file_gives_the_plan(cudastrap, bundle, dist):
    cudastrap("lock", "curand", "--cuda", "12.4", "--output", "cuda.lock")
    cudastrap.install("cublas", *CUDA)
    bundle("--locked", "cuda.lock")
    assert versions(dist) == {"curand": "10.3.5.147"}


def test_library_names_leave_out_the_separate_libraries_that_were_not_named(bundle, dist, platform):
    cufft, cufftw = library_names("cufft", "12.9.1", platform)
    bundle(cufft, *CUDA)
    assert files(dist) == libraries(platform, "cufft", "nvjitlink", without=["cufftw"])
    bundle(cufftw, library_names("cublas", "12.9.1", platform)[2], *CUDA)
    assert files(dist) == libraries(platform, "cufft", "nvjitlink", "cublas", without=[])


def test_only_permitted_headers_come_and_only_for_run_time_compilation(bundle, dist, platform, index):
    index.add(component("cudart", "12.9.1", platform, files={"include/cuda_fp16.h": b"/* half */"}))
    headers = {"include/cuda.h", "include/cuda_fp16.h", "include/nv/target"}

    bundle("nvrtc", "--headers", *CUDA)
    assert files(dist) == libraries(platform, "nvrtc") | headers
    bundle("nvrtc", "cudart", *CUDA)
    assert files(dist) == libraries(platform, "nvrtc", "cudart")
    assert "name nvrtc too" in bundle("cublas", "--headers", *CUDA, status=1).stderr


@pytest.mark.parametrize(("word", "file"), [("nvcc", "'nvcc'"), ("cusolverMg", "cusolverMg")])
def test_a_file_that_may_not_be_shipped_is_named_before_any_download(bundle, dist, index, word, file):
    error = bundle("cublas", word, "--cuda", "13", status=1).stderr
    assert file in next(line for line in error.splitlines() if "licence" in line)
    assert not dist.exists()
    assert not index.requested("*cublas*.whl")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["cublas", *CUDA], 2, "needs --output"),
        (["cublas", "--output", "dist"], 2, "nothing says which CUDA"),
        (["cublas", *CUDA, "--output", "dist.tar.xz"], 2, ".tar.gz"),
        (["cublas", *CUDA, "--output", "file"], 1, "is not a folder"),
        (["--prefix", "absent", "--output", "dist"], 1, "no prefix"),
    ],
)
def test_bad_command_lines_write_nothing(cudastrap, arguments, status, message):
    (cudastrap.cwd / "file").write_text("mine")
    assert message in cudastrap("bundle", *arguments, status=status).stderr
    assert snapshot(cudastrap.cwd) == {"file": b"mine"}


def test_a_prefix_is_no_output_and_a_dry_run_writes_nothing(cudastrap, bundle):
    cudastrap.install("curand", *CUDA)
    before = snapshot(cudastrap.cwd)
    assert "is a prefix" in cudastrap("bundle", "--output", ".cuda", status=1).stderr
    assert [entry["name"] for entry in json.loads(bundle("-n", "--json").stdout)["components"]] == ["curand"]
    assert snapshot(cudastrap.cwd) == before


@pytest.mark.parametrize("name", ["cuda.zip", "cuda.TAR.GZ", "cuda.tar"])
def test_an_archive_holds_the_same_and_verifies_when_unpacked(cudastrap, bundle, dist, name):
    cudastrap("bundle", "cudnn", *CUDA, "--output", name)
    assert os.listdir(cudastrap.cwd) == [name]
    bundle("cudnn", *CUDA)

    unpacked = cudastrap.cwd / "unpacked"
    with (zipfile.ZipFile if name.endswith("zip") else tarfile.open)(cudastrap.cwd / name) as archive:
        archive.extractall(unpacked)

    assert snapshot(unpacked).keys() == snapshot(dist).keys()
    assert all((unpacked / file).read_bytes() == (dist / file).read_bytes() for file in files(dist))
    assert cudastrap.json("verify", "--prefix", unpacked)["ok"]


@pytest.mark.parametrize("named", ["dist", "dist/app.so"])
def test_an_application_gets_what_it_lacks_each_time(bundle, dist, platform, named):
    cublas, curand = (Library(library_names(name, "12.9.1", platform)[0]) for name in ("cublas", "curand"))
    flags = () if platform.windows else ("-Wl,-rpath,$ORIGIN/lib",)
    dist.mkdir()

    for links, expected in ([cublas, curand], ["cublas", "curand"]), ([cublas], ["cublas"]):
        shutil.copy(Library("app.so", links=tuple(links), flags=flags).build(platform), dist)
        bundle("--for", named)
        assert files(dist) == libraries(platform, *expected) | {"app.so"}


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize("path", ["dist", "dist/app"])
def test_doctor_leads_to_the_launcher_of_a_bundle(cudastrap, bundle, dist, platform, path):
    cublas = Library("libcublas.so.11")  # which this machine's own toolkit is unlikely to have
    source = f"int {cublas.symbol}(void); int main(void) {{ return !{cublas.symbol}(); }}"
    dist.mkdir(exist_ok=True)
    shutil.copy(compile_c("app", source, cublas.build(platform), platform=platform), dist / "app")
    bundle("--for", "dist/app")
    findings = cudastrap.json("doctor", path, status=None)["findings"]
    (fix,) = (finding["fix"] for finding in findings if finding["id"] == "missing-library")
    assert "dist/with-cuda " in fix
    cudastrap.execute(["sh", "-ec", fix])


def test_an_application_that_compiles_gets_headers_and_one_that_carries_all_nothing(bundle, dist, platform):
    names = library_names("nvrtc", "12.9.1", platform)
    app = dist.parent / "app"
    app.mkdir()
    shutil.copy(Library("app.so", links=(Library(names[0]),)).build(platform), app)
    bundle("--for", "app")
    assert files(dist) == libraries(platform, "nvrtc") | {"include/cuda.h", "include/nv/target"}

    for name in names:
        shutil.copy(Library(name).build(platform), app)
    shutil.rmtree(dist)
    assert "nothing to bundle" in bundle("--for", "app").stdout
    assert not dist.exists()


@pytest.mark.linux
@pytest.mark.native
def test_the_launcher_needs_no_environment(cudastrap, bundle, dist):
    program(cudastrap, dist)
    bundle()
    moved = dist.rename(cudastrap.cwd / "it's $HOME `id` é")
    (cudastrap.cwd / "link").symlink_to(moved / "with-cuda")
    cudastrap.execute(["env", "-i", moved / "app"], status=127)

    for command in ([moved / "with-cuda", moved / "app"], ["./link", "app"]):
        output = cudastrap.execute(["env", "-i", *command, "a  b"], status=42).stdout
        assert output == f"{moved}/lib/libcublasLt.so.12\na  b\n"
    moved = moved.rename(cudastrap.cwd / "a:b")
    assert "holds ':'" in cudastrap.execute([moved / "with-cuda", "app"], status=125).stderr


@pytest.mark.linux
@pytest.mark.native
def test_the_printed_link_flag_needs_no_launcher(cudastrap, bundle, dist):
    flag = json.loads(bundle("cublas", *CUDA, "--json").stdout)["link_flag"]
    assert flag in bundle("cublas", *CUDA).stdout
    app = program(cudastrap, dist, flag.replace("'", ""))
    assert cudastrap.execute(["env", "-i", app], status=42).stdout.startswith(f"{dist}/lib/libcublasLt.so.12")


@pytest.mark.parametrize(
    ("arguments", "said", "limits"),
    [
        (["cublas", "--cuda", "12.4"], "5.0 to 9.0", ("5.0", "9.0", [])),
        (
            ["cublas", "--cuda", "12.8"],
            "5.0 to 12.0, except 10.3, 10.7, 11.0",
            ("5.0", "12.0", ["10.3", "10.7", "11.0"]),
        ),
        (["cublas", *CUDA], "5.0 to 12.1, except 10.7, 11.0", ("5.0", "12.1", ["10.7", "11.0"])),
        (["cudnn==8.9.7", "--cuda", "12.8"], "5.0 to 9.0", ("5.0", "9.0", [])),
        (["cublas", "--cuda", "13"], "7.5 or higher, except 10.7", ("7.5", None, ["10.7"])),
    ],
)
def test_the_printed_gpu_range_is_the_records_and_what_gpu_accepts(bundle, dist, arguments, said, limits):
    assert f"libraries support GPUs of compute capability {said}\n" in bundle(*arguments).stdout
    needs = record(dist)["bundle"]
    least, most, gaps = limits
    assert (needs["min_gpu"], needs["max_gpu"], needs["unsupported_gpus"]) == limits
    for gpu in ("5.0", "9.0", "10.0", "10.3", "12.0", "12.1"):
        inside = float(least) <= float(gpu) <= float(most or "inf") and gpu not in gaps
        bundle(*arguments, "--gpu", gpu, "-n", status=0 if inside else 1)


# ---- Only our own archives are replaced ----

ARCHIVES = ["release.zip", "release.tar", "release.tar.gz"]


def read_archive(path):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def write_archive(path, members):
    """Each member is a file's bytes, or the text of a symlink's target."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                info = zipfile.ZipInfo(name)
                info.external_attr = (0o120755 if isinstance(content, str) else 0o100644) << 16
                archive.writestr(info, content)
        return
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname = tarfile.SYMTYPE, content
                archive.addfile(info)
            else:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))


def with_symlinks(members):
    """A Linux bundle of cuRAND as cudastrap 0.1.0 wrote it: the library's other name is a symlink."""
    receipt = json.loads(members["cudastrap.json"])
    receipt["files"].pop("lib/libcurand.so", None)
    receipt["contents"]["curand"]["files"]["lib/libcurand.so"] = "-> libcurand.so.10"
    return members | {"cudastrap.json": json.dumps(receipt).encode(), "lib/libcurand.so": "libcurand.so.10"}


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_that_holds_anything_of_the_users_is_refused_before_any_download(cudastrap, index, name):
    path = cudastrap.cwd / name
    cudastrap("bundle", "curand", *CUDA, "--output", name)
    ours, sound = read_archive(path), path.read_bytes()
    library = next(member for member in ours if re.search(r"curand.*(\.dll|\.so\.10)$", member))
    noted = json.dumps(json.loads(ours["cudastrap.json"]) | {"notes": "mine"}).encode()

    def refused(reason):
        before, requests = snapshot(cudastrap.cwd), len(index.requested())
        error = cudastrap("bundle", "cublas", *CUDA, "--output", name, status=1).stderr
        assert f"{name}' is in the way" in error
        assert reason in error
        assert (snapshot(cudastrap.cwd), len(index.requested())) == (before, requests)

    for members, reason in [
        ({"app": b"mine"}, "begins with 'app'"),
        ({"cudastrap.json": b"mine"}, "cannot read"),
        (ours | {"app": b"mine"}, "'app' was added"),
        (ours | {"logs/": b""}, "'logs/' was added"),
        (ours | {"cudastrap.json": noted}, "'notes' was added"),
        (ours | {library: ours[library][::-1]}, f"'{library}' was changed"),
        (ours | {library: "elsewhere"}, f"'{library}' was changed"),
        ({member: ours[member] for member in ours if member != library}, f"'{library}' was taken out"),
    ]:
        write_archive(path, members)
        refused(reason)
    write_archive(path, {"app": b"mine"})
    for content in (sound + path.read_bytes(), sound[: len(sound) // 2], b"my notes", b""):
        path.write_bytes(content)
        refused("cause: ")
    if path.suffix == ".zip":
        path.write_bytes(sound)
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = b"mine"
        refused("a comment")


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_of_ours_is_replaced_also_if_it_has_symlinks(cudastrap, index, name):
    path = cudastrap.cwd / name
    index.add(*release("12.9.1", LINUX))
    command = ("bundle", *CUDA, "--platform", LINUX.name, "--output", name)
    cudastrap(*command, "cublas")
    cudastrap(*command, "curand")
    write_archive(path, with_symlinks(read_archive(path)))
    cudastrap(*command, "cudart")
    assert {member for member in read_archive(path) if member.startswith("lib/")} == {
        "lib/libcudart.so",
        "lib/libcudart.so.12",
    }
    assert os.listdir(cudastrap.cwd) == [name]


def test_an_archive_that_appears_during_the_download_is_kept(cudastrap, index):
    path = cudastrap.cwd / "release.zip"
    index.fault("*curand*.whl", lambda _reply: write_archive(path, {"app": b"mine"}))
    assert "is in the way" in cudastrap("bundle", "curand", *CUDA, "--output", path, status=1).stderr
    assert read_archive(path) == {"app": b"mine"}
    assert os.listdir(cudastrap.cwd) == [path.name]


# ---- Interruptions ----

# Windows has no such signals, so there a kill stands for them all.
SIGNALS = [
    *(pytest.param(name, marks=pytest.mark.linux) for name in ("SIGINT", "SIGTERM", "SIGHUP")),
    "SIGKILL",
]


def start(cudastrap, *arguments):
    """Starts cudastrap so that it heeds signals, also where the tests run in the background."""
    return cudastrap.spawn(["env", "--default-signal", *cudastrap.command(*arguments)])


@pytest.fixture
def temporary(cudastrap):
    folder = cudastrap.env["TEMP" if cudastrap.platform.windows else "TMPDIR"] = cudastrap.home / "temporary"
    folder.mkdir()
    return folder


@pytest.mark.parametrize("output", ["dist", "dist/cuda.zip"])
@pytest.mark.parametrize("name", SIGNALS)
def test_a_download_with_no_cache_leaves_nothing_when_interrupted(
    cudastrap, index, dist, temporary, output, name
):
    command = ("bundle", "curand", *CUDA, "--no-cache", "--output", output)
    dist.mkdir()
    index.fault("*curand*.whl", stall(100))
    process = start(cudastrap, *command)
    wait_until(lambda: index.requested("*curand*.whl") or process.poll() is not None)
    process.send_signal(getattr(signal, name))
    cudastrap.finish(process, -getattr(signal, name))
    assert os.listdir(dist) == []

    index.heal()
    cudastrap(*command)
    assert not list(temporary.glob("cudastrap*"))


@pytest.mark.linux
@pytest.mark.native
def test_a_kill_at_any_step_leaves_a_whole_archive_or_none(cudastrap, dist, temporary):
    command = ("bundle", "curand", *CUDA, "--output", "dist/cuda.tar.gz")
    cudastrap(*command)
    whole, step = read_archive(dist / "cuda.tar.gz").keys(), 0
    while cudastrap(*command, env=faulty(kill=step), status=None).returncode == -signal.SIGKILL:
        assert os.listdir(dist) in ([], ["cuda.tar.gz"])
        assert all(read_archive(path).keys() == whole for path in dist.iterdir())
        step += 1
        assert not os.listdir(temporary)
    assert step
    assert os.listdir(dist) == ["cuda.tar.gz"]


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize("update", [False, True])
def test_a_kill_at_any_step_leaves_only_whole_files_in_a_folder(cudastrap, bundle, dist, update):
    bundle("cudart", *CUDA)
    old = snapshot(dist)
    shutil.copytree(dist, cudastrap.home / "old")
    bundle("curand", *CUDA)
    new = snapshot(dist)
    marks = {("cudastrap.pending.json", new["cudastrap.json"]), (".cudastrap.lock", b"")}
    for step in itertools.count():
        shutil.rmtree(dist)
        if update:
            shutil.copytree(cudastrap.home / "old", dist)
        if bundle("curand", *CUDA, env=faulty(kill=step), status=None).returncode != -signal.SIGKILL:
            break
        assert snapshot(dist).items() <= old.items() | new.items() | marks
        bundle("curand", *CUDA)
        assert snapshot(dist) == new
    assert step


def is_writing_in(process, folder):
    """Whether the process has a file of that folder open, with a name or without, and has put bytes in it."""
    with contextlib.suppress(OSError):
        opened = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(
            path.readlink().parent == folder and path.is_file() and path.stat().st_size for path in opened
        )
    return False


@pytest.mark.usefixtures("temporary")
@pytest.mark.parametrize("name", SIGNALS)
@pytest.mark.parametrize("output", ["dist", "dist/cuda.zip"])
def test_a_signal_while_writing_leaves_no_part(cudastrap, index, dist, platform, name, output):
    cudastrap("bundle", "cublas", *CUDA, "--output", output)
    before = snapshot(dist).keys()
    library = f"{platform.library_folder}/{library_names('curand', '12.9.1', platform)[0]}"
    index.add(component("curand", "12.9.1", platform, files={library: bytes(100_000_000)}))
    process = start(cudastrap, "bundle", "curand", *CUDA, "--output", output)
    wait_until(
        lambda: (
            (index.requested("*curand*.whl") and is_writing_in(process, dist)) or process.poll() is not None
        )
    )
    process.send_signal(getattr(signal, name))
    cudastrap.finish(process, None)
    wait_until(lambda: not list(dist.glob("*.tmp")))  # Wine closes a process's files just after its end
    left = snapshot(dist).keys() - {".cudastrap.lock", "cudastrap.pending.json"}
    assert left

    # On a busy machine the signal may come late, when some of the new files are in place.
    cudastrap("bundle", "curand", *CUDA, "--output", output)
    assert left <= before | snapshot(dist).keys()


def test_what_an_earlier_run_left_beside_the_archive_is_swept(cudastrap, dist):
    (dist / "cuda.zip.0123456789abcdef.tmp/lib").mkdir(parents=True)
    mine = ["cuda.zip.mine.tmp", "other.zip.0123456789abcdef.tmp"]
    for name in ("cuda.zip.fedcba9876543210.tmp", *mine):
        (dist / name).write_text("part")
    cudastrap("bundle", "curand", *CUDA, "--output", "dist/cuda.zip")
    assert sorted(os.listdir(dist)) == ["cuda.zip", *mine]


# ---- A library's other names ----

OPENER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW), *function = library ? dlsym(library, argv[1]) : 0;
        Dl_info found;
        if (!function || !dladdr(function, &found))
            return puts(dlerror()), 1;
        printf("%p %s\n", function, found.dli_fname);
    }
}
"""


def through_zip(folder):
    """A copy of the folder by way of Python's zip tools, which follow symlinks."""
    copy = folder.with_name("unzipped")
    shutil.unpack_archive(shutil.make_archive(copy, "zip", folder), copy)
    return copy


def test_a_linux_bundle_has_every_name_and_does_not_grow_when_zipped(bundle, dist, index):
    index.add(*release("12.9.1", LINUX), component("cudnn", "12", LINUX))
    bundle("cudnn", *CUDA, "--platform", LINUX.name)
    assert snapshot(through_zip(dist)) == snapshot(dist)
    for name in ("libcublas.so", "libcudnn.so", "libcudnn_ops.so.9.19", "libcudnn_ops.so.9.19.0"):
        assert (dist / "lib" / name).stat().st_size < 2000


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize(
    ("word", "real", "others"),
    [
        ("cudnn", "libcudnn_ops.so.9", ["libcudnn_ops.so.9.19.0", "libcudnn_ops.so.9.19", "libcudnn_ops.so"]),
        ("nvvm", "libnvvm.so.4", ["{}/nvvm/lib64/libnvvm.so.4", "{}/nvvm/lib64/libnvvm.so", "libnvvm.so"]),
    ],
)
def test_each_name_opens_the_one_library_after_zipping(cudastrap, bundle, dist, word, real, others):
    flag = json.loads(bundle(word, "--cuda", "13", "--json").stdout)["link_flag"].replace("'", "")
    there = through_zip(dist)
    plain, linked = compile_c("plain", OPENER), shutil.copy(compile_c("linked", OPENER, flag), there)
    names = [*(name.format(there) for name in others), real]
    for command in (["sh", there / "with-cuda", plain], [linked]):
        for order in (names, names[::-1]):
            (found,) = set(cudastrap.execute([*command, Library(real).symbol, *order]).stdout.splitlines())
            assert os.path.samefile(found.split(" ", 1)[1], there / "lib" / real)


@pytest.mark.linux
@pytest.mark.native
def test_a_program_may_need_another_name_with_symbol_versions(cudastrap, bundle, dist, index):
    real = Library("libcurand.so.10", flags=("-Wl,--default-symver",))
    index.add(component("curand", "12.9.1", sources={"*curand*": real}))
    script = cudastrap.cwd / "versions"
    script.write_text("libcurand.so.10 { *; };")
    source = f"int {real.symbol}(void) {{ return 0; }}"
    naming = ("-shared", "-Wl,-soname,libcurand.so", f"-Wl,--version-script,{script}")
    main = f"int {real.symbol}(void); int main(void) {{ return 41 + {real.symbol}(); }}"
    app = compile_c("app", main, compile_c("libcurand.so", source, *naming))
    bundle("curand", *CUDA)
    assert not (dist / "lib/libcurand.so").is_symlink()
    assert cudastrap.execute(["sh", through_zip(dist) / "with-cuda", app], status=42).stderr == ""


@pytest.mark.linux
@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_with_symlinks_is_updated(cudastrap, bundle, dist, zipped):
    bundle("curand", *CUDA)
    fresh = snapshot(dist)
    for name in ("cudastrap.json", "lib/libcurand.so"):
        (dist / name).unlink()
    (dist / "cudastrap.json").write_bytes(with_symlinks(fresh)["cudastrap.json"])
    (dist / "lib/libcurand.so").symlink_to("libcurand.so.10")
    folder = through_zip(dist) if zipped else dist
    cudastrap("verify", "--prefix", folder)

    cudastrap("bundle", "curand", *CUDA, "--output", folder)

    assert snapshot(folder) == fresh
    assert not (folder / "lib/libcurand.so").is_symlink()
