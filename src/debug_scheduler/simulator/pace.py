"""Who is quicker than whom. A real cluster does not promise an order, so each run tries another."""

import random
from dataclasses import dataclass
from typing import Literal

Order = Literal["exits first", "starts first", "bystanders last", "mixed"]


@dataclass(frozen=True)
class Pace:
    shuffles: bool = False  # Otherwise each controller finishes in its turn, in the order of the files.
    eager_scheduler: float = 0  # The chance that it acts between two steps of the controllers.
    quick_exit: float = 0  # The chance that deleted pods are gone before it acts.
    order: Order = "exits first"  # Of pods that become ready, and pods that finish terminating.
    # A quota lets go of a pod on an unreachable node only at a recount, which may be many minutes off.
    recounts_quotas: bool = False

    @classmethod
    def of_run(cls, number: int, chance: random.Random) -> "Pace":
        if number < 2:
            return cls() if number == 0 else cls(True, 1, 0, "bystanders last", recounts_quotas=True)
        order: Order = chance.choice(("exits first", "starts first", "mixed", "mixed"))
        return cls(
            True, chance.choice((0, 0.5, 1)), chance.choice((0, 0, 0.5, 1)), order, chance.random() < 0.5
        )
