"""A prefix remembers its request: what later commands keep to, catch up with, and leave alone."""

import json
import shutil

import pytest
from support import (
    LINUX,
    WINDOWS,
    Library,
    Wheel,
    component,
    library_names,
    publish,
    release,
    snapshot,
    status,
    stock,
    stock_archives,
)
from support.applications import opening, place, site_packages, unpack
from support.locks import BOTH, LOCK, lock, pins

CUDNN_8, CUDNN_9 = "8.9.7.29", "9.19.0.56"


@pytest.fixture
def build(cudastrap, platform):
    """Builds an application, in place of any earlier one, that opens the libraries of those components."""

    def make(*names, cuda="12.9.1", folder="app", **details):
        source = opening(*(library_names(name, cuda, platform, **details)[0] for name in names))
        place(Library("engine.bin", source), cudastrap.cwd / folder, platform)
        return folder

    return make


@pytest.fixture
def environment(cudastrap, platform):
    """A .venv whose package brings its own wheels of CUDA 12.4, with their headers."""
    wheels = [component(name, "12.4.1", platform) for name in ("cudart", "cublas")]
    engine = Library("engine.bin", opening(library_names("cublas", "12.4.1", platform)[0]))
    requires = tuple(f"{wheel.project}=={wheel.version}" for wheel in wheels)
    for wheel in (Wheel("frame", "1.0", {"frame/engine.bin": engine}, platform, requires=requires), *wheels):
        unpack(wheel, site_packages(cudastrap.cwd / ".venv"))
    return ".venv"


@pytest.fixture
def archives(index, platform):
    publish(index, stock_archives(platform))


def cuda_of(cudastrap):
    return cudastrap.json("list")["cuda"]


def sources_of(cudastrap):
    return {entry["name"]: entry["source"] for entry in cudastrap.json("list")["components"]}


def changes_nothing(cudastrap, *arguments):
    result = cudastrap.install(*arguments)
    assert "nothing to do" in result.stdout, result.stdout + result.stderr
    return result.stderr


# ---- --upgrade ----


def test_an_upgrade_keeps_the_cudnn_that_the_application_opens(cudastrap, build):
    cudastrap.install("--for", build("cudnn", version=CUDNN_8), "--cuda=12")
    changes_nothing(cudastrap, "--upgrade")
    changes_nothing(cudastrap, "--upgrade", "cudnn")
    assert cudastrap.installed()["cudnn"] == CUDNN_8


def test_a_stated_machine_counts_for_later_commands(cudastrap):
    cudastrap.install("cublas", "--driver=580", "--gpu=6.1")
    cudastrap.install("cudnn")
    changes_nothing(cudastrap, "--upgrade")
    assert cudastrap.installed()["cudnn"] == "9.10.2.21"
    cudastrap.install("--upgrade", "--gpu=8.9")
    assert cudastrap.installed()["cudnn"] == CUDNN_9


@pytest.mark.usefixtures("archives")
def test_an_upgrade_keeps_the_compiler_at_the_environments_release(cudastrap, environment):
    cudastrap.install("--for", environment, "nvcc")
    changes_nothing(cudastrap)
    changes_nothing(cudastrap, "--upgrade")
    assert cuda_of(cudastrap) == "12.4.1"


@pytest.mark.usefixtures("archives")
def test_an_upgrade_keeps_each_components_source(cudastrap, index):
    later = index.take("cuda_toolkit-12.9.1*")
    cudastrap.install("curand")
    cudastrap.install("cublas", "--source=archive")
    index.add(*later)
    cudastrap.install("--upgrade")
    assert (cuda_of(cudastrap), sources_of(cudastrap)) == ("12.9.1", {"cublas": "archive", "curand": "wheel"})


@pytest.mark.parametrize("lacking", ["nvidia_cufft_cu12-11.4*", "cuda_toolkit-12.9.1*", "nvidia_c*"])
def test_a_mirror_that_lags_takes_nothing_down(cudastrap, index, lacking):
    cudastrap.install("cufft", "cudnn")
    lock(cudastrap)
    index.take(lacking)
    index.take("nvidia_cudnn_cu12-9*")
    changes_nothing(cudastrap, "--upgrade")
    assert "up to date" in lock(cudastrap, "--upgrade").stdout
    assert (cuda_of(cudastrap), pins(cudastrap)["cudnn"]) == ("12.9.1", CUDNN_9)


