"""The Learning page in a real browser."""

import browsing
from playwright.sync_api import expect


def test_a_stream_is_played_disturbed_and_looked_into(visit):
    page = visit("learning")
    page.set_viewport_size({"width": 1280, "height": 800})
    seen, plane = page.locator(".vl-transport .vl-stats b").first, page.locator(".vl-plane")
    page.get_by_role("button", name="Step").click()
    expect(seen).to_have_text("1")
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("document.querySelector('.vl-transport .vl-stats b').textContent.length > 2")
    page.get_by_role("button", name="Swap labels").click()
    expect(page.locator(".vl-stack .vl-chart")).to_contain_text("swap")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Play")).to_be_visible()

    browsing.type_number(page, "t_wta", "0.2")
    expect(plane).to_have_attribute(
        "aria-label", f"Answers at tWTA 0.2 ms, after {seen.text_content()} examples"
    )
    plane.click(position={"x": 100, "y": 100})
    expect(browsing.number(page, "example")).not_to_have_value("")
    picked = int(browsing.number(page, "example").input_value())
    plane.press("ArrowRight")
    expect(page.get_by_role("heading", name=f"Test example {picked + 1}")).to_be_visible()
    race = page.locator(".vl-chart").last.bounding_box()
    assert race["y"] + race["height"] <= 800
