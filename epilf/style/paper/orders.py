"""Sets the order in which the paper's methods paint views, and which earlier ones guide each."""

import math
from collections.abc import Sequence

from epilf.lightfield import LightField, View, nearest, step_between


def ring_order(views: Sequence[View], centre: View) -> list[View]:
    """Returns the views ring by ring: the middle of each side first, and the corners last."""

    def rank(view: View) -> tuple[int, int, float]:
        down, right = step_between(centre, view)
        clockwise_from_top_left = math.atan2(right - down, -right - down) % math.tau
        return max(abs(down), abs(right)), min(abs(down), abs(right)), clockwise_from_top_left

    return sorted(views, key=rank)


def snake_order(views: Sequence[View]) -> list[View]:
    """Returns the views from left to right along the top row, back along the next, and so on."""
    return sorted(views, key=lambda view: (view[0], -view[1] if view[0] % 2 else view[1]))


def neighbour_weights(view: View, painted: Sequence[View]) -> dict[View, float]:
    """Returns the weights w of Egan et al., by 1 / distance, of the painted views around one.

    They sum to 1. A view that missing ones cut off follows the nearest painted view.
    """
    around = [other for other in painted if math.dist(view, other) < 2] or [nearest(painted, view)]
    closeness = {other: 1 / math.dist(view, other) for other in around}
    return {other: value / sum(closeness.values()) for other, value in closeness.items()}


def plan(method: str, lightfield: LightField) -> dict[View, dict[View, float]]:
    """Returns each view, in the order of painting, with the weights of the views that guide it."""
    if method == "video":
        order = snake_order(lightfield.positions)
        guides = [{previous: 1.0} for previous in order[:-1]]
    else:
        order = ring_order(lightfield.positions, lightfield.reference)
        guides = [
            neighbour_weights(order[index], order[:index]) if method == "paper" else {}
            for index in range(1, len(order))
        ]
    return dict(zip(order, [{}, *guides], strict=True))
