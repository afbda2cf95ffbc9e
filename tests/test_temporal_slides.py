"""The small examples and the published tables of the slides."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import volleylab as vl
from volleylab.temporal import Volleys, encode, merge, weight_function

_, X = None, np.inf
UNIT = vl.Neuron(t_max=8, w_max=8, slope=1, dilate=1)


def test_values_and_times_are_two_views():
    volley = Volleys.from_values([3, _, 2, 8], UNIT)
    assert_array_equal(volley.times, [[5, X, 6, 0]])
    assert_array_equal(volley.values(UNIT), [[3, np.nan, 2, 8]])
    assert repr(volley) == "<5, -, 6, 0>"


def test_value_zero_is_a_late_spike_and_not_silence():
    assert_array_equal(Volleys.from_values([8, 0, _]).normalised().times, [[0, 24, X]])


def test_merging_keeps_global_time():
    merged = merge(Volleys.from_times([9, _, _, 12]), Volleys.from_times([_, 10, _, 11]))
    assert_array_equal(merged.normalised(UNIT).times, [[0, X, X, 3, X, 1, X, 2]])
    assert merged.origins == [9]
    # With t_rise 18, one spike at 0 reaches 1 at time 18 / w + (w - 1) / w.
    weights = np.zeros((4, 8))
    weights[2:, 0] = 17 / 8, 17 / 10
    column = vl.Column(weights, UNIT.replace(t_rise=18, threshold=1))
    assert_allclose(column(merged.normalised(UNIT)).times, [[X, X, 9, 11]], rtol=1e-6)
    assert_allclose(column(merged).times, [[X, X, 18, 20]], rtol=1e-6)


def test_normalising_drops_late_spikes_and_leaves_silence():
    volleys = Volleys.from_times([[2, 10, 10.5], [_, _, _], [1, _, 3]])
    assert_array_equal(volleys.normalised(UNIT).times, [[0, 8, X], [X, X, X], [0, X, 2]])


@pytest.mark.parametrize(("silent", "weights"), [("skip", [8, 2, 6, 4]), ("zero", [8, 4 / 3, 4, 4])])
def test_training_example(silent, weights):
    volleys = Volleys.from_values([[8, 3, _, 5], [8, _, 5, 3], [8, 1, 7, 4]], UNIT)
    assert_allclose(vl.Column.fit(volleys, [0, 0, 0], UNIT, silent).weights, [weights], rtol=1e-6)


def test_matching_volley_aligns_all_peaks():
    neuron, weights = vl.Neuron(slope=1), [8, 2, 6, 4]
    times = np.linspace(0, 80, 801)
    parts = vl.Column(weights, neuron).contributions(Volleys.from_values(weights), times)[0]
    assert_allclose(times[parts.argmax(axis=1)], neuron.t_rise + neuron.t_max - neuron.gamma)
    assert_allclose(parts.max(axis=1), weights)


def test_same_pattern_fires_first_and_a_dissimilar_one_never():
    column = vl.Column([8, 2, 6, 4], UNIT.replace(t_rise=4, t_fall=8, threshold=17))
    same, similar, unlike = column(
        Volleys.from_values([[8, 2, 6, 4], [8, 1, 5, 4], [1, 8, 2, 8]], UNIT)
    ).times
    assert same < similar < unlike == X


def test_height_jumps_at_weight_zero():
    assert weight_function(0, 6.2) == 0
    assert weight_function(1e-6, 6.2) == pytest.approx(4 * 0.31, rel=1e-4)


@pytest.mark.parametrize(
    ("window", "k", "left"),
    [(0.04, None, [1, 1.04, X, X]), (0.04, 1, [X] * 4), (0.03, 1, [1, X, X, X]), (1, 3, [1, 1.04, 2, X])],
)
def test_wta_keeps_the_edge_and_is_not_top_k(window, k, left):
    assert_allclose(vl.WTA(window, k)(Volleys.from_times([1, 1.04, 2, _])).times, [left])


def test_onoff_and_direct_coding():
    assert_allclose(
        encode([[0, 127, 128, 255]]).values() * 255 / 8,
        [np.array([_, 255, _, 128, 128, _, 255, _], float)],
        1e-6,
    )
    assert_allclose(encode([[0, 255]], vl.temporal.Coding("direct")).times, [[24, 0]])


def test_a_4x4_column_has_16_spikes_and_320_synapses(sample):
    field = vl.FieldStudy.split(sample[0][:400]).field(13, 15)
    assert field.column.weights.size == 320
    assert set(field.volleys.counts) == {16}


def test_the_table_names_patterns_as_the_slides_do():
    volleys = Volleys.from_times([[0, _, _]] * 3 + [[0, 0, _]] * 2 + [[_, _, _]])
    table = vl.analyze(volleys, list("aabbbc"))
    frame = table.to_frame()
    assert frame.index.tolist() == ["001", "011", "000"]
    assert frame.loc["001"].tolist() == [2, 1, 0, 1, 3, 2, "a"]
    assert table.members(1).tolist() == [3, 4]
    assert (table.accuracy, table.single_accuracy, table.coverage) == (5 / 6, 2 / 3, 0.5)


def test_published_figures(mnist):
    found = vl.studies.reproduce(*mnist)
    ours = dict(zip(found.figures.figure, found.figures.ours, strict=True))
    assert ours["accuracy table, mean absolute difference"] <= 0.004
    assert ours["single_accuracy table, mean absolute difference"] <= 0.02
    assert ours["coverage table, mean absolute difference"] <= 0.004
    assert ours["two layers, accuracy of answers"] >= 0.95
    assert ours["two layers, coverage"] >= 0.5
    assert found.sizes.field[0] == "<13,15>"
    assert found.sizes.heldout_accuracy.is_monotonic_increasing
    differing = found.figures.figure[
        abs(found.figures.ours - found.figures.published) > found.figures.tolerance
    ]
    assert str(found).split("figures differ")[1].split("\n  ")[1:] == differing.tolist()
    assert found.bits["all"].iloc[0] < found.bits["all"].iloc[-1] - 0.05
