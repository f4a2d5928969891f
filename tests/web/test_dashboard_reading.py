"""Reading a session in Chromium: nothing moves, every message has a link, and the place is kept."""

import json
import shlex

import pytest
from playwright.sync_api import expect
from support.accessibility import serious_findings
from support.browser import watched_page
from support.claude_logs import ClaudeLog
from support.server import running_server

from tellback import Library

TYPED = "# not a heading\n  keep *stars*, __init__.py, **both**, `ticks` and <tag> of the gecko\n\n1) 2 * 3"
WIDE = "```sh\n" + "a-long-line " * 40 + "\n```\n\n| " + "column | " * 30 + "\n|" + "--|" * 30


@pytest.fixture
def page(browser):
    with watched_page(browser, permissions=["clipboard-read", "clipboard-write"]) as opened:
        yield opened


def talk(log, turns):
    for number in range(turns):
        log.prompt(f"Question {number}")
        log.reply(f"Answer {number}")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder, clone = tmp_path_factory.mktemp("projects"), tmp_path_factory.mktemp("a clone")
    names = ("steps", "waiting", "ending", "threads", "typed", "long", "short")
    logs = {name: ClaudeLog(folder / "-work-shop" / f"{name}.jsonl") for name in names}
    logs["resumed"] = ClaudeLog(folder / "-work-clone" / "resumed.jsonl", cwd=clone)
    logs["resumed"].prompt("Move the invoices to the new ledger tables.")
    logs["resumed"].reply("Half of the invoices are moved.")
    for name in ("steps", "waiting", "ending"):
        talk(logs[name], 10)
    logs["steps"].tool("Bash", {"command": "make"}, "line\n" * 1000 + "built")
    call = {"type": "tool_use", "id": "slow", "name": "Bash", "input": {"command": "echo\n" * 100}}
    logs["waiting"].reply([call])
    logs["threads"].prompt("Ask a helper.")
    logs["helper"] = ClaudeLog(folder / "-work-shop" / "agent-a.jsonl", logs["threads"].session_id)
    logs["helper"].prompt("Look around.", isSidechain=True, agentId="a")
    talk(logs["threads"], 20)
    logs["typed"].prompt(TYPED)
    logs["typed"].reply("First **reply**.")
    logs["typed"].reply([{"type": "thinking", "thinking": "Hm."}])
    logs["typed"].tool("Edit", {"file_path": "/work/shop/a.py", "old_string": "a = 1", "new_string": "b = 2"})
    logs["typed"].reply("Second reply.")
    logs["typed"].reply(WIDE, timestamp=None)
    talk(logs["long"], 200)
    logs["long"].tool("Bash", {"command": "cat notes"}, "note\n" * 1000 + "the last note")
    talk(logs["long"], 100)
    logs["short"].reply("A precise decision. " * 300 + "So the **CI** is red, and PCI <b> is not.")
    home = tmp_path_factory.mktemp("library")
    with Library(home) as library:
        library.index([folder], embed=False)
    return home, logs


@pytest.fixture(scope="module")
def claude_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("claude")


