"""Every way of writing a CSV gives the clean file's result, or a message that says what to do."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine

import volleylab as vl
from volleylab.datasets import Schema, read


def clean(name):
    bunch = {"iris": load_iris, "wine": load_wine, "digits": load_digits}[name]()
    labels = bunch.target_names[bunch.target] if name == "iris" else bunch.target
    frame = pd.DataFrame(bunch.data, columns=bunch.feature_names).assign(label=labels)[:180]
    return frame.astype(int) if name == "digits" else frame


FRAMES = {name: clean(name) for name in ("iris", "wine", "digits")}


def first(frame):
    return frame[["label", *frame.columns[:-1]]]


def plain(frame, **options):
    return frame.to_csv(index=False, **options)


def padded(frame):
    pad = ";" * (frame.shape[1] - 1)
    return f"Survey 3{pad}\nYear;2024{pad[1:]}\n{pad}\n{plain(frame, sep=';', decimal=',')}{pad}\n{pad}\n"


WRITERS = {
    "plain": plain,
    "label first": lambda f: plain(first(f)),
    "no header": lambda f: plain(f, header=False),
    "no header, label first": lambda f: plain(first(f), header=False),
    "index": lambda f: f.to_csv(),
    "index, no header": lambda f: f.to_csv(header=False),
    "index, no header, label first": lambda f: first(f).to_csv(header=False),
    "index with gaps": lambda f: f.set_axis(f.index * 3 + 7).to_csv(),
    "index twice": lambda f: pd.read_csv(io.StringIO(f.to_csv())).to_csv(),
    "kaggle id": lambda f: first(f).set_axis(f.index * 977 + 5).to_csv(index_label="Id"),
    "r": lambda f: f.to_csv(index_label=False, quoting=2),
    "openml": lambda f: plain(f.rename(columns={"label": "class"}), quoting=1),
    "other name": lambda f: plain(f.rename(columns={"label": "Sorte"})),
    "numbered columns": lambda f: plain(f.set_axis(range(f.shape[1]), axis=1)),
    "numbered columns, index": lambda f: f.set_axis([*range(f.shape[1] - 1), "kind"], axis=1).to_csv(),
    "tabs": lambda f: plain(f, sep="\t"),
    "tabs, decimal commas": lambda f: plain(f, sep="\t", decimal=","),
    "spaces": lambda f: plain(f, header=False, sep=" "),
    "semicolons": lambda f: plain(f, sep=";"),
    "decimal commas": lambda f: plain(f, sep=";", decimal=","),
    "decimal commas, no header": lambda f: plain(f, sep=";", decimal=",", header=False),
    "quoted decimal commas": lambda f: plain(f, decimal=","),
    "thousands": lambda f: plain(f, float_format="{:,}".format),
    "mark and crlf": lambda f: "\ufeff" + plain(f, header=False, lineterminator="\r\n"),
    "utf-16": lambda f: plain(f, sep="\t").encode("utf-16"),
    "empty rows": lambda f: "\n" + plain(f).replace("\n", "\n\n", 9) + ",,\n  \n",
    "trailing commas": lambda f: plain(f).replace("\n", ",\n"),
    "title": lambda f: "Measurements, spring 2024\n\n" + plain(f),
    "title, no header": lambda f: "Measurements\n" + plain(f, header=False),
    "units": lambda f: plain(f).replace("\n", "\n" + "cm," * (f.shape[1] - 1) + "\n", 1),
    "excel": padded,
    "empty column": lambda f: plain(f.assign(gap="")[["gap", *f.columns]]),
    "spaces in cells": lambda f: plain(f).replace("setosa", "setosa ", 1),
    "savetxt's header": lambda f: (
        "# " + plain(f.rename(columns=lambda name: name.replace(" ", "_")), sep=" ")
    ),
    "money and shares": lambda f: plain(
        f.assign(
            **{f.columns[1]: "$" + f.iloc[:, 1].astype(str), f.columns[2]: f.iloc[:, 2].astype(str) + "%"}
        )
    ),
    "gzip": lambda f: gzip.compress(plain(f).encode()),
}


def upload(text):
    return {"mine.csv": text.encode() if isinstance(text, str) else text}


@pytest.mark.parametrize("writer", WRITERS)
def test_each_form_gives_the_clean_result(writer):
    for name, frame in FRAMES.items():
        data = read(upload(WRITERS[writer](frame)))
        np.testing.assert_array_equal(data.images, frame.iloc[:, :-1], name)
        assert data.labels.tolist() == frame.label.tolist()
        assert data.layout.table == (name != "digits")


def test_savetxt_and_float_labels():
    text = io.StringIO()
    np.savetxt(text, FRAMES["wine"], delimiter=",")
    for content in text.getvalue(), plain(FRAMES["wine"].astype(float)):
        assert read(upload(content)).labels.tolist() == FRAMES["wine"].label.tolist()


@pytest.mark.parametrize(
    "names", [["NA", "None"], ["007", "7"], ["y", "n"], ["1.5 kg", 'é, "x"'], [-5, 10**15]]
)
def test_labels_stay_as_written(names):
    frame = FRAMES["iris"].assign(label=names * 75)
    for header in True, False:
        assert read(upload(plain(frame, header=header))).labels.tolist() == names * 75


def test_a_long_file_is_read_in_chunks(monkeypatch):
    monkeypatch.setattr("volleylab.datasets.cells.CHUNK_CELLS", 700)
    frame = FRAMES["wine"].copy()
    frame.iloc[:100, 3:-2] = 1
    np.testing.assert_array_equal(read(upload(plain(frame))).images, frame.iloc[:, :-1])
    frame.iloc[170, 5] = np.nan
    with pytest.raises(vl.InputError, match="Line 172, column 6"):
        read(upload(plain(frame)))


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize(
    "options", [{"index": False}, {"index": False, "header": False}, {}, {"header": False}]
)
def test_a_model_tells_whether_there_are_labels(name, options):
    frame = FRAMES[name]
    schema = Schema.learn(vl.Dataset(frame.iloc[:, :-1], frame.label))
    for rows in frame, frame[:1]:
        if len(rows) == 1 and options == {"header": False}:
            continue  # One bare row's number cannot be told from a label.
        data = read(upload(rows.iloc[:, :-1].to_csv(**options)), schema)
        assert data.labels is None
        np.testing.assert_array_equal(data.images, rows.iloc[:, :-1])
    assert read(upload(frame.to_csv(**options)), schema).labels.tolist() == frame.label.tolist()


def test_kaggle_folder(tmp_path):
    frame = first(FRAMES["digits"])
    (tmp_path / "train.csv").write_text(plain(frame[:150]))
    (tmp_path / "test.csv").write_text(plain(frame.iloc[150:, 1:]))
    (tmp_path / "sample_submission.csv").write_text("ImageId,Label\n1,0\n")
    assert [len(part) for part in vl.datasets.load(tmp_path)] == [120, 30]
    np.testing.assert_array_equal(read(tmp_path).images, frame.iloc[150:, 1:])


def test_columns_are_matched_by_name():
    frame = FRAMES["wine"]
    train = read(upload(plain(frame)))
    mixed = read(upload(plain(frame.sample(frac=1, axis=1, random_state=0))))
    np.testing.assert_array_equal(Schema.learn(train).pixels(mixed), Schema.learn(train).pixels(train))
    with pytest.raises(vl.InputError, match="no column 'ash'"):  # The label must not stand in for it.
        Schema.learn(train).pixels(read(upload(plain(frame.drop(columns="ash"))), Schema.learn(train)))


@pytest.mark.parametrize(
    ("text", "message", "option", "row"),
    [
        ("1,0.5,2\n2,0.7,1\n" * 9, "any of column 1, column 3.*--label first", {"label": "last"}, [1, 0.5]),
        ("1,250\t7\ta\n2,500\t9\tb\n", "mark in 1,250.*--decimal", {"decimal": "point"}, [1250, 7]),
        (
            "1,2,3,a\n7,5,6,b\n9,5,6,a\n",
            "Line 1 .* header or an example.*--header",
            {"header": "no"},
            [1, 2, 3],
        ),
        (
            "a,b,site,class\n1.5,2,N,u\n2,3,S,v\n",
            r"column 3 \(site\).*--ignore",
            {"ignore": "site"},
            [1.5, 2],
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(text, message, option, row):
    with pytest.raises(vl.InputError, match=f"mine.csv: .*{message}"):
        read(upload(text))
    assert read(upload(text), **option).images[0].tolist() == row


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,,3,4,setosa", "Line 2, column 2 .* is empty"),
        ("1,nan,3,4,setosa", "Line 2, column 2 .* is 'nan'"),
        ("1,2,3,inf,setosa", "Line 2, column 4 .* is 'inf'"),
        ("1,2,3,abc,setosa", "Line 2, column 4 .* is 'abc'"),
        ("1,2,3,4,", r"Line 2, column 5 \(label\): the label is ''"),
        ("1,2,3,4,Setosa", "Line 2, column 5 .* 'Setosa' occurs only here"),
        ("1,2,3,4,setosa,6", "Line 2 has more than the 5 cells"),
    ],
)
def test_a_bad_row_is_named(line, message):
    header, rest = plain(FRAMES["iris"]).split("\n", 1)
    with pytest.raises(vl.InputError, match=f"mine.csv: {message}"):
        read(upload(f"{header}\n{line}\n{rest}"))
    with pytest.raises(vl.InputError, match=f"mine.csv: {message.replace('Line 2', 'Line 153')}"):
        read(upload(f"{header}\n{rest}\n{line}\n"))
