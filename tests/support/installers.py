"""pip and uv as the judges of their own settings, and a stand-in for NVIDIA's index."""

import contextlib
import select
import socket
import socketserver
import sys
import threading
from pathlib import Path

PROJECT = "nvidia-cublas-cu12"
UNNAMED = {"CUDASTRAP_INDEX_URL": None, "CUDASTRAP_ARCHIVE_URL": None}
NVIDIA = "pypi.nvidia.com"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def pip_file(cudastrap):
    windows = cudastrap.platform.windows
    return cudastrap.home / ("AppData/Roaming/pip/pip.ini" if windows else ".config/pip/pip.conf")


def uv_file(cudastrap):
    return cudastrap.home / ("AppData/Roaming" if cudastrap.platform.windows else ".config") / "uv/uv.toml"


def judge(cudastrap, installer, **options):
    """Has the real pip or uv fetch cuBLAS in cudastrap's world, and returns the version that it took."""
    target = cudastrap.home / "judged"
    if installer == "pip":
        command = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check", "--no-cache-dir"]
        command += ["--retries=0", "--no-input", f"--dest={target}"]
    else:
        command = [Path(sys.executable).with_name("uv"), "pip", "install", "--no-cache"]
        command += [f"--target={target}", f"--python={sys.executable}"]
    cudastrap.execute([*command, "--no-deps", "--only-binary=:all:", PROJECT], **options)
    [taken] = target.glob("nvidia_cublas*")
    return taken.name.split("-")[1].removesuffix(".dist")


class _Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        target = self.rfile.readline().split()[1].decode()
        while self.rfile.readline().strip():
            pass
        if target != f"{NVIDIA}:443" or not self.server.port:
            self.wfile.write(b"HTTP/1.1 502 Refused\r\n\r\n")
            return
        with (
            contextlib.suppress(ConnectionError),
            socket.create_connection(("127.0.0.1", self.server.port)) as far,
        ):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


@contextlib.contextmanager
def tunnel_to(index):
    """A proxy that leads NVIDIA's name to an Index on loopback while its `port` is set, and nothing else."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tunnel) as server:
        server.daemon_threads = True
        server.port = int(index.origin.rsplit(":", 1)[1])
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.shutdown()
