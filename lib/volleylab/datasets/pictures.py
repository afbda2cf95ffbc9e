"""Picture files of any size and mode, brought to one shape."""

import math
import warnings
from collections import Counter
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from ..errors import InputError
from ..files import reading
from . import limits
from .dataset import Dataset, text_labels
from .sources import PARTS, Files, part_of

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
LONGEST_SIDE = 128  # Photographs shrink to this unless a layout is given.
SAMPLE = 200

Shape = tuple[int, int, int]


def fit(picture: Image.Image, shape: Shape) -> np.ndarray:
    """A picture as bytes of ``shape`` (H, W, C): opaque, grey or RGB, and stretched to size."""
    height, width, channels = shape
    if channels not in (1, 3):
        raise InputError(f"Pictures have 1 or 3 channels, but {channels} are wanted.")
    if picture.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them.
        picture = Image.fromarray((np.asarray(picture) >> 8).clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        grey, alpha = np.asarray(picture.convert("LA")).transpose(2, 0, 1)
        pale = alpha.any() and np.average(grey, weights=alpha) > (127 if channels == 1 else 200)
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "black" if pale else "white"), picture
        )
    picture = picture.convert("L" if channels == 1 else "RGB").resize(
        (width, height), Image.Resampling.BICUBIC
    )
    return np.asarray(picture).reshape(shape)


def refit(data: Dataset, shape: Shape) -> Dataset:
    """Pictures that have been read, at another shape."""
    images = _allocate(len(data), shape)
    for index, image in enumerate(data.layout.view(data.images)):
        images[index] = fit(Image.fromarray(image[..., 0] if image.shape[2] == 1 else image), shape)
    return Dataset(images, data.labels, data.name, "x".join(map(str, shape)), data.files)


def split_pictures(files: Files, name: str) -> dict[str, Files]:
    """The files of each part.

    Since "train" may be a class, folders are parts only if all are named exactly so, or if one that is named for
    training holds folders and has another part beside it.
    """
    depth = _shared_depth(files)
    tops = {file: file.split("/")[depth] if file.count("/") > depth else "" for file in files}
    part = {top: part_of(top) for top in set(tops.values())}
    parts: dict[str, Files] = {}
    for file, opener in files.items():
        parts.setdefault(part[tops[file]], {})[file] = opener
    others = parts.pop("", {})
    exact = not others and all(top.lower() in PARTS[part[top]] for top in part)
    nested = len(parts) > 1 and any(file.count("/") > depth + 1 for file in parts.get("train", ()))
    if not (exact or nested):
        return {"": files}
    _leave_out(list(others), name, "no training or test folder")
    return parts


def read_pictures(files: Files, name: str, shape: Shape | None) -> Dataset:
    """Pictures, each labelled by its subfolder, at ``shape`` or else at their commonest size."""
    depth = _shared_depth(files)
    folders = {file: file.split("/")[:-1] for file in files}
    labels = {file: path[depth] for file, path in folders.items() if len(path) > depth}
    if not labels and depth:
        labels = {file: path[-1] for file, path in folders.items() if path[-1].lower() not in PARTS["test"]}
    if labels and len(labels) < len(files):
        _leave_out([file for file in files if file not in labels], name, "no class's folder")
        files = {file: files[file] for file in labels}
    shape = shape or _commonest_shape(files)
    images = _allocate(len(files), shape)
    for index, (file, opener) in enumerate(files.items()):
        with reading(file, "a picture"), opener() as stream:
            images[index] = fit(_open(stream, max(shape))[0], shape)
    images = images[..., 0] if shape[2] == 1 else images
    classes = text_labels(np.array(list(labels.values()), object)) if labels else None
    return Dataset(images, classes, name, "x".join(map(str, shape)), list(files))


def _leave_out(files: list[str], name: str, place: str) -> None:
    if files:
        warnings.warn(f"{name}: left out {len(files)} in {place}, such as {files[0]}.", stacklevel=2)


def _shared_depth(files: Files) -> int:
    """How many folders all the paths start with."""
    first, last = min(files).split("/")[:-1], max(files).split("/")[:-1]
    return next((i for i, folder in enumerate(first) if last[i : i + 1] != [folder]), len(first))


def _allocate(count: int, shape: Shape) -> np.ndarray:
    limits.check_unpacked(count * math.prod(shape))
    return np.empty((count, *shape), np.uint8)


def _open(stream: IO[bytes], side: int) -> tuple[Image.Image, tuple[int, int]]:
    """An upright picture, decoded no larger than ``side`` needs, and its full width and height."""
    try:
        picture = Image.open(stream, formats=FORMATS)
    except Image.UnidentifiedImageError:
        raise InputError("It is empty, damaged or not a picture. Mend it or take it out.") from None
    size = picture.size
    limits.check("Its size", math.prod(size), limits.PICTURE_PIXELS, "pixels")
    picture.draft(None, (2 * side, 2 * side))
    upright = ImageOps.exif_transpose(picture)
    return upright, size if upright.size == picture.size else size[::-1]


def _commonest_shape(files: Files) -> Shape:
    sizes: Counter[tuple[int, int]] = Counter()
    coloured = False
    for file in list(files)[:: len(files) // SAMPLE + 1]:
        with reading(file, "a picture"), files[file]() as stream:
            picture, size = _open(stream, 32)
            sizes[size] += 1
            coloured = coloured or np.ptp(fit(picture, (32, 32, 3)), axis=2).max() > 8
    top = max(sizes.values())
    tied = sorted((size for size in sizes if sizes[size] == top), key=math.prod)
    width, height = tied[(len(tied) - 1) // 2]
    scale = min(1, LONGEST_SIDE / max(width, height))
    return max(1, round(height * scale)), max(1, round(width * scale)), 3 if coloured else 1
