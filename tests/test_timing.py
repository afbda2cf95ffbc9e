"""Training on spikes, early answers, and the reports on timing and cost."""

import dataclasses
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier

import volleylab as vl
from volleylab import temporal
from volleylab.cli import main
from volleylab.datasets.distort import bend
from volleylab.datasets.generated import GENERATED, yin_yang
from volleylab.temporal import (
    WTA,
    Design,
    Excite,
    Outline,
    Pool,
    SpikeTimes,
    Upright,
    Volleys,
    fit,
    reference,
)


@pytest.fixture(scope="module")
def patterns():
    train, test = vl.datasets.load("spike-patterns")
    return train[:2000], test[:300]


def sweeps(count, seed, side=20):
    """A bar crosses a camera in one of four directions. The same pixels fire for opposite ones."""
    rng, recordings = np.random.default_rng(seed), []
    for label in np.arange(count) % 4:
        y, x = np.nonzero(rng.random((side, side)) < 0.5)
        t = 5000 * [x, side - x, y, side - y][label] + rng.integers(0, 2000, len(x)) + 10**12
        recordings.append(np.rec.fromarrays([x, y, t], names="x,y,t"))
    return vl.Dataset(recordings, np.arange(count) % 4)


@pytest.mark.parametrize("name", GENERATED)
def test_only_timing_tells_the_generated_classes_apart(name):
    times, labels, test_times, test_labels = GENERATED[name]()
    assert np.isfinite(times).all() and (len(times), len(test_times)) == (5000, 1000)
    assert RidgeClassifier().fit(times, labels).score(test_times, test_labels) < 0.7
    train, test = vl.datasets.load(name)
    timing = fit(train).timing(test)
    assert timing.accuracy > {"yin-yang": 0.975, "spike-patterns": 0.99}[name]
    assert timing.flattened_accuracy == pytest.approx(1 / len(set(labels)), abs=0.04)


def test_the_yin_yang_figure_has_its_dots_and_its_symmetry():
    times, labels, *_ = yin_yang()
    points = times[:, 0] / 20 - 0.5 + 1j * (times[:, 1] / 20 - 0.5)
    assert_array_equal(labels == "dot", np.minimum(abs(points - 0.25), abs(points + 0.25)) < 0.1)
    assert (
        abs(points).max() <= 0.5
        and abs(points[labels == "yin"].mean() + points[labels == "yang"].mean()) < 0.02
    )


def test_the_race_of_prototypes_finds_the_nearest_pattern():
    rng = np.random.default_rng(0)
    known, labels = rng.uniform(0, 20, (6, 8)), np.arange(6) % 2
    unit = temporal.preset("quick", vl.Dataset(known, labels, layout="spikes")).units[0].replace(neurons=3)
    (column,) = temporal.learn(unit, [(Volleys.from_times(known), labels)], [0, 1])
    assert_allclose(np.linalg.norm(column.weights, axis=1), 8, rtol=1e-5)
    near = Volleys.from_times(known + 500 + rng.normal(0, 0.3, known.shape))
    assert column(near).times.argmin(axis=1).tolist() == [0, 3, 1, 4, 2, 5]


@pytest.mark.parametrize(("unit", "origin"), [(1e-3, 0), (1e6, 1.7e12)])
def test_the_unit_and_origin_of_time_change_nothing(patterns, unit, origin):
    train, test = (vl.Dataset(part.images * unit + origin, part.labels, layout="spikes") for part in patterns)
    network = fit(train, epochs=2)
    assert_allclose(network.class_times(test), fit(patterns[0], epochs=2).class_times(patterns[1]), atol=0.05)
    assert network.timing(train).dropped_spikes == 0


def test_late_spikes_are_counted_and_reported(patterns):
    train, test = patterns
    network, times = fit(train, epochs=2), test.images.reshape(len(test), -1).copy()
    times[:7, 3] = 60
    with pytest.warns(UserWarning, match="7 of 6,000 spikes"):
        timing = network.timing(vl.Dataset(times, test.labels, layout="spikes"))
    assert timing.dropped_spikes == 7 and "7 spikes" in str(timing)
    with pytest.warns(UserWarning, match="come over 5 after"):
        fit(train, network.design.replace(coding=SpikeTimes(5)), epochs=1)


def test_one_long_example_does_not_squeeze_the_others():
    times, labels, test_times, test_labels = yin_yang()
    times[0] *= 1000
    with pytest.warns(UserWarning, match="3 of 20,000 spikes"):
        network = fit(vl.Dataset(times, labels, layout="spikes"))
    assert network.score(vl.Dataset(test_times, test_labels, layout="spikes")) > 0.975


