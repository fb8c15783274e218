"""run --fetch, where there is no such thing."""

import pytest


@pytest.mark.windows
def test_fetch_is_refused_with_a_pointer_to_for(cudastrap):
    error = cudastrap("run", "--fetch", "cmd", "/c", "exit", status=2).stderr
    assert "only for Linux" in error
    assert "install --for" in error
