"""The manifests against the names in NVIDIA's real wheels. The other scenarios' wheels are made from the
manifests, so they cannot show a wrong name. scripts/fixtures/wheel_members.py writes the lists."""

import shutil
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePosixPath

import pytest
from support import ROOT
from support.nvidia import facts_of, manifest_of
from support.wheels import Wheel

LISTS = ROOT / "tests/support/members"
RELEASES = ["11.8.0", "12.9.1", "13.0.2"]
PLATFORMS = ["linux-x86_64", "windows-x86_64"]
NOT_OFFERED = ("nvidia-cuda-opencl", "nvidia-cuda-sanitizer-api-cu11")  # the second lacks its program


@cache
def real_wheels(cuda, platform):
    """Each has the real one's file name and members, with a few bytes in each member."""
    listed = {}
    for line in (LISTS / f"{cuda}-{platform}.txt").read_text().splitlines():
        if not line.startswith(" "):
            members = listed[line] = {}
        elif ".dist-info/" not in line:
            members[line.strip()] = PurePosixPath(line).name.encode()
    wheels = [
        Wheel(name.split("-")[0].replace("_", "-"), name.split("-")[1], members, filename=name)
        for name, members in listed.items()
    ]
    return [wheel for wheel in wheels if not wheel.project.startswith(NOT_OFFERED)]


def install_all(cudastrap, cuda, platform, *options, status=0):
    """Asks for each wheel by its real project name."""
    folder, wheels = cudastrap.home / "wheels", real_wheels(cuda, platform)
    pins = tuple((LISTS / f"{cuda}-requires.txt").read_text().splitlines())
    for wheel in [Wheel("cuda-toolkit", cuda, tag="py2.py3-none-any", requires=pins), *wheels]:
        wheel.save(folder)
    # Before CUDA 13 the wheel that is named after nvcc lacks nvcc, and is the component crt.
    names = ["crt" if wheel.project.startswith("nvidia-cuda-nvcc-cu") else wheel.project for wheel in wheels]
    where = ["--from", folder, "--cuda", cuda, "--platform", platform]
    return cudastrap.install(*where, *options, *names, status=status)


def is_library(name):
    return name.endswith((".dll", ".so")) or ".so." in name


@pytest.mark.parametrize("target", PLATFORMS)
@pytest.mark.parametrize("cuda", RELEASES)
def test_every_real_wheel_is_laid_out(cudastrap, cuda, target):
    if cudastrap.platform.windows and target.startswith("linux"):
        pytest.skip("a Linux prefix needs symlinks")
    install_all(cudastrap, cuda, target)
    wheels = real_wheels(cuda, target)
    assert sorted(cudastrap.installed().values()) == sorted(wheel.version for wheel in wheels)

    folder = cudastrap.prefix / ("bin" if target.startswith("windows") else "lib")
    real = {PurePosixPath(member).name for wheel in wheels for member in wheel.members}
    left_out = {name for name in real if is_library(name) and not (folder / name).exists()}
    if (cudastrap.prefix / "nvvm/lib64/libnvvm.so").is_file():  # where CUDA 11 and 12 have it
        left_out.discard("libnvvm.so")
    on_request = ("*.alt.*", "*cusolverMg*")
    unwanted = ("cudart32_*", "libOpenCL.*")
    assert {
        name for name in left_out if not any(fnmatchcase(name, p) for p in on_request + unwanted)
    } == set()
    assert (cudastrap.prefix / "nvvm/libdevice/libdevice.10.bc").is_file()
    assert (cudastrap.prefix / "include/cublas.h").is_file()


def test_every_optional_library_is_in_some_real_wheel():
    """An install does not miss an optional library, so a wrong name for one has to be looked for."""
    found = {}
    for cuda in RELEASES:
        for target in PLATFORMS:
            system, wheels = target.split("-")[0], {w.project: w for w in real_wheels(cuda, target)}
            for name in manifest_of(f"cuda-{cuda[:2]}")["components"]:
                wheel = wheels.get(facts_of(name, cuda, "0").get("wheel"))
                for library in facts_of(name, cuda, wheel.version).get("libraries", []) if wheel else []:
                    if system in library:
                        there = any(fnmatchcase(member, f"*/{library[system]}") for member in wheel.members)
                        stem = library[system].split(".so")[0].split("64_")[0]
                        found[system, stem] = found.get((system, stem), False) or there
    assert {key for key, there in found.items() if not there} == set()


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("cufftw64_{abi}.dll", "cuftw64_{abi}.dll", "lacks cuftw64_11.dll"),
        ("nvidia-nvjpeg{suffix}", "nvidia-nvjpg{suffix}", "unknown component 'nvidia-nvjpeg-cu12'"),
        ('"cutensor/", ', '"cutensr/", ', "lacks cutensor.dll"),
    ],
)
def test_a_misspelt_name_fails(cudastrap, right, wrong, complaint):
    manifests = shutil.copytree(ROOT / "manifests", cudastrap.home / "manifests")
    (manifests / "common.json").write_text((ROOT / "manifests/common.json").read_text().replace(right, wrong))
    done = install_all(cudastrap, "12.9.1", "windows-x86_64", "--manifests", manifests, status=1)
    assert complaint in done.stderr