def test_silent_lines_and_silent_examples_are_learned_around(patterns):
    rng = np.random.default_rng(0)
    train, test = (np.where(rng.random(part.images.shape) < 0.05, np.nan, part.images) for part in patterns)
    train[::50] = test[0] = np.nan
    network = fit(vl.Dataset(train, patterns[0].labels, layout="spikes"))
    data = vl.Dataset(test, patterns[1].labels, layout="spikes")
    assert network.classify(data)[0] == -1 and network.score(data) > 0.95
    assert np.isfinite(network.cost(data).latency) and network.trace(data[0]).latency == np.inf


@pytest.mark.parametrize("side", [20, 64])
def test_a_camera_network_reads_the_direction_of_motion(side):
    assert fit(sweeps(120, 0, side), epochs=20).score(sweeps(40, 1, side)) > 0.9


@pytest.mark.parametrize("name", ["spike-patterns", "mnist-sample"])
def test_early_answers_do_not_depend_on_later_spikes(name):
    train, test = vl.datasets.load(name)
    network, test = fit(train[:2000], "early", epochs=4), test[:200]
    timing = network.timing(test)
    assert timing.arrived_share < 0.5 and timing.accuracy > 0.9

    inputs, answered = network.tap(test, len(network.units) - 2).maps, network.class_times(test).min(axis=1)
    arrived = inputs <= answered[:, None, None, None]
    shares = arrived.sum((1, 2, 3)) / np.isfinite(inputs).sum((1, 2, 3))
    assert timing.arrived_share == pytest.approx(shares.mean(), abs=1e-3)
    assert network.trace(test[0]).arrived_share == pytest.approx(shares[0], abs=2e-3)
    without = network.units[-1](Volleys.from_times(np.where(arrived, inputs, np.inf)))
    assert_allclose(without.origins, answered, atol=1e-3)

    flat = network.units[-1](Volleys.from_times(np.where(np.isfinite(inputs), 0, np.inf))).times
    classes = flat.argmin(axis=1) // network.design.units[-1].neurons
    assert timing.flattened_accuracy == pytest.approx(np.mean(classes == test.labels), abs=0.01)

    curve = network.arrival_curve(test, points=10)
    assert curve.iloc[0].tolist() == [0, 0, 0] and curve.iloc[-1].tolist() == [
        1,
        timing.accuracy,
        timing.accuracy,
    ]
    assert curve["answered_rightly"][5] == np.mean((network.predict(test) == test.labels) & (shares <= 0.5))
    assert (curve["accuracy"] >= curve["answered_rightly"]).all()
    assert len(vl.plot.accuracy_against_arrival(curve, vl.plot.style.figure().subplots()).lines) == 2


def test_what_cannot_work_is_refused(patterns):
    series = vl.Dataset(np.arange(80.0).reshape(4, 20) % 7, [0, 1, 0, 1], layout="series")
    design = temporal.preset("quick", patterns[0])
    with pytest.raises(vl.InputError, match="cannot take series"):
        fit(series, "early")
    with pytest.raises(vl.InputError, match="Steps cannot match"):
        temporal.preset("quick", patterns[0], "step")
    with pytest.raises(vl.InputError, match="row of lines"):
        fit(patterns[0], design.replace(training=design.training.replace(distortion=1)))
    with pytest.raises(vl.InputError, match="Give reach=0"):
        fit(patterns[0], Design([Excite(rule=temporal.Early())]))


def test_the_outline_is_its_plain_statement():
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 6, 2), np.uint8)
    grey = np.pad(pixels / 255, ((0, 0), (0, 1), (0, 1), (0, 0)), "edge")
    down, across = np.diff(grey, axis=1), np.diff(grey, axis=2)
    slope = (across[:, 1:] + across[:, :-1] + 1j * (down[:, :, 1:] + down[:, :, :-1]))[..., None] / 2
    off = np.abs(np.angle(slope / np.exp(2j * np.pi * np.arange(8) / 8))) / (np.pi / 4)
    parts = (np.abs(slope) * (1 - off)).clip(0, 1).reshape(3, 5, 6, 16)
    assert_allclose(
        Outline()(pixels, 24).maps, np.where(parts > 0.08, 24 * (1 - parts**0.5), np.inf), atol=1e-3
    )


