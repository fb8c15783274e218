"""CUDA 13 on a frozen driver, through a stand-in for NVIDIA's forward-compatibility driver."""

import json
import shutil
import sys

import pytest
from support import Library, compile_c, component, give_driver
from support.applications import place, unpack
from support.server import Reply
from support.shells import MODULE_COMMANDS, NO_TELEMETRY
from support.standins import standin_source

from redist_archives import Archive, Symlink

pytestmark = [pytest.mark.linux, pytest.mark.native]

# Each package, with the list that names it and the CUDA that it is of.
PACKAGES = {
    "595.45.04": ("cuda", "13.2.0", "13.2"),
    "610.43.02": ("cuda", "13.3.0", "13.3"),
    "620.70.06": ("nvidia-driver", "620.70.06", "13.5"),
}
# It knows a newer CUDA than the machine's own, and COMPAT_FAULTS holds its faults.
DRIVER = (
    standin_source("cuda")
    .replace('setting("STANDIN_CUDA", "")', '"13030"')
    .replace("STANDIN_FAULTS", "COMPAT_FAULTS")
)
ASKER = """#include <dlfcn.h>
#include <stdio.h>
int main(void) {
    int version, (*ask)(int *) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDriverGetVersion");
    return ask(&version) || printf("%d\\n", version) < 0;
}"""
OWN, UPDATED, FORWARD = "12020\n", "13050\n", "13030\n"


@pytest.fixture(autouse=True)
def packages(index):
    pages = {}
    for version, (product, label, cuda) in PACKAGES.items():
        members = {
            f"compat/libcuda.so.{version}": Library("libcuda.so.1", DRIVER).build().read_bytes(),
            "compat/libcuda.so.1": Symlink(f"libcuda.so.{version}"),
            "compat/libcuda.so": Symlink("libcuda.so.1"),
            "compat/libnvidia-nvvm.so.4": Library("libnvidia-nvvm.so.4").build().read_bytes(),
            "lib/libcuda.so.1": b"never to be installed",
        }
        archive = Archive(product, "cuda_compat", version, "linux-x86_64", members, f"cuda{cuda}")
        entry = {
            "version": version,
            archive.platform: {archive.variant: {"relative_path": archive.relative_path}},
        }
        folder, name = f"/compute/{product}/redist/", f"redistrib_{label}.json"
        pages[folder + archive.relative_path] = archive.data
        pages[folder + name] = json.dumps({"release_product": product, "cuda_compat": entry}).encode()
        pages[folder] = pages.get(folder, b"") + f"<a href='{name}'></a>".encode()
    index.pages |= {path: Reply(200, data) for path, data in pages.items()}


def machine(cudastrap, version="535.104.05", cuda="12.2", gpu="8.0", name="NVIDIA A100-SXM4-80GB"):
    shutil.rmtree(cudastrap.home / "driver", ignore_errors=True)
    give_driver(cudastrap, [gpu], version, cuda)
    cudastrap.env["STANDIN_NAME"] = name


def update(cudastrap):
    machine(cudastrap, "620.70.06", "13.5")


@pytest.fixture
def served(cudastrap):
    machine(cudastrap)
    cudastrap.install("cudart", "compat")
    return cudastrap


@pytest.mark.parametrize(
    ("host", "offered"),
    [
        ({}, True),
        ({"gpu": "8.9", "name": "NVIDIA L4"}, True),
        ({"gpu": "8.9", "name": "NVIDIA GeForce RTX 4090"}, False),
        ({"gpu": "7.0", "name": "Tesla V100"}, False),
        ({"version": "545.23.08"}, False),
        ({"version": "550.54.15"}, False),
    ],
)
def test_it_is_offered_only_where_it_can_help(cudastrap, host, offered):
    machine(cudastrap, **host)
    assert ("compat'" in cudastrap.refuses("libcudart.so.13")) == offered


def test_naming_it_does_not_help_a_geforce(cudastrap, index):
    machine(cudastrap, gpu="8.9", name="NVIDIA GeForce RTX 4090")
    assert "too old for CUDA 13" in cudastrap.refuses("cudart", "compat")
    assert not index.requested("*.tar.xz")


@pytest.mark.parametrize(("driver", "version"), [("535.104", "610.43.02"), ("580.95", "620.70.06")])
def test_the_newest_package_that_takes_the_kernel_branch_is_chosen(cudastrap, driver, version):
    cudastrap.install("cudart", "compat", "--driver", driver, "--gpu", "9.0")
    assert cudastrap.installed()["compat"] == version
    assert not list(cudastrap.prefix.glob("lib/libcuda.so*"))


def test_a_branch_that_the_source_has_no_package_for_is_refused(cudastrap):
    assert "does not run over driver 550" in cudastrap.refuses("cudart", "compat", "--driver=550")


