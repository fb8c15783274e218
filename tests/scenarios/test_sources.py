"""Where wheels come from: indexes of every kind, pip's configuration, and folders."""

import sys
import threading
from pathlib import Path

import pytest
from support import Certificate, component, delay, redirect, release, snapshot, status
from support.installers import NVIDIA, tunnel_to
from support.locks import LOCK, lock
from support.parts import HEAVY_SIZE, fetched, sparse_wheel
from support.server import JSON_TYPE, Reply

CUBLAS = {"cublas": "12.9.1.4"}
NO_INDEX = {"CUDASTRAP_INDEX_URL": None}


@pytest.mark.parametrize("form", ["html", "json"])
@pytest.mark.parametrize("lacking", ["nothing", "metadata", "sizes", "ranges", "etags"])
def test_a_plainer_index_serves_as_well(cudastrap, index, form, lacking):
    index.form = form
    setattr(index, lacking, False)
    cudastrap.install("cublas")
    assert cudastrap.installed() == CUBLAS


@pytest.mark.parametrize("form", ["html", "json"])
def test_without_a_published_digest_ours_is_recorded(cudastrap, index, platform, form):
    index.form, index.hashes = form, False
    assert "digest" in cudastrap.install("cublas").stderr
    assert cudastrap.json("list")["components"][0]["sha256"] == component("cublas", "12.9.1", platform).sha256


def test_json_is_preferred_and_archives_are_not_recoded(cudastrap, index):
    cudastrap.install("cublas")
    assert all(request.headers["Accept"].startswith(JSON_TYPE) for request in index.requested("/simple/*"))
    assert {request.headers["Accept-Encoding"] for request in index.requested("*cublas*.whl")} <= {
        None,
        "identity",
    }


def test_links_are_resolved_against_where_a_redirect_led(cudastrap, index, serve):
    mirror = serve(index.take("nvidia_cublas*"))
    index.fault("/simple/nvidia-cublas-cu12/", redirect(f"{mirror.url}/nvidia-cublas-cu12/"))
    cudastrap.install("cublas")
    assert mirror.requested("*.whl")


def test_the_index_s_url_may_end_with_a_slash(cudastrap, index):
    cudastrap.install("cublas", "--index-url", index.url + "/")
    assert not index.requested("*//*")


def test_pages_are_fetched_concurrently(cudastrap, index):
    together = threading.Barrier(3, timeout=20)
    index.fault("/simple/nvidia-*", lambda _reply: together.wait(), times=3)
    cudastrap.install("--dry-run", "cublas", "curand", "nvjitlink")
    assert not together.broken


def test_fresh_pages_are_not_fetched_again(cudastrap, index):
    index.cache_control = "max-age=600, public"
    cudastrap.install("cublas")
    index.log.clear()
    cudastrap.install("cublas", "--prefix", "second")
    assert index.log == []


def test_stale_pages_are_revalidated(cudastrap, index, platform):
    index.cache_control = "max-age=0"
    cudastrap.install("--dry-run", "cublas")
    index.log.clear()
    cudastrap.install("--dry-run", "cublas")
    assert {request.status for request in index.requested("/simple/*")} == {304}

    index.add(*release("12.10.0", platform, versions={"cublas": "12.10.0.1", "nvrtc": "12.10.1"}))
    assert cudastrap.json("install", "--dry-run", "cublas")["cuda"] == "12.10.0"


def test_an_upgrade_looks_past_fresh_pages(cudastrap, index):
    index.cache_control = "max-age=600"
    later = index.take("cuda_toolkit-12.9.1*")
    cudastrap.install("cublas")
    index.add(*later)
    cudastrap.install("--upgrade")
    assert cudastrap.installed() == CUBLAS


def test_a_passing_server_error_is_retried(cudastrap, index):
    index.fault("/simple/cuda-toolkit/", status(503), times=1)
    index.fault("/simple/nvidia-cublas-cu12/", delay(0.1))
    cudastrap.install("cublas")
    assert cudastrap.installed() == CUBLAS


