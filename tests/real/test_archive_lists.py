"""NVIDIA's own lists resolve. CUDASTRAP_REDIST names a folder of them, as PRODUCT/redistrib_LABEL.json."""

import json
import os
from pathlib import Path

import pytest
from support import ROOT

from redist_archives import write

FOLDER = os.environ.get("CUDASTRAP_REDIST")
LISTS = sorted(Path(FOLDER).glob("*/redistrib_*.json")) if FOLDER else []
PLATFORMS = {
    "linux-x86_64": "linux-x86_64",
    "linux-sbsa": "linux-aarch64",
    "windows-x86_64": "windows-x86_64",
}
FLAT_MAJORS = {"cutensor": ["11", "12"], "cusparselt": ["12"]}  # which a flat list does not state

pytestmark = pytest.mark.skipif(not FOLDER, reason="CUDASTRAP_REDIST is not set")


def label_of(path):
    return path.stem.removeprefix("redistrib_")


def manifest(name, product):
    """cuBLAS has patch releases outside any toolkit, which only a manifest of the user's own can ask for."""
    document = json.loads((ROOT / f"manifests/{name}.json").read_text())
    if product == "cublas" and name == "cuda-13":
        document["components"]["cublas"] = {"archive": {"product": "cublas", "keys": ["libcublas"]}}
        document["flat_archives"] = True
    return document


def components(major, product):
    """The keys of each of a product's components."""
    common, own = (manifest(name, product)["components"] for name in ("common", f"cuda-{major}"))
    archives = {name: (common[name] | own[name]).get("archive", {}) for name in own}
    return {name: archive["keys"] for name, archive in archives.items() if archive.get("product") == product}


def offers(path, major, key):
    """What the list has for that major and platform: component -> version and entry."""
    listed, product, found = json.loads(path.read_text()), path.parent.name, {}
    for name, keys in components(major, product).items():
        component = next((listed[key] for key in keys if key in listed), {})
        entry = component.get(key, {})
        flat = major in FLAT_MAJORS.get(product, [label_of(path).split(".")[0]]) and "relative_path" in entry
        if entry := entry if flat else entry.get(f"cuda{major}"):
            found[name] = component["version"], entry
    return found


@pytest.fixture
def lists(index):
    files = {f"{path.parent.name}/redist/{path.name}": path.read_bytes() for path in LISTS}
    for path in LISTS:
        page = f"{path.parent.name}/redist/index.html"
        files[page] = files.get(page, b"") + f'<a href="{path.name}">{path.name}</a>\n'.encode()
    write(index.folder / "site/compute", files)


@pytest.mark.usefixtures("lists")
@pytest.mark.parametrize("path", LISTS, ids=lambda path: f"{path.parent.name}-{label_of(path)}")
def test_a_list_resolves_for_each_platform_and_major(cudastrap, index, path):
    product, label = path.parent.name, label_of(path)
    (cudastrap.home / "cuda-13.json").write_text(json.dumps(manifest("cuda-13", product)))
    covered = [(major, key, offers(path, major, key)) for major in ("11", "12", "13") for key in PLATFORMS]
    assert {key for _, key, offered in covered if offered} >= {"linux-x86_64", "linux-sbsa"}
    for major, key, offered in covered:
        if not offered:
            continue
        words = [*offered, "--cuda", label] if product == "cuda" else [f"{product}=={label}", "--cuda", major]
        words += ["--manifests", cudastrap.home] if product == "cublas" else []
        plan = cudastrap.json(
            "install", "--dry-run", "--source", "archive", "--platform", PLATFORMS[key], *words
        )
        got = {entry["name"]: entry for entry in plan["components"]}
        for name, (version, entry) in offered.items():
            assert got[name]["url"] == f"{product}/redist/{entry['relative_path']}"
            assert (got[name]["version"], got[name]["sha256"]) == (version, entry["sha256"])
            assert got[name]["size"] == int(entry["size"])
