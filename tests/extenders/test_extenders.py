import base64
import json
import random
import socket
import ssl
import time

import msgspec
import pytest

from debug_scheduler import UserError, simulate
from debug_scheduler.annotations.keys import go_json
from debug_scheduler.extenders import wire
from debug_scheduler.sandbox.keys import write_keys
from debug_scheduler.testing import make_node, make_pod
from tests.builders.extender import offered, serve

PREFIX = "kube-scheduler-simulator.sigs.k8s.io/"


def run(url, pod=None, nodes=None, call=True, **extender):
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True} | extender],
    }
    objects = [*(nodes or map(make_node, "ab")), pod or make_pod()]
    return simulate(objects, config, call_extenders=call).pod("pod")


def recorded(result, verb):
    (reply,) = json.loads(
        result.manifest["metadata"]["annotations"][f"{PREFIX}extender-{verb}-result"]
    ).values()
    return reply


def only_b(verb, request, handler):
    return {"NodeNames": ["b"]}


def drip(verb, request, handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    for _ in range(2000):
        handler.wfile.write(b"x")
        time.sleep(0.02)


def redirect(verb, request, handler):
    handler.send_response(307)
    handler.send_header("Location", "/elsewhere")
    handler.end_headers()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda *_: {"error": "out of order"}, "out of order"),
        (lambda *_: {"NodeNames": ["z"]}, "which it was not offered"),
        (lambda *_: {"NodeNames": 3}, "cannot be read: NodeNames"),
        (lambda *_: b"<html>", "cannot be read"),
        (lambda *_: b" " * 2**25, "larger than 16 MiB"),
        (lambda *_: None, "closed the connection"),
        (redirect, "code 307"),
        (drip, "no complete reply to filter within 200ms"),
    ],
)
def test_a_failed_call_is_recorded_and_fails_the_attempt_unless_ignorable(answer, cause):
    timeout = "200ms" if answer is drip else "60s"
    with serve(answer) as server:
        strict, lenient = (run(server.url, httpTimeout=timeout, ignorable=each) for each in (False, True))
    assert (strict.node, bool(lenient.node)) == (None, True)
    assert cause in strict.message
    assert cause in recorded(strict, "filter")["Error"] == recorded(lenient, "filter")["Error"]


def test_a_failed_prioritize_call_is_only_recorded():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = run(
            f"http://127.0.0.1:{closed.getsockname()[1]}", filterVerb="", prioritizeVerb="p", weight=1
        )
    assert result.node
    assert recorded(result, "prioritize")[0]["Error"] == "cannot call p: connection refused"


def test_who_is_called_in_a_simulation():
    managed = [{"name": "example.com/fpga", "ignoredByScheduler": True}]
    with serve(only_b) as server:
        assert run(server.url, call=False).node
        assert run(server.url, managedResources=managed).node
        assert not server.requests
        pod = make_pod(requests={"example.com/fpga": 1})
        assert run(server.url, pod, managedResources=managed, bindVerb="bind").node == "b"
    assert [verb for verb, _ in server.requests] == ["filter"]


def test_a_password_is_sent_and_never_shown():
    logins = []
    with serve(lambda verb, request, handler: logins.append(handler.headers["Authorization"])) as server:
        result = run(server.url.replace("//", "//me:s3cret@"))
    assert logins[0] == "Basic " + base64.b64encode(b"me:s3cret").decode()
    assert "s3cret" not in json.dumps(result.manifest)


def test_a_netrc_login_goes_only_to_its_own_host(tmp_path, monkeypatch):
    monkeypatch.setenv("DEBUG_SCHEDULER_NETRC", str(path := tmp_path / "netrc"))
    logins, sent = [], []
    with serve(lambda verb, request, handler: logins.append(handler.headers["Authorization"])) as server:
        with pytest.raises(UserError, match="netrc cannot be read"):
            run(server.url)
        path.write_text("machine 127.0.0.1 login me password two s3cret")
        with pytest.raises(UserError, match="is not a netrc file") as refusal:
            run(server.url)
        assert "s3cret" not in str(refusal.value)
        for entry in ("machine 127.0.0.1", "machine other.example", "default"):
            path.write_text(f"{entry} login me password s3cret")
            run(server.url)
            sent.append(logins[-1])
    assert sent == ["Basic " + base64.b64encode(b"me:s3cret").decode(), None, None]


