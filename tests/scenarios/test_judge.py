"""Will it run? doctor, verify --for and install --for give one answer, and their fixes cure the case."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from support import Library, Wheel, compile_c, component, library_names
from support.applications import opening, place, site_packages, unpack
from support.gpu_code import kernels
from support.standins import give_driver

RTX_5090 = ("--driver", "580.95", "--gpu", "12.0")
RTX_3090 = ("--driver", "580.95", "--gpu", "8.6")


class World:
    def __init__(self, cudastrap):
        self.cudastrap, self.platform = cudastrap, cudastrap.platform

    def name(self, component, cuda="12.9.1", **details):
        return library_names(component, cuda, self.platform, **details)[0]

    def module(self, name, *links, source="", flags=()):
        links = tuple(link if isinstance(link, Library) else Library(link) for link in links)
        return Library(name + (".dll" if self.platform.windows else ".so"), source, links, flags)

    def app(self, *libraries, folder="app"):
        for library in libraries:
            place(library, self.cudastrap.cwd / folder, self.platform)
        return folder

    def package(self, project, *libraries, requires=(), folder=None):
        members = {f"{folder or project}/{library.name}": library for library in libraries}
        return Wheel(project, "1.0", members, self.platform, requires=tuple(requires))

    def venv(self, *wheels):
        for wheel in wheels:
            unpack(wheel, site_packages(self.cudastrap.cwd / ".venv"))
        return ".venv"

    def judge(self, path, *machine, verdict):
        """Doctor's report, after checking that verify agrees and that both exit as the verdict says."""
        faulty = verdict == "fault"
        doctor = self.cudastrap.json("doctor", path, *machine, status=int(faulty))
        verify = self.cudastrap.json("verify", "--for", path, "--level", "none", *machine, status=3 * faulty)
        assert (doctor["verdict"], verify["application"]["verdict"]) == (verdict, verdict)
        assert doctor["unchecked"] == verify["application"]["unchecked"]
        assert ids(doctor, "fault") == ids(verify["application"], "fault")
        return doctor

    def verdict_under_prefix(self, path, *machine):
        """From the files alone, as these environments have no Python that could start."""
        verify = [self.cudastrap.executable, "verify", "--json", "--level", "none", "--for", path, *machine]
        if not self.cudastrap.platform.windows:
            verify[:0] = self.cudastrap.runner
        return json.loads(self.cudastrap("run", "--", *verify).stdout)["application"]["verdict"]

    def fetches_nothing(self, index, path, *machine):
        done = self.cudastrap("install", "--for", path, *machine, status=3)
        assert not index.requested("*nvidia*.whl")
        assert not self.cudastrap.prefix.exists()
        return done.stderr

    def shell(self, script):
        """Runs a fix, and keeps the variables that it sets."""
        env = self.cudastrap.env
        env["PATH"] = f"{self.cudastrap.executable.parent}:{Path(sys.executable).parent}:{env['PATH']}"
        lines = self.cudastrap.execute(["sh", "-c", f"{{ {script}; }} >&2 && env -0"]).stdout.split("\0")
        self.cudastrap.env = dict(line.split("=", 1) for line in lines if line)

    def loads(self, path):
        script = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
        return self.cudastrap.execute([sys.executable, "-c", script, path], status=None).returncode == 0


def ids(report, severity):
    return {finding["id"] for finding in report["findings"] if finding["severity"] == severity}


def finding(report, kind):
    return next(finding for finding in report["findings"] if finding["id"] == kind)


def unchecked(report):
    return {entry["what"] for entry in report["unchecked"]}


@pytest.fixture
def world(cudastrap):
    return World(cudastrap)


# ---- GPU code ----


def test_no_code_for_the_gpu_is_a_fault_and_nothing_is_fetched(world, cudastrap, index):
    engine = world.module("engine", world.name("cudart"), source=kernels("sm_70 sm_86 sm_90"))
    path = world.app(engine)
    assert "no-gpu-code" in ids(world.judge(f"{path}/{engine.name}", *RTX_5090, verdict="fault"), "fault")
    report = world.judge(path, *RTX_5090, verdict="fault")
    text, fix = (finding(report, "no-gpu-code")[key] for key in ("text", "fix"))
    assert all(words in text for words in ("7.0, 8.6 and 9.0", "no PTX", "12.0"))
    assert "code=sm_120" in fix
    assert "no kernel image" in world.fetches_nothing(index, path, *RTX_5090)
    assert cudastrap.json("install", "--for", path, *RTX_5090, status=3)["application"]["verdict"] == "fault"
    assert cudastrap.json("install", "--for", path, *RTX_3090)["application"]["verdict"] == "ok"


def test_this_machines_gpu_counts_unless_another_is_stated(world, cudastrap):
    path = world.app(world.module("engine", source=kernels("sm_86")))
    give_driver(cudastrap, gpus=("12.0",))
    world.judge(path, verdict="fault")
    assert not world.judge(path, *RTX_3090, verdict="ok")["unchecked"]
    assert "has all" not in cudastrap("install", "--for", path, status=3).stdout


