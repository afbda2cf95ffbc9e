"""Eedn's accuracy on the test images, as the simulated chip scores it. Needs full MNIST or Fashion-MNIST.

python benchmarks/eedn_accuracy.py                    the `quick` preset, in seconds
python benchmarks/eedn_accuracy.py RUN ... --record   the named runs, of up to 20 minutes of CPU each

--record writes the figures to data/eedn-accuracy.csv and redraws docs/eedn-accuracy.svg.
"""

import argparse
import datetime
import time

import pandas as pd

import volleylab as vl
from volleylab import parallel, resources

TABLE = resources.DATA / "eedn-accuracy.csv"
CHART = resources.ROOT / "docs" / "eedn-accuracy.svg"
SHAPE = 28, 28, 1

# Name: data, a preset or layers, and the target. Layers are trained with the settings of `best`.
RUNS = {
    "quick": ("mnist", "quick", "95% within about 30 s"),
    "tiny": ("mnist", vl.eedn.funnel(SHAPE, 10, width=32), "none"),
    "small": ("mnist", vl.eedn.funnel(SHAPE, 10), "none"),
    "medium": ("mnist", vl.eedn.funnel(SHAPE, 10, width=32, overlap=True), "none"),
    "best": ("mnist", "best", "99.2% on at most 1,024 cores, in about 20 minutes"),
    "best-fashion": ("fashion", "best", "89% on at most 4,096 cores"),
}


def measure(name):
    data, layers, target = RUNS[name]
    train, test = vl.datasets.load(data)
    training = None if isinstance(layers, str) else vl.eedn.preset("best").training
    wall, cpu = time.perf_counter(), time.process_time()
    run = vl.eedn.train(train, layers, training=training)
    step = next(step for step in run if step.phase == "done")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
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
    table.to_csv(TABLE, index=False)
    draw(table)


def draw(table):
    figure = vl.plot.style.figure(6, 3.2)
    ax = vl.plot.accuracy_against_cores(
        table.query("data == 'mnist' and network != 'quick'"), figure.subplots()
    )
    ax.axhline(99.07, color=vl.plot.style.MUTED, linestyle=":", label="published for Eedn, 99.07%")
    ax.legend(frameon=False, fontsize=8, loc="lower right")
    ax.set_title("MNIST test images, on the simulated chip", fontsize=10)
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
