"""Searches and sweeps: their results, their journal, and the executors that run them."""

import itertools
import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import volleylab as vl
from volleylab.cli import main
from volleylab.studies import (
    EednTask,
    FieldTask,
    TemporalTask,
    Trial,
    Tuning,
    TwoLayerTask,
    search,
    sweep,
    tune,
)


@pytest.fixture(scope="module")
def study(digits):
    return vl.FieldStudy.split(digits[0])


@pytest.fixture(scope="module")
def alone(study):
    return tune(study, trials=18)


def same(one, other):
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame(), check_exact=True)


def test_a_search_starts_at_the_slides_and_reports_what_the_study_gives(study, alone):
    assert alone.trials[0].values == {"t_rise": 9.2, "t_fall": 40, "threshold": 34, "t_wta": 0.04}
    for trial in alone.trials[0], alone.best:
        result = study.run(vl.Neuron.pick(trial.values), trial.values["t_wta"])
        assert trial.heldout_accuracy == result.heldout_accuracy.mean()
        assert trial.coverage == result.coverage.mean()


def test_a_search_mends_a_poor_start_on_unseen_images(study, digits):
    task = FieldTask(study, threshold=10)
    best = tune(task, ["threshold", "t_wta"], trials=24).best
    before, after = (task.measure(values, data=digits[1]) for values in ({}, best.values))
    assert after.heldout_accuracy > before.heldout_accuracy + 0.1


@pytest.mark.parametrize(
    ("start", "space"),
    [
        ({"t_wta": 0}, None),
        ({"threshold": 200}, {"threshold": (20, 60), "silent": ["skip"]}),
        ({"size": 6}, ["threshold"]),
        ({"t_rise": 50}, ["t_rise", "t_fall", "threshold", "t_wta", "slope", "pivot", "dilate"]),
    ],
)
def test_trial_0_is_the_users_own_setting_and_the_rest_keep_to_the_ranges(study, start, space):
    task = FieldTask(study, **start)
    tuning = tune(task, space, trials=8)
    assert repr(tuning.trials[0].measures()) == repr(task.measure({}).measures())
    assert tuning.best.heldout_accuracy >= task.measure({}).heldout_accuracy
    for name, value in start.items():
        assert tuning.trials[0].values.get(name, value) == value
        assert all(trial.values.get(name) != value for trial in tuning.trials[1:])


def test_no_goal_rises_above_chance_on_shuffled_labels(sample):
    train, score = sample[0][:2000], sample[1]
    shuffled = vl.Dataset(score.images, np.random.default_rng(0).permutation(score.labels))
    trial = FieldTask(vl.FieldStudy(train, shuffled)).measure({})
    assert trial.heldout_accuracy < 0.11 and trial.answered_accuracy < 0.115


def test_the_order_of_the_scored_examples_changes_no_goal(study):
    labels = study.score.labels
    turns = np.concatenate(
        [np.flatnonzero(labels == digit)[:50, None] for digit in range(10)], axis=1
    ).ravel()
    in_turn, mixed = (
        FieldTask(vl.FieldStudy(study.train, study.score[rows])).measure({})
        for rows in (turns, np.sort(turns))
    )
    assert in_turn == mixed and mixed.heldout_accuracy > 0.5


def test_a_parameter_that_would_not_act_is_refused(study, digits):
    deep, threshold = TemporalTask(digits[0][:200], digits[0][200:300]), "units.0.neuron.threshold"
    for call, message in [
        (lambda: sweep(deep, {threshold: [1, 34, 5000]}), "threshold would have no effect.*reach"),
        (lambda: tune(deep, [threshold]), "threshold would have no effect.*reach"),
        (
            lambda: sweep(study, {"response": ["step", "ramp"], "t_fall": [1, 9]}),
            "t_fall would have no effect",
        ),
        (lambda: sweep(study, {"threshold": [30]}, coverage=0.5), "does nothing in a sweep"),
        (lambda: sweep(EednTask(deep.train, deep.score), {"jitter": [0, 1]}), "not a parameter here"),
        (lambda: deep.fit({"units.0.neuronz": 8}), "not a parameter here"),
        (lambda: tune(study, trails=5), "trails is not a setting"),
    ]:
        with pytest.raises(vl.InputError, match=message):
            call()
    frame = sweep(deep, {"units.0.reach": [0], threshold: [1, 15, 5000], "training.epochs": [2]})
    assert frame.heldout_accuracy.nunique() == 3
    assert "t_fall" not in tune(FieldTask(study, response="ramp"), trials=2).best.values


