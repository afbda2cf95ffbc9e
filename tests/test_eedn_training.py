"""The training loop, its checkpoints and its command."""

import inspect
import itertools
import json
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import volleylab as vl
from volleylab import cli, eedn, parallel, storage
from volleylab.eedn import examples, learner

SMALL = [(6, 3, 1, 1), (32, 2, 2), (64, 2, 2, 0, 2), (100, 2, 1, 0, 2)]
EVERYTHING = {"epochs": 2, "batch": 50, "shift": 1, "dropout": 0.1, "sparsity": 1e-4, "seed": 3}


def content(network):
    first = network.transduction
    chip = (array for part in network.layers for array in (part.permutation, part.weights, part.leaks))
    return [array.tobytes() for array in (first.weights, first.biases, *chip, network.feature_classes)]


@pytest.fixture(scope="module")
def steps(digits):
    return list(eedn.train(digits[0], SMALL, **EVERYTHING))


def test_quick_learns_the_sample(sample):
    assert eedn.fit(sample[0], "quick", epochs=12).score(sample[1]) > 0.94


def test_quick_passes_95_percent_on_mnist_in_one_epoch(mnist):
    assert eedn.fit(mnist[0], "quick", epochs=1).score(mnist[1]) > 0.95


def test_colour_images_with_many_named_classes():
    rng = np.random.default_rng(0)
    labels = np.arange(47 * 12) % 47
    images = rng.random((47, 9, 21, 3))[labels] * 0.8 + rng.random((len(labels), 9, 21, 3)) * 0.2
    data = vl.Dataset(images, [f"kind {label}" for label in labels])
    network = eedn.fit(data[94:], "quick", epochs=20)
    assert np.mean(network.predict(data[:94]) == data.labels[:94]) > 0.9


def test_steps_report_progress(steps, digits):
    updates = [step for step in steps if step.phase == "train"]
    assert [step.batch for step in updates] == list(range(1, steps[0].batches + 1))
    assert [step.phase for step in steps].index("done") == len(steps) - 1
    assert steps[-1].epoch == 2 and updates[-1].loss < updates[0].loss and updates[0].flips.all()
    assert updates[0].rate == 80 and updates[-1].rate < 0.1
    shares = [np.bincount(part.weights.ravel() + 1) / part.weights.size for part in steps[-1].network.layers]
    np.testing.assert_allclose(steps[-1].shares, shares)
    rates = [spikes.mean() for spikes in steps[-1].network.spikes(digits[0])]
    np.testing.assert_allclose(steps[-1].spike_rates, rates, atol=0.05)


