import numpy as np
import pandas as pd
import pytest

import volleylab as vl

LAYERS = [(4, 3, 1, 1), (32, 3, 2, 1), (40, 2, 2, 0, 2)]
TEXT = "4 3 1 1\n(32, 3, 2, 1),\n\n40,2,2,0,2"


@pytest.fixture
def panel():
    panel = vl.widgets.TrainingExplorer(layers=TEXT, epochs=3, batch=128)
    panel.set(data="digits")
    yield panel.wait()
    panel.close()


def remade(panel):
    scope = {}
    exec(panel.script(), scope)
    return scope["table"]


def test_the_editor_says_what_fits_and_its_cores(panel):
    assert f"Fits: {sum(vl.truenorth.count_cores(LAYERS, (8, 8, 1)))} cores" in panel.editor.fit.value
    panel.step().join()
    for text, message in ("16,1\n10,3", "limit is 128"), ("4\n<b>", "&lt;b&gt;"), ("4\n0", "features is 0"):
        panel.set(layers=text)
        assert "Layer 1" in panel.wait().editor.fit.value and message in panel.editor.fit.value
    panel.play().join()
    assert "features is 0" in panel.error and panel.record.batch == 1


def test_the_script_remakes_a_run_that_was_steered(panel):
    panel.set(rate=11)
    panel.step().join()
    panel.play(12).join()
    paused = panel.wait().network.layers[-1].weights
    assert np.array_equal(paused, panel.record.run.ternary[-1])
    panel.set(rate=3, hysteresis=0.3)
    panel.play(4).join()
    assert len(panel.wait().table()) == 17 and panel.record.run.training.hysteresis == 0.3
    pd.testing.assert_frame_equal(remade(panel), panel.table(), check_dtype=False, check_exact=True)
    panel.play().join()
    assert panel.record.done and panel.table().validation_accuracy.iloc[-1] > 0.5
    pd.testing.assert_frame_equal(remade(panel), panel.table(), check_dtype=False, check_exact=True)
    assert panel.export("pdf").startswith(b"%PDF") and panel.error == ""


def test_the_download_is_the_network_that_fit_gives(panel, digits, monkeypatch):
    files = {}
    monkeypatch.setattr(panel.shell, "download", files.__setitem__)
    panel.play().join()
    panel.download_model()
    expected = vl.eedn.fit(digits[0], LAYERS, training=vl.eedn.Training.pick(panel.settings)).votes(digits[1])
    assert np.array_equal(vl.load(files["eedn.volley"]).votes(digits[1]), expected)
    assert np.array_equal(panel.votes.chart.traces[0]["y"], expected[0])
    panel.play().join()
    assert "is done" in panel.error and panel.record.done


def test_pause_reset_and_close_stop_the_run(panel):
    panel.set(epochs=100_000)
    panel.wait().play(3).join()
    for stop in panel.pause, panel.reset, panel.close:
        thread = panel.play()
        stop()
        thread.join(30)
        assert not thread.is_alive() and not panel.wait().running
        if stop == panel.reset:
            assert panel.record.batch == 0


def test_changed_settings_wait_for_a_new_run(panel):
    panel.play(2).join()
    panel.set(preset="benchmark", data="mnist-sample", epochs=7)
    assert "keeps its old settings" in panel.wait().notes.value and panel.record.batch == 2
    panel.reset()
    assert panel.wait().record.run.layers == vl.eedn.preset("benchmark").layers
    assert panel.record.training.epochs == 7 and panel.notes.value == ""
