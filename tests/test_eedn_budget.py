"""Layers designed for a budget of cores, and the training that goes with them."""

import json

import numpy as np
import pytest

import volleylab as vl
from volleylab import eedn
from volleylab.cli import main
from volleylab.eedn import examples, optimiser, reference

TRAIN, TEST = vl.datasets.load("digits")


def cores_of(layers, shape):
    return sum(vl.truenorth.count_cores(layers, shape))


@pytest.mark.parametrize("seed", range(30))
def test_a_design_fits_its_budget_and_sees_every_pixel(seed):
    rng = np.random.default_rng(seed)
    sides = [1, 2, 3, 5, 8, 17, 28, 32, 50, 130]
    shape = (*rng.choice(sides, 2).tolist(), int(rng.choice([1, 3, 20])))
    classes, budget = int(rng.choice([2, 10, 47])), int(np.exp(rng.uniform(np.log(40), np.log(20_000))))
    layers = eedn.design(shape, classes, budget)
    shapes = eedn.check(layers, shape, classes)
    assert min(budget, 1000) / 3 < cores_of(layers, shape) <= budget
    assert layers[-1].features >= 16 * classes
    for layer, before in zip(layers, (shape, *shapes), strict=False):
        assert layer.reaches(before[0]) and layer.reaches(before[1])


@pytest.mark.parametrize("budget", [10, 512, 1024, 4096, 65_536])
@pytest.mark.parametrize("shape", [(28, 28, 1), (32, 32, 3)])
def test_usual_budgets_are_nearly_filled(shape, budget):
    assert 0.9 * budget <= cores_of(eedn.design(shape, 10, budget), shape) <= budget


def test_too_small_a_budget_names_the_least_that_works():
    with pytest.raises(
        vl.InputError, match=r"cores is 10, but 100 classes of 224x160 need at least \d+"
    ) as caught:
        eedn.design((224, 160, 3), 100, 10)
    least = int(str(caught.value).split()[-1].rstrip("."))
    assert cores_of(eedn.design((224, 160, 3), 100, least), (224, 160, 3)) == least


@pytest.mark.parametrize("preset", ["benchmark", [(8, 3), (100, 2, 2)]])
def test_a_budget_is_refused_where_it_would_do_nothing(preset):
    with pytest.raises(vl.InputError, match="quick or best"):
        eedn.train(TRAIN, preset, cores=100)


def test_every_interface_trains_the_same_layers(tmp_path, capsys):
    layers = eedn.design((8, 8, 1), 10, 30)
    network = eedn.fit(TRAIN, cores=30, epochs=20)
    assert network.architecture == layers and network.score(TEST) > 0.93
    assert vl.truenorth.allocate(network).cores <= 30
    assert (
        vl.EednClassifier(cores=30, epochs=3).fit(TRAIN.images, TRAIN.labels).network_.architecture == layers
    )
    out = str(tmp_path / "m.volley")
    main(["train", "eedn", "--data", "digits", "--cores", "30", "--epochs", "20", "--out", out])
    np.testing.assert_array_equal(vl.load(out).votes(TEST), network.votes(TEST))
    capsys.readouterr()
    main(["map", "--preset", "best", "--cores", "100", "--json"])
    assert json.loads(capsys.readouterr().out)["cores"] == cores_of(
        eedn.design((28, 28, 1), 10, 100), (28, 28, 1)
    )


def test_the_page_designs_for_a_budget_even_over_edited_layers():
    panel = vl.widgets.TrainingExplorer("digits", layers="8, 3\n100, 2, 2", epochs=7)
    panel.set(cores=30)
    assert panel.wait().shown.progress.run.layers == eedn.design((8, 8, 1), 10, 30)
    assert (panel.state.epochs, panel.state.optimiser) == (7, "normalised")
    panel.set(data="mnist-sample", preset="benchmark")
    assert panel.wait().state.cores is None and panel.controls["cores"].disabled
    panel.close()


def test_the_study_has_each_budgets_own_network():
    table = vl.studies.core_study(TRAIN, TEST, [10, 40], epochs=5)
    assert table.accuracy[1] == eedn.fit(TRAIN, cores=40, epochs=5).score(TEST)
    assert table.cores.tolist() == [cores_of(eedn.design((8, 8, 1), 10, n), (8, 8, 1)) for n in (10, 40)]


