"""A scheduler's configuration that sits in a ConfigMap among the files."""

import re
from collections.abc import Iterator

from debug_scheduler.assembly import Assembler
from debug_scheduler.config.fields import InvalidConfig, read_document
from debug_scheduler.errors import UserError
from debug_scheduler.model import kinds
from debug_scheduler.model.words import listed
from debug_scheduler.objects.reading import Manifests, title
from debug_scheduler.objects.schema import Manifest
from debug_scheduler.objects.store import Store
from debug_scheduler.workloads.registry import workloads_in

DEFAULT = "default-scheduler"
_KIND = re.compile(r"""\bkind["']? *: *["']?KubeSchedulerConfiguration\b""")


def config_in(manifests: Manifests, store: Store, *, has_one: bool) -> tuple[Manifest | None, list[str]]:
    """Returns the configuration of a scheduler that pods ask for by name, and a warning for each one found.

    Nothing shows that a configuration for the default scheduler is in force, so that one is only named.
    """
    used, warnings = None, []
    for where, text in _texts(manifests):
        instead = (
            f"{where} holds a scheduler configuration, which is not used. To use it, give it with --config"
        )
        try:
            document = dict(read_document(text))
            settings = Assembler(features=store.features).parse_found(document, where, strict=False)
        except (InvalidConfig, UserError):
            warnings.append(instead)
            continue
        names = [each.scheduler_name for each in settings.profiles]
        if has_one or used or DEFAULT in names or not (asked := sorted(_asked_for(store) & set(names))):
            warnings.append(instead)
            continue
        # A pod of any other scheduler is judged by the first profile, so that one has the defaults.
        used = document | {"profiles": [{"schedulerName": DEFAULT}, *document["profiles"]]}
        warnings.append(
            f"without --config, the pods of {listed(asked)} are placed by the configuration in {where}"
        )
    return used, warnings


def _texts(manifests: Manifests) -> Iterator[tuple[str, str]]:
    for written in (each.written for each in manifests.documents if each.written["kind"] == "ConfigMap"):
        files = written.get("data")
        for text in files.values() if isinstance(files, dict) else ():
            if isinstance(text, str) and _KIND.search(text):
                yield title(written), text


def _asked_for(store: Store) -> set[str]:
    specs = [each["spec"] for each in store.all(kinds.POD)]
    specs += (each.template.get("spec", {}) for each in workloads_in(store) if "spec" in each.manifest)
    return {each.get("schedulerName", DEFAULT) for each in specs}
