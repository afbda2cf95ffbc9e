"""Arrays, IDX files and pictures, from paths and from uploads."""

import dataclasses
import gzip
import io
import shutil
import struct
import zipfile

import numpy as np
import pytest
from PIL import Image

import volleylab as vl
from volleylab.datasets import Schema, limits, load, read


def idx(array):
    return struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape) + array.astype("u1").tobytes()


def npz(*arrays, **named):
    file = io.BytesIO()
    np.savez(file, *arrays, **named)
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def encoded(picture, kind="PNG", **options):
    file = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(file, kind, **options)
    return file.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@pytest.fixture(scope="module")
def few(sample):
    """Forty digits in order of class, as a folder gives them."""
    return sample[0][np.concatenate([np.flatnonzero(sample[0].labels == n)[:4] for n in range(10)])]


def same(data, images, labels):
    np.testing.assert_array_equal(data.images, images)
    np.testing.assert_array_equal(data.labels, labels)


@pytest.mark.parametrize(
    "names",
    [
        "x_train y_train x_test y_test",
        "X_train Y_train X_test Y_test",
        "train_images train_labels val_images val_labels",
        "trainX trainY testX testY",
    ],
)
def test_split_npz(names, digits, tmp_path):
    train, test = digits
    content = npz(
        **dict(zip(names.split(), (train.images, train.labels, test.images, test.labels), strict=True))
    )
    write(tmp_path, {"test-set.npz": content})
    for source in tmp_path / "test-set.npz", tmp_path, {"a.npz": memoryview(content)}:
        for found, part in zip(load(source), digits, strict=True):
            same(found, part.images, part.labels)
        same(read(source), test.images, test.labels)


def test_unsplit_arrays(few, tmp_path):
    np.save(tmp_path / "X.npy", np.asfortranarray(few.images.astype(">i2")))
    np.save(tmp_path / "y.npy", few.labels)
    sources = [tmp_path, tmp_path / "X.npy", {"a.npz": npz(few.images, few.labels)}]
    sources.append({"a.npz": npz(data=few.images, target=np.eye(10)[few.labels], target_names=np.arange(10))})
    for source in sources:
        same(read(source), few.images, few.labels)
    assert read({"a.npz": npz(x_test=few.images)}).labels is None


def test_a_sorted_file_gives_sound_parts(sample):
    data = sample[1][np.argsort(sample[1].labels)]
    train, test = load({"a.npz": npz(x=data.images, y=data.labels)})
    assert np.bincount(test.labels).tolist() == [20] * 10
    assert len(set(train.labels[:100])) == 10
    train, test = load(
        {"a.npz": npz(x_train=data.images, y_train=data.labels, x_test=data.images, y_test=data.labels)}
    )
    assert len(set(train.labels[:100])) == 10
    same(test, data.images, data.labels)


def test_a_rare_class_is_not_taken_for_sorting():
    x, y = np.arange(2000)[:, None], np.arange(2000) % 500 == 250
    same(load({"a.npz": npz(x_train=x, y_train=y, x_test=x, y_test=y)})[0], x, y)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx(suffix, digits, tmp_path):
    pack = gzip.compress if suffix else bytes
    files = {}
    for name, part in zip(("train", "t10k"), digits, strict=True):
        files[f"{name}-images-idx3-ubyte{suffix}"] = pack(idx(part.images))
        files[f"{name}-labels-idx1-ubyte{suffix}"] = pack(idx(part.labels))
    write(tmp_path, files)
    for source in tmp_path, files, {"all.zip": zipped(files)}:
        for found, part in zip(load(source), digits, strict=True):
            same(found, part.images, part.labels)
    same(read(tmp_path / f"t10k-images-idx3-ubyte{suffix}"), digits[1].images, digits[1].labels)


def ink(image, level):
    return np.dstack([np.full_like(image, level)] * 3 + [image])


