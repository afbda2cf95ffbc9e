"""Properties of the whole public API: kernels get only what they can take, and models never change."""

import copy
import inspect
import pickle
import warnings
from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import volleylab as vl
from volleylab import temporal
from volleylab.simd import LANES
from volleylab.temporal import WTA, Batch, Design, Excite, Layer, Noise, Pool, Volleys, kernels


def sound(source):
    """Sparse volleys that a kernel can walk through."""
    starts, lines, times, width = source
    assert (starts.dtype, lines.dtype, times.dtype) == (np.int64, np.int32, np.float32)
    assert starts[0] == 0 and (np.diff(starts) >= 0).all() and starts[-1] == len(lines) == len(times)
    assert ((lines >= 0) & (lines < width)).all() and ((times >= 0) & (times < np.inf)).all()
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    assert len(np.unique(owners * width + lines)) == len(lines)


def covers(source, cells, fields, count):
    """Fields within their examples, and ``count`` of them in all. Gives the spikes in them."""
    sound(source)
    examples, over = divmod(len(source[0]) - 1, cells)
    assert not over and ((fields >= 0) & (fields < cells)).all() and count == examples * len(fields)
    return np.diff(source[0]).reshape(examples, cells)[:, fields].sum()


def fires(source, cells, fields, synapses, batch, count):
    covers(source, cells, fields, count)
    assert len(synapses) and synapses.shape[3] == fields.shape[1] * source[3]
    assert len(batch.lines) >= len(batch.origins) * synapses.shape[3] + LANES
    assert len(batch.crossings) >= len(batch.origins) * synapses.shape[1] * LANES


