"""The Fields page's searches: the steps of one, and a view of all that have been made."""

import dataclasses
from collections.abc import Iterator

import ipywidgets as w

from ... import studies
from .. import markup
from ..views import Rows
from .result import Survey
from .state import MAIN, MEASURED, OTHER, FieldState, Tuned


def search(survey: Survey, trials: int) -> Iterator[Tuned]:
    """Search the main settings from where they are. Yield the start, and the best after each trial."""
    state, before = survey.state, float(survey.result.heldout_accuracy.mean())
    yield (tuned := Tuned(state.values(*MEASURED), before, before))
    task = studies.FieldTask(survey.study, **state.values(*MAIN, *OTHER))
    for tuning in studies.search(task, trials=trials):
        if (best := tuning.best).heldout_accuracy > tuned.after:
            tuned = Tuned(tuned.settings | best.values, before, best.heldout_accuracy)
        yield dataclasses.replace(tuned, trials=len(tuning.trials))


class Tunings(w.VBox):
    """What tuning gained, while that is what the maps show, and a way back to each search's best."""

    def __init__(self) -> None:
        self.line, self.rows = w.HTML(), Rows(layout={"max_height": "92px"})
        super().__init__([self.line, self.rows])

    def show(self, state: FieldState) -> None:
        tunings = state.tunings
        shown = [index for index, tuned in enumerate(tunings) if tuned.applies_to(state)]
        line = f"Tuning: trial {tunings[-1].trials + 1}. " if tunings and tunings[-1].running else ""
        if shown and state.view == "heldout":
            tuned = tunings[shown[-1]]
            line += (
                f"In {tuned.trials} trials, mean held-out accuracy on these images went from "
                f"{tuned.before:.4f} to {tuned.after:.4f}."
            )
        self.line.value = markup.note(line) if line else ""
        rows = [
            [f"{number}. " + "{data.name}, {size}x{size}".format(**tuned.settings), tuned.trials]
            for number, tuned in enumerate(tunings, 1)
        ]
        self.rows.html = markup.table(["Go back to a tuning", "trials"], rows)
        self.rows.value = shown[-1] if shown else -1
        markup.reveal(self, tunings)
        markup.reveal(self.rows, len(shown) < len(tunings))
