"""The Neuron page's controls and actions."""

import functools
from typing import Any

from ...errors import InputError
from ...temporal.volleys import Volleys
from ..data import Pair
from ..markup import card, folded, row
from ..panel import Panel
from .state import MAIN, OTHER, RACE, TIMES, WEIGHTS, Firing, NeuronState, fire, follow
from .views import LoneNeuron, RaceView

CASES = {"same": (8, 2, 6, 4), "similar": (7, 3, 8, 2), "dissimilar": (2, 8, 4, 6)}


class NeuronExplorer(Panel):
    """One neuron whose spikes and weights can be dragged, and a race between a column's neurons.

    data: the images to race on, as a set's name or a (train, test) pair; by default, the default data.
    settings: any of ``panel.settings``, such as ``threshold``, ``weight_a``, ``time_a`` or ``example``.

    >>> panel = vl.widgets.NeuronExplorer("digits", threshold=15)
    >>> panel.show_case("similar")
    >>> round(panel.wait().spike)
    25
    """

    page = "neuron"
    hint = "Try the three patterns, then drag a spike: the neuron fires when its functions peak together."
    images_only = True
    follow, compute = staticmethod(follow), staticmethod(fire)

    def __init__(self, data: Pair | str | None = None, **settings: Any) -> None:
        super().__init__(NeuronState, data)
        self.lone, self.race = LoneNeuron(self.controls), RaceView()
        cases = [
            self.button(case.title(), functools.partial(self.show_case, case), now=True) for case in CASES
        ]
        box = self.controls.box
        more = folded("More parameters", box(*OTHER))
        side = [
            card("Input pattern", row(*cases).add_class("vl-tight"), box(*MAIN), more),
            card("The race", box(*RACE), self.data),
        ]
        self.start(side, [self.lone, self.race], **settings)

    @property
    def spike(self) -> float:
        """When the lone neuron fires, in ms; infinity if it stays silent."""
        return float(self.shown.spike)

    def show_case(self, case: str) -> None:
        """Set the input to the ``same`` pattern as the weights, a ``similar`` or a ``dissimilar`` one."""
        if case not in CASES:
            raise InputError(f"The case is {case!r}, but must be one of {', '.join(CASES)}.")
        times = Volleys.from_values(CASES[case]).times[0].tolist()
        self.set(**dict(zip((*WEIGHTS, *TIMES), (*CASES["same"], *times), strict=True)))

    def show(self, state: NeuronState, firing: Firing) -> None:
        self.controls["example"].max = min(100, len(firing.race.test)) - 1
        self.controls.disable(MAIN, state.neuron.idle)
        self.lone.show(state, firing)
        self.race.show(state, firing)
