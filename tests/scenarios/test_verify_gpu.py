"""Verification with a stand-in driver, and libraries that compute on the CPU."""

import re

import pytest
from support import RELEASES, ROOT, component, give_driver, library_names, release

CUDA = "12.9.1"
PATIENCE = 10  # seconds, which the checks that do not hang must get by with on a busy machine
TOOLKIT = {"npp": "12.4.1.87", "nvjpeg": "12.4.0.76", "nvfatbin": "12.9.82", "cupti": "12.9.79"}
EXTRAS = {"cusparselt": "0.8.1", "cutensor": "2.3.0", "cudss": "1.0.0.35"}

# The call that does each library's work.
WORK = {
    "cudart": "cudaMemcpy",
    "nvrtc": "nvrtcCompileProgram",
    "nvJitLink": "nvJitLinkComplete",
    "cublas": "cublasSgemm_v2",
    "cublasLt": "cublasLtMatmul",
    "cufft": "cufftExecC2C",
    "curand": "curandGenerateUniform",
    "cusparse": "cusparseSpMV",
    "cusolver": "cusolverDnSgetrs",
    "nppial": "nppiAdd_32f_C1R_Ctx",
    "nvjpeg": "nvjpegDecode",
    "cudnn": "cudnnConvolutionForward",
    "nccl": "ncclAllReduce",
    "cusparseLt": "cusparseLtMatmul",
    "cutensor": "cutensorContract",
    "cudss": "cudssExecute",
}


@pytest.fixture
def everything(cudastrap, index, platform):
    """Installs each library that computes, and yields their stems."""
    index.add(*release(CUDA, platform, versions=RELEASES[CUDA] | TOOLKIT))
    index.add(*(component(name, CUDA, platform, version=version) for name, version in EXTRAS.items()))
    linux_only = [] if platform.windows else ["nccl", "cufile"]
    cudastrap.install(
        "--cuda", CUDA, "cudart", "cufft", "curand", "cusolver", "cudnn", *TOOLKIT, *EXTRAS, *linux_only
    )
    give_driver(cudastrap)
    return set(WORK) - {"nccl"} if platform.windows else set(WORK)


@pytest.fixture
def required(cudastrap):
    cudastrap.install("--cuda", CUDA)
    give_driver(cudastrap)


def stem(name):
    return re.split(r"\d*\.|64_|_1", name.removeprefix("lib"))[0]


def verify(cudastrap, faults="", status=0, **settings):
    """The report's libraries by stem, with the driver."""
    env = {"STANDIN_FAULTS": faults} | {f"STANDIN_{name.upper()}": value for name, value in settings.items()}
    report = cudastrap.json("verify", env=env, status=status)
    assert report["ok"] == (status == 0)
    return {stem(library["name"]): library for library in report["libraries"]} | {"driver": report["driver"]}


def having(report, key, outcome):
    return {name for name, entry in report.items() if entry.get(key) == outcome}


def test_every_library_that_computes_gets_the_cpus_answer(cudastrap, everything):
    report = verify(cudastrap)
    assert having(report, "kernel", "passed") == everything | {"driver"}
    assert having(report, "load", "passed") == set(report) - {"driver"}
    assert report["cublas"]["detail"] == "matrix product correct on GPU 0"
    assert report["nvfatbin"]["detail"] == "version 2.2"
    assert report["nvrtc"]["ptx"] == "passed"


@pytest.mark.parametrize("fault", ["wrong", "lazy", "crash", "exit", "7"])
def test_no_check_passes_when_its_work_is_not_done(cudastrap, everything, fault):
    report = verify(cudastrap, " ".join(f"{call}:{fault}" for call in WORK.values()), status=3)
    assert having(report, "kernel", "passed") == {"driver"}
    assert having(report, "kernel", "failed") | having(report, "load", "failed") == everything
    for name in everything - {"nvrtc", "nvJitLink"}:
        expected = {
            "crash": f"{WORK[name]} crashed (",
            "exit": f"{WORK[name]} ended the process (status 0)",
            "7": f"{WORK[name]} failed with ",
        }
        assert report[name]["detail"].startswith(expected.get(fault, "wrong result: ")), name


def test_no_check_passes_when_every_call_only_returns_success(cudastrap, everything):
    prefixes = "cuda nvrtc nvJit cublas cufft curand cusparse cusolver npp nvjpeg cudnn nccl cutensor cudss"
    report = verify(cudastrap, " ".join(f"{prefix}*:lazy" for prefix in prefixes.split()), status=3)
    assert having(report, "kernel", "failed") | having(report, "load", "failed") >= everything
    assert having(report, "kernel", "passed") == {"driver"}


