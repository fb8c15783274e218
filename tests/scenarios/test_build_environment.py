"""`run --build`, the choice of a host compiler, and what verification says of a stand-in nvcc."""

import json
import shutil

import pytest
from support import LINUX, Executable, Library, Wheel, component, give_driver, noise
from support.applications import site_packages, unpack
from support.parts import HEAVY_SIZE
from support.shells import variables

pytestmark = [pytest.mark.linux, pytest.mark.native]
CUDA = "13.0.2"
LIMITS = b"#error gcc versions later than 13 are refused\n#error clang version must be less than 18\n"


def building(cudastrap, *options, **more):
    return variables(cudastrap("run", "--build", *options, "/usr/bin/env", "-0", **more).stdout)


@pytest.fixture
def machine(cudastrap, index):
    """Installs nvcc, and gives a function that sets the compilers on PATH from their names and versions."""
    index.add(component("crt", CUDA, files={"include/crt/host_config.h": LIMITS}))
    cudastrap.install("nvcc", "--cuda", CUDA)
    folder = cudastrap.env["PATH"] = cudastrap.home / "compilers"
    folder.mkdir()

    def having(compilers):
        for name, version in compilers.items():
            (folder / name).write_text(f"#!/bin/sh\necho {version}\n")
            (folder / name).chmod(0o755)
        return folder

    return having


def test_build_systems_are_pointed_at_the_prefix(cudastrap):
    cudastrap.install("nvcc", "cudnn", "--cuda", CUDA)
    prefix = cudastrap.prefix
    found = building(cudastrap, env={"LD_LIBRARY_PATH": ":/mine", "LDFLAGS": "-s", "CUDA_ROOT": "/stale"})
    roots = (
        "CUDA_HOME CUDA_PATH CUDA_ROOT CUDAToolkit_ROOT CUDA_TOOLKIT_ROOT_DIR CUDA_LIBRARY_PATH CUDNN_PATH"
    )
    assert {found[name] for name in roots.split()} == {str(prefix)}
    assert found["CUDAPATH"] == str(prefix)
    assert found["CMAKE_INCLUDE_PATH"] == f"{prefix}/include"
    assert found["CMAKE_LIBRARY_PATH"] == f"{prefix}/lib:{prefix}/lib/stubs"
    assert found["CUDACXX"] == f"{prefix}/bin/nvcc"
    assert found["LD_LIBRARY_PATH"] == f"{prefix}/lib:/mine"
    assert found["LDFLAGS"].endswith(f"-Xlinker -rpath-link={prefix}/lib/stubs/link -s")
    assert building(cudastrap, env=found) == found


@pytest.mark.parametrize("how", ["active", "the command's", "on PATH"])
def test_a_pythons_own_wheels_come_before_the_prefix(cudastrap, how):
    cudastrap.install("cublas", "--cuda", "12")
    venv, ours = cudastrap.cwd / "venv", cudastrap.prefix / "lib"
    theirs = venv / "lib/python3.12/site-packages/nvidia/cublas/lib"
    theirs.mkdir(parents=True)
    (venv / "pyvenv.cfg").touch()
    (venv / "bin").mkdir()
    (venv / "bin/python3").symlink_to("/usr/bin/env")
    env = {"active": {"VIRTUAL_ENV": venv}, "on PATH": {"PATH": venv / "bin"}}.get(how, {})
    program = "venv/bin/python3" if how == "the command's" else "/usr/bin/env"

    def searched():
        return variables(cudastrap("run", "--build", program, "-0", env=env).stdout)["LD_LIBRARY_PATH"]

    assert searched() == str(ours)
    (theirs / "libcublas.so.12").write_text("another version")
    assert searched() == f"{theirs}:{ours}"


@pytest.fixture
def framework(cudastrap):
    """An environment like PyTorch's, with its own cuBLAS and cuDNN."""
    wheels = [component(name, CUDA) for name in ("cudart", "cublas", "cudnn", "curand", "nvrtc")]
    engine = Library("engine.so", "", (Library("libcudart.so.13"),))
    frame = Wheel("frame", "1.0", {"frame/engine.so": engine}, requires=tuple(w.project for w in wheels))
    for wheel in (frame, *wheels):
        unpack(wheel, site_packages(cudastrap.cwd / ".venv"))
    return ".venv"


