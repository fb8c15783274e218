"""What a manifest can do with no change to the program, and that older manifests keep working."""

import json
import sys
import zipfile

import pytest
from support import ROOT, Library
from support.standins import give_driver
from support.wheels import Wheel

CUDA = "12.9.1"
OLD_MANIFESTS = ROOT / "tests/support/old_manifests"

# docs/dev/manifests.md shows this entry.
DISPATCH = {
    "summary": "TensorRT's dispatch runtime",
    "wheel": "tensorrt-dispatch-cu{major}-libs",
    "wheel_root": "tensorrt_dispatch_libs/",
    "needs": ["cudart"],
    "variables": ["TENSORRT_ROOT"],
    "build_variables": ["TensorRT_DIR"],
    "libraries": [
        {
            "linux": "libnvinfer_dispatch.so.10",
            "windows": "nvinfer_dispatch_10.dll",
            "version_call": "getInferLibVersion()",
        }
    ],
}


def manifests_with(cudastrap, **components):
    """The option for a cuda-12.json whose components have these fields too."""
    manifest = json.loads((ROOT / "manifests/cuda-12.json").read_text())
    for name, fields in components.items():
        manifest["components"][name] = manifest["components"].get(name, {}) | fields
    folder = cudastrap.home / "manifests"
    folder.mkdir(exist_ok=True)
    (folder / "cuda-12.json").write_text(json.dumps(manifest))
    return ["--manifests", folder]


def dispatch_wheel(platform, version=100900):
    name = "nvinfer_dispatch_10.dll" if platform.windows else "libnvinfer_dispatch.so.10"
    library = Library(name, f"int getInferLibVersion(void) {{ return {version}; }}")
    members = {"tensorrt_dispatch_libs/__init__.py": b"", f"tensorrt_dispatch_libs/{name}": library}
    return name, Wheel("tensorrt-dispatch-cu12-libs", "10.9.0.34", members, platform)


def variables(cudastrap, *options):
    return cudastrap.json("env", *options)["set"]


def test_a_new_library_takes_a_manifest_entry_and_no_code(cudastrap, index, platform):
    name, wheel = dispatch_wheel(platform)
    index.add(wheel)
    manifests = manifests_with(cudastrap, dispatch=DISPATCH)
    cudastrap("install", *manifests, "--cuda", CUDA, "dispatch")
    assert (cudastrap.prefix / platform.library_folder / name).is_file()
    assert not list(cudastrap.prefix.rglob("__init__.py"))

    checked = {each["name"]: each for each in cudastrap.json("verify", *manifests)["libraries"]}
    assert "version 10.9.0" in json.dumps(checked[name])
    assert any("nvinfer" in flag for flag in cudastrap.json("flags", *manifests, "dispatch")["link"])
    assert name in cudastrap("doctor", "--json", *manifests, status=None).stdout

    # The prefix knows its variables, so these need no --manifests.
    assert cudastrap.local(variables(cudastrap)["TENSORRT_ROOT"]) == cudastrap.prefix
    assert "TensorRT_DIR" not in variables(cudastrap)
    assert cudastrap.local(variables(cudastrap, "--build")["TensorRT_DIR"]) == cudastrap.prefix
    if platform.windows:
        assert ".cuda" in cudastrap("run", "--", "cmd", "/c", "set", "TENSORRT_ROOT").stdout
    else:
        call = f"ctypes.CDLL('{name}').getInferLibVersion()"
        code = f"import ctypes, os; print({call}, os.environ['TENSORRT_ROOT'])"
        assert cudastrap("run", "--", sys.executable, "-c", code).stdout == f"100900 {cudastrap.prefix}\n"

    cudastrap.install(*manifests, "curand")
    cudastrap("remove", *manifests, "dispatch")
    assert "TENSORRT_ROOT" not in variables(cudastrap)


@pytest.mark.linux
def test_what_it_needs_stays_whole_when_its_manifest_is_not_given(cudastrap, index, platform):
    index.add(dispatch_wheel(platform)[1])
    manifests = manifests_with(cudastrap, dispatch=DISPATCH | {"needs": ["cublas"]})
    cudastrap.install(*manifests, "--cuda", CUDA, "dispatch")
    cudastrap.install("cufft")
    assert cudastrap.library("cublas").exists()


