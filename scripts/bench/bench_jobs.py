"""Times what a user sets out to do, beside uv with each project's own pip recipe, as a Markdown table.

bench.py gives both tools the same files. Here each fetches what it takes the job to need.
docs/dev/benchmarks.md explains the method.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import real_wheels
import tensorrt_standin
from bench_tools import SETS, Cudastrap, Tool, Uv, durations, spread
from nginx_index import Link, NginxIndex

MACHINE = ("--driver=580.95", "--gpu=8.9")
LINKS = {"near": Link(total_mbit=1000), "far": Link(total_mbit=1000, round_trip_ms=50)}
LINKED = ("cublas", "cufft", "curand", "cusolver", "cusparse", "nvrtc")
WHISPER_RECIPE = ("nvidia-cublas-cu12", "nvidia-cudnn-cu12==9.*")


@dataclass(frozen=True)
class Job:
    request: tuple[str, ...] = ()  # cudastrap's
    recipe: tuple[str, ...] = ()  # uv's
    installed: tuple[str, ...] = ()  # what both find in the environment, for which cudastrap gets --for
    extras: tuple[str, ...] = ()  # of the first of those, whose requirements add to the recipe

    def wheels(self) -> list[Path]:
        folders = {False: real_wheels.APPLICATIONS, True: real_wheels.FOLDER}
        return [real_wheels.wheel(pin, folder=folders[pin.startswith("nvidia-")]) for pin in self.installed]

    def requirements(self) -> list[str]:
        listed = real_wheels.requirements(self.wheels()[0]) if self.extras else []
        extra = real_wheels.applying(listed, self.extras, real_wheels.HOST)
        return [*self.recipe, *(each for each in extra if each.startswith("nvidia-"))]


def toolkit(*extras: str) -> str:
    return f"cuda-toolkit[{','.join(extras)}]==13.0.2"


JOBS = {
    "build": Job(
        ("--build-only", "--cuda=13.0", "nvcc", *LINKED, "cudnn", "nccl"),
        (toolkit("nvcc", "cccl", *LINKED), "nvidia-cudnn-cu13", "nvidia-nccl-cu13"),
    ),
    "tensorrt": Job(("--cuda=13.0", "tensorrt"), ("tensorrt-cu13-libs",)),
    "faster-whisper": Job(recipe=WHISPER_RECIPE, installed=("ctranslate2==4.9.5",)),
    "faster-whisper-with-cublas": Job(
        recipe=WHISPER_RECIPE, installed=("ctranslate2==4.9.5", "nvidia-cublas-cu12==12.9.1.4")
    ),
    "nvrtc": Job(("--cuda=13.0", "nvrtc", "cudart"), (toolkit("nvrtc", "cudart", "cccl"),)),
    "default": Job(("--cuda=13.0",), (toolkit("cublas", "nvrtc", "cudart", "cccl"),)),
    "onnxruntime": Job(installed=("onnxruntime-gpu==1.32.0",), extras=("cuda", "cudnn")),
    "jax": Job(installed=("jax-cuda13-plugin==0.10.2", "jax-cuda13-pjrt==0.10.2"), extras=("with-cuda",)),
}


def fill(index: NginxIndex, jobs: list[str]) -> None:
    index.add(*SETS["all"].wheels(), real_wheels.wheel("nvidia-nvshmem-cu13==3.9.1"))
    index.add(*real_wheels.release("12.9.1", ["cublas", "nvrtc"]))
    index.add(real_wheels.wheel("nvidia-cudnn-cu12==9.10.2.21"))
    if "tensorrt" in jobs:
        index.add(tensorrt_standin.wheel(real_wheels.CACHE / "cudastrap-test-standins"))


def measure(tool: Tool, uv: Uv, job: Job) -> tuple[float, int]:
    """Seconds and bytes, from an empty cache and an environment that holds only the application."""
    uv.clear(cache=True)
    if job.installed:
        uv.call([uv.executable, "pip", "install", "--no-deps", "--no-index", *map(str, job.wheels())])
    tool.index.take_sent()
    seconds = tool.time(tool.install_command())
    tool.clear(cache=True)  # so that writing its files back does not slow the next
    return seconds, tool.index.take_sent()


def compare(job: Job, index: NginxIndex, options: argparse.Namespace, scratch: Path) -> list[str]:
    uv = Uv(options.uv, scratch, index, job.requirements())
    application = [f"--for={uv.prefix}"] if job.installed else []
    tools = [Cudastrap(options.executable, scratch, index, [*MACHINE, *job.request, *application]), uv]
    samples: dict[Tool, list[tuple[float, int]]] = {tool: [] for tool in tools}
    for repeat in range(options.repeats):
        for tool in tools[:: -1 if repeat % 2 else 1]:
            samples[tool].append(measure(tool, uv, job))
    ours, theirs = ([seconds for seconds, _ in samples[tool]] for tool in tools)
    sizes = [f"{statistics.median(sent for _, sent in samples[tool]) / 1e6:,.0f}" for tool in tools]
    ratios = [other / one for one, other in zip(ours, theirs, strict=True)]
    return [*sizes, durations(ours), durations(theirs), spread(ratios, 2, "x")]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executable", type=Path, default=Path("build/cudastrap"))
    parser.add_argument("--uv", type=Path, default=Path(sys.executable).with_name("uv"))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--links", nargs="+", choices=LINKS, default=list(LINKS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--https", action="store_true", help="serve over TLS, with a private authority")
    parser.add_argument("--scratch", type=Path, default=Path("build"), help="where to install (needs 8 GB)")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    version = subprocess.check_output([options.uv, "--version"], text=True).split()[1]
    print(f"uv {version}; {'HTTPS' if options.https else 'HTTP'}; median and range of {options.repeats}.\n")
    print("| Job | Link | Our MB | uv's MB | cudastrap | uv | Speed-up |\n" + "|---" * 7 + "|")
    for name in options.links:
        with tempfile.TemporaryDirectory(prefix="bench-", dir=options.scratch.absolute()) as scratch:
            index = NginxIndex(Path(scratch, "index"), https=options.https, far=name == "far")
            fill(index, options.jobs)
            with index.serving(LINKS[name]):
                for job in options.jobs:
                    Path(scratch, job).mkdir()
                    cells = compare(JOBS[job], index, options, Path(scratch, job))
                    print("|", " | ".join([job, name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