@pytest.mark.parametrize("reply", [{"Error": "token=s3cret"}, {"FailedNodes": {"a": "token=s3cret"}}])
def test_a_secret_in_a_reply_is_hidden(reply):
    with serve(lambda *_: reply) as server:
        result = run(server.url)
    assert "token=<hidden>" in result.message and "s3cret" not in json.dumps(result.manifest)


def test_a_victim_must_be_on_its_node():
    nodes = [make_node("a", pods=[make_pod("low", requests={"cpu": 4})])]
    with serve(lambda *_: {"NodeNameToMetaVictims": {"a": {"Pods": [{"UID": "u"}]}}}) as server:
        result = run(server.url, make_pod(requests={"cpu": 1}, priority=5), nodes, preemptVerb="preempt")
    assert not result.victims
    assert "not on the node" in recorded(result, "preempt")["Error"]


def test_a_large_reply_is_left_out_of_the_annotations_and_still_counts():
    def answer(verb, request, _):
        names = offered(request)
        if verb == "filter":
            return {"NodeNames": names[1:], "FailedNodes": {names[0]: "no"}}
        return [{"Host": name, "Score": 10 * (name == "node-77")} for name in names]

    with serve(answer) as server:
        result = run(
            server.url, None, [make_node(f"node-{n}") for n in range(500)], prioritizeVerb="p", weight=1
        )
    assert len(json.dumps(result.manifest["metadata"]["annotations"])) < 20_000
    summary = json.loads(result.manifest["metadata"]["annotations"]["debug-scheduler/summary"])
    assert (result.node, summary["reasons"]) == ("node-77", {"Extender": 1})
    assert "extender-prioritize-result" in summary["omitted"]["keys"]


def client_certificate(folder):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization

    key = serialization.load_pem_private_key((folder / "service-account.key").read_bytes(), None)
    model = x509.load_pem_x509_certificate((folder / "server.crt").read_bytes())
    name, validity = (
        x509.Name.from_rfc4514_string("CN=me"),
        (model.not_valid_before_utc, model.not_valid_after_utc),
    )
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, *validity).sign(key, hashes.SHA256())
    (folder / "client.crt").write_bytes(signed.public_bytes(serialization.Encoding.PEM))
    return {"certFile": str(folder / "client.crt"), "keyFile": str(folder / "service-account.key")}


def test_https_with_a_client_certificate(tmp_path):
    write_keys(tmp_path)
    client, trust = client_certificate(tmp_path), {"caFile": str(tmp_path / "ca.crt")}
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    tls.load_verify_locations(client["certFile"])
    tls.verify_mode = ssl.CERT_REQUIRED
    inline = {
        "caData": base64.b64encode((tmp_path / "ca.crt").read_bytes()).decode(),
        "serverName": "localhost",
    }
    with serve(only_b, tls) as server:
        assert run(server.url, tlsConfig=client | trust).node == "b"
        assert run(server.url, tlsConfig=client | inline).node == "b"
        assert run(server.url, tlsConfig=client, enableHTTPS=True).node == "b"
        assert "cannot call filter" in run(server.url, tlsConfig=trust).message
        assert "not trusted" in run(server.url, tlsConfig=client).message
        assert "not trusted" in run(server.url, tlsConfig=client | trust | {"serverName": "other"}).message
        for broken in ({"caFile": str(tmp_path / "absent")}, {"certFile": client["certFile"]}):
            with pytest.raises(UserError, match=r"extenders\[0\]\.tlsConfig"):
                run(server.url, tlsConfig=broken)


def test_any_json_is_read_or_refused_cleanly():
    dice, outcomes = random.Random(7), set()
    keys = ("Nodes", "items", "metadata", "name", "nodenames", "FailedNodes", "Error", "Host", "SCORE")
    keys += ("NodeNameToMetaVictims", "Pods", "uid", "NumPDBViolations")

    def value(depth):
        if not depth or dice.random() < 0.2:
            return dice.choice([None, True, 1, 2**70, 0.5, "", "a", "\ud800"])
        items = [value(depth - 1) for _ in range(dice.randrange(4))]
        return items if dice.random() < 0.3 else {dice.choice(keys): item for item in items}

    for body in (json.dumps(value(4)).encode() for _ in range(2000)):
        for read in (wire.read_filter, wire.read_prioritize, wire.read_preempt, wire.read_bind):
            try:
                outcomes.add(bool(go_json(read(body))))
            except msgspec.DecodeError:
                outcomes.add(False)
    assert outcomes == {True, False}
