"""The front page, the list of sessions and search, in Chromium."""

import pytest
from playwright.sync_api import expect
from support.accessibility import serious_findings
from support.browser import watched_page
from support.claude_logs import ClaudeLog
from support.server import running_server

from tellback import Library


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("projects")


def session(folder, project, name, day):
    path = folder / f"-work-{project}" / f"{name}.jsonl"
    return ClaudeLog(path, cwd=f"/work/{project}", start=f"2026-{day}T12:00:00Z")


@pytest.fixture(scope="module")
def url(folder, tmp_path_factory):
    old = session(folder, "shop", "old", "01-15")
    old.prompt("Choose a store for the logins.")
    old.reply("We will keep sessions in Redis, as sessions are small and sessions expire.")
    new = session(folder, "shop", "new", "03-20")
    new.prompt("Stop the outages at checkout.", gitBranch="outages")
    edit = {"file_path": "/work/shop/cart.py", "old_string": "a", "new_string": "b"}
    new.tool("Edit", edit, gitBranch="outages")
    new.tool("Bash", {"command": "git commit -m Drop"}, "[outages 1a2b3c4] Drop Redis", gitBranch="outages")
    change = "We keep sessions in Postgres instead of Redis."
    new.reply(change, usage={"output_tokens": 100_000}, gitBranch="outages")
    garden = session(folder, "garden", "a", "03-19")
    garden.prompt("Start the garden today.")
    point = garden.reply("The garden is started.")
    garden.prompt("Plant quinces in the garden.")
    garden.prompt("Plant lemons in the garden.", parentUuid=point)
    for number in range(45):
        session(folder, "notes", number, f"02-{number % 9 + 10}").prompt(f"File the walrus note {number}.")
    home = tmp_path_factory.mktemp("library")
    with Library(home) as library:
        library.index([folder], embed=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TELLBACK_HOME", str(home))
        with running_server() as address:
            patch.undo()
            yield address


def test_the_front_page_is_the_last_days_of_work_by_project(page, url):
    page.goto(url)
    expect(page.locator(".project h3")).to_have_text(["shop", "garden", "notes"])
    shop, _, notes = page.locator(".project").all()
    expect(shop.locator("header")).to_contain_text(
        "1 session outages 1 commit 1 min $1.50", use_inner_text=True
    )
    expect(shop.locator(".row")).to_contain_text(["Stop the outages"])
    for recalled in ("Postgres instead of Redis", "Drop Redis", "cart.py"):
        expect(shop.locator(".row")).to_contain_text(recalled)
    expect(shop).not_to_contain_text("Choose a store")

    notes.get_by_role("link", name="12 more sessions").click()
    expect(page.locator(".row")).to_have_count(15)
    page.goto(f"{url}/sessions?agent=shop")
    expect(page.locator(".row")).to_contain_text(["Drop Redis", "sessions expire"])


@pytest.mark.parametrize(
    ("filters", "title"),
    [
        ("until=2026-01-31", "Choose a store"),
        ("branch=outages", "Stop the outages"),
        ("file=cart.py", "Stop the outages"),
    ],
)
def test_filters_with_an_empty_box_list_the_sessions_that_fit(page, url, filters, title):
    page.goto(f"{url}/?{filters}")
    expect(page.locator(".row")).to_have_count(1)
    expect(page.locator(".row")).to_contain_text(title)


def test_a_date_is_one_search_once_it_is_complete(page, url):
    page.goto(f"{url}/?q=redis&type=keyword&until=2026-12-31", wait_until="networkidle")
    steps, since = page.evaluate("history.length"), page.locator("[name=since]")
    since.press_sequentially("2026-03-01", delay=200)
    page.wait_for_url("**since=2026-03-01**")
    expect(page.locator("#results")).not_to_contain_text("sessions expire")
    since.blur()
    assert len([address for address in page.requested if "since=" in address]) == 1
    assert page.evaluate("history.length") == steps + 1

    since.fill("soon")
    since.press("Enter")
    expect(page.locator(".notice.bad")).to_contain_text("From: 'soon' is not a date; write it like")


def test_filters_narrow_a_search_by_keyboard_and_go_back(page, url):
    page.goto(f"{url}/?q=redis&type=keyword")
    expect(page.locator(".hit")).to_have_count(3)
    page.get_by_text("More filters").press("Enter")
    page.get_by_label("Replies").press("Space")
    expect(page.locator(".hit")).to_have_count(2)
    page.get_by_label("Tool results").press("Space")
    expect(page.locator(".hit")).to_have_count(3)
    page.get_by_label("Branch").fill("outages")
    page.keyboard.press("Enter")
    expect(page.locator(".hit")).to_have_count(2)
    page.get_by_label("Edited file").fill("nothing.py")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Clear the filters")).to_be_visible()

    page.evaluate("history.go(-3)")
    expect(page.get_by_label("Tool results")).not_to_be_checked()
    expect(page.get_by_label("Replies")).to_be_checked()
    expect(page.get_by_label("Branch")).to_have_value("")
    expect(page.locator(".hit")).to_have_count(2)


def test_a_hit_has_its_question_or_answer_and_says_what_became_of_it(page, url):
    page.goto(f"{url}/?q=where+do+we+keep+sessions&type=keyword")
    old = page.get_by_role("listitem").filter(has_text="sessions expire")
    expect(old.locator(".quotes")).to_contain_text("Choose a store for the logins.")
    old.get_by_role("link", name="Superseded").click()
    expect(page.locator(".focus")).to_contain_text("Postgres instead of Redis")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Stop the outages")

    page.goto(f"{url}/?q=garden&type=keyword&kind=prompt")
    expect(page.get_by_role("listitem").filter(has_text="Rewound")).to_contain_text(["quinces"])
    expect(page.locator(".quotes", has_text="The garden is started.")).to_have_count(1)


@pytest.mark.parametrize("address", ["/?q=walrus&type=keyword&limit=40", "/sessions"])
def test_the_place_in_a_list_is_kept(page, url, address):
    page.goto(url + address)
    row = page.locator(".row").nth(30)
    row.focus()
    before = row.bounding_box()
    page.keyboard.press("Enter")
    expect(page.locator("#conversation")).to_be_visible()
    for come_back in (page.go_back, page.reload):
        come_back(wait_until="networkidle")
        expect(row).to_be_focused()
        assert row.bounding_box() == pytest.approx(before, abs=1)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_lists_are_accessible(browser, url, scheme, width):
    with watched_page(browser, color_scheme=scheme, viewport={"width": width, "height": 720}) as page:
        for path in (
            "/",
            "/?q=keep+sessions+quinces&since=2026-01-01",
            "/sessions?agent=shop",
            "/?q=(&type=regex",
        ):
            page.goto(url + path)
            assert serious_findings(page) == [], path
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path


def test_the_first_run_pages_follow_the_first_index(page, library, logs, log):
    with running_server() as empty:
        sessions = page.context.new_page()
        for tab, path in ((page, "/"), (sessions, "/sessions")):
            tab.goto(empty + path)
            expect(tab.get_by_text("No conversations yet")).to_be_visible()
        log.prompt("Why did we drop Redis?")
        library.index([logs], embed=False)

        expect(page.locator(".row")).to_contain_text("Why did we drop Redis?")
        expect(page.locator(".page-head")).to_contain_text("1 message in 1 session")
        expect(page.locator("[name=agent] option")).to_have_text(["All projects", "shop"])
        expect(sessions.locator(".row")).to_have_count(1)
        expect(sessions.locator(".page-head")).to_contain_text("1 session")
