"""Remake the landing page's pictures and the README's screenshot. None may show an MNIST image."""

import io
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
import browsing  # noqa: E402

# Each page's query, and the left, top, right and bottom of its picture.
VIEWS = {
    "neuron": ("data=digits", (649, 88, 1346, 448)),
    "field": ("", (631, 88, 1346, 451)),
    "network": ("", (270, 88, 1000, 322)),
    "training": ("data=digits", (256, 78, 1356, 736)),
    "chip": ("data=digits", (256, 78, 1356, 736)),
}

with browsing.Demo() as demo, browsing.chromium() as browser:
    for name, (query, box) in VIEWS.items():
        page = browsing.new_page(browser, demo.address)
        page.goto(f"{demo.address}voila/render/{name}.ipynb?{query}")
        browsing.settle(page)
        if name == "network":
            page.get_by_text("It never abstains").wait_for()
        if name == "training":
            page.get_by_role("button", name="Start").click()
        page.wait_for_timeout(4000)
        whole = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        if name == "network":
            whole.save(ROOT / "docs" / "screenshot.png", optimize=True)
        picture = whole.crop(box)
        picture.thumbnail((740, 740), Image.Resampling.LANCZOS)
        picture.quantize(256, Image.Quantize.FASTOCTREE).save(
            ROOT / "dashboards" / "pictures" / f"{name}.png"
        )
        browsing.leave(page)
