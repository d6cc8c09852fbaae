"""The Dockerfile, built by buildah with no container engine and no registry: `make test-image`."""

import functools
import json
import os
import shutil

import pytest

from debug_scheduler.kube.credentials import SERVICE_ACCOUNT
from debug_scheduler.sandbox.workspace import LOOPBACK
from e2e.chart.image import ENV, build, private_buildah
from e2e.chart.kubelet import Container
from e2e.chart.release import Release
from e2e.chart.test_lifecycle import SUMMARY, allocates_a_device, binds
from e2e.chart.tools import CHECKOUT, run
from e2e.harness import node

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(
        os.geteuid() != 0 or not (shutil.which("buildah") and shutil.which("debootstrap")),
        reason="needs root, buildah and debootstrap",
    ),
]


@pytest.fixture
def buildah():
    with private_buildah() as command:
        yield command


@pytest.fixture
def built(buildah):
    """The name of a working container made from the image."""
    build(buildah, "localhost/built")
    return run(*buildah, "from", "--pull-never", "localhost/built", env=ENV).strip()


def test_the_entry_point_schedules_with_in_cluster_credentials(buildah, built, cluster, start_pod):
    config = json.loads(run(*buildah, "inspect", built))["OCIv1"]["config"]
    inside = functools.partial(run, *buildah, "run", built, "--", env=ENV)
    assert inside("id", "-u") == "65532\n"
    installed = set(inside("pip", "freeze", "--exclude=debug-scheduler").lower().replace("_", "-").split())
    assert installed <= set((CHECKOUT / "constraints.txt").read_text().split())
    assert not [each for each in installed if each.startswith(("py-rattler=", "pytest="))]

    class FromImage(Container):
        def prepare(self, arguments, mounts, token, variables):
            account = self._workspace.folder / "account"
            account.mkdir()
            (account / "token").write_text(token)
            (account / "ca.crt").write_bytes(cluster.control_plane.ca_file.read_bytes())
            flags = [
                f"--env=KUBERNETES_SERVICE_HOST={LOOPBACK}",
                f"--env=KUBERNETES_SERVICE_PORT={cluster.control_plane.port}",
                # /var/run links to /run, and buildah would follow that link outside the container.
                f"--volume={account}:/{SERVICE_ACCOUNT.relative_to('/var')}:ro",
                *(f"--volume={folder}:{path}" for path, folder in mounts.items()),
            ]
            return [*buildah, "run", *flags, built, "--", *config["Entrypoint"], *arguments], ENV

    cluster.create(node("a"))
    Release(kubeconfig=cluster.kubeconfig).install()
    scheduler = start_pod(cluster, "kube-system", "debug-scheduler", runtime=FromImage)
    assert SUMMARY in binds(cluster)
    allocates_a_device(cluster)
    assert scheduler.page_status() == 200
