"""run --fetch."""

import contextlib
import os
import pty
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    LINUX,
    Library,
    compile_c,
    component,
    faulty,
    give_driver,
    litter,
    snapshot,
    stall,
    status,
    wait_until,
)
from support.applications import opening, place, site_packages, unpack
from support.binaries import HOST
from support.watching import opener, pretend_glibc

pytestmark = [pytest.mark.linux, pytest.mark.native]

CUBLAS, CUDART, CURAND, CUDNN = "libcublas.so.12", "libcudart.so.12", "libcurand.so.10", "libcudnn.so.9"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def app(cudastrap):
    return opener(cudastrap.cwd / "app")


@pytest.fixture
def fetch(cudastrap):
    def run(*command, options=(), **details):
        return cudastrap("run", "--fetch", *options, "--", *command, **details)

    return run


def ours(cudastrap, *names):
    return [str(cudastrap.prefix / "lib" / name) for name in names]


def missing(name):
    return f"{name}: cannot open shared object file: No such file or directory"


def lines(result):
    return result.stdout.splitlines()


def is_serving(name):
    return f"@{name}" in Path("/proc/net/unix").read_text()


# ---- What is fetched ----


def test_a_missed_library_is_installed_while_the_program_waits(cudastrap, fetch, app, index):
    result = fetch(app, CUBLAS)
    assert lines(result) == ours(cudastrap, CUBLAS)
    assert "app asks for libcublas.so.12: installing cublas in .cuda\n" in result.stderr
    assert "fetching 1 file" in result.stderr
    assert set(cudastrap.installed()) == {"cublas"}

    before = snapshot(cudastrap.prefix), len(index.requested("*"))
    again = fetch(app, CUBLAS)
    assert (again.stdout, again.stderr) == (result.stdout, "")
    assert (snapshot(cudastrap.prefix), len(index.requested("*"))) == before


def test_a_linked_library_is_installed_before_the_program_starts(cudastrap, fetch):
    app = opener(cudastrap.cwd / "app", links=[Library(CUDART), Library("libnccl.so.2")])
    assert lines(fetch(app, CUDART)) == ours(cudastrap, CUDART)
    assert {"cudart", "nccl"} <= set(cudastrap.installed())  # an add-on, but it cannot start without it


def test_nothing_is_fetched_for_a_program_that_asks_for_nothing(cudastrap, fetch, app, index):
    result = fetch(app, "libm.so.6", "libcuda.so.1", "libcublasXt.so.12", "../nowhere/libcublas.so.12")
    assert lines(result)[1:] == [
        missing(name) for name in ("libcuda.so.1", "libcublasXt.so.12", f"../nowhere/{CUBLAS}")
    ]
    assert result.stderr == ""
    assert not index.requested("*")
    assert not cudastrap.prefix.exists()


@pytest.mark.parametrize("way", ["DT_RUNPATH", "DT_RPATH", "LD_LIBRARY_PATH", "its path"])
def test_the_programs_own_files_are_not_fetched(cudastrap, fetch, index, way):
    own = cudastrap.cwd / "lib"
    place(Library(CUBLAS), own, HOST)
    tags = {"DT_RUNPATH": "--enable-new-dtags", "DT_RPATH": "--disable-new-dtags"}
    app = opener(cudastrap.cwd / "app", *([f"-Wl,{tags[way]},-rpath,$ORIGIN/lib"] if way in tags else []))
    launcher = ["env", "LD_LIBRARY_PATH=lib"] if way == "LD_LIBRARY_PATH" else []
    result = fetch(*launcher, app, own / CUBLAS if way == "its path" else CUBLAS)
    assert (lines(result), result.stderr) == ([str(own / CUBLAS)], "")
    assert not index.requested("*")


