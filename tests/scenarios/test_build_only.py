"""--build-only: the compiler, headers and link stubs, and what every command says of such a prefix."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support import Library, component, give_driver, noise, same_files
from support.action import Job
from support.archives import publish, stock_archives
from support.linking import link_for_windows
from support.locks import LOCK, lock, plan_of, read_lock
from support.parts import HEAVY_SIZE, fetched

CUDA = "13.0.2"
LITTLE = 200_000
CAVEAT = "is only for building: it has link stubs in place of"
HEADER = b"int cublasAnswer(void); /* not cublasCommented(void) */\n"
PROGRAM = "int cublasAnswer(void);\nint main(void) { return cublasAnswer(); }\n"
linux = pytest.mark.linux
native = pytest.mark.native


def heavy(name, platform, **details):
    """With an archive's bulk in a library that no test loads."""
    bulk = {
        "cublas": ["libnvblas.so.13", "nvblas64_13.dll"],
        "curand": ["libcurand.so.10", "curand64_10.dll"],
    }
    path = ["lib/", "bin/x86_64/"][platform.windows] + bulk[name][platform.windows]
    return component(
        name, CUDA, platform, files=details.pop("files", {}) | {path: noise(HEAVY_SIZE)}, **details
    )


@pytest.fixture
def cublas(index, platform):
    export = "__declspec(dllexport) " * platform.windows
    source = export + "int cublasAnswer(void) { return 42; }"
    versioned = Library("libcublas.so.13", source, (), ("-Wl,--default-symver",))  # as NVIDIA's is
    sources = {"*cublas[.6]*": source if platform.windows else versioned}
    wheel = heavy("cublas", platform, files={"include/cublas_api.h": HEADER}, sources=sources)
    index.add(wheel)
    return wheel


def build_only(cudastrap, *names):
    return cudastrap.install("--build-only", f"--cuda={CUDA}", *names)


def having(plan, flag="build_only"):
    return {entry["name"] for entry in plan["components"] if entry.get(flag)}


def stubbed(cudastrap):
    return having(cudastrap.json("list"))


def link(cudastrap, *more):
    (cudastrap.cwd / "a.c").write_text(PROGRAM)
    if cudastrap.platform.windows:
        link_for_windows(cudastrap, "mingw", PROGRAM, "cublas")
    else:
        cudastrap.execute(["gcc", "a.c", "-o", "a.exe", *cudastrap.json("flags", *more, "cublas")["link"]])
    return cudastrap.cwd / "a.exe"


# ---- What is installed ----


def test_it_fetches_no_library_and_what_it_links_runs_once_they_are_there(cudastrap, index, cublas):
    build_only(cudastrap, "cublas")
    assert fetched(index, cublas) < LITTLE
    assert "nvcc" in cudastrap.installed()
    assert not cudastrap.library("cublas", CUDA).exists()
    program = link(cudastrap)
    assert CAVEAT in cudastrap("run", program, status=None).stderr
    assert "nothing to do" in build_only(cudastrap, "cublas").stdout

    cudastrap.install("cublas")
    assert not cudastrap("run", program, status=42).stderr.count(CAVEAT)
    cudastrap.install("nvcc")
    cudastrap.install("nvcc", "cublas", f"--cuda={CUDA}", "--prefix=plain")
    assert same_files(cudastrap.prefix, cudastrap.cwd / "plain")


@linux
@native
def test_a_stub_is_never_loaded_and_does_not_hide_the_library(cudastrap, cublas):
    build_only(cudastrap, "cublas")
    program = link(cudastrap, "--rpath")
    assert "cublasAnswer@libcublas.so.13" in cudastrap.execute(["nm", "-D", program]).stdout
    assert "cublasCommented" not in cudastrap.execute(["nm", "-D", ".cuda/lib/libcublas.so"]).stdout
    for path in ("lib/libcublas.so", "lib/stubs/link/libcublas.so.13"):
        script = f"import ctypes; ctypes.CDLL({str(cudastrap.prefix / path)!r})"
        assert "no loadable segments" in cudastrap.execute([sys.executable, "-c", script], status=1).stderr
    cudastrap.install("cublas", f"--cuda={CUDA}", "--prefix=real")
    cudastrap("run", "--prefix=real", program, status=42)


@linux
@native
def test_an_archives_own_stub_is_not_loaded_either(cudastrap, index, platform):
    publish(index, stock_archives(platform))
    build_only(cudastrap, "cublas", "--source=archive")
    opener = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcublas.so')"]
    assert "no loadable segments" in cudastrap("run", *opener, status=1).stderr
    assert "-lcublas" in cudastrap.json("flags", "cublas")["link"]
    cudastrap.install("cublas")
    cudastrap("run", *opener)


@linux
def test_pkg_config_and_the_parts_of_cudnn(cudastrap):
    build_only(cudastrap, "cudnn")
    assert "-L${libdir} -lcublas -lcublasLt" in (cudastrap.prefix / "lib/pkgconfig/cublas.pc").read_text()
    assert (cudastrap.prefix / "lib/libcudnn_ops.so").exists()
    assert stubbed(cudastrap) == {"cudnn", "cublas", "nvrtc"}


