"""Exercises that check themselves. The course's answers and hints are in ``answers.toml``, out of sight."""

import functools
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..errors import InputError
from ..plot import style

_LOOKS = {
    "right": ("✓ Right.", style.BLUE),
    "wrong": ("✗ Not yet.", style.ORANGE),
    "open": ("Your turn.", style.MUTED),
}


@dataclass(frozen=True, repr=False)
class Verdict:
    """What a check found. The hint of an open exercise stays folded, so that running every cell spoils none."""

    state: Literal["right", "wrong", "open"]
    remark: str = ""
    hint: str = ""

    def __repr__(self) -> str:
        return " ".join(
            filter(None, [_LOOKS[self.state][0], self.remark, self.hint and f"Hint: {self.hint}"])
        )

    def _repr_html_(self) -> str:
        title, colour = _LOOKS[self.state]
        remark, hint = (re.sub("`(.+?)`", r"<code>\1</code>", escape(t)) for t in (self.remark, self.hint))
        if hint:
            summary = '<summary style="cursor:pointer">Hint</summary>'
            hint = f"<details{' open' * (self.state == 'wrong')}>{summary}{hint}</details>"
        box = f"border-left:4px solid {colour};background:{colour}18;padding:6px 12px"
        return f'<div style="{box}"><b>{title}</b> {remark}{hint}</div>'


@dataclass(frozen=True)
class Exercise:
    """Right is ``answer``, to within ``tolerance``, or else anything ``between`` a lowest and a highest.

    ``mistakes`` pairs each likely wrong answer with a hint of its own. None, NaN and infinity all mean silence.
    """

    hint: str
    answer: Any = None
    tolerance: float = 0.01
    between: Sequence[Any] = ()
    mistakes: Sequence[tuple[Any, str]] = ()

    def check(self, given: Any, measure: Callable[[Any], Any] | None = None) -> Verdict:
        """Judge ``given``, or ``measure(given)``. Whatever the reader wrote, this does not raise."""
        try:
            found = measure(given) if measure and not _blank(given) else given
            if _blank(found):
                return Verdict("open", "Put your answer in place of `...` and run the cell again.", self.hint)
            remark = f"That gives {_text(found)}." if measure else ""
            if self._within(found) if self.between else self._same(found, self.answer):
                return Verdict("right", remark)
            hints = (hint for mistake, hint in self.mistakes if self._same(found, mistake))
            return Verdict("wrong", remark, next(hints, self.hint))
        except Exception as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return Verdict("wrong", f"The check could not use that answer. {cause}", self.hint)

    def _within(self, found: Any) -> bool:
        low, high = self.between
        return np.size(found) == np.size(low) and np.array_equal(found, np.clip(found, low, high))

    def _same(self, found: Any, wanted: Any) -> bool:
        if isinstance(wanted, str):
            return str(found).strip().lower() == wanted.lower()
        ours, theirs = (
            np.nan_to_num(np.array(x, float).ravel(), nan=np.inf, posinf=np.inf) for x in (found, wanted)
        )
        return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=self.tolerance)


@functools.cache
def answer_key() -> dict[str, Exercise]:
    """The course's exercises by number, such as "3.2"."""
    entries = tomllib.loads(Path(__file__).with_name("answers.toml").read_text(encoding="utf-8"))
    return {number: Exercise(**entry) for number, entry in entries.items()}


def check(number: str, given: Any, measure: Callable[[Any], Any] | None = None) -> Verdict:
    """Check an answer to one of the course's exercises. ``...`` stands for no answer yet."""
    if number not in answer_key():
        raise InputError(f"The exercise is {number!r}, but must be one of {', '.join(answer_key())}.")
    return answer_key()[number].check(given, measure)


def _blank(given: Any) -> bool:
    return any(map(_blank, given)) if isinstance(given, list | tuple) else given is ...


def _text(found: Any) -> str:
    if isinstance(found, list | tuple) or np.ndim(found):
        return f"[{', '.join(map(_text, found))}]"
    return f"{found:.4g}" if isinstance(found, float | np.floating) else str(found)
