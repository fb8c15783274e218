"""The steps of the GitHub Action in scripts/action."""

import shlex
import shutil
from hashlib import sha256
from pathlib import Path

import pytest
from support import component, snapshot
from support.action import Job
from support.locks import LOCK, lock, pins
from support.server import Reply

TEXT = "-a $(touch bad) `touch bad`; '\" ${{ x }} *"


@pytest.fixture
def job(cudastrap, index):
    lock(cudastrap, "cublas", "--cuda=12.9")
    index.log.clear()
    return Job(cudastrap)


@pytest.fixture
def tool(cudastrap, job):
    return job.place_executable(cudastrap.cwd / "artifact/tool")


def test_the_next_steps_have_cuda_and_cudastrap(cudastrap, job, tool):
    prefix = Path(job.use_action(executable=tool)["prefix"])
    assert cudastrap.installed("--prefix", prefix) == pins(cudastrap)
    assert cudastrap.local(job.env["CUDA_PATH"]) == Path(job.env["CUDASTRAP_PREFIX"]) == prefix
    assert list(map(cudastrap.local, job.folders)) == [prefix / "bin", job.temp / "cudastrap/bin"]
    if not cudastrap.platform.windows:
        assert job.env["LD_LIBRARY_PATH"] == str(prefix / "lib")
        assert "cublas" in job.run("cudastrap list").stdout


def next_job_hits(cudastrap, index, **inputs):
    index.log.clear()
    hit = Job(cudastrap).use_action(verify="none", **inputs)["cache-hit"] == "true"
    assert hit == (not index.requested("*nvidia_*.whl"))
    return hit


def test_the_cache_is_keyed_on_the_lock(cudastrap, index, tool):
    assert not next_job_hits(cudastrap, index, executable=tool)
    assert next_job_hits(cudastrap, index, executable=tool)
    assert not index.log
    lock(cudastrap, "curand")
    assert not next_job_hits(cudastrap, index, executable=tool)


@pytest.mark.linux
def test_with_no_lock_the_cache_is_keyed_on_the_plan(cudastrap, index, tool):
    inputs = {"executable": tool, "components": "cudnn", "cuda": "12"}
    assert not next_job_hits(cudastrap, index, **inputs)
    assert next_job_hits(cudastrap, index, **inputs)
    index.add(component("cudnn", "12.9.1", version="9.99.0.1"))
    assert not next_job_hits(cudastrap, index, **inputs)


@pytest.mark.linux
def test_it_needs_no_lock_and_no_input(cudastrap, job, tool):
    (cudastrap.cwd / LOCK).unlink()
    prefix = job.use_action(executable=tool)["prefix"]
    assert cudastrap.installed("--prefix", prefix).keys() >= {"cudart", "nvrtc", "cublas"}
    assert "CUDAToolkit_ROOT" not in job.env


def test_with_nvcc_the_next_steps_build_for_the_gpus(cudastrap, index, job, tool, platform):
    index.add(component("nvcc", "13.0.2", platform, files={"bin/nvcc" + ".exe" * platform.windows: b""}))
    inputs = {"components": "nvcc,\ncurand ", "cuda": "13.0", "gpu": "8.6,9.0", "verify": "none"}
    prefix = Path(job.use_action(executable=tool, **inputs)["prefix"])
    assert cudastrap.installed("--prefix", prefix).keys() & {"nvcc", "curand", "cublas"} == {"nvcc", "curand"}
    assert cudastrap.local(job.env["CUDACXX"]).parent == prefix / "bin"
    assert job.env["CUDAARCHS"] == "86;90"


@pytest.mark.linux
def test_a_request_that_cannot_be_met_says_why(job, tool):
    assert "either 'lock', or" in job.use_action(executable=tool, lock=LOCK, cuda="13")
    assert "6.1" in job.use_action(executable=tool, cuda="13", gpu="6.1")
    assert "unknown component '--replace'" in job.use_action(executable=tool, components="--replace")


