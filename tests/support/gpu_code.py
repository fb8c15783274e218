"""Fat binaries that have real headers and no real code, to put in a Library."""

import struct

MACHINE_CODE, PTX = 2, 1
COMPRESSED, SUFFIXES = 0x2000, {"a": 0x100000, "f": 0x200000}


def _entry(target, isa):
    kind, name = target.split("_")
    flags = COMPRESSED | SUFFIXES.get(name[-1], 0)
    header = bytearray(64)
    struct.pack_into("<HHIQ", header, 0, MACHINE_CODE if kind == "sm" else PTX, 0x101, len(header), 8)
    struct.pack_into("<HHI", header, 24, isa[1], isa[0], int(name.rstrip("af")))
    struct.pack_into("<Q8xQ", header, 40, flags, 100_000)
    return bytes(header) + b"payload."


def kernels(*containers, isa=(8, 0)):
    """C text for one container of each list of targets, which are such as "sm_86 sm_90a compute_86"."""
    section = b""
    for targets in containers:
        entries = b"".join(_entry(target, isa) for target in targets.split())
        section += struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    values = ",".join(map(str, section))
    return f'__attribute__((section(".nv_fatbin"), used)) const unsigned char fat[] = {{{values}}};\n'
