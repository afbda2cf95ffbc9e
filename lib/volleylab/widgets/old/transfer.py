"""What passes between a panel and the browser around it: messages, dialogs, downloads and uploads."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import anywidget
import traitlets as t

from ...datasets.limits import UPLOAD_BYTES
from ...errors import InputError
from ..views import static, synced

_PIECE = 4_000_000


@contextlib.contextmanager
def by_name(path: Path) -> Iterator[None]:
    """Keep the folder out of an error's message: the user knows an upload by its name alone."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace(f"{path.absolute().parent}{os.sep}", "")) from None


class Upload(anywidget.AnyWidget):
    """A button that brings files to a temporary folder, which lasts as long as the button does.

    ``on_file`` gets the file's path or, if there are several files, their folder's.
    """

    _esm = static("upload.js")
    label = synced(t.Unicode())
    multiple = synced(t.Bool())

    def __init__(
        self, label: str, on_file: Callable[[Path], None], guard: Callable[[], Any], multiple: bool
    ) -> None:
        super().__init__(label=label, multiple=multiple)
        self._on_file, self._guard = on_file, guard
        self._root = tempfile.TemporaryDirectory(prefix="volleylab-")
        self._ticket = 0
        self.on_msg(self._receive)

    def _receive(self, _: Any, message: dict[str, Any], buffers: list[memoryview]) -> None:
        with self._guard():
            if "files" in message:
                self._ticket += 1
                self._transfer = self._fetch(message["files"], self._ticket)
                next(self._transfer, None)
            elif message["ticket"] == self._ticket:
                with contextlib.suppress(StopIteration):
                    self._transfer.send(buffers[0])

    def _fetch(self, files: list[tuple[str, int]], ticket: int) -> Generator[None, memoryview, None]:
        """Ask for each piece in turn, and be sent it."""
        total, done = sum(size for _, size in files), 0
        if total > UPLOAD_BYTES:
            raise InputError(
                f"{files[0][0]}: this upload has {total / 1e6:,.0f} MB, but the limit is "
                f"{UPLOAD_BYTES / 1e6:.0f} MB. Open larger files from Python or the command line."
            )
        folder = Path(self._root.name, f"upload-{ticket}")
        folder.mkdir()
        for index, (name, size) in enumerate(files):
            path = folder / (re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name).rstrip(".") or "file")
            with path.open("wb") as file:
                for start in range(0, size, _PIECE):
                    piece = {"index": index, "start": start, "stop": start + _PIECE}
                    self.send({"ticket": ticket, "progress": f"Sending {done / total:.0%}", **piece})
                    done += file.write((yield))
        self.send({})
        self._on_file(path if len(files) == 1 else folder)
