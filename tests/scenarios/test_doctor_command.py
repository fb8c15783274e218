"""doctor -- COMMAND."""

import json
import shutil

import pytest
from support import LINUX, Library, compile_c, give_driver, library_names
from support.applications import place
from support.gpu_code import kernels
from support.watching import opener

CUBLAS, CUBLAS_13 = "libcublas.so.12", "libcublas.so.13"


def linux(test):
    return pytest.mark.linux(pytest.mark.native(test))


@pytest.fixture
def app(cudastrap):
    return opener(cudastrap.cwd / "app", "-Wl,-rpath,$ORIGIN/lib")


def carry(cudastrap, *libraries):
    for library in libraries:
        place(Library(library) if isinstance(library, str) else library, cudastrap.cwd / "lib", LINUX)


def watch(cudastrap, *command, verdict, options=()):
    done = cudastrap("doctor", "--json", *options, "--", *command, status=int(verdict == "fault"))
    report = json.loads(done.stdout)
    assert report["verdict"] == verdict
    return report


def searches(report):
    return [(entry["name"], entry["path"]) for entry in report["libraries"]]


def ids(report):
    return [finding["id"] for finding in report["findings"]]


def unchecked(report):
    return {entry["what"]: entry["why"] for entry in report["unchecked"]}


@linux
@pytest.mark.parametrize("name", [CUBLAS, "libcublas.so"])
def test_a_miss_is_a_fault_and_its_fix_works(cudastrap, app, index, name):
    report = json.loads(cudastrap("doctor", "--json", "--", app, name, status=None).stdout)
    # A toolkit in this machine's cache is hidden from the program, and not from the doctor.
    in_reach = "though there is" in report["findings"][0]["text"]
    assert (ids(report), report["verdict"]) == (["missing-library"], "unknown" if in_reach else "fault")
    assert searches(report) == [(name, None)]
    assert report["libraries"][0]["asked_by"] == str(app)
    assert not index.requested("*")
    assert not cudastrap.prefix.exists()
    env = {"PATH": f"{cudastrap.executable.parent}:{cudastrap.env['PATH']}"}
    fixed = cudastrap.execute(["sh", "-c", report["findings"][0]["fix"]], env=env)
    assert fixed.stdout.endswith(f"{cudastrap.prefix}/lib/{name}\n")


@linux
def test_a_miss_by_path_is_a_fault(cudastrap, app):
    assert ids(watch(cudastrap, app, cudastrap.cwd / CUBLAS, verdict="fault")) == ["missing-library"]


@linux
def test_a_probe_before_a_load_and_one_for_an_add_on_are_no_fault(cudastrap, app):
    carry(cudastrap, CUBLAS)
    report = watch(cudastrap, app, CUBLAS_13, CUBLAS, "libcutensor.so.2", verdict="ok")
    loaded = str(cudastrap.cwd / "lib" / CUBLAS)
    assert searches(report) == [(CUBLAS_13, None), (CUBLAS, loaded), ("libcutensor.so.2", None)]
    assert not report["findings"]
    text = cudastrap("doctor", "--", app, "libcublas.so.11", CUBLAS).stdout
    assert all(words in text for words in (loaded, "app asked for", "missed", "loaded from lib, by"))
    assert "no CUDA found" not in text


@linux
def test_another_major_does_not_excuse_a_file_that_links_the_name(cudastrap, app):
    carry(cudastrap, CUBLAS, Library("engine.so", links=(Library(CUBLAS_13),)))
    assert ids(watch(cudastrap, app, "engine.so", CUBLAS, verdict="fault")) == ["missing-library"]


@linux
def test_a_library_that_lacks_a_symbol_is_a_fault(cudastrap, app):
    versioned = ("-Wl,--default-symver",)
    newer = Library(CUBLAS, "int added(void) { return 1; }", flags=versioned)
    source = "int added(void); int use(void) { return added(); }"
    engine = Library("engine.so", source, (newer,), ("-Wl,-rpath,$ORIGIN",))
    carry(cudastrap, engine, Library(CUBLAS, flags=versioned))
    assert ids(watch(cudastrap, app, "engine.so", verdict="fault")) == ["missing-symbol"]


