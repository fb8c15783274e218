"""Closed streams, pipes where files belong, paths that are not UTF-8, and the limits of ulimit."""

import json
import os
import re
import signal
import tempfile
from pathlib import Path

import pytest
from support import component, litter, noise, same_files, wait_until
from support.applications import site_packages

pytestmark = [pytest.mark.linux, pytest.mark.native]

NAMES = ["cublas", "curand", "cufft", "nvrtc", "cudart", "nvjitlink"]


def in_shell(cudastrap, script, *arguments, **options):
    """Runs the script with cudastrap and the arguments as "$@"."""
    return cudastrap.execute(["bash", "-c", script, "bash", *cudastrap.command(*arguments)], **options)


@pytest.mark.parametrize("closing", ["<&- >&- 2>&-", ">&- 2>&-", "<&- >&-", "2>&-"])
def test_closed_streams_lead_into_no_file(cudastrap, closing):
    cudastrap.install(*NAMES, "--prefix=model", "--no-cache")
    for command in [["install", "--progress=json", *NAMES], ["verify"], ["list"], ["lock"]]:
        in_shell(cudastrap, f'exec "$@" {closing}', *command)
    assert same_files(cudastrap.prefix, cudastrap.cwd / "model")
    locks = [*cudastrap.cache.glob("*/locks/*"), cudastrap.prefix / ".cudastrap.lock"]
    assert {path.stat().st_size for path in locks} == {0}


def test_the_program_that_is_run_finds_them_closed(cudastrap):
    cudastrap.install("cudart")
    probe = "for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && exit 9; done; exit 7"
    in_shell(cudastrap, 'exec "$@" <&- >&- 2>&-', "run", "--", "sh", "-c", probe, status=7)


def test_a_broken_socket_does_not_end_an_install(cudastrap, index):
    started = []

    def break_pipe(reply):
        wait_until(lambda: started)
        started[0].send_signal(signal.SIGPIPE)

    index.fault("*curand*.whl", break_pipe, times=1)
    started.append(cudastrap.start("install", "curand", "--verify=none"))
    cudastrap.finish(started[0])
    assert cudastrap.installed().keys() == {"curand"}


def test_a_reader_that_has_gone_ends_it_quietly(cudastrap):
    reader, writer = os.pipe()
    os.close(reader)
    result = cudastrap("--help", stdout=writer, status=-signal.SIGPIPE)
    os.close(writer)
    assert not result.stderr


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("cuda.lock", ["install", "--locked", "cuda.lock"]),
        (".cuda/cudastrap.json", ["list"]),
        ("manifests/cuda-12.json", ["install", "--manifests", "manifests"]),
        (".venv/lib/python3/site-packages/a-1.dist-info/METADATA", ["install", "--for", ".venv"]),
    ],
)
def test_a_fifo_is_named_and_not_waited_for(cudastrap, name, arguments):
    site_packages(cudastrap.cwd / ".venv")
    (cudastrap.cwd / name).parent.mkdir(exist_ok=True)
    os.mkfifo(cudastrap.cwd / name)
    message = in_shell(cudastrap, 'exec timeout 10 "$@"', *arguments, status=1).stderr
    assert f"{name}': it is a pipe" in message


def test_json_is_utf8_under_a_latin1_path(cudastrap):
    folder = cudastrap.cwd / os.fsdecode("é日😀".encode() + b"caf\xe9 \xed\xa0\x80 \xc0\xaf")
    folder.mkdir()
    for command in [["install", "cudart", "--progress=json"], ["verify"]]:
        result = cudastrap(*command, "--json", cwd=folder, errors="strict")
        assert json.dumps(str(folder / ".cuda"))[:-1] in json.dumps(json.loads(result.stdout))


@pytest.fixture
def large(index):
    """Wheels that are fetched in ranges, by several lanes at once."""
    content = noise(12_000_000)
    for name in NAMES[:4]:
        index.add(component(name, "12.9.1", files={f"include/{name}_large.h": content}))


def skip_if_sanitized(cudastrap):
    if re.search(rb"__[at]san_init", cudastrap.executable.read_bytes()):
        pytest.skip("a sanitizer reserves terabytes of addresses")


@pytest.mark.usefixtures("large")
def test_an_install_fits_in_200_mb_of_addresses(cudastrap):
    skip_if_sanitized(cudastrap)
    in_shell(cudastrap, 'ulimit -v 200000; exec "$@"', "install", *NAMES, "--verify=none")
    assert cudastrap.installed().keys() >= set(NAMES)


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("limit", ["-n 16", "-n 32", "-u 5", "-v 80000"])
def test_a_limit_is_met_or_named(cudastrap, limit):
    if limit.startswith("-v"):
        skip_if_sanitized(cudastrap)
    command = ["bash", "-c", f'ulimit {limit}; exec "$@"', "bash"]
    if limit.startswith("-u") and os.geteuid() == 0:  # root is not held to it
        stranger = ["setpriv", "--ruid=54322", "--bounding-set=-sys_resource,-sys_admin"]
        command = [*stranger, "bash", "-p", *command[1:]]
    with tempfile.TemporaryDirectory(prefix="cudastrap-limit-") as folder:  # where that user can reach
        os.chmod(folder, 0o777)
        prefix = f"--prefix={folder}/cuda"
        install = cudastrap.command("install", *NAMES, prefix, "--verify=none")
        result = cudastrap.execute([*command, *install], status=None)
        if result.returncode:
            assert result.returncode == 1
            assert f"'ulimit {limit.split()[0]}'" in result.stderr
            cudastrap.install(*NAMES, prefix)
        assert cudastrap.installed(prefix).keys() >= set(NAMES)
        assert not litter(cudastrap.cache, Path(folder))
