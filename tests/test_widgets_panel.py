"""What all panels share, tried on a panel that only doubles a number."""

import json
import threading
from dataclasses import dataclass

import acting
import ipywidgets as w
import pandas as pd
import pytest

from volleylab import InputError
from volleylab.params import param
from volleylab.widgets import markup, upload
from volleylab.widgets.panel import Panel
from volleylab.widgets.state import Item, State


@dataclass(frozen=True)
class Knobs(State):
    x: float = param(1.0, "a number", low=0, high=100, slider=(0, 10, 1))
    limit: int | None = param(None, "x must not pass it", kind=int, low=0)

    def __post_init__(self):
        super().__post_init__()
        if self.limit is not None and self.x > self.limit:
            raise InputError("x passes its limit.")


class Doubler(Panel):
    page, hint = "field", ""

    def __init__(self, **settings):
        super().__init__(Knobs, "digits")
        self.seen, self.gate, self.entered = [], threading.Event(), threading.Event()
        self.gate.set()
        self.view = w.HTML()
        self.start([self.controls.box("x", "limit"), self.data], [self.view], **settings)
        self.wait()

    def compute(self, state):
        self.entered.set()
        self.gate.wait()
        if self.overtaken("data"):
            raise InterruptedError
        if state.x == 7:
            raise InputError("Seven has no double.")
        self.seen.append(2 * state.x)
        return 2 * state.x, len(state.data.value[0])

    def show(self, state, result):
        self.view.value = str(result)

    def table(self):
        return pd.DataFrame({"name": ["=1+1"], "double": self.shown[0]})

    def script(self):
        return f"import pandas\ntable = pandas.DataFrame({{'name': ['=1+1'], 'double': 2 * {self.state.x}}})"

    def hold(self):
        """Keep the worker busy, so that the next changes have to wait together."""
        self.gate.clear()
        self.entered.clear()
        self.set(x=2)
        self.entered.wait()


def test_stale_moves_are_dropped_and_the_last_wins():
    panel = Doubler()
    panel.hold()
    assert panel.shell.status
    for x in range(3, 10):
        panel.controls["x"].value = x
    panel.gate.set()
    assert panel.wait().seen == [2, 4, 18]
    assert not panel.shell.status


@pytest.mark.parametrize("bad", [{"x": -1}, {"x": "2"}, {"y": 1}, {"x": 9}, {"data": "other"}, {"data": [1]}])
def test_set_changes_all_or_nothing(bad):
    panel = Doubler()
    with pytest.raises(InputError):
        panel.set(limit=5, **bad)
    assert panel.settings == {"data": "digits", "x": 1, "limit": None}


def test_a_refused_move_springs_back_and_says_why_until_the_next():
    panel = Doubler(limit=8)
    for x, reason in (9, "x passes its limit."), (7, "Seven has no double."):
        panel.controls["x"].value = x
        assert (panel.wait().error, panel.controls["x"].value, panel.state.x) == (reason, 1, 1)
    panel.controls["x"].value = 5
    assert panel.wait().error == ""
    assert panel.export("csv").decode("utf-8-sig").split() == ["name,double", "'=1+1,10.0"]


def test_a_refusal_spares_the_changes_that_waited_with_it():
    panel = Doubler()
    panel.hold()
    panel.set(x=3)
    panel.set(x=7)
    panel.set(limit=50)
    panel.gate.set()
    assert panel.wait().settings == {"data": "digits", "x": 3, "limit": 50}
    assert panel.error == "Seven has no double."


def test_a_refusal_does_not_overtake_the_change_before_it():
    panel = Doubler()
    panel.hold()
    panel.set(x=3)
    panel.data.read({"rubbish.npz": b"PK"})
    panel.gate.set()
    assert (panel.wait().view.value, panel.settings["data"]) == ("(6.0, 1438)", "digits")


@pytest.mark.parametrize("seed", range(5))
def test_random_actions(seed):
    acting.play(Doubler, [acting.move("limit", None, 3, 8), acting.move("x", 7, 2.37, 50)], seed, 30)


