"""`simulate --live` asks the API server, which stores nothing."""

import base64
import contextlib
import http.server
import json
import ssl
import threading

import pytest

from debug_scheduler.objects.store import changed
from e2e.chart.tools import environment
from e2e.chart.tools import run as run_program
from e2e.harness import ApiError, node, pod, resource, wait_for
from e2e.kube.support import custom_kind, limited_kubeconfig
from tests.builders.manifests import container, run, workload

ADMISSION = "admissionregistration.k8s.io/v1"
POD_CREATION = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
WIDGETS = resource(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "widgets.example.com",
    spec={
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
                },
            }
        ],
    },
)


def web(main=None, name="web", **template):
    containers = [container(requests={"cpu": "1"}) | (main or {})]
    return workload("Deployment", name, template={"containers": containers} | template)


def secret(name="login", **fields):
    return resource("v1", "Secret", name, "default", stringData={"password": "hush"}, **fields)


def needing(name, optional=False):
    return web({"envFrom": [{"secretRef": {"name": name, "optional": optional}}]})


def rehearse(kubeconfig, objects, *flags):
    arguments = ("--kubeconfig", kubeconfig, "-f", "-", "--changed-only", "--verdict", *flags)
    result = run("simulate", *arguments, stdin=json.dumps(objects))
    assert result.exit_code in (0, 1), result.stderr
    assert "hush" not in result.output
    return json.loads(result.stdout) | {"stderr": result.stderr}


def codes(cluster, *objects, flags=()):
    return [
        each["code"] for each in rehearse(cluster.kubeconfig, objects, *flags)["problems"] if each["counts"]
    ]


def everything(cluster):
    kinds = (name for name, each in cluster.served.items() if "list" in each.verbs and name != "Lease")
    return {
        (kind, each["metadata"].get("uid"), each["metadata"].get("resourceVersion"))
        for kind in kinds
        for each in cluster.list(kind)
    }


def test_a_whole_release_is_asked_about_and_nothing_is_stored(own_cluster):
    own_cluster.create_all([node("a"), web(), secret()])
    claims = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "disk",
        "resources": {"requests": {"storage": "1Gi"}},
    }
    release = [
        resource("v1", "Namespace", "shop"),
        resource("v1", "ConfigMap", "settings", "shop"),
        changed(web({"envFrom": [{"configMapRef": {"name": "settings"}}]}), metadata={"namespace": "shop"}),
        WIDGETS,
        resource("example.com/v1", "Widget", "one", spec={"size": 1}),
        resource("scheduling.k8s.io/v1", "PriorityClass", "gold", value=9),
        resource("storage.k8s.io/v1", "StorageClass", "disk", provisioner="disk.example.com"),
        resource("v1", "ServiceAccount", "db"),
        resource("v1", "Service", "db", spec={"type": "NodePort", "ports": [{"port": 80}]}),
        workload(
            "StatefulSet",
            "db",
            template={"priorityClassName": "gold", "serviceAccountName": "db"},
            volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claims}],
        ),
        web({"image": "example:2"}),
        secret(),
        pod("debug"),
    ]
    wait_for(lambda: everything(own_cluster) == everything(own_cluster))
    before = everything(own_cluster)
    verdict = rehearse(own_cluster.kubeconfig, release, "-A")
    assert (verdict["outcome"], verdict["serverAsked"], verdict["stderr"]) == ("passes", "partly", "")
    assert everything(own_cluster) == before
    release[2]["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = [
        {"name": "x", "mountPath": "/x"}
    ]
    assert codes(own_cluster, *release) == ["Invalid"]
    assert codes(own_cluster, resource("example.com/v1", "Widget", "one")) == ["NotServed"]


