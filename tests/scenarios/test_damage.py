"""What copying, archiving, chmod and chown do to a prefix is found and repaired, and reaches no other."""

import json
import os
import shutil
import stat
import subprocess
import tempfile
import zipfile
import zlib
from pathlib import Path

import pytest
from support import LINUX, Cudastrap, compile_c, component, release, same_files, snapshot

linux = pytest.mark.linux
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="giving a file away takes root")

STRANGER = 54321
CUDA = ("--cuda", "12.9")
# As on FAT: every file is 0644 for good, and there are no links of either kind.
BARE_DISK = """
#include <errno.h>
static int refuse(void) { errno = EPERM; return -1; }
int chmod(void) { return refuse(); }
int fchmod(void) { return refuse(); }
int link(void) { return refuse(); }
int symlink(void) { return refuse(); }
"""


def shell(cudastrap, script):
    subprocess.run(["sh", "-ec", script], cwd=cudastrap.cwd, check=True)


def faults(cudastrap, *arguments, status=3, **options):
    report = cudastrap.json("verify", "--level=none", *arguments, status=status, **options)
    return {row["path"]: row["state"] for row in report["files"]}


def modes(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    return {path.relative_to(folder): stat.S_IMODE(path.stat().st_mode) for path in files}


@pytest.fixture
def bare_disk():
    library = compile_c("bare.so", BARE_DISK, "-shared", "-fPIC")
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}


@linux
@pytest.mark.parametrize(
    "command",
    [["install", "cublas", "--verify=none", *CUDA], ["remove", "cublas"]],
    ids=["upgrade", "remove"],
)
def test_a_copy_that_followed_links_keeps_no_old_library(cudastrap, command):
    cudastrap.install("cublas", "curand", "--cuda", "12.4")
    shell(cudastrap, "cp -rL .cuda art")
    assert faults(cudastrap, "--prefix=art", status=0) == {}
    cudastrap(*command)
    cudastrap(*command, "--prefix=art")
    assert same_files(cudastrap.cwd / "art", cudastrap.prefix)


@linux
@pytest.mark.parametrize("way", ["cp -rL", "artifact", "unzip"])
def test_a_prefix_that_travelled_is_repaired_with_no_download(cudastrap, index, way):
    cudastrap.install("cublas", "cudart", "nvcc", "--cuda=13")
    art = cudastrap.cwd / "art"
    if way == "unzip":  # Python's writes a link as a file that holds its target, and drops modes
        with zipfile.ZipFile(cudastrap.home / "z.zip", "w") as archive:
            for name, content in snapshot(cudastrap.prefix).items():
                if content is not None:
                    archive.writestr(name, content)
        shutil.unpack_archive(cudastrap.home / "z.zip", art)
        assert faults(cudastrap, "--prefix=art")["lib/libcublas.so"] == "changed"
    else:
        shell(cudastrap, "cp -rL .cuda art")
    if way == "artifact":
        shell(cudastrap, "find art -type f -exec chmod 644 {} +")
        assert faults(cudastrap, "--prefix=art")["bin/ptxas"] == "mode"
    index.log.clear()
    assert "repaired" in cudastrap.install("cublas", "--prefix=art", "--no-cache").stdout
    assert not index.requested("*.whl")
    assert same_files(art, cudastrap.prefix)
    assert (art / "bin/ptxas").stat().st_mode & 0o111 == 0o111
    assert "nothing to do" in cudastrap.install("cublas", "--prefix=art").stdout


@linux
@pytest.mark.parametrize(
    ("path", "script"),
    [
        ("lib/libcublas.so", "rm lib/libcublas.so; : > lib/libcublas.so"),
        ("lib64", "rm lib64; mkdir lib64"),
        ("lib64", "rm lib64; cp -rL lib lib64; rm lib64/libcublas.so.12"),
    ],
    ids=["empty file", "empty folder", "short folder"],
)
def test_what_stands_for_a_link_must_equal_its_target(cudastrap, path, script):
    cudastrap.install("cublas")
    before = snapshot(cudastrap.prefix)
    shell(cudastrap, f"cd .cuda; {script}")
    assert faults(cudastrap) == {path: "changed"}
    cudastrap.install("cublas")
    assert snapshot(cudastrap.prefix) == before