def test_a_compiler_from_before_the_environment_gives_up_its_runtime_as_advised(cudastrap, framework):
    cudastrap.install("nvcc", "--cuda", CUDA)
    warning = "cudart may shadow the application's; this command with --replace"
    assert warning in cudastrap.install("--for", framework, "nvcc").stderr
    assert "may shadow" not in cudastrap.install("--for", framework, "nvcc", "--replace").stderr
    assert not (cudastrap.prefix / "lib/libcudart.so.13").exists()


@pytest.mark.parametrize("named", [(), ("cublas", "cudnn")])
def test_an_environments_own_libraries_are_linked_with_no_download(cudastrap, index, framework, named):
    cudastrap.install("--for", framework, "nvcc", *named)
    assert not index.requested("*cublas*.whl") + index.requested("*cudnn*.whl")
    assert "nothing to do" in cudastrap.install().stdout
    (cudastrap.cwd / "a.c").write_text("#include <cudnn.h>\nint main(void) { return 0; }")
    options = ["-I.cuda/include", "-Wl,--no-as-needed", "-lcublas", "-lcublasLt", "-lcudnn", "-lcurand"]
    cudastrap("run", "--build", "gcc", "a.c", *options)
    loaded = cudastrap("run", "--build", "ldd", "a.out").stdout
    for name in ("libcublas.so.13", "libcublasLt.so.13", "libcudnn.so.9", "libcurand.so.10"):
        assert f"{name} => {cudastrap.cwd / framework}/" in loaded

    cudastrap("lock")
    cudastrap.install("--locked", "cuda.lock", "--prefix", "elsewhere")
    assert set(named) <= set(cudastrap.installed("--prefix", "elsewhere"))


def test_flags_and_pkg_config_know_an_environments_own_libraries(cudastrap, framework):
    cudastrap.install("--for", framework, "nvcc")
    (cudastrap.cwd / "a.c").write_text("int main(void) { return 0; }")
    flags = cudastrap("flags", "--rpath", "cublas", "cudnn").stdout.split()
    cudastrap.execute(["gcc", "a.c", "-Wl,--no-as-needed", *flags])
    loaded = cudastrap.execute(["ldd", "a.out"]).stdout
    for name in ("libcudart.so.13", "libcublas.so.13", "libcudnn.so.9"):
        assert f"{name} => {cudastrap.cwd / framework}/" in loaded
    flags = cudastrap("run", "--build", "pkg-config", "--libs", "cublas").stdout.split()
    assert "-lcublas" in flags
    cudastrap.execute(["gcc", "a.c", *flags])
    assert "not in the prefix" in cudastrap("flags", "--static", "cublas", status=1).stderr


def test_headers_that_nvcc_brought_do_not_stand_in_the_way_of_an_environments_library(
    cudastrap, index, framework
):
    index.add(component("curand", CUDA, files={"lib/libcurand.so.10": noise(HEAVY_SIZE)}))
    assert "curand 10.4.0.35 (headers)" in cudastrap.install("nvcc", "--cuda", CUDA).stdout
    assert "prefix's curand" not in cudastrap.install("--for", framework, "nvcc").stderr
    assert framework in (cudastrap.prefix / "lib/stubs/libcurand.so").read_text()
    cudastrap.install("--for", framework, "curand")
    assert framework in (cudastrap.prefix / "lib/stubs/libcurand.so").read_text()
    assert not cudastrap.library("curand", CUDA).exists()


def test_build_only_leaves_a_library_to_the_environment_that_serves_it(cudastrap, framework):
    cudastrap.install("--for", framework, "nvcc", "cublas")
    assert "nothing to do" in cudastrap.install("--build-only", "cublas").stdout


def test_a_lock_of_the_toolkit_holds_what_the_environment_served(cudastrap, framework):
    cudastrap.install("--for", framework, "toolkit")
    assert "cublas" not in cudastrap.installed()
    assert "+ cublas" in cudastrap("lock").stdout


