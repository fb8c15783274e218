"""Makes this Python find CUDA, in cudastrap's prefixes and in NVIDIA's wheels.
`cudastrap hook --remove` takes it out.

It runs at every start, in Python 3.8 or later, so it imports nothing that is not loaded already.
"""

import _imp
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    from .preload import Preloader

    Guide = list[list[str]]

WINDOWS = os.name == "nt"
HERE = os.path.dirname(__file__)
GUIDE = ".python-hook"
WHEELS = os.path.join(HERE, "wheels")
# Lists what the hook added to the environment, so that a child's hook can tell that from the user's own.
ADDED = "CUDASTRAP_HOOK_ADDED"
TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH")
# Where builds look for nvcc when it is not on PATH.
LINUX_TOOLKITS = ("/usr/local/cuda/bin", "/opt/cuda/bin")
WINDOWS_TOOLKITS = r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA"
BUILD_TOOLS = {"pip", "setuptools", "scikit_build_core", "mesonpy", "torch.utils.cpp_extension"}
FLAG_BREAKERS = set("\"'\\$`,")
# The functions that open a library by name, each with the module that has it.
OPENERS = {"_ctypes": "dlopen", "ctypes": "_dlopen", "_cffi_backend": "load_library"}

_started = False


def start(*places: "tuple[bytes, bytes]") -> None:
    """Takes each prefix's path, and the same from this folder if they belong to one project."""
    global _started  # noqa: PLW0603 - a .pth file is read twice where lib64 is a link to lib
    if _started or os.environ.get("CUDASTRAP_HOOK") == "off":
        return
    _started = True
    try:
        roots = [_locate(os.fsdecode(absolute), os.fsdecode(relative)) for absolute, relative in places]
        _withdraw()
        if _another_is_active(roots):
            return
        guides = {root: read_guide(os.path.join(root, GUIDE)) for root in roots}
        guides = {root: guide for root, guide in guides.items() if guide}
        main = roots[0] if roots and roots[0] in guides else ""
        toolkit = "" if not main or _has_another_toolkit(main) else main
        if WINDOWS:
            _add_dll_folders(guides, toolkit)
        else:
            _Watcher(guides).watch()
        if main:
            _add_flags(main, guides[main])
        if toolkit:
            _set_variables(toolkit, guides[toolkit])
    except (OSError, ValueError):
        pass  # a prefix is damaged, and Python must start all the same


def _locate(absolute: str, relative: str) -> str:
    """A project may have been moved or copied, but not so that it takes another user's libraries.
    locate() in cudastrap's hook/install.c has the same rule."""
    absolute, moved = os.path.normpath(absolute), os.path.join(HERE, relative)
    if not relative or os.path.normpath(moved) == absolute:
        return absolute
    ours = os.path.isdir(moved) and os.stat(moved).st_uid == os.stat(__file__).st_uid
    return os.path.realpath(moved) if ours else absolute


def _another_is_active(roots: "list[str]") -> bool:
    """`cudastrap run` or an activation script may have chosen a prefix that is none of the hook's."""
    active = os.environ.get("CUDASTRAP_ACTIVE")
    if not roots or not active or not os.path.isdir(active):
        return False
    return not any(os.path.isdir(root) and os.path.samefile(root, active) for root in roots)


def read_guide(path: str) -> "Guide":
    """The words of each line. There are none if the file is gone, or of another format."""
    try:
        with open(path, "rb") as file:
            guide = [line.split() for line in file.read().decode().splitlines() if line.strip()]
    except (OSError, ValueError):
        return []
    return guide if guide[:1] == [["format", "1"]] else []


def wheel_folders(guides: "Iterable[Guide]") -> "list[str]":
    """The folders of site-packages for patterns such as "nvidia/*/lib". Importing glob would be slower."""
    found = []
    for pattern in {
        word: 0 for guide in guides for line in guide if line[0] == "wheels" for word in line[1:]
    }:
        folders = [os.path.dirname(HERE)]
        for part in pattern.split("/"):
            paths = [
                each + os.sep + name
                for each in folders
                for name in (os.listdir(each) if part == "*" else [part])
            ]
            folders = [path for path in paths if os.path.isdir(path)]
        found += folders
    return found


