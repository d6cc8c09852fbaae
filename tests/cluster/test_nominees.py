import random

import pytest

from debug_scheduler.cluster.nominees import Nominees
from debug_scheduler.model.pod_decode import decode_pod
from tests.builders.objects import node, pod
from tests.driver import Driver, raw


@pytest.mark.parametrize("seed", range(10))
def test_its_columns_equal_a_scan_after_random_changes(seed):
    rng, driver = random.Random(seed), Driver()
    nominees, plain, nodes = Nominees(), {}, driver.cluster.nodes
    for _ in range(300):
        uid, name = f"p{rng.randrange(12)}", f"n{rng.randrange(5)}"
        probe = decode_pod(raw(pod(uid, cpu=f"{rng.randint(1, 9)}m", priority=rng.randrange(3))))
        match rng.randrange(6):
            case 0 | 1:
                plain.pop(uid, None)
                nominees[uid] = plain[uid] = probe.on(name)
            case 2:
                assert nominees.discard(uid) is plain.pop(uid, None)
            case 3:
                driver.put(node(name)) if rng.random() < 0.7 else driver.delete("Node", name)
            case 4:
                copy = nominees.without(uid)
                assert list(copy) == [each for each in plain if each != uid]
                copy["extra"] = probe.on(name)
                copy.rivals_of(probe, nodes)
        rivals = [
            each
            for each in plain.values()
            if each.priority >= probe.priority and each.uid != uid and each.node_name in nodes.row_of
        ]
        slots, rows = nominees.rivals_of(probe, nodes)
        assert list(nominees.items()) == list(plain.items())
        assert nominees.on(name) == tuple(each for each in plain.values() if each.node_name == name)
        assert nominees.at(slots) == rivals
        assert rows.tolist() == [nodes.row_of[each.node_name] for each in rivals]
        assert nominees.requests(slots, ["cpu"])["cpu"].tolist() == [
            each.demand.requests["cpu"] for each in rivals
        ]
