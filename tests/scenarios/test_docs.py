"""The README and the docs, held against the program. test_recipes.py runs the recipes for CI."""

import json
import re
import shutil
import sys

import pytest
from support import LINUX, ROOT, WINDOWS, Library, compile_c, publish, stock, stock_archives
from support.applications import opening, place
from support.tensorrt import tensorrt_wheel

pytestmark = [pytest.mark.linux, pytest.mark.native]

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
TROUBLESHOOTING = PAGES[ROOT / "docs/troubleshooting.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OPTION = re.compile(r"(?<![\w,-])--[a-z][\w-]*")
OURS = re.compile(r"(?:^|\$\(| -- )cudastrap ([a-z]+)(.*?)(?= -- |[|;&)#]|$)")
# The docs' examples start these. Here they only show that they were started in a prefix's environment.
STAND_INS = ["bin/python", "bin/pip", "bin/cmake", "bin/ctest", "bin/make", "bin/sh", "out/example"]
OTHERS_OPTIONS = {
    "--name",
    "--no-deps",
    "--only-binary",
    "--xla_gpu_cuda_data_dir",
    "--executable",
    "--runner",
}


def commands_in(language, block):
    if language == "console":
        return re.findall(r"^\$ (.*)", block, re.MULTILINE)
    return block.splitlines() if language in ("sh", "bat") else []


def spans_in(text):
    return re.findall(r"`([^`]+)`", BLOCK.sub("", text))


def examples():
    for path, text in PAGES.items():
        if path.name in ("README.md", "guide.md"):  # test_guide.py runs those, and checks their output
            continue
        blocks = BLOCK.findall(text.split("\n## Recipes\n")[0])
        for number, lines in enumerate(commands_in(*block) for block in blocks):
            if any(OURS.match(line) for line in lines):
                yield pytest.param(lines, id=f"{path.stem}-{number}")
    for span in sorted(set(spans_in(TROUBLESHOOTING))):
        if OURS.match(span) and not re.search(r"\b[A-Z]+\b", span):
            yield pytest.param([span], id=span)


@pytest.fixture
def project(cudastrap, index, platform):
    """The working folder has what the examples name, all of it asking for CUDA 12's cuBLAS."""
    if platform != LINUX:
        pytest.skip("the examples name x86-64")
    index.add(*stock(WINDOWS), tensorrt_wheel(platform, "10.16.1.11"))
    publish(index, stock_archives(platform))
    here = cudastrap.cwd
    cudastrap.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    source = opening("libcublas.so.12")
    place(Library("libspeech.so", source), next(here.glob(".venv/lib/*/site-packages")) / "speech", platform)
    for folder in (here, here / "dist"):
        folder.mkdir(exist_ok=True)
        shutil.copy(compile_c("app", source + "int main(void) { return 0; }"), folder / "app")
    for path in (here / name for name in STAND_INS):
        path.parent.mkdir(exist_ok=True)
        path.write_text('#!/bin/sh\ntest -f "$CUDA_HOME/cudastrap.json"\n')
        path.chmod(0o755)
    (here / "bin/readlink").symlink_to(shutil.which("readlink"))
    (cudastrap.home / "envs/speech").mkdir(parents=True)
    # With no host compiler on PATH, verification does not try the stock nvcc, which compiles nothing.
    cudastrap.env["PATH"] = f"{cudastrap.executable.parent}:{here}/bin"
    return cudastrap


@pytest.mark.parametrize("lines", list(examples()))
def test_an_example_runs(project, index, lines):
    script = "\n".join(lines).replace("https://mirror.example", index.origin).replace("/opt/", "opt/")
    if not re.search("^cudastrap install", script, re.MULTILINE):
        project.install()
        project("hook", ".venv")
    # A report of faults is a right answer too, and depends on the machine's own toolkits.
    # Either way, the report has to agree with the exit status.
    agree = r'if out=$(\1); then [[ $out =~ no\ faults|cannot\ tell ]]; else [[ $?$out == 1*"fault: "* ]]; fi'
    script = re.sub(r"(?m)^(.*cudastrap doctor[^#\n]*).*", agree, script)
    project.execute([shutil.which("bash"), "-exc", script])


def test_every_command_and_option_exists(cudastrap):
    overview = cudastrap("--help").stdout
    options = {
        command: set(OPTION.findall(cudastrap(command, "--help").stdout.split("\nOptions:\n")[1]))
        for command in re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE)
    }
    known = OTHERS_OPTIONS.union(OPTION.findall(overview), *options.values())
    wrong = []
    for path, text in PAGES.items():
        for line in spans_in(text) + [line for block in BLOCK.findall(text) for line in commands_in(*block)]:
            uses = OURS.findall(f"cudastrap {line}" if line.split(" ")[0] in options else line)
            fits = [name in options and set(OPTION.findall(rest)) <= options[name] for name, rest in uses]
            if not all(fits) or (line.startswith("--") and not set(OPTION.findall(line)) <= known):
                wrong.append(f"{path.name}: {line}")
    assert not wrong


