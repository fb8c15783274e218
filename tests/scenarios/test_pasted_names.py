"""What users paste in place of a component: an error, a path, a header, or a name that is too old."""

import json
import os
import shlex
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from support import Library, library_names, publish, stock_archives
from support.nvidia import facts_of, manifest_of

MACHINE = ("--driver", "580.95", "--gpu", "8.6")
NOT_FOUND = "cannot open shared object file: No such file or directory"

MESSAGES = [
    (f"./app: error while loading shared libraries: libcublas.so.12: {NOT_FOUND}", ["libcublas.so.12"]),
    (f"ImportError: libcudart.so.11.0: {NOT_FOUND}", ["libcudart.so.11.0"]),
    (f"OSError: /opt/my app/libcudnn_ops_infer.so.8: libcublas.so.11: {NOT_FOUND}", ["libcublas.so.11"]),
    ("RuntimeError: Library libcublas.so.12 is not found or cannot be loaded", ["libcublas.so.12"]),
    ("RuntimeError: Library cublas64_12.dll is not found or cannot be loaded", ["cublas64_12.dll"]),
    (
        "Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so.9.1, libcudnn_ops.so.9, "
        "libcudnn_ops.so}",
        ["libcudnn_ops.so.9.1.0"],
    ),
    (
        "Could not locate cudnn_ops_infer64_8.dll. Please make sure it is in your library path!",
        ["cudnn_ops_infer64_8.dll"],
    ),
    (
        "The code execution cannot proceed because cudart64_12.dll was not found. Reinstalling the program "
        "may fix this problem.",
        ["cudart64_12.dll"],
    ),
    (
        r"FileNotFoundError: Could not find module 'C:\Program Files\app\cudnn64_9.dll' (or one of its "
        "dependencies). Try using the full path with constructor syntax.",
        ["cudnn64_9.dll"],
    ),
    (
        "[ONNXRuntimeError] : 1 : FAIL : Failed to load library libonnxruntime_providers_cuda.so with error: "
        f"libcublasLt.so.12: {NOT_FOUND}",
        ["libcublasLt.so.12"],
    ),
    (
        r'Error loading "C:\v\onnxruntime_providers_cuda.dll" which depends on "cublasLt64_12.dll" which is '
        'missing. (Error 126: "The specified module could not be found.")',
        ["cublasLt64_12.dll"],
    ),
    (
        "W dso_loader.cc:64] Could not load dynamic library 'cudart64_110.dll'; "
        "dlerror: cudart64_110.dll not found\n"
        "W dso_loader.cc:64] Could not load dynamic library 'cublas64_11.dll'; "
        "dlerror: cublas64_11.dll not found",
        ["cudart64_110.dll", "cublas64_11.dll"],
    ),
    (
        f"Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: {NOT_FOUND}; "
        "LD_LIBRARY_PATH: /usr/local/cuda/lib64:",
        ["libcudart.so.11.0"],
    ),
    (
        f"java.lang.UnsatisfiedLinkError: /tmp/ort1/libprovider.so: libcublas.so.11: {NOT_FOUND}",
        ["libcublas.so.11"],
    ),
    ("java.lang.UnsatisfiedLinkError: no cudart64_12 in java.library.path", ["cudart64_12.dll"]),
    (
        "\tlibcudart.so.12 => /lib/libcudart.so.12 (0x00007f)\n\tlibcublas.so.12 => not found",
        ["libcublas.so.12"],
    ),
    ("DynamicLibNotFoundError: libcudart.so.13 or libcudart.so.12", ["cudart"]),
    ("/usr/local/cuda/lib64/libcudnn.so", ["libcudnn.so"]),
    (r"C:\Program Files\NVIDIA\bin\cublas64_12.dll", ["cublas64_12.dll"]),
    ("/usr/bin/ld: cannot find -lcublas: No such file or directory", ["libcublas.so"]),
    ("k.cu:1:10: fatal error: curand_kernel.h: No such file or directory", ["curand"]),
    ("include/cuda_runtime.h:82:10: fatal error: crt/host_config.h: No such file or directory", ["crt"]),
    ("fatal error: crt/math_functions.h: No such file or directory", ["crt"]),
    ("fatal error: math_functions.h: No such file or directory", ["cudart"]),
    ("Couldn't invoke ptxas --version", ["ptxas"]),
    ("CURAND_KERNEL.H", ["curand"]),
    (r"C:\CUDA\BIN\PTXAS.EXE", ["ptxas"]),
]


