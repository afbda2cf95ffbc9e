"""The network panel, worked through its controls with no browser."""

import io

import acting
import numpy as np
import pandas as pd
import pytest
from acting import move, remade, words

import volleylab as vl
from volleylab.datasets import Schema, sketch
from volleylab.widgets.network import wiring

SEVEN = [[25, 20, 75, 20, 45, 85]]
ZERO = [[50, 10, 33, 20, 28, 50, 33, 80, 50, 90, 67, 80, 72, 50, 67, 20, 50, 10]]
SMALL = [(4, 3, 1, 1), (32, 3, 2, 1), (40, 2, 2, 0, 2)]


@pytest.fixture(scope="module")
def voter(digits):
    return vl.eedn.fit(digits[0], SMALL, epochs=3)


@pytest.fixture
def panel(voter):
    panel = vl.widgets.NetworkExplorer(voter=voter, data="digits", drawing=ZERO).wait()
    assert panel.error == ""
    yield panel
    panel.close()


def test_a_sketch_is_prepared_as_mnist_is():
    schema = Schema((28, 28, 1), (0, 1))
    image = schema.pixels(sketch(SEVEN, schema))[0, ..., 0]
    assert np.ptp(np.argwhere(image > 64), axis=0).max() + 1 in (20, 21)
    assert np.average(np.argwhere(image), 0, image[image > 0]) == pytest.approx([14, 14], abs=0.2)
    moved = schema.pixels(sketch([[4 * value + 64 for value in SEVEN[0]]], schema))[0, ..., 0]
    np.testing.assert_array_equal(moved, image)
    for bad in "7", [[1, 2, 3]], [[]], [[0, float("nan")]], [[0, 0] * 5000]:
        with pytest.raises(vl.InputError):
            sketch(bad, schema)


def test_a_drawing_is_answered_by_both_models(panel, voter):
    assert panel.shown.trace.class_times.argmin() == 0
    assert list(acting.bars(panel.votes).values()) == voter.votes(sketch(ZERO, voter.schema))[0].tolist()
    assert remade(panel)
    assert panel.export("png").startswith(b"\x89PNG")


def test_a_blank_pad_gets_no_answer_from_either(panel):
    panel.clear()
    assert "Draw a digit" in panel.wait().answer.value
    assert not acting.bars(panel.votes) and "nothing to vote on" in panel.votes.value
    assert "race" not in set(panel.table().part) and remade(panel)
    assert panel.export("pdf").startswith(b"%PDF")


def test_picking_a_field_trains_the_second_layer_again(panel):
    panel.set(model="your two layers", fields=[[3, 3]])
    panel.wait().toggle(1, 5)
    panel.next_example()
    assert panel.wait().shown.network.design.units[0].corners == ((3, 3), (1, 5))
    assert remade(panel)
    panel.set(example=358)
    panel.next_example()
    assert panel.wait().settings["example"] == 0
    panel.toggle(3, 3)
    panel.wait().toggle(1, 5)
    assert "at least one field" in panel.wait().error and panel.settings["fields"] == [[1, 5]]


def test_picked_fields_outlast_a_visit_to_other_data(voter, tmp_path):
    panel = vl.widgets.NetworkExplorer(voter=voter, data="mnist-sample", model="your two layers").wait()
    panel.toggle(5, 13)
    picked, scores = panel.wait().settings["fields"], panel.shown.scores
    panel.set(data="digits")
    panel.wait().toggle(1, 1)
    small = panel.wait().settings["fields"]
    assert len(picked) == len(small) == 10 and np.max(small) <= 5
    (tmp_path / "saved.json").write_bytes(panel.export("json"))
    panel.set(data="mnist-sample")
    assert (panel.wait().settings["fields"], panel.shown.scores) == (picked, scores)
    panel.set(data="digits")
    assert panel.wait().settings["fields"] == small

    reloaded = vl.widgets.NetworkExplorer(voter=voter, data="digits", model="your two layers")
    reloaded.load_settings(tmp_path / "saved.json")
    reloaded.set(data="mnist-sample")
    assert reloaded.wait().settings["fields"] == picked


