"""The Fields page, worked through its controls with no browser."""

import io
import json
import threading
from pathlib import Path

import acting
import numpy as np
import pandas as pd
import pytest
from acting import move, npz, remade

import volleylab as vl
from volleylab.widgets.controls import Controls, Number
from volleylab.widgets.field import closeup, tuner

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def fields(sample):
    return vl.widgets.FieldExplorer(vl.FieldStudy(sample[0][:300], sample[0][300:700])).wait()


@pytest.fixture
def small():
    return vl.widgets.FieldExplorer(data="digits").wait()


def colour(digits):
    return {"colour.npz": npz(x=np.stack([digits[0].images] * 3, -1), y=digits[0].labels)}


def click(view, **message):
    view._handle_custom_msg(message, [])


@pytest.mark.parametrize("seed", range(6))
def test_random_actions(seed, digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = colour(digits) | {"table.csv": acting.TABLE}
    for name, content in files.items():
        Path(name).write_bytes(content)

    def upload(panel, rng):
        panel.data.read(dict([rng.choice(list(files.items()))]))

    def pick(panel, rng):
        click(panel.maps[0].grid, cell=[rng.randrange(length) for length in panel.result.coverage.shape])

    def pick_row(panel, rng):
        click(panel.closeup.rows, row=rng.randrange(len(panel.shown.volleys.counts)))

    def reset(panel, rng):
        panel.reset()

    def tune(panel, rng):
        panel.tune(trials=3)

    def go_back(panel, rng):
        if panel.wanted.tunings:
            click(panel.tunings.rows, row=rng.randrange(len(panel.wanted.tunings)))

    actions = [
        *(upload, pick, pick_row, reset, tune, go_back),
        move("data", "digits", "mnist-sample"),
        move("view", "slides", "heldout", "difference"),
        move("coding", "onoff", "direct", "graded"),
        move("response", "triangle", "ramp", "step", "biexponential"),
        move("size", 2, 4, 6, 12),
        move("train_count", None, 200, 10**6),
        move("threshold", None, 60, 200),
    ]
    acting.play(lambda: vl.widgets.FieldExplorer(data="digits"), actions, seed, 20)


def test_the_maps_follow_the_sliders_and_reset(fields):
    fields.controls["t_rise"].value, fields.controls["t_wta"].value = 12, 0.1
    expected = fields.wait().study.run(vl.Neuron(t_rise=12), 0.1)
    for each, measure in zip(fields.maps, ("accuracy", "single_accuracy", "coverage"), strict=True):
        np.testing.assert_array_equal(each.grid.values, getattr(expected, measure))
    assert remade(fields)
    fields.reset()
    assert fields.wait().result.neuron == vl.Neuron()


def test_a_study_of_any_images_is_kept_as_given(digits):
    study = vl.FieldStudy(digits[0][::2], digits[1], size=3, stride=1)
    panel = vl.widgets.FieldExplorer(study).wait()
    pd.testing.assert_frame_equal(panel.table(), study.run().to_frame())
    panel.set(score_count=100)
    assert len(panel.wait().study.score) == 100
    assert "vl.FieldStudy(train, test[:100]," in panel.script()


def test_minus_published_is_what_is_exported(fields):
    fields.set(view="difference")
    gap = fields.wait().result.coverage - vl.studies.published_tables()["coverage"]
    np.testing.assert_array_equal(fields.maps[2].grid.values, gap)
    exported = pd.read_csv(io.BytesIO(fields.export("csv")))
    np.testing.assert_allclose(exported["coverage_minus_published"], gap.ravel(), atol=1e-12)
    assert remade(fields)
    fields.set(data="digits")
    assert "published tables are for MNIST" in fields.wait().notes.value
    assert "coverage_minus_published" not in fields.table()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"threshold": 500}, "No neuron fires"),
        ({"t_wta": 50}, "tie"),
        ({"threshold": 2}, "Tfall has no effect"),
    ],
)
def test_the_page_says_why(fields, settings, reason):
    assert not fields.notes.value
    fields.set(**settings)
    assert reason in fields.wait().notes.value


def test_a_refused_table_leaves_the_field_size_alone(small, digits):
    before = small.settings
    small.data.read({"table.csv": acting.TABLE})
    assert "table.csv is a table" in small.wait().error
    assert small.settings == before
    small.data.read({"good.npz": npz(x=digits[0].images, y=digits[0].labels)})
    assert small.wait().settings == before | {"data": "good.npz"}


def test_the_threshold_follows_the_size_unless_given_with_it(fields):
    fields.reset()
    fields.controls["size"].value = 8
    assert fields.wait().result.neuron.threshold == fields.controls["threshold"].value == 136
    fields.set(size=6, threshold=136)
    assert fields.wait().result.neuron.threshold == 136
    fields.reset()
    assert fields.wait().result.neuron == fields.study.neuron


def test_a_move_that_a_redraw_overtakes_is_still_shown():
    controls = Controls(vl.Neuron.params(), lambda name, value: controls.show({name: value}, {}))
    slider = Number(value=20)
    slider.observe(lambda change: change.new == 60 and not redrawn and redraw(), "value")
    controls.bind("threshold", slider)
    redrawn = []

    def redraw():
        redrawn.append(True)
        controls.show({"threshold": 34}, {})

    slider.value = 60
    assert redrawn and slider.value == 60


def test_a_move_straight_after_reset_counts(small):
    small.controls["threshold"].value = 60
    small.reset()
    small.controls["threshold"].value = 60
    assert small.wait().result.neuron.threshold == small.controls["threshold"].value == 60


