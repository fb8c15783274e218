"""Real shells, driven through the same few steps."""

import os
import shutil
from dataclasses import dataclass

import pytest

AWKWARD = 'it\'s a "$HOME" & (100%) `x` [*] {word} \\ Zoë-日本'
AWKWARD_ON_WINDOWS = "it's R&D (x86) ^ $HOME Zoë-日本"

# What a shell changes by itself.
NOISE = {"_", "SHLVL", "PWD", "OLDPWD"}
MODULE_COMMANDS = {
    "modules": "modulecmd",
    "lmod": os.environ.get("LMOD_CMD", "/usr/share/lmod/lmod/libexec/lmod"),
}
NO_TELEMETRY = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}


@dataclass(frozen=True)
class Shell:
    """In the steps, {0} is the name of a variable. Paths travel in variables, so no test quotes anything."""

    command: tuple
    name: str = "sh"  # as `env --shell` takes it
    strict: str = "set -eu"
    activate: str = '. "${0}/activate"'
    evaluate: str = 'eval "$("$CUDASTRAP" env --prefix "${0}" {1})"'
    export: str = 'export {0}="{1}"'
    path: str = "$PATH"

    def run(self, cudastrap, *steps, env=None, status=0):
        """Runs the steps, and returns the environment at the start and after each of them."""
        program = shutil.which(self.command[0])
        if not program:
            pytest.skip(f"{self.command[0]} is not installed")
        dump = cudastrap.cwd / "dump"
        dump.write_text(f'#!/bin/sh\nexec /usr/bin/env -0 >"{dump}$1"\n')
        dump.chmod(0o755)
        lines = [f"{step}\n{dump} {number}" for number, step in enumerate([self.strict, *steps])]
        done = cudastrap.execute(
            [program, *self.command[1:], "\n".join(lines)],
            env=NO_TELEMETRY | {"CUDASTRAP": cudastrap.executable} | (env or {}),
            status=status,
        )
        if status != 0:
            return done
        assert (done.stdout, done.stderr) == ("", "")
        return [variables(dump.with_name(f"dump{number}").read_text()) for number in range(len(lines))]


def variables(text):
    """Reads what `env -0` printed."""
    entries = (entry.split("=", 1) for entry in text.split("\0") if entry)
    return {name: value for name, value in entries if name not in NOISE}


SHELLS = {
    "bash": Shell(("bash", "-c")),
    "zsh": Shell(("zsh", "-fc")),
    "dash": Shell(("dash", "-c")),
    "busybox": Shell(("busybox", "sh", "-c")),
    "fish": Shell(
        ("fish", "--no-config", "-c"),
        name="fish",
        strict="",
        activate='source "${0}/activate.fish"; or exit',
        evaluate="$CUDASTRAP env --shell fish --prefix ${0} {1} | source",
        export='set -gx {0} "{1}"',
    ),
    "pwsh": Shell(
        ("pwsh", "-NoProfile", "-Command"),
        name="powershell",
        strict="Set-StrictMode -Version Latest; $ErrorActionPreference = 'Stop'",
        activate='. "$env:{0}/Activate.ps1"',
        evaluate="& $env:CUDASTRAP env --shell powershell --prefix $env:{0} {1} | Out-String | iex",
        export='$env:{0} = "{1}"',
        path="$env:PATH",
    ),
}


def on_linux(test):
    """Marks a test that needs the Linux build to run programs on this machine itself."""
    return pytest.mark.linux(pytest.mark.native(test))
