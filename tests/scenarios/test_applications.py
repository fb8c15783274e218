"""--for, on tiny applications made here."""

import dataclasses
import json
import os
import re
import shutil
import struct
import subprocess

import pytest
from support import LINUX, WINDOWS, Library, Wheel, compile_c, component, library_names, release, snapshot
from support.applications import opening, place, site_packages, unpack

NEW_DRIVER = ("--driver", "590.48")


@pytest.fixture
def name_of(platform):
    """The file name of a component's main library."""
    return lambda name, cuda="12.9.1", **details: library_names(name, cuda, platform, **details)[0]


@pytest.fixture
def module(platform):
    """A plug-in that links some libraries, and holds the names of others."""

    def make(*links, opens=(), name="engine"):
        libraries = tuple(link if isinstance(link, Library) else Library(link) for link in links)
        return Library(name + (".dll" if platform.windows else ".so"), opening(*opens), libraries)

    return make


@pytest.fixture
def app(cudastrap, platform):
    """Puts libraries into the folder `app`."""

    def make(*libraries):
        for library in libraries:
            place(library, cudastrap.cwd / "app", platform)
        return "app"

    return make


@pytest.fixture
def venv(cudastrap):
    """Installs wheels into the environment `.venv`."""

    def make(*wheels):
        for wheel in wheels:
            unpack(wheel, site_packages(cudastrap.cwd / ".venv"))
        return ".venv"

    return make


@pytest.fixture
def package(platform):
    def make(project, *libraries, version="1.0", requires=()):
        members = {f"{project}/{library.name}": library for library in libraries}
        return Wheel(project, version, members, platform, requires=tuple(requires))

    return make


@pytest.fixture
def framework(package, module, name_of, platform):
    """A package that requires its own wheels of CUDA 12.8.1, with those wheels."""
    wheels = [component(name, "12.8.1", platform) for name in ("cudart", "cublas", "cusparse", "nvjitlink")]
    requires = [f"{wheel.project}=={wheel.version}" for wheel in wheels]
    return [package("frame", module(name_of("cudart"), name_of("cublas")), requires=requires), *wheels]


@pytest.fixture
def no_cuda_12():
    """For tests in which the loader must find nothing."""
    known = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True, check=True).stdout
    if re.search(r"libcublas\.so\.12|libcudnn\w*\.so\.8", known):
        pytest.skip("this machine has its own CUDA 12")


def planned(cudastrap, path, *arguments):
    plan = cudastrap.json("install", "--dry-run", "--for", path, *arguments)
    return plan["cuda"], {entry["name"] for entry in plan["components"]}


# ---- What is read ----


def test_the_application_fixes_the_major_and_not_the_driver(cudastrap, app, module, name_of):
    engine = module(name_of("cublas"))
    result = cudastrap.install("--for", app(engine), *NEW_DRIVER)
    assert f"{engine.name} links {name_of('cublas')}" in result.stderr
    assert cudastrap.installed() == {"cublas": "12.9.1.4"}


def test_a_name_that_is_opened_counts(cudastrap, app, module, name_of):
    assert planned(cudastrap, app(module(opens=[name_of("cublas", "13.0.2")]))) == ("13.0.2", {"cublas"})


@pytest.mark.parametrize(
    ("target", "constant"),
    [
        (LINUX, 'const char text[] = "failed to loadlibcublas.so.11not found";'),
        (WINDOWS, 'const unsigned short text[] = u"CUBLAS64_11.DLL";'),
    ],
    ids=["unterminated", "utf-16"],
)
def test_names_as_other_languages_store_them(cudastrap, serve, target, constant):
    place(Library("engine.bin", constant), cudastrap.cwd / "app", target)
    plan = cudastrap.json("install", "-n", "--for", "app", "-i", serve(release("11.8.0", target)).url)
    assert (plan["platform"], plan["cuda"]) == (target.name, "11.8.0")


def test_a_name_in_a_sentence_does_not_count(cudastrap, app, module, name_of):
    path = app(module(opens=[f"see whether {name_of('cublas')} is there"]))
    assert "nothing in it uses CUDA" in cudastrap.refuses("--for", path)


@pytest.mark.parametrize("cuda", ["12.9.1", "13.0.2"])
def test_other_links_settle_a_name_that_two_majors_share(cudastrap, app, module, name_of, cuda):
    path = app(module(name_of("cusparse"), name_of("cudart", cuda)))
    assert planned(cudastrap, path, *NEW_DRIVER) == (cuda, {"cudart", "cusparse", "nvjitlink"})


