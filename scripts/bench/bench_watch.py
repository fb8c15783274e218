"""Measures what `run --fetch` adds to a start, and to calls between libraries, when nothing is missing.

Runs alternate, so that other work on the machine falls on both alike. CPU time is the command's own, with
cudastrap's before it becomes the command. It leaves out the server's, which the command does not wait for.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import real_wheels

CALLEE = "int next(int n) { return n + 1; }"
CALLER = "int next(int); int main(void) { for (int n = 0; n < 200000000;) n = next(n); }"


def measure(command: list[str], env: dict[str, str]) -> tuple[float, float]:
    """Wall time and CPU time, in milliseconds."""
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, env), 0)
    wall = time.perf_counter() - start
    if status:
        raise SystemExit(f"{command} failed")
    time.sleep(0.1)  # for the last run's server to go
    return 1000 * wall, 1000 * (usage.ru_utime + usage.ru_stime)


def build_caller(folder: Path) -> Path:
    """Its calls are bound lazily, which is the kind that auditing slowed before glibc 2.35."""
    callee, caller = folder / "libcallee.so", folder / "caller"
    for source, flags in (
        (CALLEE, ["-shared", "-fPIC", "-o", str(callee)]),
        (CALLER, ["-x", "none", str(callee), "-Wl,-z,lazy", "-o", str(caller)]),
    ):
        subprocess.run(["cc", "-O2", "-x", "c", "-", *flags], input=source, text=True, check=True)
    return caller


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executable", type=Path, default=Path("build/cudastrap"))
    parser.add_argument("--repeats", type=int, default=31)
    options = parser.parse_args()
    program = str(options.executable.absolute())
    real_wheels.release("13.0.2", ["cudart", "crt", "cccl"])
    with tempfile.TemporaryDirectory() as folder:
        env = {"PATH": os.defpath, "HOME": folder, "CUDASTRAP_PREFIX": f"{folder}/cuda"}
        source = f"--from={real_wheels.FOLDER}"
        install = [program, "install", "--quiet", "--verify=none", "--cuda=13.0.2", source, "cudart"]
        subprocess.run(install, env=env, check=True)
        loading = "import ctypes; ctypes.CDLL('libcudart.so.13')"
        rows = [
            ("`true`", ["true"], options.repeats),
            ("Python, loading cudart", [sys.executable, "-c", loading], options.repeats),
            ("200 million calls between libraries", [str(build_caller(Path(folder)))], 7),
        ]
        print("| Command | `run`, wall / CPU | `run --fetch`, wall / CPU |\n|---|--:|--:|")
        for title, command, repeats in rows:
            ways = [program, "run", "--", *command], [program, "run", "--fetch", source, "--", *command]
            pairs = [[measure(way, env) for way in ways] for _ in range(repeats)]
            cells = [
                " / ".join(f"{statistics.median(pair[way][kind] for pair in pairs):.1f}" for kind in (0, 1))
                for way in (0, 1)
            ]
            print(f"| {title} | {cells[0]} ms | {cells[1]} ms |")


if __name__ == "__main__":
    main()
