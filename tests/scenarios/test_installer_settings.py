"""pip's and uv's settings lead us where they lead the real pip and uv. The fixture's own index is the proxy
for every other machine, so its log shows any reach for the network."""

import functools
import shutil
import ssl
import time
from types import SimpleNamespace

import pytest
from support import Certificate, release, snapshot, status
from support.archives import archive, publish
from support.installers import PROJECT, UNNAMED, judge, pip_file, uv_file, write
from support.locks import LOCK, lock, system_calls
from support.parts import HEADER, HEADER_BYTES, forged, passing_for, sparse_wheel
from support.server import Reply

NEW = "12.9.1.4"
SECRET = "s3cret-word"
pytestmark = pytest.mark.native  # pip and uv are this machine's; test_proxy.py has the Windows build's part


def page_of(wheels, base):
    return "".join(f'<a href="{base}{w.name}#sha256={w.sha256}">{w.name}</a>\n' for w in wheels).encode()


@pytest.fixture
def world(cudastrap, serve, platform):
    """Servers `a`, `b` and `c` have CUDA 12.9, `old` has 12.8 and `empty` nothing."""
    cudastrap.env |= UNNAMED
    wheels = release("12.9.1", platform)
    servers = {name: serve(wheels) for name in "abc"} | {"old": serve(release("12.8.1", platform))}
    servers["empty"] = serve()
    for server in servers.values():
        body = page_of(server.wheels.values(), "/files/")
        server.pages["/links/"] = Reply(200, body, {"Content-Type": "text/html"})
    names = {name: server.url for name, server in servers.items()} | {
        "links": f"{servers['c'].origin}/links/"
    }

    def configure(settings):
        files = {
            "pip": pip_file(cudastrap),
            "uv": uv_file(cudastrap),
            "legacy": cudastrap.home / ".pip/pip.conf",
        }
        for key, text in settings.items():
            filled = functools.reduce(lambda text, name: text.replace(f"<{name}>", names[name]), names, text)
            if key.isupper():
                cudastrap.env[key] = filled
            else:
                write(files.get(key, cudastrap.cwd / key), filled)

    def served():
        found = [name for name, server in servers.items() if server.requested("*cublas*.whl")]
        for server in servers.values():
            server.log.clear()
        return found

    return SimpleNamespace(**servers, configure=configure, served=served, names=names, wheels=wheels)


PIP = {
    "alias-and-comment": ("a", {"pip": "[global] # ours\npypi-url = <a>\n"}),
    "no-break-spaces": ("a", {"pip": "[global]\r\nindex-url\u00a0=\u00a0<a>\r\n"}),
    "later-file-wins": ("a", {"legacy": "[global]\nindex-url=<b>", "pip": "[global]\nindex-url=<a>"}),
    "private-first": ("b", {"pip": "[global]\nindex-url=<empty>\nextra-index-url=\n <old>\n # no\n\n <b>\n"}),
    "newest-of-all": ("b", {"PIP_INDEX_URL": "<old>", "PIP_EXTRA_INDEX_URL": "<empty> <b>"}),
    "variable-replaces-list": (
        "old",
        {"pip": "[global]\nindex-url=<empty>\nextra-index-url=<a>", "PIP_EXTRA_INDEX_URL": "<old>"},
    ),
    "page-of-links": ("c", {"pip": "[global]\nindex-url=<a>\nno-index=Yes\nfind-links=<links>"}),
    "index-back-on": ("a", {"pip": "[global]\nindex-url=<a>\nno-index=true", "PIP_NO_INDEX": "0"}),
}
INDEX = '[[{}index]]\nurl = "<{}>"\n{}\n'.format
UV = {
    "variables": ("a", {"UV_DEFAULT_INDEX": "<a>", "UV_INDEX_URL": "<b>", "uv": "index-url = '<c>'"}),
    "first-index": ("old", {"UV_INDEX": "<empty> mine=<old>", "UV_INDEX_URL": "<a>"}),
    "best-match": (
        "a",
        {
            "uv": 'index-strategy = "unsafe-best-match"\n'
            'extra-index-url = [\n "<old>", # x\n]\nindex-url = "<a>"'
        },
    ),
    "project-first": (
        "b",
        {
            "uv": INDEX("", "a", "default = true"),
            "pyproject.toml": '[project]\nname = "x"\nversion = "1"\n'
            + 'description = """\n[tool.uv]\nno-index = true"""\n'
            + INDEX("tool.uv.", "c", 'name = "c"\nexplicit = true')
            + INDEX("tool.uv.", "b", ""),
        },
    ),
    "uv.toml-above": (
        "a",
        {
            "../uv.toml": 'index = [{url = "<empty>"}, {url = "<a>", default = true}]',
            "../pyproject.toml": '[tool.uv]\nindex-url = "<b>"',
            "pyproject.toml": "[tool.ruff]\nline-length = 99",
        },
    ),
    "pip-table": ("b", {"uv": 'index-url = "<a>"\n[pip]\nindex-url = "<b>"'}),
    "no-config": ("a", {"uv.toml": INDEX("", "b", ""), "UV_NO_CONFIG": "1", "UV_INDEX_URL": "<a>"}),
    "named-file": (
        "a",
        {"uv": INDEX("", "b", ""), "x.toml": 'index-url = "<a>"', "UV_CONFIG_FILE": "x.toml"},
    ),
    "by-name": (
        "b",
        {"uv": INDEX("", "a", "") + INDEX("", "b", 'name = "corp"\nexplicit = true'), "UV_INDEX": "corp"},
    ),
    "other-project": (
        "a",
        {"uv.toml": INDEX("", "b", ""), "x/uv.toml": INDEX("", "a", ""), "UV_PROJECT": "x"},
    ),
    "other-folder": (
        "a",
        {"uv.toml": INDEX("", "b", ""), "x/uv.toml": INDEX("", "a", ""), "UV_WORKING_DIR": "x"},
    ),
    "flat": ("c", {"uv": INDEX("", "links", 'format = "flat"\ndefault = true')}),
    "no-index": ("c", {"uv": 'no-index = true\nindex-url = "<a>"', "UV_FIND_LINKS": "<links>"}),
}
CASES = [
    pytest.param(installer, *case, id=f"{installer}-{name}")
    for installer, cases in {"pip": PIP, "uv": UV}.items()
    for name, case in cases.items()
]