@pytest.fixture(scope="module")
def url(history, claude_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TELLBACK_HOME", str(history[0]))
        patch.setenv("CLAUDE_CONFIG_DIR", str(claude_folder))
        with running_server() as address:
            patch.undo()
            yield address


@pytest.fixture
def open_session(page, url, history):
    def go(name):
        log = history[1][name]
        page.goto(f"{url}/sessions/{log.session_id}")
        return log

    return go


def scroll_to_the_bottom(page):
    page.evaluate("scrollTo(0, document.body.scrollHeight)")


def test_an_open_step_stays_as_it_is_while_more_steps_follow(page, open_session):
    log = open_session("steps")
    page.locator(".step > summary").click()
    page.get_by_role("button", name="more characters").click()
    result = page.locator(".tool_result pre", has_text="built")
    result.evaluate("pre => pre.scrollTop = 300")
    scroll_to_the_bottom(page)
    before = result.bounding_box()

    for number in range(2):
        log.tool("Bash", {"command": f"make part{number}"})
        log.tool("Bash", {"command": f"make rest{number}"})
        expect(page.locator(".step")).to_have_count(3 + 2 * number)
        expect(result).to_be_visible()
        assert (result.bounding_box(), result.evaluate("pre => pre.scrollTop")) == (before, 300)


def test_a_result_joins_its_open_call_without_disturbing_it(page, open_session):
    log = open_session("waiting")
    page.locator(".step > summary").click()
    call = page.locator(".tool_call pre")
    call.evaluate("pre => { pre.scrollTop = 200; getSelection().selectAllChildren(pre) }")
    scroll_to_the_bottom(page)
    before = call.bounding_box()

    log.prompt([{"type": "tool_result", "tool_use_id": "slow", "content": "no disk", "is_error": True}])
    expect(page.get_by_text("no disk")).to_be_visible()
    expect(page.locator(".step > summary")).to_contain_text("failed")
    assert (call.bounding_box(), call.evaluate("pre => pre.scrollTop")) == (before, 200)
    assert "echo" in page.evaluate("getSelection().toString()")


def test_the_last_reply_holds_still_until_the_reader_asks_to_follow(page, open_session):
    log = open_session("ending")
    scroll_to_the_bottom(page)
    last = page.get_by_text("Answer 9")
    before = last.bounding_box()
    for number in range(20):
        log.reply(f"News {number}.")
    expect(page.get_by_text("News 19.")).to_be_attached()
    assert last.bounding_box() == before

    page.get_by_role("button", name="New messages").press("Enter")
    expect(page.get_by_text("News 19.")).to_be_in_viewport()
    log.reply("More.\n\n" * 30 + "The latest.")
    expect(page.get_by_text("The latest.")).to_be_in_viewport()


def test_a_subagent_that_grows_above_moves_nothing(page, open_session, history):
    open_session("threads")
    page.locator(".subagent > summary").click()
    read = page.get_by_text("Answer 10")
    read.evaluate("text => text.scrollIntoView({block: 'center'})")
    before = read.bounding_box()
    history[1]["helper"].reply("Found it.\n\nTwice.", isSidechain=True, agentId="a")
    expect(page.get_by_text("Twice.")).to_be_attached()
    assert read.bounding_box() == pytest.approx(before, abs=1)


def test_every_message_has_a_link_that_leads_to_it(page, url, open_session):
    open_session("typed")
    links = page.locator("[id^=m-]").evaluate_all(
        "all => all.map(message => [message.id, message.querySelector('a[href*=message]')?.href])"
    )
    assert len(links) == int(page.locator("#count").inner_text().split()[0]) == 7
    for id, address in links:
        assert address, id
        page.goto(address)
        expect(page.locator(".focus")).to_have_id(id)
        expect(page.locator(".focus")).to_be_in_viewport()


def test_a_prompt_is_shown_as_typed_and_a_reply_as_markdown(page, url, open_session):
    open_session("typed")
    assert page.locator(".prompt .prose").inner_text() == TYPED
    expect(page.locator(".reply strong")).to_have_text("reply")
    page.goto(f"{url}/?q=gecko&type=keyword&kind=prompt")
    expect(page.locator(".snippet")).to_have_text(" ".join(TYPED.split()))


@pytest.mark.parametrize("leave", ["reload", "back"])
def test_the_place_in_a_session_is_kept(page, open_session, leave):
    open_session("long")
    for parts in (2, 3, 4):
        scroll_to_the_bottom(page)
        expect(page.locator(".part")).to_have_count(parts)
    page.locator(".step > summary").click()
    page.get_by_role("button", name="more characters").click()
    result = page.locator(".tool_result pre", has_text="the last note")
    result.evaluate("pre => { pre.scrollTop = 5000; pre.scrollIntoView({block: 'center'}) }")
    before = result.bounding_box()

    if leave == "reload":
        page.reload()
    else:
        page.get_by_role("link", name="Start", exact=True).evaluate("link => link.click()")
        page.wait_for_url("**agent=shop")
        expect(page.get_by_text("Question 0").first).to_be_in_viewport()
        page.go_back()
    expect(result).to_be_in_viewport()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    assert result.bounding_box() == pytest.approx(before, abs=1)
    assert result.evaluate("pre => pre.scrollTop") == 5000


@pytest.mark.parametrize(
    ("search", "marked"),
    [
        ("q=ci&type=keyword", "CI"),
        ("q=PCI+<b>&type=exact", "PCI <b>"),
        ("q=P[A-Z]{2}&type=regex", "PCI"),
    ],
)
def test_what_was_searched_for_is_marked_in_the_hit_and_in_the_session(page, url, search, marked):
    page.goto(f"{url}/?{search}")
    expect(page.locator(".hit mark")).to_have_text([marked])
    page.locator(".hit").click()
    expect(page.locator(".focus mark")).to_have_text([marked])
    expect(page.locator(".focus mark")).to_be_in_viewport()


def copied(page):
    page.wait_for_load_state()  # the button shows before its script has run
    page.get_by_role("button", name="Copy").press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_resume_gives_the_command_and_restores_the_log_only_when_asked(page, open_session, claude_folder):
    log = open_session("resumed")
    page.get_by_role("link", name="Resume").press("Enter")
    assert shlex.split(copied(page)) == ["cd", log.cwd, "&&", "claude", "--resume", log.session_id]

    folder = page.get_by_label("Folder")
    folder.fill("~nobody-at-all/gone")
    folder.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("There is no folder")
    assert list(claude_folder.iterdir()) == []

    folder.fill(log.cwd)
    folder.press("Enter")
    expect(page.locator("main")).to_contain_text("The log is restored")
    [restored] = claude_folder.rglob("*.jsonl")
    assert json.loads(restored.read_text().splitlines()[0])["sessionId"] == log.session_id
    folder.press("Enter")
    expect(page.locator("main")).to_contain_text("still has the log")
    assert serious_findings(page) == []


def test_a_session_offers_its_handover_and_to_be_forgotten(page, open_session, history):
    log = open_session("resumed")
    page.get_by_role("link", name="Forget").press("Enter")
    page.wait_for_url(f"**/forget?session={log.session_id}&**")
    expect(page.locator("main")).to_contain_text("Move the invoices")
    page.go_back()
    page.get_by_role("link", name="Hand over").press("Enter")
    with Library(history[0]) as library:
        assert copied(page) == library.handover(log.session_id).text
    assert serious_findings(page) == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_an_unfolded_session_is_accessible(browser, url, history, scheme, width):
    with watched_page(browser, color_scheme=scheme, viewport={"width": width, "height": 720}) as page:
        page.goto(f"{url}/sessions/{history[1]['typed'].session_id}")
        page.locator("details").evaluate_all("all => all.forEach(fold => fold.open = true)")
        assert serious_findings(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
