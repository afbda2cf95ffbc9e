"""The training and chip pages in a real browser."""

import browsing
import pytest
from playwright.sync_api import expect

import volleylab as vl

LAYERS = [(4, 3, 1, 1), (32, 3, 2, 1), (40, 2, 2, 0, 2)]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_editor_numbers_its_layers_as_the_messages_do(visit):
    page = visit("training", "data=digits")
    editor = page.locator(".vl-layers")
    expect(editor.locator("small")).to_have_text(["features", "kernel", "stride", "padding", "groups"])
    editor.locator("textarea").fill("16,1\n\n(10, 3)")
    expect(page.locator(".vl-fit")).to_contain_text("Layer 1 (10,3,1,0,1) does not fit")
    assert editor.locator("pre").text_content() == "0\n\n1"
    editor.locator("textarea").blur()
    expect(editor.locator("textarea")).to_have_value("16    1\n10    3")


def test_a_model_is_trained_downloaded_and_sent(visit, digits):
    page = visit("training", "data=digits&epochs=3")
    progress, cores = page.locator(".vl-progress"), sum(vl.truenorth.count_cores(LAYERS, (8, 8, 1)))
    page.locator(".vl-layers textarea").fill("\n".join(map(str, LAYERS)))
    press(page, "Step")  # At once: the layers must get there first.
    expect(page.locator(".vl-fit")).to_contain_text(f"Fits: {cores} cores")
    expect(progress.locator("b").first).to_have_text("1")
    press(page, "Start")
    expect(progress).to_contain_text("done")
    with page.expect_download() as download:
        press(page, "Download model")
    network = vl.load(download.value.path())
    expect(progress).to_contain_text(f"{network.score(digits[1]):.3f}test accuracy")

    press(page, "Send to chip")
    expect(page.get_by_role("link", name="Open it on the chip page")).to_be_visible()
    to_chip = page.get_by_role("link", name="Chip", exact=True)
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        to_chip.click(no_wait_after=True)
    assert asked.value.type == "beforeunload"
    press(page, "Reset")  # The page that stayed still works.
    expect(page.locator(".vl-main")).to_contain_text("Run 1 is kept at update 30")

    page.once("dialog", lambda dialog: dialog.accept())
    to_chip.click()
    for _ in "opened", "reloaded":
        expect(page.locator(".vl-main")).to_contain_text("Model: run 1 at update 30")
        expect(page.locator(".vl-main")).to_contain_text(f"accuracy {network.score(digits[1][:100]):.2f}")
        page.reload()
    browsing.settle(page)


def test_chip_page_opens_a_file_and_its_cores(visit, digits, tmp_path):
    network = vl.eedn.Network.untrained(LAYERS, vl.datasets.Schema.learn(digits[0]))
    vl.save(network, tmp_path / "mine.volley")
    chip = vl.truenorth.allocate(network, digits[1])
    page = visit("chip", "model=untrained+quick")
    main = page.locator(".vl-main")
    with page.expect_file_chooser() as chooser:
        press(page, "Open a model")
    chooser.value.set_files(tmp_path / "mine.volley")
    expect(main).to_contain_text(f"{chip.cores} of {chip.cores} cores placed")
    browsing.settle(page)

    cells, (x, y) = page.get_by_label("Cores", exact=True), chip.position[-1].tolist()
    side = cells.bounding_box()["width"] / int(chip.position[:, 0].max() + 1)
    cells.click(position={"x": (x + 0.5) * side, "y": (y + 0.5) * side})
    expect(main).to_contain_text(f"Core {chip.cores - 1} at ({x}, {y}): layer 2")
    press(page, "Step")
    spikes = vl.truenorth.simulate(chip, network.transduce(digits[1][:1])).spikes[chip.stage == 0].sum()
    expect(main).to_contain_text(f"send {spikes:,} spikes")


@pytest.mark.parametrize("name", ["training", "chip", "network"])
def test_every_result_is_in_view_on_a_laptop_and_nothing_falls_off_a_phone(visit, name):
    page = visit(name, "data=digits&model=untrained+quick" if name == "chip" else "data=digits")
    page.set_viewport_size({"width": 1280, "height": 800})
    for card in page.locator(".vl-main .vl-card").all():
        expect(card).to_be_in_viewport(ratio=0.99, timeout=10_000)
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.get_by_role("link", name="Chip", exact=True)).to_be_in_viewport(ratio=1, timeout=10_000)
    page.wait_for_function("rendered_cells.scrollWidth <= rendered_cells.clientWidth", timeout=10_000)
