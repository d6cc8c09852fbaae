"""One scheduler name, with its plugins made and put in order."""

import copy

from debug_scheduler.config.catalog import Point
from debug_scheduler.config.profiles import ProfilePlan
from debug_scheduler.engine.registry import Factories
from debug_scheduler.engine.sampling import Sampler
from debug_scheduler.framework.plugin import Plugin
from debug_scheduler.model.features import Features


class Profile:
    def __init__(self, plan: ProfilePlan, factories: Factories, features: Features) -> None:
        self.name, self.features = plan.scheduler_name, features
        self.weights, self.places_groups = plan.weights, plan.places_groups
        self.sampler = Sampler(plan.percentage_of_nodes_to_score)
        names = dict.fromkeys(name for names in plan.plugins.values() for name in names)
        self.plugins: dict[str, Plugin] = {
            name: factories[name](plan.arguments.get(name), features) for name in names
        }
        self.users_points = {
            name: each.users_points for name, each in self.plugins.items() if each.users_points
        }
        self.blind_to_pods = frozenset(name for name, each in self.plugins.items() if each.blind_to_pods)
        self.hindered_by_pods = frozenset(
            name for name, each in self.plugins.items() if each.hindered_by_pods
        )
        self.at: dict[Point, dict[str, Plugin]] = {
            point: {name: self.plugins[name] for name in names} for point, names in plan.plugins.items()
        }

    def only_choosing(self) -> "Profile":
        """It still reserves volumes and devices, so that two replicas are not given the same one."""
        made = copy.copy(self)
        reserving = {name: each for name, each in self.at[Point.RESERVE].items() if not each.users_points}
        made.at = self.at | {Point.POST_FILTER: {}, Point.RESERVE: reserving, Point.PERMIT: {}}
        made.sampler = Sampler(100)
        return made
