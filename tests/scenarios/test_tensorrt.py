"""TensorRT, on a stand-in: the parts for each GPU, and an add-on in the major that a plug-in links."""

import json
import re
import shlex

import pytest
from support import ROOT, Library, Wheel, give_driver
from support.applications import place
from support.locks import LOCK, lock, plan_of
from support.parts import fetched
from support.tensorrt import tensorrt_name, tensorrt_wheel

TEN, ELEVEN, UNSPLIT = "10.16.1.11", "11.4.0.106", "10.9.0.34"
EVERY = {"sm75", "sm80", "sm86", "sm89", "sm90", "sm100", "sm120", "ptx"}
CUDA = "--cuda=12.9"


@pytest.fixture(autouse=True)
def _offer(index, platform):
    index.add(*(tensorrt_wheel(platform, version) for version in (TEN, ELEVEN, UNSPLIT)))


def resources(folder):
    found = (
        re.search(r"builder_resource_?(\w*?)(_1\d\.dll|\.so\.1)", path.name) for path in folder.rglob("*")
    )
    return {match[1] for match in found if match}


def version(cudastrap):
    return {each["name"]: each["version"] for each in cudastrap.json("list")["components"]}.get("tensorrt")


def in_prefix(cudastrap, *arguments, prefix=".cuda", status):
    """The JSON of a command that runs in the prefix's environment."""
    runner = [] if cudastrap.platform.windows else cudastrap.runner
    command = [*runner, cudastrap.executable, *arguments, "--json"]
    return json.loads(cudastrap("run", f"--prefix={prefix}", "--", *command, status=status).stdout)


def obey(cudastrap, command):
    program, *arguments = shlex.split(command)
    assert program == "cudastrap"
    return cudastrap(*arguments)


# ---- The parts for each GPU ----


def test_only_the_gpus_own_resource_is_fetched_and_another_is_added_alone(cudastrap, index, platform):
    wheel = tensorrt_wheel(platform, ELEVEN, scale=0.004)
    index.add(wheel)
    cudastrap("install", "tensorrt", CUDA, "--gpu=8.6")
    assert resources(cudastrap.prefix) == {"sm86"}
    first = fetched(index, wheel)
    assert first < len(wheel.data) * 0.35
    assert "version 11.4.0" in cudastrap.json("verify")["libraries"][1]["detail"]

    cudastrap.install("--gpu=7.5")
    assert resources(cudastrap.prefix) == {"sm75", "sm86"}
    assert fetched(index, wheel) - first < first / 2
    assert cudastrap("remove", "tensorrt.sm86").stdout.startswith("removed parts of 1 component in")
    assert resources(cudastrap.prefix) == {"sm75"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--gpu=7.5,9.0"], {"sm75", "sm90"}),
        (["--gpu=12.1"], {"sm120", "ptx"}),
        (["--gpu=all"], EVERY),
        (["tensorrt.sm80"], {"sm80"}),
        (["tensorrt==10.9", "--gpu=8.6"], {""}),
    ],
)
def test_which_resources_are_taken(cudastrap, arguments, expected):
    assert "no GPU is known" not in cudastrap.install("tensorrt", CUDA, *arguments).stderr
    assert resources(cudastrap.prefix) == expected


def test_with_no_known_gpu_it_takes_every_resource_but_those_for_windows(cudastrap):
    assert "--gpu takes fewer" in cudastrap("install", "tensorrt", CUDA).stderr
    assert resources(cudastrap.prefix) == EVERY


@pytest.mark.linux
def test_the_resources_for_windows_come_on_request(cudastrap):
    cudastrap.install("tensorrt.win", CUDA, "--gpu=8.6")
    assert resources(cudastrap.prefix) == {"sm86", *(f"win_{name}" for name in EVERY)}


def test_a_machine_with_no_gpu_leaves_the_parts_as_they_are(cudastrap):
    bare = dict(cudastrap.env)
    give_driver(cudastrap, ["8.6"])
    cudastrap.install("tensorrt", CUDA)
    cudastrap.env = bare
    cudastrap.install("curand")
    assert resources(cudastrap.prefix) == {"sm86"}


def test_an_upgrade_takes_the_new_versions_parts(cudastrap):
    cudastrap.install("tensorrt==10.9", CUDA, "--gpu=8.6")
    cudastrap.install("tensorrt", "--upgrade")
    assert resources(cudastrap.prefix) == {"sm86"}
    assert "tensorrt.builder" not in cudastrap("list").stdout


