"""Which of a table's columns are the label and the features. A table that allows two readings is refused."""

import itertools
import math
import re

import numpy as np
import pandas as pd

from ..errors import InputError, Unsettled
from . import limits
from .cells import Cells, Column
from .dataset import Dataset, Reading, column_names, listed, text_labels
from .dialect import LABEL_NAMES, MISSING, is_word, parse_number
from .layout import square, stem
from .schema import Schema
from .settings import Options
from .sources import words

Columns = list[Column]
ROW_NUMBER = re.compile(
    r"unnamed: \d+(\.\d+)?|index|level_0|(image|row|sample|patient|subject)id", re.IGNORECASE
)
ENOUGH_ROWS = 10  # In fewer, a column may count up by chance.


def read_table(cells: Cells, name: str, options: Options, schema: Schema | None) -> Dataset:
    """The examples in a table: for a model's ``schema`` as its training file was read, or else on their own."""
    ignored, kept = cells.find_all("ignore", options.ignore), cells.find_all("keep", options.keep)
    columns = _without(cells.columns, ignored)
    has_gaps = options.layout in ("series", "spikes")
    columns = [column for column in columns if has_gaps or not column.is_empty]
    if not columns:
        raise InputError("It has no columns of data.")
    label = _asked_label(cells, columns, options.label, kept)
    if schema:
        label, features = _as_learned(cells, columns, label, schema)
    else:
        label, features = _on_its_own(columns, label, kept, options)
    values = _values(cells, features, options, has_gaps)
    labels = _labels(cells, label, check=options.label == "auto" and not schema) if label else None
    data = Dataset(
        values, labels, name, options.layout, columns=column_names(column.name for column in features)
    )
    left_out = _without(cells.columns, features + label)
    names = tuple(column.name for column in cells.columns)
    data.reading = Reading(names, _places(label), _places(left_out), cells.decimal)
    data.notes = (f"Label: {_call(label)}." if label else "No column is a label.", *cells.notes)
    return data.leaving_out(left_out, "not features")


def _on_its_own(
    columns: Columns, label: Columns | None, kept: Columns, options: Options
) -> tuple[Columns, Columns]:
    """The label and the features of a table that a model is to learn from."""
    columns = [
        column for column in columns if column in kept + (label or []) or not _names_rows(column, columns)
    ]
    if label is None:
        label = _only_label(columns, kept)
    features = [column for column in _without(columns, label) if column in kept or not _is_named_id(column)]
    suspects = [[column] for column in _distinctive(features)] + _one_hot(features)
    for suspect in suspects if options.layout != "spikes" else []:  # Spike times may run on one clock.
        if suspect[0] not in kept and (doubt := _gives_the_label_away(suspect, label)):
            question = f"The feature in {_call(suspect)} {doubt}. If it is a measurement, name it under keep."
            raise Unsettled(question, "ignore", (_also(options.ignore, suspect),))
    return label, features


def _as_learned(
    cells: Cells, columns: Columns, label: Columns | None, schema: Schema
) -> tuple[Columns, Columns]:
    """The label and the features of a table that a model is to predict: by name if both have names."""
    names = [column.name for column in columns]
    if schema.columns and (any(map(stem, names)) or set(schema.columns) <= set(names)):
        features = [columns[place] for place in schema.places(names)]
        spare = [column for column in _without(columns, features) if not _names_rows(column, columns)]
        return _spare_label(spare, columns, schema) if label is None else label, features
    count, reading = math.prod(schema.shape), schema.reading
    if label is None and reading and len(cells.columns) == len(reading.names):
        same = [cells.columns[place] for place in reading.label]
        features = _without(columns, same + [cells.columns[place] for place in reading.left_out])
        is_labelled = len(same) > 1 or _holding_classes(same, columns, schema)
        if is_labelled and len(features) == count and not _names_rows(features[0], columns):
            return same, features
    if len(_without(columns, label or [])) != count:
        columns = [
            column for column in columns if column in (label or []) or not _names_rows(column, columns)
        ]
    if label is None:
        ends = columns[:1] + columns[-1:] if len(columns) != count else []
        spare = [column for column in columns if column in ends or _has_label_name(column, schema)]
        label = _spare_label(spare, columns, schema)
    features = _without(columns, label)
    if len(features) != count and schema.kind != "series":
        raise InputError(
            f"It has {len(features):,} columns{' beside its label' * bool(label)}, but the model takes "
            f"{schema.layout}. Name any others under label or ignore."
        )
    return label, features