def test_upright_undoes_a_shift_and_a_slant(sample):
    pixels = sample[0].images[:50].reshape(50, 28, 28, 1)
    leaning = np.stack([np.roll(pixels[:, row], (row - 14) // 4 + 1, axis=1) for row in range(28)], axis=1)
    upright = Upright().fit(pixels)
    apart = np.abs(upright.images(leaning) - upright.images(pixels).astype(int)).mean()
    assert apart < 0.3 * np.abs(leaning - pixels.astype(int)).mean()
    assert not upright.images(0 * pixels).any()
    assert_array_equal(bend(pixels, 0, np.random.default_rng(0)), pixels)


def test_images_stand_upright_only_if_slant_is_not_the_class(sample):
    rng, labels, bars = np.random.default_rng(0), np.arange(80) % 2, np.zeros((80, 20, 20), np.uint8)
    for bar, label in zip(bars, labels, strict=True):
        rows = np.arange(rng.integers(2, 6), rng.integers(14, 18))
        bar[rows, 10 + (2 * label - 1) * (rows - 10) // 2] = 255
    assert temporal.preset("best", vl.Dataset(bars, labels)).coding == Outline()
    assert temporal.preset("best", sample[0]).coding.coding == Outline()


def test_a_temporal_cost_is_what_a_plain_count_gives(digits):
    hidden = Excite(rule="winner", size=4, stride=2, neurons=5, reach=0.2)
    design = Design([hidden, WTA(0.2), Pool(2, 1), Excite(rule="reward", reach=0.02)])
    network, counts = fit(digits[0][:200], design, epochs=1), []
    for number in range(8):
        trace = network.trace(digits[1][number])
        answered, events = trace.class_times.min(), 0
        for unit in 0, 3:
            for field, weights in enumerate(network.units[unit].column.bank):
                times = trace.received(unit, field).times[0]
                events += np.count_nonzero(
                    weights[:, (reference.normalise(times, 24)[0] < np.inf) & (times <= answered)]
                )
        coded, fired, kept, _, last = (np.isfinite(stage.times).sum() for stage in trace.stages)
        counts.append([coded, fired + last, kept + last, events, answered - trace.stages[0].times.min()])
        assert trace.latency == pytest.approx(counts[-1][-1], abs=1e-4)
    assert_allclose(dataclasses.astuple(network.cost(digits[1][:8])), np.mean(counts, axis=0), rtol=1e-5)


def test_an_eedn_cost_is_what_a_plain_count_gives():
    network = vl.eedn.Network.random([(8, 3), (20, 2, 2, 0, 2)], shape=(8, 8, 1))
    images = np.random.default_rng(0).integers(256, size=(5, 8, 8), dtype=np.uint8)
    (given, fired), layer, events = network.spikes(images), network.layers[0], 0
    for feature, channel, row, column in np.argwhere(layer.weights):
        events += given[:, row::2, column::2, layer.permutation[feature // 10 * 4 + channel]].sum(dtype=int)
    expected = given.sum() / 5, fired.sum() / 5, fired.sum() / 5, events / 5, 1
    assert_allclose(dataclasses.astuple(network.cost(images)), expected)


@pytest.mark.parametrize(
    ("name", "preset"), [("yin-yang", "quick"), ("mnist-sample", "early"), ("mnist-sample", "best")]
)
def test_the_command_reports_timing_and_saves_a_model_that_agrees(name, preset, tmp_path, capsys):
    out = tmp_path / "model.volley"
    assert (
        main([*f"train temporal --data {name} --preset {preset} --epochs 1 --json --out".split(), str(out)])
        == 0
    )
    report, timing = json.loads(capsys.readouterr().out), vl.load(out).timing(vl.datasets.load(name)[1])
    assert report["test_accuracy"] == timing.accuracy > 0.85
    assert (report["flattened_accuracy"], report["arrived_share"]) == (
        timing.flattened_accuracy,
        timing.arrived_share,
    )
    assert report["cost"]["synaptic_events"] > 0


def test_spikes_work_in_estimators_streams_and_tuning(patterns):
    train, test = patterns
    times, test_times = train.images.reshape(-1, 20), test.images.reshape(-1, 20)
    assert (
        vl.TemporalClassifier(layout="spikes").fit(times, train.labels).score(test_times, test.labels) > 0.98
    )
    learner, answers = temporal.Online.start(train[:20], classes=range(10)).learn(train)
    assert np.mean(answers[-300:] == train.labels[-300:]) > 0.95 and learner.network.score(test) > 0.95
    tuning = vl.studies.tune(vl.studies.TemporalTask(train[:500], train[500:700]), trials=2)
    assert len(tuning.trials) == 2 and tuning.best.heldout_accuracy > 0.9
