"""Runs the real executable in a world of its own."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

from .binaries import compile_c
from .nvidia import library_names

SANITIZER_REPORT = re.compile(r"(Address|Leak|Thread|UndefinedBehavior)Sanitizer|: runtime error: ")
TIMEOUT = 120
SYSTEM_PATH = "/usr/bin:/bin"


def snapshot(folder):
    """What a folder holds, to compare with later: a file's bytes, a link's target, None for a folder."""
    return {
        path.relative_to(folder).as_posix(): (
            os.readlink(path) if path.is_symlink() else None if path.is_dir() else path.read_bytes()
        )
        for path in folder.rglob("*")
    }


def same_files(prefix, other):
    """Whether two prefixes are alike but for their receipts, which say when each archive was unpacked."""
    blank = {"cudastrap.json": None}
    return snapshot(prefix) | blank == snapshot(other) | blank


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Cudastrap:
    """Call it with a command line. It runs in `cwd` with nothing but `env`, both of which a test may change.

    `runner` is the command that starts a foreign executable: Wine or qemu. A Path given as an argument or
    as a variable's value is spelt as the program's platform spells it.
    """

    timeout = TIMEOUT

    def __init__(self, executable, platform, folder, index, runner=()):
        self.executable, self.platform, self.runner = executable, platform, list(runner)
        self.home, self.cache, self.cwd = folder / "home", folder / "cache", folder / "work"
        self.prefix = self.cwd / ".cuda"  # where it goes by default
        self.home.mkdir()
        self.cwd.mkdir()
        self.env = {
            "PATH": SYSTEM_PATH,
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "CUDASTRAP_CACHE_DIR": self.cache,
            "CUDASTRAP_INDEX_URL": index.url,
            "CUDASTRAP_ARCHIVE_URL": f"{index.origin}/compute",
            # Whatever is meant for another machine ends at the index, which logs it and refuses.
            "all_proxy": index.origin,
            "no_proxy": "127.0.0.1,localhost",
        }
        if platform.windows:
            self.env |= {name: value for name, value in os.environ.items() if name.startswith("WINE")}
            self.env["USERPROFILE"] = self.home
            self.env["APPDATA"] = self.home / "AppData/Roaming"
            self.env["LOCALAPPDATA"] = self.home / "AppData/Local"
        if not runner:
            source = Path(__file__).with_name("hide_cuda.c").read_text()
            self.env["LD_AUDIT"] = str(compile_c("hide.so", source, "-shared", "-fPIC", "-D_GNU_SOURCE"))

    def native(self, value):
        """Text for the program: under Wine, a Path gets its drive and backslashes."""
        if isinstance(value, Path) and self.platform.windows:
            return ("Z:" if value.is_absolute() else "") + str(value).replace("/", "\\")
        return str(value)

    def local(self, text):
        """The Path of something that the program printed."""
        return Path(re.sub(r"^[Zz]:", "", text).replace("\\", "/") if self.platform.windows else text)

    def environment(self, changes=None):
        """`env` with changes, in which None unsets a variable."""
        merged = self.env | (changes or {})
        if self.platform.windows and merged["PATH"] != SYSTEM_PATH:  # Wine puts WINEPATH before Windows' own
            merged |= {"PATH": SYSTEM_PATH, "WINEPATH": merged["PATH"]}
        return {name: self.native(value) for name, value in merged.items() if value is not None}

    def command(self, *arguments):
        return [*self.runner, str(self.executable), *map(self.native, arguments)]

    def spawn(self, command, *, env=None, **options):
        """Starts any command in the same world. The options are Popen's."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.cwd, "encoding": "utf-8", "errors": "replace"} | pipes | options
        return subprocess.Popen(command, env=self.environment(env), **options)

    def start(self, *arguments, **options):
        """Starts cudastrap, for finish() to wait for."""
        return self.spawn(self.command(*arguments), **options)

    def finish(self, process, status=0, stdin=None):
        """Waits, and fails the test on a sanitizer's report or on another exit status (None allows any)."""
        with process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=self.timeout)
            finally:
                process.kill()
        story = f"{process.args} ended with {process.returncode}\n{stdout}{stderr}"
        assert not SANITIZER_REPORT.search(stderr or ""), story
        assert status in (None, process.returncode), story
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def execute(self, command, *, status=0, stdin=None, **options):
        """Runs any command, such as a shell, in the same world. `stdin` is text."""
        if stdin is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.spawn(command, **options), status, stdin)

    def __call__(self, *arguments, **options):
        return self.execute(self.command(*arguments), **options)

    def json(self, command, *arguments, **options):
        return json.loads(self(command, "--json", *arguments, **options).stdout)

    def install(self, *arguments, **options):
        """Installs without verifying, which would start a child for each library."""
        return self("install", "--verify", "none", *arguments, **options)

    def refuses(self, *arguments, status=1, **options):
        """The error of an install that must fail, and leave the working folder as it was."""
        before = snapshot(self.cwd)
        result = self.install(*arguments, status=status, **options)
        assert result.returncode in (1, 2), result.stderr
        assert "error: " in result.stderr
        assert snapshot(self.cwd) == before
        return result.stderr[result.stderr.index("error: ") :]

    def library(self, name, cuda="12.9.1", **details):
        """Where a component's main library belongs in the default prefix."""
        return (
            self.prefix
            / self.platform.library_folder
            / library_names(name, cuda, self.platform, **details)[0]
        )

    def installed(self, *arguments):
        """The prefix's components, with their versions."""
        return {entry["name"]: entry["version"] for entry in self.json("list", *arguments)["components"]}