def remembered(path):
    """Every string in the request that a receipt or a lock holds."""

    def strings(value):
        if isinstance(value, dict | list):
            items = value.values() if isinstance(value, dict) else value
            return [text for item in items for text in strings(item)]
        return [value]

    return strings(json.loads(path.read_text())["request"])


@pytest.mark.parametrize(("message", "names"), MESSAGES)
def test_an_error_stands_for_the_missing_file(cudastrap, message, names):
    done = cudastrap.install(message, *MACHINE)
    assert f"taking that to mean {' and '.join(names)}\n" in done.stdout + done.stderr
    request = remembered(cudastrap.prefix / "cudastrap.json")
    assert set(names) <= set(request)
    assert message not in request


def test_every_command_that_takes_a_name_takes_an_error(cudastrap):
    name = library_names("cublas", "12.9.1", cudastrap.platform)[0]
    message = f"RuntimeError: Library {name} is not found or cannot be loaded"
    cudastrap.install(message, "cudart")
    assert cudastrap("flags", message).stdout == cudastrap("flags", name).stdout
    cudastrap("lock", message)
    assert name in remembered(cudastrap.cwd / "cuda.lock")
    cudastrap("bundle", message, "--output", "dist")
    assert list((cudastrap.cwd / "dist").rglob(name))
    cudastrap("remove", message)
    assert "cublas" not in cudastrap.installed()


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        (f"OSError: /x/libcudnn.so.9: libfoo.so.1: {NOT_FOUND}", "names none of CUDA's files as missing"),
        (f"OSError: /x/libcudnn.so.9: libz.so.1: {NOT_FOUND}", "zlib"),
        (f"Could not load library libcudnn_cnn_infer.so.8. Error: libcuda.so.1: {NOT_FOUND}", "driver"),
        (
            "libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12",
            "the wrong copy",
        ),
        (f"OSError: libcudart.so.10.1: {NOT_FOUND}", "too old"),
        ("/usr/bin/ld: cannot find -lnvidia-ml", "'cudastrap install nvml' brings a stub"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "names none"),
    ],
)
def test_an_error_that_no_component_cures_installs_nothing(cudastrap, index, message, advice):
    assert advice in cudastrap.refuses(message)
    assert not index.requested("*")


@pytest.mark.parametrize(
    "name",
    [
        "libcudart.so.10.1",
        "libcublas.so.10",
        "libcusolver.so.10",
        "libcufft.so.10.0",
        "libcublas.so.9.0",
        "libcudnn.so.7",
        "libcudnn.so.7.6.5",
        "cudart64_101.dll",
        "CUBLAS64_10.DLL",
        "cudnn64_7.dll",
        "libnvinfer.so.7",
    ],
)
def test_an_old_library_is_too_old_and_no_misspelling(cudastrap, index, name):
    error = cudastrap.refuses(name)
    assert "too old" in error
    assert "take a newer build" in error
    assert not index.requested("*")


@pytest.mark.parametrize("name", ["libcublas.so.14", "cublas64_14.dll", "libcudnn.so.10", "libcublass.so.14"])
def test_another_abi_is_never_offered_as_a_spelling(cudastrap, name):
    assert "did you mean" not in cudastrap.refuses(name)
    assert "did you mean 'libcublas.so.12'" in cudastrap.refuses("libcublass.so.12")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("nvinfer_dispatch_10.dll", "pip install tensorrt-dispatch-cu12-libs"),
        ("libnvonnxparser.so.8", 'pip install "tensorrt-libs==8.*"'),
        ("NvInfer.h", "no wheel holds them"),
    ],
)
def test_what_we_lack_of_tensorrt_comes_with_advice(cudastrap, name, advice):
    assert advice in cudastrap.refuses(name)


