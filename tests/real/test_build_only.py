"""--build-only on NVIDIA's wheels: the stubs against the libraries, and real builds against the stubs."""

import json
import re
import shutil
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest
from support import LINUX, ROOT, WINDOWS
from support.linking import link_for_windows
from support.shells import on_linux

import real_wheels

TOOLKIT = ["cublas", "cufft", "curand", "cusolver", "cusparse", "nvrtc", "nvjitlink"]
COMPILER = ["nvcc", "cudart", "cccl", "nvml", "profiler", "nvtx"]
CUDNN = {"11.8.0": "8.9.6.50", "12.9.1": "9.10.2.21", "13.0.2": "9.19.0.56"}
ADD_ONS = {"cutensor": "cutensor", "cudss": "nvidia-cudss", "cusparselt": "nvidia-cusparselt"}
JOB = ["cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nccl", "nvrtc"]
NCCL = {"11.8.0": "2.21.5", "12.9.1": "2.28.9", "13.0.2": "2.28.9"}
OTHERS = re.compile(r"libcuda\.|libnvidia-ml|nvcuda|nvml|cudart|nvvm")  # any prefix has these
UNVERSIONED = re.compile(r"libcutensor|libcudss")  # their symbol versions cannot be told from the headers


def wheels_of(cuda, platform, more=()):
    major = cuda[:2]
    wheels = real_wheels.release(cuda, [*TOOLKIT, *COMPILER, "crt", "nvvm", *more], platform.name)
    wheels.append(real_wheels.wheel(f"nvidia-cudnn-cu{major}=={CUDNN[cuda]}", platform.name))
    if not platform.windows:
        wheels.append(real_wheels.wheel(f"nvidia-nccl-cu{major}=={NCCL[cuda]}", platform.name))
    return wheels


# ---- The names ----


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def elf_exports(path):
    """Each function, with its symbol version."""
    listed = output("readelf", "--dyn-syms", "--wide", path)
    assert not re.search(r" \d+ \w+@[^@]", listed)  # a reference with no version would bind to that old one
    return dict(re.findall(r" FUNC +(?:GLOBAL|WEAK) +\w+ +\d+ (\w+)(?:@@(\S+))?$", listed, re.MULTILINE))


def dll_exports(path):
    table = output(f"{WINDOWS.triple}-objdump", "-p", path).partition("[Ordinal/Name Pointer] Table")[2]
    return dict.fromkeys(
        re.findall(r"\] (?:\+base\[.*\] +\w+ )?(\w+)$", table.partition("\n\n")[0], re.MULTILINE), ""
    )


def read_import_library(path):
    """The DLL that it names, and its functions."""
    data = path.read_bytes()
    imports = [
        data[found.end() + 12 :][: struct.unpack_from("<I", data, found.end() + 4)[0]].decode().split("\0")
        for found in re.finditer(rb"\0\0\xff\xff\0\0\x64\x86", data)
    ]
    return re.search(rb"[\w.]+\.dll", data)[0].decode(), {each[0]: "" for each in imports}


def made_stubs(prefix, receipt):
    """For each real name of a library, what cudastrap's stub of it has."""
    for path in receipt["files"]:
        if re.fullmatch(r"lib/x64/\w+\.lib", path):
            yield read_import_library(prefix / path)
        elif re.fullmatch(r"lib/stubs/\w+\.so", path):
            soname = re.search(r"soname: \[(.*)\]", output("readelf", "--dynamic", prefix / path))[1]
            yield soname, elf_exports(prefix / path)


def real_exports(wheel, names, scratch):
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if (name := Path(member).name) in names:
                with archive.open(member) as packed, scratch.open("wb") as file:
                    shutil.copyfileobj(packed, file)
                yield name, (dll_exports if name.endswith(".dll") else elf_exports)(scratch)


def code_of(wheel):
    """Its headers without their comments."""
    with zipfile.ZipFile(wheel) as archive:
        text = b"".join(archive.read(name) for name in archive.namelist() if name.endswith(".h"))
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", text.decode(errors="replace"), flags=re.DOTALL)