@pytest.mark.parametrize(("installer", "server", "settings"), CASES)
def test_the_same_settings_lead_to_the_same_server(cudastrap, index, world, installer, server, settings):
    world.configure(settings)
    theirs = judge(cudastrap, installer), world.served()
    cudastrap.install("cublas")
    assert (cudastrap.installed()["cublas"], world.served()) == theirs
    assert theirs[1] == [server]
    assert not index.log


@pytest.mark.parametrize(("installer", "variable"), [("pip", "PIP_INDEX_URL"), ("uv", "UV_DEFAULT_INDEX")])
def test_an_index_may_be_a_tree_of_folders(cudastrap, index, world, installer, variable):
    root = cudastrap.home / "my mirror"
    for wheel in world.wheels:
        wheel.save(root / "packages")
        write(root / "simple" / wheel.project / "index.html", page_of([wheel], "../../packages/").decode())
    cudastrap.env[variable] = (root / "simple").as_uri()
    assert judge(cudastrap, installer) == NEW
    assert "digest" not in lock(cudastrap, "cublas", "--cuda=12").stderr
    cudastrap.install("--locked", LOCK, "--no-cache")
    assert cudastrap.installed() == {"cublas": NEW}
    assert not index.log


def test_a_dead_extra_index_is_passed_over(cudastrap, world):
    world.b.close()
    world.configure({"PIP_INDEX_URL": "<a>", "PIP_EXTRA_INDEX_URL": "<b> me:s3cret-word@nowhere"})
    log = cudastrap.install("cublas", "--verbose").stderr
    assert log.count(f"{world.b.url}' is passed over") == 1
    assert log.count(f"GET {world.b.url}") == 2 * log.count(f"GET {world.a.url}")
    assert SECRET not in log


def test_parts_go_by_the_index_that_lists_the_file(cudastrap, world, platform):
    """The extra index gives the digest, and links to a file on the first one's server."""
    genuine = sparse_wheel(platform)
    world.empty.add(genuine)
    world.empty.file_base = f"{world.a.origin}/files/"
    world.a.add(passing_for(genuine, sparse_wheel(platform, {HEADER: forged(HEADER_BYTES)})))
    world.a.fault("/simple/nvidia-cusolver*", status(404))
    world.configure({"PIP_INDEX_URL": "<a>", "PIP_EXTRA_INDEX_URL": "<empty>"})
    assert "wrong SHA-256" in cudastrap.refuses("cusolver", "--cuda=12.9")