def test_a_fetched_library_uses_what_the_program_has(cudastrap, fetch, index):
    place(Library(CUBLAS), cudastrap.cwd / "lib", HOST)
    app = opener(cudastrap.cwd / "app", "-Wl,-rpath,$ORIGIN/lib")
    give_driver(cudastrap)  # which would suit CUDA 13
    assert lines(fetch(app, CUBLAS, CUDNN)) == [str(cudastrap.cwd / "lib" / CUBLAS), *ours(cudastrap, CUDNN)]
    assert index.requested("*cudnn_cu12*.whl")
    assert not index.requested("*cublas*.whl")
    cudastrap.install()
    assert "cublas" not in cudastrap.installed()


def test_a_python_environments_wheels_are_its_own_files(cudastrap, fetch, index):
    site = site_packages(cudastrap.cwd / "venv")
    unpack(component("cublas", "12.9.1"), site)
    python = opener(cudastrap.cwd / "venv/bin/python")
    assert lines(fetch(python, "libcublas.so.13", CUBLAS)) == [
        missing("libcublas.so.13"),
        str(site / "nvidia/cublas/lib" / CUBLAS),
    ]
    assert not index.requested("*")


@pytest.mark.parametrize("way", ["LD_LIBRARY_PATH", "DT_RUNPATH", "its path"])
def test_a_toolkit_is_never_mixed_with_the_prefix(cudastrap, fetch, way):
    toolkit = cudastrap.home / "cuda"
    for name in (CUDART, "libcublas.so.13", "libcutensor.so.2"):
        place(Library(name), toolkit / "lib64", HOST)
    (toolkit / "version.json").write_text("{}")
    app = opener(cudastrap.cwd / "app", *([f"-Wl,-rpath,{toolkit}/lib64"] if way == "DT_RUNPATH" else []))
    env = {"LD_LIBRARY_PATH": toolkit / "lib64"} if way == "LD_LIBRARY_PATH" else {}
    names = [CUDART, "libcublas.so.13", "libcutensor.so.2"]
    words = [toolkit / "lib64" / name for name in names] if way == "its path" else names
    assert lines(cudastrap.execute([app, *words], env=env)) == [
        str(toolkit / "lib64" / name) for name in names
    ]
    assert lines(fetch(app, *words, CURAND, env=env)) == [
        *ours(cudastrap, CUDART),
        *map(missing, names[1:]),
        *ours(cudastrap, CURAND),
    ]


@as_root
def test_nor_is_one_in_the_loaders_cache(cudastrap, app):
    folder, cache = cudastrap.home / "anywhere", cudastrap.home / "ld.so.cache"
    for name in (CUDART, "libcublas.so.13"):
        place(Library(name), folder, HOST)
    subprocess.run(["/sbin/ldconfig", "-X", "-i", "-C", cache, "-f", "/dev/null", folder], check=True)
    machine = ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" /etc/ld.so.cache; exec "$@"', cache]
    env = {"LD_AUDIT": None}
    assert lines(cudastrap.execute([*machine, app, CUDART], env=env)) == [str(folder / CUDART)]
    command = cudastrap.command("run", "--fetch", app, CUDART, "libcublas.so.13")
    assert lines(cudastrap.execute([*machine, *command], env=env)) == [
        *ours(cudastrap, CUDART),
        missing("libcublas.so.13"),
    ]


# ---- The major ----


def test_the_first_name_that_suits_the_machine_fixes_the_major(cudastrap, fetch, app):
    give_driver(cudastrap, version="560.35.03", cuda="12.6")
    result = fetch(app, "libcudart.so.13", CUDART, "libcudart.so.11.0", CURAND, "libcudart.so.11.0")
    eleven = missing("libcudart.so.11.0")
    assert lines(result) == [
        missing("libcudart.so.13"),
        *ours(cudastrap, CUDART),
        eleven,
        *ours(cudastrap, CURAND),
        eleven,
    ]
    first, second = result.stderr.splitlines()[-2:]
    assert first.startswith("did not fetch libcudart.so.13: ")
    assert "560" in first
    assert (
        second == "did not fetch libcudart.so.11.0: app asks for that of CUDA 11, and this run uses CUDA 12"
    )
    assert result.stderr.count("did not fetch") == 2


