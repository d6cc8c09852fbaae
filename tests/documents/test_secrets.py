import base64
import json
import os
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from debug_scheduler.cli import main
from debug_scheduler.documents.secrets import public_annotations, public_document, public_message, public_text
from tests.builders.manifests import workload
from tests.builders.objects import node, pod, resource

KEY = "-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----\n"
ENCODED = base64.b64encode(KEY.encode()).decode()
URL = "https://me:hunter2@127.0.0.1:1/x"
V1 = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
V1 |= {"extenders": [{"urlPrefix": URL, "filterVerb": "filter", "tlsConfig": {"keyData": ENCODED}}]}


def printed(tmp_path, document, *arguments):
    (path := tmp_path / "file.json").write_text(json.dumps(document))
    return CliRunner().invoke(main, [*arguments, str(path)], catch_exceptions=False)


def leaks(text):
    return "hunter" in text or ENCODED[:60] in text


@pytest.mark.parametrize(
    "password", ["hunter2", "hunter@2", "hunter/2", "hunter#2", "hunter%402", "hunter'2"]
)
def test_passwords_as_people_type_them(password):
    url = f"https://me:{password}@host:8443/path"
    assert public_document({"URLPrefix": url}) == {"URLPrefix": "https://host:8443/path"}
    assert public_text(f'calling "{url}" for a@b') == 'calling "https://host:8443/path" for a@b'


@pytest.mark.parametrize(
    "text",
    [
        "https://host:8443/a@b",
        "https://[::1]:8443/a@b",
        "docker://registry:5000/image@sha256:00",
        base64.b64encode(b"-----BEGIN CERTIFICATE-----\nAAAA\n").decode(),
    ],
)
def test_what_is_no_secret_stays(text):
    assert public_document({"url": text, "other": text}) == {"url": text, "other": text}


@pytest.mark.parametrize(
    "config",
    [
        V1,
        {"kind": "Policy", "Extenders": [{"URLPrefix": URL, "TLSConfig": {"KeyData": ENCODED}}]},
        {"Extenders": [{"extender_client_config": {"url": URL, "key": KEY}}]},
        {"Extenders": [{"ExtenderClientConfig": {"Url": URL, "Key": ENCODED}}]},
        {"kind": "ConfigMap", "data": {"config": json.dumps(V1)}},
    ],
)
def test_snapshot_and_show_in_every_format(tmp_path, config):
    annotated = pod("p")
    key = "kube-scheduler-simulator.sigs.k8s.io/extender-filter-result"
    annotated["metadata"]["annotations"] = {key: json.dumps({URL: {}})}
    snapshot = {"apiVersion": "debug-scheduler/v1", "kind": "Snapshot", "schedulerConfig": config}
    saved = printed(tmp_path, snapshot | {"items": [node("a"), annotated]}, "snapshot", "-f")
    reopened = printed(tmp_path, json.loads(saved.stdout)["schedulerConfig"], "config", "show")
    for result in (saved, reopened, printed(tmp_path, config, "config", "show", "-o", "json")):
        assert "https://127.0.0.1:1/x" in result.stdout and not leaks(result.output)


@pytest.mark.parametrize(
    "extender",
    [
        URL + "/long" * 30,
        {"urlPrefix": "https://me:hunter/2@host"},
        {"urlPrefix": "https://host", "tlsConfig": KEY},
        {"urlPrefix": "https://host", "tlsConfig": ENCODED},
        {"urlPrefix": "https://host", URL: None},
    ],
)
def test_errors_quote_no_secret(tmp_path, extender):
    result = printed(tmp_path, V1 | {"extenders": [extender]}, "config", "validate")
    assert result.exit_code == 2 and "extenders[0]" in result.stderr and not leaks(result.output)


def test_convert_keeps_secrets_for_a_file_and_not_for_a_terminal(tmp_path):
    result = printed(tmp_path, V1, "config", "convert")
    assert URL in result.stdout and ENCODED in result.stdout and "holds the original's" in result.stderr
    far, near = os.openpty()
    with os.fdopen(far, "rb", 0) as screen, os.fdopen(near, "wb", 0) as terminal:
        command = [sys.executable, "-m", "debug_scheduler", "config", "convert", tmp_path / "file.json"]
        subprocess.run(command, stdout=terminal, stderr=terminal, check=True)
        shown = ""
        while "filterVerb" not in shown:
            shown += screen.read(65536).decode()
    assert "not shown" in shown and not leaks(shown)


