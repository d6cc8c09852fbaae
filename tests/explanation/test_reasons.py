"""Each reason is declared once, by its plugin, and can be read back from a record."""

import re
from pathlib import Path

import pytest

from debug_scheduler import explanation
from debug_scheduler.engine.registry import BUILT_IN, REASONS
from debug_scheduler.explanation.reasons import recognised, with_code

DECLARED = [(name, each.reasons[0]) for name, plugin in BUILT_IN.items() for each in plugin.rejections]
CODES = {reason.code.partition(":")[0] for reason in REASONS}


@pytest.mark.parametrize(("plugin", "template"), DECLARED, ids=[reason.code for _, reason in DECLARED])
def test_a_reason_is_read_back_from_its_message_and_from_its_code(plugin, template):
    reason = template.about("first", "second")
    (why,) = recognised(plugin, reason.text)
    assert reason.title and (why.reason.code, why.title) == (reason.code, reason.title)
    assert with_code(reason.code).title == reason.title


def test_a_message_may_join_several_reasons():
    found = recognised("NodeResourcesFit", "Too many pods, Insufficient cpu, Insufficient example.com/gpu")
    assert [why.title for why in found] == ["too many pods", "not enough cpu", "not enough example.com/gpu"]
    assert [why.title for why in recognised("Mine", "too hot, too far")] == ["Mine: too hot, too far"]


def test_every_reason_in_the_source_is_declared_and_documented():
    package = Path(explanation.__file__).parents[1]
    source = "".join(path.read_text() for path in (package / "plugins").rglob("*.py"))
    made = set(re.findall(r'(?:unschedulable|unresolvable|_condition)\(\s*"(\w+)', source))
    assert len(made) > 30 and made <= CODES
    manual = (package.parents[1] / "docs" / "reference" / "reason-codes.md").read_text()
    assert {code for code in CODES if f"`{code}" not in manual} == set()


def test_explanations_name_no_plugin_and_no_reason():
    source = "".join(path.read_text() for path in Path(explanation.__file__).parent.glob("*.py"))
    names = {*BUILT_IN, *CODES} - {"SchedulingGated"}  # That is also the API server's reason on a condition.
    assert {name for name in names if re.search(rf"[\"']{name}[\"':]", source)} == set()
