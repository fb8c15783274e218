"""Tokens, passwords and private folders reach no file that others read, no message and no other server."""

import base64
import hashlib
import json
import shutil

import pytest
from support import redirect, release, snapshot, status
from support.archives import archive, publish
from support.locks import LOCK, lock, plan_of, read_lock

TOKEN = "T0KEN-123"
SECRET = "s3cret-word"
NO_SERVERS = {"CUDASTRAP_INDEX_URL": None, "CUDASTRAP_ARCHIVE_URL": None, "PIP_CONFIG_FILE": "/dev/null"}


def files_with(word, *folders):
    contents = [item for folder in folders for item in snapshot(folder).items()]
    return [path for path, data in contents if isinstance(data, bytes) and word.encode() in data]


def passwords_sent(server):
    headers = [request.headers["Authorization"] for request in server.log]
    return {header and base64.b64decode(header.removeprefix("Basic ")).decode() for header in headers}


@pytest.fixture
def private(cudastrap, index, platform):
    """The index and the archives lie under a token, which the pages' links repeat."""
    index.root = f"/{TOKEN}/x"
    base = index.origin + index.root
    index.file_base = f"{base}/files/"
    publish(index, {"12.9.1": [archive("cccl", "12.9.1", platform)]})
    cudastrap.env |= {"CUDASTRAP_INDEX_URL": None, "PIP_INDEX_URL": f"{base}/simple/"}
    cudastrap.env["CUDASTRAP_ARCHIVE_URL"] = f"{base}/compute"
    return base


@pytest.mark.parametrize(("form", "source"), [("html", "wheel"), ("json", "wheel"), ("json", "archive")])
def test_a_token_in_a_path_is_neither_stored_nor_shown(cudastrap, index, private, form, source):
    index.form = form
    index.fault("/*/*cccl*", status(503), times=1)
    results = [
        lock(cudastrap, "cccl", "--cuda=12.9", "--source", source, "--verbose", "--json"),
        cudastrap.install("--locked", LOCK, "--verbose", "--json"),
        cudastrap.install("cccl", "--source", source, "--prefix=unlocked", "--verbose", "--json"),
        cudastrap("download", "--output=files", "--verbose"),
        cudastrap("list", "--json"),
        cudastrap.install("cudnn==7", "--verbose", status=1),
    ]
    index.fault("*", status(401))
    results.append(cudastrap.install("--locked", LOCK, "--prefix=other", "--no-cache", status=1))
    assert not [result.args for result in results if TOKEN in result.stdout + result.stderr]
    assert index.origin in results[-1].stderr
    assert not files_with(TOKEN, cudastrap.cwd, cudastrap.cache)
    assert not files_with(index.origin, cudastrap.cwd)


def test_pages_under_a_token_are_still_cached(cudastrap, index, private):
    cudastrap.install("cublas", "--dry-run")
    index.log.clear()
    cudastrap.install("cublas")
    assert {request.status for request in index.requested("/simple/*")} == {304}
    cudastrap.install("cublas", "--offline", "--prefix=second")
    assert not files_with(TOKEN, cudastrap.cache)


def test_a_lock_installs_from_another_users_servers(cudastrap, index, serve, platform, private):
    theirs = serve(index.wheels.values())
    theirs.pages = index.pages
    cudastrap.install("cccl", "--source=archive", "--prefix=mine")
    cudastrap.install("cublas", "--source=auto", "--prefix=mine")
    lock(cudastrap, "--prefix=mine")
    wheel, packed = plan_of(cudastrap)["components"][::-1]
    assert wheel["url"] in index.wheels
    assert packed["url"].startswith(f"cuda/redist/cuda_cccl/{platform.name}/")
    index.log.clear()
    servers = ["--index-url", theirs.url, "--archive-url", f"{theirs.origin}/compute"]
    cudastrap.install("--locked", LOCK, "--no-cache", *servers)
    assert cudastrap.installed() == cudastrap.installed("--prefix=mine")
    assert not index.log


