"""Bringing data to a page: uploads, the questions that they raise, and the Download buttons."""

import functools
import gzip
import hashlib
import http.server
import re
import struct
import threading
import warnings
from pathlib import Path

import acting
import numpy as np
import pytest
from acting import npz, remade

import volleylab as vl
from volleylab.datasets import named
from volleylab.plot import style
from volleylab.widgets import data

PANELS = [lambda: vl.widgets.FieldExplorer(data="digits"), lambda: vl.widgets.NeuronExplorer("digits")]
SIGNATURES = {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}


@pytest.fixture(params=PANELS, ids=["fields", "neuron"])
def panel(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.param().wait()


def upload(panel, files):
    """Upload files, and leave them where a script will look for them."""
    for name, content in files.items():
        Path(name).write_bytes(content)
    panel.data.read(files)
    return panel.wait().error


def flat(digits, rows=6):
    """A CSV of images that are not square, so that nothing can tell their size."""
    images, labels = digits[0].images[:400, :rows].reshape(400, -1), digits[0].labels
    lines = [",".join([*map(str, image), f"n{label}"]) for image, label in zip(images, labels, strict=False)]
    return "\n".join([",".join([*(f"p{n}" for n in range(8 * rows)), "label"]), *lines]).encode()


def test_a_question_is_answered_on_the_page_and_for_that_upload_alone(panel, digits):
    error, files = upload(panel, {"flat.csv": flat(digits)}), panel.data.files
    assert "what is their size" in error and error in acting.words(files.asking.value)
    files.answer.value = "6x8"
    assert (panel.wait().error, files.question.layout.display) == ("", "none")
    assert panel.state.data.value[0].layout.shape == (6, 8, 1)
    assert files.options["layout"].value == "6x8"
    assert remade(panel)

    assert upload(panel, {"square.npz": npz(x=digits[0].images, y=digits[0].labels)}) == ""
    assert files.options["layout"].value == "auto"
    assert "layout" not in panel.script()
    panel.set(data="flat.csv")
    assert panel.wait().data.files.options["layout"].value == "6x8"


def test_a_questions_choices_are_a_menu_and_the_page_says_what_was_read(panel, digits):
    rows = np.column_stack([digits[0].labels, digits[0].images.reshape(-1, 64), digits[0].labels % 2])
    error = upload(panel, {"bare.csv": "\n".join(",".join(map(str, row)) for row in rows).encode()})
    files = panel.data.files
    assert "label" in error and not re.search(r"--\w|in Python|/", error)
    assert {"first", "last"} <= set(files.menu.options)
    files.menu.value = "last"
    panel.wait().data.files.options["ignore"].value = "1"
    assert panel.wait().error == ""
    assert acting.words(panel.data.summary.value) == vl.datasets.describe(*panel.state.data.value)
    assert "in 2 classes" in panel.data.summary.value
    assert remade(panel)


@pytest.mark.parametrize("kind", ["series", "spikes"])
def test_series_and_spikes_are_refused_with_the_reason(panel, kind):
    before = panel.settings
    panel.data.read(
        {"mine.npz": npz(x=np.random.default_rng(0).random((40, 30)), y=np.arange(40) % 2)}, layout=kind
    )
    assert f"mine.npz holds {kind}" in panel.wait().error and "needs images" in panel.error
    assert panel.settings == before
    assert "yin-yang" not in panel.controls["data"].options


def test_one_part_is_read_alone_by_its_script_too(panel, digits):
    np.savez("test.npz", x=digits[1].images, y=digits[1].labels)
    assert upload(panel, {"train.npz": npz(x=digits[0].images, y=digits[0].labels)}) == ""
    assert remade(panel)


def test_a_refused_file_can_be_dismissed(panel, digits):
    upload(panel, {"flat.csv": flat(digits)})
    panel.data.files.dismiss.click()
    assert (panel.wait().error, panel.data.files.layout.display) == ("", "none")


def test_the_script_of_several_files_names_only_them(panel, digits):
    train, test = digits
    files = {"train.npz": npz(x=train.images, y=train.labels), "test.npz": npz(x=test.images, y=test.labels)}
    assert upload(panel, files) == ""
    assert remade(panel)


def test_awkward_names_stay_text(panel, digits):
    labels = np.array(["<b>odd</b>", "$\\even{$"])[digits[0].labels % 2]
    assert upload(panel, {"it's <i>.npz": npz(x=digits[0].images, y=labels)}) == ""
    assert remade(panel)
    pages = [seen.get("html", seen.get("value")) for seen in acting.snapshot(panel) if "options" not in seen]
    assert "&lt;b&gt;odd" in str(pages) and not re.search("<b>odd|s <i>", str(pages))
    for kind, signature in SIGNATURES.items():
        assert panel.export(kind).startswith(signature)


def test_long_and_japanese_names_are_whole_on_the_page_and_have_letters_in_the_pdf(panel, digits):
    names = ["ねこ", "犬", "한글", *(f"a very long name for class number {n}" for n in range(7))]
    assert upload(panel, {"名前.npz": npz(x=digits[0].images, y=np.array(names)[digits[0].labels])}) == ""
    if panel.page == "field":
        assert all(name in panel.closeup.weights.value for name in names)
    else:
        assert len(set(re.search(r'"ticktext": \[(.*?)\]', panel.race.finish._figure)[1].split(","))) == 10
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each box that it draws.
        assert b"IPAexGothic" in panel.export("pdf")


@pytest.mark.parametrize("seed", range(20))
def test_short_names_stay_different(seed):
    rng = np.random.default_rng(seed)
    names = {"x" * rng.integers(30) + rng.choice(list("ab")) + "x" * rng.integers(30) for _ in range(12)}
    short = style.short(names, 12)
    assert len(set(short)) == len(names) and max(map(len, short)) <= 12 + len(" (11)")


def test_a_link_cannot_name_a_path(monkeypatch, tmp_path, digits):
    np.savez(tmp_path / "private.npz", x=digits[0].images, y=digits[0].labels)
    monkeypatch.setenv("VOILA_REQUEST_URL", f"http://localhost/x?data={tmp_path}/private.npz&t_rise=11")
    panel = vl.widgets.NeuronExplorer("digits").wait()
    assert "this page lacks" in panel.error
    assert (panel.settings["data"], panel.settings["t_rise"]) == ("digits", 11)


@pytest.fixture
def mirror(tmp_path, monkeypatch, digits):
    """A folder that is served on loopback as the only source of MNIST and Fashion, which are not on disk."""
    served, sums = tmp_path / "served", []
    served.mkdir()
    arrays = [part for half in digits for part in (half.images, half.labels)]
    for file, array in zip(named.FILES, arrays, strict=True):
        head = struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape)
        (served / f"{file}.gz").write_bytes(gzip.compress(head + array.astype(np.uint8).tobytes()))
        sums.append(hashlib.md5((served / f"{file}.gz").read_bytes()).hexdigest())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in "mnist", "fashion":
            monkeypatch.setitem(named.MIRRORS, name, [f"http://127.0.0.1:{server.server_port}/"])
            monkeypatch.setitem(named.MD5, name, sums)
        monkeypatch.setattr(named, "_roots", lambda: [tmp_path / "data"])
        monkeypatch.setattr(named, "cache_folder", lambda: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        data.named.cache_clear()
        yield served
        data.named.cache_clear()
        server.shutdown()


@pytest.mark.parametrize("name", ["mnist", "fashion"])
def test_a_download_button_fetches_its_set_and_goes(mirror, digits, name):
    panel, said = vl.widgets.NeuronExplorer("digits").wait(), []
    panel.shell.observe(lambda change: said.append(change.new), "status")
    button = panel.data.downloads[name]
    assert button.layout.display is None and name not in panel.controls["data"].options
    button.click()
    assert (panel.wait().error, panel.settings["data"], button.layout.display) == ("", name, "none")
    np.testing.assert_array_equal(panel.state.data.value[1].images, digits[1].images)
    assert any(status.startswith("Downloading") for status in said)


def test_a_failed_download_says_so_and_can_be_tried_again(mirror):
    panel, file = vl.widgets.NeuronExplorer("digits").wait(), next(mirror.iterdir())
    good, before = file.read_bytes(), acting.snapshot(panel)
    file.write_bytes(good[:-9])
    panel.data.downloads["mnist"].click()
    assert "Could not download" in panel.wait().error
    assert acting.snapshot(panel) == before
    file.write_bytes(good)
    panel.data.downloads["mnist"].click()
    assert (panel.wait().error, panel.settings["data"]) == ("", "mnist")