def test_it_can_keep_nothing_and_set_up_for_building(cudastrap, job, tool):
    prefix = job.use_action(executable=tool, cache="False", build="true", verify="none")["prefix"]
    assert not list(job.saved.iterdir())
    assert not list(job.temp.rglob("CACHEDIR.TAG"))
    assert cudastrap.local(job.env["CUDAToolkit_ROOT"]) == Path(prefix)


@pytest.mark.linux
def test_inputs_stay_text(cudastrap, job, tool):
    (cudastrap.cwd / LOCK).rename(cudastrap.cwd / TEXT)
    tool.rename(cudastrap.cwd / f"{TEXT} tool")
    before = snapshot(cudastrap.cwd)
    good = {"lock": TEXT, "executable": f"{TEXT} tool"}
    assert Path(job.use_action(**good)["prefix"], "cudastrap.json").exists()
    for name in ("lock", "executable", "build", "cache", "verify"):
        message = job.use_action(**good | {name: f"{TEXT}\n::error::mine"})
        assert TEXT in message
        assert not [line for line in message.splitlines() if line.lstrip().startswith("::")]
    assert snapshot(cudastrap.cwd) == before


@pytest.mark.linux
@pytest.mark.parametrize("name", ["components", "cuda", "gpu"])
def test_a_request_stays_text(cudastrap, job, tool, name):
    before = snapshot(cudastrap.cwd)
    message = job.use_action(**{"executable": tool, "cuda": "12", name: f"{TEXT}\n::error::mine"})
    assert message.startswith("error: ")
    assert "\n::" not in message
    assert snapshot(cudastrap.cwd) == before


@pytest.mark.linux
def test_a_cudastrap_on_path_serves_and_the_action_can_be_used_twice(cudastrap, job):
    job.place_executable(cudastrap.home / "bin/cudastrap").chmod(0o755)
    job.env["PATH"] = f"{cudastrap.home / 'bin'}:{cudastrap.env['PATH']}"
    first = job.use_action()["prefix"]
    lock(cudastrap, "--cuda=13")
    second = job.use_action()["prefix"]
    assert job.env["CUDA_HOME"] == second != first
    assert job.env["LD_LIBRARY_PATH"] == f"{second}/lib"


@pytest.mark.linux
@pytest.mark.parametrize(("system", "ending", "exe"), [("Linux", "tar.gz", ""), ("Windows", "zip", ".exe")])
def test_it_takes_the_release_if_its_digest_is_right(cudastrap, index, system, ending, exe):
    version = cudastrap("--version").stdout.split()[1]
    stem = f"cudastrap-{version}-{system.lower()}-x86_64"
    (cudastrap.home / stem).mkdir()
    (cudastrap.home / stem / f"cudastrap{exe}").write_text(
        f'#!/bin/sh\nexec {shlex.join(cudastrap.command())} "$@"'
    )
    kind = ending.replace("tar.gz", "gztar")
    data = Path(shutil.make_archive(cudastrap.home / "packed", kind, cudastrap.home, stem)).read_bytes()
    folder = f"/owner/cudastrap/releases/download/v{version}"
    index.pages[f"{folder}/SHA256SUMS"] = Reply(
        200, f"{sha256(data).hexdigest()}  {stem}.{ending}\n".encode()
    )

    def use(archive):
        index.pages[f"{folder}/{stem}.{ending}"] = Reply(200, archive)
        job = Job(cudastrap)
        job.env["RUNNER_OS"] = system
        job.download_action(index)
        return job.use_action(components="curand", verify="none")

    assert "curand" in cudastrap.installed("--prefix", use(data)["prefix"])
    assert "differs from the release's SHA256SUMS" in use(data + b"\0")


def test_windows_needs_a_release_or_an_executable(index, job):
    job.env["RUNNER_OS"] = "Windows"
    job.download_action(index)
    message = job.use_action()
    assert "no release was found" in message
    assert "set 'executable'" in message
