"""The rules of docs/dev/architecture.md, read from that page."""

import re

import pytest
from support import ROOT

pytestmark = [pytest.mark.linux, pytest.mark.native]


def sources():
    return [(path.relative_to(ROOT / "src"), path.read_text()) for path in (ROOT / "src").rglob("*.[ch]")]


def test_includes_point_down():
    rows = re.findall(r"^\| (`.*`) \|", (ROOT / "docs/dev/architecture.md").read_text(), re.MULTILINE)
    level = {folder: depth for depth, row in enumerate(rows) for folder in re.findall(r"`(\w+)`", row)}
    upward = [
        f"{path} includes {folder}/"
        for path, text in sources()
        for folder in re.findall(r'^#include "(\w+)/', text, re.MULTILINE)
        if folder != path.parts[0] and level[folder] <= level[path.parts[0]]
    ]
    assert not upward


def test_only_the_platform_layer_asks_which_system_it_is_built_for():
    assert not [path for path, text in sources() if re.search(r"\b_WIN32\b", text) and path.parts[0] != "os"]


def test_a_folder_keeps_its_internal_header_to_itself():
    outsiders = [
        f"{path} includes {folder}/internal.h"
        for path, text in sources()
        for folder in re.findall(r'^#include "(\w+)/internal.h"', text, re.MULTILINE)
        if folder != path.parts[0]
    ]
    assert not outsiders
