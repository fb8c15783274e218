"""From an index's real pages to a plan, and from a new plan to files. tests/solver has the solver's cases."""

import pytest
from support import AARCH64, LINUX, RELEASES, WINDOWS, Wheel, component, library_names, toolkit


@pytest.fixture
def plan(cudastrap):
    """The release and the versions that an install would choose."""

    def dry_run(*arguments):
        document = cudastrap.json("install", "--dry-run", *arguments)
        return document["cuda"], {entry["name"]: entry["version"] for entry in document["components"]}

    return dry_run


def test_with_no_driver_the_default_is_conservative_and_names_its_driver(cudastrap, platform):
    result = cudastrap.install("cublas")
    assert cudastrap.json("list")["cuda"].startswith("12.")
    assert ("527.41" if platform.windows else "525.60") in result.stdout + result.stderr


def test_a_range_in_a_release_takes_that_release_s_own_version(plan, index, platform):
    wheel = toolkit("13.0.2")
    loose = [line.replace("nvjitlink==13.0.88.*", "nvjitlink<14,>=13.0.88") for line in wheel.requires]
    index.add(wheel.but(requires=tuple(loose)), component("nvjitlink", "13", platform, version="13.5.79"))
    assert plan("nvjitlink", "--cuda", "13.0")[1] == {"nvjitlink": "13.0.88"}


@pytest.mark.parametrize("form", ["html", "json"])
def test_a_yanked_file_is_taken_only_when_pinned_exactly(cudastrap, plan, index, form):
    index.form = form
    for pattern in ("nvidia_cudnn_cu12-9.19*", "cuda_toolkit-12.9.1*"):
        index.add(*(wheel.but(yanked=True) for wheel in index.take(pattern)))
    cuda, versions = plan("cudnn")
    assert (cuda, versions["cudnn"]) == ("12.8.1", "9.10.2.21")
    assert "yanked" in cudastrap.install("cudnn==9.19.0.56").stderr
    assert cudastrap.installed()["cudnn"] == "9.19.0.56"


def test_sdists_and_placeholders_are_never_taken(plan, index):
    index.add(
        Wheel("nvidia-cudnn-cu12", "9.30.0.1", filename="nvidia_cudnn_cu12-9.30.0.1.tar.gz", raw=b"sdist"),
        Wheel("nvidia-cudnn-cu12", "9.29.0.1", tag="py3-none-any"),
        Wheel("nvidia-cudnn-cu12", "9.28.0.1", tag="py3-none-musllinux_1_2_x86_64"),
        Wheel("nvidia-cudnn-cu12", "9.27.0.1", tag="py3-none-win_arm64"),
    )
    assert plan("cudnn")[1]["cudnn"] == "9.19.0.56"


@pytest.mark.parametrize("wanted", [LINUX, AARCH64, WINDOWS], ids=lambda platform: platform.name)
def test_any_host_plans_for_any_platform(cudastrap, index, wanted):
    index.take("nvidia_cublas*")
    index.add(
        *(Wheel("nvidia-cublas-cu12", "12.9.1.4", platform=other) for other in (LINUX, AARCH64, WINDOWS))
    )
    document = cudastrap.json("install", "--dry-run", "cublas", "--cuda", "12.9", "--platform", wanted.name)
    assert document["platform"] == wanted.name
    assert document["components"][0]["url"].endswith(f"{wanted.tag}.whl")


def test_a_foreign_platform_never_looks_at_this_host(cudastrap, platform):
    foreign = LINUX if platform.windows else WINDOWS
    assert "--cuda" in cudastrap.refuses("cublas", "--platform", foreign.name, status=None)


def test_a_prefix_keeps_its_release_until_told_to_upgrade(cudastrap, index, platform):
    later = index.take("cuda_toolkit-12.9.1*") + index.take("nvidia_cudnn_cu12-9.19*")
    cudastrap.install("cudnn")
    before = cudastrap.installed()
    index.add(*later)

    cudastrap.install("cudnn", "curand")
    assert cudastrap.installed() == before | {"curand": "10.3.9.90"}

    cudastrap.install("--upgrade")
    expected = {name: RELEASES["12.9.1"][name] for name in ("cublas", "nvrtc", "curand")}
    assert cudastrap.installed() == expected | {"cudnn": "9.19.0.56"}
    builtins = [path.name for path in (cudastrap.prefix / platform.library_folder).glob("*builtins*[89]*")]
    assert builtins == library_names("nvrtc", "12.9.1", platform)[1:]


def test_another_minor_moves_the_whole_prefix(cudastrap):
    cudastrap.install("cublas", "curand", "--cuda", "12.9")
    cudastrap.install("cublas", "--cuda", "12.4")
    assert cudastrap.installed() == {"cublas": "12.4.5.8", "curand": "10.3.5.147"}
    assert "12.4.5.8" in (cudastrap.prefix / "include/cublas.h").read_text()


def test_a_release_may_pin_with_three_equals_signs(cudastrap, index):
    wheel = toolkit("12.8.1")
    index.add(
        wheel.but(requires=tuple(pin.replace("==", "===", 1).replace(".*", "") for pin in wheel.requires))
    )
    cudastrap.install("cudart", "--cuda=12.8.1")
    assert cudastrap.installed()["cudart"] == RELEASES["12.8.1"]["cudart"]
