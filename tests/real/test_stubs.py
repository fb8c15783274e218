"""A stub that is made from real headers has every function that they declare and the library exports."""

import json
import re

import pytest
from support import ROOT

import real_wheels

pytestmark = [pytest.mark.linux, pytest.mark.native]


def exports(cudastrap, path):
    listed = cudastrap.execute(["nm", "-D", "--defined-only", path]).stdout
    return set(re.findall(r" T (\w+)", listed))


@pytest.mark.parametrize("name", ["cublas", "nvjpeg", "curand", "nvrtc", "cudart"])
def test_a_stub_can_stand_for_a_library(cudastrap, index, name):
    start = "cuda" if name == "cudart" else name
    manifest = json.loads((ROOT / "manifests/cuda-13.json").read_text())
    stub = {"linux": "libstub.so.1", "headers": [f"{start}*.h"], "functions_start": start, "returns": 1}
    manifest["components"][name]["stubs"] = [stub]
    (cudastrap.home / "cuda-13.json").write_text(json.dumps(manifest))
    index.add(*real_wheels.release("13.0.2", [name]))
    cudastrap.install(name, "--cuda", "13.0.2", "--manifests", cudastrap.home)

    headers = "".join(
        path.read_text(errors="replace") for path in cudastrap.prefix.glob(f"include/{start}*.h")
    )
    words = set(re.findall(rf"\b{start}\w+", re.sub(r"/\*.*?\*/|//[^\n]*", "", headers, flags=re.DOTALL)))
    wanted = words & exports(cudastrap, cudastrap.prefix / f"lib/lib{name}.so")
    assert len(wanted) > 20
    assert wanted <= exports(cudastrap, cudastrap.prefix / "lib/stubs/libstub.so")
