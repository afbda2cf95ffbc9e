"""The network for time series, against slow twins that are built from ordinary columns."""

import json

import numpy as np
import pytest
from sklearn.cluster import KMeans

import volleylab as vl
from volleylab.cli import main
from volleylab.temporal import Bank, Centroids, Delta, Design, Excite, Samples, Scan, Scanner, SpikeTimes
from volleylab.temporal.linear import Leads

SLOW = vl.Neuron(t_rise=400, slope=1, dilate=1, response="ramp")


def bumps(count, seed, length=64, channels=1, ragged=False):
    """Noise with one bump in its second half, in the last channel. The bump's width is the class."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    series = rng.normal(0, 0.1, (count, channels, length))
    centres = rng.uniform(0.6, 0.7, (count, 1)) * length
    series[:, -1] += np.exp(-(((np.arange(length) - centres) / (1 + 2 * labels[:, None])) ** 2))
    ends = rng.integers(int(0.85 * length), length + 1, count) if ragged else [length] * count
    return vl.Dataset([one[:, :end] for one, end in zip(series, ends, strict=True)], labels, layout="series")


@pytest.fixture(scope="module")
def network():
    return vl.temporal.fit(bumps(30, 0, channels=2, ragged=True))


def field_volleys(lateness, bank):
    """The spikes that a bank's columns receive at each place, for one series of (time, bands)."""
    length, step = len(lateness), bank.dilation
    signal = np.diff(lateness, axis=0, prepend=lateness[:1]) if bank.view == "slope" else lateness
    stride, volleys = max(1, step // 4), []
    for place in range((length - 1) % stride // 2, length, stride):
        starts = place - bank.size * step // 2 + step * np.arange(bank.size)
        cells = np.array(
            [
                [signal[max(0, at) : max(0, at + step), band].sum() / step for at in starts]
                for band in bank.bands
            ]
        )
        if bank.view != "level":
            cells -= cells.mean(axis=1, keepdims=True)
        offsets = 12 * cells.ravel() / (np.linalg.norm(cells) + bank.floor)
        volleys.append([*(12 + offsets), *(12 - offsets)])
    return vl.Volleys.from_times(volleys)


def firing_times(volleys, bank):
    """(places, neurons) from an ordinary column of ramps, less its fixed delay."""
    slopes = np.vstack([bank.patterns.clip(0), (-bank.patterns).clip(0)]).T.astype(float) / 100
    weights = slopes * (SLOW.t_rise - SLOW.gamma) / (1 - SLOW.gamma * slopes)
    return vl.Column(weights, SLOW.replace(threshold=0.24))(volleys).times - 24


@pytest.mark.parametrize("seed", range(12))
def test_a_bank_is_ordinary_columns_with_inhibition_and_pooling(seed):
    rng = np.random.default_rng(seed)
    size, bands, length = rng.integers(3, 10), [(1,), (2, 0)][seed % 2], rng.integers(1, 90)
    patterns = rng.normal(size=(len(bands) * size, 128))
    view, dilation = ("shape", "slope", "level")[seed % 3], [1, 2, 5, 13][seed % 4]
    bank = Bank(view, dilation, bands, 0.5, patterns / np.abs(patterns).sum(axis=0), rng.uniform(10, 14, 128))
    spikes = rng.uniform(0, 24, (length, 3))
    padded = np.vstack([spikes, np.full((5, 3), np.inf)])[None, None]
    first, early, wins = Scanner((bank,), 3, 24)(vl.Volleys.from_times(padded)).maps[0, :, 0] - 72

    times = firing_times(field_volleys(spikes - 12, bank), bank)
    np.testing.assert_allclose(first, times.min(axis=0), atol=1e-3)
    # The two arithmetics may differ over a spike that is within a microsecond of its deadline or its rival.
    rivals = np.tile(np.sort(times.reshape(-1, 8, 16), axis=1), 8)
    for fired, fewest, most in [
        (early, times < bank.deadlines - 1e-3, times < bank.deadlines + 1e-3),
        (wins, times < rivals[:, 1] - 1e-3, times < rivals[:, 0] + 1e-3),
    ]:
        counts = np.round((1 - fired / 24) * len(times), 2)
        assert (fewest.sum(axis=0) <= counts).all() and (counts <= most.sum(axis=0)).all()
        assert (fewest == most).mean() > 0.8


def test_samples_are_coded_on_one_scale_whatever_their_units():
    values = np.random.default_rng(0).normal(size=(4, 1, 50, 2))
    values[0, 0, 40:] = np.nan
    coding = Samples().fit(values)
    expected = 12 * (1 - (values - coding.means) / coding.reaches)
    np.testing.assert_allclose(coding(values, 24).maps, np.nan_to_num(expected, nan=np.inf), atol=1e-4)
    assert np.nanstd(expected[..., 0]) == pytest.approx(np.nanstd(expected[..., 1]))
    other = values * [1e-6, 1e6] + [0, 3e6]
    np.testing.assert_allclose(Samples().fit(other)(other, 24).maps, coding(values, 24).maps, atol=1e-4)
    assert coding(np.array([[[[1e9, -1e9]]]]), 24).maps.ravel().tolist() == [0, 24]


def trained(rule, times, labels, epochs=3):
    """A lone column's answers, and the table that its rule saw."""
    unit, seen = Excite(rule=rule, reach=0.06, neuron=SLOW), []

    class Spy:
        def fit(self, examples):
            seen.append(
                Leads.of(unit, examples, examples.targets * isinstance(rule, Delta)).table.astype(float)
            )
            return lambda volleys: volleys

    data = vl.Dataset(times, labels, layout="spikes")
    return vl.temporal.fit(data, Design([Spy(), unit], SpikeTimes(24)), epochs).class_times(data), seen[0]


@pytest.mark.parametrize(("count", "lines"), [(40, 200), (150, 60)])
def test_the_delta_rule_comes_to_rest_at_the_columns_weights(count, lines):
    rng = np.random.default_rng(count)
    labels = rng.choice(3, count, p=[0.5, 0.3, 0.2])
    spikes = rng.uniform(2, 20, lines) + rng.uniform(-1, 1, (count, lines))
    times, leads = trained(Delta(decay=0.05), spikes, labels, epochs=1)
    wanted, weights = np.eye(3)[labels], np.zeros((3, lines))
    for _ in range(2000):
        errors = wanted - wanted.mean(axis=0) - leads @ weights.T
        weights += 0.05 * (errors.T @ leads - 0.05 * np.sqrt(count) * weights)
    scores = leads @ weights.T + wanted.mean(axis=0)
    lead, score = times.mean(axis=1, keepdims=True) - times, scores - scores.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(lead / lead.std(), score / score.std(), atol=0.03)


def test_more_epochs_correct_more_errors():
    rng = np.random.default_rng(0)
    spikes, labels = rng.uniform(0, 20, (60, 80)), rng.integers(3, size=60)
    one, many = (trained(Delta(decay=1), spikes, labels, epochs)[0].argmin(axis=1) for epochs in (1, 200))
    assert (one == labels).mean() < (many == labels).mean() == 1


def test_each_centroid_is_the_mean_of_the_volleys_that_it_fires_first_on():
    rng = np.random.default_rng(0)
    spikes = rng.uniform(4, 18, 300) + rng.normal(0, 0.2, (4, 300))[rng.integers(4, size=90)]
    times, leads = trained(Centroids(), spikes + rng.normal(0, 0.3, spikes.shape), np.arange(90) % 3)
    winners = times.argmin(axis=1)
    means = [leads[winners == neuron].mean(axis=0) for neuron in range(3)]
    np.testing.assert_array_equal(KMeans(3, init=np.array(means), max_iter=1).fit_predict(leads), winners)


@pytest.mark.parametrize(
    ("changes", "spike", "message"),
    [
        ({}, np.inf, "a spike on every line"),
        ({}, 100, "within t_max"),
        ({"neuron": SLOW.replace(response="biexponential")}, 1, "straight rise"),
        ({"neurons": 2}, 1, "one neuron for each class"),
    ],
)
def test_the_delta_rule_refuses_a_race_that_is_not_linear(changes, spike, message):
    data = vl.Dataset([[0, 2, spike], [2, 0, 1]], [0, 1], layout="spikes")
    with pytest.raises(vl.InputError, match=message):
        vl.temporal.fit(data, Design([Excite(rule=Delta(), neuron=SLOW).replace(**changes)], SpikeTimes(24)))


def test_the_preset_learns_series_of_unequal_length(network):
    assert network.score(bumps(60, 1, channels=2, ragged=True)) > 0.95
    assert network.synapses == (6 * 18 + 18 * 9) * 128 + 3 * 9216


def test_an_answer_depends_neither_on_padding_nor_on_other_series(network):
    data = bumps(6, 2, channels=2, ragged=True)
    alone = [network.class_times([one[:, np.isfinite(one[0])]])[0] for one in data.images]
    np.testing.assert_array_equal(network.class_times(data), alone)


def test_each_layer_fires_after_its_inputs_and_owes_all_to_their_times(network):
    data = bumps(30, 3, channels=2)
    coded, pooled, answers = (volleys.maps.reshape(30, -1) for volleys in network.spikes(data))
    assert (coded.max(axis=1) < pooled.min(axis=1)).all() and (pooled.max(axis=1) < answers.min(axis=1)).all()
    assert np.isfinite(pooled).all()  # So which lines spiked says nothing.


def test_no_channel_of_many_goes_unheard():
    data = bumps(4, 0, length=20, channels=200)
    scanner = vl.temporal.fit(data).units[0]
    assert {band for bank in scanner.banks for band in bank.bands} == set(range(64))
    spikes = np.full((201, 1, 20, 200), 12.0)
    spikes[np.arange(200), 0, 10, np.arange(200)] = 3
    out = scanner(vl.Volleys.from_times(spikes)).maps.reshape(201, -1)
    assert (out[:200] != out[200]).any(axis=1).all()


def test_a_lost_spike_is_bridged_and_flat_or_tiny_series_train(network):
    spikes = np.random.default_rng(0).uniform(0, 24, (1, 1, 30, 2))
    held, lost = spikes.copy(), spikes.copy()
    held[0, 0, 7], lost[0, 0, 7] = spikes[0, 0, 6], np.inf
    np.testing.assert_allclose(
        *(network.units[0](vl.Volleys.from_times(t)).maps for t in (held, lost)), atol=1e-4
    )
    for series in [[1], [2], [1], [2]], [[0, 0, 0], [5, 5, 5]] * 2:
        data = vl.Dataset(series, [0, 1, 0, 1], layout="series")
        assert vl.temporal.fit(data).score(data) == 1
    assert vl.temporal.fit(vl.Dataset(np.ones((4, 9)), [0, 1, 0, 1], layout="series")).synapses


def test_a_saved_network_answers_alike_and_a_damaged_one_is_refused(network):
    data, scanner = bumps(9, 4, length=80, channels=2), network.units[0]
    np.testing.assert_array_equal(
        vl.load(vl.storage.to_bytes(network)).class_times(data), network.class_times(data)
    )
    with pytest.raises(vl.InputError, match="bands lie among its 1 lines"):
        scanner.replace(width=1)
    damage = {"deadlines": [0], "patterns": np.ones((9, 5)), "bands": (-1,), "dilation": 10**9, "floor": 0}
    for name, value in damage.items():
        with pytest.raises(vl.InputError, match=name.rstrip("s")):
            scanner.banks[0].replace(**{name: value})


def test_rounding_reaches_the_scan(network):
    patterns = network.with_bits(2).units[0].banks[0].patterns
    assert all(len(np.unique(np.abs(neuron))) <= 4 for neuron in patterns.T)


def test_a_scan_refuses_images_and_settings_that_it_ignores(digits):
    with pytest.raises(vl.InputError, match="one row of volleys"):
        vl.temporal.fit(digits[0], Design([Scan(), Excite()]))
    with pytest.raises(vl.InputError, match="would do nothing"):
        vl.temporal.preset("quick", bumps(6, 0)).replace(training=vl.temporal.Training(rate=1))
    with pytest.raises(vl.InputError, match="straight rise"):
        vl.temporal.fit(bumps(6, 0), vl.temporal.preset("quick", bumps(6, 0), "step"))


def test_a_trace_draws_a_series_longer_than_any_in_training(network):
    figure = vl.plot.network_trace(network, bumps(3, 0, length=90, channels=2)[0])
    assert [len(line.get_xdata()) for line in figure.axes[0].lines] == [90, 90]


def test_the_field_study_finds_where_the_classes_differ():
    train, longer = bumps(150, 0), bumps(150, 1)
    longer = vl.Dataset(np.pad(longer.images, ((0, 0), (0, 0), (0, 9))), longer.labels, layout="series")
    study = vl.FieldStudy(train, longer, size=5, stride=1, dilation=2)
    result = study.run()
    assert result.heldout_accuracy.shape == (1, 56) and 30 < result.best[1] < 46
    assert result.heldout_accuracy[0, :15].max() < 0.5 < 0.7 < result.heldout_accuracy.max()
    np.testing.assert_array_equal(
        vl.plot.field_map(result, "coverage").lines[0].get_ydata(), result.coverage[0]
    )
    assert (
        vl.studies.FieldTask(study).measure({}, data=longer).heldout_accuracy
        == result.heldout_accuracy.mean()
    )


def test_commands_on_a_file_that_is_sorted_by_class(tmp_path, capsys):
    data, model = bumps(90, 0), str(tmp_path / "bumps.volley")
    order = np.argsort(data.labels)
    for part in "TRAIN", "TEST":
        np.savetxt(tmp_path / f"Bumps_{part}.tsv", np.c_[data.labels, data.images[:, 0]][order], "%g", "\t")

    def run(*words):
        main([*words, "--json"])
        return json.loads(capsys.readouterr().out)

    given = "--data", str(tmp_path), "--layout", "series"
    study = run("study", *given, "--size", "1x5", "--dilation", "2")
    assert study["columns"] == list(range(1, 57, 2)) and np.max(study["heldout_accuracy"]) > 0.7
    assert set(vl.FieldStudy.split(data[order]).train.labels) == {0, 1, 2}
    assert run("train", "temporal", *given, "--out", model)["test_accuracy"] == 1
    assert run("predict", model, "--data", str(tmp_path / "Bumps_TEST.tsv"))["accuracy"] == 1
