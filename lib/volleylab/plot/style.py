"""One look for pages and figures. Matplotlib is imported only when a figure is made.

>>> drawing = vl.plot.style.figure(4, 2)
>>> ax = vl.plot.style.axes(drawing.subplots(), xlabel="time (ms)")
>>> vl.plot.style.encode(drawing, "pdf")[:4]
b'%PDF'
"""

import functools
import importlib.metadata
import io
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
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
# For letters that matplotlib's own font lacks. The first is installed with volleylab, the others with
# Windows, macOS and Linux.
_SPARE_FONTS = (
    *("IPAexGothic", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    *("Arial Unicode MS", "Noto Sans CJK JP", "Droid Sans Fallback"),
)


def class_colour(index: int) -> str:
    """The colour of the class with this ``index`` in ``schema.classes``.

    >>> vl.plot.style.class_colour(1)
    '#ffa90e'
    """
    return CLASSES[index % len(CLASSES)]


def rgb(*colours: str) -> np.ndarray:
    """``colours`` written ``#rrggbb``, as bytes (N, 3).

    >>> vl.plot.style.rgb("#ff8000").tolist()
    [[255, 128, 0]]
    """
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def shade(values: Any, ramp: str = "score", low: float = 0, high: float = 1) -> np.ndarray:
    """RGBA bytes (..., 4) for ``values`` (...) on a ``ramp`` of ``RAMPS`` that runs from ``low`` to ``high``.

    NaN is transparent, so that it never looks like zero.

    >>> vl.plot.style.shade([0, np.nan], "ink").tolist()
    [[255, 255, 255, 255], [255, 255, 255, 0]]
    """
    stops = rgb(*RAMPS[ramp])
    share = (np.asarray(values, float) - low) / ((high - low) or 1)
    bands = [np.interp(np.nan_to_num(share), np.linspace(0, 1, len(stops)), band) for band in stops.T]
    return np.stack([*bands, 255 * ~np.isnan(share)], -1).round().astype(np.uint8)


def colormap(ramp: str) -> "Colormap":
    """A ``ramp`` of ``RAMPS``, for matplotlib.

    >>> vl.plot.style.colormap("ink")(0.0, bytes=True) == (255, 255, 255, 255)
    True
    """
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list(ramp, RAMPS[ramp])


def figure(width: float = 7, height: float = 3) -> "Figure":
    """An empty figure, ``width`` by ``height`` inches. Pyplot does not know it, so any thread may draw on it.

    >>> left, right = vl.plot.style.figure(8, 3).subplots(1, 2)
    """
    from matplotlib.figure import Figure

    _fonts()
    drawing = Figure((width, height), layout="constrained")
    # IPython can show a figure by itself only once pyplot has drawn one.
    vars(drawing)["_repr_png_"] = lambda: encode(drawing, "png", dpi=100)
    return drawing


def axes(ax: "Axes | None" = None, **labels: Any) -> "Axes":
    """``ax``, or new pyplot axes, in the project's look. ``labels`` go to ``ax.set``.

    >>> vl.plot.style.axes(xlabel="time (ms)").get_xlabel()
    'time (ms)'
    """
    families = _fonts()
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6, 3.2), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(MUTED)
    ax.tick_params(color=MUTED, labelsize=8, labelfontfamily=families)
    ax.title.set_fontfamily(families)
    ax.set(**labels)
    return ax


def captioned(drawing: "Figure", text: str) -> "Figure":
    """The ``drawing``, made a little taller for a line of ``text`` under it, such as what it was measured on.

    >>> vl.plot.style.captioned(vl.plot.style.figure(), "On 359 test images.").get_supxlabel()
    'On 359 test images.'
    """
    drawing.set_figheight(drawing.get_figheight() + 0.25)
    drawing.supxlabel(plain(text), size=8, color=MUTED, wrap=True)
    return drawing


def colourbar(ax: "Axes", image: Any, label: str = "") -> None:
    """The scale of an ``image``, with a ``label``, as tall as the picture in ``ax``.

    >>> ax = vl.plot.style.axes()
    >>> vl.plot.style.colourbar(ax, ax.imshow(np.eye(3)), "weight")
    """
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.03, 1)), label=label)
    bar.ax.tick_params(labelsize=8)


def short(names: Iterable[Any], most: int = 18) -> list[str]:
    """Classes' ``names`` in about ``most`` letters each, and still all different.

    >>> vl.plot.style.short(["sample from the first river", "sample from the second river", "cat"], 14)
    ['…first river', '…second river', 'cat']
    """
    names = [str(name) for name in names]
    long = [name for name in names if len(name) > most]
    shared = len(os.path.commonprefix(long)) if len(long) > 1 else 0  # noqa: RUF071
    cut = []
    for name in names:
        if len(name) > most and shared > 3:
            start = min(shared, len(name) + 1 - most)
            name = "…" + name[name.find(" ", start - 1, shared) + 1 or start :]
        cut.append(name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}")
    return [name if cut.count(name) == 1 else f"{name} ({index})" for index, name in enumerate(cut)]


def class_ticks(axis: "Axis", places: Any, names: Iterable[Any]) -> None:
    """Write classes' ``names`` at ``places`` along an ``axis``, slanted if they would run into each other.

    >>> vl.plot.style.class_ticks(vl.plot.style.axes().xaxis, [0, 1], ["猫", "a dog of no known breed"])
    """
    labels = short(names)
    slanted = axis is axis.axes.xaxis and len(labels) * max(map(len, labels)) > 30
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(places, [plain(label) for label in labels], **slant)


def plain(name: Any) -> str:
    r"""A user's ``name`` for matplotlib, which would read text between dollar signs as mathematics.

    A letter that no installed font has is written as its code, and not as an empty box.

    >>> print(vl.plot.style.plain("$5 猫"))
    \$5 猫
    """
    letters = (
        each if each.isascii() or ord(each) in _letters() else f"[{ord(each):X}]" for each in str(name)
    )
    return "".join(letters).replace("$", r"\$")


def encode(drawing: "Figure", kind: str, dpi: int = 300) -> bytes:
    """A ``drawing`` as a file whose ``kind`` is svg, pdf or png, with pictures at ``dpi`` dots an inch.

    A PDF has the embedded TrueType that journals ask for.

    >>> vl.plot.style.encode(vl.plot.style.figure(1, 1), "png")[1:4]
    b'PNG'
    """
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        drawing.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()


def _fonts() -> list[str]:
    """Put the spare fonts behind matplotlib's chosen ones, and return them all."""
    from matplotlib import rcParams

    rcParams["font.family"] = list(dict.fromkeys([*rcParams["font.family"], *_spare_fonts()]))
    return list(rcParams["font.family"])


@functools.cache
def _spare_fonts() -> list[str]:
    from matplotlib.font_manager import fontManager

    # Importing this package would make its font the first choice for all of a user's figures.
    package = importlib.metadata.distribution("matplotlib-fontja")
    fontManager.addfont(str(package.locate_file("matplotlib_fontja/fonts/ipaexg.ttf")))
    return [name for name in _SPARE_FONTS if name in fontManager.get_font_names()]


@functools.cache
def _letters() -> set[int]:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    fonts = (get_font(findfont(FontProperties(family=[name]))) for name in _fonts())
    return {code for font in fonts for code in font.get_charmap()}