def test_a_folders_path_is_not_stored(cudastrap, index, platform):
    folder = cudastrap.home / "acme-merger/redist"
    for wheel in release("12.9.1", platform):
        wheel.save(folder)
    publish(index, {"12.9.1": [archive("cccl", "12.9.1", platform)]})
    [path] = [path for path in index.pages if "-archive." in path]
    (folder / path.split("/")[-1]).write_bytes(index.pages[path].body)
    cudastrap.install("cublas", "--from", folder)
    cudastrap.install("cccl", "--source=archive", "--from", folder)
    lock(cudastrap, "--from", folder)
    assert not files_with("acme-merger", cudastrap.cwd, cudastrap.cache)
    cudastrap.install("--locked", LOCK, "--prefix=second", "--no-cache")
    assert index.requested(path)


def test_addresses_are_kept_only_when_asked_each_time(cudastrap, index, private):
    lock(cudastrap, "cublas", "--cuda=12")
    bare = read_lock(cudastrap)
    assert "--offline" in lock(cudastrap, "--keep-addresses", "--offline", status=1).stderr
    lock(cudastrap, "--keep-addresses")
    [entry] = plan_of(cudastrap)["components"]
    assert (entry["url"].rsplit("/", 1)[0], entry["index"]) == (f"{private}/files", f"{private}/simple")
    assert "up to date" in lock(cudastrap, "--keep-addresses").stdout
    cudastrap.install("--locked", LOCK, env=NO_SERVERS | {"PIP_INDEX_URL": None})
    assert not files_with(TOKEN, cudastrap.prefix)
    assert "--keep-addresses" in lock(cudastrap).stderr
    assert read_lock(cudastrap) == bare


@pytest.mark.parametrize(
    ("server", "kept"), [("https://pypi.nvidia.com", True), ("https://pypi.nvidia.com.example", False)]
)
def test_only_the_default_servers_addresses_are_kept_unasked(cudastrap, server, kept):
    lock(cudastrap, "cublas", "--cuda=12")
    document = read_lock(cudastrap)
    [entry] = document["plans"][0]["components"]
    entry |= {"url": f"{server}/nvidia-cublas-cu12/{entry['url'].split('/')[-1]}", "index": server}
    (cudastrap.cwd / LOCK).write_text(json.dumps(document))
    lock(cudastrap, "--offline")
    assert (plan_of(cudastrap)["components"] == [entry]) == kept


def with_addresses(components, base):
    """As version 1 wrote them."""
    for entry in components:
        entry |= {"url": f"{base}/files/{entry['url'].split('/')[-1]}", "index": f"{base}/simple"}


def test_an_old_receipts_address_repairs_and_is_not_carried_on(cudastrap, private):
    cudastrap.install("cublas", "--no-cache")
    path = cudastrap.prefix / "cudastrap.json"
    receipt = json.loads(path.read_text())
    with_addresses(receipt["components"], private)
    path.write_text(json.dumps(receipt))
    assert TOKEN not in cudastrap("list", "--json").stdout
    cudastrap.library("cublas").unlink()
    cudastrap.install("cublas", "--no-cache", env=NO_SERVERS | {"PIP_INDEX_URL": None})
    assert cudastrap.library("cublas").exists()
    assert not files_with(TOKEN, cudastrap.prefix)


@pytest.fixture
def cloned_lock(cudastrap, index):
    """A lock of version 1, which names its own server."""
    lock(cudastrap, "cublas", "--cuda=12")
    document = read_lock(cudastrap) | {"format": 1}
    with_addresses(document["plans"][0]["components"], index.origin)
    (cudastrap.cwd / LOCK).write_text(json.dumps(document))
    shutil.rmtree(cudastrap.cache)
    index.log.clear()


