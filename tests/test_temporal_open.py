"""A user's own rule, coding and unit, written against public names alone."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from temporal_cases import RESPONSES

import volleylab as vl
from volleylab.temporal import WTA, Coding, Curve, Design, Excite, Noise, Pool, Rule, Training, Volleys, fit

LAST = Excite(rule="reward", reach=0.1, neuron=vl.Neuron(t_rise=400, t_fall=400, slope=1, dilate=1))


@dataclass(frozen=True)
class Perceptron(Rule):
    step: float = vl.param(2.0, "factor on the rate", low=0, high=100)

    def update(self, column, batch):
        winners, spiked = column(batch.volleys).times.argmin(axis=1), np.isfinite(batch.volleys.times)
        weights = column.weights.copy()
        np.add.at(weights, batch.targets, self.step * batch.rate * spiked)
        np.add.at(weights, winners, -self.step * batch.rate * spiked)
        return weights


class Competitive(Rule):
    supervised = False

    def update(self, column, batch):
        fired, values = column(batch.volleys).times, np.nan_to_num(batch.volleys.values())
        weights = column.weights.copy()
        for winner in np.unique(fired.argmin(axis=1)):
            weights[winner] += 0.3 * (values[fired.argmin(axis=1) == winner].mean(axis=0) - weights[winner])
        return weights


@dataclass(frozen=True)
class AboveUsual(vl.Settings):
    """A fitted coding: one line spikes if a pixel is brighter than it usually is, and another if not."""

    usual: np.ndarray | None = None

    def fit(self, values):
        return self.replace(usual=values.mean(axis=0))

    def __call__(self, values, t_max):
        above = values > self.usual
        return Volleys.from_times(np.where(np.concatenate([above, ~above], axis=3), 0, np.inf))


@dataclass(frozen=True)
class Earliest(vl.Settings):
    count: int = vl.param(3, "spikes that pass", low=1)

    def __call__(self, volleys):
        times = volleys.maps
        return Volleys.from_times(np.where(times <= np.sort(times)[..., self.count - 1, None], times, np.inf))


@dataclass(frozen=True)
class Nearest(vl.Settings):
    """A last unit that learns and is no column: a class fires the sooner, the nearer its mean is."""

    means: np.ndarray | None = None

    def fit(self, examples):
        spiked = np.isfinite(examples.volleys().maps).reshape(len(examples), -1)
        return self.replace(
            means=np.array([spiked[examples.targets == n].mean(0) for n in range(examples.classes)])
        )

    def __call__(self, volleys):
        spiked = np.isfinite(volleys.maps).reshape(-1, 1, self.means.shape[1])
        return Volleys.from_times(((spiked - self.means) ** 2).sum(axis=2))


def test_a_users_rule_trains_and_loads_in_a_fresh_process_without_its_code(digits, tmp_path):
    first = Excite(rule=Competitive(), size=3, neurons=24, shared=True, reach=0.2)
    design = Design([first, WTA(0.1), LAST.replace(rule=Perceptron())], training=Training(epochs=6))
    network = fit(digits[0], design)
    assert network.score(digits[1]) > 0.9
    assert network.trace(digits[1][0]).answer == network.classify(digits[1][0])[0]
    vl.save(network, tmp_path / "mine.volley")
    script = "import sys, volleylab as vl; print(vl.load(sys.argv[1]).score(vl.datasets.load('digits')[1]))"
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "mine.volley"], capture_output=True, check=True
    )
    assert float(done.stdout) == network.score(digits[1])
    with pytest.raises(vl.InputError, match=r"The rule Competitive\(\) was not saved"):
        fit(digits[0], vl.load(tmp_path / "mine.volley").design)


def test_a_users_rule_learns_from_a_stream(digits):
    volleys, labels = vl.temporal.encode(digits[0].images * 15), digits[0].labels
    batches = [(volleys[start : start + 20], labels[start : start + 20]) for start in range(0, 1400, 20)]
    *_, column = vl.temporal.learn(LAST.replace(rule=Perceptron()), batches, range(10))
    assert np.mean(column(volleys).times.argmin(axis=1) == labels) > 0.8


def test_a_users_coding_and_units_are_traced_and_load_with_their_classes(digits):
    first = Excite(rule="winner", size=3, neurons=24, shared=True)
    network = fit(digits[0], Design([first, Earliest(), Pool(2, 1), Nearest()], AboveUsual()))
    assert network.score(digits[1]) > 0.85
    trace = network.trace(digits[1][0])
    assert [stage.name for stage in trace.stages] == [
        "Coding",
        "0 Excite",
        "1 Earliest",
        "2 Pool",
        "3 Nearest",
    ]
    assert "Earliest" in vl.plot.network_trace(network, digits[1][0]).axes[2].get_title()
    content = vl.storage.to_bytes(network)
    with pytest.raises(vl.InputError, match=r"own=\[Earliest\]"):
        vl.load(content)
    loaded = vl.load(content, own=[AboveUsual, Earliest, Nearest])
    assert_array_equal(loaded.class_times(digits[1]), network.class_times(digits[1]))


def test_a_plain_function_is_a_unit_but_cannot_be_saved(digits):
    def later(volleys):
        return Volleys.from_times(volleys.maps + 5)

    plain, delayed = (fit(digits[0], Design([*units, Excite()])) for units in ([], [later]))
    assert_allclose(delayed.class_times(digits[1]), plain.class_times(digits[1]) + 5, atol=1e-4)
    with pytest.raises(vl.InputError, match=r"units\.0 is a function, and cannot be saved"):
        vl.storage.to_bytes(delayed)


class Transposing(Rule):
    def update(self, column, batch):
        return column.weights.T


@pytest.mark.parametrize(
    ("units", "message"),
    [
        ([lambda volleys: volleys.maps, Excite()], "Unit 0: <lambda>'s output is of type ndarray"),
        ([lambda volleys: Volleys.from_times(volleys.times), Excite()], "gave 64 examples for 1"),
        ([Excite(rule=Transposing())], r"shape \(128, 10\), but the column's are \(10, 128\)"),
        ([Excite(rule=Rule())], "needs a method update"),
        ([Earliest, Excite()], "is no coding or unit"),
        ([Pool(8)], "2 lines, but must have as many for each of 10 classes"),
    ],
)
def test_a_users_mistake_is_named(digits, units, message):
    with pytest.raises(vl.InputError, match=message):
        fit(digits[0], Design(units))


@pytest.mark.parametrize("response", RESPONSES)
def test_every_response_trains_saves_and_loads(digits, response):
    response = Curve([0, 20, 30, 90], [0, 0.8, 1, 0]) if response == "curve" else response
    network = fit(digits[0], vl.temporal.preset("quick", digits[0], response), epochs=4)
    loaded = vl.load(vl.storage.to_bytes(network))
    assert loaded.columns[0].neuron.response == response
    assert loaded.score(digits[1]) == network.score(digits[1]) > 0.85


def test_a_design_takes_spikes_as_they_are_from_any_clock():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    times = np.round(8 * (rng.uniform(0, 18, (3, 12))[labels] + rng.uniform(0, 4, (300, 12)))) / 8
    found = []
    for clock in 0, 600_000, 1.7e12:
        data = vl.Dataset(Volleys.from_times(times + clock), labels)
        network = fit(data[:200], Design([Excite()]))
        assert_array_equal(network.columns[0].weights, found[0] if found else network.columns[0].weights)
        found.append(network.columns[0].weights)
        assert network.score(data[200:]) > 0.95
    scaled = Volleys.from_times(times[:200] * 24 / network.coding.span)
    assert_allclose(found[0], vl.Column.fit(scaled, labels[:200]).weights, atol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Excite(neuron=vl.Neuron(threshold=7)), "neuron.threshold is 7.0.*reach=0"),
        (lambda: Excite(rule="reward", gain=2), "gain is 2.0"),
        (lambda: Excite(rule=Perceptron(), silent="skip"), "silent is 'skip'"),
        (lambda: Excite(stride=2), "stride is 2"),
        (lambda: Excite(dilation=2), "dilation is 2"),
        (lambda: Excite(size=2, stride=2, corners=[(1, 1)]), "stride is 2"),
        (lambda: Coding("direct", cuts=2), "cuts is 2"),
        (lambda: Design([Excite()], training=Training(rate=0.5)), "training.rate is 0.5"),
        (
            lambda: fit(vl.Dataset(np.eye(5), range(5)), Design([LAST], training=Training(distortion=1))),
            "images",
        ),
    ],
)
def test_a_parameter_that_would_do_nothing_is_refused(make, message):
    with pytest.raises(vl.InputError, match=message):
        make()


def test_noise_and_rounding_act_on_a_study_and_on_a_network(digits):
    study, network = vl.FieldStudy(*digits), fit(digits[0], Design([Excite()]))
    clean = study.run().heldout_accuracy
    assert_array_equal(study.run(noise=Noise(), bits=24).heldout_accuracy, clean)
    for harm in {"noise": Noise(jitter=15)}, {"noise": Noise(loss=0.5)}, {"bits": 1}:
        assert study.run(**harm).heldout_accuracy.mean() < clean.mean() - 0.02
    assert_array_equal(study.run().heldout_accuracy, clean)
    seeds = [network.with_noise(Noise(5, 0.2, seed)).class_times(digits[1]) for seed in (0, 0, 1)]
    assert np.array_equal(seeds[0], seeds[1]) and not np.array_equal(seeds[0], seeds[2])
    assert_allclose(np.unique(network.with_bits(2).columns[0].weights), [0, 8 / 3, 16 / 3, 8])


@dataclass
class Forgetful:
    def fit(self, examples):
        self.usual = examples.volleys().counts.mean()
        return self

    def __call__(self, volleys):
        return volleys


def test_what_a_unit_learned_is_neither_shared_nor_lost(digits):
    design = vl.temporal.Design([Forgetful(), vl.temporal.Excite()])
    network = vl.temporal.fit(digits[0][:100], design)
    assert not hasattr(design.units[0], "usual")
    with pytest.raises(vl.InputError, match=r"Forgetful\.usual would be lost"):
        vl.storage.to_bytes(network)


@pytest.mark.parametrize("text", ["Time, Level\n0, 0\n2.5, 1\n", "# time;level\n0;0\n2,5;1\n"])
def test_a_curve_is_read_as_any_table_is(text, tmp_path):
    (tmp_path / "curve.csv").write_text(text)
    assert vl.temporal.Curve.read(tmp_path / "curve.csv") == vl.temporal.Curve([0, 2.5], [0, 1])
