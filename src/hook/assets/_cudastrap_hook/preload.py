"""Loads the prefixes' libraries just before something asks for them. Where the Python environment has a copy
of its own, that one is loaded instead, as a process can hold only one."""

import os
import sys

from . import HERE, WHEELS, read_guide, wheel_folders
from .metadata import libraries_by_folder
from .scan import Scanner, names_in

SITE = os.path.dirname(HERE)


def _libraries_in(folders: "list[str]") -> "dict[str, str]":
    return {name: f"{folder}/{name}" for folder in folders for name in names_in(folder) if ".so" in name}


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


def _succeeds(program: str) -> bool:
    """Importing subprocess would load extension modules, and we are in the middle of loading one."""
    try:
        return os.waitpid(os.posix_spawn(program, [program], os.environ), 0)[1] == 0
    except OSError as error:
        print(f"cudastrap: cannot run {program}: {error}", file=sys.stderr)
        return False


class Component:
    """`preloader` is a library with no code, which needs each of `names`. `extras` load only by name."""

    def __init__(self, folder: str, line: "list[str]") -> None:
        self.folder = folder
        _, self.preloader, *lists = line
        self.names, self.extras, self.needs = ([] if words == "-" else words.split(",") for words in lists)


class Preloader:
    def __init__(self, guides: "dict[str, list[list[str]]]") -> None:
        self.prefixes = [
            [Component(f"{root}/lib", line) for line in guide if line[0] == "preload"]
            for root, guide in guides.items()
        ]
        # A name that several prefixes have, such as libcublas.so, belongs to the first.
        self.owners = {
            name: each
            for prefix in reversed(self.prefixes)
            for each in prefix
            for name in each.names + each.extras
        }
        known = read_guide(WHEELS)
        self.driver = {name for line in known if line[0] == "driver" for name in line[1:]}
        self.projects: dict[str, list[str]] = {}
        for _, project, *libraries in (line for line in known if line[0] == "project"):
            self.projects.setdefault(project, []).extend(libraries)
        self.wheels = _libraries_in(wheel_folders([known, *guides.values()]))
        self.scanner = Scanner(f"{HERE}/scanned")
        self.carried: dict[str, str] | None = None
        self.outcomes: dict[str, str] = {}
        self.compat = [
            (f"{root}/{line[1]}", f"{root}/{line[2]}")
            for root, guide in guides.items()
            for line in guide
            if line[0] == "compat"
        ]

    def choose_driver(self) -> None:
        """A process holds one driver, so a forward-compatibility one must load before the machine's own."""
        for chooser, preloader in self.compat:
            if all(_open(name, os.RTLD_NOLOAD) for name in self.driver) and _succeeds(chooser):
                problem = _open(preloader)
                if problem:
                    print(f"cudastrap: cannot load {preloader}: {problem}", file=sys.stderr)
        self.compat = []

    def prepare(self, wanted: str) -> str:
        """Gets ready for a library's name or a file's path to be loaded, and returns what to load."""
        folder, name = os.path.split(wanted)
        owner = self.owners.get(name)
        if owner or name in self.wheels or name in self.driver:
            self.choose_driver()
        if not owner and name not in self.wheels:
            if folder:
                self.prepare_file(os.path.abspath(wanted))
        elif not folder or (owner and os.path.realpath(folder) == os.path.realpath(owner.folder)):
            self.require(name)
            if not folder and owner and _open(name, os.RTLD_NOLOAD):
                return self.copy_for(name) or f"{owner.folder}/{name}"
        return wanted

    def prepare_file(self, path: str) -> None:
        """Code that uses CUDA may make up a library's name as it runs, so it gets all of one prefix."""
        lacking, found = self.scanner.scan(path)
        wanted = [name for name in lacking if name in self.owners or name in self.wheels]
        declared = self.declared_for(path)
        if not wanted and declared is None and not self.driver.intersection(lacking):
            return
        self.choose_driver()
        reached = {os.path.basename(each): each for each in found}
        self.find_carried().update(reached)
        prefix = self.choose_prefix(wanted or declared or [])
        for name in wanted:
            self.require(name)
        for name in declared or ():
            if name in self.wheels and name not in reached:
                self.provide(name)
        for component in prefix:
            if component.names and not self.copy_for(component.names[0]):
                self.provide(component.names[0])

    def declared_for(self, path: str) -> "list[str] | None":
        """The libraries that the metadata of a file's package asks for; None if it says nothing of CUDA."""
        site, mark, below = path.rpartition("-packages/")
        if not mark:
            return None
        site += mark[:-1]
        folders = self.scanner.remember(site, lambda: libraries_by_folder(site, self.projects))
        return folders.get(os.path.dirname(below) or below) if folders else None

    def choose_prefix(self, names: "list[str]") -> "list[Component]":
        """The prefix that has most of the names. It also gives shared ones, such as libcudnn.so.9."""
        versioned = {name for name in names if not name.endswith(".so")}
        chosen = max(
            self.prefixes,
            key=lambda prefix: sum(len(versioned.intersection(each.names)) for each in prefix),
            default=[],
        )
        self.owners.update(
            (name, each) for each in chosen for name in each.names + each.extras if not name.endswith(".so")
        )
        return chosen

    def rescue(self, message: str) -> bool:
        """After a failed load, provides the library that the message names. Returns whether it did."""
        words = (word[:-1] for word in message.split())
        name = next((word for word in words if word in self.owners or word in self.wheels), "")
        if not name or name in self.outcomes:
            return False
        for component in self.choose_prefix([name]):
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
        carried, owner = self.find_carried(), self.owners.get(name)
        ours = f"{owner.folder}/{name}" if owner else ""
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

    def load_copy(self, path: str) -> str:
        """A wheel's library may have no search path that leads to the other wheels' that it links."""
        problem = _open_file(path)
        lacking = problem.partition(":")[0]
        if lacking not in self.wheels or lacking in self.outcomes:
            return problem
        self.outcomes[lacking] = problem  # two libraries may link each other
        self.outcomes[lacking] = self.load(lacking)
        return self.load_copy(path)

    def load(self, name: str) -> str:
        self.choose_driver()
        copy, component = self.copy_for(name), self.owners.get(name)
        if not _open(name, os.RTLD_NOLOAD) or not (copy or component):
            return ""
        for need in component.needs if component else ():
            self.provide(need)
        if copy or not component:
            return self.load_copy(copy)
        problem = _open(f"{component.folder}/{component.preloader}") if component.names else ""
        return problem or (_open_file(f"{component.folder}/{name}") if name in component.extras else "")
