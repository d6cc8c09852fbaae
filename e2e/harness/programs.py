"""What it takes to run another project's controller on a private control plane."""

import contextlib
import os
from pathlib import Path

import yaml

from e2e.harness.client import ApiError, Client, wait_for


def with_definitions(plane, folders):
    """Creates the CRDs in these folders, and returns a client that knows them."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "the program listens on every interface, so run this in a network namespace of its own"
    files = (file for each in folders.split(os.pathsep) for file in Path(each).glob("*.yaml"))
    definitions = [yaml.safe_load(file.read_text()) for file in files]
    Client(plane.kubeconfig).create_all(definitions)

    def is_discovered(client, spec):
        """A kind may be missing from its group's preferred version."""
        version = next(each["name"] for each in spec["versions"] if each["storage"])
        found = client.call("GET", f"/apis/{spec['group']}/{version}")["resources"]
        return any(each["kind"] == spec["names"]["kind"] for each in found)

    def served():
        with contextlib.suppress(ApiError):
            client = Client(plane.kubeconfig)
            return all(is_discovered(client, each["spec"]) for each in definitions) and client

    return wait_for(served)
