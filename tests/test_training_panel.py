"""The training panel, worked through its controls with no browser."""

import time

import acting
import pytest
from acting import move, remade, words

import volleylab as vl
from volleylab.widgets import models

LAYERS = [(4, 3, 1, 1), (32, 3, 2, 1), (40, 2, 2, 0, 2)]
TEXT = "4 3 1 1\n(32, 3, 2, 1),\n\n40,2,2,0,2"


def make(kind=vl.widgets.TrainingExplorer):
    return kind("digits", layers=TEXT, epochs=3)


@pytest.fixture
def panel(monkeypatch):
    panel = make().wait()
    panel.files = {}
    monkeypatch.setattr(panel.shell, "download", panel.files.__setitem__)
    yield panel
    panel.close()


def train(panel, updates=float("inf")):
    panel.play(updates).join()
    return panel.wait().shown.progress


def download(panel):
    panel.download_model()
    return vl.load(panel.files["eedn.volley"])


def press(panel, label):
    next(each for each in acting.family(panel) if getattr(each, "description", "") == label).click()


def test_the_editor_says_what_fits_and_its_cores(panel):
    assert f"Fits: {sum(vl.truenorth.count_cores(LAYERS, (8, 8, 1)))} cores" in panel.fit.value
    train(panel, 1)
    for text, message in ("16,1\n10,3", "limit is 128"), ("4\n<b>", "&lt;b&gt;"), ("4\n0", "features is 0"):
        panel.set(layers=text)
        assert "Layer 1" in panel.wait().fit.value and message in panel.fit.value
    press(panel, "Start")
    assert "features is 0" in panel.wait().error
    panel.set(layers=TEXT)
    assert panel.wait().shown.progress.batch == 1


def test_the_script_remakes_a_run_that_was_steered(panel):
    assert remade(panel)
    panel.set(rate=11)
    train(panel, 13)
    panel.set(rate=3, hysteresis=0.3)
    assert train(panel, 7).changes == {0: {"rate": 11, "hysteresis": 0.1}, 13: {"rate": 3, "hysteresis": 0.3}}
    assert len(panel.table()) == 20 and remade(panel)
    names = {}
    exec(panel.script(), names)
    assert vl.storage.to_bytes(names["network"]) == vl.storage.to_bytes(download(panel))
    assert train(panel).done and panel.table().validation_accuracy.iloc[-1] > 0.5
    assert remade(panel) and len(panel.script().splitlines()) <= 10
    assert panel.export("pdf").startswith(b"%PDF") and panel.error == ""


@pytest.mark.parametrize("updates", [0, 14, float("inf")])
def test_the_page_scores_the_very_network_that_download_gives(panel, digits, updates):
    train(panel, updates)
    network = download(panel)
    assert f"{network.score(digits[1]):.3f}test accuracy" in words(panel.wait().progress.value)
    assert "on all 359 test examples; coverage 1" in panel.basis.value
    assert list(acting.bars(panel.votes).values()) == network.votes(digits[1])[0].tolist()


def test_the_validation_figure_is_named(panel):
    train(panel, 14)
    assert f"{panel.table().validation_accuracy[9]:.3f}validation accuracy" in words(panel.progress.value)
    assert "Validation: at update 10, on 72 held-out training examples" in panel.basis.value


def test_a_finished_run_is_what_fit_gives(panel, digits):
    train(panel)
    expected = vl.eedn.fit(digits[0], LAYERS, training=vl.eedn.Training.pick(panel.settings))
    assert vl.storage.to_bytes(download(panel)) == vl.storage.to_bytes(expected)
    assert train(panel).batch == 30 and "is done" in panel.error


def test_a_download_during_a_long_run_is_trained_so_far(panel, digits):
    panel.set(epochs=100_000)
    thread = panel.play()
    while panel.shown.progress.batch < 20:
        time.sleep(0.01)
    assert "–test accuracy" in words(panel.progress.value)
    score = download(panel).score(digits[1])
    assert not thread.is_alive() and score > 0.5
    assert f"paused{score:.3f}test accuracy" in words(panel.wait().progress.value)


