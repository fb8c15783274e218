"""What a user changes or adds is never overwritten or removed unnamed, and their work is kept."""

import itertools
import os
import shutil

import pytest
from support import faulty, snapshot

CUDA = ("--cuda", "12.9")
HEADER = "include/cublas.h"


def replace(path, content):
    path.unlink()
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["version.txt", HEADER])
def test_install_keeps_each_edit(cudastrap, name):
    cudastrap.install("cublas")
    path = cudastrap.prefix / name
    genuine = path.read_bytes()
    for edit, ending in [(b"first", ".orig"), (b"second", ".2.orig")]:
        replace(path, edit)
        assert path.name + ending in cudastrap.install("cublas").stderr
    files = snapshot(cudastrap.prefix)
    assert [files[name + ending] for ending in ["", ".orig", ".2.orig"]] == [genuine, b"first", b"second"]


@pytest.mark.parametrize(
    "command",
    [["remove", "cublas"], ["install", "cublas", "--verify=none", *CUDA]],
    ids=["remove", "upgrade"],
)
def test_a_replacement_outlives_its_package(cudastrap, command):
    cudastrap.install("cublas", "curand", "--cuda", "12.4")
    mine = {
        cudastrap.prefix / HEADER: b"my header",
        cudastrap.prefix / "version.json": b"my versions",
        cudastrap.library("cublas", "12.4.1"): b"\x7fELF\0my build",
    }
    for path, content in mine.items():
        replace(path, content)
    log = cudastrap(*command).stderr
    for path, content in mine.items():
        assert f"{path.name}.orig" in log
        assert path.with_name(f"{path.name}.orig").read_bytes() == content
    assert len(list(cudastrap.prefix.rglob("*.orig"))) == len(mine)