@pytest.mark.windows
def test_a_linux_prefix_on_windows_has_true_copies_for_links(cudastrap, index):
    index.take("*")
    index.add(*release("12.9.1", LINUX))
    install = ("cublas", *CUDA, "--platform", LINUX.name)
    cudastrap.install(*install)
    assert "nothing to do" in cudastrap.install(*install).stdout
    copy = cudastrap.prefix / "lib/libcublas.so"
    copy.unlink()
    copy.touch()
    assert faults(cudastrap) == {"lib/libcublas.so": "changed"}
    cudastrap.install(*install)
    assert copy.read_bytes() == (cudastrap.prefix / "lib/libcublas.so.12").read_bytes()


@linux
@pytest.mark.native
def test_a_disk_with_no_modes_or_links_is_not_damaged_and_is_upgraded(cudastrap, bare_disk):
    cudastrap.install("cublas", "--cuda", "12.4", env=bare_disk)
    assert "nothing to do" in cudastrap.install("cublas", env=bare_disk).stdout
    cudastrap.install("cublas", *CUDA, env=bare_disk)
    assert (cudastrap.prefix / "lib/libcublas.so").read_bytes() == cudastrap.library("cublas").read_bytes()
    assert faults(cudastrap, status=0, env=bare_disk) == {}
    assert not list(cudastrap.prefix.rglob("*.orig"))
    cudastrap("cache", "verify", env=bare_disk)


@linux
@pytest.mark.parametrize("change", ["a-x+X", "go-rwx", "a+rwX"])
@pytest.mark.parametrize("checked", [False, True], ids=["unchecked", "checked"])
def test_a_chmod_reaches_no_later_prefix(cudastrap, index, change, checked):
    cudastrap.install("cublas", "nvcc", "--cuda=13")
    genuine = modes(cudastrap.prefix)
    shell(cudastrap, f"chmod -R {change} .cuda")
    chosen = modes(cudastrap.prefix)
    index.log.clear()
    if checked:
        assert "wrong mode" in cudastrap("cache", "verify", status=3).stdout
    cudastrap.install("cublas", "nvcc", "--cuda=13", "--prefix=fresh")
    assert modes(cudastrap.cwd / "fresh") == genuine
    assert modes(cudastrap.prefix) == chosen
    assert not index.requested("/files/nvidia*.whl")
    cudastrap("cache", "verify")


@linux
@pytest.mark.parametrize(
    "script", ["chmod -R go-rwx .cuda", "find .cuda -type f -exec chmod go-rwx {} +", "chmod -R a+rwX .cuda"]
)
def test_a_user_s_chmod_stands_and_a_prefix_that_shared_the_files_is_repaired(cudastrap, script):
    cudastrap.install("cublas", "--prefix=shared", umask=0o022)
    cudastrap.install("cublas", umask=0o022)
    genuine = modes(cudastrap.cwd / "shared")
    shell(cudastrap, script)
    chosen = modes(cudastrap.prefix)
    assert faults(cudastrap, "--prefix=shared")["include/cublas.h"] == "mode"
    cudastrap.install("cublas", "--prefix=shared", umask=0o022)
    assert modes(cudastrap.cwd / "shared") == genuine

    cudastrap.install("curand")
    assert "nothing to do" in cudastrap.install("cublas").stdout
    kept = [name for name in chosen if "libcublas" in name.name or name.name == "cudastrap.json"]
    assert [modes(cudastrap.prefix)[name] for name in kept] == [chosen[name] for name in kept]


@linux
@as_root
def test_a_chown_gives_away_one_prefix(cudastrap):
    cudastrap.install("cublas", umask=0o022)
    cudastrap.install("cublas", "--prefix=given")
    shell(cudastrap, f"chown -R {STRANGER} given")
    assert faults(cudastrap, "--prefix=given", status=0) == {}
    assert faults(cudastrap)["include/cublas.h"] == "owner"
    cudastrap("cache", "verify", status=3)
    for prefix in [".cuda", "later"]:
        cudastrap.install("cublas", "--prefix", prefix)
        assert {path.stat().st_uid for path in (cudastrap.cwd / prefix).rglob("*")} == {0}
    assert {path.stat().st_uid for path in (cudastrap.cwd / "given").rglob("*")} == {STRANGER}