def test_releases_with_another_interface_are_skipped_and_cudnn_falls_back(cudastrap, everything):
    odd = ["cutensorGetVersion", "cudssGetProperty", "cudnnGetConvolutionForwardWorkspaceSize"]
    report = verify(cudastrap, " ".join(f"{call}:wrong" for call in odd))
    assert having(report, "kernel", "skipped") & everything == {"cutensor", "cudss"}
    assert "cuTENSOR 2" in report["cutensor"]["detail"]


@pytest.mark.usefixtures("required")
class TestFaults:
    def test_a_hang_is_ended(self, cudastrap):
        cudastrap.env["CUDASTRAP_TIME_LIMIT"] = PATIENCE
        report = verify(cudastrap, "cublasSgemm_v2:hang", status=3)
        assert having(report, "kernel", "failed") == {"cublas"}
        assert report["cublas"]["detail"] == f"cublasSgemm_v2 gave no answer within {PATIENCE} s"

    @pytest.mark.linux
    def test_an_abort_comes_with_the_librarys_last_words(self, cudastrap):
        detail = verify(cudastrap, "cublasCreate_v2:abort", status=3)["cublas"]["detail"]
        assert detail.startswith("cublasCreate_v2 crashed (SIGABRT): ")

    def test_what_a_library_prints_does_no_harm(self, cudastrap):
        assert verify(cudastrap, "*:chatter")["cublas"]["kernel"] == "passed"

    @pytest.mark.parametrize("fault", ["cuInit:crash", "cuInit:hang", "cuLaunchKernel:wrong", "cu*:lazy"])
    def test_a_bad_driver_fails_and_no_library_is_blamed(self, cudastrap, fault):
        cudastrap.env["CUDASTRAP_TIME_LIMIT"] = PATIENCE if "hang" in fault else None
        report = verify(cudastrap, f"cuda*:none cublas*:none {fault}", status=3)
        assert having(report, "kernel", "failed") == {"driver"}
        assert not having(report, "kernel", "passed") | having(report, "load", "failed")

    def test_the_load_level_leaves_the_driver_alone(self, cudastrap):
        cudastrap("verify", "--level", "load", env={"STANDIN_FAULTS": "cuInit:crash"})

    @pytest.mark.parametrize(
        ("call", "code", "cause", "fix"),
        [
            ("cuInit", 34, "link stub", "stubs folder"),
            ("cudaSetDevice", 35, "driver is too old", "update the NVIDIA driver"),
            ("cuInit", 100, "sees no GPU", "CUDA_VISIBLE_DEVICES"),
            ("cuModuleLoadData", 209, "no code for this GPU", "compute capability"),
            ("cuModuleLoadData", 222, "PTX is newer", "older --cuda"),
            ("cuInit", 803, "differ in version", "reboot"),
            ("cuInit", 804, "forward-compatibility", "cuda-compat"),
            ("cuDevicePrimaryCtxRetain", 2, "no free memory", "nvidia-smi"),
        ],
    )
    def test_an_error_number_becomes_a_cause_and_a_fix(self, cudastrap, call, code, cause, fix):
        done = cudastrap("verify", "--level", "kernel", env={"STANDIN_FAULTS": f"{call}:{code}"}, status=3)
        problem, hint = done.stderr.split("hint:")
        assert cause in problem
        assert f"error {code} from {call}" in problem
        assert fix in hint

    def test_no_device_skips_kernels(self, cudastrap):
        report = verify(cudastrap, gpus="")
        assert having(report, "kernel", "skipped") == set(report)

    def test_ptx_that_is_too_new_is_reported_apart(self, cudastrap):
        nvrtc = verify(cudastrap, ptx="10.0")["nvrtc"]
        assert (nvrtc["kernel"], nvrtc["ptx"]) == ("passed", "failed")
        assert "error 222" in cudastrap("verify", env={"STANDIN_PTX": "10.0"}).stderr

    def test_a_gpu_newer_than_nvrtc_takes_its_familys_code_or_ptx(self, cudastrap):
        assert verify(cudastrap, architectures="75 80 87")["nvrtc"]["detail"].startswith(
            "machine code and PTX"
        )
        assert verify(cudastrap, architectures="50 75")["nvrtc"]["detail"].startswith("PTX correct")

    def test_nvrtc_fails_when_no_route_is_left(self, cudastrap):
        assert "error 222" in verify(cudastrap, architectures="75", ptx="10.0", status=3)["nvrtc"]["detail"]
        nvrtc = verify(cudastrap, architectures="90", status=3)["nvrtc"]
        assert nvrtc["detail"] == "it cannot make code for compute capability 8.9"


