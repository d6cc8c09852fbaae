"""From a profile's enabled and disabled lists to the plugins that run, in upstream's order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from debug_scheduler.config.availability import Availability, Lack
from debug_scheduler.config.catalog import Catalog, Point
from debug_scheduler.config.fields import InvalidConfig, as_written, first_repeat, hint, quoted, validate
from debug_scheduler.config.outside import ORIGINS
from debug_scheduler.config.schema import (
    Configuration,
    PluginConfig,
    PluginEntry,
    Plugins,
    PluginSet,
    ProfileEntry,
)
from debug_scheduler.model.text import nearest

_GROUPS = "Coscheduling"
_POINTS = {point.key: point for point in Point}


@dataclass(frozen=True)
class ProfilePlan:
    scheduler_name: str
    percentage_of_nodes_to_score: int  # 0 means every node.
    plugins: Mapping[Point, tuple[str, ...]]  # Every point is present; names are in run order.
    weights: Mapping[str, int]  # For each Score plugin.
    arguments: Mapping[str, BaseModel]  # For each enabled plugin that takes any.
    places_groups: bool = True  # Unless it disables Coscheduling by name.


def plan_profiles(
    configuration: Configuration, catalog: Catalog, availability: Availability, warnings: list[str]
) -> tuple[ProfilePlan, ...]:
    plans: list[ProfilePlan] = []
    for index, profile in enumerate(configuration.profiles):
        path = f"profiles[{index}]"
        plan = _plan(_usable(profile, catalog, availability, path, warnings), configuration, catalog, path)
        if plans and _queue_sort(plan) != _queue_sort(plans[0]):
            raise InvalidConfig(
                f"{path}.plugins.queueSort: profiles share one queue, so they need the same "
                "queueSort plugin with the same arguments"
            )
        warnings += _without_effect(profile, plan, catalog, availability, path)
        warnings += [f"{path}.{refusal}" for refusal in availability.refused_upstream(profile)]
        plans.append(plan)
    return tuple(plans)


def run_order(plugins: Plugins, point: Point, catalog: Catalog) -> tuple[str, ...]:
    """First the point's overrides of multiPoint plugins, then the rest of multiPoint, then its others."""
    own = [plugin.name for plugin in plugins.at(point).enabled]
    disabled = {plugin.name for plugin in plugins.at(point).disabled}
    if "*" in disabled:
        return tuple(own)
    shared = [
        plugin.name
        for plugin in _with_defaults(plugins.multi_point, catalog)
        if plugin.name not in disabled and plugin.name in catalog and point in catalog[plugin.name].points
    ]
    return (
        *(name for name in own if name in shared),
        *(name for name in shared if name not in own),
        *(name for name in own if name not in shared),
    )


def _with_defaults(custom: PluginSet, catalog: Catalog) -> list[PluginEntry]:
    """A default that is enabled again keeps its place and takes the new weight; others go last."""
    disabled = {plugin.name for plugin in custom.disabled}
    merged = {
        name: PluginEntry(name=name, weight=info.weight)
        for name, info in catalog.items()
        if info.is_default and not disabled & {name, "*"}
    }
    merged.update((plugin.name, plugin) for plugin in custom.enabled)
    return list(merged.values())


def _usable(
    profile: ProfileEntry, catalog: Catalog, availability: Availability, path: str, warnings: list[str]
) -> ProfileEntry:
    """Checks the names in a profile, and returns it without what this version lacks."""
    problems = list(_bad_entries(profile.plugins, catalog, availability, f"{path}.plugins"))

    def report(where: str, lack: Lack) -> None:
        (problems if lack.is_refused else warnings).append(f"{path}.{where}: {lack.text}")

    usable = as_written(profile)
    for key, chosen in profile.plugins.for_groups().items():
        if (group_lack := availability.of_group_point(key)).is_refused or chosen.enabled:
            report(f"plugins.{key}", group_lack)
    for key, chosen in profile.plugins.by_key().items():
        for index, plugin in enumerate(chosen.enabled):
            if lack := availability.of_plugin(plugin.name, _POINTS.get(key), catalog):
                usable["plugins"][key]["enabled"].remove(as_written(plugin))
                report(f"plugins.{key}.enabled[{index}].name", lack)
    for index, entry in enumerate(profile.plugin_config):
        if entry.name in catalog and catalog[entry.name].arguments:
            args = usable["pluginConfig"][index]["args"] = dict(entry.args)
            for name, value in entry.args.items():
                if lack := availability.of_argument(entry.name, name, catalog):
                    del args[name]
                    if value is not None:  # A null is as good as unset.
                        report(f"pluginConfig[{index}].args.{name}", lack)
    if problems:
        raise InvalidConfig(*problems)
    return validate(ProfileEntry, usable, path)


