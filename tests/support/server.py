"""A wheel index on loopback that can misbehave. Pages are at /simple/PROJECT/ and files at /files/NAME."""

import base64
import contextlib
import hashlib
import html
import json
import re
import ssl
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

JSON_TYPE = "application/vnd.pypi.simple.v1+json"


@dataclass
class Request:
    method: str
    path: str  # decoded, without its query; "host:port" for a CONNECT
    headers: Message
    status: int = 0


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    stop_after: int | None = None  # bytes of the body
    hang: float = 0  # having stopped, keep the connection open for these seconds
    endless: bool = False  # give no length, and follow the body with zeros until the client hangs up


# A fault is a function that changes a Reply.


def status(code, **headers):
    """Answers with that status; status(429, Retry_After=1) adds a header."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda reply: reply.__init__(code, b"", dict(headers))


def redirect(url):
    return status(302, Location=url)


def cut(after):
    return lambda reply: setattr(reply, "stop_after", after)


def stall(after, seconds=3600):
    return lambda reply: vars(reply).update(stop_after=after, hang=seconds)


def endless(reply):
    reply.endless = True


def delay(seconds):
    return lambda _reply: time.sleep(seconds)


def corrupt(reply):
    """Flips a bit in the middle of the body."""
    body = bytearray(reply.body)
    body[len(body) // 2] ^= 1
    reply.body = bytes(body)


def garble_range(reply):
    """Says of each range that it is the start of the file."""
    if reply.status == 206:
        total = reply.headers["Content-Range"].split("/")[1]
        reply.headers["Content-Range"] = f"bytes 0-{len(reply.body) - 1}/{total}"


class Index:
    """Change these attributes at any time."""

    form = "both"  # "html", "json", or "both" to follow Accept
    metadata = True  # offer .metadata files
    hashes = True
    sizes = True  # in the JSON form
    ranges = True
    etags = True
    cache_control = None  # of pages
    credentials = None  # "user:password", demanded by basic authentication
    connection_limit = None  # requests past this many at once get 503
    file_base = "../../files/"  # what links to files begin with
    file_query = ""  # and what they end with
    root = ""  # what every path must begin with, such as a token; the log has the rest

    def __init__(self, wheels=(), tls=None):
        """With a Certificate as `tls`, it speaks HTTPS."""
        self.wheels = {}  # by file name
        self.pages = {}  # path -> Reply, served instead of what the wheels imply
        self.log = []
        self.busiest = 0  # the most requests in progress at once
        self._active = 0
        self._faults = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket.listen(128)
        self._server.index = self
        if tls:
            self._server.socket = tls.context().wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.origin = f"{'https://localhost' if tls else 'http://127.0.0.1'}:{self._server.server_port}"
        self.url = f"{self.origin}/simple"
        self.add(*wheels)
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def add(self, *wheels):
        """Adds wheels, replacing any of the same file name."""
        self.wheels |= {wheel.name: wheel for wheel in wheels}

    def take(self, pattern):
        """Removes the wheels whose file names match, and returns them."""
        return [self.wheels.pop(name) for name in list(self.wheels) if fnmatchcase(name, pattern)]

    def fault(self, pattern, change, times=None):
        """Applies a fault to the replies for matching paths: to all, or to the next few."""
        self._faults.append([pattern, change, times])

    def heal(self):
        self._faults.clear()

    def requested(self, pattern="*"):
        return [request for request in self.log if fnmatchcase(request.path, pattern)]

    def _describe(self, wheel):
        entry = {
            "filename": wheel.name,
            "url": self.file_base + quote(wheel.name) + self.file_query,
            "yanked": wheel.yanked,
        }
        entry["hashes"] = {"sha256": wheel.sha256} if self.hashes else {}
        if self.sizes:
            entry["size"] = len(wheel.data)
        if self.metadata:
            entry["core-metadata"] = {"sha256": hashlib.sha256(wheel.metadata).hexdigest()}
        return entry

    def _page(self, project, request):
        files = [self._describe(wheel) for wheel in self.wheels.values() if wheel.project == project]
        headers = {"Cache-Control": self.cache_control} if self.cache_control else {}
        if not files:
            return Reply(404)
        if self.form == "json" or (self.form == "both" and JSON_TYPE in request.headers.get("Accept", "")):
            page = {"meta": {"api-version": "1.1" if self.sizes else "1.0"}, "name": project, "files": files}
            return Reply(200, json.dumps(page).encode(), headers | {"Content-Type": JSON_TYPE})
        page = "<!DOCTYPE html>\n<html><body>\n" + "".join(map(_anchor, files)) + "</body></html>\n"
        return Reply(200, page.encode(), headers | {"Content-Type": "text/html"})

    def _file(self, name):
        wheel = self.wheels.get(name.removesuffix(".metadata"))
        if wheel and name == wheel.name:
            return Reply(200, wheel.data, {"ETag": f'"{wheel.sha256}"'} if self.etags else {})
        return Reply(200, wheel.metadata) if wheel and self.metadata else Reply(404)

    def _resource(self, request):
        if request.method == "CONNECT":
            return Reply(502)
        if self.credentials and not _authorised(request, self.credentials):
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="index"'})
        if page := self.pages.get(request.path):
            return Reply(page.status, page.body, dict(page.headers))
        if match := re.fullmatch(r"/simple/([^/]+)/", request.path):
            return self._page(match[1], request)
        return self._file(request.path.removeprefix("/files/"))

    def _reply(self, request):
        reply = self._resource(request)
        if reply.status == 200 and self.etags:
            if "ETag" not in reply.headers:
                reply.headers["ETag"] = f'"{hashlib.sha256(reply.body).hexdigest()}"'
            if request.headers["If-None-Match"] == reply.headers["ETag"]:
                reply.status, reply.body = 304, b""
        if reply.status == 200 and self.ranges:
            _narrow(reply, request)
        for change in self._due_faults(request.path):
            change(reply)
        return reply

    def _due_faults(self, path):
        with self._lock:
            due = [fault for fault in self._faults if fnmatchcase(path, fault[0]) and fault[2] != 0]
            for fault in due:
                fault[2] = fault[2] and fault[2] - 1
        return [fault[1] for fault in due]

    @contextlib.contextmanager
    def _answering(self, request):
        with self._lock:
            self.log.append(request)
            self._active += 1
            self.busiest = max(self.busiest, self._active)
            refused = self.connection_limit and self._active > self.connection_limit
        try:
            reply = Reply(503) if refused else self._reply(request)
            request.status = reply.status
            yield reply
            self._closed.wait(reply.hang)
        finally:
            with self._lock:
                self._active -= 1


def _anchor(entry):
    fragment = "".join(f"#sha256={digest}" for digest in entry["hashes"].values())
    attributes = ' data-yanked=""' if entry["yanked"] else ""
    if "core-metadata" in entry:
        attributes += f' data-core-metadata="sha256={entry["core-metadata"]["sha256"]}"'
    return f'<a href="{html.escape(entry["url"])}{fragment}"{attributes}>{entry["filename"]}</a><br>\n'


def _authorised(request, credentials):
    return request.headers["Authorization"] == "Basic " + base64.b64encode(credentials.encode()).decode()


def _narrow(reply, request):
    reply.headers["Accept-Ranges"] = "bytes"
    match = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
    if not match or request.headers["If-Range"] not in (None, reply.headers.get("ETag")):
        return
    total = len(reply.body)
    first, last = int(match[1]), min(int(match[2] or total), total - 1)
    reply.status, reply.body = 206 if first < total else 416, reply.body[first : last + 1]
    reply.headers["Content-Range"] = f"bytes {first}-{last}/{total}" if first < total else f"bytes */{total}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError, ssl.SSLError):  # a client may hang up whenever it likes
            super().handle()

    def do_GET(self):
        path, root = unquote(self.path.split("?")[0]), self.server.index.root
        path = path.removeprefix(root) if path.startswith(root) else "/outside the root"
        request = Request(self.command, path, self.headers)
        with self.server.index._answering(request) as reply:
            self.send_response(reply.status)
            length = {} if reply.endless else {"Content-Length": len(reply.body)}
            for name, value in (length | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(reply.body[: reply.stop_after])
            while reply.endless and not self.server.index._closed.wait(0.01):
                self.wfile.write(bytes(1 << 16))
            self.close_connection |= reply.stop_after is not None

    do_HEAD = do_CONNECT = do_GET

    def log_message(self, *_):
        pass
