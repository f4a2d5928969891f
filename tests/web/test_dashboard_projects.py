"""The pages of projects and usage, in real Chromium."""

import re
import secrets

import pytest
from playwright.sync_api import expect
from support.browser import chromium, watched_page
from support.claude_logs import ClaudeLog
from support.server import running_server

from tellback import Library

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    logs = {
        name: ClaudeLog(folder / f"-work-{name}" / "a.jsonl", cwd=f"/work/{name}")
        for name in ("shop", "infra")
    }
    logs["shop"].prompt("Why did we drop Redis?")
    logs["shop"].reply("It only held **sessions**.")
    logs["infra"].prompt("Restart Redis on staging.")
    logs["infra"].reply("Done.", model="a-model-without-a-price")
    home = tmp_path_factory.mktemp("library")
    with Library(home) as library:
        library.index([folder], embed=False)
    return home, logs


@pytest.fixture(scope="module")
def url(history):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TELLBACK_HOME", str(history[0]))
        with running_server() as address:
            patch.undo()
            yield address


def test_an_unpriced_model_is_not_shown_as_free(page, url):
    page.goto(f"{url}/usage?agent=infra")
    expect(page.get_by_role("row", name="a-model-without-a-price")).to_contain_text("unpriced")
    expect(page.locator("main")).not_to_contain_text("$0.00")


def test_an_export_is_downloaded_and_imported_into_an_empty_library(page, url, tmp_path):
    page.goto(f"{url}/agents/shop")
    page.get_by_label("Text to redact").fill("Redis")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(tmp_path / "shop.tar.gz")
    (tmp_path / "other.tar.gz").write_text("not an export")

    with running_server() as empty:
        page.goto(f"{empty}/agents")
        expect(page.get_by_text("No conversations yet")).to_be_visible()
        page.get_by_label("Export file").set_input_files(tmp_path / "other.tar.gz")
        page.get_by_role("button", name="Import").click()
        expect(page.locator("output.bad")).to_have_text(re.compile("export"))

        page.get_by_label("Export file").set_input_files(tmp_path / "shop.tar.gz")
        page.get_by_label("Name", exact=True).fill("handed-over")
        page.get_by_role("button", name="Import").click()
        page.get_by_role("link", name="handed-over").click()
        expect(page.locator(".row")).to_contain_text("Why did we drop")
        expect(page.locator(".row")).not_to_contain_text("Redis")


def test_signing_in_leads_to_the_page_that_was_wanted(page, monkeypatch):
    token = secrets.token_hex(16)
    monkeypatch.setenv("TELLBACK_TOKEN", token)
    with running_server("--token") as guarded:
        page.goto(f"{guarded}/usage")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_be_visible()
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("Usage")


def test_agents_of_one_name_are_told_apart_by_their_folders(page, library, logs):
    for owner in ("ann", "ben"):
        log = ClaudeLog(logs / owner / "first.jsonl", cwd=f"/home/{owner}/blog")
        log.prompt("Tidy the archive.")
    log.reply("Done.")
    library.index([logs], embed=False)
    with running_server() as url:
        page.goto(f"{url}/agents")
        ann, ben = (
            page.get_by_role("row").filter(has_text=f"/home/{owner}/blog") for owner in ("ann", "ben")
        )
        expect(ben.get_by_role("img")).to_have_count(1)
        expect(ann.get_by_role("img")).to_have_count(0)  # no responses are logged, so none can be charted
        ann.get_by_role("link").click()
        expect(page.locator(".page-head")).to_contain_text("/home/ann/blog")
