"""Writes a fleet snapshot ten times as large: python -m bench.large_fleet SNAPSHOT OUTPUT

Each copy has its own nodes, volumes and namespaces. The DaemonSets are shared, as in a real cluster.
"""

import gzip
import json
import sys
from pathlib import Path

COPIES = 10


def enlarged(snapshot):
    items = snapshot["items"]
    shared = {each["metadata"]["namespace"] for each in items if each["kind"] == "DaemonSet"}
    renamed = {
        each["metadata"]["name"]
        for each in items
        if each["kind"] in ("Node", "PersistentVolume", "Namespace")
        and each["metadata"]["name"] not in shared
    }
    own = [each for each in items if _is_copied(each, shared, renamed)]
    words = renamed | {each["metadata"]["uid"] for each in own}
    made = list(items)
    for number in range(1, COPIES):
        for each in own:
            copy = _renamed(each, words, f"c{number}-")
            if each["metadata"].get("namespace") in shared:
                copy["metadata"]["name"] += f"-c{number}"
            made.append(copy)
    return snapshot | {"items": made}


def _renamed(value, words, prefix):
    if isinstance(value, dict):
        return {key: _renamed(each, words, prefix) for key, each in value.items()}
    if isinstance(value, list):
        return [_renamed(each, words, prefix) for each in value]
    return prefix + value if value in words else value


def _is_copied(manifest, shared, renamed):
    metadata = manifest["metadata"]
    if namespace := metadata.get("namespace"):
        is_daemon = any(owner["kind"] == "DaemonSet" for owner in metadata.get("ownerReferences", ()))
        return is_daemon or namespace not in shared
    return metadata["name"] in renamed


if __name__ == "__main__":
    source, output = map(Path, sys.argv[1:])
    output.write_text(json.dumps(enlarged(json.loads(gzip.decompress(source.read_bytes())))))
