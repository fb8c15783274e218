"""`doctor`, against the real loader: what it predicts happens, and its fixes work.

The libraries are of a made-up CUDA 42, so that no CUDA on the test machine can stand in for one of them.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest
from support import ROOT, WINDOWS, Library, compile_c, component, library_names, release, snapshot
from support.standins import give_driver

NAMES = {
    "cudart": ("libcudart.so.42", "cudart64_42.dll"),
    "nvrtc": ("libnvrtc.so.42", "nvrtc64_420_0.dll"),
    "builtins": ("libnvrtc-builtins.so.42.9", "nvrtc-builtins64_429.dll"),
    "cublas": ("libcublas.so.42", "cublas64_42.dll"),
    "cublasLt": ("libcublasLt.so.42", "cublasLt64_42.dll"),
    "cusparse": ("libcusparse.so.42", "cusparse64_42.dll"),
    "nvjitlink": ("libnvJitLink.so.42", "nvJitLink_420_0.dll"),
}


class Machine:
    """Lays out files in the test's folder, and asks doctor about them."""

    def __init__(self, cudastrap):
        self.cudastrap, self.platform, self.root = cudastrap, cudastrap.platform, cudastrap.cwd
        self.variable = "PATH" if self.platform.windows else "LD_LIBRARY_PATH"
        manifest = json.loads((ROOT / "manifests/cuda-12.json").read_text())
        manifest |= {"cuda": 42, "suffix": "-cu42", "driver_branches": {"42.0": "900"}, "gpu_since": {}}
        manifest["components"]["cusparse"]["abi"] = "42"
        self.write("manifests/cuda-42.json", json.dumps(manifest))

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)
        return self.root / path

    def library(self, stem, *links, **options):
        return Library(NAMES[stem][self.platform.windows], links=links, **options)

    def put(self, root, *libraries):
        """Puts libraries in the library folder of `root`, which it returns."""
        folder = self.root / root / self.platform.library_folder
        folder.mkdir(parents=True, exist_ok=True)
        for library in libraries:
            shutil.copy(library.build(self.platform), folder)
        return folder

    def toolkit(self, root, minor, *libraries):
        self.write(f"{root}/include/cuda_runtime_api.h", f"#define CUDART_VERSION  420{minor}0\r\n")
        return self.put(root, *libraries)

    def cudnn(self, root, minor, *extra):
        macros = {"MAJOR": 9, "MINOR": minor, "PATCHLEVEL": 0}
        self.write(
            f"{root}/include/cudnn_version.h", "".join(f"#define CUDNN_{k} {v}\n" for k, v in macros.items())
        )
        return self.put(root, *map(Library, library_names("cudnn", "12", self.platform)), *extra)

    @property
    def site(self):
        return (
            self.root / (".venv/Lib" if self.platform.windows else ".venv/lib/python3.12") / "site-packages"
        )

    def wheel(self, project, version, *libraries):
        folder = self.put(self.site / "nvidia" / project, *libraries)
        record = "".join(f"{path.relative_to(self.site)},,\n" for path in folder.iterdir())
        self.write(self.site / f"nvidia_{project}_cu42-{version}.dist-info/RECORD", record)
        return folder

    def program(self, library, *flags):
        source = f"int {library.symbol}(void);\nint main(void) {{ return !{library.symbol}(); }}\n"
        name = "app.exe" if self.platform.windows else "app"
        linking = [] if self.platform.windows else ["-Wl,--allow-shlib-undefined"]
        built = compile_c(
            name, source, library.build(self.platform), *linking, *flags, platform=self.platform
        )
        return Path(shutil.copy(built, self.root))

    def search(self, *folders):
        separator = ";" if self.platform.windows else ":"
        self.cudastrap.env[self.variable] = separator.join(map(self.cudastrap.native, folders))

    def runs(self, program):
        return self.cudastrap.execute([*self.cudastrap.runner, str(program)], status=None).returncode == 0

    def text(self, *arguments, status=None):
        return self.cudastrap("doctor", "--manifests", "manifests", *arguments, status=status).stdout

    def report(self, *arguments):
        done = self.cudastrap("doctor", "--json", "--manifests", "manifests", *arguments, status=None)
        report = json.loads(done.stdout)
        faulty = any(finding["severity"] == "fault" for finding in report["findings"])
        assert (done.returncode, report["ok"]) == (int(faulty), not faulty)
        return report

    def findings(self, kind, *arguments):
        """Those of one kind that are about this test's files, and not the test machine's."""
        findings = self.report(*arguments)["findings"]
        return [f for f in findings if f["id"] == kind and (arguments or str(self.root) in f["text"])]

    def cure(self, kind, *arguments, folders=()):
        """Expects a finding, and on Linux runs its fix and expects it gone. Returns the finding.

        Wine has no PowerShell to run a fix, so `folders`, which it has to name, are put on PATH instead.
        """
        finding, *_ = self.findings(kind, *arguments)
        if not self.platform.windows:
            script = f"{finding['fix']} && env -0"
            lines = self.cudastrap.execute(["sh", "-c", script]).stdout.split("\0")
            self.cudastrap.env = dict(line.split("=", 1) for line in lines if line)
            assert not self.findings(kind, *arguments)
        elif folders:
            fix = unquote(finding["fix"])  # a path with special characters is percent-encoded
            assert all(self.cudastrap.native(folder) in fix for folder in folders), fix
            self.search(*folders)
            assert not self.findings(kind, *arguments)
        return finding

    def chosen(self, name, *arguments):
        return next(entry for entry in self.report(*arguments)["libraries"] if entry["name"] == name)

    def installation(self, root):
        found = self.report()["installations"]
        return next(entry for entry in found if self.cudastrap.local(entry["root"]) == self.root / root)