@pytest.mark.parametrize(
    ("driver", "cuda"), [("570.86", "12.9.1"), ("580.95", "12.9.1"), ("590.48", "13.0.2")]
)
def test_the_driver_chooses_among_alternatives(cudastrap, app, module, name_of, driver, cuda):
    path = app(module(opens=[name_of("cublas"), name_of("cublas", "13.0.2")]))
    assert planned(cudastrap, path, "--driver", driver) == (cuda, {"cublas"})


def test_a_link_rules_out_the_names_of_another_major(cudastrap, app, module, name_of):
    path = app(module(name_of("cudart"), opens=[name_of("cufft", "13.0.2"), name_of("cublas")]))
    assert planned(cudastrap, path, *NEW_DRIVER) == ("12.9.1", {"cudart", "cublas"})


def test_a_program_is_read_with_what_it_links_and_no_more(cudastrap, app, module, name_of, platform):
    engine = module(name_of("cublas"))
    app(engine, module(name_of("cufft"), name="stranger"))
    source = f"int {engine.symbol}(void); int main(void) {{ return {engine.symbol}(); }}"
    flags = (
        [] if platform.windows else ["-Wl,-rpath,$ORIGIN,--disable-new-dtags", "-Wl,--allow-shlib-undefined"]
    )
    program = compile_c("main.exe", source, engine.build(platform), *flags, platform=platform)
    shutil.copy(program, cudastrap.cwd / "app")
    assert planned(cudastrap, "app/main.exe") == ("12.9.1", {"cublas"})

    app(Library(name_of("cublas")))
    assert planned(cudastrap, "app/main.exe") == ("12", set())


def test_an_environments_python_stands_for_it(cudastrap, venv, package, module, name_of):
    venv(package("speech", module(name_of("cublas"))))
    assert planned(cudastrap, ".venv/bin/python") == ("12.9.1", {"cublas"})


def test_a_prefix_inside_the_folder_is_not_the_applications(cudastrap, app, module, name_of):
    app(module(name_of("cublas")))
    cudastrap.install("--for", ".")
    assert "nothing to do" in cudastrap.install("--for", ".").stdout


# ---- Metadata ----


def test_a_packages_extra_names_what_its_python_code_loads(cudastrap, venv, package, module, name_of):
    requires = [f'cuda-toolkit[cublas,nvrtc]=={major}.*; extra == "cu{major}"' for major in (12, 13)]
    path = venv(package("arrays", module(name_of("cufft")), requires=requires))
    cuda, names = planned(cudastrap, path, *NEW_DRIVER)
    assert (cuda, names) == ("12.9.1", {"cufft", "nvjitlink", "cublas", "nvrtc", "cudart", "cccl"})


def test_an_extras_tool_for_a_newer_cuda_than_the_carried_one_does_not_count(
    cudastrap, venv, package, module, framework, name_of
):
    tile = package("tile", module(), requires=['cuda-toolkit[cccl]>=12.9,<13; extra == "compiler"'])
    assert planned(cudastrap, venv(tile)) == ("12.9.1", {"cccl"})
    path = venv(*framework, package("noise", module(name_of("curand"))))
    assert planned(cudastrap, path) == ("12.8.1", {"curand"})


def test_an_extras_library_counts_whatever_cuda_it_wants(cudastrap, venv, package, module, framework):
    arrays = package("arrays", module(), requires=['cuda-toolkit[curand]>=12.9,<13; extra == "ctk"'])
    assert planned(cudastrap, venv(*framework, arrays)) == ("12.8.1", {"curand"})


def test_extras_of_pure_python_and_of_dependencies_do_not_count(cudastrap, venv, package, module, name_of):
    extra = ['nvidia-cufft-cu12; extra == "all"']
    path = venv(
        package(
            "speech", module(name_of("cublas")), requires=["bindings", 'nvidia-cublas-cu12; extra == "a"']
        ),
        package("bindings", module(opens=[name_of("cusparse")]), requires=extra),
        package("tools", requires=extra),
    )
    assert planned(cudastrap, path) == ("12.9.1", {"cublas"})


