"""Learning from a stream: STDP and the voters, the margin rule, and whole networks."""

import json
import pickle

import numpy as np
import online_twins as twins
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

import volleylab as vl
from volleylab import temporal
from volleylab.cli import main
from volleylab.errors import InputError
from volleylab.storage import to_bytes
from volleylab.temporal import (
    STDP,
    WTA,
    Batch,
    Clocked,
    Design,
    Excite,
    Margin,
    Online,
    Setup,
    Voters,
    reference,
)
from volleylab.temporal.rules import Rule

SLOW = vl.Neuron(t_rise=400, t_fall=400, slope=1, dilate=1)
NEAREST = Excite(rule="prototype", neurons=3, reach=0.02, neuron=SLOW)
MARGIN = Excite(rule="margin", reach=0.06, neuron=SLOW)


class Hebb(Rule):
    def update(self, column, batch):
        weights = column.weights.copy()
        for spiked, target in zip(np.isfinite(batch.volleys.times), batch.targets, strict=True):
            weights[target] += batch.rate * (8 * spiked - weights[target])
        return weights


DESIGNS = {
    "default": None,
    "voting": temporal.voting_design(),
    "mean": Design([Excite()]),
    "competing means": Design([Excite(neurons=3)]),
    "local columns": Design([Excite(rule="winner", size=4, stride=2, neurons=12), WTA(0.1), MARGIN]),
    "reward": Design([Excite(rule="reward", reach=0.1, neuron=SLOW)], training=temporal.Training(rate=0.1)),
    "prototype": Design([NEAREST], training=temporal.Training(rate=0.2)),
    "stdp": Design([Excite(rule=STDP(0.1, 0.1, 0, taught=True))]),
    "own": Design([Excite(rule=Hebb())], training=temporal.Training(rate=0.05)),
}  # fmt: skip


def sparse_times(rng, shape, latest=9):
    times = np.where(rng.random(shape) < 0.7, rng.uniform(0, latest, shape), np.inf)
    times.reshape(len(times), -1)[:, 0] = 0
    return times


def swapped(data):
    return vl.Dataset(data.images, data.labels ^ 1)


@pytest.mark.parametrize("seed", range(6))
def test_clocked_columns_match_their_twin(seed):
    rng = np.random.default_rng(seed)
    rule, times = STDP(1 / 2, 1 / 4, 1 / 16), sparse_times(rng, (30, 3, 3, 2))
    unit = Clocked(2, 1, int(rng.integers(1, 17)), float(rng.integers(2, 24)), rule).start((3, 3, 2), 2)
    unit = unit.replace(weights=rng.integers(0, 29, unit.weights.shape) / 4)
    after, output = unit.learn(vl.Volleys.from_times(times + 100), np.zeros(30, int))
    weights = unit.weights.astype(float)
    for example, row, column in np.ndindex(30, 2, 2):
        steps = np.ceil(times[example, row : row + 2, column : column + 2].ravel())
        wanted, weights[2 * row + column] = twins.clocked(
            weights[2 * row + column], steps, unit.threshold, rule
        )
        assert_array_equal(output.maps[example, row, column], wanted + 100)
    assert_array_equal(after.weights, weights)
    assert_array_equal(unit(vl.Volleys.from_times(times[:1] + 100)).times, output.times[:4])


@pytest.mark.parametrize("classes", [2, 10, 16, 37])
def test_voters_match_their_twin(classes):
    rng = np.random.default_rng(classes)
    times, targets = sparse_times(rng, (60, 1, 5, 3), 4), rng.integers(classes, size=60)
    voters = Voters().start((1, 5, 3), classes)
    after, output = voters.learn(vl.Volleys.from_times(times), targets)
    counters = voters.weights.astype(float)
    for example, target, spikes in zip(times, targets, output.times, strict=True):
        votes = twins.vote(counters, np.ceil(example[0]), target, (1 / 32, 15 / 32))
        assert_array_equal(spikes, 2 * np.isfinite(example).sum() - votes)
    assert_array_equal(after.weights, counters)


