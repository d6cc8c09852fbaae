"""Describes the public surface as facts about named things, and says which released facts have gone.

It goes only through the command line, the chart's files, and the Python names that the docs show.
`python -m tests.released.surface` adds today's facts to `surface/`, at a release. It removes none.
"""

import dataclasses
import importlib
import inspect
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import click
import pydantic
import yaml
from click.testing import CliRunner

import debug_scheduler
from debug_scheduler import plugin, testing
from debug_scheduler.cli import main

HERE = Path(__file__).parent
STORED = HERE / "stored"
CHECKOUT = HERE.parents[1]
CHART = CHECKOUT / "charts" / "debug-scheduler"

REQUIRES = "requires "  # The one kind of fact that may go, and may not be added.
_ALWAYS = "pod args simulated"
_IN_ATTEMPT = f"{_ALWAYS} state annotate waiting"
_PLUGIN_METHODS = {
    "pre_enqueue": (_ALWAYS, "None"),
    "queue_sort": (_ALWAYS, "0"),
    "pre_filter": (f"{_IN_ATTEMPT} nodes", "None"),
    "filter": (f"{_IN_ATTEMPT} node", "plugin.Reject('no') if pod.name == 'refused' else None"),
    "post_filter": (f"{_IN_ATTEMPT} nodes rejections", "None"),
    "pre_score": (f"{_IN_ATTEMPT} nodes feasible", "None"),
    "score": (f"{_IN_ATTEMPT} node", "1"),
    "normalize_score": (f"{_IN_ATTEMPT} scores", "dict(scores)"),
    "reserve": (f"{_IN_ATTEMPT} node_name node nodes", "None"),
    "unreserve": (f"{_IN_ATTEMPT} node_name nodes", "None"),
    "permit": (f"{_IN_ATTEMPT} node_name node nodes", "plugin.Wait(1) if pod.name == 'held' else None"),
    "pre_bind": (f"{_IN_ATTEMPT} node_name", "None"),
    "bind": (f"{_IN_ATTEMPT} node_name", "plugin.SKIP"),
    "post_bind": (f"{_ALWAYS} state waiting node_name", "None"),
}
# Users make only these themselves, and are handed the rest.
_MADE_BY_USERS = (plugin.Nominate, plugin.Plugin, plugin.Reject, plugin.Wait)
_DOCUMENTED = {
    word
    for page in (CHECKOUT / "docs").glob("*.md")
    for code in re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL)
    for word in re.findall(r"\w+", code)
}


