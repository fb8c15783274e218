"""--for, on jars, wheels and other zips, and on files whose contents cannot be read."""

import io
import struct
import zipfile

import pytest
from support import LINUX, WINDOWS, Library, Wheel, compile_c, component, library_names, release
from support.applications import opening, place

MAIN = "int main(void) { return 0; }"


def zipped(members, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def provider(platform, name="cublas", cuda="11.8.0"):
    linked = Library(library_names(name, cuda, platform)[0])
    return Library("provider.dll" if platform.windows else "libprovider.so", "", (linked,))


def native(platform, library):
    return {f"native/{platform.name}/{library.name}": library.build(platform).read_bytes()}


@pytest.fixture
def put(cudastrap):
    def write(name, data):
        (cudastrap.cwd / "app").mkdir(exist_ok=True)
        (cudastrap.cwd / "app" / name).write_bytes(data)
        return f"app/{name}"

    return write


def planned(cudastrap, path, *arguments):
    plan = cudastrap.json("install", "--dry-run", "--for", path, *arguments)
    return plan["cuda"], {entry["name"] for entry in plan["components"]}


def test_a_jar_is_read_by_name_and_in_a_folder(cudastrap, put, platform):
    jar = put("engine.jar", zipped({"Main.class": "", **native(platform, provider(platform))}))
    assert planned(cudastrap, jar) == planned(cudastrap, "app") == ("11.8.0", {"cublas"})
    assert f"engine.jar/native/{platform.name}/" in cudastrap.install("--for", "app").stderr
    assert set(cudastrap.installed()) == {"cublas"}


def test_each_platform_takes_its_own_files_from_a_jar(cudastrap, serve, put):
    members = native(LINUX, provider(LINUX)) | native(WINDOWS, provider(WINDOWS, "cudart", "12.9.1"))
    jar = put("engine.jar", zipped(members))
    url = serve([*release("11.8.0", LINUX), *release("12.9.1", WINDOWS)]).url
    assert planned(cudastrap, jar, "-i", url, "--platform", LINUX.name) == ("11.8.0", {"cublas"})
    assert planned(cudastrap, jar, "-i", url, "--platform", WINDOWS.name) == ("12.9.1", {"cudart"})


def test_a_jar_within_a_jar_is_read(cudastrap, put, platform):
    inner = zipped(native(platform, provider(platform)))
    assert planned(cudastrap, put("boot.jar", zipped({"lib/engine.jar": inner}))) == ("11.8.0", {"cublas"})


def test_a_wheel_is_read_with_its_metadata(cudastrap, put, platform):
    wheel = Wheel("xla", "1.0", {}, platform, requires=("nvidia-cublas-cu12",))
    assert planned(cudastrap, put("xla-1.0-py3-none-any.whl", wheel.data)) == ("12.9.1", {"cublas"})


def test_a_wheel_that_is_not_installed_is_not_carried(cudastrap, put, platform):
    put("cublas.whl", component("cublas", "12.9.1", platform).data)
    place(provider(platform, cuda="12.9.1"), cudastrap.cwd / "app", platform)
    assert planned(cudastrap, "app") == ("12.9.1", {"cublas"})


def test_a_library_in_one_jar_serves_another(cudastrap, put, platform):
    engine = provider(platform, "cudart")
    put("engine.jar", zipped(native(platform, engine)))
    put("redist.jar", zipped(native(platform, engine.links[0])))
    assert planned(cudastrap, "app") == ("11", set())


def test_hundreds_of_jars_and_data_zips_are_not_unpacked(cudastrap, put, platform):
    """Their members are damaged, so unpacking one would list it as unread."""
    classes = zipped({f"a/C{i}.class": "intact" for i in range(50)}, zipfile.ZIP_STORED)
    for i in range(300):
        put(f"{i}.jar" if i % 2 else f"{i}.zip", classes.replace(b"intact", b"broken"))
    put("engine.jar", zipped(native(platform, provider(platform))))
    assert "cannot tell" not in cudastrap.install("--for", "app").stderr
    assert set(cudastrap.installed()) == {"cublas"}


def pyinstaller(program, kind):
    """The program with PyInstaller's archive, which has one entry of that kind."""
    table = struct.pack("!IIIIBc14s", 32, 0, 8, 8, 0, kind, b"libz.so.1")
    cookie = struct.pack("!8sIIII64s", b"MEI\014\013\012\013\016", 8 + 32 + 88, 8, 32, 311, b"libpython")
    return program + b"contents" + table + cookie


def encrypted(data):
    flags = data.index(b"PK\1\2") + 8
    return data[:6] + b"\1" + data[7:flags] + b"\1" + data[flags + 1 :]


@pytest.mark.parametrize(
    "kind",
    [
        "PyInstaller",
        "Nuitka",
        "self-extracting",
        "AppImage",
        "encrypted",
        "within",
        "another kind",
        "missing",
        "damaged",
    ],
)
def test_what_cannot_be_read_is_named(cudastrap, put, platform, kind):
    def program(source="", target=platform):
        return compile_c("tool.exe", source + MAIN, platform=target).read_bytes()

    def jar():
        return zipped(native(platform, provider(platform)))

    name, make = {
        "PyInstaller": ("tool.exe", lambda: pyinstaller(program(), b"b")),
        "Nuitka": ("tool.exe", lambda: program(opening("NUITKA_ONEFILE_PARENT"))),
        "self-extracting": ("tool.exe", lambda: program() + b"7z" * 2**20),
        "AppImage": ("tool.AppImage", lambda: b"\x7fELF\2\1\1\0AI\2" + program(target=LINUX)[11:]),
        "encrypted": ("tool.zip", lambda: encrypted(jar())),
        "within": ("tool.zip", lambda: zipped({"a.war": zipped({"b.jar": jar()})})),
        "another kind": ("tool.tar.gz", lambda: b"\x1f\x8b"),
        "missing": ("tool.jar", lambda: jar()[:-30]),
        "damaged": ("tool.jar", lambda: zipped({"libcut.so": program(target=LINUX)[:200]})),
    }[kind]
    for path in (put(name, make()), "app"):
        refusal = cudastrap.refuses("--for", path)
        assert f"cannot tell what '{name}" in refusal
        assert kind in refusal
        assert "CPU" not in refusal
    assert planned(cudastrap, "app", "cublas", "--cuda", "11") == ("11.8.0", {"cublas"})


def test_a_one_folder_build_is_read(cudastrap, put, platform):
    put("tool.exe", pyinstaller(compile_c("tool.exe", MAIN, platform=platform).read_bytes(), b"z"))
    place(provider(platform), cudastrap.cwd / "app/_internal", platform)
    assert "cannot tell" not in cudastrap.install("--for", "app").stderr
    assert set(cudastrap.installed()) == {"cublas"}


def test_a_makeself_script_is_an_archive(cudastrap, put):
    put("setup.run", b"#!/bin/sh\n# This script was generated using Makeself 2.4.5\n")
    assert "cannot tell what 'setup.run' needs" in cudastrap.refuses("--for", "app")
