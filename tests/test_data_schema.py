"""Data sets in memory, and the bytes that a model makes of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import volleylab as vl
from volleylab.datasets import Classifier, Schema, diagnose, measure

FORMS = {
    "channel last": lambda x: x[..., None],
    "channel first": lambda x: x[:, None],
    "flat": lambda x: x.reshape(len(x), -1),
    "fractions": lambda x: (x / 255).astype(np.float32),
    "halves": lambda x: (x / 255).astype(np.float16),
    "signed": lambda x: x / 127.5 - 1,
    "standardised": lambda x: (x.reshape(len(x), -1) - 33.3) / 78.6,
    "16 bits": lambda x: x.astype(np.uint16) * 257,
    "dark on light": lambda x: 255 - x,
    "lists": lambda x: x.tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_bytes(form, sample):
    clean = sample[1][:100]
    data = vl.Dataset(FORMS[form](clean.images), clean.labels)
    schema = Schema.learn(data)
    for given, expected in (data, clean.images), (data.images[7], clean.images[7:8]):
        pixels = schema.pixels(given)
        assert pixels.dtype == np.uint8
        assert pixels.flags.c_contiguous
        np.testing.assert_array_equal(pixels, expected[..., None])


def test_colour_in_any_order(sample):
    colour = sample[1].images[:90].reshape(30, 3, 28, 28).transpose(0, 2, 3, 1)
    planes = colour.transpose(0, 3, 1, 2)
    for form in colour, planes, colour.reshape(30, -1), planes.reshape(30, -1):
        data = vl.Dataset(form, np.arange(30) % 2)
        np.testing.assert_array_equal(Schema.learn(data).pixels(form), colour)
    data = vl.Dataset(colour[:, :20].reshape(30, -1), np.arange(30) % 2, layout="20x28x3")
    np.testing.assert_array_equal(Schema.learn(data).pixels(data), colour[:, :20])


def test_tiny_images_with_channels_first():
    assert vl.Dataset(np.zeros((2, 1, 4, 4))).layout.shape == (4, 4, 1)


def test_bytes_are_not_copied(sample):
    assert np.shares_memory(Schema.learn(sample[0]).pixels(sample[1]), sample[1].images)


def test_scaling_comes_from_training(digits, sample):
    schema = Schema.learn(digits[0])
    assert schema.pixels(np.full((3, 8, 8), [[[4]], [[16]], [[20]]]))[:, 0, 0, 0].tolist() == [64, 255, 255]
    with pytest.raises(vl.InputError, match="0 to 1600, but the model learned from 0 to 16"):
        schema.pixels(digits[1].images * 100.0)
    with pytest.raises(vl.InputError, match="28x28, but the model takes 8x8"):
        schema.pixels(sample[1])
    images = sample[1].images[:50].copy()
    images[0] = np.where(images[0] > 127, 255, 0)
    for learned, given in (images, images / 255), (images / 255, images):
        schema = Schema.learn(vl.Dataset(learned, sample[1].labels[:50]))
        np.testing.assert_array_equal(schema.pixels(given)[..., 0], images)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 16), (0, 19.5), (100, 160), (0, 255)])
def test_an_image_is_scaled_alike_in_any_company(low, high, digits):
    images = digits[1].images[:40] / 16
    usual = low + images * (high - low)
    schema = Schema.learn(vl.Dataset(usual, digits[1].labels[:40]))
    mixed = np.concatenate([usual, np.rint(images[:2] * 255), images[:1]]) if low == 0 else usual
    np.testing.assert_array_equal(schema.pixels(mixed), [schema.pixels(image)[0] for image in mixed])


def test_one_wild_pixel_does_not_dim_the_rest(digits):
    images = digits[0].images.astype(float)
    images[5, 4, 4] = 1e6
    assert Schema.learn(vl.Dataset(images, digits[0].labels)).high[0] <= 32


def test_pixels_that_were_standardised_one_by_one_are_a_table(digits, sample):
    for data in digits[0], digits[0][:200], sample[0], sample[0][:200]:
        assert vl.Dataset(scale(data.images.reshape(len(data), -1).astype(float))).layout.table


def test_a_table_is_scaled_by_feature():
    x, y = load_breast_cancer(return_X_y=True)
    x[:, 1], x[0, 2] = 5, 1e9
    pixels = Schema.learn(vl.Dataset(x, y)).pixels(x)[:, 0, :, 0]
    assert not pixels[:, 1].any()
    assert np.delete(np.ptp(pixels, axis=0), 1).tolist() == [255] * 29
    assert len(np.unique(pixels[:, 2])) > 100
    assert vl.Dataset(np.random.default_rng(0).random((50, 64)) * 2.0 ** np.arange(64)).layout.table


@pytest.mark.parametrize("names", [["b", "a"], [10**12, -3], [True, False], [2.0, 1.0], [b"b", b"a"]])
@pytest.mark.parametrize("box", [np.array, pd.Series, lambda names: pd.Series(names, dtype="category")])
def test_labels_of_any_kind(names, box):
    data = vl.Dataset(np.eye(4), box(names * 2))
    schema = Schema.learn(data)
    assert schema.targets(data).tolist() == [1, 0, 1, 0]
    assert schema.labels(np.array([1, -1])).tolist() == [data.labels[0], None]
    assert schema.targets(vl.Dataset(np.eye(4)[:1], ["new"])).tolist() == [-1]


@pytest.mark.parametrize("seed", range(5))
def test_split_keeps_each_class_in_proportion(seed):
    sizes = np.array([1, *np.random.default_rng(seed).integers(2, 60, 8)])
    data = vl.Dataset(np.arange(sizes.sum())[:, None], np.repeat(np.arange(9), sizes))
    rest, held = data.split(0.3, seed)
    assert sorted([*rest.images[:, 0], *held.images[:, 0]]) == list(range(len(data)))
    assert (data.labels[held.images[:, 0]] == held.labels).all()
    assert set(rest.labels) == set(range(9))
    assert np.abs(np.bincount(held.labels, minlength=9) - 0.3 * sizes).max() < 1


@dataclass(frozen=True)
class Constant(Classifier):
    schema: Schema
    answer: int

    def classify(self, data):
        return np.full(len(data), self.answer)


def test_an_abstention_is_never_right():
    assert measure(np.array([-1, 0, 1, -1]), np.array([-1, 0, 0, 1])) == {
        "accuracy": 0.25,
        "coverage": 0.5,
        "answered_accuracy": 0.5,
    }


def test_near_chance_is_explained(digits):
    train, test = digits
    schema = Schema.learn(train)
    assert "abstains on 100%" in diagnose(Constant(schema, -1), test)[1]
    notes = " ".join(diagnose(Constant(schema, 3), test, train[:30]))
    assert "too few examples" in notes
    assert "same answer" in notes
    assert diagnose(Constant(schema, 3), test[test.labels == 3]) == []
