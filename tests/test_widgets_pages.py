"""The network panel, worked through its controls with no browser."""

import numpy as np
import pandas as pd
import pytest

import volleylab as vl
from volleylab.datasets import Schema, sketch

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
