"""Every response function against the reference module, on seeded random cases."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from temporal_cases import RESPONSES, random_column, random_times

import volleylab as vl
from volleylab.temporal import Curve, Volleys, reference, weight_function


def bracket(column, times):
    """The firing time jumps where a peak just touches the threshold, so bracket the threshold closely."""
    for factor in 0.99999, 1.00001:
        neuron = column.neuron.replace(threshold=factor * column.neuron.threshold)
        yield np.array([reference.column(column.weights, volley, neuron) for volley in times])


@pytest.mark.parametrize("response", RESPONSES)
def test_firing_times(response):
    fired_some = silent_some = 0
    for seed in range(25 if response == "biexponential" else 120):
        rng = np.random.default_rng(seed)
        column = random_column(rng, rng.choice([1, 3, 10, 17]), rng.choice([1, 2, 5, 20]), response)
        times = random_times(rng, 3, column.weights.shape[1])
        fired = column(Volleys.from_times(times)).times
        low, high = bracket(column, times)
        slack = 2e-3 if response == "biexponential" else 2e-4
        assert ((low - slack <= fired) & (fired <= high + slack)).all(), seed
        fired_some, silent_some = fired_some + (fired < np.inf).sum(), silent_some + (fired == np.inf).sum()
    assert min(fired_some, silent_some) > 100


@pytest.mark.parametrize("response", RESPONSES)
def test_the_drawn_response_is_the_reference(response):
    rng, times = np.random.default_rng(0), np.linspace(-5, 120, 333)
    neuron = random_column(rng, 1, 1, response).neuron
    for weight in 0, 0.3, 4:
        expected = reference.response(weight, times, neuron)
        assert_allclose(weight_function(weight, times, neuron), expected, atol=1e-4)


@pytest.mark.parametrize(("t_rise", "t_fall"), [(5, 20), (20, 5), (400, 400), (0.01, 3), (3, 1e4)])
def test_a_biexponential_peaks_at_its_height(t_rise, t_fall):
    neuron = vl.Neuron(t_rise, t_fall, threshold=7.999, slope=1, response="biexponential")
    times, volley = np.geomspace(1e-4, 1e3, 200_000), Volleys.from_times([0])
    levels = weight_function(8, times, neuron)
    assert levels.max() == pytest.approx(8)
    assert vl.Column([8], neuron).crossings(volley)[0] == pytest.approx(
        times[np.argmax(levels >= 7.999)], 1e-3
    )
    assert vl.Column([8], neuron.replace(threshold=8.001)).crossings(volley)[0] == np.inf


def test_the_ramp_of_the_later_papers_rises_by_one_a_step():
    neuron = vl.Neuron(t_rise=1, t_max=7, w_max=7, slope=1, threshold=5, response="ramp")
    assert_allclose(weight_function(3, range(6), neuron), [0, 1, 2, 3, 3, 3])
    assert_allclose(vl.Column([[3, 2], [3, 1]], neuron).crossings(Volleys.from_times([0, 4])), [6, np.inf])


def test_a_sampled_function_crosses_within_a_hundredth_of_a_millisecond():
    exact = vl.Neuron(5, 20, threshold=14, response="biexponential")
    sampled = exact.replace(response=Curve.of(lambda t: weight_function(4, t, exact) / 4, 200))
    rng = np.random.default_rng(0)
    weights, volleys = rng.uniform(0, 8, (20, 6)), Volleys.from_times(rng.uniform(0, 24, (200, 6)))
    fired = vl.Column(weights, exact)(volleys).times
    assert 0.5 < np.isfinite(fired).mean() < 1
    assert_allclose(vl.Column(weights, sampled)(volleys).times, fired, atol=0.01)


def test_a_curve_is_read_from_a_file(tmp_path):
    (tmp_path / "curve.csv").write_text("time,level\n0,0\n2,1\n9,0\n")
    assert_array_equal(Curve.read(tmp_path / "curve.csv").levels, [0, 1, 0])
    (tmp_path / "curve.csv").write_text("0,0\n2,1\n")
    with pytest.raises(vl.InputError, match="columns time and level"):
        Curve.read(tmp_path / "curve.csv")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: vl.Neuron(response="square"), "one of triangle, ramp, step, biexponential, or a Curve"),
        (lambda: Curve([0, 2, 1], [0, 1, 0]), "rising order"),
        (lambda: Curve([-1, 2], [0, 1]), "times is -1"),
        (lambda: Curve([0, 2], [0, np.nan]), "levels is nan"),
        (lambda: Curve([0, 2], [0, -1]), "never rises"),
        (lambda: Curve.of(lambda t: np.sin(1000 * t), 50), "bends too often"),
    ],
)
def test_bad_responses_are_refused(make, message):
    with pytest.raises(vl.InputError, match=message):
        make()
