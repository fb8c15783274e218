"""The fat binary reader against cuobjdump, and the manifests' GPU limits against NVIDIA's libraries."""

import json
import re
import subprocess
import zipfile
from collections import Counter

import pytest
from support import ROOT

import real_wheels

KERNEL = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }\n"


def gencode(*targets):
    return [f"-gencode=arch=compute_{target.split('_')[1]},code={target}" for target in targets]


def unpack(wheel, pattern, folder):
    with zipfile.ZipFile(wheel) as archive:
        paths = [folder / name for name in archive.namelist() if re.search(pattern, name)]
        archive.extractall(folder, [str(path.relative_to(folder)) for path in paths])
    for path in paths:
        path.chmod(0o755)
    return paths


@pytest.fixture(scope="module")
def read():
    """What gpu_code.c finds in a file, or in each library of a wheel."""
    subprocess.run(["make", "-s", "build/real/gpu_code"], cwd=ROOT, check=True)

    def run(path):
        lines = subprocess.check_output([ROOT / "build/real/gpu_code", path], text=True).splitlines()
        found = {code["name"]: code for code in map(json.loads, lines)}
        assert not any(code["unread"] for code in found.values())
        return found

    return run


@pytest.fixture(scope="module")
def cuobjdump(tmp_path_factory):
    wheel = real_wheels.wheel("nvidia-cuda-cuobjdump==13.5.76")
    return unpack(wheel, "bin/cuobjdump$", tmp_path_factory.mktemp("cuobjdump"))[0]


@pytest.fixture(scope="module")
def nvcc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvcc")
    for wheel in real_wheels.release("13.0.2", ["nvcc", "cudart", "cccl", "crt", "nvvm"])[1:]:
        unpack(wheel, "^nvidia/.*[^/]$", folder)
    (folder / "nvidia/cu13/nvvm/lib64").mkdir(exist_ok=True)  # where nvlink looks, for -dlto
    (folder / "nvidia/cu13/nvvm/lib64/libnvvm.so").symlink_to("../../lib/libnvvm.so.4")

    def build(source, flags, place):
        (place / "a.cu").write_text(source)
        root = folder / "nvidia/cu13"
        command = [
            root / "bin/nvcc",
            "-shared",
            "-Xcompiler=-fPIC",
            f"-L{root}/lib",
            *flags,
            "a.cu",
            "-o",
            "a.so",
        ]
        subprocess.run(command, cwd=place, check=True)
        return place / "a.so"

    return build


def dumped(cuobjdump, path):
    if path.suffix == ".dll":  # On Linux it reads only ELF, so binutils moves the section into such a file.
        raw, elf = path.with_suffix(".raw"), path.with_suffix(".o")
        subprocess.run(["x86_64-w64-mingw32-objcopy", "-Obinary", "-j.nv_fatb", path, raw], check=True)
        wrap = ["-Ibinary", "-Oelf64-x86-64", "--rename-section=.data=.nv_fatbin"]
        subprocess.run(["x86_64-w64-mingw32-objcopy", *wrap, raw, elf], check=True)
        path = elf
    text = subprocess.check_output([cuobjdump, "--all-fatbin", path], text=True)
    return Counter(map(" ".join, re.findall(r"Fatbin (\w+) code:\n=+\narch = (\w+)", text)))


def assert_agrees(code, theirs):
    """cuobjdump also lists the entries of stubs, which have at most one for each target."""
    ours = Counter()
    for containers, *entries in code["shapes"]:
        ours.update(dict.fromkeys(entries, containers))
    assert ours
    assert all(0 <= theirs[entry] - ours[entry] <= code["stubs"] for entry in ours | theirs), (ours, theirs)


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (gencode("sm_75", "sm_86", "compute_86"), "machine code for 7.5 and 8.6, and PTX for 8.6"),
        (gencode("sm_90a", "sm_100f", "compute_120f"), "machine code for 9.0a and 10.0f, and PTX for 12.0f"),
        (gencode("compute_80"), "PTX for 8.0, and no machine code"),
        (["-rdc=true", *gencode("sm_80", "compute_80")], "machine code for 8.0, and PTX for 8.0"),
        (["-rdc=true", "-dlto", "-arch=sm_80"], "machine code for 8.0, and PTX for 8.0"),
        (["--no-compress", "-arch=sm_120"], "machine code for 12.0, and PTX for 12.0"),
        (["-Xfatbin=-compress-all", *gencode("sm_80")], "machine code for 8.0, and no PTX"),
        (
            ["-Xfatbin=-compress-all", "-compress-mode=speed", *gencode("sm_120")],
            "machine code for 12.0, and no PTX",
        ),
    ],
)
def test_what_nvcc_builds_is_read_as_cuobjdump_reads_it(read, nvcc, cuobjdump, tmp_path, flags, text):
    library = nvcc(KERNEL, flags, tmp_path)
    code = read(library)["a.so"]
    assert code["text"] == text
    assert_agrees(code, dumped(cuobjdump, library))


