"""How an Eedn run went."""

from typing import TYPE_CHECKING

from . import style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def learning_curves(table: "pd.DataFrame") -> "Figure":
    """The columns ``loss`` and ``validation_accuracy`` against ``epoch``."""
    figure = style.figure(7, 2.8)
    left, right = figure.subplots(1, 2, sharex=True)
    style.axes(left, xlabel="epoch", ylabel="loss (nats)").plot(
        table.epoch, table.loss, color=style.BLUE, lw=0.8
    )
    left.set_ylim(bottom=0)
    measured = table.dropna(subset="validation_accuracy")
    style.axes(right, xlabel="epoch", ylabel="validation accuracy (coverage 1)")
    right.plot(measured.epoch, measured.validation_accuracy, ".-", color=style.BLUE)
    return figure
