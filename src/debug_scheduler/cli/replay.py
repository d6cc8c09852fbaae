"""`debug-scheduler replay`."""

from dataclasses import replace

import click

from debug_scheduler.cli import output, scheduling
from debug_scheduler.cli.options import InputFile


@click.command("replay")
@click.argument("file", type=InputFile(dir_okay=False))
@click.option("-n", "--namespace", metavar="NAME", help="Show only this namespace's pods.")
@scheduling.replay_options
def command(file: str, namespace: str | None, run: scheduling.RunOptions) -> None:
    """Play a recording, ours or the simulator's, and schedule its pending pods afresh.

    It runs on a simulated clock, so it does not take as long as the recording did. With -o, the result is
    a v1 List, as from `simulate`.
    """
    from debug_scheduler.annotations.rendering import SizeLimits
    from debug_scheduler.documents.reading import without_gc
    from debug_scheduler.objects.recording import read_recording
    from debug_scheduler.simulator.driver import NO_ANNOTATIONS, PodResult
    from debug_scheduler.whatif.replay import RECORDED_NODE, replay

    def recorded(result: PodResult) -> str:
        return str(result.manifest["metadata"].get("annotations", {}).get(RECORDED_NODE, "-"))

    limits = SizeLimits() if run.output_format else NO_ANNOTATIONS
    with output.progress("Reading the recording"), without_gc():
        recording = read_recording(file)
    policy = scheduling.policy_for(run.config, None, run.call_extenders, recording.origin)
    with output.progress("Scheduling") as progress:
        whole = replay(recording, policy, limits=limits, seed=run.seed, progress=progress)
    output.warn(*whole.warnings)
    output.warn_unseen(recording.unseen)
    shown = replace(whole, pods=tuple(pod for pod in whole.pods if namespace in (None, pod.namespace)))
    if run.output_format:
        output.print_document(shown.to_list(), run.output_format)
    elif shown.pods:
        scheduling.show_pods(shown.pods, {"RECORDED": recorded})
        differing = sum(recorded(pod) != (pod.node or "-") for pod in shown.pods)
        output.show("", scheduling.rules_of(policy))
        output.show(f"{scheduling.tally(shown.pods)} Placed differently from the recording: {differing:,}.")
    else:
        output.show("No pod was waiting for a node during this recording.")
