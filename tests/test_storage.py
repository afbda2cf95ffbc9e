"""Model files, safe writing, and ``volleylab predict``."""

import csv
import dataclasses
import errno
import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_data_readers import encoded, npz, write, zipped

import volleylab as vl
from volleylab.cli import main
from volleylab.files import csv_bytes
from volleylab.storage import to_bytes

NAMES = np.array(["=1+1", "007", "é", "<b>", "a,b", "-", "NA", "x", "y", "z"])


@pytest.fixture(scope="module", params=["temporal", "eedn"])
def model(request, digits):
    train = vl.Dataset(digits[0].images[:400], NAMES[digits[0].labels[:400]])
    return (
        vl.temporal.fit(train, epochs=2)
        if request.param == "temporal"
        else vl.eedn.fit(train, "quick", epochs=3)
    )


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(model, old, new):
    files = members(to_bytes(model))
    assert old in files["model.json"]
    return zipped(files | {"model.json": files["model.json"].replace(old, new, 1)})


def test_a_loaded_model_is_the_saved_one(model, digits, tmp_path):
    vl.save(model, tmp_path / "m.volley")
    loaded = vl.load(tmp_path / "m.volley")
    assert loaded.predict(digits[1]).tolist() == model.predict(digits[1]).tolist()
    assert to_bytes(loaded) == to_bytes(model)
    assert os.listdir(tmp_path) == ["m.volley"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_other_files_are_refused_and_never_run(model, tmp_path):
    good, trap = to_bytes(model), Trap(tmp_path / "ran")
    array = next(name for name in members(good) if name.endswith(".npy"))
    cases = [
        (b"", "not a volleylab model"),
        (pickle.dumps(trap), "not a volleylab model"),
        (npz(x=np.ones(3)), "not a volleylab model"),
        (good[: len(good) // 2], "cut off"),
        (good[:200] + bytes(20) + good[220:], "cannot be read"),
        (edited(model, b'"version": 2', b'"version": 3'), "version 3.*newer"),
        (edited(model, b"datasets.Schema", b"subprocess.Popen"), "'subprocess.Popen', which is no part"),
        (edited(model, b"datasets.Schema", b"datasets.download"), "no part of a model"),
        (edited(model, b'"channels_first": false', b'"channels_first": "no"'), "channels_first is a str"),
        (zipped(members(good) | {array: members(npz(x=np.array([trap])))["x.npy"]}), "pickled"),
        (zipped(members(good) | {array: members(npz(x=np.ones(3)))["x.npy"]}), ""),
    ]
    for content, message in cases:
        with pytest.raises(vl.InputError, match=f"m.volley.*{message}"):
            vl.load(content, "m.volley")
    assert not trap.path.exists()


def test_a_full_disk_leaves_the_old_file(model, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write(tmp_path, {"m.volley": b"old"})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        vl.save(model, tmp_path / "m.volley")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


KILLED = """
import os, sys
from volleylab.files import atomic
with atomic(sys.argv[1]) as file:
    file.write(bytes(100_000))
    os._exit(9)
"""


def test_a_kill_leaves_the_old_file(tmp_path):
    write(tmp_path, {"m.volley": b"old"})
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "m.volley"]).returncode == 9
    assert (tmp_path / "m.volley").read_bytes() == b"old"


def test_only_the_librarys_records_are_saved(tmp_path):
    for thing in dataclasses.make_dataclass("Mine", [])(), {"a": 1}:
        with pytest.raises(vl.InputError, match=r"Mine|dict"):
            vl.save(thing, tmp_path / "m.volley")


def test_text_stays_text_in_a_spreadsheet():
    names = ["=A1", " @b", "+c", "-d", "\te", "007", "1-2", "1e5", "TRUE", "cat", "3.png"]
    frame = pd.DataFrame({"=name": names, "value": [-1.5, np.nan] + [2] * 9})
    rows = list(csv.reader(io.StringIO(csv_bytes(frame).decode("utf-8-sig"))))
    assert [row[0] for row in rows] == ["'=name", *(f"'{name}" for name in names[:-2]), "cat", "3.png"]
    assert [row[1] for row in rows[1:3]] == ["-1.5", ""]


def test_predict_takes_every_kind_of_data(model, digits, tmp_path, capsys):
    test = digits[1][:30]
    labels, expected = NAMES[test.labels], model.predict(test).tolist()
    files = {
        "m.volley": to_bytes(model),
        "labelled.npz": npz(x_train=test.images[:5], y_train=labels[:5], x_test=test.images, y_test=labels),
        "bare.npz": npz(x=test.images),
        "bare.csv": pd.DataFrame(test.images.reshape(30, -1)).to_csv(index=False).encode(),
    }
    files |= {
        f"scans/={i:02}.png": encoded(255 - image)
        for i, image in enumerate(model.schema.pixels(test)[..., 0])
    }
    write(tmp_path, files)
    for data in "labelled.npz", "bare.npz", "bare.csv", "scans":
        options = ["predict", str(tmp_path / "m.volley"), "--data", str(tmp_path / data)]
        assert main([*options, "--json", "--out", str(tmp_path / "out.csv")]) == 0
        report = json.loads(capsys.readouterr().out)
        assert report["predictions"] == expected
        assert report.get("accuracy") == (np.mean(labels == expected) if data == "labelled.npz" else None)
    written = pd.read_csv(tmp_path / "out.csv", keep_default_na=False)
    assert written.file[0] == "'=00.png"
    assert written.prediction.str.removeprefix("'").tolist() == expected
    assert main(options) == 0
    assert "10 more" in capsys.readouterr().out
    assert main([*options[:-1], "mnist-sample"]) == 2
    assert "28x28, but the model takes 8x8" in capsys.readouterr().err
