"""Random sequences of actions on any panel, and what must hold after each of them.

An action is ``action(panel, rng)``. Every page gets moves of its controls, good and bad, without asking.
"""

import html
import io
import json
import os
import random
import re
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from volleylab.widgets.controls import Number
from volleylab.widgets.shell import family, request

TABLE = "\n".join(
    ["a,b,c,kind", *(f"{n % 7}.5,{n % 5}.1,{n % 3}.2,{'xy'[n % 2]}" for n in range(60))]
).encode()
# What a user sees of a widget.
SEEN = (
    "value",
    "html",
    "_figure",
    "_picture",
    "description",
    "disabled",
    "min",
    "max",
    "placeholder",
    "options",
)


def snapshot(panel):
    """All that the page shows, but for its error and for the options of a file that was refused."""
    passing = {panel.shell, *family(panel.data.files), *family(panel.data.files.question)}
    return [
        {name: getattr(widget, name) for name in SEEN if widget.has_trait(name)}
        for widget in visible(panel)
        if widget not in passing
    ]


def visible(widget):
    if widget.layout.display != "none" or "vl-folded" in widget._dom_classes:
        yield widget
        for child in getattr(widget, "children", ()):
            yield from visible(child)


def move(name, *values):
    """An action that moves one control to one of these values, as a browser would."""

    def action(panel, rng):
        panel.controls[name].value = rng.choice(values)

    action.__name__ = f"move {name}"
    return action


def slide(panel, rng):
    """Move any slider to any of its steps."""
    sliders = [each for each in panel.controls.widgets.values() if isinstance(each, Number) and each.step]
    slider = rng.choice(sliders)
    value = round(slider.min + slider.step * rng.randint(0, int((slider.max - slider.min) / slider.step)), 9)
    slider.value = int(value) if value == int(value) else value


def mistype(panel, rng):
    numbers = [each for each in panel.controls.widgets.values() if isinstance(each, Number)]
    rng.choice(numbers).value = rng.choice(["abc", -1e15, "1,000"])


def upload_rubbish(panel, rng):
    panel.data.read({"rubbish.npz": b"PK not a zip"})


def npz(**arrays):
    """The bytes of a file to upload."""
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def words(markup):
    """The text of some HTML."""
    return html.unescape(re.sub("<[^>]*>", "", markup))


def bars(view):
    """The names and figures of the bars in an HTML widget."""
    return {
        words(name): float(figure)
        for name, figure in re.findall(r"<span[^>]*>([^<]*)</span><i [^>]*></i>([\d.]+)", view.value)
    }


def remade(panel):
    """Whether the panel's script gives the panel's numbers."""
    names = {}
    exec(panel.wait().export("py"), names)
    pd.testing.assert_frame_equal(names["table"], panel.table(), check_exact=True)
    return True


def check_agreement(panel, make):
    """The controls, link and settings file say the same, and a fresh panel in this state shows the same."""
    settings = panel.settings
    assert settings == panel.state.settings
    assert {name: each.value for name, each in panel.controls.widgets.items()} == {
        name: settings[name] for name in panel.controls.widgets
    }
    assert json.loads(panel.export("json"))["settings"] == settings
    assert panel.link().endswith("?" + panel.shell.query)

    fresh = make().wait()
    for name, shelf in panel.shelves.items():
        fresh.shelves[name] = dict(shelf)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "saved.json").write_bytes(panel.export("json"))
        fresh.load_settings(Path(folder, "saved.json"))
    assert (fresh.wait().error, fresh.settings) == ("", settings)
    with mock.patch.dict(os.environ, VOILA_REQUEST_URL=panel.link()):
        assert panel.state.from_query(request()[1]) == settings

    # A run's progress is state too, though no file holds it.
    fresh.post(**{name: value for name, value in vars(panel.state).items() if name not in settings})
    assert snapshot(fresh.wait()) == snapshot(panel)
    assert fresh.export("csv") == panel.export("csv")
    assert fresh.script() == panel.script()
    fresh.close()


def play(make, actions, seed, length=12, common=(slide, slide, mistype, upload_rubbish), script=True):
    """Act at random on ``make()``, checking as it goes, and return the panel. Runs must rest between actions."""
    rng, panel, story = random.Random(seed), make().wait(), []
    assert panel.error == ""
    for _ in range(length):
        before = panel.state, snapshot(panel)
        burst = rng.choices([*actions, *common], k=rng.choice([1, 1, 1, 3]))  # Three do not wait in between.
        story.append([action.__name__ for action in burst])
        print(story[-1])
        for action in burst:
            panel.shell.error = ""
            with panel.guard():
                action(panel, rng)
        assert "Unexpected" not in panel.wait().error
        if panel.error and len(burst) == 1:
            assert (panel.state, snapshot(panel)) == before, "A refused action changed the page."
        if rng.random() < 0.3:
            check_agreement(panel, make)
    check_agreement(panel, make)
    if script:
        assert remade(panel)
    return panel