def install_stubs(cudastrap, names, cuda, target):
    """CUDA 12 has nvcc only as an archive, so the manifest is made to know of no compiler."""
    manifest = json.loads((ROOT / f"manifests/cuda-{cuda[:2]}.json").read_text())
    manifest["components"]["nvcc"] |= {"provides": []}
    (cudastrap.home / f"cuda-{cuda[:2]}.json").write_text(json.dumps(manifest))
    options = ["--cuda", cuda, "--platform", target.name, "--manifests", cudastrap.home]
    cudastrap.install("--build-only", *names, *options)
    receipt = json.loads((cudastrap.prefix / "cudastrap.json").read_text())
    return {name: held for name, held in made_stubs(cudastrap.prefix, receipt) if not OTHERS.match(name)}


def problems_of(wheel, real, stubs):
    """A stub may have a name too many: cusparse.h declares functions that no library has."""
    words = set(re.findall(r"\w+", code_of(wheel)))
    served = {function for name in real for function in stubs[name].keys() & real[name].keys()}
    for name, exports in real.items():
        stub, shared = stubs[name], stubs[name].keys() & exports.keys()
        others = {function for other in real.values() for function in other} - exports.keys()
        versions = dict.fromkeys(exports, "") if UNVERSIONED.match(name) else exports
        yield from (f"{name} lacks {each}" for each in (exports.keys() & words) - served)
        yield from (f"{name} has another library's {each}" for each in stub.keys() & others)
        yield from (
            f"{name} has the wrong version of {each}" for each in shared if stub[each] != versions[each]
        )
        if not shared:
            yield f"{name} has nothing in common with its library"


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize(
    ("cuda", "target"),
    [("11.8.0", LINUX), *((cuda, target) for cuda in ("12.9.1", "13.0.2") for target in (LINUX, WINDOWS))],
    ids=lambda value: getattr(value, "system", value),
)
def test_the_stubs_have_the_names_and_versions_of_the_libraries(cudastrap, index, tmp_path, cuda, target):
    add_ons = [] if cuda == "11.8.0" else ["cutensor", "cudss", *([] if target.windows else ["cusparselt"])]
    wheels = wheels_of(cuda, target, ["npp", "nvjpeg"])
    wheels += [real_wheels.wheel(f"{ADD_ONS[name]}-cu{cuda[:2]}", target.name) for name in add_ons]
    index.add(*wheels)
    names = [name for name in JOB if name != "nccl" or not target.windows]
    stubs = install_stubs(cudastrap, [*names, "cusolverMg", "npp", "nvjpeg", *add_ons], cuda, target)
    members = {Path(member).name for wheel in wheels for member in zipfile.ZipFile(wheel).namelist()}
    assert stubs.keys() <= members
    filled = {name for name, held in stubs.items() if held}
    assert len(filled) > 18
    assert all("cudnn_" in name for name in stubs.keys() - filled)
    for wheel in wheels:
        if real := dict(real_exports(wheel, filled, tmp_path / "library")):
            assert sorted(problems_of(wheel, real, stubs)) == []


# ---- Building ----

