"""Times installs beside other tools, on the same files from the same nginx, and prints a Markdown table.

docs/dev/benchmarks.md explains the method.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench_tools import SETS, Cudastrap, CurlAndTar, Micromamba, Pip, Tool, Uv, durations, spread
from nginx_index import Link, NginxIndex
from real_wheels import HOST

OPEN = Link()
PEERS = ("uv", "pip", "micromamba")


@dataclass(frozen=True)
class Row:
    title: str
    link: Link = OPEN
    cold: bool = False  # the cache is emptied before each run
    new_prefix: bool = True
    runs: bool = False  # a command, instead of installing


ROWS = {
    "held": Row("Cold; 50 MB/s a connection, 20 ms a request", Link(50_000_000, 20), cold=True),
    "open": Row("Cold; no limit", cold=True),
    "gigabit": Row("Cold; the whole link 1 Gbit/s", Link(total_mbit=1000), cold=True),
    "warm": Row("Warm cache, new prefix"),
    "noop": Row("Nothing to do", new_prefix=False),
    "run": Row("`run -- true`", new_prefix=False, runs=True),
}
QUICK_FACTOR = 5  # rows that take milliseconds are repeated this many times more


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float | None  # peak memory
    sent: int = 0  # bytes, which are fewer than the files' where parts are fetched


def measure(tool: Tool, row: Row) -> Sample:
    if row.new_prefix:
        tool.clear(cache=row.cold)
    command = (row.runs and tool.run_command()) or tool.install_command()
    if not row.cold:
        return Sample(tool.time(command), None)
    # A child of ours would report our own peak as its least. GNU time is small enough to hide nothing.
    report = tool.folder / "memory"
    tool.index.take_sent()
    seconds = tool.time(["time", "--format=%M", f"--output={report}", *command])
    tool.clear(cache=True)  # so that writing its files back does not slow the next
    return Sample(seconds, int(report.read_text()) * 1024 / 1e6, tool.index.take_sent())


def sample(tools: list[Tool], row: Row, repeats: int) -> list[list[Sample]]:
    """Each tool's samples. The tools take turns, and take turns to go first."""
    if not row.cold:
        for tool in tools:
            tool.clear(cache=False)
            tool.call(tool.install_command())
        os.sync()
    samples: dict[Tool, list[Sample]] = {tool: [] for tool in tools}
    for repeat in range(repeats if row.cold else repeats * QUICK_FACTOR):
        for tool in tools[:: -1 if repeat % 2 else 1]:
            samples[tool].append(measure(tool, row))
    return list(samples.values())


def cells(row: Row, ours: list[Sample], theirs: list[Sample]) -> list[str]:
    times = [durations([one.seconds for one in samples]) for samples in (ours, theirs)]
    if row.link.total_mbit:
        share = statistics.median(one.sent * 8 / one.seconds for one in ours) / (row.link.total_mbit * 1e6)
        times[0] += f", {share:.0%} of the link"
    ratios = [other.seconds / one.seconds for one, other in zip(ours, theirs, strict=True)]
    peaks = [max(one.megabytes or 0 for one in samples) for samples in (ours, theirs)]
    return [*times, spread(ratios, 2, "x"), "{:.0f} / {:.0f} MB".format(*peaks) if row.cold else ""]


def peers_for(name: str, row: Row, peers: list[Tool]) -> list[Tool]:
    """uv is timed everywhere. The slower ones are timed where that says something new."""
    if SETS[name].as_archives:
        return peers if row.cold else []
    if SETS[name].platform != HOST and row.runs:
        return []
    others_too = row.link == OPEN and name in ("cublas", "all") and (row.cold or name == "cublas")
    return [
        peer for peer in peers if (peer.name == "uv" or others_too) and (peer.run_command() or not row.runs)
    ]


def make_peers(name: str, options: argparse.Namespace, scratch: Path, index: NginxIndex) -> list[Tool]:
    if SETS[name].as_archives:
        return [CurlAndTar(scratch, index, SETS[name])]
    peers: list[Tool] = [
        kind(options.uv, scratch, index, SETS[name].pins())
        for kind in (Uv, Pip)
        if kind.name in options.peers
    ]
    if "micromamba" in options.peers and name == "cublas":
        if program := shutil.which("micromamba"):
            peers.append(Micromamba(Path(program), scratch, index))
        else:
            print("micromamba is not installed: skipped", file=sys.stderr)
    return peers


def compare(name: str, options: argparse.Namespace, scratch: Path) -> Iterator[list[str]]:
    """The table's lines for one set of wheels."""
    toolkit, *files = SETS[name].wheels()
    index = NginxIndex(scratch / "index", https=options.https)
    index.add(toolkit, *files)
    everyone = make_peers(name, options, scratch, index)
    files = everyone[0].archives if isinstance(everyone[0], CurlAndTar) else files
    size = sum(file.stat().st_size for file in files)
    ours = Cudastrap(options.executable, scratch, index, SETS[name].request())
    with index.serving(OPEN):
        if difference := ours.planned_files() ^ {file.name for file in files}:
            sys.exit(f"the tools would not install the same files: {sorted(difference)}")
    ours.clear(cache=True)
    for row in (ROWS[key] for key in options.rows):
        peers = peers_for(name, row, everyone)
        with index.serving(row.link):
            mine, *others = sample([ours, *peers], row, options.repeats) if peers else [[]]
        for peer, theirs in zip(peers, others, strict=True):
            yield [
                row.title,
                f"{name} ({len(files)}, {size / 1e6:.0f} MB)",
                peer.name,
                *cells(row, mine, theirs),
            ]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executable", type=Path, default=Path("build/cudastrap"))
    parser.add_argument("--uv", type=Path, default=Path(sys.executable).with_name("uv"))
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--https", action="store_true", help="serve over TLS, with a private authority")
    parser.add_argument("--scratch", type=Path, default=Path("build"), help="where to install (needs 16 GB)")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    versions = [
        " ".join(subprocess.check_output([tool, "--version"], text=True).split()[:2])
        for tool in (options.executable, options.uv, Path(sys.executable).with_name("pip"))
    ]
    cores = len(os.sched_getaffinity(0))
    print(f"{', '.join(versions)}; {'HTTPS' if options.https else 'HTTP'}; {cores} cores.", end=" ")
    print(f"Median and range of {options.repeats} cold runs, or {options.repeats * QUICK_FACTOR} others.\n")
    print("| Case | Files | Peer | cudastrap | The peer | Speed-up | Peak memory, ours / theirs |")
    print("|---" * 7 + "|")
    for name in options.sets:
        with tempfile.TemporaryDirectory(prefix="bench-", dir=options.scratch.absolute()) as scratch:
            for line in compare(name, options, Path(scratch)):
                print("|", " | ".join(line), "|", flush=True)


if __name__ == "__main__":
    main()
