"""Tiny wheels in NVIDIA's layouts. Project and library names come from manifests/, and versions from
releases.json, which lists part of some real releases."""

import json
import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from packaging.specifiers import SpecifierSet

from .binaries import LINUX, ROOT, Library
from .standins import standin_source
from .wheels import Executable, Wheel

_VERSIONS = json.loads(Path(__file__).with_name("releases.json").read_text())
RELEASES = _VERSIONS["releases"]  # release -> component -> version
EXTRAS = _VERSIONS["extras"]  # major -> component outside the toolkit -> versions, oldest first

FOLDERS = {"cudart": "cuda_runtime", "nvrtc": "cuda_nvrtc", "nvcc": "cuda_nvcc", "cccl": "cuda_cccl"}
HEADERS = {"cudart": "cuda_runtime.h", "cccl": "nv/target", "crt": "crt/host_config.h"}
LINKS = {"cublas": "cublasLt", "cufftw": "cufft", "nvblas": "cublas"}  # within one wheel


@cache
def manifest_of(name):
    return json.loads((ROOT / f"manifests/{name}.json").read_text())


def _major(cuda):
    return str(cuda).split(".")[0]


def facts_of(name, cuda, version):
    """The component's entry in the manifests, with its placeholders filled."""
    manifest = manifest_of(f"cuda-{_major(cuda)}")
    facts = manifest_of("common")["components"][name] | manifest["components"][name]
    facts |= next((v for v in facts.get("variants", []) if version in SpecifierSet(v["versions"])), {})
    text = json.dumps(facts).replace("{abi}", facts.get("abi", "")).replace("{major}", _major(cuda))
    return json.loads(text.replace("{suffix}", manifest["suffix"]))


def _version(name, cuda):
    extras = EXTRAS[_major(cuda)]
    return extras[name][-1] if name in extras else RELEASES[cuda][name]


def library_names(name, cuda, platform=LINUX, *, version=None, on_request=False):
    """The file names of a component's libraries, the main one first."""
    minor = (str(cuda) + ".0").split(".")[1]
    return [
        library[platform.system].replace("*", minor)
        for library in facts_of(name, cuda, version or _version(name, cuda)).get("libraries", [])
        if platform.system in library
        and (on_request or "on_request" not in library)
        and not ("*" in library[platform.system] and library.get("optional") and "on_request" not in library)
    ]


def _libraries(names, sources):
    stems = [re.split(r"\.so|64_|_\d|\d*\.dll", name.removeprefix("lib"))[0] for name in names]
    by_stem = {
        stem + ".alt" * name.endswith(".alt.dll"): name for stem, name in zip(stems, names, strict=True)
    }

    def make(stem):
        name = by_stem[stem]
        given = (text for pattern, text in sources.items() if fnmatchcase(name, pattern))
        source = next(given, standin_source(stem))
        if isinstance(source, Library):
            return source
        links = (make(LINKS[stem]),) if LINKS.get(stem) in by_stem else ()
        return Library(name, source, links, ("-lm", "-static-libgcc") if "cexp" in source else ())

    made = {name: make(stem) for stem, name in by_stem.items()}
    return [made.get(name) or Library(name) for name in names]


def _tools(name, major, version, platform):
    """The members other than libraries and the main header."""
    exe = ".exe" if platform.windows else ""
    program = Executable(b"#!/bin/sh\necho a stand-in\n")
    libdevice = {"nvvm/libdevice/libdevice.10.bc": b"BC\xc0\xde"}
    if name == "cudart":
        static = ["x64/cudart.lib", "x64/cuda.lib"] if platform.windows else ["libcudart_static.a"]
        static = static if version in SpecifierSet(">=12.9") else []
        return {f"lib/{file}": b"!<arch>\n" for file in static} | {"include/cuda.h": b"/* driver API */\n"}
    if name == "nvcc" and major >= 13:
        return {f"bin/nvcc{exe}": program, f"bin/ptxas{exe}": program}
    if name == "nvcc":
        nvvm = "bin/nvvm64_40_0.dll" if platform.windows else "lib64/libnvvm.so"
        crt = {f"include/{HEADERS['crt']}": b"/* crt */\n", f"nvvm/{nvvm}": Library(nvvm.split("/")[1])}
        return {f"bin/ptxas{exe}": program} | libdevice | crt
    return {f"nvvm/bin/cicc{exe}": program} | libdevice if name == "nvvm" else {}


def component(name, cuda, platform=LINUX, *, version=None, sources=None, files=None):
    """The wheel of a component of release `cuda` (for cuDNN and its like, a major will do).

    `sources` maps patterns of library names, such as "*cublas[.6]*", to C text or to a whole Library.
    `files` adds members, by their path under the wheel's root; None takes one away.
    """
    version, major = version or _version(name, cuda), int(_major(cuda))
    shared = major >= 13 and name not in EXTRAS[str(major)]
    root = f"nvidia/cu{major}" if shared else f"nvidia/{FOLDERS.get(name, name)}"
    folder = platform.library_folder + ("/x86_64" if shared and platform.windows else "")
    names = [] if name == "nvcc" else library_names(name, cuda, platform, version=version, on_request=True)
    members = {} if shared else {"__init__.py": b""}
    members[f"include/{HEADERS.get(name, name + '.h')}"] = f"/* {name} {version} */\n".encode()
    members |= {f"{folder}/{library.name}": library for library in _libraries(names, sources or {})}
    members |= _tools(name, major, version, platform) | (files or {})
    members = {f"{root}/{path}": member for path, member in members.items() if member is not None}
    return Wheel(facts_of(name, cuda, version)["wheel"], version, members, platform)


def toolkit(cuda, versions=None):
    """The cuda-toolkit wheel that says which versions make up a release."""
    requires = []
    for name, version in (versions or RELEASES[cuda]).items():
        facts = facts_of(name, cuda, version)
        systems = ["linux"] if "platforms" in facts else ["win32", "linux"]
        marker = " or ".join(f"sys_platform == '{system}'" for system in systems)
        for extra in ("all", name):
            requires.append(f"{facts['wheel']}=={version}.*; ({marker}) and extra == '{extra}'")
    return Wheel("cuda-toolkit", cuda, tag="py2.py3-none-any", requires=tuple(requires))


def _components(versions, cuda, platform, sources):
    return [
        component(name, cuda, platform, version=version, sources=sources)
        for name, version in versions
        if platform.system in facts_of(name, cuda, version).get("platforms", [platform.system])
    ]


def release(cuda, platform=LINUX, *, versions=None, sources=None):
    """The wheels of one toolkit release. `versions` describes one that RELEASES lacks."""
    versions = versions or RELEASES[cuda]
    return [toolkit(cuda, versions), *_components(versions.items(), cuda, platform, sources)]


def stock(platform=LINUX, *, sources=None):
    """The wheels of everything in RELEASES and EXTRAS."""
    wheels = [wheel for cuda in RELEASES for wheel in release(cuda, platform, sources=sources)]
    for major, extras in EXTRAS.items():
        versions = [(name, version) for name in extras for version in extras[name]]
        wheels += _components(versions, major, platform, sources)
    return wheels
