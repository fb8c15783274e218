"""Writing a lock file, and writing it again."""

import io
import json
import shutil
import zipfile

import pytest
from support import LINUX, RELEASES, WINDOWS, Library, component, give_driver, release, stock
from support.locks import BOTH, LOCK, lock, pins, plan_of, read_lock

NEWER = RELEASES["12.9.1"] | {"cublas": "12.9.2.10"}


@pytest.fixture
def both(index):
    index.add(*stock(LINUX), *stock(WINDOWS))


def publish_newer(index, *platforms):
    for platform in platforms:
        index.add(*release("12.9.2", platform, versions=NEWER))
        index.add(component("cudnn", "12", platform, version="9.20.0.1"))


@pytest.mark.parametrize("form", ["json", "html", "html without digests"])
def test_a_lock_holds_the_request_and_exact_archives(cudastrap, index, platform, form):
    index.form, index.hashes = form.split()[0], "without" not in form
    result = lock(cudastrap, "cusparse", "cublas", "--cuda", "12.8", "--gpu", "8.6")
    assert read_lock(cudastrap)["format"] == 2
    assert read_lock(cudastrap)["request"] == {
        "components": ["cublas", "cusparse"],
        "cuda": "12.8",
        "gpu": "8.6",
    }
    assert list(pins(cudastrap)) == ["cublas", "cusparse", "nvjitlink"]
    for entry in plan_of(cudastrap)["components"]:
        wheel = index.wheels[entry["url"]]
        assert (entry["sha256"], entry["size"]) == (wheel.sha256, len(wheel.data))
        assert f"+ {entry['name']} {wheel.version}" in result.stdout
    assert f"{platform.name}: CUDA 12.8.1, 3 components" in result.stdout
    assert [path.name for path in cudastrap.cwd.iterdir()] == [LOCK]
    fetched = [
        request for request in index.requested("/files/nvidia*") if request.headers["Range"] != "bytes=0-0"
    ]
    assert bool(fetched) == (not index.hashes)


def test_the_order_of_the_arguments_does_not_show(cudastrap, both):
    first = lock(cudastrap, "cudnn", "cufft", "--cuda=12", "--platform", BOTH, "--json").stdout
    assert first == (cudastrap.cwd / LOCK).read_text()
    assert b"\r" not in (cudastrap.cwd / LOCK).read_bytes()
    (cudastrap.cwd / LOCK).write_text("")
    lock(cudastrap, "--platform=windows-x86_64,linux-x86_64", "cufft", "cudnn", "cufft", "--cuda=12")
    assert first == (cudastrap.cwd / LOCK).read_text()


def test_a_lock_holds_no_secret(cudastrap, index):
    index.credentials = "me:hunter2"
    url = index.url.replace("://", "://me:hunter2@")
    lock(cudastrap, "cublas", "--cuda=12", "--index-url", url, "--keep-addresses")
    assert "hunter2" not in (cudastrap.cwd / LOCK).read_text()
    assert "401" in cudastrap.refuses("--locked", LOCK)
    index.log.clear()
    cudastrap.install("--locked", LOCK, "--index-url", url)
    assert not index.requested("/simple/*")


def test_this_machine_is_not_consulted(cudastrap):
    give_driver(cudastrap, ["6.1"], "535.104.05", "12.2")
    assert "--cuda" in lock(cudastrap, "cublas", status=2).stderr
    lock(cudastrap, "cublas", "--cuda=13")
    assert plan_of(cudastrap)["cuda"] == "13.0.2"


def test_locking_again_keeps_the_pins_until_upgrade(cudastrap, index, platform):
    lock(cudastrap, "cudnn", "--cuda=12")
    path = cudastrap.cwd / LOCK
    path.write_bytes(saved := path.read_bytes().replace(b"\n", b"\r\n"))
    publish_newer(index, platform)
    index.log.clear()
    assert "up to date" in lock(cudastrap).stdout
    assert "up to date" in lock(cudastrap, "cudnn", "--cuda=12").stdout
    assert path.read_bytes() == saved
    assert not index.log

    result = lock(cudastrap, "--upgrade")
    assert plan_of(cudastrap)["cuda"] == "12.9.2"
    assert (pins(cudastrap)["cublas"], pins(cudastrap)["cudnn"]) == ("12.9.2.10", "9.20.0.1")
    assert "- cudnn 9.19.0.56" in result.stdout