@linux
def test_no_all_clear_for_a_run_that_showed_too_little(cudastrap, app):
    carry(cudastrap, CUBLAS)
    assert "what it needs of CUDA" in unchecked(watch(cudastrap, app, verdict="unknown"))
    failed = watch(cudastrap, "sh", "-c", f"./app {CUBLAS}; exit 7", verdict="unknown")
    assert (failed["run"]["status"], unchecked(failed)["why the command failed"]) == (
        7,
        "it exited with status 7",
    )
    assert watch(cudastrap, "sh", "-c", f"./app {CUBLAS}; kill $$", verdict="unknown")["run"]["crash"]
    source = "#include <stdlib.h>\nint main(int c, char **v) { return system(v[1]); }"
    static = watch(cudastrap, compile_c("static", source, "-static"), f"./app {CUBLAS}", verdict="unknown")
    assert "could not be watched" in unchecked(static)["what the command loads"]
    no_driver = watch(cudastrap, app, CUBLAS, "libcuda.so.1", verdict="unknown")
    assert "what it would ask for with a driver" in unchecked(no_driver)
    outlived = watch(cudastrap, "sh", "-c", f"./app {CUBLAS}; sleep 2 >&- 2>&- &", verdict="unknown")
    assert "what its children load from now on" in unchecked(outlived)


@linux
def test_what_was_loaded_is_judged_against_the_machine(cudastrap, app):
    carry(cudastrap, CUBLAS, CUBLAS_13, Library("engine.so", kernels("sm_70 sm_86")))
    give_driver(cudastrap, ["8.6"], "535.104.05", "12.2")
    watch(cudastrap, app, "libcuda.so.1", CUBLAS, "engine.so", verdict="ok")
    assert "old-driver" in ids(watch(cudastrap, app, CUBLAS_13, verdict="fault"))
    newer = ("--driver", "580.95", "--gpu", "12.0")
    assert "no-gpu-code" in ids(watch(cudastrap, app, CUBLAS, "engine.so", verdict="fault", options=newer))


@linux
def test_the_commands_words_and_output_are_its_own(cudastrap):
    done = cudastrap("doctor", "--json", "--", "echo", "--help", "~", "https://mirror.example/")
    assert json.loads(done.stdout)["run"]["status"] == 0
    assert done.stderr == "--help ~ https://mirror.example/\n"


def test_a_path_after_the_dashes_says_what_to_do(cudastrap):
    (cudastrap.cwd / "folder").mkdir()
    assert "leave out the '--'" in cudastrap("doctor", "--", "./folder", status=1).stderr
    assert "not both" in cudastrap("doctor", "folder", "--", "app", status=2).stderr
    assert "no command" in cudastrap("doctor", "--", status=2).stderr


def test_an_unknown_verdict_points_to_watching(cudastrap):
    place(
        Library("plain.dll" if cudastrap.platform.windows else "plain.so"),
        cudastrap.cwd / "app",
        cudastrap.platform,
    )
    text = cudastrap("doctor", "app").stdout
    assert "doctor -- COMMAND" in text
    assert "no CUDA found" not in text


@pytest.mark.windows
def test_windows_shows_loads_and_says_that_it_cannot_show_misses(cudastrap):
    platform = cudastrap.platform
    name = library_names("cudart", "12.9.1", platform)[0]
    source = "#include <windows.h>\n#include <stdio.h>\n"
    source += 'int main(int c, char **v) { puts("hello"); return !LoadLibraryA(v[1]); }'
    shutil.copy(compile_c("app.exe", source, platform=platform), cudastrap.cwd)
    place(Library(name), cudastrap.cwd, platform)
    report = watch(cudastrap, "cmd", "/c", "app.exe", name, verdict="unknown")
    (library,) = report["libraries"]
    assert library["path"].endswith(name)
    assert library["asked_by"].endswith("app.exe")
    assert report["run"]["status"] == 0
    assert "libraries that it missed" in unchecked(report)
    old = ("--driver", "472.12")
    assert ids(watch(cudastrap, "./app.exe", name, verdict="fault", options=old)) == ["old-driver"]
    assert "why the command failed" in unchecked(
        watch(cudastrap, "./app.exe", "absent.dll", verdict="unknown")
    )
