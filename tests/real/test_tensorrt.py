"""TensorRT's real lean and RTX wheels, and onnxruntime's provider on a stand-in for the full one."""

import pytest
from support.applications import unpack
from support.tensorrt import tensorrt_wheel

import real_wheels

WHEELS = [
    ("tensorrt-lean", "12.9.1", "10.16.1.11"),
    ("tensorrt-lean", "13.0.2", "11.4.0.106"),
    ("tensorrt-rtx", "13.0.2", "1.7.1.116"),
]


def install_and_verify(cudastrap, index, name, cuda, version):
    wheel = real_wheels.wheel(f"{name}-cu{cuda[:2]}-libs=={version}", cudastrap.platform.name)
    index.add(wheel, *real_wheels.release(cuda, []))
    cudastrap("install", name, "--cuda", cuda)
    main, other = cudastrap.json("verify")["libraries"]
    assert (main["load"], other["load"]) == ("passed", "passed")
    assert f"version {version.rpartition('.')[0]}" in main["detail"]
    assert (cudastrap.prefix / f"share/licenses/{name}/LICENSE.txt").is_file()
    assert "licences" in cudastrap("bundle", "--output", "out", status=1).stderr


@pytest.mark.linux
@pytest.mark.native
@pytest.mark.parametrize(("name", "cuda", "version"), WHEELS)
def test_it_loads_on_linux(user, index, name, cuda, version):
    install_and_verify(user, index, name, cuda, version)


@pytest.mark.windows
@pytest.mark.parametrize(("name", "cuda", "version"), WHEELS)
def test_it_loads_on_windows(cudastrap, index, name, cuda, version):
    install_and_verify(cudastrap, index, name, cuda, version)


@pytest.mark.linux
@pytest.mark.native
def test_onnxruntime_gets_version_10_and_only_if_it_is_named(cudastrap, index, platform, tmp_path):
    components = ["cudart", "cccl", "crt", "cublas", "cufft", "curand", "nvjitlink", "nvrtc"]
    index.add(*real_wheels.release("13.0.2", components), real_wheels.wheel("nvidia-cudnn-cu13==9.19.0.56"))
    index.add(*(tensorrt_wheel(platform, each, 13).save(tmp_path) for each in ("10.16.1.11", "11.4.0.106")))
    unpack(
        real_wheels.wheel("onnxruntime-gpu==1.32.0", folder=real_wheels.APPLICATIONS), cudastrap.cwd / "app"
    )

    def planned(*names):
        plan = cudastrap.json("install", "--dry-run", "--for=app", "--driver=590.48", "--gpu=8.9", *names)
        return [
            (each["version"], each["extras"]) for each in plan["components"] if each["name"] == "tensorrt"
        ]

    assert planned() == []
    assert planned("tensorrt") == [("10.16.1.11", ["tensorrt.sm89"])]
