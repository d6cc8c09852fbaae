import asyncio
import base64
import json
import os
import socket
import ssl
import sys
import threading
import time

import pytest
import yaml

from debug_scheduler.errors import UserError
from debug_scheduler.kube import credentials as module
from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.sandbox.keys import write_keys

EXEC_VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("KUBE") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(module, "SERVICE_ACCOUNT", tmp_path)
    for constant, name in (("SERVICE_TOKEN_FILENAME", "token"), ("SERVICE_CERT_FILENAME", "ca.crt")):
        monkeypatch.setattr(f"kubernetes.config.incluster_config.{constant}", str(tmp_path / name))


def write(path, name="one", user=None, **cluster):
    cluster = {"server": f"https://{name}.example"} | {k.replace("_", "-"): v for k, v in cluster.items()}
    content = {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": f"in-{name}"}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {"token": "s3cret"}}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(content))
    return str(path)


def authorization(credentials):
    return dict(asyncio.run(credentials.login()).headers).get("Authorization")


def plugin(script):
    return {"exec": {"apiVersion": EXEC_VERSION, "command": sys.executable, "args": ["-c", script]}}


def printing(status):
    return f"print(__import__('json').dumps(dict(apiVersion={EXEC_VERSION!r}, kind='x', status={status})))"


def test_the_order_of_search_is_kubectls(tmp_path, monkeypatch):
    with pytest.raises(UserError, match=r"no kubeconfig at ~/\.kube/config.*--kubeconfig"):
        load_credentials()

    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "fd00::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")
    with pytest.raises(UserError, match="token: No such file"):
        load_credentials()
    write_keys(tmp_path)
    (tmp_path / "token").write_text("pod\n")
    (tmp_path / "namespace").write_text("ours\n")
    found = load_credentials()
    assert (found.server, found.namespace, authorization(found)) == (
        "https://[fd00::1]:6443",
        "ours",
        "Bearer pod",
    )

    write(tmp_path / ".kube/config", "home")
    assert load_credentials().server == "https://home.example"

    (tmp_path / "empty").write_text("clusters: null\ncurrent-context: ''\n")
    second = write(tmp_path / "sub/b", "b", {"tokenFile": "token"})
    (tmp_path / "sub/token").write_text("beside b")
    files = [tmp_path / "absent", tmp_path / "empty", write(tmp_path / "a", "a"), second]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    assert load_credentials().namespace == "in-a"
    assert authorization(load_credentials(context="b")) == "Bearer beside b"

    assert load_credentials(write(tmp_path / "flag", "flag")).server == "https://flag.example"
    with pytest.raises(UserError, match="absent: cannot read"):
        load_credentials(str(tmp_path / "absent"))
    with pytest.raises(UserError, match="no entry named 'flog'; did you mean 'flag'"):
        load_credentials(str(tmp_path / "flag"), "flog")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "current-context is not set"),
        (b"users:\n- token: s3cret: [\n", "not valid YAML at line 2"),
        (b"\x00\xff", "not valid YAML"),
        (b"- s3cret", "not a valid kubeconfig"),
        ({"user": {"token": ["s3cret"]}}, r"user 'one' is not valid: .* at `\$.token`"),
        ({"server": "https://me:s3cret/@host"}, "server is not a valid URL"),
        ({"server": ""}, "server is not a valid URL"),
        ({"server": "https://host:port"}, "server is not a valid URL"),
        ({"proxy_url": "socks5://me:s3cret@host"}, "socks5:// is not supported"),
        ({"certificate_authority": "absent.crt"}, "absent.crt: No such file"),
        ({"certificate_authority_data": "%"}, "not valid base64"),
        ({"certificate_authority_data": "YQ=="}, "holds no PEM certificate"),
        ({"certificate_authority_data": "YQ==", "insecure_skip_tls_verify": True}, "not both"),
        ({"user": {"client-key-data": "YQ=="}}, "must be given together"),
        ({"user": {"client-key-data": "YQ==", "client-certificate-data": "YQ=="}}, "not a matching"),
        ({"user": {"token": "s3cret\nmore"}}, "line break"),
        ({"user": {"auth-provider": {"name": "azure"}}}, "'azure' is not supported"),
        ({"user": {"auth-provider": {"name": "oidc"}}}, "gave no token"),
        ({"user": plugin("exit(3)")}, "failed with exit code 3"),
        ({"user": plugin("print('{s3' + 'cret: [')")}, "failed to print an ExecCredential"),
        ({"user": plugin("print(1)")}, "exec plugin .* failed"),
        ({"user": plugin(printing("{}"))}, "neither a token"),
        ({"user": {"exec": {"apiVersion": "v", "command": "./absent", "installHint": "Get it"}}}, "Get it"),
    ],
)
def test_a_bad_file_is_named_and_its_secrets_are_not(tmp_path, content, expected):
    path = tmp_path / "config"
    path.write_bytes(content) if isinstance(content, bytes) else write(path, **content)
    with pytest.raises(UserError, match=expected) as caught:
        load_credentials(str(path))
    assert str(path) in str(caught.value) and "s3cret" not in str(caught.value)


