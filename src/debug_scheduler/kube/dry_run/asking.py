"""Applies files to a cluster's objects, with the API server's own answers."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import replace

from debug_scheduler.kube.api import Api
from debug_scheduler.kube.credentials import Credentials
from debug_scheduler.kube.dry_run.objects import ask_about_objects
from debug_scheduler.kube.dry_run.pods import PodAsker
from debug_scheduler.kube.dry_run.server import Server
from debug_scheduler.model import kinds
from debug_scheduler.objects.answers import ObjectAnswer
from debug_scheduler.objects.reading import Manifests
from debug_scheduler.simulator.applying.files import ApplyOptions
from debug_scheduler.simulator.inputs import ClusterInput
from debug_scheduler.workloads.controller import admitted_like


def with_dry_run(
    credentials: Credentials,
    manifests: Manifests,
    options: ApplyOptions,
    apply: Callable[[list[ObjectAnswer]], ClusterInput],
    disturbed: Callable[[ClusterInput], Collection[str]],
) -> ClusterInput:
    """`apply` stores the answered objects, and `disturbed` names the nodes whose pods will be replaced."""

    async def ask() -> ClusterInput:
        async with Api(credentials, is_dry_run=True) as api:
            server, documents = Server(api), manifests.documents
            given = apply(await ask_about_objects(server, documents, options.namespace, options.release))
            asker = PodAsker(server, given, documents, options.namespace, options.release)
            answers = await asker.answers(disturbed(given))
        store, applied = given.store.copy(), given.store.applied
        for ref, answer in answers.items():
            if (
                ref.kind == "Pod"
                and answer.admitted
                and (pod := store.get(kinds.POD, ref.name, ref.namespace))
            ):
                store.put(admitted_like(answer.admitted, pod))
        store.applied = replace(
            applied,
            pods={**answers, **applied.pods},
            unchecked={**applied.unchecked, **asker.unchecked},
            server_asked="yes" if not server.skipped else "partly" if server.answered else "no",
        )
        return replace(given, store=store, warnings=(*given.warnings, *server.warnings()))

    return asyncio.run(ask())