def test_the_headline_and_the_marker_follow_the_coverage(panel, digits):
    panel.set(coverage=0.9)
    network, headline = panel.wait().shown.network, words(panel.headline.value)
    scores = network.measure(digits[1])
    assert headline.startswith(
        f"Network: ready-made{scores.accuracy:.3f}accuracy{scores.coverage:.3f}coverage"
    )
    assert "359 test examples of digits" in headline and "coverage 0.9 on 216 validation examples" in headline
    marker = panel.curves.traces[-1]
    assert (marker["x"], marker["y"]) == ([scores.coverage], [scores.answered_accuracy])
    assert network.measure(wiring.parts(panel.state.data)[1]).coverage == pytest.approx(0.9, abs=1 / 216)


def test_test_examples_have_no_say_in_the_window(voter, digits):
    train, test = digits
    first, second = (
        vl.widgets.NetworkExplorer(None, voter, (train, part)) for part in (test[:99], test[99:])
    )
    assert first.wait().shown.network.window == second.wait().shown.network.window > 0


def test_a_saved_model_keeps_its_window(panel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vl.save(panel.shown.network.with_window(1000), "shy.volley")
    panel.open_model("shy.volley")
    assert "No answer" in panel.wait().answer.value and "shy.volley" in panel.headline.value
    assert panel.shown.network.window == 1000 and remade(panel)
    assert panel.export("svg").startswith(b"<?xml")


def test_a_model_with_no_data_of_its_kind_still_reads_drawings(panel, digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wide = vl.Dataset(np.pad(digits[0].images, ((0, 0), (0, 0), (1, 1))), digits[0].labels)
    vl.save(vl.temporal.fit(wide, vl.temporal.TwoLayer().design([(1, 3), (4, 4)])), "wide.volley")
    panel.open_model("wide.volley")
    panel.set(coverage=0.5)
    assert "no scores here" in panel.wait().headline.value and panel.shown.trace and remade(panel)
    panel.next_example()
    assert panel.wait().error and panel.settings["drawing"] == ZERO


def test_an_opened_eedn_model_is_named_and_can_be_put_back(panel, tmp_path):
    vl.save(vl.eedn.Network.random(SMALL, (8, 8, 1)), tmp_path / "raw.volley")
    panel.open_model(tmp_path / "raw.volley")
    assert "raw.volley" in panel.wait().votes.value
    assert panel.shown.ballot.scores.accuracy < 0.3
    panel.controls["voter"].value = "ready-made"
    assert "ready-made" in panel.wait().votes.value and panel.shown.ballot.scores.accuracy > 0.9


def test_the_exports_have_whole_classes_and_both_curves(panel):
    table = pd.read_csv(io.BytesIO(panel.export("csv")), dtype=str)
    assert table["class"].dropna().tolist() == list("0123456789")
    names = ["ready-made", "your two layers"]
    assert table.part.unique().tolist() == ["race", "chosen window", *(f"curve of {name}" for name in names)]
    legend = panel.figure().axes[-1].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == names


def test_a_refused_upload_right_after_a_good_one_holds_nothing_up(panel):
    with panel.controls.lock:  # Both then wait together.
        panel.data.read({"rows.csv": acting.TABLE})
        acting.upload_rubbish(panel, None)
    assert "rubbish.npz" in panel.wait().error and panel.state.data.name == "rows.csv"


def click_a_field(panel, rng):
    panel.toggle(rng.randint(1, 5), rng.randint(1, 5))


def clear(panel, rng):
    panel.clear()


def next_example(panel, rng):
    panel.next_example()


@pytest.mark.parametrize("seed", range(3))
def test_random_actions(seed, voter, digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_bytes(acting.TABLE)
    narrow = acting.npz(images=digits[0].images[:400, :, 1:7], labels=digits[0].labels[:400])
    (tmp_path / "narrow.npz").write_bytes(narrow)
    vl.save(vl.temporal.fit(digits[0], vl.temporal.TwoLayer().design([(1, 3), (4, 4)])), "two.volley")

    def upload(panel, rng):
        panel.data.read(rng.choice(["rows.csv", "narrow.npz"]))

    def open_model(panel, rng):
        panel.open_model(rng.choice(["two.volley", "rows.csv"]))

    actions = [
        *(click_a_field, click_a_field, clear, next_example, upload, open_model),
        move("drawing", ZERO, SEVEN, [[1]]),
        move("model", "ready-made", "your two layers"),
        move("voter", "ready-made", "your model"),
        move("coverage", None, 0.8),
        move("data", "digits"),
    ]
    acting.play(lambda: vl.widgets.NetworkExplorer(voter=voter, data="digits"), actions, seed).close()
