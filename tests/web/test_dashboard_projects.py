"""The pages of projects, recall and usage, in real Chromium."""

import re

import pytest
from playwright.sync_api import expect
from support.accessibility import serious_findings
from support.browser import watched_page
from support.claude_logs import ClaudeLog
from support.configuring import configure
from support.embedding_endpoint import running_endpoint
from support.keyboard import press
from support.recallable import ERROR, INSTRUCTION, PROMPT, SIGNS, make_shop
from support.server import running_server

from tellback import Library
from tellback.features.recall.hooks import Moment, respond

CHANGE = "Let's use Postgres for the <b>login</b> sessions instead of Redis."


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    home, logs = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("projects")
    with pytest.MonkeyPatch.context() as patch, running_endpoint() as endpoint:
        patch.setenv("TELLBACK_HOME", str(home / "tellback"))
        shop = make_shop(home, logs)
        for day, prompt in ((14, f"Use Redis for the login sessions. {INSTRUCTION}"), (15, CHANGE)):
            log = ClaudeLog(logs / "-shop" / f"{day}.jsonl", cwd=shop, start=f"2026-01-{day}T10:00:00Z")
            log.prompt(prompt)
            log.tool("Bash", {"command": "sh check.sh"}, ERROR, is_error=True)
            log.reply("The login page is ready for review.")
        for owner in ("ann", "ben", "cem"):
            log = ClaudeLog(logs / owner / "a.jsonl", cwd=f"/home/{owner}/blog")
            log.prompt("Tidy the archive.")
            if owner != "ann":
                log.reply("Done.", message_id=f"msg_{'1' * 24}", usage={"output_tokens": 1_000_000})
        infra = ClaudeLog(logs / "infra" / "a.jsonl", cwd="/work/infra")
        infra.prompt("Restart Redis on staging.")
        infra.reply("Done.", model="a-model-without-a-price")
        with Library() as library:
            configure(library, embedding={"url": endpoint.url, "model": "counting"})
            library.index(logs, embed=False)
        respond(Moment("failure", str(shop), "new", ERROR))
        with running_server() as address:
            patch.undo()
            yield address


def test_a_shared_response_is_charged_once_on_the_list_and_by_project(page, url):
    total = page.request.get(f"{url}/api/stats").json()["totals"]["cost"]
    assert 15 <= total < 16
    for path in ("/agents", "/usage"):
        page.goto(url + path)
        table = page.get_by_role("table").filter(has=page.get_by_role("columnheader", name="Project"))
        expect(table.locator("tbody").get_by_text("$15.00")).to_have_count(1)
    page.goto(f"{url}/agents")
    expect(page.get_by_role("cell", name="shared", exact=True)).to_have_count(1)
    expect(page.get_by_role("row", name="All projects")).to_contain_text(f"${total:.2f}+")


def test_an_unpriced_model_is_not_shown_as_free(page, url):
    page.goto(f"{url}/usage?agent=infra")
    expect(page.get_by_role("row", name="a-model-without-a-price")).to_contain_text("unpriced")
    expect(page.locator("main")).not_to_contain_text("$0.00")


def test_projects_of_one_name_are_told_apart_by_their_folders(page, url):
    page.goto(f"{url}/agents")
    ann, ben = (page.get_by_role("row").filter(has_text=f"/home/{owner}/blog") for owner in ("ann", "ben"))
    expect(ben.get_by_role("img")).to_have_count(1)
    expect(ann.get_by_role("img")).to_have_count(0)  # no responses are logged, so none can be charted
    ann.get_by_role("link").click()
    expect(page.locator(".page-head")).to_contain_text("/home/ann/blog")


@pytest.mark.parametrize(
    ("section", "link", "said"),
    [
        ("brief", "The last session", "ready for review"),
        ("rules", INSTRUCTION, INSTRUCTION),
        ("decisions", "Use Redis", "Use Redis"),
        ("decisions", "Superseded by", CHANGE),
        ("errors", "3 times in 3 sessions", ERROR),
        ("errors", "pip install", SIGNS["failure"]),
    ],
)
def test_what_a_project_knows_leads_to_its_conversation(page, url, section, link, said):
    page.goto(f"{url}/agents/shop")
    press(page.locator(f"#{section}").get_by_role("link", name=link))
    expect(page.locator(".focus")).to_contain_text(said)


def test_a_file_leads_to_the_sessions_that_edited_it(page, url):
    page.goto(f"{url}/agents/shop")
    press(page.locator("#files").get_by_role("link", name="billing.py"))
    expect(page.locator("#results")).to_contain_text(PROMPT[:30])
    expect(page.locator("#results")).not_to_contain_text("banner")


def test_rules_are_ready_to_copy(browser, url):
    with watched_page(browser, permissions=["clipboard-read", "clipboard-write"]) as page:
        page.goto(f"{url}/agents/shop")
        press(page.locator("#rules summary"))
        press(page.get_by_role("button", name="Copy the rules"))
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == f"- {INSTRUCTION}"


def test_what_recall_handed_over_is_read_and_the_backtest_waits_to_be_asked(page, url):
    page.goto(f"{url}/recall")
    expect(page.locator("#handed li li")).to_contain_text(SIGNS["failure"])
    expect(page.locator("#backtest li")).to_have_count(0)
    page.get_by_label("Project").select_option("shop")
    press(page.get_by_role("button", name="Replay"))
    expect(page.locator("#backtest")).to_contain_text("2 of 3 errors")
    press(page.locator("#backtest").get_by_role("link", name="came up before").first)
    expect(page.locator(".focus")).to_contain_text(SIGNS["failure"])


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("/usage?period=3", "Take that out of the address"),
        ("/agents?offset=x", "Take that out of the address"),
        ("/agents/nothing", "choose one on the Projects page"),
        ("/nothing", "Check the address"),
        ("/logout", "Choose a page"),
    ],
)
def test_an_error_tells_a_person_what_to_do(page, url, path, advice):
    assert page.goto(url + path).status >= 400
    expect(page.locator("main")).to_contain_text(advice)


@pytest.mark.parametrize(("scheme", "width"), [("light", 360), ("dark", 1100)])
def test_the_pages_fit_and_are_accessible_and_call_a_project_a_project(browser, url, scheme, width):
    paths = "/agents /agents/shop /usage /why /recall?backtest=shop /forget?agent=shop"
    with watched_page(browser, color_scheme=scheme, viewport={"width": width, "height": 720}) as page:
        for path in (*paths.split(), "/merge?agent=shop&into=infra"):
            assert page.goto(url + path).status == 200
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            assert serious_findings(page) == [], path
            expect(
                page.locator("h1, h2, th, label, nav").filter(has_text=re.compile("agent", re.I))
            ).to_have_count(0)
