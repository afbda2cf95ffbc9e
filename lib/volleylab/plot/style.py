"""One look for pages and figures. Matplotlib is imported only when a figure is made."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1c2733", "#5d6b7a", "#e3e8ee"
BLUE, ORANGE = "#1f66b3", "#d95f02"

# Petroff's ten colours (2021), chosen to stay apart under colour-vision deficiency.
CLASSES = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
RAMPS = {
    "score": ("#fbfde3", "#c7e9b4", "#5fc1c0", "#1f80b8", "#243d98", "#081d58"),
    "amount": ("#fdf6ee", "#fdd0a2", "#f9944a", "#d9560b", "#7f2704"),
    "signed": ("#b35806", "#f1b064", "#f7f7f7", "#80b4d8", "#1f5aa0"),
    "ink": ("#ffffff", INK),
}


def class_colour(index: int) -> str:
    """The colour of the class with this index in ``schema.classes``."""
    return CLASSES[index % len(CLASSES)]


def rgb(*colours: str) -> np.ndarray:
    """Colours written ``#rrggbb``, as bytes (N, 3)."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def shade(values: Any, ramp: str = "score", low: float = 0, high: float = 1) -> np.ndarray:
    """RGBA bytes (..., 4) for values on a ramp. NaN is transparent, so that it never looks like zero."""
    stops = rgb(*RAMPS[ramp])
    share = (np.asarray(values, float) - low) / ((high - low) or 1)
    bands = [np.interp(np.nan_to_num(share), np.linspace(0, 1, len(stops)), band) for band in stops.T]
    return np.stack([*bands, 255 * ~np.isnan(share)], -1).round().astype(np.uint8)


def colormap(ramp: str) -> "Colormap":
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list(ramp, RAMPS[ramp])


def figure(width: float = 7, height: float = 3) -> "Figure":
    """An empty figure of this size in inches, unknown to pyplot, so that any thread may draw on it."""
    from matplotlib.figure import Figure

    drawing = Figure((width, height), layout="constrained")
    # IPython can show a figure by itself only once pyplot has drawn one.
    vars(drawing)["_repr_png_"] = lambda: encode(drawing, "png", dpi=100)
    return drawing


def axes(ax: "Axes | None" = None, **labels: Any) -> "Axes":
    """``ax``, or new pyplot axes, in the project's look. ``labels`` go to ``ax.set``."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6, 3.2), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(MUTED)
    ax.tick_params(color=MUTED, labelsize=8)
    ax.set(**labels)
    return ax


def colourbar(ax: "Axes", image: Any, label: str = "") -> None:
    """A scale as tall as the picture in ``ax``."""
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.03, 1)), label=label)
    bar.ax.tick_params(labelsize=8)


def plain(name: Any) -> str:
    """A user's name for matplotlib, which would read text between dollar signs as mathematics."""
    return str(name).replace("$", r"\$")


def encode(drawing: "Figure", kind: str, dpi: int = 300) -> bytes:
    """A figure as an ``svg``, ``pdf`` or ``png`` file, with the embedded TrueType that journals ask for."""
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        drawing.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()
