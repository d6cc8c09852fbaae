"""The generated pages are up to date, and the generator misses no code that the tests know."""

import re

import pytest

from scripts.generate_reference import CHECKOUT, FOLDER, PAGES, codes_in, meanings_of


@pytest.mark.parametrize("name", PAGES)
def test_the_page_is_up_to_date(name):
    assert (FOLDER / name).read_text() == PAGES[name](), "run make reference"


def test_every_code_that_a_test_expects_is_listed():
    tests = "".join(path.read_text() for path in (CHECKOUT / "tests").rglob("*.py"))
    expected = set(re.findall(r'\b(?:code|pin)(?:"\])? == "([A-Z]\w+)', tests))
    listed = set(re.findall(r"(?m)^\| `(\w+)", (FOLDER / "reason-codes.md").read_text()))
    assert len(expected) > 10 and expected - listed == set()


def test_codes_are_found_in_calls_and_in_assignments():
    source = """
def judge(pod):
    text = f"{pod} is late"
    status.code, other = ("Early", "No") if pod else ("Never", "Nor")
    return Finding("Late" if pod else "Later", text, next_step="Wait")
"""
    assert sorted(codes_in(source)) == ["Early", "Late", "Later", "Never"]


def test_a_code_without_a_meaning_and_a_meaning_without_a_code_are_both_named():
    with pytest.raises(SystemExit, match=r"Gone, New$"):
        meanings_of({"Kept", "New"}, {"Kept": "It stays.", "Gone": "It left."})