def test_another_gpu_fails_verify_and_doctor_until_its_part_is_added(cudastrap):
    give_driver(cudastrap, ["8.6"])
    cudastrap("install", "tensorrt", CUDA, "--prefix=my cuda")
    cudastrap.env["STANDIN_GPUS"] = "89"
    report = cudastrap.json("verify", "--prefix=my cuda", status=3)
    assert report["error"]["code"] == "unsupported-gpu"
    assert "cannot build engines" in report["error"]["message"]
    findings = in_prefix(cudastrap, "doctor", prefix="my cuda", status=1)["findings"]
    [fix] = [each["fix"] for each in findings if each["id"] == "missing-gpu-part"]
    assert fix == report["error"]["hint"]
    obey(cudastrap, fix)
    assert resources(cudastrap.cwd / "my cuda") == {"sm86", "sm89"}

    cudastrap.env["STANDIN_GPUS"] = "90"
    cudastrap("install", "--prefix=my cuda")
    assert resources(cudastrap.cwd / "my cuda") == {"sm86", "sm89", "sm90"}


def test_a_part_that_the_wheel_lacks_is_no_pass(cudastrap, index, platform):
    members = {
        f"tensorrt_libs/{name}": Library(name, "int getInferLibVersion(void) { return 110500; }")
        for name in (
            tensorrt_name(platform, 11, stem) for stem in ("nvinfer", "nvinfer_plugin", "nvonnxparser")
        )
    }
    index.add(Wheel("tensorrt-cu12-libs", "11.5.0.63", members, platform))
    give_driver(cudastrap, ["8.6"])
    assert "its wheel has no such part" in cudastrap("install", "tensorrt", CUDA, status=3).stderr


def test_a_gpu_that_is_too_old_fails_verify_though_no_kernel_runs(cudastrap):
    cudastrap.install("tensorrt", CUDA)
    give_driver(cudastrap, ["6.1"])
    assert "too old for tensorrt" in cudastrap("verify", status=3).stderr


def test_a_lock_serves_the_gpus_that_it_was_made_for(cudastrap):
    lock(cudastrap, "tensorrt", CUDA, "--gpu=8.6")
    assert plan_of(cudastrap)["components"][1]["extras"] == ["tensorrt.sm86"]
    give_driver(cudastrap, ["8.9"])
    assert "without tensorrt.sm89" in cudastrap.refuses("--locked", LOCK)
    lock(cudastrap, "--gpu=8.6,8.9")
    cudastrap("install", "--locked", LOCK)
    assert resources(cudastrap.prefix) == {"sm86", "sm89"}


def test_a_lock_for_no_stated_gpu_serves_all(cudastrap):
    give_driver(cudastrap, ["8.9"])
    lock(cudastrap, "tensorrt", CUDA)
    cudastrap("install", "--locked", LOCK)
    assert resources(cudastrap.prefix) == EVERY


# ---- Bundles ----


@pytest.mark.parametrize("pin", [[], ["tensorrt==10.9"]])
def test_a_bundle_holds_what_the_licence_names_and_says_what_it_cannot_do(cudastrap, platform, pin):
    main = tensorrt_name(platform, 10)
    error = cudastrap("bundle", "tensorrt==10", CUDA, "--output=out", status=1).stderr
    assert "nvonnxparser" in error
    assert main in error

    named = main + "".join(pin).removeprefix("tensorrt")
    assert "cannot build engines" in cudastrap("bundle", named, CUDA, "--gpu=8.6", "--output=out").stderr
    out = cudastrap.cwd / "out"
    assert list(out.rglob(main))
    assert not resources(out)
    assert not list(out.rglob("*onnx*"))
    assert "cannot build engines" in cudastrap("verify", "--prefix=out").stderr


def test_under_other_terms_a_bundle_has_the_stated_gpus_parts_and_records_them(cudastrap):
    common = json.loads((ROOT / "manifests/common.json").read_text())
    common["distributable"] += ["*nvinfer*", "*nvonnxparser*"]
    (cudastrap.home / "common.json").write_text(json.dumps(common))
    cudastrap("bundle", "tensorrt", CUDA, "--gpu=8.0,8.9", "--output=out", "--manifests", cudastrap.home)
    assert resources(cudastrap.cwd / "out") == {"sm80", "sm89"}
    record = json.loads((cudastrap.cwd / "out/cudastrap.json").read_text())["bundle"]
    assert (record["min_gpu"], record["max_gpu"], record["unsupported_gpus"]) == (
        "8.0",
        "8.9",
        ["8.6", "8.7"],
    )
    give_driver(cudastrap, ["8.6"])
    assert "make the bundle again" in cudastrap("verify", "--prefix=out", status=3).stderr


# ---- Applications ----


def module(cudastrap, name, *links):
    needs = tuple(link if isinstance(link, Library) else Library(link) for link in links)
    library = Library(name + (".dll" if cudastrap.platform.windows else ".so"), "", needs)
    place(library, cudastrap.cwd / "app", cudastrap.platform)
    return library


