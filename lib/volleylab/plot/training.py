"""How an Eedn run went."""

from typing import TYPE_CHECKING

from . import style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def learning_curves(table: "pd.DataFrame") -> "Figure":
    """A figure of the columns ``loss`` and ``validation_accuracy`` of ``table``, against its column ``epoch``.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"epoch": [1, 2], "loss": [0.9, 0.4], "validation_accuracy": [0.8, 0.9]})
    >>> figure = vl.plot.learning_curves(table)
    """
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