def test_with_no_gpu_and_no_driver_it_says_what_it_did_not_check(world, cudastrap):
    path = world.app(world.module("engine", source=kernels("sm_80 compute_80")))
    report = world.judge(path, verdict="ok")
    assert unchecked(report) == {"the driver", "GPU code"}
    assert [entry["gpus"] for entry in report["gpu_code"]] == ["8.0 and later"]
    text = cudastrap("doctor", path).stdout
    assert "8.0 and later: engine" in text
    assert "not checked: GPU code" in text
    assert "no faults found in what was checked" in text


def test_ptx_serves_a_new_gpu_unless_it_is_too_new_for_the_driver(world):
    path = world.app(world.module("engine", source=kernels("compute_75", isa=(8, 8))))
    world.judge(path, *RTX_5090, verdict="ok")
    report = world.judge(path, "--driver", "550.54", "--gpu", "8.6", verdict="fault")
    assert "update the driver to one for CUDA 12.9" in finding(report, "no-gpu-code")["fix"]


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({"ops_sm80": ["sm_75 sm_80"], "ops_sm120": ["sm_100 sm_120"]}, "ok"),
        ({"core": ["sm_80 sm_120"], "flash": ["sm_90a"] * 3}, "ok"),
        ({"core": ["sm_80 sm_120"] * 9 + ["sm_90a"]}, "ok"),
        ({"core": ["sm_80 sm_120"] * 3, "extra": ["sm_80 sm_90"]}, "unknown"),
        ({"core": ["sm_80 sm_90"] * 3 + ["compute_80"]}, "unknown"),
        ({"core": ["sm_80 sm_90"] * 3, "helper": ["compute_80"]}, "fault"),
        ({"core": ["sm_80 sm_90"] * 20 + ["compute_80"]}, "fault"),
        ({"flash": ["sm_90a compute_90a"]}, "fault"),
    ],
    ids=["one-each", "optional", "a-few", "lesser", "most", "main", "nearly-all", "alone"],
)
def test_whether_other_code_serves_the_gpu(world, files, verdict):
    modules = [world.module(name, source=kernels(*containers)) for name, containers in files.items()]
    world.judge(world.venv(world.package("net", *modules)), *RTX_5090, verdict=verdict)


def test_another_packages_fault_does_not_stop_the_install(world, cudastrap):
    old = world.package("old", world.module("engine", source=kernels("sm_70 sm_80")))
    speech = world.package("speech", world.module("speech", world.name("cublas")))
    done = cudastrap("install", "--for", world.venv(old, speech), *RTX_5090, status=3)
    assert "no kernel image" in done.stderr
    assert set(cudastrap.installed()) == {"cublas"}


@pytest.mark.parametrize(
    ("machine", "kind"),
    [(("--driver", "580.95", "--gpu", "6.1"), "unsupported-gpu"), (("--driver", "550.54"), "old-driver")],
)
def test_carried_libraries_have_the_manifests_limits(world, platform, machine, kind):
    wheel = component("cublas", "13.0.2", platform)
    path = world.venv(world.package("arrays", requires=[wheel.project]), wheel)
    world.judge(path, *RTX_3090, verdict="ok")
    assert ids(world.judge(path, *machine, verdict="fault"), "fault") == {kind}


@pytest.mark.linux
def test_an_add_on_that_does_not_suit_the_gpu_spoils_only_its_own_features(world):
    library = Library("libcusparseLt.so.0")
    wheel = Wheel("nvidia-cusparselt-cu12", "0.8.1", {f"nvidia/cusparselt/lib/{library.name}": library})
    engine = world.module("engine", library, source=kernels("sm_75 sm_80"))
    path = world.venv(world.package("frame", engine, requires=[wheel.project]), wheel)
    assert ids(world.judge(path, "--gpu", "7.5", verdict="ok"), "warning") == {"unsupported-gpu"}


# ---- Following the loader ----


@pytest.fixture
def overwritten(world, cudastrap, tmp_path):
    """A real environment in which NCCL's wheel for CUDA 11 was installed over the one that torch requires."""
    new = component("nccl", "12", sources={"*": "int ncclMemFree(void) { return 0; }"})
    library = Library("libnccl.so.2", "int ncclMemFree(void) { return 0; }")
    old = Wheel("nvidia-nccl-cu11", "2.14.3", {"nvidia/nccl/lib/libnccl.so.2": Library(library.name)})
    flags = ("-Wl,-z,now,--disable-new-dtags,-rpath,$ORIGIN/../nvidia/nccl/lib",)
    source = "int ncclMemFree(void); int use(void) { return ncclMemFree(); }"
    engine = world.module("libtorch_cuda", library, source=source, flags=flags)
    torch = world.package("torch", engine, requires=[f"{new.project}=={new.version}"])
    cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    site = next(cudastrap.cwd.glob(".venv/lib/*/site-packages"))
    for wheel in (torch, new, old):
        unpack(wheel, site)
    tagged = new.but(tag="py3-none-any")
    cudastrap.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tagged.save(tmp_path / "wheels").parent}
    return str(site / "torch" / engine.name)


