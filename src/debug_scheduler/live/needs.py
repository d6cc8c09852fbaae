"""What the scheduler must be allowed to do, checked before it starts."""

import asyncio
from collections.abc import Sequence
from itertools import count

import structlog

from debug_scheduler.engine.scheduler import Scheduler
from debug_scheduler.errors import UserError
from debug_scheduler.kube.api import Api, ApiError, backoff
from debug_scheduler.kube.discovery import locate
from debug_scheduler.kube.permissions import missing_permissions
from debug_scheduler.logs import Outage
from debug_scheduler.model import kinds
from debug_scheduler.model.features import Features
from debug_scheduler.model.kinds import Kind
from debug_scheduler.model.permission import Permission

log = structlog.get_logger(__name__)

_WRITES = (
    Permission("create", "pods/binding"),
    Permission("patch", "pods/status"),
    Permission("get", "pods"),
    Permission("create", "events", "events.k8s.io"),
    Permission("patch", "events", "events.k8s.io"),
)


def to_schedule(scheduler: Scheduler) -> list[Permission]:
    plugins = [plugin for profile in scheduler.profiles.values() for plugin in profile.plugins.values()]
    return list(dict.fromkeys([*_WRITES, *(need for plugin in plugins for need in plugin.permissions)]))


def to_lead(namespace: str, name: str) -> list[Permission]:
    verbs = (("create", ""), ("get", name), ("update", name))
    return [Permission(verb, "leases", "coordination.k8s.io", namespace, named) for verb, named in verbs]


def to_watch(features: Features) -> list[Kind]:
    return [
        kind for kind in kinds.WATCHED if kind is not kinds.DEVICE_TAINT_RULE or features.device_taint_rules
    ]


async def check_access(
    api: Api, writes: Sequence[Permission], features: Features, *, running: bool = False
) -> list[Kind]:
    """Waits for the API server, and returns the kinds to watch.

    A missing permission is an error that names them all. Once `running`, it is only logged.
    """
    outage, wanted = Outage(log, "reach the API server"), to_watch(features)
    for failures in count(1):
        try:
            served = [kind for kind in wanted if not kind.optional or await locate(api, kind)]
            groups = {"", "events.k8s.io", "coordination.k8s.io", *(kind.group for kind in served)}
            needs = [
                Permission(verb, kind.plural, kind.group) for kind in served for verb in ("list", "watch")
            ]
            needs += [need for need in writes if need.group in groups]
            missing = await missing_permissions(api, needs)
            if missing:  # An API server that has just started refuses all until it has loaded its roles.
                await api.call("GET", "/readyz")
                missing = await missing_permissions(api, missing)
            break
        except ApiError as error:
            if error.status == 401 and not running:
                raise UserError(f"{api.credentials.server} does not accept these credentials") from None
            outage.failed(error)
            await asyncio.sleep(backoff(failures))
    outage.ended()
    if missing and running:
        log.error("These credentials lack permissions", missing="; ".join(map(str, missing)))
    elif missing:
        raise UserError("these credentials may not:\n" + "\n".join(f"  {need}" for need in missing))
    if absent := [kind.plural for kind in wanted if kind not in served]:
        log.info("Running without APIs that this cluster does not serve", kinds=",".join(absent))
    return served


async def groups_to_watch(api: Api) -> list[Kind]:
    """Returns the kinds of PodGroup that the cluster serves, and that these credentials may watch."""
    found = []
    for kind in (kinds.COSCHEDULING_GROUP, kinds.POD_GROUP):
        needs = [Permission(verb, kind.plural, kind.group) for verb in ("list", "watch")]
        if await api.serves(kind) and not await missing_permissions(api, needs):
            found.append(kind)
    return found
