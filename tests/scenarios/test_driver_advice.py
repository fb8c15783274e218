"""Drivers that are there and yet out of reach, and a compiler that lacks headers. Each printed fix is run."""

import shutil

import pytest
from support import Library, component
from support.applications import place, site_packages, unpack
from support.standins import give_driver

pytestmark = [pytest.mark.linux, pytest.mark.native]

USES_DRIVER = "int cuInit(unsigned);\nint main(void) { return cuInit(0); }\n"
LINK = ["gcc", "main.c", "-lcuda", "-o", "main"]


def findings(cudastrap, kind, *arguments):
    return [f for f in cudastrap.json("doctor", *arguments, status=None)["findings"] if f["id"] == kind]


def follow(cudastrap, fix):
    """Runs a fix in a shell, and keeps the environment that it leaves."""
    script = f'cudastrap() {{ "$0" "$@"; }}; {{ {fix}\n}} >&2 && env -0'
    lines = cudastrap.execute(["sh", "-c", script, str(cudastrap.executable)]).stdout.split("\0")
    cudastrap.env = dict(line.split("=", 1) for line in lines if line)


def in_namespace(cudastrap, setup):
    """From now on cudastrap starts in a mount namespace of its own, after these shell commands."""
    cudastrap.runner = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{setup} && exec "$@"', "sh"]
    if cudastrap.execute([*cudastrap.runner, "true"], status=None).returncode:
        pytest.skip("cannot mount in a namespace")


@pytest.fixture
def no_link_name(cudastrap):
    """A driver with no libcuda.so, and a program to link with it."""
    driver = give_driver(cudastrap)
    (cudastrap.cwd / "main.c").write_text(USES_DRIVER)
    if "cannot find -lcuda" not in cudastrap.execute(LINK, status=None).stderr:
        pytest.skip("this machine's linker finds a libcuda.so")
    return driver


def test_doctor_foresees_that_the_driver_cannot_be_linked(cudastrap, no_link_name):
    (finding,) = findings(cudastrap, "driver-link-name")
    assert finding["severity"] == "warning"
    follow(cudastrap, finding["fix"])
    cudastrap.execute(LINK)
    cudastrap.execute(["./main"])
    assert not findings(cudastrap, "driver-link-name")


def test_the_stub_links_under_plain_run_and_the_real_driver_loads(cudastrap, index, no_link_name):
    index.add(
        component("cudart", "13.0.2", files={"include/cuda.h": b"CUresult CUDAAPI cuInit(unsigned);\n"})
    )
    hint = cudastrap.refuses("/usr/bin/ld: cannot find -lcuda: No such file or directory")
    assert hint == cudastrap.refuses("libcuda.so")
    assert "'cudastrap install cudart'" in hint
    assert "run --build" in hint
    cudastrap.install("cudart")
    for how in (["run", "--build"], ["run"]):
        cudastrap(*how, "--", *LINK)
        cudastrap("run", "--", "./main")  # the stub would give 34
    for _ in range(2):
        follow(cudastrap, 'eval "$(cudastrap env --shell sh)"')
        cudastrap.execute(LINK)


def test_the_stub_does_not_come_before_a_real_link_name(cudastrap, no_link_name):
    no_link_name.with_name("libcuda.so").symlink_to(no_link_name.name)
    cudastrap.install("cudart")
    assert "LIBRARY_PATH" not in cudastrap.json("env")["prepend"]
    assert not findings(cudastrap, "driver-link-name")


def test_the_driver_is_found_on_nixos(cudastrap):
    driver = give_driver(cudastrap, gpus=("7.5",), version="560.35.03", cuda="12.6")
    (cudastrap.cwd / "main.c").write_text(USES_DRIVER)
    cudastrap.execute(["gcc", "main.c", str(driver), "-o", "main"])
    del cudastrap.env["LD_LIBRARY_PATH"]
    in_namespace(
        cudastrap,
        "mount -t tmpfs none /run && mkdir /run/opengl-driver && cp -a $HOME/driver /run/opengl-driver/lib",
    )
    done = cudastrap("install", "cublas", "--verify", "kernel")
    assert "560.35" in done.stdout + done.stderr
    cudastrap("run", "--", "./main")
    cudastrap.execute([*cudastrap.runner, "sh", "-c", ". .cuda/activate && ./main"])

    cudastrap.execute([*cudastrap.runner, "./main"], status=127)
    assert not findings(cudastrap, "no-driver")
    (finding,) = findings(cudastrap, "driver-unreached")
    follow(cudastrap, finding["fix"])
    cudastrap.execute([*cudastrap.runner, "./main"])
    assert not findings(cudastrap, "driver-unreached")


def test_error_804_leads_to_the_other_driver_in_the_folder(cudastrap):
    link = give_driver(cudastrap, version="525.147.05", cuda="12.0")
    source = "int cuInit(void) { return 804; }\nint cuDriverGetVersion(int *v) { *v = 12010; return 0; }\n"
    shutil.copy(Library(link.name, source).build(), link.with_name("libcuda.so.530.30.02"))
    link.unlink()
    link.symlink_to("libcuda.so.530.30.02")
    in_namespace(
        cudastrap, "mount -t tmpfs none /sys/module"
    )  # the machine's own module is of another version
    (finding,) = findings(cudastrap, "broken-driver")
    assert "804" in finding["text"]
    assert "libcuda.so.525.147.05" in finding["text"]
    follow(cudastrap, finding["fix"])
    assert not findings(cudastrap, "broken-driver")
    assert cudastrap.json("doctor", status=None)["driver"]["version"] == "525.147.05"


