"""What format version 1 wrote must stay readable. Never change the samples; add a folder for a new version.

They are what cudastrap 0.1.0 wrote for `lock cccl --cuda 12.9` and `install --locked`, given a wheel of text
files, with the server's address and the boot's name replaced. A folder is kept as JSON, so that git's line
ends and ignore rules leave it be: a path maps to a file's text, to {"link": TARGET}, or to null for a folder.

project.tar.xz is a whole project and its `cache`, which the same cudastrap made from the tests' stock wheels
and archives. Its own path is replaced by /PROJECT. `app` is an environment with wheels of CUDA 12.4.

    install --for app nvcc curand --prefix for-app
    install curand libcudnn.so.8 --cuda 12.8; install cufft --static; install cusparse --source archive
    lock --for app nvcc curand --output for-app.lock
    lock cufft --static --cuda 12.8 --gpu 8.6 --output static.lock
    bundle curand --cuda 12.8 --output dist
    hook hooked
"""

import json
import shutil
import sys

import pytest
from support import LINUX, ROOT, publish, snapshot, stock_archives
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


@pytest.fixture
def project(cudastrap, platform):
    if platform != LINUX:
        pytest.skip("the sample's libraries are for x86-64")
    cudastrap.execute(["tar", "--no-same-owner", "-xf", SAMPLES / "project.tar.xz"])
    for path in (cudastrap.cwd / "for-app/cudastrap.json", *cudastrap.cwd.glob("hooked/lib/*/*/*.pth")):
        text = path.read_text().replace("/PROJECT", str(cudastrap.cwd))
        path.unlink()
        path.write_text(text)
    (cudastrap.cwd / "cache").rename(cudastrap.cache)
    return cudastrap


def packages(cudastrap, *arguments):
    keys = ("name", "version", "source", "sha256", "requested", "extras")
    return [[entry.get(key) for key in keys] for entry in cudastrap.json("list", *arguments)["components"]]


@pytest.mark.parametrize("prefix", [".cuda", "for-app"])
def test_an_old_prefix_is_kept_repaired_and_locked_as_it_is(project, index, prefix):
    named, before = f"--prefix={prefix}", packages(project, f"--prefix={prefix}")
    project("verify", "--level=none", named)
    (project.cwd / prefix / "lib/libcurand.so.10").unlink()
    assert "repaired 1 file" in project.install(named).stdout
    assert "nothing to do" in project.install(named).stdout
    project("verify", "--level=none", named)
    lock(project, named)
    project.install("--locked", LOCK, "--prefix=fresh")
    assert packages(project, named) == packages(project, "--prefix=fresh") == before
    assert not index.log


def test_an_upgrade_keeps_an_old_prefixs_file_names_sources_and_static_libraries(project, index):
    publish(index, stock_archives())
    project.install("--upgrade")
    listed = project.json("list")
    sources = {entry["name"]: entry["source"] for entry in listed["components"]}
    assert (listed["cuda"], project.installed()["cudnn"]) == ("12.9.1", "8.9.7.29")
    assert (sources["curand"], sources["cusparse"]) == ("wheel", "archive")
    assert (project.prefix / "lib/libcufft_static.a").exists()


@pytest.mark.parametrize("gone", [False, True])
def test_an_old_prefix_keeps_its_applications_headers_and_release(project, index, gone):
    publish(index, stock_archives())
    if gone:
        shutil.rmtree(project.cwd / "app")
    project.install("cusolver", "--upgrade", "--prefix=for-app")
    assert project.json("list", "--prefix=for-app")["cuda"] == "12.4.1"
    assert "12.4.5.8" in (project.cwd / "for-app/include/cublas.h").read_text()
    assert not list(project.cwd.glob("for-app/lib/libcublas*"))


@pytest.mark.parametrize(
    ("name", "file"), [("for-app.lock", "bin/nvcc"), ("static.lock", "lib/libcufft_static.a")]
)
def test_an_old_lock_installs_from_the_old_cache_and_keeps_its_plan(project, index, name, file):
    for prefix in ("first", "second"):
        project.install("--locked", name, "--prefix", prefix)
        assert (project.cwd / prefix / file).exists()
        assert not (project.cwd / prefix / "lib/libcublas.so.12").exists()
        project("lock", "--output", name)
    assert packages(project, "--prefix=first") == packages(project, "--prefix=second")
    assert all(archive["intact"] for archive in project.json("cache", "verify")["archives"])
    assert not index.log


def test_an_old_bundle_is_verified_and_replaced(project):
    assert project.json("verify", "--level=none", "--prefix=dist")["ok"]
    project("bundle", "cublas", "--cuda=12.8", "--output=dist")
    assert project.json("verify", "--level=none", "--prefix=dist")["ok"]
    assert {path.name for path in project.cwd.glob("dist/lib/libcu*.so.*")} == {
        "libcublas.so.12",
        "libcublasLt.so.12",
    }


@pytest.mark.native
def test_an_old_hook_finds_a_changed_prefix_and_can_be_removed(project):
    [site] = project.cwd.glob("hooked/lib/*/site-packages")
    script = f"import site; site.addsitedir({str(site)!r}); import ctypes; ctypes.CDLL('libcusolver.so.11')"
    project.install("cusolver")
    maps = project.execute([sys.executable, "-B", "-c", script + "; print(open('/proc/self/maps').read())"])
    assert f"{project.prefix}/lib/libcusolver.so.11" in maps.stdout
    project("hook", "--remove", "hooked")
    assert not list(site.iterdir())
