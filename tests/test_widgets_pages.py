"""The field, neuron and network panels, worked through their controls with no browser."""

import numpy as np
import pandas as pd
import pytest

import volleylab as vl
from volleylab.datasets import Schema, named, sketch

SEVEN = [[25, 20, 75, 20, 45, 85]]
ZERO = [[50, 10, 33, 20, 28, 50, 33, 80, 50, 90, 67, 80, 72, 50, 67, 20, 50, 10]]
SIGNATURES = {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}


def remade(panel):
    """Whether the panel's script gives the panel's numbers."""
    assert panel.wait().error == ""
    names = {}
    exec(panel.export("py"), names)
    pd.testing.assert_frame_equal(names["table"], panel.table(), check_exact=True)
    return True


@pytest.fixture
def fields(sample):
    return vl.widgets.FieldExplorer(vl.FieldStudy(sample[0][:300], sample[0][300:700])).wait()


def test_field_maps_follow_the_sliders_and_reset(fields):
    fields.controls["t_rise"].value, fields.controls["t_wta"].value = 12, 0.1
    expected = fields.wait().study.run(vl.Neuron(t_rise=12), 0.1)
    for view, measure in zip(fields.maps, ("accuracy", "single_accuracy", "coverage"), strict=True):
        np.testing.assert_array_equal(view.values, getattr(expected, measure))
    assert remade(fields)
    fields.reset()
    assert fields.wait().result.neuron == vl.Neuron()


def test_field_views(fields):
    fields.set(view="heldout")
    np.testing.assert_array_equal(fields.wait().maps[0].values, fields.result.heldout_accuracy)
    fields.set(view="difference")
    gap = fields.result.coverage - vl.studies.published_tables()["coverage"]
    np.testing.assert_array_equal(fields.wait().maps[2].values, gap)
    fields.set(data="digits", train_count=None, score_count=None)
    assert "published tables are for MNIST" in fields.wait().notes.value


def test_a_field_and_a_row_can_be_picked(fields):
    fields.select(9, 11)
    close = fields.wait().closeup
    assert fields.maps[1].value == [[4, 5]]
    assert close.table.coverage == fields.result.at(9, 11).coverage
    close.rows.value = 2
    fields.wait()
    assert len(close.members) == close.table.counts[2].sum()
    assert close.images.value.count("<img") == min(20, len(close.members))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"threshold": 500}, "No neuron fires"),
        ({"t_wta": 50}, "tie"),
        ({"threshold": 2}, "Tfall has no effect"),
    ],
)
def test_the_field_page_says_why(fields, settings, reason):
    assert not fields.notes.value
    fields.set(**settings)
    assert reason in fields.wait().notes.value


def test_the_threshold_follows_the_size_unless_given(fields):
    fields.controls["size"].value = 8
    assert fields.wait().result.neuron.threshold == 34 * 4
    fields.set(size=6, threshold=136)
    assert fields.wait().result.neuron.threshold == 136
    assert remade(fields)


def test_tuning_leaves_the_sliders_on_a_better_setting():
    panel = vl.widgets.FieldExplorer(data="digits", threshold=100).wait()
    before = panel.result.heldout_accuracy.mean()
    panel.tune(trials=6)
    assert panel.wait().result.heldout_accuracy.mean() > before


def test_own_data_with_awkward_names(digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = np.array(["<b>odd</b>", "$\\even{$"])[digits[0].labels % 2]
    np.savez("it's.npz", x=digits[0].images, y=labels)
    for panel in vl.widgets.FieldExplorer(data="digits"), vl.widgets.NeuronExplorer(digits):
        panel.wait().data.read(tmp_path / "it's.npz")
        assert remade(panel)
    assert "<b>odd" not in panel.entrant.value and "&lt;b&gt;odd" in panel.entrant.value
    for kind, signature in SIGNATURES.items():
        assert panel.export(kind).startswith(signature)


def test_a_link_names_no_path(monkeypatch, tmp_path, digits):
    np.savez(tmp_path / "private.npz", x=digits[0].images, y=digits[0].labels)
    monkeypatch.setenv("VOILA_REQUEST_URL", f"http://localhost/x?data={tmp_path}/private.npz&t_rise=11")
    panel = vl.widgets.NeuronExplorer(digits).wait()
    assert "must be one of" in panel.error
    assert panel.settings["t_rise"] == 11


def test_a_missing_set_is_offered(monkeypatch):
    monkeypatch.setattr(named, "_find", lambda name: [])
    panel = vl.widgets.NeuronExplorer().wait()
    assert panel.settings["data"] == "mnist-sample"
    assert "Download MNIST" in panel.data.children[1].description


def test_the_slides_three_cases():
    panel, spikes = vl.widgets.NeuronExplorer(data="digits"), []
    for case in "dissimilar", "similar", "same":
        panel.show_case(case)
        spikes.append(panel.wait().spike)
    assert np.inf == spikes[0] > spikes[1] > spikes[2]
    total = next(trace for trace in panel.potential.traces if trace["name"] == "sum")
    assert (total["x"][total["y"].argmax()], total["y"].max()) == pytest.approx((9.2 + 24 - 3, 8 + 2 + 6 + 4))
    assert np.interp(panel.spike, total["x"], total["y"]) == pytest.approx(17, rel=1e-5)
    assert remade(panel)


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


@pytest.fixture
def drawing():
    voter = vl.eedn.Network.random("quick", (8, 8, 1))
    return vl.widgets.NetworkExplorer(voter=voter, data="digits", drawing=ZERO).wait()


def test_a_drawing_is_answered_by_both_models(drawing):
    assert drawing.trace.class_times.argmin() == 0
    votes = drawing.voter.opened.votes(sketch(ZERO, drawing.voter.opened.schema))[0]
    np.testing.assert_array_equal(drawing.voter.votes.chart.traces[0]["y"], votes)
    assert remade(drawing)
    assert drawing.export("png").startswith(SIGNATURES["png"])
    drawing.clear()
    assert "Draw a digit" in drawing.wait().answer.value


def test_picking_a_field_trains_the_second_layer_again(drawing):
    drawing.set(model="your two layers", fields=[[3, 3]])
    drawing.wait().wiring.toggle(1, 5)
    drawing.next_example()
    assert drawing.wait().network.design.units[0].corners == ((3, 3), (1, 5))
    assert remade(drawing)
    drawing.set(fields=[])
    assert "no field" in drawing.wait().error


def test_a_saved_model_keeps_its_window(drawing, tmp_path):
    vl.save(drawing.network.with_window(1000), tmp_path / "shy.volley")
    drawing.open_model(tmp_path / "shy.volley")
    assert "No answer" in drawing.wait().answer.value
    assert drawing.network.window == 1000