def _add(name: str, value: str, separator: str = "", last: bool = False) -> None:
    """Sets a variable, or adds to a list, and notes it so that it can be withdrawn."""
    others = os.environ.get(name, os.defpath if name == "PATH" else "") if separator else ""
    if os.pathsep in value or (separator and value in others.split(separator)):
        return
    os.environ[name] = separator.join(filter(None, [others, value] if last else [value, others]))
    os.environ[ADDED] = os.pathsep.join(filter(None, [os.environ.get(ADDED), f"{name}={value}"]))


def _withdraw(only: "Container[str] | None" = None) -> None:
    """Takes back what a hook added, here or in a parent process, unless it has been changed since."""
    for entry in filter(None, os.environ.get(ADDED, "").split(os.pathsep)):
        name, _, value = entry.partition("=")
        if name not in os.environ or (only is not None and name not in only):
            continue
        between = os.pathsep if name == "PATH" else " "
        rest = f"{between}{os.environ[name]}{between}".replace(f"{between}{value}{between}", between, 1)
        if rest == between:
            del os.environ[name]
        else:
            os.environ[name] = rest[1:-1]
    if only is None:
        os.environ.pop(ADDED, None)


def _has_nvcc(folder: str) -> bool:
    return os.access(folder + ("\\nvcc.exe" if WINDOWS else "/nvcc"), os.F_OK)


def _has_another_toolkit(root: str) -> bool:
    """Whether the user has named a toolkit, or a build would find one by itself."""
    if any(os.environ.get(name, root) != root for name in TOOLKIT_VARIABLES):
        return True
    folders = os.environ.get("PATH", "").split(os.pathsep)
    # WSL adds the folders of Windows, as /mnt/c/Windows. Looking in each takes a millisecond.
    folders = [each for each in folders if not (each.startswith("/mnt/") and each[6:7] == "/")]
    if not WINDOWS:
        folders += LINUX_TOOLKITS
    elif os.path.isdir(WINDOWS_TOOLKITS):
        folders += [f"{WINDOWS_TOOLKITS}\\{name}\\bin" for name in os.listdir(WINDOWS_TOOLKITS)]
    own = os.path.join(root, "bin")
    return any(_has_nvcc(each) for each in folders if each != own)


def _add_flags(root: str, guide: "Guide") -> None:
    for _, name, option in (line for line in guide if line[0] == "flag"):
        if option not in os.environ.get(name, "") and not FLAG_BREAKERS.intersection(root):
            _add(name, f'{option}"{root}"' if len(root.split()) > 1 else option + root, " ")


def _set_variables(root: str, guide: "Guide") -> None:
    names = []
    for verb, name, value in (line for line in guide if line[0] in ("set", "prepend")):
        path = os.path.normpath(os.path.join(root, value))
        if verb == "prepend":
            _add(name, path, os.pathsep)
        elif name not in os.environ:
            _add(name, path)
            names.append(name)
    if not _has_nvcc(os.path.join(root, "bin")):
        sys.meta_path.insert(0, _BuildWatcher(names))


class _BuildWatcher:
    """CuPy finds its headers through CUDA_PATH, but a build takes that variable as the promise of a compiler:
    torchvision's, which would have built for the CPU, would stop for lack of nvcc."""

    def __init__(self, names: "list[str]") -> None:
        self.names = names

    def find_spec(self, name: str, *_: "Any", **__: "Any") -> None:
        if name in BUILD_TOOLS:
            _withdraw(self.names)


def _add_dll_folders(roots: "Iterable[str]", toolkit: str) -> None:
    """Extension modules and ctypes search the added folders, and a library's own LoadLibrary searches PATH.
    The environment's wheels come first, and a compiler that is not the `toolkit`'s comes after the user's."""
    wheels = wheel_folders([read_guide(WHEELS)])
    for folder in reversed([*wheels, *(os.path.join(root, "bin") for root in roots)]):
        if os.path.isdir(folder):
            os.add_dll_directory(folder)  # type: ignore[attr-defined]
            _add("PATH", folder, os.pathsep, last=_has_nvcc(folder) and os.path.dirname(folder) != toolkit)


class _Watcher:
    """Linux's search path cannot change in a running process, but a library that is loaded already serves
    whoever asks for its name. So this sees each load first. An audit hook would slow every program."""

    def __init__(self, guides: "dict[str, Guide]") -> None:
        self.guides = guides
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

                self.preloader = Preloader(self.guides)
            except (ImportError, OSError, ValueError):  # the hook was removed, or a guide is damaged
                return load(name)
        try:
            return load(self.preloader.prepare(name))
        except (ImportError, OSError) as error:
            if not self.preloader.rescue(str(error)):
                raise
        return load(name)
