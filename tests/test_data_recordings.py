"""Series, spike times and event lists, from files and from Python."""

import numpy as np
import pytest
from test_data_readers import npz

import volleylab as vl
from volleylab.datasets import Schema, load, read
from volleylab.errors import Unsettled

RNG = np.random.default_rng(0)
SERIES, LABELS = RNG.normal(size=(20, 3, 40)), np.arange(20) % 2
EVENT = [("x", "u1"), ("y", "u1"), ("t", "i8"), ("p", "?")]
TS = "# A comment\n@problemName x\n@classLabel true up down\n@data\n1,2,3:4,5,6:up\n7,8:9,10:down\n"


@pytest.mark.parametrize("layout", ["auto", "series"])
def test_one_channel_reads_alike_in_every_shape(layout):
    forms = [SERIES[:, 0], SERIES[:, :1], SERIES[:, 0, :, None]]
    sets = [read({"a.npz": npz(x=form, y=LABELS)}, layout=layout) for form in forms]
    schema = Schema.learn(sets[0])
    for data in sets:
        assert Schema.learn(data) == schema
        np.testing.assert_array_equal(schema.values(data), schema.values(sets[0]))


def test_several_channels_are_asked_about():
    source = {"a.npz": npz(x=SERIES, y=LABELS)}
    with pytest.raises(Unsettled, match="--layout series or --layout 3x40"):
        load(source)
    for given in SERIES, [SERIES[0], SERIES[1, :, :30]] * 10:
        with pytest.raises(Unsettled, match='layout="series"'):
            vl.TemporalClassifier().fit(given, LABELS)
    images = Schema.learn(read(source, layout="3x40"))
    assert images.pixels(read(source, images)).shape == (20, 3, 40, 1)
    schema = Schema.learn(read(source, layout="series"))
    expected = SERIES.transpose(0, 2, 1)[:, None].astype(np.float32)
    for given in read(source, schema), SERIES, list(SERIES):
        np.testing.assert_array_equal(schema.values(given), expected)
    np.testing.assert_array_equal(schema.values(SERIES[0, :, :30]), expected[:1, :, :30])
    with pytest.raises(vl.InputError, match="2 channels, but the model takes"):
        schema.values(SERIES[:, :2])
    with pytest.raises(vl.InputError, match="Scale them alike"):
        schema.values(SERIES * 1000)


def test_series_of_unequal_length():
    data = read({"a.ts": TS.encode()})
    assert (data.layout.shape, data.labels.tolist()) == ((1, 3, 2), ["up", "down"])
    np.testing.assert_array_equal(data.images[1], [[7, 8, np.nan], [9, 10, np.nan]])
    for text in "1\t0.5\t1.5\tNaN\n2\t2.5\t3.5\t4.5\n", "  1.0e+00  0.5 1.5\n  2.0e+00  2.5 3.5 4.5\n":
        data = read({"a.txt": (text * 6).encode()}, layout="series")
        assert data.labels.tolist() == [1, 2] * 6
        np.testing.assert_array_equal(data.images[:2], [[0.5, 1.5, np.nan], [2.5, 3.5, 4.5]])
    with pytest.raises(vl.InputError, match=r"Example 1 .* NaN"):
        vl.Dataset([[1, 2, 3], [1, np.nan, 3]], layout="series")


@pytest.mark.parametrize("origin", [0, 1.7e12, -50])
def test_only_differences_of_spike_times_matter(origin):
    times = np.array([[0, 3, 9], [4, np.nan, 0], [np.inf, np.inf, np.inf]])
    data = vl.Dataset(times + origin, [0, 1, 0], layout="spikes")
    schema = Schema.learn(data)
    assert schema.high == (9,)
    np.testing.assert_array_equal(
        schema.values(data)[:, 0, :, 0], np.nan_to_num(times, nan=np.inf, posinf=np.inf)
    )
    assert schema.pixels(data)[1, 0, :, 0].tolist() == [152, 0, 255]
    for unit in 1000, 0.001:
        with pytest.raises(vl.InputError, match="Scale them alike"):
            schema.values(times * unit)


def test_a_table_of_spikes_may_have_empty_cells():
    data = read({"a.csv": b"a,b,c,label\n0.5,,2.5,u\n,1.5,inf,v\n"}, layout="spikes")
    np.testing.assert_array_equal(
        Schema.learn(data).values(data)[:, 0, :, 0], [[0, np.inf, 2], [np.inf, 0, np.inf]]
    )


def test_spike_times_may_run_on_one_clock():
    times = RNG.uniform(0, 20, (30, 3)) + 1000 * np.arange(30)[:, None]
    text = "a,b,c,label\n" + "".join(f"{a},{b},{c},{n % 2}\n" for n, (a, b, c) in enumerate(times))
    np.testing.assert_allclose(read({"a.csv": text.encode()}, layout="spikes").images, times)


def test_event_lists():
    start = 1_700_000_000_000_000
    first = np.array([(2, 1, start + 4000, 1), (0, 0, start, 0), (2, 1, start + 1500, 1)], EVENT)
    recordings = [first, np.array([], EVENT), np.array([(1, 0, 7, 0), (0, 0, 7, 0)], EVENT)]
    packed = npz(events=np.concatenate(recordings), starts=[0, 3, 3, 5], labels=[0, 1, 0])
    for data in vl.Dataset(recordings, [0, 1, 0]), read({"a.npz": packed}):
        schema = Schema.learn(data)
        values = schema.values(data)
        assert (schema.shape, values[0, 1, 2, 1], np.isfinite(values).sum(axis=(1, 2, 3)).tolist()) == (
            (2, 3, 2),
            1.5,
            [2, 0, 2],
        )
        assert "1 later ones of 5 are dropped" in repr(data)
    np.testing.assert_array_equal(schema.values(recordings[2:]), values[2:])
    with pytest.warns(UserWarning, match="1 spikes lie outside"):
        schema.values([np.array([(9, 0, 0, 0)], EVENT)])
