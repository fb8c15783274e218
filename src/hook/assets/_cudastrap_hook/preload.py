"""Loads a prefix's libraries just before something asks for them. Where the Python environment has a copy
of its own, that one is loaded instead, as a process can hold only one."""

import os
import sys

from .scan import Scanner, names_in

HERE = os.path.dirname(__file__)
SITE = os.path.dirname(HERE)


def _libraries_in(folders: "list[str]") -> "dict[str, str]":
    return {name: f"{folder}/{name}" for folder in folders for name in names_in(folder) if ".so" in name}


def _matching(pattern: str) -> "list[str]":
    """The folders of site-packages for a pattern such as "nvidia/*/lib". Importing glob would be slower."""
    folders = [SITE]
    for part in pattern.split("/"):
        folders = [
            f"{each}/{name}" for each in folders for name in (names_in(each) if part == "*" else [part])
        ]
    return folders


def _open(path: str, flags: int = 0) -> str:
    """Returns why it cannot be loaded, or nothing."""
    try:
        dlopen = __import__("_ctypes").dlopen
        getattr(dlopen, "__wrapped__", dlopen)(path, os.RTLD_LOCAL | flags)
    except (ImportError, OSError) as error:
        return str(error)
    return ""


def _open_file(path: str) -> str:
    """NVRTC does not look beside itself for its builtins, whose name is its own with a suffix."""
    folder, name = os.path.split(path)
    for part in names_in(folder):
        if (
            part.startswith(name.split(".")[0] + "-")
            and ".so." in part
            and (".alt" in part) == (".alt" in name)
        ):
            _open(f"{folder}/{part}")
    return _open(path)


class Component:
    """`preloader` is a library with no code, which needs each of `names`. `extras` load only by name."""

    def __init__(self, line: "list[str]") -> None:
        _, self.preloader, *lists = line
        self.names, self.extras, self.needs = ([] if words == "-" else words.split(",") for words in lists)


class Preloader:
    def __init__(self, root: str, guide: "list[list[str]]") -> None:
        self.folder = f"{root}/lib"
        self.components = [Component(line) for line in guide if line[0] == "preload"]
        self.owners = {name: each for each in self.components for name in each.names + each.extras}
        # An older cudastrap's list has neither of these lines.
        words = {line[0]: line[1:] for line in guide}
        self.driver = set(words.get("driver", ["libcuda.so", "libcuda.so.1"]))
        patterns = words.get("wheels", ["nvidia/*/lib"])
        self.wheels = _libraries_in([folder for pattern in patterns for folder in _matching(pattern)])
        self.scanner = Scanner(f"{HERE}/scanned")
        self.carried: dict[str, str] | None = None
        self.outcomes: dict[str, str] = {}

    def prepare(self, wanted: str) -> str:
        """Gets ready for a library's name or a file's path to be loaded, and returns what to load."""
        folder, name = os.path.split(wanted)
        if name not in self.owners and name not in self.wheels:
            if folder:
                self.prepare_file(os.path.abspath(wanted))
        elif not folder or os.path.realpath(folder) == os.path.realpath(self.folder):
            self.require(name)
            if not folder and name in self.owners and _open(name, os.RTLD_NOLOAD):
                return self.copy_for(name) or f"{self.folder}/{name}"
        return wanted

    def prepare_file(self, path: str) -> None:
        """Code that uses CUDA may make up a library's name as it runs, so it gets them all."""
        lacking, found = self.scanner.scan(path)
        wanted = [name for name in lacking if name in self.owners or name in self.wheels]
        if not wanted and not self.driver.intersection(lacking):
            return
        self.find_carried().update((os.path.basename(each), each) for each in found)
        for name in wanted:
            self.require(name)
        for component in self.components:
            if component.names and not self.copy_for(component.names[0]):
                self.provide(component.names[0])

    def rescue(self, message: str) -> bool:
        """After a failed load, provides the library that the message names. Returns whether it did."""
        name = next((word[:-1] for word in message.split() if word[:-1] in self.owners), "")
        if not name or name in self.outcomes:
            return False
        for component in self.components:
            for first in component.names[:1]:
                self.provide(first)
        return not self.provide(name)

    def find_carried(self) -> "dict[str, str]":
        if self.carried is None:
            packages = [f"{SITE}/{name}" for name in names_in(SITE)]
            folders = [each if each.endswith(".libs") else f"{each}/lib" for each in packages]
            self.carried = {**_libraries_in([f"{sys.prefix}/lib", *folders]), **self.wheels}
        return self.carried

    def copy_for(self, name: str) -> str:
        """The environment's own copy of a library that it, or else the prefix, knows by this name."""
        carried, ours = self.find_carried(), f"{self.folder}/{name}"
        if not os.path.islink(ours):
            return carried.get(name, "")
        # If the prefix's libcublas.so links to libcublas.so.12, only the environment's .so.12 will do.
        return carried.get(os.readlink(ours)) or ("" if name.endswith(".so") else carried.get(name, ""))

    def require(self, name: str) -> None:
        """Also prints why it failed, since the loader only tells the caller that there is no such file."""
        news = name not in self.outcomes
        if self.provide(name) and news and sys.stderr:
            print(f"cudastrap: cannot load {name}: {self.outcomes[name]}", file=sys.stderr)

    def provide(self, name: str) -> str:
        """Returns why it cannot be loaded, or nothing. Two threads may both load it, which does no harm."""
        if name not in self.outcomes:
            self.outcomes[name] = self.load(name)
        return self.outcomes[name]

    def load(self, name: str) -> str:
        copy, component = self.copy_for(name), self.owners.get(name)
        if not _open(name, os.RTLD_NOLOAD) or not (copy or component):
            return ""
        for need in component.needs if component else ():
            self.provide(need)
        if copy or not component:
            return _open_file(copy)
        problem = _open(f"{self.folder}/{component.preloader}") if component.names else ""
        return problem or (_open_file(f"{self.folder}/{name}") if name in component.extras else "")