def test_a_changed_setting_and_a_step_lose_no_run(panel):
    train(panel, 12)
    table = panel.table()
    panel.set(momentum=0.5)
    assert "Run 1 is kept at update 12" in panel.wait().notes.value and "momentum 0.9" in panel.notes.value
    assert panel.table().empty and "momentum=0.5" in panel.script()
    assert train(panel, 1).number == 2
    panel.menu.value = "1: digits, 12 updates"
    assert panel.wait().settings["momentum"] == 0.9 and panel.table().equals(table)
    assert train(panel, 1).batch == 13 and remade(panel)


def test_reset_keeps_the_run_too(panel):
    assert not panel.shell.at_stake
    train(panel, 5)
    panel.reset()
    panel.wait().reset()
    assert panel.wait().shown.progress.batch == 0 and panel.menu.options == (
        "1: digits, 5 updates",
        "2: digits",
    )
    assert panel.shell.at_stake
    panel.choose(1)
    assert panel.wait().shown.progress.batch == 5


@pytest.mark.parametrize("how", ["pause", "reset", "close", "another setting"])
def test_a_run_stops(panel, how):
    panel.set(epochs=100_000)
    thread = panel.play()
    getattr(panel, how, lambda: panel.set(seed=1))()
    thread.join(30)
    assert not thread.is_alive() and not panel.wait().running


def test_a_refused_upload_does_not_disturb_a_run(panel):
    panel.set(epochs=100_000)
    panel.play()
    acting.upload_rubbish(panel, None)
    assert panel.wait().error and panel.running


def test_quick_steps_all_count(panel):
    for _ in range(3):
        press(panel, "Step")
    assert train(panel, 0).batch == 3


def test_a_preset_fills_the_settings_and_new_data_spares_the_edited(panel):
    panel.set(preset="best", seed=5)
    assert panel.wait().shown.progress.run.layers == vl.eedn.preset("best", (8, 8, 1)).layers
    panel.set(epochs=7)
    panel.set(data="mnist-sample")
    assert panel.wait().shown.progress.run.layers == vl.eedn.preset("best").layers
    assert [panel.settings[name] for name in ("seed", "epochs", "shift")] == [5, 7, 2]


def test_a_layer_or_example_that_is_not_there_is_refused(panel):
    for name, end in ("layer", 2), ("image", 358):
        panel.set(**{name: end + 1})
        assert f"at most {end}" in panel.wait().error and panel.settings[name] <= end


class Tolerant(vl.widgets.TrainingExplorer):
    """Layers that do not fit have no exports. This gives the reason instead, so that pages can be compared."""

    def export(self, kind):
        return super().export(kind) if kind == "json" or self.shown.progress else self.shown.fit

    def script(self):
        return super().script() if self.shown.progress else self.shown.fit


def some_updates(panel, rng):
    if panel.wait().shown.progress and not panel.shown.progress.done:
        panel.shell.error = ""
        panel.play(rng.choice([1, 4, 11])).join()


def reset(panel, rng):
    panel.reset()


def go_back(panel, rng):
    panel.choose(rng.randint(1, 2))


def send(panel, rng):
    panel.later(panel.send_to_chip)


@pytest.mark.parametrize("seed", range(3))
def test_random_actions(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "cache_folder", lambda: tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_bytes(acting.TABLE)
    made = {}

    def check_nothing_is_lost(panel, rng):
        now = {progress.number: progress.batch for progress in panel.wait().state.runs}
        assert all(now[number] >= batch for number, batch in made.items())
        made.update(now)

    def upload(panel, rng):
        panel.data.read("rows.csv")

    actions = [
        *[some_updates] * 5,
        *(reset, go_back, send, upload, check_nothing_is_lost),
        move("momentum", 0.5, 0.9),
        move("layers", TEXT, "8 3\n32 2 2", "4 x"),
        move("data", "digits"),
    ]
    panel = acting.play(lambda: make(Tolerant), actions, seed, length=16, script=False)
    panel.choose(1)
    assert remade(panel)
    check_nothing_is_lost(panel, None)
    assert made
    panel.close()