@pytest.mark.linux
@pytest.mark.native
def test_one_wheel_has_overwritten_another(world, index, overwritten):
    assert not world.loads(overwritten)
    alone = finding(world.judge(overwritten, verdict="fault"), "missing-symbol")
    assert "ncclMemFree" in alone["text"]
    assert not alone["fix"].startswith("cudastrap install")
    report = world.judge(".venv", verdict="fault")
    assert ids(report, "fault") == {"missing-symbol", "wheels-clash"}
    assert finding(report, "missing-symbol")["fix"] == finding(report, "wheels-clash")["fix"]
    assert "ncclMemFree" in world.fetches_nothing(index, ".venv")
    world.shell(finding(report, "wheels-clash")["fix"])
    assert world.loads(overwritten)
    world.judge(".venv", verdict="ok")


@pytest.mark.linux
def test_a_file_that_links_an_overwritten_add_on_is_still_judged(world):
    library = Library("libnccl.so.2", "int ncclMemFree(void) { return 0; }")
    member = {"nvidia/nccl/lib/libnccl.so.2": Library(library.name)}
    wheels = Wheel("nvidia-nccl-cu12", "2.27.3", member), Wheel("nvidia-nccl-cu11", "2.14.3", member)
    flags = ("-Wl,--disable-new-dtags,-rpath,$ORIGIN/../nvidia/nccl/lib",)
    source = "int ncclMemFree(void); int (*use)(void) = ncclMemFree;"
    engine = world.module("libtorch_cuda", library, world.name("cudart"), source=source, flags=flags)
    runtime = component("cudart", "12.9.1")
    torch = world.package("torch", engine, requires=["nvidia-nccl-cu12==2.27.3", runtime.project])
    report = world.judge(world.venv(torch, runtime, *wheels), verdict="fault")
    assert ids(report, "fault") == {"missing-symbol", "wheels-clash"}
    assert len({finding["fix"] for finding in report["findings"]}) == 1


@pytest.mark.linux
def test_a_required_add_on_that_is_gone_does_not_hide_the_file_that_links_it(world, platform):
    engine = world.module("engine", "libcutensor.so.2", world.name("cudart"), source=kernels("sm_80"))
    runtime = component("cudart", "12.9.1", platform)
    path = world.venv(world.package("net", engine, requires=["cutensor-cu12", runtime.project]), runtime)
    assert ids(world.judge(path, *RTX_5090, verdict="fault"), "fault") == {"missing-library", "no-gpu-code"}


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize("requires", ['rmm-cu13; extra == "gpu"', "librmm-cu13>=1.0", "nvidia-rmm"])
def test_a_library_of_a_required_package_is_left_to_pip(world, cudastrap, tmp_path, requires):
    flags = ("-Wl,-rpath,$ORIGIN/../rmm",)
    engine = world.module("engine", "librmm.so", source=kernels("sm_86"), flags=flags)
    memory = world.package(re.match(r"[\w-]+", requires)[0], Library("librmm.so"), folder="rmm")
    links = memory.but(tag="py3-none-any").save(tmp_path / "wheels").parent
    cudastrap.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": links}
    cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    site = next(cudastrap.cwd.glob(".venv/lib/*/site-packages"))
    unpack(world.package("other", requires=['rmm; extra == "all"']), site)
    unpack(world.package("implicit", engine, requires=["rmm-tools", requires]), site)
    world.shell(finding(world.judge(".venv", *RTX_3090, verdict="fault"), "missing-library")["fix"])
    assert world.loads(str(site / "implicit" / engine.name))
    world.judge(".venv", *RTX_3090, verdict="ok")


@pytest.mark.linux
def test_a_library_that_a_dependency_requires_is_left_to_pip(world):
    engine = world.module("engine", "librapids_logger.so", source=kernels("sm_86"))
    core = world.package("libcudf", requires=["rapids-logger"])
    report = world.judge(
        world.venv(world.package("cudf", engine, requires=["libcudf"]), core), verdict="fault"
    )
    assert finding(report, "missing-library")["fix"].endswith(" rapids-logger")


@pytest.mark.linux
def test_the_package_that_is_advised_is_of_the_files_own_major(world):
    engine = world.module("engine", "librmm.so", world.name("cudart"))
    requires = [f'rmm-cu{major}; extra == "cu{major}"' for major in (13, 12)]
    report = world.judge(world.venv(world.package("implicit", engine, requires=requires)), verdict="fault")
    assert any((each["fix"] or "").endswith(" rmm-cu12") for each in report["findings"])


def test_a_build_for_the_cpu_has_overwritten_the_one_for_the_gpu(world):
    core, provider = world.module("core"), world.module("provider", source=kernels("compute_75"))
    path = world.venv(
        world.package("runtime-gpu", core, provider, folder="runtime"), world.package("runtime", core)
    )
    fix = finding(world.judge(path, verdict="fault"), "wheels-clash")["fix"]
    assert fix.index("uninstall") < fix.index("runtime-gpu==1.0")


