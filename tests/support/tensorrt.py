"""TensorRT's full wheel, at a small scale."""

import io
from functools import cache

import tensorrt_standin

from .binaries import Library
from .wheels import Wheel


@cache
def tensorrt_wheel(platform, version, cuda=12, scale=0.0):
    stream = io.BytesIO()

    def build(name, source):  # nothing links a resource, so one build does for them all
        return Library("resource.dll" if "resource" in name else name, source).build(platform).read_bytes()

    tensorrt_standin.write(stream, version, cuda, windows=platform.windows, scale=scale, build=build)
    return Wheel(f"tensorrt-cu{cuda}-libs", version, platform=platform, raw=stream.getvalue())


def tensorrt_name(platform, major, stem="nvinfer"):
    return f"{stem}_{major}.dll" if platform.windows else f"lib{stem}.so.{major}"
