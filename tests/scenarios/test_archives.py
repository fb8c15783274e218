"""NVIDIA's archives: when they are taken, how they are found, and where their members go."""

import dataclasses
import json
import os

import pytest
from support import AARCH64, LINUX, WINDOWS, archive, corrupt, publish, snapshot, status, stock_archives
from support.nvidia import RELEASES, component
from support.server import Reply

from redist_archives import Symlink, archive_of, site, write

NVCC_HEADERS = dict.fromkeys(["nvml", "profiler", "nvtx"], "wheel")


@pytest.fixture(autouse=True)
def archives(index, platform):
    publish(index, stock_archives(platform))
    return stock_archives(platform)


def sources(cudastrap, *arguments):
    """Where each component of the prefix, or of a planned install, comes from."""
    document = cudastrap.json("install", "--dry-run", *arguments) if arguments else cudastrap.json("list")
    return {entry["name"]: entry["source"] for entry in document["components"]}


def planned(cudastrap, name, *arguments):
    document = cudastrap.json("install", "--dry-run", "--source", "archive", name, *arguments)
    return next(entry for entry in document["components"] if name.startswith(entry["name"]))


def program(cudastrap, name):
    return cudastrap.prefix / "bin" / (name + ".exe" * cudastrap.platform.windows)


def edit_list(index, path, change):
    document = json.loads(index.pages[path].body)
    change(document)
    index.pages[path].body = json.dumps(document).encode()


@pytest.mark.parametrize("cuda", ["11.8.0", "12.9.1", "13.0.2"])
def test_archives_alone_install_and_verify(cudastrap, index, cuda):
    cudastrap("install", "cudart", "nvrtc", "cusolver", "cudnn", "--source", "archive", "--cuda", cuda[:2])
    report = cudastrap.json("verify")
    assert cudastrap.json("list")["cuda"] == cuda
    assert set(sources(cudastrap).values()) == {"archive"}
    assert {entry["component"] for entry in report["libraries"] if entry["load"] == "passed"} >= {
        "cudart",
        "nvrtc",
        "cublas",
        "cusolver",
        "cudnn",
    }
    assert not index.requested("/simple/*")
    assert (cudastrap.prefix / "share/licenses/cublas/LICENSE").exists()


def test_auto_asks_for_no_archive_while_wheels_will_do(cudastrap, index, platform):
    compiler = "nvrtc" if platform.windows else "nvcc"  # there nvcc brings msbuild, which has no wheel
    cudastrap.install(compiler, "cudnn", "--cuda", "13")
    assert not index.requested("/compute/*")


@pytest.mark.parametrize(("cuda", "cudart"), [("11.8", "archive"), ("12.8", "archive"), ("12.9", "wheel")])
@pytest.mark.parametrize("names", [["nvcc", "cublas"], ["cudart", "crt", "cublas", "nvcc"]], ids=" ".join)
def test_before_13_nvcc_and_what_it_links_come_from_archives(cudastrap, platform, cuda, cudart, names):
    cudastrap.install(*names, "--cuda", cuda)
    expected = {"nvcc": "archive", "cudart": cudart, "cccl": "wheel", "cublas": "wheel"}
    assert sources(cudastrap) == expected | NVCC_HEADERS | ({"crt": "archive"} if "crt" in names else {})
    assert os.access(program(cudastrap, "nvcc"), os.F_OK if platform.windows else os.X_OK)
    assert (
        cudastrap.prefix / ("lib/x64/cudart.lib" if platform.windows else "lib/libcudart_static.a")
    ).exists()


