"""Pictures as scanners and cameras save them."""

import io

import numpy as np
import pytest
from PIL import Image, ImageFilter
from test_data_readers import encoded, pictures

import volleylab as vl
from volleylab.datasets import Schema, describe, load, read
from volleylab.errors import Unsettled


def scan(image, rng, ink=0, paper=255, thin=0, margin=0, shade=0, grain=0, clutter=None):
    """A digit enlarged eight times, somewhere on a sheet of paper."""
    picture = Image.fromarray(image).resize((224, 224), Image.Resampling.BICUBIC)
    cover = np.asarray(picture.filter(ImageFilter.MinFilter(thin)) if thin else picture) / 255
    top, left = rng.integers(margin + 1, size=2)
    cover = np.pad(cover, ((top, margin - top), (left, 2 * margin - left)))
    cover = np.pad(cover, 40 * bool(clutter))
    light = 1 - shade * np.linspace(0, 1, cover.shape[1])
    values = (paper + (ink - paper) * cover) * light + rng.normal(0, grain, cover.shape)
    for place in clutter or []:
        values[place] = 30
    return encoded(values.clip(0, 255).astype(np.uint8), "JPEG", quality=85)


SCANS = {
    "pencil": {"ink": 140},
    "dim": {"ink": 20, "paper": 120, "shade": 0.3, "grain": 3},
    "thin": {"thin": 9},
    "off centre": {"margin": 150},
    "scanner's edge": {"ink": 140, "clutter": [np.s_[:, :4]]},
    "desk": {"grain": 2, "clutter": [np.s_[:25], np.s_[-25:], np.s_[:, :25], np.s_[:40, -60:]]},
    "box": {
        "clutter": [
            np.s_[20:23, 20:-20],
            np.s_[-23:-20, 20:-20],
            np.s_[20:-20, 20:23],
            np.s_[20:-20, -23:-20],
        ]
    },
    "all": {"ink": 130, "paper": 220, "thin": 7, "margin": 100, "shade": 0.2, "grain": 3},
}


@pytest.fixture(scope="module")
def models(sample):
    return vl.temporal.fit(sample[0]), vl.eedn.fit(sample[0])


@pytest.mark.parametrize("name", SCANS)
def test_scans_come_within_three_points_of_clean_digits(name, sample, models):
    clean, rng = sample[1][:200], np.random.default_rng(0)
    data = read(pictures(clean, lambda image: scan(image, rng, **SCANS[name])), models[0].schema)
    for model in models:
        assert model.score(data) >= model.score(clean) - 0.03


def test_faint_pictures_at_the_models_size_and_without_its_schema(sample, models):
    clean = sample[1][:200]
    data = read(pictures(clean, lambda image: encoded((255 - image * 0.45).astype(np.uint8))))
    assert models[0].score(data) >= models[0].score(clean) - 0.03


def test_a_blank_page_is_named(sample):
    blank = scan(np.zeros((28, 28), np.uint8), np.random.default_rng(0), paper=220, grain=4)
    assert "No ink was found in blank.jpg" in repr(read({"blank.jpg": blank}, Schema.learn(sample[0])))


def test_pale_pictures_are_deepened_for_any_model_of_a_plain_ground(digits):
    schema, few = Schema.learn(digits[0]), digits[1].images[:30]
    data = read({f"{n:02}.png": encoded(120 - 6 * image) for n, image in enumerate(few)}, schema)
    assert np.abs(schema.pixels(data) - schema.pixels(few).astype(int)).mean() < 2


def test_only_handwriting_is_moved_or_inked(sample, digits):
    assert Schema.learn(digits[0]).hand is None
    data = sample[1][:100]
    moved = np.stack(
        [np.roll(image, label - 4, axis=1) for image, label in zip(data.images, data.labels, strict=True)]
    )
    assert Schema.learn(vl.Dataset(moved, data.labels)).hand is None


@pytest.mark.parametrize(
    ("form", "kind"),
    [
        (lambda image: (1030 + image / 255 * 200).round().astype(np.uint16), "PNG"),
        (lambda image: image.astype(np.uint16) * 16, "PNG"),
        (lambda image: image.astype(np.float32) / 255, "TIFF"),
    ],
)
def test_deep_pictures_keep_their_shades(form, kind, sample):
    few = sample[1][np.argsort(sample[1].labels[:60], kind="stable")]
    files = pictures(few, lambda image: encoded(form(image), kind))
    data = read(files)
    assert np.abs(Schema.learn(data).pixels(data)[..., 0] - few.images.astype(int)).mean() < 1
    schema = Schema.learn(sample[0])
    assert np.abs(schema.pixels(read(files, schema))[..., 0] - few.images.astype(int)).mean() < 1


@pytest.mark.parametrize("parts", [("trainset", "testset"), ("train", "eval"), ("TrainData", "holdout")])
def test_parts_by_other_names(parts, sample):
    train, test = load(
        pictures(sample[1][:80], prefix=f"{parts[0]}/") | pictures(sample[1][80:110], prefix=f"{parts[1]}/")
    )
    assert (len(train), len(test), len(set(train.labels))) == (80, 30, 10)


def test_two_levels_of_folders_are_asked_about(sample):
    files = pictures(sample[1][:40], prefix="monday/") | pictures(sample[1][40:80], prefix="friday/")
    with pytest.raises(Unsettled, match=r"first folders \(friday, monday\) or the last \(\d, \d"):
        load(files)
    assert set(read(files, label="last").labels) == set(range(10))
    assert set(read(files, Schema.learn(sample[0])).labels) == set(range(10))
    assert set(read(files, label="first").labels) == {"monday", "friday"}


def test_every_picture_is_read_or_named(sample):
    images = [Image.fromarray(image) for image in sample[1].images[:100]]
    stack = io.BytesIO()
    images[0].save(stack, "TIFF", save_all=True, append_images=images[1:])
    files = {"a/stack.tif": stack.getvalue(), "loose.png": encoded(images[0]), "b/photo.heic": b"ftyp"}
    files |= {f"b/{n}.jfif": encoded(images[n], "JPEG") for n in range(10)}
    np.testing.assert_array_equal(read(files).images[:100], sample[1].images[:100])
    summary = describe(*load(files))
    for words in "88 training and 22 test", "loose.png", "b/photo.heic":
        assert words in summary


def test_arrays_on_another_scale_are_converted_or_refused(sample):
    schema, images = Schema.learn(sample[0]), sample[1].images
    np.testing.assert_allclose(schema.pixels(images / 250 - 0.01)[..., 0], images, atol=3)
    for given in 2 * (images / 255) - 1, (images / 255 - 0.13) / 0.31, images * 257.0, images[0] / 127.5 - 1:
        with pytest.raises(vl.InputError, match="learned from 0 to 255"):
            schema.pixels(given)
    with pytest.raises(vl.InputError, match="background is not dark"):
        schema.pixels(255 - images)
    with pytest.raises(vl.InputError, match="ink is paler"):
        schema.pixels(images // 2)
    with pytest.raises(vl.InputError, match="learned from 0 to 1"):
        Schema.learn(vl.Dataset(images / 255, sample[1].labels)).pixels(images / 127.5 - 1)


def test_oversized_images_are_refused_from_the_header():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "u1", "fortran_order": False, "shape": (210, 2000, 2000)}
    )
    with pytest.raises(vl.InputError, match="2,000 pixels, but the limit is 1,024"):
        load({"x.npy": header.getvalue()})
