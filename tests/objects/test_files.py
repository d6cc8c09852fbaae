"""Files as people have them."""

import gzip
import json
import random
from importlib.resources import files

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from debug_scheduler import Snapshot, simulate
from debug_scheduler.documents import reading
from debug_scheduler.errors import UserError
from debug_scheduler.objects import values
from tests.builders.manifests import container, names, node, pod, resource, run, workload, write
from tests.whatif.test_snapshot import SAMPLE

OBJECTS = [node("a"), pod("web", cpu="500m", labels={"city": "Zürich"})]
YAML = yaml.safe_dump_all(OBJECTS, allow_unicode=True)
LIST = {"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": OBJECTS}
BARE = [{key: value for key, value in each.items() if key not in ("kind", "apiVersion")} for each in OBJECTS]
UNRELATED = [
    resource("v1", "ConfigMap", "settings", data={"a": "b"}),
    resource("v1", "Secret", "robot"),
    resource("serving.knative.dev/v1", "Service", "web", spec={"traffic": []}),
    resource("batch.volcano.sh/v1alpha1", "Job", "train", spec={"tasks": []}),
]
FORMS = {
    "yaml": YAML.encode(),
    "bom": YAML.encode("utf-8-sig"),
    "utf-16": YAML.encode("utf-16"),
    "utf-16-be": YAML.encode("utf-16-be"),
    "crlf": YAML.replace("\n", "\r\n").encode(),
    "joined with their boms": "\n---\n".join("\ufeff" + yaml.safe_dump(each) for each in OBJECTS).encode(),
    "gzip": gzip.compress(YAML.encode()),
    "helm": f"---\n# empty.yaml\n---\n\n---\n{yaml.safe_dump_all(UNRELATED)}---\n{YAML}---\n".encode(),
    "kubectl list": yaml.safe_dump(LIST).encode(),
    "flow": yaml.safe_dump_all(OBJECTS, default_flow_style=True).encode(),
    "json list": json.dumps(LIST).encode(),
    "json array": json.dumps(OBJECTS).encode("utf-16"),
    "json stream": "\n".join(json.dumps(each, indent="\t") for each in OBJECTS).encode(),
    "json documents": "\n---\n".join(map(json.dumps, OBJECTS)).encode(),
    "typed lists": json.dumps(
        [
            {"apiVersion": "v1", "kind": f"{o['kind']}List", "items": [b]}
            for o, b in zip(OBJECTS, BARE, strict=True)
        ]
    ).encode(),
    "simulator": yaml.safe_dump(
        {"nodes": BARE[:1], "pods": BARE[1:], "pvs": None, "schedulerConfig": None}
    ).encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "in.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Snapshot.from_files(tmp_path / "in.yaml")

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_objects(read, form):
    snapshot = read(FORMS[form])
    assert list(snapshot) == list(Snapshot.from_objects(OBJECTS))
    assert snapshot.warnings == ()


def test_standard_input():
    result = run("snapshot", "-f", "-", stdin=YAML.encode("utf-16"))
    assert names(json.loads(result.stdout)["items"]) == ["default", "a", "web"]


def test_a_folder_is_read_in_order_without_hidden_and_other_files(tmp_path):
    for name in ("b.yaml", "a/z.JSON", ".git/c.yaml", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(tmp_path / name, pod(name.replace("/", "-").lower()))
    (tmp_path / "values.yaml").write_text("replicaCount: 3\n")
    snapshot = Snapshot.from_files(tmp_path)
    assert names(snapshot.all("Pod")) == ["a-z.json", "b.yaml"]
    assert "values.yaml:1: skipped" in snapshot.warnings[0]
    with pytest.raises(UserError, match=r"values\.yaml:1: kind: is required"):
        Snapshot.from_files(tmp_path / "values.yaml")


def test_scalars_are_read_as_kubectl_reads_them(read):
    found = read("""
        apiVersion: v1
        kind: Pod
        metadata:
          name: web
          creationTimestamp: 2025-01-01T02:00:00+02:00
          annotations:
          labels: {day: 2025-01-01, at: 12:30, country: "no", worker: , 1: one}
        spec:
          hostNetwork: yes
          containers:
          - &first {name: a, resources: {requests: {cpu: 0.1, memory: 129e6, a.b/c: 010}}}
          - {<<: *first, name: b}
    """).get("Pod", "web")
    assert found["metadata"]["labels"] == {
        "day": "2025-01-01",
        "at": "12:30",
        "country": "no",
        "worker": "",
        "1": "one",
    }
    assert found["metadata"]["creationTimestamp"] == "2025-01-01T00:00:00Z"
    assert found["spec"]["hostNetwork"] is True
    requests = {"cpu": "0.1", "memory": "129000000", "a.b/c": "8"}
    assert found["spec"]["containers"] == [
        {"name": name, "resources": {"requests": requests}} for name in "ab"
    ]


def _requests(**requests):
    return pod("web", containers=[container(requests=requests)])


_SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
MISTAKES = [
    (
        pod("web", nodeSelectors={}),
        "Pod default/web: spec.nodeSelectors: unknown field; did you mean nodeSelector?",
    ),
    (pod("web", nodeSelectr=None), "spec.nodeSelectr: unknown field"),
    (
        pod("web", containers=[container(request={})]),
        "spec.containers[0].resources.request: unknown field; did",
    ),
    (pod("web", containers=[container() | {"tolerations": []}]), "tolerations: Container has no such field"),
    (pod("web", containers=[]), "spec.containers: needs at least one container"),
    (_requests(memory="1GB"), "requests.memory: '1GB' is not a quantity"),
    (_requests(cpu="-1"), "requests.cpu: -1 is negative"),
    (_requests(cpu=True), "expected a quantity such as 250m, 2 or 512Mi, found true"),
    (_requests(memroy="1Gi"), "requests.memroy: not a standard resource; did you mean memory?"),
    (
        pod("web", containers=[container(requests={"cpu": 2}, limits={"cpu": 1})]),
        "2 is more than the limit of 1",
    ),
    (pod("web", tolerations=[{"key": "a", "operator": "exists"}]), "did you mean Exists?"),
    (pod("web", tolerations={"key": "a"}), "spec.tolerations: expected a list, found a mapping"),
    (
        pod("web", nodeSelector={"a.b/gpu": True}),
        "nodeSelector[a.b/gpu]: expected text, found true; put it in",
    ),
    (pod("web", topologySpreadConstraints=[_SPREAD | {"maxSkew": 0}]), "maxSkew: expected a number from 1"),
    (pod("web", topologySpreadConstraints=[_SPREAD | {"topologyKey": None}]), "topologyKey: is required"),
    (pod("web", priorityClassName="high"), 'spec.priorityClassName: PriorityClass "high" does not exist'),
    (
        node("a", taints=[{"key": "a", "effect": "NoSchedul"}]),
        "Node a: spec.taints[0].effect: 'NoSchedul' is",
    ),
    (node("a") | {"status": {"capacity": {"cpus": 1}}}, "did you mean cpu?"),
    (node("a") | {"kind": "node"}, "kind: unknown kind; did you mean Node?"),
    (node("a") | {"metadata": {}}, "metadata.name: is required"),
    (workload("Deployment", "web") | {"apiVersion": "v1"}, "apiVersion: must be apps/v1"),
    (workload("Deployment", "web", replica=3), "spec.replica: unknown field; did you mean replicas?"),
    (workload("Deployment", "web", replicas=10**9), "more than 150,000 pods"),
    (
        pod("p", runtimeClassName="x"),
        "spec.runtimeClassName: RuntimeClass",
    ),
    ({"apiVersion": "debug-scheduler/v2", "kind": "Snapshot"}, "upgrade debug-scheduler"),
    ({"nodes": [], "pod": []}, "pod: not a key of a simulator snapshot; did you mean pods?"),
]


@pytest.mark.parametrize(("manifest", "message"), MISTAKES)
def test_a_mistake_is_reported_with_file_line_and_path(read, manifest, message):
    with pytest.raises(UserError) as raised:
        read("# A comment\n---\n" + yaml.safe_dump(manifest))
    assert "in.yaml:3: " in str(raised.value)
    assert message in str(raised.value)


def test_every_rule_on_values_names_a_field_that_is_checked():
    records = json.loads((files("debug_scheduler.objects") / "fields.json").read_text())["records"]
    checked = {
        f"{record}.{field}" for record, fields in records.items() for field, kind in fields.items() if kind
    }
    assert checked >= {*values.CHOICES, *values.RANGES}
    assert records.keys() >= values.RULES.keys()


def test_unknown_fields_that_cannot_affect_placement_only_warn():
    newer = pod("old", quantumEntanglement=True)
    newer["metadata"] |= {"uid": "u", "resourceVersion": "7"}
    first, second = Snapshot.from_objects([pod("web", dnsPolicyy="None"), newer]).warnings
    assert "did you mean dnsPolicy?" in first
    assert "quantumEntanglement" in second


_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
_DEEP_POD = json.dumps(pod("web", securityContext="HERE")).replace('"HERE"', "[" * 200 + "]" * 200)
BROKEN = {
    "deep json": ("[" * 100_000, "more than 100 levels"),
    "deep but whole json": ("[" * 200 + "]" * 200, "more than 100 levels"),
    "deep unread field": (_DEEP_POD, "more than 100 levels"),
    "deep yaml": ("a: " + "[" * 100_000, "more than 100 levels"),
    "deep by aliases": ("- &a0 []\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(500)), "100 levels"),
    "alias bomb": (_BOMB, "more than 1,000,000 values"),
    "cycle": ("a: &a [*a]", "no complete anchor"),
    "tabs": ("a:\n\tb: c", "in.yaml:2: not valid YAML"),
    "chart": ("name: {{ .Release.Name }}", "helm template"),
    "cut json": ('{"kind": "List",\n"items": [', "not valid JSON: Expecting value: line 2"),
    "latin-1": ("a: b\nc: Zürich".encode("latin-1"), "in.yaml:2: not UTF-8 text"),
    "cut gzip": (gzip.compress(b"a: b")[:-6], "cannot be read"),
    "nothing": ("# A failed export\n---\n", "in.yaml: is empty"),
    "half a character": ('{"kind": "\\ud800"}', "not valid JSON"),
    "prose": ("error: no such context", "kind: is required"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_broken_text_is_refused(read, case):
    content, message = BROKEN[case]
    with pytest.raises(UserError) as raised:
        read(content)
    assert message in str(raised.value)


@pytest.mark.parametrize("kind", ["LIST", "List.", "''"])
def test_a_misspelt_list_is_not_skipped(read, kind):
    with pytest.raises(UserError, match="unknown kind; did you mean List"):
        read(f"{{apiVersion: v1, kind: {kind}, items: []}}")


def test_a_kind_in_other_letters_is_not_skipped(read):
    with pytest.raises(UserError, match="kind: unknown kind; a kind is written in ASCII"):
        read("{apiVersion: v1, kind: \uff2e\uff4f\uff44\uff45, metadata: {name: a}}")


def test_a_bare_no_is_no_text_as_for_kubectl(read):
    with pytest.raises(UserError, match=r"labels\.country: expected text, found false; put it in quotes"):
        read("{apiVersion: v1, kind: Node, metadata: {name: a, labels: {country: no}}}")


def test_size_is_limited_before_and_after_unzipping(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.json").open("wb") as sparse:
        sparse.truncate(reading.MAX_BYTES + 1)
    with pytest.raises(UserError, match="larger than 512 MiB"):
        Snapshot.from_files(tmp_path / "huge.json")
    monkeypatch.setattr(reading, "MAX_BYTES", 2**20)
    with pytest.raises(UserError, match="larger than 1 MiB"):
        read(gzip.compress(b" " * 2**21))


_TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=8) | st.text(
    "0123456789eExo._+-:yn~", max_size=5
)
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT.filter("<<".__ne__), inner, max_size=3),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(_VALUES)
def test_yaml_round_trips(value):
    [(_, read)] = reading.parse(reading.to_yaml({"value": value}), "test")
    assert read == {"value": value}


def test_any_one_damaged_field_gives_a_result_or_a_clear_error():
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    chance, outcomes = random.Random(6), set()
    for _ in range(400):
        document = json.loads(SAMPLE.read_text())
        for item in document["items"]:
            item["metadata"].pop("resourceVersion")
        holder, key = chance.choice(list(places(document["items"])))
        holder[key] = chance.choice([None, None, "", "x", 0, -1, 1.5, 10**30, True, [], {}, [None], {"x": 1}])
        try:
            simulate(Snapshot.from_objects([document])).to_list()
            outcomes.add("read")
        except UserError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_an_empty_release_does_not_pass_on_a_snapshot(tmp_path):
    nodes, snapshot = write(tmp_path / "nodes.json", node("a")), tmp_path / "snapshot.json"
    snapshot.write_text(run("snapshot", "-f", nodes).stdout)
    result = run("simulate", "-f", snapshot, "-f", "-", stdin="")
    assert (result.exit_code, "standard input: is empty" in result.stderr) == (2, True)
    assert run("simulate", "-f", snapshot, "-f", nodes, "-f", "-", stdin="").exit_code == 0