def test_an_add_on_is_declined_until_it_is_named(cudastrap, fetch, app, index):
    index.add(component("cutensor", "12", version="2.2.0"))
    name = "libcutensor.so.2"
    result = fetch(app, name, name)
    assert lines(result) == [missing(name)] * 2
    assert (
        result.stderr
        == f"did not fetch {name}: it is an add-on; to have it, run 'cudastrap install cutensor'\n"
    )
    cudastrap.install("cutensor", "--cuda", "12")
    assert lines(fetch(app, name)) == ours(cudastrap, name)


def test_a_name_with_no_version_needs_evidence(cudastrap, fetch, app, index):
    result = fetch(app, "libcudnn.so")
    assert lines(result) == [missing("libcudnn.so")]
    assert "say which with --cuda" in result.stderr
    assert not index.requested("*")


@pytest.mark.parametrize("evidence", ["file", "prefix", "option"])
def test_a_name_with_no_version_takes_the_major_of(cudastrap, fetch, evidence):
    give_driver(cudastrap)
    app = opener(cudastrap.cwd / "app", source=opening("libcublas.so.11") if evidence == "file" else "")
    if evidence == "prefix":
        cudastrap.install("cudart", "--cuda", "11")
    result = fetch(app, "libcudnn.so", options=["--cuda", "11"] if evidence == "option" else [])
    assert lines(result) == ours(cudastrap, "libcudnn.so")
    assert cudastrap.json("list")["cuda"].startswith("11.")


def test_a_cuda_11_file_does_not_get_the_prefixs_cuda_12(cudastrap, fetch):
    cudastrap.install("cudnn", "--cuda", "12")
    result = fetch(opener(cudastrap.cwd / "app", source=opening("libcublas.so.11")), "libcudnn.so")
    assert lines(result) == [missing("libcudnn.so")]
    assert "CUDA 11, and this run uses CUDA 12" in result.stderr


def test_a_stated_release_and_machine_are_kept(cudastrap, fetch, app):
    fetch(app, "libcublas.so.13", CUBLAS, options=["--cuda", "12.8", "--driver", "580.95"])
    assert lines(fetch(app, CURAND)) == ours(cudastrap, CURAND)
    assert cudastrap.json("list")["cuda"].startswith("12.8")
    assert "holds CUDA 12" in fetch(app, options=["--cuda", "13"], status=1).stderr


# ---- Afterwards ----


def test_what_was_used_joins_the_request(cudastrap, fetch, app):
    names = [
        "libnvrtc.so.12",
        CUDART,
        "libcufftw.so.11",
    ]  # cudart has come with NVRTC by the time it is asked for
    fetch(app, *names)
    assert lines(cudastrap("run", app, *names)) == ours(cudastrap, *names)
    assert "nothing to do" in cudastrap.install().stdout

    cudastrap("lock")
    cudastrap.install("--locked", "cuda.lock", "--prefix", "other")
    assert cudastrap.installed("--prefix", "other") == cudastrap.installed()

    cudastrap("bundle", "--output", "dist")
    found = lines(cudastrap.execute([cudastrap.cwd / "dist/with-cuda", app, *names, CUBLAS]))
    assert [Path(path).name for path in found[:-1]] == names
    assert all("/dist/" in path for path in found[:-1])
    assert found[-1] == missing(CUBLAS)

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", cudastrap.cwd / "venv"], check=True)
    cudastrap("hook", "venv")
    code = f"import ctypes; ctypes.CDLL({CUDART!r}); print(open('/proc/self/maps').read())"
    assert str(cudastrap.prefix) in cudastrap.execute(["venv/bin/python", "-c", code]).stdout


def test_a_bundles_libraries_are_the_programs_own(cudastrap, fetch, app, index):
    cudastrap("bundle", "cudart", "nvrtc", "--headers", "--cuda", "12", "--output", "dist")
    assert "/dist/" in fetch("dist/with-cuda", app, CUDART).stdout
    assert not cudastrap.prefix.exists()


