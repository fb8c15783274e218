"""A lock that was edited by hand is not believed, and neither is a server that sends more than it should."""

import json

import pytest
from support import LINUX, WINDOWS, snapshot, status
from support.archives import archive, publish
from support.locks import LOCK, lock, pins, read_lock
from support.server import Reply, endless

OLD, NEW = "12.4.5.8", "12.9.1.4"
WHEEL = "/files/*cublas*.whl"


def edit(cudastrap, request=None, **fields):
    """Changes the request, and the first component."""
    document = read_lock(cudastrap)
    document["request"] |= request or {}
    document["plans"][0]["components"][0] |= fields
    (cudastrap.cwd / LOCK).write_text(json.dumps(document))


@pytest.fixture
def entry(cudastrap):
    lock(cudastrap, "cublas", "--cuda=12.4")
    return read_lock(cudastrap)["plans"][0]["components"][0]


@pytest.mark.parametrize("source", ["wheel", "archive"])
def test_a_version_must_agree_with_the_files_name(cudastrap, index, platform, source):
    publish(index, {"12.4.1": [archive("cublas", "12.4.1", platform)]})
    lock(cudastrap, "cublas", "--cuda=12.4", "--source", source)
    edit(cudastrap, version=NEW)
    for message in (cudastrap.refuses("--locked", LOCK), lock(cudastrap, status=1).stderr):
        assert all(word in message for word in (LOCK, OLD, NEW)), message


@pytest.mark.parametrize("witness", ["index", "cache", "prefix"])
def test_a_version_must_agree_with_what_the_digest_is(cudastrap, entry, witness):
    if witness != "index":
        cudastrap.install("--locked", LOCK, "--prefix=other" if witness == "cache" else "--no-cache")
    edit(cudastrap, version=NEW, url=entry["url"].replace(OLD, NEW))
    message = cudastrap.refuses("--locked", LOCK)
    assert all(word in message for word in (OLD, NEW)), message
    if witness == "cache":
        assert OLD in lock(cudastrap, status=1).stderr


def test_a_wheel_must_be_for_the_plans_platform(cudastrap, platform, entry):
    other = LINUX if platform.windows else WINDOWS
    edit(cudastrap, url=entry["url"].replace(platform.tag, other.tag))
    assert f"is not for {platform.name}" in cudastrap.refuses("--locked", LOCK)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"components": ["cublas", "cudnn"]}, "'cudnn'"),
        ({"components": ["cublas==12.9"]}, "'cublas==12.9'"),
        ({"cuda": "12.9"}, "CUDA 12.9"),
        ({"source": "archive"}, "'cublas'"),
        ({"static": True}, "'cublas'"),
    ],
)
def test_the_plan_must_meet_the_request(cudastrap, entry, change, word):
    edit(cudastrap, change)
    download = cudastrap("download", "--output=files", status=1)
    for message in (cudastrap.refuses("--locked", LOCK), download.stderr):
        assert all(each in message for each in (LOCK, word, "'cudastrap lock'")), message


def test_lock_brings_the_plan_in_line_with_an_edited_request(cudastrap, entry):
    edit(cudastrap, {"components": ["cublas", "curand"]})
    assert "curand" in cudastrap.refuses("--locked", LOCK)
    lock(cudastrap)
    cudastrap.install("--locked", LOCK)
    assert cudastrap.installed() == pins(cudastrap)
    assert "curand" in pins(cudastrap)


def test_a_misspelt_source_does_not_mean_archives(cudastrap, index, entry):
    edit(cudastrap, {"source": "Wheel"})
    assert "not 'Wheel'" in lock(cudastrap, "--upgrade", status=1).stderr
    assert not index.requested("/compute/*")


@pytest.mark.parametrize("command", ["download --output=files", f"install --locked={LOCK}"])
@pytest.mark.parametrize("reply", ["long", "endless"])
def test_the_locked_size_bounds_a_download(cudastrap, index, entry, command, reply):
    name = entry["url"].split("/")[-1]
    if reply == "long":
        index.pages[f"/files/{name}"] = Reply(200, index.wheels[name].data + bytes(60 << 20))
    else:
        index.ranges = False
        index.fault(WHEEL, endless)
    assert f"larger than the {entry['size']} bytes" in cudastrap(*command.split(), status=1).stderr
    assert len(index.requested(WHEEL)) == 1
    assert not [path for path in snapshot(cudastrap.cwd) if "cublas" in path]


def test_a_download_of_unknown_size_has_a_limit(cudastrap, index, entry):
    edit(cudastrap, size=0)
    index.ranges = False
    index.fault(WHEEL, lambda reply: reply.headers.update({"Content-Length": 17 << 30}))
    index.fault(WHEEL, endless)
    index.fault(WHEEL, status(404), times=1)  # the question about its size
    assert "limit of 16 GiB" in cudastrap("download", "--output=files", status=1).stderr


def test_a_redirect_with_an_endless_body_is_followed(cudastrap, index, serve, entry):
    name = entry["url"].split("/")[-1]
    index.fault(WHEEL, status(302, Location=f"{serve(index.wheels.values()).origin}/files/{name}"))
    index.fault(WHEEL, endless)
    cudastrap.install("--locked", LOCK)
    assert cudastrap.installed() == {"cublas": OLD}
