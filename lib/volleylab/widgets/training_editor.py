"""The training page's choice of data, preset and layers, with what the layers cost in cores."""

import dataclasses
import re
from typing import Any

import ipywidgets as w

from .. import datasets, eedn, truenorth
from ..eedn import Layer
from ..errors import InputError
from ..params import Param
from ..truenorth.chip import CHIP_CORES
from . import markup
from .old.data import DataChooser
from .old.panel import Panel

PRESET = Param("quick", "an architecture with its settings", str, label="Preset", choices=eedn.PRESETS)


def read_layers(text: str) -> tuple[Layer, ...]:
    """Layers from lines of features, kernel, stride, padding and groups. Brackets and commas may stay."""
    layers = []
    for index, line in enumerate(filter(str.strip, text.splitlines())):
        words = re.sub(r"[(),\[\]]", " ", line).split()
        if not 1 <= len(words) <= 5 or not all(re.fullmatch(r"-?[0-9]{1,9}", word) for word in words):
            raise InputError(f"Layer {index} is {line[:40]!r}, but must be one to five whole numbers.")
        try:
            layers.append(Layer(*map(int, words)))
        except InputError as error:
            raise InputError(f"Layer {index}: {error}") from None
    return tuple(layers)


class Editor(w.VBox):
    """Adds the settings ``data``, ``preset`` and ``layers`` to a panel that has those of ``Training``."""

    def __init__(self, panel: Panel, data: Any) -> None:
        self._panel = panel
        self.data, self.fit = DataChooser(panel, data), w.HTML().add_class("vl-fit")
        # Settings given by name since the last update, which a preset must not overwrite.
        self.given: set[str] = set()
        self._preset: tuple[str, int, dict[str, Any]] = ("", 0, {})
        legend = w.HTML(markup.note("Each line is a layer: features, kernel, stride, padding, groups."))
        menu, text = (
            panel.controls.declare("preset", PRESET),
            panel.controls.add("layers", w.Textarea(rows=7)),
        )
        super().__init__([self.data, menu, legend, text, self.fit])

    def update(self) -> bool:
        """Follow the settings, and say whether the layers fit."""
        self._apply_preset()
        try:
            self.fit.value = markup.note(self._cost())
        except InputError as error:  # Half-typed layers are no failure, and must not cost the run.
            self.fit.value = markup.notices([str(error)])
            return False
        return True

    def _apply_preset(self) -> None:
        """Fill the controls from a new preset. New data leaves alone what the user has changed."""
        self.data.load()  # Reading may be slow, so it is done before the controls are locked.
        with self._panel.lock:
            given, self.given = self.given, set()
            pair, settings = self.data.load(), self._panel.settings
            name, (old_name, old_data, old) = settings["preset"], self._preset
            if (name, id(pair)) == (old_name, old_data):
                return
            schema = self._schema = datasets.Schema.learn(pair[0])
            layers, training, _ = eedn.preset_for(name, schema, len(pair[0]))
            text = "\n".join(", ".join(map(str, dataclasses.astuple(layer))) for layer in layers)
            values = dataclasses.asdict(training) | {"layers": text}
            self._preset = name, id(pair), values
            edited = {key for key in old if name == old_name and settings[key] != old[key]}
            self._panel.controls.assign({key: values[key] for key in values.keys() - given - edited})

    def _cost(self) -> str:
        layers, shape = read_layers(self._panel.settings["layers"]), eedn.input_shape(self._schema)
        eedn.check(layers, shape, len(self._schema.classes))
        cores = truenorth.count_cores(layers, shape)
        chips = -(-sum(cores) // CHIP_CORES)
        parts = " + ".join(f"{count:,}" for count in cores)
        return f"Fits: {sum(cores):,} cores on {chips} chip{'s' * (chips > 1)} ({parts})."
