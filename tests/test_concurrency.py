"""Two threads that use the library at once, and Ctrl-C in a long job."""

import os
import subprocess
import sys

import pytest

THREADS = """
import threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import volleylab as vl

train, test = vl.datasets.load("digits")
study = vl.FieldStudy.split(train)
shared = [vl.temporal.fit(train[:200], epochs=1), vl.eedn.fit(train[:200], "quick", epochs=1)]
jobs = [
    lambda n: [study.run(vl.Neuron(threshold=30 + n), t_wta=0.02 * i).accuracy for i in range(9)],
    lambda n: [shared[0].class_times(test[n::2]) for _ in range(3)],
    lambda n: [shared[1].votes(test[n::2]) for _ in range(9)],
    lambda n: vl.storage.to_bytes(vl.temporal.fit(train[:200], epochs=1, seed=n)),
    lambda n: vl.storage.to_bytes(vl.eedn.fit(train[:200], "quick", epochs=1, seed=n)),
]
start = threading.Barrier(2)
for number, job in enumerate(jobs):
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda n: (start.wait(), job(n))[1], range(2)))
    assert not np.array_equal(*together), number
    assert all(np.array_equal(together[n], job(n)) for n in range(2)), number
"""

# The signal is raised inside the process, which works on Windows too, once the job has used the thread pool.
INTERRUPTED = """
import signal, sys, threading
from volleylab import parallel
from volleylab.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)
submit, timer = parallel._pool.submit, threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])

def first_submit(work):
    parallel._pool.submit = submit
    timer.start()
    return submit(work)

parallel._pool.submit = first_submit
sys.exit(main(sys.argv[1:]))
"""


def run(script, *arguments, **options):
    env = os.environ | {"NUMBA_THREADING_LAYER": "workqueue", "NUMBA_NUM_THREADS": "3"}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, **options)


def test_two_threads_get_right_answers_under_workqueue():
    done = run(THREADS)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "job",
    [
        "train temporal --epochs 10000 --out m.volley",
        "train eedn --epochs 100000 --out m.volley",
        "tune --trials 10000",
    ],
)
def test_ctrl_c_ends_a_job_that_would_take_many_minutes(job, tmp_path):
    done = run(INTERRUPTED, *job.split(), "--data", "mnist-sample", cwd=tmp_path)
    assert done.returncode == 130, done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "m.volley").exists()


def test_a_thread_may_outlive_the_main_one():
    done = run(
        "import threading\n"
        "from volleylab.parallel import each\n"
        "def work():\n"
        "    threading.main_thread().join()\n"
        "    print(each(abs, [-1, -2, -3]))\n"
        "threading.Thread(target=work).start()\n"
    )
    assert done.stdout.strip() == "[1, 2, 3]", done.stderr


def test_an_interrupt_waits_for_the_item_in_hand_and_no_longer():
    done = run(
        "import signal, threading, time\n"
        "from volleylab.parallel import each\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def work(item):\n"
        "    if threading.current_thread() is threading.main_thread():\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "        print('finished')\n"
        "    time.sleep(0.01)\n"
        "try:\n"
        "    each(work, range(1000))\n"
        "except KeyboardInterrupt:\n"
        "    print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)\n"
    )
    assert done.stdout.split() == ["finished", "True"], done.stderr
