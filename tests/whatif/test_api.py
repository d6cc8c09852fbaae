"""The public surface of the commands and of the Python API. It may grow, but never shrink."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import debug_scheduler
from debug_scheduler.cli import main
from tests.builders.manifests import node, pod, write

_CLUSTER = "-n --namespace -A --all-namespaces --context --kubeconfig"
_SOURCE = f"{_CLUSTER} -f --filename --live -o --output"
_SCHEDULING = "--config --weight --compact --plugin --call-extenders --seed"
FLAGS = {
    "simulate": f"{_SOURCE} {_SCHEDULING} --add-node --remove-node",
    "compare": f"{_SOURCE} {_SCHEDULING} --add-node --remove-node --baseline --reschedule",
    "capacity": f"{_SOURCE} {_SCHEDULING} --add-node --remove-node --max",
    "snapshot": f"{_SOURCE} --no-results",
    "record": f"{_CLUSTER} --duration --force",
    "explain": f"{_SOURCE} {_SCHEDULING} --node --history --scheduler-url",
    "run": "--config --policy-config-file --weight --compact --plugin --kubeconfig --context --listen "
    "--annotations --full-kib --compact-kib --history-kib --policy-configmap --shadow --shadow-annotate "
    "--log-format --log-level",
    "replay": f"-n --namespace -o --output {_SCHEDULING}",
}


def test_the_public_names():
    names = {"Explanation", "PodResult", "Simulation", "Snapshot", "UserError", "explain", "simulate"}
    assert set(debug_scheduler.__all__) >= names
    assert all(getattr(debug_scheduler, name).__name__ == name for name in debug_scheduler.__all__)


@pytest.mark.parametrize("name", FLAGS)
def test_the_flags(name):
    assert {flag for each in main.get_command(None, name).params for flag in each.opts} >= set(
        FLAGS[name].split()
    )


def test_help_imports_nothing_heavy():
    code = f"""if True:
        import sys
        from debug_scheduler.cli import main
        for name in {list(FLAGS)}:
            main([name, "--help"], standalone_mode=False)
        print("heavy:", *{{"numpy", "pydantic", "rich", "yaml", "aiohttp", "msgspec"}} & sys.modules.keys())
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "heavy:"


def test_explain():
    found = debug_scheduler.explain(Path(__file__).parents[2] / "examples/situations/two-nodes.yaml", "probe")
    assert (found.state, found.node, found.ranking.nodes[0].total) == ("fits", "node-mtb5x", 449)
    placed = debug_scheduler.simulate([node("a"), pod("web")]).snapshot
    assert debug_scheduler.explain(placed, "default/web").basis == "record"
    with pytest.raises(debug_scheduler.UserError, match="did you mean web"):
        debug_scheduler.explain(placed, "wbe")


def test_paths_and_manifests_mix(tmp_path):
    found = debug_scheduler.simulate([write(tmp_path / "nodes.json", node("a")), pod("web")])
    assert found.pod("web") is found.pod("default/web")
    assert found.snapshot.get("Pod", "web")["spec"]["nodeName"] == "a"
    with pytest.raises(debug_scheduler.UserError, match="did you mean default/web"):
        found.pod("wev")


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[2] / "docs" / "python-api.md").read_text()
    example = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], example)
    tests = [function for name, function in example.items() if name.startswith("test_")]
    assert tests
    for test in tests:
        test()