def test_required_versions_choose_the_release(cudastrap, venv, package):
    path = venv(package("pinned", requires=["nvidia-cublas-cu12==12.4.5.8", "nvidia-cudnn-cu12<9.11"]))
    cudastrap.install("--for", path)
    assert cudastrap.installed() == {"cublas": "12.4.5.8", "cudnn": "9.10.2.21", "nvrtc": "12.4.127"}


@pytest.mark.linux
def test_an_add_on_needs_firm_evidence(cudastrap, app, module, name_of):
    path = app(module(name_of("cublas"), opens=[name_of("nccl")]))
    assert "name nccl to have it" in cudastrap.install("--for", path).stderr
    assert set(cudastrap.installed()) == {"cublas"}
    assert planned(cudastrap, path, "nccl")[1] == {"cublas", "nccl"}
    assert planned(cudastrap, app(module(name_of("cublas"), name_of("nccl"))))[1] == {"cublas", "nccl"}


# ---- The floor ----


@pytest.fixture
def recent(app, module, name_of, platform):
    """An application that compiles as it runs, and calls a function that came with CUDA 12.8."""
    runtime = Library(name_of("cudart"), "int cudaLibraryLoadData(void) { return 0; }")
    source = "int cudaLibraryLoadData(void); int start(void) { return cudaLibraryLoadData(); }"
    return app(Library(module().name, source, (runtime, Library(name_of("nvrtc")))))


def test_a_symbol_sets_a_floor_above_the_usual_choice(cudastrap, recent):
    assert cudastrap.json("install", "-n", "nvrtc", "--driver", "550.54")["cuda"] == "12.4.1"
    result = cudastrap.install("--for", recent, "--driver", "550.54")
    assert "calls cudaLibraryLoadData, which came with CUDA 12.8" in result.stderr
    assert cudastrap.json("list")["cuda"] == "12.9.1"
    assert planned(cudastrap, recent, "--prefix", "other", "--driver", "570.86")[0] == "12.8.1"


def test_the_user_can_go_below_the_floor_but_a_prefix_does_not_pass(cudastrap, recent):
    assert "warning: CUDA 12.4.1 may not do" in cudastrap.install("--for", recent, "--cuda", "12.4").stderr
    assert "warning: CUDA 12.4.1 may not do" in cudastrap.install().stderr
    cudastrap.install("cublas", "--cuda", "12.4", "--replace")
    refusal = cudastrap.refuses("--for", recent)
    assert "CUDA 12.4.1 will not do" in refusal
    assert "--upgrade" in refusal
    assert planned(cudastrap, recent, "--upgrade")[0] == "12.9.1"


# ---- What it carries ----


def test_an_environment_with_its_own_libraries_needs_nothing(cudastrap, index, venv, framework):
    result = cudastrap("install", "--for", venv(*framework))
    assert "nothing to install" in result.stdout
    assert "warning" not in result.stderr
    assert not cudastrap.prefix.exists()
    assert not index.requested("*")
    assert cudastrap.json("verify", "--for", ".venv")["ok"]


def test_only_what_is_lacking_comes_and_of_the_same_release(
    cudastrap, venv, framework, package, module, name_of
):
    path = venv(*framework, package("solver", module(name_of("cusolver"))))
    report = cudastrap.json("install", "--for", path)
    assert cudastrap.installed() == {"cusolver": "11.7.3.90"}
    assert {entry["load"] for entry in report["verification"]["libraries"]} == {"skipped"}

    cudastrap.install("curand")
    assert set(cudastrap.installed()) == {"cusolver", "curand"}
    cudastrap.install("cublas")
    assert cudastrap.library("cublas").is_file()


def test_a_compiler_for_an_environment(cudastrap, index, venv, package, module, name_of, platform):
    wheels = [component(name, "13.0.2", platform) for name in ("cudart", "cusparse", "nvjitlink")]
    index.add(*release("13.1.0", platform, versions={"cudart": "13.1.80", "nvcc": "13.1.80"}))
    frame = package("frame", module(name_of("cudart", "13.0.2")), requires=[wheels[0].project])
    cudastrap.install("--for", venv(frame, *wheels), "nvcc")

    assert cudastrap.installed()["nvcc"] == "13.0.88"
    assert (cudastrap.prefix / "include/cuda_runtime.h").is_file()
    assert (cudastrap.prefix / "include/cusparse.h").read_text() == "/* cusparse 12.6.3.3 */\n"
    assert not index.requested("*cusparse*.whl")
    assert not cudastrap.library("cudart", "13.0.2").exists()
    assert (cudastrap.prefix / ("lib/x64/cudart.lib" if platform.windows else "lib/libcudart.so")).is_file()
    assert cudastrap.json("verify", "--level", "none")["ok"]

    cudastrap.install("cudart")
    assert cudastrap.library("cudart", "13.0.2").is_file()
    assert (cudastrap.prefix / "include/cusparse.h").is_file()