@pytest.mark.parametrize("form", ["html", "json"])
@pytest.mark.parametrize("kind", ["password", "signature"])
def test_cached_pages_keep_no_secret_of_a_link(cudastrap, index, serve, form, kind):
    index.form, index.cache_control = form, "max-age=600"
    files = serve(index.wheels.values())
    files.credentials = f"u:{SECRET}" if kind == "password" else None
    index.file_base = files.origin.replace("//", f"//u:{SECRET}@" if files.credentials else "//") + "/files/"
    index.file_query = f"?Exp=1&Sig={SECRET}" if kind == "signature" else ""
    cudastrap.install("cublas")
    assert not files_with(SECRET, cudastrap.cache, cudastrap.cwd)
    cudastrap.install("cublas", "--offline", "--prefix=offline")

    shutil.rmtree(cudastrap.cache / "cudastrap-v1/entries")
    index.log.clear()
    cudastrap.install("cublas", "--prefix=again")  # with whole links, which only the index has
    assert {request.status for request in index.requested("/simple/*cublas*")} == {200}


def test_pages_that_version_1_cached_lose_their_secrets_and_still_serve(cudastrap, index, private):
    cudastrap.install("cublas", "--prefix=first")
    pages = cudastrap.cache / "cudastrap-v1/pages"
    shutil.rmtree(pages)
    pages.mkdir()

    def save_as_version_1(url, body, name=None):
        digest = hashlib.sha256(body).hexdigest()
        path = pages / (name or hashlib.sha256(url.encode()).hexdigest())
        path.write_bytes(f"0\n{digest}\n{url}\ntext/html\n\n\n".encode() + body)

    for project in ("cuda-toolkit", "nvidia-cublas-cu12", "nvidia-curand-cu12"):
        wheels = [wheel for wheel in index.wheels.values() if wheel.project == project]
        links = [f'<a href="{private}/files/{w.name}?Sig={SECRET}#sha256={w.sha256}">' for w in wheels]
        save_as_version_1(f"{private}/simple/{project}/", "".join(links).encode())
    for wheel in index.take("cuda_toolkit*"):
        save_as_version_1(f"{private}/files/{wheel.name}", wheel.data, wheel.sha256)
    save_as_version_1(f"{private}/simple/redirected/", b"page", "a" * 64)

    cudastrap.install("cublas", "--offline")
    assert cudastrap.installed() == {"cublas": "12.9.1.4"}
    assert not files_with(SECRET, pages) + files_with(TOKEN, pages)
    cudastrap("cache", "prune")
    assert not snapshot(pages)


@pytest.mark.parametrize(
    "arguments",
    [
        "install --from {url}",
        "install --from {bare}",
        "install --locked {url}",
        "install --prefix={url}",
        "install --cacert {one_slash}",
        "install --cuda {url}",
        "install {url}",
        "install -i{url}",
        "install --index-url {one_slash}",
        "install --index-url {bare}",
        "install --index-url file://{bare}",
        "install --index-url {origin}/simple,{url}",
        "install --index-url {origin}/simple\t{url}",
        "install cccl --source archive --archive-url {one_slash}",
        "doctor {url}",
        "list {url}",
        "{url}",
    ],
)
def test_no_error_echoes_a_password(cudastrap, index, arguments):
    bare = f"u:{SECRET}=@{index.origin.removeprefix('http://')}/simple"
    forms = {"bare": bare, "url": f"http://{bare}", "one_slash": f"http:/{bare}", "origin": index.origin}
    result = cudastrap(*arguments.format(**forms).split(" "), status=None)
    assert result.returncode in (1, 2)
    assert "error: " in result.stderr
    assert SECRET not in result.stdout + result.stderr
    assert not index.log
    assert not snapshot(cudastrap.cwd)


@pytest.mark.parametrize(
    "login", ["ada:9731/XYZ", "ada:9731#XYZ", "ada:9731?XYZ", "ada:a@9731/XYZ", "T9731/XYZ"]
)
def test_a_password_that_a_raw_slash_cuts_in_two_is_refused_unshown(cudastrap, login):
    url = f"https://{login}@mirror.example/simple"
    pip = {"CUDASTRAP_INDEX_URL": None, "PIP_INDEX_URL": url}
    for arguments, env in [
        (["--index-url", url], {}),
        (["--archive-url", url, "--source=archive"], {}),
        ([], pip),
    ]:
        log = cudastrap.install("cccl", "--offline", "--verbose", *arguments, env=env, status=2).stderr
        assert "%2F" in log
        assert "9731" not in log
        assert "XYZ" not in log


