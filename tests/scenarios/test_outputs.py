"""`lock` and `download` replace only what they wrote, and a path means what its writer meant."""

import json

import pytest
from support import snapshot
from support.archives import archive, publish
from support.locks import LOCK, lock, plan_of, read_lock

DOWNLOAD = ("download", "--output=files")


@pytest.fixture(params=["wheel", "archive"])
def destination(request, cudastrap, index, platform):
    """Where `download` will put the lock's one file."""
    publish(index, {"12.9.1": [archive("cccl", "12.9.1", platform)]})
    lock(cudastrap, "cccl", "--cuda=12.9", "--source", request.param)
    url = plan_of(cudastrap)["components"][0]["url"]
    path = cudastrap.cwd / "files" / url.split("/files/")[-1].split("/compute/")[-1]
    path.parent.mkdir(parents=True)
    return path


def test_download_keeps_a_file_of_the_users_that_has_the_same_name(cudastrap, destination):
    destination.write_text("my patched build")
    assert f"{destination.name}' is in the way" in cudastrap(*DOWNLOAD, status=1).stderr
    assert destination.read_text() == "my patched build"


def test_download_names_and_mends_a_file_that_it_wrote(cudastrap, destination):
    cudastrap(*DOWNLOAD)
    whole = snapshot(cudastrap.cwd)
    destination.write_text("cut")
    assert f"{destination.name}, which has another digest" in cudastrap(*DOWNLOAD).stderr
    assert snapshot(cudastrap.cwd) == whole


def test_download_keeps_the_users_own_metadata(cudastrap, destination):
    wheel = destination.suffix == ".whl"
    name = "cuda_toolkit-12.9.1-py2.py3-none-any.whl" if wheel else "cuda/redist/redistrib_12.9.1.json"
    (mine := cudastrap.cwd / "files" / name).write_text("mine")
    assert f"{mine.name}' is in the way" in cudastrap(*DOWNLOAD).stderr
    assert mine.read_text() == "mine"
    cudastrap.install("--locked", LOCK, "--from=files")


@pytest.mark.linux
def test_a_link_that_leads_nowhere_is_not_replaced(cudastrap, destination):
    for link in (destination, cudastrap.cwd / "other.lock"):
        link.symlink_to("unmounted/file")
    assert "in the way" in cudastrap(*DOWNLOAD, status=1).stderr
    assert "not a file" in cudastrap("lock", "--cuda=12", "--output=other.lock", status=2).stderr
    assert destination.is_symlink()
    assert (cudastrap.cwd / "other.lock").is_symlink()


def test_a_dash_is_standard_output(cudastrap):
    printed = cudastrap("lock", "cublas", "--cuda=12", "--output", "-").stdout
    assert not snapshot(cudastrap.cwd)
    lock(cudastrap, "cublas", "--cuda=12")
    assert json.loads(printed) == read_lock(cudastrap)
    for command in ("download", "bundle"):
        assert "standard output" in cudastrap(command, "--output", "-", status=2).stderr
    assert list(snapshot(cudastrap.cwd)) == [LOCK]


def test_a_tilde_is_the_home_folder(cudastrap):
    cudastrap.env["CUDASTRAP_CACHE_DIR"] = "~/cc"
    cudastrap("lock", "cublas", "--cuda=12", "--output=~/my.lock")
    cudastrap("download", "--locked=~/my.lock", "--output=~/files")
    cudastrap.install("--locked=~/my.lock", "--from=~/files", "--prefix=~/cuda")
    assert "cublas" in cudastrap("list", env={"CUDASTRAP_PREFIX": "~/cuda"}).stdout
    assert {path.name for path in cudastrap.home.iterdir()} >= {"cc", "my.lock", "files", "cuda"}
    assert not snapshot(cudastrap.cwd)


def test_a_tilde_that_cannot_be_expanded_is_refused(cudastrap):
    assert "'~ada/cuda'" in cudastrap.refuses("--prefix=~ada/cuda", status=2)
    assert "'~/cuda'" in cudastrap.refuses("--prefix=~/cuda", status=2, env={"HOME": None, "USERPROFILE": ""})
    cudastrap.install("cccl", "--prefix=./~ada")
    assert cudastrap.installed("--prefix=~ada")


@pytest.mark.linux
@pytest.mark.parametrize("home", ["~", "~/ada", "ada"])
def test_a_home_that_is_no_full_path_gets_no_cache(cudastrap, home):
    env = {"HOME": home, "CUDASTRAP_CACHE_DIR": None}
    assert "no home folder" in cudastrap.refuses("cccl", env=env)
