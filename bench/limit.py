"""The API server's limit: binds that carry given annotations, with no scheduling.

It also does what no scheduler can do without: it writes an Event for each pod, and has a watch on pods open,
whose bytes it throws away.
"""

import asyncio
import contextlib
import itertools
import json
import sys

from debug_scheduler.kube.api import JSON, PROTOBUF, Api
from debug_scheduler.kube.bindings import Bindings
from debug_scheduler.kube.credentials import load_credentials
from debug_scheduler.kube.events import EventRecorder
from debug_scheduler.live.process import new_loop
from debug_scheduler.model import kinds
from debug_scheduler.model.pod_decode import decode_pod
from debug_scheduler.sandbox.workspace import Workspace

_ENCODINGS = {"bare binds in JSON": JSON, "bare binds in protobuf": PROTOBUF}
CONTENDERS = tuple(_ENCODINGS)
_IN_FLIGHT = 32


def launcher(annotations):
    """Takes the place of `measuring.start`."""

    @contextlib.contextmanager
    def launch(cluster, contender):
        with Workspace() as workspace:
            given = workspace.folder / "given.json"
            given.write_text(json.dumps([str(cluster.kubeconfig), _ENCODINGS[contender], annotations]))
            yield workspace.spawn("binds", [sys.executable, __file__, str(given)]).popen

    return launch


async def _bind_all(kubeconfig, content_type, annotations):
    async with Api(load_credentials(kubeconfig)) as api, asyncio.TaskGroup() as tasks:
        nodes = itertools.cycle(
            [json.loads(raw)["metadata"]["name"] async for raw in api.list_all(kinds.NODE)]
        )
        pages = [page async for page in api.list_pages(kinds.POD, field_selector="spec.nodeName=")]
        pending = iter([decode_pod(bytes(item)) for page in pages for item in page.items])
        bindings, events = Bindings(api, content_type), EventRecorder(api, "limit")

        async def watch():
            since = {"resourceVersion": pages[0].version}
            async for _ in api.watch(kinds.POD.path(), since, inactivity_timeout=300):
                pass

        async def bind():
            for pod, node in zip(pending, nodes, strict=False):
                await bindings.create(pod, node, annotations)
                events.about(pod, "Normal", "Scheduled", "Binding", f"Successfully assigned {pod} to {node}")

        for work in (watch(), events.run(), *(bind() for _ in range(_IN_FLIGHT))):
            tasks.create_task(work)


if __name__ == "__main__":
    with open(sys.argv[1]) as file, asyncio.Runner(loop_factory=new_loop) as runner:  # noqa: PTH123
        runner.run(_bind_all(*json.load(file)))