def test_a_password_with_a_slash_is_not_taken_for_a_folder(cudastrap):
    assert SECRET not in cudastrap.refuses("--from", f"ada:{SECRET}/1@mirror.example/simple", status=2)


@pytest.mark.parametrize(("host", "root"), [("localhost", "/feed@Local"), ("127.0.0.1", "/ada@mail.example")])
def test_a_path_may_hold_an_at_sign(cudastrap, index, host, root):
    index.root = root
    index.file_base = f"{index.origin}{root}/files/"
    cudastrap.install("cccl", "--index-url", f"{index.origin.replace('127.0.0.1', host)}{root}/simple")
    assert "cccl" in cudastrap.installed()


@pytest.mark.linux
def test_a_lock_that_was_made_private_stays_so(cudastrap, private):
    lock(cudastrap, "cublas", "--cuda=12", "--keep-addresses")
    (cudastrap.cwd / LOCK).chmod(0o600)
    assert "wrote" in lock(cudastrap, "cufft", "--cuda=12", "--keep-addresses").stdout
    assert (cudastrap.cwd / LOCK).stat().st_mode & 0o777 == 0o600


def give_netrc(cudastrap, text):
    (cudastrap.home / ".netrc").write_bytes(text.encode())


def test_netrcs_default_goes_to_the_named_index_and_not_where_it_redirects(cudastrap, index, serve):
    give_netrc(cudastrap, f"default login me password {SECRET}\n")
    index.credentials = f"me:{SECRET}"
    elsewhere = serve(index.wheels.values())
    for name in index.wheels:
        index.fault(f"/files/{name}", redirect(f"{elsewhere.origin}/files/{name}"))
    cudastrap.install("cublas")
    assert passwords_sent(index) == {index.credentials}
    assert passwords_sent(elsewhere) == {None}


def test_netrcs_default_does_not_go_to_a_server_that_a_lock_names(cudastrap, index, cloned_lock):
    give_netrc(cudastrap, f"default login me password {SECRET}\n")
    cudastrap.install("--locked", LOCK, env=NO_SERVERS)
    cudastrap("download", "--output=files", env=NO_SERVERS)
    assert index.requested("/simple/*")
    assert passwords_sent(index) == {None}


@pytest.mark.parametrize(
    ("user", "text"),
    [
        ("", '\ufeffmachine 127.0.0.1\r\n  login me\r\n  password "a b\\"c"\r\n'),
        ("me@", 'machine 127.0.0.1 login you password no\nmachine 127.0.0.1 login me password "a b\\"c"'),
        ("me@", 'machine 127.0.0.1 password "a b\\"c"\ndefault login me password no\n'),
        ("", '# default\nmacdef m\nmachine 127.0.0.1 login no\n\ndefault login me password "a b\\"c"\n'),
    ],
    ids=["from-notepad", "user-in-url", "password-alone", "comment-and-macro"],
)
def test_netrc_is_read_as_users_write_it(cudastrap, index, user, text):
    give_netrc(cudastrap, text)
    index.credentials = 'me:a b"c'
    cudastrap.install("cublas", "--index-url", index.url.replace("//", f"//{user}"))
    assert passwords_sent(index) == {index.credentials}


def test_netrcs_machine_gets_its_password_on_any_port(cudastrap, index, serve):
    give_netrc(cudastrap, f"machine 127.0.0.1 login me password {SECRET}\n")
    files = serve(index.wheels.values())
    index.file_base = f"{files.origin}/files/"
    cudastrap.install("cublas")
    assert passwords_sent(index) == passwords_sent(files) == {f"me:{SECRET}"}


def test_a_netrc_that_is_not_text_is_named(cudastrap, index):
    (cudastrap.home / ".netrc").write_text("default login me password x", encoding="utf-16")
    index.credentials = "me:x"
    assert ".netrc' are not used: it is UTF-16" in cudastrap.install("cublas", status=1).stderr
