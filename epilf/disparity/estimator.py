"""Defines what every disparity model offers, whichever network is behind it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from epilf.lightfield import Array, Grid, LightField, View

if TYPE_CHECKING:
    import keras

    from epilf.backend.framework import Tensor


class Maps(NamedTuple):
    """Holds one view's maps, each `(height, width)` float32. Disparity is in pixels a view step."""

    disparity: Array  # the expected one: between two surfaces where the outline is uncertain
    most_likely: Array  # on one surface at every pixel, as warping needs
    confidence: Array | None  # in 0 to 1, where the model has one


class Estimator(Protocol):
    """Estimates the disparity of a light field's views with one trained network."""

    name: str  # of the network
    precision: str

    @property
    def weights(self) -> Sequence[keras.Variable]:
        """Returns the variables that it reads."""

    def require_suitable(self, lightfield: LightField, view: View, name: str) -> None:
        """Raises `InputError`, naming the input as `name`, where the map would be wrong."""

    def estimate(self, lightfield: LightField, view: View) -> Maps:
        """Returns the maps of one view."""

    def serving(self, grid: Grid) -> Callable[[Tensor], Tensor]:
        """Returns a function from uint8 `(rows, cols, height, width, 3)` to the centre's map."""
