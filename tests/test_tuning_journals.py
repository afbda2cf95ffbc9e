"""Journals that version 0.1.0 wrote, which are in ``saved/``, go on with no wrong number."""

import itertools
import json
import shutil
from pathlib import Path

import pytest

import volleylab as vl
from volleylab.studies import EednTask, FieldTask, TemporalTask, TwoLayerTask, search, tune

pytestmark = pytest.mark.filterwarnings("ignore:The scores in")

# The calls that wrote the journals, on the training part of "digits".
CALLS = {
    "fields": lambda data: {"task": FieldTask(vl.FieldStudy.split(data))},
    "moved-start": lambda data: {
        "task": FieldTask(vl.FieldStudy.split(data), t_wta=0),
        "space": {"t_wta": None, "silent": ["zero", "skip"]},
        "coverage": 0.3,
    },
    "two-layer": lambda data: {"task": TwoLayerTask(data[:200], data[200:400]), "coverage": 0.5},
    "temporal": lambda data: {"task": TemporalTask(data[:200], data[200:400])},
    "eedn": lambda data: {"task": EednTask(data[:200], data[200:400], epochs=3)},
}


def old_journal(name, folder):
    path = Path(shutil.copy(Path(__file__).with_name("saved") / f"v1-{name}.journal", folder))
    return path, json.loads(path.read_text())["trials"]


@pytest.mark.parametrize("name", CALLS)
def test_an_old_journal_goes_on_with_every_setting_and_only_true_scores(name, digits, tmp_path):
    (path, old), call = old_journal(name, tmp_path), CALLS[name](digits[0])
    task, moved = call["task"], name == "moved-start"
    tuning = tune(**call, journal=path, trials=len(old) + 2)
    assert len(tuning.trials) == len(old) + 2
    assert [trial.values for trial in tuning.trials[moved : moved + len(old)]] == [
        one["values"] for one in old
    ]
    assert tuning.trials[0].values.items() <= task.start.items()
    for trial in tuning.trials:
        fresh = task.measure(trial.values, call.get("coverage"))
        assert trial.measures() == pytest.approx(fresh.measures(), rel=1e-4, nan_ok=True)
    assert tune(**call, journal=path, trials=len(old) + 2).to_frame().equals(tuning.to_frame())


def test_an_old_journal_goes_on_though_its_preset_has_changed(tmp_path):
    (path, old), data = old_journal("temporal-best", tmp_path), vl.datasets.load("mnist-sample")[0]
    with pytest.warns(UserWarning, match="no longer hold"):
        tuning = tune(TemporalTask(data[:30], data[30:130], "best"), journal=path, trials=3)
    assert all(one["values"] in [trial.values for trial in tuning.trials] for one in old)
    assert json.dumps(json.loads(path.read_text())["outdated"]) == json.dumps(old)


def test_scores_that_still_hold_are_not_measured_again(digits, tmp_path, monkeypatch):
    (path, old), call = old_journal("two-layer", tmp_path), CALLS["two-layer"](digits[0])
    measured, measure = [], TwoLayerTask.measure
    monkeypatch.setattr(TwoLayerTask, "measure", lambda *a: measured.append(1) or measure(*a))
    assert len(tune(**call, journal=path, trials=len(old)).trials) == len(old) and len(measured) == 1


def test_outdated_scores_are_announced_and_kept_even_through_an_interrupt(digits, tmp_path):
    (path, old), call = old_journal("fields", tmp_path), CALLS["fields"](digits[0])
    with pytest.warns(UserWarning, match="no longer hold"):
        list(itertools.islice(search(**call, journal=path), 2))
    assert json.dumps(json.loads(path.read_text())["outdated"]) == json.dumps(old)
    tuning = tune(**call, journal=path, trials=2)
    assert [trial.values for trial in tuning.trials] == [one["values"] for one in old]


@pytest.mark.parametrize("other", ["data", "start", "kind"])
def test_an_old_journal_of_another_search_is_refused_and_left_alone(other, digits, tmp_path):
    path, _ = old_journal("fields", tmp_path)
    before, study = path.read_bytes(), vl.FieldStudy.split(digits[0][:: -1 if other == "data" else 1])
    task = FieldTask(study, slope=1) if other == "start" else study
    with pytest.raises(vl.InputError, match="another task"):
        search(TwoLayerTask(study.train, study.score) if other == "kind" else task, journal=path)
    assert path.read_bytes() == before
