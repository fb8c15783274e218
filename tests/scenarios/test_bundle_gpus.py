"""The GPUs that a bundle says it is for."""

import json
import struct

import pytest
from support import Library, library_names
from support.applications import place

MACHINE_CODE, PTX = 2, 1


def gpu_code(platform, *entries):
    """C text for one fat binary with these entries, each a kind and an architecture."""
    payload = b"\1" * 8192
    body = b"".join(
        struct.pack(
            "<HHIQIIHHIIIQQQ", kind, 0x101, 64, len(payload), 0, 0, 0, 8, arch, 0, 0, 0x2011, 0, 99999
        )
        + payload
        for kind, arch in entries
    )
    numbers = ",".join(map(str, struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body))
    section = ".nv_fatb" if platform.windows else ".nv_fatbin"
    return f'__attribute__((section("{section}"))) const unsigned char code[] = {{{numbers}}};\n'


def bundle(cudastrap, source):
    platform = cudastrap.platform
    runtime = Library(library_names("cudart", "12.9.1", platform)[0])
    app = Library("app.dll" if platform.windows else "libapp.so", source, (runtime,))
    place(app, cudastrap.cwd / "app", platform)
    report = cudastrap("bundle", "--for", "app", "--cuda", "12.9", "--output", "dist").stdout
    return report, json.loads((cudastrap.cwd / "dist/cudastrap.json").read_text())["bundle"]


@pytest.mark.parametrize(
    ("entries", "least", "most", "code"),
    [
        ([(MACHINE_CODE, 75), (MACHINE_CODE, 80)], "7.5", "8.9", "machine code for 7.5 and 8.0, and no PTX"),
        ([(MACHINE_CODE, 86), (PTX, 86)], "8.6", "12.1", "machine code for 8.6"),
    ],
)
def test_the_applications_code_narrows_the_range(cudastrap, entries, least, most, code):
    report, record = bundle(cudastrap, gpu_code(cudastrap.platform, *entries))
    assert (
        f"the application and these libraries support GPUs of compute capability {least} to {most}" in report
    )
    assert (record["min_gpu"], record["max_gpu"]) == (least, most)
    assert code in report
    assert code in record["application_code"][0]["code"]


def test_a_rebuilt_application_gets_a_new_record(cudastrap):
    report, record = bundle(cudastrap, "")
    assert "no GPU code was seen in the application" in report
    assert (record["min_gpu"], record["application_code"]) == ("5.0", [])
    _, record = bundle(cudastrap, gpu_code(cudastrap.platform, (MACHINE_CODE, 75), (MACHINE_CODE, 90)))
    assert (record["min_gpu"], record["max_gpu"]) == ("7.5", "9.0")
    assert {"8.0", "8.6", "8.9"} <= set(record["unsupported_gpus"])


def test_it_says_when_it_saw_no_application(cudastrap):
    assert "no application was read" in cudastrap("bundle", "cudart", "--cuda", "12", "-o", "dist").stdout
    assert (
        json.loads((cudastrap.cwd / "dist/cudastrap.json").read_text())["bundle"]["application_code"] is None
    )