def test_headers_and_link_names_follow_an_environment_that_has_changed(cudastrap, framework):
    cudastrap.install("--for", framework, "nvcc")
    theirs = site_packages(cudastrap.cwd / framework) / "nvidia/cudnn"
    (theirs / "include/cudnn.h").write_text("#define CUDNN_MINOR 99")
    assert "updated the generated files" in cudastrap.install().stdout
    assert (cudastrap.prefix / "include/cudnn.h").read_text() == "#define CUDNN_MINOR 99"
    assert "nothing to do" in cudastrap.install().stdout

    link_name = cudastrap.prefix / "lib/stubs/libcudnn.so"
    (cudastrap.cwd / framework).rename(cudastrap.cwd / "away")
    cudastrap.install("cufft")
    assert not link_name.exists()
    assert (cudastrap.prefix / "include/cudnn.h").exists()
    (cudastrap.cwd / "away").rename(cudastrap.cwd / framework)
    cudastrap.install()
    assert "libcudnn.so.9" in link_name.read_text()


def test_an_environments_cudnn_is_named_to_builds_alone(cudastrap, framework):
    cudastrap.install("--for", framework, "nvcc")
    prefix = str(cudastrap.prefix)
    found = building(cudastrap)
    assert (found["CUDNN_PATH"], found["CUDNN_LIB"]) == (prefix, prefix)
    script = ". .cuda/activate\n" + cudastrap("env", "--build").stdout + "echo $CUDNN_PATH"
    assert cudastrap.execute(["sh", "-c", script]).stdout == f"{prefix}\n"
    assert "CUDNN_PATH" not in cudastrap.json("env")["set"]


def test_a_library_that_the_environment_serves_can_be_taken_out_of_the_request(cudastrap, framework):
    cudastrap.install("--for", framework, "nvcc", "cublas")
    assert "not installed" in cudastrap("remove", "cudnn", status=1).stderr
    assert "dropping cublas from the prefix's request" in cudastrap("remove", "cublas").stderr
    assert "not installed" in cudastrap("remove", "cublas", status=1).stderr
    assert "+ cublas" not in cudastrap("lock").stdout
    assert (cudastrap.prefix / "lib/stubs/libcublas.so").exists()


def test_meson_finds_a_targets_folder_also_in_a_prefix_that_was_made_without(cudastrap, index):
    cudastrap.install("cudart", "--cuda", CUDA)
    prefix = cudastrap.prefix
    receipt = json.loads((prefix / "cudastrap.json").read_text())
    receipt["files"] = {path: stamp for path, stamp in receipt["files"].items() if "targets" not in path}
    (prefix / "cudastrap.json").write_text(json.dumps(receipt))
    (prefix / "targets").unlink()
    shutil.rmtree(prefix / "share/targets")
    index.log.clear()
    cudastrap.install()
    assert not index.requested("*.whl")
    target = prefix / "targets" / ("x86_64-linux" if cudastrap.platform == LINUX else "sbsa-linux")
    assert (target / "lib").samefile(prefix / "lib")
    assert (target / "include").samefile(prefix / "include")


def test_the_users_cuda_compiler_stands_and_another_prefixs_does_not(cudastrap, machine):
    machine({"gcc": 13, "g++": 13})
    found = building(cudastrap, env={"CUDACXX": "clang++"})
    assert (found["CUDACXX"], found["CUDAFLAGS"]) == ("clang++", "--cuda-gpu-arch=sm_75")
    assert "CUDAFLAGS" not in building(cudastrap)
    other = {"CUDACXX": "/other/bin/nvcc"}
    done = cudastrap("run", "--build", "/usr/bin/env", "-0", env=other)
    assert variables(done.stdout)["CUDACXX"] == "/other/bin/nvcc"
    assert "another toolkit's nvcc" in done.stderr
    switched = building(cudastrap, env=other | {"CUDASTRAP_ACTIVE": "/other"})
    assert switched["CUDACXX"] == f"{cudastrap.prefix}/bin/nvcc"


def test_a_prefix_with_no_compiler_claims_none(cudastrap):
    cudastrap.install("cudart", "--cuda", CUDA)
    assert not {"CUDACXX", "CUDA_ROOT", "CUDAHOSTCXX", "TORCH_CUDA_ARCH_LIST"} & building(cudastrap).keys()