def test_a_busy_gpu_gives_way_to_the_next_that_suits(cudastrap, everything):
    report = verify(cudastrap, gpus="89 89 35 89 86", busy="46 2", modes="0 0 0 2", device=4)
    assert having(report, "kernel", "passed") == everything | {"driver"}
    assert report["cublas"]["detail"] == "matrix product correct on GPU 4"


@pytest.mark.parametrize(
    ("state", "reason"),
    [({"busy": 2}, "no free memory"), ({"busy": 46}, "to itself"), ({"modes": 2}, "compute mode prohibits")],
)
def test_with_no_free_gpu_kernels_are_skipped_unless_they_are_required(cudastrap, state, reason):
    cudastrap.install("--cuda", CUDA, "cudart")
    give_driver(cudastrap)
    cudastrap.env |= {f"STANDIN_{name.upper()}": value for name, value in state.items()}
    report = verify(cudastrap)
    assert having(report, "kernel", "skipped") == set(report)
    assert reason in report["driver"]["detail"]
    assert "warning: kernels were skipped" in cudastrap("verify").stderr
    assert reason in cudastrap("verify", "--level=kernel", status=3).stderr


@pytest.mark.usefixtures("required")
def test_a_library_that_finds_no_room_is_skipped_and_a_wrong_result_is_not(cudastrap):
    cudastrap.env |= {"STANDIN_FREE": 188, "STANDIN_FAULTS": "cublasCreate_v2:1"}
    cublas = verify(cudastrap, "cublasCreate_v2:1")["cublas"]
    assert cublas["kernel"] == "skipped"
    assert "(CUBLAS_STATUS_NOT_INITIALIZED), with 188 MB of the GPU's memory free" in cublas["detail"]
    assert "188 MB" in cudastrap("verify", "--level=kernel", status=3).stderr
    assert verify(cudastrap, "cublasSgemm_v2:wrong", status=3)["cublas"]["kernel"] == "failed"
    roomy = verify(cudastrap, "cublasCreate_v2:1", gpus="89 89", free="188 7000", status=3)["cublas"]
    assert "7.0 GB" in roomy["detail"]


def test_a_failure_comes_in_the_librarys_own_words(cudastrap, everything):
    report = verify(cudastrap, "cudnnCreate:1001 cufftPlan1d:5 ncclCommInitAll:5", status=3)
    assert "1001 (CUDNN_STATUS_NOT_INITIALIZED: cudaGetDeviceCount(" in report["cudnn"]["detail"]
    assert "5 (CUFFT_INTERNAL_ERROR), with 8.0 GB of the GPU's memory free" in report["cufft"]["detail"]
    if "nccl" in everything:
        assert "5 (invalid usage: Error: network IB not found.)" in report["nccl"]["detail"]
    assert "(CUDA_ERROR_NOT_SUPPORTED)" in verify(cudastrap, "cuInit:801", status=3)["driver"]["detail"]


@pytest.mark.usefixtures("required")
@pytest.mark.parametrize(("fault", "outcome"), [("221", "failed"), ("crash", "failed"), ("223", "skipped")])
def test_a_ptx_fault_does_not_stop_the_libraries(cudastrap, fault, outcome):
    report = verify(
        cudastrap, f"cuModuleLoadData:{fault}", status=3
    )  # the fault takes NVRTC's machine code too
    assert (report["driver"]["kernel"], report["cublas"]["kernel"]) == (outcome, "passed")


@pytest.mark.linux
def test_the_kernel_level_fails_if_no_kernel_ran(cudastrap):
    cudastrap.install("--cuda", CUDA, "nvtx")
    give_driver(cudastrap)
    cudastrap.env["STANDIN_FAULTS"] = "cuModuleLoadData:223"
    assert "PTX kernel skipped: the driver's PTX compiler is switched off" in cudastrap("verify").stdout
    assert "switched off" in cudastrap("verify", "--level=kernel", status=3).stderr


@pytest.mark.linux
def test_the_ptx_of_an_nvrtc_that_only_a_library_needs_is_no_cause_for_a_warning(cudastrap):
    give_driver(cudastrap)
    cudastrap.env["STANDIN_PTX"] = "10.0"
    done = cudastrap("install", "cudnn")
    assert "warning" not in done.stderr
    assert "its PTX, which is newer than the driver, is skipped" in done.stdout
    assert "ptx" not in verify(cudastrap)["nvrtc"]


