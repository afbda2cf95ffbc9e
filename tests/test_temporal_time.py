"""No spike comes before its cause, and only differences of times matter."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from temporal_cases import RESPONSES, random_column, random_times

import volleylab as vl
from volleylab.temporal import Layer, TwoLayer, Volleys, fit, settings


def assert_causal(column, times):
    """Deleting the inputs that come after a neuron's spike leaves that spike as it is. Gives how many went."""
    fired = column(Volleys.from_times(times)).times
    volleys, neurons = np.nonzero(fired < np.inf)
    spikes = fired[volleys, neurons]
    later = (times[volleys] > spikes[:, None] + 1e-4) & (times[volleys] < np.inf)
    again = column(Volleys.from_times(np.where(later, np.inf, times[volleys]))).times
    assert_allclose(again[np.arange(len(neurons)), neurons], spikes, atol=2e-3)
    return later.sum()


def test_a_neuron_waits_for_the_spike_that_makes_it_fire():
    column = vl.Column([[8, 8]], vl.Neuron(threshold=7))
    both, alone = column(Volleys.from_times([[0, 23.9], [0, None]])).times[:, 0]
    assert both == pytest.approx(22.62 + 0.18 * 24, abs=0.005) and alone == np.inf


@pytest.mark.parametrize("response", RESPONSES)
def test_every_response_is_causal(response):
    deleted = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        deleted += assert_causal(random_column(rng, 5, 8, response), random_times(rng, 10, 8))
    assert deleted > 500


@pytest.mark.parametrize("preset", [*settings.PRESETS, TwoLayer().design()], ids=lambda p: str(p)[:6])
def test_every_layer_of_every_preset_is_causal(preset, sample):
    network = fit(sample[0][:200], preset, epochs=1 if isinstance(preset, str) else None)
    trace, rng = network.trace(sample[1][0]), np.random.default_rng(0)
    for number, unit in enumerate(network.units):
        if isinstance(unit, Layer):
            real = trace.received(
                number, field=len(unit.excite.fields(network.shapes[number][:2]).cells) // 2
            ).times
            spread = real + rng.uniform(0, unit.column.neuron.t_max, (4, real.shape[1]))
            assert_causal(unit.column[0], np.vstack([real, spread]))


@pytest.mark.parametrize("clock", [-5, 600_000, 1.7e12])
def test_only_differences_of_times_matter(clock):
    assert_array_equal(Volleys.from_times(clock + np.array([0, 3, 9])).normalised().times, [[0, 3, 9]])
    rng = np.random.default_rng(0)
    times, column = rng.integers(0, 24 * 64, (500, 16)) / 64, vl.Column(rng.uniform(0, 8, (10, 16)))
    here, there = (vl.WTA(0.3)(column(Volleys.from_times(times + start))) for start in (0, clock))
    assert 500 < len(here.lines) < 2000
    assert_array_equal(there.normalised().times, here.normalised().times)
    assert_allclose(there.times - clock, here.times, atol=1e-3)