@pytest.fixture
def machine(cudastrap):
    return Machine(cudastrap)


def test_it_needs_no_prefix_and_no_network_and_changes_nothing(machine, index):
    before = snapshot(machine.root.parent)
    assert machine.text().startswith("driver ")
    assert snapshot(machine.root.parent) == before
    assert not index.requested("*")


def test_it_lists_a_toolkit_with_its_libraries_and_headers(machine):
    machine.toolkit("kit", 4, machine.library("cudart"), machine.library("cusparse"))
    machine.write("kit/version.json", '{"cuda": {"version": "42.4.1"}}')
    machine.cudastrap.env["CUDA_HOME"] = machine.root / "kit"
    kit = machine.installation("kit")
    assert (kit["cuda"], kit["found_by"], kit["lacks"]) == ("42.4.1", ["CUDA_HOME"], ["nvrtc", "cublas"])
    assert {entry["component"]: entry["required"] for entry in kit["libraries"]} == {
        "cudart": True,
        "cusparse": False,
    }
    assert [(entry["component"], entry["version"]) for entry in kit["headers"]] == [("cudart", "42.4")]
    assert "--cuda 42.4" in machine.findings("incomplete-toolkit")[0]["fix"]
    assert "required  cudart 42.4, no nvrtc, no cublas" in machine.text()


def test_it_lists_a_release_that_the_manifests_do_not_know(machine):
    machine.write("old/version.txt", "CUDA Version 10.2.89\r\n")
    machine.cudastrap.env["CUDA_PATH"] = machine.root / "old"
    assert machine.installation("old")["cuda"] == "10.2.89"


def test_it_lists_conda_python_cudnn_and_a_prefix(machine):
    (machine.root / "conda/conda-meta").mkdir(parents=True)
    machine.put("conda/Library" if machine.platform.windows else "conda", machine.library("cudart"))
    machine.wheel("cublas", "42.9.1.4", machine.library("cublas"))
    machine.cudnn("dnn", 10)
    machine.cudastrap.install("cublas", "--cuda", "12.9")
    machine.cudastrap.env |= {"CONDA_PREFIX": machine.root / "conda", "CUDNN_PATH": machine.root / "dnn"}
    assert machine.installation("conda")["kind"] == "conda"
    assert machine.installation(machine.site)["libraries"][0]["version"] == "42.9.1.4"
    assert machine.installation("dnn")["libraries"][0]["version"] == "9.10.0"
    prefix = machine.installation(".cuda")
    assert prefix["kind"] == "prefix"
    assert prefix["libraries"][0]["version"] == machine.cudastrap.installed()["cublas"]