def test_a_version_label_tells_the_release_of_bundled_libraries(cudastrap, venv, package, module, name_of):
    runtime = Library(name_of("cudart"))
    path = venv(package("frame", module(runtime), runtime, version="2.6.0+cu124"))
    assert planned(cudastrap, path, "cublas") == ("12.4.1", {"cublas"})


def test_the_builtins_tell_the_release_of_a_folder(cudastrap, app, module, name_of, platform):
    own = [Library(name) for name in library_names("nvrtc", "12.8.1", platform)]
    path = app(module(name_of("nvrtc"), name_of("cublas")), *own)
    assert planned(cudastrap, path) == ("12.8.1", {"cublas"})


@pytest.mark.usefixtures("no_cuda_12")
def test_a_front_library_without_its_parts_is_not_enough(cudastrap, app, module, name_of, platform):
    front = Library("cudnn64_8.dll" if platform.windows else "libcudnn-463fd6d5.so.8.9.7")
    assert planned(cudastrap, app(module(name_of("cublas")), front))[1] == {"cublas"}
    app(module(name_of("cublas"), front))
    assert "ops_infer" in cudastrap("verify", "--for", "app", "--json", status=3).stdout
    cudastrap.install("--for", "app")
    assert cudastrap.installed()["cudnn"] == "8.9.7.29"
    assert cudastrap.json("verify", "--for", "app")["ok"]


def test_a_carried_major_leaves_the_prefix_to_another(cudastrap, venv, framework, package, module, name_of):
    path = venv(*framework, package("speech", module(opens=[name_of("cublas", "13.0.2")])))
    assert planned(cudastrap, path) == ("13.0.2", {"cublas"})


def test_builds_for_other_majors_are_spare(cudastrap, venv, framework, package, module, name_of):
    builds = [
        module(name_of("cudart", cuda), name=f"bits{cuda[:2]}") for cuda in ("11.8.0", "12.8.1", "13.0.2")
    ]
    assert planned(cudastrap, venv(*framework, package("bits", *builds))) == ("12", set())


@pytest.mark.usefixtures("no_cuda_12")
def test_a_copy_out_of_reach_is_named_with_a_fix(cudastrap, venv, package, module, name_of, platform):
    path = venv(package("speech", module(name_of("cublas"))), component("cublas", "12.9.1", platform))
    for output in (cudastrap.install("--for", path).stderr, cudastrap("doctor", path, status=1).stdout):
        assert f"needs {name_of('cublas')}, which was not found" in output
        assert f"nvidia/cublas/{platform.library_folder}" in output.replace("\\", "/")
    assert not cudastrap.prefix.exists()


def test_a_copy_in_the_prefix_is_kept_and_warned_of(cudastrap, venv, framework):
    cudastrap.install("cublas", "--cuda", "12.8")
    warning = "may shadow the application's; 'cudastrap remove cublas'"
    assert warning in cudastrap.install("--for", venv(*framework), "curand").stderr
    assert cudastrap.library("cublas").is_file()


def test_what_is_carried_is_named_with_its_major(cudastrap, venv, framework, package, module, name_of):
    path = venv(*framework, package("speech", module(opens=[name_of("cublas", "13.0.2")])))
    assert (
        "carries its own cublas, cudart, cusparse, nvjitlink of CUDA 12"
        in cudastrap.install("--for", path).stderr
    )


def test_what_is_installed_is_not_called_carried(cudastrap, venv, package, module, name_of, platform):
    private = Library("cudart64_12-d0da41ae.dll" if platform.windows else "libcudart-d0da41ae.so.12")
    path = venv(package("frame", module(private), private), package("bits", module(name_of("cudart"))))
    assert "carries its own" not in cudastrap.install("--for", path).stderr
    assert set(cudastrap.installed()) == {"cudart"}


# ---- The major ----


