"""The standing instructions that a person gave."""

import pytest
from support.claude_logs import ClaudeLog
from support.cli import ask, run

from tellback import Library
from tellback.features.rules import is_covered


def rules(library, logs, **options):
    library.index(logs, embed=False)
    return [rule.text for rule in library.rules(**options)]


@pytest.mark.parametrize(
    "text",
    [
        "Never push to main.",
        "Please always run the linter before a commit.",
        "From now on, write tests first.",
        "don't use jargon in the docs",
        "Use pnpm instead of npm.",
        "we must not commit generated files",
        "コミットの前に必ずテストを実行してください。",
    ],
)
def test_a_rule_is_found_among_other_words(library, logs, log, text):
    log.prompt(f"The cart is broken.\n{text}\nThanks!")
    assert rules(library, logs) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Don't commit yet.",
        "Don't remove the cache folder.",
        "The fixture sets up folders, but never creates the database.",
        "Should we always run the linter?",
        "Never mind the tests.",
        "I don't know why it fails.",
        "```\nNever push to main.\n```",
        "<system_instruction>Never push to main.</system_instruction> Fix the cart",
    ],
)
def test_other_sentences_are_none(library, logs, log, text):
    log.prompt(text)
    log.reply("Never push to main.")
    log.tool("Bash", {"command": "cat NOTES"}, "Never push to main.")
    assert rules(library, logs) == []


def test_repeats_are_one_rule_with_dates_and_a_count(library, logs, log):
    log.prompt("Don't touch the lock file.")
    later = ClaudeLog(logs / "later.jsonl", start="2026-02-01T10:00:00Z")
    rejection = "The user doesn't want to proceed. To tell you how to proceed, the user said:\n"
    later.tool("Bash", {"command": "npm i"}, f"{rejection}do not touch the lock file please", is_error=True)
    later.prompt("Never push to main.")
    library.index(logs, embed=False)
    first, _ = ask("rules")["rules"]
    assert (first["count"], first["first"][:10], first["last"][:10]) == (2, "2026-01-15", "2026-02-01")
    assert run("rules", "--markdown").stdout == "- do not touch the lock file please\n- Never push to main.\n"
    assert "2 times · 2026-01-15 to 2026-02-01" in run("rules").stdout
    assert library.rules(until="2026-01-20") == []
    library.forget(text="push to main")
    assert len(library.rules()) == 1


def test_an_imported_agents_rules_are_not_the_persons(library, logs, log, tmp_path):
    log.prompt("Never push to main.")
    log.reply("Understood, the main branch stays untouched.")
    library.index(logs, embed=False)
    library.export("shop", tmp_path / "shop.tar.gz")
    with Library(tmp_path / "other") as other:
        other.import_agent(tmp_path / "shop.tar.gz")
        assert other.search("push", type="keyword")
        assert other.rules() == []
        ClaudeLog(tmp_path / "own" / "a.jsonl", cwd="/work/blog").prompt("Always sign your commits.")
        other.index(tmp_path / "own", embed=False)
        other.merge("shop", "blog")
        (folder := tmp_path / "folder").mkdir()
        other.sync(folder, embed=False)
        assert [rule.text for rule in other.rules()] == ["Always sign your commits."]
        assert "someone else's" in other.recall(agent="blog", until="2026-01-15T10:00:30Z").text
    with Library(tmp_path / "third") as third:
        third.sync(folder, embed=False)
        assert "Never push to main." not in [rule.text for rule in third.rules()]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always squash commits before merging.", "Never squash commits before merging."),
        ("Use pnpm instead of npm.", "Use npm instead of pnpm."),
    ],
)
def test_a_rule_that_was_turned_round_is_no_repeat(library, logs, log, old, new):
    log.prompt(old)
    log.prompt(new)
    library.index(logs, embed=False)
    assert [(rule.text, rule.count) for rule in library.rules()] == [(new, 1)]
    assert is_covered(new, f"# Git\n- {new}")
    assert not is_covered(new, f"# Git\n- {old}")
