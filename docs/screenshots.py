"""Remake the landing page's pictures and the README's film. None may show an MNIST image."""

import io
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
import browsing  # noqa: E402

# Each page's query, and the part of it that makes its picture.
VIEWS = {
    "neuron": ("data=digits", ".vl-card:has(.vl-spikes)"),
    "field": ("", ".vl-main > .vl-row"),
    "network": ("", ".vl-card:has(.vl-answer)"),
    "learning": ("speed=fast", ".vl-row:has(> .vl-answers)"),
    "training": ("data=digits", ".vl-main"),
    "chip": ("data=digits", ".vl-main"),
}

# The sliders in the film, and the values that each passes through.
MOVES = {
    "t_wta": [0.06, 0.09, 0.13, 0.18, 0.13, 0.09, 0.06, 0.04],
    "threshold": [27, 20, 14, 20, 27, 34, 42, 50, 58, 50, 42, 34],
    "t_rise": [13, 18, 23, 18, 13, 9.2],
}


def film(page):
    frames, maps = [], {"x": 0, "y": 0, "width": 1366, "height": 470}
    for name, values in MOVES.items():
        for value in values:
            browsing.type_number(page, name, str(value))
            page.wait_for_timeout(500)
            browsing.settle(page)
            frames.append(Image.open(io.BytesIO(page.screenshot(clip=maps))).convert("RGB"))
    first, *rest = (frame.quantize(255, dither=Image.Dither.NONE) for frame in frames)
    first.save(ROOT / "docs" / "sliders.gif", save_all=True, append_images=rest, duration=300, loop=0)


with browsing.Demo() as demo, browsing.chromium() as browser:
    for name in sys.argv[1:] or VIEWS:
        query, part = VIEWS[name]
        page = browsing.new_page(browser, demo.address)
        page.goto(f"{demo.address}voila/render/{name}.ipynb?{query}")
        page.set_viewport_size({"width": 1366, "height": 800})
        browsing.settle(page)
        if name == "network":
            page.get_by_text("It never abstains").wait_for()
        if name == "training":
            page.get_by_role("button", name="Start").click()
            page.locator(".vl-progress").get_by_text("done").wait_for()
        if name == "learning":
            for button, wait in ("Play", 6000), ("Turn", 6000), ("Pause", 0):
                page.get_by_role("button", name=button).click()
                page.wait_for_timeout(wait)
        page.wait_for_timeout(4000)
        if name == "field":
            film(page)
        picture = Image.open(io.BytesIO(page.locator(part).first.screenshot())).convert("RGB")
        picture.thumbnail((740, 740), Image.Resampling.LANCZOS)
        picture.quantize(256, Image.Quantize.FASTOCTREE).save(
            ROOT / "dashboards" / "pictures" / f"{name}.png"
        )
        browsing.leave(page)
