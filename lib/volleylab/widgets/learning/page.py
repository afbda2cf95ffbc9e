"""The Learning page's controls and actions."""

import functools
import math
import threading
import time
from collections.abc import Iterator
from typing import Any

import ipywidgets as w

from ...plot import style
from ...studies.stream import WRONG, StreamStudy
from .. import markup
from ..markup import card, folded, row
from ..panel import Panel
from ..runs import Run
from ..views import Grid
from . import views
from .closeup import CloseUp
from .pictures import weights_picture
from .result import Result, compute
from .state import FIXED, SPEEDS, LearningState, follow

FRAME = 0.15  # Seconds between drawings.
CHARTS = 0.7  # Seconds between drawings of the charts, which cost a browser far more.
BITE = 8  # Examples that are learned between two looks at the controls.
PATIENCE = 500  # Examples that are searched for a mistake.
NEURON = ("response", "t_rise", "t_fall", "threshold", "t_wta")
RULES = {
    "prototype": "In a close race, the right neuron moves towards the example, and its rival away.",
    "reward": "After a mistake, early inputs gain on the right neuron and lose on its rival.",
    "mean": "The right class's first neuron moves to the mean of its examples.",
    "stdp": "On the right class's first neuron, inputs before its spike gain, and the others lose.",
}


