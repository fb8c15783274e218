"""One `install` makes a Python project find its CUDA. Under Wine the Python is CPython for Windows."""

import json
import os
import re
import shlex
import shutil
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest
from support import Library, Wheel, compile_c, component, snapshot
from support.applications import opening, place, unpack
from support.dist import from_conda_forge
from support.nvidia import library_names

OLD, NEW = "12.9.1", "13.0.2"
MACHINE = ("--driver", "580.95", "--gpu", "8.9")
READY = "ready: start the Python of .venv in any way you like"


class Project:
    def __init__(self, cudastrap):
        self.cudastrap, self.platform = cudastrap, cudastrap.platform
        self.folder, self.root = cudastrap.cwd, cudastrap.cwd / ".venv"
        self.create()

    def create(self):
        shutil.rmtree(self.root, ignore_errors=True)
        windows = self.platform.windows
        base = from_conda_forge("python=3.12", "win-64") / "python.exe" if windows else sys.executable
        self.cudastrap.execute([*self.cudastrap.runner, base, "-m", "venv", "--without-pip", ".venv"])
        self.site = next(self.root.glob("Lib/site-packages" if windows else "lib/*/site-packages"))
        self.python = self.root / ("Scripts/python.exe" if windows else "bin/python")

    def cublas(self, cuda):
        return library_names("cublas", cuda, self.platform)[0]

    def add(self, package, cuda=OLD, code=""):
        """A package whose compiled code opens cuBLAS."""
        name = "engine.dll" if self.platform.windows else "libengine.so"
        place(Library(name, opening(self.cublas(cuda))), self.site / package, self.platform)
        (self.site / package / "__init__.py").write_text(code)

    def add_wheel(self, name, cuda):
        unpack(component(name, cuda, self.platform), self.site)

    def loads(self, cuda, *before):
        program = ["-c", f"import ctypes; ctypes.CDLL('{self.cublas(cuda)}')"]
        start = (
            self.cudastrap.command(*before, self.python) if before else [*self.cudastrap.runner, self.python]
        )
        return self.cudastrap.execute([*start, *program], status=None).returncode == 0

    @property
    def hook(self):
        path = self.site / "cudastrap-hook.pth"
        return path.read_text() if path.exists() else None

    def sources(self, report):
        """The folder from which its own Python loaded each library."""
        return {
            row["name"]: self.cudastrap.local(row["path"]).parent
            for row in report["application"]["libraries"]
            if row["loaded"]
        }


@pytest.fixture
def project(cudastrap):
    if cudastrap.runner and not cudastrap.platform.windows:
        pytest.skip("there is no Python for the emulated machine")
    return Project(cudastrap)


def fixes(report):
    return {finding["id"]: finding["fix"] for finding in report["findings"]}


def test_install_alone_serves_hooks_and_proves_the_environment(cudastrap, project, platform):
    project.add("app")
    assert not project.loads(OLD)
    result = cudastrap("install", *MACHINE)
    assert "installing what .venv needs" in result.stderr
    assert "hooked .venv" in result.stdout
    assert result.stdout.splitlines()[-1] == READY
    assert set(cudastrap.installed()) == {"cublas"}
    assert project.loads(OLD)
    for command in ("install", "verify"):
        sources = project.sources(cudastrap.json(command))
        assert sources[project.cublas(OLD)] == cudastrap.prefix / platform.library_folder


def test_an_environment_without_cuda_gets_the_required_set_and_no_hook(cudastrap, project):
    assert "installing the required set" in cudastrap.install().stderr
    assert {"cudart", "nvrtc", "cublas"} <= set(cudastrap.installed())
    assert not project.hook


