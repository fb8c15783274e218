"""Tests on NVIDIA's real wheels.

    def test_example(user, index):
        index.add(*real_wheels.release("12.9.1", ["cublas"]), real_wheels.wheel("nvidia-nccl-cu12==2.28.9"))
        user("install", "--cuda", "12.9", "cublas")

Here `index` is an empty nginx (scripts/fixtures/nginx_index.py). `cudastrap` is as in the scenarios, and
`user` is the same with every command run by an ordinary user, on a machine whose own toolkit is hidden.
"""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import Cudastrap

from nginx_index import Link, NginxIndex

NOBODY = 65534
HIDE = """
for toolkit in /usr/local/cuda* /opt/cuda*; do
    [ ! -d "$toolkit" ] || mount -t tmpfs empty "$toolkit"
done
/sbin/ldconfig -p | grep -E '^\\s(libcu(dart|blas|dnn|fft|rand|solver|sparse)|libnccl|libnv(rtc|JitLink))' |
while read -r entry; do
    [ ! -e "${entry##*=> }" ] || mount --bind /dev/null "${entry##*=> }"
done
exec "$@"
"""


class OrdinaryUser(Cudastrap):
    timeout = 900  # static cuBLAS is 1.5 GB of xz, which takes minutes on a busy machine

    def __init__(self, executable, platform, folder, index):
        # A copy, as that user may have no way into the checkout.
        super().__init__(Path(shutil.copy(executable, folder)), platform, folder, index)
        del self.env["LD_AUDIT"]
        if os.geteuid() == 0:
            for path in (folder, self.home, self.cwd):
                os.chown(path, NOBODY, NOBODY)

    def spawn(self, command, **options):
        enter, leave = [], ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        if os.geteuid() != 0:
            enter, leave = (
                ["--map-root-user"],
                ["unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"],
            )
        return super().spawn(
            ["unshare", "--mount", *enter, "sh", "-ec", HIDE, "sh", *leave, *command], **options
        )


@pytest.fixture
def index(tmp_path):
    with NginxIndex(tmp_path / "index").serving(Link()) as server:
        yield server


@pytest.fixture
def user(executable, platform, index):
    with tempfile.TemporaryDirectory(prefix="cudastrap-real-") as folder:
        yield OrdinaryUser(executable, platform, Path(folder), index)