def test_upgrading_a_lock_keeps_a_librarys_file_name(cudastrap, index):
    later = index.take("nvidia_cudnn_cu12-9*")
    lock(cudastrap, "cudnn", "--cuda=12")
    index.add(*later)
    assert "name cudnn with --upgrade" in lock(cudastrap, "--upgrade").stderr
    assert pins(cudastrap)["cudnn"] == CUDNN_8
    lock(cudastrap, "--upgrade", "cudnn")
    assert pins(cudastrap)["cudnn"] == CUDNN_9


def test_upgrading_a_lock_takes_no_platform_down_to_match_another(cudastrap, index):
    index.add(*stock(LINUX), *stock(WINDOWS))
    index.take("nvidia_cudnn_cu12-9.10*manylinux*")
    index.take("nvidia_cudnn_cu12-9.19*win*")
    lock(cudastrap, "cudnn", "--cuda=12", "--platform", BOTH)
    index.add(*(component("cudnn", "12", LINUX, version=version) for version in ("9.10.2.21", "9.20.0.1")))
    lock(cudastrap, "--upgrade")
    assert (pins(cudastrap, LINUX)["cudnn"], pins(cudastrap, WINDOWS)["cudnn"]) == ("9.20.0.1", "9.10.2.21")


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_a_new_file_of_the_same_version_is_reported(cudastrap, index, platform, options):
    cudastrap.install("curand")
    index.add(component("curand", "12.9.1", platform, files={"include/more.h": b"/* more */\n"}))
    assert "+ curand 10.3.10.19" in cudastrap.install("--upgrade", *options).stdout
    assert (cudastrap.prefix / "include/more.h").exists() != bool(options)


# ---- A gap in a mirror ----


@pytest.mark.parametrize("code", [404, 403])
@pytest.mark.parametrize(
    ("names", "project"),
    [
        (["cufft"], "nvidia-cufft-cu12"),
        ([], "nvidia-cublas-cu12"),
        (["cublas", "cufft"], "nvidia-cufft-cu12"),
    ],
)
def test_a_gap_that_changes_the_major_is_named_with_the_servers_answer(
    cudastrap, index, names, project, code
):
    index.fault(f"/simple/{project}/", status(code))
    [warning] = cudastrap.install("--quiet", *names).stderr.splitlines()
    assert warning.startswith("warning: using CUDA 13.0.2")
    assert project in warning
    assert str(code) in warning.replace(index.origin, "")


def test_a_mirror_with_no_release_of_the_major_is_named_too(cudastrap, index):
    index.take("cuda_toolkit-12*")
    assert "no 'cuda-toolkit' wheel of CUDA 12" in cudastrap.install("--quiet", "cublas").stderr


# ---- install, with nothing named ----


@pytest.mark.parametrize("locked", [False, True])
def test_it_repairs_and_adds_nothing(cudastrap, index, locked):
    if locked:
        lock(cudastrap, "curand", "--cuda=12.8")
    cudastrap.install(*(["--locked", LOCK] if locked else ["curand", "--cuda=12.8"]))
    cudastrap.library("curand").unlink()
    index.log.clear()
    assert "repaired 1 file" in cudastrap.install().stdout
    assert cudastrap.installed() == {"curand": "10.3.9.90"}
    assert not index.log


@pytest.mark.parametrize("name", ["cublas", "cccl"])
@pytest.mark.parametrize("origin", ["nothing", "lock"])
def test_what_was_removed_stays_away(cudastrap, origin, name):
    if origin == "lock":
        lock(cudastrap, "--cuda=12")
    cudastrap.install(*(["--locked", LOCK] if origin == "lock" else []))
    cudastrap("remove", name)
    changes_nothing(cudastrap)
    changes_nothing(cudastrap, "--upgrade")
    assert name not in cudastrap.installed()


def test_what_an_application_needs_can_be_removed_and_named_again(cudastrap, build):
    cudastrap.install("--for", build("cublas", "curand"))
    assert "no longer follows it" in cudastrap("remove", "curand").stderr
    changes_nothing(cudastrap)
    cudastrap.install("--for", "app")
    assert cudastrap.installed().keys() == {"cublas", "curand"}
    build("cublas")
    cudastrap.install()
    assert cudastrap.installed().keys() == {"cublas"}


