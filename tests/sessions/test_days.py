from datetime import timedelta
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog
from support.cli import ask, on_terminal, run
from support.codex_logs import CodexLog

from tellback import TellbackError
from tellback.core.text import estimate_tokens


@pytest.fixture
def work(library, log, logs):
    """A session of two days, with a day between them."""
    log.prompt("/clear")
    log.prompt("Move the prices into the cart")
    log.tool("Write", {"file_path": "/work/shop/src/cart.py", "content": "PRICES = {}\n"})
    log.tool("Write", {"file_path": "/work/shop/locked.py", "content": "x"}, "denied", is_error=True)
    log.tool("Bash", {"command": "git commit -am 'Keep prices'"}, "[main 1a2b3c4] Keep prices\n 1 file")
    log.tool("Bash", {"command": "git commit -am 'Again'"}, "nothing to commit", is_error=True)
    log.reply("The **cart** holds the prices now.")
    log.clock += timedelta(days=2)
    log.prompt("Describe the tax rules in the docs", gitBranch="tax")
    question = {"questions": [{"question": "Which country?"}]}
    log.tool("AskUserQuestion", question, 'User has answered your questions: "Which country?"="Portugal"')
    todos = [{"content": "Write it", "status": "completed"}, {"content": "Add Spain", "status": "pending"}]
    log.tool("TodoWrite", {"todos": todos})
    log.tool("Write", {"file_path": "/work/shop/docs/README.md", "content": "Tax\n"})
    log.tool("Bash", {"command": 'git commit -qm "Describe tax"'}, "")
    log.reply("The rules are described:\n\n```py\nrate = 0.23\n```", gitBranch="tax")
    log.prompt("thanks", gitBranch="tax")
    log.reply("Done.", gitBranch="tax")
    library.index(logs, embed=False)
    return log


def test_a_recap_tells_what_was_done(work):
    [session] = ask("sessions")["sessions"]
    assert (session["agent"], session["tool"], session["branches"]) == (
        "shop",
        "claude-code",
        ["main", "tax"],
    )
    assert session["title"] == session["asked"] == "Move the prices into the cart"
    assert session["last_asked"] == "Describe the tax rules in the docs"
    assert session["ended"] == "The rules are described: rate = 0.23"
    assert session["files"] == ["src/cart.py", "docs/README.md"]
    assert session["commits"] == ["1a2b3c4 Keep prices", "Describe tax"]
    assert session["active_seconds"] == 210
    assert session["cost"] == ask("stats")["totals"]["cost"]


def test_a_period_is_told_alone(work, library):
    [first], [last] = (
        library.recaps(until="2026-01-15T20:00Z").items,
        library.recaps(since="2026-01-17").items,
    )
    assert (first.ended, first.files) == ("The cart holds the prices now.", ["src/cart.py"])
    assert (last.asked, last.commits) == ("Describe the tax rules in the docs", ["Describe tax"])
    assert first.last_asked is last.last_asked is None
    assert first.cost + last.cost == pytest.approx(library.stats().totals.cost)
    assert not library.sessions(since="2026-01-16T00:00Z", until="2026-01-16T23:00Z").total


@pytest.mark.parametrize(
    ("wanted", "total"),
    [
        *(({"branch": name}, 1) for name in ("main", "tax")),
        ({"branch": "other"}, 0),
        *(
            ({"file": path}, 1)
            for path in ("cart.py", "./src/cart.py", "/a/clone/src/cart.py", "src\\cart.py")
        ),
        *(({"file": path}, 0) for path in ("art.py", "lib/cart.py", "/a/clone/cart.py")),
    ],
)
def test_sessions_are_found_by_branch_and_file(work, library, wanted, total):
    assert library.sessions(**wanted).total == total


def test_the_list_is_grouped_by_day_and_project(work, library, logs):
    ClaudeLog(logs / "-blog" / "a.jsonl", cwd="/work/blog").prompt("Write about [bold]tax\x1b[2J rules")
    printed = run("sessions", env={"TZ": "UTC0"}).stdout
    headings = [line for line in printed.splitlines() if line and not line.startswith("   ")]
    assert headings[:4] == ["Saturday 2026-01-17", "  shop", "Thursday 2026-01-15", "  blog"]
    quotes = (
        "Later: Describe the tax rules in the docs Committed: Keep prices · Describe tax Ended: The rules"
    )
    assert quotes in " ".join(printed.split())
    assert "[bold]tax\\x1b[2J" in printed
    assert "leaving out --branch" in run("sessions", "--branch", "none").stderr


def test_a_follow_up_does_not_head_a_session_that_a_command_began(library, log, logs):
    log.prompt("/release patch")
    log.prompt("It should be a minor version instead")
    log.reply("Version 2.1.0 is published on the registry.")
    library.index(logs, embed=False)
    assert "/release patch Later: It should be a minor" in " ".join(run("sessions").stdout.split())


