"""The one way in, for Python, the command line and uploads."""

import contextlib
import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, Unsettled
from ..files import StrPath, reading
from . import recordings, sources
from .arrays import is_array, read_arrays
from .dataset import Dataset, listed, text_labels
from .layout import Layout
from .named import NAMES, TEST_SHARE, default, load_named
from .schema import Schema, classes_of
from .settings import Options
from .sources import Files

FORMATS = {  # If a folder holds several, the first is read.
    "arrays": r"(\.npy|idx\d?|ubyte)(\.gz)?$",
    "series": r"\.ts(\.gz)?$",
    "table": r"\.(csv|tsv|tab)(\.gz)?$|\.xlsx$",
    "text": r"\.(txt|dat|data)(\.gz)?$",
}
FOREIGN = {
    b"PAR1": "a Parquet file",
    b"ARROW1": "a Feather file",
    b"%PDF": "a PDF",
    b"\x89HDF": "an HDF5 file",
    b"MATLAB": "a MATLAB file",
    b"\xd0\xcf": "an old Office file",
    b"\x80": "a pickle",
    b"PK": "an archive of an unknown kind",
}
ALLOWED = "a .npz, .npy, IDX, CSV, TSV, .xlsx or .ts file, or a folder or zip of those or of pictures"


class Parts(NamedTuple):
    """A source's files of one ``format``, by part: "train", "test", "validation", or "" if no name says."""

    name: str
    format: str
    files: dict[str, Files]
    others: list[str]

    def first(self, *order: str) -> str:
        return next(part for part in order if part in self.files)

    def call(self, part: str) -> str:
        """A part's folder, or its files."""
        files = list(self.files[part])
        if self.format == "pictures":
            return next(
                (
                    f"{folder}/"
                    for folder in files[0].split("/")[:-1]
                    if part and sources.part_of(folder) == part
                ),
                listed(files, 2),
            )
        return " and ".join(file.removesuffix(".npy") for file in files[:3])


def load(source: Any = None, **options: Any) -> tuple[Dataset, Dataset]:
    """The training and test sets. With no labelled test part, a fifth of each class is held out.

    source: a named set, a path, a DataFrame, or an upload's {file name: bytes}.
    options: ``layout``, ``label``, ``ignore``, ``keep``, ``header``, ``decimal``, ``encoding`` and ``sheet``. They
        are needed only if a file allows several readings, and then the error names the one that settles it.

    >>> train, test = vl.datasets.load("digits")
    >>> len(train), len(test)
    (1438, 359)
    """
    how = Options(**options)
    if name := _named(source, how):
        return load_named(name)
    with _parts(source, with_test=True) as parts:
        part = parts.first("train", "", "test", "validation")
        train = _read(parts, part, how, None)
        _require_labels(train)
        held = next(
            (other for other in ("test", "validation") if other in parts.files and other != part), None
        )
        test = _read_test(parts, held, how, train) if held else None
        notes = train.notes
        if held and test and _can_score(test, train):
            notes = (f"Parts: {parts.call(part)} to train, {parts.call(held)} to test.", *notes)
            if more := [note for note in test.notes if note not in notes and not note.startswith("Label")]:
                notes += ("In the test part:", *more)
            train = _mixed(train)
        else:
            held = None
            train, test = train.split(TEST_SHARE)
            notes = ("A fifth of each class is held out to test.", *notes)
            if not len(test):
                raise InputError("Each class has only one example, so none is left to test on.")
        train.notes = notes + _repeats(train, test)
        unused = [parts.call(other) for other in parts.files if other not in (part, held)]
        train.leaving_out(unused, "neither the training part nor a labelled test part")
        test.notes = train.leaving_out(parts.others, "not data of this kind").notes
        return train, test