@pytest.mark.linux
def test_a_plug_in_may_take_other_symbols_from_its_host(world, platform):
    source = "int PyList_New(void), nccl_like(void); int use(void) { return PyList_New() + nccl_like(); }"
    wheel = component("nccl", "12", platform)
    engine = world.module("engine", "libnccl.so.2", source=source)
    world.judge(world.venv(world.package("net", engine, requires=[wheel.project]), wheel), verdict="ok")


@pytest.mark.linux
@pytest.mark.parametrize(("defined_in", "verdict"), [("libc10", "ok"), ("libmore", "ok"), (None, "unknown")])
def test_an_extension_for_another_version_of_its_host(world, defined_in, verdict):
    symbol = "_ZN3c104cuda9SetDeviceEi"
    host, more = (
        world.module(name, source=f"int {symbol}(void) {{ return 0; }}" * (name == defined_in))
        for name in ("libc10", "libmore")
    )
    source = f"int PyList_New(void), {symbol}(void); int use(void) {{ return PyList_New() + {symbol}(); }}"
    extension = world.module("flash", "libc10.so", source=source + kernels("sm_86"))
    packages = world.package("torch", host), world.package("more", more), world.package("flash", extension)
    report = world.judge(world.venv(*packages), *RTX_3090, verdict=verdict)
    why = f"another version of libc10.so's package, as no library here defines {symbol}"
    assert any(why in each["why"] for each in report["unchecked"]) == (verdict == "unknown")


@pytest.mark.linux
@pytest.mark.parametrize(("defined", "verdict"), [("_Z2v1v", "ok"), ("_Z2v3v", "unknown")])
def test_one_of_several_builds_has_to_suit_the_host(world, defined, verdict):
    host = world.module("libc10", source=f"int {defined}(void) {{ return 0; }}")
    builds = [
        world.module(
            f"flash{i}",
            "libc10.so",
            source=f"int _Z2v{i}v(void), (*use)(void) = _Z2v{i}v;" + kernels("sm_86"),
        )
        for i in (1, 2)
    ]
    world.judge(
        world.venv(world.package("torch", host), world.package("flash", *builds)), *RTX_3090, verdict=verdict
    )


def test_a_linked_cuda_10_is_a_fault_and_nothing_is_fetched(world, index, platform):
    names = (
        ("cudart64_101.dll", "cufft64_10.dll")
        if platform.windows
        else ("libcudart.so.10.1", "libcufft.so.10")
    )
    path = world.venv(world.package("mxnet", world.module("libmxnet", *names)))
    [fault] = world.judge(path, verdict="fault")["findings"]
    assert "CUDA 10" in fault["text"]
    assert "newer build" in fault["fix"]
    assert "CUDA 10" in world.fetches_nothing(index, path)


def test_a_plug_in_that_it_can_do_without_is_one_line(world, cudastrap, platform):
    tensorrt = "nvinfer_dispatch_10.dll" if platform.windows else "libnvinfer_dispatch.so.10"
    plug_in = world.module("provider_trt", tensorrt, world.name("cudart"))
    path = world.venv(world.package("ort", plug_in))
    assert tensorrt in cudastrap("install", "--for", path, status=3).stderr

    world.venv(world.package("ort", plug_in, world.module("provider_cuda", world.name("cudart"))))
    done = cudastrap("install", "--for", path)
    [line] = [line for line in done.stderr.splitlines() if tensorrt in line]
    assert "optional" in line
    assert "tensorrt-dispatch-cu12" in line
    assert world.verdict_under_prefix(path) == "ok"


def test_a_library_that_the_application_links_is_no_plug_in(world, platform):
    core = world.module("core", world.module("absent"), source=kernels("compute_75"))
    modules = core, world.module("front", core), world.module("other", source=kernels("compute_75"))
    report = world.judge(world.venv(world.package("net", *modules)), verdict="fault")
    assert "absent" in finding(report, "missing-library")["text"]


@pytest.mark.linux
def test_a_plug_in_may_link_the_core_that_the_main_module_links(world):
    code, flags = kernels("compute_75"), ("-Wl,-rpath,$ORIGIN",)
    core = world.module("core", source=code)
    ops = [
        world.module(f"{name}_ops", core, f"lib{name}.so", source=code, flags=flags)
        for name in ("torch", "tf")
    ]
    world.judge(world.venv(world.package("shapes", core, *ops)), verdict="fault")
    path = world.venv(world.package("shapes", core, *ops, world.module("main", core, flags=flags)))
    assert "unusable-plug-in" in ids(world.judge(path, verdict="ok"), "warning")


