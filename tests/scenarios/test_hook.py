"""A hooked Python finds the prefix with no activation. CUDASTRAP_TEST_PYTHON names another Python to try."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, WINDOWS, Library, component, release, snapshot

pytestmark = [pytest.mark.linux, pytest.mark.native]

CUDA = ("--cuda", "12.9.1")
CUBLAS = Library("libcublas.so.12")
# Every script ends by printing CUDA's files in its process.
REPORT = """
import json
with open("/proc/self/maps", encoding="utf-8") as maps:
    paths = {line[line.index("/"):-1] for line in maps if "/" in line}
print(json.dumps(sorted(path for path in paths if "/libcu" in path or "/libnv" in path)))
"""
# An extension module, written against the stable ABI so that it needs no Python.h.
EXTENSION = """
#include <dlfcn.h>
#include <stdlib.h>
void *PyModuleDef_Init(void *);
static struct { long head[5]; const char *name; long rest[7]; } definition = {{1}, "extension"};
void *PyInit_extension(void)
{
    %s
    return PyModuleDef_Init(&definition);
}
"""
OPENS = 'if (!dlopen("%s", RTLD_NOW)) exit(9);'


class Python:
    def __init__(self, cudastrap):
        self.cudastrap, self.root = cudastrap, cudastrap.cwd / ".venv"
        base = os.environ.get("CUDASTRAP_TEST_PYTHON", sys.executable)
        subprocess.run([base, "-m", "venv", "--without-pip", self.root], check=True)

    @property
    def site(self):
        return next(self.root.glob("lib/python*/site-packages"))

    def add(self, folder, *libraries):
        (self.site / folder).mkdir(parents=True, exist_ok=True)
        for library in libraries:
            shutil.copy(library.build(), self.site / folder)

    def add_extension(self, code="", links=(), flags=()):
        self.add("app", Library("extension.so", EXTENSION % code, links, flags))

    def run(self, script, **options):
        return self.cudastrap.execute([self.root / "bin/python", "-c", script], **options)

    def loads(self, script, **options):
        result = self.run(script + REPORT, **options)
        assert not result.stderr
        return set(json.loads(result.stdout))


@pytest.fixture
def python(cudastrap):
    cudastrap.install("cublas", "nvrtc", "curand", *CUDA)
    made = Python(cudastrap)
    cudastrap("hook", ".venv")
    return made


def ours(cudastrap, *names):
    return {f"{cudastrap.prefix}/lib/lib{name}" for name in names}


def cublas(cudastrap):
    return ours(cudastrap, "cublas.so.12", "cublasLt.so.12")


def test_nothing_is_loaded_or_imported_for_a_program_without_cuda(python):
    python.add_extension()
    assert python.loads("import app.extension, ctypes; ctypes.CDLL('libm.so.6'); ctypes.CDLL(None)") == set()

    modules = "import sys; print(*sys.modules)"
    hooked, plain = (python.run(modules, env={"CUDASTRAP_HOOK": way}).stdout.split() for way in (None, "off"))
    assert set(hooked) - set(plain) <= {"_ctypes", "_struct"}


@pytest.mark.parametrize("name", ["libcublas.so.12", "libcublas.so"])
def test_ctypes_gets_one_component_by_either_name_against_another_copy(cudastrap, python, name):
    python.add("other", CUBLAS, Library("libcublasLt.so.12"), Library("libcublas.so"))
    script = f"import ctypes; ctypes.CDLL('{name}')"
    assert python.loads(script, env={"LD_LIBRARY_PATH": python.site / "other"}) == cublas(cudastrap)
    assert "OSError" in python.run(script, env={"CUDASTRAP_HOOK": "off"}, status=1).stderr


def test_ctypes_is_served_when_it_was_imported_before_the_hook(cudastrap, python):
    (python.site / "an-earlier.pth").write_text("import ctypes\n")
    assert python.loads("import ctypes; ctypes.CDLL('libcublas.so')") == cublas(cudastrap)


def test_an_optional_library_is_loaded_only_by_name(cudastrap, python):
    loaded = python.loads("import ctypes; ctypes.CDLL('libnvblas.so')")
    assert loaded == cublas(cudastrap) | ours(cudastrap, "nvblas.so.12")


def test_asking_whether_a_library_is_loaded_loads_nothing(python):
    assert (
        "OSError"
        in python.run("import ctypes, os; ctypes.CDLL('libcublas.so.12', os.RTLD_NOLOAD)", status=1).stderr
    )


def test_late_parts_and_needs_come_too_from_a_component_added_afterwards(cudastrap, python):
    cudastrap.install("cudnn")
    loaded = python.loads("import ctypes; ctypes.CDLL('libcudnn.so.9')")
    assert loaded >= cublas(cudastrap) | ours(cudastrap, "cudnn_ops.so.9", "nvrtc-builtins.so.12.9")
    assert not loaded & ours(cudastrap, "curand.so.10")


@pytest.mark.parametrize("way", ["links", "opens", "through a library", "through a plug-in"])
def test_an_extension_gets_what_it_needs(cudastrap, python, way):
    helper = Library(
        "libhelper.so",
        "#include <dlfcn.h>\n#include <stdlib.h>\n"
        f"__attribute__((constructor)) static void start(void) {{ {OPENS % 'libcublas.so'} }}",
    )
    if way == "links":
        python.add_extension(links=(CUBLAS,))
    elif way == "opens":
        python.add_extension(OPENS % CUBLAS.name)
    elif way == "through a library":
        python.add("app.libs", helper)
        python.add_extension(links=(helper,), flags=("-Wl,-rpath,$ORIGIN/../app.libs",))
    else:
        python.add("app", Library("libapp-cuda.so", links=(CUBLAS,)))
        python.add_extension('if (!dlopen(getenv("PLUG_IN"), RTLD_NOW)) exit(9);')
        cudastrap.env["PLUG_IN"] = python.site / "app/libapp-cuda.so"

    for _ in ("read", "remembered"):
        assert python.loads("import app.extension") >= cublas(cudastrap)


def test_a_need_that_only_the_loader_can_see_is_met_after_it_fails(cudastrap, python):
    helper = Library("libhelper.so", links=(CUBLAS,))
    python.add("elsewhere", helper)
    python.add_extension(links=(helper,))
    cudastrap.env["LD_LIBRARY_PATH"] = python.site / "elsewhere"
    for script in ("import app.extension", "import ctypes; ctypes.CDLL('libhelper.so')"):
        assert python.loads(script) >= cublas(cudastrap)


def test_a_rebuilt_extension_is_read_again_and_a_damaged_one_fails_as_usual(cudastrap, python):
    python.add_extension()
    assert python.loads("import app.extension") == set()
    python.add_extension(OPENS % CUBLAS.name)
    assert python.loads("import app.extension") >= cublas(cudastrap)

    (python.site / "_cudastrap_hook/scanned").write_bytes(b"junk")
    (python.site / "app/extension.so").write_bytes(b"\x7fELF\x02\x01" + b"\xff" * 200)
    assert "ImportError" in python.run("import app.extension", status=1).stderr.splitlines()[-1]


@pytest.mark.parametrize("folder", ["nvidia/cublas/lib", "framework/lib"])
def test_the_environment_s_own_copy_is_never_shadowed(cudastrap, python, folder):
    light = Library("libcublasLt.so.12")
    python.add(folder, light, Library(CUBLAS.name, links=(light,), flags=("-Wl,-rpath,$ORIGIN",)))
    python.add_extension(OPENS % "libcurand.so.10")
    theirs = {f"{python.site}/{folder}/{name}" for name in (CUBLAS.name, light.name)}

    assert not python.loads("import app.extension") & (cublas(cudastrap) | theirs)
    assert python.loads("import ctypes; ctypes.CDLL('libcublas.so')") == theirs


def test_a_wheel_that_is_on_no_search_path_is_found(python):
    python.add("nvidia/cufft/lib", Library("libcufft.so.11"))
    python.add_extension(OPENS % "libcufft.so.11")
    assert f"{python.site}/nvidia/cufft/lib/libcufft.so.11" in python.loads("import app.extension")


def test_a_library_that_cannot_load_says_why(cudastrap, python, index):
    broken = Library("libcufft.so.11", links=(Library("libabsent.so.1"),))
    index.add(component("cufft", "12.9.1", sources={"libcufft.so*": broken}))
    cudastrap.install("cufft", "--no-cache", "--upgrade")
    python.add_extension(links=(CUBLAS,))

    assert python.loads("import app.extension") >= cublas(cudastrap)
    error = python.run("import ctypes; ctypes.CDLL('libcufft.so')", status=1).stderr
    assert error.startswith("cudastrap: cannot load libcufft.so: libabsent.so.1")


VARIABLES = "import os; print(*map(os.environ.get, ('CUDA_HOME', 'CUDA_PATH', 'PATH', 'LD_LIBRARY_PATH')))"
UNTOUCHED = "None None /usr/bin:/bin None\n"


def on_a_bare_machine(python, script, setup=":", **options):
    """The script's output where there is no toolkit in /usr/local or /opt, but for one that `setup` makes."""
    hide = 'for each in /usr/local/cuda* /opt/cuda; do [ ! -d "$each" ] || mount -t tmpfs empty "$each"; done'
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-ec", f'{hide}; {setup}; exec "$@"', "sh"]
    return python.cudastrap.execute([*shell, python.root / "bin/python", "-c", script], **options).stdout