@pytest.mark.parametrize(
    ("body", "cause"), [(b'{"meta": {"api-version": "2.0"}, "files": []}', "2.0"), (b'{"files": [', "JSON")]
)
def test_a_page_that_cannot_be_understood_is_named(cudastrap, index, body, cause):
    index.pages["/simple/cuda-toolkit/"] = Reply(200, body, {"Content-Type": JSON_TYPE})
    error = cudastrap.refuses("cublas")
    assert cause in error
    assert "cuda-toolkit" in error


def test_credentials_reach_only_their_origin_and_are_kept_nowhere(cudastrap, index, serve):
    url = index.url.replace("//", "//ada:hunter2@")
    index.credentials = "ada:hunter2"
    results = [cudastrap.install("curand", "--verbose", "--index-url", url)]

    files = serve(index.wheels.values())
    index.file_base = f"{files.origin}/files/"
    results.append(cudastrap.install("cublas", "--json", "--verbose", "--index-url", url))

    assert {request.headers["Authorization"] for request in files.requested("*.whl")} == {None}
    assert not any("hunter2" in result.stdout + result.stderr for result in results)
    for folder in (cudastrap.prefix, cudastrap.cache):
        assert "hunter2" not in repr(snapshot(folder))


def test_an_index_is_chosen_by_option_then_variable_then_pip(cudastrap, index, serve):
    option, variable, pip_variable, pip_file = servers = [serve(index.wheels.values()) for _ in range(4)]
    configuration = cudastrap.home / "pip.conf"
    configuration.write_text(f"[global]\nindex-url = {pip_file.url}\n")
    cudastrap.env |= {"PIP_CONFIG_FILE": configuration, "PIP_INDEX_URL": pip_variable.url}
    cudastrap.env["CUDASTRAP_INDEX_URL"] = variable.url

    def asked(*arguments, unset=()):
        cudastrap.install("--dry-run", "cublas", *arguments, env=dict.fromkeys(unset))
        used = [server for server in servers if server.log]
        for server in used:
            server.log.clear()
        return used

    assert asked("--index-url", option.url) == [option]
    assert asked() == [variable]
    assert asked(unset=["CUDASTRAP_INDEX_URL"]) == [pip_variable]
    assert asked(unset=["CUDASTRAP_INDEX_URL", "PIP_INDEX_URL"]) == [pip_file]


@pytest.mark.linux
@pytest.mark.parametrize("path", [".config/pip/pip.conf", ".pip/pip.conf"])
@pytest.mark.parametrize(
    "text",
    [
        "[global]\nindex-url = {}\n",
        "\ufeff[global]\r\ntimeout = 5\r\nindex_url: {}\r\n",
        "[install]\nindex-url={}\n[global]\nindex-url = http://127.0.0.1:1/\n",
        "[global]\n# index-url = http://127.0.0.1:1/\nindex-url =\n    {}\nextra-index-url = http://127.0.0.1:1/\n",
    ],
    ids=["plain", "from-notepad", "install-section", "continued"],
)
def test_pip_s_configuration_is_read_as_users_write_it(cudastrap, index, path, text):
    (cudastrap.home / path).parent.mkdir(parents=True)
    (cudastrap.home / path).write_bytes(text.format(index.url).encode())
    cudastrap.install("cublas", env=NO_INDEX)
    assert cudastrap.installed() == CUBLAS


@pytest.fixture
def unconfigured(cudastrap):
    """An environment with no index named, and with only the folder `tools` in PATH."""
    (cudastrap.home / "tools").mkdir()
    return NO_INDEX | {"PATH": cudastrap.home / "tools", "PIP_CONFIG_FILE": "/dev/null"}


@pytest.fixture
def stand_in_pip(cudastrap, index, unconfigured):
    text = (
        f"  -i, --index-url <url>   Base URL of the Python Package Index (default\n      {index.url}). This"
    )
    for name in ("pip", "pip3"):
        (unconfigured["PATH"] / name).write_text(f"#!/bin/sh\necho '{text}'\n")
        (unconfigured["PATH"] / name).chmod(0o755)