def test_other_logins(tmp_path):
    def header(user=None, **cluster):
        return authorization(load_credentials(write(tmp_path / "k", user=user, **cluster)))

    jwt = "e30." + base64.urlsafe_b64encode(json.dumps({"exp": 4e9}).encode()).decode().rstrip("=") + ".x"
    assert header({"auth-provider": {"name": "oidc", "config": {"id-token": jwt}}}) == f"Bearer {jwt}"
    assert header({"username": "me", "password": "pw"}) == "Basic bWU6cHc="
    assert header({"as": ""}, server="https://me:pw@host.example") == "Basic bWU6cHc="
    assert load_credentials(str(tmp_path / "k")).server == "https://host.example"
    assert header(server="http://plain.example") is None


@pytest.mark.parametrize("source", ["files", "data", "plugin"])
def test_a_client_certificate_is_presented(tmp_path, source):
    write_keys(tmp_path)
    certificate, key = (tmp_path / "server.crt").read_text(), (tmp_path / "server.key").read_text()
    user = {
        "files": {"client-certificate": "server.crt", "client-key": "server.key"},
        "data": {
            "client-certificate-data": base64.b64encode(certificate.encode()).decode(),
            "client-key-data": base64.encodebytes(key.encode()).decode(),
        },
        "plugin": plugin(printing({"clientCertificateData": certificate, "clientKeyData": key})),
    }[source]
    login = asyncio.run(
        load_credentials(write(tmp_path / "k", user=user, certificate_authority="ca.crt")).login()
    )
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    server.load_verify_locations(tmp_path / "ca.crt")
    server.verify_mode = ssl.CERT_REQUIRED
    near, far = socket.socketpair()
    client = threading.Thread(target=lambda: login.tls.wrap_socket(near, server_hostname="localhost").close())
    client.start()
    # The only pair at hand is a server's. To be refused for that reason, it must have been presented.
    with pytest.raises(ssl.SSLCertVerificationError, match="certificate purpose"):
        server.wrap_socket(far, server_side=True)
    client.join()


def test_files_are_read_again_and_a_failure_keeps_the_old_login(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_REREAD_SECONDS", 0)
    monkeypatch.setattr(module, "_RETRY_SECONDS", 0)
    token = tmp_path / "token"
    token.write_text("first")
    credentials = load_credentials(write(tmp_path / "k", user={"tokenFile": "token"}))
    token.unlink()

    async def rotate():
        first = await credentials.login()
        assert await credentials.refresh(first) is first
        token.write_text("second")
        while (login := await credentials.login()) is first:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        assert dict(login.headers) == {"Authorization": "Bearer second"} and login.tls is first.tls

    asyncio.run(asyncio.wait_for(rotate(), 60))


def test_a_plugin_is_run_again_before_its_token_expires(tmp_path, monkeypatch):
    status = "dict(token=__import__('uuid').uuid4().hex, expirationTimestamp='2100-01-01T00:00:00Z')"
    credentials = load_credentials(write(tmp_path / "k", user=plugin(printing(status))))
    first = authorization(credentials)
    assert authorization(credentials) == first
    monkeypatch.setattr(time, "time", lambda: 4102444800 - 30)
    assert authorization(credentials) == first  # Still good, so nothing waits.
    deadline = time.monotonic() + 60
    while authorization(credentials) == first:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        ("api.corp.example", "", True),
        ("api.corp.example", "*", False),
        ("api.corp.example", "x, .corp.example", False),
        ("api.corp.example", "orp.example", True),
        ("api.corp.example:6443", "api.corp.example:6443", False),
        ("api.corp.example:6443", "api.corp.example:443", True),
        ("10.96.0.1", "10.96.0.0/12", False),
        ("10.200.0.1", "10.96.0.0/12", True),
        ("127.0.0.1:6443", "", False),
        ("localhost", "", False),
    ],
)
def test_the_proxy_of_the_environment(tmp_path, monkeypatch, server, no_proxy, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    proxy = load_credentials(write(tmp_path / "k", server=f"https://{server}")).proxy
    assert str(proxy) == ("http://proxy.example:3128" if proxied else "None")