def in_a_child(program, script, **variables):
    environment = f"{{**os.environ, **{variables!r}}}"
    return f"import os, subprocess; subprocess.run([{program!r}, '-c', {script!r}], env={environment})"


def test_it_sets_the_variables_where_there_is_no_other_toolkit(cudastrap, python):
    prefix = cudastrap.prefix
    expected = f"{prefix} {prefix} {prefix}/bin:/usr/bin:/bin None\n"
    assert on_a_bare_machine(python, VARIABLES) == expected
    assert on_a_bare_machine(python, in_a_child(".venv/bin/python", VARIABLES)) == expected


@pytest.mark.parametrize("value", ["/my/toolkit", ""])
def test_the_user_s_variable_stays_and_is_not_contradicted(cudastrap, python, value):
    rest = "/usr/bin:/bin None\n"
    assert on_a_bare_machine(python, VARIABLES, env={"CUDA_HOME": value}) == f"{value} None {rest}"
    assert on_a_bare_machine(python, VARIABLES, env={"CUDA_PATH": value}) == f"None {value} {rest}"
    script = in_a_child(".venv/bin/python", VARIABLES, CUDA_HOME=value)
    assert on_a_bare_machine(python, script) == f"{value} None {rest}"
    assert python.loads("import ctypes; ctypes.CDLL('libcublas.so')", env={"CUDA_HOME": value}) == cublas(
        cudastrap
    )


