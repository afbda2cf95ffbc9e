"""Scans of handwriting, prepared as a model's training images were: MNIST's recipe, with its own measures."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from PIL import Image

from ..errors import InputError
from . import scaling

FINE = 4  # A figure is worked on at this many times the model's resolution.
WORKING_SIDE = 320  # A larger scan is shrunk to this to find its ink.


@dataclass(frozen=True)
class Hand:
    """What images share that are all bright strokes on black, of one size and in one place. In pixels:

    box: the longer side of a figure.
    pen: the usual width of its strokes.
    thinnest: the width of the thinnest strokes that training saw.
    centre: the row and column of its centre of mass.

    >>> train, _ = vl.datasets.load("mnist-sample")
    >>> vl.datasets.Schema.learn(train).hand.box
    20.0
    """

    box: float
    pen: float
    thinnest: float
    centre: tuple[float, float]

    def __post_init__(self) -> None:
        if not all(0 < size <= 1024 for size in (self.box, self.pen, self.thinnest, *self.centre)):
            raise InputError("The measures of handwriting must be from 0 to 1,024 pixels.")

    @classmethod
    def learn(cls, images: np.ndarray) -> Self | None:
        """The measures of bytes (N, H, W), or None unless they are handwriting that was prepared so."""
        if min(images.shape[1:]) < 16 or len(images) < 10 or np.mean((images >= 32) & (images < 224)) > 0.15:
            return None
        box, pen, centre = _measures(images)
        row, column = np.median(centre, axis=0).tolist()
        if not 0 < np.median(pen) < np.median(box) / 4 or not min(row, column, pen.min()) > 0:
            return None
        hand = cls(float(np.median(box)), float(np.median(pen)), float(pen.min()), (row, column))
        return hand if hand.fits(images).mean() > 0.9 else None

    def fits(self, images: np.ndarray) -> np.ndarray:
        """Which of the bytes (N, H, W) are like the training images already."""
        box, pen, centre = _measures(images)
        clean = (images.max(axis=(1, 2)) >= 240) & (np.mean(images <= 8, axis=(1, 2)) > 0.5)
        placed = (np.abs(box - self.box) <= self.box / 10) & (np.abs(centre - self.centre).max(axis=1) < 0.75)
        return clean & placed & (pen >= min(self.thinnest, 0.6 * self.pen))

    def check(self, pixels: np.ndarray, ground: str) -> None:
        """Refuse bytes (N, H, W, 1) of which most are inverted or pale. Only picture files are prepared."""
        spans = scaling.spans(pixels).ravel()
        faults = {
            f"background is not {ground}, as it was in training. Invert them": scaling.light_border(
                pixels, 127.5
            )
            > 0.95,
            "ink is paler than any in training. Stretch them to the full range": spans < 170,
        }
        for fault, found in faults.items():
            if 2 * np.sum(found & (spans > 0)) > len(pixels):
                raise InputError(f"The images' {fault}, or give them as picture files.")

    def prepare(self, scan: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """A grey ``scan`` of any size, range and lighting, as bytes of ``size`` (H, W)."""
        from scipy import ndimage

        ink = _ink(scan)
        if not ink.any():
            return np.zeros(size, np.uint8)
        rows, columns = ndimage.find_objects((ink > 0.4).astype(int))[0]
        side = max(rows.stop - rows.start, columns.stop - columns.start)
        # The figure is enlarged, with room around it, and cut into ink and paper.
        room = math.ceil(side / 4)
        figure = np.pad(ink, room)[rows.start : rows.stop + 2 * room, columns.start : columns.stop + 2 * room]
        scale = max(1, FINE * self.box / side)
        strokes = _resized(figure, scale) > 0.45
        # Thin strokes grow on both sides until they will have the usual width.
        grow = (self.pen * side * scale - self.box * _pen(strokes[None])[0]) / (self.box - self.pen) / 2
        if grow > 0:
            strokes = ndimage.distance_transform_edt(~strokes) <= grow
        return self.place(strokes, size)

    def place(self, strokes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """A mask of ``strokes`` as bytes of ``size``, fitted into the box, with its mass at the centre."""
        points = np.argwhere(strokes)
        if not len(points):
            return np.zeros(size, np.uint8)
        step = (np.ptp(points, axis=0).max() + 1) / self.box  # Of the mask, for each pixel of the result.
        top, left = (points.mean(axis=0) + 0.5 - (np.array(self.centre) + 0.5) * step).tolist()
        area = left, top, left + size[1] * step, top + size[0] * step
        mask = Image.fromarray(strokes.astype(np.uint8) * 255)
        fine = mask.transform(
            (FINE * size[1], FINE * size[0]), Image.Transform.EXTENT, area, Image.Resampling.BILINEAR
        )
        return np.asarray(fine.reduce(FINE))


def _ink(scan: np.ndarray) -> np.ndarray:
    """How much ink there is, from 0 to 1, without the paper's shading, grain, edges and specks."""
    from scipy import ndimage

    grey = _resized(scan, min(1, WORKING_SIDE / max(scan.shape)))
    # Ink is the side, light or dark, that stands further from a plane through the picture.
    places = np.stack([*np.indices(grey.shape), np.ones(grey.shape)], axis=2)
    plane = places @ np.linalg.lstsq(places.reshape(-1, 3), grey.ravel())[0]
    ink = ndimage.white_tophat(
        grey * np.sign(np.sum((grey - plane) ** 3)), max(grey.shape) // 2 | 1, mode="nearest"
    )
    # The paper's grain sets a floor, unless a close crop has left too little paper to judge by.
    lower, paper = np.quantile(ink, [0.2, 0.4])
    grain, is_bold = 5 * (paper - lower), ink.max() > np.abs(grey).max() / 2
    ink = np.maximum(ink - min(paper + grain, ink.max() / 4 if is_bold else np.inf), 0)
    if not is_bold and ndimage.uniform_filter(ink, 2).max() <= grain / 2:
        return np.zeros_like(ink)
    for clutter in _frame, _edges:
        ink = _full(ink * ~clutter(_full(ink) > 0.15))
    marks = _marks(ink > 0.4)
    masses = np.bincount(marks.ravel(), ink.ravel() * (marks.ravel() > 0))
    return ink * (masses[marks] > masses.max() / 15)