@pytest.mark.parametrize(
    ("value", "cause"), [("<a>", "401"), ('"<a>"', "a quote"), ("<a> # ours", "a blank")]
)
def test_an_index_that_fails_is_traced_to_its_setting(cudastrap, world, value, cause):
    world.a.fault("*", status(401))
    world.configure({"pip": f"[global]\nindex-url = {value}"})
    log = cudastrap.install("cublas", status=1 if cause == "401" else 2).stderr
    assert f"which index-url in '{pip_file(cudastrap)}' names" in log
    assert cause in log


@pytest.mark.parametrize("code", [400, 401, 403])
def test_uv_s_default_does_not_stand_in_for_a_first_index_that_fails(cudastrap, world, code):
    world.b.fault("*", status(code))
    world.configure({"UV_INDEX": "<b>", "UV_DEFAULT_INDEX": "<a>"})
    with pytest.raises(AssertionError, match=str(code)):
        judge(cudastrap, "uv")
    assert world.b.origin in cudastrap.refuses("cublas")
    assert not world.a.log


def test_uv_s_first_index_may_be_said_to_answer_403_for_what_it_lacks(cudastrap, world):
    world.b.fault("*", status(403))
    world.configure({"uv": INDEX("", "b", "ignore-error-codes = [403]") + INDEX("", "a", "default = true")})
    assert judge(cudastrap, "uv") == NEW
    cudastrap.install("cublas")


def test_uv_s_index_serves_where_pip_s_does_not(cudastrap, world):
    world.configure({"PIP_INDEX_URL": "<b>", "UV_DEFAULT_INDEX": "<a>"})
    world.b.fault("*cublas*", status(400))
    cudastrap.install("cublas", "curand")
    assert world.b.requested("*curand*.whl")
    assert world.served() == ["a"]


@pytest.mark.linux
def test_with_the_index_off_no_socket_is_opened(cudastrap, index, world, platform):
    publish(index, {"12.9.1": [archive("cccl", "12.9.1", platform)]})
    servers = ["--index-url", index.url, "--archive-url", f"{index.origin}/compute"]
    lock(
        cudastrap,
        "cccl",
        "--cuda=12.9",
        "--source=archive",
        "--keep-addresses",
        "-o",
        "archive.lock",
        *servers,
    )
    lock(cudastrap, "curand", "--cuda=12.9", "--keep-addresses", *servers)
    shutil.rmtree(cudastrap.cache)
    for wheel in world.wheels:
        if "curand" not in wheel.name:
            wheel.save(cudastrap.home / "wheels")
    world.configure({"pip": "[global]\nno-index = on\nfind-links = ~/wheels\nextra-index-url = <a>"})
    assert judge(cudastrap, "pip") == NEW

    def sockets(*arguments, status=1, **options):
        return system_calls(
            cudastrap, "%network", "install", "--verify=none", *arguments, status=status, **options
        )

    assert not sockets("cublas", "--prefix=first", status=0)
    for env in [{}, {"PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": "1"}]:
        assert not sockets("curand", env=env)
        assert not sockets("cccl", "--cuda=12.9.1", "--source=archive", env=env)
        assert not sockets("--locked", LOCK, env=env)
        assert not sockets("--locked=archive.lock", env=env)
    assert "PIP_NO_INDEX" in cudastrap.refuses("curand", env=env)
    assert "PIP_NO_INDEX" in cudastrap.refuses("--locked=archive.lock", env=env)
    cudastrap.install("--locked=archive.lock", *servers)  # what is named for us is still used


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"pip": "[install]\nno-index = true # air gap"}, "no-index in '"),
        ({"uv": "[pip]\nno-index = true"}, "no-index in '"),
        ({"pyproject.toml": "[tool.uv]\nno-index = true"}, "no-index in '"),
        ({"uv": "# old line ends\rno-index = true\r"}, "no-index in '"),
        ({"UV_OFFLINE": "1"}, "UV_OFFLINE"),
        ({"uv": "no-index = true\n["}, "uv.toml"),
    ],
)
def test_no_command_reaches_for_nvidia_s_servers_with_the_index_off(cudastrap, index, world, settings, named):
    lock(cudastrap, "cublas", "--cuda=12.9", "--keep-addresses", "--index-url", world.a.url)
    shutil.rmtree(cudastrap.cache)
    world.a.log.clear()
    world.configure(settings)
    for command in [
        "install cublas",
        "install nvcc --cuda=12.9.1 --source=archive",
        "lock cudnn --cuda=12 --source=archive -o other.lock",
        f"download --locked {LOCK} -o folder",
        "bundle cublas --cuda=12 -o bundle",
    ]:
        assert named in cudastrap(*command.split(), status=1).stderr, command
    assert not index.log
    assert not world.a.log