FORMS = {
    "grey": (encoded, 0),
    "colour": (lambda image: encoded(np.dstack([image] * 3)), 0),
    "palette": (lambda image: encoded(Image.fromarray(image).convert("P")), 0),
    "16 bits": (lambda image: encoded(image.astype(np.uint16) * 257), 0),
    "dark on light": (lambda image: encoded(255 - image), 0),
    "black ink": (lambda image: encoded(ink(image, 0)), 0),
    "white ink": (lambda image: encoded(ink(image, 255)), 0),
    "jpeg": (lambda image: encoded(image, "JPEG", quality=95), 2),
}
STRAYS = dict.fromkeys([".DS_Store", "3/Thumbs.db", "3/._0.png", "__MACOSX/3/0.png", "README.txt"], b"junk")


def pictures(data, form=encoded, prefix=""):
    return {
        f"{prefix}{y}/{i:03}.png": form(x)
        for i, (x, y) in enumerate(zip(data.images, data.labels, strict=True))
    }


@pytest.mark.parametrize("name", FORMS)
def test_pictures_give_the_clean_pixels(name, few):
    form, error = FORMS[name]
    data = read({"mine.zip": zipped(pictures(few, form, "mine/") | STRAYS)})
    assert data.labels.tolist() == few.labels.tolist()
    for schema in Schema.learn(data), Schema.learn(few):
        assert np.abs(schema.pixels(data)[..., 0] - few.images.astype(int)).mean() <= error


def test_a_folder_of_every_form_and_size(few, tmp_path):
    forms = [form for form, _ in FORMS.values()]
    forms += [lambda image: encoded(Image.fromarray(image).resize((90, 70)))] * 2
    turn = iter(forms * 4)
    write(tmp_path / "set", pictures(few, lambda image: next(turn)(image)) | STRAYS)
    data = read(tmp_path / "set")
    assert np.abs(Schema.learn(data).pixels(data)[..., 0] - few.images.astype(int)).mean() < 2
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set")
    same(read(archive), data.images, data.labels)
    assert read(archive, layout="16x20").images.shape == (40, 16, 20)


def test_colour_and_orientation_are_kept():
    red = np.zeros((6, 9, 3), np.uint8)
    red[:2, :, 0] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    data = read({"a/1.png": encoded(red), "b/1.png": encoded(np.rot90(red), exif=exif)})
    same(data, [red, red], ["a", "b"])


def test_brightness_that_tells_the_class_is_kept():
    data = read(
        {f"{level}/{i}.png": encoded(np.full((8, 8), level, "u1")) for level in (0, 255) for i in (0, 1)}
    )
    assert Schema.learn(data).pixels(data)[:, 0, 0, 0].tolist() == [0, 0, 255, 255]


def test_a_picture_is_turned_alike_in_any_company(few):
    schema, doubtful = dataclasses.replace(Schema.learn(few), hand=None), np.zeros((28, 28), "u1")
    doubtful[6:22], doubtful[:, 8:20] = 255, 255
    for others in few.images[:3], 255 - few.images[:3]:
        data = read({f"{i}.png": encoded(image) for i, image in enumerate([doubtful, *others])})
        np.testing.assert_array_equal(schema.pixels(data)[..., 0], [doubtful, *few.images[:3]])


def test_parts_and_a_class_called_train(few):
    train, test = load(pictures(few, prefix="set/train/") | pictures(few[::4], prefix="set/Test/"))
    assert (len(train), test.labels.tolist()) == (40, list(range(10)))
    picture = encoded(few.images[0])
    assert read({"train/1.png": picture, "truck/1.png": picture}).labels.tolist() == ["train", "truck"]


def test_parts_are_never_taken_for_classes(few):
    files = pictures(few, prefix="training_set/") | pictures(few[::4], prefix="test_set/")
    assert load(files)[1].labels.tolist() == list(range(10))
    assert len(load(pictures(few, prefix="train/") | {"test/unknown/1.png": PNG})[1]) == 8
    train, test = load(files | dict.fromkeys(["preview.png", "spare/1.png"], PNG))
    assert "preview.png, spare/1.png" in repr(train)
    assert (len(train), test.labels.tolist()) == (40, list(range(10)))


