"""The chip dashboard: an Eedn network on TrueNorth cores."""

import shutil
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ipywidgets as w
import numpy as np

from .. import eedn, truenorth
from ..datasets import Dataset
from ..params import Param
from ..plot import chip as look
from ..plot import style
from ..truenorth.allocation import wire
from ..truenorth.chip import MAX_CORES
from . import markup, models
from .chip_models import EXAMPLE, IMAGES, UNTRAINED, NetworkChooser
from .chip_views import MEASURES, CoreCloseUp, CoreMap, resources, role
from .markup import card, folded, row
from .old.controls import Hidden
from .old.panel import Panel
from .votes import Votes

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

PAUSE = 0.7  # Seconds between the frames of a play.
_DEEP = 9999  # More layers or ticks than any network has; the sliders shrink to fit the network.
PARAMS = {
    "colour": Param("layer", "what colours the cores", str, label="Colour", choices=("layer", *MEASURES)),
    "placement": Param(
        "annealed", "where cores sit on the grid", str, label="Placement", choices=("annealed", "row order")
    ),
    "layers": Param(_DEEP, "how many layers are shown", int, 0, _DEEP, "", "Layers placed", (0, _DEEP, 1)),
    "image": Param(
        0, "the test image to step through", int, 0, IMAGES - 1, "", "Test image", (0, IMAGES - 1, 1)
    ),
    "tick": Param(0, "ticks since the image entered", int, 0, _DEEP, "", "Tick", (0, _DEEP, 1)),
    "core": Param(None, "the core to open", int, 0, MAX_CORES, label="Core"),
}


