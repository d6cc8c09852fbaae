import json

from hypothesis import given
from hypothesis import strategies as st

from debug_scheduler import Snapshot
from debug_scheduler.model.unseen import Unseen


@given(st.lists(st.sampled_from(["Pod", ":", " ", ": ", " outside namespace ", "\n", "é"])).map("".join))
def test_any_sentence_survives_a_round_trip(sentence):
    assert str(Unseen.parse(sentence)) == sentence


def test_a_stored_snapshot_gives_values_and_is_written_as_it_was():
    sentences = ["Pod: not allowed to list pods outside namespace ours", "Node: not allowed", "who knows"]
    saved = {"apiVersion": "debug-scheduler/v1", "kind": "Snapshot", "unseen": sentences, "items": []}
    snapshot = Snapshot.from_objects([saved])
    assert snapshot.given.store.unseen[:2] == (
        Unseen("Pod", "not allowed to list pods", "ours"),
        Unseen("Node", "not allowed"),
    )
    assert json.loads(b"".join(snapshot.given.dump()))["unseen"] == sentences
