"""Verification with no GPU: files, loads, and where the libraries come from."""

import json
import shutil

import pytest
from support import LINUX, ROOT, WINDOWS, Library, component, library_names, release

CUDA = "12.9.1"


@pytest.fixture
def name_of(platform):
    """The file name of a component's main library, or of another by its number."""
    return lambda name, number=0: library_names(name, CUDA, platform)[number]


def libraries(cudastrap, *arguments, **options):
    return {
        library["name"]: library for library in cudastrap.json("verify", *arguments, **options)["libraries"]
    }


def test_an_install_is_verified_and_kernels_are_skipped(cudastrap, name_of):
    output = cudastrap("install", "--cuda", CUDA).stdout
    assert "compiles a kernel" in output
    assert "kernels skipped: no NVIDIA driver" in output

    report = cudastrap.json("verify")
    assert report["ok"]
    assert report["driver"]["kernel"] == "skipped"
    assert name_of("cublas", 1) in {library["name"] for library in report["libraries"]}
    for library in report["libraries"]:
        assert (library["load"], library["kernel"]) == ("passed", "skipped")
        folder = cudastrap.prefix / cudastrap.platform.library_folder
        assert cudastrap.local(library["path"]) == folder / library["name"]
        assert library["component"] in {"cudart", "nvrtc", "cublas"}


@pytest.mark.parametrize("cuda", ["11.8.0", "13.0.2"])
def test_the_other_majors_verify(cudastrap, cuda):
    assert cudastrap.json("install", "--cuda", cuda, "cusolver", "cudnn")["verification"]["ok"]


def test_the_kernel_level_fails_with_no_gpu_before_any_download(cudastrap, index):
    done = cudastrap("install", "cudart", "--verify", "kernel", status=3)
    assert "no NVIDIA driver" in done.stderr
    assert not index.requested("*")
    assert not cudastrap.prefix.exists()
    cudastrap.install("cudart")
    assert not cudastrap.json("verify", "--level", "kernel", status=3)["ok"]


def test_the_level_none_loads_nothing(cudastrap):
    cudastrap.env["STANDIN_FAULTS"] = "cuda*:crash"
    assert "verification" not in cudastrap.json("install", "cudart", "--verify", "none")
    assert {library["load"] for library in libraries(cudastrap, "--level", "none").values()} == {"skipped"}
    cudastrap("verify", "--level", "load", status=3)


def test_missing_and_changed_files_are_named_and_install_repairs_them(cudastrap, name_of):
    cudastrap.install("--cuda", CUDA)
    builtins = f"{cudastrap.platform.library_folder}/{name_of('nvrtc', 1)}"
    (cudastrap.prefix / builtins).unlink()
    (cudastrap.prefix / "include/cuda.h").unlink()
    (cudastrap.prefix / "include/cuda.h").write_text("/* DRIVER API */\n")

    report = cudastrap.json("verify", status=3)
    assert not report["ok"]
    assert {file["path"]: file["state"] for file in report["files"]} == {
        builtins: "missing",
        "include/cuda.h": "changed",
    }
    assert [entry["name"] for entry in report["libraries"] if entry["load"] == "failed"] == [
        name_of("nvrtc", 1)
    ]
    assert "'cudastrap install' repairs" in cudastrap("verify", status=3).stderr

    cudastrap("install")
    cudastrap("verify")


def test_a_library_that_the_manifest_requires_and_the_receipt_lacks_is_named(cudastrap, platform):
    cudastrap.install("--cuda", CUDA, "curand")
    manifest = json.loads((ROOT / "manifests/cuda-12.json").read_text())
    manifest["components"]["curand"]["libraries"] = [{"linux": "libnew.so.1", "windows": "new.dll"}]
    (cudastrap.home / "cuda-12.json").write_text(json.dumps(manifest))
    error = cudastrap("verify", "--manifests", cudastrap.home, status=3).stderr
    assert f"{'new.dll' if platform.windows else 'libnew.so.1'}: it is required" in error


@pytest.mark.parametrize("limit", ["0", "-1", "soon", "nan", "1e9"])
def test_a_time_limit_must_make_sense(cudastrap, limit):
    assert limit in cudastrap("install", f"--time-limit={limit}", status=2).stderr


def test_a_failed_load_names_the_file_that_is_really_absent(cudastrap, index, platform, name_of):
    absent = Library("zlibwapi.dll" if platform.windows else "libabsent.so.1")
    needy = Library(name_of("cublas", 1), links=(absent,))
    index.add(component("cublas", CUDA, platform, sources={needy.name: needy}))
    error = cudastrap("install", "--cuda", CUDA, "cublas", status=3).stderr
    assert f"{name_of('cublas')} needs {needy.name}, which needs {absent.name}, which was not found" in error


def test_an_optional_library_may_lack_what_only_it_needs(cudastrap, index, platform, name_of):
    mpi = Library("msmpi.dll" if platform.windows else "libmpi.so.999")
    optional = Library(name_of("cublas", 2), links=(mpi,))
    index.add(component("cublas", CUDA, platform, sources={optional.name: optional}))
    assert f"skipped for want of {mpi.name}" in cudastrap("install", "--cuda", CUDA, "cublas").stdout
    library = libraries(cudastrap)[optional.name]
    assert library["load"] == "skipped"
    assert mpi.name in library["detail"]


def test_a_library_that_links_to_an_absent_driver_is_skipped(cudastrap, index, platform, name_of):
    driver = Library("nvcuda.dll" if platform.windows else "libcuda.so.1")
    linked = Library(name_of("curand"), links=(driver,))
    index.add(component("curand", CUDA, platform, sources={linked.name: linked}))
    output = cudastrap("install", "--cuda", CUDA, "curand").stdout
    assert f"skipped  it needs the driver's {driver.name}" in output


