"""The network page in Chromium."""

import browsing
from playwright.sync_api import expect


def test_network_page(visit):
    page = visit("network", "data=digits&coverage=1")
    browsing.draw(page, [(50, 10), (31, 25), (31, 75), (50, 90), (69, 75), (69, 25), (50, 10)])
    expect(page.locator(".vl-answer")).to_have_text("Answer: 0")  # The page's own 3 has gone.
    expect(page.locator(".vl-picked")).to_contain_text("9 picked")
    page.locator(".vl-grid .marks b").first.click(force=True)
    expect(page.locator(".vl-picked")).to_contain_text("8 picked")


def test_a_stroke_adds_to_a_linked_drawing(visit):
    page = visit("network", "data=digits&drawing=[[25,20,75,20]]")
    browsing.draw(page, [(75, 20), (45, 85)])
    page.wait_for_function(
        "JSON.parse(new URLSearchParams(location.search).get('drawing')).at(-1).length > 4"
    )
    assert page.evaluate("JSON.parse(new URLSearchParams(location.search).get('drawing'))[0]") == [
        25,
        20,
        75,
        20,
    ]
