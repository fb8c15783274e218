"""The recipes for CI and clusters, read from the docs. Their absolute paths lie in the test's folder."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml
from support import LINUX, ROOT, give_driver, snapshot
from support.action import Job
from support.locks import lock, pins

pytestmark = [pytest.mark.linux, pytest.mark.native]


def recipe(title, root=""):
    section = (ROOT / "docs/reference/sources.md").read_text().split(f"### {title}\n")[1].split("\n#")[0]
    section = re.sub(r"/(opt|shared|usr/local)\b", lambda match: f"{root}{match[0]}", section)
    return re.findall(r"^```\w+\n(.*?)^```", section, re.DOTALL | re.MULTILINE)


def put_on_path(cudastrap, folder):
    cudastrap.env["PATH"] = f"{folder}:{cudastrap.env['PATH']}"


def test_github_actions(cudastrap):
    put_on_path(cudastrap, cudastrap.executable.parent)
    lock(cudastrap, "--cuda=12")
    _checkout, action, step = yaml.safe_load(recipe("GitHub Actions")[0])["steps"]
    job = Job(cudastrap)
    assert "/scripts/action@" in action["uses"]
    assert job.use_action(**action["with"])["prefix"]
    assert "libcublas.so.12" in job.run(step["run"]).stdout


def test_a_container_image(cudastrap, tmp_path):
    lock(cudastrap, "--cuda=12")
    shutil.copy(cudastrap.executable, cudastrap.cwd / "cudastrap")
    shutil.rmtree(cudastrap.cache)
    image = tmp_path / "image"
    put_on_path(cudastrap, image / "usr/local/bin")
    for line in recipe("A container image", image)[0].splitlines():
        verb, rest = line.split(" ", 1)
        if verb == "COPY":
            name, folder = rest.split()
            Path(folder).mkdir(parents=True)
            shutil.copy(cudastrap.cwd / name, folder)
        elif verb == "ENV":
            cudastrap.env |= dict([rest.split("=")])
        elif verb == "RUN":
            cudastrap.execute(["sh", "-c", rest], cwd=image)
        elif verb == "ENTRYPOINT":
            result = cudastrap.execute([*json.loads(rest), "printenv", "LD_LIBRARY_PATH"], cwd=image)
    assert result.stdout == f"{image}/opt/cuda/lib\n"
    assert cudastrap.installed() == pins(cudastrap)
    assert not snapshot(cudastrap.home)
    assert not cudastrap.cache.exists()


def test_an_air_gapped_cluster(cudastrap, index, tmp_path):
    if not shutil.which("modulecmd") or cudastrap.platform != LINUX:
        pytest.skip("it needs Environment Modules, on x86-64")
    put_on_path(cudastrap, cudastrap.executable.parent)
    outside, login, job = recipe("An air-gapped cluster", tmp_path)
    cudastrap.execute(["sh", "-ec", outside])
    shutil.rmtree(cudastrap.cache)
    index.log.clear()
    assert "kernels skipped" in cudastrap.execute(["sh", "-ec", login]).stdout
    give_driver(cudastrap, ["8.0"], "550.54.15", "12.4")
    module = 'module() { eval "$(modulecmd bash "$@")"; }\n'
    result = cudastrap.execute(["bash", "-ec", f"{module}{job}printenv CUDA_HOME"])
    assert "GPU 0 is" in result.stdout
    assert result.stdout.endswith(f"{tmp_path}/shared/cuda\n")
    assert not index.log
