"""The chip page's views: its figures, the map of cores, one core close up, and the resources by layer."""

import ipywidgets as w
import numpy as np

from ...plot import chip as look
from ...plot import style
from ...truenorth import Activity, Chip, core_usage, layer_usage
from ...truenorth.chip import BUS
from .. import markup
from ..markup import key
from ..views import Grid
from .result import Result
from .state import ChipState

_IDLE = (*style.rgb(style.FAINT)[0], 255)
_SOURCE, _TARGET = "#ee3377", "#009988"


def role(chip: Chip, core: int) -> str:
    layer = chip.layer[core]
    return f"layer {layer}" + " splitter" * int(chip.splitter[core]) if layer else "input splitter"


def summary(state: ChipState, result: Result) -> markup.Html:
    activity, chip, count = result.activity, result.activity.chip, len(result.load.examples)
    figures = {
        f"cores, {chip.chips} chip{'s' * (chip.chips > 1)}": f"{chip.cores:,}",
        "ticks' latency": chip.latency,
        "hops an example": f"{activity.hops.sum() / count:,.0f}",
        "dynamic + static, estimated": f"{1e6 * activity.dynamic_joules:.1f} + {1e6 * activity.static_joules:.0f} µJ",
    }
    source = f"the first {count} test examples of {state.data.name}"
    if result.load.noise:
        source = f"{count} examples of noise"
    scores = f"accuracy {result.scores.accuracy:.2f} at coverage 1, and " if result.scores else ""
    remark = f"On {source}: {scores}the same votes as the network on {result.agreed}."
    return markup.tag(
        "div", markup.tag("h2", f"Model: {state.model.name}"), markup.stats(figures), markup.note(remark)
    )


class CoreMap(w.VBox):
    """The grid of cores, with a caption that says what the colours mean."""

    def __init__(self) -> None:
        self.grid, self.caption = Grid("Cores", "one", "x (cores)", "y (cores)", width=520), w.HTML()
        super().__init__([self.grid, self.caption])

    def show(self, state: ChipState, result: Result) -> None:
        chip, values, veil = result.activity.chip, result.values, result.veil[:, None]
        colours, scale = look.layer_colours(chip), None
        meaning = "Colours are the table's layers; splitters are paler."
        if values is not None:
            high = np.ceil(values.max())
            colours, meaning = style.shade(values, "amount", 0, high), f"Colour: {result.meaning}."
            scale = {"stops": style.RAMPS["amount"], "low": "0", "high": f"{high:,.0f}"}
        cores = look.on_grid(chip, np.arange(chip.cores), -1)
        self.grid.paint(
            look.on_grid(chip, (1 - veil) * colours + veil * _IDLE).round(),
            tips=[f"core {core}: {role(chip, core)}" if core >= 0 else "free" for core in cores.flat],
            rows=np.arange(cores.shape[0]),
            columns=np.arange(cores.shape[1]),
            scale=scale,
        )
        self.grid.value = [chip.position[result.core, ::-1].tolist()]
        caption = f"{(veil < 1).sum():,} of {chip.cores:,} cores placed. {meaning}"
        if state.tick:
            working = chip.stage == state.tick - 1
            caption += (
                f" Tick {state.tick} of {chip.latency}, {role(chip, working.argmax())}: {working.sum():,} cores "
                f"send {result.one.spikes[working].sum():,} spikes. Faded cores hold other examples."
            )
        self.caption.value = markup.note(caption)


class CoreCloseUp(w.HBox):
    """A core's crossbar, and where its spikes come from and go to."""

    def __init__(self) -> None:
        self.crossbar = Grid("Crossbar", x="neuron, 0 to 255", y="axon, 0 to 255", width=274)
        self.wires, self.facts = Grid("Sources and targets", width=120), w.HTML()
        self.crossbar.layout.flex = "0 1 274px"
        beside = w.VBox([self.facts, self.wires], layout={"flex": "1 1 160px", "padding": "0 0 0 12px"})
        super().__init__([self.crossbar, beside], layout={"flex_flow": "row wrap"})

    def show(self, chip: Chip, core: int) -> None:
        self.crossbar.paint(look.crossbar_colours(chip, core))
        sent = chip.target_core[core]
        sources = np.flatnonzero((chip.target_core == core).any(1))
        targets = np.unique(sent[sent >= 0])
        colours = np.tile(np.array(_IDLE, np.uint8), (chip.cores, 1))
        for cores, colour in (sources, _SOURCE), (targets, _TARGET), (core, style.INK):
            colours[cores, :3] = style.rgb(colour)
        self.wires.paint(look.on_grid(chip, colours))

        def named(cores: np.ndarray, otherwise: str) -> str:
            more = f" and {len(cores) - 4} more" * (len(cores) > 4)
            return "cores " + ", ".join(map(str, cores[:4])) + more if len(cores) else otherwise

        usage = core_usage(chip)
        used = {name: f"{usage[name][core]:,}" for name in ("axons", "neurons", "synapses")}
        self.facts.value = markup.tag(
            "div",
            markup.stats(used),
            markup.note(key(look.POSITIVE, "adds 1"), key(look.NEGATIVE, "subtracts 1")),
            markup.note(key(_SOURCE, "From"), named(sources, "the transduction, off chip")),
            markup.note(key(_TARGET, "To"), named(targets, "the votes" if BUS in sent else "nowhere")),
        )


def _short(count: float) -> str:
    if count < 10_000:
        return f"{count:,.0f}"
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"


def resources(activity: Activity) -> markup.Html:
    """A table with a row for each layer, and their total."""
    columns = layer_usage(activity.chip, activity)
    layers, fill = columns.pop("layer"), columns.pop("fill")
    fill = np.append(fill, np.average(fill, weights=columns["cores"]))
    del columns["synapses"]
    cells = [[_short(value) for value in (*values, values.sum())] for values in columns.values()]
    names = [*(key(look.layer_colour(layer), layer or "input") for layer in layers), "all"]
    header = ["layer", "fill", *(name.removeprefix("synaptic_") for name in columns)]
    *rows, total = zip(names, (f"{share:.0%}" for share in fill), *cells, strict=True)
    return markup.table(header, rows, [total])