PROGRAM = r"""
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <nccl.h>
#include <nvrtc.h>
#include <stdio.h>
#ifdef __CUDACC__
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
#endif
int main(void)
{
    int v[8];
    cublasGetProperty(MAJOR_VERSION, v);
    cublasLtGetProperty(MAJOR_VERSION, v + 1);
    cufftGetProperty(MAJOR_VERSION, v + 2);
    curandGetProperty(MAJOR_VERSION, v + 3);
    cusolverGetProperty(MAJOR_VERSION, v + 4);
    cusparseGetProperty(MAJOR_VERSION, v + 5);
    nvrtcVersion(v + 6, v + 7);
    ncclGetVersion(v + 7);
    for (int i = 0; i < 8; i++)
        printf("%d ", v[i]);
    return printf("%zu\n", cudnnGetVersion()) < 0;
}
"""
VERSIONS = "13 13 12 10 12 12 13 22809 91900\n"
CMAKE = """
cmake_minimum_required(VERSION 3.18)
project(example CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_library(work SHARED a.cu)
target_compile_definitions(work PRIVATE main=work)
foreach(name cublas cublasLt cufft curand cusolver cusparse nvrtc)
    target_link_libraries(work PRIVATE CUDA::${name})
endforeach()
foreach(name cudnn cudnn_ops nccl)
    find_library(${name} ${name} HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
    target_link_libraries(work PRIVATE ${${name}})
endforeach()
target_link_options(work PRIVATE LINKER:--as-needed)
add_executable(a main.cpp)
target_link_libraries(a work)
"""
MESON = f"""
project('example', 'cuda', 'cpp')
executable('a', 'a.cu', dependencies: dependency('cuda', modules: {[*JOB, "cublasLt"]}))
"""
LIBRARIES = " ".join(f"-l{name}" for name in [*JOB, "cublasLt"])
BUILDS = {
    "nvcc": f"nvcc a.cu {LIBRARIES} -o nvcc",
    "pkg-config": f"gcc a.c $(pkg-config --cflags --libs {' '.join(JOB)}) -o pkg-config",
    "gold": f"gcc -fuse-ld=gold a.c $(cudastrap flags --rpath {' '.join(JOB)}) -o gold",
    "lld": f"clang -fuse-ld=lld a.c $(cudastrap flags {' '.join(JOB)}) -o lld",
    "cmake/a": "cmake -S . -B cmake && cmake --build cmake",
    "meson/a": "meson setup meson && meson compile -C meson",
}


@on_linux
def test_what_is_built_against_the_stubs_runs_against_the_libraries(user, index):
    index.add(*wheels_of("13.0.2", LINUX))
    planned = user.json("install", "--build-only", *JOB, "--cuda=13.0.2", "--dry-run")["components"]
    assert sum(entry.get("fetch_size", entry["size"]) for entry in planned) < 120e6
    assert "nvcc compiled and linked" in user("install", "--build-only", *JOB, "--cuda=13.0.2").stdout

    tools = user.home / "tools"
    real_wheels.pip_install(tools, "meson==1.13.1", "ninja==1.13.2")
    (tools / "bin/meson").write_text('#!/bin/sh\nexec python3 -m mesonbuild.mesonmain "$@"\n')
    env = {"PYTHONPATH": tools, "PATH": f"{user.executable.parent}:{tools}/bin:/usr/bin:/bin"}
    files = {"a.cu": PROGRAM, "a.c": PROGRAM, "CMakeLists.txt": CMAKE, "meson.build": MESON}
    for name, text in (files | {"main.cpp": "int work();\nint main() { work(); }\n"}).items():
        (user.cwd / name).write_text(text)
    for program, command in BUILDS.items():
        user("run", "--build", "--", "sh", "-ec", command, env=env)
        errors = user("run", f"./{program}", status=127).stderr
        assert "is only for building" in errors
        assert "cannot open shared object file" in errors

    user("install")
    for program in BUILDS:
        assert user("run", f"./{program}").stdout == VERSIONS
    assert "cublasGetProperty@libcublas.so.13" in output("readelf", "--dyn-syms", "--wide", user.cwd / "nvcc")


@pytest.mark.windows
@pytest.mark.parametrize("linker", ["mingw", "lld-link"])
def test_a_windows_program_that_is_linked_with_no_dll_runs_with_them(cudastrap, index, linker):
    index.add(*wheels_of("13.0.2", WINDOWS))
    cudastrap.install("--build-only", "curand", "cublas", "--cuda=13.0.2")
    source = """
        int cublasLtGetProperty(int, int *), curandGetProperty(int, int *);
        int main(void) { int a, b; cublasLtGetProperty(0, &a); curandGetProperty(0, &b); return a + b; }
    """
    link_for_windows(cudastrap, linker, source, "cublas", "curand")
    cudastrap.install()
    cudastrap("run", cudastrap.cwd / "a.exe", status=23)
