"""Each temporal kernel against its slow twin, on seeded random cases."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from temporal_cases import RESPONSES, random_column, random_times, reference_measures

import volleylab as vl
from volleylab.datasets.distort import affine, warp
from volleylab.studies.field import MEASURES
from volleylab.temporal import Batch, Excite, Layer, Pool, Setup, Training, Volleys, reference


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("seed", range(12))
def test_inhibiting_while_firing_changes_nothing(seed, response):
    rng = np.random.default_rng(seed)
    column = random_column(rng, rng.choice([2, 33, 48, 70, 130]), 12, response)
    times = random_times(rng, 150, 12)
    wta = vl.WTA(rng.choice([0, 0.1, 3]), rng.choice([None, 1, 3]))
    volleys = Volleys.from_times(times)
    fired = column(volleys)
    assert_allclose(
        fired.times[0, -3:], reference.column(column.weights[-3:], times[0], column.neuron), atol=2e-3
    )
    fused = Layer(Excite(), column).inhibited(volleys, wta)
    assert_array_equal(fused.times, wta(fired).times)
    if wta.window:
        assert_array_equal(fused.times, [reference.inhibit(row, wta.window, wta.k) for row in fired.times])


def test_the_first_of_two_crossings_is_found():
    column = vl.Column([[1, 8]], vl.Neuron(t_rise=4, t_fall=1, slope=0, threshold=4.2))
    volley = Volleys.from_times([0, 0])
    assert column.crossings(volley)[0] == pytest.approx(4.2 / (1 + 4 / 25))
    assert column.potentials(volley, 10)[0, 0] < 4.2


def test_a_peak_that_just_touches_the_threshold_fires():
    for weight in np.arange(1, 8.1, 0.25):
        column = vl.Column([[weight]], vl.Neuron(slope=1, threshold=weight))
        assert column.crossings(Volleys.from_times([5]))[0] == pytest.approx(9.2 + 3 * (weight - 1), rel=1e-5)


def test_equal_neurons_tie_exactly():
    rng = np.random.default_rng(0)
    weights = rng.uniform(0, 8, (40, 20))
    weights[[17, 39]] = weights[0]
    fired = vl.Column(weights, vl.Neuron(threshold=12))(
        Volleys.from_times(random_times(rng, 200, 20, 12))
    ).times
    assert np.isfinite(fired[:, 0]).any()
    assert (fired[:, [17, 39]] == fired[:, :1]).all()


@pytest.mark.parametrize(
    ("size", "stride", "dilation"), [(2, 1, 1), ((1, 3), (2, 1), 1), ((2, 3), 2, 2), (2, (1, 4), (3, 1))]
)
@pytest.mark.parametrize("width", [1, 3, 40])
def test_a_layer_merges_each_field(size, stride, dilation, width):
    rng = np.random.default_rng(width)
    maps = random_times(rng, 3 * 4 * 7, width).reshape(3, 4, 7, width)
    sides, (down, across), gaps = (np.broadcast_to(pair, 2) for pair in (size, stride, dilation))
    windows = np.lib.stride_tricks.sliding_window_view(maps, (sides - 1) * gaps + 1, axis=(1, 2))
    patches = np.moveaxis(windows[:, ::down, ::across, :, :: gaps[0], :: gaps[1]], 3, -1)
    column = vl.Column(rng.uniform(0, 8, (2, sides.prod() * width)), vl.Neuron(threshold=width))
    fired = Layer(Excite(size=size, stride=stride, dilation=dilation), column)(Volleys.from_times(maps))
    assert fired.grid == patches.shape[1:3] and len(fired.lines)
    expected = [
        reference.column(column.weights, patch, column.neuron) for patch in patches.reshape(len(fired), -1)
    ]
    assert_allclose(fired.times, expected, atol=1e-3)


@pytest.mark.parametrize("width", [1, 3, 40])
def test_a_pool_keeps_first_spikes_up_to_the_edge(width):
    maps = random_times(np.random.default_rng(width), 5 * 7, width).reshape(5, 1, 7, width)
    expected = np.stack([maps[:, :, start : start + 3].min(axis=2) for start in (0, 3, 4)], axis=2)
    assert_allclose(Pool(3, 3)(Volleys.from_times(maps)).maps, expected, atol=1e-5)


@pytest.mark.parametrize("silent", ["zero", "skip"])
def test_class_means(silent):
    rng = np.random.default_rng(3)
    times, labels = random_times(rng, 60, 7), rng.integers(0, 4, 60).tolist()
    column = vl.Column.fit(Volleys.from_times(times), labels, silent=silent)
    assert_allclose(column.weights, reference.class_means(times, labels, vl.Neuron(), silent), atol=1e-5)


@pytest.mark.parametrize(("lines", "count"), [(1, 9), (3, 12), (4, 300), (62, 300), (64, 300), (130, 301)])
def test_analyzer(lines, count):
    rng = np.random.default_rng(lines)
    times = np.where(rng.random((count, lines)) < 1 / (lines + 1), 0, np.inf)
    labels = rng.integers(0, min(lines + 1, 62), count).tolist()
    table = vl.analyze(Volleys.from_times(times), labels)
    assert_allclose([getattr(table, name) for name in MEASURES], reference_measures(times, labels))
    assert_array_equal(table.patterns[table.rows], np.isfinite(times))


def test_no_measure_depends_on_the_order_of_the_examples():
    rng, labels = np.random.default_rng(0), np.arange(2000) % 10
    winners = np.where(rng.random(2000) < 0.7, labels, rng.integers(0, 10, 2000))
    volleys, order = Volleys.from_times(np.where(np.eye(10)[winners], 0, np.inf)), rng.permutation(2000)
    tables = vl.analyze(volleys, labels), vl.analyze(volleys[order], labels[order])
    assert len({tuple(getattr(table, name) for name in MEASURES) for table in tables}) == 1
    assert tables[0].heldout_accuracy == tables[0].answered_accuracy == np.mean(winners == labels)


def test_held_out_measures_are_at_chance_on_random_labels():
    rng = np.random.default_rng(0)
    volleys = Volleys.from_times(np.where(np.eye(200)[rng.integers(0, 200, 1000)], 0, np.inf))
    tables = [vl.analyze(volleys, rng.integers(0, 10, 1000)) for _ in range(40)]
    assert np.mean([table.single_accuracy for table in tables]) > 0.3
    assert np.mean([table.answered_accuracy for table in tables]) == pytest.approx(0.1, abs=0.006)


@pytest.mark.parametrize(("shape", "classes", "size", "stride"), [((5, 7), 3, 2, 3), ((3, 3, 3), 70, 2, 1)])
def test_field_study(shape, classes, size, stride):
    rng = np.random.default_rng(1)
    images = rng.choice([0, 0, 0, 90, 200, 255], (2 * classes + 24, *shape)).astype(np.uint8)
    data = vl.Dataset(images, np.arange(len(images)) % classes)
    study = vl.FieldStudy.split(data, 2 * classes, 24, size=size, stride=stride)
    neuron = study.neuron.replace(t_max=20)
    result = study.run(neuron, 0.21)
    for row, column in study.corners[[0, -1]]:
        times = [reference.onoff(image[row - 1 :, column - 1 :][:size, :size], 20) for image in images]
        weights = reference.class_means(np.array(times[:-24]), data.labels[:-24], neuron, "zero")
        outputs = [
            reference.inhibit(reference.column(weights, volley, neuron), 0.21) for volley in times[-24:]
        ]
        assert_allclose(result.at(row, column), reference_measures(outputs, data.labels[-24:].tolist()))


@pytest.mark.parametrize("copies", [1, 2])
def test_reward_rule(copies):
    rng = np.random.default_rng(0)
    times, targets = rng.uniform(0, 20, (40, 6)), rng.integers(0, 3, 40, dtype=np.int32)
    volleys = Volleys.from_times(times)
    unit, batch = Excite(rule="reward", neurons=copies, reach=0.5), Batch(volleys, targets, 0.3)
    reward = unit.learning.start(Setup(unit, 1, 3, Training(margin=0.013), batch, rng))
    weights, neuron = reward.column.weights.astype(float), reward.column.neuron
    for volley, target in zip(times - times.min(axis=1, keepdims=True), targets, strict=True):
        crossings = np.array([reference.crossing(row, volley, neuron) for row in weights])
        own = np.arange(len(weights)) // copies == target
        right, rival = (np.flatnonzero(side)[crossings[side].argmin()] for side in (own, ~own))
        if crossings[rival] <= crossings[right] * 1.013:
            steps = 0.3 * np.maximum(0, 1 - volley / crossings.min())
            weights[right] += steps
            weights[rival] -= steps * (crossings[rival] < np.inf)
            weights = weights.clip(0, 8)
    reward.learn(batch)
    assert weights.std() > 0.1
    assert_allclose(reward.column.weights, weights, atol=1e-3)


def test_warp():
    from scipy.ndimage import map_coordinates

    rng = np.random.default_rng(0)
    pixels, maps = (
        rng.integers(0, 256, (1, 6, 9, 2), np.uint8),
        np.eye(2, 3) + rng.uniform(-0.5, 0.5, (1, 2, 3)),
    )
    middle = np.array([2.5, 4])[:, None]
    places = maps[0, :, :2] @ (np.indices((6, 9)).reshape(2, -1) - middle) + maps[0, :, 2:] + middle
    out = warp(pixels, affine(maps, (6, 9)))
    expected = map_coordinates(pixels[0, :, :, 1].astype(float), places, order=1, mode="nearest")
    assert_allclose(out[0, :, :, 1].ravel(), expected, atol=0.501)


def test_a_run_of_equal_volleys_is_answered_like_each_alone():
    rng = np.random.default_rng(0)
    column = vl.Column(rng.uniform(0, 8, (20, 3)), vl.Neuron(threshold=4))
    rows = [[0, 1, 2], [0, 1, 2], [1, 2, 3], [1, 2.5, 3], [1, np.inf, 3], [np.inf, 1, 3], [np.inf, 1, 3]]
    alone = [column(Volleys.from_times(row)).times[0] for row in rows]
    assert_array_equal(column(Volleys.from_times(rows)).times, alone)