def with_gpu_code(library, payload=b"", ptx=None):
    """The library with one fat binary: PTX of an ISA such as (7, 8), or else compressed machine code."""
    payload = payload.ljust(8192, b"\1")
    major, minor = ptx or (1, 7)
    fields = (1 if ptx else 2, 0x101, 64, len(payload), 0, 0, minor, major, 75, 0, 0, 0x2011, 0, 99999)
    entry = struct.pack("<HHIQIIHHIIIQQQ", *fields) + payload
    numbers = ",".join(map(str, struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry))
    section = ".nv_fatb" if library.name.endswith(".dll") else ".nv_fatbin"
    source = f'__attribute__((section("{section}"))) const unsigned char code[] = {{{numbers}}};\n'
    return dataclasses.replace(library, source=library.source + source)


def test_gpu_code_alone_is_a_use_of_cuda(cudastrap, app, module):
    result = cudastrap.install("--for", app(with_gpu_code(module())), *NEW_DRIVER)
    assert "nothing to install" in result.stdout


@pytest.mark.linux
def test_add_ons_that_are_merely_opened_decide_nothing(cudastrap, venv, package, module):
    path = venv(package("app", module(opens=["libnccl.so.2", "libcusparseLt.so"])))
    for options in (("--driver", "520.61"), ("--cuda", "11")):
        result = cudastrap.install("--for", path, *options)
        assert "name nccl to have it" in result.stderr
        assert "names only optional add-ons" in result.stderr
        assert not cudastrap.prefix.exists()
    assert not [
        each for each in cudastrap.json("doctor", path, status=None)["findings"] if "nccl" in str(each)
    ]
    assert "--cuda" in cudastrap.install("-n", "--for", path, "libcudnn.so", *NEW_DRIVER).stderr


@pytest.mark.linux
def test_an_opened_add_on_does_not_settle_a_shared_name(cudastrap, app, module, name_of):
    path = app(module(opens=["libcusparseLt.so", name_of("curand")]))
    assert planned(cudastrap, path, "--cuda", "11") == ("11.8.0", {"curand"})


@pytest.mark.parametrize("evidence", ["cubin", "ptx", "runtime", "name", "label"])
def test_the_asker_settles_a_shared_name(cudastrap, venv, package, module, name_of, platform, evidence):
    engine = module(name_of("curand"))
    driver = "nvcuda.dll" if platform.windows else "libcuda.so.1"
    runtime = [driver, "cudaErrorInsufficientDriver", "cuDevicePrimaryCtxRetain", "cuLibraryLoadData"]
    wheel = {
        "cubin": lambda: package(
            "app", with_gpu_code(engine, b"Cuda compilation tools, release 12.8, V12.8.93")
        ),
        "ptx": lambda: package("app", with_gpu_code(engine, ptx=(8, 7))),
        "runtime": lambda: package("app", module(name_of("curand"), opens=runtime)),
        "name": lambda: package("app-cuda12x", engine),
        "label": lambda: package("app", engine, version="1.0+cu124"),
    }[evidence]()
    assert "guess" not in cudastrap.install("--for", venv(wheel), *NEW_DRIVER).stderr
    assert cudastrap.json("list")["cuda"] == "12.9.1"
    assert planned(cudastrap, ".venv", "--cuda", "13", "--prefix", "other")[0] == "13.0.2"


def test_a_named_library_suits_the_applications_build(cudastrap, app, module, name_of):
    path = app(with_gpu_code(module(), ptx=(7, 8)))
    assert planned(cudastrap, path, name_of("curand"), *NEW_DRIVER) == ("11.8.0", {"curand"})


def test_a_guess_is_called_one(cudastrap, app, module, name_of):
    path = app(module(name_of("curand")))
    assert "is a guess, which --cuda overrules" in cudastrap.install("-n", "--for", path, *NEW_DRIVER).stderr
    assert "guess" not in cudastrap.install("--for", path, "--cuda", "12").stderr


def test_a_build_for_cuda_10_gets_none_of_cuda_11(cudastrap, index, app, module, name_of, platform):
    runtime = "cudart64_101.dll" if platform.windows else "libcudart.so.10.1"
    refusal = cudastrap.refuses("--for", app(module(name_of("cufft", "11.8.0"), runtime, name_of("curand"))))
    assert "CUDA 10" in refusal
    assert "newer build" in refusal
    assert not index.requested("*")