def test_a_library_that_rotted_is_named_but_not_kept(cudastrap):
    cudastrap.install("cublas")
    library, before = cudastrap.library("cublas"), snapshot(cudastrap.prefix)
    stamp = library.stat()
    replace(library, bytes(stamp.st_size))
    os.utime(library, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert f"{library.name}', which was damaged" in cudastrap("install", "cublas").stderr
    assert snapshot(cudastrap.prefix) == before


@pytest.mark.linux
def test_what_a_user_put_in_place_of_a_link_is_kept(cudastrap):
    cudastrap.install("cublas")
    before, lib64 = snapshot(cudastrap.prefix), cudastrap.prefix / "lib64"
    lib64.unlink()
    shutil.copytree(cudastrap.prefix / "lib", lib64)
    (lib64 / "libmine.so").write_bytes(b"mine")
    (cudastrap.prefix / "lib/libcublas.so").unlink()
    (cudastrap.prefix / "lib/libcublas.so").symlink_to("libcublasLt.so.12")
    assert "lib64.orig" in cudastrap.install("cublas").stderr
    after = snapshot(cudastrap.prefix)
    assert after.items() >= before.items()
    assert after["lib64.orig/libmine.so"] == b"mine"
    assert after["lib/libcublas.so.orig"] == "libcublasLt.so.12"
    assert "lib64.orig/libcublas.so.12" not in after


@pytest.mark.linux
@pytest.mark.native
def test_an_edit_survives_a_kill_at_any_step(cudastrap):
    for step in itertools.count():
        shutil.rmtree(cudastrap.prefix, ignore_errors=True)
        cudastrap.install("curand", "--cuda", "12.4")
        replace(cudastrap.prefix / "include/curand.h", b"mine")
        ending = cudastrap.install("curand", *CUDA, env=faulty(kill=step), status=None).returncode
        cudastrap.install("curand", *CUDA)
        assert [path.read_bytes() for path in cudastrap.prefix.rglob("*.orig")] == [b"mine"], step
        if ending == 0:
            break
    assert step > 10


@pytest.mark.linux
def test_bundle_keeps_an_edited_launcher(cudastrap):
    cudastrap.install("cublas")
    cudastrap("bundle", "--output=dist")
    launcher = cudastrap.cwd / "dist/with-cuda"
    edited = launcher.read_bytes() + b"# mine\n"
    replace(launcher, edited)
    assert "with-cuda.orig" in cudastrap("bundle", "--output=dist").stderr
    assert (cudastrap.cwd / "dist.with-cuda.orig").read_bytes() == edited
    assert not list((cudastrap.cwd / "dist").rglob("*.orig"))


@pytest.mark.parametrize("then", ["a smaller bundle", "another version"])
def test_a_library_that_the_user_put_in_a_bundle_stays_theirs(cudastrap, platform, then):
    cudastrap.install("cublas", "curand", "--cuda", "12.4")
    folder = cudastrap.cwd / ("dist" if platform.windows else "dist/lib")
    folder.mkdir(parents=True)
    library = cudastrap.library("curand", "12.4.1")
    mine = folder / library.name
    shutil.copy(library, mine)
    for _ in range(2):
        cudastrap("bundle", "--output=dist")
    if then == "a smaller bundle":
        cudastrap("bundle", "cublas", "--output=dist")
    else:
        mine = folder / f"{library.name}.orig"
        assert mine.name in cudastrap("bundle", *CUDA, "--output=dist").stderr
    assert mine.read_bytes() == library.read_bytes()
    cudastrap("verify", "--prefix=dist", "--level=none")


def test_no_hint_advises_deleting_the_application(cudastrap):
    cudastrap.install("cublas")
    cudastrap("bundle", "--output=dist")
    replace(cudastrap.cwd / "dist/cudastrap.json", b"{")
    for command in [["bundle", "--output=dist"], ["verify", "--prefix=dist"]]:
        hint = cudastrap(*command, status=1).stderr.split("hint: ")[1]
        assert "restore" in hint
        assert "delete" not in hint


@pytest.fixture
def site(cudastrap, platform):
    folder = cudastrap.cwd / ".venv" / ("Lib" if platform.windows else "lib/python3.12") / "site-packages"
    folder.mkdir(parents=True)
    (cudastrap.cwd / ".venv/pyvenv.cfg").touch()
    cudastrap.install("cublas")
    return folder


@pytest.mark.parametrize("options", [[], ["--remove"]], ids=["again", "remove"])
def test_hook_keeps_edits_and_the_user_s_files(cudastrap, site, options):
    cudastrap("hook", ".venv")
    edited = ["cudastrap-hook.pth", "_cudastrap_hook/preload.py"]
    for name in [*edited, "_cudastrap_hook/notes.txt"]:
        (site / name).write_bytes(b"mine")
    log = cudastrap("hook", *options, ".venv").stderr
    assert log.count(".orig") == len(edited)
    kept = {name for name, content in snapshot(site).items() if content == b"mine"}
    assert kept == {"_cudastrap_hook/notes.txt", *(f"{name}.orig" for name in edited)}


def test_hook_takes_no_file_for_its_own_by_its_name_alone(cudastrap, site):
    (site / "cudastrap-hook.pth").write_bytes(b"mine")
    assert "has no hook" in cudastrap("hook", "--remove", ".venv").stdout
    assert "cudastrap-hook.pth.orig" in cudastrap("hook", ".venv").stderr
    cudastrap("hook", "--remove", ".venv")
    assert snapshot(site) == {"cudastrap-hook.pth.orig": b"mine"}


def test_a_hook_from_before_its_record_is_removed_whole(cudastrap, site):
    cudastrap("hook", ".venv")
    (site / "_cudastrap_hook/written").unlink(missing_ok=True)
    (site / "_cudastrap_hook/preload.py").write_bytes(b"# as another version had it")
    cudastrap("hook", "--remove", ".venv")
    assert snapshot(site) == {}


@pytest.mark.parametrize("action", ["clean", "prune"])
def test_a_user_s_folder_that_serves_as_the_cache_loses_nothing(cudastrap, action):
    mine = ["notes.tmp", f"entries/{'a' * 64}/0", "cudastrap-v1/pages/a.tmp", "cudastrap-v1/staging/b.tmp/c"]
    for name in mine:
        (cudastrap.cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cudastrap.cache / name).write_bytes(b"mine")
    cudastrap.install("cublas")
    cudastrap("cache", action)
    assert {name for name, content in snapshot(cudastrap.cache).items() if content == b"mine"} == set(mine)


@pytest.mark.linux
def test_a_folder_that_was_moved_and_linked_is_refused_before_any_change(cudastrap):
    cudastrap.install("cublas", "--cuda=12.4")
    (cudastrap.prefix / "lib").rename(cudastrap.cwd / "big-disk")
    (cudastrap.prefix / "lib").symlink_to("../big-disk")
    assert "not a real folder" in cudastrap.refuses("cublas", "--cuda=12.9")
    assert cudastrap.installed() == {"cublas": "12.4.5.8"}
