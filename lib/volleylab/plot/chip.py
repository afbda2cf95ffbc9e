"""A chip's cores on their grid, and one core's crossbar."""

from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..truenorth.chip import SIDE, Chip
from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Paul Tol's muted colours, which stay apart under colour-vision deficiency, and are not the classes'.
_LAYERS = ("#332288", "#88ccee", "#44aa99", "#117733", "#ddcc77", "#cc6677", "#882255", "#999933", "#aa4499")
_INPUT = "#8b96a3"
POSITIVE, NEGATIVE = style.RAMPS["signed"][-1], style.RAMPS["signed"][0]


def layer_colour(layer: int) -> str:
    return _LAYERS[(layer - 1) % len(_LAYERS)] if layer else _INPUT


def layer_colours(chip: Chip) -> np.ndarray:
    """RGBA bytes for each core. A layer's splitters are a paler shade of its colour."""
    colours = style.rgb(*map(layer_colour, range(chip.layer.max() + 1)))[chip.layer]
    relays = chip.splitter & (chip.layer > 0)
    colours[relays] = colours[relays] // 2 + 128
    # A faint chequer tells neighbouring cores apart.
    colours -= colours // 16 * (chip.position.sum(1) % 2).astype(np.uint8)[:, None]
    return np.column_stack([colours, np.full(chip.cores, 255, np.uint8)])


def on_grid(chip: Chip, values: np.ndarray, empty: float | str = 0) -> np.ndarray:
    """Each core's value at its cell, (y, x, ...)."""
    if len(values) != chip.cores:
        raise InputError(f"There are {len(values):,} values, but the chip has {chip.cores:,} cores.")
    width, height = chip.position.max(0) + 1
    grid = np.full((max(height, min(width, SIDE)), width, *values.shape[1:]), empty, values.dtype)
    grid[chip.position[:, 1], chip.position[:, 0]] = values
    return grid


def crossbar_colours(chip: Chip, core: int) -> np.ndarray:
    """RGBA bytes (axon, neuron), by the sign of each synapse."""
    return style.shade(np.sign(chip.synapses(core)).T, "signed", -1, 1)


def _legend(ax: "Axes", colours: dict[str, str], columns: int) -> None:
    from matplotlib.patches import Patch

    handles = [Patch(color=colour, label=label) for label, colour in colours.items()]
    ax.legend(
        handles=handles,
        ncols=columns,
        frameon=False,
        fontsize=7,
        handlelength=1,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.16),
    )


def core_map(
    chip: Chip, values: np.ndarray | None = None, label: str = "", ax: "Axes | None" = None
) -> "Axes":
    """The cores where they sit on the grid. Free cells are hatched. Returns the axes.

    Parameters
    ----------
    chip : Chip
    values : (cores,)
        A number to colour each core by. The default is to colour it by its layer.
    label : str
        What the values are.
    ax : Axes
        Where to draw. The default is a new figure.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> ax = vl.plot.core_map(chip, vl.truenorth.core_usage(chip)["fill"], "fill")
    """
    ax = style.axes(ax, xlabel="x (cores)", ylabel="y (cores)", title=f"{chip.cores:,} cores")
    ax.locator_params(integer=True)
    ax.patch.set(hatch="////", edgecolor=style.FAINT)
    if values is None:
        ax.imshow(on_grid(chip, layer_colours(chip)), interpolation="none")
        _legend(ax, {f"layer {n}" if n else "input": layer_colour(n) for n in np.unique(chip.layer)}, 4)
    else:
        cells = on_grid(chip, np.asarray(values, float), np.nan)
        image = ax.imshow(cells, style.colormap("amount"), vmin=0, interpolation="none")
        ax.figure.colorbar(image, ax=ax, label=label, shrink=0.7)
    return ax


def crossbar(chip: Chip, core: int, ax: "Axes | None" = None) -> "Axes":
    """The synapses of one ``core`` of ``chip``, on ``ax`` or a new figure. Returns the axes.

    >>> network = vl.eedn.Network.random([(4, 3), (20, 2, 2)], shape=(8, 8, 1))
    >>> chip = vl.truenorth.allocate(network)
    >>> ax = vl.plot.crossbar(chip, core=3)
    """
    colours = crossbar_colours(chip, core)
    ax = style.axes(ax, xlabel="neuron", ylabel="axon", title=f"Core {core}, layer {chip.layer[core]}")
    ax.imshow(colours, interpolation="none")
    _legend(ax, {"excites": POSITIVE, "inhibits": NEGATIVE}, 2)
    return ax
