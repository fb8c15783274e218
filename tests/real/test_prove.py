"""The proof in an environment's own Python, and the hook, with stand-ins for NVIDIA's libraries.
hook_report.c calls the library. Under Wine the Python is CPython for Windows."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, Library
from support.dist import from_conda_forge
from support.nvidia import library_names

ON_LOAD = (
    "#include <stdlib.h>\n#include <unistd.h>\n__attribute__((constructor)) static void start(void) { %s }"
)


@pytest.fixture
def index(serve, stock_wheels):
    return serve(stock_wheels)


class Project:
    def __init__(self, cudastrap, platform):
        self.cudastrap, self.platform, self.root = cudastrap, platform, cudastrap.cwd / ".venv"
        base = (
            from_conda_forge("python=3.12", "win-64") / "python.exe" if platform.windows else sys.executable
        )
        cudastrap.execute([*cudastrap.runner, base, "-m", "venv", "--without-pip", ".venv"])
        self.site = next(self.root.glob("Lib/site-packages" if platform.windows else "lib/*/site-packages"))
        self.cublas = library_names("cublas", "12.9.1", platform)[0]
        self.driver = "nvcuda.dll" if platform.windows else "libcuda.so.1"
        self.program = cudastrap.executable.parent / "real" / ("hook_report" + cudastrap.executable.suffix)

    def add(self, package, name="engine", code="", **details):
        """Returns the path of a new library in a package whose __init__.py is `code`."""
        library = Library(f"{name}.dll" if self.platform.windows else f"lib{name}.so", **details)
        (self.site / package).mkdir(parents=True, exist_ok=True)
        (self.site / package / "__init__.py").write_text(code)
        shutil.copy(library.build(self.platform), self.site / package)
        return (self.site / package / library.name).relative_to(self.cudastrap.cwd)

    def report(self, *files, seconds=60, before=(), **options):
        program = self.cudastrap.native(self.program) if before else self.program
        start = self.cudastrap.command(*before) if before else self.cudastrap.runner
        command = [*start, program, self.root.name, str(seconds), *map(str, files)]
        return json.loads(self.cudastrap.execute(command, **options).stdout)

    def source(self, result):
        assert result[0] == "loaded", result
        return self.cudastrap.local(result[1]).parent


@pytest.fixture(scope="module", autouse=True)
def _program(platform):
    target = "hook-report-windows" if platform.windows else "build/real/hook_report"
    subprocess.run(["make", "-s", target], cwd=ROOT, check=True)


@pytest.fixture
def project(cudastrap, platform):
    return Project(cudastrap, platform)


def test_a_prefix_counts_through_the_hook_and_not_through_activation(cudastrap, project, platform):
    cudastrap.install("cublas", "--cuda", "12.9.1")
    name = project.cublas
    files = [
        f"{project.add('links', links=(Library(name),))}=+{name}",
        f"""{project.add("opens", source=f'const char *name = "{name}";')}={name}""",
        f"@json={name}",
    ]
    for file in project.report(*files, before=("run", "--"))["files"]:
        assert file[name][0] == "failed"
    cudastrap("hook", ".venv")
    for file in project.report(*files, env={"CUDASTRAP_HOOK": "off"})["files"]:
        assert project.source(file[name]) == cudastrap.prefix / platform.library_folder


def test_wheels_and_two_prefixes_are_served_together(cudastrap, project, platform):
    folder = project.site / ("nvidia/cu13/bin/x86_64" if platform.windows else "nvidia/cu13/lib")
    folder.mkdir(parents=True)
    cufft = library_names("cufft", "13.0.2", platform)[0]
    shutil.copy(Library(cufft).build(platform), folder)
    expected = {cufft: folder}

    def check():
        engine = project.add("app", source=f"const char *names[] = {{{json.dumps([*expected])[1:-1]}}};")
        for start in (engine, "@app"):
            [file] = project.report(f"{start}={','.join(expected)}")["files"]
            assert {name: project.source(file[name]) for name in expected} == expected

    cudastrap("hook", ".venv")
    check()
    for cuda in ("12.9.1", "13.0.2"):
        cudastrap.install("cublas", "--cuda", cuda, "--prefix", cuda)
        cudastrap("hook", ".venv", "--prefix", cuda)
        expected[library_names("cublas", cuda, platform)[0]] = cudastrap.cwd / cuda / platform.library_folder
    check()


def test_a_package_is_imported_first_and_never_from_the_current_folder(cudastrap, project, platform):
    hidden = cudastrap.home / project.cublas
    shutil.copy(Library(hidden.name).build(platform), hidden)
    code = f"import ctypes; ctypes.CDLL({cudastrap.native(hidden)!r})"
    engine = project.add("space/app", code=code, links=(Library(hidden.name),))
    for name in ("ctypes.py", "space.py"):
        (cudastrap.cwd / name).write_text("raise SystemExit(7)")
    [file] = project.report(f"{engine}=+{hidden.name}", env={"PYTHONPATH": "."})["files"]
    assert (file["package"], file["file"][0]) == ("space.app", "loaded")
    assert project.source(file[hidden.name]) == cudastrap.home


def test_a_missing_driver_is_told_from_a_missing_library(project):
    driven = project.add("a", links=(Library(project.driver),))
    lacking = project.add("b", links=(Library(project.cublas),), code="import absent")
    first, second = project.report(f"{driven}={project.driver},{project.cublas}", lacking)["files"]
    assert [first[key][0] for key in ("file", project.driver, project.cublas)] == [
        "no driver",
        "no driver",
        "failed",
    ]
    assert (second["file"][0], second["import"]) == ("failed", ["failed", "No module named 'absent'"])


def test_a_crash_or_a_hang_hides_no_other_result(project):
    files = [
        project.add("a", code="import os; os.abort()"),
        project.add("b", "bad", source=ON_LOAD % "_exit(3);"),
        project.add("b", "good"),
        project.add("c", source=ON_LOAD % "sleep(100);"),
        project.add("d"),
    ]
    results = [file["file"] for file in project.report(*files, seconds=5)["files"]]
    assert [outcome for outcome, _ in results] == ["crashed", "crashed", "loaded", "timed out", "loaded"]
    assert results[0][1].startswith("importing a ")


def test_the_hook_of_a_moved_project_is_read_as_python_reads_it(cudastrap, project):
    assert not project.report()["hooked"]
    cudastrap.install("curand", "--prefix", "é b")
    cudastrap("hook", ".venv", "--prefix", "é b")
    cudastrap.cwd = shutil.copytree(cudastrap.cwd, cudastrap.home / "copy", symlinks=True)
    assert [*map(cudastrap.local, project.report()["prefixes"])] == [cudastrap.cwd / "é b"]


@pytest.mark.linux
def test_what_may_be_hooked_by_default(project):
    assert project.report()["refusal"] is None
    (project.root / "conda-meta").mkdir()
    assert project.report()["refusal"] is None
    (project.root / "condabin").mkdir()
    assert "conda's base" in project.report()["refusal"]
    (project.root / "condabin").rmdir()
    if os.geteuid() == 0:
        os.chown(project.site, 65534, 65534)
        assert "another user's" in project.report()["refusal"]
    else:
        project.site.chmod(0o555)
        assert "read-only" in project.report()["refusal"]
    (project.root / "Lib/site-packages").mkdir(parents=True)
    assert "a Python for Windows" in project.report()["refusal"]
