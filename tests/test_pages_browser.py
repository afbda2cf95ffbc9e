"""The Fields and Neuron pages, and what all pages share, in Chromium."""

import os
import re
import socket
import subprocess
import sys

import browsing
import nbformat
import numpy as np
import pandas as pd
import psutil
import pytest
from browsing import number, slider, type_number
from playwright.sync_api import expect

import volleylab as vl

# Holds up the browser's first module for longer than anywidget's 2 s. Whether the module or that timer then
# comes first is chance, so the timer is made to run out at once, for every widget.
STALL = """
const timeout = AbortSignal.timeout.bind(AbortSignal);
AbortSignal.timeout = (ms) => timeout(ms === 2000 ? 0 : ms);
const create = URL.createObjectURL;
URL.createObjectURL = (blob) => {
  URL.createObjectURL = create;
  for (const end = Date.now() + 2300; Date.now() < end; );
  return create(blob);
};"""
# While `cut` is true, no WebSocket stays open.
CUTTER = """
window.sockets = [];
window.WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given);
    sockets.push(this);
    if (window.cut) this.close();
  }
};"""


def best(digits, **neuron):
    return f"best {vl.FieldStudy.split(digits[0]).run(vl.Neuron(**neuron)).accuracy.max():.3f}"


def download(page, button):
    with page.expect_download() as started:
        button.click()
    return pd.read_csv(started.value.path())


def test_field_page(visit, digits, tmp_path):
    page = visit("field", "data=digits")
    browsing.drag(page, ".vl-set-threshold input[type=range]", 10)
    expect(number(page, "threshold")).not_to_have_value("34")
    threshold = float(number(page, "threshold").input_value())
    result = vl.FieldStudy.split(digits[0]).run(vl.Neuron(threshold=threshold))
    expect(page.locator("h2 small").first).to_have_text(best(digits, threshold=threshold))

    page.locator(".vl-grid .cells").first.click(position={"x": 5, "y": 5})
    expect(page.get_by_text("Field <1,1>")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".vl-beside")).to_contain_text(f"{result.at(1, 3).heldout_accuracy:.3f}")
    maps, volleys = page.get_by_role("button", name="CSV").all()
    pd.testing.assert_frame_equal(download(page, maps), result.to_frame())
    assert download(page, volleys)["total"].sum() == len(digits[0]) // 2

    slider(page, "size").press("ArrowRight")
    expect(page.get_by_text("4 fields learn")).to_be_visible()
    expect(number(page, "threshold")).to_have_value(f"{threshold * 25 / 16:.12g}")

    chooser = page.locator('input[aria-label="Upload data"]')
    (tmp_path / "bad.npz").write_bytes(b"PK not a zip")
    chooser.set_input_files(tmp_path / "bad.npz")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"^bad\.npz"))
    for fold in "More parameters", "More on fields", "Your own data", "How to read it":
        page.get_by_role("button", name=fold).click()  # The last lies below the window, which must scroll.
    images = np.random.default_rng(0).random((6500, 32, 32))
    np.savez(tmp_path / "large.npz", x=images, y=np.arange(6500) % 3)
    assert (tmp_path / "large.npz").stat().st_size > 50e6
    chooser.set_input_files(tmp_path / "large.npz")
    expect(page.get_by_text("196 fields learn from 2,600 images")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_typed_numbers_are_exact_or_refused(visit, digits):
    page = visit("field", "data=digits")
    for name, text, value in [
        *(("t_wta", text, text.replace(",", ".")) for text in ("0.001", "0.012", "0,05")),
        ("threshold", "200", "200.0"),
    ]:
        type_number(page, name, text)
        expect(page).to_have_url(re.compile(f"&{name}={value}&"))
        expect(number(page, name)).to_have_value(value.removesuffix(".0"))
    for text in "abc", "1,000", "-3":
        type_number(page, "threshold", text)
        expect(page.get_by_role("alert")).to_contain_text(text)
        expect(number(page, "threshold")).to_have_value("200")

    type_number(page, "threshold", "60")
    page.get_by_role("button", name="Reset").click()
    expect(number(page, "threshold")).to_have_value("34")
    type_number(page, "threshold", "60")
    expect(page.locator("h2 small").first).to_have_text(best(digits, threshold=60))


def test_neuron_page_keeps_its_settings_and_leaves_no_kernel(visit, demo):
    before = demo.kernels()
    page = visit("neuron", "data=digits&threshold=15.123")
    column = vl.Column([8, 2, 6, 4], vl.Neuron(threshold=15.123, slope=1, dilate=1))
    slider(page, "time_d").press("ArrowRight")
    fires = page.get_by_text(
        f"it fires at {column(vl.Volleys.from_times([0, 18, 6, 12.25])).times[0, 0]:.2f} ms"
    )
    expect(fires).to_be_visible()
    expect(number(page, "time_d")).to_have_value("12.25")
    expect(page.locator(".vl-chart").get_by_text("output spike", exact=True)).to_be_visible()
    page.get_by_role("button", name="Link").click()
    expect(page.locator("dialog textarea")).to_have_value(re.compile(r"threshold=15\.123&.*time_d=12\.25"))

    kernels = set(demo.kernels()) - set(before)
    page.reload()
    expect(fires).to_be_visible()
    assert len(kernels) == 1
    assert not psutil.wait_procs(kernels, timeout=30)[1]

    page.get_by_role("link", name="Fields").click()
    expect(page.get_by_text("fields learn")).to_be_visible()
    type_number(page, "t_fall", "33")
    expect(page).to_have_url(re.compile("t_fall=33"))
    page.get_by_role("link", name="Neuron").click()
    expect(fires).to_be_visible()
    page.go_back()
    expect(page.get_by_text("fields learn")).to_be_visible()
    expect(number(page, "t_fall")).to_have_value("33")


def test_a_page_asks_before_it_loses_a_tuning_and_lives_on(visit):
    page, asked = visit("field", "data=digits&threshold=100"), []
    page.get_by_role("button", name="Tune").click()
    expect(page.get_by_text(re.compile("^In 60 trials"))).to_be_visible()
    page.get_by_role("button", name="Reset").click()
    way_back = page.get_by_text("1. digits, 4x4")
    expect(way_back).to_be_visible()
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.get_by_role("link", name="Neuron").click(no_wait_after=True)
    way_back.click()
    expect(page.get_by_text(re.compile("^In 60 trials"))).to_be_visible()
    assert asked == ["beforeunload"]


def test_a_stall_while_loading_leaves_the_page_whole(visit, digits):
    page = visit("field", "data=digits", script=STALL)
    type_number(page, "threshold", "50")
    expect(page.locator("h2 small").first).to_have_text(best(digits, threshold=50))
    assert len(download(page, page.get_by_role("button", name="CSV").first)) == 9
    type_number(page, "threshold", "-1")
    expect(page.get_by_role("alert")).to_contain_text("threshold is -1")
    page.get_by_role("button", name="Link").click()
    expect(page.locator("dialog")).to_be_visible()
    assert any("Failed to initialize" in problem for problem in page.problems)  # anywidget did give up.
    page.problems[:] = [problem for problem in page.problems if "Failed to initialize" not in problem]


def test_a_cut_connection_is_shown_and_the_page_catches_up(visit, digits):
    page = visit("field", "data=digits", script=CUTTER)
    page.evaluate("window.cut = true; sockets.forEach((socket) => socket.close(4000))")
    expect(page.get_by_role("alert")).to_contain_text("lost its link")
    type_number(page, "threshold", "50")
    page.evaluate("window.cut = false")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("h2 small").first).to_have_text(best(digits, threshold=50))
    type_number(page, "threshold", "20")
    expect(page.locator("h2 small").first).to_have_text(best(digits, threshold=20))


