"""Choosing a release when the driver cannot be asked."""

import pytest
from support import give_driver

WARNING = "warning: the driver could not be asked"


@pytest.mark.parametrize("fault", ["803", "crash"])
def test_a_failed_probe_is_named_once_unless_the_target_is_stated(cudastrap, fault):
    give_driver(cudastrap)
    assert WARNING not in cudastrap.install("cublas", "--dry-run").stderr
    cudastrap.env["STANDIN_FAULTS"] = f"cuInit:{fault}"
    assert WARNING not in cudastrap.install("cublas", "--dry-run", "--driver=580").stderr
    assert cudastrap.install("cublas", "curand", "--quiet").stderr.count(WARNING) == 1


def test_no_driver_is_no_cause_for_a_warning(cudastrap):
    assert "warning" not in cudastrap.install("cublas").stderr
