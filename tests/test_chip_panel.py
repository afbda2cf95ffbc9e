"""The chip panel, worked through its controls with no browser."""

import io
import json
import zipfile

import acting
import pytest
from acting import move, remade, words

import volleylab as vl
from volleylab.widgets import models
from volleylab.widgets.chip import page

LAYERS = [(4, 3, 1, 1), (32, 3, 2, 1), (40, 2, 2, 0, 2)]


@pytest.fixture(scope="module")
def network(digits):
    return vl.eedn.fit(digits[0], LAYERS, epochs=3)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(models, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(page, "PAUSE", 0)


@pytest.fixture
def panel(network):
    vl.save(network, "it's <b>.volley")
    panel = vl.widgets.ChipExplorer(data="mnist-sample", model="untrained quick").wait()
    panel.chooser.open_model("it's <b>.volley")
    assert panel.wait().error == ""
    yield panel
    panel.close()


def colours(panel):
    return panel.wait().map.grid._picture["colours"]


def test_an_opened_model_finds_its_data_and_exports_its_numbers(panel, network, digits):
    assert panel.settings["data"] == "digits"
    assert panel.table().cores.tolist() == vl.truenorth.count_cores(LAYERS, (8, 8, 1))
    assert list(acting.bars(panel.votes).values()) == network.votes(digits[1])[0].tolist()
    scores = f"first 100 test examples of digits: accuracy {network.score(digits[1][:100]):.2f} at coverage 1"
    assert scores in panel.summary.value and "<b>.volley" not in panel.summary.value
    placed = panel.table()
    assert remade(panel)
    panel.set(placement="row order", colour="activity")
    assert panel.wait().table().hops.sum() > placed.hops.sum() and remade(panel)
    assert b"<svg" in panel.export("svg")


def test_a_model_that_fits_no_data_runs_on_noise(panel):
    vl.save(vl.eedn.Network.random(LAYERS, (5, 7, 3)), "odd.volley")
    panel.chooser.open_model("odd.volley")
    assert "noise" in panel.wait().notes.value and "accuracy" not in panel.summary.value and remade(panel)


def test_a_click_opens_a_core(panel):
    chip = panel.shown.activity.chip
    panel.select(*chip.position[-1])
    assert f"Core {chip.cores - 1} at" in panel.wait().core_title.value
    assert "To the votes" in words(panel.closeup.facts.value).replace("To", "To ")
    panel.set(core=chip.cores)
    assert f"at most {chip.cores - 1}" in panel.wait().error and panel.settings["core"] == chip.cores - 1


def test_plays_and_steps(panel, network, digits):
    chip = panel.shown.activity.chip
    panel.set(layers=0)
    assert f"{(chip.layer == 0).sum()} of {chip.cores} cores placed" in panel.wait().map.caption.value
    panel.play_allocation().join()
    assert f"{chip.cores} of {chip.cores} cores placed" in panel.wait().map.caption.value
    panel.step()
    spikes = vl.truenorth.simulate(chip, network.transduce(digits[1][0])).spikes[chip.stage == 0].sum()
    assert (
        "Tick 1 of" in panel.wait().map.caption.value and f"send {spikes:,} spikes" in panel.map.caption.value
    )
    assert "No votes yet" in panel.votes.value and not any(acting.bars(panel.votes).values())
    panel.play_ticks().join()
    assert panel.wait().settings["tick"] == chip.latency and any(acting.bars(panel.votes).values())


def test_colour_and_layers_act_after_the_ticks_have_played(panel):
    panel.play_ticks().join()
    seen = [(colours(panel), panel.export("png"))]
    for change in {"colour": "activity"}, {"layers": 1}, {"tick": 1}:
        panel.set(**change)
        seen.append((colours(panel), panel.export("png")))
    assert [len(set(views)) for views in zip(*seen, strict=True)] == [4, 4]


def test_downloads(panel, network, monkeypatch):
    files = {}
    monkeypatch.setattr(panel.shell, "download", files.__setitem__)
    panel.download_ranc()
    panel.download_nir()
    panel.download_model()
    design = json.loads(zipfile.ZipFile(io.BytesIO(files["ranc.zip"])).read("input.json"))
    assert len(design["cores"]) == panel.table().cores.sum() and files["network.nir"].startswith(b"\x89HDF")
    assert files["eedn.volley"] == vl.storage.to_bytes(network)


def test_another_kind_of_file_is_refused_and_loses_nothing(panel, digits):
    vl.save(vl.eedn.train(digits[0], LAYERS).checkpoint(), "other.volley")
    before = panel.settings
    with pytest.raises(vl.InputError, match="Eedn network"):
        panel.chooser.open_model("other.volley")
    assert panel.settings == before


def test_a_sent_model_stays_itself_and_outlives_its_page(monkeypatch, tmp_path):
    training = vl.widgets.TrainingExplorer("digits", layers="\n".join(map(str, LAYERS)), epochs=3)
    training.play(7).join()
    training.send_to_chip()
    sent = vl.storage.to_bytes(training.wait().network)
    training.play().join()
    link, label = training.wait().handover.value
    assert label.endswith("run 1 at update 7")
    training.send_to_chip()
    assert training.wait().handover.value[0] != link
    training.close()

    for _ in "opened", "reloaded":
        monkeypatch.setenv("VOILA_REQUEST_URL", link)
        chip = vl.widgets.ChipExplorer(model="untrained quick").wait()
        assert (chip.error, vl.storage.to_bytes(chip.shown.load.network)) == ("", sent)
        assert "Model: run 1 at update 7" in chip.summary.value
        link = chip.link()

    monkeypatch.delenv("VOILA_REQUEST_URL")
    (tmp_path / "saved.json").write_bytes(chip.export("json"))
    other = vl.widgets.ChipExplorer(data="digits", model="untrained quick")
    other.load_settings("saved.json")
    assert other.wait().table().equals(chip.table())


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("model=run+1+at+update+7+(0123456789ab)&core=9000&data=digits", "run 1 at update 7"),
        ("sent=x1", "again"),
    ],
)
def test_a_link_to_a_model_that_has_gone_says_so(query, message, monkeypatch):
    monkeypatch.setenv("VOILA_REQUEST_URL", f"http://localhost/voila/render/chip.ipynb?{query}")
    assert message in vl.widgets.ChipExplorer(data="digits", model="untrained quick").wait().error


def click_a_core(panel, rng):
    panel.select(rng.randint(0, 5), rng.randint(0, 5))


def step(panel, rng):
    panel.step()


def play(panel, rng):
    rng.choice([panel.play_ticks, panel.play_allocation])().join()


@pytest.mark.parametrize("seed", range(3))
def test_random_actions(seed, network, tmp_path):
    vl.save(network, "mine.volley")
    (tmp_path / "rows.csv").write_bytes(acting.TABLE)

    def open_model(panel, rng):
        panel.chooser.open_model(rng.choice(["mine.volley", "mine.volley", "rows.csv"]))

    def upload(panel, rng):
        panel.data.read("rows.csv")

    actions = [
        *(click_a_core, step, play, open_model, upload),
        move("colour", "layer", "fill", "hops"),
        move("placement", "annealed", "row order"),
        move("model", "untrained quick"),
        move("data", "digits"),
        move("tick", 99),
    ]
    acting.play(
        lambda: vl.widgets.ChipExplorer(data="digits", model="untrained quick"), actions, seed, 16
    ).close()
