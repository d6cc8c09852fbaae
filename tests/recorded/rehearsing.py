"""Rehearses one of the cases that e2e/karpenter records."""

import json

from tests.builders.manifests import run, write
from tests.builders.pools import every_type


def rehearsed(case, folder, *, is_blind):
    flags = ["-f", write(folder / "before.json", case["snapshot"]), "--verdict"]
    flags += ["-f", write(folder / "files.json", *case["files"])] if case["files"] else []
    flags += [word for name in case["drain"] for word in ("--drain", name)]
    flags += [] if is_blind else ["--node-types", write(folder / "types.json", *every_type())]
    return json.loads(run("simulate", *flags).stdout)
