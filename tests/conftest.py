"""Shared fixtures. With VOLLEYLAB_NO_SKIP set, as in CI, a skipped test fails."""

import os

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
