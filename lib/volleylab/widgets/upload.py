"""A button that brings a user's files from the browser."""

import contextlib
import re
from collections.abc import Callable, Generator
from typing import Any

import anywidget
import traitlets as t

from ..datasets.limits import UPLOAD_BYTES
from ..errors import InputError
from .views import static, synced

_PIECE = 4_000_000


class Upload(anywidget.AnyWidget):
    """Calls ``on_files`` with {file name: bytes}. ``guard()`` is a context that deals with errors."""

    _esm = static("upload.js")
    label = synced(t.Unicode())
    multiple = synced(t.Bool())

    def __init__(
        self,
        label: str,
        on_files: Callable[[dict[str, bytes]], None],
        guard: Callable[[], Any],
        multiple: bool = False,
    ) -> None:
        super().__init__(label=label, multiple=multiple)
        self._on_files, self._guard = on_files, guard
        self._ticket = 0
        self.on_msg(self._receive)

    def _receive(self, _: Any, message: dict[str, Any], buffers: list[memoryview]) -> None:
        with self._guard(), contextlib.suppress(StopIteration):
            if "files" in message:
                self._ticket += 1
                self._transfer = self._fetch(message["files"], self._ticket)
                next(self._transfer)
            elif message["ticket"] == self._ticket:
                self._transfer.send(buffers[0])

    def _fetch(self, sizes: list[tuple[str, int]], ticket: int) -> Generator[None, memoryview]:
        """Ask for each piece in turn, and be sent it."""
        total, done, files = sum(size for _, size in sizes), 0, {}
        if total > UPLOAD_BYTES:
            raise InputError(
                f"{sizes[0][0]}: this upload has {total / 1e6:,.0f} MB, but the limit is "
                f"{UPLOAD_BYTES / 1e6:.0f} MB. Open larger files from Python or the command line."
            )
        for index, (name, size) in enumerate(sizes):
            pieces = []
            for start in range(0, size, _PIECE):
                piece = {"index": index, "start": start, "stop": start + _PIECE}
                self.send({"ticket": ticket, "progress": f"Sending {done / total:.0%}", **piece})
                pieces.append((yield))
                done += len(pieces[-1])
            files[re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name).rstrip(".") or "file"] = b"".join(pieces)
        self.send({})
        self._on_files(files)