@pytest.mark.parametrize(
    ("marks", "variables", "tool"),
    [
        ("touch /run/.containerenv", {}, "podman"),
        ("true", {"KUBERNETES_SERVICE_HOST": "cluster.example"}, "kubectl"),
        ("true", {"container": "oci"}, "docker"),
    ],
)
def test_a_container_is_never_told_to_install_a_driver(cudastrap, marks, variables, tool):
    give_driver(cudastrap)
    cudastrap.env |= {"STANDIN_FAULTS": "cuInit:804"} | variables
    in_namespace(cudastrap, f"mount -t tmpfs none /run && {marks}")
    (finding,) = findings(cudastrap, "broken-driver")
    assert finding["fix"].startswith(tool)
    assert "on the host" in finding["fix"]
    assert "install" not in finding["fix"]


def test_an_nvcc_that_lacks_the_wheels_headers_is_replaced(cudastrap):
    header = "".join(f"#define CURAND_VER_{part} 10\n" for part in ("MAJOR", "MINOR", "PATCH")).encode()
    site = site_packages(cudastrap.cwd / ".venv")
    unpack(component("cudart", "13.0.2"), site)
    unpack(
        component("curand", "13.0.2", files={"include/curand.h": header, "include/curand_kernel.h": b""}),
        site,
    )
    links = (Library("libcudart.so.13"), Library("libcurand.so.10"))
    rpath = ("-Wl,-rpath,$ORIGIN/../../nvidia/cu13/lib",)
    place(Library("libtorch_cuda.so", links=links, flags=rpath), site / "torch/lib", cudastrap.platform)
    cudastrap.install("nvcc", "--cuda", "13", "--prefix", "other")
    (cudastrap.cwd / "other/cudastrap.json").unlink()
    cudastrap.env["PATH"] = f"{cudastrap.cwd}/other/bin:{cudastrap.env['PATH']}"

    (finding,) = findings(cudastrap, "compiler-lacks-headers", ".venv")
    assert "headers of curand" in finding["text"]
    follow(cudastrap, finding["fix"].replace(" nvcc", " nvcc --verify none", 1))  # a stand-in cannot compile
    assert shutil.which("nvcc", path=cudastrap.env["PATH"]) == str(cudastrap.prefix / "bin/nvcc")
    assert (cudastrap.prefix / "include/curand_kernel.h").is_file()
    assert not findings(cudastrap, "compiler-lacks-headers", ".venv")


def overlay(cudastrap, folder):
    """From now on, the returned folder is laid over one of the system's."""
    layer = cudastrap.home / "layer"
    layer.mkdir()
    in_namespace(cudastrap, f"mount -t overlay overlay -o lowerdir={layer}:{folder} {folder}")
    return layer


def on_wsl(cudastrap):
    wsl = overlay(cudastrap, "/usr/lib") / "wsl"
    driver = give_driver(cudastrap, nvml=True)
    shutil.copytree(driver.parent, wsl / "lib")
    shutil.copy(driver, wsl / "lib/libcuda.so")
    del cudastrap.env["LD_LIBRARY_PATH"]
    return wsl


def test_wsls_driver_is_asked_though_the_loader_does_not_know_it(cudastrap):
    on_wsl(cudastrap)
    assert "correct on GPU 0" in cudastrap("install", "cudart").stdout
    assert findings(cudastrap, "wsl-driver-unreached")


def test_a_linux_ptx_compiler_under_wsl_is_named(cudastrap):
    wsl = on_wsl(cudastrap)
    for folder in (wsl / "drivers/nvmdi.inf_amd64_1", cudastrap.home / "apt"):
        folder.mkdir(parents=True)
        shutil.copy(Library("libnvidia-ptxjitcompiler.so.1").build(), folder)
    cudastrap.env |= {"LD_LIBRARY_PATH": folder, "STANDIN_FAULTS": "cuModuleLoadData:crash"}
    hint = cudastrap("install", "cudart", status=3).stderr.split("hint:")[1]
    assert str(folder) in hint
    assert "put '/usr/lib/wsl/drivers/nvmdi.inf_amd64_1' first" in hint
    (finding,) = findings(cudastrap, "wsl-ptx-compiler")
    follow(cudastrap, finding["fix"])
    assert not findings(cudastrap, "wsl-ptx-compiler")


def test_a_jetson_is_refused_before_jetpack_7(cudastrap, index):
    release = overlay(cudastrap, "/etc") / "nv_tegra_release"
    release.write_text("# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic\n")
    assert "JetPack 7" in cudastrap.refuses("cublas")
    assert not index.requested("/files/nvidia*")
    release.write_text("# R38 (release), REVISION: 2.0\n")
    assert "using CUDA 13" in cudastrap.install("cublas").stderr