def test_adding_nvcc_replaces_the_wheels_that_it_cannot_use(cudastrap, index):
    cudastrap.install("cudart", "--cuda", "12.8")
    assert set(sources(cudastrap).values()) == {"wheel"}
    assert "+ cudart 12.8.90 (archive)" in cudastrap.install("nvcc").stdout
    archives = dict.fromkeys(["nvcc", "crt", "cudart"], "archive")
    assert sources(cudastrap) == archives | {"cccl": "wheel"} | NVCC_HEADERS
    assert len(index.requested("*cuda_nvcc*-archive*")) == 1
    assert cudastrap.json("verify", "--level", "none")["ok"]

    index.log.clear()
    cudastrap.install("nvcc", "cudart")
    assert not index.log


@pytest.mark.parametrize("order", [("crt", "nvcc"), ("nvcc", "crt")], ids=" ".join)
@pytest.mark.parametrize("removed", ["crt", "nvcc"])
def test_crt_and_nvcc_share_an_archive_and_part_again(cudastrap, order, removed):
    for name in order:
        cudastrap.install(name, "--cuda", "12.9")
    cudastrap("remove", removed)
    assert removed not in cudastrap.installed()
    assert program(cudastrap, "nvcc").exists() == (removed == "crt")
    assert program(cudastrap, "ptxas").exists()
    assert (cudastrap.prefix / "include/crt/host_config.h").exists()
    assert cudastrap.json("verify", "--level", "none")["ok"]


def test_the_release_counts_where_its_wheel_and_its_archive_differ(cudastrap, index, platform):
    cudastrap.install("crt", "--cuda", "12.9")
    publish(index, {"12.9.1": [archive("nvcc", "12.9.1", platform, version="12.9.99")]})
    cudastrap.install("crt", "--source", "archive")
    assert cudastrap.installed() == {"crt": "12.9.99"}


@pytest.mark.parametrize("existing", [False, True])
def test_wheels_alone_cannot_give_nvcc_12_and_say_so(cudastrap, existing):
    if existing:
        cudastrap.install("cublas", "--cuda", "12")
    error = cudastrap.refuses("nvcc", "--cuda", "12", "--source", "wheel")
    assert "ptxas" in error
    assert "give --source auto" in error


def test_static_libraries_come_only_when_asked_for(cudastrap, platform):
    static = cudastrap.prefix / (
        "lib/x64/cublas_static.lib" if platform.windows else "lib/libcublas_static.a"
    )
    cudastrap.install("cublas", "curand", "--cuda", "12.8", "--source", "archive")
    assert not static.exists()
    cudastrap.install("cublas", "--static")
    assert static.exists()
    assert not list(cudastrap.prefix.rglob("*curand_static*"))
    assert "'cublas' needs" in cudastrap("remove", "cudart", status=1).stderr  # which holds culibos


def test_static_takes_archives_only_where_wheels_lack_the_libraries(cudastrap):
    assert sources(cudastrap, "cublas", "--static", "--cuda", "12.9") == {
        "cublas": "archive",
        "cudart": "wheel",
    }
    assert sources(cudastrap, "cudart", "--static", "--cuda", "12.9")["cudart"] == "wheel"
    assert sources(cudastrap, "cudart", "--static", "--cuda", "12.8")["cudart"] == "archive"
    for name in ("cublas", "cudart"):
        assert "no static" in cudastrap.refuses(name, "--static", "--source", "wheel", "--cuda", "12.8")


@pytest.mark.linux
def test_a_static_library_survives_an_upgrade(cudastrap):
    cudastrap.install("cublas", "--static", "--cuda", "12.4")
    cudastrap.install("--upgrade", "--cuda", "12")
    assert cudastrap.installed()["cublas"] == "12.9.1.4"
    assert (cudastrap.prefix / "lib/libcublas_static.a").exists()


def test_an_archive_fills_a_platform_s_gap_from_the_same_release(cudastrap, index, platform):
    foreign = LINUX if platform == AARCH64 else AARCH64
    listed = dataclasses.replace(archive("curand", "12.4.1", platform), members={"include/curand.h": b""})
    keys = ["linux-x86_64", "linux-sbsa", "linux-aarch64"]  # the last is Jetson's
    publish(index, {"12.4.1": [dataclasses.replace(listed, platform=key) for key in keys]})
    document = cudastrap.json("install", "--dry-run", "curand", "--cuda", "12.4", "--platform", foreign.name)
    assert f"{foreign.name.replace('aarch64', 'sbsa')}-10.3.5.147-archive" in document["components"][0]["url"]