# ---- Failures ----


@pytest.mark.parametrize("fault", ["download", "disk"])
def test_a_failed_install_is_an_ordinary_failed_load(cudastrap, fetch, app, index, fault):
    fetch(app, CUDART)
    before = snapshot(cudastrap.prefix)
    if fault == "download":
        index.fault("*cublas*.whl", status(404))
    result = fetch(app, CUBLAS, CUBLAS, CUDART, env=faulty(free=10) if fault == "disk" else {})
    assert lines(result) == [missing(CUBLAS)] * 2 + ours(cudastrap, CUDART)
    assert result.stderr.count(f"error: cannot fetch {CUBLAS}\n") == 1
    assert ("404" if fault == "download" else "space") in result.stderr
    assert snapshot(cudastrap.prefix) == before
    assert not litter(cudastrap.prefix)


@pytest.mark.parametrize("ending", ["handled", "fatal", "killed"])
def test_an_interrupt_ends_the_download(cudastrap, fetch, app, index, ending):
    fetch(app, CUDART)
    before = snapshot(cudastrap.prefix)
    index.fault("*cublas*.whl", stall(100))
    handler = """
    #include <signal.h>
    static void on(int number) {}
    __attribute__((constructor)) void s(void) { sigaction(SIGINT, &(struct sigaction){.sa_handler = on}, 0); }
    """
    program = opener(cudastrap.cwd / "patient", source=handler) if ending == "handled" else app
    process = cudastrap.start(
        "run",
        "--fetch",
        program,
        CUBLAS,
        CUDART,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: index.requested("*cublas*.whl"))
    if ending == "killed":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    result = cudastrap.finish(
        process, {"handled": 0, "fatal": -signal.SIGINT, "killed": -signal.SIGKILL}[ending]
    )
    assert lines(result) == ([missing(CUBLAS), *ours(cudastrap, CUDART)] if ending == "handled" else [])
    assert f"error: cannot fetch {CUBLAS}\n  cause: interrupted" in result.stderr
    assert snapshot(cudastrap.prefix) == before


