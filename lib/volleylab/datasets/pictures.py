"""Picture files of any size and mode, brought to one shape and labelled by their folders."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from ..errors import InputError, Unsettled
from ..files import reading
from . import limits, scaling
from .dataset import Dataset, listed, text_labels
from .handwriting import WORKING_SIDE
from .layout import Layout, Shape
from .schema import Schema
from .sources import File, Files, part_of

FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
LONGEST_SIDE = 128  # Photographs shrink to this unless a layout is given.
SAMPLE = 200


def fit(picture: Image.Image, shape: Shape, schema: Schema | None = None) -> np.ndarray:
    """A picture at ``shape`` (H, W, C): opaque, grey or RGB, and stretched to size.

    A picture of over 8 bits keeps its values. For a ``schema`` of handwriting, it is prepared as that was.
    """
    height, width, channels = shape
    if channels not in (1, 3):
        raise InputError(f"Pictures have 1 or 3 channels, but {channels} are wanted.")
    is_deep = picture.mode.startswith(("I", "F"))
    if picture.has_transparency_data and not is_deep:
        picture = picture.convert("RGBA")
        grey, alpha = np.asarray(picture.convert("LA")).transpose(2, 0, 1)
        pale = alpha.any() and np.average(grey, weights=alpha) > (127 if channels == 1 else 200)
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "black" if pale else "white"), picture
        )
    picture = picture.convert("F" if is_deep else "L" if channels == 1 else "RGB")
    if schema and schema.hand:
        scan = np.asarray(picture)
        if scan.shape == (height, width):
            least, most = float(scan.min()), float(scan.max())
            ends = (0, 255) if most == least or (not is_deep and most - least >= 240) else (least, most)
            plain = scaling.on_dark(scaling.to_bytes(scan[None, :, :, None], *ends))
            if schema.hand.fits(plain[..., 0])[0]:
                return plain[0]
        return schema.hand.prepare(scan, (height, width))[..., None]
    values = np.atleast_3d(np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC)))
    if is_deep and picture.size != (width, height):  # Resizing overshoots, and leaves the grey levels.
        given = np.asarray(picture)
        values = values.clip(given.min(), given.max())
        values = values if (given % 1).any() else np.rint(values)
    return np.broadcast_to(values, shape)


def refit(data: Dataset, schema: Schema) -> Dataset:
    """Pictures that have been read, as ``schema`` takes them."""
    if data.fitted_to == (schema.shape, schema.hand):
        return data
    limits.check_unpacked(len(data) * math.prod(schema.shape))
    pictures = (
        Image.fromarray(image.squeeze(2) if image.shape[2] == 1 else image)
        for image in data.layout.view(data.images)
    )
    images = np.stack([fit(picture, schema.shape, schema) for picture in pictures])
    return Dataset(images, data.labels, data.name, Layout(schema.shape), data.files)


def split_pictures(files: Files) -> dict[str, Files]:
    """The files of each part, with "" for those in none.

    Since "train" may be a class, a level of folders holds parts only if all of them are named for one,
    or if a training folder that has subfolders stands beside another part.
    """
    paths = {file: file.split("/")[:-1] for file in files}
    for level in range(max(map(len, paths.values()))):
        folders = {path[level] for path in paths.values() if len(path) > level}
        part = {folder: part_of(folder) for folder in folders}
        nested = any(len(path) > level + 1 and part[path[level]] == "train" for path in paths.values())
        if len(set(part.values()) - {""}) > 1 and (nested or all(part.values())):
            parts: dict[str, Files] = {}
            for file, path in paths.items():
                parts.setdefault(part[path[level]] if len(path) > level else "", {})[file] = files[file]
            return parts
    return {"": files}


def read_pictures(files: Files, name: str, level: str, shape: Shape | None, schema: Schema | None) -> Dataset:
    """Pictures, each labelled by its folder, at ``shape`` or else at their commonest size."""
    labels = _folders(list(files), level, schema)
    loose = [file for file in files if labels and file not in labels]
    files = {file: files[file] for file in labels or files}
    shape = shape or _commonest_shape(files)
    limits.check_unpacked(len(files) * math.prod(shape))
    side = WORKING_SIDE if schema and schema.hand else max(shape)
    images, names, classes = [], [], []
    for file in files:
        with reading(file, "a picture"):
            for page, (picture, _) in enumerate(_pages(files[file], side), 1):
                images.append(fit(picture, shape, schema))
                names.append(file if page == 1 else f"{file}, page {page}")
                classes.append(labels.get(file))
                limits.check("The number of pictures", len(images), limits.FILES)
                limits.check_unpacked(len(images) * images[-1].nbytes)
    if len({image.dtype for image in images}) > 1:
        images = list(map(_as_bytes, images))
    stack = np.stack(images)
    named = text_labels(np.array(classes, object)) if labels else None
    data = Dataset(stack[..., 0] if shape[2] == 1 else stack, named, name, Layout(shape), names)
    data.notes = ("Label: each picture's folder.",) if labels else ()
    if schema and schema.hand:
        data.notes += ("Scans are cropped, centred and inked as the training images were.",)
        if blank := [name for name, image in zip(names, stack, strict=True) if not image.any()]:
            data.notes += (f"No ink was found in {listed(blank)}.",)
        data.fitted_to = shape, schema.hand
    return data.leaving_out(loose, "in no class's folder")


def _as_bytes(image: np.ndarray) -> np.ndarray:
    """Beside pictures of 8 bits, a deeper one is brought from its format's range to theirs."""
    full = 255 if image.dtype == np.uint8 else 65535 if image.max() > 1 else 1
    return scaling.to_bytes(image[None], 0, full)[0]