def _full(ink: np.ndarray) -> np.ndarray:
    """With the usual darkness of the strokes as 1."""
    return np.minimum(ink / np.quantile(ink, 0.5, weights=ink**2, method="inverted_cdf"), 1)


def _marks(inked: np.ndarray) -> np.ndarray:
    """Each mark's number, from 1. The pieces of a broken stroke lie close together, and count as one."""
    from scipy import ndimage

    return ndimage.label(ndimage.maximum_filter(inked, max(inked.shape) // 25 + 3))[0]


def _frame(inked: np.ndarray) -> np.ndarray:
    """A form's box, or a desk all round the paper: a rectangle with other ink inside it."""
    from scipy import ndimage

    filled = ndimage.binary_fill_holes(inked)
    marks = ndimage.label(inked)[0]
    outline = np.isin(marks, marks[filled & ~ndimage.binary_erosion(filled)])
    is_rectangle = filled.sum() > 0.95 * filled.any(axis=0).sum() * filled.any(axis=1).sum()
    return outline & (is_rectangle and (inked & ~outline).any())


def _edges(inked: np.ndarray) -> np.ndarray:
    """A scanner's edge, or a corner of the desk: the marks on the border, if a figure stands clear of it."""
    from scipy import ndimage

    marks = _marks(inked)
    boxes = np.array([[(side.start, side.stop) for side in box] for box in ndimage.find_objects(marks)])
    on_border = ((boxes[..., 0] == 0) | (boxes[..., 1] == marks.shape)).any(axis=1)
    is_large = np.diff(boxes).max(axis=(1, 2)) > max(marks.shape) / 7
    return np.append(False, on_border & (is_large & ~on_border).any())[marks]


def _resized(values: np.ndarray, scale: float) -> np.ndarray:
    size = max(1, round(values.shape[1] * scale)), max(1, round(values.shape[0] * scale))
    return np.asarray(
        Image.fromarray(values.astype(np.float32)).resize(size, Image.Resampling.BICUBIC), float
    )


def _measures(images: np.ndarray) -> tuple[Any, Any, Any]:
    """Each image's longer side, width of stroke, and centre of mass (row, column)."""
    sides, centres = [], []
    for axis in 2, 1:
        inked, mass = images.max(axis=axis) > 64, images.sum(axis=axis, dtype=float)
        sides.append(inked.shape[1] - inked.argmax(axis=1) - inked[:, ::-1].argmax(axis=1))
        centres.append(mass @ np.arange(mass.shape[1]) / np.maximum(mass.sum(axis=1), 1))
    return np.maximum(*sides), _pen(images), np.stack(centres, axis=1)


def _pen(images: np.ndarray) -> np.ndarray:
    """The width of strokes is twice their area over their outline."""
    ink = images.astype(np.float32)
    outline = np.hypot(np.diff(ink, axis=1)[:, :, 1:], np.diff(ink, axis=2)[:, 1:]).sum(axis=(1, 2))
    return 2 * ink.sum(axis=(1, 2)) / np.maximum(outline, 1)