@linux
def test_with_nothing_named_it_is_the_required_set(cudastrap):
    build_only(cudastrap)
    assert stubbed(cudastrap) == {"cublas", "nvrtc"}
    assert {"nvcc", "cudart"} <= cudastrap.installed().keys()


@linux
def test_only_what_is_named_is_filled_in_and_no_library_is_taken_away(cudastrap):
    build_only(cudastrap, "cudnn", "curand", "cusparse")
    cudastrap.install("cudnn")
    assert stubbed(cudastrap) == {"curand", "cusparse", "nvjitlink"}
    build_only(cudastrap, "cudnn", "cublas", "cufft")
    assert stubbed(cudastrap) == {"curand", "cusparse", "nvjitlink", "cufft"}
    cudastrap("remove", "cusparse")
    assert stubbed(cudastrap) == {"curand", "cufft", "nvjitlink"}
    assert "nothing to do" in cudastrap.install("--build-only").stdout
    cudastrap.install()
    assert not stubbed(cudastrap)
    assert "build_only" not in (cudastrap.prefix / "cudastrap.json").read_text()
    build_only(cudastrap, "cudnn", "--replace")
    assert "cudnn" in stubbed(cudastrap)
    assert not cudastrap.library("cudnn", CUDA).exists()


@linux
def test_a_library_that_was_filled_in_for_another_outlasts_it(cudastrap):
    build_only(cudastrap, "cublas")
    cudastrap.install("cudnn")
    cudastrap("remove", "cudnn")
    cudastrap.install("cufft")
    assert cudastrap.library("cublas", CUDA).exists()


@linux
def test_options_that_need_the_libraries_are_refused(cudastrap):
    lock(cudastrap, "cublas", f"--cuda={CUDA}")
    assert "--for needs them" in cudastrap.refuses("--build-only", "--for=.", status=2)
    assert "'cudastrap lock'" in cudastrap.refuses("--build-only", "--locked", LOCK, status=2)
    assert "leaves out" in cudastrap("install", "--build-only", "--verify=kernel", status=2).stderr


@linux
def test_files_on_another_server_come_whole_until_a_lock_pins_the_headers(cudastrap, index, serve, cublas):
    elsewhere = serve(list(index.wheels.values()))
    index.file_base = f"{elsewhere.origin}/files/"
    assert "'cudastrap lock --build-only'" in build_only(cudastrap, "cublas").stderr
    assert fetched(elsewhere, cublas) == len(cublas.data)
    for folder in (cudastrap.prefix, cudastrap.cache):
        shutil.rmtree(folder)
    report = lock(cudastrap, "--build-only", "cublas", f"--cuda={CUDA}").stdout
    assert "components, parts of " in report
    assert "(headers and link stubs): wheel, parts of " in report
    shutil.rmtree(cudastrap.cache)
    elsewhere.log.clear()
    cudastrap.install()
    assert 0 < fetched(elsewhere, cublas) < LITTLE
    assert stubbed(cudastrap) == {"cublas"}
    assert "nothing to do" in cudastrap.install().stdout


# ---- Locks ----


@linux
def test_a_lock_keeps_the_option_until_its_components_are_named_without_it(cudastrap, cublas):
    lock(cudastrap, "cublas", f"--cuda={CUDA}")
    lock(cudastrap, "--build-only")
    assert read_lock(cudastrap)["request"] == {
        "components": ["cublas", "nvcc"],
        "cuda": CUDA,
        "build_only": True,
    }
    assert "up to date" in lock(cudastrap, "--upgrade").stdout
    assert having(plan_of(cudastrap)) == having(plan_of(cudastrap), "parts") == {"cublas"}

    edited = read_lock(cudastrap)
    del edited["request"]["build_only"]
    (cudastrap.cwd / "edited.lock").write_text(json.dumps(edited))
    assert "does not hold 'cublas'" in cudastrap.refuses("--locked", "edited.lock")
    lock(cudastrap, "cublas")
    assert not having(plan_of(cudastrap)) | having(plan_of(cudastrap), "parts")


# ---- What the other commands say ----


@linux
@native
def test_verify_list_and_doctor_say_what_it_is(cudastrap):
    build_only(cudastrap, "curand")
    cudastrap("remove", "nvcc")  # the stand-in cannot compile
    text = cudastrap("verify").stdout
    assert f"{CAVEAT} curand; 'cudastrap install curand' adds" in text
    assert "found nothing wrong in .cuda for building; it cannot run" in text
    report = cudastrap.json("verify")
    assert report["build_only"] == ["curand"]
    assert [entry["load"] for entry in report["libraries"]] == ["skipped"]
    assert CAVEAT in cudastrap("list").stdout
    assert CAVEAT in cudastrap("env").stderr
    assert CAVEAT not in cudastrap("env", "--build").stderr
    findings = cudastrap.json("doctor", status=None)["findings"]
    assert [each["fix"] for each in findings if each["id"] == "build-only"] == ["cudastrap install curand"]

    give_driver(cudastrap)
    assert "only its headers and link stubs" in cudastrap("verify", "--level=kernel", status=3).stderr
    (cudastrap.prefix / "include/curand.h").unlink()
    assert "'cudastrap install --build-only' repairs" in cudastrap("verify", status=3).stderr


