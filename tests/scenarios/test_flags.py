"""`flags`, and the files that it names: the driver stub, import libraries and pkg-config files."""

import json
import shlex

import pytest
from support import (
    AARCH64,
    LINUX,
    RELEASES,
    WINDOWS,
    Library,
    archive,
    component,
    publish,
    stock,
    stock_archives,
    toolkit,
)
from support.linking import link_for_windows, tool
from support.nvidia import manifest_of
from support.shells import AWKWARD, on_linux

from redist_archives import Symlink

CUDA = "13.0.2"
DRIVER_HEADER = b"""
#define CUDAAPI
#define __CUDA_API_PTDS(api) api ## _ptds
#define cuMemAlloc   cuMemAlloc_v2
#define cuMemcpyHtoD __CUDA_API_PTDS(cuMemcpyHtoD_v2)
int CUDAAPI cuInit(unsigned flags);
int CUDAAPI
    cuLaunchKernel (void);
int CUDAAPI cuMemAlloc(void);
int CUDAAPI cuMemcpyHtoD(void);
#define CUDAAPI"""
NVML_HEADER = b"""
#define DECLDIR
typedef int nvmlReturn_t;
typedef nvmlReturn_t (*nvmlCallback_t)(void);
#define nvmlMemory_v2 NVML_STRUCT_VERSION(Memory, 2)
#define nvmlInit nvmlInit_v2
/* Call nvmlInAComment() first. */
nvmlReturn_t DECLDIR nvmlInit_v2(void); // not nvmlInALine()
"""
USES_DRIVER = "#include <cuda.h>\nint use(void) { return cuInit(0) + cuMemAlloc() + cuMemcpyHtoD() - 68; }\n"
ANSWER = {"*cublas[.6]*": "int answer(void) { return 42; }"}


def libraries(cudastrap, *arguments):
    return [flag[2:] for flag in cudastrap.json("flags", *arguments)["link"] if flag.startswith("-l")]


@on_linux
def test_a_program_builds_and_runs_with_the_flags_of_an_awkward_prefix(cudastrap, index):
    index.add(component("cublas", CUDA, sources=ANSWER))
    cudastrap.env["CUDASTRAP_PREFIX"] = cudastrap.cwd / AWKWARD
    cudastrap.install("cublas", "cudart", "--cuda", CUDA)
    (cudastrap.cwd / "a.c").write_text(
        "#include <cublas.h>\nint answer(void); int main() { return answer(); }"
    )
    flags = cudastrap("flags", "--style", "gcc", "--rpath", "cuBLAS").stdout
    cudastrap.execute(["sh", "-c", f"gcc a.c {flags}"])
    cudastrap.execute(["./a.out"], status=42)
    listed = cudastrap.json("flags", "--rpath", "cublas")
    assert shlex.split(flags) == listed["compile"] + listed["link"]


@pytest.mark.linux
def test_a_component_links_its_interface_and_then_the_runtime(cudastrap):
    cudastrap.install("cublas", "cufft", "cudnn", "cudart", "--cuda", CUDA)
    assert libraries(cudastrap, "cudart", "cublas", "cudnn") == ["cublas", "cublasLt", "cudnn", "cudart"]
    assert libraries(cudastrap, "cufft") == ["cufft", "cudart"]
    assert libraries(cudastrap, "libcufftw.so.12") == ["cufftw", "cufft", "cudart"]
    assert f"-L{cudastrap.prefix}/lib/stubs" in cudastrap.json("flags", "cuda")["link"]
    assert "stubs" not in cudastrap("flags", "cublas").stdout


def test_what_is_not_there_is_named(cudastrap):
    cudastrap.install("cublas", "--cuda", "12.9")
    assert "cudastrap install cufft" in cudastrap("flags", "cufft", status=1).stderr
    assert "'cublas'" in cudastrap("flags", "cublsa", status=None).stderr
    assert "COMPONENT" in cudastrap("flags", status=2).stderr
    without_runtime = cudastrap("flags", "cublas")
    assert "cudart" not in without_runtime.stdout
    assert "cudastrap install cudart" in without_runtime.stderr