def test_a_compiler_that_builds_would_find_is_not_hidden(cudastrap, python):
    (cudastrap.cwd / "nvcc").touch()
    path = f"/usr/bin:/bin:{cudastrap.cwd}"
    assert on_a_bare_machine(python, VARIABLES, env={"PATH": path}) == f"None None {path} None\n"
    toolkit = (
        "[ -d /opt/cuda ] || mount -t tmpfs empty /opt; mkdir -p /opt/cuda/bin; touch /opt/cuda/bin/nvcc"
    )
    assert on_a_bare_machine(python, VARIABLES, toolkit) == UNTOUCHED


def test_a_build_is_told_of_the_prefix_only_if_it_has_a_compiler(cudastrap, python):
    (python.site / "setuptools.py").touch()
    build = "import os, setuptools; os.system('echo ${CUDA_HOME-None} ${CUDA_PATH-None}')"
    assert on_a_bare_machine(python, build) == "None None\n"
    (cudastrap.prefix / "bin").mkdir(exist_ok=True)
    (cudastrap.prefix / "bin/nvcc").touch()
    assert on_a_bare_machine(python, build) == f"{cudastrap.prefix} {cudastrap.prefix}\n"


def test_another_hooked_python_does_not_inherit_the_variables(cudastrap, python):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", cudastrap.home / "other"], check=True)
    cudastrap("hook", "other", cwd=cudastrap.home)
    assert on_a_bare_machine(python, in_a_child(f"{cudastrap.home}/other/bin/python", VARIABLES)) == UNTOUCHED


