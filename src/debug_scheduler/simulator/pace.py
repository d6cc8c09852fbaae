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
    eager_autoscaler: bool = False  # Whether it asks for nodes while pods still start and end.

    @classmethod
    def of_run(cls, number: int, chance: random.Random) -> "Pace":
        if number < 2:
            hurried = cls(True, 1, 0, "bystanders last", recounts_quotas=True, eager_autoscaler=True)
            return hurried if number else cls()
        order: Order = chance.choice(("exits first", "starts first", "mixed", "mixed"))
        eager, quick = chance.choice((0, 0.5, 1)), chance.choice((0, 0, 0.5, 1))
        return cls(True, eager, quick, order, chance.random() < 0.5, eager_autoscaler=number % 2 == 1)
