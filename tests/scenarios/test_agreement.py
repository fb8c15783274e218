"""Commands that face the same question give the same answer."""

import shutil
import subprocess
import sys

import pytest
from support import ROOT, Library, compile_c, component, library_names
from support.applications import opening, place
from support.standins import give_driver

# ---- What is a Python environment? ----

LINUX_SITE = "lib/python3.12/site-packages"
# What marks it, its site folder, its interpreter, and whether it is an environment.
ENVIRONMENTS = {
    "venv": ("pyvenv.cfg", LINUX_SITE, "bin/python", True),
    "conda": ("conda-meta/history", LINUX_SITE, "bin/python3.12", True),
    "windows-venv": ("pyvenv.cfg", "Lib/site-packages", "Scripts/python.exe", True),
    "windows-conda": ("conda-meta/history", "Lib/site-packages", "python.exe", True),
    "dist-packages": ("pyvenv.cfg", "lib/python3/dist-packages", "bin/python3", True),
    "system-python": ("README", LINUX_SITE, "bin/python", False),
    "another-program": ("pyvenv.cfg", LINUX_SITE, "bin/pytest", False),
}
ROWS = [
    (kind, by_program)
    for kind, (*_, is_environment) in ENVIRONMENTS.items()
    for by_program in (False, True)
    if is_environment or by_program
]


@pytest.mark.parametrize(("kind", "by_program"), ROWS)
def test_for_hook_and_doctor_agree_on_what_an_environment_is(cudastrap, platform, kind, by_program):
    mark, site, program, is_environment = ENVIRONMENTS[kind]
    root = cudastrap.cwd / "env"
    for path in (root / mark, root / program):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    shutil.copy(compile_c("python.exe", "int main(void) { return 0; }", platform=platform), root / program)
    cublas = Library(library_names("cublas", "11.8.0", platform)[0])
    place(Library("engine.bin", links=(cublas,)), root / site / "engine", platform)
    path = f"env/{program}" if by_program else "env"

    install = cudastrap("install", "--dry-run", "--for", path, status=None)
    hook = cudastrap("hook", "--remove", path, status=None)
    findings = cudastrap.json("doctor", path, status=None)["findings"]
    answers = {
        "--for": f"engine/engine.bin links {cublas.name}" in install.stderr,
        "hook": "env has no hook" in hook.stdout,
        "doctor": any(f"engine.bin needs {cublas.name}" in finding["text"] for finding in findings),
    }
    assert answers == dict.fromkeys(answers, is_environment)
    if is_environment:
        assert "-packages/engine" not in install.stderr
    else:
        assert "nothing in it uses CUDA" in install.stderr
        assert "neither a virtual nor a conda environment" in hook.stderr


@pytest.mark.linux
def test_run_and_doctor_agree_that_a_wheel_outside_nvidia_is_shadowed(cudastrap, index, platform):
    index.add(component("cutensor", "12", platform, version="2.3.1"))
    cudastrap.install("cutensor", "--cuda", "12.9.1")
    ours = cudastrap.prefix / "lib" / "libcutensor.so.2"
    theirs = cudastrap.cwd / "env" / LINUX_SITE / "cutensor/lib" / ours.name
    theirs.parent.mkdir(parents=True)
    theirs.write_bytes(ours.read_bytes() + b"another build")
    active = {"VIRTUAL_ENV": cudastrap.cwd / "env"}
    assert f"its own, different {ours.name}" in cudastrap("run", "true", env=active).stderr
    report = cudastrap.json("doctor", env=active | {"LD_LIBRARY_PATH": ours.parent}, status=None)
    assert [f for f in report["findings"] if f["id"] == "shadowed-wheel" and str(theirs) in f["text"]]


def test_a_quoted_path_in_a_record_is_read(cudastrap, platform):
    name = library_names("cublas", "12.9.1", platform)[0]
    site = cudastrap.cwd / "env" / ("Lib/site-packages" if platform.windows else LINUX_SITE)
    record = site / "nvidia_cublas_cu12-12.9.1.4.dist-info/RECORD"
    record.parent.mkdir(parents=True)
    record.write_text(f'"nvidia/a,b/{name}",sha256=x,1\r\n')
    findings = cudastrap.json("doctor", "env")["findings"]  # only a warning, as nothing uses that wheel
    assert [f for f in findings if f["id"] == "lost-file" and f"nvidia/a,b/{name}' is gone" in f["text"]]


# ---- Which late libraries does a library open? ----


def test_verify_and_doctor_agree_that_nvrtc_needs_its_builtins(cudastrap, platform):
    cudastrap.install("nvrtc", "--cuda", "11.8", "--prefix", "kit")
    nvrtc = cudastrap.cwd / "kit" / platform.library_folder / library_names("nvrtc", "11.8.0", platform)[0]
    place(Library("engine.bin", links=(Library(nvrtc.name),)), cudastrap.cwd / "app", platform)
    active = {"PATH" if platform.windows else "LD_LIBRARY_PATH": nvrtc.parent}

    def complaints():
        problems = cudastrap.json("verify", "--for", "app", env=active, status=None)["application"][
            "problems"
        ]
        findings = cudastrap.json("doctor", "app", env=active, status=None)["findings"]
        texts = [p["detail"] for p in problems], [f["text"] for f in findings]
        return [any("builtins" in text for text in each) for each in texts]

    assert complaints() == [False, False]
    for builtins in list(nvrtc.parent.glob("*builtins*")):
        builtins.unlink()
    assert complaints() == [True, True]


