"""The installers that the benchmarks time, and the sets of real wheels that they install."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename

import real_wheels
import redist_archives
from nginx_index import NginxIndex

WINDOWS = "windows-x86_64"
MATHS = ("cublas", "cudart", "cufft", "curand", "cusolver", "cusparse", "nvjitlink", "nvrtc", "cccl")


@dataclass(frozen=True)
class WheelSet:
    cuda: str
    toolkit: tuple[str, ...]
    others: tuple[str, ...] = ()  # projects named nvidia-COMPONENT-cuN, with their versions
    platform: str = real_wheels.HOST
    as_archives: bool = False  # repacked as .tar.xz

    def wheels(self) -> list[Path]:
        """The release's own wheel, and then those to install."""
        extras = ["nvcc" if name == "crt" and self.cuda < "13" else name for name in self.toolkit]
        others = [real_wheels.wheel(pin, self.platform) for pin in self.others]
        return real_wheels.release(self.cuda, extras, self.platform) + others

    def components(self) -> list[str]:
        return [*self.toolkit, *(f"{pin.split('-')[1]}=={pin.split('==')[1]}" for pin in self.others)]

    def request(self) -> list[str]:
        """cudastrap's arguments."""
        source = "archive" if self.as_archives else "wheel"
        return [
            f"--cuda={self.cuda}",
            f"--platform={self.platform}",
            f"--source={source}",
            *self.components(),
        ]

    def pins(self) -> list[str]:
        """uv's and pip's arguments."""
        pins = ["{}=={}".format(*parse_wheel_filename(wheel.name)) for wheel in self.wheels()[1:]]
        return ["--no-deps", *pins, *(["--python-platform=windows"] if self.platform == WINDOWS else [])]


SETS = {
    "cublas": WheelSet("13.0.2", ("cublas",)),
    "all": WheelSet(
        "13.0.2",
        (*MATHS, "crt", "culibos", "cupti", "cuxxfilt", "nvcc", "nvtx", "nvvm", "profiler"),
        ("nvidia-cudnn-cu13==9.19.0.56", "nvidia-nccl-cu13==2.28.9"),
    ),
    "cuda12": WheelSet("12.9.1", (*MATHS, "crt"), ("nvidia-cudnn-cu12==9.10.2.21",)),
    "windows": WheelSet("13.0.2", (*MATHS, "crt"), ("nvidia-cudnn-cu13==9.29.0.40",), WINDOWS),
    "archives": WheelSet("13.0.2", ("cusparse", "nvjitlink"), as_archives=True),
}


def spread(values: list[float], digits: int, unit: str) -> str:
    return (
        f"{statistics.median(values):.{digits}f}{unit} ({min(values):.{digits}f} to {max(values):.{digits}f})"
    )


def durations(seconds: list[float]) -> str:
    if statistics.median(seconds) < 0.2:
        return spread([one * 1000 for one in seconds], 1, " ms")
    return spread(seconds, 2, " s")


class Tool(ABC):
    """An installer, with a cache and a prefix of its own."""

    name: str

    def __init__(self, executable: Path, folder: Path, index: NginxIndex) -> None:
        self.executable, self.folder, self.index = str(executable.absolute()), folder / self.name, index
        self.cache, self.prefix = self.folder / "cache", self.folder / "prefix"
        self.env = {"PATH": os.defpath, "HOME": str(self.folder)}
        self.runner: list[str] = []
        if index.authority:
            self.env["SSL_CERT_FILE"] = str(index.authority)
        self.folder.mkdir()

    @abstractmethod
    def install_command(self) -> list[str]: ...

    def run_command(self) -> list[str] | None:
        return None

    def time(self, command: list[str], statuses: tuple[int, ...] = (0,)) -> float:
        """Seconds from start to exit. subprocess would add more than the quickest commands take."""
        command = [*self.index.enter, *self.runner, *command]
        program = shutil.which(command[0]) or command[0]
        with (self.folder / "output").open("wb") as output:
            streams = [(os.POSIX_SPAWN_DUP2, output.fileno(), stream) for stream in (1, 2)]
            start = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(program, command, self.env, file_actions=streams), 0)
            seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) not in statuses:
            sys.exit(f"{' '.join(command)} failed:\n{(self.folder / 'output').read_text()}")
        return seconds

    def call(self, command: list[str]) -> str:
        self.time(command)
        return (self.folder / "output").read_text()

    def clear(self, *, cache: bool) -> None:
        for folder in [self.prefix, self.cache] if cache else [self.prefix]:
            if folder.exists():
                shutil.rmtree(folder)


class Cudastrap(Tool):
    name = "cudastrap"

    def __init__(self, executable: Path, folder: Path, index: NginxIndex, request: list[str]) -> None:
        super().__init__(executable, folder, index)
        self.request = request
        self.env |= {
            "CUDASTRAP_PREFIX": str(self.prefix),
            "CUDASTRAP_CACHE_DIR": str(self.cache),
            "CUDASTRAP_INDEX_URL": index.url,
            "CUDASTRAP_ARCHIVE_URL": index.origin,
        }

    def install_command(self) -> list[str]:
        return [self.executable, "install", "--quiet", "--verify=none", *self.request]

    def run_command(self) -> list[str]:
        return [self.executable, "run", "--", "true"]

    def planned_files(self) -> set[str]:
        output = self.call([*self.install_command(), "--dry-run", "--json"])
        return {entry["url"] for entry in json.loads(output[output.index("{") :])["components"]}


