"""`lock` beside a prefix writes down exactly that prefix, and commands say when the two differ."""

import random
import shutil

import pytest
from support import publish, same_files, stock_archives
from support.locks import LOCK, lock, pins, plan_of

NAMES = ["cudart", "cccl", "nvrtc", "cublas", "curand", "cufft", "cusolver", "cudnn", "nvcc"]
OPTIONS = [[], [], [], ["--static"], ["--source=archive"], ["--source=wheel"]]
STEPS = 6


@pytest.fixture(autouse=True)
def _archives(index, platform):
    publish(index, stock_archives(platform))


def assert_lock_is_the_prefix(cudastrap):
    lock(cudastrap)
    assert "up to date" in lock(cudastrap).stdout
    fresh = cudastrap.cwd / "fresh"
    shutil.rmtree(fresh, ignore_errors=True)
    made = cudastrap.json("install", "--verify=none", "--locked", LOCK, "--prefix", fresh)
    held = cudastrap.json("install", "--verify=none")
    assert (made["cuda"], made["components"]) == (held["cuda"], held["components"])
    assert same_files(cudastrap.prefix, fresh)


def random_step(chance, installed):
    kind = chance.choice(["add", "add", "add", "remove", "upgrade", "move"]) if installed else "add"
    if kind == "remove" and len(installed) > 1:
        return ["remove", chance.choice(sorted(installed))]
    if kind == "add":
        words = [*chance.sample(NAMES, chance.randint(1, 2)), *chance.choice(OPTIONS)]
    else:
        words = ["--upgrade"] if kind == "upgrade" else ["--cuda", chance.choice(["12.4", "12.8", "12.9"])]
    return ["install", "--verify=none", *words]


@pytest.mark.parametrize("seed", range(8))
def test_after_any_steps_the_lock_makes_the_same_prefix(cudastrap, seed):
    chance, installed = random.Random(seed), {}
    for _ in range(STEPS):
        step = random_step(chance, installed)
        print(*step)
        result = cudastrap(*step, status=None)
        if result.returncode:  # such as removing what another needs, or nvcc from wheels
            assert result.returncode == 1, result.stderr
            assert "needs" in result.stderr or "--source auto" in result.stderr, result.stderr
        elif installed := cudastrap.installed():
            assert "nothing to do" in cudastrap.install().stdout
            assert_lock_is_the_prefix(cudastrap)


@pytest.mark.linux
def test_static_libraries_of_one_component_leave_the_others_as_wheels(cudastrap):
    cudastrap.install("curand", "cudnn", "nccl", "--cuda=12.8")
    cudastrap.install("cufft", "--static")
    assert_lock_is_the_prefix(cudastrap)
    sources = {entry["name"]: entry["source"] for entry in plan_of(cudastrap)["components"]}
    assert {sources[name] for name in ("curand", "cudnn", "nccl", "cublas", "nvrtc")} == {"wheel"}
    assert sources["cufft"] == "archive"


def test_a_dependency_with_a_source_of_its_own_still_gets_static_libraries(cudastrap):
    cudastrap.install("cusolver", "--static")
    cudastrap.install("cublas", "--source=archive")
    lock(cudastrap)
    shutil.rmtree(cudastrap.prefix)
    assert "up to date" in lock(cudastrap).stdout


def test_naming_a_dependency_reaches_the_lock(cudastrap):
    cudastrap.install("cudnn")
    lock(cudastrap)
    cudastrap.install("cublas")
    assert_lock_is_the_prefix(cudastrap)


@pytest.mark.parametrize("arguments", [[], ["--prefix=.cuda"]])
def test_commands_say_when_they_differ_until_it_is_locked_again(cudastrap, arguments):
    cudastrap.install("cublas", "--cuda=12.4")
    lock(cudastrap)
    commands = [["install", "--verify=none"], ["list"], ["verify", "--level=none"]]
    assert "differ in cublas, curand" in cudastrap.install("curand", "--cuda=12.9").stderr
    for command in commands:
        assert "differ in cublas, curand" in cudastrap(*command).stderr
    assert "wrote" in lock(cudastrap, *arguments).stdout
    assert pins(cudastrap) == cudastrap.installed() == {"cublas": "12.9.1.4", "curand": "10.3.10.19"}
    for command in commands:
        assert "differ" not in cudastrap(*command).stderr
