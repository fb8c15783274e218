"""Which files count as an application's: those it reaches elsewhere do, and the shell's preloads do not."""

import shutil

import pytest
from support import Library, compile_c, library_names
from support.applications import place, site_packages


@pytest.fixture
def put(platform):
    """Puts into a folder a plug-in that links a component's library."""

    def make(folder, name, cuda="12.9.1"):
        linked = Library(library_names(name, cuda, platform)[0])
        place(Library("engine" + (".dll" if platform.windows else ".so"), "", (linked,)), folder, platform)

    return make


def needs(cudastrap, path, **options):
    plan = cudastrap.json("install", "--for", path, "--dry-run", **options)
    return {entry["name"] for entry in plan["components"]}


def test_a_pth_file_leads_to_the_project_but_not_to_its_other_environments(cudastrap, put):
    site = site_packages(cudastrap.cwd / ".venv")
    put(cudastrap.cwd / "package", "curand")
    put(cudastrap.home / "relative", "cudart")
    put(site_packages(cudastrap.cwd / "other") / "package", "cublas", "13.0.2")
    lines = [
        "# comment",
        "import os",
        cudastrap.native(cudastrap.cwd),
        "../../../../../home/relative",
        "absent",
    ]
    (site / "project.pth").write_text("\n".join(lines))
    assert needs(cudastrap, ".venv") == {"curand", "cudart"}


def test_a_finder_leads_to_packages_and_to_single_modules(cudastrap, put):
    project = cudastrap.home / "it's mine"
    put(project / "package", "curand")
    put(project, "cudart")
    put(project / "unmapped", "cublas")
    mapping = {name: cudastrap.native(project / name) for name in ["package", "engine"]}
    finder = site_packages(cudastrap.cwd / ".venv") / "__editable___mine_1_0_finder.py"
    finder.write_text(f"import sys\nMAPPING: dict[str, str] = {mapping!r}\n")
    assert needs(cudastrap, ".venv") == {"curand", "cudart"}


def test_inherited_site_folders_count_unless_a_package_is_hidden(cudastrap, platform, put):
    venv, base = cudastrap.cwd / ".venv", cudastrap.home / "python"
    site = "Lib/site-packages" if platform.windows else "lib/python3.12/site-packages"
    user = "AppData/Roaming/Python/Python312/site-packages" if platform.windows else f".local/{site}"
    put(venv / site / "both", "cudart")
    (venv / site / "both/__init__.py").touch()
    put(base / site / "both", "cublas", "13.0.2")
    put(base / site / "system", "curand")
    put(cudastrap.home / user / "user", "nvjitlink")
    put(cudastrap.home / user.replace("12", "11") / "older", "cublas", "13.0.2")
    home = cudastrap.native(base if platform.windows else base / "bin")
    config = f"home = {home}\nversion = 3.12.1\ninclude-system-site-packages = "
    (venv / "pyvenv.cfg").write_text(config + "true\n")
    assert needs(cudastrap, ".venv") == {"cudart", "curand", "nvjitlink"}
    assert needs(cudastrap, ".venv", env={"PYTHONNOUSERSITE": "1"}) == {"cudart", "curand"}
    (venv / "pyvenv.cfg").write_text(config + "false\n")
    assert needs(cudastrap, ".venv") == {"cudart"}


@pytest.mark.linux  # Wine shows such links as plain folders
def test_a_symlinked_folder_is_read_but_no_loop_and_no_prefix(cudastrap, put):
    app, plugins = cudastrap.cwd / "app", cudastrap.home / "plugins"
    put(app, "cudart")
    put(plugins, "curand")
    put(cudastrap.cwd / "neighbour", "cublas")
    cudastrap.install("curand", "--prefix=ours")
    (app / "plugins").symlink_to(plugins)
    (app / "cuda").symlink_to(cudastrap.cwd / "ours" / cudastrap.platform.library_folder)
    (plugins / "back").symlink_to(app)
    (app / "up").symlink_to("..")
    assert needs(cudastrap, "app") == {"cudart", "curand"}


def test_a_truncated_program_is_named(cudastrap, platform, put):
    put(cudastrap.cwd / "app", "cudart")
    program = compile_c("tool.exe", "int main(void) { return 0; }", platform=platform)
    (cudastrap.cwd / "app/tool").write_bytes(program.read_bytes()[:700])
    (cudastrap.cwd / "app/notes").write_text("not a program")
    message = cudastrap.install("--for", "app").stderr
    assert "cannot tell what 'tool' needs" in message
    assert "is damaged" in message
    assert "notes" not in message


@pytest.mark.linux
@pytest.mark.native
class TestPreloading:
    @pytest.fixture
    def preload(self, cudastrap, platform):
        library = Library("libcublas.so.12")
        place(library, cudastrap.home, platform)
        source = f"int {library.symbol}(void); int main(void) {{ return !{library.symbol}(); }}"
        (cudastrap.cwd / "app").mkdir()
        shutil.copy(compile_c("app", source, library.build(platform)), cudastrap.cwd / "app")
        return {"LD_PRELOAD": cudastrap.home / library.name, "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def test_the_preloaded_copy_is_the_one_that_is_judged(self, cudastrap, preload):
        report = cudastrap.json("verify", "--for", "app", env=preload)["application"]
        assert [(each["name"], each["path"]) for each in report["libraries"]] == [
            ("libcublas.so.12", str(preload["LD_PRELOAD"]))
        ]
        assert cudastrap("doctor", "app", env=preload, status=None).returncode in (0, 3)

    def test_it_is_not_taken_for_the_applications_own(self, cudastrap, preload):
        assert needs(cudastrap, "app/app", env=preload) == {"cublas"}
