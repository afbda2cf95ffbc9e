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
    """A question that checks its own answer. None, NaN and infinity all mean silence.

    Parameters
    ----------
    hint : str
        For a reader who has not answered yet, and for a wrong answer that no other hint fits.
    answer : number, list of numbers, or str
    tolerance : float
        How far a number may be from its answer.
    between : (lowest, highest)
        In place of an answer: anything within these is right. Each is a number, or a list of them.
    mistakes : list of (wrong answer, hint)
    parts : list of (name, hint), or of (name, hint if too low, hint if too high)
        One for each number of the answer. A reader gets the hints of the parts that are wrong, and no others.

    >>> from volleylab.course import Exercise
    >>> parts = [("lines", "A pixel has two lines."), ("spikes", "Only one of a pair spikes.")]
    >>> Exercise("Count the pixels.", answer=[32, 16], parts=parts).check([32, 32])
    ✗ Not yet. Right so far: lines. Hint: Only one of a pair spikes.
    """

    hint: str
    answer: Any = None
    tolerance: float = 0.01
    between: Sequence[Any] = ()
    mistakes: Sequence[tuple[Any, str]] = ()
    parts: Sequence[Sequence[str]] = ()

    def check(self, given: Any, measure: Callable[[Any], Any] | None = None) -> Verdict:
        """Judge ``given``, or ``measure(given)``. Whatever the reader wrote, this does not raise."""
        try:
            found = measure(given) if measure and not _blank(given) else given
            if _blank(found):
                return Verdict("open", "Put your answer in place of `...` and run the cell again.", self.hint)
            return self._judge(found, [f"That gives {self._named(found)}."] if measure else [])
        except Exception as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return Verdict("wrong", f"The check could not use that answer. {cause}", self.hint)

    def _judge(self, found: Any, remarks: list[str]) -> Verdict:
        hints = [hint for mistake, hint in self.mistakes if self._same(found, mistake)]
        if isinstance(self.answer, str):
            right = self._same(found, self.answer)
        else:
            numbers, (low, high) = _numbers(found), self._limits()
            if len(numbers) != len(low):
                remark = (
                    f"The answer has {len(low)} value{'s' * (len(low) > 1)}, but that has {len(numbers)}."
                )
                return Verdict("wrong", remark, self.hint)
            # A measure that is undefined has not reached its range.
            too_low = (numbers < low) | (np.isinf(numbers) & bool(self.between))
            wrong = too_low | (numbers > high)
            right = not wrong.any()
            if self.parts and not right:
                remarks += self._faults(wrong, too_low, low, high)
                hints = hints or [
                    self.parts[n][1 if too_low[n] else -1] for n, bad in enumerate(wrong) if bad
                ]
        if right:
            return Verdict("right", " ".join(remarks))
        return Verdict("wrong", " ".join(remarks), " ".join(dict.fromkeys(hints)) or self.hint)

    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        if self.between:
            return _numbers(self.between[0]), _numbers(self.between[1])
        return _numbers(self.answer) - self.tolerance, _numbers(self.answer) + self.tolerance

    def _faults(self, wrong: np.ndarray, too_low: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[str]:
        """Sentences on which parts hold. A range is part of the question, so it may be told."""
        names = [part[0] for part in self.parts]
        good = [name for name, bad in zip(names, wrong, strict=True) if not bad]
        sentences = [f"Right so far: {', '.join(good)}."] if good else []
        for n in np.flatnonzero(wrong) if self.between else ():
            limit = f"at least {low[n]:g}" if too_low[n] else f"at most {high[n]:g}"
            sentences.append(f"The {names[n]} must be {limit}.")
        return sentences

    def _named(self, found: Any) -> str:
        values = np.ravel(np.array(found, object))
        if len(values) != len(self.parts):
            return _text(found)
        return "; ".join(f"{part[0]}: {_text(value)}" for part, value in zip(self.parts, values, strict=True))

    def _same(self, found: Any, wanted: Any) -> bool:
        if isinstance(wanted, str):
            return str(found).strip().lower() == wanted.lower()
        ours, theirs = _numbers(found), _numbers(wanted)
        return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=self.tolerance)


@functools.cache
def answer_key() -> dict[str, Exercise]:
    """The course's exercises by number, such as "3.2"."""
    entries = tomllib.loads(Path(__file__).with_name("answers.toml").read_text(encoding="utf-8"))
    return {number: Exercise(**entry) for number, entry in entries.items()}


def check(number: str, given: Any, measure: Callable[[Any], Any] | None = None) -> Verdict:
    """Check an answer to the course's exercise with this ``number``.

    ``given`` is the answer, in which ``...`` stands for none yet. With ``measure``, its result is judged instead.

    >>> from volleylab.course import check
    >>> check("7.2", 11 + 6)
    ✓ Right.
    """
    if number not in answer_key():
        raise InputError(f"The exercise is {number!r}, but must be one of {', '.join(answer_key())}.")
    return answer_key()[number].check(given, measure)


def _numbers(value: Any) -> np.ndarray:
    """A flat array, with infinity for silence."""
    return np.nan_to_num(np.array(value, float).ravel(), nan=np.inf, posinf=np.inf)


def _blank(given: Any) -> bool:
    return any(map(_blank, given)) if isinstance(given, list | tuple) else given is ...


def _text(found: Any) -> str:
    if isinstance(found, list | tuple) or np.ndim(found):
        return f"[{', '.join(map(_text, found))}]"
    return f"{found:.4g}" if isinstance(found, float | np.floating) else str(found)