def read(source: Any = None, schema: Schema | None = None, **options: Any) -> Dataset:
    """The examples to predict: the test part or, with no split, all of them in order. Labels are optional.

    source, options: as for ``load``.
    schema: a model's. The files are then read as its training data were.

    >>> vl.datasets.read({"a.csv": b"width,height,class\\n1.5,2,u\\n2.5,1,v"}).labels.tolist()
    ['u', 'v']
    """
    how = Options(**options)
    if name := _named(source, how):
        return load_named(name)[1]
    with _parts(source, with_test=False) as parts:
        part = parts.first("test", "validation", "train", "")
        data = _read(parts, part, how, schema)
        if len(parts.files) > 1:
            data.notes = (f"Part: {parts.call(part)}.", *data.notes)
        data.leaving_out([parts.call(other) for other in parts.files if other != part], "other parts")
        return data.leaving_out(parts.others, "not data of this kind")


def describe(train: Dataset, test: Dataset | None = None) -> str:
    """Two lines on what was read: the parts and their sizes, the layout, the label, the scale, what was left out.

    train, test: what ``load`` gave.

    >>> print(vl.datasets.describe(*vl.datasets.load("digits")))
    digits: 1,438 training and 359 test examples of 8x8, in 10 classes (0, 1, 2, 3 and 6 more).
    Scale: 0 to 16.
    """
    schema = Schema.learn(train)
    sizes = f"{len(train):,}" if test is None else f"{len(train):,} training and {len(test):,} test"
    classes = f"{len(schema.classes)} classes ({listed(schema.classes)})"
    return f"{train.name}: {sizes} examples of {train.layout}, in {classes}.\n" + " ".join(
        [*train.notes, schema.scale]
    )


def paths(source: Any) -> set[StrPath]:
    """The files on disk that ``load`` or ``read`` would take data from."""
    if source is None or source in NAMES or not os.path.exists(os.path.expanduser(source)):
        return set()
    with _parts(source, with_test=True) as parts:
        used = [files for part, files in parts.files.items() if part or "train" not in parts.files]
        return {file.path for files in used for file in files.values() if file.path}


def _named(source: Any, how: Options) -> str | None:
    if source is None or (isinstance(source, str) and source in NAMES):
        if how != Options():
            raise InputError(
                f"{source or default()} is a named set, so it takes no options on how to read it."
            )
        return source or default()
    if isinstance(source, Mapping) or hasattr(source, "columns"):
        return None
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The data is a {type(source).__name__}, but must be a name, a path or a DataFrame. "
            "For arrays, use Dataset(images, labels)."
        )
    if not os.path.exists(os.path.expanduser(source)):
        raise InputError(
            f"The data is '{source}', but must be one of {', '.join(NAMES)}, or a path that exists."
        )
    return None


@contextlib.contextmanager
def _parts(source: Any, with_test: bool) -> Iterator[Parts]:
    if hasattr(source, "columns"):
        with reading("DataFrame", "data"):
            yield Parts("DataFrame", "frame", {"": {"DataFrame": sources.File(lambda: source)}}, [])
        return
    name = sources.title(source)
    with reading(name, "data"), sources.opened(source, with_test) as files:
        format, chosen = _format(files)
        parts: dict[str, Files] = {}
        if format == "pictures":
            from .pictures import split_pictures

            parts = split_pictures(chosen)
        else:
            for file in chosen:
                parts.setdefault(sources.part_of(file), {})[file] = files[file]
        yield Parts(name, format, parts, [file for file in files if file not in chosen])


def _format(files: Files) -> tuple[str, Files]:
    """The format of the data among ``files``, and the files that have it."""
    found = {format: _matching(files, pattern) for format, pattern in FORMATS.items()}
    format = next((format for format in found if found[format]), "")
    pictures = _matching(files, sources.PICTURES)
    # One picture beside a table is its preview; a table among many pictures is their list.
    if len(pictures) > 2 * len(found[format] if format in ("arrays", "series", "table") else ()):
        return "pictures", pictures
    if format:
        return format, found[format]
    if len(files) != 1:
        raise InputError(f"It holds no data, but must be {ALLOWED}.")
    with next(iter(files.values())).open() as stream:
        start = sources.head(sources.unpacked(stream))
    for magic, kind in FOREIGN.items():
        if start.startswith(magic):
            raise InputError(f"It is {kind}, but must be {ALLOWED}. In Python, load takes a DataFrame too.")
    return "arrays" if is_array(start) else "text", files


