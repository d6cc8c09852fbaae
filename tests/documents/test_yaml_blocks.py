"""Reading by blocks must give what the parser alone gives, whatever the text."""

import gzip
import json
import random
from pathlib import Path

import pytest
import yaml

from debug_scheduler.documents import reading
from debug_scheduler.documents.reading import BadDocument, parse, to_yaml

SAMPLES = Path(__file__).parents[1] / "samples"
KEYS = ["a", "b", "name", "f:spec", ".", "80", "yes", "x/y.z", 'k:{"n":1}', "two words", "-k", "é", "<<", ""]
WORDS = [
    *(
        "word",
        "yes",
        "n",
        "~",
        "null",
        "0755",
        "1_000",
        "1e3",
        "12:30",
        "1.5",
        "-1",
        "10.0.0.1",
        "a:",
        "a: b",
        "",
    ),
    *(
        "sha256:ab@c",
        "two\nlines\n",
        "kept\n\n",
        "# no remark",
        "- no item",
        "---",
        "long " * 30,
        "é\u2028",
        "\\",
    ),
    *(7, 2**70, 0.5, True, None, {}, []),
]
LINES = [
    *(
        "",
        "# remark",
        "---",
        "...",
        "--- # remark",
        "- item",
        "-",
        "word",
        "a: 1",
        "a: 1 # remark",
        "z:",
        "z: |",
    ),
    *(
        "z: yes",
        "z: 010",
        "z: a:",
        'z: "open',
        'shut"',
        "z: [1,",
        "2]",
        "z: &x {q: 1}",
        "y: *x",
        "<<: {q: 1}",
        "? z",
    ),
    *(": z", "\tz: 1", "z: !!str 1", "z: 1\rw: 2", "z: 1\x85w: 2", "%YAML 1.1", "- z: 1", "- - 1", "-  z: 1"),
]


def outcome(text, monkeypatch, *, by_blocks):
    monkeypatch.setattr(reading, "_LARGE_YAML", 0 if by_blocks else float("inf"))
    warnings = []
    try:
        return repr(parse(text, "file", warnings=warnings)), warnings
    except BadDocument as error:
        return str(error)


def draw(rng, depth):
    kind = rng.randrange(4) if depth else 0
    if kind == 0:
        return rng.choice(WORDS)
    if kind == 1:
        return [draw(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    return {
        key: draw(rng, depth - 1) for key in rng.sample(KEYS[: rng.choice([4, 8, 14])], rng.randint(1, 4))
    }


@pytest.mark.parametrize("seed", range(20))
def test_random_and_damaged_text_reads_the_same(seed, monkeypatch):
    rng = random.Random(seed)
    for _ in range(100):
        documents = [{"top": draw(rng, 4), "end": draw(rng, 1)} for _ in range(rng.randint(1, 2))]
        style = {"indent": rng.choice([2, 2, 4]), "default_flow_style": rng.choice([False, False, None])}
        lines = yaml.safe_dump_all(documents, sort_keys=False, allow_unicode=True, **style).split("\n")
        for _ in range(rng.randrange(3)):
            at, indent = rng.randrange(len(lines)), " " * rng.choice([0, 0, 1, 2, 2, 4, 6])
            lines[at : at + rng.randrange(2)] = [indent + rng.choice([*LINES, lines[at].strip(" ")])]
        text = rng.choice(["\n", "\n", "\r\n"]).join(lines)
        assert outcome(text, monkeypatch, by_blocks=True) == outcome(text, monkeypatch, by_blocks=False), text


@pytest.mark.parametrize("indent", [1, 2])
@pytest.mark.parametrize("levels", [30, 99, 100, 101])
def test_the_limit_on_depth_is_the_same(levels, indent, monkeypatch):
    text = "".join(f"{' ' * indent * level}a:\n" for level in range(levels))
    assert outcome(text, monkeypatch, by_blocks=True) == outcome(text, monkeypatch, by_blocks=False)


@pytest.mark.parametrize(
    "saved", [str, lambda text: "# A remark\r\n---\r\n" + text.replace("\n", "\r\n"), str.rstrip]
)
def test_a_large_snapshot_is_read_by_blocks_and_shares_nothing(saved, monkeypatch):
    snapshot = json.loads(gzip.decompress((SAMPLES / "trouble.json.gz").read_bytes()))
    snapshot["twins"] = [{"same": {"k": "v"}} for _ in range(2)]
    text, real = saved(to_yaml(snapshot)), reading._YamlReader
    assert len(text) > reading._LARGE_YAML

    def only_for_blocks(block, *rest):
        assert len(block) < 10_000
        return real(block, *rest)

    monkeypatch.setattr(reading, "_YamlReader", only_for_blocks)
    ((_, found),) = parse(text, "file")
    assert found == snapshot and found["twins"][0]["same"] is not found["twins"][1]["same"]