@pytest.mark.linux
def test_a_clusters_nccl_settings_do_not_fail_the_check(cudastrap):
    give_driver(cudastrap)
    cudastrap.env |= {"NCCL_NET": "IB", "NCCL_NET_PLUGIN": "gib", "NCCL_COMM_ID": "127.0.0.1:1"}
    assert "all-reduce correct" in cudastrap("install", "nccl").stdout


def test_a_crash_in_nvml_costs_only_the_drivers_version(cudastrap):
    cudastrap.install("--cuda", CUDA, "cudart")
    give_driver(cudastrap, nvml=True)
    driver = verify(cudastrap, "nvmlInit_v2:crash")["driver"]
    assert (driver["kernel"], driver["version"], driver["cuda"]) == ("passed", None, "13.0")


def test_a_driver_of_an_older_major_fails(cudastrap):
    cudastrap.install("--cuda", "13.0")
    give_driver(cudastrap, version="535.104.05", cuda="12.2")
    error = cudastrap("verify", status=3).stderr
    assert "driver 535.104.05 is too old for CUDA 13, which needs driver 580" in error
    assert "update the driver" in error
    assert "--cuda 12" in error


def test_a_damaged_driver_is_not_taken_for_none(cudastrap):
    cudastrap.install("--cuda", CUDA, "cudart")
    give_driver(cudastrap).write_bytes(b"MZ" + bytes(4096))
    assert "the driver's library cannot be loaded" in cudastrap("verify", status=3).stderr


def test_a_library_too_new_for_the_gpu_is_called_so(cudastrap):
    cudastrap.install("--cuda", CUDA, "cudnn==9.19.0.56")
    give_driver(cudastrap, ["6.1"])
    fix = verify(cudastrap, "cudnnConvolutionForward:5003", status=3)["cudnn"]["fix"]
    assert "(6.1) is too old for cudnn 9.19.0.56, which needs compute capability 7.5" in fix


@pytest.mark.parametrize("nvml", [False, True])
def test_the_driver_and_each_gpu_are_described(cudastrap, nvml):
    cudastrap.install("--cuda", CUDA, "cudart")
    library = give_driver(cudastrap, ["8.9", "12.0"], nvml=nvml)
    driver = verify(cudastrap)["driver"]
    assert (driver["version"], driver["cuda"]) == ("580.95.05", "13.0")
    assert cudastrap.local(driver["path"]) == library
    assert driver["gpus"] == [
        {"name": "Stand-in 89", "capability": "8.9"},
        {"name": "Stand-in 120", "capability": "12.0"},
    ]


@pytest.mark.linux
def test_a_stub_is_named_and_fails_only_if_it_hides_a_driver(cudastrap):
    cudastrap.install("--cuda", CUDA, "cudart")
    stub = give_driver(cudastrap, nvml=True)
    assert str(stub) in verify(cudastrap, "cuDriverGetVersion:34", status=3)["driver"]["detail"]
    (stub.parent / "libnvidia-ml.so.1").unlink()
    warning = cudastrap("verify", env={"STANDIN_FAULTS": "cuDriverGetVersion:34"}).stderr
    assert "link stub" in warning
    assert str(stub) in warning


def test_what_one_machine_found_is_not_kept_in_the_prefix(cudastrap, platform):
    cudastrap("install", "--cuda", CUDA, "cublas")
    give_driver(cudastrap)
    output = cudastrap("verify").stdout
    assert library_names("cublas", CUDA, platform)[0] in output
    assert "matrix product correct on GPU 0" in output


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.usefixtures("required")
def test_the_gpu_script_runs_what_is_there_and_lists_the_rest(cudastrap):
    cudastrap.env["CUDA_HOME"] = cudastrap.prefix
    script = [ROOT / "scripts/gpu-checks", cudastrap.executable]
    results = dict(line.split(None, 1) for line in cudastrap.execute(script).stdout.splitlines()[1:])
    assert {stem(name) for name in results} == {*WORK, "driver"}
    assert results["libcublas.so.12"] == "passed: matrix product"
    assert results["libcudnn"].startswith("not run")
    assert (
        "FAILED in cudaMemcpy"
        in cudastrap.execute(script, env={"STANDIN_FAULTS": "cudaMemcpy:crash"}, status=1).stdout
    )
    assert "no kernel check was run" in cudastrap.execute(script, env={"STANDIN_GPUS": ""}, status=1).stderr