def test_xla_is_led_to_libdevice_unless_the_user_has_chosen(cudastrap, python):
    cudastrap.install("crt")
    script, flag = "import os; print(os.environ['XLA_FLAGS'])", "--xla_gpu_cuda_data_dir="
    assert python.run(script, env={"XLA_FLAGS": "--mine"}).stdout == f"{flag}{cudastrap.prefix} --mine\n"
    assert python.run(script, env={"XLA_FLAGS": f"{flag}/mine"}).stdout == f"{flag}/mine\n"


def test_with_no_prefix_it_serves_the_environment_s_wheels(cudastrap):
    python = Python(cudastrap)
    assert "with no prefix" in cudastrap("hook", ".venv").stdout
    python.add("nvidia/cublas/lib", CUBLAS)
    python.add("cutensor/lib", Library("libcutensor.so.2"))
    python.add_extension(OPENS % CUBLAS.name)
    assert python.loads("import app.extension") == {f"{python.site}/nvidia/cublas/lib/{CUBLAS.name}"}
    assert python.loads("import ctypes; ctypes.CDLL('libcutensor.so.2')") == {
        f"{python.site}/cutensor/lib/libcutensor.so.2"
    }
    assert python.run(VARIABLES).stdout == UNTOUCHED
    assert not cudastrap.prefix.exists()


@pytest.mark.parametrize("source", ["prefix", "wheel"])
def test_a_package_that_names_no_library_is_served_by_its_metadata(cudastrap, python, source):
    python.add_extension(
        'char name[] = "Xibcublas_so.12"; name[0] = 108; name[9] = 46;' + OPENS.replace('"%s"', "name")
    )
    if source == "wheel":
        python.add("nvidia/cublas/lib", CUBLAS)

    def describe(version, requirement):
        shutil.rmtree(python.site / "app-1.dist-info", ignore_errors=True)
        folder = python.site / f"app-{version}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: app\nRequires-Dist: {requirement}\n")
        (folder / "RECORD").write_text("app/extension.so,,\n")

    describe(1, "nvidia-ml-py")
    python.run("import app.extension", status=9)
    describe(2, 'NVIDIA_cublas-cu12>=12.1; extra == "with-cuda"')
    folder = cudastrap.prefix if source == "prefix" else python.site / "nvidia/cublas"
    for _ in ("read", "remembered"):
        assert f"{folder}/lib/{CUBLAS.name}" in python.loads("import app.extension")


def test_each_major_has_a_prefix_of_its_own(cudastrap, python):
    cudastrap.install("cublas", "nvrtc", "--cuda", "13.0.2", "--prefix", "thirteen")
    assert (
        "CUDA 13.0.2 in thirteen and CUDA 12.9.1 in .cuda"
        in cudastrap("hook", ".venv", "-p", "thirteen").stdout
    )
    python.add_extension(OPENS % CUBLAS.name)
    python.add("newer", Library("extension.so", EXTENSION % "", (Library("libcublas.so.13"),)))
    thirteen = cudastrap.cwd / "thirteen"

    assert all("/.cuda/" in path for path in python.loads("import app.extension"))
    assert all("/thirteen/" in path for path in python.loads("import newer.extension"))
    for script in ("import app.extension, newer.extension", "import newer.extension, app.extension"):
        assert python.loads(script) >= cublas(cudastrap) | {f"{thirteen}/lib/libcublas.so.13"}
    assert on_a_bare_machine(python, VARIABLES).startswith(f"{thirteen} {thirteen} ")
    cudastrap("run", "--", ".venv/bin/python", "-c", "import newer.extension")

    cudastrap.install("cublas", *CUDA, "--prefix", "twelve")
    assert "in twelve and CUDA 13.0.2 in thirteen, from" in cudastrap("hook", ".venv", "-p", "twelve").stdout
    shutil.rmtree(cudastrap.cwd / "twelve")
    assert python.loads("import newer.extension")


def test_hooking_again_changes_nothing(cudastrap, python):
    python.run("pass")
    before = snapshot(python.root)
    assert "nothing to do" in cudastrap("hook", ".venv").stdout
    assert snapshot(python.root) == before


