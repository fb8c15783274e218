"""`env` for programs, GitHub Actions and clusters. test_activate.py has the shells."""

import json
import shutil

import pytest
from support.shells import AWKWARD, MODULE_COMMANDS, SHELLS, on_linux


def test_json_is_the_receipts_environment_made_absolute(cudastrap, platform):
    cudastrap.install("cudnn", "--cuda", "12.9")
    relative = json.loads((cudastrap.prefix / "cudastrap.json").read_text())
    versioned = ["CUDA_PATH_V12_9"] if platform.windows else []
    names = ["CUDASTRAP_ACTIVE", "CUDA_HOME", "CUDA_PATH", "CUDNN_PATH", *versioned]
    assert relative["set"] == dict.fromkeys(names, ".")
    assert relative["prepend"] == {"PATH": ["bin"]} | (
        {} if platform.windows else {"LD_LIBRARY_PATH": ["lib"]}
    )

    absolute = cudastrap.json("env")
    assert absolute["set"] == dict.fromkeys(names, cudastrap.native(cudastrap.prefix))
    assert absolute["prepend"] == {
        name: [cudastrap.native(cudastrap.prefix / folder) for folder in folders]
        for name, folders in relative["prepend"].items()
    }


def test_wrong_usage(cudastrap):
    assert "cudastrap install" in cudastrap("env", status=1).stderr
    cudastrap.install("cudart", "--cuda", "12")
    assert "powershell" in cudastrap("env", "--shell", "tcsh", status=2).stderr
    assert "--json" in cudastrap("env", "--shell", "cmd", "--json", status=2).stderr
    assert "GITHUB_ENV" in cudastrap("env", "--shell", "github", status=1).stderr


@pytest.fixture
def github(cudastrap):
    files = {name: cudastrap.cwd / name for name in ("GITHUB_ENV", "GITHUB_PATH")}
    files["GITHUB_ENV"].write_text("EARLIER=1\n")
    files["GITHUB_PATH"].write_text("/earlier\n")
    return files


def read_github_env(path):
    """As the runner's documentation describes the file."""
    found, lines = {}, iter(path.read_text().splitlines())
    for line in lines:
        name, _, end = line.partition("<<")
        if end and "=" not in name:
            found[name] = "\n".join(iter(lambda: next(lines), end))
        else:
            name, found[name] = line.split("=", 1)
    return found


def test_github_gets_variables_and_folders_appended(cudastrap, github):
    cudastrap.install("cudart", "--cuda", "12")
    cudastrap("env", "--shell", "github", env=github)
    found = read_github_env(github["GITHUB_ENV"])
    assert found["EARLIER"] == "1"
    assert found["CUDA_PATH"] == cudastrap.native(cudastrap.prefix)
    assert "PATH" not in found
    assert github["GITHUB_PATH"].read_text() == f"/earlier\n{cudastrap.native(cudastrap.prefix / 'bin')}\n"


@pytest.mark.linux
def test_a_line_break_cannot_add_a_variable_on_github(cudastrap, github):
    cudastrap.install("cudart", "--cuda", "12")
    cudastrap("env", "--shell", "github", env=github | {"LD_LIBRARY_PATH": "/x\nEXTRA=1"})
    found = read_github_env(github["GITHUB_ENV"])
    assert found["LD_LIBRARY_PATH"] == f"{cudastrap.prefix}/lib:/x\nEXTRA=1"
    assert "EXTRA" not in found

    prefix = cudastrap.prefix.rename(cudastrap.cwd / "a\nb")
    assert (
        "no way to spell"
        in cudastrap("env", "--shell=github", "--prefix", prefix, env=github, status=1).stderr
    )
    assert read_github_env(github["GITHUB_ENV"]) == found


@on_linux
@pytest.mark.parametrize("tool", MODULE_COMMANDS)
@pytest.mark.parametrize("name", ["plain", "a space", AWKWARD])
@pytest.mark.parametrize("options", [(), ("--build",)])
def test_a_modulefile_loads_and_unloads(cudastrap, tool, name, options):
    if not shutil.which(MODULE_COMMANDS[tool]):
        pytest.skip(f"{tool} is not installed")
    if tool == "lmod":
        name = name.replace('"', "").replace("\\", "")  # it cannot read these in a search path
    options = ("--prefix", cudastrap.cwd / name, *options)
    cudastrap.install("nvcc", "--cuda", "13", *options[:2])
    module = cudastrap.cwd / "modules/cuda/13"
    module.parent.mkdir(parents=True)
    module.write_text(cudastrap("env", "--shell", "modulefile", *options).stdout)

    steps = [f'eval "$({MODULE_COMMANDS[tool]} bash {verb} cuda/13)"' for verb in ("load", "unload")]
    env = {"MODULEPATH": module.parent.parent, "XLA_FLAGS": "--mine", "LDFLAGS": "-Xlinker --mine"}
    before, loaded, after = SHELLS["bash"].run(cudastrap, *steps, env=env)
    wanted = cudastrap.json("env", *options)
    for variable, value in wanted["set"].items():
        # What was guessed for this machine must not reach a file that other machines read.
        assert loaded.get(variable) == (None if variable.endswith(("ARCH_LIST", "_GPUS")) else value)
    for variable, folders in wanted["prepend"].items():
        assert loaded[variable].split(":")[: len(folders)] == folders
    for variable, flags in wanted["flags"].items():
        own = before.get(variable, "")
        assert loaded.get(variable, "").split() == (f"{flags} {own}" if '"' not in flags else own).split()
    for variable in wanted["set"] | wanted["prepend"] | wanted["flags"]:
        assert after.get(variable) == before.get(variable)
