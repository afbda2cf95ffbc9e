"""The training page's own small widgets."""

from urllib.parse import urlencode

import anywidget
import traitlets as t

from ..shell import request, served
from ..views import static, synced


class LayerEditor(anywidget.AnyWidget):
    """Text with a layer on each line, under the columns' names and beside the layers' numbers."""

    _esm = static("layers.js")
    value = synced(t.Unicode())


class Handover(anywidget.AnyWidget):
    """A link that opens the chip page on a model. The top bar's link to that page then opens it too."""

    _esm = static("handover.js")
    value = synced(t.List())  # The link's address and text, or nothing.

    def show(self, model: str, data: str) -> None:
        address = f"{request()[0]}/chip.ipynb?{urlencode({'model': model, 'data': data})}"
        condition = "" if served() else ", while `volleylab demo` runs"
        self.value = [address, f"Open it on the chip page{condition}: {model.rpartition(' (')[0]}"]