@pytest.mark.linux
def test_a_library_between_a_module_and_the_core_does_not_make_it_optional(world):
    code, flags = kernels("compute_75"), ("-Wl,-rpath,$ORIGIN",)
    core = world.module("libcore", source=code)
    wrapper = world.module("libwrap", core, flags=flags)
    main = world.module("main", wrapper, "libabsent.so", source=code, flags=flags)
    world.judge(world.venv(world.package("shapes", core, wrapper, main)), verdict="fault")


@pytest.mark.linux
@pytest.mark.parametrize(("versions", "verdict"), [((57, 58), "ok"), ((58, 58), "fault")])
def test_a_build_for_each_version_of_a_library_is_optional(world, versions, verdict):
    code = kernels("compute_75")
    builds = [world.module(f"ffmpeg{i}", f"libabsent.so.{v}", source=code) for i, v in enumerate(versions)]
    fronts = [world.module(f"_{build.name}", build) for build in builds]
    world.judge(world.venv(world.package("audio", *builds, *fronts)), verdict="fault")
    path = world.venv(world.package("audio", *builds, *fronts, world.module("core", source=code)))
    report = world.judge(path, verdict=verdict)
    assert ("unusable-plug-in" in ids(report, "warning")) == (verdict == "ok")
    world.judge(world.venv(world.package("audio", world.module("player", builds[0]))), verdict="fault")


@pytest.mark.linux
@pytest.mark.parametrize(("ending", "version"), [(".", ".11"), (".%d", ".11"), (".{}", ".11"), ("", "")])
def test_a_name_that_gets_its_version_as_it_runs_needs_no_link_name(world, cudastrap, ending, version):
    wheels = [component(name, "12.9.1") for name in ("cudart", "cufft")]
    engine = world.module("engine", world.name("cudart"), source=opening("libcufft.so" + ending))
    torch = world.package("torch", engine, requires=[wheel.project for wheel in wheels])
    report = cudastrap("doctor", world.venv(torch, *wheels), status=0 if version else None).stdout
    assert f"\n  libcufft.so{version} " in report


@pytest.mark.linux
def test_a_name_that_gets_its_version_is_not_served_by_another_majors_copy(world, cudastrap):
    engine = world.module("engine", source=opening("libcublas.so."))
    path = world.venv(world.package("solver-cu12", engine, folder="solver"), component("cublas", "11.8.0"))
    report = cudastrap("doctor", path, status=1).stdout
    assert "\n  libcublas.so.12 " in report
    assert "\n  libcublas.so.11 " not in report


@pytest.mark.linux
@pytest.mark.parametrize(("required", "verdict"), [(False, "fault"), (True, "unknown")])
def test_a_link_name_that_a_wheel_lacks_is_made_by_the_fix(world, required, verdict):
    wheel = component("cudss", "12.9.1", version="1.0.0.35").but(requires=())
    engine = world.module("engine", source=opening("libcudss.so"))
    path = world.venv(world.package("solver", engine, requires=[wheel.project] * required), wheel)
    report = world.judge(path, verdict=verdict)
    world.shell(finding(report, "missing-library")["fix"])
    assert world.loads("libcudss.so")
    world.judge(path, verdict="ok")


def test_a_copy_out_of_reach_is_a_fault_and_its_fix_cures_it(world, cudastrap, platform):
    engine = world.module("engine", world.name("cublas"))
    path = world.venv(world.package("speech", engine), component("cublas", "12.9.1", platform))
    fault = finding(world.judge(path, verdict="fault"), "missing-library")
    assert "where the loader does not look" in fault["text"]
    if not platform.windows:
        world.shell(fault["fix"])
        world.judge(path, verdict="ok")
        assert world.loads(str(site_packages(cudastrap.cwd / path) / "speech" / engine.name))


def test_a_package_that_knows_of_the_wheels_may_load_them_first(world, platform):
    wheel = component("cublas", "12.9.1", platform)
    engine = world.module("engine", world.name("cublas"))
    path = world.venv(world.package("arrays", engine, requires=[f'{wheel.project}; extra == "cuda"']), wheel)
    world.judge(path, verdict="unknown")
    world.judge(world.venv(world.package("arrays", engine, requires=[wheel.project])), verdict="ok")


def test_what_a_carried_library_needs_in_turn(world, platform):
    cublas = Library(world.name("cublas"), links=(world.module("absent"),))
    wheel = component("cublas", "12.9.1", platform, sources={cublas.name: cublas})
    report = world.judge(
        world.venv(world.package("arrays", requires=[wheel.project]), wheel), verdict="fault"
    )
    assert "absent" in finding(report, "missing-library")["text"]


def test_one_build_for_each_major_needs_only_one(world, cudastrap):
    builds = [
        world.module(f"libbits_cuda{cuda[:2]}", world.name("cudart", cuda), world.name("cusparse", cuda))
        for cuda in ("11.8.0", "12.9.1")
    ]
    path = world.venv(world.package("bits", *builds))
    world.judge(path, verdict="fault")
    findings = world.judge(path, "--driver", "520.61", verdict="fault")["findings"]
    fixes = {entry["fix"] for entry in findings if entry["id"] == "missing-library"}
    assert len(fixes) == 1
    assert "--cuda" not in fixes.pop()  # the machine picks the build
    assert not cudastrap.json("install", "--for", path, "--cuda", "11")["application"]["findings"]
    assert world.verdict_under_prefix(path) == "ok"