def test_a_lock_comes_first_and_the_environment_is_hooked_too(cudastrap, project):
    project.add("app")
    cudastrap("lock", "cublas", "curand", "--cuda", OLD)
    result = cudastrap("install", *MACHINE)
    assert "installing what cuda.lock locks" in result.stderr
    assert result.stdout.splitlines()[-1] == READY
    assert set(cudastrap.installed()) == {"cublas", "curand"}
    project.create()
    project.add("app")
    cudastrap("verify", status=3)
    cudastrap.install()
    assert project.loads(OLD)


@pytest.mark.linux
def test_a_lock_for_building_leaves_the_environment_alone(cudastrap, project):
    project.add("app", NEW)
    cudastrap("lock", "--build-only", "cublas", "--cuda", NEW)
    before = snapshot(project.root)
    cudastrap.install()
    assert snapshot(project.root) == before
    assert "application" not in cudastrap.json("verify", "--level=none")


def test_pips_own_wheels_need_only_the_hook(cudastrap, project, index):
    project.add("app")
    project.add_wheel("cublas", OLD)
    assert (
        fixes(cudastrap.json("doctor", ".venv", status=1))["missing-library"]
        == "cudastrap install --for=.venv"
    )
    assert "would hook .venv" in cudastrap("install", "--dry-run").stdout
    assert not project.hook
    assert cudastrap("install", *MACHINE).stdout.splitlines()[-1] == READY
    assert not cudastrap.prefix.exists()
    assert not index.requested("*")
    assert project.loads(OLD)
    assert project.site in project.sources(cudastrap.json("verify"))[project.cublas(OLD)].parents
    assert "missing-library" not in fixes(cudastrap.json("doctor", ".venv", *MACHINE))


@pytest.mark.parametrize("carried", [False, True])
def test_no_hook_is_remembered_until_the_environment_is_named_again(cudastrap, project, carried):
    project.add("app")
    if carried:
        project.add_wheel("cublas", OLD)
    before = snapshot(project.root)
    cudastrap.install("--dry-run")
    cudastrap.install("--no-hook")
    cudastrap.install()
    assert snapshot(project.root) == before
    if not carried:
        assert "through 'cudastrap run'" in cudastrap("install").stdout.splitlines()[-1]
        assert cudastrap.json("verify")["application"]["verdict"] == "unknown"
    cudastrap.install("--for", ".venv")
    assert project.loads(OLD)


@pytest.mark.linux
@pytest.mark.parametrize("kind", ["conda's base", "another user's", "Windows"])
def test_what_is_not_ours_is_neither_hooked_nor_started(cudastrap, project, kind):
    project.add("app", code="open(__file__ + '.imported', 'w').close()")
    if kind == "conda's base":
        (project.root / "conda-meta").mkdir()
        (project.root / "condabin").mkdir()
    elif kind == "Windows":
        (project.root / "Lib/site-packages").mkdir(parents=True)
    elif os.geteuid() == 0:
        os.chown(project.site, 65534, 65534)
    else:
        pytest.skip("only root can give a folder away")
    before = snapshot(project.root)
    assert re.search(f"not hooking: .*{kind}", cudastrap("install", "--for", ".venv", "cublas").stderr)
    assert snapshot(project.root) == before


def test_a_recreated_environment_is_a_fault_until_install_hooks_it_again(cudastrap, project):
    project.add("app")
    cudastrap.install()
    project.create()
    project.add("app")
    for report in (
        cudastrap.json("verify", status=3)["application"],
        cudastrap.json("doctor", ".venv", status=1),
    ):
        assert (
            fixes(report)["not-hooked"] == fixes(report)["missing-library"] == "cudastrap install --for=.venv"
        )
    assert "hooked .venv" in cudastrap("install").stdout
    assert project.loads(OLD)