@linux
@as_root
def test_root_copies_from_another_user_s_cache(cudastrap):
    cudastrap.install("cublas", "--prefix=theirs")
    shell(cudastrap, f"chown -R {STRANGER} {cudastrap.cache}")
    cudastrap.install("cublas")
    assert {path.stat().st_uid for path in cudastrap.prefix.rglob("*")} == {0}
    assert {path.stat().st_uid for path in cudastrap.cache.glob("*/entries/*/*")} == {STRANGER}
    cudastrap("cache", "verify")


@linux
@as_root
def test_another_user_s_prefix_is_used_only_if_named(cudastrap):
    cudastrap.install("cublas")
    shell(cudastrap, f"chown -R {STRANGER} .cuda")
    assert "belongs to another user" in cudastrap("run", "--", "true", status=1).stderr
    cudastrap("run", "--prefix=.cuda", "--", "true")


@pytest.mark.parametrize("other", ["include/both.h", "include/both.h/inner.h"])
def test_two_packages_that_differ_at_one_path_are_refused(cudastrap, index, platform, other):
    index.add(component("cublas", "12.9.1", platform, files={"include/both.h": b"one"}))
    index.add(component("curand", "12.9.1", platform, files={other: b"another"}))
    error = cudastrap.refuses("cublas", "curand")
    assert all(word in error for word in ["cublas", "curand", "'include/both.h'"])
    cudastrap.install("cublas")
    assert "include/both.h" in cudastrap.refuses("curand")


def test_two_packages_may_agree_at_one_path(cudastrap, index, platform):
    for name in ["cublas", "curand"]:
        index.add(component(name, "12.9.1", platform, files={"include/both.h": b"one"}))
    cudastrap.install("cublas", "curand")
    cudastrap("remove", "cublas")
    assert faults(cudastrap, status=0) == {}
    assert (cudastrap.prefix / "include/both.h").read_bytes() == b"one"


@linux
def test_a_package_s_file_takes_the_place_of_a_generated_one(cudastrap, index, platform):
    index.add(component("cublas", "12.9.1", platform, files={"lib/pkgconfig/cublas.pc": b"NVIDIA's"}))
    cudastrap.install("cublas")
    assert faults(cudastrap, status=0) == {}
    assert (cudastrap.prefix / "lib/pkgconfig/cublas.pc").read_bytes() == b"NVIDIA's"


def test_files_that_another_version_generated_are_brought_up_to_date(cudastrap):
    cudastrap.install("cublas")
    before, old = snapshot(cudastrap.prefix), b"format 0\n"
    receipt = json.loads(before["cudastrap.json"])
    receipt["files"][".python-hook"] = f"{len(old)} {zlib.crc32(old):08x}"
    (cudastrap.prefix / ".python-hook").write_bytes(old)
    (cudastrap.prefix / "cudastrap.json").write_text(json.dumps(receipt))
    assert "updated the generated files" in cudastrap.install("cublas", "--offline", "--no-cache").stdout
    assert snapshot(cudastrap.prefix) == before
    assert "nothing to do" in cudastrap.install("cublas").stdout


@linux
@pytest.mark.native
def test_a_bundle_s_lock_file_is_removed_while_it_is_held(cudastrap):
    cudastrap.install("cublas")
    log = cudastrap.home / "calls"
    trace = ["strace", "-y", "-e", "trace=unlink,unlinkat,close", "-o", log]
    command = [*trace, *cudastrap.command("bundle", "--output=dist")]
    cudastrap.execute(command, env={"ASAN_OPTIONS": "detect_leaks=0"})
    calls = [
        line for line in log.read_text().splitlines() if ".cudastrap.lock" in line and "lease" not in line
    ]
    assert [line[:5] for line in calls] == ["unlin", "close"]


@pytest.mark.parametrize("name", [".DS_Store", ".gitkeep"])
def test_a_folder_with_only_a_placeholder_counts_as_empty(cudastrap, name):
    cudastrap.prefix.mkdir()
    (cudastrap.prefix / name).write_text("mine")
    cudastrap.install("cublas")
    assert (cudastrap.prefix / name).read_text() == "mine"


@linux
def test_a_prefix_that_is_a_dangling_symlink_is_explained(cudastrap):
    cudastrap.prefix.symlink_to("../scratch")
    assert "symlink to '../scratch', which does not exist" in cudastrap.refuses("cublas")
    (cudastrap.cwd / "../scratch").mkdir()
    cudastrap.install("cublas")