def test_it_still_answers_with_only_list(cluster, tmp_path):
    cluster.create(node("a"))
    kubeconfig = limited_kubeconfig(
        cluster, tmp_path / "config", {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}
    )
    verdict = rehearse(kubeconfig, [web(), web(name="api"), secret()])
    assert (verdict["outcome"], verdict["serverAsked"]) == ("passes", "no")
    assert (verdict["stderr"].count("\n"), "not allowed to create" in verdict["stderr"]) == (1, True)
    assert rehearse(kubeconfig, [web({"resources": {"requests": {"cpu": "9"}}})])["outcome"] == "fails"
    assert rehearse(kubeconfig, [needing("absent")])["problems"][0]["code"] == "MissingConfig"
    assert rehearse(kubeconfig, [needing("absent")], "--no-dry-run")["stderr"] == ""


def test_a_refusal_quotes_no_values(cluster):
    job = workload(
        "Job", "once", template={"containers": [container() | {"env": [{"name": "A", "value": "hush"}]}]}
    )
    cluster.create_all(
        [node("a"), job, secret(immutable=True), web({"args": ["hush"]}), pod("p", nodeName="a")]
    )
    job["spec"]["template"]["spec"]["containers"][0]["image"] = "example:2"
    assert codes(cluster, job) == ["Immutable"]
    assert codes(cluster, secret(immutable=True) | {"stringData": {"password": "hush2"}}) == ["Immutable"]
    assert codes(cluster, web({"args": ["hush", "2"], "livenessProbe": {"perod": 1}})) == ["Invalid"]
    assert codes(cluster, pod("p", containers=[container() | {"args": ["hush"]}])) == ["Immutable"]
    assert codes(cluster, resource("v1", "ConfigMap", "../secrets/login")) == ["Invalid"]


def test_new_pods_need_their_secrets(cluster):
    owned = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "default"}
    cluster.create_all([node("a"), secret(meta={"annotations": owned})])
    hook = workload("Job", "keys", template={"containers": [container() | {"args": ["--secret=tls"]}]})
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-install,pre-upgrade"}
    unmounted = web(volumes=[{"name": "tls", "secret": {"secretName": "tls"}}])
    for sound in (
        [needing("login")],
        [needing("tls", optional=True)],
        [needing("tls"), secret("tls")],
        [unmounted],
    ):
        assert codes(cluster, *sound) == []
    role = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]}
    role = resource("rbac.authorization.k8s.io/v1", "Role", "keys", meta=hook["metadata"], rules=[role])
    for name, *makers in (("tls", hook), ("other", hook, role)):
        verdict = rehearse(cluster.kubeconfig, [needing(name), *makers])
        assert (verdict["outcome"], verdict["unchecked"][0]["what"]) == ("passes", f'the Secret "{name}"')
    assert codes(cluster, needing("other"), hook) == ["MissingConfig"]
    assert codes(cluster, needing("tls")) == ["MissingConfig"]
    assert codes(cluster, needing("login"), flags=["--helm-release=shop"]) == ["MissingConfig"]
    hook["spec"]["template"] = needing("tls")["spec"]["template"]
    hook["spec"]["template"]["spec"]["restartPolicy"] = "Never"
    assert codes(cluster, hook, secret("tls")) == ["MissingConfig"]


@contextlib.contextmanager
def injector(cluster):
    """A webhook gives every new pod a sidecar of 2 CPUs."""
    sidecar = {"op": "add", "path": "/spec/containers/-", "value": container("proxy", requests={"cpu": "2"})}
    patch = base64.b64encode(json.dumps([sidecar]).encode()).decode()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            review["response"] = {
                "uid": review["request"]["uid"],
                "allowed": True,
                "patch": patch,
                "patchType": "JSONPatch",
            }
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review).encode())

        def log_message(self, *_):
            pass

    plane, context = cluster.control_plane, ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(plane.folder / "server.crt", plane.folder / "server.key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        client = {
            "url": f"https://127.0.0.1:{server.server_port}",
            "caBundle": base64.b64encode(plane.ca_file.read_bytes()).decode(),
        }
        hook = {
            "name": "mesh.example.com",
            "clientConfig": client,
            "rules": [POD_CREATION],
            "sideEffects": "None",
        }
        hook["admissionReviewVersions"] = ["v1"]
        cluster.create(resource(ADMISSION, "MutatingWebhookConfiguration", "mesh", webhooks=[hook]))
        wait_for(lambda: tried(cluster)["spec"]["containers"][1:])
        yield
        server.shutdown()


