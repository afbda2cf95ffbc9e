"""Remake the landing page's pictures and the README's screenshot. None may show an MNIST image."""

import io
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
import browsing  # noqa: E402

# The field page shows MNIST's images in its lower half, so its picture is the maps alone.
QUERIES = {
    "neuron": "data=digits",
    "field": "",
    "network": "",
    "training": "data=digits",
    "chip": "data=digits",
}


def save(png, path, width):
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.thumbnail((width, width), Image.Resampling.LANCZOS)
    path.parent.mkdir(exist_ok=True)
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


with browsing.Demo() as demo, browsing.chromium() as browser:
    for name in sys.argv[1:] or QUERIES:
        page = browsing.new_page(browser, demo.address)
        page.goto(f"{demo.address}voila/render/{name}.ipynb?{QUERIES[name]}")
        browsing.settle(page)
        if name == "network":
            page.get_by_text("It never abstains").wait_for()
        if name == "training":
            page.get_by_role("button", name="Start").click()
            page.wait_for_timeout(15_000)
        page.wait_for_timeout(3000)
        if name == "network":
            save(page.screenshot(), ROOT / "docs" / "screenshot.png", 1366)
        clip = {"neuron": (640, 78, 716), "field": (624, 78, 732), "network": (10, 78, 1002)}.get(
            name, (256, 78, 1100)
        )
        area = dict(
            zip(("x", "y", "width"), clip, strict=True), height=382 if name == "field" else clip[2] * 9 / 16
        )
        save(page.screenshot(clip=area), ROOT / "dashboards" / "pictures" / f"{name}.png", 740)
        browsing.leave(page)
