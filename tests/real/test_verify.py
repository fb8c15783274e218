"""Verification of NVIDIA's real libraries, as far as it goes with no GPU."""

import re
import zipfile

import pytest

import real_wheels

pytestmark = [pytest.mark.linux, pytest.mark.native]

COMMON = "cudart nvrtc cublas cufft curand cusparse cusolver npp nvjpeg cupti nvtx cccl"
TOOLKIT = {
    "11.8.0": COMMON,
    "12.9.1": f"{COMMON} nvjitlink nvfatbin cufile",
    "13.0.2": f"{COMMON} nvjitlink nvfatbin cufile nvvm crt",
}
EXTRAS = {
    "cudnn": "nvidia-cudnn",
    "nccl": "nvidia-nccl",
    "nvshmem": "nvidia-nvshmem",
    "cutensor": "cutensor",
    "cusparselt": "nvidia-cusparselt",
    "cudss": "nvidia-cudss",
}
# These link MPI, InfiniBand or another optional library.
PLUG_IN = re.compile(r"nvshmem_(bootstrap|transport)_|libcudss_(comm|mt)layer_|libcufile_rdma")
# cuTENSOR 2.9's libcutensorMp calls ncclWaitSignal, which 2.28 lacks.
FLOORS = {"nvidia-nccl-cu12": ">=2.30", "nvidia-nccl-cu13": ">=2.30"}


def by_name(report):
    return {library["name"]: library for library in report["libraries"]}


@pytest.mark.parametrize("cuda", TOOLKIT)
def test_every_library_of_a_release_loads_and_answers(user, index, cuda):
    major, components = cuda[:2], TOOLKIT[cuda].split()
    extras = list(EXTRAS)[:4] if major == "11" else list(EXTRAS)
    index.add(*real_wheels.release(cuda, [*components, "nvcc"]))
    projects = [f"{EXTRAS[name]}-cu{major}" for name in extras]
    index.add(*(real_wheels.wheel(project + FLOORS.get(project, "")) for project in projects))

    report = user.json("install", "--cuda", cuda, "--verify", "load", *components, *extras)["verification"]

    libraries = report["libraries"]
    assert {library["component"] for library in libraries} == {*components, *extras} - {"cccl", "crt"}
    for library in libraries:
        lacks_driver = re.fullmatch(r"it needs the driver's \S+, which is not here", library["detail"] or "")
        excused = lacks_driver or (PLUG_IN.match(library["name"]) and "needs" in library["detail"])
        assert library["load"] == "passed" or (library["load"] == "skipped" and excused), str(library)
        assert not library["outside"]
    assert any(library["detail"].endswith("compiles a kernel with cuda_fp16.h") for library in libraries)


@pytest.mark.parametrize(
    ("component", "part", "front"),
    [
        ("nvrtc", "libnvrtc-builtins.so.13.0", "libnvrtc.so.13"),
        ("cudnn==9.19.0.56", "libcudnn_graph.so.9", "libcudnn.so.9"),
    ],
)
def test_a_removed_part_is_named_even_if_another_toolkit_has_it(user, index, component, part, front):
    wheels = real_wheels.release("13.0.2", ["cudart", "nvrtc", "cublas", "cccl", "crt"])
    wheels.append(real_wheels.wheel("nvidia-cudnn-cu13==9.19.0.56"))
    index.add(*wheels)
    user("install", "--cuda", "13.0", "--verify", "load", component)
    (user.prefix / "lib" / part).unlink()

    alone = user.json("verify", "--level", "load", status=3)
    assert {"path": f"lib/{part}", "state": "missing"} in alone["files"]
    assert by_name(alone)[part]["load"] == by_name(alone)[front]["load"] == "failed"

    other = user.env["LD_LIBRARY_PATH"] = user.cwd / "other"
    other.mkdir()
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if name.endswith(f"/{part}"):
                    (other / part).write_bytes(archive.read(name))
    supplied = by_name(user.json("verify", "--level", "load", status=3))
    assert supplied[part]["load"] == "failed"
    assert f"'{other / part}' was loaded from outside the prefix" in supplied[front]["detail"]

    user("install", "--verify", "load", component)
