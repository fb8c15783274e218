"""The limits and needs that only some versions of a component have."""

import pytest
from support import component, release

NAMES = ("cudart", "nvrtc", "cublas", "cufft", "nvjitlink")
LIBRARIES = {
    "11": ["cudnn==8.7.0.84", "cudnn==8.9.2.26"],
    "12": ["nccl==2.21.5", "nccl==2.26.2", "cusparselt==0.6.3", "cusparselt==0.7.1", "cusparselt==0.8.1"],
}
RELEASES = {
    "12.9.2": {"cublas": "12.9.2.10"},
    "13.2.0": {"cufft": "12.2.0.37"},
    "13.4.0": {"cufft": "12.4.0.1"},
}

pytestmark = pytest.mark.linux


@pytest.fixture(autouse=True)
def _stock_more(index, platform):
    for major, pins in LIBRARIES.items():
        for name, version in (pin.split("==") for pin in pins):
            index.add(component(name, major, platform, version=version))
    for cuda, versions in RELEASES.items():
        index.add(*release(cuda, platform, versions=dict.fromkeys(NAMES, f"{cuda}.1") | versions))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cudnn==8.9.2.26 --cuda 11 --gpu 3.7", "3.7 is too old for cudnn 8.9.2.26, which needs 5.0"),
        ("nccl==2.21.5 --cuda 12 --gpu 10.0", "10.0 is too new for nccl 2.21.5, which stops at 9.0"),
        ("cusparselt==0.6.3 --cuda 12 --gpu 10.0", "10.0 is too new for cusparselt 0.6.3"),
        ("cusparselt==0.7.1 --cuda 12 --gpu 12.1", "12.1 is too new for cusparselt 0.7.1"),
        ("cublas --cuda 12.4 --gpu 10.7", "10.7 is too new for CUDA 12, and needs 13.4"),
        ("cublas --cuda 13.2 --gpu 10.7", "10.7 is too new for CUDA 13.2, and needs 13.4"),
        ("cublas --cuda 12 --gpu 11.0", "11.0 is too new for CUDA 12, and needs 13.0"),
        ("cublas --driver 575 --gpu 11.0", "this machine could run CUDA 13"),
    ],
)
def test_a_version_that_lacks_the_gpu_is_refused(cudastrap, arguments, cause):
    assert cause in cudastrap.refuses(*arguments.split())


@pytest.mark.parametrize(
    ("arguments", "chosen"),
    [
        ("cudnn --gpu 3.7", "8.7.0.84"),
        ("nccl==2.26.2 --cuda 12 --gpu 12.0", "2.26.2"),
        ("cusparselt --cuda 12 --gpu 12.1", "0.8.1"),
        ("cublas --gpu 10.7", "CUDA 13.4.0"),
        ("cublas --cuda 13.0 --gpu 11.0,12.0", "CUDA 13.0.2"),
    ],
)
def test_a_version_that_has_the_gpu_is_chosen(cudastrap, arguments, chosen):
    done = cudastrap("install", "--dry-run", *arguments.split())
    assert chosen in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "cuda", "needed"),
    [
        ("cublas", "12.9.1", False),
        ("cublas", "12.9.2", True),
        ("cufft", "13.0.2", False),
        ("cufft", "13.2.0", True),
    ],
)
def test_nvrtc_comes_with_the_versions_that_open_it(cudastrap, name, cuda, needed):
    cudastrap.install(name, "--cuda", cuda)
    assert any(cudastrap.prefix.glob("lib/libnvrtc.so.*")) == needed