@pytest.fixture
def two_extras(package, module):
    """A package like numba-cuda, whose Python code opens the libraries."""
    extras = [
        'cuda-toolkit[cudart,nvcc]==12.*; extra == "cu12"',
        'cuda-toolkit[cudart,nvvm]==13.*; extra == "cu13"',
    ]
    return package("jit", module(), requires=["bindings", *extras])


@pytest.mark.parametrize(("major", "cuda", "compiler"), [(12, "12.9.1", "crt"), (13, "13.0.2", "nvvm")])
def test_a_neighbour_chooses_between_extras(
    cudastrap, venv, package, module, two_extras, major, cuda, compiler
):
    bindings = package("bindings", module(), requires=[f'cuda-toolkit[nvrtc]=={major}.*; extra == "all"'])
    assert planned(cudastrap, venv(two_extras, bindings), *NEW_DRIVER) == (cuda, {"cudart", compiler})


@pytest.mark.parametrize(
    ("options", "cuda", "compiler"),
    [
        (("--cuda", "12"), "12.9.1", "crt"),
        (("--driver", "570.124"), "12.9.1", "crt"),
        (NEW_DRIVER, "13.0.2", "nvvm"),
    ],
)
def test_the_user_or_the_machine_chooses_between_extras(cudastrap, venv, two_extras, options, cuda, compiler):
    chosen, names = planned(cudastrap, venv(two_extras), *options)
    assert chosen == cuda
    assert {"cudart", compiler} <= names <= {"cudart", "crt", "nvvm"}


def test_an_extra_of_pure_python_does_not_speak_for_what_it_requires(
    cudastrap, venv, package, module, name_of
):
    wrapper = package("wrapper", requires=["speech", 'nvidia-cudnn-cu12; extra == "gpu"'])
    path = venv(wrapper, package("speech", module(opens=[name_of("cublas")])))
    assert planned(cudastrap, path) == ("12.9.1", {"cublas"})


@pytest.mark.parametrize("cuda", [(), ("--cuda", "13")])
def test_the_compiler_follows_what_is_carried(cudastrap, venv, package, module, name_of, platform, cuda):
    path = venv(
        package("frame", module(name_of("cudart", "13.0.2"))),
        component("cudart", "13.0.2", platform),
        package("speech", module(opens=[name_of("cublas")])),
    )
    chosen, names = planned(cudastrap, path, "nvcc", *cuda)
    assert chosen == "13.0.2"
    assert "nvcc" in names
    assert "cublas" not in names
    assert planned(cudastrap, path) == ("12.9.1", {"cublas"})


def test_each_of_two_majors_has_its_own_needs(cudastrap, app, module, name_of):
    path = app(
        module(name_of("cublas"), name="speech"),
        module(name_of("cufft", "13.0.2"), name="vision"),
        module(name_of("curand"), name="either"),
    )
    assert planned(cudastrap, path, "--cuda", "12") == ("12.9.1", {"cublas"})
    assert planned(cudastrap, path, "--cuda", "13")[1] >= {"cufft", "curand"}


def test_a_node_addon_fixes_the_major(cudastrap, module, name_of, platform):
    folder = cudastrap.cwd / "node_modules/@llama/cuda/bins"
    backend = module(name_of("cudart"), name_of("cublas"), name="ggml-cuda")
    place(backend, folder, platform)
    place(Library("llama-addon.node", links=(backend,)), folder, platform)
    cudastrap.install("--for", "node_modules", *NEW_DRIVER)
    assert cudastrap.installed() == {"cublas": "12.9.1.4", "cudart": "12.9.79"}


@pytest.fixture
def back_end(cudastrap):
    """Puts a back end into a .NET program's tree, for both systems."""

    def make(cuda):
        for target, folder, name in ((LINUX, "linux-x64", "libllama.so"), (WINDOWS, "win-x64", "llama.dll")):
            links = tuple(Library(library_names(each, cuda, target)[0]) for each in ("cudart", "cublas"))
            place(
                Library(name, "", links),
                cudastrap.cwd / f"bin/runtimes/{folder}/native/cuda{cuda[:2]}",
                target,
            )
        return "bin"

    return make


def test_a_dotnet_program_gets_its_back_ends_major(cudastrap, back_end):
    assert planned(cudastrap, back_end("11.8.0"), *NEW_DRIVER) == ("11.8.0", {"cudart", "cublas"})