def test_the_hook_is_followed_from_another_folder(cudastrap, project, platform):
    project.add("app")
    cudastrap.install("--for", ".venv", "--prefix", "kept")
    cudastrap.cwd = cudastrap.home
    expected = project.folder / "kept" / platform.library_folder
    for command in ("verify", "install"):
        assert (
            project.sources(cudastrap.json(command, "--for", project.root))[project.cublas(OLD)] == expected
        )
    assert cudastrap.json("doctor", project.root, *MACHINE)["verdict"] == "ok"
    assert not (cudastrap.home / ".cuda").exists()
    shutil.rmtree(project.folder / "kept")
    assert "stale-hook" in fixes(cudastrap.json("doctor", project.root, status=1))


def test_verify_none_runs_nothing_of_the_environment(cudastrap, project):
    mark = cudastrap.home / "imported"
    project.add("app", code=f"open({cudastrap.native(mark)!r}, 'w').close()")
    cudastrap.install()
    cudastrap("verify", "--level", "none")
    cudastrap("doctor", ".venv", status=None)
    assert project.hook
    assert not mark.exists()
    cudastrap("verify")
    assert mark.exists()


def test_what_only_python_shows_joins_the_findings(cudastrap, project):
    project.add("app", code="import absent")
    report = cudastrap.json("install", *MACHINE)["application"]
    assert report["verdict"] == "unknown"
    assert {"what": "importing app", "why": "No module named 'absent'"} in report["unchecked"]

    project.add("app")
    (project.site / "a-switch.pth").write_text("import os; os.environ['CUDASTRAP_HOOK'] = 'off'\n")
    result = cudastrap("install", status=3)
    assert f"the Python of '.venv' cannot load {project.cublas(OLD)}" in result.stderr
    assert "ready" not in result.stdout


@pytest.mark.linux
@pytest.mark.parametrize("host", ["library", "program"])
def test_a_symbol_that_nothing_defines_is_no_all_clear(cudastrap, project, platform, host):
    project.add("app")
    source = opening(project.cublas(OLD)) + "int host_call(void), (*call)(void) = host_call;"
    place(Library("libplugin.so", source), project.site / "app", platform)
    report = cudastrap.json("install", *MACHINE)["application"]
    assert report["verdict"] == "unknown"
    assert report["unchecked"][-1]["why"].endswith("libplugin.so: undefined symbol: host_call")

    source = "int host_call(void) { return 0; }"
    if host == "program":
        shutil.copy(
            compile_c("host", source + "int main(void) { return 0; }", "-rdynamic"), project.site / "app"
        )
    else:
        place(Library("libhost.so", source), project.site / "host", platform)
    assert cudastrap.json("verify", *MACHINE)["application"]["verdict"] == "ok"


@pytest.mark.linux
@pytest.mark.parametrize("user", ["plug-in", "its library"])
@pytest.mark.parametrize("absent", ["one_call", "other_call"])
def test_every_symbol_of_a_plug_in_counts_though_the_loader_names_only_one(
    cudastrap, project, platform, user, absent
):
    def using(*names):
        return "".join(f"int {name}(void), (*to_{name})(void) = {name};" for name in names)

    def host(*names):
        source = "".join(f"int {name}(void) {{ return 0; }}" for name in names)
        place(Library("libhost.so", source), project.site / "host", platform)

    project.add("app")
    calls = {"one_call", "other_call"}
    own = using("Py_IsInitialized", "one_call", *["other_call"] * (user == "plug-in"))
    helper = Library("libhelper.so", using("other_call") * (user == "its library") + "int helps;")
    plug_in = Library("libplugin.so", opening(project.cublas(OLD)) + own, (helper,), ("-Wl,-rpath,$ORIGIN",))
    for library in helper, plug_in:
        place(library, project.site / "app", platform)
    host(*calls - {absent})
    report = cudastrap.json("install", *MACHINE)["application"]
    assert report["verdict"] == "unknown"
    assert report["unchecked"][-1]["why"].endswith(absent)
    host(*sorted(calls))
    assert cudastrap.json("verify", *MACHINE)["application"]["verdict"] == "ok"