def test_a_trial_runs_the_scored_examples_once(digits, monkeypatch):
    calls, outputs = [], vl.temporal.Network.outputs
    monkeypatch.setattr(vl.temporal.Network, "outputs", lambda *a: calls.append(1) or outputs(*a))
    assert TwoLayerTask(*digits[0].split(0.5)).measure({}, coverage=0.5).curve and len(calls) == 1


def test_required_coverage_and_the_front():
    points = [(0.9, 0.2), (0.8, 0.6), (0.7, 0.5), (0.6, 0.9), (np.nan, 0), (0.8, 0.55)]
    trials = tuple(Trial({}, right * coverage, right, coverage) for right, coverage in points)
    assert [Tuning(trials, need).best.coverage for need in (None, 0.1, 0.6, 0.95)] == [0.9, 0.2, 0.6, 0.9]
    assert Tuning(trials).front().trial.tolist() == [0, 1, 3]


def test_a_sweep_is_tidy_and_marks_impossible_settings(study):
    frame = sweep(study, {"t_rise": [2, 9.2], "size": range(3, 6)})
    assert frame[["t_rise", "size"]].to_numpy().tolist() == [[t, s] for t in (2, 9.2) for s in (3, 4, 5)]
    assert frame.error.str.contains("must exceed gamma").tolist() == [True] * 3 + [False] * 3
    larger = vl.FieldStudy(study.train, study.score, size=5)
    assert frame.heldout_accuracy[5] == larger.run().heldout_accuracy.mean()


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (["treshold"], "'treshold' is not a parameter here. They are t_rise"),
        ({"threshold": (-1, 5)}, "threshold is -1, but must be"),
        ({"threshold": (9, 5)}, r"must be \(low, high\)"),
        ({"t_rise": (1, 2)}, "No trial could run.*gamma"),
        ({"bits": None, "seed": None}, "seed has no usual range"),
    ],
)
def test_a_bad_space_is_refused(space, message, study):
    with pytest.raises(vl.InputError, match=message):
        tune(study, space, trials=3)


def test_placement_is_searched_at_a_required_coverage(digits):
    task = TwoLayerTask(*digits[0].split(0.5))
    tuning = tune(task, "placement", trials=6, coverage=0.5)
    assert len({tuple(task.corners(trial.values)) for trial in tuning.trials}) > 3
    network = task.fit(tuning.best.values).with_window(tuning.best.window)
    assert network.design.units[0].corners == tuple(task.corners(tuning.best.values))
    answers = network.classify(task.score)
    assert 0.5 <= (answers >= 0).mean() == tuning.best.coverage < 0.52
    assert (answers == task.score.labels)[answers >= 0].mean() == tuning.best.answered_accuracy


def test_any_declared_parameter_of_either_model(digits):
    train, score = digits[0][:200], digits[0][200:300]
    network = TemporalTask(train, score).fit({"units.0.neuron.t_fall": 55.0, "training.epochs": 1})
    assert (network.design.units[0].neuron.t_fall, network.design.training.epochs) == (55, 1)
    frame = sweep(EednTask(train, score, epochs=3), {"rate": [0, 20]})
    assert frame.heldout_accuracy[1] > frame.heldout_accuracy[0]


def interrupt_after(count, monkeypatch):
    measure, calls = FieldTask.measure, itertools.count()

    def interrupted(*arguments):
        if next(calls) == count:
            raise KeyboardInterrupt
        return measure(*arguments)

    monkeypatch.setattr(FieldTask, "measure", interrupted)


def test_an_interrupted_search_gives_its_trials_and_can_go_on(study, alone, monkeypatch, tmp_path):
    interrupt_after(6, monkeypatch)
    with pytest.warns(UserWarning, match="has 6 of its 18 trials"):
        stopped = tune(study, trials=18)
    assert stopped.interrupted and len(stopped.trials) == 6
    stopped.save(tmp_path / "search.json")
    same(tune(study, trials=18, journal=tmp_path / "search.json"), alone)


def test_an_interrupted_sweep_gives_its_rows(study, monkeypatch):
    interrupt_after(3, monkeypatch)
    with pytest.warns(UserWarning, match="has 3 of its 10 rows"):
        frame = sweep(study, {"threshold": range(30, 40)})
    assert frame.threshold.tolist() == [30, 31, 32] and frame.attrs["interrupted"]


