"""Writes each fuzz target's first inputs: seeds.py CUDASTRAP FOLDER."""

import io
import json
import struct
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path

from support import LINUX, ROOT, WINDOWS, Cudastrap, Index, Library, release, toolkit


class Unseekable(io.BytesIO):
    """Makes zipfile write data descriptors."""

    def seek(self, *_):
        raise OSError


def zips():
    for stream_type in (io.BytesIO, Unseekable):
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            for zip64 in (False, True):
                stream = stream_type()
                with zipfile.ZipFile(stream, "w", method) as archive:
                    archive.comment = b"a comment"
                    for name in ("lib/", "lib/é.so", "skip", "b"):
                        with archive.open(name, "w", force_zip64=zip64) as member:
                            member.write(b"" if name.endswith("/") else b"PK\7\10 some text " * 9)
                yield stream.getvalue()


def fatbins():
    def entry(kind, architecture, flags=0x8000, more=b"", payload=b"payload."):
        fields = (kind, 0x101, 64 + len(more), len(payload), 0, 0, 7, 8, architecture, 0, 0, flags, 0, 9000)
        return struct.pack("<HHIQIIHHIIIQQQ", *fields) + more + payload

    def container(*entries):
        return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries) + bytes(8)

    cubin = b"\177ELF\2".ljust(40, b"\0") + struct.pack("<Q12xH2x", 64, 1) + bytes(64)
    yield container(entry(2, 80), entry(1, 80)) + container(entry(2, 90, 0x108000), entry(8, 90))
    yield container(entry(2, 75, 0, payload=cubin)) + container(entry(1, 100, 0x208000), entry(128, 100))
    yield container(entry(256, 0, more=struct.pack("<II", 1, 64) + entry(2, 87, payload=b"")))


def loader_caches():
    header = b"glibc-ld.so.cache1.1" + struct.pack("<I24x", 1)
    table = header + struct.pack("<IIIIQ", 0x303, 77, 72, 0, 0) + b"/lib/libcuda.so.1\0"
    yield table
    yield b"ld.so-1.7.0\0" + struct.pack("<I16x", 1) + table


def pages(index, form):
    index.form = form
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{index.url}/nvidia-cublas-cu12/") as reply:
        yield reply.read()
    if form == "html":
        yield b"""<meta name="pypi:repository-version" content="1.1"><base href='../x/'><!-- <a> -->
            <A HREF=a-1%2Bb-2-py3-none-any.whl?a&amp;b&#x41;#md5=0 data-yanked>"""


def archive_lists():
    def of(product, label, key, entry):
        listed = {"version": "12.9.1.4", "linux-x86_64": entry, "windows-x86_64": entry}
        return json.dumps({"release_label": label, "release_product": product, key: listed}).encode()

    entry = {"relative_path": "a/linux-x86_64/a-1-archive.tar.xz", "sha256": "Ab" * 32, "size": "123"}
    yield of("cuda", "12.9.1", "libcublas", entry)
    yield of("cudnn", "9.10.2", "cudnn", {"cuda11": entry, "cuda12": entry | {"size": 5}})
    yield of("nccl-nccl-stable-cuda-12", "2.32.6-cuda12.9", "libnccl", entry)
    yield b"<a href='redistrib_12.9.1.json'></a><A HREF=../redist/redistrib_2.32.6%2Dcuda12.9.json?a>"


def libraries(platform):
    needed = Library("libneeded.so.1")
    flags = () if platform.windows else ("-Wl,-z,noseparate-code,-rpath,$ORIGIN,--default-symver",)
    source = "#include <stdio.h>\nint say(void) { return puts(__FILE__); }\n"
    code = ",".join(map(str, next(fatbins())))
    source += f'const unsigned char code[] __attribute__((section(".nv_fatbin"))) = {{{code}}};'
    yield Library("libseed.so.1", source, (needed,), flags).build(platform).read_bytes()


def seeds(cudastrap, index):
    cudastrap.install("cudart", "--cuda", "12.9")
    cudastrap("lock", "cudart", "--cuda", "12.9", "--driver", "580", "--output", "seed.lock")
    return {
        "zip": zips(),
        "zip_directory": (b"#!/bin/sh\n" + data for data in zips()),
        "fatbin": fatbins(),
        "loader_cache": loader_caches(),
        "index_html": pages(index, "html"),
        "index_json": pages(index, "json"),
        "archive_list": archive_lists(),
        "requirements": [
            toolkit("12.9.1").metadata[:600],
            b"1!12.9.1rc2.post3.dev4+cu12\n12.9\n>=9.11,<10,!=9.12.*,~=9.1\n",
            b"Requires-Dist: a[b] (>=1) ; (os_name not in 'nt' or extra != \"x\")\r\n",
        ],
        "netrc": [b'# a\r\nmachine a login "b \\"c" account d\nmacdef m\nx\n\ndefault password e\n'],
        "pip_config": [
            b"[global] # a\r\nindex_url: http://a/\ntimeout = 1.5\nproxy=b\ntrusted-host = a\nno-index = on\n"
            b"[install]\n--find-links =\n  ~/a\n; b\n  c\nextra-index-url = a b\ncert = ~/c\n"
            b"keyring-provider=import\n"
        ],
        "uv_config": [
            b'index = [{url = "a", name = "n", default = true}, {url = "file:///b", format = "flat"}]\n'
            b"offline = true\n"
            b"http-proxy = 'p'\nno-proxy = ['a']\n[pip]\nno-index = true # a\nfind-links = [\n'''a''',\n]\n",
            b'd = 1979-05-27 07:32:00\n[tool."uv"]\nindex-url = """\n\\u00e9\\\n \\t"""\n'
            b'extra-index-url = ["a"]\n'
            b'sources.nvidia-a = {index = "n"}\n[[tool.uv.index]]\nurl = "http://u:p@a/"\nexplicit = true\n',
        ],
        "elf": libraries(LINUX),
        "pe": libraries(WINDOWS),
        "manifest": [path.read_bytes() for path in sorted(ROOT.glob("manifests/*.json"))],
        "entry": [path.read_bytes() for path in sorted(cudastrap.cache.rglob("index"))],
        "receipt": [(cudastrap.prefix / "cudastrap.json").read_bytes()],
        "lock": [(cudastrap.cwd / "seed.lock").read_bytes()],
    }


def main(executable, folder):
    index = Index(release("12.9.1"))
    with tempfile.TemporaryDirectory() as scratch:
        for target, inputs in seeds(Cudastrap(executable, LINUX, Path(scratch), index), index).items():
            (folder / target).mkdir(parents=True, exist_ok=True)
            for number, data in enumerate(inputs):
                (folder / target / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
