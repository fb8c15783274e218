"""What `make`, pip and uv do before they compile. test_dist.py has the whole builds."""

import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT
from support.dist import QUICK_BUILD, TOOLS, output_of

INSTALLERS = {
    "pip": [TOOLS / "pip", "install", "--no-index", "--no-cache-dir", "--target=installed"],
    "uv": [TOOLS / "uv", "tool", "install", "--no-index", "--no-cache", "--python", sys.executable],
}


def commands_of_make(folder, **variables):
    return output_of("make", "--dry-run", f"BUILD={folder}", cwd=ROOT, env=QUICK_BUILD | variables)


@pytest.mark.parametrize("installer", INSTALLERS)
def test_an_installer_names_the_packages_that_are_missing(tmp_path, installer):
    for header in ("archive.h", "cjson/cJSON.h"):
        (tmp_path / header).parent.mkdir(exist_ok=True)
        (tmp_path / header).write_text("#error as if it were not there\n")
    env = QUICK_BUILD | {"HOME": str(tmp_path), "CPPFLAGS": f"-I{tmp_path}"}
    command = [*INSTALLERS[installer], f"git+{ROOT.as_uri()}"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "apt-get install libarchive-dev libcjson-dev\n" in done.stdout + done.stderr
    assert not list(tmp_path.rglob("bin/cudastrap"))


def test_make_asks_pkg_config_and_does_without_it(tmp_path):
    (tmp_path / "libisal.pc").write_text(
        "Name: isal\nDescription: mine\nVersion: 2\nCflags: -I/mine/include\nLibs: -L/mine/lib -lisal\n"
    )
    commands = commands_of_make(tmp_path, PKG_CONFIG_PATH=str(tmp_path))
    assert re.search(r"-I/mine/include .* src/cli/main\.c", commands)
    assert "-lmbedcrypto -L/mine/lib -lisal" in commands
    assert "-lcurl -larchive -lcjson -lmbedcrypto -lisal" in commands_of_make(tmp_path, PKG_CONFIG="absent")
    assert "/mine" not in commands_of_make(tmp_path, PKG_CONFIG_PATH=str(tmp_path), LIBS="-lcross")


def test_a_warning_does_not_stop_a_users_build(tmp_path):
    assert "-Werror" not in commands_of_make(tmp_path)
    assert "-Werror" in commands_of_make(tmp_path, WERROR="-Werror")


def test_help_lists_real_jobs():
    jobs = re.findall(r"^make (\S+) +\S", output_of("make", "help", cwd=ROOT, env=QUICK_BUILD), re.MULTILINE)
    rules = "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("scripts/mk/*.mk")])
    assert {"install", "test", "dist", "lint"} <= set(jobs) <= set(re.findall(r"\n([\w-]+):", rules))


def test_the_source_distribution_has_all_that_make_needs(tmp_path):
    options = ["--no-index", "--no-cache", "--python", sys.executable, "--out-dir", tmp_path]
    output_of(TOOLS / "uv", "build", "--sdist", *options, ROOT, env=QUICK_BUILD)
    shutil.unpack_archive(next(tmp_path.glob("cudastrap-*.tar.gz")), tmp_path / "unpacked")
    (source,) = (tmp_path / "unpacked").iterdir()
    output_of("make", "build/obj/embedded_files.o", cwd=source, env=QUICK_BUILD)
    assert "src/cli/main.c" in output_of("make", "--dry-run", cwd=source, env=QUICK_BUILD)