def test_loose_pictures_are_fitted_to_a_model(few, digits):
    data = read({f"{i:02}.png": encoded(255 - image) for i, image in enumerate(few.images)})
    assert data.labels is None
    assert data.files[3] == "03.png"
    expected = [np.asarray(Image.fromarray(image).resize((8, 8))) for image in few.images]
    for found, wanted in zip(Schema.learn(digits[0]).pixels(data)[..., 0], expected, strict=True):
        # Shrinking pales the strokes, and the palest pictures are deepened again.
        assert np.abs(found * (wanted.max() / found.max()) - wanted).mean() < 1
        assert found.max() > 170


X, Y = np.arange(96.0).reshape(6, 4, 4), np.arange(6) % 2
PNG = encoded(np.random.default_rng(0).integers(0, 256, (20, 20), "u1"))
HUGE = io.BytesIO()
np.lib.format.write_array_header_1_0(
    HUGE, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 999, 999)}
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npz", b"", "empty"),
        ("a.csv", b"\n\n", "empty"),
        ("a.csv", b"a,b,label\n", "no rows of numbers"),
        ("a.npz", npz(x=X, y=Y)[:-40], "cannot be read as a zip"),
        ("a.npz", npz(x=np.where(X == 50, np.nan, X), y=Y), "Example 3 .* NaN"),
        ("a.npz", npz(x=X, y=np.where(Y, np.nan, Y)), "label of example 1 .* nan"),
        ("a.npz", npz(x=X, y=Y[1:]), "6 examples but 5 labels"),
        ("a.npz", npz(x=X, y=Y * 0), "only one class"),
        ("a.npz", npz(x=X), "no labels"),
        ("a.npz", npz(x=X[:0], y=Y[:0]), "at least one example"),
        ("a.npz", npz(x=X, y=Y.astype(object)), "pickled"),
        ("a.npz", npz(a=X, b=X), r"a \(6, 4, 4\), b"),
        ("a.npz", npz(x_train=X, y_train=Y, x_test=X[:, :3], y_test=Y), "4x4, but the test examples 3x4"),
        ("a.npz", npz(x=np.zeros((2, 300, 1025), "u1"), y=Y[:2]), "1,025 pixels, but the limit is 1,024"),
        ("a.npz", npz(x=np.zeros((1001, 2)), y=np.arange(1001)), "classes is 1,001, but the limit is 1,000"),
        ("a.npy", HUGE.getvalue(), "unpacked size"),
        ("a-idx3-ubyte", idx(X)[:-1], "cut off"),
        ("a.xlsx", zipped({"a": b""}), "cannot be read as a table"),
        ("a.zip", zipped({"notes.doc": b"1", "more.doc": b"2"}), "holds no data"),
        ("a.zip", zipped({"u/1.png": PNG, "v/2.png": PNG[:200]}), "v/2.png cannot be read as a picture"),
        ("a.zip", zipped({"u/1.png": PNG, "v/2.png": b""}), "v/2.png: It is empty, damaged"),
        ("a.zip", zipped({"u/1.png": PNG, "u/2.png": PNG}), "only one class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(name, content, message, tmp_path):
    write(tmp_path, {name: content})
    for source in tmp_path / name, {name: content}:
        with pytest.raises(vl.InputError, match=f"{name}.*{message}"):
            load(source)


@pytest.mark.parametrize(
    ("limit", "source"),
    [
        ("UPLOAD_BYTES", {"a.png": PNG}),
        ("UNPACKED_BYTES", {"a.zip": zipped({"a.txt": bytes(999)})}),
        ("UNPACKED_BYTES", {"a.csv.gz": gzip.compress(b"1.5,2,a\n" * 99)}),
        ("PICTURE_PIXELS", {"a.png": PNG}),
        ("FILES", {"a.zip": zipped(dict.fromkeys(map(str, range(301)), b""))}),
    ],
)
def test_limits(limit, source, monkeypatch):
    monkeypatch.setattr(limits, limit, 300)
    with pytest.raises(vl.InputError, match="the limit is 300"):
        read(source)


def test_a_missing_path_lists_the_names():
    with pytest.raises(vl.InputError, match="'mnsit', but must be one of mnist, fashion"):
        load("mnsit")
