"""The training and chip pages in a real browser."""

import browsing
from playwright.sync_api import expect

import volleylab as vl

LAYERS = [(4, 3, 1, 1), (32, 3, 2, 1), (40, 2, 2, 0, 2)]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_training_page_trains_and_sends_its_model(visit, digits):
    page = visit("training", "data=digits&epochs=3&batch=128")
    editor, progress = page.locator(".vl-set-layers textarea"), page.locator(".vl-progress")
    editor.fill("16,1\n10,3")
    expect(page.locator(".vl-fit")).to_contain_text("the limit is 128")
    editor.fill("\n".join(map(str, LAYERS)))
    cores = sum(vl.truenorth.count_cores(LAYERS, (8, 8, 1)))
    expect(page.locator(".vl-fit")).to_contain_text(f"Fits: {cores} cores")
    press(page, "Step")
    expect(progress.locator("b").first).to_have_text("1")
    press(page, "Start")
    training = vl.eedn.preset("quick", (8, 8, 1), 10, len(digits[0])).training
    *_, last = vl.eedn.train(digits[0], LAYERS, training=training, epochs=3, batch=128)
    expect(progress).to_contain_text("done")
    expect(progress).to_contain_text(f"{last.validation_accuracy:.3f}accuracy")

    press(page, "Send to chip")
    link = page.get_by_role("link", name="Open it on the chip page").get_attribute("href")
    chip = visit("chip", link.partition("?")[2])
    expect(chip.locator(".vl-stats").first).to_contain_text(f"{cores}cores")
    expect(chip.locator(".vl-main").first).to_contain_text(
        f"Accuracy {last.network.score(digits[1][:100]):.2f}"
    )


def test_chip_page_opens_a_file_and_its_cores(visit, digits, tmp_path):
    network = vl.eedn.Network.untrained(LAYERS, vl.datasets.Schema.learn(digits[0]))
    vl.save(network, tmp_path / "mine.volley")
    chip = vl.truenorth.allocate(network, digits[1])
    page = visit("chip", "model=untrained+quick")
    main = page.locator(".vl-main").first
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