def test_cuda_11_beside_a_package_that_carries_12(world, cudastrap, platform):
    wheel = component("cublas", "12.9.1", platform)
    frame = world.package("frame", world.module("frame", world.name("cublas")), requires=[wheel.project])
    path = world.venv(
        frame, wheel, world.package("ort", world.module("provider", world.name("cublas", "11.8.0")))
    )
    [fault] = world.judge(path, verdict="fault")["findings"]
    if platform.windows or cudastrap.runner:
        cudastrap("install", "--for", path)
    else:
        world.shell(fault["fix"])
        world.judge(path, verdict="ok")
    assert world.verdict_under_prefix(path) == "ok"


@pytest.mark.linux
@pytest.mark.native
def test_an_older_cublaslt_wins_over_the_wheels(world, cudastrap):
    script = cudastrap.cwd / "versions"
    script.write_text("libcublasLt.so.12 { global: *; };")
    flags = (f"-Wl,--version-script={script}",)
    new = Library("libcublasLt.so.12", "int cublasLtNew(void) { return 0; }", flags=flags)
    source = "int cublasLtNew(void); int (*use)(void) = cublasLtNew;"
    cublas = Library("libcublas.so.12", source, (new,), ("-Wl,-rpath,$ORIGIN",))
    wheel = component("cublas", "12.9.1", sources={new.name: new, cublas.name: cublas})
    engine = world.module("engine", cublas, flags=("-Wl,-rpath,$ORIGIN/../nvidia/cublas/lib",))
    path = world.venv(world.package("frame", engine, requires=[wheel.project]), wheel)
    cudastrap.env["LD_LIBRARY_PATH"] = cudastrap.cwd / world.app(Library(new.name, flags=flags), folder="old")
    file = str(site_packages(cudastrap.cwd / path) / "frame" / engine.name)
    assert not world.loads(file)
    assert "cublasLtNew" in finding(world.judge(path, verdict="fault"), "missing-symbol")["text"]
    world.shell(
        finding(cudastrap.json("verify", "--for", path, status=3)["application"], "missing-symbol")["fix"]
    )
    assert world.loads(file)
    world.judge(path, verdict="ok")


@pytest.mark.linux
def test_a_copy_that_rpath_pins_stops_the_install(world, cudastrap, index, platform):
    good = Library("libcublas.so.12", "int cublasNew(void) { return 0; }")
    source = "int cublasNew(void); int main(void) { return cublasNew(); }"
    pin = f"-Wl,--disable-new-dtags,-rpath,{cudastrap.cwd / world.app(Library(good.name), folder='old')}"
    program = compile_c("program", source, good.build(platform), pin, platform=platform)
    assert "DT_RPATH" in world.fetches_nothing(index, program)


# ---- What cannot be told ----


def test_nothing_that_asks_for_cuda_is_no_all_clear(world, cudastrap):
    path = world.venv(world.package("tf", world.module("_tf", source=opening("%s%s.dll", "cudart"))))
    assert unchecked(world.judge(path, verdict="unknown")) == {"what it needs of CUDA"}
    text = cudastrap("doctor", path).stdout
    assert "cannot tell" in text
    assert "no faults found" not in text


def test_a_part_that_cannot_be_read_is_named(world, cudastrap, platform):
    engine = world.module("engine", source=kernels("compute_75"))
    path = world.app(engine)
    (cudastrap.cwd / path / f"cut-{engine.name}").write_bytes(engine.build(platform).read_bytes()[:200])
    assert f"cut-{engine.name}" in unchecked(world.judge(path, verdict="unknown"))
    assert "has all" not in cudastrap("install", "--for", path).stdout


def test_a_jars_members_are_judged(world, cudastrap, platform):
    engine = world.module("engine", world.name("cublas"), source=kernels("sm_86"))
    with zipfile.ZipFile(cudastrap.cwd / "engine.jar", "w") as jar:
        jar.write(engine.build(platform), f"native/{engine.name}")
    report = world.judge("engine.jar", *RTX_5090, verdict="fault")
    assert ids(report, "fault") == {"missing-library", "no-gpu-code"}
    assert cudastrap.json("install", "--for", "engine.jar", *RTX_3090)["application"]["verdict"] == "ok"


def test_a_conda_environment_with_headers_is_an_application(world, cudastrap):
    path = world.venv(world.package("speech", world.module("engine", world.name("cublas"))))
    (cudastrap.cwd / path / "pyvenv.cfg").unlink()
    for folder in ("conda-meta", "include"):
        (cudastrap.cwd / path / folder).mkdir()
    (cudastrap.cwd / path / "include/cuda.h").touch()
    world.judge(path, verdict="fault")


# ---- Several applications, and remembered ones ----