def _asked_label(cells: Cells, columns: Columns, key: str, kept: Columns) -> Columns | None:
    """The label that the user named, with any one-hot columns that go with it. None if she named none."""
    if key in ("auto", "none"):
        return None if key == "auto" else []
    if key in ("first", "last"):
        data = [column for column in columns if not _names_rows(column, columns)] or columns
        column = data[0 if key == "first" else -1]
    else:
        column = cells.find("label", key)
    return next((group for group in _one_hot(_without(columns, kept)) if column in group), [column])


def _only_label(columns: Columns, kept: Columns) -> Columns:
    """The label, if its name is a usual one or nothing else could be one."""
    free = _without(columns, kept)
    groups = _one_hot(free)
    singles = _without(_distinctive(columns), kept + list(itertools.chain(*groups)))
    groups = [
        group for group in groups if group[0] is columns[0] or group[-1] is columns[-1] or group[0].name
    ]
    has_x = any(column.name.lower() == "x" for column in columns)  # Then y is a coordinate.
    usual = set(LABEL_NAMES) - ({"y"} if has_x else set())
    named = [[column] for column in free if column.name.lower() in usual]
    named += [group for group in groups if all(usual & set(words(column.name)[:1]) for column in group)]
    possible = groups + [[column] for column in singles if _could_label(column, columns)]
    candidates = named or sorted(possible, key=_places)
    if len(candidates) > 1:
        question = f"The label could be any of {listed([_call(group) for group in candidates], 8)}."
        raise Unsettled(question, "label", tuple(_key(group[0], columns) for group in candidates))
    return candidates[0] if candidates else []


def _label_names(schema: Schema) -> list[str]:
    """The names of the training file's label columns, if they had any."""
    names = [schema.reading.names[place] for place in schema.reading.label] if schema.reading else []
    return [name.lower() for name in names if stem(name)]


def _has_label_name(column: Column, schema: Schema) -> bool:
    return column.name.lower() in (_label_names(schema) or LABEL_NAMES)


def _spare_label(spare: Columns, columns: Columns, schema: Schema) -> Columns:
    """The label among columns that the model does not need: by its name or, where names do not say, its classes."""
    named = [column for column in spare if _has_label_name(column, schema)]
    if len(named) == 1 or named in _one_hot(named):
        return named
    unnamed = [column for column in spare if not (stem(column.name) and _label_names(schema))]
    return _holding_classes(named or unnamed, columns, schema)


def _holding_classes(spare: Columns, columns: Columns, schema: Schema) -> Columns:
    """The one of the ``spare`` columns in which most cells are the model's classes, if there is one."""
    classes = set(map(str, schema.classes))
    holding = []
    for column in spare:
        codes, names = _class_names(column)
        if np.array([name in classes for name in names])[codes].mean() >= 0.5:
            holding.append(column)
    holding = [
        column for column in holding if len(column.distinct[1]) > 1 and not _is_corner(column, columns)
    ] or holding
    if len(holding) > 1:
        question = f"The label could be any of {listed(holding)}."
        raise Unsettled(question, "label", tuple(column.key for column in holding))
    return holding


def _distinctive(columns: Columns) -> Columns:
    """The columns that are not just one of a block, as pixels are: the ends, text, and those with own names."""
    stems = [stem(column.name) for column in columns]
    before, after = [None, *stems[:-1]], [*stems[1:], None]
    return [
        column
        for column, own, *neighbours in zip(columns, stems, before, after, strict=False)
        if column.is_text or None in neighbours or (own and own not in neighbours)
    ]


