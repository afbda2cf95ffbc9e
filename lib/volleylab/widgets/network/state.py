"""The network page's state."""

# ruff: noqa: RUF009
import dataclasses
from dataclasses import dataclass
from typing import Any

from ...datasets.drawing import check_strokes
from ...errors import InputError
from ...params import param
from ...temporal import TwoLayer
from ..state import Item, State, check_corner, custom, item, like

THREE = ((
    30, 25, 35, 20, 42, 17, 50, 16, 58, 18, 63, 23, 65, 30, 62, 38, 55, 44, 45, 48,
    55, 49, 63, 53, 68, 59, 70, 67, 67, 75, 60, 82, 51, 85, 42, 85, 34, 83, 28, 78,
),)  # fmt: skip
MOST_FIELDS = 200
SLIDERS = "t_wta", "threshold", "dilate", "gain", "reach"
# These two stand for networks that the page trains on its data.
READY, WIRED = Item("ready-made", "", lambda: None), Item("your two layers", "", lambda: None)
Corners = tuple[tuple[int, ...], ...]


def _check_drawing(name: str, strokes: Any) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, check_strokes(name, strokes)))


def _check_fields(name: str, corners: Any) -> Corners | None:
    if corners is None:
        return None
    if not isinstance(corners, list | tuple) or len(corners) > MOST_FIELDS:
        raise InputError(f"{name} must be a list of at most {MOST_FIELDS} corners, such as [[13, 15]].")
    return tuple(check_corner(name, corner) for corner in corners)


def _check_picks(name: str, picks: Any) -> tuple[tuple[str, Corners | None], ...]:
    try:
        return tuple((str(size), _check_fields(name, corners)) for size, corners in picks)
    except TypeError, ValueError:
        raise InputError(f'{name} must list sizes with their corners, as [["8x8", [[3, 3]]]] does.') from None


@dataclass(frozen=True)
class NetworkState(State):
    """``voters`` has each data set's ready-made Eedn network or, until there is one, a sentence."""

    model: Item = item("the temporal network", "Network")
    voter: Item = item("the Eedn network", "Eedn")
    drawing: tuple[tuple[float, ...], ...] = custom(
        THREE, "strokes of x, y, x, y, from 0 to 100", _check_drawing
    )
    example: int | None = param(
        None, "the test example shown while the pad is empty", kind=int, low=0, high=1e9
    )
    coverage: float | None = param(
        None, "the share of validation examples to answer, which sets the last window; empty keeps the model's own",
        kind=float, low=0.001, high=1, label="Coverage", slider=(0.3, 1, 0.01),
    )  # fmt: skip
    fields: Corners | None = custom(None, "the one-based corners of the layer-1 fields", _check_fields)
    other_fields: tuple[tuple[str, Corners], ...] = custom(
        (), "those picked for other image sizes", _check_picks
    )
    t_wta: float = like(TwoLayer, "t_wta", label="Layer-1 tWTA")
    threshold: float = like(TwoLayer, "threshold", label="Layer-1 threshold")
    dilate: float = like(TwoLayer, "dilate", label="Layer-1 dilate")
    gain: float = like(TwoLayer, "gain", label="Layer-2 gain")
    reach: float = like(TwoLayer, "reach", label="Layer-2 reach")
    voters: dict[Item, Any] = dataclasses.field(default_factory=dict)
