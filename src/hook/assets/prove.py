"""Loads libraries in an environment's own Python, 3.8 or later, and tells cudastrap where each came from.

The arguments are a site folder and a package, either of which may be empty, and three for each step: its
action, a library's name or path, and the copy that the asking file's own search path leads to. For a
file, the third is the libraries of other packages that it links.
"""

import ctypes
import os
import re
import site
import sys
from importlib.machinery import EXTENSION_SUFFIXES

CHANNEL = int(os.environ.pop("_CUDASTRAP_CHANNEL"))
RTLD_DI_LINKMAP = 2
LONGEST_PATH = 32768
LONGEST_FACT = 2000


def tell(key: str, value: str = "") -> None:
    text = value[:LONGEST_FACT].replace("\036", " ").replace("\037", " ")
    fact = f"\036{key} {text}\037\n".encode("utf-8", "surrogateescape")
    if sys.platform == "win32":
        __import__("_winapi").WriteFile(CHANNEL, fact)
    else:
        os.write(CHANNEL, fact)


if sys.platform == "win32":
    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.LoadLibraryW.restype = kernel.GetModuleHandleW.restype = ctypes.c_void_p

    def path_of(handle: int) -> str:
        path = ctypes.create_unicode_buffer(LONGEST_PATH)
        kernel.GetModuleFileNameW(ctypes.c_void_p(handle), path, LONGEST_PATH)
        return path.value

    def load_as_code_would(name: str, beside: str, linked: bool) -> int:
        if linked:  # by the rules for extension modules, which are those of ctypes
            return kernel.GetModuleHandleW(name) or ctypes.CDLL(beside or name)._handle
        handle = kernel.LoadLibraryW(name)
        if not handle:
            raise ctypes.WinError(ctypes.get_last_error())
        return handle

else:
    # The hook wraps this function, but does not see what compiled code loads.
    dlopen = __import__("_ctypes").dlopen
    dlopen = getattr(dlopen, "__wrapped__", dlopen)

    def path_of(handle: int) -> str:
        link_map = ctypes.POINTER(ctypes.c_char_p)()  # its second field is the path
        ctypes.CDLL(None).dlinfo(ctypes.c_void_p(handle), RTLD_DI_LINKMAP, ctypes.byref(link_map))
        return os.fsdecode(link_map[1])

    def load_as_code_would(name: str, beside: str, _linked: bool) -> int:
        try:
            return int(dlopen(name, os.RTLD_NOLOAD))
        except OSError:
            return int(dlopen(beside or name, os.RTLD_LOCAL))


def for_this_python(path: str) -> str:
    """A wheel may hold impl.cpython-311-x86_64-linux-gnu.so and its like for each of several Pythons."""
    tagged = re.fullmatch(r"(.*)\.(cpython-|cp)3[^./\\]+\.(so|pyd)", path)
    ours = tagged[1] + EXTENSION_SUFFIXES[0] if tagged else path
    return ours if os.path.exists(ours) else path


def load_hosts(paths: "list[str]") -> None:
    """They may link each other, in any order. One that never loads shows in the file's own failure."""
    failed = []
    for path in paths:
        try:
            ctypes.CDLL(path)
        except OSError:
            failed.append(path)
    if len(failed) < len(paths):
        load_hosts(failed)


def perform(action: str, name: str, beside: str) -> str:
    """Returns the path that was loaded."""
    if action == "import":
        __import__(name)
        return ""
    if action == "load":
        load_hosts(beside.splitlines())
        return os.path.realpath(path_of(ctypes.CDLL(for_this_python(name))._handle))
    return os.path.realpath(path_of(load_as_code_would(name, beside, action == "link")))


def attempt(key: str, action: str, name: str, beside: str = "") -> None:
    tell("step", f"{'importing' if action == 'import' else 'loading'} {os.path.basename(name)}")
    try:
        tell(key, "loaded " + perform(action, os.path.normpath(name), beside and os.path.normpath(beside)))
    except Exception as error:
        tell(key, f"failed {str(error).strip() or type(error).__name__}")


def main(folder: str, package: str, *steps: str) -> None:
    # A package may start another Python, which would import from the current folder.
    os.chdir(sys.prefix)
    del sys.argv[1:]
    if folder and os.path.realpath(folder) not in map(os.path.realpath, sys.path):
        site.addsitedir(folder)  # the user's own, which -I leaves out
    tell("started")
    if package:
        attempt("import", "import", package)
    for number in range(len(steps) // 3):
        attempt(str(number), *steps[3 * number : 3 * number + 3])
    tell("done")
    os._exit(0)  # a library may crash or hang as it is unloaded


main(*sys.argv[1:])
