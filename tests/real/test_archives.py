"""Archives in NVIDIA's layout, repacked from real wheels, install and verify."""

import pytest

import real_wheels
from redist_archives import repack_release, site, write

pytestmark = [pytest.mark.linux, pytest.mark.native]


def serve_archives(index, cuda, names, platform=real_wheels.HOST):
    write(index.folder / "site/compute", site({cuda: repack_release(cuda, names, platform)}))


def sources(user):
    return {entry["name"]: entry["source"] for entry in user.json("list")["components"]}


def loaded(user):
    report = user.json("verify", "--level", "load")
    assert report["ok"]
    return {entry["component"] for entry in report["libraries"] if entry["load"] == "passed"}


def test_archives_alone_give_a_compiler_that_links(user, index):
    serve_archives(index, "13.0.2", ["nvcc", "nvvm", "crt", "cccl", "cudart", "nvjpeg"])
    user("install", "nvcc", "nvjpeg", "--source", "archive", "--cuda", "13")
    assert set(sources(user).values()) == {"archive"}
    assert loaded(user) >= {"cudart", "nvvm", "nvjpeg"}

    (user.cwd / "a.cu").write_text(
        "#include <nvjpeg.h>\n__global__ void k() {}\n"
        "int main() { int major; nvjpegGetProperty(MAJOR_VERSION, &major); return major; }\n"
    )
    user("run", "--build", "--", "nvcc", "a.cu", "-lnvjpeg", "-lcuda")
    user("run", "--", "./a.out", status=13)


def test_archives_and_wheels_of_one_release_mix(user, index):
    index.add(*real_wheels.release("12.9.1", ["cufft", "cccl", "nvcc"]))
    serve_archives(index, "12.9.1", ["nvjitlink", "cudart"])
    user("install", "nvjitlink", "--source", "archive", "--cuda", "12.9")
    user("install", "cufft", "cudart", "--source", "auto")  # the index lacks cudart's wheel
    expected = {
        "nvjitlink": "archive",
        "cudart": "archive",
        "cufft": "wheel",
        "crt": "wheel",
        "cccl": "wheel",
    }
    assert sources(user) == expected
    assert loaded(user) == {"nvjitlink", "cufft", "cudart"}

    user("bundle", "cufft", "--output", "shipped")
    assert user.json("verify", "--level", "load", "--prefix", "shipped")["ok"]


def test_windows_archives_get_the_layout_of_wheels(user, index):
    names, windows = ["nvjpeg", "nvvm"], "windows-x86_64"
    index.add(*real_wheels.release("13.0.2", names, windows))
    serve_archives(index, "13.0.2", names, windows)
    trees = []
    for source in ("wheel", "archive"):
        user.install(
            *names, "--source", source, "--cuda", "13.0.2", "--platform", windows, "--prefix", source
        )
        root = user.cwd / source
        files = [path for folder in ("bin", "lib", "include") for path in (root / folder).rglob("*.*")]
        trees.append({path.relative_to(root): path.stat().st_size for path in files})
        assert (root / "nvvm/bin/nvvm64_40_0.dll").exists()
    assert trees[0] == trees[1]