def test_verification_says_which_driver_is_used_and_why(served):
    output = served("verify", "--level=kernel").stdout
    assert "compat 610.43.02 is used here, over driver 535.104.05" in output
    assert "correct on GPU 0" in output
    report = served.json("verify", env={"COMPAT_FAULTS": "cuInit:804"}, status=3)
    assert report["error"]["code"] == "old-driver"
    assert "compat is not used here: this GPU does not take" in report["error"]["message"]
    update(served)
    driver = served.json("verify", env={"COMPAT_FAULTS": "*:crash"})["driver"]
    assert (driver["version"], driver["kernel"], driver["compat"]["used"]) == ("620.70.06", "passed", False)


@pytest.mark.parametrize("way", ["run", "run --build", "sh", "bash", "fish", "pwsh", "env", *MODULE_COMMANDS])
def test_each_machine_that_shares_the_prefix_gets_the_right_driver(served, way):
    asker = compile_c("asker", ASKER)
    program = shutil.which(MODULE_COMMANDS.get(way, way))
    if way in ("pwsh", *MODULE_COMMANDS) and not program:
        pytest.skip(f"{way} is not installed")
    served.env |= NO_TELEMETRY | {"MODULEPATH": served.cwd / "modules"}
    (served.cwd / "modules").mkdir()
    (served.cwd / "modules/cuda").write_text(served("env", "--shell=modulefile").stdout)
    launcher = {
        **{tool: ["sh", "-ec", f'eval "$({program} sh load cuda)"; exec "$0"'] for tool in MODULE_COMMANDS},
        "pwsh": [program, "-NoProfile", "-Command", ". .cuda/Activate.ps1;"],
        "sh": ["sh", "-ec", '. .cuda/activate; exec "$0"'],
        "bash": ["bash", "-euc", '. .cuda/activate; exec "$0"'],
        "fish": ["fish", "-c", "source .cuda/activate.fish; exec $argv"],
        "env": ["sh", "-ec", served("env").stdout + 'exec "$0"'],
    }.get(way, served.command(*way.split()))
    assert served.execute([*launcher, asker]).stdout == FORWARD
    assert served.execute([*launcher, asker], env={"COMPAT_FAULTS": "cuInit:crash"}).stdout == OWN
    update(served)
    # A job inherits the variables of the machine on which it was submitted.
    served.env["LD_LIBRARY_PATH"] = f"{served.prefix}/compat:{served.env['LD_LIBRARY_PATH']}"
    served.env["CUDASTRAP_ACTIVE"] = served.prefix
    assert served.execute([*launcher, asker]).stdout == UPDATED


def test_doctor_finds_no_fault_in_an_activated_shell(served):
    report = json.loads(served("run", served.executable, "doctor", "--json").stdout)
    assert report["driver"]["version"] == "610.43.02"
    assert "correct on GPU 0" in served("run", served.executable, "verify").stdout


def test_doctor_leads_to_it_with_a_command_that_works(cudastrap):
    machine(cudastrap)
    app = compile_c(
        "asker", ASKER.replace("    int version", '    dlopen("libcudart.so.13", RTLD_NOW);\n    int version')
    )
    cudastrap.install("cudart", "--cuda=13", "--driver=580")
    cudastrap.env["LD_LIBRARY_PATH"] = f"{cudastrap.prefix}/lib:{cudastrap.env['LD_LIBRARY_PATH']}"
    cudastrap.env["PATH"] = f"{cudastrap.executable.parent}:{cudastrap.env['PATH']}"
    (fix,) = {
        each["fix"] for each in cudastrap.json("doctor", status=1)["findings"] if each["id"] == "old-driver"
    }
    assert cudastrap.execute(["sh", "-c", f'{fix} && "$0"', app]).stdout.endswith(FORWARD)


@pytest.mark.parametrize(
    ("driver", "gpu", "verdict"), [("535", "8.0", "ok"), ("535", "8.9", "unknown"), ("580", "8.9", "ok")]
)
def test_a_stated_machine_that_may_be_a_geforce_gets_no_all_clear(served, driver, gpu, verdict):
    place(Library("libengine.so", links=(Library("libcudart.so.13"),)), served.cwd / "app", served.platform)
    report = served.json("verify", "--level=none", "--for=app", "--driver", driver, "--gpu", gpu)[
        "application"
    ]
    assert report["verdict"] == verdict
    assert ("takes compat" in str(report["unchecked"])) == (driver == "535")


def test_a_bundle_says_that_it_does_without(served):
    result = served("bundle", "--output=out")
    assert "warning: leaving out compat" in result.stderr
    assert "needs driver 580" in result.stdout
    assert "cannot hold 'compat'" in served("bundle", "cudart", "compat", "--output=named", status=1).stderr


def test_a_bundle_on_an_old_driver_is_not_told_to_install_it(served):
    served("bundle", "--output=out")
    hint = served.json("verify", "--prefix=out", status=3)["error"]["hint"]
    assert hint.startswith("update the driver, or make the bundle again: ")
    assert "--cuda 12" in hint


def test_a_gpu_that_it_has_dropped_keeps_its_own_driver(served):
    machine(served, gpu="7.0", name="Tesla V100")
    assert served("run", compile_c("asker", ASKER)).stdout == OWN
    assert "not used here: Tesla V100 (7.0) is too old" in served("verify", status=3).stderr