def test_it_says_which_copy_wins_and_which_it_shadows(machine):
    cudart = machine.library("cudart")
    first, second = machine.toolkit("first", 1, cudart), machine.toolkit("second", 9, cudart)
    machine.search(first, second, first)
    choice = machine.chosen(cudart.name)
    assert machine.cudastrap.local(choice["path"]) == first / cudart.name
    assert choice["rule"] == ("PATH" if machine.platform.windows else "LD_LIBRARY_PATH")
    assert [copy["version"] for copy in (choice, *choice["shadows"])] == ["42.1", "42.9"]
    assert "shadows second/" in machine.text()


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize(("tags", "rule"), [("disable", "DT_RPATH"), ("enable", "LD_LIBRARY_PATH")])
def test_it_agrees_with_glibc(machine, tags, rule):
    lt = machine.library("cublasLt")
    cublas = machine.library("cublas", lt)
    machine.put("own", cublas, lt)
    machine.search(machine.put("other", cublas, lt))
    program = machine.program(cublas, f"-Wl,--{tags}-new-dtags,-rpath,$ORIGIN/own/lib")
    traced = machine.cudastrap.execute([program], env={"LD_TRACE_LOADED_OBJECTS": "1"}).stdout
    for library in (cublas, lt):
        choice = machine.chosen(library.name, program)
        assert choice["rule"] == rule
        assert f"{library.name} => {choice['path']} " in traced


@pytest.mark.parametrize("root", ["plain", "it's a $HOME & (more) é"])
def test_a_library_that_is_there_but_unreached_needs_no_download(machine, root):
    cublas = machine.library("cublas")
    folder = machine.put(root, cublas)
    machine.cudastrap.env["CUDA_HOME"] = machine.root / root
    program = machine.program(cublas)
    assert not machine.runs(program)
    finding = machine.cure("missing-library", program, folders=[folder])
    assert f"{program.name} needs {cublas.name}, which was not found; it is at" in finding["text"]
    assert "install" not in finding["fix"]
    assert machine.runs(program)


def test_a_wheels_folders_are_reached_together(machine):
    link = machine.library("nvjitlink")
    cusparse = machine.library("cusparse", link)
    folders = [machine.wheel("cusparse", "42.5", cusparse), machine.wheel("nvjitlink", "42.9.86", link)]
    program = machine.program(cusparse)
    assert "nvjitlink" in machine.cure("missing-library", program, folders=folders)["fix"]
    assert machine.runs(program)


def test_a_library_that_is_nowhere_is_installed_by_its_name(machine):
    cublas = machine.library("cublas")
    text = machine.text(machine.program(cublas), status=1)
    assert text.splitlines()[-1].startswith(f"  fix: cudastrap install {cublas.name}")


def test_the_chain_leads_to_the_file_that_is_really_absent(machine):
    absent = Library("zlibwapi.dll" if machine.platform.windows else "libabsent.so.1")
    cublas = machine.library("cublas", absent)
    machine.search(machine.put("kit", cublas))
    program = machine.program(cublas)
    assert not machine.runs(program)
    (finding,) = machine.findings("missing-library", program)
    assert (
        finding["text"]
        == f"{program.name} needs {cublas.name}, which needs {absent.name}, which was not found"
    )


def test_nvrtc_without_its_builtins_is_a_fault(machine):
    machine.search(machine.toolkit("kit", 9, machine.library("nvrtc")))
    program = machine.program(machine.library("nvrtc"))
    (finding,) = machine.findings("missing-library", program)
    assert f"opens {machine.library('builtins').name}, which was not found" in finding["text"]
    machine.put("kit", machine.library("builtins"))
    assert not machine.findings("missing-library", program)


