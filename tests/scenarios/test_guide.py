"""Each job of the guide, and the README, done as the page says, on the stand-in wheels.

The commands are read from the page, from its sentences too. Each must print the lines that the page shows.
"""

import re
import shutil
import subprocess
import sys

import pytest
import yaml
from support import LINUX, ROOT, Library, compile_c
from support.action import Job
from support.applications import opening, place
from support.gpu_code import kernels
from support.locks import lock

pytestmark = [pytest.mark.linux, pytest.mark.native]

GUIDE = (ROOT / "docs/guide.md").read_text()
JOBS = {text.split("\n")[0]: text for text in GUIDE.split("\n## ")[1:]}
JOBS["README"] = (ROOT / "README.md").read_text()

NO_COMPILER = "the stand-in nvcc compiles nothing; tests/real/test_build_recipes.py builds with the real one"
NOT_RUN = {
    "cudastrap run --build -- cmake -S . -B out": NO_COMPILER,
    "cudastrap run --build -- cmake --build out": NO_COMPILER,
    "cudastrap run --build -- cmake --build out --config Release": "it needs Visual Studio",
    "cudastrap install nvcc cublas": "it is the first step for Visual Studio; see test_visual_studio.py",
    "cudastrap install --for .venv nvcc": "it needs PyTorch; see tests/real/test_build_recipes.py",
    "cudastrap verify --level kernel": "it needs a GPU; see test_verify_gpu.py",
    "cudastrap run": "it is the command's name",
    "cudastrap run --": "it is the start of a command",
    'make -j && make install PREFIX="$HOME/.local"': "it builds cudastrap, which is slow",
    "uv tool install git+URL": "it builds cudastrap; see tests/dist/test_from_source.py",
}
NOT_PRINTED = {
    "nvcc compiled and linked a program": NO_COMPILER,
    "cannot tell whether ./app will run": "only the real cuBLAS asks for the driver, and misses it",
}

CODE = re.compile(r"^```(\w+)\n(.*?)^```|`([^`]+)`", re.DOTALL | re.MULTILINE)
SIZE = re.compile(r"\d+ files?|[\d.]+ [kMG]?B\b")


def steps(text):
    """Each command in order, with the lines that are shown as its output."""
    for language, block, span in CODE.findall(text):
        if language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, *output = step.splitlines()
                yield command, [line for line in output if line not in ("", "...")]
        elif language in ("sh", "bat"):
            yield from ((line.split("  #")[0].strip(), []) for line in block.splitlines())
        elif re.match(r'(eval "\$\()?cudastrap |\. \.cuda/', span):
            yield span, []


def status_shown(command, output):
    faulty = "doctor" in command and any(line.startswith("  fix: ") for line in output)
    return int(faulty or any(line.startswith("error: ") for line in output))


def machine_has(library):
    """Doctor reads the loader's cache, in which a toolkit cannot be hidden from it."""
    return (
        library in subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True, check=True).stdout
    )


@pytest.fixture
def project(cudastrap, platform):
    """A Python environment that opens CUDA 12's cuBLAS, and a program for 8.6 that links CUDA 13's."""
    if platform != LINUX:
        pytest.skip("the guide names x86-64")
    here = cudastrap.cwd
    cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    site = next(here.glob(".venv/lib/*/site-packages"))
    code = kernels("sm_86 compute_86")
    place(Library("libspeech.so", opening("libcublas.so.12") + code), site / "speech", platform)
    cublas = Library("libcublas.so.13")
    source = f"""
        #include <stdio.h>
        int {cublas.symbol}(void);
        int main(void) {{ return !{cublas.symbol}() || puts("cuBLAS 13") < 0; }}
    """
    app = compile_c("app", source + code, cublas.build(platform))
    for folder in (here / "dist", here / "bin"):
        folder.mkdir()
    for folder in (here, here / "dist"):
        shutil.copy(app, folder / "app")
    for script in ("app.py", "train.py"):
        (here / script).write_text("import ctypes; ctypes.CDLL('libcublas.so.12')")
    # With no host compiler on PATH, verification does not try the stand-in nvcc.
    tools = {name: shutil.which(name) for name in ("rm", "readlink")}
    for name, path in (tools | {"python": sys.executable, "cudastrap": cudastrap.executable}).items():
        (here / "bin" / name).symlink_to(path)
    cudastrap.env["PATH"] = f"{here}/bin"
    return cudastrap


@pytest.mark.parametrize("job", JOBS)
def test_a_job_goes_as_the_page_shows(project, job):
    if ".venv" not in JOBS[job]:
        shutil.rmtree(project.cwd / ".venv")
    for command, shown in steps(JOBS[job]):
        if command in NOT_RUN or ("NOT FOUND" in "".join(shown) and machine_has("libcublas.so.12")):
            continue
        if exported := re.fullmatch(r"export (\w+)=~(\S+)", command):
            project.env[exported[1]] = f"{project.home}{exported[2]}"
            continue
        result = project.execute(
            ["/bin/bash", "-ec", f"exec 2>&1; {command}"], status=status_shown(command, shown)
        )
        printed = SIZE.sub("SIZE", result.stdout).splitlines()
        missing = [line for line in shown if SIZE.sub("SIZE", line) not in printed]
        assert set(missing) <= NOT_PRINTED.keys(), f"{command}\n{result.stdout}"


def test_what_is_left_out_is_still_on_the_pages():
    every = [step for text in JOBS.values() for step in steps(text)]
    assert NOT_RUN.keys() <= {command for command, _ in every}
    assert NOT_PRINTED.keys() <= {line for _, shown in every for line in shown}


def test_the_workflow_gives_its_build_the_locked_compiler(cudastrap):
    cudastrap.env["PATH"] = f"{cudastrap.executable.parent}:{cudastrap.env['PATH']}"
    lock(cudastrap, "--build-only", "cublas", "--cuda=13.0", "--gpu=8.6")
    (workflow,) = (block for language, block, _ in CODE.findall(GUIDE) if language == "yaml")
    _checkout, action, _build = yaml.safe_load(workflow)["steps"]
    assert "/scripts/action@" in action["uses"]
    job = Job(cudastrap)
    prefix = job.use_action(**action.get("with", {}), verify="none")["prefix"]
    assert job.run("printenv CUDACXX CUDAARCHS").stdout == f"{prefix}/bin/nvcc\n86\n"


def test_the_manual_is_short():
    pages = ("README.md", "docs/guide.md", "docs/troubleshooting.md")
    assert sum(len((ROOT / page).read_text().split()) for page in pages) < 5000
