"""Tiny archives in NVIDIA's layout: the stock wheels repacked, with what only archives hold.

publish(index, {"12.9.1": [archive("cublas", "12.9.1", platform)]})     # or stock_archives(platform)
"""

import io
from functools import cache

from redist_archives import archive_of, members_of, site

from .binaries import LINUX, Library
from .nvidia import EXTRAS, RELEASES, component, library_names
from .server import Reply

EMPTY_LIBRARY = b"!<arch>\n"


def _only_in_archives(name, cuda, version, platform):
    exe = ".exe" if platform.windows else ""
    if name == "nvcc":
        files = {f"{path}{exe}": b"#!/bin/sh\necho a stand-in\n" for path in ("bin/nvcc", "nvvm/bin/cicc")}
        ptx = "lib/x64/nvptxcompiler_static.lib" if platform.windows else "lib/libnvptxcompiler_static.a"
        return files | ({} if cuda.startswith("13") else {ptx: EMPTY_LIBRARY})
    if platform.windows:
        return {f"lib/x64/{name}{kind}.lib": EMPTY_LIBRARY for kind in ("", "_static")}
    if not library_names(name, cuda, version=version):
        return {}
    stub = Library("libcuda.so.1" if name == "cudart" else library_names(name, cuda, version=version)[0])
    return {
        f"lib/lib{name}_static.a": EMPTY_LIBRARY,
        f"lib/stubs/{stub.name.split('.so')[0]}.so": stub.build(platform).read_bytes(),
        f"pkg-config/{name}.pc": b"cudaroot=/usr/local/cuda\n",
    }


def archive(name, cuda, platform=LINUX, *, version=None, files=None):
    """`files` adds members (bytes or a Symlink), by their path under the top folder; None takes one away."""
    wheel = component(name, cuda, platform, version=version)
    members = members_of(io.BytesIO(wheel.data), wheel.version)
    members |= _only_in_archives(name, cuda, wheel.version, platform) | (files or {})
    members = {path: member for path, member in members.items() if member is not None}
    return archive_of(name, cuda, wheel.version, platform.name, members)


@cache
def stock_archives(platform=LINUX):
    """By release, the archives of everything in RELEASES, and of cuDNN."""
    releases = {
        cuda: [archive(name, cuda, platform) for name in names if name != "cufile" or not platform.windows]
        for cuda, names in RELEASES.items()
    }
    for major, extras in EXTRAS.items():
        releases[major] = [archive("cudnn", major, platform, version=version) for version in extras["cudnn"]]
    return releases


def publish(index, releases):
    """Makes these the archives under /compute, where the `cudastrap` fixture looks for them."""
    index.pages = {path: reply for path, reply in index.pages.items() if not path.startswith("/compute/")}
    for path, data in site(releases).items():
        index.pages["/compute/" + path.removesuffix("index.html")] = Reply(200, data)
