"""Parts of NVIDIA's real wheels: how little is fetched, and that the files are those of the whole wheels."""

import json
import shutil

import pytest
from support import same_files

import real_wheels

pytestmark = [pytest.mark.linux, pytest.mark.native]

MB = 1e6


def fetches(cudastrap, *arguments):
    """The bytes that each component's progress counts."""
    events = map(json.loads, cudastrap(*arguments, "--progress=json").stderr.splitlines())
    return {
        event["name"].split()[0]: event["total"] for event in events if event.get("name") and "total" in event
    }


def install(cudastrap, *arguments):
    return fetches(cudastrap, "install", "--verify=none", *arguments)


def test_nvrtc_comes_without_its_second_build_and_a_lock_pins_that(cudastrap, index):
    wheels = real_wheels.release("12.9.1", ["nvrtc", "cudart", "cccl", "nvcc"])
    index.add(*wheels)
    request = ["nvrtc", "cudart", "--cuda=12.9.1"]
    planned = cudastrap.json("install", *request, "--dry-run")["components"]
    fetched = install(cudastrap, *request)
    assert fetched == {entry["name"]: entry.get("fetch_size", entry["size"]) for entry in planned}
    assert fetched["nvrtc"] < 46 * MB
    assert fetched["crt"] < 0.3 * MB
    assert install(cudastrap, *request, "nvrtc.alt", "--prefix=both")["nvrtc"] < 46 * MB

    shutil.rmtree(cudastrap.cache)
    assert fetches(cudastrap, "lock") == {name: fetched[name] for name in ("nvrtc", "crt")}
    shutil.rmtree(cudastrap.cache)
    assert install(cudastrap, "--locked=cuda.lock", "--prefix=locked") == fetched
    cudastrap("download", "--output=files")
    assert all(wheel.read_bytes() == (cudastrap.cwd / "files" / wheel.name).read_bytes() for wheel in wheels)

    install(cudastrap, *request, "nvrtc.alt", "--from=files", "--no-cache", "--prefix=whole")
    assert same_files(cudastrap.cwd / "both", cudastrap.cwd / "whole")


def test_cusolver_comes_without_its_library_for_several_gpus(cudastrap, index):
    index.add(*real_wheels.release("13.0.2", ["cusolver", "cublas", "cusparse", "nvjitlink"]))
    planned = cudastrap.json("install", "cusolver", "--cuda=13.0.2", "--dry-run")["components"]
    [entry] = [entry for entry in planned if "fetch_size" in entry]
    assert entry["name"] == "cusolver"
    assert entry["size"] - entry["fetch_size"] > 75 * MB


def test_a_bundle_fetches_only_the_libraries_of_npp_that_it_ships(cudastrap, index):
    index.add(*real_wheels.release("13.0.2", ["npp"]))
    assert fetches(cudastrap, "bundle", "libnppicc.so.13", "--cuda=13.0.2", "--output=out")["npp"] < 10 * MB
    assert {path.name for path in cudastrap.cwd.glob("out/lib/*.13")} == {"libnppc.so.13", "libnppicc.so.13"}
    cudastrap("verify", "--prefix=out", "--level=load")