class Uv(Tool):
    name = "uv"

    def __init__(self, executable: Path, folder: Path, index: NginxIndex, request: list[str]) -> None:
        super().__init__(executable, folder, index)
        self.request = ["--quiet", f"--index-url={index.url}", *request]
        self.env |= {
            "UV_CACHE_DIR": str(self.cache),
            "UV_NO_CONFIG": "1",
            "UV_PYTHON_DOWNLOADS": "never",
            "VIRTUAL_ENV": str(self.prefix),
        }

    def clear(self, *, cache: bool) -> None:
        """Making the environment, and uv's first look at its Python, stay out of the timing."""
        super().clear(cache=cache)
        self.call([self.executable, "venv", f"--python={sys.executable}", str(self.prefix)])
        self.call([self.executable, "pip", "freeze"])

    def install_command(self) -> list[str]:
        return [self.executable, "pip", "install", *self.request]

    def run_command(self) -> list[str] | None:
        return [self.executable, "run", "--no-project", "--", "true"]


class Pip(Uv):
    """uv only makes its environment."""

    name = "pip"

    def install_command(self) -> list[str]:
        pip = [sys.executable, "-m", "pip", "--isolated", f"--python={self.prefix}/bin/python"]
        trust = [f"--cert={self.index.authority}"] if self.index.authority else ["--trusted-host=127.0.0.1"]
        quick = ["--disable-pip-version-check", "--no-compile", f"--cache-dir={self.cache}"]
        return [*pip, "install", *trust, *quick, *self.request]

    def run_command(self) -> None:
        return None


class Micromamba(Tool):
    """The same cuBLAS, as conda-forge packs it, from a channel on the same server."""

    name = "micromamba"
    package = "libcublas=13.1.0.3"

    def __init__(self, executable: Path, folder: Path, index: NginxIndex) -> None:
        super().__init__(executable, folder, index)
        self.env["MAMBA_ROOT_PREFIX"] = str(self.cache)
        if index.authority:
            self.env["MAMBA_SSL_VERIFY"] = str(index.authority)
        unpacked = self.fetch()
        record = json.loads((unpacked / "info/repodata_record.json").read_text())
        record = {key: value for key, value in record.items() if key not in ("url", "channel", "depends")}
        channel = index.folder / "site/conda"
        for subdir, packages in ((record["subdir"], {record["fn"]: record}), ("noarch", {})):
            (channel / subdir).mkdir(parents=True)
            listing = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": packages}
            (channel / subdir / "repodata.json").write_text(json.dumps(listing))
        (channel / record["subdir"] / record["fn"]).symlink_to(unpacked.with_name(record["fn"]))

    def fetch(self) -> Path:
        """Where the package lies unpacked, beside its archive."""
        kept, pattern = real_wheels.FOLDER / "conda", f"{self.package.replace('=', '-')}-*/info"
        if not list(kept.rglob(pattern)):
            create = ["create", "--yes", "--quiet", "--download-only", "--no-deps", f"--prefix={self.prefix}"]
            command = [self.executable, *create, "--channel=conda-forge", self.package]
            subprocess.run(command, env=os.environ | {"CONDA_PKGS_DIRS": str(kept)}, check=True)
        return next(kept.rglob(pattern)).parent

    def install_command(self) -> list[str]:
        channel = ["--no-rc", "--override-channels", f"--channel={self.index.origin}/conda"]
        verb = "install" if self.prefix.exists() else "create"
        return [self.executable, verb, "--yes", "--quiet", f"--prefix={self.prefix}", *channel, self.package]

    def run_command(self) -> list[str]:
        return [self.executable, "run", f"--prefix={self.prefix}", "true"]


class CurlAndTar(Tool):
    """`curl | tar` for all the archives at once. It checks no digest."""

    name = "curl and tar"

    def __init__(self, folder: Path, index: NginxIndex, wanted: WheelSet) -> None:
        super().__init__(Path("/bin/bash"), folder, index)
        kept = real_wheels.FOLDER / "-".join(["redist", wanted.cuda, *wanted.toolkit])
        if not kept.exists():
            archives = redist_archives.repack_release(wanted.cuda, wanted.toolkit)
            redist_archives.write(kept, redist_archives.site({wanted.cuda: archives}))
        (index.folder / "site/cuda").symlink_to(kept / "cuda")
        self.archives = sorted(kept.rglob("*.tar.xz"))
        self.urls = [f"{index.origin}/{path.relative_to(kept)}" for path in self.archives]

    def install_command(self) -> list[str]:
        each = 'curl -fsS "$url" | tar -xJ --strip-components=1 --skip-old-files -C "$0" & jobs+=($!)'
        start = f'set -eo pipefail; mkdir "$0"; for url; do {each}; done'
        script = start + '; for job in "${jobs[@]}"; do wait "$job"; done'
        return [self.executable, "-c", script, str(self.prefix), *self.urls]