@pytest.fixture
def provider(cudastrap, platform):
    """As onnxruntime's build for C++ is: two providers that nothing links, and no metadata."""
    runtime = "cudart64_12.dll" if platform.windows else "libcudart.so.12"
    module(cudastrap, "provider_cuda", runtime)
    return module(cudastrap, "provider_trt", tensorrt_name(platform, 10), runtime)


def test_a_plug_ins_tensorrt_is_left_out_until_named_and_is_then_of_its_major(cudastrap, provider, platform):
    [line] = [line for line in cudastrap("install", "--for=app").stderr.splitlines() if "nvinfer" in line]
    assert f"optional {provider.name}" in line
    assert f"(cudastrap install {tensorrt_name(platform, 10)})" in line
    assert version(cudastrap) is None

    cudastrap.install("tensorrt", "--gpu=8.6")
    assert version(cudastrap) == TEN
    cudastrap.install("tensorrt", "--upgrade")
    assert version(cudastrap) == TEN
    cudastrap("remove", "tensorrt")
    assert "nvinfer" in cudastrap("install").stderr
    assert version(cudastrap) is None


def test_an_application_is_judged_by_the_parts_for_its_gpu(cudastrap, provider):
    def judged(gpu, status):
        machine = ["--driver=580.95", f"--gpu={gpu}"]
        return in_prefix(cudastrap, "verify", "--for=app", *machine, status=status)["application"]

    assert "optional" not in cudastrap("install", "--for=app", "tensorrt", "--gpu=8.6").stderr
    assert version(cudastrap) == TEN
    assert judged("8.6", 0)["verdict"] == "ok"
    [finding] = judged("8.9", 3)["findings"]
    assert finding["id"] == "missing-gpu-part"
    doctor = in_prefix(cudastrap, "doctor", "app", "--driver=580.95", "--gpu=8.9", status=1)
    assert [each["fix"] for each in doctor["findings"] if each["id"] == finding["id"]] == [finding["fix"]]
    obey(cudastrap, finding["fix"])
    assert judged("8.9", 0)["verdict"] == "ok"


def test_a_version_that_the_user_names_stands_and_the_plug_in_is_mentioned(cudastrap, provider):
    told = cudastrap("install", "--for=app", "tensorrt==11", "--gpu=8.6").stderr
    assert version(cudastrap) == ELEVEN
    obey(cudastrap, re.search(rf"{provider.name} lacks .*\((.*)\)", told)[1])
    assert version(cudastrap) == TEN


def test_a_library_that_another_links_is_no_plug_in(cudastrap, provider):
    module(cudastrap, "front", provider)
    cudastrap("install", "--for=app", "--gpu=8.6")
    assert version(cudastrap) == TEN


def test_an_applications_own_tensorrt_with_no_resource_gets_no_all_clear(cudastrap, platform):
    name = tensorrt_name(platform, 10)
    place(Library(name), cudastrap.cwd / "app", platform)
    needs = Library(
        "engine.dll" if platform.windows else "engine.so", "", (Library(name),), ("-Wl,-rpath,$ORIGIN",)
    )
    place(needs, cudastrap.cwd / "app", platform)
    report = cudastrap.json("doctor", "app", "--driver=580.95", "--gpu=8.6")
    assert report["verdict"] == "unknown"
    assert "whether it has to build engines" in {each["what"] for each in report["unchecked"]}


# ---- Names and sources ----


def test_a_pasted_error_brings_the_part_that_it_names(cudastrap, platform):
    cudastrap.install("tensorrt==10", CUDA, "--gpu=8.6")
    name = (
        "nvinfer_builder_resource_sm89_10.dll"
        if platform.windows
        else "libnvinfer_builder_resource_sm89.so.10.16.1"
    )
    cudastrap.install(f"Error Code 6: API Usage Error (Unable to load library: {name})")
    assert (version(cudastrap), resources(cudastrap.prefix)) == (TEN, {"sm86", "sm89"})


def test_an_index_with_only_the_stub_says_where_the_wheel_is(cudastrap, index):
    index.take("tensorrt*")
    index.add(
        Wheel("tensorrt-cu12-libs", ELEVEN, filename=f"tensorrt_cu12_libs-{ELEVEN}.tar.gz", raw=b"stub")
    )
    error = cudastrap.refuses("tensorrt", CUDA)
    assert "the wheel is on NVIDIA's index" in error
    assert "archive" not in error
    assert not index.requested("*.tar.gz")


def test_a_dll_of_tensorrt_rtx_names_its_minor(cudastrap, index, platform):
    index.add(*(Wheel("tensorrt-rtx-cu12-libs", each, {}, platform) for each in ("1.5.0.114", "1.7.1.116")))
    plan = cudastrap.json("install", "--dry-run", "tensorrt_rtx_1_5.dll", CUDA)
    assert [each["version"] for each in plan["components"]] == ["1.5.0.114"]