def test_the_voting_networks_cost_is_counted(digits):
    network = Online.start(digits[0], temporal.voting_design()).network
    cost = network.cost(digits[1][:5])
    assert (cost.spikes_after_inhibition, cost.synaptic_events) == (36 + 10, 36 * 9 * 12 + 36 * 2 * 10)


def test_plastic_units_refuse_input_that_does_not_fit():
    volleys = vl.Volleys.from_times(np.zeros((2, 3, 3, 2)))
    with pytest.raises(InputError, match="no weights yet"):
        Clocked()(volleys)
    for unit in Clocked().start((4, 4, 2), 3), Voters().start((3, 3, 1), 3):
        with pytest.raises(InputError, match="this input needs"):
            unit(volleys)
    for targets in [0], [0, 3], [-1, 0]:
        with pytest.raises(InputError, match="class ind"):
            Voters().start((3, 3, 2), 3).learn(volleys, targets)


@pytest.mark.parametrize("response", ["triangle", "ramp"])
def test_stdp_on_a_bank_of_any_neuron_matches_its_twin(response):
    rng, rule, neuron = (
        np.random.default_rng(0),
        STDP(0.5, 0.3, 0.1),
        vl.Neuron(threshold=13, response=response),
    )
    times, column = sparse_times(rng, (40, 6), 24), vl.Column(rng.uniform(0, 8, (2, 3, 6)), neuron)
    unit = Excite(rule=rule, neurons=3, reach=0, neuron=neuron)
    (after,) = temporal.learn(unit, [vl.Volleys.from_times(times)], fields=2, start=column)
    weights = column.weights.astype(float)
    for number, volley in enumerate(times):
        own = weights[number % 2]
        crossings = np.array([reference.crossing(row, volley, neuron) for row in own])
        for unit, line in np.ndindex(own.shape):
            fired = crossings[unit] if unit == crossings.argmin() else np.inf
            own[unit, line] = np.clip(
                own[unit, line] + twins.stdp(own[unit, line], volley[line], fired, rule, 8), 0, 8
            )
    assert_allclose(after.weights, weights, atol=1e-4)


@pytest.mark.parametrize("copies", [1, 3])
def test_the_margin_rule_matches_its_twin(copies):
    rng, rule = np.random.default_rng(copies), Margin(step=0.8)
    times, targets = sparse_times(rng, (50, 40)), rng.integers(3, size=50)
    batch, unit = (
        Batch(vl.Volleys.from_times(times), targets),
        Excite(rule=rule, neurons=copies, reach=0.06, neuron=SLOW),
    )
    learner = rule.start(Setup(unit, 1, 3, temporal.Training(), batch, rng))
    first = learner.column
    weights, correct = twins.margin(first.weights, times, targets, copies, 409 * first.neuron.threshold, rule)
    assert learner.learn(batch) == correct
    assert_allclose(learner.memory[0], weights, atol=2e-4)


@pytest.mark.parametrize("name", DESIGNS)
def test_every_rule_learns_a_stream_and_recovers_from_a_swap(digits, name):
    train, test = digits
    learner, answers = Online.start(train[:1], DESIGNS[name], range(10), forget=0.003).learn(train)
    assert answers[0] == -1
    assert np.mean(answers[-400:] == train.labels[-400:]) > 0.65
    assert learner.network.score(swapped(test)) < 0.1
    assert learner.learn(swapped(train))[0].network.score(swapped(test)) > 0.6


