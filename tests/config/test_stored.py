"""When each stored policy was applied."""

import random

import pytest

from debug_scheduler.config.stored import APPLIED_AT, Applied, StoredPolicy, read_stored


@pytest.mark.parametrize("seed", range(5))
def test_each_policy_keeps_the_time_at_which_it_came_into_force(seed):
    dice, stored, notes, times = random.Random(seed), StoredPolicy(), {}, [""]
    for now in map(str, range(60)):
        if stored.history and dice.random() < 0.3:
            after, times = stored.rolled_back(), [*times[:-2], now]
        elif (after := stored.followed_by(Applied({"ImageLocality": dice.randrange(3)}))) != stored:
            times = [*times, now][-11:]
        else:
            continue
        stored, notes = read_stored(after.as_data(), ""), {APPLIED_AT: after.dated(stored, notes, now)}
        assert stored.times(notes) == times


def test_a_policy_that_was_edited_by_hand_has_no_time():
    stored = StoredPolicy().followed_by(Applied(compact=True))
    notes = {APPLIED_AT: stored.dated(StoredPolicy(), {}, "then")}
    assert stored._replace(current=Applied({"ImageLocality": 3})).times(notes) == ["", ""]
    assert stored.times({APPLIED_AT: "["}) == ["", ""]