def test_it_catches_up_with_the_application(cudastrap, build):
    cudastrap.install("cudart", "--cuda=12.8")
    cudastrap.install("--for", build("cublas", "curand"))
    named = cudastrap.installed().keys() - {"cublas", "curand"}
    build("cublas", "cudnn")
    cudastrap.install()
    assert cudastrap.installed().keys() == named | {"cublas", "cudnn", "nvrtc"}
    assert cuda_of(cudastrap) == "12.8.1"
    build("cudnn", version=CUDNN_8)
    cudastrap.install()
    assert cudastrap.installed()["cudnn"] == CUDNN_8


def test_it_follows_the_application_to_another_major(cudastrap, build):
    cudastrap.install("--for", build("cublas"), "curand")
    build("cublas", cuda="13.0.2")
    assert "leaving CUDA 12" in cudastrap.install().stderr
    assert cudastrap.installed() == {"cublas": "13.1.0.3", "curand": "10.4.0.35"}
    assert not cudastrap.library("cublas").exists()


def test_it_fails_if_the_request_cannot_follow_the_application(cudastrap, build):
    cudastrap.install("--for", build("cublas"), "--cuda=12")
    build("cublas", cuda="13.0.2")
    assert "CUDA 13" in cudastrap.refuses()


@pytest.mark.parametrize("cuda", ["12.4.1", "13.0.2"])
def test_it_catches_up_with_the_lock(cudastrap, cuda):
    lock(cudastrap, "cublas", "curand", "--cuda=12.8")
    cudastrap.install("--locked", LOCK)
    lock(cudastrap, "cublas", "cufft", "--cuda", cuda)
    assert "differ in" in cudastrap("list").stderr
    assert "up to date" in lock(cudastrap).stdout  # the prefix is the one that lags
    assert "differ" not in cudastrap.install().stderr
    assert (cuda_of(cudastrap), cudastrap.installed()) == (cuda, pins(cudastrap))
    (cudastrap.cwd / LOCK).unlink()
    assert "has gone" in changes_nothing(cudastrap)


def test_following_a_lock_forgets_no_stated_machine(cudastrap):
    lock(cudastrap, "cublas", "--cuda=12")
    cudastrap.install("--locked", LOCK, "--gpu=6.1")
    changes_nothing(cudastrap)
    cudastrap.install("cudnn")
    assert cudastrap.installed()["cudnn"] == "9.10.2.21"


def test_a_prefix_from_a_lock_grows_without_what_only_another_platform_has(cudastrap, index):
    index.add(*stock(LINUX), *release("12.9.1", WINDOWS))
    lock(cudastrap, "cublas", "nccl", "--cuda=12.9", "--platform", BOTH)
    cudastrap.install("--locked", LOCK, "--platform", WINDOWS.name)
    cudastrap.install("curand")
    assert cudastrap.installed().keys() == {"cublas", "curand"}
    lock(cudastrap)
    assert pins(cudastrap, LINUX).keys() == {"cublas", "curand", "nccl"}


# ---- --replace and --for ----