MESSAGES = [
    "mount -o username=u,password=hunter2,vers=3.0 failed",
    'mount -t cifs -o user=u,pass=hun,ter"hunter2 //host/share',
    "mount -t cifs -o user=u%hunter2 //host/share",
    "mount -t ceph -o name=admin,secret=hunter2==",
    "rbd map --id admin --key=hunter2 failed",
    "iscsiadm -n node.session.auth.password -v hunter2",
    "ran tool --password hunter2 --verbose",
    "ran tool --client-secret 'a hunter2'",
    'DB_PASSWORD="a hunter2" is wrong',
    "AWS_SECRET_ACCESS_KEY=a/hunter2+b",
    "AccountName=a;AccountKey=hunter2==;EndpointSuffix=example",
    "Server=db;Pwd=hunter2;",
    'Get "https://bucket.example/blob?X-Amz-Credential=hunter1&X-Amz-Signature=hunter2": i/o timeout',
    "GET https://a.example/c?sv=2020&sig=hunter2: 403 Forbidden",
    "https://cdn.example/a?verify=hunter1\\u0026anything=hunter2",
    "GET /blob?se=1&sig=hunter2",
    "cannot clone https://hunter2@git.example/a",
    "cannot reach redis://:hunter2@db:6379",
    "cannot open me:hunter2@tcp(db:3306)/shop",
    'the reply was {"access_token": "hunter2", "ttl": 5}',
    'the reply was "{\\"password\\":\\"a hunter2\\"}"',
    "options map[password:hunter2 user:u]",
    'config {User:"u", ApiKey:"a hunter2"}',
    "password: hunter",
    "X-Auth-Token: hunter2",
    "Authorization: Basic hunter",
    'headers {"Authorization":["Bearer hunter2"]}',
    "sent bearer hunter2",
    "eyJhbGciOiJub25lIn0.hunter2.c2ln has expired",
    'Invalid value: core.EnvVar{Name:"DSN", Value:"hunter2", ValueFrom:nil}',
    'Invalid value: [{"name":"DSN","value":"hunter2"}]',
    f"cannot parse {KEY}",
]


@pytest.mark.parametrize("message", MESSAGES)
def test_a_message_loses_its_secrets(message):
    public = public_message(message)
    assert not leaks(public) and public_message(public) == public
    recorded = json.dumps([{"result": json.dumps({"Token": "passed", "Other": message})}])
    (entry,) = json.loads(public_annotations({"history": recorded})["history"])
    assert json.loads(entry["result"]) == {"Token": "passed", "Other": public}


def test_a_message_keeps_its_cause():
    message = 'mount -o user=u,password=p,vers=3 failed; Get "https://a.example/b?sig=s": i/o timeout'
    assert public_message(message) == (
        'mount -o user=u,password=<hidden>,vers=3 failed; Get "https://a.example/b?<hidden>": i/o timeout'
    )


@pytest.mark.parametrize(
    "message",
    [
        'MountVolume.SetUp failed for volume "token" : secret "db-password" not found',
        'failed to get secret: secrets "a" not found',
        "couldn't find key password in Secret shop/db",
        "failed to authorize: failed to fetch oauth token: unexpected status: 401 Unauthorized",
        'failed to fetch anonymous token: Get "https://auth.example/token": EOF',
        "pull access denied: no basic auth credentials",
        "invalid bearer token, service account token has expired",
        'Back-off pulling image "vault-token:1.2@sha256:00"',
        'User "system:serviceaccount:external-secret:default" cannot create pods',
        "exceeded quota: q, requested: secrets=1,requests.cpu=2, used: requests.cpu=4",
        "1 node(s) had untolerated taint {key: value}, topologyKey=zone",
    ],
)
def test_a_message_with_no_secret_stays(message):
    assert public_message(message) == message


