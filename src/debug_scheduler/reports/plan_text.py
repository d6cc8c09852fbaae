"""A plan's figures and sentences, for a terminal."""

from collections.abc import Iterator

from debug_scheduler.model.quantity import nanos
from debug_scheduler.model.words import listed
from debug_scheduler.reports.plan import Plan, PlannedNode, PoolRoom

Row = tuple[str, ...]
ROOM_HEADERS = ("POOL", "ZONE", "NODES", "RESOURCE", "TOTAL", "FREE", "STRANDED", "MOST ON A NODE")


def room_rows(plan: Plan) -> Iterator[Row]:
    for each in plan.room:
        head = (each.pool or "-", each.zone or "-", f"{each.nodes:,}")
        for name, room in each.resources.items():
            amounts = (room.allocatable, room.free, room.stranded, room.most_on_a_node)
            yield *head, name, *(rounded(name, quantity) for quantity in amounts)
            head = ("", "", "")


def rounded(resource: str, quantity: str) -> str:
    """Rounds down to a tenth of a core, or of the largest unit of bytes that it reaches. Millicores stay."""
    amount = nanos(quantity)
    if resource == "cpu" and 0 < amount < nanos(1):
        return quantity
    is_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    unit = next((each for each in ("Ti", "Gi", "Mi", "Ki") if is_bytes and amount >= nanos(f"1{each}")), "")
    return f"{amount * 10 // nanos(f'1{unit}') / 10:,.1f}".removesuffix(".0") + unit


def too_large(room: list[PoolRoom]) -> Iterator[str]:
    for pool, names in {each.pool: each.stranded_for for each in room if each.stranded_for}.items():
        where = f"In the pool {pool}" if pool else "On the unlabelled nodes"
        yield f"{where}, no node has enough room for a pod of {listed(names)}."


def addition_rows(plan: Plan) -> Iterator[Row]:
    for each in plan.add:
        pods = listed([f"{count} of {name}" for name, count in each.pods.items()])
        yield str(each.count), each.pool or "-", each.zone or "-", each.like, pods or "-"


def node_row(node: PlannedNode) -> Row:
    return node.name, node.pool or "-", node.zone or "-", str(node.pods)