@pytest.mark.parametrize("name", ["field", "neuron"])
def test_the_results_fit_a_laptop_and_the_menu_a_phone(visit, name):
    page = visit(name)
    page.set_viewport_size({"width": 1280, "height": 800})
    for card in page.locator(".vl-main .vl-card").all():
        expect(card).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 360, "height": 740})
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)


def test_a_panel_keeps_its_keys_in_jupyterlab(browser, digits, tmp_path):
    cell = nbformat.v4.new_code_cell("import volleylab as vl\nvl.widgets.FieldExplorer(data='digits')")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "panel.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        f"--port={port}",
        "--ip=127.0.0.1",
        "--IdentityProvider.token=test",
        "--no-browser",
        "--allow-root",
    ]
    offline = ["--LabApp.extension_manager=readonly"]
    apart = os.environ | {"JUPYTER_CONFIG_DIR": str(tmp_path), "JUPYTERLAB_WORKSPACES_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "jupyterlab", *options, *offline]
    lab = subprocess.Popen(command, cwd=tmp_path, env=apart, stderr=subprocess.PIPE, text=True)
    try:
        assert any("is running at" in line for line in lab.stderr)
        page = browsing.new_page(browser, f"http://127.0.0.1:{port}/")
        page.goto(f"http://127.0.0.1:{port}/lab/tree/panel.ipynb?token=test")
        page.get_by_text("| Idle").wait_for()
        page.locator(".jp-Cell .cm-content").first.press("Control+Enter")
        expect(page.get_by_text("9 fields learn")).to_be_visible()
        type_number(page, "threshold", "10,5")
        expect(page.locator("h2 small").first).to_have_text(best(digits, threshold=10.5))
        slider(page, "t_wta").press("ArrowUp")
        expect(number(page, "t_wta")).to_have_value("0.045")
        assert "threshold" not in page.url
        page.context.close()
    finally:
        lab.terminate()
        lab.communicate(timeout=60)
