"""Sweeps over seeds, noise and bits, their figure, and tuning what a user has written."""

from dataclasses import dataclass

import numpy as np
import pytest

import volleylab as vl
from volleylab.cli import main
from volleylab.studies import EednTask, FieldTask, TemporalTask, TwoLayerTask, sweep, tune
from volleylab.temporal import Curve, Design, Excite, Noise


@pytest.fixture(scope="module")
def parts(digits):
    return digits[0][:300], digits[0][300:600]


TASKS = {
    "fields": lambda train, score: FieldTask(vl.FieldStudy(train, score)),
    "two-layer": TwoLayerTask,
    "temporal": lambda train, score: TemporalTask(train[:100], score),
}


@pytest.mark.parametrize("kind", TASKS)
def test_every_axis_acts_on_every_temporal_task(kind, parts):
    task = TASKS[kind](*parts)
    clean = task.measure({}).heldout_accuracy
    for name, values in {"jitter": [0, 20], "loss": [0, 0.6], "bits": [None, 1]}.items():
        first, harmed = sweep(task, {name: values}).heldout_accuracy
        assert first == clean and harmed < clean, name
    for name, values in {"seed": range(3), "response": ["triangle", "step", "biexponential"]}.items():
        scores = sweep(task, {name: values}).heldout_accuracy
        assert scores[0] == clean and scores.nunique() > 1, name


@pytest.mark.filterwarnings("error")
def test_an_axis_that_changes_nothing_is_named(parts):
    task = TemporalTask(*parts, Design([Excite()]))
    with pytest.warns(UserWarning, match="Varying units.0.shared changed no measure"):
        sweep(task, {"units.0.shared": [False, True], "units.0.reach": [0.2, 0.4], "units.0.gain": [1]})
    assert len(sweep(task, {"seed": [0, 1], "jitter": [0, 2]})) == 4


def test_eedn_takes_seeds(parts):
    assert sweep(EednTask(*parts, epochs=2), {"seed": range(3)}).heldout_accuracy.nunique() > 1


def test_rows_keep_the_grids_order_and_share_their_training(parts, monkeypatch):
    fits, fit = [], vl.temporal.fit
    monkeypatch.setattr(vl.temporal, "fit", lambda *a, **k: fits.append(1) or fit(*a, **k))
    task = TemporalTask(*parts)
    frame = sweep(task, {"jitter": [0, 3], "bits": [2, 4], "training.epochs": [1], "seed": [5, 6]})
    assert frame.seed.tolist() == [5, 6] * 4 and frame.jitter.tolist() == [0] * 4 + [3] * 4 and len(fits) == 2
    by_hand = fit(parts[0], epochs=1, seed=5).with_bits(4).with_noise(Noise(jitter=3, seed=5))
    assert frame.heldout_accuracy[6] == by_hand.score(parts[1])


def test_the_figure_has_each_curves_mean_and_deviation_over_the_seeds(parts):
    frame = sweep(vl.FieldStudy(*parts), {"seed": range(3), "jitter": [0, 2, 4], "bits": [None, 2]})
    ax = vl.plot.sweep(frame, ax=vl.plot.style.figure().subplots())
    assert ax.get_xlabel() == "jitter (ms)" and "3 seeds" in ax.get_ylabel()
    assert [curve.get_label() for curve in ax.containers] == ["none", "2"]
    scores = frame.heldout_accuracy.to_numpy().reshape(3, 3, 2)
    for index, (line, _, (bars,)) in enumerate(ax.containers):
        np.testing.assert_allclose(line.get_ydata().astype(float), scores[..., index].mean(0))
        heights = [np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()]
        np.testing.assert_allclose(heights, scores[..., index].std(0, ddof=1))
    ax = vl.plot.sweep(frame, "bits", "coverage", vl.plot.style.figure().subplots())
    assert [text.get_text() for text in ax.get_xticklabels()] == ["2", "none"] and len(ax.containers) == 3
    with pytest.raises(vl.InputError, match="y is 'accuracy'"):
        vl.plot.sweep(frame, y="accuracy")


