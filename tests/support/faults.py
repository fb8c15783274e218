"""Faults of the disk, the memory and the process, for Linux builds that run natively."""

from pathlib import Path

from .binaries import compile_c


def faulty(**faults):
    """The variables that give a run these faults. A step is a call that changes the file system.

    kill=N, error=N   SIGKILL, or an I/O error, at step N
    full=N            from step N on, whatever takes space exceeds the quota
    memory=N          allocation N fails; not with a sanitizer
    free=BYTES        what file systems say is free; with free_in=TEXT, only for paths that hold it
    no_locks, no_links
    lock_errors=N     the first N tries for an exclusive lock fail with ENOLCK
    pause_unlink=GLOB before first removing such a path, it makes the file gate=PATH and waits until it goes
    count             the last line on standard error says how many steps and allocations there were
    """
    source = Path(__file__).with_name("faults.c").read_text()
    flags = ["-DALLOCATIONS"] if faults.get("memory") is not None else []
    library = compile_c("faults.so", source, "-shared", "-fPIC", "-D_GNU_SOURCE", *flags)
    settings = {f"FAULT_{name.upper()}": value for name, value in faults.items() if value is not False}
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"} | settings


def litter(*folders):
    """What a run that has ended should not have left."""
    patterns = ["*.tmp", "partial/*", "staging/*", "cudastrap.pending.json"]
    return [path for folder in folders for pattern in patterns for path in folder.rglob(pattern)]
