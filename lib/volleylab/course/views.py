"""Small views for the lessons: axes side by side, a strip of images, and a figure that follows its sliders."""

import inspect
from collections.abc import Callable, Iterable
from html import escape
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np
from IPython.display import display

from ..errors import InputError
from ..plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH, HEIGHT = 8.5, 2.8  # Inches, which fit a notebook on a 1366x768 screen.
GAP = 2  # Pixels between the images of a strip.


def axes(count: int = 1, height: float = HEIGHT) -> Any:
    """New pyplot axes in the project's look, or a list of ``count`` side by side, ``height`` inches high.

    >>> from volleylab.course import axes
    >>> left, right = axes(2)
    """
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(WIDTH, height), layout="constrained")
    row = [style.axes(ax) for ax in figure.subplots(1, count, squeeze=False)[0]]
    return row if count > 1 else row[0]


def pictures(
    images: Any,
    captions: Iterable[Any] = (),
    ax: "Axes | None" = None,
    field: tuple[int, int, int] | None = None,
) -> None:
    """Draw images in a row. Grey ones are shown as ink on paper, and colour ones as they are.

    Parameters
    ----------
    images : (H, W), (N, H, W) or (N, H, W, C), from 0 to 255
        Three channels are red, green and blue; any other number of them is averaged.
    captions : one for each image
    ax : Axes
        Where to draw. The default is a new figure.
    field : (row, column, size)
        A square to mark on each image, by its one-based corner.

    >>> from volleylab.course import pictures
    >>> pictures(255 * np.eye(8)[None], ["a stroke"], field=(3, 3, 4))
    """
    from matplotlib.patches import Rectangle

    stack = np.array(images, float, ndmin=3)
    if stack.ndim == 4:
        stack = stack.clip(0, 255).astype(np.uint8) if stack.shape[3] == 3 else stack.mean(axis=3)
    count, height, width = stack.shape[:3]
    ax = ax or axes(height=min(HEIGHT, 0.3 + WIDTH * height / (width + GAP) / max(count, 4)))
    lefts = np.arange(count) * (width + min(GAP, width / 4))
    for image, left in zip(stack, lefts, strict=True):
        ax.imshow(image, style.colormap("ink"), vmin=0, vmax=255, extent=(left, left + width, height, 0))
        ax.add_patch(
            Rectangle((left, 0), width, height, fill=False, color=style.MUTED, lw=0.5, clip_on=False)
        )
        if field:
            row, column, size = field
            ax.add_patch(
                Rectangle((left + column - 1, row - 1), size, size, fill=False, color=style.ORANGE, lw=1.5)
            )
    labels = [style.plain(caption) for caption in captions]
    ax.set(xlim=(0, max(lefts, default=0) + width), yticks=[])
    ax.set_xticks(lefts[: len(labels)] + width / 2, labels)
    ax.tick_params(length=0, labelsize=9)
    ax.spines[:].set_visible(False)


class Experiment(w.VBox):
    """Controls, the sentence that ``draw`` returns, and what it draws. An error shows in the sentence's place.

    ``ranges`` gives parameters of ``draw`` a (low, high, step) or a list of choices. Each other is given axes.

    >>> from volleylab.course import Experiment
    >>> shown = Experiment(lambda ax, size=4: f"{size * size} pixels", {"size": (1, 8, 1)})
    >>> shown.controls["size"].value = 5
    >>> shown.sentence.value
    '<b>25 pixels</b>'
    """

    def __init__(self, draw: Callable[..., str], ranges: dict[str, Any]) -> None:
        parameters = inspect.signature(draw).parameters
        self._draw, self._axes = draw, len(parameters) - len(ranges)
        self.controls = {name: _control(name, ranges[name], parameters[name].default) for name in ranges}
        self.sentence, self.image, self.error = (
            w.HTML(),
            w.Image(layout={"max_width": "min(100%, 850px)"}),
            "",
        )
        super().__init__(
            [w.HBox([*self.controls.values()], layout={"flex_flow": "wrap"}), self.image, self.sentence]
        )
        self._redraw()  # A mistake in the cell itself deserves an ordinary traceback.
        for control in self.controls.values():
            control.observe(self._moved, "value")

    def _moved(self, change: Any) -> None:
        try:
            self._redraw()
        except Exception as error:
            self.error = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            self.sentence.value = f'<b style="color:{style.ORANGE}">{escape(self.error)}</b>'

    def _redraw(self) -> None:
        figure = style.figure(WIDTH, HEIGHT)
        row = [style.axes(ax) for ax in figure.subplots(1, self._axes, squeeze=False)[0]]
        sentence = self._draw(*row, **{name: control.value for name, control in self.controls.items()})
        self.image.value, self.error = style.encode(figure, "png", dpi=100), ""
        self.sentence.value = f"<b>{escape(sentence or '')}</b>"


def experiment(**ranges: Any) -> Callable[[Callable[..., str]], Experiment]:
    """A decorator that shows its function as an ``Experiment`` with these ``ranges``, from its defaults.

    >>> from volleylab.course import experiment
    >>> @experiment(size=(1, 8, 1))
    ... def field(ax, size=4):
    ...     return f"{size * size} pixels"
    Experiment(...)
    """

    def show(draw: Callable[..., str]) -> Experiment:
        display(shown := Experiment(draw, ranges))
        return shown

    return show


def _control(name: str, values: Any, default: Any) -> w.Widget:
    control = w.interactive.widget_from_abbrev(values, default)
    control.description, control.style.description_width = name.replace("_", " "), "initial"
    control.layout.width, control.layout.margin = "285px", "2px 12px 2px 2px"
    if isinstance(control, w.FloatSlider):
        control.readout_format = ""
    return control
