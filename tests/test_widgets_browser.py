"""The network page in Chromium."""

import browsing
from playwright.sync_api import expect


def test_network_page(visit):
    page = visit("network", "data=digits&coverage=1")
    browsing.draw(page, [(50, 10), (31, 25), (31, 75), (50, 90), (69, 75), (69, 25), (50, 10)])
    expect(page.locator(".vl-answer")).to_have_text("Answer: 0")
    fields = page.locator(".vl-stats b").first
    expect(fields).to_have_text("9")
    page.locator(".vl-grid .marks b").first.click(force=True)
    expect(fields).to_have_text("8")
