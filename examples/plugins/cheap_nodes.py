"""A scorer: prefer the nodes that cost less."""

from pydantic import PositiveFloat

from debug_scheduler.plugin import Arguments, Node, score_plugin


class Prices(Arguments):
    price_label: str = "example.com/hourly-price"
    highest_price: PositiveFloat = 10


@score_plugin
def cheap_nodes(node: Node, args: Prices) -> int:
    try:
        price = float(node.labels[args.price_label])
    except (KeyError, ValueError):
        return 0
    return round(100 * (1 - price / args.highest_price)) if 0 <= price < args.highest_price else 0
