"""A hundred trials of the whole field study, which needs full MNIST; and our proposals beside Optuna's own."""

import numpy as np
from clock import Clock

import volleylab as vl
from volleylab.studies.tuning import space


def field_study():
    train, test = vl.datasets.load("mnist")
    task = vl.studies.FieldTask(vl.FieldStudy.split(train))
    print(f"The slides' settings, on the test images: {task.measure({}, data=test).summary()}")
    print("100 trials (targets: about 20 s; a higher held-out accuracy than the slides')")
    for seed in range(3):
        clock = Clock()
        best = vl.studies.tune(task, trials=100, seed=seed, progress=False).best
        seconds = clock.seconds
        print(
            f"  seed {seed}: {seconds:.1f} s; {task.measure(best.values, data=test).summary()}; {best.values}"
        )


def proposals():
    train, test = vl.datasets.load("mnist-sample")
    untuned = vl.temporal.TwoLayer(threshold=34, t_wta=0.04, gain=1)
    task = vl.studies.TwoLayerTask(train[:1000], train[1000:2500], untuned)
    print(f"Two layers, 25 parameters, 100 trials. The start has {task.measure({}, data=test).summary()}")
    for name, few in ("a few changes to the best", space.FEW), ("Optuna's TPE alone", 1000):
        space.FEW = few
        found = [vl.studies.tune(task, trials=100, seed=seed, progress=False).best for seed in range(5)]
        scores = [task.measure(best.values, data=test).heldout_accuracy for best in found]
        print(f"  {name}: test accuracy {np.mean(scores):.3f}, SD {np.std(scores, ddof=1):.3f} over 5 seeds")


if __name__ == "__main__":
    field_study()
    proposals()
