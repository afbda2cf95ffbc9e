"""A hundred trials of the whole field study, checked on the test images. Needs full MNIST."""

import time

import volleylab as vl

train, test = vl.datasets.load("mnist")
task = vl.studies.FieldTask(vl.FieldStudy.split(train))
print(f"The slides' settings, on the test images: {task.measure({}, data=test).summary()}")
print("100 trials (targets: about 20 s; a higher held-out accuracy than the slides')")
for seed in range(3):
    start = time.perf_counter()
    best = vl.studies.tune(task, trials=100, seed=seed, progress=False).best
    seconds = time.perf_counter() - start
    print(f"  seed {seed}: {seconds:.1f} s; {task.measure(best.values, data=test).summary()}; {best.values}")
