"""Runs each notebook from a fresh kernel, as a student would meet it, and then with its solutions put in."""

import ast
import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import volleylab as vl
from volleylab.course import Exercise, Experiment, check, pictures
from volleylab.course.exercises import answer_key
from volleylab.plot.fields import cell_text
from volleylab.resources import NOTEBOOKS

PATHS = sorted(NOTEBOOKS.glob("*.ipynb"))
LESSONS = [path for path in PATHS if re.match(r"(?!00)\d\d", path.name)]

# Panels and experiments catch their errors to show them, so the kernel has to be asked.
WORK_THE_WIDGETS = """
import gc, ipywidgets
from volleylab.course import Experiment
from volleylab.widgets.panel import Panel

for widget in [found for found in gc.get_objects() if issubclass(type(found), (Panel, Experiment))]:
    if isinstance(widget, Panel):
        assert not widget.wait().error, widget.error
        continue
    seen = {bytes(widget.image.value)}
    for end in 0, -1:
        for control in widget.controls.values():
            menu = isinstance(control, ipywidgets.Dropdown)
            control.value = (control.options if menu else (control.min, control.max))[end]
            assert not widget.error, widget.error
            seen.add(bytes(widget.image.value))
    assert len(seen) > 1, "The controls change nothing."
"""


@pytest.fixture(autouse=True)
def one_blas_thread(monkeypatch):
    """Idle BLAS threads spin, which costs seconds when tests run side by side."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def read(path):
    return nbformat.read(path, as_version=4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def run(notebook, folder):
    """Execute a notebook. Any error fails it, in a cell or inside a widget, and so does a warning."""
    notebook.cells.append(nbformat.v4.new_code_cell(WORK_THE_WIDGETS))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    widgets = notebook.metadata.get("widgets", {}).get("application/vnd.jupyter.widget-state+json", {})
    holders = [*notebook.cells, *(widget["state"] for widget in widgets.get("state", {}).values())]
    for output in (output for holder in holders for output in holder.get("outputs", ())):
        assert output["output_type"] != "error", output["evalue"]
        assert "Warning" not in output.get("text", ""), output["text"]


def verdict(cell):
    return cell.outputs[-1].data["text/plain"]


@pytest.mark.parametrize(
    "path", [path for path in PATHS if path.stem != "00-start-here"], ids=lambda p: p.stem
)
def test_notebook_runs_and_only_its_solutions_pass(path, tmp_path):
    notebook = read(path)
    exercises, solved = tagged(notebook, "exercise"), []
    for exercise, solution in zip(exercises, tagged(notebook, "solution"), strict=True):
        code = re.search(r"```python\n(.*?)```", solution.source, re.S)[1]
        solved.append(nbformat.v4.new_code_cell(code + ast.unparse(ast.parse(exercise.source).body[-1])))
    notebook.cells += solved
    run(notebook, tmp_path)
    for exercise, solution in zip(exercises, solved, strict=True):
        assert re.fullmatch(r"Your turn\..* Hint: .+", verdict(exercise)), exercise.source
        assert verdict(solution).startswith("✓"), solution.source


@pytest.mark.parametrize("kind", ["colour", "table", "series", "spikes"])
def test_the_workbench_takes_other_data(kind, digits, tmp_path):
    # With fewer examples than prototypes, each is copied, and the rate rightly changes nothing.
    few = digits[0] if kind == "spikes" else digits[0][:200]
    images, labels = few.images.reshape(-1, 8, 8), few.labels
    tinted = (images[..., None] / images.max() * [255, 200, 90]).astype(np.uint8)
    np.savez(tmp_path / "mine.npz", x=tinted if kind == "colour" else images.reshape(-1, 64), y=labels)
    source = '"mine.npz"' if kind == "colour" else f'"mine.npz", layout="{kind}"'
    notebook = read(NOTEBOOKS / "tuning-workbench.ipynb")
    for cell in notebook.cells:
        cell.source = cell.source.replace('"mnist-sample"', source).replace("trials = 20", "trials = 4")
    notebook.cells.append(nbformat.v4.new_code_cell("assert grid.heldout_accuracy.median() > 0.3"))
    run(notebook, tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        "import ipywidgets\nipywidgets.interact(lambda x: 1 / x, x=0)",
        "from volleylab.course import experiment\nexperiment(x=(0, 2, 1))(lambda ax, x=1: str(1 / x))",
    ],
    ids=["interact", "experiment"],
)
def test_an_error_inside_a_widget_is_caught(source, tmp_path):
    with pytest.raises(Exception, match="division by zero"):
        run(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), tmp_path)


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_notebook_is_stored_clean_with_short_cells_and_live_links(path):
    notebook = read(path)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    for cell in notebook.cells:
        if cell.cell_type == "code":
            assert not cell.outputs and cell.execution_count is None
            assert len(cell.source.splitlines()) < 15, cell.source
        else:
            assert all((NOTEBOOKS / link).exists() for link in re.findall(r"\]\((.+?)\)", cell.source))
    assert all(cell.source.startswith("<details>") for cell in tagged(notebook, "solution"))


def test_ten_lessons_use_the_whole_key_in_order():
    assert len(LESSONS) == 11
    cells = [cell for path in LESSONS for cell in tagged(read(path), "exercise")]
    assert [re.search(r'check\("(.+?)"', cell.source)[1] for cell in cells] == list(answer_key())


def test_each_known_mistake_gets_its_own_hint():
    for number, exercise in answer_key().items():
        for mistake, hint in exercise.mistakes:
            assert (check(number, mistake).state, check(number, mistake).hint) == ("wrong", hint)


def test_a_hint_addresses_the_condition_that_failed_and_no_other():
    for number, exercise in answer_key().items():
        if isinstance(exercise.answer, str):
            assert {exercise.answer, *(letter for letter, _ in exercise.mistakes)} == set("abc"), number
            continue
        lowest, highest = (np.array(x, float).ravel() for x in exercise.between or [exercise.answer] * 2)
        assert len(exercise.parts) == len(lowest) or (len(lowest) == 1 and not exercise.between), number
        for index, (_, *hints) in enumerate(exercise.parts):
            for given, step, hint in (lowest, -0.37, hints[0]), (highest, 0.37, hints[-1]):
                spoiled = given.copy()
                spoiled[index] = np.nan_to_num(given[index]) + step
                assert check(number, spoiled).hint == hint, number


def test_a_budget_names_its_numbers_and_the_one_that_is_missed():
    small, large = check("10.3", (20, 0.5), tuple), check("10.3", (161, 0.9), tuple)
    assert "number of cores: 20; accuracy: 0.5." in small.remark and "at least 0.85" in small.remark
    assert "more features" in small.hint and "Fewer" not in small.hint
    assert "at most 60" in large.remark and "Fewer features" in large.hint


def test_the_shy_witness_is_judged_as_the_maps_show_it(sample):
    (cell,) = [cell for cell in read(LESSONS[5]).cells if 'check("6.2"' in cell.source]
    result = vl.FieldStudy.split(sample[0]).run()
    names = {"result": result, "check": check}
    exec(cell.source, names)
    for field in result.to_frame().query("row >= 15").itertuples():
        accuracy, coverage = (
            cell_text(x).replace("+", "") or 0 for x in (field.single_accuracy, field.coverage)
        )
        shown_right = float(accuracy) >= 0.7 and float(coverage) >= 0.01
        assert (check("6.2", [field.row, field.column], names["measures"]).state == "right") == shown_right
    assert check("6.2", [21, 25], names["measures"]).state == "right"


def test_colour_pictures_keep_their_colours():
    red = np.zeros((1, 4, 4, 3), np.uint8) + np.uint8([255, 0, 0])
    ax = vl.plot.style.figure().subplots()
    pictures(red, ax=ax)
    assert np.array_equal(ax.images[0].get_array(), red[0])


@pytest.mark.parametrize("given", [None, "nonsense", -1, [], [[1], 2], {}, print, float("nan")], ids=repr)
def test_a_wrong_answer_gets_a_hint_and_never_raises(given):
    for number in answer_key():
        assert check(number, given).state == "wrong"
        assert check(number, given).hint


def test_a_check_tells_silence_from_zero_and_shows_errors_as_text():
    exercise = Exercise("Think.", [0, None])
    assert exercise.check([0.001, float("inf")]).state == "right"
    assert exercise.check([0, 0]).state == "wrong"
    assert exercise.check([0, ...]).state == "open"
    failed = exercise.check("<b>", float)
    assert "ValueError" in failed.remark
    assert "&lt;b&gt;" in failed._repr_html_()
    with pytest.raises(vl.InputError, match=r"'0\.0', but must be one of 1\.1"):
        check("0.0", 1)


def test_an_experiment_shows_an_error_and_recovers():
    shown = Experiment(lambda ax, t_rise=9: str(vl.Neuron(t_rise=t_rise).t_rise), {"t_rise": (1, 20, 1)})
    shown.controls["t_rise"].value = 2
    assert "must exceed gamma" in shown.sentence.value
    shown.controls["t_rise"].value = 12
    assert not shown.error
    assert "12.0" in shown.sentence.value
