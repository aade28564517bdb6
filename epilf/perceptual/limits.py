"""Sets the sizes of view that VGG is run on."""

from epilf.errors import InputError
from epilf.lightfield import LightField

MIN_SIDE = 32  # VGG halves a view four times, and the scores crop it first
MAX_VIEW_PIXELS = 4096 * 3072
MAX_UNTILED_PIXELS = 2048 * 2048  # the paper's methods and the scores take a view whole


def require_paintable(lightfield: LightField, name: str, most: int = MAX_VIEW_PIXELS) -> None:
    """Raises `InputError`, naming the input, if its views are too small or too large to paint."""
    height, width = lightfield.size
    if min(height, width) < MIN_SIDE:
        raise InputError(f"{name}: views of {width}x{height} are under {MIN_SIDE} pixels a side")
    if height * width > most:
        raise InputError(
            f"{name}: views of {width}x{height} are past the limit of {most:,} pixels; "
            "use --size or --crop"
        )