def test_a_missing_wheel_gives_way_to_an_older_release_unless_that_one_was_named(cudastrap, index):
    index.take("nvidia_curand_cu12-10.3.10*")
    assert sources(cudastrap, "curand", "cublas", "--cuda", "12") == {"curand": "wheel", "cublas": "wheel"}
    assert sources(cudastrap, "curand", "cublas", "--cuda", "12.9") == {
        "curand": "archive",
        "cublas": "wheel",
    }
    assert "has no 'nvidia-curand-cu12' wheel" in cudastrap.refuses(
        "curand", "--cuda", "12.9", "--source", "wheel"
    )

    publish(index, {})
    assert "nor is there an archive" in cudastrap.refuses("curand", "--cuda", "12.9")


def test_an_archive_server_that_refuses_is_named_with_a_way_round_it(cudastrap, index):
    index.fault("/compute/*", status(403))
    assert "--cuda 13 has nvcc as a wheel" in cudastrap.refuses("nvcc")
    message, hint = cudastrap.refuses("cudnn==9.5").split("hint: ")
    assert "wheel of cudnn==9.5" in message
    assert "403" in hint
    assert len(index.requested("/compute/cudnn/*")) == 1


def test_a_release_without_a_list_gives_way_to_an_older_one(cudastrap, index):
    del index.pages["/compute/cuda/redist/redistrib_12.9.1.json"]
    assert "since 12.9.1 will not do: " in cudastrap.install("nvcc", "--cuda", "12").stderr
    assert cudastrap.json("list")["cuda"] == "12.8.1"


def test_a_prefix_from_archives_takes_wheels_of_its_release_later(cudastrap, index):
    cudastrap.install("cublas", "--source", "archive", "--cuda", "12.4")
    cudastrap.install("curand", "--source", "auto")
    index.take("cuda_toolkit-12.4*")
    cudastrap.install("nvjitlink", "--source", "auto")
    assert sources(cudastrap) == {"cublas": "archive", "curand": "wheel", "nvjitlink": "archive"}
    assert cudastrap.installed()["curand"] == "10.3.5.147"


def test_an_exact_release_needs_no_listing(cudastrap, index):
    index.fault("/compute/*/redist/", status(403))
    assert planned(cudastrap, "cudnn==9.10.2", "--cuda", "12.8.1")["version"] == "9.10.2.21"
    assert not index.requested("/compute/*/redist/")
    assert "cannot list" in cudastrap.refuses("cublas", "--source", "archive", "--cuda", "12.8")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("cudnn --cuda 13", "9.19.0.56_cuda13"),
        ("cudnn --cuda 11", "9.10.2.21_cuda11"),
        ("cudnn --cuda 12 --gpu 6.1", "9.10.2.21_cuda12"),
        ("cudnn==9.10.2.21 --cuda 12", "9.10.2.21_cuda12"),
        ("cudnn>=9.10.2.21,<9.11 --cuda 12", "9.10.2.21_cuda12"),
        ("cudnn==8 --cuda 12", "8.9.7.29_cuda12"),
        ("cudnn<9 --cuda 11", "8.9.6.50_cuda11"),
    ],
)
def test_a_library_s_lists_are_walked_back(cudastrap, arguments, expected):
    assert f"-{expected}-archive" in planned(cudastrap, *arguments.split())["url"]