@pytest.mark.linux
def test_doctor_sees_the_new_librarys_wheel_in_a_python_environment(cudastrap, platform):
    name, wheel = dispatch_wheel(platform)
    venv = cudastrap.cwd / "venv"
    cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", venv])
    with zipfile.ZipFile(wheel.save(cudastrap.home)) as archive:
        archive.extractall(next(venv.glob("lib/*/site-packages")))
    manifests = manifests_with(cudastrap, dispatch=DISPATCH)
    report = cudastrap.json("doctor", *manifests, env={"VIRTUAL_ENV": venv}, status=None)
    assert f"tensorrt_dispatch_libs/{name}" in json.dumps(report["installations"])


def test_the_version_call_can_fail(cudastrap, index, platform):
    index.add(dispatch_wheel(platform, version=0)[1])
    manifests = manifests_with(cudastrap, dispatch=DISPATCH)
    assert (
        "reports no version" in cudastrap("install", *manifests, "--cuda", CUDA, "dispatch", status=3).stderr
    )


def test_a_component_with_no_archive_is_not_looked_for_among_the_archives(cudastrap, index):
    manifests = manifests_with(cudastrap, dispatch=DISPATCH | {"needs": []})
    assert "dispatch" in cudastrap.refuses(*manifests, "--cuda", CUDA, "dispatch")
    assert not index.requested("*null*")


def test_a_check_that_does_not_exist_fails_verification(cudastrap):
    library = {"linux": "libcurand.so.10", "windows": "curand64_10.dll", "check": "currand"}
    manifests = manifests_with(cudastrap, curand={"libraries": [library]})
    error = cudastrap("install", *manifests, "--cuda", CUDA, "curand", status=3).stderr
    assert "no check named 'currand'" in error


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"with": ["ccl"]}, "'with' names 'ccl'"),
        ({"static_with": ["culibs"]}, "'static_with' names 'culibs'"),
        ({"static_needs": ["culibs"]}, "'static_needs' names 'culibs'"),
        ({"provides": ["linker"]}, "'linker' is not one of 'runtime'"),
        ({"variables": ["A B"]}, "'A B' is not the name of a variable"),
        ({"wheel_root": "libs"}, "must end in '/'"),
        ({"version_macros": []}, "go together"),
        ({"libraries": [{"linux": "liba.so", "version_call": "f(x)"}]}, "'(x)' is not one of"),
    ],
)
def test_a_slip_in_a_manifest_is_named(cudastrap, fields, complaint):
    error = cudastrap.refuses(*manifests_with(cudastrap, curand=fields), "curand")
    assert "in component 'curand'" in error
    assert complaint in error


@pytest.mark.parametrize("cuda", ["11.8.0", CUDA, "13.0.2"])
def test_the_first_releases_manifests_give_the_same_prefix_and_the_same_checks(cudastrap, cuda):
    give_driver(cudastrap)

    def outcome(*manifests):
        cudastrap.install(*manifests, "--replace", "--cuda", cuda, "cudnn", "crt", "nvrtc")
        files = sorted(str(path.relative_to(cudastrap.prefix)) for path in cudastrap.prefix.rglob("*"))
        environments = cudastrap.json("env"), cudastrap.json("env", "--build")
        checks = cudastrap.json("verify", *manifests)["libraries"]
        flags = cudastrap.json("flags", *manifests, "cudnn")
        cudastrap.install("--replace", "--cuda", cuda, "curand")
        return files, environments, checks, flags

    old = outcome("--manifests", OLD_MANIFESTS)
    assert "CUDNN_LIB" in old[1][1]["set"]
    assert old == outcome()


def test_a_receipt_with_no_record_of_variables_still_gives_them(cudastrap):
    cudastrap.install("--cuda", CUDA, "cudnn", "crt")
    before = cudastrap.json("env"), cudastrap.json("env", "--build")
    assert {"CUDNN_PATH", "CUDNN_LIB", "CUDA_ROOT"} <= set(before[1]["set"])
    path = cudastrap.prefix / "cudastrap.json"
    receipt = json.loads(path.read_text())
    del receipt["component_variables"]
    path.write_text(json.dumps(receipt))
    assert (cudastrap.json("env"), cudastrap.json("env", "--build")) == before