@pytest.mark.linux
def test_a_missing_driver_does_not_hide_a_missing_symbol(cudastrap, project, platform):
    project.add("app")
    plain = {"LD_AUDIT": None}  # which would change the loader's words for a missing file
    driver = Library("libcuda.so.1", "int cuInit(void) { return 0; }")
    source = "int cuInit(void), _Z4growv(void), (*calls[])(void) = {cuInit, _Z4growv};"
    plug_in = Library("libplugin.so", opening(project.cublas(OLD)) + source, (driver,))
    place(plug_in, project.site / "app", platform)
    report = cudastrap.json("install", *MACHINE, env=plain)["application"]
    assert report["verdict"] == "unknown"
    assert report["unchecked"][-1]["why"].endswith("_Z4growv")
    place(Library("libhost.so", "int _Z4growv(void) { return 0; }"), project.site / "host", platform)
    assert cudastrap.json("verify", *MACHINE, env=plain)["application"]["verdict"] == "ok"


@pytest.mark.linux
def test_a_library_of_a_required_package_is_loaded_before_the_file_that_links_it(
    cudastrap, project, platform
):
    def add(name, path, library, *requires):
        unpack(
            Wheel(name, "1.0", {f"{path}/{library.name}": library}, platform, requires=requires), project.site
        )

    project.add("app")
    logger = Library("liblogger.so")
    host = Library("librmm.so", "int allocate(void) { return 0; }", (logger,))
    source = opening(project.cublas(OLD)) + "int allocate(void), (*call)(void) = allocate;"
    frames = Library("libframes.so", source, (host, logger))
    add("logger", "logger/lib64", logger)
    add("librmm", "librmm/lib64", host, "logger")
    add("app", "app", frames)
    assert cudastrap.json("install", *MACHINE)["application"]["verdict"] == "unknown"
    add("app", "app", frames, "librmm")
    assert cudastrap.json("verify", *MACHINE)["application"]["verdict"] == "ok"
    place(Library(host.name), project.site / "librmm/lib64", platform)
    report = cudastrap.json("verify", *MACHINE)["application"]
    assert report["verdict"] == "unknown"
    assert report["unchecked"][-1]["why"].endswith("undefined symbol: allocate")


@pytest.mark.linux
def test_an_extension_for_another_python_counts_only_if_this_one_has_none(cudastrap, project, platform):
    project.add("app")
    source = opening(project.cublas(OLD))
    newer = source + "int Py_Newer(void), (*call)(void) = Py_Newer;"
    place(Library("impl.cpython-399t-x86_64-linux-gnu.so", newer), project.site / "app", platform)
    assert cudastrap.json("install", *MACHINE)["application"]["verdict"] == "unknown"
    place(Library("impl" + EXTENSION_SUFFIXES[0], source), project.site / "app", platform)
    assert cudastrap.json("verify", *MACHINE)["application"]["verdict"] == "ok"


@pytest.mark.parametrize("change", [("remove", "cublas"), ("install", "--replace", "curand", "--cuda", NEW)])
def test_a_prefix_that_no_longer_serves_leaves_the_hook(cudastrap, project, change):
    project.add("app")
    cudastrap.install()
    assert ".cuda" in project.hook
    assert "the hook of .venv no longer leads to .cuda" in cudastrap(*change).stderr
    assert ".cuda" not in project.hook


def test_two_majors_are_served_by_every_command(cudastrap, project, platform):
    project.add("old", OLD)
    project.add("new", NEW)
    inner = cudastrap.prefix / "cuda-12"
    sources = project.sources(cudastrap.json("install", *MACHINE))
    assert sources[project.cublas(NEW)] == cudastrap.prefix / platform.library_folder
    assert sources[project.cublas(OLD)] == inner / platform.library_folder
    assert not cudastrap.json("verify")["application"]["findings"]
    assert [each["cuda"] for each in cudastrap.json("list")["inner"]] == [OLD]

    (inner / platform.library_folder / project.cublas(OLD)).unlink()
    cudastrap("verify", status=3)
    assert "repaired 1 file in .cuda/cuda-12" in cudastrap("install").stdout

    if not platform.windows:  # where ctypes does not search PATH
        cudastrap("hook", "--remove", ".venv")
        assert not project.loads(OLD)
        assert project.loads(OLD, "run", "--")
        assert project.loads(NEW, "run", "--")

    shutil.rmtree(project.site / "old")
    assert "removed 1 component in .cuda/cuda-12" in cudastrap.install().stdout
    assert "cuda-12" not in project.hook
    assert "inner" not in cudastrap.json("list")


