"""Times the commands that have no peer, on small and large inputs, and prints a Markdown table.

docs/dev/benchmarks.md explains the method.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import real_wheels
from bench_tools import SETS, WINDOWS, Cudastrap, Uv, WheelSet, durations
from nginx_index import Link, NginxIndex

APPLICATION = "onnxruntime-gpu==1.32.0"
Line = tuple[str, list[float]]


def hook_cost(uv: Uv, code: str) -> float:
    """The difference between two starts, the second with the hook's .pth file moved aside."""
    hook = next(uv.prefix.glob("lib/*/site-packages/cudastrap-hook.pth"))
    command = [str(uv.prefix / "bin/python"), "-c", code]
    hooked = uv.time(command)
    aside = hook.rename(hook.with_suffix(".aside"))
    plain = uv.time(command)
    aside.rename(hook)
    return hooked - plain


@dataclass
class Bench:
    """One set of wheels, served and ready to be timed."""

    tool: Cudastrap
    wanted: WheelSet
    options: argparse.Namespace

    def time(
        self, *arguments: str, fresh: tuple[Path, ...] = (), statuses: tuple[int, ...] = (0,)
    ) -> list[float]:
        """The paths in `fresh` are removed before each run."""
        times = []
        for _ in range(self.options.repeats):
            subprocess.run(["rm", "-rf", *fresh], check=True)
            times.append(self.tool.time([self.tool.executable, *arguments], statuses))
        return times

    def resolving(self) -> Iterator[Line]:
        tool, lock = self.tool, self.tool.folder / "cuda.lock"
        with tool.index.serving(Link(delay_ms=50)):
            yield (
                "Resolve; 50 ms a request",
                self.time("install", "--dry-run", *tool.request, fresh=(tool.cache,)),
            )
            yield (
                "`lock --parts none`; 50 ms a request",
                self.time(
                    "lock", "--parts=none", f"--output={lock}", *tool.request, fresh=(tool.cache, lock)
                ),
            )

    def prefix(self) -> Iterator[Line]:
        tool, output = self.tool, self.tool.folder / "bundle"
        with tool.index.serving(Link()):
            tool.call(tool.install_command())
        os.sync()
        yield "`verify --level none`", self.time("verify", "--level=none")
        yield "`verify --level load`", self.time("verify", "--level=load")
        yield "`cache verify`", self.time("cache", "verify")
        yield "`doctor`", self.time("doctor", statuses=(0, 1))
        shipped = [name for name in self.wanted.components() if name.startswith(("cublas", "cudnn", "cufft"))]
        yield "`bundle`", self.time("bundle", f"--output={output}", *shipped, fresh=(output,))

    def python(self) -> Iterator[Line]:
        """An environment with onnxruntime, and the set's own wheels beside it."""
        tool = self.tool
        uv = Uv(self.options.uv, tool.folder, tool.index, self.wanted.pins())
        uv.clear(cache=True)
        with tool.index.serving(Link()):
            uv.call([*uv.install_command(), str(real_wheels.wheel(APPLICATION))])
            reading = self.time("install", "--dry-run", f"--for={uv.prefix}", f"--prefix={uv.folder}/cuda")
        yield "`install --for --dry-run`", reading
        tool.call([tool.executable, "hook", str(uv.prefix)])
        for code in ("pass", "import ctypes"):
            yield f"What `hook` adds to `python -c '{code}'`", [hook_cost(uv, code) for _ in range(50)]

    def under_wine(self) -> Iterator[Line]:
        tool = self.tool
        with tool.index.serving(Link()):
            install = tool.install_command()[1:]
            yield "Wine: cold install", self.time(*install, fresh=(tool.cache, tool.prefix))
            yield "Wine: warm cache, new prefix", self.time(*install, fresh=(tool.prefix,))
            yield "Wine: nothing to do", self.time(*install)


def serve(executable: Path, wanted: WheelSet, options: argparse.Namespace, folder: Path) -> Bench:
    index = NginxIndex(folder / "index")
    index.add(*wanted.wheels(), *SETS["all"].wheels())
    return Bench(Cudastrap(executable, folder, index, wanted.request()), wanted, options)


def column(size: str, options: argparse.Namespace, scratch: Path) -> Iterator[Line]:
    wanted = SETS["cublas" if size == "small" else "all"]
    bench = serve(options.executable, wanted, options, scratch / "linux")
    yield from bench.resolving()
    yield from bench.prefix()
    yield from bench.python()
    shutil.rmtree(scratch / "linux")
    if "WINEPREFIX" not in os.environ:
        print("the Windows build is skipped outside scripts/with-wine", file=sys.stderr)
        return
    wanted = WheelSet(wanted.cuda, wanted.toolkit, platform=WINDOWS) if size == "small" else SETS["windows"]
    bench = serve(options.windows, wanted, options, scratch / "wine")
    bench.tool.runner = ["wine"]
    bench.tool.env |= {name: value for name, value in os.environ.items() if name.startswith("WINE")}
    bench.tool.env |= {
        name: f"Z:{bench.tool.env[name]}" for name in ("CUDASTRAP_PREFIX", "CUDASTRAP_CACHE_DIR")
    }
    yield from bench.under_wine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executable", type=Path, default=Path("build/cudastrap"))
    parser.add_argument("--windows", type=Path, default=Path("build/windows/cudastrap.exe"))
    parser.add_argument("--uv", type=Path, default=Path(sys.executable).with_name("uv"))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--scratch", type=Path, default=Path("build"), help="where to install (needs 10 GB)")
    options = parser.parse_args()
    columns = []
    for size in ("small", "large"):
        with tempfile.TemporaryDirectory(prefix="bench-", dir=options.scratch.absolute()) as scratch:
            columns.append(list(column(size, options, Path(scratch))))
    print(f"Median and range of {options.repeats} runs.\n\n| Command | Small | Large |\n|---|---|---|")
    for (title, small), (_, large) in zip(*columns, strict=True):
        print(f"| {title} | {durations(small)} | {durations(large)} |")


if __name__ == "__main__":
    main()
