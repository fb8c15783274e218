"""The ways in which a user comes by cudastrap. Each puts it in a folder, and gives the executable."""

import fcntl
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from .binaries import HOST, ROOT

DIST = ROOT / "build/dist"
TOOLS = Path(sys.executable).parent
QUICK_BUILD = {"PATH": "/usr/bin:/bin", "CFLAGS": "-O0"}
GLIBC = ["libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"]


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _only(folder, pattern):
    paths = list(folder.glob(pattern))
    assert len(paths) == 1, f"{folder} has {len(paths)} files like {pattern}; `make dist` makes one"
    return paths[0]


def _name(platform):
    return "cudastrap.exe" if platform.windows else "cudastrap"


def from_archive(folder, platform=HOST):
    archive = _only(DIST, f"cudastrap-*-{platform.name}.*")
    shutil.unpack_archive(archive, folder)
    return _only(folder, f"*/{_name(platform)}")


def from_pip(folder, platform=HOST):
    target = ["--platform", platform.tag.split(".")[0], "--only-binary=:all:", "--target", folder]
    output_of(TOOLS / "pip", "install", "--no-index", "--find-links", DIST, *target, "cudastrap")
    return folder / "bin" / _name(platform)


def from_uvx(folder):
    script = folder / "cudastrap"
    places = f"--find-links '{DIST}' --cache-dir '{folder}' --python '{sys.executable}'"
    folder.mkdir()
    script.write_text(
        f"#!/bin/sh\nexec '{TOOLS}/uvx' --quiet --offline --no-index {places} cudastrap \"$@\"\n"
    )
    script.chmod(0o755)
    return script


def from_source(folder):
    """The last commit, built and installed, with its clone deleted afterwards."""
    clone = folder / "clone"
    output_of("git", "clone", "--quiet", ROOT, clone)
    output_of("make", "-j2", "install", f"PREFIX={folder}", cwd=clone, env=QUICK_BUILD)
    shutil.rmtree(clone)
    return folder / "bin/cudastrap"


def from_git_url(folder):
    """The last commit, as pip builds it. With no index, it can fetch nothing to build with."""
    options = ["--no-index", "--no-cache-dir", "--disable-pip-version-check", "--target", folder]
    output_of(TOOLS / "pip", "install", *options, f"git+{ROOT.as_uri()}", env=QUICK_BUILD)
    return folder / "bin/cudastrap"


ROUTES = [from_archive, from_pip, from_uvx, from_source]


def bare_root(root, libraries, system=Path("/")):
    """Fills a folder with only the release executable, the loader and those libraries of `system`.
    Gives the command that runs cudastrap there, with a /proc and with no network."""
    executable = from_archive(root.with_name("unpacked"))
    loader = Path(re.search(r"interpreter: (.*)\]", output_of("readelf", "-l", executable))[1])
    home = next(folder for folder in (system / "lib" / HOST.triple, system / "lib64") if folder.exists())
    for name, folder in [(loader.name, loader.parent), *((name, home) for name in libraries)]:
        place = root / folder.relative_to(system if folder == home else "/")
        place.mkdir(parents=True, exist_ok=True)
        shutil.copy(home / name, place)
    (root / "proc").mkdir()
    shutil.copy(executable, root)
    apart = ["--map-root-user", "--net", "--pid", "--fork", "--mount-proc"]
    return ["unshare", *apart, f"--root={root}", "/cudastrap"]


def from_conda_forge(package, subdir):
    """The folder that holds a package of any platform, fetched once and kept under build/."""
    folder = ROOT / "build/conda" / f"{package}-{subdir}".replace("=", "-")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another worker may be fetching it
        if not (folder / "ready").exists():
            if not shutil.which("micromamba"):
                pytest.skip(f"fetching {package} takes micromamba")
            where = [
                "--prefix",
                folder,
                "--override-channels",
                "--channel=conda-forge",
                f"--platform={subdir}",
            ]
            output_of("micromamba", "create", "--yes", "--quiet", *where, package)
            (folder / "ready").touch()
    return folder
