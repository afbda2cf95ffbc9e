"""Writing files whole or not at all, and refusing files that cannot be read."""

import csv
import io
import itertools
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from .errors import InputError, Unsettled

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]

# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_TEXT = re.compile(r"\s*[=+\-@]|[\t\r\n']|\s*(?:\.?\d[\d.,:/\-%eE+ ]*|true|false)\s*$", re.IGNORECASE)


def check_writable(path: StrPath) -> Path:
    """Refuse a path that cannot be written. Call it before a long job whose result goes there."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file's name.")
    if not can_write_in(target.parent):
        raise InputError(f"Cannot write {path}: the folder {target.parent} is missing or read-only.")
    if target.exists() and not os.access(target, os.W_OK):  # Renaming over it would succeed.
        raise InputError(f"Cannot write {path}: the file is read-only.")
    return target


def can_write_in(folder: Path) -> bool:
    """Whether a file can be made there. Windows' ``os.access`` says yes of every folder, so this tries."""
    probe = folder / f".{secrets.token_hex(8)}.part"
    try:
        probe.touch(exist_ok=False)
    except OSError:
        return False
    probe.unlink()
    return True


class KeptElsewhere(InputError):
    """A result could not be saved under its name. The message says where it is."""


@contextmanager
def atomic(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only once it is wholly on disk.

    If the old file cannot be replaced, as on Windows while Excel has it open, the new one is kept beside it.
    """
    target = check_writable(path)
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        try:
            draft.replace(target)
        except OSError as error:
            names = (target.with_stem(f"{target.stem}-{number}") for number in itertools.count(2))
            spare = next(name for name in names if not name.exists())
            draft.rename(spare)
            raise KeptElsewhere(
                f"Cannot replace {path} ({error.strerror}); another program may have it open. "
                f"The result is kept as {spare}."
            ) from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def reading(name: object, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises on a damaged file into an ``InputError`` that names the file."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(name)):
            raise
        if isinstance(error, Unsettled):
            raise Unsettled(f"{name}: {error.question}", error.option, error.choices) from None
        raise InputError(f"{name}: {error}") from error.__cause__
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error).strip()[:200] or type(error).__name__
        raise InputError(f"{name} cannot be read as {kind} ({cause}).") from error


def csv_bytes(frame: "pd.DataFrame", index: bool = False) -> bytes:
    """A table as CSV in which text stays text in a spreadsheet, and an undefined value is an empty cell.

    Text that would be run or converted gets a leading apostrophe. The byte-order mark makes Excel read UTF-8.
    """

    def cell(value: Any) -> Any:
        return "'" + value if isinstance(value, str) and _NOT_TEXT.match(value) else value

    frame = frame.reset_index() if index else frame
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(cell, frame.columns))
    writer.writerows(map(cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")


def write_csv(frame: "pd.DataFrame", path: StrPath) -> None:
    """Write ``csv_bytes(frame)`` atomically."""
    with atomic(path) as file:
        file.write(csv_bytes(frame))
