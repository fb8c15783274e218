"""Certificates, redirects and credentials."""

import base64
import ssl

import pytest
from support import Certificate, component, noise, redirect, snapshot

SECRET = "s3cret-word"
WHEEL = "/files/*cublas*.whl"


@pytest.fixture
def secure(serve, stock_wheels, certificate, cudastrap):
    index = serve(stock_wheels, certificate)
    cudastrap.env["CUDASTRAP_INDEX_URL"] = index.url
    return index


def test_an_unknown_authority_is_named_and_is_sent_nothing(cudastrap, secure, certificate):
    error = cudastrap.refuses("cublas", "--index-url", secure.url.replace("://", f"://me:{SECRET}@"))
    assert certificate.issuer in error
    assert "--cacert" in error
    assert secure.log == []


def test_the_issuer_is_named_for_the_host_that_a_redirect_led_to(cudastrap, index, secure, certificate):
    index.fault(WHEEL, redirect(f"{secure.origin}/files/any.whl"))
    assert certificate.issuer in cudastrap.refuses("cublas", "--index-url", index.url)
    assert secure.log == []


def test_a_certificate_for_another_host_is_refused(cudastrap, serve, tmp_path):
    other = Certificate(tmp_path / "other", host="mirror.example")
    index = serve([], other)
    assert other.issuer in cudastrap.refuses("cublas", "--index-url", index.url, "--cacert", other.authority)
    assert index.log == []


