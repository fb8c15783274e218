"""Makes this Python find a cudastrap prefix. `cudastrap hook --remove` takes it out.

It runs at every start, in Python 3.8 or later, so it imports nothing that is not loaded already.
"""

import _imp
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    from .preload import Preloader

GUIDE = ".python-hook"
# The functions that open a library by name, each with the module that has it.
OPENERS = {"_ctypes": "dlopen", "ctypes": "_dlopen", "_cffi_backend": "load_library"}

_started = False


def start(absolute: bytes, relative: bytes) -> None:
    """Takes the prefix's path, and the same from this folder if they belong to one project."""
    global _started  # noqa: PLW0603 - a .pth file is read twice where lib64 is a link to lib
    if _started or os.environ.get("CUDASTRAP_HOOK") == "off":
        return
    _started = True
    try:
        root = _locate(os.fsdecode(absolute), os.fsdecode(relative))
        with open(os.path.join(root, GUIDE), "rb") as file:
            guide = [line.split() for line in file.read().decode().splitlines() if line.strip()]
        # `cudastrap run` or an activation script may have chosen another prefix.
        if guide[:1] != [["format", "1"]] or not os.path.samefile(root, _active() or root):
            return
        _set_variables(root, guide)
        if sys.platform == "win32":
            os.add_dll_directory(os.path.join(root, "bin"))
        else:
            _Watcher(root, guide).watch()
    except (OSError, ValueError):
        pass  # the prefix is gone, and Python must start all the same


def _active() -> str:
    active = os.environ.get("CUDASTRAP_ACTIVE", "")
    return active if os.path.isdir(active) else ""


def _locate(absolute: str, relative: str) -> str:
    """A project may have been moved or copied, but not so that it takes another user's libraries."""
    moved = os.path.realpath(os.path.join(__path__[0], relative)) if relative else ""
    if os.path.isdir(moved) and os.stat(moved).st_uid == os.stat(__file__).st_uid:
        return moved
    return os.path.normpath(absolute)


def _set_variables(root: str, guide: "list[list[str]]") -> None:
    for verb, name, value in (line for line in guide if line[0] in ("set", "prepend")):
        path = os.path.normpath(os.path.join(root, value))
        others = os.environ.get(name, os.defpath).split(os.pathsep) if verb == "prepend" else []
        os.environ[name] = os.pathsep.join([path, *(other for other in others if other != path)])


class _Watcher:
    """Linux's search path cannot change in a running process, but a library that is loaded already serves
    whoever asks for its name. So this sees each load first. An audit hook would slow every program."""

    def __init__(self, root: str, guide: "list[list[str]]") -> None:
        self.root, self.guide = root, guide
        self.preloader: Preloader | None = None

    def watch(self) -> None:
        create, execute = _imp.create_dynamic, _imp.exec_dynamic

        def create_dynamic(spec: "ModuleSpec", *rest: "Any") -> "Any":
            if "/lib-dynload/" in (spec.origin or ""):
                return create(spec, *rest)
            return self.load(spec.origin or "", lambda _: create(spec, *rest))

        def exec_dynamic(module: "ModuleType") -> int:
            result = execute(module)
            self.watch_opener(getattr(module, "__name__", ""), module)
            return result

        _imp.create_dynamic, _imp.exec_dynamic = create_dynamic, exec_dynamic
        if "_ctypes" in sys.builtin_module_names:
            __import__("_ctypes")
        for name in OPENERS.keys() & sys.modules.keys():
            self.watch_opener(name, sys.modules[name])

    def watch_opener(self, module_name: str, module: "ModuleType") -> None:
        original = getattr(module, OPENERS.get(module_name, ""), None)
        if not original or hasattr(original, "__wrapped__"):
            return

        def opener(name: "Any", *flags: int) -> "Any":
            only_asking = flags and isinstance(flags[0], int) and flags[0] & os.RTLD_NOLOAD
            if only_asking or not isinstance(name, (str, bytes, os.PathLike)):
                return original(name, *flags)
            return self.load(os.fsdecode(name), lambda path: original(path, *flags))

        opener.__wrapped__ = original  # type: ignore[attr-defined]
        setattr(module, OPENERS[module_name], opener)

    def load(self, name: str, load: "Callable[[str], Any]") -> "Any":
        if not self.preloader:
            try:
                from .preload import Preloader  # most programs never need it

                self.preloader = Preloader(self.root, self.guide)
            except (ImportError, ValueError):  # the hook was removed meanwhile, or the guide is damaged
                return load(name)
        try:
            return load(self.preloader.prepare(name))
        except (ImportError, OSError) as error:
            if not self.preloader.rescue(str(error)):
                raise
        return load(name)
