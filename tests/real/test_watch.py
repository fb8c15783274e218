"""run --fetch, on real programs whose files do not tell what they need. Each starts in an empty folder."""

import subprocess
import zipfile
from pathlib import Path

import pytest
from support.applications import unpack

import real_wheels

pytestmark = [pytest.mark.linux, pytest.mark.native]

CUDA = "13.0.2"
SMALL = ["cudart", "nvrtc", "nvvm", "nvjitlink", "crt", "cccl"]
NUMBA = ["numba-cuda==0.30.4", "numba==0.68.1", "llvmlite==0.50.0", "numpy==2.4.6", "packaging"]
NUMBA += ["cuda-bindings==13.5.1", "cuda-core==1.3.1", "cuda-pathfinder==1.10.2"]
JAX = [f"{name}==0.10.2" for name in ("jax", "jaxlib", "jax-cuda13-plugin", "jax-cuda13-pjrt")]
JAX += ["numpy==2.4.6", "scipy==1.17.1", "ml-dtypes==0.7.0", "opt-einsum==3.4.0"]
PYINSTALLER = ["pyinstaller==6.22.3", "pyinstaller-hooks-contrib", "altgraph", "packaging", "setuptools"]

KERNEL = """
from numba import cuda, float32
def double(x, y):
    i = cuda.grid(1)
    y[i] = 2 * x[i]
print(".target sm_89" in cuda.compile_ptx(double, (float32[:], float32[:]), cc=(8, 9))[0])
"""
VERSIONS = """
import jax
from jax_cuda13_plugin import _versions as v
print(v.cuda_runtime_get_version(), v.cublas_get_version(), v.cudnn_get_version() // 10000)
"""
FROZEN = """
import ctypes, sys
major, minor = ctypes.c_int(), ctypes.c_int()
ctypes.CDLL("lib%s.so.%d" % ("nvrtc", 13)).nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
print(sys.frozen, major.value, minor.value)
"""
# Compiling makes NVRTC open its built-in headers, by a name of its own making.
BUILDS_THE_NAME = r"""
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv) {
    char name[64];
    void *program, *library = 0;
    for (int major = 14; major > 10 && !library; major--) {
        snprintf(name, sizeof(name), "lib%s.so.%d", argv[1], major);
        library = dlopen(name, RTLD_NOW);
    }
    if (!library) return 1;
    int (*create)() = dlsym(library, "nvrtcCreateProgram");
    int (*compile)() = dlsym(library, "nvrtcCompileProgram");
    create(&program, "__global__ void one(int *x) { *x = 1; }", "one.cu", 0, NULL, NULL);
    printf("%s %d\n", name, compile(program, 0, NULL));
}
"""
JAVA = """
import java.nio.file.*;
public class Main {
    static native int version();
    public static void main(String[] arguments) throws Exception {
        Path library = Files.createTempFile("native", ".so");
        var packed = Main.class.getResourceAsStream("/native.so");
        Files.copy(packed, library, StandardCopyOption.REPLACE_EXISTING);
        System.load(library.toString());
        Files.delete(library);
        System.out.println(version());
    }
}
"""
JNI = """
int cudaRuntimeGetVersion(int *);
int Java_Main_version() { int v; cudaRuntimeGetVersion(&v); return v; }
"""


@pytest.fixture(autouse=True)
def wheels(index):
    index.add(*real_wheels.release(CUDA, SMALL))


def python_with(folder, requirements):
    """The system's Python, as an ordinary user may have no way into the one that runs the tests."""
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", folder], check=True)
    for requirement in requirements:
        unpack(
            real_wheels.wheel(requirement, folder=real_wheels.APPLICATIONS),
            next(folder.glob("lib/*/site-packages")),
        )
    return folder / "bin/python"


def gcc(source, output, *flags):
    subprocess.run(
        ["gcc", "-std=gnu11", "-o", output, "-x", "c", "-", "-x", "none", *flags],
        input=source,
        text=True,
        check=True,
    )
    return output


def first_run(user, *command):
    """What the command prints under --fetch. It fails before that, and needs only `run` afterwards."""
    user.execute(command, status=1)
    output = user("run", "--fetch", "--", *command).stdout
    assert user("run", "--", *command).stdout == output
    return output


def test_numba_cuda(user):
    assert first_run(user, python_with(user.home / "venv", NUMBA), "-c", KERNEL) == "True\n"
    assert {"cudart", "nvvm"} <= set(user.installed())
    assert "cublas" not in user.installed()


def test_jax(user, index):
    index.add(*real_wheels.release(CUDA, ["cublas"]), real_wheels.wheel("nvidia-cudnn-cu13==9.29.0.40"))
    assert first_run(user, python_with(user.home / "venv", JAX), "-c", VERSIONS) == "13000 130100 9\n"


def test_a_native_library_in_a_jar(user, tmp_path):
    unpack(real_wheels.wheel("nvidia-cuda-runtime==13.0.96"), tmp_path)
    library = gcc(JNI, tmp_path / "native.so", "-shared", "-fPIC", next(tmp_path.rglob("libcudart.so.13")))
    (tmp_path / "Main.java").write_text(JAVA)
    subprocess.run(["javac", tmp_path / "Main.java"], check=True)
    with zipfile.ZipFile(user.home / "app.jar", "w", zipfile.ZIP_DEFLATED) as jar:
        for path in (library, tmp_path / "Main.class"):
            jar.write(path, path.name)
    assert first_run(user, "java", "-cp", user.home / "app.jar", "Main") == "13000\n"


def test_a_one_file_pyinstaller_build(user, tmp_path):
    python = python_with(tmp_path / "venv", PYINSTALLER)
    (tmp_path / "frozen.py").write_text(FROZEN)
    build = [
        python,
        "-m",
        "PyInstaller",
        "--onefile",
        "--log-level=ERROR",
        f"--distpath={user.home}",
        "frozen.py",
    ]
    subprocess.run(build, cwd=tmp_path, env={"PATH": "/usr/bin:/bin", "HOME": tmp_path}, check=True)
    assert first_run(user, user.home / "frozen") == "True 13 0\n"


def test_a_c_program_that_builds_the_name_and_its_bundle(user):
    program = gcc(BUILDS_THE_NAME, user.home / "app")
    assert first_run(user, program, "nvrtc") == "libnvrtc.so.13 0\n"
    user("bundle", "--output", "dist")
    user.execute(["rm", "-r", user.prefix, user.cache])
    offline = ["unshare", "--map-current-user", "--net", "dist/with-cuda", program, "nvrtc"]
    assert user.execute(offline).stdout == "libnvrtc.so.13 0\n"


def test_the_machines_toolkit_stays_out(cudastrap):
    cudastrap.env["LD_AUDIT"] = None
    python = python_with(cudastrap.home / "venv", NUMBA)
    code = KERNEL + "print(*{line.split()[-1] for line in open('/proc/self/maps')})"
    toolkits = [str(path.resolve()) for path in Path("/usr/local").glob("cuda*")]
    if not toolkits:
        pytest.skip("this machine has no toolkit")
    env = {"LD_LIBRARY_PATH": ":".join(f"{toolkit}/lib64:{toolkit}/lib" for toolkit in toolkits)}
    compiled, *mapped = cudastrap("run", "--fetch", python, "-c", code, env=env).stdout.split()
    assert compiled == "True"
    assert any(path.startswith(f"{cudastrap.prefix}/") and "libnvvm" in path for path in mapped)
    assert not [path for path in mapped if path.startswith(tuple(toolkits))]
