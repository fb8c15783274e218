"""What only Windows asks of us: its way of starting programs, its paths, and files that are in use."""

import json
import os
import shutil
import signal
import stat
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support import ROOT, WINDOWS, Library, compile_c, component, snapshot

pytestmark = pytest.mark.windows
CUDART = "cudart64_12.dll"


@pytest.fixture(autouse=True)
def probe(cudastrap):
    """Makes a prefix, and puts probe.exe in a folder on PATH."""
    cudastrap.install("cudart", "--cuda", "12.8")
    tools = cudastrap.home / "my tools (x86) & more"
    tools.mkdir()
    cudastrap.env["PATH"] = tools
    source = (ROOT / "tests/support/windows/probe.c").read_text()
    return Path(shutil.copy(compile_c("probe.exe", source, "-municode", platform=WINDOWS), tools))


@contextmanager
def staying(cudastrap, command, **options):
    process = cudastrap.spawn(command, stdin=subprocess.PIPE, **options)
    with process:
        assert process.stdout.readline() == "ready\n"
        yield process


def holding(cudastrap, probe, how, path):
    return staying(cudastrap, [*cudastrap.runner, probe, how, cudastrap.native(path)])


def batch_file(probe, name):
    (probe.parent / name).write_bytes(b"@echo off\r\nprobe.exe echo %*\r\nexit /b 5\r\n")


def test_arguments_reach_a_program_unchanged(cudastrap):
    arguments = ["", "a b", 'say "hi"', "C:\\my folder\\", '\\\\"', "Zoë 日本", "%PATH%", "a&b", "*"]
    assert cudastrap("run", "--", "probe", "echo", *arguments).stdout.splitlines() == arguments


@pytest.mark.parametrize("status", ["0", "12c", "c0000005"])
def test_the_whole_exit_code_is_passed_on(cudastrap, probe, status):
    line = f'"{cudastrap.native(cudastrap.executable)}" run -- probe exit {status}'
    assert cudastrap.execute([*cudastrap.runner, probe, "status", line]).stdout.strip() == status


def test_a_bare_name_is_found_in_the_childs_path_and_never_the_current_folder(cudastrap, probe):
    def started(name):
        return cudastrap.local(cudastrap("run", "--", name, "self").stdout.strip())

    cudastrap.env["PATH"] = f".;;{cudastrap.native(probe.parent)}"
    shutil.copy(probe, cudastrap.cwd)
    assert started("probe") == started("probe.exe") == probe
    assert started("./probe") == cudastrap.cwd / "probe.exe"
    shutil.copy(probe, cudastrap.prefix / "bin")
    assert started("probe") == cudastrap.prefix / "bin/probe.exe"

    shutil.copy(probe, cudastrap.cwd / "local.exe")
    result = cudastrap("run", "--", "local", "self", status=None)
    assert result.returncode != 0
    assert "no such program" in result.stderr


@pytest.mark.parametrize("name", ["tool.bat", "tool.CMD"])
def test_a_batch_file_gets_its_arguments_as_text(cudastrap, probe, name):
    batch_file(probe, name)
    arguments = ["plain", "a b", "a&echo.>made", "x|y", "(z)", "", "!PATH!", "a,b;c=d", "C:\\my folder\\"]
    assert cudastrap("run", "--", "tool", "first", *arguments, status=5).stdout.splitlines()[1:] == arguments
    assert not (cudastrap.cwd / "made").exists()


@pytest.mark.parametrize("name", ["tool", "tool.bat. "])
@pytest.mark.parametrize("argument", ['"&echo.>made', "%PATH%", "a\nb"])
def test_what_cmd_would_not_keep_as_text_is_refused(cudastrap, probe, name, argument):
    batch_file(probe, "tool.bat")
    result = cudastrap("run", "--", name, argument, status=None)
    assert result.returncode not in (0, 5)
    assert "batch file" in result.stderr
    assert result.stdout == ""