def test_a_finished_run_trains_on(tmp_path, capsys):
    run = eedn.train(TRAIN, cores=30, epochs=2)
    *_, first = run
    more = eedn.train(TRAIN, cores=30, epochs=12, resume=run.checkpoint())
    assert (more.batch, more.batches) == (20, 120)
    *_, last = more
    assert last.loss < first.loss / 2

    out = tmp_path / "m.volley"
    command = ["train", "eedn", "--data", "digits", "--cores", "30", "--out", str(out), "--keep-checkpoint"]
    main([*command, "--epochs", "2"])
    main([*command, "--epochs", "12"])
    assert "after 20 of 120 updates" in capsys.readouterr().err
    np.testing.assert_array_equal(vl.load(out).votes(TEST), last.network.votes(TEST))
    with pytest.raises(vl.InputError, match="epochs is 1, but the checkpoint was made with 2"):
        eedn.train(TRAIN, cores=30, epochs=1, resume=run.checkpoint())


def test_a_normalised_run_resumes_exactly():
    options = {"cores": 30, "epochs": 3, "distortion": 0.5, "mirror": "always"}
    run = eedn.train(TRAIN, **options)
    list(eedn.replay(run, 7))
    resumed = eedn.fit(TRAIN, resume=run.checkpoint(), **options)
    np.testing.assert_array_equal(resumed.votes(TEST), eedn.fit(TRAIN, **options).votes(TEST))


def test_whitening_takes_out_the_likeness_of_neighbours():
    pixels, layer = np.random.default_rng(0).integers(20, size=(300, 12, 12, 1)).cumsum(1), eedn.Layer(4, 3)
    patches = reference.patches(pixels, layer).reshape(-1, 9)
    spread = [
        np.linalg.cond(np.cov(each.T)) for each in (patches, patches @ optimiser.whitening(pixels, layer))
    ]
    assert spread[0] > 300 and spread[1] < 3


def test_digits_are_never_mirrored_unasked():
    digits = vl.datasets.load("mnist-sample")[0]
    coloured = vl.Dataset(digits.images[..., None].repeat(3, axis=3), digits.labels)
    for data in digits, coloured, digits[:30]:
        run = eedn.train(data, "best", cores=20)
        assert run.training.mirror == "auto" and not run.mirrored


def test_only_classes_that_look_the_same_flipped_are_mirrored():
    digits = vl.datasets.load("mnist-sample")[0]
    both_ways = vl.Dataset(
        np.concatenate([digits.images, digits.images[:, :, ::-1]]), np.tile(digits.labels, 2)
    )
    assert eedn.train(both_ways, "best", cores=20).mirrored
    # Two classes that differ only in which way their stripes lean have the same mean.
    rng = np.random.default_rng(0)
    rows, columns = np.indices((16, 16))
    labels = np.arange(600) % 3
    waves = [
        np.sin(rows + (2 * label - 1) * columns + rng.uniform(0, 2 * np.pi)) * (label < 2) for label in labels
    ]
    stripes = vl.Dataset(
        (100 + 90 * np.array(waves) + 50 * (labels == 2)[:, None, None]).astype(np.uint8), labels
    )
    assert not eedn.train(stripes, "best", cores=20).mirrored


def test_mirroring_flips_about_half_and_leaves_the_data_alone():
    training, schema = eedn.Training(mirror="always"), vl.datasets.Schema.learn(TRAIN)
    source = examples.Examples(schema, TRAIN, None, training, eedn.Layer(4))
    before, rows = source.pixels.copy(), np.arange(400)
    shown = source.augmented(rows, training, np.random.default_rng(0))
    same, flipped = ((shown == each).all((1, 2, 3)) for each in (before[rows], before[rows, :, ::-1]))
    assert (same | flipped).all() and 160 < flipped.sum() < 240
    np.testing.assert_array_equal(source.pixels, before)


def test_a_table_cannot_be_mirrored():
    with pytest.raises(vl.InputError, match="change images"):
        eedn.train(vl.Dataset(np.arange(40.0).reshape(8, 5), [0, 1] * 4), mirror="always")


@pytest.mark.parametrize(("layout", "shape"), [("series", (20, 30)), ("spikes", (20, 20, 2))])
def test_the_best_preset_turns_and_mirrors_only_images(layout, shape):
    data = vl.Dataset(np.random.default_rng(0).random((12, *shape)), [0, 1] * 6, layout=layout)
    training = eedn.train(data, "best", cores=30).training
    assert (training.mirror, training.distortion) == ("never", 0)
