"""Files of format version 1 must load and answer as they did when written. They were trained on ``digits``.

Run this module to write a set for a new version. Never write over an old one.
"""

import itertools
import json
from pathlib import Path

import pytest

import volleylab as vl
from volleylab.storage import VERSION
from volleylab.temporal import WTA, Design, Excite, Neuron, Pool, Training

FOLDER = Path(__file__).parent / "saved"
LAYERS = [(16, 3, 1, 1, 1), (32, 2, 2, 0, 1), (40, 2, 2, 0, 1)]


@pytest.mark.parametrize("kind", ["temporal", "temporal-idle", "temporal-reward", "eedn"])
def test_an_old_network_gives_its_old_answers(kind, digits):
    answers = json.loads((FOLDER / "v1-answers.json").read_text())[kind]
    assert vl.load(FOLDER / f"v1-{kind}.volley").predict(digits[1][:60]).tolist() == answers


def test_an_old_checkpoint_trains_on(digits):
    checkpoint = vl.load(FOLDER / "v1-checkpoint.volley")
    assert vl.eedn.fit(digits[0], LAYERS, resume=checkpoint).score(digits[1]) > 0.8


if __name__ == "__main__":
    train, test = vl.datasets.load("digits")
    first = Excite(rule="winner", size=4, neurons=16, shared=True, neuron=Neuron(t_rise=24, slope=1))
    last = vl.temporal.preset("quick", train).units[-1]
    design = Design((first, WTA(0.3), Pool(2, 1), last), training=Training(epochs=10))
    networks = {"temporal": vl.temporal.fit(train, design), "eedn": vl.eedn.fit(train, LAYERS, epochs=15)}
    run = vl.eedn.train(train, LAYERS, epochs=15)
    next(itertools.dropwhile(lambda step: step.epoch < 14, run))
    stem = f"v{VERSION}"
    for name, model in (networks | {"checkpoint": run.checkpoint()}).items():
        vl.save(model, FOLDER / f"{stem}-{name}.volley")
    answers = {name: network.predict(test[:60]).tolist() for name, network in networks.items()}
    (FOLDER / f"{stem}-answers.json").write_text(json.dumps(answers) + "\n")
    print({name: network.score(test) for name, network in networks.items()})