def test_a_version_is_found_in_a_list_whose_fourth_number_is_another(cudastrap, index):
    """NVIDIA's list 2.0.2.1 of cuTENSOR has version 2.0.2.5."""
    folder = "/compute/cudnn/redist/"
    index.pages[folder + "redistrib_9.10.2.1.json"] = index.pages.pop(folder + "redistrib_9.10.2.json")
    index.pages[folder] = Reply(200, index.pages[folder].body.replace(b"9.10.2.json", b"9.10.2.1.json"))
    assert planned(cudastrap, "cudnn==9.10.2.21", "--cuda", "12")["version"] == "9.10.2.21"


def test_lists_that_cannot_fit_are_not_read_and_the_misfit_is_named(cudastrap, index):
    error = cudastrap.refuses("cudnn>9.11", "--source", "archive", "--cuda", "12", "--gpu", "6.1")
    assert "6.1 is too old for cudnn 9.19.0" in error
    assert not index.requested("/compute/cudnn/*.json")


def test_a_flat_list_serves_only_the_releases_that_it_can(cudastrap, index, archives, platform):
    old, flat = (archive("cusparselt", "12", platform, version=version) for version in ("0.6.3.2", "0.7.1.0"))
    publish(index, archives | {"": [dataclasses.replace(each, variant="") for each in (old, flat)]})
    assert planned(cudastrap, "cusparselt", "--cuda", "12.8")["version"] == "0.7.1.0"
    assert planned(cudastrap, "cusparselt", "--cuda", "12.4")["version"] == "0.6.3.2"
    assert "needs 12.8" in cudastrap.refuses("cusparselt==0.7.1", "--source", "archive", "--cuda", "12.4")
    assert "no archive of cusparselt" in cudastrap.refuses(
        "cusparselt", "--source", "archive", "--cuda", "13"
    )


def test_a_component_keeps_its_name_when_its_key_changes(cudastrap, index, platform):
    renamed = dataclasses.replace(archive("cccl", "13", platform, version="13.3.3.3.1"), key="cccl")
    publish(index, {"13.0.2": [archive("cccl", "13.0.2", platform)], "13.3.0": [renamed]})
    assert planned(cudastrap, "cccl", "--cuda", "13.0")["version"] == "13.0.85"
    assert planned(cudastrap, "cccl", "--cuda", "13")["version"] == "13.3.3.3.1"


def test_a_list_that_lacks_a_needed_part_is_an_error(cudastrap, index):
    edit_list(index, "/compute/cuda/redist/redistrib_13.0.2.json", lambda listed: listed.pop("libnvvm"))
    assert "'nvvm', which 'nvcc' needs" in cudastrap.refuses("nvcc", "--source", "archive", "--cuda", "13")


@pytest.mark.parametrize("fault", [{"relative_path": "../../x.tar.xz"}, {"sha256": "123"}], ids=str)
def test_a_faulty_entry_is_named(cudastrap, index, platform, fault):
    key = platform.name.replace("aarch64", "sbsa")
    path = "/compute/cuda/redist/redistrib_12.9.1.json"
    edit_list(index, path, lambda listed: listed["libcublas"][key].update(fault))
    assert "redistrib_12.9.1.json" in cudastrap.refuses("cublas", "--source", "archive", "--cuda", "12.9")


def test_a_damaged_archive_is_refused(cudastrap, index):
    index.fault("*libcublas*-archive*", corrupt)
    assert "SHA-256" in cudastrap.refuses("cublas", "--source", "archive")


def test_a_mirror_s_credentials_are_sent_and_not_kept(cudastrap, serve, archives):
    mirror = serve()
    publish(mirror, archives)
    mirror.credentials = "user:hunter2"
    url = mirror.origin.replace("//", "//user:hunter2@") + "/compute/"
    result = cudastrap.install("nvcc", "--cuda", "12", "--archive-url", url, "--verbose")
    assert "hunter2" not in result.stderr + (cudastrap.prefix / "cudastrap.json").read_text()