def test_components_come_and_go_within_the_locked_release(cudastrap, index, platform):
    lock(cudastrap, "cusparse", "--cuda=12")
    publish_newer(index, platform)
    assert "- nvjitlink" in lock(cudastrap, "cublas").stdout
    assert pins(cudastrap) == {"cublas": "12.9.1.4"}


@pytest.mark.parametrize(("cuda", "moved"), [("12.8", "12.8.1"), ("13", "13.0.2")])
def test_another_cuda_moves_the_lock(cudastrap, cuda, moved):
    lock(cudastrap, "cublas", "--cuda=12.9")
    lock(cudastrap, "--cuda", cuda)
    assert pins(cudastrap) == {"cublas": RELEASES[moved]["cublas"]}


def test_pins_that_do_not_suit_a_new_target_need_upgrade(cudastrap):
    lock(cudastrap, "cudnn", "--driver=590")
    before = read_lock(cudastrap)
    assert before["plans"][0]["cuda"] == "13.0.2"
    message = lock(cudastrap, "--gpu=6.1", status=1).stderr
    assert "6.1" in message
    assert "--upgrade" in message
    assert read_lock(cudastrap) == before
    lock(cudastrap, "--gpu=6.1", "--upgrade")
    assert (plan_of(cudastrap)["cuda"], pins(cudastrap)["cudnn"]) == ("12.9.1", "9.10.2.21")


def test_a_newer_driver_keeps_the_release_and_names_upgrade(cudastrap):
    lock(cudastrap, "nvrtc", "--driver=550")
    assert "keeping CUDA 12.4.1; --upgrade would move" in lock(cudastrap, "--driver=570").stderr
    assert plan_of(cudastrap)["cuda"] == "12.4.1"
    assert "--upgrade" not in lock(cudastrap).stderr
    assert "--upgrade" not in lock(cudastrap, "--driver=575", "--upgrade").stderr
    assert plan_of(cudastrap)["cuda"] == "12.9.1"


def test_a_prefix_can_be_written_down(cudastrap, index, platform):
    cudastrap.install("cublas", "libnvrtc.alt.so.12", "--cuda=12.8")
    installed = cudastrap.json("list")["components"]
    lock(cudastrap)
    assert plan_of(cudastrap)["components"] == installed
    assert "up to date" in lock(cudastrap).stdout
    assert "nothing to do" in cudastrap.install("--locked", LOCK).stdout
    assert "up to date" in lock(cudastrap, "--upgrade").stdout  # within the prefix's --cuda 12.8
    lock(cudastrap, "--upgrade", "--cuda=12")
    assert plan_of(cudastrap)["cuda"] == "12.9.1"


def test_a_prefix_that_is_named_but_not_made_yet_is_no_obstacle(cudastrap):
    lock(cudastrap, "cublas", "--cuda=12", env={"CUDASTRAP_PREFIX": "later"})
    assert list(pins(cudastrap)) == ["cublas"]


def test_a_component_is_left_out_where_it_does_not_exist(cudastrap, both):
    result = lock(cudastrap, "nccl", "cublas", "--cuda=12", "--platform", BOTH)
    assert result.stderr.count("windows-x86_64: leaving out nccl") == 1
    assert (list(pins(cudastrap, LINUX)), list(pins(cudastrap, WINDOWS))) == (["cublas", "nccl"], ["cublas"])
    assert "windows-x86_64" in lock(cudastrap, "nccl", status=1).stderr


def test_platforms_get_the_newest_versions_that_all_have(cudastrap, index, both):
    publish_newer(index, LINUX)
    lock(cudastrap, "cudnn", "--cuda=12", "--platform", BOTH)
    assert pins(cudastrap, LINUX) == pins(cudastrap, WINDOWS)
    assert (plan_of(cudastrap, LINUX)["cuda"], pins(cudastrap, LINUX)["cudnn"]) == ("12.9.1", "9.19.0.56")
    assert "up to date" in lock(cudastrap).stdout


