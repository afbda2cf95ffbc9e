"""The Neuron page, worked through its controls with no browser."""

import json
from pathlib import Path

import acting
import numpy as np
import pytest
from acting import move, npz, remade

import volleylab as vl

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def panel():
    return vl.widgets.NeuronExplorer("digits").wait()


def few(digits):
    train, test = digits
    return npz(x_train=train.images, y_train=train.labels, x_test=test.images[:24], y_test=test.labels[:24])


@pytest.mark.parametrize("seed", range(6))
def test_random_actions(seed, digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"few.npz": few(digits), "table.csv": acting.TABLE}
    for name, content in files.items():
        Path(name).write_bytes(content)

    def upload(panel, rng):
        panel.data.read(dict([rng.choice(list(files.items()))]))

    def case(panel, rng):
        panel.show_case(rng.choice(["same", "similar", "dissimilar"]))

    actions = [upload, case, move("data", "digits", "mnist-sample"), move("example", 3, 60, 5000)]
    actions.append(move("response", "triangle", "ramp", "step", "biexponential"))
    acting.play(lambda: vl.widgets.NeuronExplorer("digits"), actions, seed, 20)


def test_the_slides_three_cases(panel):
    spikes = []
    for case in "dissimilar", "similar", "same":
        panel.show_case(case)
        spikes.append(panel.wait().spike)
    assert np.inf == spikes[0] > spikes[1] > spikes[2]
    total = next(trace for trace in panel.lone.potential.traces if trace["name"] == "sum")
    assert (total["x"][total["y"].argmax()], total["y"].max()) == pytest.approx((9.2 + 24 - 3, 8 + 2 + 6 + 4))
    assert np.interp(panel.spike, total["x"], total["y"]) == pytest.approx(17, rel=1e-5)
    assert remade(panel)


def test_fewer_test_images_than_the_chosen_one(panel, digits):
    panel.set(example=60)
    panel.data.read({"few.npz": few(digits)})
    assert (panel.wait().error, panel.settings["example"], panel.controls["example"].max) == ("", 23, 23)
    panel.set(example=60)
    assert panel.wait().error == "example is 60, but here it must be at most 23."


def test_a_late_spike_stays_on_the_chart(panel):
    panel.set(time_a=60, time_b=78, time_c=66, time_d=72)
    end = json.loads(panel.wait().lone.potential._figure)["layout"]["xaxis"]["range"][1]
    assert 80 < panel.spike < end == panel.controls["time_a"].max


def test_the_first_releases_settings_and_link_open_whole(panel, monkeypatch):
    saved = json.loads((SAVED / "v1-neuron-settings.json").read_text())["settings"]
    panel.load_settings(SAVED / "v1-neuron-settings.json")
    monkeypatch.setenv("VOILA_REQUEST_URL", (SAVED / "v1-neuron-link.txt").read_text().strip())
    for each in panel, vl.widgets.NeuronExplorer():
        assert each.wait().error == ""
        assert {name: each.settings[name] for name in saved} == saved


@pytest.mark.parametrize("response", ["ramp", "step", "biexponential"])
def test_the_response_menu(panel, response):
    before = panel.table()
    panel.controls["response"].value = response
    assert not panel.wait().table().equals(before)
    assert panel.controls["t_fall"].disabled == (response != "biexponential")
    assert remade(panel)
    panel.load_settings(SAVED / "v1-neuron-settings.json")
    assert panel.wait().settings["response"] == "triangle"