@pytest.mark.parametrize("variable", ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"])
def test_a_private_authority_is_named_by_a_variable(cudastrap, secure, certificate, variable):
    cudastrap.install("cublas", env={variable: certificate.authority})
    assert secure.requested(WHEEL)


@pytest.mark.parametrize("vouching", ["system", "conda", "pip"])
def test_conda_s_and_pip_s_authorities_add_to_the_system_s(
    cudastrap, secure, certificate, tmp_path, vouching
):
    other = Certificate(tmp_path / "other", issuer="Public CA", kind="ec -pkeyopt ec_paramgen_curve:P-256")
    files = {name: (certificate if name == vouching else other).authority for name in ("conda", "pip")}
    env = {"SSL_CERT_FILE": files["conda"], "__CONDA_OPENSSL_CERT_FILE_SET": "1", "PIP_CERT": files["pip"]}
    if vouching == "system":
        if cudastrap.platform.windows:
            pytest.skip("Wine does not consult the store")
        cudastrap.execute(["openssl", "rehash", certificate.authority.parent])
        env["SSL_CERT_DIR"] = certificate.authority.parent
    assert "certificates of the system" in cudastrap.install("cublas", "--verbose", env=env).stderr
    assert certificate.issuer in cudastrap.refuses("curand", "--cacert", other.authority, env=env)


@pytest.mark.linux
def test_a_folder_of_authorities_serves(cudastrap, secure, certificate):
    folder = certificate.authority.parent
    cudastrap.execute(["openssl", "rehash", folder])
    cudastrap.install("cublas", env={"SSL_CERT_DIR": folder})
    assert secure.requested(WHEEL)


def test_an_authority_saved_by_notepad_serves(cudastrap, secure, certificate):
    path = cudastrap.home / "saved.pem"
    path.write_bytes(("\ufeff" + certificate.authority.read_text().replace("\n", "\r\n")).encode())
    cudastrap.install("cublas", "--cacert", path)
    assert secure.requested(WHEEL)


@pytest.mark.parametrize(
    "encode",
    [
        None,
        lambda _: b"",
        ssl.PEM_cert_to_DER_cert,
        lambda text: text.encode("utf-16"),
        lambda text: text[:200].encode(),
        lambda text: (text[:200] + "\n" + text[-26:]).encode(),
    ],
    ids=["absent", "empty", "der", "utf-16", "cut", "garbled"],
)
def test_a_useless_authority_file_is_named(cudastrap, secure, certificate, encode):
    path = cudastrap.home / "company.pem"
    if encode:
        path.write_bytes(encode(certificate.authority.read_text()))
    error = cudastrap.refuses("cublas", "--cacert", path)
    assert "company.pem" in error
    assert "PEM" in error
    assert secure.log == []


@pytest.mark.parametrize("start", ["https", "http"])
def test_no_redirect_leads_from_https_to_http(cudastrap, index, secure, serve, certificate, start):
    plain = serve()
    index.fault("*", redirect(f"{secure.url}/cuda-toolkit/"))
    secure.fault("*", redirect(f"{plain.url}/cuda-toolkit/"))
    url = secure.url if start == "https" else index.url
    assert "not HTTPS" in cudastrap.refuses("cublas", "--index-url", url, "--cacert", certificate.authority)
    assert plain.log == []


def test_redirects_have_an_end(cudastrap, index):
    index.fault(WHEEL, redirect("cublas-again.whl"))
    assert "redirects" in cudastrap.refuses("cublas")


@pytest.mark.parametrize("kept_in", ["url", "netrc"])
def test_credentials_do_not_follow_a_redirect(cudastrap, index, serve, platform, tmp_path, kept_in):
    wheel = component("cublas", "12.9.1", platform, files={"include/large.bin": noise(12_000_000)})
    elsewhere = serve([wheel])
    index.add(wheel)
    index.credentials = f"me:{SECRET}"
    # A relative step comes first, as libcurl would resolve it against a URL with the credentials in it.
    index.fault(WHEEL, lambda reply: reply.status == 401 or redirect("/moved")(reply))
    host = elsewhere.origin.removeprefix("http:")
    host = host.replace("127.0.0.1", "localhost") if kept_in == "netrc" else host  # netrc knows no ports
    index.fault("/moved", lambda reply: reply.status == 401 or redirect(f"{host}/files/{wheel.name}")(reply))
    netrc = tmp_path / "netrc"
    netrc.write_text(f"machine 127.0.0.1 login me password {SECRET}\nmachine localhost\n")

    url = index.url.replace("://", f"://{index.credentials}@") if kept_in == "url" else index.url
    env = {"NETRC": netrc if kept_in == "netrc" else None}
    result = cudastrap.install("cublas", "--verbose", "--index-url", url, env=env)
    assert len(elsewhere.log) > 1
    sent = {request.headers["Authorization"] or "Basic " for request in elsewhere.log}
    assert not any(SECRET.encode() in base64.b64decode(header[6:]) for header in sent)
    kept = [*snapshot(cudastrap.cache).values(), *snapshot(cudastrap.cwd).values()]
    assert not any(SECRET.encode() in data for data in kept if isinstance(data, bytes))
    assert SECRET not in result.stdout + result.stderr


def test_credentials_are_sent_when_a_redirect_leads_to_their_origin(cudastrap, index, serve):
    front = serve()
    name = next(name for name in index.wheels if "cublas_cu12-12.9" in name)
    front.fault("*", redirect(f"{index.origin}/files/{name}"))
    index.fault(WHEEL, redirect(f"{front.origin}/out"), times=1)
    index.credentials = f"me:{SECRET}"
    cudastrap.install("cublas", "--index-url", index.url.replace("://", f"://{index.credentials}@"))
    assert [request.headers["Authorization"] for request in front.log] == [None]
    assert 401 not in [request.status for request in index.log]


@pytest.mark.parametrize("proxy", [f"http://me:{SECRET}@127.0.0.1:port", f"gopher://me:{SECRET}@127.0.0.1"])
def test_a_faulty_proxy_variable_does_not_show_its_password(cudastrap, proxy):
    result = cudastrap.install("cublas", "--verbose", status=1, env={"all_proxy": proxy, "no_proxy": None})
    assert "proxy" in result.stderr
    assert SECRET not in result.stderr