def test_builders_that_would_ask_for_a_gpu_are_given_one(cudastrap):
    cudastrap.install("nvcc", "--cuda", CUDA)
    names = ["TORCH_CUDA_ARCH_LIST", "TVM_FFI_CUDA_ARCH_LIST", "CUDAARCHS"]
    mine = {"TORCH_CUDA_ARCH_LIST": "9.0"}
    assert list(map(building(cudastrap).get, names)) == ["7.5+PTX", "7.5", None]
    assert list(map(building(cudastrap, env=mine).get, names)) == ["9.0", "7.5", None]
    stated = building(cudastrap, "--gpu", "8.6,12.0", env=mine)
    assert list(map(stated.get, names)) == ["8.6 12.0+PTX", "8.6 12.0", "86;120"]
    assert "--build" in cudastrap("run", "--gpu", "8.6", "true", status=2).stderr


def architectures(found):
    return found.get("CUDAARCHS"), found.get("TORCH_CUDA_ARCH_LIST")


def test_a_build_is_for_the_gpus_that_the_prefix_remembers(cudastrap):
    cudastrap.install("nvcc", "--cuda", CUDA, "--gpu", "86-real;90a")
    first = building(cudastrap)
    assert architectures(first) == ("86-real;90a", "8.6 9.0a+PTX")
    assert architectures(building(cudastrap, env={"CUDAARCHS": "80"})) == ("80", "8.6 9.0a+PTX")
    assert architectures(building(cudastrap, "--gpu", "8.9")) == ("89", "8.9+PTX")
    assert "setenv CUDAARCHS" in cudastrap("env", "--build", "--shell", "modulefile").stdout
    assert "code=sm_86" in cudastrap("flags", "--style", "nvcc", "cudart").stdout

    cudastrap.install("--gpu", "all-major")
    # What the first environment set is not taken for the user's own.
    assert building(cudastrap, env=first)["CUDAARCHS"] == "75-real;80-real;90-real;100-real;110-real;120"


def test_gpu_takes_the_compilers_spellings(cudastrap):
    cudastrap.install("nvcc", "--cuda", CUDA)
    for stated, expected in {
        "sm_90a": ("90a", "9.0a+PTX"),
        "120f": ("120f", "12.0+PTX"),
        "12.0a,8.6": ("120a;86", "12.0a+PTX 8.6"),
        "75-virtual;86-real": ("75-virtual;86-real", "7.5+PTX 8.6"),
        "compute_80": ("80-virtual", "8.0+PTX"),
        "8.0 8.6+PTX": ("80;86", "8.0 8.6+PTX"),
    }.items():
        assert architectures(building(cudastrap, "--gpu", stated)) == expected
    assert building(cudastrap, "--gpu", "all")["CUDAARCHS"].startswith("75-real;80-real;86-real;")
    for stated in ("90b", "86-", "-real", "a", "all,86"):
        assert "not a compute capability" in cudastrap("env", "--build", f"--gpu={stated}", status=2).stderr
    assert "finds no GPU" in cudastrap("env", "--build", "--gpu", "native", status=1).stderr
    give_driver(cudastrap, ["8.9"], "580.95.05", "13.0")
    assert architectures(building(cudastrap, "--gpu", "native")) == ("89", "8.9+PTX")


@pytest.mark.parametrize(
    ("cuda", "refusals"),
    [
        ("13.0", {"6.1": "too old", "10.1": "knows no", "9.9": "knows no", "86a": "'a'", "90f": "'f'"}),
        ("12.4", {"12.0": "needs 12.8"}),
        ("11.8", {"90a": "CUDA 12.0"}),
    ],
)
def test_what_nvcc_cannot_build_is_refused(cudastrap, cuda, refusals):
    cudastrap.install("cudart", "--cuda", cuda)
    for gpu, cause in refusals.items():
        for command in (["env", "--build"], ["flags", "--style", "nvcc", "cudart"]):
            said = cudastrap(*command, "--gpu", f"8.0,{gpu}", status=1).stderr
            assert "cannot build for" in said
            assert cause in said


def test_nvcc_is_asked_about_a_gpu_that_the_manifests_do_not_know(cudastrap, index):
    nvcc_that(cudastrap, index, "echo sm_120; echo sm_130")
    assert building(cudastrap, "--gpu", "130a")["CUDAARCHS"] == "130a"
    assert "knows no" in cudastrap("env", "--build", "--gpu", "13.1", status=1).stderr