def test_show_gives_the_dialogue(work, monkeypatch):
    monkeypatch.setenv("PAGER", "sed s/^/paged:/")
    shown = on_terminal("show", work.session_id)
    assert "paged:│ The **cart** holds the prices now.\n" in shown
    assert "· Write  src/cart.py\n" in shown
    assert "? Which country?" in shown
    assert f"claude --resume {work.session_id}" in shown
    assert "PRICES" not in shown
    everything = run("show", work.session_id, "--full").stdout
    assert "PRICES" in everything
    assert shown.count("Portugal") == everything.count("Portugal") == 1


def test_the_tail_counts_dialogue(work, library):
    assert [each.content for each in library.show(work.session_id, tail=2).messages] == ["thanks", "Done."]
    assert library.show(work.session_id, tail=99).offset == 0


def test_a_number_opens_that_hit_of_the_last_search(work):
    assert "search first" in run("show", 1, code=1).stderr
    hits = ask("search", "prices", "--type", "keyword")["results"]
    assert ask("show", 2)["focus"] == hits[1]["id"]
    assert f"had {len(hits)}" in run("show", 99, code=1).stderr


def test_a_handover_quotes_the_session(work, library):
    text = library.handover(work.session_id).text
    assert "## Goal\n> Move the prices into the cart" in text
    for quoted in (
        "User: Describe the tax",
        "Portugal",
        "- src/cart.py",
        "open\n- Add Spain\n",
        "rate = 0.23",
    ):
        assert quoted in text


def test_an_answer_to_a_question_is_no_request(library, log, logs):
    log.prompt("Describe the tax rules in the docs")
    answer = 'User has answered your questions: "Which country?"="Portugal, Spain and France"'
    log.tool("AskUserQuestion", {"questions": [{"question": "Which country?"}]}, answer)
    log.reply("The rules of three countries are described.")
    library.index(logs, embed=False)
    assert library.recaps().items[0].last_asked is None
    assert "Which country? User: Portugal" in library.handover(log.session_id).text


@pytest.mark.parametrize("words", ["price of item ", "価格を計算する", "x" * 50])
def test_a_handover_never_outgrows_its_budget(library, log, logs, words):
    for number in range(60):
        log.prompt(f"Step number {number} follows: {words * 400}")
        log.tool("Write", {"file_path": f"/work/shop/{words}/{number}.py", "content": "x"})
        log.tool("ExitPlanMode", {"plan": f"# Plan\n{words * 400}"})
        log.reply(f"{words}\n" * 400 + "Refunds are still missing.")
    library.index(logs, embed=False)
    handover = library.handover(log.session_id)
    assert estimate_tokens(handover.text) <= handover.tokens <= 2000
    assert "Step number 0 " in handover.text
    assert handover.text.endswith("Refunds are still missing.")


def test_resuming_restores_a_log_only_if_it_is_gone(library, home, tmp_path):
    (folder := tmp_path.resolve() / "my shop").mkdir()
    log = CodexLog(home / ".codex" / "sessions", cwd=folder)
    log.prompt("Move the prices into the cart")
    library.index(embed=False)
    assert not library.resume(log.session_id).files
    data = log.path.read_bytes()
    log.path.unlink()
    assert run("resume", log.session_id).stdout == f"cd '{folder}' && codex resume {log.session_id}\n"
    assert [path.read_bytes() for path in home.glob(".codex/sessions/**/*.jsonl")] == [data]


def test_other_tools_resume_or_say_why_not(library):
    fixtures = Path(__file__).parent.parent / "readers" / "fixtures"
    library.index([fixtures / "copilot", fixtures / "plain"], embed=False)
    [copilot], plain = library.sessions(tool="copilot").items, library.sessions(tool="plain").items[0]
    assert library.resume(copilot.session_id).command == ["copilot", "--resume", copilot.session_id]
    with pytest.raises(TellbackError, match="tellback handover"):
        library.resume(plain.session_id, agent=plain.agent)


def test_a_recap_has_the_main_work_though_the_session_ended_on_tidying(library, logs, log):
    log.prompt("Carry out the plan in plan.md")
    for name in ("install", "usage"):
        log.tool("Write", {"file_path": f"/work/shop/docs/{name}.md", "content": "Text"})
    log.reply("I wrote two pages of the manual. " + "They cover every command. " * 8)
    log.prompt("Delete the plan file from the folder")
    log.reply("The plan document is deleted.")
    library.index(logs, embed=False)
    assert "Earlier: I wrote two pages of the manual." in run("sessions").stdout


def test_a_recap_quotes_what_came_of_the_request_and_keeps_the_order_of_events(library, logs, log):
    def turn(prompt, names, reply):
        log.prompt(prompt)
        for name in names:
            log.tool("Write", {"file_path": f"/work/shop/{name}", "content": "Text"})
        log.reply(reply + " Nothing else was touched." * 8)

    turn(
        "Why is the invoice total a cent off?",
        ["a"],
        "Tests pass. Here's a summary: The invoice total is exact.",
    )
    turn("Raise the version number everywhere", ["b", "c"], "The version is 2.0.")
    turn("Show the invoice total in bold type", ["d", "e"], "The invoice total is bold.")
    log.prompt("commit this")
    log.reply("The work is committed under one message.")
    library.index(logs, embed=False)
    [recap] = library.recaps().items
    assert recap.main_result.startswith("The invoice total is exact.")
    assert recap.last_asked == "Show the invoice total in bold type"