@pytest.mark.linux
@pytest.mark.usefixtures("stand_in_pip")
def test_pip_s_default_is_used_when_nvidia_s_index_is_out_of_reach(cudastrap, index, unconfigured):
    result = cudastrap.install("cublas", env=unconfigured)
    assert index.log[0].method == "CONNECT"
    assert index.log[0].path.endswith(".nvidia.com:443")
    assert index.url in result.stderr
    assert cudastrap.installed() == CUBLAS


@pytest.fixture
def nvidia(cudastrap, serve, stock_wheels, tmp_path):
    """NVIDIA's index is played by a server on loopback."""
    certificate = Certificate(tmp_path / "nvidia", host=NVIDIA, kind="ec -pkeyopt ec_paramgen_curve:P-256")
    server = serve(stock_wheels, certificate)
    server.file_base, server.cache_control = "/files/", "no-cache, no-store"
    for project in {wheel.project for wheel in stock_wheels}:
        server.fault(f"/{project}/", redirect(f"/simple/{project}/"))
    with tunnel_to(server) as server.tunnel:
        cudastrap.env |= {"https_proxy": server.tunnel.url, "SSL_CERT_FILE": certificate.authority}
        yield server


@pytest.mark.linux
@pytest.mark.usefixtures("stand_in_pip")
@pytest.mark.parametrize("lost", ["cuda_toolkit", "nvidia_cublas"])
def test_pip_s_default_gives_a_project_that_nvidia_s_index_lacks(
    cudastrap, index, nvidia, unconfigured, lost
):
    nvidia.take(f"{lost}*")
    assert "NVIDIA's index lacks" in cudastrap.install("cublas", "curand", env=unconfigured).stderr
    assert cudastrap.installed().items() >= CUBLAS.items()
    assert index.requested("*.whl") == index.requested(f"/files/{lost}*") != []
    assert nvidia.requested("*curand*.whl")


@pytest.mark.linux
@pytest.mark.usefixtures("stand_in_pip")
def test_old_pages_of_nvidia_s_index_are_the_last_resort(cudastrap, index, nvidia, unconfigured):
    cudastrap.install("cublas", "--prefix=first", env=unconfigured)
    cudastrap.install("curand", "--dry-run", env=unconfigured)
    assert not index.log
    nvidia.tunnel.port = None
    cudastrap.install("curand", "--prefix=second", env=unconfigured)
    assert index.requested("*curand*.whl")
    index.close()
    assert "in the cache" in cudastrap.install("cublas", env=unconfigured).stderr
    assert cudastrap.installed() == CUBLAS


@pytest.mark.linux
@pytest.mark.usefixtures("stand_in_pip")
def test_pip_s_default_does_not_stand_in_for_a_private_index_that_fails(
    cudastrap, index, serve, unconfigured
):
    private = serve()
    private.fault("*", status(401))
    assert private.origin in cudastrap.refuses("cublas", env=unconfigured | {"UV_INDEX": private.url})
    assert not index.log


@pytest.mark.linux
@pytest.mark.parametrize(("path", "code"), [("/simple/*", 404), ("/files/*", 404), ("/files/*", 403)])
def test_a_lock_from_nvidia_s_index_serves_where_pip_s_mirror_fails(
    cudastrap, index, nvidia, unconfigured, platform, path, code
):
    wheel = sparse_wheel(platform)
    for server in (index, nvidia):
        server.add(wheel)
    lock(cudastrap, "cusolver", "--cuda=12.9", "--cache-dir=vendor", env=unconfigured)
    nvidia.log.clear()
    index.fault(f"{path}cusolver*", status(code))
    index.credentials = "ada:hunter2"
    mirror = index.url.replace("//", "//ada:hunter2@")

    cudastrap.refuses("--locked", LOCK, "--index-url", mirror, env=unconfigured)
    env = unconfigured | {"PIP_INDEX_URL": mirror}
    cudastrap.refuses("--locked", LOCK, env=env | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"{mirror}/x/"})
    assert not nvidia.log

    log = cudastrap.install("--locked", LOCK, env=env).stderr
    assert "using its recorded address" in log
    assert "hunter2" not in log
    assert 0 < fetched(nvidia, wheel) < HEAVY_SIZE / 10
    cudastrap("download", "--output=files", env=env)
    assert (cudastrap.cwd / "files" / wheel.name).read_bytes() == wheel.data
    assert {(request.path, request.headers["Authorization"]) for request in nvidia.log} == {
        (f"/files/{wheel.name}", None)
    }


