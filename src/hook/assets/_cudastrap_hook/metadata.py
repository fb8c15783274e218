"""Which installed packages ask for CUDA in their metadata. JAX's extensions name no library in full, but its
Requires-Dist lines name NVIDIA's wheels."""

import os

from .scan import names_in

FIELD = b"Requires-Dist:"
# Makes a project's name as indexes spell it, and a space of whatever ends it.
SPELLING = bytes(c if bytes([c]).isalnum() else ord("-" if c in b"-_." else " ") for c in range(256)).lower()


def _required_projects(folder: str) -> "list[str]":
    projects = []
    with open(f"{folder}/METADATA", "rb") as file:
        for line in file:
            if line in (b"\n", b"\r\n"):  # the description follows
                break
            if line.startswith(FIELD):
                projects += line[len(FIELD) :].translate(SPELLING).decode().split()[:1]
    return projects


def _binary_folders(folder: str) -> "set[str]":
    with open(f"{folder}/RECORD", "rb") as file:
        paths = [os.fsdecode(line.rsplit(b",", 2)[0].strip(b'"')) for line in file if b".so" in line]
    return {os.path.dirname(path) or path for path in paths}


def libraries_by_folder(site: str, projects: "dict[str, list[str]]") -> "dict[str, list[str]]":
    """For each folder with such a package's binaries, the libraries of the `projects` that it requires.
    A binary at the top of the site folder stands for itself."""
    found: dict[str, list[str]] = {}
    for folder in (f"{site}/{name}" for name in names_in(site) if name.endswith(".dist-info")):
        try:
            required = [name for name in _required_projects(folder) if name in projects]
            for each in _binary_folders(folder) if required else ():
                found.setdefault(each, []).extend(library for name in required for library in projects[name])
        except OSError:
            continue
    return found