@pytest.mark.linux
def test_links_are_kept_and_stubs_stay_off_the_run_time_path(cudastrap):
    cudastrap("install", "cudart", "cublas", "nvvm", "--source", "archive", "--cuda", "13")
    lib = cudastrap.prefix / "lib"
    assert os.readlink(lib / "libcublas.so") == "libcublas.so.13"
    assert os.readlink(lib / "libcublas.so.13") == "libcublas.so.13.1.0.3"
    assert (lib / "libnvvm.so.4").samefile(cudastrap.prefix / "nvvm/lib64/libnvvm.so")
    assert {"libcuda.so", "libcublas.so"} <= set(os.listdir(lib / "stubs"))
    assert "lib/stubs" not in cudastrap("env").stdout
    assert not list(cudastrap.prefix.rglob("pkg-config"))


@pytest.mark.linux
def test_an_optional_part_leaves_no_dangling_link(cudastrap):
    cudastrap.install("cusolver", "--source", "archive")
    assert not list(cudastrap.prefix.rglob("*cusolverMg*"))
    cudastrap.install("cusolverMg")
    assert (cudastrap.prefix / "lib/libcusolverMg.so").exists()
    cudastrap("remove", "cusolverMg")
    assert not list(cudastrap.prefix.rglob("*cusolverMg*"))


@pytest.mark.linux
@pytest.mark.parametrize(
    "files", [{"lib/out": Symlink("../../x")}, {"lib/out": Symlink("/etc")}, {"../out": b""}], ids=str
)
def test_what_leaves_the_archive_s_tree_is_refused(cudastrap, index, platform, files):
    publish(index, {"12.9.1": [archive("cublas", "12.9.1", platform, files=files)]})
    assert "out of" in cudastrap.refuses("cublas", "--source", "archive")


@pytest.mark.parametrize("wanted", [LINUX, WINDOWS], ids=lambda platform: platform.name)
@pytest.mark.parametrize("major", ["11", "12"])
def test_an_archive_with_a_folder_for_each_major_gives_the_right_one(cudastrap, index, wanted, major):
    names = ["libcutensor.so.2", "libcutensorMg.so.2"]
    names = ["cutensor.dll", "cutensorMg.dll", "cutensor.lib"] if wanted.windows else names
    members = {f"lib/{folder}/{name}": folder.encode() for folder in ("11", "11.0", "12") for name in names}
    cublas = (
        {"cublas64_N.dll", "cublasLt64_N.dll"} if wanted.windows else {"libcublas.so.N", "libcublasLt.so.N"}
    )
    template = archive("cublas", "12.9.1", cudastrap.platform)
    needed = dataclasses.replace(
        template, platform=wanted.name, members={f"lib/{name.replace('N', major)}": b"x" for name in cublas}
    )
    tensor = dataclasses.replace(
        needed, product="cutensor", key="libcutensor", version="2.2.0.0", members=members
    )
    publish(index, {f"{major}.8.0": [needed, tensor]})

    cudastrap.install("cutensor", "--source", "archive", "--cuda", major, "--platform", wanted.name)
    found = {
        path: data
        for path, data in snapshot(cudastrap.prefix).items()
        if names[0] in path or "cutensor.lib" in path
    }
    places = ["bin/cutensor.dll", "bin/x64/cutensor.dll", "lib/x64/cutensor.lib"]
    assert found == dict.fromkeys(places if wanted.windows else ["lib/libcutensor.so.2"], major.encode())


@pytest.mark.parametrize("flat", [False, True])
def test_a_folder_may_be_a_copy_of_the_server_or_flat(cudastrap, index, archives, tmp_path, flat):
    files = {path.split("/")[-1] if flat else path: data for path, data in site(archives).items()}
    folder = write(tmp_path / "copy", files)
    cudastrap.install("nvcc", "cudnn", "--from", folder)
    assert cudastrap.json("list")["cuda"] == "12.9.1"
    assert cudastrap.installed()["cudnn"] == "9.19.0.56"
    assert not index.log

    absent = next(folder.rglob("libcurand*10.3.10.19*"))
    absent.unlink()
    assert f"lacks '{absent.name}'" in cudastrap.refuses("curand", "--from", folder)