def test_a_library_without_its_functions_fails(cudastrap, index, platform):
    index.add(component("curand", CUDA, platform, sources={"*": ""}))
    assert "lacks curandGetProperty" in cudastrap("install", "--cuda", CUDA, "curand", status=3).stderr


def test_nvrtc_compiles_with_the_prefixs_headers(cudastrap, index, platform):
    index.add(component("cudart", CUDA, platform, files={"include/cuda_fp16.h": b"\n"}))
    assert "compiles a kernel with cuda_fp16.h" in cudastrap("install", "--cuda", CUDA, "nvrtc").stdout
    error = cudastrap("verify", env={"STANDIN_FAULTS": "nvrtcCompileProgram:6"}, status=3).stderr
    assert "cannot compile a kernel: nvrtc: error: it went wrong" in error


@pytest.mark.windows
def test_headers_that_nvrtc_cannot_read_for_their_path_are_only_a_warning(cudastrap, index, platform):
    index.add(component("cudart", CUDA, platform, files={"include/cuda_fp16.h": b"\n"}))
    assert "outside ASCII" in cudastrap("install", "--cuda", CUDA, "nvrtc", "--prefix", "中").stderr


def test_an_abort_is_a_result_and_the_other_libraries_are_still_checked(cudastrap, name_of):
    cudastrap.install("--cuda", CUDA, "cudnn")
    found = libraries(cudastrap, env={"STANDIN_FAULTS": "cudnnGetVersion:abort"}, status=3)
    cudnn = found.pop(name_of("cudnn"))
    assert cudnn["load"] == "failed"
    assert cudnn["detail"].startswith("cudnnGetVersion ")
    assert {library["load"] for library in found.values()} == {"passed"}


@pytest.mark.parametrize("fault", ["*:lazy", "*:1"])
def test_libraries_that_do_nothing_fail_without_a_gpu_too(cudastrap, fault, name_of):
    checked = ["nvrtc", "nvjitlink", "cublas", "cufft", "curand", "cusparse", "cusolver"]
    cudastrap.install("--cuda", CUDA, *checked)
    found = libraries(cudastrap, env={"STANDIN_FAULTS": fault}, status=3)
    assert {found[name_of(name)]["load"] for name in checked} == {"failed"}


def outsider(cudastrap, name):
    """A library of that name on the search path, behind the prefix."""
    cudastrap.env["PATH" if cudastrap.platform.windows else "LD_LIBRARY_PATH"] = cudastrap.home
    shutil.copy(Library(name).build(cudastrap.platform), cudastrap.home)
    return cudastrap.home / name


def test_a_part_of_another_cudnn_fails_the_check(cudastrap, name_of):
    cudastrap.install("--cuda", CUDA, "cudnn")
    engine = outsider(cudastrap, name_of("cudnn", 1).replace("graph", "engines_tensor_ir"))
    cudastrap.env["STANDIN_FAULTS"] = f"cudnnGetVersion:open={engine.name}"
    cudnn = libraries(cudastrap, status=3)[name_of("cudnn")]
    assert cudnn["load"] == "failed"
    assert [cudastrap.local(path) for path in cudnn["outside"]] == [engine]
    assert "from outside the prefix" in cudnn["detail"]


def test_a_library_that_the_prefix_neither_holds_nor_needs_is_only_named(cudastrap, name_of):
    cudastrap.install("--cuda", CUDA, "cufft")
    nvrtc = outsider(cudastrap, name_of("nvrtc"))
    done = cudastrap("verify", env={"STANDIN_FAULTS": f"cufftGetProperty:open={nvrtc.name}"})
    assert f"{nvrtc.name}', from outside the prefix" in done.stderr


@pytest.mark.linux
@pytest.mark.native
def test_the_same_file_in_another_prefix_is_not_this_prefixs(cudastrap, name_of):
    for prefix in ("one", "one more"):
        cudastrap.install("--cuda", CUDA, "cudart", "--prefix", prefix)
    other = cudastrap.cwd / "one-more"
    (cudastrap.cwd / "one more").rename(other)
    preload = {"LD_PRELOAD": other / "lib" / name_of("cudart"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    library = libraries(cudastrap, "--prefix", "one", env=preload, status=3)[name_of("cudart")]
    assert (library["load"], library["path"]) == ("failed", str(preload["LD_PRELOAD"]))


def test_the_prefix_wins_over_the_users_search_path(cudastrap, name_of):
    cudastrap.install("--cuda", CUDA, "curand")
    outsider(cudastrap, name_of("curand"))
    cudastrap("verify")


def test_a_prefix_of_another_platform_has_its_imports_checked(cudastrap, serve, platform):
    foreign = LINUX if platform.windows else WINDOWS
    index = serve(release(CUDA, foreign))
    install = ["install", "--cuda", CUDA, "--platform", foreign.name, "--index-url", index.url]
    assert f"kernels skipped: the prefix is for {foreign.name}" in cudastrap(*install, "cublas").stdout
    assert {library["load"] for library in libraries(cudastrap).values()} == {"skipped"}
    cudastrap("verify", "--level", "kernel", status=3)

    absent = Library(library_names("cusparse", CUDA, foreign)[0])
    needy = Library(library_names("curand", CUDA, foreign)[0], links=(absent,))
    index.add(component("curand", CUDA, foreign, sources={needy.name: needy}))
    assert f"needs {absent.name}, which was not found" in cudastrap(*install, "curand", status=3).stderr