def test_replace_forgets_all_of_the_request(cudastrap, build):
    cudastrap.install("--for", build("cublas"), "cudnn==9.10", "--gpu=6.1")
    (cudastrap.prefix / "notes.txt").write_text("mine")
    assert "--replace" in cudastrap.refuses("curand", "--cuda=13")
    before = snapshot(cudastrap.prefix)
    assert "- cublas" in cudastrap.install("--replace", "curand", "--cuda=13", "--dry-run").stdout
    assert "cudnn" in cudastrap.refuses("--replace", "cudnn==1")
    assert snapshot(cudastrap.prefix) == before
    cudastrap.install("--replace", "curand", "--cuda=13")
    changes_nothing(cudastrap)
    assert cudastrap.installed() == {"curand": "10.4.0.35"}
    assert (cudastrap.prefix / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("together", [True, False])
def test_a_prefix_serves_several_applications(cudastrap, build, together):
    first, second = build("cublas"), build("cudart", "curand", folder="other")
    if not together:
        cudastrap.install("--for", first)
    cudastrap.install(*(["--for", first] if together else []), "--for", second)
    assert cudastrap.installed().keys() == {"cublas", "cudart", "curand"}
    build("cudart", folder="other")
    cudastrap.install()
    assert cudastrap.installed().keys() == {"cublas", "cudart"}
    build("cudart", cuda="13.0.2", folder="other")
    assert "CUDA 13, which other needs" in cudastrap.refuses()


def test_one_applications_major_settles_anothers(cudastrap, build):
    either, fixed = build("curand"), build("cublas", cuda="13.0.2", folder="other")
    cudastrap.install("--for", either, "--for", fixed)
    assert cudastrap.installed() == {"cublas": "13.1.0.3", "curand": "10.4.0.35"}
    changes_nothing(cudastrap)


def test_naming_what_an_application_brought_adds_its_headers(cudastrap, build):
    cudastrap.install("--for", build("cudart"))
    assert cudastrap.installed().keys() == {"cudart"}
    cudastrap.install("cudart")
    assert "cccl" in cudastrap.installed()


# ---- Paths ----


def test_a_moved_project_still_follows_its_application(cudastrap, build):
    cudastrap.install("--for", build("cublas"))
    cudastrap.cwd = cudastrap.cwd.rename(cudastrap.cwd.with_name("moved here"))
    assert "gone" not in changes_nothing(cudastrap)
    build("cublas", "curand")
    cudastrap.install("--prefix", cudastrap.cwd / ".cuda", cwd=cudastrap.home)
    assert cudastrap.installed().keys() == {"cublas", "curand"}


@pytest.mark.usefixtures("archives")
def test_a_prefix_outlives_its_application(cudastrap, environment):
    header = cudastrap.prefix / "include/cublas.h"
    cudastrap.install("--for", environment, "nvcc")
    shutil.rmtree(cudastrap.cwd / environment)
    assert "has gone" in changes_nothing(cudastrap)
    changes_nothing(cudastrap, "--upgrade")
    cudastrap.install("curand")
    assert cudastrap.installed()["curand"] == "10.3.5.147"
    assert "12.4.5.8" in header.read_text()
    cudastrap("remove", "curand")
    assert "12.4.5.8" in header.read_text()
    cudastrap("verify", "--level=none")


@pytest.mark.usefixtures("archives")
def test_a_damaged_copy_of_a_gone_header_is_not_passed_off_as_repaired(cudastrap, environment):
    header = cudastrap.prefix / "include/cublas.h"
    cudastrap.install("--for", environment, "nvcc")
    shutil.rmtree(cudastrap.cwd / environment)
    header.unlink()
    header.write_text("damaged")
    assert "include/cublas.h" in cudastrap.refuses()


@pytest.mark.usefixtures("archives")
def test_no_lock_or_bundle_holds_an_applications_path(cudastrap, build, environment):
    private = build("cublas", "curand", folder="private-name")
    (cudastrap.cwd / environment).rename(cudastrap.cwd / "private-env")
    cudastrap.install("--for", "private-env", "nvcc")
    cudastrap.install("--for", cudastrap.cwd / private, "--prefix=second")
    texts = [
        cudastrap("lock", "--output=-", *arguments).stdout
        for arguments in ([], ["--prefix=second"], ["--for", "private-env", "nvcc"], ["--for", private])
    ]
    for output, arguments in (("one", ["--prefix=second"]), ("two", ["--for", private])):
        cudastrap("bundle", "--output", output, *arguments)
        texts.append((cudastrap.cwd / output / "cudastrap.json").read_text())
    for text in texts:
        assert "components" in text
        assert "private-" not in text
        assert cudastrap.cwd.parent.name not in text


# ---- A damaged request ----


@pytest.mark.parametrize(
    "damaged",
    [
        5,
        [],
        {},
        {"components": "curand"},
        {"components": [7]},
        {"components": ["curand=="]},
        {"components": ["curand"], "cuda": "twelve"},
        {"components": ["curand"], "gpu": "big"},
        {"components": [{"name": "curand", "source": "Wheel"}]},
        {"components": ["curand"], "applications": [{"releases": "soon"}]},
    ],
    ids=json.dumps,
)
def test_a_damaged_request_is_named_and_loses_nothing(cudastrap, damaged):
    cudastrap.install("curand")
    receipt = cudastrap.prefix / "cudastrap.json"
    text = json.dumps(json.loads(receipt.read_text()) | {"request": damaged})
    receipt.unlink()
    receipt.write_text(text)
    error = cudastrap.refuses()
    assert all(word in error for word in ("cudastrap.json", "'request'", "--replace")), error
    assert cudastrap.installed().keys() == {"curand"}
    cudastrap.install("--replace", "curand")
    changes_nothing(cudastrap)
