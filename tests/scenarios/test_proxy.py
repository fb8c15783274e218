"""A company's network on loopback: tinyproxy, then nginx with TLS, HTTP/2 and a password, then the index."""

import contextlib
import os
import shutil
import socket
import ssl
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import component, noise
from support.installers import UNNAMED, judge, pip_file, uv_file, write

NGINX = """
daemon off; master_process off; pid nginx.pid; {user}
events {{}}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} ssl http2;
        ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate {tls.path}; ssl_certificate_key {tls.key};
        auth_basic mirror; auth_basic_user_file users;
        location / {{ proxy_pass {index.origin}; proxy_buffering off; }}
    }}
}}
"""
TINYPROXY = """
Listen 127.0.0.1
Port {port}
Timeout 60
{login}
ConnectPort {nginx_port}
Filter "{folder}/allowed"
FilterDefaultDeny Yes
LogFile "{folder}/proxy.log"
LogLevel Connect
"""
SQUID = """
http_port 127.0.0.1:{port}
pid_filename none
cache_log /dev/null
access_log none
pinger_enable off
visible_hostname proxy.example
dns_nameservers 127.0.0.1
auth_param ntlm program {judge} --helper-protocol=squid-2.5-ntlmssp --username=employee --password=badge
auth_param ntlm children 16
acl staff proxy_auth REQUIRED
http_access allow staff
http_access deny all
mime_table /dev/null
icon_directory {root}/share
error_directory {root}/share/squid-langpack/en
unlinkd_program {root}/lib/squid/unlinkd
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def listening(port, *command):
    with subprocess.Popen(command, env={"PATH": f"{os.defpath}:/usr/sbin"}) as server:
        try:
            while True:
                assert server.poll() is None
                with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.01)
            yield
        finally:
            server.kill()


@pytest.fixture
def company(request, cudastrap, index, certificate, tmp_path):
    login = getattr(request, "param", "BasicAuth employee badge")
    port = free_port()
    user = "" if os.geteuid() else "user root;"
    (tmp_path / "nginx.conf").write_text(NGINX.format(user=user, port=port, tls=certificate, index=index))
    (tmp_path / "users").write_text("me:{PLAIN}p@ss word\n")
    (tmp_path / "allowed").write_text("^localhost$\n")
    with listening(port, "nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"):
        proxy_port = free_port()
        (tmp_path / "proxy.conf").write_text(
            TINYPROXY.format(port=proxy_port, nginx_port=port, folder=tmp_path, login=login)
        )
        with listening(proxy_port, "tinyproxy", "-d", "-c", tmp_path / "proxy.conf"):
            cudastrap.env |= {
                "https_proxy": f"http://employee:badge@127.0.0.1:{proxy_port}",
                "no_proxy": None,
                "CUDASTRAP_INDEX_URL": f"https://me:p%40ss%20word@localhost:{port}/simple",
                "SSL_CERT_FILE": certificate.authority,
            }
            yield SimpleNamespace(port=port, proxy_port=proxy_port, log=tmp_path / "proxy.log")


def test_an_install_passes_through(cudastrap, index, company, certificate, platform):
    context = ssl.create_default_context(cafile=certificate.authority)
    context.set_alpn_protocols(["h2", "http/1.1"])
    plain = socket.create_connection(("127.0.0.1", company.port))
    with context.wrap_socket(plain, server_hostname="localhost") as connection:
        assert connection.selected_alpn_protocol() == "h2"

    payload = noise(20_000_000)
    index.add(component("cublas", "12.9.1", platform, files={"include/large.bin": payload}))
    cudastrap.install()
    assert cudastrap.installed().keys() >= {"cudart", "nvrtc", "cublas"}
    intact = (cudastrap.prefix / "include/large.bin").read_bytes() == payload
    assert intact
    assert sum(request.status == 206 for request in index.requested("*cublas*.whl")) > 2
    assert company.log.read_text().count(f"CONNECT localhost:{company.port}") > 2


def test_the_issuer_is_named_through_the_proxy(cudastrap, index, company, certificate):
    assert certificate.issuer in cudastrap.refuses("cublas", env={"SSL_CERT_FILE": None})
    assert index.log == []


def test_a_wrong_password_is_laid_at_the_right_door(cudastrap, company):
    error = cudastrap.refuses("cublas", "--index-url", f"https://me:wrong@localhost:{company.port}/simple")
    assert "401" in error
    error = cudastrap.refuses("cublas", env={"https_proxy": f"http://127.0.0.1:{company.proxy_port}"})
    assert "407" in error
    assert "proxy's credentials" in error
    wrong = {"https_proxy": f"http://employee:lost-badge@127.0.0.1:{company.proxy_port}"}
    error = cudastrap.json("install", "cublas", env=wrong, status=1)["error"]
    assert error["code"] == "network"
    assert "proxy's credentials" in error["hint"]
    assert "lost-badge" not in repr(error)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_installer_s_own_proxy_is_ours(cudastrap, company, certificate, installer):
    url, proxy = cudastrap.env["CUDASTRAP_INDEX_URL"], cudastrap.env["https_proxy"]
    cudastrap.env |= UNNAMED | {"https_proxy": None}
    if installer == "pip":
        cert = cudastrap.native(certificate.authority)
        write(pip_file(cudastrap), f"[global]\nindex-url = {url}\nproxy = {proxy}\ncert = {cert}\n")
        cudastrap.env |= {"SSL_CERT_FILE": None, "no_proxy": "localhost"}
    else:
        write(uv_file(cudastrap), f'index-url = "{url}"\nhttps-proxy = "{proxy}"\n')
    if not cudastrap.runner:
        judge(cudastrap, installer)
        assert "CONNECT" in company.log.read_text()
    before = company.log.read_text().count("CONNECT localhost")
    assert "badge" not in cudastrap.install("cublas", "--verbose").stderr
    assert company.log.read_text().count("CONNECT localhost") > before


@pytest.mark.windows
@pytest.mark.parametrize("company", [""], indirect=True)
def test_windows_own_proxy_is_used_when_no_variable_names_one(cudastrap, company):
    """All tests share the registry. The others have a proxy variable, so these values do not reach them."""
    key = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings"

    def store(name, value):
        kind = "REG_DWORD" if isinstance(value, int) else "REG_SZ"
        cudastrap.execute(
            [*cudastrap.runner, "reg", "add", key, "/f", "/v", name, "/t", kind, "/d", str(value)]
        )

    def passes(**env):
        before = company.log.read_text().count("CONNECT localhost")
        cudastrap.install("cublas", "--dry-run", env={"all_proxy": None, "https_proxy": None} | env)
        return company.log.read_text().count("CONNECT localhost") > before

    try:
        store("ProxyServer", f"http=127.0.0.1:1;https=127.0.0.1:{company.proxy_port}")
        store("ProxyOverride", "*.corp.example;<-loopback>")
        store("ProxyEnable", 1)
        assert passes()
        assert not passes(http_proxy="http://127.0.0.1:1")
        store("ProxyOverride", "<-loopback>;local*")
        assert not passes()
        store("ProxyOverride", "<-loopback>")
    finally:
        store("ProxyEnable", 0)
    assert not passes()


@pytest.mark.windows
@pytest.mark.skipif(
    not (shutil.which("squid") and shutil.which("ntlm_auth")),
    reason="needs squid, and winbind for Wine's NTLM: scripts/setup ntlm",
)
def test_a_proxy_that_takes_only_ntlm_is_answered(cudastrap, index, tmp_path):
    squid, port = Path(shutil.which("squid")), free_port()
    write(
        tmp_path / "squid.conf",
        SQUID.format(port=port, root=squid.parents[1], judge=shutil.which("ntlm_auth")),
    )
    with listening(port, squid, "-N", "-f", tmp_path / "squid.conf"):
        env = {"http_proxy": f"http://employee:wrong@127.0.0.1:{port}", "no_proxy": None}
        assert "407" in cudastrap.refuses("cublas", env=env)
        assert not index.log
        cudastrap.install("cublas", env=env | {"http_proxy": f"http://employee:badge@127.0.0.1:{port}"})
    assert all("squid" in request.headers["Via"] for request in index.log)
