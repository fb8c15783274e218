"""What `install` makes, and what `list` says of it."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import RELEASES, WINDOWS, component, library_names, release, same_files, snapshot

RELEASE_OF_EACH_MAJOR = ["11.8.0", "12.9.1", "13.0.2"]


def compiler(cuda):
    """The component that holds ptxas. Before CUDA 13, nvcc itself is not in any wheel."""
    return "nvcc" if cuda.startswith("13") else "crt"


@pytest.mark.parametrize("cuda", RELEASE_OF_EACH_MAJOR)
def test_every_major_gives_the_standard_tree(cudastrap, platform, cuda):
    cudastrap.install("cudart", "nvrtc", "cublas", compiler(cuda), "--cuda", cuda)
    prefix, files = cudastrap.prefix, snapshot(cudastrap.prefix)
    for name in ("cudart", "nvrtc", "cublas"):
        assert {
            f"{platform.library_folder}/{file}" for file in library_names(name, cuda, platform)
        } <= files.keys()
    headers = {"include/cuda_runtime.h", "include/crt/host_config.h", "include/nv/target"}
    assert headers | {"nvvm/libdevice/libdevice.10.bc", "cudastrap.json"} <= files.keys()
    assert not [path for path in files if "__init__" in path or "dist-info" in path or "nvidia/" in path]
    assert (prefix / "version.txt").read_text().strip() == f"CUDA Version {cuda}"
    assert json.loads((prefix / "version.json").read_text())["cuda"]["version"] == cuda
    assert "*" in (prefix / ".gitignore").read_text().split()


def test_licences_are_kept_by_component(cudastrap):
    cudastrap.install("cublas", "curand")
    for name in ("cublas", "curand"):
        assert (
            f"nvidia-{name}-cu12"
            in next(cudastrap.prefix.glob(f"share/licenses/{name}/License.txt")).read_text()
        )


@pytest.mark.linux
@pytest.mark.parametrize("cuda", RELEASE_OF_EACH_MAJOR)
def test_linux_has_link_names_lib64_and_programs_that_run(cudastrap, cuda):
    cudastrap.install("cudart", "cublas", compiler(cuda), "--cuda", cuda)
    for name in ("cudart", "cublas"):
        assert (cudastrap.prefix / f"lib64/lib{name}.so").samefile(cudastrap.library(name, cuda))
    assert list((cudastrap.prefix / "nvvm/lib64").glob("libnvvm.so*"))
    assert cudastrap.execute([cudastrap.prefix / "bin/ptxas"]).stdout == "a stand-in\n"
    assert not os.access(cudastrap.prefix / "include/cublas.h", os.X_OK)


@pytest.mark.parametrize("cuda", ["12.9.1", "13.0.2"])
def test_windows_has_its_dlls_in_both_folders_and_no_symlinks(cudastrap, index, cuda):
    index.take("*")
    index.add(*release(cuda, WINDOWS))
    cudastrap.install("cudart", "--cuda", cuda, "--platform", WINDOWS.name)
    dll = library_names("cudart", cuda, WINDOWS)[0]
    assert (cudastrap.prefix / "bin" / dll).samefile(cudastrap.prefix / "bin/x64" / dll)
    assert (cudastrap.prefix / "lib/x64/cudart.lib").exists()
    assert not [path for path in cudastrap.prefix.rglob("*") if path.is_symlink()]


def test_install_and_list_report_the_same_archives(cudastrap, platform):
    wheel = component("cublas", "12.9.1", platform)
    expected = {"name": "cublas", "version": "12.9.1.4", "source": "wheel", "sha256": wheel.sha256}
    expected["url"] = wheel.name
    for command in (["install", "cublas", "--dry-run"], ["install", "cublas", "--verify=none"], ["list"]):
        document = cudastrap.json(*command)
        assert (document["cuda"], document["platform"]) == ("12.9.1", platform.name)
        assert [{key: entry[key] for key in expected} for entry in document["components"]] == [expected]
    assert "12.9.1.4" in cudastrap("list").stdout


def test_list_available_needs_no_prefix(cudastrap):
    assert {"cudart", "cublas", "cudnn", "nvcc"} <= set(cudastrap("list", "--available").stdout.split())
    assert "cudastrap install" in cudastrap("list", status=1).stderr


def test_a_dry_run_fetches_no_archive_and_changes_nothing(cudastrap, index):
    assert "12.9.1.4" in cudastrap.install("cublas", "--dry-run").stdout
    assert not index.requested("/files/nvidia*.whl")
    assert snapshot(cudastrap.cwd) == {}


def test_quiet_says_nothing(cudastrap):
    # Under qemu it cannot start itself to ask the driver, and would rightly warn of that.
    stated = ["--driver", "580"] if cudastrap.runner and not cudastrap.platform.windows else []
    result = cudastrap.install("cublas", "--quiet", *stated)
    assert result.stdout + result.stderr == ""


def test_installing_again_asks_nothing_and_touches_nothing(cudastrap, index):
    def stamps():
        return {path: (path.lstat().st_ino, path.lstat().st_mtime_ns) for path in cudastrap.prefix.rglob("*")}

    cudastrap.install()
    before = stamps()
    index.log.clear()
    cudastrap.install()
    assert index.log == []
    assert stamps() == before


def test_the_order_of_installs_makes_no_difference(cudastrap):
    cudastrap.install("curand", "cublas", "--prefix", "together")
    cudastrap.install("cublas")
    cudastrap.install("curand")
    assert snapshot(cudastrap.prefix) == snapshot(cudastrap.cwd / "together")


def test_installing_again_restores_missing_and_changed_files(cudastrap):
    cudastrap.install("cublas")
    before = snapshot(cudastrap.prefix)
    cudastrap.library("cublas").unlink()
    (cudastrap.prefix / "version.txt").unlink()
    (cudastrap.prefix / "include/cublas.h").unlink()
    (cudastrap.prefix / "include/cublas.h").write_text("cut")
    cudastrap.install("cublas")
    assert snapshot(cudastrap.prefix) == before | {"include/cublas.h.orig": b"cut"}


def test_an_edit_through_a_hard_link_does_not_spread(cudastrap):
    cudastrap.install("cublas")
    header = cudastrap.prefix / "include/cublas.h"
    original = header.read_text()
    header.chmod(0o644)
    header.write_text(original.upper())
    cudastrap.install("cublas", "--prefix", "second")
    assert (cudastrap.cwd / "second/include/cublas.h").read_text() == original


def test_a_prefix_survives_a_move_and_the_loss_of_its_cache(cudastrap):
    cudastrap.install("cublas")
    before = snapshot(cudastrap.prefix)
    assert not any(str(cudastrap.cwd) in str(content) for content in before.values())
    moved = cudastrap.prefix.rename(cudastrap.home / "moved")
    shutil.rmtree(cudastrap.cache)
    assert all(path.exists() for path in moved.rglob("*"))

    cudastrap.install("curand", "--prefix", moved)
    cudastrap("remove", "curand", "--prefix", moved)
    assert snapshot(moved) == before


@pytest.mark.linux
def test_files_are_copied_across_file_systems(cudastrap):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == cudastrap.cwd.stat().st_dev:
        pytest.skip("no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as cache:
        cudastrap.install("nvcc", "--cuda=13", "--cache-dir", Path(cache))
    cudastrap.install("nvcc", "--cuda=13", "--prefix", "linked")
    assert same_files(cudastrap.prefix, cudastrap.cwd / "linked")
    assert os.access(cudastrap.prefix / "bin/ptxas", os.X_OK)


def test_the_prefix_is_named_by_option_or_variable(cudastrap):
    cudastrap.env["CUDASTRAP_PREFIX"] = cudastrap.cwd / "by variable é"
    cudastrap.install("cublas")
    cudastrap.install("curand", "--prefix", "deep/by option")
    assert cudastrap.installed().keys() == {"cublas"}
    assert cudastrap.installed("--prefix", "deep/by option").keys() == {"curand"}
    assert not cudastrap.prefix.exists()


def test_the_nearest_prefix_is_found_up_to_the_repository_s_root(cudastrap):
    (cudastrap.cwd / ".git").mkdir()
    (cudastrap.cwd / "src/deep").mkdir(parents=True)
    (cudastrap.cwd / "nested/.git").mkdir(parents=True)
    cudastrap.install("cublas")
    cudastrap.install("curand", cwd=cudastrap.cwd / "src/deep")
    assert cudastrap.installed() == {name: RELEASES["12.9.1"][name] for name in ("cublas", "curand")}
    cudastrap("list", cwd=cudastrap.cwd / "nested", status=1)


@pytest.mark.linux
def test_the_home_folder_s_prefix_is_not_found_from_below(cudastrap):
    (cudastrap.home / "project").mkdir()
    cudastrap.install("cublas", cwd=cudastrap.home)
    assert "cublas" in cudastrap("list", cwd=cudastrap.home).stdout
    cudastrap("list", cwd=cudastrap.home / "project", status=1)


@pytest.mark.linux
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_user_s_prefix_is_not_found_from_below(cudastrap):
    cudastrap.install("cublas")
    (cudastrap.cwd / "below").mkdir()
    for path in (cudastrap.prefix, cudastrap.prefix / "cudastrap.json"):
        os.chown(path, 12345, 12345)
    cudastrap("list", cwd=cudastrap.cwd / "below", status=1)


@pytest.mark.linux
@pytest.mark.parametrize(("variable", "folder"), [(None, ".cache"), ("XDG_CACHE_HOME", "xdg")])
def test_the_cache_defaults_to_the_user_s_own(cudastrap, variable, folder):
    changes = {variable: cudastrap.home / folder} if variable else {}
    cudastrap.install("cublas", env=changes | {"CUDASTRAP_CACHE_DIR": None})
    assert any(map(cudastrap.library("cublas").samefile, (cudastrap.home / folder / "cudastrap").rglob("*")))
    assert [path.name for path in cudastrap.home.iterdir()] == [folder]


def test_installs_into_one_prefix_take_turns(cudastrap):
    names = ["cublas", "curand", "nvjitlink"]
    for process in [cudastrap.start("install", "--verify=none", name) for name in names]:
        cudastrap.finish(process)
    assert list(cudastrap.installed()) == names
