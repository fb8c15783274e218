"""Taking components out, and nothing else."""

import pytest
from support import component, snapshot


def test_a_component_goes_with_what_only_it_needed(cudastrap, index):
    cudastrap.install("cublas")
    before = snapshot(cudastrap.prefix)
    cudastrap.install("cusolver")
    index.log.clear()
    cudastrap("remove", "cusolver")
    assert snapshot(cudastrap.prefix) == before
    assert index.log == []


def test_what_another_still_needs_stays(cudastrap):
    cudastrap.install("cusolver", "cufft")
    cudastrap("remove", "cuSOLVER")
    assert cudastrap.installed().keys() == {"cufft", "nvjitlink"}


def test_a_dependency_that_was_named_later_stays(cudastrap):
    cudastrap.install("cusolver")
    cudastrap.install("cublas")
    cudastrap("remove", "cusolver")
    assert cudastrap.installed().keys() == {"cublas"}


@pytest.mark.parametrize(("kept", "removed"), [("cublas", "curand"), ("curand", "cublas")])
def test_a_file_that_two_components_share_stays_for_the_other(cudastrap, index, platform, kept, removed):
    index.add(
        *(component(name, "12.9.1", platform, files={"include/both.h": b"1"}) for name in (kept, removed))
    )
    cudastrap.install(kept)
    before = snapshot(cudastrap.prefix)
    cudastrap.install(removed)
    cudastrap("remove", removed)
    assert snapshot(cudastrap.prefix) == before


@pytest.mark.parametrize(
    ("name", "mentioned"), [("cublas", "cusolver"), ("curand", "curand"), ("cusolvr", "cusolver")]
)
def test_a_needed_absent_or_unknown_component_is_refused(cudastrap, name, mentioned):
    cudastrap.install("cusolver")
    before = snapshot(cudastrap.prefix)
    result = cudastrap("remove", name, status=None)
    assert result.returncode in (1, 2)
    assert mentioned in result.stderr
    assert snapshot(cudastrap.prefix) == before


def test_a_dry_run_removes_nothing(cudastrap):
    cudastrap.install("cufft")
    before = snapshot(cudastrap.prefix)
    assert "nvjitlink" in cudastrap("remove", "cufft", "--dry-run").stdout
    assert snapshot(cudastrap.prefix) == before


def test_the_user_s_files_survive_every_change(cudastrap):
    cudastrap.install("cudart", "cublas", "--cuda", "12.8")
    mine = [cudastrap.prefix / path for path in ("notes.txt", "include/crt/mine.h", "include/cublas.h.bak")]
    for path in mine:
        path.write_text("mine")
    cudastrap.install("--cuda", "12.9", "cublas")
    cudastrap("remove", "cudart", "cublas")
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert not cudastrap.library("cublas").exists()


def test_an_emptied_prefix_can_be_filled_again(cudastrap):
    cudastrap.install("cublas")
    cudastrap("remove", "cublas")
    cudastrap.install("curand")
    assert cudastrap.installed().keys() == {"curand"}


@pytest.mark.parametrize("absolute", [False, True])
def test_a_receipt_cannot_name_a_file_outside_the_prefix(cudastrap, absolute):
    cudastrap.install("cublas")
    outside, receipt = cudastrap.cwd / "thesis.tex", cudastrap.prefix / "cudastrap.json"
    outside.write_text("mine")
    text = receipt.read_text()
    receipt.unlink()
    receipt.write_text(text.replace("include/cublas.h", str(outside) if absolute else "../thesis.tex"))
    assert "cudastrap.json" in cudastrap("remove", "cublas", status=1).stderr
    assert outside.read_text() == "mine"


@pytest.mark.linux
def test_removal_neither_follows_a_folder_that_became_a_symlink_nor_leaves_files_there(cudastrap):
    cudastrap.install("cublas", "curand")
    elsewhere = (cudastrap.prefix / "include").rename(cudastrap.home / "headers")
    (cudastrap.prefix / "include").symlink_to(elsewhere)
    before = snapshot(elsewhere)
    assert "include' is in the way" in cudastrap("remove", "cublas", status=1).stderr
    assert cudastrap.installed().keys() == {"cublas", "curand"}
    assert snapshot(elsewhere) == before

    (cudastrap.prefix / "include").unlink()
    elsewhere.rename(cudastrap.prefix / "include")
    cudastrap("remove", "cublas")
    assert cudastrap.installed().keys() == {"curand"}


def test_a_component_goes_from_inner_prefixes_too(cudastrap):
    inner = ("--prefix", ".cuda/cuda-12")
    cudastrap.install("cublas", "curand", "--cuda", "13")
    cudastrap.install("cusolver", "curand", "cufft", "--cuda", "12", *inner)
    before = snapshot(cudastrap.prefix)
    assert "which 'cusolver' needs" in cudastrap("remove", "cublas", status=1).stderr
    assert "'nvrtc' is not installed" in cudastrap("remove", "cufft", "nvrtc", status=1).stderr
    assert "would remove 1 component in .cuda/cuda-12" in cudastrap("remove", "cufft", "--dry-run").stdout
    assert snapshot(cudastrap.prefix) == before

    assert cudastrap("remove", "cufft").stdout.startswith("removed 1 component in .cuda/cuda-12")
    assert [each["cuda"][:2] for each in cudastrap.json("remove", "curand")["inner"]] == ["12"]
    assert cudastrap.installed().keys() == {"cublas"}
    assert not cudastrap.installed(*inner).keys() & {"cufft", "curand"}