@pytest.mark.filterwarnings("ignore:The s.* was interrupted")
def test_an_interrupted_command_keeps_its_trials_unasked(alone, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "interrupted-tuning-1.json").write_text("mine")
    command = ["tune", "--data", "digits", "--trials", "18", "--json"]
    interrupt_after(6, monkeypatch)
    assert main(command) == 130
    assert "--journal interrupted-tuning-2.json" in capsys.readouterr().err
    assert len(json.loads((tmp_path / "interrupted-tuning-2.json").read_text())["trials"]) == 6
    assert main([*command, "--journal", "interrupted-tuning-2.json"]) == 0
    assert json.loads(capsys.readouterr().out)["best"] == alone.best.values
    assert (tmp_path / "interrupted-tuning-1.json").read_text() == "mine"

    interrupt_after(2, monkeypatch)
    assert main(["tune", "--data", "digits", "--sweep", "--vary", "threshold=30,31,32"]) == 130
    assert pd.read_csv("interrupted-tuning-1.csv").threshold.tolist() == [30, 31]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("fields --preset best", "--preset does nothing for fields"),
        ("two-layer --stride 3", "--stride does nothing for two-layer"),
        ("temporal --size 3", "--size does nothing for temporal"),
        ("eedn --response ramp", "--response does nothing for eedn"),
        ("eedn --coverage 0.5", "--coverage does nothing for eedn"),
        ("--sweep --vary size=3,4 --trials 5", "--trials is for a search"),
        ("--sweep --vary size=3,4 --seed 0", "--vary seed=0,1,2"),
        ("--sweep --vary size=3,4 --journal a.json", "--journal is for a search"),
        ("--sweep --vary size=3,4 --size 5", "--size does nothing in a sweep"),
        ("--sweep --vary size=3,4 --coverage 0.5", "does nothing in a sweep"),
        ("--vary size=3,4 size=5,6", "names size twice"),
    ],
)
def test_an_option_that_would_not_act_is_refused(options, message, capsys):
    assert main(["tune", *options.split(), "--data", "digits"]) == 2
    assert message in capsys.readouterr().err


KILLED = """
import os, sys
import volleylab as vl
for tuning in vl.studies.search(vl.FieldStudy.split(vl.datasets.load("digits")[0]), journal=sys.argv[1]):
    if len(tuning.trials) == 14:
        os._exit(9)
"""


def test_a_killed_search_resumes_to_the_same_trials(study, alone, tmp_path):
    journal = tmp_path / "search.json"
    assert subprocess.run([sys.executable, "-c", KILLED, journal]).returncode == 9
    steps = list(search(study, trials=18, journal=journal))
    assert [len(step.trials) for step in steps] == [14, 15, 16, 17, 18]
    same(steps[-1], alone)
    with pytest.raises(vl.InputError, match="another seed"):
        search(study, seed=1, journal=journal)
    with pytest.raises(vl.InputError, match="another task"):
        search(vl.FieldStudy(study.score, study.train), journal=journal)


def test_threads_and_processes_give_the_same_trials(study, alone):
    for executor in (
        ThreadPoolExecutor(3),
        ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), max_tasks_per_child=12),
    ):
        with executor:
            same(tune(study, trials=18, executor=executor), alone)


def test_a_dask_cluster_gives_the_same_trials(study, alone, capsys):
    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**local) as cluster, Client(cluster) as client:
        same(tune(study, trials=18, executor=client.get_executor()), alone)
        grid = {"threshold": range(30, 40)}
        pd.testing.assert_frame_equal(sweep(study, grid, executor=client.get_executor()), sweep(study, grid))
        assert (
            main(
                ["tune", "--data", "digits", "--trials", "18", "--json", "--dask", cluster.scheduler_address]
            )
            == 0
        )
    assert json.loads(capsys.readouterr().out)["best"] == alone.best.values


def test_the_command(tmp_path, capsys):
    out = tmp_path / "trials.csv"
    options = ["tune", "--data", "digits", "--out", str(out), "--vary", "silent=zero,skip"]
    assert main([*options, "t-wta=0.01:0.1", "--trials", "5"]) == 0
    assert "359 test examples that it never saw" in capsys.readouterr().out
    assert pd.read_csv(out).t_wta.between(0.01, 0.1).sum() == 5
    assert main([*options, "threshold=30,34", "--sweep"]) == 0
    assert pd.read_csv(out).threshold.tolist() == [30, 34, 30, 34]
    assert main([*options, "threshold", "--sweep"]) == 2