def test_a_folder_of_wheels_needs_only_the_archive_that_they_lack(cudastrap, index, platform, tmp_path):
    for wheel in index.wheels.values():
        wheel.save(tmp_path / "files")
    assert "no archive of nvcc 12.9.86" in cudastrap.refuses(
        "nvcc", "--cuda", "12.9", "--from", tmp_path / "files"
    )
    both = [archive("nvcc", cuda, platform) for cuda in ("12.8.1", "12.9.1")]
    write(tmp_path / "files", {each.name: each.data for each in both})
    cudastrap.install("nvcc", "--cuda", "12.9", "--from", tmp_path / "files")
    assert cudastrap.installed()["nvcc"] == "12.9.86"
    assert "coherence_unchecked" not in cudastrap.json("list")


def test_loose_archives_need_a_release_and_one_version_of_each(cudastrap, platform, tmp_path):
    older, newer = (archive("cublas", cuda, platform) for cuda in ("12.8.1", "12.9.1"))
    folder = write(tmp_path / "files", {older.name: older.data, newer.name: newer.data})
    assert "--cuda" in cudastrap.refuses("cublas", "--from", folder)
    assert "several versions" in cudastrap.refuses("cublas", "--cuda", "12", "--from", folder)
    cudastrap.install("cublas==12.8", "--cuda", "12", "--from", folder)
    assert cudastrap.json("list")["coherence_unchecked"]


def test_a_mixed_lock_is_downloaded_and_installed_without_a_network(cudastrap, index, tmp_path):
    cudastrap("lock", "nvcc", "cudart", "cublas", "--cuda", "12.8", "--output", "cuda.lock")
    cudastrap("download", "--locked", "cuda.lock", "--output", tmp_path / "files")
    index.log.clear()
    for number, way in enumerate((["--locked", "cuda.lock"], ["nvcc", "cudart", "cublas"])):
        cudastrap.install(*way, "--from", tmp_path / "files", "--no-cache", "--prefix", number)
    assert cudastrap.installed("--prefix", 0) == cudastrap.installed("--prefix", 1)
    assert not index.log


@pytest.mark.linux
@pytest.mark.parametrize(("major", "version"), [("12", "2.32.6"), ("13", "2.31.2")])
def test_nccl_has_a_list_for_each_cuda(cudastrap, index, major, version):
    """These are shaped as NVIDIA's are: only the label tells the major, and the product is not "nccl"."""
    labels = ["2.31.2-cuda12.9", "2.31.2-cuda13.3", "2.31.2-cuda13.4", "2.32.6-cuda12.9"]
    for label in labels:
        own, cuda = label.split("-cuda")
        file = dataclasses.replace(
            archive("nccl", cuda[:2], version=own, files={"include/label.h": label.encode()}), variant=cuda
        )
        entry = {
            "version": own,
            LINUX.name: {"relative_path": file.relative_path, "size": str(len(file.data))},
        }
        listed = {
            "release_label": label,
            "release_product": f"nccl-nccl-stable-cuda-{cuda[:2]}",
            "nccl": entry,
        }
        index.pages[f"/compute/nccl/redist/redistrib_{label}.json"] = Reply(200, json.dumps(listed).encode())
        index.pages[f"/compute/nccl/redist/{file.relative_path}"] = Reply(200, file.data)
    links = "".join(f"<a href='redistrib_{label}.json'>x</a>" for label in labels)
    index.pages["/compute/nccl/redist/"] = Reply(200, links.encode())
    cudastrap.install("nccl", "--static", "--cuda", major)
    expected = max(label for label in labels if label.startswith(f"{version}-cuda{major}"))
    assert (cudastrap.prefix / "include/label.h").read_text() == expected
    assert len(index.requested("/compute/nccl/redist/*.json")) == 1
    assert planned(cudastrap, "nccl==2.31.2", "--cuda", major, "--prefix", "older")["version"] == "2.31.2"

    cudastrap("lock", "nccl", "--static", "--cuda", major)
    assert "warning" not in cudastrap("download", "--locked", "cuda.lock", "--output", "mirror").stderr
    assert (cudastrap.cwd / f"mirror/nccl/redist/redistrib_{expected}.json").exists()


