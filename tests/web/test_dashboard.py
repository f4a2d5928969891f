"""The dashboard as a person uses it: a real server and real Chromium."""

import json

import pytest
from playwright.sync_api import expect
from support import cli
from support.browser import watched_page
from support.claude_logs import ClaudeLog
from support.server import running_server

from tellback import Library

# Nothing listens on port 9, and the tests check that nothing asks for it.
MARKUP = """zebra <script>alert(1)</script> <img src="http://127.0.0.1:9/a.png" onerror="alert(2)">
</pre></details><style>body { display: none }</style>

![a chart](http://127.0.0.1:9/b.png) [run](javascript:alert(3)) [manual](http://127.0.0.1:9/manual)

| left | right |
|:--|--:|
| 1 | 2 |

```"><script>alert(4)</script>
<iframe src="http://127.0.0.1:9/c"></iframe>
```"""


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    logs = {
        name: ClaudeLog(folder / f"-work-{name}" / "a.jsonl", cwd=f"/work/{name}")
        for name in ("shop", "infra", "markup", "long", "live", "busy")
    }
    shop = logs["shop"]
    shop.prompt("Why did we drop Redis?")
    shop.prompt("<system-reminder>Be brief.</system-reminder>", isMeta=True)
    shop.tool(
        "Bash", {"command": "pytest -q"}, "1 failed: quokka\n" + "dots\n" * 2000 + "the end", is_error=True
    )
    shop.tool("Edit", {"file_path": "/work/shop/cart.py", "old_string": "old = 1", "new_string": "new = 2"})
    shop.reply("It only held **sessions**.")
    logs["infra"].prompt("Restart Redis on staging.")
    logs["infra"].reply("Done.", model="a-model-without-a-price")
    logs["markup"].prompt(MARKUP)
    logs["markup"].tool("<b>Tool</b>", {"text": MARKUP}, MARKUP)
    logs["markup"].reply(MARKUP)
    for number in range(5000):
        logs["long"].prompt(f"Question {number}" + " about the walrus" * (number == 2500))
        logs["long"].reply(f"Answer {number}")
    for number in range(100):
        logs["busy"].prompt(f"Note {number}")
    logs["live"].prompt("Start the migration.")
    logs["live"].tool("Bash", {"command": "make migrate"}, "migrated")
    home = tmp_path_factory.mktemp("library")
    # With a model, the server would keep both cores busy embedding the long session.
    (home / "config.json").write_text(json.dumps({"embedding": {"model": str(home / "no-model")}}))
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


@pytest.fixture
def session_url(url, history):
    return lambda name: f"{url}/sessions/{history[1][name].session_id}"


def test_search_filter_and_open_with_the_keyboard_then_go_back(page, url):
    page.goto(f"{url}/?type=keyword")
    expect(page.get_by_role("heading", name="Recent work")).to_be_visible()
    page.get_by_role("searchbox").blur()
    page.keyboard.press("/")
    page.keyboard.type("redis")
    expect(page.locator(".hit mark")).to_have_text(["Redis", "Redis"])

    page.get_by_label("Project", exact=True).select_option("shop")
    expect(page.locator(".hit")).to_have_count(1)
    page.get_by_role("searchbox").press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".focus")).to_contain_text("Why did we drop Redis?")

    page.go_back()
    expect(page.locator(".hit")).to_have_count(1)
    page.go_back()
    expect(page.locator(".hit")).to_have_count(2)
    expect(page.get_by_label("Project", exact=True)).to_have_value("")
    expect(page.get_by_role("searchbox")).to_have_value("redis")


def test_steps_are_folded_with_their_results_and_only_the_person_is_the_user(page, session_url):
    page.goto(session_url("shop"))
    expect(page.get_by_role("heading", level=2)).to_have_text(["User", "Assistant"])
    run = page.locator(".run > summary")
    expect(run).to_contain_text("Edited cart.py, ran 1 command")
    expect(page.get_by_text("quokka")).to_be_hidden()

    run.click()
    page.locator(".step", has_text="old = 1").locator("summary").click()
    expect(page.locator(".diff .added")).to_have_text("+new = 2")
    command = page.locator(".step", has_text="pytest -q")
    command.locator("summary").click()
    expect(command.get_by_text("quokka")).to_be_visible()
    expect(command).not_to_contain_text("the end")
    command.get_by_role("button", name="more characters").click()
    expect(command).to_contain_text("the end")


