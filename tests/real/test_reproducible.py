"""Locks and `download` folders with NVIDIA's wheels, real index servers, and the action's own build."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support import LINUX, ROOT, WINDOWS, Cudastrap, wait_until
from support.action import Job
from support.locks import BOTH, LOCK, lock, pins, plan_of

import real_wheels
from nginx_index import SYSTEM_PATH

NAMES = ["cudart", "nvrtc", "curand"]
STATIC_SITE = """
daemon off; pid nginx.pid; {user}
events {{}}
http {{
    access_log requests.log; types {{ text/html html; }} default_type application/octet-stream;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{ listen 127.0.0.1:{port}; location /cuda/ {{ alias {folder}/; }} }}
}}
"""


def wheels_of(cuda, platform=LINUX):
    return real_wheels.release(cuda, [*NAMES, "cccl", "crt"], platform.name)


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(port, *command):
    def answers():
        assert server.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(list(map(str, command)), env={"PATH": SYSTEM_PATH}) as server:
        try:
            wait_until(answers)
            yield
        finally:
            server.terminate()


def archives_of(plan):
    """Its components, however much of each was fetched."""
    return [entry | {"parts": None, "in_parts": None} for entry in plan["components"]]


def assert_loads(report):
    libraries = report["verification"]["libraries"]
    assert {row["component"] for row in libraries} == set(NAMES)
    assert {row["load"] for row in libraries} == {"passed"}


@pytest.fixture
def downloaded(user, index):
    index.add(*wheels_of("13.0.2"))
    lock(user, *NAMES, "--cuda=13")
    user("download", "--locked", LOCK, "--output=files")
    shutil.rmtree(user.cache)
    return user.cwd / "files"


@pytest.mark.linux
def test_the_offline_route_works_in_a_namespace_with_no_network(user, downloaded):
    def cut_off(*arguments, status=0):
        same_user = [f"--map-user={user.cwd.stat().st_uid}", f"--map-group={user.cwd.stat().st_gid}"]
        return user.execute(["unshare", "--net", *same_user, *user.command(*arguments)], status=status)

    install = ["install", "--json", "--locked", LOCK]
    assert "cannot get" in cut_off(*install, status=1).stderr
    assert all(name in cut_off(*install, "--offline", status=1).stderr for name in NAMES)
    assert_loads(json.loads(cut_off(*install, "--from=files").stdout))
    shutil.rmtree(downloaded)
    assert_loads(json.loads(cut_off(*install, "--offline", "--prefix=second").stdout))
    assert user.installed() == user.installed("--prefix=second") == pins(user)


@pytest.mark.linux
def test_nginx_over_a_download_folder_is_an_index(user, downloaded, port, tmp_path):
    config = STATIC_SITE.format(user="" if os.geteuid() else "user root;", port=port, folder=downloaded)
    (tmp_path / "nginx.conf").write_text(config)
    options = ["--no-cache", "--index-url", f"http://127.0.0.1:{port}/cuda/"]
    with listening(port, "nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"):
        assert_loads(user.json("install", "--locked", LOCK, *options))
        assert_loads(user.json("install", *NAMES, "--prefix=unlocked", *options))
    assert user.installed() == user.installed("--prefix=unlocked") == pins(user)
    assert all(wheel.name in (tmp_path / "requests.log").read_text() for wheel in downloaded.glob("*.whl"))


@pytest.mark.linux
def test_pypiserver_serves_a_lock_and_an_install(user, port, tmp_path):
    (tmp_path / "packages").mkdir()
    for wheel in wheels_of("13.0.2"):
        (tmp_path / "packages" / wheel.name).symlink_to(wheel)
    user.env["CUDASTRAP_INDEX_URL"] = f"http://127.0.0.1:{port}/simple"
    options = ["--host=127.0.0.1", f"--port={port}", "--disable-fallback", tmp_path / "packages"]
    with listening(port, sys.executable, "-m", "pypiserver", "run", *options):
        assert_loads(user.json("install", *NAMES, "--prefix=unlocked", "--no-cache"))
        lock(user, *NAMES, "--cuda=13")
        assert_loads(user.json("install", "--locked", LOCK, "--no-cache"))
    assert archives_of(user.json("list", "--prefix=unlocked")) == archives_of(plan_of(user))


@pytest.mark.windows
def test_one_lock_from_linux_installs_the_same_set_there_and_under_wine(cudastrap, index, tmp_path):
    (tmp_path / "linux").mkdir()
    linux = Cudastrap(ROOT / "build/linux-x86_64/cudastrap", LINUX, tmp_path / "linux", index)
    index.add(*wheels_of("13.0.2", LINUX), *wheels_of("13.0.2", WINDOWS))
    lock(linux, *NAMES, "--cuda=13", "--platform", BOTH)
    (cudastrap.cwd / LOCK).write_text((linux.cwd / LOCK).read_text(), newline="\r\n")  # as git checks it out
    locked = pins(linux)

    def install_on_both(prefix):
        for machine in (linux, cudastrap):
            report = machine.json("install", "--locked", LOCK, "--no-cache", "--prefix", prefix)
            assert_loads(report)
            assert archives_of(report) == archives_of(plan_of(machine))
            assert machine.installed("--prefix", prefix) == locked

    install_on_both("before")
    index.add(*wheels_of("13.5.1", LINUX), *wheels_of("13.5.1", WINDOWS))
    install_on_both("after")
    lock(linux, "--upgrade")
    assert plan_of(linux)["cuda"] == "13.5.1"


@pytest.mark.linux
def test_the_action_builds_cudastrap_when_there_is_none(cudastrap, index, monkeypatch):
    monkeypatch.setattr("support.program.TIMEOUT", 900)
    index.add(*wheels_of("13.0.2"))
    lock(cudastrap, *NAMES, "--cuda=13")
    job = Job(cudastrap)
    job.env |= {"LD_AUDIT": None, "LDFLAGS": "-lof-the-job"}
    assert job.use_action(verify="none")["prefix"]
    assert "curand" in job.run("cudastrap list").stdout
