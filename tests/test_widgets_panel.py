"""What all panels share, tried on a panel that only doubles a number."""

import json
import threading
from dataclasses import dataclass

import pandas as pd
import pytest

from volleylab import InputError, eedn
from volleylab.params import Settings, param
from volleylab.widgets import markup, models, transfer
from volleylab.widgets.panel import Panel


@dataclass(frozen=True)
class Knobs(Settings):
    x: float = param(1.0, "a number", low=0, high=100, slider=(0, 10, 1))
    limit: int | None = param(None, "x must not pass it", kind=int, low=0)

    def __post_init__(self):
        super().__post_init__()
        if self.limit is not None and self.x > self.limit:
            raise InputError("x passes its limit.")


class Doubler(Panel):
    page, hint, records = "field", "", (Knobs,)

    def __init__(self, **settings):
        super().__init__()
        self.seen, self.gate, self.entered = [], threading.Event(), threading.Event()
        self.gate.set()
        self.start([], [], **settings)
        self.wait()

    def update(self):
        x = Knobs.pick(self.settings).x
        self.entered.set()
        self.gate.wait()
        self.seen.append(2 * x)

    def table(self):
        return pd.DataFrame({"name": ["=1+1"], "double": self.seen[-1:]})


def test_stale_moves_are_dropped_and_the_last_wins():
    panel = Doubler()
    panel.gate.clear()
    panel.entered.clear()
    panel.controls["x"].value = 2
    panel.entered.wait()
    assert panel.shell.status
    for x in range(3, 10):
        panel.controls["x"].value = x
    panel.gate.set()
    assert panel.wait().seen == [2, 4, 18]
    assert not panel.shell.status


@pytest.mark.parametrize("bad", [{"x": -1}, {"x": "2"}, {"y": 1}, {"x": 9}])
def test_set_changes_all_or_nothing(bad):
    panel = Doubler()
    with pytest.raises(InputError):
        panel.set(limit=5, **bad)
    assert panel.settings == {"x": 1, "limit": None}


def test_a_slider_grows_to_hold_an_allowed_value():
    assert Doubler(x=50).seen == [100]


def test_a_browsers_rounding_is_no_move():
    panel = Doubler(x=2.37)
    slider = panel.controls["x"]
    assert slider.step == 0.01
    slider.set_state({"value": 2.3699999999999997})
    assert panel.wait().seen == [4.74]
    slider.set_state({"value": 3.0000000000000004})
    assert (panel.wait().seen, slider.step) == ([4.74, 6], 1)


def test_an_error_shows_blocks_exports_and_goes_when_mended():
    panel = Doubler(limit=3)
    panel.controls["x"].value = 5
    assert panel.wait().error == "x passes its limit."
    with pytest.raises(InputError, match="no result"):
        panel.export("csv")
    panel.controls["limit"].auto.value = True
    assert panel.wait().error == ""
    assert panel.export("csv").decode("utf-8-sig").split() == ["name,double", "'=1+1,10.0"]


def test_a_link_and_a_file_bring_the_settings_back(tmp_path, monkeypatch):
    panel, other = Doubler(x=2.5, limit=7), Doubler()
    (tmp_path / "saved.json").write_bytes(panel.export("json"))
    other.load_settings(tmp_path / "saved.json")
    monkeypatch.setenv("VOILA_REQUEST_URL", panel.link() + "&token=secret")
    linked = Doubler()
    assert linked.settings == other.settings == {"x": 2.5, "limit": 7}
    assert linked.link() == panel.link()


def test_a_bad_link_is_named_and_the_page_still_opens(monkeypatch):
    monkeypatch.setenv("VOILA_REQUEST_URL", "http://localhost/voila/render/field.ipynb?x=abc")
    panel = Doubler()
    assert "x is 'abc'" in panel.error
    assert panel.seen == [2]


@pytest.mark.parametrize("content", ["", "[1]", "{}", json.dumps({"page": "chip", "settings": {}})])
def test_a_foreign_settings_file_is_refused(tmp_path, content):
    (tmp_path / "other.json").write_text(content)
    with pytest.raises(InputError, match=r"other\.json"):
        Doubler().load_settings(tmp_path / "other.json")


def test_a_closed_panel_does_no_more_work():
    panel = Doubler()
    panel.close()
    panel.set(x=4)
    assert panel.closed.is_set()
    assert panel.wait().seen == [2]


def test_an_upload_comes_in_pieces_or_is_refused_before_any(monkeypatch):
    monkeypatch.setattr(transfer, "_PIECE", 4)
    panel, got, asked = Doubler(), [], []
    upload = panel.upload("Upload", lambda path: got.append((path.name, path.read_bytes())))
    upload.send = asked.append
    upload._handle_custom_msg({"files": [["huge.npz", 10**9]]}, [])
    assert "huge.npz" in panel.error and "200 MB" in panel.error and not asked
    upload._handle_custom_msg({"files": [["a/b.csv", 10]]}, [])
    while request := asked.pop():
        upload._handle_custom_msg(request, [b"0123456789"[request["start"] : request["stop"]]])
    assert panel.wait().error == ""
    assert got == [("a_b.csv", b"0123456789")]


def test_names_stay_text():
    name = '<img src=x> "$'
    for html in (markup.badge(0, name), markup.table([name], [[name]]), markup.stats({name: name})):
        assert "<img" not in html and "&lt;img" in html


def test_a_model_passes_from_one_page_to_another(monkeypatch):
    network, handover = eedn.Network.random("quick", (8, 8, 1)), models.Handover()
    handover.offer(network, "chip", "Open")
    monkeypatch.setenv("VOILA_REQUEST_URL", handover.value.split('"')[1])
    assert (models.received().layers[0].weights == network.layers[0].weights).all()


def test_a_model_from_a_closed_page_is_explained(monkeypatch):
    monkeypatch.setenv("VOILA_REQUEST_URL", "http://localhost/voila/render/chip.ipynb?sent=gone")
    with pytest.raises(InputError, match="closed"):
        models.received()