def test_a_hit_in_a_tool_result_is_unfolded(page, url):
    page.goto(f"{url}/?q=quokka&type=keyword")
    page.locator(".hit").click()
    expect(page.locator(".focus")).to_contain_text("quokka")
    expect(page.locator(".focus")).to_be_in_viewport()


def test_a_long_session_opens_at_the_hit_and_loads_both_ways(page, url):
    page.goto(f"{url}/?q=walrus&type=keyword")
    page.locator(".hit").click()
    expect(page.locator(".focus")).to_be_in_viewport()
    expect(page.locator("#count")).to_have_text("10,000 messages")
    assert page.locator("article").count() < 400

    top = page.locator("article").first.get_attribute("id")
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator(".part")).to_have_count(2)
    expect(page.locator(f"#{top}")).to_be_in_viewport()
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator(".part")).to_have_count(3)
    numbers = [int(text.split()[1]) for text in page.locator(".prompt .prose").all_inner_texts()]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))

    page.get_by_role("link", name="End", exact=True).click()
    expect(page.get_by_text("Answer 4999")).to_be_in_viewport()


def test_a_live_session_grows_and_keeps_what_is_unfolded(page, session_url, history):
    page.goto(session_url("live"))
    page.locator(".step > summary").click()
    history[1]["live"].reply("The tables are moved.")
    expect(page.get_by_text("The tables are moved.")).to_be_visible()
    history[1]["live"].prompt("Now the indexes.")
    expect(page.locator("article")).to_have_count(3)
    expect(page.get_by_text("migrated")).to_be_visible()


def test_a_reader_at_the_end_stays_there_as_the_session_outgrows_its_part(page, session_url, history):
    log = history[1]["busy"]
    page.goto(session_url("busy") + "?end=1")
    for burst in range(2):
        for number in range(70):
            log.reply(f"Burst {burst}, line {number}.")
        expect(page.get_by_text(f"Burst {burst}, line 69.")).to_be_in_viewport()
    expect(page.locator("article")).to_have_count(100 + 2 * 70)


def assert_inert(page):
    expect(page.locator("main")).to_contain_text("<script>alert(1)</script>")
    assert page.locator("main :is(script, img, iframe, style, [onerror], [style])").count() == 0
    assert page.locator("[href^='javascript']").count() == 0


def test_markup_in_a_log_stays_text(page, url, session_url):
    page.goto(f"{url}/?type=keyword")
    page.get_by_role("searchbox").fill("zebra")
    expect(page.locator(".hit").first).to_be_visible()
    assert_inert(page)
    page.goto(session_url("markup"), wait_until="networkidle")
    assert_inert(page)
    expect(page.locator(".reply").get_by_role("link", name="manual")).to_have_attribute("rel", "noreferrer")
    assert all(address.startswith(f"{url}/") for address in page.requested)


def test_show_html_is_one_styled_page_without_the_server(page, history, tmp_path):
    home, logs = history
    env = {"TELLBACK_HOME": str(home), "PYTHONPROFILEIMPORTTIME": "1"}
    done = cli.run("show", logs["markup"].session_id, "--html", env=env)
    assert "jinja2" in done.stderr
    assert "fastapi" not in done.stderr
    file = tmp_path / "session.html"
    file.write_text(done.stdout, encoding="utf-8")

    page.goto(file.as_uri(), wait_until="networkidle")
    assert_inert(page)
    expect(page.locator(".prompt")).to_have_css("border-radius", "10px")
    assert page.requested == [file.as_uri()]


def test_every_page_fits_a_phone(browser, url, session_url):
    pages = [url + path for path in ("/", "/?q=zebra", "/sessions")]
    with watched_page(browser, viewport={"width": 360, "height": 720}) as page:
        for address in [*pages, session_url("markup")]:
            assert page.goto(address).status == 200
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_the_theme_is_remembered(page, url):
    page.goto(url)
    page.get_by_role("button", name="Dark theme").click()
    page.goto(f"{url}/sessions")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_mistakes_are_explained(page, url):
    assert page.goto(f"{url}/sessions/no-such-session").status == 404
    expect(page.locator("main")).to_contain_text("There is no")
    page.goto(f"{url}/?q=redis&agent=nobody")
    expect(page.locator(".notice.bad")).to_contain_text("nobody")
