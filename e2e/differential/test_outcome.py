"""The judge must see every kind of difference, and no other."""

from dataclasses import replace

import pytest

from e2e.differential.generate import FAMILIES, generate_case
from e2e.differential.outcome import Outcome, differences

TIED = Outcome("a", ["a", "b", "c"], {"a": {"Fit": 9}, "b": {"Fit": 9}, "c": {"Fit": 8}})


def test_any_of_the_tied_nodes_is_right():
    assert differences(TIED, replace(TIED, node="b")) == []


@pytest.mark.parametrize(
    "change",
    [
        {"node": "c"},
        {"node": None},
        {"feasible": ["a", "b"]},
        {"scores": TIED.scores | {"c": {"Fit": 7}}},
        {"scores": TIED.scores | {"c": {"Fit": 8, "Image": 0}}},
        {"message": "0/3 nodes are available"},
        {"nominated": "a"},
        {"victims": ["web"]},
    ],
)
def test_each_difference_is_reported(change):
    assert len(differences(TIED, replace(TIED, **change))) == 1


@pytest.mark.parametrize("family", FAMILIES)
def test_a_case_depends_on_its_seed_alone(family):
    first, again, other = (generate_case(family, seed)["probes"] for seed in (5, 5, 6))
    assert first == again != other