class Contracts:
    """What each kernel takes on trust, under its own name and arguments."""

    def merge(source, cells, fields, t_max, first, size, starts, lines, *_):
        assert len(lines) >= covers(source, cells, fields, size) + LANES and len(starts) == size + 1

    def respond(source, cells, fields, synapses, neuron, batch, row, window, k, out):
        fires(source, cells, fields, synapses, batch, len(out[0]) - 1)
        assert len(row) >= out[3] and len(out[1]) >= (len(out[0]) - 1) * min(k, out[3]) + out[3]

    def fire(source, fields, synapses, neuron, batch, out, firsts, width, window):
        fires(source, 1, fields, synapses, batch, len(firsts))
        assert len(out) >= len(firsts) * width + LANES

    def reward(source, fields, synapses, neuron, batch, weights, targets, copies, rate, margin):
        fires(source, 1, fields, synapses, batch, len(targets))
        assert len(weights) == 1 and weights.shape[1] > copies and np.isfinite(rate)
        assert ((targets >= 0) & (targets < weights.shape[1] // copies)).all()

    def inhibit(source, window, k, row, out):
        sound(source)
        assert len(row) >= source[3] and len(out[1]) >= len(source[1])

    def set_synapses(synapses, weights, neuron):
        assert np.isfinite(weights).all() and synapses.shape[1] * LANES >= weights.shape[1]

    def _pool(source, cells, fields, first, out):
        covers(source, cells, fields, len(out[0]) - 1)
        assert len(first) == source[3]

    def _add(source, owners, t_max, values, spikes, volleys):
        sound(source)
        assert len(owners) == len(source[0]) - 1 and (owners < len(values)).all()
        assert values.shape[1] == source[3]

    def _code(flat, bases, offsets, table, out):
        assert flat.dtype == np.uint8 and (np.add.outer(bases, offsets) < len(flat)).all()
        assert len(table[1]) == 256 * table[0][1] and len(out[1]) >= len(bases) * len(offsets) * table[0][1]

    def _measure(words, targets, repeats, classes):
        assert len(words) == len(targets) == len(repeats) and ((targets >= 0) & (targets < classes)).all()


@pytest.fixture
def guarded(monkeypatch):
    """Puts each contract before its kernel, so that a breach is an AssertionError and no crash. Counts the calls."""
    calls = Counter()

    def guard(name, kernel):
        def checked(*arguments):
            calls[name] += 1
            getattr(Contracts, name)(*arguments)
            return kernel(*arguments)

        return checked

    proxy = SimpleNamespace(**vars(kernels))  # The kernels themselves must go on seeing each other.
    for name in "merge", "respond", "fire", "reward", "inhibit", "set_synapses":
        setattr(proxy, name, guard(name, getattr(kernels, name)))
    for module in "volleys", "column", "reward":
        monkeypatch.setattr(f"volleylab.temporal.{module}.kernels", proxy)
    for module, name in (
        ("volleys", "_pool"),
        ("means", "_add"),
        ("coding", "_code"),
        ("analyzer", "_measure"),
    ):
        owner = __import__(f"volleylab.temporal.{module}", fromlist=[name])
        monkeypatch.setattr(owner, name, guard(name, getattr(owner, name)))
    return calls


def public_calls():
    """Each public function, constructor and method, with good arguments by their names."""
    rng, labels = np.random.default_rng(0), np.arange(12) % 3
    data = vl.Dataset(rng.integers(0, 256, (12, 4, 4), np.uint8), labels)
    volleys, column = Volleys.from_times(rng.uniform(0, 9, (12, 4))), vl.Column(rng.uniform(0, 8, (3, 4)))
    design = Design([Excite(rule="winner", size=2, neurons=2), WTA(1), Pool(2, 1), Excite(rule="reward")])
    network, study, batch = (
        temporal.fit(data, design),
        vl.FieldStudy(data, data, 2),
        Batch(volleys, labels, 0.1),
    )
    good = {
        **dict.fromkeys(["data", "train", "score"], data),
        **dict.fromkeys(["volleys", "bundles", "outputs"], volleys),
        **{name: getattr(volleys, name) for name in ("starts", "lines", "spike_times", "width")},
        **{name: getattr(network, name) for name in ("schema", "design", "units")},
        **{
            "volley": volleys[0],
            "trains": [volleys, volleys],
            "labels": labels,
            "targets": labels,
            "batch": batch,
        },
        **{
            "weights": column.weights,
            "column": column,
            "excite": Excite(),
            "preset": design,
            "image": data[0],
        },
        **{
            "times": [0, 1, 2, 3],
            "values": data.images[..., None],
            "pixels": data.images,
            "t_max": 24,
            "size": 2,
        },
        **{
            "unit": 0,
            "number": 0,
            "index": 0,
            "field": 0,
            "row": 1,
            "bits": 3,
            "reach": 0.3,
            "coverage": 0.5,
        },
        **{
            "window": 0.1,
            "wta": WTA(),
            "noise": Noise(1),
            "coding": temporal.Coding(),
            "neuron": vl.Neuron(),
        },
    }
    found = {
        name: (getattr(temporal, name), good)
        for name in temporal.__all__
        if callable(getattr(temporal, name))
    }
    found["learn"] = (
        temporal.learn,
        {"unit": Excite(rule="reward"), "batches": [(volleys, labels)], "classes": range(3)},
    )
    found["FieldStudy"] = vl.FieldStudy, good | {"coding": "onoff"}
    objects = [
        volleys,
        column,
        Layer(Excite(), column),
        WTA(),
        Pool(1, 1),
        Noise(1, 0.1),
        temporal.Coding(edges=2),
    ]
    objects += [network, network.trace(data[0]), study, study.field(1, 1)]
    for rule in "mean", "winner", "reward":
        unit = Excite(rule=rule, neurons=2)
        setup = temporal.Setup(unit, 1, 3 if unit.learning.supervised else 1, temporal.Training(), batch, rng)
        found[f"{rule}.learn"] = unit.learning.start(setup).learn, good
    for thing in objects:
        for name, method in inspect.getmembers(thing, inspect.ismethod):
            if not name.startswith("_") or name in ("__call__", "__getitem__"):
                found[f"{type(thing).__name__}.{name}"] = (
                    method,
                    good | ({"column": 1} if thing is study else {}),
                )
    return found, (column, network)


def odd_values():
    wide, grid = Volleys.from_times(np.zeros((12, 32))), Volleys.from_times(np.zeros((2, 2, 3, 4)))
    return [
        *(None, "text", -1, 0, 99, 2.5, np.nan, np.inf, (2, 99), [], [[]], [1e30, -1e30, 0, 5e-40]),
        *(np.full(12, 99), np.full(12, -1), np.zeros(48, int), np.full(48, np.nan), np.arange(13)[::-1]),
        *(
            np.zeros((0, 4)),
            np.zeros((2, 3, 4)),
            np.zeros((2, 3, 4, 0), np.uint8),
            np.ones((3, 2, 2, 2), np.uint8).T,
        ),
        *(
            wide,
            wide[:0],
            wide[0],
            grid,
            [wide, grid[:]],
            [(wide, np.zeros(12))],
            Volleys.from_times([None] * 4),
        ),
        *(vl.Column(np.ones((5, 2, 4))), vl.Column([1]), Batch(wide, [0] * 12), Batch(grid, [7] * 12)),
        *(vl.Neuron(t_max=0.001, response="step"), vl.Dataset(np.zeros((4, 9, 9), np.uint8), [0, 1, 2, 9])),
    ]


def use(result, column):
    """Whatever was accepted must be safe to go on with."""
    if isinstance(result, Iterator):
        list(result)
    elif isinstance(result, Volleys):
        sound(result.source)
        column(Pool(1, 1)(WTA(1)(result.normalised())))
    elif isinstance(result, vl.Column | Layer | Pool):
        result(Volleys.from_times(np.zeros((3, 4))))


def test_no_public_call_reaches_a_kernel_unchecked(guarded):
    calls, (column, _) = public_calls()
    outcomes, odd = Counter(), odd_values()
    for title, (call, good) in calls.items():
        parameters = [p for p in inspect.signature(call).parameters.values() if p.kind != p.VAR_KEYWORD]
        usual = [good.get(p.name, p.default) for p in parameters]
        for place, parameter in enumerate(parameters):
            for value in [usual[place], *odd]:
                arguments = [*usual[:place], value, *usual[place + 1 :]]
                try:
                    with warnings.catch_warnings(action="ignore"):
                        use(call(*arguments), column)
                    outcomes["accepted"] += 1
                except (AssertionError, numba.TypingError) as error:
                    pytest.fail(f"{title} passed {parameter.name}={value!r} to a kernel: {error!r}")
                except vl.InputError:
                    outcomes["refused"] += 1
                except Exception:  # Python's own complaints about a wrong type are harmless.
                    outcomes["failed in Python"] += 1
    assert set(guarded) == {name for name in vars(Contracts) if not name.startswith("__")}
    assert min(outcomes["accepted"], outcomes["refused"]) > 300


def test_the_contracts_catch_what_the_checks_refuse(guarded):
    source = np.array([0, 1]), np.array([99], np.int32), np.zeros(1, np.float32), 2
    with pytest.raises(vl.InputError, match="line 99, but the lines are 0 to 1"):
        Volleys(*source)
    with pytest.raises(AssertionError):
        vl.Column([1, 1])(temporal.volleys.assemble(source))
    with pytest.raises(vl.InputError, match="must share one"):
        Volleys.stack([Volleys.from_times(np.zeros(16)), Volleys.from_times(np.zeros(32))])


def test_a_column_and_its_copies_cannot_be_edited():
    weights, volley = np.array([[8.0, 8.0]]), Volleys.from_times([0, 1])
    column = vl.Column(weights, vl.Neuron(threshold=7))
    fired = column(volley).times
    weights[:] = 0
    assert_array_equal(column(volley).times, fired)
    for copied in copy.copy, copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing)):
        for array in column.weights, copied(column).weights, copied(volley).lines, column(volley).spike_times:
            with pytest.raises(ValueError, match="read-only"):
                array[:] = 0
        assert_array_equal(copied(column)(copied(volley)).times, fired)
    assert column.replace(weights=weights)(volley).counts == [0]


def test_a_steps_network_stays_as_it_was(digits):
    steps, then = [], []
    for step in temporal.train(digits[0][:400], epochs=3):
        steps.append(step)
        then.append(copy.copy(step).network and copy.copy(step).network.columns[-1].weights.std())
    assert [step.network and step.network.columns[-1].weights.std() for step in steps] == then
    assert len(set(then) - {None}) == 3