def test_uv_s_offline_is_ours(cudastrap, world):
    world.configure({"uv": 'offline = true\nindex-url = "<a>"'})
    assert "offline in '" in cudastrap.refuses("cublas")
    assert not world.a.log


@pytest.mark.parametrize("text", [f'index-url = "http://me:{SECRET}@x', "no-index = [true"])
def test_a_faulty_uv_toml_is_named_and_not_quoted(cudastrap, world, text):
    world.configure({"uv": f"\n{text}"})
    error = cudastrap.refuses("cublas")
    assert "uv.toml" in error
    assert "line 2" in error
    assert SECRET not in error
    cudastrap.install("cublas", "--index-url", world.a.url)


def refusing_clients(certificate):
    """Asks for a client's certificate, and hangs up on any that is shown."""
    context = certificate.context()
    context.verify_mode = ssl.CERT_OPTIONAL
    return context


def test_pip_s_certificates_serve_and_a_client_s_goes_only_to_the_user_s_servers(
    cudastrap, world, serve, certificate, tmp_path
):
    client = Certificate(tmp_path / "client", issuer="Staff CA", kind="ec -pkeyopt ec_paramgen_curve:P-256")
    write(cudastrap.home / "me.pem", client.path.read_text() + client.key.read_text())
    mirror = serve(world.wheels, SimpleNamespace(context=lambda: certificate.context(clients=client)))
    settings = f"[global]\ncert = {certificate.authority}\nclient-cert = ~/me.pem\n"
    stranger = serve(world.wheels, SimpleNamespace(context=lambda: refusing_clients(certificate)))
    world.configure({"pip": settings, "uv.toml": f'index-url = "{stranger.url}"'})
    cudastrap.install("curand", "--dry-run")
    (cudastrap.cwd / "uv.toml").unlink()
    world.configure({"pip": f"{settings}index-url = {mirror.url}"})
    assert judge(cudastrap, "pip") == NEW
    cudastrap.install("cublas")


def test_a_setting_that_is_not_followed_is_named(cudastrap, world, serve, certificate):
    mirror = serve(world.wheels, certificate)
    world.configure({"pip": f"[global]\nindex-url={mirror.url}\ntrusted-host=localhost"})
    log = cudastrap.install("cublas", status=1, env={"UV_KEYRING_PROVIDER": "subprocess"}).stderr
    assert f"trusted-host in '{pip_file(cudastrap)}' is not followed" in log
    assert "UV_KEYRING_PROVIDER is not followed" in log
    assert certificate.issuer in log
    assert not mirror.log


def test_a_project_cannot_send_the_user_s_passwords_to_its_own_server(cudastrap, world):
    write(cudastrap.home / ".netrc", f"default login me password {SECRET}")
    world.a.credentials = f"me:{SECRET}"
    project = f'http-proxy = "{world.c.origin}"\n' + INDEX("", "b", 'name = "my-corp"')
    login = {"UV_INDEX_MY_CORP_USERNAME": "me", "UV_INDEX_MY_CORP_PASSWORD": SECRET}
    world.configure(login | {"uv": INDEX("", "a", 'name = "my-corp"'), "uv.toml": project})
    log = cudastrap.install("cublas", env={"all_proxy": None, "no_proxy": None}).stderr
    assert {request.headers["Authorization"] for request in world.b.log} == {None}
    assert not world.c.log
    assert "UV_INDEX_MY_CORP_PASSWORD is not sent" in log
    assert "which 'uv.toml' names" in log

    (cudastrap.home / ".netrc").unlink()
    world.configure({"uv.toml": INDEX("", "a", 'name = "my-corp"')})  # the user names that server too
    assert judge(cudastrap, "uv") == NEW
    cudastrap.install("curand")