@dataclass(frozen=True)
class Threshold(vl.Settings):
    """A coding: a pixel spikes if it is brighter than the level."""

    level: float = vl.param(250.0, "least brightness", low=0, high=255, slider=(0, 255, 1))

    def __call__(self, values, t_max):
        return vl.Volleys.from_times(np.where(values > self.level, 0.0, np.inf))


@dataclass(frozen=True)
class Deadline:
    """A unit, in a plain dataclass."""

    after: float = 0.01

    def __call__(self, volleys):
        return vl.WTA(self.after)(volleys)


def unchanged(volleys):
    return volleys


@dataclass(frozen=True)
class Towards(vl.temporal.Rule):
    """A rule: each class's neuron steps towards its examples."""

    step: float = vl.param(0.001, "share of the way", low=0, high=1)

    def update(self, column, batch):
        values, weights = np.nan_to_num(batch.volleys.values()), column.weights.copy()
        for target in np.unique(batch.targets):
            weights[target] += self.step * (values[batch.targets == target].mean(0) - weights[target])
        return weights


def test_a_users_coding_unit_and_rule_are_tuned_by_path(parts):
    for design, name, values in [
        (Design([Excite()], Threshold()), "coding.level", (20, 200)),
        (Design([Excite(size=4, stride=2), Deadline(1000), Excite(gain=2)]), "units.1.after", (0.01, 0.2)),
        (Design([Excite(rule=Towards())]), "units.0.rule.step", (0.2, 1)),
    ]:
        task = TemporalTask(*parts, design)
        tuning = tune(task, {name: values}, trials=5)
        assert tuning.best.heldout_accuracy > tuning.trials[0].heldout_accuracy, name
        assert task.fit(tuning.best.values).score(parts[1]) == tuning.best.heldout_accuracy


def test_a_design_that_takes_no_rate_has_its_own_numbers_searched(parts):
    task = TemporalTask(*parts, Design([Excite(size=4, stride=2), Deadline(), Excite()]))
    searched = {"units.0.gain", "units.0.reach", "units.1.after", "units.2.gain", "units.2.reach"}
    assert set(tune(task, trials=2).best.values) == searched


def test_objects_are_choices_and_come_back_from_a_journal(parts, tmp_path):
    plateau = Curve([0, 9, 30], [0, 1, 1])
    task = TemporalTask(*parts, Design([Excite(size=4, stride=2), Deadline(), Excite(gain=2)]))
    space = {"units.1": [unchanged, vl.WTA(0.1)], "response": ["ramp", plateau]}
    tune(task, space, trials=6, journal=tmp_path / "search.json")
    resumed, whole = (
        tune(task, space, trials=9, journal=tmp_path / "search.json"),
        tune(task, space, trials=9),
    )
    assert [trial.values for trial in resumed.trials] == [trial.values for trial in whole.trials]
    assert set(whole.to_frame()["units.1"]) == {
        "Deadline(after=0.01)",
        "unchanged",
        "WTA(window=0.1, k=None)",
    }
    with pytest.raises(vl.InputError, match="have one name"):
        sweep(task, {"units.1": [lambda volleys: volleys, lambda volleys: volleys]})


def test_a_journal_does_not_outlive_an_edit_of_the_users_code(parts, tmp_path, monkeypatch):
    task = TemporalTask(*parts, Design([Excite(size=4, stride=2), Deadline(), Excite(gain=2)]))
    before = tune(task, ["units.1.after"], trials=3, journal=tmp_path / "search.json")
    monkeypatch.setattr(Deadline, "__call__", lambda self, volleys: vl.WTA(30 * self.after)(volleys))
    task = TemporalTask(*parts, task.design({}))
    with pytest.warns(UserWarning, match="no longer hold"):
        after = tune(task, ["units.1.after"], trials=3, journal=tmp_path / "search.json")
    assert after.trials[0] == task.measure(after.trials[0].values) != before.trials[0]


@pytest.mark.parametrize("task", ["fields", "two-layer", "temporal"])
def test_the_command_takes_a_response_and_the_axes(task, capsys):
    options = f"tune {task} --data digits --train 100 --score 200 --json --sweep --vary bits=none,3 loss=0.1"
    printed = []
    for response in "triangle", "step":
        assert main([*options.split(), "--response", response]) == 0
        printed.append(capsys.readouterr().out)
    assert '"bits": 3' in printed[0] and printed[0] != printed[1]
