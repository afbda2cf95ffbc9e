import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import volleylab as vl
from volleylab.widgets import chip as page

LAYERS = [(4, 3, 1, 1), (32, 3, 2, 1), (40, 2, 2, 0, 2)]


@pytest.fixture(scope="module")
def network(digits):
    return vl.eedn.fit(digits[0], LAYERS, epochs=3)


@pytest.fixture
def panel(network, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vl.save(network, "it's <b>.volley")
    panel = vl.widgets.ChipExplorer(model="untrained quick").wait()
    panel.chooser.open_model("it's <b>.volley")
    yield panel.wait()
    assert panel.wait().error == ""
    panel.close()


def remade(panel):
    scope = {}
    exec(panel.script(), scope)
    return scope["table"]


def test_an_opened_model_finds_its_data_and_exports_its_numbers(panel, network):
    assert panel.settings["data"] == "digits"
    assert panel.table().cores.tolist() == vl.truenorth.count_cores(LAYERS, (8, 8, 1))
    assert np.array_equal(panel.votes.chart.traces[0]["y"], network.votes(panel.images[:1])[0])
    placed = panel.table()
    pd.testing.assert_frame_equal(remade(panel), placed)
    panel.set(placement="row order", colour="activity")
    assert panel.wait().table().hops.sum() > placed.hops.sum()
    pd.testing.assert_frame_equal(remade(panel), panel.table())
    assert b"<svg" in panel.export("svg")


def test_a_model_that_fits_no_data_runs_on_noise(panel):
    vl.save(vl.eedn.Network.random(LAYERS, (5, 7, 3)), "odd.volley")
    panel.chooser.open_model("odd.volley")
    assert "noise" in panel.wait().notes.value
    pd.testing.assert_frame_equal(remade(panel), panel.table())


def test_a_click_opens_a_core(panel):
    chip = panel.chip
    core = int(np.flatnonzero(chip.layer == 1)[0])
    panel.select(*chip.position[core])
    assert panel.wait().core == core
    assert set(chip.layer[panel.closeup.sources]) == {0} and set(chip.layer[panel.closeup.targets]) == {2}


def test_plays_and_steps(panel, monkeypatch):
    monkeypatch.setattr(page, "PAUSE", 0)
    panel.set(layers=0, colour="fill")
    assert np.isfinite(panel.wait().map.grid.values).sum() == (panel.chip.layer == 0).sum()
    panel.play_allocation().join()
    assert np.isfinite(panel.wait().map.grid.values).sum() == panel.chip.cores
    panel.step()
    spikes = 2 * panel.wait().network.transduce(panel.images[:1]).sum()
    assert "Tick 1 of" in panel.map.caption.value and np.isnan(panel.votes.chart.traces[0]["y"]).all()
    assert int(panel.map.caption.value.split("send ")[1].split()[0].replace(",", "")) >= spikes
    panel.play_ticks().join()
    assert panel.wait().settings["tick"] == panel.chip.latency and panel.votes.chart.traces[0]["y"].sum() > 0


def test_downloads(panel, monkeypatch):
    files = {}
    monkeypatch.setattr(panel.shell, "download", files.__setitem__)
    panel.download_ranc()
    panel.download_nir()
    design = json.loads(zipfile.ZipFile(io.BytesIO(files["ranc.zip"])).read("input.json"))
    assert len(design["cores"]) == panel.chip.cores and files["network.nir"].startswith(b"\x89HDF")


def test_another_kind_of_file_is_refused_and_loses_nothing(panel, digits):
    vl.save(vl.eedn.train(digits[0], LAYERS).checkpoint(), "other.volley")
    before = panel.settings
    with pytest.raises(vl.InputError, match="only an Eedn network"):
        panel.chooser.open_model("other.volley")
    assert panel.settings == before