def test_ctrl_c_is_left_to_the_child(cudastrap):
    with staying(
        cudastrap, cudastrap.command("run", "--", "probe", "stay"), start_new_session=True
    ) as process:
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 42
        assert process.stdout.readline() == "tidied up\n"


def test_killing_cudastrap_ends_the_child(cudastrap):
    with staying(cudastrap, cudastrap.command("run", "--", "probe", "stay")) as process:
        process.kill()
        assert process.stdout.read() == ""  # the end of the pipe, while the child's input is still open


def test_output_has_no_carriage_returns(cudastrap):
    process = cudastrap.start("list", "--json", encoding=None, errors=None)
    output, _ = process.communicate()
    assert b"\n" in output
    assert b"\r" not in output


def test_a_deep_prefix_and_cache_with_any_letters_work(cudastrap):
    deep = cudastrap.home.joinpath(*["Zoë 日本 & (x86) " + "x" * 40] * 5)
    places = ["--prefix", deep / "prefix", "--cache-dir", deep / "cache"]
    cudastrap.install("cudart", "--cuda", "12.8", *places)
    assert (deep / "prefix/bin" / CUDART).read_bytes() == (cudastrap.prefix / "bin" / CUDART).read_bytes()
    assert not any(path.is_symlink() for path in deep.rglob("*"))
    cudastrap("remove", "cudart", "--prefix", deep / "prefix")
    assert not (deep / "prefix/bin" / CUDART).exists()


def test_the_default_cache_is_in_local_application_data(cudastrap):
    folder = cudastrap("cache", "dir", env={"CUDASTRAP_CACHE_DIR": None}).stdout.strip()
    assert cudastrap.local(folder) == cudastrap.env["LOCALAPPDATA"] / "cudastrap"


def test_an_update_outwaits_a_scanner(cudastrap, probe):
    with holding(cudastrap, probe, "scan", cudastrap.prefix / "bin" / CUDART):
        update = cudastrap.start("install", "--verify", "none", "cudart", "--cuda", "12.9")
        time.sleep(1)
    cudastrap.finish(update)
    assert cudastrap.installed()["cudart"].startswith("12.9")


def test_a_scanner_in_the_cache_costs_no_second_download(cudastrap, probe, index):
    """Wine renames a folder that holds an open file, so the scanner holds the folder itself."""
    wheel, held = "/files/nvidia_curand*.whl", []
    with ExitStack() as scanners:

        def scan(_reply):
            for folder in {*cudastrap.cache.glob("*/staging/*")} - {*held}:
                held.append(folder)
                scanners.enter_context(holding(cudastrap, probe, "scan", folder))

        index.fault(wheel, scan)
        cudastrap.install("curand")
        (folder,) = held
        assert folder.is_dir()
    index.log.clear()
    cudastrap.install("curand", "--cuda", "12.8", "--prefix", "other")
    assert not index.requested(wheel)
    cudastrap("verify", "--level=none")


def leftovers(folder):
    return list(folder.rglob("*.tmp"))


@pytest.mark.parametrize("user", [".cuda", "other"])
@pytest.mark.parametrize("change", ["upgrade", "remove"])
def test_a_loaded_dll_is_set_aside_and_swept_up_later(cudastrap, probe, change, user):
    command = {
        "upgrade": ["install", "--verify=none", "cudart", "--cuda=12.9"],
        "remove": ["remove", "cudart"],
    }
    for prefix in ("other", "expected"):
        cudastrap.install("cudart", "--cuda", "12.8", "--prefix", prefix)
    cudastrap(*command[change], "--prefix", "expected")
    expected = cudastrap.cwd / "expected"

    with holding(cudastrap, probe, "load", cudastrap.cwd / user / "bin" / CUDART):
        cudastrap(*command[change])
        assert snapshot(cudastrap.prefix / "bin") == snapshot(expected / "bin")
        assert cudastrap.installed() == cudastrap.installed("--prefix", expected)
        assert leftovers(cudastrap.prefix)
    cudastrap.install("cudart", "--cuda", "12.9")
    assert not leftovers(cudastrap.prefix)
    cudastrap("verify", "--level=none", "--prefix", "other")


