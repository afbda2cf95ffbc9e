"""The Learning page, without a browser, and the study that it runs."""

import time

import acting
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from volleylab.errors import InputError
from volleylab.studies import StreamStudy
from volleylab.studies.stream import USUAL
from volleylab.widgets import LearningExplorer
from volleylab.widgets.learning.pictures import answers_picture


@pytest.fixture
def panel():
    panel = LearningExplorer().wait()
    yield panel
    panel.close()


def stepped(panel, count):
    panel.step(count)
    assert panel.wait().error == ""
    return panel.shown


def step(panel, rng):
    panel.step(rng.choice([1, 7, 40]))


def play_briefly(panel, rng):
    panel.play()
    time.sleep(0.05)
    panel.pause()
    panel._run.wait()


def upload(panel, rng):
    series = np.random.default_rng(0).normal(size=(40, 12))
    if rng.random() < 0.5:
        panel.data.read({"table.csv": acting.TABLE})
    else:
        panel.data.read({"series.npz": acting.npz(x=series, y=series[:, 0] > 0)}, layout="series")


ACTIONS = [
    *(step, step, step, play_briefly),
    lambda panel, rng: panel.find_mistake(),
    lambda panel, rng: panel.reset(),
    acting.move("data", "yin-yang", "digits", "spike-patterns"),
    acting.move("rule", *USUAL),
    acting.move("response", "triangle", "ramp", "step", "biexponential"),
    acting.move("example", None, 3, 599),
    *(acting.move(name, True, False) for name in ("swap", "turn", "flatten")),
]


@pytest.mark.parametrize("seed", range(4))
def test_random_actions(seed):
    acting.play(LearningExplorer, ACTIONS, seed, length=16).close()


def test_random_actions_on_uploads():
    acting.play(
        LearningExplorer, [*ACTIONS[:6], upload, upload, *ACTIONS[7:]], 0, length=16, script=False
    ).close()


@pytest.mark.parametrize("rule", USUAL)
def test_each_rule_learns_digits_at_its_usual_settings(digits, rule):
    assert StreamStudy.start(digits[0], 3, rule=rule).run(700).error < 0.25


def test_a_study_does_not_depend_on_how_it_is_cut(digits):
    start = StreamStudy.start(digits[0][:50], 2, jitter=2)
    whole, parts = start.run(130), start.run(1).run(60).run(69)
    assert_array_equal(whole.outcomes, parts.outcomes)
    assert_array_equal(whole.network.columns[0].weights, parts.network.columns[0].weights)


def test_the_yin_yang_is_learned_from_timing_alone(panel):
    assert stepped(panel, 1500).scores.accuracy > 0.9
    panel.set(swap=True)
    assert panel.wait().shown.scores.accuracy < 0.4 < 0.85 < stepped(panel, 1000).scores.accuracy
    panel.set(flatten=True)
    assert len(np.unique(panel.wait().shown.answers)) == 1
    assert "without their times" in panel.key.value


def test_the_map_has_the_answers_of_the_dots_that_lie_on_it(panel):
    stepped(panel, 400)
    for settings in {"t_wta": 0.1}, {"turn": True}:
        panel.set(**settings)
        result = panel.wait().shown
        picture, plane = answers_picture(result), result.tested.plane
        ground = np.full(plane.inside.shape, -2)
        ground[plane.inside] = result.race(plane.cells)[0]
        columns, rows = (picture.places * len(ground)).astype(int).T
        assert np.mean(ground[rows, columns] == result.answers) > 0.93
        assert_array_equal(picture.pixels[..., 3] == 0, ground == -1)
        assert 0 < result.scores.coverage < 1


def test_step_makes_the_changes_that_were_shown(panel):
    stepped(panel, 200)
    panel.find_mistake()
    before = panel.wait().shown
    assert before.example.answer != before.example.target and before.example.change.any()
    weights = [result.study.network.columns[0].weights for result in (before, stepped(panel, 1))]
    assert_array_equal(weights[1] - weights[0], before.example.change)


def test_no_single_click_loses_a_run(panel):
    table = stepped(panel, 60).table()
    assert panel.shell.at_stake
    for there, back in ({"data": "digits"}, {"data": "yin-yang"}), ({"neurons": 2}, {"neurons": None}):
        panel.set(**there)
        assert stepped(panel, 5).study.seen == 5
        panel.set(**back)
        assert panel.wait().table().equals(table)
    panel.reset()
    assert (panel.wait().study.seen, panel._reset.description) == (0, "Undo reset")
    panel.reset()
    assert panel.wait().table().equals(table)


def test_controls_act_during_a_run_and_the_script_remakes_it(panel):
    panel.play()
    for settings in {"t_rise": 20}, {"rule": "mean", "swap": True}, {"jitter": 1, "t_wta": 0.1}:
        panel.set(**settings)
        seen = panel.wait().study.seen
        while panel.study.seen < seen + 30:
            time.sleep(0.02)
    panel.pause()
    panel._run.wait()
    assert panel.wait().study.network.columns[0].neuron.t_rise == 20
    assert [word for _, word in panel.shown.events][-2:] == ["swap, mean", "jitter"]
    assert acting.remade(panel)
    assert panel.export("pdf").startswith(b"%PDF")


def test_what_cannot_be_shown_is_refused(panel):
    with pytest.raises(InputError, match="must exceed gamma"):
        panel.set(t_rise=2)
    panel.set(data="digits", example=500)
    assert "0 to 358" in panel.wait().error
    assert panel.state.data.name == "yin-yang"