def test_an_interrupt_waits_for_the_commit(cudastrap, fetch, app):
    source = """
    #include <dlfcn.h>
    #include <signal.h>
    #include <string.h>
    int rename(const char *from, const char *to) {
        if (strstr(from, "cudastrap.pending.json")) raise(SIGTERM);
        return ((int (*)(const char *, const char *))dlsym(RTLD_NEXT, "rename"))(from, to);
    }"""
    library = compile_c("interrupt.so", source, "-shared", "-fPIC", "-D_GNU_SOURCE")
    result = fetch(app, CUBLAS, env={"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert "interrupted" in result.stderr
    assert lines(cudastrap("run", app, CUBLAS)) == ours(cudastrap, CUBLAS)


@pytest.mark.parametrize(("glibc", "said"), [("2.28", "fails to start; 2.32 mends that"), ("2.34", "slower")])
@pytest.mark.skipif(HOST != LINUX, reason="aarch64 has a rule of its own")
def test_an_old_glibc(fetch, glibc, said):
    refused = glibc == "2.28"
    result = fetch("echo", "ran", env=pretend_glibc(glibc), status=int(refused))
    assert said in result.stderr
    assert (result.stdout, "--for" in result.stderr) == (("", True) if refused else ("ran\n", False))


def test_the_options_of_install_need_fetch(cudastrap):
    assert "only with --fetch" in cudastrap("run", "--cuda", "12", "true", status=2).stderr
    assert "--build" in cudastrap("run", "--fetch", "--build", "true", status=2).stderr


# ---- The command's world ----


def test_status_signals_and_streams_are_the_commands(cudastrap, fetch):
    result = fetch("sh", "-c", "cat; echo error >&2; exit 7", stdin="input", status=7)
    assert (result.stdout, result.stderr) == ("input", "error\n")
    fetch("sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    assert "cannot run 'absent'" in fetch("absent", status=127).stderr
    fetch(cudastrap.home, status=126)

    cudastrap.install("cudart")
    state = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/$$/fd"]
    assert fetch(*state).stdout == cudastrap("run", *state).stdout
    process = cudastrap.start("run", "--fetch", "sh", "-c", "echo $$")
    assert int(cudastrap.finish(process).stdout) == process.pid


def test_a_reader_sees_the_end_when_the_command_closes_its_output(cudastrap):
    process = cudastrap.start("run", "--fetch", "sh", "-c", "exec >&-; read -r line", stdin=subprocess.PIPE)
    assert process.stdout.read() == ""
    cudastrap.finish(process, stdin="\n")


def test_on_a_terminal_the_notes_come_before_the_prompt(cudastrap, app):
    screen, terminal = pty.openpty()
    script = '"$@"; echo prompt'
    command = cudastrap.command(
        "run", "--fetch", "sh", "-c", f'test -t 0 && exec "$0" {CUBLAS} libcublas.so.13', app
    )
    process = cudastrap.spawn(
        ["setsid", "--ctty", "sh", "-c", script, "sh", *command],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    cudastrap.finish(process)
    assert ours(cudastrap, CUBLAS)[0] in shown.decode()
    assert shown.endswith(b"this run uses CUDA 12\r\nprompt\r\n")


@pytest.mark.parametrize("way", ["fork", "close", "threads"])
def test_forks_threads_and_closed_descriptors(cudastrap, fetch, app, way):
    names = [CUBLAS, CUDART, "libcufft.so.11"]
    assert sorted(lines(fetch(app, way, *names))) == ours(cudastrap, *names)


def test_many_children_at_once_fetch_each_library_once(cudastrap, fetch, app):
    script = f'for i in $(seq 20); do "$0" {CUBLAS} & "$0" {CUDART} & done; wait'
    result = fetch("sh", "-c", script, app)
    assert sorted(lines(result)) == sorted(ours(cudastrap, CUBLAS, CUDART) * 20)
    assert result.stderr.count("installing") == 2


def test_a_child_that_outlives_the_command_is_served_until_it_ends(cudastrap, fetch, app):
    script = f'echo "${{_CUDASTRAP_WATCH%%:*}}"; ("$0" close wait:go {CUDART}; "$0" {CUBLAS}) >out 2>&1 &'
    name = fetch("sh", "-c", script, app).stdout.strip()  # which returns, so we hold neither stream open
    assert is_serving(name)
    (cudastrap.cwd / "go").touch()
    wait_until(lambda: not is_serving(name))
    assert (cudastrap.cwd / "out").read_text().splitlines() == ours(cudastrap, CUDART, CUBLAS)


def test_a_saved_environment_is_harmless_later(cudastrap, fetch, app):
    saved = dict(line.split("=", 1) for line in lines(fetch("env")))
    wait_until(lambda: not is_serving(saved["_CUDASTRAP_WATCH"].split(":")[0]))
    cudastrap("cache", "clean")
    result = cudastrap.execute([app, CUBLAS], env=saved)
    assert (lines(result), result.stderr) == ([missing(CUBLAS)], "")


def test_a_watch_within_a_watch(cudastrap, fetch, app):
    inner = cudastrap.command("run", "--fetch", "--prefix", "inner", app, CUBLAS)
    assert lines(fetch(*inner)) == [str(cudastrap.cwd / "inner/lib" / CUBLAS)]
    assert not cudastrap.prefix.exists()


def test_a_static_child_passes_the_watch_on(cudastrap, fetch, app):
    source = "#include <unistd.h>\nint main(int c, char **v) { return execv(v[1], v + 1); }"
    result = fetch(compile_c("static", source, "-static"), app, CUBLAS, options=["--quiet"])
    assert (lines(result), result.stderr) == (ours(cudastrap, CUBLAS), "")


@pytest.mark.skipif(not Path("/lib/ld-linux.so.2").exists(), reason="needs a 32-bit loader")
def test_a_32_bit_child_starts_in_silence(fetch):
    source = 'void _start(void) { __asm__("int $0x80" : : "a"(1), "b"(5)); }'
    program = compile_c("old", source, "-m32", "-nostdlib", "-fPIE", "-pie")
    assert fetch(program, env={"LD_AUDIT": None}, status=5).stderr == ""


@as_root
def test_a_setuid_child_is_not_watched(cudastrap, fetch, app, index):
    os.chown(app, 65534, 65534)
    app.chmod(0o4755)
    result = fetch(app, "libcublas.so.11")
    assert (lines(result), result.stderr) == ([missing("libcublas.so.11")], "")
    assert not index.requested("*")


def test_jemalloc(cudastrap, fetch):
    jemalloc = next(Path("/usr/lib").glob("*/libjemalloc.so.2"))
    assert lines(fetch(opener(cudastrap.cwd / "app", jemalloc), CUBLAS)) == ours(cudastrap, CUBLAS)


def test_the_users_tunables_are_kept(fetch):
    env = {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=100000:glibc.malloc.arena_max=2"}
    result = fetch("printenv", "GLIBC_TUNABLES", env=env)
    assert result.stdout == "glibc.malloc.arena_max=2:glibc.rtld.optional_static_tls=104096\n"


@as_root
def test_a_home_with_noexec(cudastrap, app):
    machine = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs -o noexec home "$HOME"; exec "$@"', "sh"]
    command = [*machine, *cudastrap.command("run", "--fetch", "--quiet", app, CUBLAS)]
    result = cudastrap.execute(command, env={"TMPDIR": cudastrap.cwd})
    assert (lines(result), result.stderr) == (ours(cudastrap, CUBLAS), "")
    assert "noexec" in cudastrap.execute(command, env={"TMPDIR": cudastrap.home}, status=1).stderr


@as_root
def test_the_auditor_is_not_taken_from_another_users_folder(cudastrap, fetch):
    def auditor():
        return Path(fetch("printenv", "LD_AUDIT", env={"TMPDIR": cudastrap.cwd}).stdout.split(":")[0]).parent

    os.chown(auditor(), 65534, 65534)
    assert auditor().parent == cudastrap.cwd


# ---- Who may ask, and for what ----


@contextlib.contextmanager
def listening(cudastrap):
    """The address of a run that this test has started."""
    script = 'echo "${_CUDASTRAP_WATCH%%:*}"; read -r line'
    process = cudastrap.start("run", "--fetch", "sh", "-c", script, stdin=subprocess.PIPE)
    yield "\0" + process.stdout.readline().strip()
    cudastrap.finish(process, stdin="\n")


def ask(address, *fields, user=None):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        if user:
            os.seteuid(user)
        try:
            connection.connect(address)
        finally:
            os.seteuid(os.getuid())
        with contextlib.suppress(ConnectionError):
            connection.send("".join(f"{field}\0" for field in fields).encode())
            return connection.recv(4096).decode()
    return ""


def search(name):
    return ["search", name, "/", "app", "", "/bin/true"]


def test_only_the_manifests_library_names_are_installed(cudastrap, index):
    with listening(cudastrap) as address:
        for name in ("cublas", "nvcc", "requests", "libcublas.so.99", "--replace", ""):
            assert ask(address, *search(name)) == "+"
        assert ask(address, *search("libcublas.so.12.==1")) == "-"
        assert ask(address, "search", CUBLAS) == "+"
    assert not index.requested("*")


@as_root
def test_only_this_users_processes_can_ask(cudastrap, index):
    with listening(cudastrap) as address:
        assert ask(address, *search(CUBLAS), user=65534) == ""
        assert not index.requested("*")
        assert [ask(address, *search(CUBLAS))] == ours(cudastrap, CUBLAS)
