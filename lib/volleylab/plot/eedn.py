"""Figures of Eedn networks."""

from typing import TYPE_CHECKING

import numpy as np

from . import style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def hidden_weights(
    hidden: np.ndarray, ternary: np.ndarray, hysteresis: float, ax: "Axes | None" = None
) -> "Axes":
    """A histogram of a layer's hidden weights, coloured by their ternary values. Returns the axes.

    Parameters
    ----------
    hidden, ternary : arrays of one shape
        Such as ``run.hidden[0]`` and ``run.ternary[0]``.
    hysteresis : float
        Half the width of the shaded bands, in which a weight may have either of two values.
    ax : Axes
        Where to draw. The default is a new figure.

    >>> run = vl.eedn.train(vl.datasets.load("digits")[0])
    >>> ax = vl.plot.hidden_weights(run.hidden[0], run.ternary[0], run.training.hysteresis)
    """
    ax = style.axes(ax, xlabel="hidden weight", ylabel="weights")
    for centre in -0.5, 0.5:
        label = "hysteresis band" if centre > 0 else None
        ax.axvspan(centre - hysteresis, centre + hysteresis, color=style.FAINT, label=label)
    ax.hist(
        [hidden[ternary == value] for value in (-1, 0, 1)],
        bins=np.linspace(-1, 1, 41).tolist(),
        stacked=True,
        color=[style.ORANGE, style.MUTED, style.BLUE],
        label=["-1", "0", "+1"],
    )
    ax.legend(frameon=False, fontsize=8, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def accuracy_against_cores(table: "pd.DataFrame", ax: "Axes | None" = None) -> "Axes":
    """One labelled point for each row of ``table``, on ``ax`` or a new figure. Returns the axes.

    The table has the columns ``network`` (a name), ``cores`` and ``accuracy`` (from 0 to 1).

    >>> import pandas as pd
    >>> table = pd.DataFrame({"network": ["small", "large"], "cores": [95, 892], "accuracy": [0.99, 0.994]})
    >>> ax = vl.plot.accuracy_against_cores(table)
    """
    ax = style.axes(ax, xlabel="TrueNorth cores", ylabel="accuracy at coverage 1 (%)", xscale="log")
    table = table.sort_values("cores")
    ax.plot(table["cores"], 100 * table["accuracy"], "o-", color=style.BLUE)
    for name, cores, accuracy in zip(table["network"], table["cores"], table["accuracy"], strict=True):
        text = f"{style.plain(name)}\n{accuracy:.2%}"
        label = ax.annotate(
            text, (cores, 100 * accuracy), (5, -5), textcoords="offset points", va="top", fontsize=8
        )
        label.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 1})
    ax.set_xticks(table["cores"], [f"{cores:,}" for cores in table["cores"]])
    ax.minorticks_off()
    ax.margins(0.12, 0.2)
    return ax
