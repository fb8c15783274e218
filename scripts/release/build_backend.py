"""The PEP 517 backend that pip and uv call for a git URL or a clone. It runs `make`, so unlike a release's
wheel, this one links the machine's own libraries, and is tagged as fit for this machine alone."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from dist_package import ROOT, Member, Members, read, under, wheel_members, write_tar, write_zip

VERSION = re.findall(r"^VERSION := (\S+)", (ROOT / "Makefile").read_text(encoding="utf-8"), re.MULTILINE)[0]
STEM = f"cudastrap-{VERSION}"
TAG = f"linux_{platform.machine()}"


def members(program: Members) -> Members:
    return wheel_members(VERSION, [TAG], program, read(ROOT, "LICENSE"))


def compile_program() -> bytes:
    if platform.system() != "Linux":
        sys.exit("error: cudastrap builds only on Linux; for Windows, install the wheel of a release")
    if not shutil.which("make"):
        sys.exit("error: cannot build cudastrap, as the system package 'make' is missing")
    (ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        # A relative path, as make cannot take the spaces that the checkout's may hold.
        make = ["make", "--silent", f"-j{os.cpu_count() or 1}", f"BUILD=build/{Path(folder).name}"]
        if subprocess.call(make, cwd=ROOT, env={"CFLAGS": "-O2", **os.environ}) != 0:
            sys.exit(1)
        return Path(folder, "cudastrap").read_bytes()


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    name = f"{STEM}-py3-none-{TAG}.whl"
    write_zip(Path(wheel_directory, name), members({"cudastrap": Member(compile_program(), 0o755)}))
    return name


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    """Without this, an installer compiles the program just to learn its name."""
    for name, member in members({}).items():
        if not name.endswith("/RECORD"):
            path = Path(metadata_directory, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(member.data)
    return f"{STEM}.dist-info"


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    files = read(
        ROOT, "Makefile", "pyproject.toml", "LICENSE", "*.md", "manifests/*", "src/**/*", "scripts/**/*"
    )
    contents = {
        name: Member(member.data, 0o755 if os.access(ROOT / name, os.X_OK) else 0o644)
        for name, member in files.items()
        if "__pycache__" not in name
    }
    contents["PKG-INFO"] = members({})[f"{STEM}.dist-info/METADATA"]
    write_tar(Path(sdist_directory, f"{STEM}.tar.gz"), under(STEM, contents))
    return f"{STEM}.tar.gz"