def _folders(files: list[str], level: str, schema: Schema | None) -> dict[str, str]:
    """Each file's class: the name of its first or last folder below those that all files share."""
    if level not in ("auto", "first", "last", "none"):
        raise InputError(f"label is {level!r}, but for pictures it must be first, last or none.")
    paths = {file: file.split("/")[:-1] for file in files}
    if level == "none" or not any(paths.values()):
        return {}
    first, last = min(paths.values()), max(paths.values())
    if first == last:  # One folder is one class, unless it is named for a part.
        return {} if part_of(first[-1]) else dict.fromkeys(files, first[-1])
    shared = next((depth for depth, folder in enumerate(first) if folder != last[depth]), len(first))
    below = {file: path[shared:] for file, path in paths.items() if len(path) > shared}
    pairs = {(path[0], path[-1]) for path in below.values() if len(path) > 1}
    recurring = [inner for inner, count in Counter(inner for _, inner in pairs).items() if count > 1]
    if level == "auto" and schema:
        classes = set(map(str, schema.classes))
        level = "last" if classes.isdisjoint(path[0] for path in below.values()) else "first"
    if level == "auto" and len(recurring) > 1:
        outer = listed(sorted({path[0] for path in below.values()}))
        question = (
            f"The classes may be the first folders ({outer}) or the last ({listed(sorted(recurring))})."
        )
        raise Unsettled(question, "label", ("first", "last"))
    return {file: path[-1 if level == "last" else 0] for file, path in below.items()}


def _pages(file: File, side: int) -> Iterator[tuple[Image.Image, Any]]:
    """Each upright page of a file, decoded no larger than ``side`` needs, with its full width and height."""
    with file.open() as stream:
        try:
            picture = Image.open(stream, formats=FORMATS)
        except Image.UnidentifiedImageError:
            raise InputError("It is empty, damaged or not a picture. Mend it or take it out.") from None
        # A camera's JPEG may hold a preview as a second frame.
        for page in [picture] if picture.format == "MPO" else ImageSequence.Iterator(picture):
            size = page.size
            limits.check("Its size", math.prod(size), limits.PICTURE_PIXELS, "pixels")
            page.draft(None, (2 * side, 2 * side))
            upright = ImageOps.exif_transpose(page)
            yield upright, size if upright.size == page.size else size[::-1]


def _commonest_shape(files: Files) -> Shape:
    sizes: Counter[tuple[int, int]] = Counter()
    coloured = False
    for file in list(files)[:: len(files) // SAMPLE + 1]:
        with reading(file, "a picture"):
            picture, size = next(_pages(files[file], 32))
            sizes[size] += 1
            coloured = coloured or np.ptp(fit(picture, (32, 32, 3)), axis=2).max() > 8
    top = max(sizes.values())
    tied = sorted((size for size in sizes if sizes[size] == top), key=math.prod)
    width, height = tied[(len(tied) - 1) // 2]
    scale = min(1, LONGEST_SIDE / max(width, height))
    return max(1, round(height * scale)), max(1, round(width * scale)), 3 if coloured else 1