def test_a_copy_without_links_serves_a_machine_without_cudastrap(served):
    shutil.copytree(served.prefix, served.cwd / "copy")
    shutil.rmtree(served.prefix)
    script = '! command -v cudastrap && . copy/activate && exec "$0"'
    assert served.execute(["bash", "-c", script, compile_c("asker", ASKER)]).stdout == FORWARD


def test_a_package_for_another_branch_is_exchanged_as_verification_advises(cudastrap):
    cudastrap.install("cudart", "compat")  # on a login node, with no driver
    assert cudastrap.installed()["compat"] == "620.70.06"
    machine(cudastrap)
    hint = cudastrap.json("verify", env={"COMPAT_FAULTS": "cuInit:803"}, status=3)["error"]["hint"]
    assert "'cudastrap install --upgrade compat'" in hint
    cudastrap.install("--upgrade", "compat")
    assert cudastrap.installed()["compat"] == "610.43.02"


@pytest.mark.parametrize("form", ["downloaded", "loose"])
def test_it_installs_from_a_folder(cudastrap, index, form):
    machine(cudastrap)
    cudastrap("lock", "cudart", "compat", "--driver=535")
    cudastrap("download", "--locked", "cuda.lock", "--output", "files")
    if form == "loose":
        (cudastrap.cwd / "loose").mkdir()
        for path in [*cudastrap.cwd.glob("files/**/*.whl"), *cudastrap.cwd.glob("files/**/*.xz")]:
            shutil.copy(path, cudastrap.cwd / "loose")
    index.close()
    cudastrap.install(
        "cudart", "compat", "--from", "loose" if form == "loose" else "files", "--cache-dir=new"
    )
    assert cudastrap.installed()["compat"] == "610.43.02"


def test_only_an_answer_for_this_machine_names_the_folder(served):
    folder = str(served.prefix / "compat")
    assert served.json("env")["prepend"]["LD_LIBRARY_PATH"][0] == folder
    assert json.loads((served.prefix / "cudastrap.json").read_text())["prepend"]["LD_LIBRARY_PATH"] == ["lib"]
    update(served)
    assert folder not in served.json("env")["prepend"]["LD_LIBRARY_PATH"]


def test_a_prefix_without_it_never_asks_the_driver_to_run(served):
    served("remove", "compat")
    assert not (served.prefix / "compat").exists()
    assert "choose" not in (served.prefix / "activate").read_text()
    assert served("run", "true", env={"STANDIN_FAULTS": "*:hang"}).stderr == ""
    assert "'cudastrap install compat'" in served("verify", status=3).stderr


def test_a_lock_with_it_suits_old_and_new_drivers(cudastrap):
    cudastrap("lock", "cudart", "compat", "--platform=linux-x86_64", "--driver=535", "--gpu=8.0")
    for driver in ("535.104", "620.70"):
        cudastrap.install("--locked", "cuda.lock", "--prefix", driver, "--driver", driver)
    assert "too old" in cudastrap.refuses("--locked", "cuda.lock", "--driver=550")


@pytest.mark.parametrize("has_wheels", [False, True])
def test_a_python_environment_is_served_through_its_hook(cudastrap, has_wheels):
    machine(cudastrap)
    cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    (site,) = cudastrap.cwd.glob(".venv/lib/*/site-packages")
    place(Library("libengine.so", links=(Library("libcudart.so.13"),)), site / "engine", cudastrap.platform)
    if has_wheels:
        unpack(component("cudart", "13.0.2"), site)
    assert "compat'" in cudastrap("install", "--for", ".venv", status=None).stderr
    assert cudastrap.json("install", "--for", ".venv", "compat")["application"]["verdict"] == "ok"
    assert cudastrap.json("doctor", ".venv")["verdict"] == "ok"

    ask = "from ctypes import *; v = c_int(); CDLL('libcuda.so.1').cuDriverGetVersion(byref(v))"
    ask += "; print(v.value)"
    names = "; [CDLL(name) for name in ('libcuda.so', 'libnvidia-nvvm.so.4')]"
    assert cudastrap.execute([".venv/bin/python", "-c", ask + names]).stdout == FORWARD
    for command, version in [
        ([".venv/bin/python", "-c", ask], "610.43.02"),
        ([compile_c("asker", ASKER)], "535.104.05"),
    ]:
        assert (
            json.loads(cudastrap("doctor", "--json", "--", *command).stdout)["driver"]["version"] == version
        )
    cudastrap.env["COMPAT_FAULTS"] = "cuInit:803"
    assert cudastrap.execute([".venv/bin/python", "-c", ask]).stdout == OWN
    report = cudastrap.json("doctor", ".venv", status=1)
    assert report["verdict"] == "fault"
    assert "error 803" in report["driver"]["compat"]["detail"]
    assert cudastrap.json("verify", status=3)["application"]["verdict"] == "fault"
    del cudastrap.env["COMPAT_FAULTS"]
    update(cudastrap)
    assert cudastrap.execute([".venv/bin/python", "-c", ask]).stdout == UPDATED