def test_the_page_of_commands_is_the_programs_help(cudastrap):
    written = cudastrap.execute([sys.executable, ROOT / "scripts/commands-page", cudastrap.executable]).stdout
    assert "| `--offline` | use only the cache |" in written
    assert PAGES[ROOT / "docs/reference/commands.md"] == written, "run `make docs`"


def test_the_quoted_messages_are_in_the_source():
    files = [*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("manifests/*.json")]
    source = "".join(path.read_text() for path in files)
    source = re.sub(r"%(s|u|d|zu|ld|\.\d+s)", "...", re.sub(r'"\s*\n\s*"', "", source))
    quoted = re.findall(r"^\| `([^`]+)`", TROUBLESHOOTING.split("\n## From cudastrap\n")[1], re.MULTILINE)
    assert quoted
    assert not [message for message in quoted if message not in source]


def test_every_finding_is_listed():
    files = [*ROOT.glob("src/doctor/*.c"), *ROOT.glob("src/judge/*.c")]
    source = "".join(path.read_text() for path in files)
    found = set(re.findall(r'\b(?:FAULT|WARNING),\s+"([a-z]+(?:-[a-z]+)+)"', source))
    assert "no-driver" in found
    assert found <= set(spans_in(PAGES[ROOT / "docs/reference/applications.md"]))


def fields_in(value):
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from fields_in(item)


def test_every_json_field_is_described(project):
    lines = [
        "install --for app",
        "list --available",
        "verify",
        "doctor --driver=580 --gpu=8.6 .cuda",
        "env",
        "flags cublas",
        "lock",
    ]
    lines += ["bundle --for app --output dist", "cache verify", "cache prune"]
    printed = {
        name for line in lines for name in fields_in(json.loads(project(*line.split(), "--json").stdout))
    }
    # The others are the names of variables.
    fields = {name for name in printed if name.islower()}
    assert "sha256" in fields
    assert fields <= set(spans_in(PAGES[ROOT / "docs/reference/formats.md"]))


def anchors_of(text):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def links_of(path):
    """Each file that a page links to, with the anchor in it."""
    text = BLOCK.sub("", path.read_text())
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
        yield (path.parent / name).resolve() if name else path, anchor


def test_links_lead_somewhere():
    broken = [
        f"{path.name}: {target.name}#{anchor}"
        for path in {*PAGES, *ROOT.glob("*.md")}
        for target, anchor in links_of(path)
        if not target.exists() or (anchor and anchor not in anchors_of(target.read_text()))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    reached = [ROOT / "README.md"]
    for path in reached:
        reached += {target for target, _ in links_of(path) if target in PAGES} - set(reached)
    assert PAGES.keys() == set(reached)


def test_the_pages_that_the_source_mentions_exist():
    files = [path for top in ("src", "scripts", "tests", ".github") for path in (ROOT / top).rglob("*")]
    texts = (path.read_text(errors="replace") for path in files if path.is_file() and path.suffix != ".pyc")
    mentioned = {name for text in texts for name in re.findall(r"\bdocs/[\w/]+\.md", text)}
    assert mentioned
    assert not [name for name in mentioned if ROOT / name not in PAGES]
