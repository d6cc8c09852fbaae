"""A filter: pods of different teams never share a node. Preemption can clear a node for a team."""

from debug_scheduler.plugin import Arguments, Node, Pod, Reject, filter_plugin


class Teams(Arguments):
    label: str = "team"


@filter_plugin
def one_team_per_node(pod: Pod, node: Node, args: Teams) -> Reject | None:
    team = pod.labels.get(args.label)
    if team and any(other.labels.get(args.label, team) != team for other in node.pods):
        return Reject("node(s) ran another team's pods")
    return None
