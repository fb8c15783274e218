"""A program that uses the real cuBLAS and NVRTC runs from its bundle, with nothing else."""

import shutil
from pathlib import Path

import pytest

import real_wheels

pytestmark = [pytest.mark.linux, pytest.mark.native]

PROGRAM = r"""
#define _GNU_SOURCE
#include <cublas_v2.h>
#include <link.h>
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

static int show(struct dl_phdr_info *library, size_t size, void *unused)
{
    if (strstr(library->dlpi_name, "libcublas") || strstr(library->dlpi_name, "libnvrtc"))
        puts(library->dlpi_name);
    return 0;
}

int main(int argc, char **argv)
{
    int major;
    char log[8192];
    nvrtcProgram program;
    const char *kernel = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cuda/std/tuple>\n"
                         "__global__ void twice(__half *x) { *x = __float2half(2 * __half2float(*x)); }";
    if (cublasGetProperty(MAJOR_VERSION, &major) || nvrtcCreateProgram(&program, kernel, "k.cu", 0, 0, 0))
        return 1;
    if (nvrtcCompileProgram(program, argc - 1, (const char **)argv + 1) == NVRTC_SUCCESS)
        return dl_iterate_phdr(show, 0);
    nvrtcGetProgramLog(program, log);
    return puts(log), 2;
}
"""


@pytest.mark.parametrize("cuda", ["11.8.0", "12.9.1", "13.0.2"])
def test_a_zipped_bundle_runs_elsewhere_with_an_empty_environment(user, index, cuda):
    headers = ["cccl", "crt" if cuda.startswith("13") else "nvcc"]
    index.add(*real_wheels.release(cuda, ["cudart", "nvrtc", "cublas", *headers]))
    user.install("--cuda", cuda)
    made = user.json("bundle", "cublas", "nvrtc", "--headers", "--output", "cuda.zip")
    there = user.cwd / "some where else"
    user.execute(["unzip", "-q", "cuda.zip", "-d", there])
    compiler = f"cc -xc - -I.cuda/include -L.cuda/lib -lcublas -lnvrtc -o '{there}'/"
    user.execute(["sh", "-c", compiler + "plain"], stdin=PROGRAM)
    user.execute(["sh", "-c", f"{compiler}linked {made['link_flag']}"], stdin=PROGRAM)
    assert user.json("verify", "--prefix", there, "--level", "load")["ok"]
    for gone in (user.prefix, user.cache):
        shutil.rmtree(gone)
    user.executable.unlink()

    options = [f"-I{there}/include", f"-I{there}/include/cccl", "--std=c++17"]
    user.execute(["env", "-i", there / "plain"], status=127)
    for command in ([there / "with-cuda", "plain"], [there / "linked"]):
        loaded = user.execute(["env", "-i", *command, *options]).stdout.splitlines()
        assert all(path.startswith(f"{there}/lib/") for path in loaded)
        assert any("builtins" in path for path in loaded)


# Asks for cuBLAS and NVRTC by each of its arguments, and prints every CUDA file that is then mapped.
OPENER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int cublasGetProperty(int, int *), nvrtcCreateProgram(void **, char *, char *, int, void *, void *);
int nvrtcCompileProgram(void *, int, void *);

int main(int argc, char **argv)
{
    int major;
    void *program;
    char line[4096];
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        int blas = !!strstr(argv[i], "cublas");
        if (!library || dlsym(library, blas ? "cublasGetProperty" : "nvrtcCompileProgram") !=
                            (blas ? (void *)cublasGetProperty : (void *)nvrtcCompileProgram))
            return 1;
    }
    if (cublasGetProperty(0, &major) ||
        nvrtcCreateProgram(&program, "__global__ void k() {}", "k.cu", 0, 0, 0) ||
        nvrtcCompileProgram(program, 0, 0))
        return 2;
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof(line), maps);)
        if ((strstr(line, "libcublas") || strstr(line, "libnvrtc")) &&
            strstr(line, " 00000000 ") && strstr(line, " r-"))
            fputs(strchr(line, '/'), stdout);
}
"""


def size_of(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())


@pytest.mark.parametrize("cuda", ["12.9.1", "13.0.2"])
def test_a_zip_that_follows_symlinks_keeps_the_size_and_every_name(user, index, cuda):
    major, dist, there = cuda.split(".")[0], user.cwd / "dist", user.cwd / "unzipped"
    index.add(*real_wheels.release(cuda, ["nvrtc", "cublas"]))
    made = user.json("bundle", "cublas", "nvrtc", "--cuda", cuda, "--no-cache", "--output", "dist")
    user.execute(["sh", "-c", "cd dist && zip -0qr ../dist.zip . && unzip -q ../dist.zip -d ../unzipped"])
    assert size_of(there) <= 1.05 * size_of(dist)

    # To link to these is to need the names with no number, with the real libraries' symbol versions.
    functions = {"cublas": ["cublasGetProperty"], "nvrtc": ["nvrtcCreateProgram", "nvrtcCompileProgram"]}
    for name, defined in functions.items():
        (user.cwd / "versions").write_text(f"lib{name}.so.{major} {{ *; }};")
        naming = f"-Wl,-soname,lib{name}.so,--version-script,versions"
        source = "".join(f"void {function}(void) {{}}" for function in defined)
        user.execute(["cc", "-shared", "-xc", "-", naming, "-o", f"lib{name}.so"], stdin=source)
    names = [f"lib{name}.so{number}" for name in functions for number in ("", f".{major}")]

    for folder in (dist, there):
        for needs in (
            "-L. -lcublas -lnvrtc",
            f"{folder}/lib/libcublas.so.{major} {folder}/lib/libnvrtc.so.{major}",
        ):
            compiler = f"cc -xc - -xnone {needs} -o {folder}/"
            user.execute(["sh", "-c", compiler + "plain"], stdin=OPENER)
            user.execute(["sh", "-c", f"{compiler}linked {made['link_flag']}"], stdin=OPENER)
            for command in ([folder / "with-cuda", "plain"], [folder / "linked"]):
                result = user.execute(["env", "-i", *command, *names])
                mapped = [Path(path) for path in result.stdout.splitlines()]
                large = [path.name for path in mapped if path.stat().st_size > 10_000]
                assert {path.parent for path in mapped} == {folder / "lib"}
                assert sorted(name.split(".")[0] for name in large) == [
                    "libcublas",
                    "libcublasLt",
                    "libnvrtc",
                    "libnvrtc-builtins",
                ]
                assert result.stderr == ""