def test_verify_takes_several_and_recalls_those_of_the_prefix(world, cudastrap):
    first = world.app(world.module("engine", world.name("cudart")), folder="first")
    second = world.app(world.module("engine", world.name("cublas")), folder="second")
    cudastrap.install("--for", first)
    done = cudastrap("verify", "--json", "--for", first, "--for", second, status=3)
    report = json.loads(done.stdout)
    assert [entry["verdict"] for entry in report["applications"]] == ["ok", "fault"]
    assert (report["ok"], report["application"]["path"]) == (False, second)

    assert cudastrap.json("verify")["application"]["verdict"] == "ok"
    world.app(world.module("more", world.name("cublas")), folder=first)
    assert world.name("cublas") in cudastrap("verify", status=3).stderr


# ---- What real packages do ----


@pytest.mark.linux
def test_a_late_library_that_a_wheel_has_renamed_is_no_fault(world):
    own = Library("libnvrtc-a1f1e7d6.so.12.6.85"), Library("libnvrtc-builtins-a1d5fce3.so.12.6.85")
    engine = world.module("engine", *own, flags=("-Wl,-rpath,$ORIGIN",))
    world.judge(world.venv(world.package("cumm", engine, *own)), verdict="unknown")


def static_runtime(platform, major=12):
    driver = "nvcuda.dll" if platform.windows else "libcuda.so.1"
    newest = {12: "cuLibraryLoadData", 13: "cuMemDiscardBatchAsync"}[major]
    return opening(driver, "cudaErrorInsufficientDriver", "cuDevicePrimaryCtxRetain", newest)


def test_an_extra_of_a_package_with_a_static_runtime_is_not_fetched(world, cudastrap, platform):
    extra = 'nvidia-nvjitlink-cu12; extra == "tiles"'
    engine = world.module("warp", source=static_runtime(platform))
    path = world.venv(world.package("warp", engine, requires=[extra]))
    assert not world.judge(path, verdict="ok")["findings"]
    assert "name nvjitlink to have it" in cudastrap("install", "--for", path, "--verbose").stderr
    assert not cudastrap.prefix.exists()


def test_a_static_runtime_needs_a_driver_for_its_major(world, index, platform):
    def build(major, code):
        return world.module(f"warp{major}", source=static_runtime(platform, major) + code)

    old_driver, code = ("--driver", "570.124", "--gpu", "8.6"), kernels("sm_80")
    world.judge(world.app(build(13, ""), folder="probe"), *old_driver, verdict="unknown")
    path = world.app(build(13, code))
    world.judge(path, *RTX_3090, verdict="ok")
    assert ids(world.judge(path, *old_driver, verdict="fault"), "fault") == {"old-driver"}
    assert "linked into warp13" in world.fetches_nothing(index, path, *old_driver)
    world.judge(world.app(build(12, code)), *old_driver, verdict="ok")


def test_with_only_the_driver_and_no_kernels_nothing_is_known_of_the_gpu(world, platform):
    path = world.app(
        world.module("jit", source=opening("nvcuda.dll" if platform.windows else "libcuda.so.1"))
    )
    assert unchecked(world.judge(path, *RTX_3090, verdict="unknown")) == {"kernels of its own"}


@pytest.mark.linux
def test_names_in_a_section_of_strings_count(world, cudastrap):
    source = '__attribute__((section(".rodata.str1.1"))) const char name[] = "libcublas.so.12";'
    source += "const int number = 1;"
    path = world.app(world.module("engine", source=source, flags=("-Wl,--unique=.rodata.str1.1",)))
    assert b".rodata.str1.1\0" in (cudastrap.cwd / path / "engine.so").read_bytes()
    assert "libcublas.so.12" in finding(world.judge(path, verdict="fault"), "missing-library")["text"]


def test_a_tool_inside_a_package_does_not_condemn_it(world, cudastrap, platform):
    name = "tool.exe" if platform.windows else "tool"
    tool = compile_c(name, kernels("sm_70 sm_80") + "int main(void) { return 0; }", platform=platform)
    path = world.venv(world.package("loader", world.module("core", source=kernels("sm_60 sm_80"))))
    copy = shutil.copy(tool, site_packages(cudastrap.cwd / path) / "loader")
    world.judge(path, "--gpu", "6.1", verdict="unknown")
    world.judge(copy, "--gpu", "6.1", verdict="fault")


def test_a_compiler_that_nothing_loads_is_not_warned_of(world, platform):
    wheels = [component(name, "12.9.1", platform) for name in ("cublas", "nvrtc")]
    search = world.package("search", world.module("core", world.name("cublas")), requires=[wheels[0].project])
    path = world.venv(search, *wheels)
    assert not world.judge(path, "--driver", "570.124", verdict="ok")["findings"]


# ---- One verdict ----