@pytest.mark.parametrize(
    ("options", "cuda"),
    [(NEW_DRIVER, "12.9.1"), (("--driver", "522.06"), "11.8.0"), (("--cuda", "11"), "11.8.0")],
)
def test_the_machine_picks_one_of_two_back_ends(cudastrap, back_end, options, cuda):
    back_end("11.8.0")
    cudastrap.install("--for", back_end("12.9.1"), *options)
    assert (cudastrap.json("list")["cuda"], set(cudastrap.installed())) == (cuda, {"cudart", "cublas"})
    assert "nothing to do" in cudastrap.install().stdout
    assert cudastrap.json("verify", "--for", "bin", "--level", "none")["ok"]


# ---- Refusals ----


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("requirements.txt", "faster-whisper", "pip install -r requirements.txt"),
        ("pyproject.toml", "[project]", "pip install -e ."),
        ("uv.lock", "version = 1", "uv sync"),
        ("run.py", "# /// script\n# dependencies = []\n# ///", "uv pip install --python .venv -r run.py"),
    ],
)
def test_a_list_of_packages_gets_the_commands_to_run(cudastrap, name, text, command):
    (cudastrap.cwd / name).write_text(text)
    for path in (name,) if name == "run.py" else (name, "."):
        refusal = cudastrap.refuses("--for", path)
        assert command in refusal
        assert "cudastrap install --for .venv" in refusal


def test_a_source_tree_is_not_a_build_for_the_cpu(cudastrap):
    (cudastrap.cwd / "tree/src").mkdir(parents=True)
    (cudastrap.cwd / "tree/src/kernel.cu").write_text("")
    (cudastrap.cwd / "tree/requirements.txt").write_text("")
    refusal = cudastrap.refuses("--for", "tree")
    assert "install nvcc" in refusal
    assert "CPU" not in refusal


def test_two_majors_are_named_and_cuda_chooses(cudastrap, app, module, name_of):
    old, new = module(name_of("cublas"), name="old"), module(name_of("cufft", "13.0.2"), name="new")
    refusal = cudastrap.refuses("--for", app(old, new))
    assert f"{old.name} links {name_of('cublas')} (CUDA 12)" in refusal
    assert f"{new.name} links {name_of('cufft', '13.0.2')} (CUDA 13)" in refusal
    assert new.name in cudastrap.install("--for", "app", "--cuda", "12").stderr
    assert set(cudastrap.installed()) == {"cublas"}


def test_the_wrong_major_driver_or_platform_is_refused(cudastrap, app, module, name_of, platform):
    path = app(module(name_of("cublas", "13.0.2")))
    other = LINUX if platform.windows else WINDOWS
    assert "CUDA 12 will not do" in cudastrap.refuses("--for", path, "--cuda", "12")
    refusal = cudastrap.refuses("--for", path, "--driver", "550.54")
    assert "needs driver 580" in refusal
    assert "use --cuda" not in refusal
    assert f"is for {platform.name}" in cudastrap.refuses("--for", path, "--platform", other.name)


def test_a_cuda_that_no_manifest_describes(cudastrap, app, module, platform):
    name = "cudart64_27.dll" if platform.windows else "libcudart.so.27"
    assert f"links {name}, which is of no CUDA" in cudastrap.refuses("--for", app(module(name)))


def test_a_program_that_needs_only_the_driver(cudastrap, app, module, platform):
    path = app(module(opens=["nvcuda.dll" if platform.windows else "libcuda.so.1"]))
    assert "nothing to install" in cudastrap.install("--for", path).stdout


def test_paths_that_are_no_application(cudastrap):
    (cudastrap.cwd / "run.py").write_text("import speech\n")
    assert "name its Python environment" in cudastrap.refuses("--for", "run.py")
    assert "absent" in cudastrap.refuses("--for", "absent")


@pytest.mark.linux
def test_damaged_and_odd_files_are_passed_over(cudastrap, venv, package, module, name_of):
    venv(package("speech", module(name_of("cublas"))), package("odd", requires=["a; ((("]))
    site = site_packages(cudastrap.cwd / ".venv")
    (site / "cut.so").write_bytes((site / "speech/engine.so").read_bytes()[:200])
    (site / "-.dist-info").mkdir()
    (site / "loop").symlink_to(site)
    (site / "dangling.so").symlink_to("/absent/file")
    os.mkfifo(site / "pipe.so")
    before = snapshot(site / "speech")
    result = cudastrap.install("--for", ".venv")
    assert "cut.so" in result.stderr
    assert "metadata of odd" in result.stderr
    assert set(cudastrap.installed()) == {"cublas"}
    assert snapshot(site / "speech") == before