@pytest.mark.linux
def test_a_static_link_has_culibos_and_each_library_before_those_it_needs(cudastrap, index):
    cudastrap.install("cublas", "--cuda", CUDA, "--prefix", "shared")
    refusal = cudastrap("flags", "--static", "cublas", "--prefix", "shared", status=1).stderr
    assert "libcublas_static.a" in refusal
    assert "install --static cublas" in refusal

    archives = {
        "cublas": ["cublas", "cublasLt"],
        "cusparse": ["cusparse"],
        "cusolver": ["cusolver", "cusolver_lapack"],
    }
    for name, stems in archives.items():
        index.add(component(name, CUDA, files={f"lib/lib{stem}_static.a": b"!<arch>\n" for stem in stems}))
    index.add(toolkit(CUDA, RELEASES[CUDA] | {"culibos": "13.0.85"}))
    index.add(component("culibos", CUDA, version="13.0.85", files={"lib/libculibos.a": b"!<arch>\n"}))
    cudastrap.env["CUDASTRAP_CACHE_DIR"] = cudastrap.cache / "second"
    cudastrap.install("cusolver", "cudart", "--cuda", CUDA)
    assert "cudastrap install culibos" in cudastrap("flags", "--static", "cublas", status=1).stderr
    cudastrap.install("culibos")
    stems = ["cusolver", "cusolver_lapack", "cublas", "cublasLt", "cusparse"]
    system = ["stdc++", "m", "rt", "pthread", "dl"]
    wanted = [*(f"{stem}_static" for stem in stems), "culibos", "cudart_static", *system]
    assert libraries(cudastrap, "--static", "cublas", "cusolver") == wanted
    cargo = cudastrap("flags", "--static", "--style", "cargo", "cublas").stdout.splitlines()
    assert f"cargo:rustc-link-search=native={cudastrap.prefix}/lib" in cargo
    assert {"cargo:rustc-link-lib=static=culibos", "cargo:rustc-link-lib=dylib=stdc++"} < set(cargo)


def test_nvcc_gets_the_targets_architectures(cudastrap, platform):
    cudastrap.install("cudart", "--cuda", CUDA)
    flags = cudastrap.json("flags", "--style", "nvcc", "--gpu", "12.0,8.6", "cudart")["compile"]
    codes = [flag.split(",code=")[1] for flag in flags if flag.startswith("-gencode")]
    assert sorted(codes) == ["compute_120", "sm_120", "sm_86"]
    assert ("-Xcompiler /MD" in " ".join(flags)) == platform.windows
    for gpus, wanted in {"90a": "sm_90a compute_90a", "75-virtual;86-real": "sm_86 compute_75"}.items():
        flags = cudastrap.json("flags", "--style", "nvcc", "--gpu", gpus, "cudart")["compile"]
        assert [flag.split(",code=")[1] for flag in flags if flag.startswith("-gencode")] == wanted.split()


@pytest.fixture
def windows_prefix(cudastrap, index):
    index.add(*stock(WINDOWS), component("cublas", CUDA, WINDOWS, sources=ANSWER))
    prefix = cudastrap.env["CUDASTRAP_PREFIX"] = cudastrap.cwd / "R&D (x86) space"
    cudastrap.install(
        "cublas", "cudart", "nvrtc", "nvjitlink", "cudnn", "--cuda", CUDA, "--platform", WINDOWS.name
    )
    return prefix


