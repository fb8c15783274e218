"""Wheels that are worth fetching in parts, and what was fetched of them."""

import re
import zlib

from .nvidia import component, library_names
from .wheels import noise

HEAVY_SIZE = 4_400_000
HEADER = "include/large.h"
HEADER_BYTES = noise(50_000, seed=1)


def heavy_name(platform):
    return library_names("cusolver", "12.9.1", platform, on_request=True)[1]


def sparse_wheel(platform, files=None):
    """cuSOLVER, most of which is a library that is installed only on request."""
    heavy = {f"{platform.library_folder}/{heavy_name(platform)}": noise(HEAVY_SIZE)}
    return component("cusolver", "12.9.1", platform, files={HEADER: HEADER_BYTES} | heavy | (files or {}))


def forged(data):
    """Other bytes of the same size and CRC: adding the polynomial to a message keeps its remainder."""
    start = bytes(a ^ b for a, b in zip(data[:5], b"\x41\x06\x71\xdb\x01", strict=True))
    assert zlib.crc32(start + data[5:]) == zlib.crc32(data)
    return start + data[5:]


def passing_for(genuine, other):
    """A wheel with the other's bytes, for which the index gives the genuine one's digest and ETag."""
    assert len(other.data) == len(genuine.data)
    impostor = genuine.but(raw=other.data)
    vars(impostor)["sha256"] = genuine.sha256
    return impostor


def fetched(index, wheel):
    """How many of the wheel's bytes were asked for."""
    total = 0
    for request in index.requested(f"*/{wheel.name}"):
        bounds = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
        if request.status == 206:
            total += min(int(bounds[2]) + 1, len(wheel.data)) - int(bounds[1])
        elif request.status == 200:
            total += len(wheel.data)
    return total
