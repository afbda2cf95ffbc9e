"""Slow, obvious versions of the online kernels."""

import numpy as np


def stdp(weight, x, z, rule, top):
    if z == np.inf:
        return rule.search if x < np.inf else 0
    if x <= z:
        return rule.capture / 2 if weight < top / 2 else rule.capture
    return -rule.backoff / 2 if weight >= top / 2 else -rule.backoff


def clocked(weights, steps, threshold, rule):
    """One column's output for one volley, and its weights (lines, neurons) after it."""
    output = np.full(weights.shape[1], np.inf)
    for step in range(40):
        potentials = np.clip(step - steps[:, None] + 1, 0, weights).sum(axis=0)
        if potentials.max() >= threshold:
            output[potentials.argmax()] = step
            break
    after = weights.copy()
    for line, neuron in np.ndindex(weights.shape):
        after[line, neuron] += stdp(weights[line, neuron], steps[line], output[neuron], rule, 7)
    return output, after.clip(0, 7)


def vote(counters, steps, target, thetas):
    """The votes on one example's steps (columns, lines). The counters change in place."""
    votes = np.zeros(counters.shape[-1])
    for column, line in np.argwhere(steps < np.inf):
        for counts, theta in zip(
            counters[column, line, int(min(steps[column, line], 2))], thetas, strict=True
        ):
            votes += counts >= 3.5
            counts[:] = np.clip(counts + (np.arange(len(counts)) == target) - theta, 0, 7)
    return votes


def margin(weights, volleys, targets, copies, charge, rule):
    """The margin rule's quick weights after these volleys, and the number that it got right."""
    weights, (means, variances), steps, correct = weights.astype(float), np.zeros((2, weights.shape[1])), 0, 0
    for times, target in zip(volleys, targets, strict=True):
        spiked = times < np.inf
        answer = np.min((charge + weights[:, spiked] @ times[spiked]) / weights[:, spiked].sum(axis=1))
        values = np.where(spiked, 1 - times / answer, 0)
        potentials, own = weights @ values, np.arange(len(weights)) // copies == target
        right, rival = (
            np.where(own, potentials, -np.inf).argmax(),
            np.where(own, -np.inf, potentials).argmax(),
        )
        correct += potentials[right] > potentials[rival]
        missing = rule.lead * values.sum() - (potentials[right] - potentials[rival])
        if missing <= 0:
            continue
        steps += 1
        variances += ((values - means) ** 2 - variances) / steps
        means += (values - means) / steps
        ease = 1 / (variances + 0.3 * variances.mean())
        along = (ease * values) @ means / ((ease * means) @ means)
        novel = (ease * values) @ (values - along * means)
        if steps > 1:
            change = ease * (values - max(0, along - rule.common * novel / ((ease * values) @ means)) * means)
            change *= rule.step * missing / 2 / (change @ values)
            weights[right] += change
            weights[rival] -= change
    return weights, correct