def test_validation_scores_the_deployed_network_on_images_held_out(digits):
    run = eedn.train(digits[0], SMALL, epochs=3, validation=0.2)
    validated = [step for step in run if step.validated]
    assert len(validated) == 3 and len(run.validation) == 288 and run.batches == 3 * ((1438 - 288) // 128)
    assert [step.validation_accuracy for step in validated] == [
        s.network.score(run.validation) for s in validated
    ]
    *_, last = eedn.train(digits[0], SMALL, epochs=1, validation=digits[1])
    assert last.batches == 1438 // 128 and last.validation_accuracy == last.network.score(digits[1])


def test_the_seed_alone_decides_the_network(steps, digits, monkeypatch):
    monkeypatch.setattr(learner, "GRAIN", 1 << 10)
    monkeypatch.setattr(parallel, "THREADS", 5)
    with ThreadPoolExecutor(3) as pool:
        same, again, other = pool.map(
            lambda s: eedn.fit(digits[0], SMALL, **EVERYTHING | {"seed": s}), (3, 3, 4)
        )
    assert content(same) == content(again) == content(steps[-1].network) != content(other)


@pytest.mark.parametrize("change", [{"shift": 0}, {"dropout": 0}, {"sparsity": 0}, {"schedule": "steps"}])
def test_each_option_has_an_effect(steps, digits, change):
    assert content(eedn.fit(digits[0], SMALL, **EVERYTHING | change)) != content(steps[-1].network)


@pytest.mark.parametrize("stop", [0, 12, 45, -2])
def test_a_saved_checkpoint_resumes_to_the_same_network(steps, digits, stop):
    run = eedn.train(digits[0], SMALL, **EVERYTHING)
    list(itertools.islice(run, stop % len(steps)))
    checkpoint = run.checkpoint()
    next(run)
    resumed = eedn.fit(digits[0], SMALL, resume=vl.load(storage.to_bytes(checkpoint)))
    assert content(resumed) == content(steps[-1].network)


def test_a_checkpoint_refuses_another_run(digits):
    checkpoint = eedn.train(digits[0], SMALL).checkpoint()
    for layers, data, changes, message in [
        (SMALL, digits[0][::-1], {}, "other training data"),
        (SMALL[:3], digits[0], {}, "another network"),
        (SMALL, digits[0], {"epochs": 9}, "epochs is 9, but the checkpoint was made with 4"),
    ]:
        with pytest.raises(vl.InputError, match=message):
            eedn.train(data, layers, resume=checkpoint, **changes)


def interrupt(*_):
    raise KeyboardInterrupt


def test_an_interrupted_loop_goes_on(steps, digits, monkeypatch):
    run = eedn.train(digits[0], SMALL, **EVERYTHING)
    list(itertools.islice(run, 5))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(learner.backward, "to_inputs", interrupt)
        next(run)
    *_, last = run
    assert content(last.network) == content(steps[-1].network)


def test_a_dropped_run_is_freed_at_once(digits):
    run = eedn.train(digits[0], SMALL)
    next(run)
    reference = weakref.ref(run)
    del run
    assert reference() is None


def test_half_an_update_is_never_saved(digits, monkeypatch):
    run = eedn.train(digits[0], SMALL)
    monkeypatch.setattr(learner.backward, "cast", interrupt)
    with pytest.raises(KeyboardInterrupt):
        next(run)
    with pytest.raises(vl.InputError, match="inside an update"):
        run.checkpoint()


def test_rate_and_hysteresis_change_during_a_run(digits):
    run = eedn.train(digits[0], SMALL, schedule="constant")
    next(run)
    run.adjust(rate=0, hysteresis=0)
    before = run.hidden[0].copy()
    assert next(run).flips.any() and (run.hidden[0] == before).all()
    assert (run.ternary[0] == before.round()).all()
    with pytest.raises(vl.InputError, match="hysteresis is 2"):
        run.adjust(hysteresis=2)


def test_shifts_move_whole_images_within_their_reach():
    images = np.zeros((200, 7, 9, 2), np.uint8)
    images[:, 3, 4] = 1, 2
    moved = examples.shifted(images, 2, np.random.default_rng(0))
    assert (moved.sum((1, 2)) == [1, 2]).all()
    assert {tuple(place) for place in np.argwhere(moved)[:, 1:3]} == set(
        itertools.product(range(1, 6), range(2, 7))
    )


def test_identical_images_stay_finite_and_are_diagnosed():
    data = vl.Dataset(np.full((40, 6, 6), 9, np.uint8), np.arange(40) % 2)
    network = eedn.fit(data, [(4, 3), *[(16,)] * 14], epochs=30)
    assert "Layer 0" in " ".join(vl.datasets.diagnose(network, data))


@pytest.mark.parametrize(
    ("layers", "changes", "message"),
    [
        (SMALL, {"epoch": 1}, "epoch is not a setting"),
        (SMALL, {"rate": -1}, "rate is -1"),
        (SMALL, {"resume": "file"}, "must be an Eedn checkpoint"),
        (SMALL, {"shift": 8}, "shift is 8"),
        ([(32_768,), (256, 1, 1, 0, 256)], {"batch": 1024}, "batch is 1024, but must be at most"),
    ],
)
def test_bad_settings_are_refused_at_the_call(digits, layers, changes, message):
    with pytest.raises(vl.InputError, match=message):
        eedn.train(digits[0], layers, **changes)


def test_the_data_comes_first_as_in_the_temporal_model(digits):
    for model in eedn, vl.temporal:
        assert list(inspect.signature(model.fit).parameters)[:4] == ["data", "preset", "epochs", "seed"]
    for arguments in ("quick", digits[0]), (SMALL, digits[0], eedn.Training()):
        with pytest.raises(vl.InputError, match=r"data is of type .* It comes first"):
            eedn.fit(*arguments)


def command(out, **changes):
    options = [f"--{name}={value}" for name, value in (EVERYTHING | changes).items()]
    layers = [",".join(map(str, layer)) for layer in SMALL]
    return ["train", "eedn", "--data", "digits", "--out", str(out), "--json", *options, "--layers", *layers]


def test_the_command_goes_on_after_ctrl_c(steps, digits, tmp_path, capsys, monkeypatch):
    def interrupted(run):
        if run.batch == 20:
            raise KeyboardInterrupt
        return next(run._steps)

    out = tmp_path / "model.volley"
    with monkeypatch.context() as patch:
        patch.setattr(eedn.Run, "__next__", interrupted)
        assert cli.main(command(out)) == 130
    assert cli.main(command(out, seed=4)) == 2
    assert "seed is 4, but the checkpoint was made with 3" in capsys.readouterr().err
    assert cli.main(command(out)) == 0
    printed = capsys.readouterr()
    assert "after 20 of" in printed.err and list(tmp_path.iterdir()) == [out]
    assert content(vl.load(out)) == content(steps[-1].network)
    assert json.loads(printed.out)["test_accuracy"] == steps[-1].network.score(digits[1])


@pytest.mark.parametrize("resume", [[], ["--resume"], ["--no-resume"]])
@pytest.mark.parametrize("kind", ["model", "text", "another run", "the output", "model beside the output"])
def test_the_command_never_destroys_a_file_that_is_not_its_checkpoint(
    kind, resume, steps, digits, tmp_path, capsys
):
    out, mine = tmp_path / "out.volley", tmp_path / "mine.volley"
    mine = {"the output": out, "model beside the output": tmp_path / "out.volley.checkpoint"}.get(kind, mine)
    saved = eedn.train(digits[0], SMALL, seed=9).checkpoint() if kind == "another run" else steps[-1].network
    before = b"notes" if kind == "text" else storage.to_bytes(saved)
    mine.write_bytes(before)
    named = [] if kind == "model beside the output" else ["--checkpoint", str(mine)]
    assert cli.main([*command(out), *named, *resume]) == 2
    assert mine.read_bytes() == before and "--no-resume" not in capsys.readouterr().err


@pytest.mark.parametrize(("name", "seed"), [("named.checkpoint", 3), ("out.volley.checkpoint", 9)])
def test_no_resume_discards_the_commands_own_checkpoint(name, seed, steps, digits, tmp_path):
    out = tmp_path / "out.volley"
    vl.save(eedn.train(digits[0], SMALL, **EVERYTHING | {"seed": seed}).checkpoint(), tmp_path / name)
    named = ["--checkpoint", str(tmp_path / name)] if name.startswith("named") else []
    assert cli.main([*command(out), *named, "--no-resume"]) == 0
    assert list(tmp_path.iterdir()) == [out] and content(vl.load(out)) == content(steps[-1].network)


def test_a_preset_beside_layers_is_refused(tmp_path, capsys):
    assert cli.main([*command(tmp_path / "out.volley"), "--preset", "best"]) == 2
    assert "only one of them" in capsys.readouterr().err


def test_a_run_gives_its_network_at_any_time_and_goes_on_undisturbed(steps, digits):
    run, kept = eedn.train(digits[0], SMALL, **EVERYTHING), []
    for step in run:
        if step.validated:
            assert content(run.network()) == content(step.network)
            kept.append((run.checkpoint(), step.network))
    assert len(kept) > 2 and content(step.network) == content(steps[-1].network)
    assert content(run.network(kept[0][0])) == content(kept[0][1])


def test_another_processor_gets_the_same_spikes(steps, digits, tmp_path):
    """Compiled for the plainest processor of this kind, with no wide vectors and no fused multiply-add."""
    vl.save(steps[-1].network, tmp_path / "model.volley")
    code = (
        "import volleylab as vl; print(vl.load('model.volley').votes(vl.datasets.load('digits')[1]).tolist())"
    )
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=plain)
    assert json.loads(printed) == steps[-1].network.votes(digits[1]).tolist()


def test_the_figures_draw_what_they_are_given(digits):
    run = eedn.train(digits[0], SMALL)
    left, right = vl.plot.style.figure().subplots(1, 2)
    bars = vl.plot.hidden_weights(run.hidden[0], run.ternary[0], 0.1, left).containers
    assert [sum(bar.datavalues) for bar in bars] == np.bincount(run.ternary[0].ravel() + 1).tolist()
    table = pd.DataFrame({"network": ["large", "small"], "cores": [900, 40], "accuracy": [0.75, 0.5]})
    assert vl.plot.accuracy_against_cores(table, right).lines[0].get_xydata().tolist() == [
        [40, 50],
        [900, 75],
    ]