@pytest.mark.parametrize("name", DESIGNS)
def test_neither_the_cuts_of_a_stream_nor_saving_change_anything(sample, name):
    data = vl.Dataset(sample[0].images[:330, 10:18, 10:18], sample[0].labels[:330])
    first = Online.start(data[:1], DESIGNS[name], range(10), seed=3)
    whole, answers = first.learn(data)
    learner, parts = first, []
    for part in np.split(np.arange(len(data)), [1, 2, 40, 41, 203, 204, 329]):
        learner, given = learner.learn(data[part])
        parts.append(given)
        learner = (
            vl.load(to_bytes(learner)).with_design(first.network.design)
            if name == "own"
            else vl.load(to_bytes(learner))
        )
    assert_array_equal(np.concatenate(parts), answers)
    assert to_bytes(learner.network) == to_bytes(whole.network)


def test_an_answer_is_given_before_its_label_is_seen(digits):
    data = digits[0][:300]
    learner, _ = Online.start(data[:1], classes=range(10), period=1).learn(data[:299])
    wrong = vl.Dataset(data.images[299:], (data.labels[299:] + 1) % 10)
    (one, answer), (other, same) = learner.learn(data[299]), learner.learn(wrong)
    assert one != other and Clocked(size=2) != Clocked()
    assert answer == same == learner.network.classify(data[299])
    assert not np.array_equal(one.network.columns[-1].weights, other.network.columns[-1].weights)


def test_all_layers_learn_from_the_start_in_constant_memory(digits):
    learner, _ = Online.start(digits[0][:1], classes=range(10)).learn(digits[0][:3])
    assert all(column.weights.std() > 0 for column in learner.network.columns)
    sizes = []
    for _ in range(4):
        learner, _ = learner.learn(digits[0][:1280])
        sizes.append(len(pickle.dumps(learner)))
    assert sizes[-1] < 1.05 * sizes[0]


def test_a_mean_forgets_at_the_rate_given():
    unit, early, late = (
        Excite(reach=0),
        vl.Volleys.from_values([[8, 0]] * 100),
        vl.Volleys.from_values([[0, 8]] * 100),
    )
    batches = [(early, [0] * 100), (late, [0] * 100)]
    for forget, kept in (None, 1), (0.01, 0.99**100), (1, 0):
        *_, column = temporal.learn(unit, batches, [0], forget=forget)
        assert_allclose(column.weights, [[8 * kept / (1 + kept), 8 / (1 + kept)]], atol=1e-5)


def test_a_trained_network_goes_on_learning(digits):
    train, test = digits
    network = temporal.fit(train, epochs=2)
    assert Online(network).learn(train[:100])[0].network.score(test) > network.score(test) - 0.03
    assert Online(network).learn(swapped(train))[0].network.score(swapped(test)) > 0.85


def test_another_design_keeps_the_weights_and_must_keep_the_sizes(digits):
    learner, _ = Online.start(digits[0], DESIGNS["mean"]).learn(digits[0][:200])
    ramps = learner.with_design(DESIGNS["reward"].with_response("ramp")).network.columns[0]
    assert ramps.neuron.response == "ramp"
    assert_array_equal(ramps.weights, learner.network.columns[0].weights)
    for name in "competing means", "voting":
        with pytest.raises(InputError, match="must have the same"):
            learner.with_design(DESIGNS[name])


def test_bad_input_is_named(digits):
    class Secretive(Rule):
        def start(self, setup):
            return object()

    learner = Online.start(digits[0][:1], classes=range(5))
    with pytest.raises(InputError, match=r"started with the classes \[0, 1, 2, 3, 4\]"):
        learner.learn(digits[0])
    with pytest.raises(InputError, match="the model takes 8x8"):
        learner.learn(vl.Dataset(np.zeros((1, 9, 9)), [0]))
    with pytest.raises(InputError, match="only one class"):
        Online.start(digits[0][:1])
    with pytest.raises(InputError, match="forget is 2"):
        Online.start(digits[0], forget=2)
    with pytest.raises(InputError, match="tuple of arrays, memory"):
        Online.start(digits[0], Design([Excite(rule=Secretive())])).learn(digits[0])