@pytest.mark.linux
def test_with_no_pip_uv_tells_where_pypi_is(cudastrap, index, unconfigured):
    (unconfigured["PATH"] / "uv").symlink_to(Path(sys.executable).with_name("uv"))
    log = cudastrap.install("cublas", env=unconfigured, status=1).stderr
    assert "using pip's default, https://" in log
    assert len({request.path for request in index.log if request.method == "CONNECT"}) == 2


@pytest.mark.linux
def test_with_no_pip_either_the_user_is_told_to_name_an_index(cudastrap, unconfigured):
    assert "--index-url" in cudastrap.refuses("cublas", env=unconfigured)


@pytest.mark.linux
@pytest.mark.usefixtures("stand_in_pip")
def test_a_named_index_is_never_replaced(cudastrap, index, serve, unconfigured):
    gone = serve()
    gone.close()
    assert gone.origin in cudastrap.refuses("cublas", "--index-url", gone.url, env=unconfigured)
    assert index.log == []


@pytest.fixture
def folder(cudastrap, platform):
    """A folder that holds CUDA 12.8.1."""
    folder = cudastrap.home / "wheels 100% #1 é"
    for wheel in release("12.8.1", platform):
        wheel.save(folder)
    (folder / "notes.txt").write_text("not a wheel")
    return folder


def test_a_folder_is_used_with_no_network(cudastrap, index, folder, platform):
    cudastrap.install("cublas", "--from", folder)
    listed = cudastrap.json("list")
    assert listed["cuda"] == "12.8.1"
    assert listed["components"][0]["sha256"] == component("cublas", "12.8.1", platform).sha256
    assert index.log == []


def test_a_folder_without_the_release_s_metadata_is_unchecked(cudastrap, folder):
    next(folder.glob("cuda_toolkit*")).unlink()
    assert "--cuda" in cudastrap.refuses("cublas", "--from", folder, status=None)
    assert "not checked" in cudastrap.install("cublas", "--from", folder, "--cuda", "12.8").stderr
    assert cudastrap.installed() == {"cublas": "12.8.4.1"}


def test_such_a_folder_may_hold_only_one_version_of_each(cudastrap, folder, platform):
    next(folder.glob("cuda_toolkit*")).unlink()
    component("curand", "12.9.1", platform).save(folder)
    assert "curand" in cudastrap.refuses("curand", "--from", folder, "--cuda", "12")


def test_a_file_replaced_in_a_folder_is_read_again(cudastrap, folder, platform):
    cudastrap.install("cublas", "--from", folder, "--prefix", "first")
    component("cublas", "12.8.1", platform, files={"include/new.h": b"new"}).save(folder)
    cudastrap.install("cublas", "--from", folder)
    assert (cudastrap.prefix / "include/new.h").read_text() == "new"


def test_what_a_folder_lacks_is_named(cudastrap, folder):
    assert "cudnn" in cudastrap.refuses("cudnn", "--from", folder)
    assert "nowhere" in cudastrap.refuses("cublas", "--from", "nowhere")


@pytest.mark.parametrize("body", [b"", b"<html><a href='/login'>Sign in</a></html>"])
def test_a_sign_in_page_does_not_pass_for_a_project_with_no_wheels(cudastrap, index, body):
    index.pages["/simple/nvidia-cuda-cccl-cu12/"] = Reply(200, body, {"Content-Type": "text/html"})
    assert "sign in" in cudastrap.refuses("cudart")
