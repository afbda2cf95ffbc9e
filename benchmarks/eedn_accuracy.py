"""Eedn's accuracy on the test images, as the simulated chip scores it.

python benchmarks/eedn_accuracy.py                    the `quick` preset, in seconds
python benchmarks/eedn_accuracy.py RUN ... --record   the named runs, of up to an hour each

They need full MNIST or Fashion-MNIST. The cifar runs need a folder `cifar10-jpeg` in VOLLEYLAB_DATA, with the
pictures in train/CLASS and test/CLASS. --record writes the figures to data/eedn-accuracy.csv and redraws
docs/eedn-accuracy.svg.
"""

import argparse
import datetime
import os
from pathlib import Path

import pandas as pd
from clock import Clock

import volleylab as vl
from volleylab import parallel, resources

TABLE = resources.DATA / "eedn-accuracy.csv"
CHART = resources.ROOT / "docs" / "eedn-accuracy.svg"
SHAPE = 28, 28, 1

BEST = {"preset": "best"}
FUNNEL = {"training": vl.eedn.preset("best").training}

# Name: data, the arguments of `train`, and the target.
RUNS = {
    "quick": ("mnist", {"preset": "quick"}, "95% within about 30 s"),
    "tiny": ("mnist", FUNNEL | {"preset": vl.eedn.funnel(SHAPE, 10, width=32)}, "none"),
    "small": ("mnist", FUNNEL | {"preset": vl.eedn.funnel(SHAPE, 10)}, "none"),
    "medium": ("mnist", FUNNEL | {"preset": vl.eedn.funnel(SHAPE, 10, width=32, overlap=True)}, "none"),
    "best": ("mnist", BEST, "99.2% on at most 1,024 cores, in about 20 minutes"),
    "best-fashion": ("fashion", BEST, "89% on at most 4,096 cores"),
    **{
        f"512-seed-{seed}": (
            "mnist",
            BEST | {"cores": 512, "seed": seed},
            "a mean of 99.5%, in 10 minutes each",
        )
        for seed in range(3)
    },
    "512-dense": ("mnist", BEST | {"cores": 512, "sparsity": 0}, "three times the spikes of 512-seed-0"),
    "cifar-1024": ("cifar10-jpeg", BEST | {"cores": 1024}, "78% in 10 minutes"),
    "cifar-4096": ("cifar10-jpeg", BEST | {"cores": 4096}, "over 83.41% in 60 minutes"),
}


def load(data):
    return vl.datasets.load(Path(os.environ["VOLLEYLAB_DATA"]) / data if "jpeg" in data else data)


def measure(name):
    data, arguments, target = RUNS[name]
    train, test = load(data)
    clock = Clock()
    run = vl.eedn.train(train, **arguments)
    step = next(step for step in run if step.phase == "done")
    wall, cpu = clock.seconds, clock.cpu
    chip = vl.truenorth.allocate(step.network, train)
    votes = vl.truenorth.simulate(chip, test, step.network.transduce).votes
    assert (votes == step.network.votes(test)).all()
    accuracy = (votes.argmax(1) == step.network.schema.targets(test)).mean()
    print(
        f"{name}: {accuracy:.2%} of {data} at coverage 1, on {chip.cores:,} cores, "
        f"trained in {wall:.0f} s ({cpu:.0f} s of CPU) (target: {target})",
        flush=True,
    )
    return {
        "network": name,
        "data": data,
        "cores": chip.cores,
        "accuracy": round(accuracy, 4),
        "validation_accuracy": round(step.validation_accuracy, 4),
        "chip_spikes": round(step.network.cost(test[:1000]).spikes_after_inhibition),
        **{setting: getattr(run.training, setting) for setting in ("epochs", "shift", "seed")},
        "cpu_seconds": round(cpu),
        "wall_seconds": round(wall),
        "threads": parallel.THREADS,
        "date": datetime.date.today(),
        "layers": " ".join(map(str, run.layers)),
    }


def record(row):
    rows = [*(pd.read_csv(TABLE).to_dict("records") if TABLE.exists() else []), row]
    table = pd.DataFrame(rows).drop_duplicates("network", keep="last").sort_values(["data", "cores"])
    table["chip_spikes"] = table.chip_spikes.astype("Int64")
    table.to_csv(TABLE, index=False)
    draw(table)


def draw(table):
    figure = vl.plot.style.figure(6, 3.2)
    ax = vl.plot.accuracy_against_cores(
        table[table.network.isin(["tiny", "small", "medium", "best"])], figure.subplots()
    )
    ax.axhline(99.07, color=vl.plot.style.MUTED, linestyle=":", label="published for Eedn, 99.07%")
    ax.legend(frameon=False, fontsize=8, loc="lower right")
    ax.set_title("Funnels on MNIST's test images, on the simulated chip", fontsize=10)
    CHART.write_bytes(vl.plot.style.encode(figure, "svg"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", metavar="RUN", default=["quick"], help=", ".join(RUNS))
    parser.add_argument("--record", action="store_true")
    args = parser.parse_args()
    for name in args.runs:
        row = measure(name)
        if args.record:
            record(row)


if __name__ == "__main__":
    main()