@pytest.mark.linux
@pytest.mark.parametrize("asked", ["program", "machine"])
def test_an_older_nvjitlink_on_the_loaders_path_is_blamed(machine, asked):
    script = machine.write("versions", "libnvJitLink.so.42 { global: *; };")
    flags = (f"-Wl,--version-script={script}",)
    new = machine.library("nvjitlink", source="int create_42_9(void) { return 0; }", flags=flags)
    source = "int create_42_9(void); int (*use)(void) = create_42_9;"
    cusparse = machine.library(
        "cusparse", new, source=source, flags=("-Wl,-rpath,$ORIGIN/../../nvjitlink/lib",)
    )
    program = machine.program(cusparse, f"-Wl,-rpath,{machine.wheel('cusparse', '42.5', cusparse)}")
    own = machine.wheel("nvjitlink", "42.9.86", new)
    old = machine.toolkit("old", 1, machine.library("nvjitlink", flags=flags))
    machine.search(machine.root / "unrelated", old)
    assert not machine.runs(program)
    assert len(machine.findings("shadowed-wheel")) == 1
    finding = machine.cure("missing-symbol", *([program] if asked == "program" else []))
    assert all(word in finding["text"] for word in ("create_42_9", str(old), str(own), "LD_LIBRARY_PATH"))
    assert machine.cudastrap.env["LD_LIBRARY_PATH"] == str(machine.root / "unrelated")
    assert machine.runs(program)


@pytest.mark.linux
def test_a_missing_symbol_version_is_named(machine):
    def versioned(version):
        script = machine.write(version, f"{version} {{ global: *; }};")
        return Library("libbase.so.1", flags=(f"-Wl,--version-script={script}",))

    machine.search(machine.put("old", versioned("BASE_1")), machine.put("new", versioned("BASE_2")))
    program = machine.program(versioned("BASE_2"))
    assert not machine.runs(program)
    assert "needs the version BASE_2 from libbase.so.1" in machine.cure("missing-version", program)["text"]
    assert machine.runs(program)


def test_a_part_of_another_cudnn_is_a_fault(machine):
    front, graph, *parts = library_names("cudnn", "12", machine.platform)
    old = machine.cudnn("old", 10)
    for name in (front, *parts):
        (old / name).unlink()
    machine.search(old, machine.cudnn("new", 19))
    finding = machine.cure("mixed-parts", machine.program(Library(front)))
    assert finding["severity"] == "fault"
    assert all(word in finding["text"] for word in (graph, "9.10.0", "9.19.0"))


def test_an_engine_that_only_another_cudnn_has_is_a_warning(machine):
    front, graph, *_ = library_names("cudnn", "12", machine.platform)
    engine = Library(graph.replace("graph", "engines_made_up"))
    machine.search(machine.cudnn("old", 10), machine.cudnn("new", 19, engine))
    findings = machine.findings("mixed-parts", machine.program(Library(front)))
    assert [finding["severity"] for finding in findings if engine.name in finding["text"]] == ["warning"]


def test_headers_of_another_release_than_nvrtc_are_a_fault(machine):
    machine.wheel("cuda_nvrtc", "42.9.86", machine.library("nvrtc"), machine.library("builtins"))
    machine.toolkit("old", 0)
    machine.toolkit("new", 9, *map(machine.library, ("cudart", "nvrtc", "builtins", "cublas")))
    machine.cudastrap.env |= {"CUDA_HOME": machine.root / "old", "CUDA_PATH_V42_0": machine.root / "new"}
    finding = machine.cure("split-headers")
    assert finding["severity"] == "fault"
    assert all(word in finding["text"] for word in ("42.9.86", "CUDA 42.0", "old/include", "CUDA_HOME"))


def test_stale_and_disagreeing_variables(machine):
    machine.toolkit("a", 1)
    machine.toolkit("b", 2)
    machine.cudastrap.env |= {
        "CUDA_PATH": machine.root / "a",
        "CUDA_HOME": machine.root / "b",
        "CUDA_ROOT": machine.root / "gone",
    }
    assert machine.cure("variables-differ")["severity"] == "warning"
    assert "CUDA_ROOT" in machine.cure("stale-variable")["text"]