class LearningExplorer(Panel):
    """A column that answers each example of a stream and then learns from it, with controls that act as it runs.

    ``data`` is a set's name or a (train, test) pair. ``settings`` are those of ``studies.Conditions``, the
    ``neurons`` of each class, a ``seed``, the ``speed``, and the test ``example`` to look at.

    >>> panel = vl.widgets.LearningExplorer("digits", rule="mean")
    >>> panel.step(300)
    >>> panel.wait().study.seen, panel.study.error < 0.3
    (300, True)
    """

    page = "learning"
    hint = "Press Play. Then widen tWTA, click a dot, swap the labels, or flatten the times."
    follow, compute = staticmethod(follow), staticmethod(compute)

    def __init__(self, data: Any = "yin-yang", **settings: Any) -> None:
        super().__init__(LearningState, data)
        self._run: Run | None = None
        self._learning, self._charted = threading.Lock(), 0.0
        self.headline, self.about, self.legend, self.key = (w.HTML() for _ in range(4))
        self.answers = views.Answers(self.guard()(lambda dot: self.set(example=dot)))
        self.errors, self.weights = views.Errors(), Grid("Weights", width=2000).add_class("vl-tiles")
        self._play = self.button("Play", self.toggle, now=True, primary=True).add_class("vl-play")
        self._reset = self.button(
            "Reset", self.reset, "Forget all that was learned. This can be undone.", now=True
        )
        step = self.button("Step", self.step, "Learn the next example", now=True)
        mistake = self.button(
            "Next mistake", self.find_mistake, "Go on to an example that it gets wrong", now=True
        )

        controls, box = self.controls, self.controls.box
        toggles = [
            controls.bind(
                name, w.ToggleButton(description=label, tooltip=LearningState.params()[name].meaning)
            )
            for name, label in (("swap", "Swap labels"), ("turn", "Turn"), ("flatten", "Flatten times"))
        ]
        controls["neurons"].continuous_update, controls["example"].placeholder = False, "none"
        self.closeup = CloseUp(controls["example"])
        transport = row(row(self._play, step, mistake, self._reset), controls["speed"], self.headline)
        answers = card("", self.legend, self.answers, self.key, grow=1, basis=330).add_class("vl-answers")
        curves = w.VBox([card("Error on the stream", self.errors), card("Weights", self.weights)])
        side = [
            card("Disturb the stream", row(*toggles), controls["jitter"]),
            card("", box("rule", "rate"), self.about, box(*NEURON)),
            card("", self.data, folded("The column", box("neurons", "seed"))),
        ]
        main = [
            card("", transport.add_class("vl-transport")),
            row(answers, curves.add_class("vl-stack")),
            self.closeup,
        ]
        self.start(side, main, **settings)

    @property
    def study(self) -> StreamStudy:
        """The run that the page shows."""
        return self.shown.study

    def play(self) -> None:
        """Let the stream run in the background, until ``pause``."""
        with self._lock:
            if self._run is None or self._run.done:
                self._run = self.run(self._frames(), on_rest=self._tell_if_playing)
            self._run.play()
            self.set(playing=True, example=None)

    def pause(self) -> None:
        if self._run:
            self._run.pause()
        self.post(playing=False)

    def toggle(self) -> None:
        """Play or pause."""
        self.pause() if self.wanted.playing else self.play()

    def step(self, count: int = 1) -> None:
        """Pause, and learn so many examples, in the background."""
        self._at_rest(lambda state: [*state.history[-2:-1], state.study.run(count)])

    def find_mistake(self) -> None:
        """Pause, learn one example, and go on up to the next that the column answers wrongly."""

        def search(state: LearningState) -> list[StreamStudy]:
            study = state.study.run(1)
            for _ in range(PATIENCE):
                after = study.run(1)
                if after.outcomes[-1] == WRONG:
                    break
                study = after
            return [*state.history[-2:-1], study]

        self._at_rest(search)

    def reset(self) -> None:
        """Begin again with nothing learned or, if nothing has been learned since, go back to the run before."""

        def other(state: LearningState) -> list[StreamStudy]:
            study = state.study
            return [study, state.replace(runs=()).study] if study.seen else state.history[:-1]

        self._at_rest(other)

    def at_stake(self, state: LearningState) -> bool:
        return bool(state.runs)

    def show(self, state: LearningState, result: Result) -> None:
        study, controls = result.study, self.controls
        key = self.answers.show(result)
        self.headline.value = views.headline(result)
        self._play.description = "Pause" if state.playing else "Play"
        self._reset.description = "Undo reset" if state.history and not study.seen else "Reset"
        if self.overtaken():  # During a drag, the map alone keeps up.
            return
        names = style.short(study.schema.classes, 12)
        legend = markup.tag("span", *(markup.badge(*each) for each in enumerate(names[:10])))
        self.legend.value = markup.heading("Test examples", legend)
        self.key.value = markup.notices(views.notes(result)) or markup.note(key)
        self.about.value = markup.note(RULES[state.rule])
        for name, usual in (study.usual | {"neurons": study.neurons}).items():
            controls[name].placeholder = f"{usual:g}"
        for name, times in ("rate", 8), ("threshold", 4):
            controls[name].min = controls[name].step = 10 ** math.floor(math.log10(study.usual[name] / 10))
            controls[name].max = min(times * study.usual[name], LearningState.params()[name].high)
        controls.disable(NEURON, study.network.columns[0].neuron.idle)
        self.weights.paint(weights_picture(result), columns=names, y="neurons")
        if not state.playing or state.speed == "slow" or time.monotonic() - self._charted > CHARTS:
            self._charted = time.monotonic()
            self.errors.show(result)
            self.closeup.show(result)

    def _tell_if_playing(self) -> None:
        with self._lock:
            self.post(playing=bool(self._run and self._run.running))

    def _at_rest(self, history: Any) -> None:
        self.pause()
        self.later(functools.partial(self._change_run, history, example=None))

    def _change_run(self, history: Any, **changes: Any) -> None:
        """Put ``history(state)`` in place of the shown run's. The runs are the latest, though not yet drawn."""
        with self._learning:
            state = self.state.replace(runs=self.wanted.runs)
            self.post(runs=state.with_history(*history(state)), **changes)

    def _frames(self) -> Iterator[None]:
        """Learn a frame's worth of examples, a few at a time, so that a moved control never waits for long."""
        while True:
            began, before = time.monotonic(), self.wait().state
            speed = SPEEDS[before.speed]
            count, study = max(1, round(speed * FRAME)), before.study
            end = study.seen + count
            while study.seen < end and time.monotonic() - began < 2 * FRAME and not self.overtaken():
                study = study.run(min(BITE, end - study.seen))
            with self._learning, self._lock:
                now = self.wanted
                if now.playing and now.runs == before.runs and now.values(*FIXED) == before.values(*FIXED):
                    self.post(runs=now.with_history(*before.history[-2:-1], study))
            self.closed.wait(began + count / speed - time.monotonic())
            if drawn := self.answers.drawn:  # Frames must not queue up before a slow browser.
                drawn.wait(1)
                drawn.clear()
            yield
