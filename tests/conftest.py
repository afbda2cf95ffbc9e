"""Shared fixtures. With VOLLEYLAB_NO_SKIP set, as in CI, a skipped test fails."""

import os

import browsing
import pytest

import volleylab as vl


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("VOLLEYLAB_NO_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def sample():
    return vl.datasets.load("mnist-sample")


@pytest.fixture(scope="session")
def digits():
    return vl.datasets.load("digits")


@pytest.fixture(scope="session")
def mnist():
    if not vl.datasets.on_disk("mnist"):
        pytest.skip("needs full MNIST: run `volleylab download mnist` or set VOLLEYLAB_DATA")
    return vl.datasets.load("mnist")


@pytest.fixture(scope="session")
def demo():
    with browsing.Demo() as server:
        yield server


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which other modules must not meet.
def browser():
    if not browsing.CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with browsing.chromium() as chromium:
        yield chromium


@pytest.fixture
def visit(browser, demo):
    """``visit("field", "t_rise=10")`` opens a dashboard. It must fit, need no network and log no error."""
    pages = []

    def visit(name, query="", script=""):
        pages.append(browsing.new_page(browser, demo.address))
        pages[-1].add_init_script(script or ";")
        pages[-1].goto(f"{demo.address}voila/render/{name}.ipynb?{query}")
        browsing.settle(pages[-1])
        return pages[-1]

    yield visit
    for page in pages:
        problems = list(page.problems)
        overflow = page.locator("#rendered_cells").evaluate("cells => cells.scrollWidth - cells.clientWidth")
        browsing.leave(page)
        assert problems == []
        assert overflow <= 0