class ChipExplorer(Panel):
    """A network's cores, their wiring and their spikes. With no ``network``, it opens on an example."""

    page = "chip"
    hint = (
        "Play the allocation, click a core, then play the ticks. Try row order to see what placement saves."
    )

    def __init__(self, network: eedn.Network | None = None, data: Any = None, **settings: Any) -> None:
        super().__init__()
        self.chooser = NetworkChooser(self, data)
        for name, declared in PARAMS.items():
            if name != "core":
                self.controls.declare(name, declared)
        self.controls.add("core", Hidden(value=None), PARAMS["core"].check)
        self._loaded: tuple[Any, ...] = ()
        self._placement = ""
        self._traced: tuple[int, truenorth.Activity] | None = None
        self._stop = threading.Event()

        self.map, self.closeup, self.votes = CoreMap(), CoreCloseUp(), Votes(120)
        self.summary, self.core_title, self.notes = w.HTML(), w.HTML(), w.HTML()
        self.resources = w.HTML(layout={"max_height": "190px", "overflow": "auto"})
        self.map.grid.on_click(lambda y, x: self.select(x, y))
        exports = row(self.button("RANC", self.download_ranc), self.button("NIR", self.download_nir))
        side = [
            card("", self.chooser, folded("Export", exports)),
            card("", self.controls.box("colour", "placement", "layers"),
                 self.button("Play the allocation", self.play_allocation, now=True, primary=True)),
            card("", self.controls.box("image", "tick"),
                 row(self.button("Play the ticks", self.play_ticks, now=True, primary=True),
                     self.button("Step", self.step, "One tick on", now=True))),
            self.notes,
        ]  # fmt: skip
        right = w.VBox(
            [card("", self.core_title, self.closeup), card("", self.votes), card("", self.resources)],
            layout={"flex": "1 1 520px"},
        )
        for box in right.children:
            box.layout.flex = "none"
        right.add_class("vl-main")
        if network is not None:
            self.chooser.offer("as given", network, "...  # Put here the network that the panel was given.")
        with self.guard():
            if (sent := models.received()) is not None:
                self.chooser.offer("from training", sent, 'vl.load("eedn.volley")  # Download it there.')
        self.start(side, [row(card("", self.summary, self.map, basis=520), right)], **settings)

    def select(self, x: int, y: int) -> None:
        """Open the core in this cell of the grid. A free cell changes nothing."""
        if (core := int(self.map.cores[y, x])) >= 0:
            self.set(core=core)

    def play_allocation(self) -> threading.Thread:
        """Add the layers to the grid one by one."""
        self.set(tick=0)
        return self._play("layers", 0)

    def play_ticks(self) -> threading.Thread:
        """Follow the chosen image from the input splitters to the votes."""
        return self._play("tick", 1)

    def step(self) -> None:
        """Go one tick on; after the last, back to the whole chip."""
        self._stop.set()
        self.set(tick=(self.settings["tick"] + 1) % (self.controls["tick"].max + 1))

    def download_ranc(self) -> None:
        """Send RANC's two files as a zip, with the chosen image as their input."""
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder, "ranc")
            truenorth.write_ranc(
                self.chip, self.network.transduce(self._example(self.settings["image"])), files
            )
            self.shell.download("ranc.zip", Path(shutil.make_archive(str(files), "zip", files)).read_bytes())

    def download_nir(self) -> None:
        self.shell.download("network.nir", truenorth.nir_bytes(self.network))

    def update(self) -> None:
        self._prepare()
        settings, chip = self.settings, self.chip
        example = self._example(settings["image"])
        if not self._traced or self._traced[0] != settings["image"]:
            self._traced = settings["image"], truenorth.simulate(chip, example, self.network.transduce)
        one = self._traced[1]
        if tick := min(settings["tick"], chip.latency):
            self.map.light(one, tick)
        else:
            self.map.colour(settings["colour"], settings["layers"])
        self.votes.show(self.network.schema, example, one.votes[0], arrived=tick in (0, chip.latency))
        chosen = settings["core"]
        self.core = chosen if chosen is not None and chosen < chip.cores else _typical_core(chip)
        x, y = chip.position[self.core].tolist()
        self.map.grid.value = [[y, x]]
        self.core_title.value = markup.tag("h2", f"Core {self.core} at ({x}, {y}): {role(chip, self.core)}")
        self.closeup.show(chip, self.core, self.map.usage)

    def figure(self) -> "Figure":
        figure = style.figure(7.5, 4.7)
        left, right = figure.subplots(1, 2)
        column, _ = MEASURES.get(self.settings["colour"], ("", ""))
        unit = "" if column in ("", "fill") else " for each image"
        look.core_map(self.chip, self.map.usage.get(column), f"{column}{unit}".replace("_", " "), left)
        look.crossbar(self.chip, self.core, right)
        return figure

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(truenorth.layer_usage(self.chip, self.activity))

    def script(self) -> str:
        rows = "chip = vl.truenorth.row_order(chip)\n" * (self._placement == "row order")
        return (
            f"import numpy as np\nimport pandas as pd\n\nimport volleylab as vl\n\n{self._code}\n"
            f"chip = vl.truenorth.allocate(network, images)\n{rows}"
            "activity = vl.truenorth.simulate(chip, images, network.transduce)\n"
            "table = pd.DataFrame(vl.truenorth.layer_usage(chip, activity))\nprint(table)\n"
        )

    def _allocate(self, name: str) -> None:
        self.say("Allocating and placing the cores")
        if name == EXAMPLE and not self._placement:
            # A first start must train the example. Its cores need no weights, so they show meanwhile.
            self.map.load(wire(eedn.Network.random("quick")))
            self.map.colour("layer", _DEEP)
        self._loaded, self._placement = (), ""
        self.network, self.images, self._code = self.chooser.load(name)
        self._placed = truenorth.allocate(self.network, self.images)
        noise = f"This model takes {self.network.schema.layout}, unlike the data, so the chip runs on noise."
        self.notes.value = markup.notices([noise] * (self.images.name == "noise"))

    def _prepare(self) -> None:
        """Allocate and run the network, if it, the data or the placement has changed."""
        choice, placement = self.chooser.choice, self.settings["placement"]
        if choice != self._loaded:
            self._allocate(choice[0])
            self._loaded = choice
        if placement == self._placement:
            return
        self.chip = truenorth.row_order(self._placed) if placement == "row order" else self._placed
        self.activity = truenorth.simulate(self.chip, self.images, self.network.transduce)
        self.map.load(self.chip, self.activity)
        self.resources.value = resources(self.activity)
        self._summarise(trained=choice[0] not in UNTRAINED)
        self._placement, self._traced = placement, None
        ends = {"layers": len(self.network.layers), "tick": self.chip.latency, "image": len(self.images) - 1}
        with self.lock:
            whole = self.controls["layers"].value == self.controls["layers"].max
            for setting, end in ends.items():
                self.controls[setting].max = end
            if whole:
                self.set(layers=ends["layers"])

    def _example(self, index: int) -> Dataset:
        index = min(index, len(self.images) - 1)
        return self.images[index : index + 1]

    def _summarise(self, trained: bool) -> None:
        chip, activity, count = self.chip, self.activity, len(self.images)
        equal = (activity.votes == self.network.votes(self.images)).all(1).sum()
        figures = {
            f"cores, {chip.chips} chip{'s' * (chip.chips > 1)}": f"{chip.cores:,}",
            "ticks' latency": chip.latency,
            "hops an image": f"{activity.hops.sum() / count:,.0f}",
            "energy, an estimate": f"≈ {1e6 * activity.estimated_joules:.0f} µJ",
        }
        remark = f"Same votes as the network on {equal} of {count} images."
        if trained and self.images.labels is not None:
            right = activity.votes.argmax(1) == self.network.schema.targets(self.images)
            remark += f" Accuracy {right.mean():.2f}, coverage 1."
        self.summary.value = markup.tag("div", markup.stats(figures), markup.note(remark))

    def _play(self, setting: str, first: int) -> threading.Thread:
        self._stop.set()
        stop = self._stop = threading.Event()
        slider = self.controls[setting]

        def run() -> None:
            self.wait()
            for value in range(first, slider.max + 1):
                if stop.is_set() or self.closed.is_set() or value > slider.max:
                    return
                self.set(**{setting: value})
                # A user who takes hold of the slider ends the play.
                if stop.wait(PAUSE) or slider.value != value:
                    return

        return self.spawn(run)


def _typical_core(chip: truenorth.Chip) -> int:
    """A core from the middle of the first layer."""
    return int(np.median(np.flatnonzero((chip.layer == 1) & ~chip.splitter)))