@pytest.mark.parametrize("name", ["digits", "wine", "breast_cancer"])
def test_partial_fit_takes_one_row_at_a_time_and_answers_in_between(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))[:600]
    model, right = vl.TemporalClassifier().partial_fit(x[order[:1]], y[order[:1]], classes=np.unique(y)), []
    for row in order[1:, None]:
        right.append(model.predict(x[row]) == y[row])
        model.partial_fit(x[row], y[row])
    assert np.mean(right[len(right) // 2 :]) > 0.88


@pytest.mark.filterwarnings("error")
def test_a_stream_of_spikes_may_begin_with_a_short_volley():
    train, test = vl.datasets.load("yin-yang")
    shortest = [np.ptp(train.images, axis=1).argmin()]
    model = vl.TemporalClassifier(layout="spikes")
    model.partial_fit(train.images[shortest], train.labels[shortest], classes=train.labels)
    assert model.partial_fit(train.images, train.labels).score(test.images, test.labels) > 0.9


def test_partial_fit_keeps_to_its_classes_and_survives_pickling(digits):
    x, y = digits[0].images, np.array(list("abcdefghij"))[digits[0].labels]
    with pytest.raises(InputError, match="needs classes"):
        vl.TemporalClassifier().partial_fit(x, y)
    model = vl.TemporalClassifier().partial_fit(x[:777], y[:777], classes=list("jabcdefghi"))
    with pytest.raises(InputError, match="classes is"):
        model.partial_fit(x, y, classes=["a", "b"])
    copy = pickle.loads(pickle.dumps(model))
    scores = [each.partial_fit(x[777:], y[777:]).decision_function(x) for each in (model, copy)]
    assert_array_equal(*scores)
    assert model.score(x, y) > 0.97
    assert model.fit(x[:50], y[:50]).partial_fit(x[:9], y[:9]).learner_.seen == 9


def test_series_are_classified_and_clustered_from_a_stream():
    rng = np.random.default_rng(0)
    kinds = np.append([0] * 5, rng.integers(3, size=115))  # The first few are all alike.
    waves = np.sin(np.arange(50) * (0.2 + 0.4 * kinds[:, None]) + rng.uniform(0, 6, (120, 1)))
    waves += rng.normal(0, 0.1, waves.shape)
    classifier, clusterer = vl.TemporalClassifier(layout="series"), vl.TemporalClusterer(3)
    for one in np.arange(80)[:, None]:
        classifier.partial_fit(waves[one], kinds[one], classes=range(3))
        clusterer.partial_fit(waves[one])
    assert classifier.score(waves[80:], kinds[80:]) > 0.95
    assert adjusted_rand_score(kinds[80:], clusterer.predict(waves[80:])) == 1
    labels = clusterer.fit(waves).labels_
    assert_array_equal(clusterer.partial_fit(waves[:7]).partial_fit(waves).labels_, labels)


def test_the_voting_network_follows_the_course_log(mnist):
    curve = vl.studies.drift_study(*mnist).dropna()
    assert len(curve) == 11
    assert abs(curve.ours - curve.log).max() <= 0.02


def test_our_design_learns_early_and_recovers_soon(mnist):
    data = mnist[0][30_000:36_500]
    learner, answers = Online.start(data[:1], classes=range(10)).learn(data[:3500])
    assert np.mean(answers[1000:2000] != data.labels[1000:2000]) < 0.08
    _, answers = learner.learn(swapped(data[3500:]))
    assert np.mean(answers[2000:] != data.labels[5500:] ^ 1) < 0.05


def test_the_command_line_predicts_with_a_saved_learner(digits, tmp_path, capsys):
    train, test = digits
    learner, _ = Online.start(train[:1], DESIGNS["mean"], range(10)).learn(train[:200])
    vl.save(learner, tmp_path / "learner.volley")
    assert main(["predict", str(tmp_path / "learner.volley"), "--data", "digits", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["predictions"] == learner.network.predict(test).tolist()
