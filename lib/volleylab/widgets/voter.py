"""The network dashboard's second opinion: an Eedn network's votes on the same image."""

import threading
from collections.abc import Callable

import ipywidgets as w

from .. import eedn
from ..datasets import Dataset, Schema
from ..errors import InputError
from . import markup, models
from .old.data import Pair
from .old.panel import Panel
from .votes import Votes


class Voter(w.VBox):
    """Shows the ``opened`` network or, with none, one that it trains beside the page's other work."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self.opened: eedn.Network | None = None
        self.training: threading.Thread | None = None
        self._trained: eedn.Network | None = None
        self._pair: Pair | None = None
        self.remark, self.votes = w.HTML(), Votes(272)
        super().__init__([self.remark, self.votes])

    def show(self, name: str, pair: Pair, example: Callable[[Schema], Dataset]) -> None:
        """``pair`` is the data set called ``name``, and ``example(schema)`` the image to vote on."""
        if pair is not self._pair and not self.opened:
            self._pair, self._trained = pair, None
            self._say("Preparing an Eedn network…")
            self.training = self._panel.spawn(lambda: self._train(name, pair))
        if network := self.opened or self._trained:
            try:
                image = example(network.schema)
                self.votes.show(network.schema, image, network.votes(image)[0])
            except InputError as error:
                self._say(str(error))
            else:
                self.remark.value = markup.note("The class with the most spikes wins. It never abstains.")
                self.votes.layout.display = None

    def _say(self, remark: str) -> None:
        self.remark.value, self.votes.layout.display = markup.note(remark), "none"

    def _train(self, name: str, pair: Pair) -> None:
        def progress(step: eedn.Step) -> None:
            if self._panel.closed.is_set() or pair is not self._pair or self.opened:
                raise InterruptedError
            self._say(f"Training an Eedn network: {round(step.batch / step.batches, 1):.0%}")

        try:
            network = models.quick("eedn", name, pair[0], progress)
        except InputError as error:
            self._say(str(error))
        except InterruptedError:
            pass
        else:
            if pair is self._pair:
                self._trained = network
                self._panel.refresh(by_user=False)
