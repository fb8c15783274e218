"""Microsoft Store's Python ignores PATH for DLLs. A stand-in lies in folders with its names."""

import shutil

import pytest
from support.binaries import compile_c

pytestmark = pytest.mark.windows

PACKAGE = "PythonSoftwareFoundation.Python.3.12_qbz5n2kfra8p0"
WARNING = "Microsoft Store's Python"


def place_python(folder, platform):
    folder.mkdir(parents=True)
    shutil.copy(compile_c("python.exe", "int main(void) { return 0; }", platform=platform), folder)


def test_its_environment_is_led_to_the_hook_until_it_has_one(cudastrap, platform):
    cudastrap.install("curand")
    root, run = cudastrap.cwd / "venv", ("run", "--", "venv\\Scripts\\python.exe")
    place_python(root / "Scripts", platform)
    (root / "Lib/site-packages").mkdir(parents=True)
    (root / "pyvenv.cfg").write_text("home = C:\\Python312\r\n")
    assert not cudastrap(*run).stderr

    (root / "pyvenv.cfg").write_text(
        f"home = C:\\Users\\a\\AppData\\Local\\Microsoft\\WindowsApps\\{PACKAGE}\r\n"
    )
    assert "run 'cudastrap hook venv'" in cudastrap(*run).stderr
    assert WARNING in cudastrap("env", env={"VIRTUAL_ENV": root}).stderr
    cudastrap("hook", "venv")
    assert not cudastrap(*run).stderr


def test_it_is_told_from_the_program_that_only_opens_the_store(cudastrap, platform):
    cudastrap.install("curand")
    apps = cudastrap.env["PATH"] = cudastrap.home / "WindowsApps"
    place_python(apps, platform)
    assert WARNING not in cudastrap("env").stderr
    (apps / PACKAGE).mkdir()
    assert WARNING in cudastrap("env").stderr
    assert "python -m venv" in cudastrap("run", "--", "python").stderr