def test_a_name_that_cuda_10_shares_is_installed_with_a_warning(cudastrap):
    name = library_names("cufft", "11.8.0", cudastrap.platform)[0]
    assert "also of CUDA 10" in cudastrap.install(name, *MACHINE).stderr
    runtime = library_names("cudart", "11.8.0", cudastrap.platform)[0]
    assert "warning" not in cudastrap.install("--replace", name, runtime, *MACHINE).stderr


def test_a_guessed_major_is_announced_and_the_clash_gives_the_whole_cure(cudastrap):
    cudnn = library_names("cudnn", "12", cudastrap.platform, version="8.9.7.29")[1]
    cublas = library_names("cublas", "11.8.0", cudastrap.platform)[0]
    where = ("--prefix", "my cuda")
    assert "CUDA 12 is a guess" in cudastrap.install(cudnn, *MACHINE, *where).stderr
    command = shlex.split(cudastrap.refuses(cublas, *where).split("make it again with: ")[1])
    assert command[:2] == ["cudastrap", "install"]
    assert "guess" not in cudastrap.install(*command[2:]).stderr
    assert cudastrap.json("list", *where)["cuda"].startswith("11.")
    for name in (cudnn, cublas):
        assert (cudastrap.cwd / "my cuda" / cudastrap.platform.library_folder / name).is_file()
    assert "580.95" in remembered(cudastrap.cwd / "my cuda/cudastrap.json")


@pytest.mark.parametrize("settler", [("--cuda", "12"), ("--driver", "520.61"), ("libcublas.so.12",)])
def test_a_major_that_something_settles_is_no_guess(cudastrap, settler):
    assert "guess" not in cudastrap.install("libcudnn.so.8", *settler).stderr


@pytest.mark.parametrize("cuda", ["11", "12", "13"])
@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("ptxas", "bin/ptxas*"),
        ("libdevice.10.bc", "nvvm/libdevice/libdevice.10.bc"),
        ("nvvm", "nvvm/libdevice/libdevice.10.bc"),
        ("cuda_runtime.h", "include/cuda_runtime.h"),
    ],
)
def test_a_file_leads_to_its_component_in_each_major(cudastrap, index, cuda, name, path):
    cudastrap.install(name, "--cuda", cuda)
    assert list(cudastrap.prefix.glob(path))
    assert not index.requested("/compute/*")
    cudastrap("remove", name)
    assert not list(cudastrap.prefix.glob(path))


@pytest.mark.parametrize("cuda", ["11", "12"])
def test_libnvvm_loads_by_its_name_before_cuda_13(cudastrap, cuda):
    name = "nvvm64_40_0.dll" if cudastrap.platform.windows else "libnvvm.so.4"
    cudastrap("install", name, "crt", "--cuda", cuda)
    assert (cudastrap.prefix / cudastrap.platform.library_folder / name).is_file()
    assert name in json.dumps(cudastrap.json("verify"))
    cudastrap("remove", "crt")
    cudastrap("verify")


def test_doctor_sees_one_cuda_in_a_prefix_and_no_lack(cudastrap):
    cudastrap.install("nvvm", "curand", "--cuda", "12")
    found = cudastrap.json("doctor", status=None)["installations"]
    own = [entry for entry in found if cudastrap.local(entry["root"]) == cudastrap.prefix]
    assert [(entry["cuda"], entry["lacks"]) for entry in own] == [("12.9.1", [])]
    assert (
        "no cudart" not in cudastrap("doctor", status=None).stdout.split(".cuda (prefix)")[1].split("\n\n")[0]
    )


