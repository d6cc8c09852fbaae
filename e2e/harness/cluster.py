"""A client that can put its cluster back as it found it, so that tests can share an API server."""

from pathlib import Path

from debug_scheduler.sandbox.control_plane import ControlPlane
from e2e.harness.client import ApiError, Client, Served, in_parallel, wait_for
from tests.builders.objects import Json

_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}


class Cluster(Client):
    def __init__(self, kubeconfig: Path, control_plane: ControlPlane) -> None:
        super().__init__(kubeconfig)
        self.control_plane = control_plane
        self._original = {self.path(obj) for obj in self._everything()}

    def wipe(self) -> None:
        """Delete what was created since this client was made. Changes to older objects are not undone."""

        def nothing_left() -> bool:
            added = [obj for obj in self._everything() if self._is_added(obj)]
            # A namespace goes once it is empty. Until then controllers would refill it, so mark it first.
            namespaces = [obj for obj in added if obj["kind"] == "Namespace"]
            for namespace in namespaces:
                self._discard(namespace, force=False)
            in_parallel(self._discard, [obj for obj in added if obj["kind"] != "Namespace"])
            in_parallel(self._discard, namespaces)
            return not added

        wait_for(nothing_left, "the cluster to be empty", 180)

    def _discard(self, obj: Json, force: bool = True) -> None:
        try:
            self.delete(obj, force=force)
        except ApiError as error:
            if error.code != 409:  # A controller got there too; the next round tries again.
                raise

    def _is_added(self, obj: Json) -> bool:
        metadata = obj["metadata"]
        namespace = metadata.get("namespace", "default")
        in_original_namespace = f"/api/v1/namespaces/{namespace}" in self._original
        if (obj["kind"], metadata["name"]) == ("ServiceAccount", "default") and in_original_namespace:
            return False
        writers = {entry["manager"] for entry in metadata.get("managedFields", [])}
        is_the_servers = writers == {"kube-apiserver"} and obj["kind"] != "Event"
        return self.path(obj) not in self._original and not is_the_servers

    def _everything(self) -> list[Json]:
        def listed(served: Served) -> list[Json]:
            items = self.call("GET", served.path(), headers=_METADATA_ONLY)["items"] or []
            return [item | {"apiVersion": served.api_version, "kind": served.kind} for item in items]

        kinds = [served for served in self.served.values() if {"list", "delete"} <= set(served.verbs)]
        return [obj for items in in_parallel(listed, kinds) for obj in items]