@linux
@native
@pytest.mark.parametrize("how", ["link", "open"])
def test_an_application_gets_no_all_clear(cudastrap, cublas, how):
    build_only(cudastrap, "cublas")
    cudastrap("remove", "nvcc")
    program = link(cudastrap, "--rpath")
    if how == "open":
        opener = '#include <dlfcn.h>\nint main(void) { return !dlopen("libcublas.so", RTLD_NOW); }'
        (cudastrap.cwd / "a.c").write_text(opener)
        cudastrap.execute(["gcc", "a.c", "-o", program, f"-Wl,-rpath,{cudastrap.prefix}/lib"])
    give_driver(cudastrap)
    assert cudastrap.json("verify", "--for", program, status=3)["application"]["verdict"] == "fault"
    assert cudastrap.json("doctor", program, status=None)["verdict"] == "fault"
    cudastrap.install("--for", program)
    cudastrap("run", program, status=42 if how == "link" else 0)


@linux
@native
def test_run_fetch_fills_in_what_is_missed(cudastrap, cublas):
    build_only(cudastrap, "cublas", "curand")
    cudastrap("run", "--fetch", "--", link(cudastrap), status=42)
    assert stubbed(cudastrap) == {"curand"}


@linux
@native
def test_the_hook_preloads_no_stub(cudastrap):
    build_only(cudastrap, "cublas")
    cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", "env"])
    assert CAVEAT in cudastrap("hook", "env").stderr
    assert "cublas" not in (cudastrap.prefix / ".python-hook").read_text()


@pytest.mark.parametrize("source", ["prefix", "lock"])
def test_a_bundle_gets_the_real_libraries(cudastrap, cublas, source):
    if source == "lock":
        lock(cudastrap, "--build-only", "cublas", f"--cuda={CUDA}")
    else:
        build_only(cudastrap, "cublas")
    result = cudastrap("bundle", "--output=out", *(["--locked", LOCK] if source == "lock" else []))
    assert "only for building, so the bundle's libraries are fetched" in result.stderr
    cudastrap("bundle", "cublas", "cudart", f"--cuda={CUDA}", "--output=plain")
    name = cudastrap.library("cublas", CUDA).name
    [ours], [plain] = (list((cudastrap.cwd / folder).rglob(name)) for folder in ("out", "plain"))
    assert ours.read_bytes() == plain.read_bytes()
    assert "build_only" not in (cudastrap.cwd / "out/cudastrap.json").read_text()


@linux
def test_the_action_asks_for_it(cudastrap):
    job = Job(cudastrap)
    inputs = {
        "executable": job.place_executable(cudastrap.cwd / "tool"),
        "verify": "none",
        "build-only": "True",
    }
    prefix = Path(job.use_action(components="curand", cuda=CUDA, **inputs)["prefix"])
    assert having(cudastrap.json("list", "--prefix", prefix)) == {"curand"}
    assert "CUDAToolkit_ROOT" in job.env


# ---- cuRAND's headers ----


@linux
def test_nvcc_brings_curands_headers_and_no_more(cudastrap, index, platform):
    curand = heavy("curand", platform)
    index.add(curand)
    assert "curand 10.4.0.35 (headers)" in cudastrap.install("nvcc", f"--cuda={CUDA}").stdout
    assert (cudastrap.prefix / "include/curand.h").exists()
    assert not list(cudastrap.prefix.rglob("libcurand*"))
    assert fetched(index, curand) < LITTLE
    assert "nothing to do" in cudastrap.install().stdout
    assert "cudastrap install curand" in cudastrap("flags", "curand", status=1).stderr
    assert "curand" not in str(cudastrap.json("verify", "--level=none")["libraries"])
    cudastrap.install("curand")
    assert cudastrap.library("curand", CUDA).exists()


@linux
def test_a_folder_of_downloads_gives_them_too(cudastrap, index, platform):
    index.add(heavy("curand", platform))
    lock(cudastrap, "nvcc", f"--cuda={CUDA}")
    cudastrap("download", "--locked", LOCK, "--output=files")
    assert "curand 10.4.0.35 (headers)" in cudastrap.install("nvcc", f"--cuda={CUDA}", "--from=files").stdout


@linux
@pytest.mark.parametrize("why", ["another server", "no wheel"])
def test_nvcc_does_without_them_where_parts_cannot_be_had(cudastrap, index, serve, platform, why):
    index.add(heavy("curand", platform))
    if why == "no wheel":
        index.take("*curand*")
    else:
        index.file_base = f"{serve(list(index.wheels.values())).origin}/files/"
    assert "curand" not in cudastrap.install("nvcc", f"--cuda={CUDA}").stderr
    assert "curand" not in cudastrap.installed()
