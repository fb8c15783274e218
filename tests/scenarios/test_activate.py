"""The activation scripts of a Linux prefix, and the same scripts as `env` prints them."""

import sys

import pytest
from support.shells import AWKWARD, SHELLS, variables

pytestmark = [pytest.mark.linux, pytest.mark.native]
UNDO = "cudastrap_deactivate"


@pytest.fixture(params=SHELLS)
def shell(request):
    return SHELLS[request.param]


@pytest.fixture(params=["script", "env"])
def enter(request, shell):
    """The step that enters the prefix in a variable."""
    form = shell.activate if request.param == "script" else shell.evaluate
    return lambda variable: form.format(variable, "")


@pytest.fixture
def prefixes(cudastrap):
    """A, with cuDNN and libdevice, and B, with neither."""
    a, b = cudastrap.cwd / "a", cudastrap.cwd / "a2"
    cudastrap.install("cudnn", "nvvm", "--cuda", "13", "--prefix", a)
    cudastrap.install("cudart", "--cuda", "12", "--prefix", b)
    return {"A": a, "B": b}


def test_a_moved_prefix_with_an_awkward_name_is_entered_and_left(cudastrap, shell, enter):
    cudastrap.install("cudnn", "--cuda", "12")
    # PowerShell takes a backslash for a slash in a script's path.
    name = AWKWARD.replace("\\", "") if shell.name == "powershell" else AWKWARD
    prefix = cudastrap.prefix.rename(cudastrap.cwd / name)
    env = {"P": prefix, "CUDA_PATH": "/stale"}
    before, inside, again, after = shell.run(cudastrap, enter("P"), enter("P"), UNDO, env=env)
    assert inside == before | {
        **dict.fromkeys(["CUDA_HOME", "CUDA_PATH", "CUDNN_PATH", "CUDASTRAP_ACTIVE"], str(prefix)),
        "PATH": f"{prefix}/bin:{before['PATH']}",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }
    assert again == inside
    assert after == before


@pytest.mark.parametrize("inherited", ["", ":/x::/y:"])
def test_no_search_path_has_a_gap(cudastrap, shell, prefixes, inherited):
    _, inside = shell.run(
        cudastrap, shell.activate.format("B"), env=prefixes | {"LD_LIBRARY_PATH": inherited}
    )
    assert inside["LD_LIBRARY_PATH"].split(":") == [
        f"{prefixes['B']}/lib",
        *filter(None, inherited.split(":")),
    ]


def test_switching_leaves_nothing_of_the_first_prefix(cudastrap, shell, enter, prefixes):
    steps = [enter("B"), enter("A"), enter("B"), UNDO]
    before, direct, _, switched, after = shell.run(cudastrap, *steps, env=prefixes)
    assert switched == direct
    assert after == before


def test_switching_from_a_prefix_that_the_shell_inherited(cudastrap, shell, prefixes):
    _, parent = SHELLS["dash"].run(cudastrap, '. "$A/activate"', env=prefixes)
    before, inside, after = shell.run(cudastrap, shell.activate.format("B"), UNDO, env=parent)
    assert inside["LD_LIBRARY_PATH"] == f"{prefixes['B']}/lib"
    assert f"{prefixes['A']}/" not in inside["PATH"]
    assert "CUDNN_PATH" not in inside
    assert after == before


def test_undoing_keeps_later_changes(cudastrap, shell, prefixes):
    later = [shell.export.format("PATH", f"/later:{shell.path}"), shell.export.format("CUDA_HOME", "/mine")]
    before, *_, after = shell.run(cudastrap, shell.activate.format("A"), *later, UNDO, env=prefixes)
    assert after == before | {"PATH": f"/later:{before['PATH']}", "CUDA_HOME": "/mine"}


def test_a_python_environment_keeps_its_own_deactivate(cudastrap, shell, prefixes):
    cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", "venv"])
    steps = [shell.activate.format("V"), shell.activate.format("A"), UNDO, "deactivate"]
    states = shell.run(cudastrap, *steps, env=prefixes | {"V": cudastrap.cwd / "venv/bin"})
    before, python, both, python_again, after = states
    assert both["PATH"] == f"{prefixes['A']}/bin:{python['PATH']}"
    assert python_again == python
    assert after["PATH"] == before["PATH"]


def test_xla_is_told_of_libdevice_and_keeps_its_other_flags(cudastrap, shell, enter, prefixes):
    spaced = cudastrap.cwd / "with space"
    cudastrap.install("nvvm", "--cuda", "13", "--prefix", spaced)
    env = prefixes | {"S": spaced, "XLA_FLAGS": "--xla_dump_to=/x"}
    before, plain, quoted, after = shell.run(cudastrap, enter("A"), enter("S"), UNDO, env=env)
    assert plain["XLA_FLAGS"] == f"--xla_gpu_cuda_data_dir={prefixes['A']} --xla_dump_to=/x"
    assert quoted["XLA_FLAGS"] == f'--xla_gpu_cuda_data_dir="{spaced}" --xla_dump_to=/x'
    assert after == before
    _, in_child = shell.run(cudastrap, enter("S"), env=plain)
    assert in_child["XLA_FLAGS"] == quoted["XLA_FLAGS"]


def test_a_script_is_found_by_a_relative_path_through_a_symlink(cudastrap, shell, prefixes):
    (cudastrap.cwd / "link").symlink_to("a")
    _, inside = shell.run(cudastrap, shell.activate.format("P"), env={"P": "./link", "CDPATH": "/"})
    assert (cudastrap.cwd / inside["CUDA_HOME"]).samefile(prefixes["A"])
    assert inside["CUDA_HOME"].startswith("/")


def test_a_prefix_moved_to_a_path_with_a_colon_is_refused(cudastrap, shell):
    cudastrap.install("cudart", "--cuda", "12")
    prefix = cudastrap.prefix.rename(cudastrap.cwd / "a:b")
    done = shell.run(cudastrap, shell.activate.format("P"), env={"P": prefix}, status=1)
    assert "a search path cannot name" in done.stderr


def test_the_build_environment_is_the_same_from_env_as_under_run(cudastrap, shell):
    prefix = cudastrap.cwd / "with space"
    cudastrap.install("nvcc", "--cuda", "13", "--prefix", prefix)
    enter = shell.evaluate.format("P", "--build")
    before, inside, again, after = shell.run(
        cudastrap, enter, enter, UNDO, env={"P": prefix, "LDFLAGS": "-s"}
    )
    printed = cudastrap("run", "--build", "--prefix", prefix, "env", "-0", env=before).stdout
    assert inside == again == variables(printed)
    assert after == before


def test_activation_and_the_build_environment_combine_in_either_order(cudastrap, shell, enter, prefixes):
    cudastrap.install("nvcc", "--prefix", prefixes["A"])
    build = shell.evaluate.format("A", "--build")
    steps = [enter("A"), build, UNDO, build, enter("A"), enter("B"), UNDO, enter("B"), UNDO]
    before, active, one, _, _, other, switched, _, direct, after = shell.run(cudastrap, *steps, env=prefixes)
    assert one == other
    assert one.keys() >= {"CUDACXX", *active}
    assert one["LD_LIBRARY_PATH"] == active["LD_LIBRARY_PATH"]
    assert switched == direct
    assert after == before
