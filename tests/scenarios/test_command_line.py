"""Help, usage errors, and getting the program onto a machine."""

import re

import pytest
from support import ROOT, snapshot


def test_every_command_has_help_that_fits_a_terminal(cudastrap):
    overview = cudastrap("--help").stdout
    commands = re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE)
    assert {"install", "remove", "list", "run", "env", "verify"} <= set(commands)
    for command in commands:
        text = cudastrap(command, "--help").stdout
        assert f"cudastrap {command}" in text
        assert max(map(len, (overview + text).splitlines())) <= 100, command


def test_install_s_help_lists_its_options(cudastrap):
    options = set(re.findall(r"--([a-z-]+)", cudastrap("install", "-h").stdout))
    assert {
        "prefix",
        "cuda",
        "platform",
        "index-url",
        "from",
        "upgrade",
        "dry-run",
        "json",
        "verify",
    } <= options


def test_the_version_is_the_makefile_s(cudastrap):
    version = re.search(r"^VERSION := (\S+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
    assert cudastrap("--version").stdout == f"cudastrap {version}\n"


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ([], "install"),
        (["instal"], "install"),
        (["update"], "install --upgrade"),
        (["version"], "--version"),
        (["install", "--upgarde"], "--upgrade"),
        (["install", "--cuda"], "--cuda"),
        (["install", "--cuda", "twelve"], "twelve"),
        (["install", "--prefix", ""], "--prefix"),
        (["install", "--verify", "maybe"], "kernel"),
        (["install", "--platform", "macos"], "linux-x86_64"),
        (["install", "--gpu", "rtx"], "rtx"),
        (["install", "--gpu", "4090"], "compute capability"),
        (["install", "--driver", "12.4"], "--cuda 12.4"),
        (["install", "--json=yes"], "--json"),
        (["list", "--upgrade"], "--upgrade"),
        (["list", "cublas"], "cublas"),
    ],
    ids=" ".join,
)
def test_wrong_usage_has_status_2_and_does_nothing(cudastrap, index, arguments, word):
    result = cudastrap(*arguments, status=2)
    assert word in result.stderr
    assert (result.stdout, index.log, snapshot(cudastrap.cwd)) == ("", [], {})


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("cuda", "--cuda 12.8"),
        ("cuda-12-8", "--cuda 12.8"),
        ("12.8", "--cuda 12.8"),
        (".venv", "path with --for"),
        ("dist/app", "path with --for"),
        ("cuda.lock", "--locked"),
        ("cublas,cudnn", "spaces"),
        ("faster-whisper", "--for VENV"),
    ],
)
def test_a_word_that_is_no_component_is_shown_its_place(cudastrap, word, advice):
    assert advice in cudastrap.refuses(word)


def test_remove_needs_a_component(cudastrap):
    cudastrap.install("cublas")
    cudastrap("remove", status=2)
    assert cudastrap.installed().keys() == {"cublas"}


def test_options_go_before_or_after_components_in_either_spelling(cudastrap):
    first = cudastrap.json("install", "--cuda=12.8", "--dry-run", "cublas", "curand")
    assert first == cudastrap.json("install", "curand", "--dry-run", "cublas", "--cuda", "12.8")


@pytest.mark.linux
def test_output_that_cannot_be_written_is_a_failure(cudastrap):
    with open("/dev/full", "w") as full:
        assert "error: " in cudastrap("list", "--available", stdout=full, status=1).stderr


@pytest.fixture
def make(cudastrap, executable):
    if executable != ROOT / "build/cudastrap":
        pytest.skip("only for the default build")
    return lambda *arguments: cudastrap.execute(["make", "-C", ROOT, *arguments])


def test_make_install_obeys_prefix_and_destdir(cudastrap, make):
    places = ["PREFIX=/opt/my tools", f"DESTDIR={cudastrap.home}/stage"]
    make("install", *places)
    cudastrap.executable = cudastrap.home / "stage/opt/my tools/bin/cudastrap"
    cudastrap.install("cublas")
    assert cudastrap.library("cublas").exists()

    make("uninstall", *places)
    assert not [path for path in (cudastrap.home / "stage").rglob("*") if path.is_file()]


@pytest.mark.usefixtures("make")
def test_quickstart_passes_on_its_arguments_and_variables(cudastrap):
    cudastrap.execute([ROOT / "scripts/quickstart", "--cuda", "13", "--verify", "none", "--prefix", "a b"])
    assert cudastrap.installed("--prefix", "a b")["cublas"] == "13.1.0.3"


@pytest.mark.parametrize("command", [["install"], ["list", "--available"], ["bundle", "--output=out"]])
def test_a_wrong_platform_is_wrong_usage(cudastrap, command):
    assert "unknown platform" in cudastrap(*command, "--cuda=12", "--platform=amiga", status=2).stderr
    both = "--platform=linux-x86_64,windows-x86_64"
    assert "takes one platform" in cudastrap(*command, "--cuda=12", both, status=2).stderr
