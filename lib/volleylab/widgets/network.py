"""The network dashboard: a drawing's spikes cross a temporal network, beside an Eedn network's votes."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import ipywidgets as w
import numpy as np

from .. import datasets, eedn, storage, temporal
from ..datasets.drawing import check_strokes, sketch
from ..errors import InputError
from ..params import Param
from ..plot import style
from ..plot.trace import frames, network_trace
from . import charts, markup, models
from .markup import card, folded, row, tag
from .old.controls import Hidden
from .old.data import DataChooser, Pair
from .old.panel import Panel
from .views import Chart, Pad
from .voter import Voter
from .wiring import SLIDERS, TESTED, Wiring

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

THREE = [[
    30, 25, 35, 20, 42, 17, 50, 16, 58, 18, 63, 23, 65, 30, 62, 38, 55, 44, 45, 48,
    55, 49, 63, 53, 68, 59, 70, 67, 67, 75, 60, 82, 51, 85, 42, 85, 34, 83, 28, 78,
]]  # fmt: skip
DEEP, WIRED, OPENED = "ready-made", "your two layers", "your model"
COVERAGE = Param(
    None, "the share of test images to answer, which sets the last window", float, low=0.001, high=1,
    label="Coverage", slider=(0.3, 1, 0.01),
)  # fmt: skip
EXAMPLE = Param(None, "the test image shown while the pad is empty", int, low=0, high=1e9)


class Model(NamedTuple):
    """A network, and an expression that makes it again."""

    network: Any
    code: str


class NetworkExplorer(Panel):
    """Draw for a temporal ``network`` and an Eedn network ``voter``. Missing ones are trained on the data."""

    page = "network"
    hint = "Draw a digit, then spoil it: when two classes fire too close together, the network abstains."

    def __init__(
        self,
        network: temporal.Network | None = None,
        voter: eedn.Network | None = None,
        data: Pair | str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.pad = self.controls.add("drawing", Pad(value=THREE), check_strokes)
        self.controls.add("example", Hidden(), EXAMPLE.check)
        self._choice = self.controls.add("model", w.Dropdown(options=[DEEP, WIRED], description="Network"))
        self.controls.declare("coverage", COVERAGE).auto.description = "keep the model's window"
        self.data, self.wiring = DataChooser(self, data), Wiring(self)
        self._opened: Model | None = None
        self._pair: Pair | None = None
        self.answer, self.flow, self.voter = w.HTML(), w.HTML(), Voter(self)
        self.race = Chart("output spike (ms)", "class", 256)
        self.curves = Chart("coverage", "accuracy of the answers", 256)
        buttons = (
            self.button("Clear", self.clear, now=True),
            self.button("Next test image", self.next_example, now=True),
        )
        opener = self.upload("Open a saved model", self.open_model)
        side = [
            card("", self.pad, row(*buttons).add_class("vl-tight")),
            card("", self.controls.box("model", "coverage"), opener, self.data),
            card("", folded("Tune your two layers", self.controls.box(*SLIDERS))),
        ]
        main = [
            row(
                card("", self.answer, self.flow, grow=3, basis=640),
                card("The last column's race", self.race, basis=300),
            ),
            row(
                card("Your two layers: click layer-1 fields", self.wiring.map, basis=300),
                card("Accuracy against coverage", self.wiring.summary, self.curves, basis=330),
                card("Eedn on the same image", self.voter, basis=350),
            ),
        ]
        self.set(coverage=0.97)
        for given in filter(None, (network, voter)):
            self.use(given)
        self.start(side, main, **settings)

    def clear(self) -> None:
        self.set(drawing=[], example=None)

    def next_example(self) -> None:
        """Show the next test image in place of the drawing."""
        example = self.settings["example"]
        self.set(drawing=[], example=0 if example is None else example + 1)

    def use(self, model: Any, code: str = "...  # Put here the model that the panel was given.") -> None:
        """Take a temporal network to trace, or an Eedn network to vote."""
        if isinstance(model, temporal.Network):
            self._opened, self._choice.options = Model(model, code), [DEEP, WIRED, OPENED]
            self.set(model=OPENED, coverage=None)
        elif isinstance(model, eedn.Network):
            self.voter.opened = model
        else:
            raise InputError(f"That is a {type(model).__name__}, but must be a temporal or an Eedn network.")
        self.refresh()

    def open_model(self, path: str | Path) -> None:
        self.use(storage.load(path), f"vl.load({Path(path).name!r})")

    def update(self) -> None:
        pair, settings = self.data.load(), self.settings
        if pair is not self._pair:
            self._pair = pair
            self._ready: Model | None = None
            self._curved: Model | None = None
            self._curve: dict[str, pd.DataFrame] = {}
            self._fitted: tuple[Any, ...] = ()
        if settings["model"] == WIRED:
            self.wiring.update(pair)
        self.model = self._chosen(pair, settings)
        self.network = self._with_coverage(pair, settings["coverage"])
        self.image, self._image_code = self._input(self.network.schema, settings)
        self.trace = self.network.trace(self.image)
        self._draw_trace()
        self.wiring.update(pair)
        self._draw_curves(pair, settings["model"])
        self.voter.show(settings["data"], pair, lambda schema: self._input(schema, settings)[0])

    def figure(self) -> "Figure":
        return network_trace(self.network, self.image)

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        race = pd.DataFrame({"class": self.network.schema.classes, "spike": self.trace.class_times})
        return pd.concat(
            [
                race.assign(answer=race.index == self.trace.answer),
                self.wiring.curve if self.wiring.network else None,
            ]
        )

    def script(self) -> str:
        window = f"network = network.with_window({self.network.window!r})"
        curve = f"{self.wiring.code()}.curve(test[:{TESTED}])" if self.wiring.network else None
        return (
            f"import pandas as pd\nimport volleylab as vl\n\n{self.data.code()}\n"
            f"network = {self.model.code}\n{window}\ntrace = network.trace({self._image_code})\n"
            "race = pd.DataFrame({'class': network.schema.classes, 'spike': trace.class_times})\n"
            f"curve = {curve}\n"
            "table = pd.concat([race.assign(answer=race.index == trace.answer), curve])\nprint(table)\n"
        )

    def _chosen(self, pair: Pair, settings: dict[str, Any]) -> Model:
        if settings["model"] == OPENED and self._opened:
            return self._opened
        if settings["model"] == WIRED:
            if not self.wiring.network:
                raise InputError("Your two layers have no field yet. Click some on the map.")
            return Model(self.wiring.network, self.wiring.code())

        def progress(step: temporal.Step) -> None:
            if self.closed.is_set() or any(
                self.settings[name] != settings[name] for name in ("data", "model")
            ):
                raise InterruptedError
            self.say(f"Training the ready-made network: {step.progress:.0%}")

        if not self._ready:
            network = models.quick("temporal", settings["data"], pair[0], progress)
            self._ready = Model(network, f"vl.temporal.fit(train[:{models.EXAMPLE_IMAGES}], 'quick')")
        return self._ready

    def _with_coverage(self, pair: Pair, coverage: float | None) -> temporal.Network:
        network = self.model.network
        if coverage is not None and self._fitted[:2] != (network, coverage):
            self._fitted = network, coverage, network.with_coverage(pair[1][:TESTED], coverage)
        return network if coverage is None else self._fitted[2]

    def _input(self, schema: datasets.Schema, settings: dict[str, Any]) -> tuple[datasets.Dataset, str]:
        """The example to answer, and an expression for it."""
        test, strokes = self.data.load()[1], settings["drawing"]
        if schema.table or (not strokes and settings["example"] is not None):
            index = (settings["example"] or 0) % len(test)
            return test[index], f"test[{index}]"
        return sketch(strokes, schema), f"vl.datasets.sketch({strokes}, network.schema)"

    def _draw_trace(self) -> None:
        network, trace, names = self.network, self.trace, self.network.schema.classes
        first, second = np.argsort(trace.class_times, kind="stable")[:2]
        lead = f"{names[first]} fires {trace.margin:.3g} ms before {names[second]}"
        labels, pixels = self.image.labels, network.schema.pixels(self.image)[0]
        answer: Any = "No answer"
        if labels is None and not pixels.any():
            answer, why = "Draw a digit", "These are the spikes of an empty page."
        elif trace.answer >= 0:
            answer = tag("span", "Answer: ", markup.badge(trace.answer, names[trace.answer]))
            why = f"{lead}, which is outside the window of {network.window:.3g} ms."
            why = why if trace.margin < np.inf else "No other class fires."
        elif trace.class_times[first] < np.inf:
            why = (
                f"{lead}. Both are inside the window of {network.window:.3g} ms, so inhibition removes both."
            )
        else:
            why = "No neuron of the last column reaches its threshold."
        self.answer.value = tag("h2", answer, css="vl-answer") + markup.note(why)
        remark = "scaled and centred" if labels is None else f"labelled {labels[0]}"
        pictures = [markup.picture(pixels, 132, tag("span", tag("b", "Input"), remark))]
        for frame in frames(network, trace):
            colours = style.shade(frame.values, frame.ramp, frame.low, frame.high)
            pictures.append(markup.picture(colours, 132, tag("span", tag("b", frame.title), frame.remark)))
        legend = (
            "Green to blue: an early to a late first spike. Inhibition: darker where more spikes survive. "
            "Hatched: silence. Evidence: the potential that each place gave one leader over the other."
        )
        self.flow.value = tag("div", *pictures, css="vl-flow") + markup.note(legend)
        charts.draw_race(self.race, trace.class_times, names, network.window)

    def _draw_curves(self, pair: Pair, choice: str) -> None:
        if choice != WIRED and self._curved is not self.model:
            self._curved, self._curve = self.model, {}
            with contextlib.suppress(InputError):  # An opened model may be for other images than these.
                self._curve = {choice: self.model.network.curve(pair[1][:TESTED])}
        curves = ({WIRED: self.wiring.curve} if self.wiring.network else {}) | self._curve
        traces = [
            {"x": curve.coverage, "y": curve.answered_accuracy, "name": name, "mode": "lines"}
            | {"line": {"color": style.BLUE if name == WIRED else style.ORANGE}}
            for name, curve in curves.items()
        ]
        self.curves.draw(traces, showlegend=True, xaxis={"range": [0, 1.01]})