@pytest.mark.parametrize(
    "flags", [["-arch=sm_75"], gencode("sm_120"), ["-Xfatbin=-compress-all", "-arch=sm_120"]]
)
def test_host_code_that_nvcc_built_asks_for_no_gpu(read, nvcc, cuobjdump, tmp_path, flags):
    library = nvcc("int answer() { return 42; }\n", flags, tmp_path)
    assert dumped(cuobjdump, library)
    assert set(read(library)["a.so"]["ways"].values()) == {"no kernels"}


@pytest.mark.parametrize(
    ("requirement", "platform", "pattern"),
    [
        ("nvidia-cublas==13.1.0.3", real_wheels.HOST, r"libcublas\.so"),
        ("nvidia-nccl-cu12==2.21.5", real_wheels.HOST, r"libnccl\.so"),
        ("nvidia-nvjpeg-cu12==12.4.0.76", "windows-x86_64", r"nvjpeg64.*\.dll"),
        ("nvidia-nvjpeg==13.0.1.86", "windows-x86_64", r"nvjpeg64.*\.dll"),
    ],
)
def test_nvidia_s_libraries_are_read_as_cuobjdump_reads_them(
    read, cuobjdump, tmp_path, requirement, platform, pattern
):
    [library] = unpack(real_wheels.wheel(requirement, platform), pattern, tmp_path)
    assert_agrees(read(library)[library.name], dumped(cuobjdump, library))


def test_cufft_s_one_stub_raises_no_alarm(read):
    ways = read(real_wheels.wheel("nvidia-cufft==12.2.0.37"))["libcufft.so.12"]["ways"]
    assert set(ways.values()) == {"no kernels"}


@pytest.mark.parametrize(
    ("request_", "project", "library", "inside", "outside"),
    [
        ("cudnn==8.7.0.84", "nvidia-cudnn-cu11", "libcudnn_ops_infer.so.8", "3.5 9.0", "10.0"),
        ("cudnn==8.8.0.121", "nvidia-cudnn-cu12", "libcudnn_ops_infer.so.8", "5.0 9.0", "3.7 10.0"),
        ("nccl==2.21.5", "nvidia-nccl-cu12", "libnccl.so.2", "5.0 9.0", "10.0 12.0"),
        ("nccl==2.28.9", "nvidia-nccl-cu12", "libnccl.so.2", "6.0 12.0", "5.2"),
        ("cusparselt==0.6.3", "nvidia-cusparselt-cu12", "libcusparseLt.so.0", "8.0 9.0", "7.5 10.0"),
        ("cusparselt==0.7.1", "nvidia-cusparselt-cu12", "libcusparseLt.so.0", "8.0 10.0 12.0", "7.5"),
        ("cutensor==2.2.0", "cutensor-cu12", "libcutensor.so.2", "6.0 9.0", "5.2"),
    ],
)
def test_a_library_is_offered_for_the_gpus_that_it_has_machine_code_for(
    read, cudastrap, index, request_, project, library, inside, outside
):
    name, version = request_.split("==")
    wheel = real_wheels.wheel(f"{project}=={version}")
    cuda = "11.8.0" if project.endswith("11") else "12.9.1"
    index.add(wheel, *real_wheels.release(cuda, ["cublas", "nvrtc"]))
    containers = read(wheel)[library]["with_machine_code"]
    for gpu in inside.split():
        assert containers[gpu] > 0
        cudastrap("install", "--dry-run", request_, "--cuda", cuda, "--gpu", gpu)
    for gpu in outside.split():
        assert containers[gpu] == 0
        said = cudastrap.refuses(request_, "--dry-run", "--cuda", cuda, "--gpu", gpu)
        assert re.search(f"{gpu} is too (old|new) for ({name}|CUDA)", said)
