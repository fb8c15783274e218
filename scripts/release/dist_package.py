"""Packs one platform's executable as an archive and as a wheel. The same inputs give the same bytes."""

import argparse
import base64
import gzip
import hashlib
import io
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SUMMARY = "Puts a working CUDA in a folder, without admin rights, and proves that it works"
WHEEL_TAGS = {
    "linux-x86_64": ["manylinux_2_17_x86_64", "manylinux2014_x86_64"],
    "linux-aarch64": ["manylinux_2_17_aarch64", "manylinux2014_aarch64"],
    "windows-x86_64": ["win_amd64"],
}
ZIP_EPOCH = 315532800  # 1980, the earliest time that a zip can hold


@dataclass(frozen=True)
class Member:
    data: bytes
    mode: int = 0o644


Members = dict[str, Member]


def under(folder: str, members: Members) -> Members:
    return {f"{folder}/{name}": member for name, member in members.items()}


def read(base: Path, *patterns: str) -> Members:
    paths = [path for pattern in patterns for path in sorted(base.glob(pattern)) if path.is_file()]
    return {path.relative_to(base).as_posix(): Member(path.read_bytes()) for path in paths}


def text(*lines: str) -> Member:
    return Member("".join(f"{line}\n" for line in lines).encode())


def write_zip(path: Path, members: Members) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in members.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100000 | member.mode) << 16
            archive.writestr(entry, member.data, zipfile.ZIP_DEFLATED, 9)


def write_tar(path: Path, members: Members) -> None:
    with gzip.GzipFile(path, "wb", mtime=0) as stream, tarfile.open(fileobj=stream, mode="w") as archive:
        for name, member in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(member.data), member.mode, ZIP_EPOCH
            archive.addfile(entry, io.BytesIO(member.data))


def record_line(name: str, member: Member) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(member.data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(member.data)}"


def wheel_members(version: str, tags: list[str], program: Members, licences: Members) -> Members:
    """The executable goes in as a script, so installers put it on PATH with no Python in front of it."""
    info = f"cudastrap-{version}.dist-info"
    members = under(f"cudastrap-{version}.data/scripts", program) | under(f"{info}/licenses", licences)
    members[f"{info}/METADATA"] = text(
        "Metadata-Version: 2.4",
        "Name: cudastrap",
        f"Version: {version}",
        f"Summary: {SUMMARY}",
        *(f"License-File: {name}" for name in licences),
        "Description-Content-Type: text/markdown",
        "",
        (ROOT / "README.md").read_text(encoding="utf-8"),
    )
    members[f"{info}/WHEEL"] = text(
        "Wheel-Version: 1.0",
        "Generator: cudastrap",
        "Root-Is-Purelib: false",
        *(f"Tag: py3-none-{tag}" for tag in tags),
    )
    lines = [record_line(name, member) for name, member in members.items()]
    return members | {f"{info}/RECORD": text(*lines, f"{info}/RECORD,,")}


def package(
    version: str, platform: str, executable: Path, *, third_party: Path, share: Path, output: Path
) -> None:
    program = {executable.name: Member(executable.read_bytes(), 0o755)}
    licences = read(ROOT, "LICENSE") | under("third-party", read(third_party, "*"))
    stem = f"cudastrap-{version}-{platform}"
    manuals = read(ROOT, "*.md", "docs/**/*.md") | under("share", read(share, "**/*"))
    contents = under(stem, program | licences | manuals)
    output.mkdir(parents=True, exist_ok=True)
    if platform.startswith("windows"):
        write_zip(output / f"{stem}.zip", contents)
    else:
        write_tar(output / f"{stem}.tar.gz", contents)

    tags = WHEEL_TAGS[platform]
    wheel = output / f"cudastrap-{version}-py3-none-{'.'.join(tags)}.whl"
    write_zip(wheel, wheel_members(version, tags, program, licences))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version")
    parser.add_argument("platform", choices=WHEEL_TAGS)
    parser.add_argument("executable", type=Path)
    parser.add_argument("third_party", type=Path, help="the folder of the libraries' licences")
    parser.add_argument("share", type=Path, help="the folder of the man page and the completions")
    parser.add_argument("output", type=Path)
    package(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