def cli(*arguments, stdin=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code in (0, 1), result.output
    return result


def cli_json(*arguments):
    return json.loads(cli(*arguments, "-o", "json").stdout)


def commands():
    found = defaultdict(set)

    def visit(name, command):
        context, position = click.Context(command), 0
        found[name].add("exists")
        for parameter in command.params:
            if isinstance(parameter, click.Argument):
                position += 1
                labels = [f"argument {position}"]
            else:
                labels = [*parameter.opts, *parameter.secondary_opts]
            for label in labels:
                found[name].add(f"{label} alone" if getattr(parameter, "is_flag", False) else label)
                found[name].update(f"{label}={each}" for each in getattr(parameter.type, "choices", ()))
                if parameter.multiple or parameter.nargs == -1:
                    found[name].add(f"{label} repeats")
                if parameter.required:
                    found[name].add(REQUIRES + label)
        if isinstance(command, click.Group):
            for child in command.list_commands(context):
                visit(f"{name} {child}", command.get_command(context, child))

    visit("debug-scheduler", main)
    return found


def _signature(function):
    facts = {"callable"}
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(parameters, 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            facts.add("*" if each.kind is each.VAR_POSITIONAL else "**")
            continue
        facts.add(f"{each.name}=" if each.kind is not each.POSITIONAL_ONLY else each.name)
        if each.kind is not each.KEYWORD_ONLY:
            facts.add(f"{each.name} is #{position}")
        if each.default is each.empty:
            facts.add(REQUIRES + each.name)
        elif isinstance(each.default, str | int | float | tuple | None):
            facts.add(f"{each.name}={each.default!r}")
    return facts


def _is_ours(kind):
    return getattr(kind, "__module__", "").startswith("debug_scheduler")


def _members(kind):
    ours = [base for base in kind.__mro__ if _is_ours(base)]
    if issubclass(kind, pydantic.BaseModel):
        return set(kind.model_fields)
    names = {name for base in ours for name in vars(base) if not name.startswith("_")}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")}
    return names & _DOCUMENTED


def _describe_class(found, name, kind):
    found[name].update(f".{member}" for member in _members(kind))
    found[name].update({"__iter__", "__len__", "__getitem__"} & vars(kind).keys())
    for base in (Exception, tuple, pydantic.BaseModel, plugin.PlacedPod, plugin.Pod):
        if issubclass(kind, base) and kind is not base:
            found[name].add(f"is a {base.__name__}")
    for member in _members(kind):
        if inspect.isroutine(method := getattr(kind, member, None)) and callable(method):
            found[f"{name}.{member}"] |= _signature(method)


def _describe_model(found, name, kind):
    """By the path that leads to each part, since the parts' classes have no public names."""

    def models_in(annotation):
        if isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel):
            yield annotation
        for argument in getattr(annotation, "__args__", ()):
            yield from models_in(argument)

    _describe_class(found, name, kind)
    for attribute, field in kind.model_fields.items():
        for part in models_in(field.annotation):
            _describe_model(found, f"{name}.{attribute}", part)


def modules():
    found = defaultdict(set)
    for module_name in ("debug_scheduler", "debug_scheduler.plugin", "debug_scheduler.testing"):
        module = importlib.import_module(module_name)
        found[module_name].update(module.__all__)
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isfunction(thing):
                found[name] |= _signature(thing)
            elif isinstance(thing, type) and issubclass(thing, pydantic.BaseModel):
                _describe_model(found, name, thing)
            elif isinstance(thing, type):
                _describe_class(found, name, thing)
                if thing in _MADE_BY_USERS:
                    found[name] |= _signature(thing)
    simulation = debug_scheduler.simulate([testing.make_node("a"), testing.make_pod("web")])
    _describe_value(found, "simulate()", simulation)
    return found


def _describe_value(found, name, value, depth=0):
    for kind in (bool, int, str, Mapping, dict, Sequence):
        if isinstance(value, kind):
            found[name].add(f"is a {kind.__name__}")
    if inspect.isroutine(value):
        found[name] |= _signature(value)
    elif _is_ours(type(value)) and depth < 4:
        if type(value).__name__ in (*debug_scheduler.__all__, *plugin.__all__):
            found[name].add(f"is a {type(value).__name__}")
            name = type(value).__name__
        _describe_class(found, name, type(value))
        for member in _members(type(value)) | _attributes(value):
            found[name].add(f".{member}")
            inner = getattr(value, member)
            if _holds_ours(inner) and member != "given":
                _describe_value(found, f"{name}.{member}", inner, depth + 1)
    for item in _items(value):
        if _is_ours(type(item)):
            _describe_value(found, f"{name}[]", item, depth + 1)


def _attributes(value):
    return {name for name in getattr(value, "__dict__", ()) if not name.startswith("_")} & _DOCUMENTED


def _items(value):
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else []


def _holds_ours(value):
    return _is_ours(type(value)) or any(_is_ours(type(item)) for item in _items(value))


def plugin_parameters():
    """Runs a plugin that asks for everything at every extension point, and describes what it is handed."""
    found = defaultdict(set)

    def saw(method, given):
        found[f"Plugin.{method}"].update(given)
        for name, value in given.items():
            _describe_value(found, name, value)

    namespace = {"saw": saw, "plugin": plugin}
    for method, (names, result) in _PLUGIN_METHODS.items():
        listed, given = ", ".join(names.split()), ", ".join(f"{name}={name}" for name in names.split())
        listed = "*, " + listed.replace("args", "args: plugin.Arguments")
        exec(f"def {method}(self, {listed}): saw({method!r}, dict({given})); return {result}", namespace)
    curious = type("Curious", (plugin.Plugin,), {method: namespace[method] for method in _PLUGIN_METHODS})

    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": True}
    owned = testing.make_pod("owned").manifest
    owned["metadata"]["ownerReferences"] = [owner]
    taint = {"key": "spot", "effect": "PreferNoSchedule"}
    nodes = [testing.make_node(name, spec={"taints": [taint]}) for name in "ab"]
    pods = [testing.make_pod("held"), owned, testing.make_pod("refused")]
    debug_scheduler.simulate([*nodes, *pods], plugins=[curious], seed=0)
    return found


def helm_values():
    schema = json.loads((CHART / "values.schema.json").read_text())
    found = defaultdict(set)

    def visit(name, rule, default):
        if "$ref" in rule:
            rule = schema["definitions"][rule["$ref"].rpartition("/")[2]]
        kinds = rule.get("type", [])
        found[name].update([kinds] if isinstance(kinds, str) else kinds)
        found[name].update(f"={json.dumps(choice)}" for choice in rule.get("enum", ()))
        for key, inner in rule.get("properties", {}).items():
            visit(f"{name}.{key}", inner, default.get(key, {}))
            if key in rule.get("required", ()) and key not in default:
                found[name].add(REQUIRES + key)

    visit(".Values", schema, yaml.safe_load((CHART / "values.yaml").read_text()))
    # A value that is accepted and that no template reads has gone too.
    templates = "".join(path.read_text() for path in (CHART / "templates").iterdir())
    for name, facts in found.items():
        if re.search(rf"\.{name.rpartition('.')[2]}\b", templates):
            facts.add("read")
    return found


def fields_of(name, document, found=None):
    """The keys of each object in a JSON document, by its path."""
    found = defaultdict(set) if found is None else found
    if isinstance(document, list):
        for item in document:
            fields_of(f"{name}[]", item, found)
    elif isinstance(document, dict):
        found[name].update(document)
        found[name].update(f"{key}={document[key]}" for key in ("apiVersion", "kind") if key in document)
        for key, value in document.items():
            fields_of(f"{name}.{key}", value, found)
    return found


def outputs():
    cluster, found = ("-f", STORED / "cluster.yaml"), defaultdict(set)
    for name, arguments in {
        "simulate": ("simulate", *cluster),
        "compare": ("compare", *cluster, "--compact"),
        "capacity": ("capacity", "pod/web", *cluster),
        "snapshot": ("snapshot", *cluster),
        "replay": ("replay", STORED / "recording.jsonl"),
        "config show": ("config", "show", STORED / "config.yaml"),
    }.items():
        document = cli_json(*arguments)
        fields_of(name, document, found)
        for item in document.get("items", ()):
            if summary := item["metadata"].get("annotations", {}).get("debug-scheduler/summary"):
                fields_of("summary annotation", json.loads(summary), found)
    fields_of("explain", cli_json("explain", "web", *cluster), found)

    # No one explanation has every part, so the rest comes from the schema of the public class.
    schema = debug_scheduler.Explanation.model_json_schema(mode="serialization")

    def visit(name, rule):
        if "$ref" in rule:
            rule = schema["$defs"][rule["$ref"].rpartition("/")[2]]
        for choice in rule.get("anyOf", ()):
            visit(name, choice)
        if rule.get("enum"):
            found[name].update(f"={choice}" for choice in rule["enum"])
        if "items" in rule:
            visit(f"{name}[]", rule["items"])
        if isinstance(rule.get("additionalProperties"), dict):
            visit(f"{name}.*", rule["additionalProperties"])
        for key, inner in rule.get("properties", {}).items():
            found[name].add(key)
            visit(f"{name}.{key}", inner)

    visit("explain", schema)
    return found


PARTS = {each.__name__: each for each in (commands, modules, plugin_parameters, helm_values, outputs)}


def released(part):
    return yaml.safe_load((HERE / "surface" / f"{part}.yaml").read_text())


def broken(before, now):
    """What a user of `before` would miss in `now`."""
    problems = []
    for name, facts in before.items():
        current = set(now.get(name, ()))
        problems += [f"{name}: lost {fact}" for fact in set(facts) - current if not fact.startswith(REQUIRES)]
        problems += [f"{name}: now {fact}" for fact in current - set(facts) if fact.startswith(REQUIRES)]
    return sorted(problems)


def record(part, now):
    path = HERE / "surface" / f"{part}.yaml"
    before = released(part) if path.exists() else {}
    if problems := broken(before, now):
        raise SystemExit("\n".join(problems))
    listed = {name: sorted(facts) for name, facts in now.items() if facts}
    path.write_text(yaml.safe_dump(listed, default_flow_style=None, width=110))


if __name__ == "__main__":
    for part, describe in PARTS.items():
        record(part, describe())
