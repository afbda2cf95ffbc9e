"""The field study, from Python and from the command line."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from temporal_cases import reference_measures

import volleylab as vl
from volleylab.cli import main
from volleylab.studies import field
from volleylab.temporal import reference


@pytest.fixture(scope="module")
def study(sample):
    return vl.FieldStudy.split(sample[0], 600, 600)


def test_caching_and_batching_change_nothing(study, monkeypatch):
    study.run(vl.Neuron(threshold=40), 0.5)
    kept = study.run(vl.Neuron(threshold=40), 0.1)
    monkeypatch.setattr(field, "KEPT_BYTES", 50_000)
    monkeypatch.setattr(field, "BATCH_SPIKES", 4000)
    small = vl.FieldStudy(study.train, study.score)
    small.run(vl.Neuron(threshold=40), 0.5)
    assert small.run(vl.Neuron(threshold=40), 0.1).to_frame().equals(kept.to_frame())


@pytest.mark.parametrize(("low", "high"), [(0, 180), (100, 160), (110, 256)])
def test_bytes_are_coded_as_they_are(low, high):
    rng, neuron = np.random.default_rng(0), vl.Neuron()
    labels, images = rng.choice([-5, 3, 70], 80), rng.integers(low, high, (80, 4, 4), np.uint8)
    times = np.array([reference.onoff(image, neuron.t_max) for image in images])
    weights = reference.class_means(times[:40], labels[:40], neuron, "zero")
    outputs = [reference.inhibit(reference.column(weights, volley, neuron), 0.04) for volley in times[40:]]
    for form in images, images / np.float32(255):
        study = vl.FieldStudy.split(vl.Dataset(form, labels))
        assert_array_equal(study.pixels[..., 0], images[40:])
        assert_array_equal(study.run(neuron).at(1, 1), reference_measures(outputs, labels[40:].tolist()))


def test_a_close_look_agrees_with_the_maps(study):
    neuron = vl.Neuron(t_rise=12, t_max=20)
    close, measures = study.field(13, 15, neuron, "skip"), study.run(neuron, 0.002, "skip").at(13, 15)
    assert tuple(getattr(close.table(0.002), name) for name in field.MEASURES) == measures
    point = close.curve([0.002]).iloc[0]
    assert (point.coverage, point.answered_accuracy) == (measures.coverage, measures.answered_accuracy)
    assert point.accuracy == point.coverage * point.answered_accuracy


@pytest.mark.parametrize(
    ("neuron", "t_wta", "words"),
    [
        (vl.Neuron(threshold=200), 0.04, "No neuron fires for 100%"),
        (vl.Neuron(threshold=70, t_fall=1), 0.04, "lengthen Tfall"),
        (vl.Neuron(), 20, "Narrow tWTA"),
        (vl.Neuron(t_rise=30, threshold=5), 0, "Tfall has no effect"),
    ],
)
def test_notes_say_why(study, neuron, t_wta, words):
    assert words in " ".join(study.field(13, 15, neuron).notes(t_wta))
    assert not study.field(13, 15).notes()


def test_study_command(study, capsys):
    command = "study --data mnist-sample --train 600 --score 600 --t-fall 5 --t-wta 0.1 --json"
    assert main(command.split()) == 0
    report, expected = json.loads(capsys.readouterr().out), study.run(vl.Neuron(t_fall=5), 0.1)
    assert report["single_accuracy"][0][0] is None
    for name in field.MEASURES:
        assert_array_equal(np.array(report[name], float), getattr(expected, name))


def test_study_command_scales_the_threshold_and_names_bad_input(capsys):
    assert main(["study", "--data", "digits", "--size", "8", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["neuron"]["threshold"] == 136
    assert main(["study", "--data", "digits", "--t-rise", "2"]) == 2
    assert "t_rise is 2" in capsys.readouterr().err


def test_study_command_takes_a_response_and_refuses_what_it_ignores(tmp_path, capsys, digits):
    (tmp_path / "curve.csv").write_text("time,level\n0,0\n10,1\n40,0\n")
    study = vl.FieldStudy.split(digits[0])
    for option, response in (
        ("step", "step"),
        (tmp_path / "curve.csv", vl.temporal.Curve([0, 10, 40], [0, 1, 0])),
    ):
        assert main(["study", "--data", "digits", "--response", str(option), "--json"]) == 0
        expected = study.run(vl.Neuron(response=response)).coverage
        assert_array_equal(json.loads(capsys.readouterr().out)["coverage"], expected)
    assert main(["study", "--data", "digits", "--response", "ramp", "--t-fall", "3"]) == 2
    assert "--t-fall would do nothing" in capsys.readouterr().err


def test_a_studys_fields_may_be_rectangular_and_dilated(digits):
    field = vl.FieldStudy(*digits, size=(2, 3), stride=1, dilation=(3, 2)).field(2, 3)
    pixels = vl.datasets.Schema.learn(digits[0]).pixels(digits[1])
    assert_array_equal(field.volleys.times, vl.temporal.encode(pixels[:, [1, 4]][:, :, [2, 4, 6]]).times)


def test_reproduce_does_not_pass_other_data_off_as_mnist(sample):
    found = vl.studies.reproduce(sample[0][:400], sample[1])
    assert set(found.figures.verdict) == {"other data"}
    assert "cannot be compared" in str(found)


def test_a_command_spares_its_own_input(tmp_path, capsys, digits):
    path = tmp_path / "mine.npz"
    np.savez(path, x=digits[1].images, y=digits[1].labels)
    before = path.read_bytes()
    for command in ["train", "temporal", "--data"], ["predict"], ["tune", "--journal"]:
        assert main([*command, str(path), "--out", f"{tmp_path}/./mine.npz"]) == 2
        assert "must differ" in capsys.readouterr().err
    assert path.read_bytes() == before


def test_train_command(tmp_path, capsys, digits):
    assert main(["train", "temporal", "--data", "digits", "--out", str(tmp_path / "m.volley"), "--json"]) == 0
    assert (
        json.loads(capsys.readouterr().out)["test_accuracy"]
        == vl.load(tmp_path / "m.volley").score(digits[1])
        > 0.94
    )


@pytest.mark.parametrize("response", ["triangle", "ramp", "step", "biexponential"])
def test_a_window_scores_the_same_whichever_runs_came_before(response):
    data, neuron = vl.datasets.load("digits")[0], vl.Neuron(response=response)
    study = vl.FieldStudy.split(data)
    for t_wta in 0.04, 3, 0, 0.5:
        fresh = vl.FieldStudy.split(data).run(neuron, t_wta)
        assert study.run(neuron, t_wta).to_frame().equals(fresh.to_frame())
