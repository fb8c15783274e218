"""Programs to watch."""

import shutil
from pathlib import Path

from .binaries import compile_c


def opener(path, *flags, links=(), source=""):
    """Puts opener.c's program at the path. It links each Library in `links`, and holds `source` too."""
    text = Path(__file__).with_name("opener.c").read_text() + source
    libraries = [library.build() for library in links]
    path.parent.mkdir(parents=True, exist_ok=True)
    built = compile_c("opener", text, "-D_GNU_SOURCE", "-pthread", "-Wl,--no-as-needed", *libraries, *flags)
    return Path(shutil.copy(built, path))


def pretend_glibc(version):
    """The variables that make cudastrap take this machine's glibc for another."""
    source = f'const char *gnu_get_libc_version(void) {{ return "{version}"; }}'
    library = compile_c("glibc.so", source, "-shared", "-fPIC")
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}
