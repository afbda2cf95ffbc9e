"""What the network, training and chip panels must all do: open saved settings, and take any names and data."""

import itertools
import json
import warnings
from pathlib import Path

import acting
import numpy as np
import pytest

import volleylab as vl

SAVED = json.loads((Path(__file__).parent / "saved" / "v1-network-training-chip-pages.json").read_text())
NAMES = [
    "Iris setosa of the northern meadow",
    "Iris setosa of the southern meadow",
    "手書きの数字のさん",
    "猫",
]
PAGES = "training", "chip", "network"


def make(page, data):
    if page == "chip":
        return vl.widgets.ChipExplorer(data=data, model="untrained quick")
    if page == "network":
        return vl.widgets.NetworkExplorer(data=data)
    return vl.widgets.TrainingExplorer(data, epochs=1)


@pytest.mark.parametrize("way", ["link", "file"])
@pytest.mark.parametrize("name", SAVED)
def test_what_the_first_release_saved_opens_whole(name, way, tmp_path, monkeypatch):
    saved = SAVED[name]["file"]
    if way == "link":
        monkeypatch.setenv("VOILA_REQUEST_URL", SAVED[name]["link"])
    panel = make(saved["page"], "mnist-sample" if saved["page"] == "training" else "digits")
    if way == "file":
        (tmp_path / "saved.json").write_text(json.dumps(saved))
        panel.load_settings(tmp_path / "saved.json")
    assert panel.wait().error == ""
    assert panel.settings == panel.settings | saved["settings"]
    panel.close()


def test_saved_settings_for_your_model_mean_the_opened_one(tmp_path):
    panel, saved = make("network", "digits").wait(), SAVED["network"]["file"]
    vl.save(panel.shown.network, tmp_path / "mine.volley")
    panel.open_model(tmp_path / "mine.volley")
    panel.wait().set(model="ready-made")
    (tmp_path / "saved.json").write_text(
        json.dumps(saved | {"settings": saved["settings"] | {"model": "your model"}})
    )
    panel.load_settings(tmp_path / "saved.json")
    assert [panel.wait().settings[name] for name in ("model", "coverage")] == ["mine.volley (file)", 0.97]


@pytest.mark.parametrize("page", PAGES)
def test_long_and_japanese_class_names_can_be_read(page, digits):
    parts = [part[part.labels < 4][:200] for part in digits]
    panel = make(
        page, tuple(vl.Dataset(p.images, np.array(NAMES)[p.labels], name="花の絵") for p in parts)
    ).wait()
    assert panel.error == ""
    ticks = list(acting.bars(panel.votes))
    assert ticks == sorted(NAMES)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # Matplotlib warns of each letter that it draws as a box.
        assert panel.export("pdf").startswith(b"%PDF")
    panel.close()


def test_long_names_are_not_overprinted_in_the_network_figure(digits):
    parts = [part[part.labels < 2] for part in digits]
    panel = make("network", tuple(vl.Dataset(p.images, np.array(NAMES)[p.labels]) for p in parts)).wait()
    figure = panel.figure()
    figure.draw_without_rendering()
    titles = [ax.title.get_window_extent() for ax in figure.axes if ax.get_title()]
    assert len(titles) > 3 and not any(
        one.overlaps(other) for one, other in itertools.combinations(titles, 2)
    )


def examples(kind):
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    shape = {"table": (5,), "series": (40,), "channels": (2, 40), "spikes": (12,)}[kind]
    values = rng.random((120, *shape))
    values[..., :3] += labels.reshape(-1, *[1] * len(shape))
    if kind == "spikes":
        values[rng.random(values.shape) < 0.2] = np.nan
    return acting.npz(x=values, y=labels), "series" if kind == "channels" else kind


@pytest.mark.parametrize("kind", ["table", "series", "channels", "spikes"])
@pytest.mark.parametrize("page", PAGES)
def test_data_that_is_not_images(page, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    content, layout = examples(kind)
    Path("mine.npz").write_bytes(content)
    panel = make(page, "digits").wait()
    panel.data.read("mine.npz", layout=layout)
    assert (panel.wait().error, panel.settings["data"]) == ("", "mine.npz")
    if page == "training":
        panel.play().join()
    if page == "network":
        assert panel.pad.layout.display == "none" and "read fields of images" in panel.notes.value
        panel.next_example()
        assert "test example 1" in panel.wait().flow.value
    assert acting.remade(panel) and panel.export("png").startswith(b"\x89PNG")
    panel.close()