def _could_label(column: Column, columns: Columns) -> bool:
    """Whether its values could be classes: whole numbers or words, each with some examples."""
    if not (column.is_text or column.is_whole):
        return False
    classes, rows = len(column.distinct[1]), len(column.cells)
    if column.is_text:
        return classes <= max(rows / 2, ENOUGH_ROWS)
    if column not in (columns[0], columns[-1]):
        return 1 < classes <= rows / 4
    return 1 < classes <= min(rows - 1, max(rows / 2, 3)) and not _is_corner(column, columns)


def _is_corner(end: Column, columns: Columns) -> bool:
    """Whether the first or last column is the corner of a square image, since it follows its neighbour."""
    if end.is_text or not square(len(columns) - 1):
        return False
    neighbour = columns[1 if end is columns[0] else -2]
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(end.numbers, neighbour.numbers)[0, 1] > 0.4)


def _one_hot(columns: Columns) -> list[Columns]:
    """The runs of columns in which each row has a single 1, and otherwise 0."""
    binary = [
        column for column in columns if column.numbers.max() == 1 and np.isin(column.numbers, (0, 1)).all()
    ]
    totals = [0, *itertools.accumulate(int(column.numbers.sum()) for column in binary)]
    stops = {total: stop for stop, total in enumerate(totals)}
    groups, free = [], 0
    for start, column in enumerate(binary):
        run = binary[start : stops.get(totals[start] + len(column.cells), 0)]
        if start >= free and len(run) > 1 and (np.sum([one.numbers for one in run], axis=0) == 1).all():
            groups.append(run)
            free = start + len(run)
    return groups


def _names_rows(column: Column, columns: Columns) -> bool:
    """Whether a column only names or numbers the rows, so that it is neither a label nor a feature."""
    is_first = column is columns[0]
    if ROW_NUMBER.fullmatch(column.name) or (is_first and not column.name and columns[-1].name):
        return True
    if _is_named_id(column):
        return column.is_unique
    if column.name.lower() in LABEL_NAMES or len(column.cells) < ENOUGH_ROWS:
        return False
    if column.is_text:  # A measurement with its unit, such as "1.5 kg", is no name.
        return column.is_unique and not re.fullmatch(r"-?\d+[.,]\d+ ?\D+", column.distinct[1][0])
    return is_first and not column.name and column.counts_rows


def _is_named_id(column: Column) -> bool:
    return "id" in words(column.name) and (column.is_text or column.is_whole)


def _gives_the_label_away(feature: Columns, label: Columns) -> str:
    """Why a column, or a run of one-hot ones, might tell the label without being a measurement; or ""."""
    column = feature[0]
    if not label or column.is_text or len(column.cells) < ENOUGH_ROWS:
        return ""
    steps = np.diff(column.numbers.astype(float))
    moves = steps[steps != 0]
    if column.counts_rows or (len(moves) >= ENOUGH_ROWS - 1 and abs(np.sign(moves).sum()) == len(moves)):
        return "follows the order of the rows, as an identifier or a clock does"
    if column.name and column.is_whole and np.array_equal(_groups(feature), _groups(label)):
        return "repeats the label"
    return ""


def _groups(columns: Columns) -> np.ndarray:
    """The rows' distinct values or hot columns, numbered in the order in which they first come."""
    return pd.factorize(_hot(columns) if len(columns) > 1 else columns[0].distinct[0])[0]


def _hot(columns: Columns) -> np.ndarray:
    return np.argmax([column.numbers for column in columns], axis=0)