def test_a_receipt_with_no_files_is_no_prefix_to_use(cudastrap):
    cudastrap.install("cublas")
    for path in cudastrap.prefix.rglob("*"):
        if path.is_file() and path.name != "cudastrap.json":
            path.unlink()
    for command in [["list"], ["run", "--", cudastrap.executable, "--version"]]:
        assert "none of the files" in cudastrap(*command, status=1).stderr
    assert faults(cudastrap)["include/cublas.h"] == "missing"
    cudastrap.install("cublas")
    assert cudastrap.installed().keys() == {"cublas"}


def test_the_advice_for_a_damaged_bundle_works(cudastrap):
    cudastrap.install("cublas")
    cudastrap("bundle", "--output=dist")
    next((cudastrap.cwd / "dist").rglob(cudastrap.library("cublas").name)).unlink()
    result = cudastrap("verify", "--prefix=dist", status=3)
    assert "'cudastrap bundle'" in result.stderr
    assert "cudastrap install" not in result.stdout + result.stderr
    cudastrap("bundle", "--output", cudastrap.local(result.stderr.split("--output '")[1].split("'")[0]))
    cudastrap("verify", "--prefix=dist")


@linux
def test_a_launcher_that_lost_its_mode_is_named_and_repaired(cudastrap):
    cudastrap.install("cublas")
    cudastrap("bundle", "--output=dist")
    shell(cudastrap, "chmod -R a-x+X dist")
    assert "'with-cuda' is not executable" in cudastrap("verify", "--prefix=dist").stderr
    cudastrap("bundle", "--output=dist")
    cudastrap.execute(["dist/with-cuda", "true"])
    assert not list(cudastrap.cwd.rglob("*.orig"))


@linux
@as_root
@pytest.mark.native
def test_what_root_left_in_a_cache_does_not_stop_its_user_cleaning_it(executable, platform, index):
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        cudastrap = Cudastrap(Path(shutil.copy(executable, name)), platform, Path(name), index)
        cudastrap.install("cublas", umask=0o022)
        shell(cudastrap, f"chown -R {STRANGER} {cudastrap.cache}")
        cudastrap.install("curand", umask=0o022)
        options = {"user": STRANGER, "env": {"LD_AUDIT": None}}
        assert "belongs to another user" in cudastrap("cache", "clean", **options).stderr
        [left] = cudastrap.json("cache", "list")["archives"]
        assert "curand" in left["name"]


def test_the_repair_hint_names_a_prefix_that_would_not_be_found(cudastrap):
    cudastrap.install("curand", "--prefix", "other")
    (cudastrap.cwd / "other/include/curand.h").unlink()
    hint = cudastrap("verify", "--level", "none", "--prefix", "other", status=3).stderr
    assert "'cudastrap install --prefix other' repairs the prefix" in hint
    cudastrap.install("--prefix", "other")
    cudastrap("verify", "--level", "none", "--prefix", "other")
    assert not cudastrap.prefix.exists()


@linux
@pytest.mark.parametrize("bit", [stat.S_ISUID, stat.S_ISGID], ids=["setuid", "setgid"])
@pytest.mark.parametrize("path", ["lib/libcublas.so.12", "activate"])
def test_a_set_id_bit_is_found_and_taken_off(cudastrap, path, bit):
    cudastrap.install("cublas", *CUDA)
    before = modes(cudastrap.prefix)
    file = cudastrap.prefix / path
    file.chmod(file.stat().st_mode | bit)
    assert faults(cudastrap) == {path: "mode"}
    cudastrap.install()
    assert modes(cudastrap.prefix) == before


@linux
@as_root
def test_copies_that_will_not_fit_are_refused_with_a_warm_cache(cudastrap, index):
    index.add(component("cublas", "12.9.1", files={"include/large.h": bytes(4 << 20)}))
    cudastrap.install("cublas", *CUDA)
    (cudastrap.cwd / "small").mkdir()
    disk = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs -o size=2m disk small; exec "$@"', "sh"]
    command = cudastrap.command("install", "cublas", *CUDA, "--prefix=small/cuda")
    message = cudastrap.execute([*disk, *command], status=1).stderr
    assert "not enough space" in message
    assert "--prefix" in message
