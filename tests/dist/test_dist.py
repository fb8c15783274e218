"""The files of a release. `make test-dist` builds them first. tests/real/test_release.py repeats the
installs with NVIDIA's wheels."""

import hashlib
import re

import pytest
from support import AARCH64, LINUX, WINDOWS, release
from support.dist import DIST, GLIBC, ROUTES, bare_root, from_archive, from_git_url, from_pip, output_of

LIBRARIES = ["cjson", "curl", "libarchive", "libisal", "mbedtls", "xz-utils", "zlib"]
WINDOWS_OWN = {"advapi32", "bcrypt", "crypt32", "iphlpapi", "kernel32", "msvcrt", "secur32", "ws2_32"}
every_platform = pytest.mark.parametrize("target", [LINUX, AARCH64, WINDOWS], ids=lambda target: target.name)


def test_the_checksums_cover_every_file():
    listed = dict(reversed(line.split()) for line in (DIST / "SHA256SUMS").read_text().splitlines())
    files = DIST.glob("cudastrap-*")
    assert listed == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    assert len(listed) == 6


@every_platform
def test_archive_and_wheel_hold_one_small_executable_and_the_licences(tmp_path, target):
    packed, installed = from_archive(tmp_path / "archive", target), from_pip(tmp_path / "pip", target)
    assert packed.read_bytes() == installed.read_bytes()
    assert packed.stat().st_size < 5_500_000

    for folder in (packed.parent, next(tmp_path.glob("pip/*.dist-info/licenses"))):
        assert "MIT" in (folder / "LICENSE").read_text()
        sources = (folder / "third-party/SOURCES.txt").read_text()
        for name in LIBRARIES + ["openssl"] * (not target.windows):
            assert (folder / f"third-party/{name}.txt").stat().st_size > 500
            assert re.search(rf"^{name} \d\S+\n  [0-9a-f]{{64}}  {name}_", sources, re.MULTILINE)


@pytest.mark.parametrize("target", [LINUX, AARCH64], ids=lambda target: target.name)
def test_linux_needs_only_glibc_2_17(tmp_path, target):
    tables = output_of("readelf", "--dynamic", "--version-info", from_archive(tmp_path, target))
    needed = {name for name in re.findall(r"NEEDED.*\[(.*)\]", tables) if not name.startswith("ld-linux")}
    assert needed <= set(GLIBC)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", tables))) <= 17
    assert not re.search("RPATH|RUNPATH", tables)


def test_windows_needs_only_its_own_dlls(tmp_path):
    tables = output_of(f"{WINDOWS.triple}-objdump", "--private-headers", from_archive(tmp_path, WINDOWS))
    imported = set(re.findall(r"dll name: (.*)\.dll", tables.lower()))
    assert "kernel32" in imported
    assert imported <= WINDOWS_OWN


def assert_loaded(report):
    assert report["ok"]
    assert {library["load"] for library in report["libraries"]} == {"passed"}


@pytest.mark.parametrize("route", [*ROUTES, from_git_url])
def test_each_route_installs_and_verifies(cudastrap, tmp_path, route):
    cudastrap.executable = route(tmp_path / "program")
    cudastrap("install", "--cuda", "12.9")
    assert_loaded(cudastrap.json("verify"))


def test_the_linux_release_works_in_a_root_with_only_glibc(cudastrap, tmp_path):
    root = tmp_path / "root"
    *cudastrap.runner, cudastrap.executable = bare_root(root, GLIBC)
    cudastrap.env = {"PATH": "/usr/bin:/bin"}
    for wheel in release("12.9.1"):
        wheel.save(root / "wheels")
    cudastrap("install", "--cuda", "12.9", "--from", "/wheels", "--cache-dir", "/cache")
    assert_loaded(cudastrap.json("verify"))