def test_windows_has_an_import_library_for_each_dll_and_links_no_other_kind(cudastrap, windows_prefix):
    made = {path.stem for path in (windows_prefix / "lib/x64").iterdir()}
    assert {
        "cublas",
        "cublasLt",
        "nvblas",
        "nvrtc",
        "nvrtc-builtins",
        "nvJitLink",
        "cudnn",
        "cudnn_ops",
    } < made
    assert len(made - {"cuda"}) == len(list(windows_prefix.glob("bin/*.dll")))
    assert (windows_prefix / "lib/x64/cudart.lib").read_bytes() == b"!<arch>\n"  # the wheel's own
    link = cudastrap.json("flags", "--style", "msvc", "--static", "cublas", "cuda")["link"]
    folder = cudastrap.native(windows_prefix / "lib/x64")
    assert link == [f"/LIBPATH:{folder}", "cublas.lib", "cublasLt.lib", "cuda.lib", "cudart.lib"]


@pytest.mark.windows
def test_the_library_path_survives_a_space(cudastrap, windows_prefix):
    printed = cudastrap("flags", "--style", "msvc", "cublas").stdout
    assert f' /link "/LIBPATH:{cudastrap.native(windows_prefix)}\\lib\\x64" cublas.lib' in printed


@pytest.mark.windows
@pytest.mark.parametrize("declared", ["", "__declspec(dllimport)"])
@pytest.mark.parametrize("linker", ["mingw", "lld-link"])
def test_a_windows_program_links_a_generated_import_library_and_runs(
    cudastrap, windows_prefix, linker, declared
):
    source = f"{declared} int answer(void), fake_cublasLt64_13_dll(void);\n"
    source += "int main(void) { return answer() + fake_cublasLt64_13_dll(); }"
    link_for_windows(cudastrap, linker, source, "cublas")
    cudastrap("run", cudastrap.cwd / "a.exe", status=43)