def test_a_major_that_comes_later_goes_inside_and_is_upgraded(cudastrap, project):
    project.add("new", NEW)
    cudastrap.install()
    project.add("old", OLD)
    cudastrap.install("--prefix", ".cuda/cuda-12", "--for", ".venv", "--cuda", "12.4")
    cudastrap.install()
    assert cudastrap.json("list")["inner"][0]["cuda"].startswith("12.4")
    cudastrap.install("--prefix", ".cuda/cuda-12", "--cuda", "12")
    assert cudastrap.json("list")["inner"][0]["cuda"].startswith("12.4")
    cudastrap.install("--upgrade")
    assert cudastrap.json("list")["inner"][0]["cuda"] == OLD
    assert project.loads(OLD)
    assert project.loads(NEW)


def test_a_lock_says_what_it_leaves_out_and_how_to_get_it(cudastrap, project):
    project.add("old", OLD)
    project.add("new", NEW)
    assert (
        "once with --cuda 13 and once with --cuda 12" in cudastrap("lock", "--for", ".venv", status=1).stderr
    )
    cudastrap.install()
    advice = re.search("leaves out CUDA 12.9.1 .*: cudastrap (.*)", cudastrap("lock").stderr)[1]
    cudastrap(*shlex.split(advice))
    shutil.rmtree(cudastrap.prefix)
    cudastrap("install", status=3)
    cudastrap.install("--locked", "cuda-12.lock", "--prefix", ".cuda/cuda-12")
    cudastrap("install")
    assert project.loads(OLD)
    assert "leaves out CUDA 12.9.1" in cudastrap("bundle", "--output", "dist").stderr


def test_nvcc_follows_the_carried_toolkit_from_then_on(cudastrap, project):
    project.add("old", OLD)
    project.add("torch", NEW)
    project.add_wheel("cublas", NEW)
    cudastrap.install()
    assert cudastrap.json("list")["cuda"] == OLD
    for arguments in (("--for", ".venv", "nvcc"), (), ("--for", ".venv")):
        cudastrap.install(*arguments)
        listed = cudastrap.json("list")
        assert (listed["cuda"], listed["inner"][0]["cuda"]) == (NEW, OLD)
        assert "nvcc" in cudastrap.installed()
    assert project.loads(OLD)


@pytest.mark.linux
@pytest.mark.native
def test_the_commands_for_a_requirements_file_work(cudastrap):
    engine = Library("libengine.so", opening("libcublas.so.12"))
    wheel = Wheel("app", "1.0", {"app/__init__.py": b"", "app/libengine.so": engine}, tag="py3-none-any")
    (cudastrap.cwd / wheel.name).write_bytes(wheel.data)
    (cudastrap.cwd / "requirements.txt").write_text(f"--no-index\n./{wheel.name}\n")
    commands = cudastrap.refuses("--for", "requirements.txt").split("their environment: ")[1]
    path = os.pathsep.join(
        [str(cudastrap.executable.parent), str(Path(sys.executable).parent), "/usr/bin:/bin"]
    )
    result = cudastrap.execute(["sh", "-ec", commands], env={"PATH": path})
    assert "start the Python of .venv in any way you like" in result.stdout
    assert json.loads(cudastrap("verify", "--json").stdout)["application"]["hooked"]
