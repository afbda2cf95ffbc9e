"""Deep networks, their learning rules and their traces."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import volleylab as vl
from volleylab.temporal import WTA, Design, Excite, Pool, Training, TwoLayer, Volleys, fit, learn, reference

PLAIN = vl.Neuron(slope=1)
DEEP = Design(
    (
        Excite(rule="winner", size=3, neurons=20, shared=True),
        WTA(0.2),
        Pool(3, 2),
        WTA(3, k=15),
        Excite(rule="winner", size=2, neurons=24, gain=1.5, reach=0.2, neuron=PLAIN),
        WTA(0.5),
        Excite(neurons=2, reach=0.1, neuron=PLAIN),
    )
)


@pytest.fixture(scope="module")
def deep(digits):
    return fit(digits[0], DEEP)


@pytest.fixture(scope="module")
def quick(sample):
    return fit(sample[0][:2000], epochs=2)


def test_a_deep_network_equals_its_units_applied_by_hand(deep, digits):
    for image in digits[1][:3].images:
        cells = np.array([reference.onoff(pixel, 24) for pixel in deep.schema.pixels(image).ravel()]).reshape(
            8, 8, 2
        )
        columns, trace = iter(deep.columns), deep.trace(image)
        for unit, stage in zip(DEEP.units, trace.stages[1:], strict=True):
            size = 1 if isinstance(unit, WTA) else unit.size or len(cells)
            corners = [0, 2, 3] if isinstance(unit, Pool) else range(len(cells) - size + 1)
            patches = [cells[r : r + size, c : c + size] for r in corners for c in corners]
            if isinstance(unit, Excite):
                bank = next(columns)
                out = [
                    reference.column(bank[i].weights, patch.ravel(), bank.neuron)
                    for i, patch in enumerate(patches)
                ]
            elif isinstance(unit, Pool):
                out = [patch.min(axis=(0, 1)) for patch in patches]
            else:
                out = [reference.inhibit(patch.ravel(), unit.window, unit.k) for patch in patches]
            cells = np.reshape(out, (len(corners), len(corners), -1))
            assert_allclose(stage.times, cells, atol=1e-3)
        assert deep.classify(image)[0] == trace.answer == cells.argmin() // 2


def test_three_layers_learn_without_the_reward_rule(digits):
    first = Excite(rule="winner", size=3, neurons=32, shared=True, neuron=PLAIN)
    second = Excite(rule="winner", size=3, neurons=40, reach=0.2, neuron=PLAIN)
    last = Excite(neurons=2, reach=0.1, neuron=PLAIN.replace(t_rise=400, t_fall=400))
    assert (
        fit(digits[0], Design([first, WTA(0.3), Pool(2, 1), second, WTA(0.5), last])).score(digits[1]) > 0.88
    )


def test_evidence_sums_to_what_the_runner_up_lacked(quick, sample):
    trace, column = quick.trace(sample[1][0]), quick.columns[-1]
    potentials = column.potentials(trace.volley, column.crossings(trace.volley)[trace.winner])[:, 0]
    assert potentials[trace.winner] == pytest.approx(column.neuron.threshold, rel=1e-4)
    assert trace.evidence.sum() == pytest.approx(potentials[trace.winner] - potentials[trace.runner_up])
    assert trace.margin == quick.margins(sample[1][0])[0] > 0


def test_abstaining_buys_accuracy(quick, sample):
    test = sample[1]
    answers = quick.with_coverage(test, 0.8).classify(test)
    scores = vl.datasets.measure(answers, quick.schema.targets(test))
    assert scores["coverage"] == pytest.approx(0.8, abs=0.003)
    assert scores["answered_accuracy"] > quick.score(test) + 0.01 > 0.94
    assert quick.curve(test).coverage.is_monotonic_decreasing


def test_the_seed_alone_decides_the_network(digits, monkeypatch):
    first, other = (fit(digits[0][:300], "best", 2, seed).columns[-1].weights for seed in (1, 2))
    monkeypatch.setattr(vl.parallel, "THREADS", 1)
    assert_array_equal(first, fit(digits[0][:300], "best", 2, 1).columns[-1].weights)
    assert not np.array_equal(first, other)


def test_keeping_spikes_between_epochs_changes_nothing(digits, monkeypatch):
    kept = fit(digits[0][:600], epochs=3).columns[-1].weights
    monkeypatch.setattr("volleylab.temporal.rules.KEPT_SPIKES", 0)
    assert_array_equal(kept, fit(digits[0][:600], epochs=3).columns[-1].weights)


def test_a_tap_on_layer_one_is_the_field_study(sample):
    train, score = sample[0][:500], sample[0][500:1000]
    network = fit(train, TwoLayer(threshold=34, dilate=0.82, t_wta=0.04).design([(3, 5), (13, 15)]))
    table, expected = network.analyze(score, 1, field=1), vl.FieldStudy(train, score).run().at(13, 15)
    assert (table.coverage, table.single_accuracy) == pytest.approx(
        (expected.coverage, expected.single_accuracy)
    )


def test_class_means_from_a_stream_equal_those_from_one_batch(digits):
    volleys, labels = vl.temporal.encode(digits[0].images * 15), digits[0].labels
    batches = [(volleys[i : i + 100], labels[i : i + 100]) for i in range(0, len(labels), 100)]
    *_, column = learn(Excite(reach=0), batches, range(10))
    assert_allclose(column.weights, vl.Column.fit(volleys, labels).weights, atol=1e-5)


def test_winners_find_clusters_without_labels():
    rng = np.random.default_rng(0)
    shapes, labels = np.eye(3).repeat(4, axis=1) * 200, rng.integers(0, 3, 600)
    volleys = vl.temporal.encode((shapes[labels] + rng.integers(0, 56, (600, 12))).astype(np.uint8))
    *_, column = learn(Excite(rule="winner", neurons=3), (volleys[i::6] for i in range(6)))
    assert vl.analyze(WTA(0)(column(volleys)), labels).heldout_accuracy == 1


@pytest.mark.parametrize("shape", [(1, 5), (3, 40), (9, 9, 3), (16, 48), (70, 70, 3)])
@pytest.mark.parametrize("preset", ["quick", "best"])
def test_presets_adapt_to_the_data(shape, preset):
    rng, labels = np.random.default_rng(0), np.arange(90) % 3
    rows, columns = np.indices(shape)[:2]
    stripes = np.array([columns * 3 // shape[1] == label for label in range(3)])
    images = (stripes[labels] * 180 + rng.integers(0, 60, (90, *rows.shape))).astype(np.uint8)
    data = vl.Dataset(images, labels, layout="3x40" if shape == (3, 40) else "auto")  # It could be a series.
    assert fit(data[:60], preset, epochs=3).score(data[60:]) > 0.9


def test_faults_name_silence_and_ties(digits):
    silent = fit(digits[0], Design((Excite(reach=0, neuron=vl.Neuron(threshold=1e6)),)))
    assert (silent.classify(digits[1]) == -1).all()
    assert "silent" in silent.faults(digits[1])[0]
    assert "tie" in fit(digits[0], Design((Excite(),))).with_window(100).faults(digits[1])[0]
    assert "saturated" in fit(digits[0], Design((Excite(gain=50),))).faults(digits[1])[-1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda d: vl.Neuron(t_rise=3), "t_rise is 3, but must exceed gamma"),
        (lambda d: vl.Neuron(threshold=np.nan), "threshold is nan"),
        (lambda d: vl.Column([[9]]), "A weight is 9"),
        (lambda d: vl.Column([[1, 2]])(Volleys.from_times([1])), "1 lines, but the column has 2"),
        (lambda d: vl.FieldStudy(d, d, size=9), "size is 9, but must be at most 8"),
        (lambda d: vl.FieldStudy.split(d, 1400, 100), "train is 1,400 and score is 100"),
        (lambda d: vl.FieldStudy(d, d).run(t_wta=-1), "t_wta is -1"),
        (lambda d: vl.FieldStudy(d, d).field(2, 2), "no field at <2,2>"),
        (lambda d: Design((Excite(rule="winner"),)), "last unit"),
        (lambda d: fit(d, "fast"), "preset is 'fast'"),
        (lambda d: fit(d, Design((Excite(size=4),))), "must have one"),
        (lambda d: fit(d, TwoLayer().design([(1, 6)])), "Unit 0: A corner is <1,6>"),
        (
            lambda d: fit(d, Design([Excite()])).with_column(0, vl.Column([1])),
            "128 lines, but the column has 1",
        ),
        (lambda d: fit(d, Design([Excite(size=2, neurons=4096), Excite(neurons=9)])), "Unit 1: It needs"),
        (lambda d: vl.Column.fit(d.images, d.labels), "must be Volleys"),
        (lambda d: Training(epochs=0), "epochs is 0"),
    ],
)
def test_bad_input_is_named(digits, make, message):
    with pytest.raises(vl.InputError, match=message):
        make(digits[0])


def test_a_trace_gives_the_volley_behind_any_field(deep, digits):
    trace = deep.trace(digits[1][0])
    fired = deep.columns[1][3](trace.received(4, field=3))
    assert len(fired.lines)
    assert_allclose(fired.times[0], trace.stages[5].times[1, 1], atol=1e-4)
