"""The update of Algorithm 2, lines 14 and 15, which the paper leaves open: plain momentum, or normalised steps."""

import numpy as np

from . import backward
from .settings import Layer, Training

# With these, a rate means about as much under either optimiser.
HIDDEN_STEP, REAL_STEP = 1 / 5000, 1 / 20
FLOOR = 0.02  # Added to the patches' variances, as a share of their mean, so that noise is not blown up.
MOST_WHITENED = 1024  # Inputs of a filter.


def whitening(pixels: np.ndarray, layer: Layer) -> np.ndarray | None:
    """The symmetric matrix that decorrelates the transduction's inputs, or None for a filter of one pixel.

    Neighbouring pixels are so alike that plain gradients see little but brightness. ``pixels`` is a sample.
    """
    inputs = pixels.shape[3] * layer.kernel**2
    if not 1 < layer.kernel <= min(pixels.shape[1:3]) or inputs > MOST_WHITENED:
        return None
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (layer.kernel,) * 2, (1, 2))
    places = np.random.default_rng(0).integers(windows.shape[:3], size=(20_000, 3))
    variances, axes = np.linalg.eigh(np.cov(windows[tuple(places.T)].reshape(-1, inputs), rowvar=False))
    scales = (variances / max(variances.mean(), 1e-9) + FLOOR) ** -0.5
    return (axes * scales @ axes.T).astype(np.float32)


def step(
    values: np.ndarray,
    velocities: np.ndarray,
    gradients: np.ndarray,
    training: Training,
    rate: float,
    real: bool,
    decay: float = 0.0,
    whitening: np.ndarray | None = None,
) -> None:
    """Change ``values`` and their ``velocities`` in place. Each has a row for each filter, or one of biases."""
    rate *= training.real_rate if real else 1
    if training.optimiser == "momentum":
        backward.descend(
            values.ravel(), velocities.ravel(), gradients.ravel(), rate, training.momentum, decay
        )
        return
    rate *= REAL_STEP if real else HIDDEN_STEP
    if whitening is None:
        backward.descend_evenly(values, velocities, gradients, rate, training.momentum, decay)
        return
    change = np.zeros_like(values)
    whitened = (gradients + np.float32(decay) * values) @ whitening
    backward.descend_evenly(change, velocities, whitened, rate, training.momentum, 0.0)
    values += change @ whitening