def test_a_variable_may_name_one_wheels_folder(machine):
    folder = machine.wheel("cuda_runtime", "42.9.79", machine.library("cudart"))
    machine.cudastrap.env["CUDA_HOME"] = folder.parent
    assert not machine.findings("stale-variable")
    site = machine.installation(machine.site)
    assert ("CUDA_HOME" in site["found_by"], site["libraries"][0]["version"]) == (True, "42.9.79")


def test_another_majors_library_cannot_stand_in(machine):
    machine.search(machine.put("kit", Library(library_names("cublas", "13.0.2", machine.platform)[0])))
    (finding,) = machine.findings("missing-library", machine.program(machine.library("cublas")))
    assert "it is CUDA 42's, and CUDA 13's in" in finding["text"]


def test_a_name_that_two_majors_share_is_traced_to_its_toolkit(machine):
    curand = Library(library_names("curand", "13.0.2", machine.platform)[0])
    cublas = machine.library("cublas", curand)
    machine.write("other/version.txt", "CUDA Version 13.0.2")
    machine.search(machine.put("other", curand), machine.put("kit", cublas, curand))
    assert "of CUDA 13" in machine.cure("mixed-majors", machine.program(cublas))["text"]


@pytest.mark.linux
@pytest.mark.native
def test_a_preloaded_library_wins_over_all(machine):
    script = machine.write("versions", "V { global: *; };")
    flags = (f"-Wl,--version-script={script}",)
    old = Library("libbase.so.1", flags=flags)
    new = Library(old.name, "int added(void) { return 0; }", flags=flags)
    user = Library("libuser.so", "int added(void); int (*use)(void) = added;", (new,))
    machine.search(machine.put("new", user, new))
    machine.cudastrap.env |= {
        "LD_PRELOAD": machine.put("old", old) / old.name,
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    program = machine.program(user)
    assert not machine.runs(program)
    assert "found by LD_PRELOAD" in machine.cure("missing-symbol", program)["text"]
    assert machine.runs(program)


def test_a_file_that_a_wheel_has_lost(machine):
    cublas = machine.library("cublas")
    (machine.wheel("cublas", "42.9.1.4", cublas) / cublas.name).unlink()
    (finding,) = machine.findings("lost-file")
    assert "--force-reinstall --no-deps" in finding["fix"]
    assert "nvidia-cublas-cu42==42.9.1.4" in finding["fix"]


@pytest.mark.linux
def test_a_stub_in_a_programs_own_path_is_called_a_stub(machine):
    stub = Library("libcuda.so.1")
    machine.put("kit/stubs", stub)
    program = machine.program(stub, "-Wl,-rpath,$ORIGIN/kit/stubs/lib")
    assert (
        "kit/stubs/lib/libcuda.so.1' (found by DT_RUNPATH) is a stub"
        in machine.findings("stub-driver", program)[0]["text"]
    )


@pytest.mark.windows
def test_python_ignores_path_for_an_extension(machine):
    cublas = machine.library("cublas")
    machine.search(machine.put("kit", cublas))
    extension = Library("_core.pyd", links=(cublas, Library("python312.dll")))
    (finding,) = machine.findings("missing-library", machine.put("package", extension) / extension.name)
    assert "Python looks" in finding["text"]


@pytest.mark.linux
def test_a_windows_file_is_read_on_linux(machine):
    machine.platform = WINDOWS
    block = 'BLOCK "040904E4" { VALUE "FileDescription", "BLAS, Version 42.9.1" }'
    resource = f'FILEVERSION 6,14,11,0 {{ BLOCK "StringFileInfo" {{ {block} }} }}'
    script, compiled = machine.write("about.rc", f"1 VERSIONINFO {resource}\n"), machine.root / "about.o"
    subprocess.run([f"{WINDOWS.triple}-windres", script, compiled], check=True, env={"PATH": os.defpath})
    cublas = machine.library("cublas", machine.library("cublasLt"), flags=(compiled,))
    shutil.copy(cublas.build(WINDOWS), machine.root / cublas.name.upper())
    report = machine.report(machine.program(cublas))
    assert (report["platform"], report["driver"]["state"]) == ("windows-x86_64", "skipped")
    libraries = {entry["name"]: (entry["state"], entry["version"]) for entry in report["libraries"]}
    assert libraries[cublas.name] == ("found", "42.9.1")
    assert libraries["KERNEL32.dll"] == ("assumed", None)
    (finding,) = report["findings"]
    assert finding["text"].endswith("needs cublasLt64_42.dll, which was not found")
    assert "--platform windows-x86_64" in finding["fix"]


def test_a_path_that_is_no_binary_gets_a_clear_error(machine):
    whole = machine.library("cublas").build(machine.platform).read_bytes()
    (machine.root / "short").write_bytes(whole[:2000])
    machine.write("script.py", "import torch\n")
    for name, cause in {"script.py": "Python environment", "short": "cut short", "absent": "absent"}.items():
        assert cause in machine.cudastrap("doctor", name, status=1).stderr
    machine.cudastrap("doctor", "short", "short", status=2)


# ---- With a stand-in driver ----


def test_it_shows_the_driver_and_the_gpus(machine):
    library = give_driver(machine.cudastrap, gpus=("8.9", "6.1"))
    report = machine.report()
    driver = report["driver"]
    assert (driver["state"], driver["version"], driver["cuda"]) == ("ready", "580.95.05", "13.0")
    assert machine.cudastrap.local(driver["libraries"][0]["path"]) == library
    assert [gpu["capability"] for gpu in report["gpus"]] == ["8.9", "6.1"]
    assert "driver      580.95.05, for CUDA up to 13.0" in machine.text()


@pytest.mark.linux
def test_a_stub_that_hides_the_driver_is_called_a_stub(machine):
    driver = give_driver(machine.cudastrap).parent
    functions = "cuInit cuDriverGetVersion cuDeviceGetCount cuDeviceGet cuDeviceGetName cuDeviceGetAttribute"
    stub = Library(
        "libcuda.so.1", "".join(f"int {name}(void) {{ return 34; }}\n" for name in functions.split())
    )
    folder = machine.put("kit", stub)
    machine.search(folder, driver)
    assert machine.report()["driver"]["state"] == "stub"
    assert (
        f"'{folder}/libcuda.so.1' (found by LD_LIBRARY_PATH) is a stub" in machine.cure("stub-driver")["text"]
    )
    assert machine.report()["driver"]["state"] == "ready"


@pytest.mark.parametrize("fault", ["803", "crash"])
def test_a_broken_driver_is_a_fault(machine, fault):
    give_driver(machine.cudastrap)
    machine.cudastrap.env["STANDIN_FAULTS"] = f"cuInit:{fault}"
    report = machine.report()
    assert report["driver"]["state"] == "broken"
    assert [finding["severity"] for finding in report["findings"] if finding["id"] == "broken-driver"] == [
        "fault"
    ]


@pytest.mark.parametrize(
    ("driver", "kind", "words"),
    [
        ({"cuda": "13.0"}, "old-driver", "stops at CUDA 13.0"),
        ({"cuda": "42.2"}, "new-ptx", "error 222"),
        ({"cuda": "42.9", "gpus": ("3.5",)}, "unsupported-gpu", "(3.5) is too old for CUDA 42"),
    ],
)
def test_what_the_driver_or_the_gpu_cannot_run(machine, driver, kind, words):
    folder = give_driver(machine.cudastrap, **driver).parent
    machine.search(machine.toolkit("kit", 9, machine.library("nvrtc"), machine.library("builtins")), folder)
    findings = machine.report(machine.program(machine.library("nvrtc")))["findings"]
    assert [(finding["id"], words in finding["text"]) for finding in findings] == [(kind, True)]


# ---- Before an install ----


def test_install_names_what_it_cannot_install_before_any_download(cudastrap, index):
    index.add(*release("11.8.0", WINDOWS), component("cudnn", "11", WINDOWS, version="8.5.0.96"))
    done = cudastrap.install("cudnn==8.5", "--cuda", "11.8", "--platform", WINDOWS.name, "--dry-run")
    assert "cudnn needs zlibwapi.dll" in done.stderr
    assert "in a folder on PATH" in done.stderr
