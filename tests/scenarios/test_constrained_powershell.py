"""PowerShell in Constrained Language Mode, which AppLocker and App Control put it in."""

import pytest
from support.shells import SHELLS

pytestmark = [pytest.mark.linux, pytest.mark.native]
SHELL = SHELLS["pwsh"]
CONSTRAIN = "$ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'"
PROOF = "$env:MODE = Invoke-Expression 'try { [Environment]::GetEnvironmentVariable(1) } catch { 1 }'"


@pytest.mark.parametrize("form", [SHELL.activate, SHELL.evaluate], ids=["script", "env"])
def test_a_prefix_is_entered_and_left(cudastrap, form):
    first, second = cudastrap.cwd / "first", cudastrap.cwd / "Zoë's"
    cudastrap.install("nvvm", "--cuda", "13", "--prefix", first)
    cudastrap.install("cudart", "--cuda", "12", "--prefix", second)
    steps = [form.format("A", ""), form.format("B", ""), "cudastrap_deactivate"]
    _, _, before, one, two, after = SHELL.run(
        cudastrap, CONSTRAIN, PROOF, *steps, env={"A": first, "B": second}
    )
    assert before["MODE"] == "1"
    assert one["PATH"] == f"{first}/bin:{before['PATH']}"
    assert two["PATH"] == f"{second}/bin:{before['PATH']}"
    assert after == before