def test_the_random_actions_catch_a_page_that_remembers():
    class Remembering(Doubler):
        def show(self, state, result):
            self.view.value = str(max(self.seen))

    with pytest.raises(AssertionError):
        acting.play(Remembering, [acting.move("x", 0, 50)], 0, 30)


def test_a_link_and_a_file_bring_the_settings_back(tmp_path, monkeypatch):
    panel, other = Doubler(x=2.5, limit=7), Doubler()
    (tmp_path / "saved.json").write_bytes(panel.export("json"))
    other.load_settings(tmp_path / "saved.json")
    monkeypatch.setenv("VOILA_REQUEST_URL", panel.link() + "&token=secret")
    linked = Doubler()
    assert linked.settings == other.settings == {"data": "digits", "x": 2.5, "limit": 7}
    assert linked.link() == panel.link()


@pytest.mark.parametrize(("query", "reason"), [("x=abc", "x is 'abc'"), ("x=7", "Seven")])
def test_a_bad_link_is_named_and_the_page_still_opens(monkeypatch, query, reason):
    monkeypatch.setenv("VOILA_REQUEST_URL", f"http://localhost/voila/render/field.ipynb?{query}")
    panel = Doubler()
    assert reason in panel.error
    assert panel.view.value == "(2.0, 1438)"


def test_a_links_settings_wait_for_its_data(monkeypatch, digits):
    monkeypatch.setenv("VOILA_REQUEST_URL", "http://localhost/field.ipynb?data=mine&x=3&limit=9")
    panel = Doubler()
    assert "'mine', which this page lacks" in panel.error
    panel.set(limit=20)
    panel.offer("data", Item("mine", "", lambda: digits))
    assert (panel.wait().error, panel.settings) == ("", {"data": "mine", "x": 3, "limit": 20})


@pytest.mark.parametrize("content", ["", "[1]", "{}", json.dumps({"page": "chip", "settings": {}})])
def test_a_foreign_settings_file_is_refused(tmp_path, content):
    (tmp_path / "other.json").write_text(content)
    with pytest.raises(InputError, match=r"other\.json"):
        Doubler().load_settings(tmp_path / "other.json")


def test_a_run_steps_pauses_and_ends():
    panel, taken, rests = Doubler(), [], []
    run = panel.run(range(5), taken.append, lambda: rests.append(len(taken)))
    run.play(1)
    run.play(1)
    assert (run.wait().latest, run.running, run.done) == (1, False, False)
    run.play().join()
    assert (taken, rests[-1], run.done) == ([0, 1, 2, 3, 4], 5, True)


def test_a_runs_failure_reaches_the_page():
    panel = Doubler()
    panel.run(range(5), lambda step: panel.post(x=-1)).play().join()
    assert "x is -1" in panel.error


def test_a_closed_panel_does_no_more_work():
    panel = Doubler()
    run = panel.run(iter(int, 1))
    run.play()
    panel.close()
    panel.set(x=4)
    assert not run.wait().running
    assert panel.wait().seen == [2]


def test_an_upload_comes_in_pieces_or_is_refused_before_any(monkeypatch):
    monkeypatch.setattr(upload, "_PIECE", 4)
    panel, got, asked = Doubler(), [], []
    button = panel.upload("Upload", lambda path: got.append((path.name, path.read_bytes())))
    button.send = asked.append
    button._handle_custom_msg({"files": [["huge.npz", 10**9]]}, [])
    assert "huge.npz" in panel.error and "200 MB" in panel.error and not asked
    button._handle_custom_msg({"files": [["a/b.csv", 10]]}, [])
    while request := asked.pop():
        button._handle_custom_msg(request, [b"0123456789"[request["start"] : request["stop"]]])
    assert panel.wait().error == ""
    assert got == [("a_b.csv", b"0123456789")]


def test_names_stay_text():
    name = '<img src=x> "$'
    for html in (markup.badge(0, name), markup.table([name], [[name]]), markup.stats({name: name})):
        assert "<img" not in html and "&lt;img" in html


def test_settings_that_the_data_refuses_still_leave_a_page():
    panel = Doubler(x=7)
    assert (panel.error, panel.view.value) == ("Seven has no double.", "(2.0, 1438)")
