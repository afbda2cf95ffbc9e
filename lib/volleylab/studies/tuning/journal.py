"""A search's journal: a JSON file with what was searched, and every finished trial.

A score in a journal can be out of date: version 1 had no version number, split the field study's halves by the
examples' order, and let its answered accuracy score itself. So ``read`` measures the best trial again wherever
there is doubt. If that has changed, the file's trials become ``outdated``, and their settings are tried afresh.
"""

import ast
import json
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...files import StrPath, atomic, check_writable, reading
from .paths import label
from .settings import Search
from .space import Ranges, own_setting
from .trials import Task, Trial, Values, attempt

VERSION = 2


@dataclass(frozen=True)
class Journal:
    """``search`` says what is searched. ``outdated`` holds the trials whose scores no longer hold."""

    search: dict[str, Any]
    trials: tuple[Trial, ...] = ()
    outdated: tuple[Trial, ...] = ()

    @classmethod
    def begin(cls, task: Task, ranges: Ranges, plan: Search) -> "Journal":
        # The number of trials is left out, so that a finished search may be made longer.
        options = {"coverage": plan.coverage, "seed": plan.seed, "batch": plan.batch}
        return cls({"task": task.fingerprint(), "space": label(ranges), **options})

    def to_repeat(self, own: Values) -> list[Values]:
        """The settings that the search begins with if scores are outdated: ``own``, then each of theirs once."""
        settings = {label(values): values for values in (own, *(trial.values for trial in self.outdated))}
        return list(settings.values()) if self.outdated else []

    def write(self, path: StrPath) -> None:
        def encoded(trials: Sequence[Trial]) -> list[dict[str, Any]]:
            return [vars(trial) | {"values": trial.labels()} for trial in trials]

        content = {"version": VERSION, "search": self.search}
        content |= {"trials": encoded(self.trials), "outdated": encoded(self.outdated)}
        with atomic(path) as file:
            file.write(json.dumps(content).encode())


def read(path: StrPath, task: Task, ranges: Ranges, plan: Search) -> Journal:
    """The journal at ``path``, with only those scores that still hold; a new one if there is no file."""
    journal, file = Journal.begin(task, ranges, plan), check_writable(path)
    if not file.exists() or not file.stat().st_size:
        return journal
    with reading(path, "a search's journal"):
        saved = json.loads(file.read_bytes())
        version = saved.get("version", 1)
        if version > VERSION:
            raise InputError("It was written by a newer volleylab.")
        if version == 1 and _names_task(saved["search"]["task"], task):
            saved["search"]["task"] = task.fingerprint()
            if task.runs_users_code and all(
                trial["values"].keys() == ranges.keys() for trial in saved["trials"]
            ):
                saved["search"]["space"] = journal.search["space"]  # The usual ranges follow the start.
        if changed := [name for name, value in journal.search.items() if saved["search"][name] != value]:
            raise InputError(
                f"It holds a search with another {' and '.join(changed)}. Give the same data and options "
                "as before, or a new file."
            )
        trials, outdated = (
            tuple(_decoded(entry, task, ranges) for entry in saved.get(key, ()))
            for key in ("trials", "outdated")
        )

    own = own_setting(task, ranges)
    if trials and (version == 1 or task.runs_users_code):
        best = max(trials, key=lambda trial: trial.merit(plan.coverage))
        if not _same_scores(best, attempt(task, best.values, plan.coverage)):
            warnings.warn(
                f"The scores in {path} no longer hold, so its settings are measured again. The file keeps the "
                "old scores, as 'outdated'.",
                stacklevel=3,
            )
            return replace(journal, outdated=outdated + trials)
        if trials[0].values != own:  # Version 1 moved the first trial into the ranges.
            trials = (attempt(task, own, plan.coverage), *trials)
    return replace(journal, trials=trials, outdated=outdated)


def _names_task(fingerprint: str, task: Task) -> bool:
    """Whether a fingerprint of version 1 has this task's kind, data and start. Tasks have gained parameters since.

    A design's start is not compared, since the presets have changed too. Its scores are checked in any case.
    """
    found = re.match(r"(\w+ \w+) (\{.*?\})", fingerprint)
    if not found or not task.fingerprint().startswith(found[1]):
        return False
    start = {} if task.runs_users_code else ast.literal_eval(found[2])
    return all(task.start.get(name, value) == value for name, value in start.items())


def _decoded(entry: dict[str, Any], task: Task, ranges: Ranges) -> Trial:
    values = {}
    for name, value in entry["values"].items():
        by_label = {label(choice): choice for choice in (task.start[name], *ranges[name])}
        values[name] = by_label.get(value, value)
    return replace(Trial(**entry), values=values, curve=tuple(map(tuple, entry["curve"])))


def _same_scores(one: Trial, other: Trial) -> bool:
    ours, theirs = one.measures(), other.measures()
    again = [theirs.get(name, math.nan) for name in ours]
    return np.allclose(list(ours.values()), again, rtol=1e-4, atol=0, equal_nan=True)