def _matching(files: Files, pattern: str) -> Files:
    return {file: files[file] for file in files if re.search(pattern, file, re.IGNORECASE)}


def _read(parts: Parts, part: str, how: Options, schema: Schema | None) -> Dataset:
    """One part's examples, as a model's ``schema`` takes them if there is one."""
    files, name, layout = parts.files[part], parts.name, how.layout
    if schema and layout == "auto" and schema.kind != "image":
        layout = schema.kind
    if parts.format == "pictures":
        from .pictures import read_pictures

        if schema and schema.kind != "image":
            raise InputError(f"It holds pictures, but the model takes {schema.layout}.")
        shape = schema.shape if schema else None if layout == "auto" else Layout.parse(layout).shape
        return read_pictures(files, name, how.label, shape, schema)
    if parts.format == "arrays":
        data = read_arrays(files, name, layout, schema)
    elif len(files) > 1:
        raise InputError(
            f"It holds several tables ({listed(list(files))}). Give the path of one, with its labels as a column."
        )
    else:
        [file] = files
        with reading(name if name.endswith(file) else file, "a table"):
            data = _read_text(files[file], parts.format, name, how.replace(layout=layout), schema)
    if layout == "auto" and not schema:
        data.find_images(ask=True)
    return data


def _read_test(parts: Parts, part: str, how: Options, train: Dataset) -> Dataset:
    """The test part, read as a model of ``train`` would read it."""
    schema = Schema.learn(train)
    if train.reading:  # That knows the columns which the options name, and which the test file may lack.
        how = how.replace(label="auto", ignore="", keep="")
    test = _read(parts, part, how, schema)
    if schema.kind == "image" and math.prod(test.layout.shape) != math.prod(schema.shape):
        raise InputError(f"The training examples are {train.layout}, but the test examples {test.layout}.")
    if schema.kind == "image" and test.layout.table:
        test.layout = train.layout
    return test


def _read_text(file: sources.File, format: str, name: str, how: Options, schema: Schema | None) -> Dataset:
    from . import cells, tables

    if format == "frame":
        return tables.read_table(cells.of_frame(file.open()), name, how, schema)
    with file.open() as stream:
        if format != "series":
            return tables.read_table(cells.of_file(stream, how, schema), name, how, schema)
        series, labels = recordings.parse_ts(cells.decoded(stream, how.encoding)[0])
    return Dataset(series, text_labels(np.array(labels, object)) if labels else None, name, "series")


def _require_labels(train: Dataset) -> None:
    if train.labels is None and train.reading:
        raise Unsettled("It has no labels: no column holds a few classes.", "label", ("first", "last"))
    if train.labels is None:
        raise InputError(
            "It has no labels. Training needs an array y or y_train beside the examples, "
            "or one subfolder of pictures for each class."
        )
    classes_of(train)


def _can_score(test: Dataset, train: Dataset) -> bool:
    """Whether a test part has labels. A folder of pictures with a name such as "unknown" gives none."""
    if test.labels is None:
        return False
    return test.files is None or not set(map(str, classes_of(train))).isdisjoint(map(str, test.labels))


def _repeats(train: Dataset, test: Dataset) -> tuple[str, ...]:
    """A note on test examples that are copies of training examples, if there are any."""
    known = {hash(example.tobytes()) for example in train.images}
    count = sum(hash(example.tobytes()) in known for example in test.images)
    return (
        (f"Copies of training examples, which flatter a score: {count:,} of the test examples.",)
        if count
        else ()
    )


def _mixed(train: Dataset) -> Dataset:
    """``train``, shuffled if it is sorted by class, since people take the first few thousand to train on."""
    labels = train.required_labels()
    sizes = np.unique(labels, return_counts=True)[1]
    changes_if_shuffled = len(train) - (sizes**2).sum() / len(train)
    is_sorted = np.count_nonzero(labels[1:] != labels[:-1]) < max(len(sizes), changes_if_shuffled / 50)
    return train[np.random.default_rng(0).permutation(len(train))] if is_sorted else train
