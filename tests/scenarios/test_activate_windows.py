"""activate.bat and deactivate.bat, in cmd."""

import shutil

import pytest
from support import WINDOWS, compile_c
from support.shells import AWKWARD_ON_WINDOWS, variables

pytestmark = pytest.mark.windows
ACTIVATE, UNDO = 'call "%{0}%\\activate.bat"', 'call "%{0}%\\deactivate.bat"'
DUMP = r"""
#include <stdio.h>
#include <windows.h>
int main(int argc, char **argv) {
    FILE *file = fopen(argv[1], "wb");
    for (wchar_t *entry = GetEnvironmentStringsW(); *entry; entry += wcslen(entry) + 1)
        fwrite(entry, sizeof(wchar_t), wcslen(entry) + 1, file);
    return fclose(file);
}
"""


def in_cmd(cudastrap, *steps, env=None):
    """Runs the steps, and returns the environment at the start and after each of them."""
    shutil.copy(compile_c("dump.exe", DUMP, platform=WINDOWS), cudastrap.cwd)
    lines = [f"{step}\r\n.\\dump.exe dump{number}\r\n" for number, step in enumerate(["@echo off", *steps])]
    (cudastrap.cwd / "steps.bat").write_bytes("".join(lines).encode())
    done = cudastrap.execute([*cudastrap.runner, "cmd", "/c", "steps.bat"], env=env)
    assert (done.stdout, done.stderr) == ("", "")
    dumps = [(cudastrap.cwd / f"dump{number}").read_text("utf-16-le") for number in range(len(lines))]
    return [{name.upper(): value for name, value in variables(dump).items() if name} for dump in dumps]


def public(environment):
    return {name: value for name, value in environment.items() if not name.startswith("_CUDASTRAP")}


def test_a_moved_prefix_with_an_awkward_name_is_entered_and_left(cudastrap):
    cudastrap.install("cudnn", "--cuda", "12.8")
    # `call` itself doubles a caret in the path that it is given.
    prefix = cudastrap.prefix.rename(cudastrap.cwd / AWKWARD_ON_WINDOWS.replace("^", ""))
    extra = 'set "PATH=%PATH%;C:\\Program Files (x86)\\a & b;C:\\x^y!"'
    steps = [extra, ACTIVATE.format("P"), ACTIVATE.format("P"), UNDO.format("P")]
    _, before, inside, again, after = in_cmd(
        cudastrap, *steps, env={"P": prefix, "CUDA_PATH": "C:\\old (x) & y"}
    )
    root = cudastrap.native(prefix)
    names = ["CUDA_HOME", "CUDA_PATH", "CUDA_PATH_V12_8", "CUDNN_PATH", "CUDASTRAP_ACTIVE"]
    assert public(inside) == before | dict.fromkeys(names, root) | {"PATH": f"{root}\\bin;{before['PATH']}"}
    assert again == inside
    assert after == before


def test_a_percent_sign_in_the_path_stays_text(cudastrap):
    prefix = cudastrap.cwd / "100%OS% sure"
    cudastrap.install("cudart", "--cuda", "12.8", "--prefix", prefix)
    (cudastrap.cwd / "cuda.bat").write_text(
        cudastrap("env", "--shell", "cmd", "--prefix", prefix).stdout, newline="\r\n"
    )
    before, inside, again = in_cmd(cudastrap, "call cuda.bat", "call cuda.bat")
    assert inside["PATH"] == f"{cudastrap.native(prefix)}\\bin;{before['PATH']}"
    assert again == inside


def test_switching_leaves_nothing_of_the_first_prefix_and_undoing_keeps_later_changes(cudastrap):
    env = {"A": cudastrap.cwd / "a", "B": cudastrap.cwd / "a2"}
    cudastrap.install("cudnn", "--cuda", "13", "--prefix", env["A"])
    cudastrap.install("cudart", "--cuda", "12.8", "--prefix", env["B"])
    steps = [*map(ACTIVATE.format, "BAB"), 'set "PATH=C:\\later;%PATH%"', UNDO.format("B"), UNDO.format("B")]
    before, direct, _, switched, _, after, twice = in_cmd(cudastrap, *steps, env=env)
    assert switched == direct
    assert after == twice == before | {"PATH": f"C:\\later;{before['PATH']}"}


def test_shells_of_linux_are_refused(cudastrap):
    cudastrap.install("cudart", "--cuda", "12.8")
    assert "is for Linux" in cudastrap("env", "--shell", "sh", status=2).stderr
    assert cudastrap("env").stdout == cudastrap("env", "--shell", "powershell").stdout


def test_activation_and_the_build_environment_combine_in_either_order(cudastrap):
    cudastrap.install("cudart", "--cuda", "12.8")
    script = cudastrap("env", "--build", "--shell", "cmd").stdout
    (cudastrap.cwd / "build.bat").write_text(script, newline="\r\n")
    enter, build, undo = ACTIVATE.format("P"), "call build.bat", UNDO.format("P")
    steps = [enter, build, undo, build, enter, undo]
    env = {"P": cudastrap.prefix, "CMAKE_INCLUDE_PATH": "C:\\mine"}
    before, _, one, _, _, other, after = in_cmd(cudastrap, *steps, env=env)
    assert one["CMAKE_INCLUDE_PATH"] == f"{cudastrap.native(cudastrap.prefix)}\\include;C:\\mine"
    assert "CUDATOOLKIT_ROOT" in one
    assert one == other
    assert after == before


def test_leaving_takes_an_inner_prefix_out_of_path_too(cudastrap):
    cudastrap.install("cudart", "--cuda", "13")
    cudastrap.install("cudart", "--cuda", "12.8", "--prefix", cudastrap.prefix / "cuda-12")
    (cudastrap.cwd / "enter.bat").write_text(cudastrap("env", "--shell", "cmd").stdout, newline="\r\n")
    before, inside, after = in_cmd(cudastrap, "call enter.bat", UNDO.format("P"), env={"P": cudastrap.prefix})
    assert "\\cuda-12\\bin;" in inside["PATH"]
    assert after == before
