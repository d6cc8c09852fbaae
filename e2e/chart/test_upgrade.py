"""`helm upgrade --reuse-values` keeps the old chart's defaults, and so lacks every value added since."""

import shutil
from dataclasses import replace

import pytest
import yaml

from e2e.chart.release import CHART, SHADOW, Release
from e2e.chart.test_lifecycle import NAME


@pytest.fixture
def first_release(tmp_path):
    """A chart with only the first release's values."""
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    del values["enabled"], values["adoption"], values["annotations"]["nodeKiB"]
    del values["annotations"]["etcdMiB"], values["annotations"]["hideOtherNodes"]
    del values["shadow"]["callExtenders"]
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(values))
    shutil.copy(CHART / "Chart.yaml", tmp_path)
    return tmp_path


@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_reused_values_give_the_new_defaults(helm, first_release, cluster):
    release = Release(kubeconfig=cluster.kubeconfig, program=helm)
    replace(release, chart=first_release).install(**SHADOW)

    def upgrade(**values):
        notes = release.helm("upgrade", "--reuse-values", values=values)
        spec = cluster.get(f"Deployment/kube-system/{NAME}")["spec"]["template"]["spec"]
        return notes, spec["containers"][0]["args"]

    notes, before = upgrade()
    assert "WARNING" not in notes
    notes, after = upgrade(annotations={"nodeKiB": 0}, shadow={"callExtenders": True})
    assert set(after) ^ set(before) == {"--node-kib=0", "--call-extenders"}
    assert "WARNING" in notes and "may write during filter" in notes
