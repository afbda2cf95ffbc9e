"""Importing this module does the work that all of a server's viewers share. Their kernels are then forked."""

import contextlib
import gc
import importlib
import signal

signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a first compilation with no traceback.


def prepare() -> None:
    from .. import datasets, parallel, widgets
    from .data import named
    from .field.result import survey
    from .field.state import FieldState, follow
    from .neuron.state import NeuronState, fire

    importlib.import_module("ipykernel.kernelapp")
    for page in dir(widgets):
        getattr(widgets, page)
    with contextlib.suppress(Exception):  # The page meets the same error, and shows it.
        data = named(datasets.default())
        fire(NeuronState(data=data))
        opening = survey(follow(FieldState(data=data), {}))
        _ = opening.volleys, opening.notes()
    parallel.end_threads()
    gc.freeze()  # A collection would write to every shared page.


prepare()