def _plan(profile: ProfileEntry, configuration: Configuration, catalog: Catalog, path: str) -> ProfilePlan:
    plugins = {point: run_order(profile.plugins, point, catalog) for point in Point}
    if len(sorters := plugins[Point.QUEUE_SORT]) != 1:
        raise InvalidConfig(
            f"{path}.plugins.queueSort: exactly one plugin must sort the queue, such as PrioritySort; "
            f"got {', '.join(sorters) or 'none'}"
        )
    if not plugins[Point.BIND]:
        raise InvalidConfig(f"{path}.plugins.bind: at least one plugin must bind, such as DefaultBinder")

    # The score list's own entry beats multiPoint's, even when it gives no weight.
    entries = (*_with_defaults(profile.plugins.multi_point, catalog), *profile.plugins.score.enabled)
    weights = {plugin.name: plugin.weight or 1 for plugin in entries}
    percentage = profile.percentage_of_nodes_to_score
    if percentage is None:
        percentage = configuration.percentage_of_nodes_to_score
    enabled = dict.fromkeys(name for names in plugins.values() for name in names)
    arguments = _arguments(profile, {name: catalog[name] for name in enabled}, catalog, path)
    ignored = tuple(
        resource.name
        for extender in configuration.extenders
        for resource in extender.managed_resources
        if resource.ignored_by_scheduler
    )
    if ignored and (fit := arguments.get("NodeResourcesFit")):
        # Upstream overwrites the profile's own list rather than adding to it.
        arguments["NodeResourcesFit"] = fit.model_copy(update={"ignored_resources": ignored})
    return ProfilePlan(
        scheduler_name=profile.scheduler_name,
        percentage_of_nodes_to_score=percentage,
        plugins=plugins,
        weights={name: weights[name] for name in plugins[Point.SCORE]},
        arguments=arguments,
        places_groups=all(each.name != _GROUPS for each in profile.plugins.multi_point.disabled),
    )


def _bad_entries(plugins: Plugins, catalog: Catalog, availability: Availability, path: str) -> Iterator[str]:
    for key, chosen in (plugins.by_key() | plugins.for_groups()).items():
        if name := first_repeat(plugin.name for plugin in chosen.enabled):
            yield f"{path}.{key}.enabled: {quoted(name)} is listed twice"
        for index, plugin in enumerate(chosen.enabled):
            where = f"{path}.{key}.enabled[{index}].name"
            if availability.of_plugin(plugin.name, _POINTS.get(key), catalog):
                continue  # Another version has it.
            if plugin.name not in catalog:
                yield f"{where}: {unknown_plugin(plugin.name, catalog)}"
            elif key in _POINTS and _POINTS[key] not in catalog[plugin.name].points:
                its_own = ", ".join(point.key for point in Point if point in catalog[plugin.name].points)
                yield f"{where}: {plugin.name} does not run at {key}, only at {its_own}"


def unknown_plugin(name: str, catalog: Catalog) -> str:
    if name in ORIGINS:
        return f"{name} is a plugin of {ORIGINS[name]}, which neither kube-scheduler nor debug-scheduler has"
    advice = hint(name, catalog) if nearest(name, catalog) else "; load your own plugins with --plugin"
    return f"no plugin is called {quoted(name)}{advice}"


def _arguments(profile: ProfileEntry, enabled: Catalog, catalog: Catalog, path: str) -> dict[str, BaseModel]:
    given = {}
    for index, entry in enumerate(profile.plugin_config):
        # Like upstream, check the arguments of disabled plugins too.
        if entry.name in catalog and (model := catalog[entry.name].arguments):
            given[entry.name] = read_arguments(entry, model, f"{path}.pluginConfig[{index}].args")
    return {
        name: given[name]
        if name in given
        else validate(info.arguments, {}, f"{path}.pluginConfig[{name}].args")
        for name, info in enabled.items()
        if info.arguments
    }


def read_arguments(entry: PluginConfig, model: type[BaseModel], path: str) -> BaseModel:
    args = dict(entry.args)
    if "kind" not in model.model_fields:
        args.pop("apiVersion", None)
        if (kind := args.pop("kind", None)) and kind != f"{entry.name}Args":
            raise InvalidConfig(f"{path}.kind: expected {entry.name}Args, got {quoted(kind)}")
    return validate(model, args, path)


def _queue_sort(plan: ProfilePlan) -> object:
    (name,) = plan.plugins[Point.QUEUE_SORT]
    return name, plan.arguments.get(name)


def _without_effect(
    profile: ProfileEntry, plan: ProfilePlan, catalog: Catalog, availability: Availability, path: str
) -> Iterator[str]:
    """What upstream accepts in silence, though the author cannot have meant it."""
    for key, chosen in profile.plugins.by_key().items():
        for index, plugin in enumerate(chosen.disabled):
            is_known = plugin.name in catalog or availability.of_plugin(plugin.name, None, catalog)
            if plugin.name != "*" and not is_known:
                where = f"{path}.plugins.{key}.disabled[{index}]"
                yield f"{where} has no effect: {unknown_plugin(plugin.name, catalog)}"
    enabled = {name for names in plan.plugins.values() for name in names}
    if _GROUPS in enabled:
        yield f"{path}: {_GROUPS} tries a whole group at once here, so its arguments have no effect"
    for index, entry in enumerate(profile.plugin_config):
        where = f"{path}.pluginConfig[{index}] has no effect"
        if entry.name not in catalog and not availability.of_plugin(entry.name, None, catalog):
            yield f"{where}: {unknown_plugin(entry.name, catalog)}"
        elif entry.name not in enabled:
            yield f"{where}: {entry.name} is not enabled"
        elif entry.args.keys() - {"apiVersion", "kind"} and not catalog[entry.name].arguments:
            yield f"{where}: {entry.name} takes no arguments"