def test_a_folder_that_cannot_be_removed_is_not_waited_for(cudastrap, probe, index):
    """Five seconds for each of these headers would pass the limit on a command's time."""
    index.add(component("cudart", "12.9.1", WINDOWS, files={f"include/{n}.h": b"//" for n in range(30)}))
    cudastrap.install("cudart", "--cuda", "12.9")
    with holding(cudastrap, probe, "scan", cudastrap.prefix / "include"):
        cudastrap("remove", "cudart")
    assert snapshot(cudastrap.prefix / "include") == {}
    assert not (cudastrap.prefix / "bin").exists()


def test_a_dll_is_stored_once_on_another_volume(cudastrap):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        prefix = Path(folder, "prefix")
        for cuda in ("12.8", "12.9"):  # a change is staged first, and a first install is not
            cudastrap.install("cudart", "--cuda", cuda, "--prefix", prefix)
            assert (prefix / "bin" / CUDART).samefile(prefix / "bin/x64" / CUDART)
            cudastrap("verify", "--level=none", "--prefix", prefix)


@pytest.mark.parametrize(
    ("cached", "folder", "linked"),
    [
        (0o600, 0o755, False),
        (0o644, 0o700, False),
        (0o666, 0o755, False),
        (0o600, 0o700, True),
        (0o644, 0o755, True),
    ],
)
def test_a_file_is_linked_only_if_it_is_open_to_the_prefixs_users(cudastrap, cached, folder, linked):
    """Wine makes an access list out of a mode."""
    files = list(cudastrap.cache.glob("*/entries/*/[0-9]*"))
    for file in files:
        file.chmod(cached)
    prefix = cudastrap.cwd / "tools"
    prefix.mkdir()
    prefix.chmod(folder)
    cudastrap.install("cudart", "--cuda", "12.8", "--prefix", prefix)
    dll = prefix / "bin" / CUDART
    assert any(map(dll.samefile, files)) == linked
    assert dll.samefile(prefix / "bin/x64" / CUDART)
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {cached}
    assert linked or stat.S_IMODE(dll.stat().st_mode) == 0o644


def at_cmds_prompt(cudastrap, *lines):
    """Wine's cmd takes all that it finds in a pipe for one line, so each waits for its prompt."""
    process = cudastrap.spawn([*cudastrap.runner, "cmd"], stdin=subprocess.PIPE)
    for line in [*lines, None]:
        while process.stdout.read(1) not in (">", ""):
            pass
        if line:
            print(line, file=process.stdin, flush=True)
    cudastrap.finish(process, status=None)


@pytest.mark.parametrize("kind", ["prefix", "toolkit"])
@pytest.mark.parametrize("name", ["R&D (x86) it's", "100%OS% & more"])
def test_doctor_in_cmd_gives_a_fix_that_works_there(cudastrap, probe, kind, name):
    root = cudastrap.prefix.rename(cudastrap.cwd / name)
    cudastrap.env["CUDASTRAP_PREFIX" if kind == "prefix" else "CUDA_PATH"] = root
    if kind == "toolkit":
        (root / "cudastrap.json").unlink()
    shutil.copy(cudastrap.executable, probe.parent / "cudastrap.exe")
    engine = Library("engine.dll", links=(Library(CUDART),)).build(WINDOWS)
    shutil.copy(engine, cudastrap.cwd / "engine.dll")

    def fixes(report):
        return [each["fix"] for each in json.loads(report)["findings"] if CUDART in each["text"]]

    [for_powershell] = fixes(cudastrap("doctor", "--json", "engine.dll", status=1).stdout)
    assert "$env:" in for_powershell or "Invoke-Expression" in for_powershell
    at_cmds_prompt(cudastrap, "cudastrap doctor --json engine.dll >before.json")
    [fix] = fixes((cudastrap.cwd / "before.json").read_text())
    at_cmds_prompt(cudastrap, fix, "cudastrap doctor --json engine.dll >after.json")
    assert not fixes((cudastrap.cwd / "after.json").read_text()), fix
