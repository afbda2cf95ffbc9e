"""The figures draw the library's own numbers."""

import numpy as np
import pytest

import volleylab as vl
from volleylab.plot import style
from volleylab.plot.fields import cell_text


@pytest.fixture
def ax():
    return style.figure().subplots()


@pytest.fixture(scope="module")
def study(digits):
    return vl.FieldStudy.split(digits[0])


def test_each_potential_meets_the_threshold_at_its_crossing(study, ax):
    field = study.field(3, 3)
    vl.plot.potentials(field.column, field.volleys[0], ax=ax)
    crossings = field.column.crossings(field.volleys[0])
    for line, crossing in zip(ax.lines[:20:2], crossings, strict=True):
        if crossing < np.inf:
            assert np.interp(crossing, *line.get_data()) == pytest.approx(34, rel=1e-4)
        else:
            assert line.get_ydata().max() < 34
    assert np.isfinite(crossings).any()


def test_weight_functions_have_the_librarys_corners(ax):
    times, heights = vl.plot.weight_functions([2.5], ax=ax).lines[0].get_data()
    assert heights[:3] == pytest.approx(vl.temporal.weight_function(2.5, times[:3]))
    assert heights[1] > 0


def test_a_raster_parts_survivors_from_losers(ax):
    vl.plot.raster(vl.Volleys.from_times([3, None, 1, 1.5]), ax, vl.WTA(1))
    survivors, losers = ([segment[0, 0] for segment in ticks.get_segments()] for ticks in ax.collections[1:])
    assert (survivors, losers) == ([1, 1.5], [3])


def test_weights_are_laid_out_as_the_field(study, ax):
    column = study.field(3, 3).column
    sheet = vl.plot.weights(column, (4, 4), ax).images[0].get_array()
    np.testing.assert_array_equal(sheet[5:9, 10:14].ravel(), column.weights[2, 1::2])


def test_no_prediction_never_looks_like_zero(study):
    result = study.run(vl.Neuron(threshold=1000))
    single, coverage = (ax.images[0].get_array() for ax in vl.plot.field_maps(result).axes[1:3])
    assert single.mask.all() and (coverage == 0).all()
    assert style.shade([np.nan, 0])[:, 3].tolist() == [0, 255]
    assert [cell_text(value) for value in (np.nan, 0, 0.001, 0.456, 1)] == ["", "0", "0+", ".46", "1"]


def test_accuracy_is_drawn_against_coverage(study, ax):
    curve = study.field(3, 3).curve()
    drawn = vl.plot.accuracy_coverage(curve, ax).lines[0].get_xydata()
    np.testing.assert_array_equal(drawn, curve[["coverage", "answered_accuracy"]])