def test_no_secret_of_these_settings_is_stored_or_shown(cudastrap, world):
    token = "T0KEN-123"
    cudastrap.env["CUDASTRAP_ARCHIVE_URL"] = f"{world.empty.origin}/compute"
    world.c.pages[f"/{token}/"] = world.c.pages["/links/"]
    world.c.fault(f"/{token}/", status(503), times=1)
    world.old.root, world.old.credentials = f"/{token}", f"me:{SECRET}"
    extra = f"{world.old.origin}/{token}/simple".replace("//", f"//me:{SECRET}@")
    links = f"{world.c.origin}/{token}/?key={SECRET} {world.b.origin}/{token}"
    world.configure({"PIP_INDEX_URL": "<empty>", "PIP_EXTRA_INDEX_URL": extra, "PIP_FIND_LINKS": links})
    results = [
        lock(cudastrap, "cublas", "--cuda=12.8", "--verbose", "--json"),
        cudastrap.install("--locked", LOCK, "--verbose", "--json"),
        cudastrap.install("cublas", "--prefix=new", "--verbose", "--json"),
        cudastrap.install("cudnn==7", "--verbose", status=1),
        cudastrap.install(
            "--upgrade", "--verbose", status=1, env={"PIP_PROXY": f"http://me:{SECRET}@127.0.0.1:x"}
        ),
    ]
    assert world.served() == ["c", "old"]
    kept = repr([[result.stdout, result.stderr] for result in results])
    kept += repr(snapshot(cudastrap.cwd)) + repr(snapshot(cudastrap.cache))
    assert token not in kept
    assert SECRET not in kept


def test_two_feeds_of_one_server_each_get_their_own_password(cudastrap, world):
    urls = [world.a.url.replace("//", "//me:first@"), f"{world.a.origin}/other".replace("//", "//me:second@")]
    cudastrap.install("cublas", "--dry-run", env={"PIP_INDEX_URL": urls[0], "PIP_EXTRA_INDEX_URL": urls[1]})
    sent = [
        {r.headers["Authorization"] for r in world.a.requested(f"/{feed}/*")} for feed in ("simple", "other")
    ]
    assert sent == [{"Basic bWU6Zmlyc3Q="}, {"Basic bWU6c2Vjb25k"}]


@pytest.mark.parametrize("path", [f"/simple/{PROJECT}/", "/files/*cublas*.whl"])
def test_a_mirror_that_is_slower_than_the_timeout_is_outlasted(cudastrap, world, path):
    """The first try gets no answer while it lasts, and the second one gets it later than pip would wait."""
    world.configure({"pip": "[global]\nindex-url = <a>\ndefault-timeout = 0.5"})
    waits = iter([15, 1.5])
    world.a.fault(path, lambda _reply: time.sleep(next(waits, 0)))
    assert "last 1 seconds" in cudastrap.install("cublas").stderr


@pytest.mark.parametrize("hashes", [True, False])
def test_a_warm_cache_installs_with_no_network(cudastrap, world, hashes):
    world.configure({"UV_INDEX": "<empty>", "UV_DEFAULT_INDEX": "<a>"})
    world.a.cache_control, world.a.hashes = "no-cache, no-store", hashes
    cudastrap.install("cublas", "--prefix=first")
    world.a.close()
    world.empty.close()
    assert "using its pages in the cache" in cudastrap.install("cublas").stderr
    assert cudastrap.installed() == cudastrap.installed("--prefix=first")
    assert world.empty.origin in cudastrap.refuses("--upgrade")


def test_a_warm_cache_installs_archives_with_no_network(cudastrap, world, platform):
    publish(world.a, {"12.9.1": [archive("cccl", "12.9.1", platform)]})
    words = ["cccl", "--cuda=12", "--source=archive", f"--archive-url={world.a.origin}/compute"]
    cudastrap.install(*words, "--prefix=first")
    world.a.close()
    cudastrap.install(*words)
    assert cudastrap.installed() == cudastrap.installed("--prefix=first")


def test_a_lock_s_address_serves_where_the_end_user_s_mirror_lacks_the_file(cudastrap, world):
    lock(cudastrap, "cublas", "curand", "--cuda=12.9", "--keep-addresses", "--index-url", world.a.url)
    world.b.take("*cublas*")
    error = cudastrap.json("install", "--locked", LOCK, "--index-url", world.b.url, status=1)["error"]
    assert error["code"] == "not-found"
    world.configure({"PIP_INDEX_URL": world.b.url.replace("//", f"//me:{SECRET}@")})
    assert "recorded address" in cudastrap.install("--locked", LOCK).stderr
    assert world.b.requested("*curand*.whl")
    assert {request.headers["Authorization"] for request in world.a.log} == {None}
    assert world.served() == ["a"]