def test_a_path_that_flags_cannot_hold_gets_a_warning_and_no_broken_flag(cudastrap):
    cudastrap.install("cudart", "--cuda", CUDA, "--prefix", "a,b")
    done = cudastrap("run", "--build", "--prefix", "a,b", "env", "-0")
    assert "flags cannot name it" in done.stderr
    assert "NVCC_APPEND_FLAGS" not in variables(done.stdout)
    assert variables(done.stdout)["LDFLAGS"] == "-Xlinker --allow-shlib-undefined"


@pytest.mark.parametrize(
    ("compilers", "chosen"),
    [
        ({"gcc": "13.2.0", "g++": "13.2.0", "g++-12": 12}, None),
        ({"gcc": 14, "g++": 14, "g++-14": 14, "g++-12": 12, "g++-9": 9, "clang++": 17}, "g++-12"),
        ({"gcc": 14, "g++": 14, "clang++": "17.0.6"}, "clang++"),
        ({"gcc": 14, "g++": 14, "clang++": 18, "clang++-16": 16}, "clang++-16"),
        ({"gcc": 13, "g++-11": 11}, "g++-11"),
    ],
)
def test_a_supported_host_compiler_is_selected(cudastrap, machine, compilers, chosen):
    folder = machine(compilers)
    found = building(cudastrap)
    assert found.get("CUDAHOSTCXX") == (chosen and str(folder / chosen))
    assert found.get("NVCC_PREPEND_FLAGS") == (chosen and f"-ccbin={folder / chosen}")
    assert building(cudastrap, env=found) == found


def test_the_users_own_choice_stands(cudastrap, machine):
    machine({"gcc": 14, "g++": 14, "g++-12": 12})
    assert building(cudastrap, env={"NVCC_CCBIN": "/mine"})["NVCC_PREPEND_FLAGS"] == "-ccbin=/mine"
    for flags in ("-ccbin /mine", "-allow-unsupported-compiler"):
        assert building(cudastrap, env={"NVCC_PREPEND_FLAGS": flags})["NVCC_PREPEND_FLAGS"] == flags


def verdict(cudastrap):
    return cudastrap.json("verify", status=None)["compiler"]


def test_a_host_compiler_that_is_absent_or_too_new_is_named_and_never_forced(cudastrap, machine):
    assert "no host compiler" in cudastrap("run", "--build", "/bin/true").stderr
    assert verdict(cudastrap)["build"] == "skipped"
    assert "g++ is not on PATH" in verdict(cudastrap)["detail"]

    machine({"gcc": 14, "g++": 14})
    done = cudastrap("run", "--build", "/usr/bin/env")
    assert "gcc 14, is too new" in done.stderr
    assert "g++ 13 or older" in done.stderr
    assert "unsupported" not in done.stdout
    assert verdict(cudastrap)["build"] == "failed"


def nvcc_that(cudastrap, index, script):
    index.add(component("nvcc", CUDA, files={"bin/nvcc": Executable(f"#!/bin/sh\n{script}\n".encode())}))
    cudastrap.install("nvcc", "--cuda", CUDA)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo '/usr/include/bits/mathcalls.h(206): error: exception specification' >&2; exit 2", "glibc"),
        (
            "echo 'error: #error -- unsupported GNU version! use -allow-unsupported-compiler' >&2; exit 1",
            "host compiler",
        ),
        ("kill -SEGV $$", "SIGSEGV"),
        ("exit 0", "did not build"),
    ],
)
def test_a_failed_compile_is_explained(cudastrap, index, script, said):
    nvcc_that(cudastrap, index, script)
    found = verdict(cudastrap)
    assert (found["build"], found["kernel"]) == ("failed", "skipped")
    assert said in found["detail"]
    assert "-allow-unsupported" not in found["detail"]


def test_the_trial_leaves_no_file_behind(cudastrap, index):
    nvcc_that(cudastrap, index, 'cp "$1" "$4"')
    scratch = cudastrap.env["TMPDIR"] = cudastrap.home / "tmp"
    assert verdict(cudastrap)["build"] == "skipped"  # nowhere to try
    scratch.mkdir()
    assert (verdict(cudastrap)["build"], verdict(cudastrap)["kernel"]) == ("passed", "skipped")
    assert not any(scratch.iterdir())