def test_a_hook_of_format_1_is_updated_and_keeps_its_prefix(cudastrap):
    python = Python(cudastrap)
    cudastrap.execute(
        ["tar", "--no-same-owner", "-xf", ROOT / "tests/samples/format-1/project.tar.xz", "./hooked"]
    )
    shutil.copytree(next(cudastrap.cwd.glob("hooked/lib/*/site-packages")), python.site, dirs_exist_ok=True)
    cudastrap.install("cublas", "crt", *CUDA)
    script = "import ctypes; ctypes.CDLL('libcublas.so')"
    assert python.loads(script) == cublas(cudastrap)

    result = cudastrap("hook", python.root, cwd=cudastrap.home)
    assert not result.stderr
    assert "format 2" in (python.site / "cudastrap-hook.pth").read_text()
    assert python.loads(script) == cublas(cudastrap)


def test_it_stands_aside_when_another_prefix_is_in_use(cudastrap, python):
    cudastrap.install("cublas", "--prefix", "other", *CUDA)
    script = "import ctypes; ctypes.CDLL('libcublas.so.12')" + REPORT
    output = cudastrap("run", "--prefix", "other", "--", ".venv/bin/python", "-c", script).stdout
    assert all("/other/lib/" in path for path in json.loads(output))


@pytest.mark.parametrize("harm", ["gone", b"format 2\n", b"format 1\npreload\n \n", b"\xff"])
def test_python_starts_quietly_whatever_became_of_the_prefix(cudastrap, python, harm):
    python.add_extension()
    if harm == "gone":
        shutil.rmtree(cudastrap.prefix)
    else:
        (cudastrap.prefix / ".python-hook").write_bytes(harm)
    assert python.loads("import app.extension, ctypes") == set()


def test_any_path_is_only_text_and_a_project_can_move(cudastrap, python):
    script = "import ctypes; ctypes.CDLL('libcublas.so')"
    cudastrap.cwd = cudastrap.cwd.rename(cudastrap.home / "moved")
    cudastrap.prefix, python.root = cudastrap.cwd / ".cuda", cudastrap.cwd / ".venv"
    assert python.loads(script) == cublas(cudastrap)

    cudastrap.prefix = cudastrap.prefix.rename(cudastrap.home / 'it\'s "\\x41") or exit(5) # %s é')
    cudastrap("hook", ".venv/bin/python", "--prefix", cudastrap.prefix)
    assert python.loads(script) == cublas(cudastrap)


def test_remove_undoes_it_exactly_even_with_no_prefix(cudastrap):
    python = Python(cudastrap)
    python.add_extension(links=(CUBLAS,))
    before = snapshot(python.root)
    cudastrap.install("cublas", *CUDA)
    for _ in range(2):
        cudastrap("hook", ".venv")
        assert python.loads("import app.extension") == cublas(cudastrap)
    shutil.rmtree(cudastrap.prefix)

    assert "removed" in cudastrap("hook", "--remove", ".venv").stdout
    assert snapshot(python.root) == before
    assert "nothing to do" in cudastrap("hook", "--remove", ".venv").stdout


def test_what_cannot_be_hooked_is_refused_and_left_alone(cudastrap, index):
    Python(cudastrap)
    index.add(*release("12.9.1", WINDOWS))
    cudastrap.install("curand", *CUDA, "--prefix", "windows", "--platform", WINDOWS.name)
    cudastrap.install("curand", *CUDA, "--prefix", "linux")
    (cudastrap.cwd / "old/lib/python3.7/site-packages").mkdir(parents=True)
    (cudastrap.cwd / "old/pyvenv.cfg").touch()
    before = snapshot(cudastrap.cwd)

    assert "one Python environment" in cudastrap("hook", status=2).stderr
    assert "does not exist" in cudastrap("hook", "absent", status=1).stderr
    assert "neither a virtual nor" in cudastrap("hook", "linux", status=1).stderr
    assert "no prefix" in cudastrap("hook", ".venv", "--prefix", "absent", status=1).stderr
    assert "a Python for Linux" in cudastrap("hook", ".venv", "--prefix", "windows", status=1).stderr
    assert "3.8 or later" in cudastrap("hook", "old", "--prefix", "linux", status=1).stderr
    assert snapshot(cudastrap.cwd) == before
