"""``help()`` on every public name gives its parameters and an example, and the examples run."""

import copy
import dataclasses
import doctest
import importlib
import inspect
import pickle
import re

import numpy as np
import pytest
from matplotlib import pyplot

import volleylab as vl
from volleylab.params import Frozen, Settings, param

PACKAGES = ("", ".course", ".datasets", ".eedn", ".plot", ".studies", ".temporal", ".truenorth", ".widgets")


def public_names():
    found = {}
    for package in map(importlib.import_module, (f"volleylab{name}" for name in PACKAGES)):
        for name in package.__all__:
            value = getattr(package, name)
            if inspect.isclass(value) or inspect.isfunction(value):
                found[f"{value.__module__}.{value.__name__}"] = value
            elif name == "reference":
                found[value.__name__] = value
    return found


PUBLIC = public_names()


@pytest.fixture(autouse=True)
def no_figure_stays_open():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("name", PUBLIC)
def test_help_names_every_parameter(name):
    value = PUBLIC[name]
    try:
        parameters = inspect.signature(value).parameters.values()
    except TypeError, ValueError:  # A module or an exception has no signature.
        parameters = []
    prose = "\n".join(
        part for part in doctest.DocTestParser().parse(value.__doc__ or "") if isinstance(part, str)
    )
    named = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    assert [word for word in named if word[0] != "_" and not re.search(rf"\b{word}\b", prose)] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_help_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ">>>" in (PUBLIC[name].__doc__ or "")
    runner, report = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE), []
    for examples in doctest.DocTestFinder().find(PUBLIC[name], name, globs={"vl": vl, "np": np}):
        runner.run(examples, out=report.append)
    assert not runner.failures, "".join(report)


@dataclasses.dataclass(frozen=True)
class Base(Settings):
    """A base."""

    size: int = param(4, "side of a field", low=1, high=9, unit="pixels")


def test_the_parameters_are_listed_from_their_declarations():
    @dataclasses.dataclass(frozen=True)
    class Child(Base):
        """A child.

        >>> 1
        1
        """

        rule: str = param("mean", "how it learns", choices=("mean", "winner"))

    assert Child.__doc__ == (
        "A child.\n\nParameters\n----------\n"
        "size : a whole number from 1 to 9 pixels; default 4\n    Side of a field.\n"
        "rule : one of mean, winner; default 'mean'\n    How it learns.\n\n>>> 1\n1"
    )


@dataclasses.dataclass(frozen=True)
class Model(Frozen):
    weights: np.ndarray


def test_a_frozen_record_and_its_copies_cannot_be_edited():
    weights = np.ones(3)
    model = Model(weights)
    weights[:] = 0
    for one in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)), model.replace():
        assert one.weights.tolist() == [1, 1, 1] and not one.weights.flags.writeable
    with pytest.raises(vl.InputError, match="weight is not a setting of Model, which has weights"):
        model.replace(weight=weights)