def test_doctor_sees_one_cuda_in_a_conda_environment(cudastrap):
    platform, root = cudastrap.platform, cudastrap.cwd / "conda"
    (root / "conda-meta").mkdir(parents=True)
    folder = root / ("Library/bin" if platform.windows else "lib")
    folder.mkdir(parents=True)
    for component, cuda in (("cudart", "12.9.1"), ("curand", "12.9.1"), ("nvvm", "13.0.2")):
        name = library_names(component, cuda, platform)[0]
        (folder / name).write_bytes(Library(name).build(platform).read_bytes())
    found = cudastrap.json("doctor", env={"CONDA_PREFIX": root}, status=None)["installations"]
    assert [entry["cuda"] or "12" for entry in found if cudastrap.local(entry["root"]) == root] == ["12"]


def test_the_headers_of_real_wheels_lead_to_no_other_component():
    components = {name: facts_of(name, "13", "9.19") for name in manifest_of("cuda-13")["components"]}
    members = Path(__file__).parents[1] / "support/members/13.0.2-linux-x86_64.txt"
    led = set()

    def holding(path):
        return [
            name
            for name, facts in components.items()
            if any(fnmatchcase(path, p) for p in facts.get("files", []))
        ]

    for line in members.read_text().splitlines():
        if not line.startswith(" "):
            project = line.split("-")[0].replace("_", "-")
        elif "/include/" in line:
            header = line.split("/include/")[1]
            holders = holding(header) or holding(os.path.basename(header))
            assert {components[name]["wheel"] for name in holders} <= {project}, header
            led.update(holders)
    assert {"cudart", "cublas", "curand", "cusparse", "cusparselt", "profiler", "cudnn"} <= led


@pytest.mark.parametrize(
    ("name", "component", "version"),
    [
        ("libcublas-dev", "cublas", "12.9.1.4"),  # conda
        ("cuda-nvcc-tools", "nvcc", "12.9.86"),
        ("cuda-driver-dev_linux-64", "cudart", "12.9.79"),
        ("cuda-cudart==12.4", "cudart", "12.4.127"),
        ("libcublas-dev-12-4", "cublas", "12.4.5.8"),  # NVIDIA's for apt and dnf
        ("cuda-profiler-api-13-0", "profiler", "13.0.85"),
        ("libcudnn9-dev-cuda-11", "cudnn", "9.10.2.21"),
        ("libcudnn8-devel", "cudnn", "8.9.7.29"),
        ("libcublaslt11", "cublas", "11.11.3.6"),  # Debian's
        ("libcudart11.0", "cudart", "11.8.89"),
        ("cuda_nvcc", "nvcc", "12.9.86"),  # NVIDIA's archives and installer
        ("nvml_dev_12.8", "nvml", "12.8.90"),
        ("thrust", "cccl", "12.9.27"),
        ("LINK : fatal error LNK1181: cannot open input file 'cublasLt.lib'", "cublas", "12.9.1.4"),
    ],
)
def test_another_packagers_name_leads_to_its_component(cudastrap, index, name, component, version):
    publish(index, stock_archives(cudastrap.platform))
    cudastrap.install(name)
    assert cudastrap.installed()[component] == version


@pytest.mark.linux
@pytest.mark.parametrize(
    "name", ["libcublas_static.a", "libcublas-static", "ld: cannot find -lcublas_static"]
)
def test_the_name_of_a_static_library_asks_for_it(cudastrap, index, name):
    publish(index, stock_archives(cudastrap.platform))
    cudastrap.install(name)
    cudastrap.install("curand")
    assert (cudastrap.prefix / "lib/libcublas_static.a").exists()
    assert not (cudastrap.prefix / "lib/libcurand_static.a").exists()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["cudnn-frontend"], "unknown component"),
        (["nvidia-driver-580"], "unknown component"),
        (["cuda-python"], "unknown component"),
        (["libcublas-dev-14-0"], "unknown component"),
        (["libcublas-dev-12-4", "--cuda", "12.8"], "is of CUDA 12.4"),
        (["ncu"], "Nsight"),
        (["all"], "'toolkit'"),
        (["cuda-libraries-dev-12-8"], "'toolkit'"),
    ],
)
def test_a_name_that_only_looks_like_a_package_is_refused(cudastrap, index, words, complaint):
    assert complaint in cudastrap("install", *words, status=None).stderr
    assert not index.requested("*")
