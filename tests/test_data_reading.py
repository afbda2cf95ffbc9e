"""A file is read in the only way that it allows, or the user is asked; and the model keeps that reading."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.preprocessing import scale
from test_data_readers import idx, write

import volleylab as vl
from volleylab.cli import main
from volleylab.datasets import Schema, describe, load, read
from volleylab.errors import Unsettled

RNG = np.random.default_rng(0)
BLOBS = np.column_stack(make_blobs(600, 5, centers=3, random_state=0))
WINE = load_wine(as_frame=True).frame
NOISE = pd.DataFrame(RNG.normal(size=(300, 3)), columns=["mass", "length", "width"])
SORTED = np.repeat([0, 1, 2], 100)


def saved(rows, **options):
    text = io.BytesIO()
    np.savetxt(text, rows, **{"delimiter": ",", **options})
    return {"mine.csv": text.getvalue()}


def csv(frame, **options):
    return {"mine.csv": frame.to_csv(index=False, **options).encode()}


def asked(source, **options):
    with pytest.raises(Unsettled) as caught:
        load(source, **options)
    assert f"--{caught.value.option}" in str(caught.value)
    assert "--" not in caught.value.question
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    return caught.value.option, caught.value.choices


@pytest.mark.parametrize("header", ["", "a,b,c,d,e,kind"])
@pytest.mark.parametrize("rows", [1, 2, 9, 10, 11, 100, 101, 200])
def test_prediction_does_not_depend_on_the_number_of_rows(rows, header):
    schema = Schema.learn(load(saved(BLOBS[:400], header=header, comments=""))[0])
    data = read(saved(BLOBS[400 : 400 + rows], header=header, comments=""), schema)
    np.testing.assert_allclose(data.images, BLOBS[400 : 400 + rows, :5])
    assert data.labels.tolist() == BLOBS[400 : 400 + rows, 5].tolist()
    bare = read(saved(BLOBS[400 : 400 + rows, :5]), schema)
    np.testing.assert_allclose(bare.images, BLOBS[400 : 400 + rows, :5])
    assert bare.labels is None


def test_a_test_file_is_the_test_part(tmp_path):
    parts = {"train.csv": saved(BLOBS[:400])["mine.csv"], "test.csv": saved(BLOBS[400:])["mine.csv"]}
    write(tmp_path, parts | {"notes.pdf": b"%PDF"})
    for source in tmp_path, tmp_path / "train.csv", parts:
        train, test = load(source)
        assert (len(train), len(test)) == (400, 200)
        assert "train.csv to train, test.csv to test" in describe(train, test)
    assert "notes.pdf" in repr(load(tmp_path)[0])
    assert len(read(tmp_path / "train.csv")) == 400


def test_a_training_file_brings_the_test_file_beside_it(tmp_path, digits):
    for name, rows in ("TRAIN", BLOBS[:50, ::-1]), ("TEST", BLOBS[50:200, ::-1]):
        np.savetxt(tmp_path / f"GunPoint_{name}.tsv", rows, delimiter="\t")
    assert [len(part) for part in load(tmp_path / "GunPoint_TRAIN.tsv")] == [50, 150]
    for name, part in zip(("train", "test"), digits, strict=True):
        files = {"images-idx3": idx(part.images), "labels-idx1": idx(part.labels)}
        for kind in "digits", "letters":
            write(
                tmp_path, {f"emnist-{kind}-{name}-{role}-ubyte": content for role, content in files.items()}
            )
    assert [len(part) for part in load(tmp_path / "emnist-digits-train-images-idx3-ubyte")] == [1438, 359]


@pytest.mark.parametrize("name", ["patient_id", "Id", "SubjectID"])
@pytest.mark.parametrize("place", [0, 2])
def test_an_identifier_is_left_out_and_named(name, place):
    frame = NOISE.assign(label=SORTED)
    frame.insert(place, name, np.arange(1001, 1301))
    train, test = load(csv(frame))
    assert train.columns == tuple(NOISE)
    assert f"Left out, as not features: column {place + 1} ({name})" in describe(train, test)
    assert name in load(csv(frame), keep=name)[0].columns


@pytest.mark.parametrize(
    "values", [np.arange(1001, 1301), np.arange(300) * -0.7, np.arange(300) // 5, SORTED * 5 + 1]
)
def test_a_feature_that_may_give_the_label_away_is_asked_about(values):
    source = csv(NOISE.assign(serial=values, label=SORTED))
    assert asked(source) == ("ignore", ("serial",))
    assert load(source, ignore="serial")[0].columns == tuple(NOISE)
    assert load(source, keep="serial")[0].columns == (*NOISE, "serial")


@pytest.mark.parametrize("sexes", [["f", "m"], [0, 1]])
def test_two_possible_labels_are_both_named(sexes):
    frame = NOISE.assign(sex=RNG.choice(sexes, 300), survived=RNG.integers(2, size=300))
    assert asked(csv(frame)) == ("label", ("sex", "survived"))
    assert read(csv(frame), label="survived", ignore="sex").labels.tolist() == frame.survived.tolist()


@pytest.mark.parametrize("options", [{}, {"label": "class_1"}, {"label": "last"}])
@pytest.mark.parametrize("kind", [int, bool, float])
def test_one_hot_columns_are_one_label(options, kind):
    frame = NOISE.join(pd.get_dummies(SORTED, prefix="class", dtype=kind))
    data = read(csv(frame), **options)
    assert (data.columns, data.labels.tolist()) == (tuple(NOISE), [f"class_{n}" for n in SORTED])
    assert read(csv(frame[:1]), Schema.learn(data)).images.shape == (1, 3)
    assert read(csv(frame, header=False)).labels.tolist() == SORTED.tolist()


def test_one_hot_columns_that_repeat_the_label_are_asked_about():
    frame = NOISE.assign(label=SORTED).join(pd.get_dummies(SORTED, prefix="is", dtype=int))
    assert asked(csv(frame)) == ("ignore", ("is_0,is_1,is_2",))


@pytest.mark.parametrize("order", [1, -1])
def test_a_model_of_arrays_finds_the_label_or_asks(order, digits):
    pixels, labels = load_digits(return_X_y=True)
    rows, schema = np.hstack([labels[:, None], pixels][::order]), Schema.learn(digits[0])
    for count in 5, 50, 500:
        np.testing.assert_array_equal(read(saved(rows[:count]), schema).images, pixels[:count])
    with pytest.raises(Unsettled, match="column 1, column 65"):
        read(saved(rows[:1]), schema)


def test_columns_are_matched_whatever_their_order_and_case():
    train = read(csv(WINE))
    schema, turned = Schema.learn(train), WINE.iloc[:, ::-1].rename(columns=str.title)
    for given in read(csv(turned), schema), turned, read(csv(turned.assign(note="x")), schema):
        np.testing.assert_array_equal(schema.pixels(given), schema.pixels(train))
    with pytest.raises(vl.InputError, match="no column 'alcohol'"):
        read(csv(WINE.add_prefix("my ")), schema)


@pytest.mark.parametrize("rows", [1, 178])
def test_a_table_on_another_scale_is_refused(rows):
    raw = WINE.to_numpy()[:, :-1]
    for learned, given in (raw, scale(raw)), (scale(raw), raw):
        with pytest.raises(vl.InputError, match=r"feature \d+ run from .* Scale them alike"):
            Schema.learn(vl.Dataset(learned, WINE.target)).pixels(given[:rows])
    schema, slip = Schema.learn(vl.Dataset(raw, WINE.target)), np.where(np.arange(13) == 4, 1000, 1)
    assert schema.pixels(raw[0] * slip)[0, 0, 4, 0] == 255  # One outlier is clipped.
    with pytest.raises(vl.InputError, match="feature 5"):
        schema.pixels(raw * slip)
    with pytest.warns(UserWarning, match="feature 13 lie mostly outside"):
        schema.pixels(raw / np.where(np.arange(13) == 12, 1000, 1))


def test_only_pictures_are_taken_for_images(sample):
    pixels, labels = load_digits(return_X_y=True)
    names = [f"{chr(97 + n // 8)}{chr(97 + n % 8)}_size" for n in range(64)]
    table = load(pd.DataFrame(pixels, columns=names).assign(label=labels))[0]
    assert (table.layout.kind, Schema.learn(table).columns) == ("table", tuple(names))
    walks = RNG.normal(size=(300, 256)).cumsum(axis=1)
    assert vl.Dataset(walks).layout.table
    assert load(saved(np.column_stack([SORTED, walks])))[0].layout.table
    coarse = saved(np.column_stack([walks.round(), SORTED])[:, 1:] % 200)
    assert load(coarse, label="last")[0].layout.table  # 255 values are no square.
    digits = sample[1]
    for order in slice(None), slice(None, None, -1):
        rows = np.hstack([digits.labels[:, None], digits.images.reshape(-1, 784)][order])
        data = read(saved(rows, fmt="%d"))
        assert (str(data.layout), data.labels.tolist()) == ("28x28", digits.labels.tolist())
    answers = saved(np.column_stack([RNG.integers(1, 6, (300, 64)), SORTED]))
    assert asked(answers, label="last") == ("layout", ("table", "8x8", "series"))


@pytest.mark.parametrize("classes", [["oak", "ash", "elm"], [0, 1, 2]])
def test_a_header_of_wavelengths(classes):
    frame = pd.DataFrame(RNG.random((300, 20)), columns=range(400, 600, 10)).assign(material=classes * 100)
    data = read(csv(frame))
    assert (len(data), data.columns[:2], set(data.labels.tolist())) == (300, ("400", "410"), set(classes))
    assert len(read(csv(frame.iloc[:1, :-1]), Schema.learn(data))) == 1


def test_a_mark_that_may_group_thousands_is_asked_about():
    text = "price;size;label\n" + "950;3;a\n800;4;b\n" * 50 + "1.250;5;a\n"
    source = {"mine.csv": text.encode()}
    assert asked(source) == ("decimal", ("point", "comma"))
    data = read(source, decimal="comma")
    assert data.images[-1].tolist() == [1250, 5]
    assert read({"new.csv": b"price;size\n1.250;5\n"}, Schema.learn(data)).images.tolist() == [[1250, 5]]


def test_labels_are_never_merged():
    assert read({"a.csv": b'size,label\n0.5,1\n1.5,"1,000"\n'}).labels.tolist() == [1, 1000]
    with pytest.raises(vl.InputError, match="'1,000' has the value of '1'"):
        read({"a.csv": b"size;label\n0,5;1\n1,5;1,000\n"})


def test_copies_of_training_examples_are_counted():
    assert "60 of the test examples" in describe(
        *load(csv(pd.concat([NOISE[:6].assign(label=[0, 1] * 3)] * 50)))
    )
    assert "Copies" not in describe(*load(saved(BLOBS)))


def test_a_column_of_question_marks_is_no_label():
    schema = Schema.learn(read(csv(WINE)))
    assert read(csv(WINE.assign(target="?")), schema).labels is None


def test_a_wide_table():
    rows = np.column_stack([RNG.random((40, 6000)), np.arange(40) % 2])
    np.testing.assert_allclose(read(saved(rows)).images, rows[:, :-1])


@pytest.mark.parametrize(("name", "start"), [("a.parquet", b"PAR1\x15\x04"), ("a.pdf", b"%PDF-1.7\n\xe2")])
def test_another_format_is_named(name, start):
    with pytest.raises(vl.InputError, match=r"It is a (Parquet|PDF).*\.npz"):
        load({name: start})


def test_workbooks_frames_and_cp1252(tmp_path):
    frame = WINE.assign(target=np.array(["café", "thé", "€"])[WINE.target])
    frame.to_excel(tmp_path / "one.xlsx", index=False)
    frame.to_csv(tmp_path / "excel.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        NOISE.to_excel(book, sheet_name="Noise")
        frame.to_excel(book, sheet_name="Wine")
    assert asked(tmp_path / "two.xlsx") == ("sheet", ("Noise", "Wine"))
    for source in frame, tmp_path / "one.xlsx", tmp_path / "excel.csv", tmp_path / "two.xlsx":
        data = read(source, sheet="Wine" if "two" in str(source)[-9:] else "auto")
        np.testing.assert_allclose(data.images, WINE.iloc[:, :-1])
        assert data.labels.tolist() == frame.target.tolist()


def test_a_users_table_goes_through_train_and_predict(tmp_path, capsys):
    write(
        tmp_path,
        {"train.csv": saved(BLOBS[:400])["mine.csv"], "new/a.csv": saved(BLOBS[400:501])["mine.csv"]},
    )
    model = str(tmp_path / "m.volley")
    assert main(["train", "temporal", "--data", str(tmp_path / "train.csv"), "--out", model]) == 0
    out, err = capsys.readouterr()
    assert "320 training and 80 test examples of 5 features" in err
    assert "Label: column 6." in err
    assert "95% interval" in out
    assert main(["predict", model, "--data", str(tmp_path / "new"), "--json"]) == 0
    assert np.mean(json.loads(capsys.readouterr().out)["predictions"] == BLOBS[400:501, 5]) > 0.97


def test_no_command_writes_over_what_it_reads(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, dict.fromkeys(["d/train.csv", "d/test.csv", "d/answers.csv"], saved(BLOBS)["mine.csv"]))
    np.save("x.npy", BLOBS[:, :5])
    np.save("y.npy", BLOBS[:, 5])
    assert main(["train", "temporal", "--data", "x.npy", "--out", "m.volley"]) == 0
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for command in (
        "train temporal --data x.npy --out y.npy",
        "train temporal --data digits --response d/answers.csv --out d/answers.csv",
        "tune --data digits --sweep --vary response=ramp,d/answers.csv --out d/answers.csv",
        "predict m.volley --data d --out d/test.csv",
        "predict m.volley --data d --out d/train.csv",
        "train temporal --data d/train.csv --out d/test.csv",
    ):
        assert main(command.split()) == 2
        assert "must differ" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in before}
    assert main(["predict", "m.volley", "--data", "d", "--out", "d/answers.csv"]) == 0


def test_a_result_that_cannot_replace_its_file_is_kept(tmp_path, monkeypatch, capsys):
    def refuse(draft, target):
        raise PermissionError(13, "Access is denied")

    (tmp_path / "m.volley").write_bytes(b"old")
    vl.datasets.load("digits")
    monkeypatch.setattr("pathlib.Path.replace", refuse)
    assert (
        main(["train", "temporal", "--data", "digits", "--epochs", "1", "--out", str(tmp_path / "m.volley")])
        == 2
    )
    assert "kept as" in capsys.readouterr().err
    assert (tmp_path / "m.volley").read_bytes() == b"old"
    assert vl.load(tmp_path / "m-2.volley").schema.shape == (8, 8, 1)


def test_noise_is_seldom_said_to_beat_chance():
    rng = np.random.default_rng(1)
    verdicts = [vl.datasets.measure(*rng.integers(2, size=(2, 12))).beats_chance for _ in range(400)]
    assert np.mean(verdicts) < 0.025
    scores = vl.datasets.Scores(100, 100, 90, chance=0.5)
    assert scores.beats_chance
    assert scores.interval == pytest.approx((0.8256, 0.9448), abs=1e-4)