# ---- Does this CUDA run on this machine? ----

MACHINES = [
    # The request, the driver and the CUDA that it reports, the GPU, and why they do not suit.
    ("cublas --cuda 12.4", "580.95.05", "13.0", "8.9", None),
    ("cublas --cuda 12.9", "580.95.05", "13.0", "12.0", None),
    ("cublas --cuda 12.9", "535.104.05", "12.2", "6.1", None),
    ("cublas --cuda 12.4", "580.95.05", "13.0", "12.0", "is too new for CUDA 12.4"),
    ("cublas --cuda 11.8", "580.95.05", "13.0", "10.0", "is too new for CUDA 11"),
    ("cublas --cuda 13.0", "580.95.05", "13.0", "6.1", "is too old for CUDA 13"),
    ("cublas --cuda 13.0", "535.104.05", "12.2", "8.9", "is too old for CUDA 13, which needs driver 580"),
    ("cublas --cuda 12.4", "525.53", "12.0", "8.9", "is too old for CUDA 12, which needs driver 52"),
    ("cudnn==9.19.0.56 --cuda 12.9", "580.95.05", "13.0", "6.1", "is too old for cudnn 9.19.0.56"),
]


@pytest.mark.parametrize(("wanted", "driver", "cuda", "gpu", "misfit"), MACHINES)
def test_install_doctor_verify_and_bundle_agree_on_a_machine(
    cudastrap, platform, wanted, driver, cuda, gpu, misfit
):
    request = wanted.split()
    cudastrap.install(*request)
    folder = give_driver(cudastrap, [gpu], driver, cuda).parent
    folders = [cudastrap.native(each) for each in (cudastrap.prefix / platform.library_folder, folder)]
    active = {"PATH": ";".join(folders)} if platform.windows else {"LD_LIBRARY_PATH": ":".join(folders)}

    findings = cudastrap.json("doctor", env=active, status=None)["findings"]
    faults = [
        finding["text"]
        for finding in findings
        if finding["id"] in ("old-driver", "unsupported-gpu") and "/work/.cuda" in finding["text"]
    ]
    stated = ["--driver", driver, "--gpu", gpu]
    runs = {
        "install": cudastrap("install", "--dry-run", "--prefix", "other", *request, status=None),
        "verify": cudastrap("verify", status=None),
        "bundle": cudastrap("bundle", "--output", "dist", *request, *stated, status=None),
    }
    answers = {name: done.stderr if done.returncode else "" for name, done in runs.items()}
    answers["doctor"] = "\n".join(faults)
    for name, answer in answers.items():
        assert misfit in answer if misfit else not answer, f"{name}: {answer}"


def test_verify_warns_of_a_second_gpu_that_the_release_does_not_support(cudastrap):
    cudastrap.install("cudart", "--cuda", "13.0")
    give_driver(cudastrap, ["8.9", "6.1"])
    assert "(6.1) is too old for CUDA 13" in cudastrap("verify").stderr


# ---- Which libraries does a binary require? The hook must tell without the executable. ----

CUBLAS, CURAND = "libcublas.so.11", "libcurand.so.10"
HELPER = Library("libhelper.so", links=(Library(CUBLAS),))
# The binary, the files beside it or in "../libs", and the libraries that they require.
BINARIES = {
    "links": (Library("engine.so", links=(Library(CUBLAS),)), {}, {CUBLAS}),
    "opens": (Library("engine.so", opening(CUBLAS, CURAND)), {}, {CUBLAS, CURAND}),
    "opens-by-path": (Library("engine.so", opening(f"/opt/cuda/lib64/{CUBLAS}")), {}, {CUBLAS}),
    "names-nothing": (Library("engine.so", opening("libother.so.1")), {}, set()),
    "through-a-neighbour": (
        Library("engine.so", links=(HELPER,), flags=("-Wl,-rpath,$ORIGIN",)),
        {".": HELPER},
        {CUBLAS},
    ),
    "through-its-runpath": (
        Library("engine.so", links=(HELPER,), flags=("-Wl,-rpath,${ORIGIN}/../libs",)),
        {"../libs": HELPER},
        {CUBLAS},
    ),
    "carries": (
        Library(
            "engine.so", opening(CURAND), links=(Library(CUBLAS),), flags=("-Wl,-rpath,$ORIGIN/../libs",)
        ),
        {"../libs": Library(CUBLAS)},
        {CURAND},
    ),
}
HOOK_SCAN = "import sys, scan; print(*scan.Scanner('scan.cache').scan(sys.argv[1])[0])"


@pytest.mark.linux
@pytest.mark.parametrize("case", BINARIES)
def test_the_hook_and_for_agree_on_what_a_binary_lacks(cudastrap, platform, case):
    binary, others, lacking = BINARIES[case]
    folder = cudastrap.cwd / "app/engine"
    place(binary, folder, platform)
    for where, other in others.items():
        place(other, folder / where, platform)

    hook = subprocess.run(
        [sys.executable, "-B", "-c", HOOK_SCAN, folder / binary.name],
        env={"PYTHONPATH": str(ROOT / "src/hook/assets/_cudastrap_hook")},
        cwd=cudastrap.cwd,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    notes = cudastrap("install", "--dry-run", "--for", folder / binary.name, status=int(not lacking)).stderr
    assert {name for name in (CUBLAS, CURAND) if name in hook.split()} == lacking
    assert {name for name in (CUBLAS, CURAND) if name in notes} == lacking