@on_linux
@pytest.mark.parametrize("platform_name", [LINUX.name, AARCH64.name])
def test_the_stub_has_the_names_in_the_drivers_header(cudastrap, index, platform_name):
    platform = LINUX if platform_name == LINUX.name else AARCH64
    tool(f"{platform.triple}-gcc")
    index.add(component("cudart", CUDA, platform, files={"include/cuda.h": DRIVER_HEADER}))
    index.add(*(component(name, CUDA, platform) for name in ("crt", "cccl")))
    cudastrap.install("cudart", "--cuda", CUDA, "--platform", platform.name)
    stubs = cudastrap.prefix / "lib/stubs"
    symbols = cudastrap.execute(["nm", "-D", "--format=just-symbols", stubs / "libcuda.so"]).stdout.split()
    plain = ["cuInit", "cuLaunchKernel", "cuMemAlloc", "cuMemAlloc_v2", "cuMemcpyHtoD", "cuMemcpyHtoD_v2"]
    assert sorted(symbols) == [*plain, "cuMemcpyHtoD_v2_ptds"]
    assert not (stubs / "libcuda.so.1").exists()

    (cudastrap.cwd / "a.c").write_text(USES_DRIVER + "int main(void) { return use(); }")
    cudastrap.execute([f"{platform.triple}-gcc", "a.c", *shlex.split(cudastrap("flags", "cuda").stdout)])
    runner = [] if platform == LINUX else [tool("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]
    search = {"LD_LIBRARY_PATH": f"{stubs}/link:{stubs.parent}", "LD_AUDIT": None}
    cudastrap.execute([*runner, "./a.out"], env=search, status=34)


@on_linux
def test_with_no_driver_a_program_links_against_a_library_that_uses_it(cudastrap, index):
    index.add(component("cudart", CUDA, files={"include/cuda.h": DRIVER_HEADER}))
    cudastrap.env["CUDASTRAP_PREFIX"] = cudastrap.cwd / "with space"
    cudastrap.install("cudart", "--cuda", CUDA)
    (cudastrap.cwd / "use.c").write_text(USES_DRIVER)
    (cudastrap.cwd / "a.c").write_text("int use(void); int main(void) { return use(); }")
    (cudastrap.cwd / "Makefile").write_text(
        "a: a.c libuse.so\n\t$(CC) $(LDFLAGS) -o $@ a.c -L. -luse\n"
        'libuse.so: use.c\n\t$(CC) $(LDFLAGS) -I"$(CUDA_HOME)/include" -shared -fPIC -o $@ $< -lcuda\n'
    )
    cudastrap("run", "--build", "make")
    assert b"stubs" not in (cudastrap.cwd / "a").read_bytes() + (cudastrap.cwd / "libuse.so").read_bytes()


@on_linux
def test_pkg_config_follows_a_moved_prefix(cudastrap):
    cudastrap.install("cublas", "cudart", "--cuda", CUDA)
    prefix = cudastrap.env["CUDASTRAP_PREFIX"] = cudastrap.prefix.rename(cudastrap.cwd / "with space")

    def ask(*arguments):
        return shlex.split(cudastrap("run", "--build", tool("pkg-config"), *arguments).stdout)

    include, folder, *names = ask("--cflags", "--libs", "cublas")
    assert (prefix / "include").samefile(include.removeprefix("-I"))
    assert (prefix / "lib").samefile(folder.removeprefix("-L"))
    assert names == ["-lcublas", "-lcublasLt"]
    assert ask("--modversion", "cublas-13.0") == [cudastrap.installed()["cublas"]]
    assert (prefix / "lib/stubs").samefile(ask("--libs", "cuda")[0].removeprefix("-L"))


def symbols_of(cudastrap, path):
    return sorted(cudastrap.execute(["nm", "-D", "--format=just-symbols", path]).stdout.split())


@on_linux
def test_nvml_links_with_no_driver(cudastrap, index):
    index.add(component("nvml", CUDA, files={"include/nvml.h": NVML_HEADER}))
    cudastrap.install("nvml", "--cuda", CUDA)
    stubs = cudastrap.prefix / "lib/stubs"
    assert symbols_of(cudastrap, stubs / "libnvidia-ml.so") == ["nvmlInit", "nvmlInit_v2"]
    (cudastrap.cwd / "a.c").write_text("#include <nvml.h>\nint main(void) { return nvmlInit(); }")
    ask = [tool("pkg-config"), "--cflags", "--libs"]
    for command in (
        ["flags", "nvml"],
        *(["run", "--build", *ask, name] for name in ("nvml", "nvidia-ml-13.0")),
    ):
        cudastrap.execute(["gcc", "a.c", *shlex.split(cudastrap(*command).stdout)])
        cudastrap.execute(["./a.out"], env={"LD_LIBRARY_PATH": stubs / "link", "LD_AUDIT": None}, status=9)
    cudastrap.install("curand")
    cudastrap("remove", "nvml")
    assert not list(cudastrap.prefix.rglob("*nvidia-ml*"))


@pytest.mark.parametrize(
    ("name", "library", "dll", "function"),
    [
        ("cuda", "cuda.lib", b"nvcuda.dll", b"cuMemcpyHtoD_v2_ptds"),
        ("nvml", "nvml.lib", b"nvml.dll", b"nvmlInit_v2"),
    ],
)
def test_windows_links_the_driver_before_cuda_13(cudastrap, index, name, library, dll, function):
    index.add(
        *stock(WINDOWS), component("cudart", "12.8.1", WINDOWS, files={"include/cuda.h": DRIVER_HEADER})
    )
    index.add(component("nvml", "12.8.1", WINDOWS, files={"include/nvml.h": NVML_HEADER}))
    cudastrap.install("cudart", "nvml", "--cuda", "12.8", "--platform", WINDOWS.name)
    assert cudastrap.json("flags", name)["link"][1:] == [library, "cudart.lib"]
    made = (cudastrap.prefix / "lib/x64" / library).read_bytes()
    assert function + b"\0" + dll + b"\0" in made


@pytest.mark.windows
@pytest.mark.parametrize("linker", ["mingw", "lld-link"])
def test_a_windows_program_calls_the_driver_through_the_generated_library(cudastrap, index, linker):
    index.add(component("cudart", "12.8.1", WINDOWS, files={"include/cuda.h": DRIVER_HEADER}))
    cudastrap.install("cudart", "--cuda", "12.8")
    driver = Library("nvcuda.dll", "int cuInit(unsigned flags) { return 41 + flags; }")
    (cudastrap.cwd / "nvcuda.dll").write_bytes(driver.build(WINDOWS).read_bytes())
    link_for_windows(cudastrap, linker, "int cuInit(unsigned); int main(void) { return cuInit(1); }", "cuda")
    cudastrap("run", cudastrap.cwd / "a.exe", status=42)


@on_linux
def test_a_manifest_asks_for_a_stub_of_any_library(cudastrap, index):
    manifest = json.loads(json.dumps(manifest_of("cuda-13")))
    stub = {"linux": "libmine.so.{major}", "headers": ["mine*.h"], "functions_start": "mine", "returns": 7}
    manifest["components"]["curand"] = {"stubs": [stub]}
    (cudastrap.home / "cuda-13.json").write_text(json.dumps(manifest))
    headers = {
        "include/mine.h": b"int mineOpen\n  (void);",
        "include/mine_more.h": b"int mineClose(); /* cut",
    }
    index.add(component("curand", CUDA, files=headers))
    cudastrap.install("curand", "--cuda", CUDA, "--manifests", cudastrap.home)
    assert symbols_of(cudastrap, cudastrap.prefix / "lib/stubs/link/libmine.so.13") == [
        "mineClose",
        "mineOpen",
    ]

    del stub["headers"]
    (cudastrap.home / "cuda-13.json").write_text(json.dumps(manifest))
    assert "needs 'headers'" in cudastrap.refuses("curand", "--manifests", cudastrap.home)


def static_library(cudastrap, source):
    (cudastrap.home / "part.c").write_text(source)
    build = "gcc -fPIC -c part.c && rm -f part.a && ar rc part.a part.o"
    cudastrap.execute(["sh", "-c", f"cd {shlex.quote(str(cudastrap.home))} && {build}"])
    return (cudastrap.home / "part.a").read_bytes()


@on_linux
def test_static_cudnn_is_linked_whole_from_its_parts(cudastrap, index):
    parts = {
        "graph": "int engines; int cudnnEngines(void) { return engines; }",
        "engines_precompiled": "extern int engines; __attribute__((constructor)) void f() { engines = 5; }",
    }
    files = {"lib/libcudnn_static.a": None}
    for part, source in parts.items():
        files[f"lib/libcudnn_{part}_static_v9.a"] = static_library(cudastrap, source)
        files[f"lib/libcudnn_{part}_static.a"] = Symlink(f"libcudnn_{part}_static_v9.a")
    publish(index, stock_archives(LINUX) | {"12": [archive("cudnn", "12", files=files)]})
    cudastrap.install("cudnn", "--static", "--cuda", "12.9")
    (cudastrap.cwd / "a.c").write_text("int cudnnEngines(void); int main(void) { return cudnnEngines(); }")
    printed = cudastrap("flags", "--static", "cudnn").stdout
    assert {"-lz", "-lcublas_static", "-lnvrtc_static"} < set(printed.split())
    asked = cudastrap("run", "--build", tool("pkg-config"), "--static", "--libs", "cudnn").stdout
    for flags in (printed, asked):
        cudastrap.execute(["gcc", "a.c", "-Wl,--no-as-needed", *shlex.split(flags)])
        cudastrap.execute(["./a.out"], status=5)
        assert b"libcudnn.so" not in (cudastrap.cwd / "a.out").read_bytes()
    shared = cudastrap("run", "--build", tool("pkg-config"), "--libs-only-l", "cudnn").stdout
    assert shared.split() == ["-lcudnn"]
    cargo = cudastrap("flags", "--static", "--style", "cargo", "cudnn").stdout.splitlines()
    assert "cargo:rustc-link-lib=static:+whole-archive,-bundle=cudnn_graph_static" in cargo
