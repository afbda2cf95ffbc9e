"""Writing files whole or not at all, and refusing files that cannot be read."""

import csv
import io
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from .errors import InputError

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
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {target.parent} is missing or read-only.")
    if target.exists() and not os.access(target, os.W_OK):  # Renaming over it would succeed.
        raise InputError(f"Cannot write {path}: the file is read-only.")
    return target


@contextmanager
def atomic(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only once it is wholly on disk."""
    target = check_writable(path)
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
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