# ---- The other commands ----


@pytest.fixture
def opener(app, module, name_of):
    return app(module(opens=[name_of("cublas")]))


@pytest.mark.usefixtures("no_cuda_12")
def test_verify_checks_the_applications_own_libraries(cudastrap, opener, name_of):
    cudastrap.install("cudart")
    failed = cudastrap("verify", "--for", opener, "--json", status=3)
    assert f"opens {name_of('cublas')}, which was not found" in failed.stderr
    assert not json.loads(failed.stdout)["ok"]

    cudastrap.install("--for", opener)
    [library, *_] = cudastrap.json("verify", "--for", opener)["application"]["libraries"]
    assert cudastrap.local(library["path"]) == cudastrap.library("cublas")


@pytest.mark.usefixtures("no_cuda_12")
def test_verify_checks_what_metadata_requires(cudastrap, venv, package):
    path = venv(package("arrays", requires=["nvidia-cublas-cu12"]))
    assert "arrays 1.0 requires" in cudastrap("verify", "--for", path, status=3).stderr
    cudastrap.install("--for", path)
    assert cudastrap.json("verify", "--for", path)["ok"]


@pytest.mark.usefixtures("no_cuda_12")
def test_doctor_sees_what_is_opened(cudastrap, opener, module, name_of):
    for path, fix in ((opener, "--for=app"), (f"{opener}/{module().name}", name_of("cublas"))):
        [finding] = cudastrap.json("doctor", path, status=1)["findings"]
        assert finding["id"] == "missing-library"
        assert fix in finding["fix"]


@pytest.mark.linux
def test_doctor_counts_a_hook(cudastrap, venv, package, module, name_of):
    path = venv(package("speech", module(opens=[name_of("cublas")])))
    (cudastrap.cwd / path / "lib/python3").rename(cudastrap.cwd / path / "lib/python3.11")
    cudastrap.install("--for", path, "--no-hook")
    assert "was not found" in cudastrap("doctor", path, status=1).stdout
    cudastrap("hook", path)
    cudastrap("doctor", path)
    cudastrap("doctor", path, "--prefix", "other")  # its Python follows the hook all the same


def test_a_lock_remembers_the_needs_without_the_application(cudastrap, opener):
    cudastrap("lock", "--for", opener, "--output", "cuda.lock")
    shutil.rmtree(cudastrap.cwd / opener)
    assert "up to date" in cudastrap("lock", "--output", "cuda.lock", "--upgrade").stdout
    cudastrap.install("--locked", "cuda.lock")
    assert cudastrap.installed() == {"cublas": "12.9.1.4"}


@pytest.mark.linux
def test_verify_warns_of_a_copy_from_elsewhere(cudastrap, opener, name_of, platform):
    cudastrap.install("cudart")
    place(Library(name_of("cublas")), cudastrap.cwd / "toolkit", platform)
    result = cudastrap("verify", "--for", opener, env={"LD_LIBRARY_PATH": cudastrap.cwd / "toolkit"})
    assert "from outside the prefix and the application" in result.stderr
    assert result.stdout.endswith("passed, with 1 warning\n")


def test_locking_again_keeps_the_platforms(cudastrap, serve, opener):
    index = serve([*release("12.9.1", LINUX), *release("12.9.1", WINDOWS)])
    arguments = ("--for", opener, "--output", "cuda.lock", "-i", index.url)
    first = cudastrap.json("lock", *arguments, "--platform", f"{LINUX.name},{WINDOWS.name}")
    assert len(first["plans"]) == 2
    assert cudastrap.json("lock", *arguments) == first


@pytest.mark.linux
def test_the_compiler_wheel_of_cuda_12_stands_for_libdevice(cudastrap, venv, package):
    cudastrap.install("--for", venv(package("xla", requires=["nvidia-cuda-nvcc-cu12>=12.6.85"])))
    assert (cudastrap.prefix / "bin/ptxas").is_file()
    flags = cudastrap("run", "--", "printenv", "XLA_FLAGS", env={"XLA_FLAGS": "--mine"}).stdout.split()
    assert flags == [f"--xla_gpu_cuda_data_dir={cudastrap.prefix}", "--mine"]