def tool_archive(name, cuda, platform):
    path = f"bin/{name}" + ".exe" * platform.windows
    return archive_of(name, cuda, cuda, platform.name, {path: b"#!/bin/sh\necho a stand-in\n"})


@pytest.mark.parametrize(
    ("word", "cuda"), [("toolkit", "12.9.1"), ("cuda-toolkit-13-0", "13.0.2"), ("toolkit==11.8", "11.8.0")]
)
def test_toolkit_is_what_the_release_has_less_its_debuggers(cudastrap, index, archives, platform, word, cuda):
    tools = [tool_archive(name, cuda, platform) for name in ("nvprune", "compute-sanitizer")]
    publish(index, archives | {cuda: archives[cuda] + tools})
    done = cudastrap.install(word)
    whole = {*RELEASES[cuda], "crt", "nvvm", "ptxas", "nvprune"} - ({"cufile"} if platform.windows else set())
    whole |= set() if cuda == "13.0.2" else {"nvptxcompiler"}
    assert set(cudastrap.installed()) == whole
    assert "leaving out npp" in done.stderr
    assert program(cudastrap, "nvcc").exists()

    cudastrap("remove", "curand")
    index.log.clear()
    cudastrap.install()
    assert set(cudastrap.installed()) == whole - {"curand"}
    assert not index.log
    cudastrap.install("compute-sanitizer")
    cudastrap("remove", "toolkit")
    assert set(cudastrap.installed()) == {"compute-sanitizer"}


@pytest.mark.linux
def test_toolkit_does_without_archives_only_where_it_can(cudastrap, index):
    publish(index, {})
    assert "nvcc" in cudastrap.refuses("toolkit", "--cuda", "12.9")
    assert "leaving out nvprune" in cudastrap("lock", "toolkit", "--cuda", "13").stderr
    cudastrap.install("--locked", "cuda.lock")
    assert set(cudastrap.installed()) == {*RELEASES["13.0.2"], "ptxas"}
    assert "leaving out" not in cudastrap("lock").stderr
    assert "cannot bundle" in cudastrap("bundle", "toolkit", "--output", "dist", status=1).stderr


@pytest.mark.linux
def test_static_leaves_alone_what_has_no_static_library(cudastrap):
    assert sources(cudastrap, "nvcc", "--static", "--cuda", "13")["nvvm"] == "wheel"


@pytest.mark.linux
def test_a_lock_counts_a_shared_download_once(cudastrap):
    def size(*names):
        printed = cudastrap(
            "lock",
            "nvcc",
            *names,
            "--cuda",
            "12.9",
            "--platform",
            LINUX.name,
            "--output",
            f"{len(names)}.lock",
        )
        return (printed.stdout + printed.stderr).split("components, ")[1].splitlines()[0]

    assert size("crt", "nvvm") == size()


@pytest.mark.linux
@pytest.mark.parametrize(("nccl", "warns"), [("2.28.9", True), ("2.30.3", False)])
def test_cutensor_warns_of_an_nccl_that_is_too_old_for_it(cudastrap, index, nccl, warns):
    index.add(component("cutensor", "13", version="2.9.0"), component("nccl", "13", version=nccl))
    done = cudastrap.install("cutensor", f"nccl=={nccl}", "--cuda", "13")
    assert ("needs nccl>=2.30" in done.stderr) == warns
    assert "warning" not in cudastrap.install().stderr
