"""Answers for the cases that e2e/karpenter and e2e/kueue record."""

import json

from tests.builders.manifests import run, write
from tests.builders.pools import every_type


def rehearsed(case, folder, *, is_blind):
    flags = ["-f", write(folder / "before.json", case["snapshot"]), "--verdict"]
    flags += ["-f", write(folder / "files.json", *case["files"])] if case["files"] else []
    flags += [word for name in case["drain"] for word in ("--drain", name)]
    flags += [] if is_blind else ["--node-types", write(folder / "types.json", *every_type())]
    return json.loads(run("simulate", *flags).stdout)


def cause_of_train(namespace, kind, *source):
    """Returns the code, the text and the command for what e2e/kueue has Kueue hold."""
    answer = json.loads(
        run("explain", f"{kind.lower()}/train", "-n", namespace, *source, "-o", "json").stdout
    )
    found = answer["rootCause"] if kind == "Pod" else answer["findings"][0]
    return [found["code"], found.get("text") or found["cause"], found["command"]]