def cudnn_in_two_folders(world):
    """An application with the front library of one cuDNN, which finds the other files of another."""
    front, *parts = map(Library, library_names("cudnn", "12", world.platform))
    for root, minor, libraries in (("app", 19, [front]), ("old", 10, parts)):
        world.app(*libraries, folder=f"{root}/{world.platform.library_folder}")
        header = world.cudastrap.cwd / root / "include/cudnn_version.h"
        header.parent.mkdir()
        header.write_text(f"#define CUDNN_MAJOR 9\n#define CUDNN_MINOR {minor}\n#define CUDNN_PATCHLEVEL 0\n")
    flags = (
        () if world.platform.windows else ("-Wl,--disable-new-dtags,-rpath,$ORIGIN:$ORIGIN/../../old/lib",)
    )
    world.app(world.module("engine", front, flags=flags), folder=f"app/{world.platform.library_folder}")
    return "app"


def kernels_only(world):
    return world.app(world.module("engine", source=kernels("sm_80")))


def stale_variable(world):
    world.cudastrap.env["CUDA_HOME"] = world.cudastrap.cwd / "gone"
    return kernels_only(world)


def lost_file_of_an_unused_wheel(world):
    engine = world.module("engine", source=kernels("sm_80"))
    world.cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    site = next(world.cudastrap.cwd.glob(".venv/lib/*/site-packages"))
    for wheel in (world.package("net", engine), component("curand", "12.9.1")):
        unpack(wheel, site)
    next(site.rglob(world.name("curand"))).unlink()
    return ".venv"


def broken_driver(world):
    give_driver(world.cudastrap)
    world.cudastrap.env["STANDIN_FAULTS"] = "cuInit:803"
    return kernels_only(world)


def stub_in_the_rpath(world):
    stub = Library("libcuda.so.1")
    world.app(stub, folder="kit/stubs")
    flags = ("-Wl,-rpath,$ORIGIN/../kit/stubs",)
    return world.app(world.module("engine", stub, source=kernels("sm_80"), flags=flags))


def cut_short(world):
    (world.cudastrap.cwd / kernels_only(world) / "cut.so").write_bytes(b"\x7fELF\2\1\1" + bytes(20))
    return "app"


@pytest.mark.parametrize(
    ("make", "machine", "verdict", "faults"),
    [
        (kernels_only, RTX_3090, "ok", set()),
        (kernels_only, RTX_5090, "fault", {"no-gpu-code"}),
        (stale_variable, RTX_3090, "ok", set()),
        pytest.param(
            lost_file_of_an_unused_wheel, RTX_3090, "ok", set(), marks=[pytest.mark.linux, pytest.mark.native]
        ),
        (cut_short, RTX_3090, "unknown", set()),
        (broken_driver, (), "fault", {"broken-driver"}),
        pytest.param(stub_in_the_rpath, RTX_3090, "fault", {"stub-driver"}, marks=pytest.mark.linux),
        pytest.param(cudnn_in_two_folders, RTX_3090, "fault", {"mixed-parts"}, marks=pytest.mark.linux),
    ],
)
def test_the_three_commands_give_one_verdict(world, cudastrap, make, machine, verdict, faults):
    path = make(world)
    assert ids(world.judge(path, *machine, verdict=verdict), "fault") == faults
    installed = cudastrap.json("install", "--for", path, *machine, status=3 * bool(faults))["application"]
    assert (installed["verdict"], ids(installed, "fault")) == (verdict, faults)


def test_a_lacking_library_that_the_driver_could_not_run_is_said_to_be_so(world):
    path = world.app(world.module("engine", world.name("cublas", "13.0.2")))
    assert (
        "CUDA 13" in finding(world.judge(path, "--driver", "570.124", verdict="fault"), "old-driver")["text"]
    )


# ---- Fixes ----


@pytest.mark.linux
@pytest.mark.native
def test_a_wheels_nvrtc_that_is_too_new_is_replaced_by_pip(world, cudastrap, tmp_path):
    new, old = (component("nvrtc", cuda) for cuda in ("12.9.1", "12.8.1"))
    flags = ("-Wl,--disable-new-dtags,-rpath,$ORIGIN/../nvidia/cuda_nvrtc/lib",)
    torch = world.package(
        "torch", world.module("engine", world.name("nvrtc"), flags=flags), requires=[new.project]
    )
    cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    for wheel in (torch, new):
        unpack(wheel, next(cudastrap.cwd.glob(".venv/lib/*/site-packages")))
    wheels = old.but(tag="py3-none-any").save(tmp_path / "wheels").parent
    cudastrap.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels}
    world.shell(finding(world.judge(".venv", "--driver", "570.124", verdict="ok"), "new-ptx")["fix"])
    assert "new-ptx" not in ids(world.judge(".venv", "--driver", "570.124", verdict="ok"), "warning")


@pytest.mark.linux
def test_another_machine_is_not_offered_this_ones_command(world, cudastrap, platform):
    world.venv(component("cublas", "13.0.2", platform))
    report = cudastrap.json("doctor", "--driver", "550.54", status=1)
    assert finding(report, "old-driver")["fix"].startswith("update that machine's driver")