def test_a_links_threshold_holds_when_its_colour_data_comes(digits, monkeypatch):
    first = vl.widgets.FieldExplorer(data="digits")
    first.data.read(colour(digits))
    assert first.wait().settings["threshold"] == 102
    monkeypatch.setenv("VOILA_REQUEST_URL", first.link())
    linked = vl.widgets.FieldExplorer(data="digits").wait()
    assert "colour.npz" in linked.error
    linked.data.read(colour(digits))
    assert (linked.wait().error, linked.settings) == ("", first.settings)


def test_automatic_counts_show_their_value(small):
    box = small.controls["train_count"]
    assert (box.value, box.placeholder) == (None, str(len(small.study.train)))
    box.value = 300
    assert len(small.wait().study.train) == 300


@pytest.mark.parametrize("most", [200, 5])
def test_the_volley_table_adds_up(fields, monkeypatch, most):
    monkeypatch.setattr(closeup, "MOST_ROWS", most)
    fields.set(t_wta=0.1)
    html, whole = fields.wait().closeup.rows.html, fields.volley_table()
    cells = [acting.words(row.replace("<td", "|<td")).split("|") for row in html.split("<tr")[2:]]
    *parts, total = [int(row[2]) for row in cells]
    assert sum(parts) == total == whole["total"].sum() == 400
    assert len(parts) == min(len(whole), most + 1) > 5
    sent = []
    fields.shell.download = lambda name, content: sent.append((name, pd.read_csv(io.BytesIO(content))))
    fields.download_volleys()
    assert (sent[0][0], sent[0][1]["total"].tolist()) == ("volleys-13-15.csv", whole["total"].tolist())


def test_a_row_shows_its_images_and_the_neuron_that_it_predicts(fields):
    fields.select(9, 11)
    table = fields.wait().shown.volleys
    assert fields.maps[1].grid.value == [[4, 5]]
    assert table.coverage == fields.result.at(9, 11).coverage
    predicted = table.counts.argmax(axis=1)
    row = np.flatnonzero(predicted != table.patterns.argmax(axis=1))[0]
    click(fields.closeup.rows, row=row)
    close = fields.wait().closeup
    assert close.rows.value == row
    assert close.images.value.count("<img") == min(closeup.MOST_IMAGES, table.counts[row].sum())
    assert f"Functions of {predicted[row]}" in acting.words(close.caption.value)


def test_every_class_and_colour_has_its_weights(small, digits, monkeypatch):
    images = np.stack([digits[0].images] * 3, -1)
    small.data.read({"many.npz": npz(x=images, y=np.arange(len(images)) % 14)})
    weights = small.wait().closeup.weights.value
    assert weights.count("<img") == 14
    assert "red On, red Off, green On, green Off, blue On, blue Off" in weights
    monkeypatch.setattr(closeup, "MOST_NEURONS", 12)
    small.post()
    assert "first 12 of 14" in small.wait().closeup.weights.value


def test_a_tuning_shows_its_measure_only_while_it_applies_and_is_never_lost():
    panel = vl.widgets.FieldExplorer(data="digits", threshold=100).wait()
    before = panel.result.heldout_accuracy.mean()
    panel.tune(trials=6)
    after, tuned = panel.wait().result.heldout_accuracy.mean(), panel.settings
    assert after > before
    assert f"from {before:.4f} to {after:.4f}" in panel.tunings.line.value
    assert f"mean {after:.4f}" in panel.maps[0].title.value
    assert not panel.shell.at_stake
    for spoil in panel.reset, lambda: panel.set(t_fall=33), lambda: panel.set(data="mnist-sample"):
        spoil()
        assert not panel.wait().tunings.line.value
        assert panel.shell.at_stake
        click(panel.tunings.rows, row=0)
        assert panel.wait().settings == tuned


def test_a_running_search_leaves_a_moved_slider_alone(monkeypatch):
    panel = vl.widgets.FieldExplorer(data="digits", threshold=100).wait()
    search, started, moved = tuner.search, threading.Event(), threading.Event()

    def held(survey, trials):
        for step in search(survey, 6):
            yield step
            started.set()
            moved.wait()

    monkeypatch.setattr(tuner, "search", held)
    panel.toggle_tuning()
    started.wait()
    panel.set(threshold=99)
    moved.set()
    panel.tuner.wait()
    assert panel.wait().settings["threshold"] == 99
    assert panel.state.tunings[0].after > panel.state.tunings[0].before


def test_the_first_releases_settings_and_link_open_whole(small, monkeypatch):
    saved = json.loads((SAVED / "v1-field-settings.json").read_text())["settings"]
    small.load_settings(SAVED / "v1-field-settings.json")
    monkeypatch.setenv("VOILA_REQUEST_URL", (SAVED / "v1-field-link.txt").read_text().strip())
    for panel in small, vl.widgets.FieldExplorer():
        assert panel.wait().error == ""
        assert {name: panel.settings[name] for name in saved} == saved


@pytest.mark.parametrize("response", ["ramp", "step", "biexponential"])
def test_the_response_menu(small, response):
    before = small.table()
    small.controls["response"].value = response
    assert not small.wait().table().equals(before)
    assert small.controls["t_fall"].disabled == (response != "biexponential")
    assert remade(small)
    small.load_settings(SAVED / "v1-field-settings.json")
    assert small.wait().settings["response"] == "triangle"


def test_anything_but_a_study_is_refused():
    with pytest.raises(vl.InputError, match="study is of type str"):
        vl.widgets.FieldExplorer("digits")
