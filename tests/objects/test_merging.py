"""Merging as `kubectl apply` does. e2e/rehearsal compares it with the real kubectl."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from debug_scheduler.model.merge_patch import merge_patch, merge_patch_between
from debug_scheduler.objects.merging import applied_fields, fields_of, merged, server_side_applier

_LEAVES = st.integers(0, 2)
_ITEMS = st.dictionaries(st.sampled_from("abc"), _LEAVES, max_size=3).map(
    lambda found: [{"name": name, "value": value} for name, value in found.items()]
)
_OBJECTS = st.fixed_dictionaries(
    {"kind": st.just("Thing")},
    optional={"env": _ITEMS, "size": _LEAVES, "labels": st.dictionaries(st.sampled_from("xyz"), _LEAVES)},
)


@settings(derandomize=True, max_examples=200)
@given(_OBJECTS, _OBJECTS, _OBJECTS)
def test_an_apply_is_idempotent_and_leaves_only_what_no_file_set(first, patched, second):
    live = merged(first, patched, {})
    after = merged(live, second, fields_of(first))
    assert merged(after, second, fields_of(second)) == after
    assert merged(first, second, fields_of(first)) == second
    assert ("size" in after) == ("size" in second or ("size" in patched and "size" not in first))
    assert merge_patch(live, merge_patch_between(live, after)) == after


def test_items_that_cannot_be_told_apart_are_replaced_whole():
    both = [{"containerPort": 53, "protocol": each} for each in ("TCP", "UDP")]
    assert merged({"ports": both[:1]}, {"kind": "Pod", "ports": both}, {})["ports"] == both


def managed(*managers, **annotations):
    spec = {
        "replicas": 4,
        "nodeSelector": {"disk": "ssd"},
        "containers": [{"name": "a", "image": "i", "tty": 1}],
    }
    entries = [
        {"manager": m, "operation": how, "fieldsV1": {"f:spec": fields}} for m, how, fields in managers
    ]
    return {
        "kind": "Deployment",
        "metadata": {"annotations": annotations, "managedFields": entries},
        "spec": spec,
    }


def test_managed_fields_tell_what_was_applied():
    ours = {"f:nodeSelector": {}, "f:containers": {'k:{"name":"a"}': {".": {}, "f:name": {}, "f:image": {}}}}
    scaled = ("kubectl", "Update", {"f:replicas": {}})
    expected = {"spec": {"nodeSelector": {"disk": {}}, "containers": {"a": {"name": {}, "image": {}}}}}
    by_flux = managed(("kustomize-controller", "Apply", ours), scaled)
    by_helm = managed(("helm", "Update", ours), scaled, **{"meta.helm.sh/release-name": "shop"})
    assert (applied_fields(by_flux), server_side_applier(by_flux)) == (expected, "kustomize-controller")
    assert (applied_fields(by_helm), server_side_applier(by_helm)) == (expected, "")
    assert applied_fields(managed(("kubectl-create", "Update", ours))) == {}


def test_a_record_that_is_broken_or_left_out_tells_nothing():
    for text in ("{", "[]", json.dumps({"a": 1})[:-1], '{"a":' * 500 + "1" + "}" * 500):
        assert applied_fields(managed(**{"kubectl.kubernetes.io/last-applied-configuration": text})) is None
    assert applied_fields(managed(**{"meta.helm.sh/release-name": "shop"})) is None
    assert applied_fields(managed(), is_stripped=True) is None