def _values(cells: Cells, features: Columns, options: Options, has_gaps: bool) -> np.ndarray:
    """The features as (rows, features). If it ``has_gaps``, an empty or missing cell is NaN."""
    if not features:
        raise InputError("It has no columns of data.")
    if text := [column for column in features if column.is_text]:
        question = f"Features must be numbers, but there is text in {listed(text)}."
        raise Unsettled(question, "ignore", (_also(options.ignore, text),))
    for column in features:
        bad = ~np.isfinite(column.numbers)
        if bad.any():
            codes, texts = column.distinct
            if has_gaps:
                bad &= np.array([text.lower() not in MISSING for text in texts])[codes]
            if bad.any():
                raise _bad_cell(cells.lines[bad.argmax()], column, texts[codes[bad.argmax()]], options)
    kind = np.result_type(np.uint8, *{column.numbers.dtype for column in features})
    limits.check_unpacked(len(cells.lines) * len(features) * kind.itemsize)
    return np.stack([column.numbers for column in features], dtype=kind).T.copy()


def _bad_cell(line: int, column: Column, cell: str, options: Options) -> InputError:
    fault = f"Line {line}, {column} is {repr(cell[:40]) if cell else 'empty'}, but must be a finite number."
    if re.fullmatch(r"-?[\d.,]+", cell):
        return Unsettled(f"{fault} It may have another decimal mark.", "decimal", ("point", "comma"))
    advice = "Mend it, say that the layout is series or spikes, which may have gaps, or leave the column out."
    return Unsettled(f"{fault} {advice}", "ignore", (_also(options.ignore, [column]),))


def _class_names(column: Column) -> tuple[np.ndarray, list[str]]:
    """Each row's index among the labels, and those as written, except that 1.0 and 1.000e+00 are 1."""
    codes, texts = column.distinct
    names = [re.sub(r"^'(.*)'$", r"\1", text) for text in texts]
    mark = "." if column.cells.dtype.kind == "f" else column.decimal
    values = [parse_number(name, mark) for name in names]
    if all(value % 1 == 0 for value in values) and not all(name.lstrip("-").isdigit() for name in names):
        names = [f"{value:.0f}" for value in values]
    return codes, names


def _labels(cells: Cells, label: Columns, check: bool) -> np.ndarray:
    if len(label) > 1:
        names = list(column_names(column.name for column in label)) or list(map(str, range(len(label))))
        return text_labels(np.array(names, object))[_hot(label)]
    [column] = label
    codes, names = _class_names(column)
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    spellings: dict[str, int] = {}
    for index in np.argsort(-counts, kind="stable"):
        name, written = names[index], column.distinct[1][index]
        place = f"Line {cells.lines[firsts[index]]}, {column}: the label"
        is_gap = name in ("", "?") or (not column.is_text and name.lower() in MISSING)
        if is_gap or (not column.is_text and parse_number(name, column.decimal) % 1 > 0):
            raise Unsettled(
                f"{place} is {written[:40]!r}, but must be text or a whole number. Another column may be the label.",
                "label",
            )
        common = spellings.setdefault(name.casefold().rstrip(".") if len(name) > 1 else name, index)
        if common != index and names[common] == name and not column.is_text:
            raise InputError(
                f"{place} {written!r} has the value of {column.distinct[1][common]!r}. Write one class in one way."
            )
        is_slip = common != index or (
            not column.is_text and is_word(name) and name.lower() not in ("true", "false")
        )
        if check and is_slip and counts[index] == 1 and counts.max() > 2:
            question = (
                f"{place} {written[:40]!r} occurs only here, as a slip would. Mend it, or name the column."
            )
            raise Unsettled(question, "label", (column.key,))
    return text_labels(np.array(names, object))[codes]


def _without(columns: Columns, others: Columns) -> Columns:
    unwanted = set(others)
    return [column for column in columns if column not in unwanted]


def _places(columns: Columns) -> tuple[int, ...]:
    return tuple(column.place for column in columns)


def _call(label: Columns) -> str:
    return str(label[0]) if len(label) == 1 else f"the one-hot {label[0]} to {label[-1]}"


def _key(column: Column, columns: Columns) -> str:
    ends = {columns[0]: "first", columns[-1]: "last"}
    return column.key if stem(column.name) else ends.get(column, column.key)


def _also(keys: str, columns: Columns) -> str:
    """An option's value, with more columns added."""
    return ",".join(filter(None, [keys, *(column.key for column in columns)]))
