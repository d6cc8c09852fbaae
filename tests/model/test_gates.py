import pytest

from debug_scheduler.errors import UserError
from debug_scheduler.model.features import DIFFERENCES
from debug_scheduler.model.gate_names import REAL_GATES
from debug_scheduler.model.gates import HISTORY, MODELLED_GATES, parse_gates
from debug_scheduler.model.version import MODELLED, Version
from debug_scheduler.model.version_choice import VersionChoice, describe
from scripts.generate_versions import PAGE, with_tables


def features(minor, written, **options):
    return VersionChoice(Version(minor), parse_gates([written])).features(**options)


def test_each_gate_of_the_table_has_a_history_that_fits_it():
    assert set(HISTORY) == MODELLED_GATES <= REAL_GATES
    for name, each in DIFFERENCES.items():
        for version in MODELLED if each.gate else ():
            stage = HISTORY[each.gate].stage(version)
            assert each.holds_in(version) or stage != "locked", name
            assert not each.holds_in(version) or stage not in ("", "alpha"), name


def test_the_syntax_is_kube_schedulers():
    given = [" PodLevelResources = 0 ,, kube:DRADeviceTaints=T", "", "AllBeta=False,PodLevelResources=TRUE"]
    assert parse_gates(given) == {"PodLevelResources": True, "DRADeviceTaints": True, "AllBeta": False}


@pytest.mark.parametrize(
    ("minor", "written", "message"),
    [
        (34, "PodLevelResources", "expected NAME=true or NAME=false"),
        (34, "PodLevelResources=yes", "expected true or false, got 'yes'"),
        (34, "wardle:PodLevelResources=true", "the only component is kube"),
        (34, "DRADeviceTaint=true", "did you mean DRADeviceTaints"),
        (34, "NodeDeclaredFeatures=false", "1.34 has no feature gate NodeDeclaredFeatures; it came in 1.35"),
        (35, "InPlacePodVerticalScaling=false", "locked to true from 1.35"),
    ],
)
def test_what_kube_scheduler_refuses_is_refused(minor, written, message):
    with pytest.raises(UserError, match=message):
        features(minor, written)


def test_a_refused_gate_can_be_left_out():
    lenient = features(34, "NodeDeclaredFeatures=true", strict=False)
    assert not lenient.node_declared_features
    assert "ignored" in lenient.warnings[0]


def test_a_real_gate_that_is_not_modelled_warns():
    warned = features(34, "APIResponseCompression=false")
    assert warned.warnings == ("the feature gate APIResponseCompression is not modelled, and is ignored",)


def test_all_alpha_and_all_beta_go_by_the_version_and_yield_to_a_named_gate():
    alpha = features(34, "DRAExtendedResource=false,AllAlpha=true")
    assert alpha.device_taints
    assert not (alpha.extended_resources_from_devices or alpha.comparison_tolerations)
    beta = features(34, "AllBeta=false")
    assert beta.device_claims
    assert not (beta.pod_level_resources or beta.container_resize)


def test_the_gates_of_1_37():
    stable = features(37, "AllBeta=false,CompositePodGroup=false")
    assert stable.device_taints and stable.device_taint_rules and stable.node_declared_features
    for written in ("NodeDeclaredFeatures=false", "DRAExtendedResource=false", "MyFeature=true"):
        with pytest.raises(UserError, match=r"locked to true|no feature gate"):
            features(37, written)


def test_only_gates_that_change_something_are_named():
    chosen = features(35, "InPlacePodVerticalScaling=true,TaintTolerationComparisonOperators=true")
    assert describe(chosen) == "Kubernetes 1.35 (as asked), with TaintTolerationComparisonOperators=true"


def test_the_docs_list_every_difference_and_gate():
    assert PAGE.read_text() == with_tables(PAGE.read_text()), "run python -m scripts.generate_versions"