def tried(cluster):
    try:
        return cluster.call("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod("probe"))
    except ApiError:
        return None


def test_an_injected_sidecar_takes_room_and_a_webhook_that_is_down_refuses(own_cluster):
    own_cluster.create(node("a", cpu="2500m"))
    with injector(own_cluster):
        assert codes(own_cluster, web(), flags=["--no-dry-run"]) == []
        for each in (web(), pod("bare", cpu="1")):
            [problem] = rehearse(own_cluster.kubeconfig, [each])["problems"]
            assert (problem["stage"], "3 cpu" in problem["cause"]) == ("unscheduled", True)
    assert codes(own_cluster, web()) == ["WebhookDown"]


def test_a_policy_may_refuse_the_replacements_of_a_drain(own_cluster):
    replica_set = own_cluster.create(workload("ReplicaSet", "web"))
    owner = {key: replica_set[key] for key in ("apiVersion", "kind")} | {"controller": True}
    owner |= {key: replica_set["metadata"][key] for key in ("name", "uid")}
    member = changed(pod("web-1", labels={"app": "web"}, nodeName="a"), metadata={"ownerReferences": [owner]})
    rules = {"matchConstraints": {"resourceRules": [POD_CREATION]}, "validations": [{"expression": "false"}]}
    binding = {"policyName": "none", "validationActions": ["Deny"]}
    own_cluster.create_all([node("a"), node("b"), member])
    drain = ("simulate", "--kubeconfig", own_cluster.kubeconfig, "--drain=a")
    assert run(*drain).exit_code == 0
    own_cluster.create(resource(ADMISSION, "ValidatingAdmissionPolicy", "none", spec=rules))
    own_cluster.create(resource(ADMISSION, "ValidatingAdmissionPolicyBinding", "none", spec=binding))
    wait_for(lambda: tried(own_cluster) is None)
    assert "ValidatingAdmissionPolicy 'none'" in run(*drain).stdout


def test_an_operators_object_counts_only_if_the_release_changes_it(own_cluster):
    own_cluster.create(node("a"))
    custom_kind(own_cluster, "example.com/v1", "Widget")

    def widget(size, chart):
        spec = {"size": size, "template": web()["spec"]["template"]}
        return resource("example.com/v1", "Widget", "one", meta={"labels": {"chart": chart}}, spec=spec)

    own_cluster.create(widget(1, "1"))
    outcomes = [rehearse(own_cluster.kubeconfig, [widget(size, "2")])["outcome"] for size in (1, 2)]
    assert outcomes == ["passes", "mayFail"]


@pytest.mark.parametrize("how", ["--server-side=false", "--server-side=true"])
def test_a_field_that_was_changed_by_hand_ends_as_with_kubectl(cluster, tmp_path, how):
    def kubectl(*words, objects=()):
        program, env = (
            cluster.control_plane.servers.program("kubectl"),
            environment(KUBECONFIG=str(cluster.kubeconfig)),
        )
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return run_program(program, f"--cache-dir={tmp_path}", *words, input=listed, env=env)

    cluster.create(node("a"))
    scaled = changed(web(), spec={"replicas": 2})
    kubectl("apply", how, "-f-", objects=[scaled])
    kubectl("scale", "deployment/web", "--replicas=9")
    conflicts = how.endswith("true")
    assert codes(cluster, scaled) == ["FieldConflict"] * conflicts
    left = json.loads(kubectl("apply", how, "-f-", "--dry-run=server", "-ojson", objects=[web()]))
    assert left["spec"]["replicas"] == (9 if conflicts else 1)
    for flags in ([], ["--no-dry-run"]):
        saved = run(
            "snapshot", "--kubeconfig", cluster.kubeconfig, "-f-", *flags, stdin=json.dumps(web())
        ).stdout
        [ours] = (each for each in json.loads(saved)["items"] if each["kind"] == "Deployment")
        assert ours["spec"]["replicas"] == left["spec"]["replicas"]
