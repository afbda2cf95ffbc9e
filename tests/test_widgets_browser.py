"""The field, neuron and network pages in Chromium."""

import re

import browsing
import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import expect

import volleylab as vl


def test_field_page(visit, digits, tmp_path):
    page = visit("field", "data=digits")
    browsing.drag(page, ".vl-set-threshold .noUi-handle", 40)
    readout = page.locator(".vl-set-threshold .widget-readout")
    expect(readout).not_to_have_text("34")
    result = vl.FieldStudy.split(digits[0]).run(vl.Neuron(threshold=float(readout.inner_text())))
    expect(page.locator("h2 small").first).to_have_text(f"best {result.accuracy.max():.3f}")

    page.locator(".vl-grid .cells").first.click(position={"x": 5, "y": 5})
    expect(page.get_by_text("Field <1,1>")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".vl-stats")).to_contain_text(f"{result.at(1, 3).heldout_accuracy:.3f}")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    pd.testing.assert_frame_equal(pd.read_csv(download.value.path()), result.to_frame())

    page.locator(".vl-set-size .noUi-handle").press("ArrowRight")
    expect(page.get_by_text("4 fields learn")).to_be_visible()
    expect(readout).to_have_text(f"{result.neuron.threshold * 25 / 16:.12g}")

    chooser = page.locator('input[aria-label="Upload data"]')
    for fold in "Your own data", "How to read it", "More parameters", "More on fields":
        page.get_by_role(
            "button", name=fold
        ).click()  # The last lies below the window, so the page must scroll.
    (tmp_path / "bad.npz").write_bytes(b"PK not a zip")
    chooser.set_input_files(tmp_path / "bad.npz")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"^bad\.npz"))
    images = np.random.default_rng(0).random((6500, 32, 32))
    np.savez(tmp_path / "large.npz", x=images, y=np.arange(6500) % 3)
    assert (tmp_path / "large.npz").stat().st_size > 50e6
    chooser.set_input_files(tmp_path / "large.npz")
    expect(page.get_by_text("196 fields learn from 2,600 images")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_neuron_page_and_its_reload(visit, demo):
    before = demo.kernels()
    page = visit("neuron", "data=digits&threshold=15.123")
    column = vl.Column([8, 2, 6, 4], vl.Neuron(threshold=15.123, slope=1, dilate=1))
    page.locator(".vl-set-time_d .noUi-handle").press("ArrowRight")
    spike = column(vl.Volleys.from_times([0, 18, 6, 12.25])).times[0, 0]
    expect(page.get_by_text(f"it fires at {spike:.2f} ms")).to_be_visible()
    expect(page.locator(".vl-chart").get_by_text("output spike", exact=True)).to_be_visible()

    page.get_by_role("button", name="Link").click()
    expect(page.locator("dialog textarea")).to_have_value(
        re.compile(r"threshold=15\.123&.*dilate=1\.0&.*time_d=12\.25")
    )
    kernels = set(demo.kernels()) - set(before)
    page.reload()
    browsing.settle(page)
    assert len(kernels) == 1
    assert not psutil.wait_procs(kernels, timeout=30)[1]


def test_network_page(visit):
    page = visit("network", "data=digits&coverage=1")
    browsing.draw(page, [(50, 10), (31, 25), (31, 75), (50, 90), (69, 75), (69, 25), (50, 10)])
    expect(page.locator(".vl-answer")).to_have_text("Answer: 0")
    fields = page.locator(".vl-stats b").first
    expect(fields).to_have_text("9")
    page.locator(".vl-grid .marks b").first.click(force=True)
    expect(fields).to_have_text("8")
