import pytest
from playwright.sync_api import expect
from support.browser import chromium, watched_page

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened
