"""Adopting a namespace, on API servers with and without MutatingAdmissionPolicy."""

import pytest

from e2e.chart.release import Release
from e2e.chart.test_lifecycle import NAME, SUMMARY, follow
from e2e.chart.tools import Failed
from e2e.harness import node, pod, resource, wait_for

GROUP, LABEL, DEFAULT = "admissionregistration.k8s.io", "debug-scheduler/adopt", "default-scheduler"
ADOPTION = {"adoption": {"enabled": True}}
FEATURE = ["--feature-gates=MutatingAdmissionPolicy=true", f"--runtime-config={GROUP}/v1beta1=true"]


def plain(name="web", namespace="team", **fields):
    return pod(name, namespace=namespace, **({"schedulerName": None} | fields))


def given_to(cluster, manifest):
    path = f"/api/v1/namespaces/{manifest['metadata']['namespace']}/pods?dryRun=All"
    return cluster.call("POST", path, manifest)["spec"]["schedulerName"]


def test_a_namespace_is_adopted_and_given_back(start_cluster, start_pod):
    cluster = start_cluster(api_server_flags=FEATURE)
    cluster.create_all([node("a"), *(resource("v1", "Namespace", name) for name in ("team", "others"))])
    release = Release(NAME, "team", cluster.kubeconfig)
    notes = release.install(**ADOPTION).replace("NAMESPACE", "team")
    for namespace, scheduler in (("kube-system", NAME), ("others", "another-release")):
        cluster.patch(f"Namespace/{namespace}", {"metadata": {"labels": {LABEL: scheduler}}})
    check = "kubectl --namespace team run check"

    def adopt():
        follow(notes, "kubectl label namespace team --overwrite", cluster)
        wait_for(lambda: follow(notes, check, cluster) == NAME, "adoption")

    def given_back():
        wait_for(lambda: given_to(cluster, plain()) == DEFAULT, "the default scheduler")

    earlier = cluster.create(plain("earlier"))
    adopt()
    start_pod(cluster, "team", NAME)
    assert SUMMARY in cluster.wait_bound(cluster.create(plain()))["metadata"]["annotations"]
    cluster.delete("Pod/team/web")
    assert cluster.patch(earlier, {"metadata": {"labels": {"a": "b"}}})["spec"]["schedulerName"] == DEFAULT

    ours = cluster.get(f"Deployment/team/{NAME}")["spec"]["template"]
    left_alone = [
        *(plain(name, name) for name in ("default", "others", "kube-system")),
        plain("ours", labels=ours["metadata"]["labels"], **ours["spec"]),
        plain("mirror", nodeName="a", annotations={"kubernetes.io/config.mirror": "1"}),
        plain("opted-out", labels={LABEL: "false"}),
        plain("in-a-group", annotations={"scheduling.k8s.io/group-name": "train"}),
    ]
    assert [each["metadata"]["name"] for each in left_alone if given_to(cluster, each) != DEFAULT] == []
    assert given_to(cluster, plain(schedulerName="volcano")) == "volcano"

    follow(notes, f"kubectl label namespace team {LABEL}-", cluster)
    given_back()
    adopt()

    # A policy that errs must admit the pod as it is.
    failing = '[JSONPatch{op: "replace", path: "/spec/schedulerName", value: object.spec.hostname}]'
    mutations = [{"patchType": "JSONPatch", "jsonPatch": {"expression": failing}}]
    policies = f"/apis/{GROUP}/v1beta1/mutatingadmissionpolicies"
    cluster.call("PATCH", f"{policies}/{NAME}.team", {"spec": {"mutations": mutations}})
    given_back()

    release.upgrade()
    assert cluster.call("GET", policies)["items"] == []


@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_without_the_api_helm_says_so_and_installs_nothing(helm, cluster):
    if "MutatingAdmissionPolicy" in cluster.served:
        pytest.skip("this server has the API")
    with pytest.raises(Failed, match="MutatingAdmissionPolicy, which this API server does not serve"):
        Release(kubeconfig=cluster.kubeconfig, program=helm).install(**ADOPTION)
    assert cluster.list("Deployment") == []


@pytest.mark.parametrize("served", [["v1alpha1"], ["v1beta1", "v1alpha1"], ["v1", "v1beta1"]])
def test_the_most_mature_version_is_used(served):
    flags = [f"--api-versions={GROUP}/{version}/MutatingAdmissionPolicy" for version in served]
    objects = Release().render("--show-only=templates/adoption.yaml", *flags, **ADOPTION)
    assert [obj["apiVersion"] for obj in objects] == [f"{GROUP}/{served[0]}"] * 2
