"""The chip page's choice of a network, and of the images to run through it."""

from pathlib import Path
from typing import Any

import ipywidgets as w
import numpy as np

from .. import datasets, eedn, storage, truenorth
from ..datasets import Dataset
from ..errors import InputError
from ..truenorth.allocation import require_eedn
from . import models
from .old.data import DataChooser
from .old.panel import Panel

IMAGES = 100
EXAMPLE = "trained example"
UNTRAINED = {f"untrained {name}": name for name in eedn.PRESETS}


class NetworkChooser(w.VBox):
    """Adds the settings ``model`` and ``data`` to a panel."""

    def __init__(self, panel: Panel, data: Any) -> None:
        self._panel = panel
        self._offered: dict[str, tuple[eedn.Network, str]] = {}
        self._menu = panel.controls.add(
            "model", w.Dropdown(options=[EXAMPLE, *UNTRAINED], description="Model")
        )
        self.data = DataChooser(panel, data)
        super().__init__([self._menu, panel.upload("Open a model", self.open_model), self.data])

    @property
    def choice(self) -> tuple[Any, ...]:
        """Changes whenever ``load`` would give something else."""
        return self._menu.value, id(self.data.load()), self._offered.get(self._menu.value)

    def open_model(self, path: str | Path) -> None:
        name = Path(path).name
        self.offer(f"{name} (file)", storage.load(path), f"vl.load({name!r})")

    def offer(self, name: str, network: Any, code: str) -> None:
        """Choose a network. If it does not know the chosen data, a named set that it knows is chosen too."""
        require_eedn(network)
        truenorth.count_cores(network.architecture, network.input_shape)
        changes = {"model": name}
        if (now := _score(network, self.data.load()[1])) < 0.5:
            names = filter(datasets.on_disk, datasets.NAMES)
            scores = {name: _score(network, datasets.load(name)[1]) for name in names}
            best = max(scores, key=scores.__getitem__)
            if scores[best] > 0.5 or now < 0 <= scores[best]:
                changes["data"] = best
        with self._panel.lock:
            self._offered[name] = network, code
            self._menu.options = [EXAMPLE, *UNTRAINED, *self._offered]
            self._panel.set(**changes)
        self._panel.refresh()

    def load(self, name: str) -> tuple[eedn.Network, Dataset, str]:
        """A network; the first test images or, if it cannot read them, noise; and code that makes both."""
        (train, test), source = self.data.load(), self.data.code()
        network, made = self._network(name, train)
        images, taken, schema = test[:IMAGES], f"test[:{IMAGES}]", network.schema
        if _score(network, test) < 0:
            size = (IMAGES, schema.shape[1]) if schema.table else (IMAGES, *schema.shape)
            images = Dataset(np.random.default_rng(0).uniform(schema.low, schema.high, size), name="noise")
            limits = "network.schema.low, network.schema.high"
            taken = f"vl.Dataset(np.random.default_rng(0).uniform({limits}, {size}))"
        return network, images, f"{source}\nnetwork = {made}\nimages = {taken}"

    def _network(self, name: str, train: Dataset) -> tuple[eedn.Network, str]:
        if name == EXAMPLE:
            network = models.example("eedn", on_step=self._report)
            return network, 'vl.eedn.fit(vl.datasets.load("mnist-sample")[0], "quick")'
        if name not in UNTRAINED:
            return self._offered[name]
        if UNTRAINED[name] == "one-chip":  # Its published count is for its own images, 32x32 in colour.
            return eedn.Network.random("one-chip"), 'vl.eedn.Network.random("one-chip")'
        schema = datasets.Schema.learn(train)
        layers = eedn.preset_for(UNTRAINED[name], schema, len(train)).layers
        code = f"vl.eedn.Network.untrained([{', '.join(map(str, layers))}], vl.datasets.Schema.learn(train))"
        return eedn.Network.untrained(layers, schema), code

    def _report(self, step: eedn.Step) -> None:
        self._panel.say(f"First start only: training the example, {10 * (10 * step.batch // step.batches)}%")


def _score(network: eedn.Network, test: Dataset) -> float:
    """Accuracy on a few images; -1 if the network cannot read them."""
    try:
        answers = network.classify(test[:IMAGES])
    except InputError:
        return -1
    return 1 if test.labels is None else float(np.mean(answers == network.schema.targets(test[:IMAGES])))