@pytest.mark.parametrize("request_", ["--cuda=12", "--driver=570"])
def test_an_added_platform_follows_the_pins(cudastrap, index, both, request_):
    lock(cudastrap, "cudnn", request_, "--platform", WINDOWS.name)
    before = plan_of(cudastrap, WINDOWS)
    publish_newer(index, LINUX, WINDOWS)
    lock(cudastrap, "--platform", BOTH)
    assert plan_of(cudastrap, WINDOWS) == before
    assert pins(cudastrap, LINUX) == pins(cudastrap, WINDOWS)
    assert "windows-x86_64: dropped" in lock(cudastrap, "--platform", LINUX.name).stdout


def test_aligning_one_library_does_not_move_another(cudastrap, index, both):
    lock(cudastrap, "nccl", "cublas", "--cuda=12", "--platform", BOTH)
    publish_newer(index, LINUX)
    index.add(component("nccl", "12", LINUX, version="2.29.1"))
    lock(cudastrap, "nccl", "cudnn")
    assert (pins(cudastrap, LINUX)["nccl"], pins(cudastrap, LINUX)["cudnn"]) == ("2.28.9", "9.19.0.56")


def test_platforms_with_no_version_in_common_keep_their_own(cudastrap, index, both):
    index.take("*cudnn_cu12-9.19*win*")
    index.take("*cudnn_cu12-9.10*linux*")
    result = lock(cudastrap, "cudnn", "--cuda=12", "--platform", BOTH)
    assert "warning: linux-x86_64: keeping cudnn 9.19.0.56" in result.stderr
    assert pins(cudastrap, WINDOWS)["cudnn"] == "9.10.2.21"


def test_what_is_not_a_lock_is_never_overwritten(cudastrap):
    (cudastrap.cwd / LOCK).write_text(mine := json.dumps({"format": 1, "mine": True}))
    assert "not a lock file" in lock(cudastrap, "--cuda=12", status=1).stderr
    assert (cudastrap.cwd / LOCK).read_text() == mine
    assert "not a file" in cudastrap("lock", "--cuda=12", "--output=.", status=2).stderr


def test_the_file_needs_no_naming(cudastrap):
    cudastrap("lock", "cublas", "--cuda=12")
    cudastrap("download", "--output=files")
    cudastrap.install("--locked=cuda.lock", "--from=files", "--no-cache")
    assert cudastrap.installed().keys() == {"cublas"}


@pytest.mark.linux
def test_an_application_is_saved_as_what_it_came_to(cudastrap, index, platform):
    site = cudastrap.cwd / "venv/lib/python3.12/site-packages"
    for wheel in [component("cublas", "12.8.1", platform), component("cudart", "12.8.1", platform)]:
        zipfile.ZipFile(io.BytesIO(wheel.data)).extractall(site)
    (cudastrap.cwd / "venv/pyvenv.cfg").write_text("home = /usr/bin\n")
    links = tuple(map(Library, ["libcublas.so.12", "libcudart.so.12", "libcusolver.so.11"]))
    shutil.copy(Library("libapp.so", "", links).build(platform), site)

    lock(cudastrap, "--for=venv")
    [needs] = read_lock(cudastrap)["request"]["applications"]
    assert (needs["components"], needs["cuda"], needs["releases"]) == (["libcusolver.so.11"], 12, "==12.8.*")
    assert "venv" not in (cudastrap.cwd / LOCK).read_text()
    cudastrap.install("--for=venv", "--prefix=direct")
    cudastrap.install("--locked", LOCK)
    assert cudastrap.installed() == cudastrap.installed("--prefix=direct")
    assert "cublas" not in cudastrap.installed()
    for again in [["--for=venv"], [], ["--upgrade"]]:
        assert "up to date" in lock(cudastrap, *again).stdout

    (site / "libapp.so").unlink()
    shutil.copy(Library("libapp.so", "", links[:1]).build(platform), site)
    assert "nothing to lock" in lock(cudastrap, "--for=venv", status=1).stderr