@pytest.mark.parametrize(
    "piece", ["://", "a", "a:", "--a", "token", "password=\\", "\\", "eyJ", "user=", " "]
)
def test_a_long_message_does_not_hang(piece):
    started = time.process_time()
    public_message("? @ key value user= eyJ bearer authorization " + piece * (2**17 // len(piece)))
    assert time.process_time() - started < 5


def troubled_cluster():
    said = "failed: password=hunter2 " + "x" * 300 + ' Get "https://a.example/b?sig=hunter2' + "0" * 200 + '"'
    condition = {"status": "False", "reason": "SchedulerError", "message": said}
    unmounted, unpulled, crashing = (
        pod(name, nodeName="a") for name in ("unmounted", "unpulled", "crashing")
    )
    unmounted["status"] = {"phase": "Pending"}
    status = {"name": "main", "state": {"waiting": {"reason": "ErrImagePull", "message": said}}}
    unpulled["status"] = {"phase": "Pending", "containerStatuses": [status]}
    status = {"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    status["lastState"] = {"terminated": {"exitCode": 1, "reason": "Error", "message": said}}
    crashing["status"] = {"phase": "Running", "containerStatuses": [status]}
    key = "kube-scheduler-simulator.sigs.k8s.io/filter-result"
    refused = pod("refused", cpu="99", annotations={key: json.dumps({"a": {"Licence": said}})})
    refused["status"] = {"conditions": [{"type": "PodScheduled"} | condition]}
    about = {"kind": "Pod", "name": "unmounted", "namespace": "default"}
    event = resource("v1", "Event", "e", "default", involvedObject=about, message=said)
    return [
        node("a"),
        unmounted,
        unpulled,
        crashing,
        refused,
        event | {"type": "Warning", "reason": "FailedMount"},
    ]


@pytest.mark.parametrize(
    "command",
    ["snapshot", "explain unmounted -o yaml", "explain refused -o json"]
    + [f"explain {name}" for name in ("unmounted", "unpulled", "crashing", "refused")],
)
def test_no_command_repeats_a_secret_from_a_message(tmp_path, command):
    result = printed(tmp_path, {"kind": "List", "items": troubled_cluster()}, *command.split(), "-f")
    assert "password=<hidden>" in result.stdout and not leaks(result.output)


def test_simulate_prints_no_environment_and_reads_its_own_output(tmp_path):
    told = {"env": [{"name": "A", "value": "hunter2"}], "command": ["hunter2"], "args": ["hunter2"]}
    told["livenessProbe"] = {"httpGet": {"port": 1, "httpHeaders": [{"name": "A", "value": "hunter2"}]}}
    told["lifecycle"] = {"postStart": {"exec": {"command": ["hunter2"]}}}
    spec = {
        field: [{"name": field.lower(), "image": "i"} | told] for field in ("containers", "initContainers")
    }
    spec["volumes"] = [{"name": "v", "csi": {"driver": "d", "volumeAttributes": {"a": "hunter2"}}}]
    spec["nodeSelector"] = labels = {"env": "prod", "command": "x"}
    notes = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "copy": json.dumps(spec)}
    web = pod("web", annotations=notes | {"db/password": "hunter2", "team": "shop"}, **spec)
    objects = [node("a", labels=labels), web, workload("Deployment", "api", template=spec)]
    for form in ("yaml", "json"):
        result = printed(tmp_path, {"kind": "List", "items": objects}, "simulate", "-o", form, "-f")
        assert result.exit_code == 0 and not leaks(result.output)
    shown = next(each for each in json.loads(result.stdout)["items"] if each["metadata"]["name"] == "web")
    assert (shown["spec"]["nodeName"], shown["spec"]["nodeSelector"]) == ("a", labels)
    assert shown["spec"]["containers"][0]["env"] == [{"name": "A"}]
    assert {"team", "debug-scheduler/summary"} <= shown["metadata"]["annotations"].keys()
    (after := tmp_path / "after.json").write_text(result.stdout)
    again = CliRunner().invoke(main, ["simulate", "-f", str(tmp_path / "file.json"), "-f", str(after)])
    assert (again.exit_code, again.stdout.splitlines()[0]) == (0, "No pod is waiting for a node.")


@pytest.mark.parametrize("flags", [(), ("--unchecked",), ("--dry-run",)])
@pytest.mark.parametrize(
    ("config", "field"),
    [
        (V1, "extenders[0].urlPrefix"),
        (V1, "extenders[0].tlsConfig.keyData"),
        (V1 | {"extenders": [{"urlPrefix": "https://hunter2@127.0.0.1:1"}]}, "extenders[0].urlPrefix"),
        (V1 | {"extenders": [{"urlPrefix": "https://127.0.0.1:1?t=hunter2"}]}, "extenders[0].urlPrefix"),
        ({"kind": "Policy", "Extenders": [{"TLSConfig": {"KeyData": "aHVudGVy"}}]}, "TLSConfig.KeyData"),
        ({"Extenders": [{"ExtenderClientConfig": {"Key": KEY}}]}, "Extenders[0].ExtenderClientConfig.Key"),
        ({"kind": "ConfigMap", "data": {"config": json.dumps(V1)}}, "extenders[0].tlsConfig.keyData"),
        ({"kind": "ConfigMap", "data": {"config": f"{{}}\n# {URL}"}}, "the document"),
    ],
)
def test_apply_refuses_a_secret_before_it_looks_for_a_cluster(tmp_path, config, field, flags):
    result = printed(tmp_path, config, "config", "apply", f"--kubeconfig={tmp_path / 'absent'}", *flags)
    assert result.exit_code == 2 and f"{field}: holds a password" in result.stderr
    assert all(word in result.stderr for word in ("file.json", "keyFile", "DEBUG_SCHEDULER_NETRC"))
    assert not leaks(result.output)
