"""As much of a GitHub Actions runner as scripts/action needs. It follows action.yml itself."""

import re
import shlex
import shutil
import tarfile

import yaml

from .binaries import ROOT

ACTION = ROOT / "scripts/action"


def _read_pairs(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines())


class Job:
    """One job on a fresh runner. Jobs of one `cudastrap` share what actions/cache saves."""

    def __init__(self, cudastrap):
        self.cudastrap, self.temp = cudastrap, cudastrap.home / "runner & temp"
        shutil.rmtree(self.temp, ignore_errors=True)
        self.saved = cudastrap.home / "saved"
        self.temp.mkdir()
        self.saved.mkdir(exist_ok=True)
        self.values = {}
        self.env = {
            "RUNNER_OS": cudastrap.platform.system.capitalize(),
            "RUNNER_ARCH": "X64",
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(ACTION),
            "CUDASTRAP_CACHE_DIR": None,
        }

    def download_action(self, server):
        """As for `uses: owner/cudastrap/scripts/action@v1`, with `server` in GitHub's place."""
        folder = self.temp / "_actions/owner/cudastrap/v1"
        folder.parent.mkdir(parents=True)
        folder.symlink_to(ROOT)
        self.env |= {"GITHUB_ACTION_PATH": str(folder / "scripts/action"), "GITHUB_SERVER_URL": server.origin}

    def place_executable(self, path):
        """As an artifact arrives, with no execute bit. A foreign build is started by a script."""
        path.parent.mkdir(exist_ok=True)
        if self.cudastrap.runner:
            path.write_text(f'#!/bin/sh\nexec {shlex.join(self.cudastrap.command())} "$@"\n')
        else:
            shutil.copyfile(self.cudastrap.executable, path)
        return path

    def run(self, script, env=None, name="", status=0):
        """A `run` step with `shell: bash`."""
        files = {kind: self.temp / kind for kind in ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT")}
        for path in files.values():
            path.write_text("")
        bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        env = self.env | {kind: str(path) for kind, path in files.items()} | (env or {})
        result = self.cudastrap.execute(bash, env=env, status=status)
        self.env |= _read_pairs(files["GITHUB_ENV"])
        self.folders = files["GITHUB_PATH"].read_text().splitlines()
        if not self.cudastrap.platform.windows:
            self.env["PATH"] = ":".join(
                [*reversed(self.folders), self.cudastrap.environment(self.env)["PATH"]]
            )
        outputs = _read_pairs(files["GITHUB_OUTPUT"])
        self.values |= {f"steps.{name}.outputs.{key}": value for key, value in outputs.items()}
        return result

    def use_action(self, **inputs):
        """Returns the action's outputs, or the standard error of the step that failed."""
        action = yaml.safe_load((ACTION / "action.yml").read_text())
        assert inputs.keys() <= action["inputs"].keys()
        self.values = {}
        for name, about in action["inputs"].items():
            self.values[f"inputs.{name}"] = str(inputs.get(name, about["default"]))
        for step in action["runs"]["steps"]:
            if "if" in step and not all(map(self._holds, step["if"].split(" && "))):
                continue
            if "uses" in step:
                self._use_cache(step)
                continue
            result = self.run(self._fill(step["run"]), self._fill_all(step["env"]), step["id"], status=None)
            if result.returncode:
                return result.stderr
        return {name: self._fill(about["value"]) for name, about in action["outputs"].items()}

    def _holds(self, condition):
        name, text = re.fullmatch(r"(\S+) != '(.*)'", condition).groups()
        return self.values.get(name, "") != text

    def _fill(self, text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda match: self.values.get(match[1], ""), text)

    def _fill_all(self, texts):
        return {name: self._fill(text) for name, text in texts.items()}

    def _use_cache(self, step):
        """Nothing is done at the job's end, which a failing job and a nested action cannot count on."""
        job = re.match(r"actions/cache/(restore|save)@", step["uses"])[1]
        given = self._fill_all(step["with"])
        entry = self.saved / given["key"]
        if job == "save":
            with tarfile.open(entry, "x") as archive:
                archive.add(given["path"], ".")
        elif entry.exists():
            shutil.unpack_archive(entry, given["path"], "tar")
            self.values[f"steps.{step['id']}.outputs.cache-hit"] = "true"
