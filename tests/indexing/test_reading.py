"""Logs as they really are: damaged, huge, oddly saved, and full of things that nobody typed."""

import codecs
from pathlib import Path

import pytest
import zstandard
from support.claude_logs import ClaudeLog
from support.needs import real_logs
from support.secrets import fake_key
from support.stored import contents, found, query

from tellback.archive import lines
from tellback.readers import streams


def test_a_bad_line_is_named_and_the_rest_is_indexed(library, logs, log):
    log.prompt("before")
    with log.path.open("ab") as file:
        file.write(b'{"type": "user", broken\n\n[1, 2]\n' + b"[" * 100_000 + b"\n")
    log.prompt("after")
    report = library.index(logs, embed=False)
    assert [(p.file, p.line) for p in report.problems] == [(str(log.path), line) for line in (2, 4, 5)]
    assert contents(library) == ["before", "after"]


def test_broken_characters_cost_only_themselves(library, logs, log):
    log.prompt("half \ud83d emoji")
    log.prompt("nul \0 inside")
    log.prompt("invalid BYTE here")
    log.path.write_bytes(log.path.read_bytes().replace(b"BYTE", b"\xff"))
    assert library.index(logs, embed=False).problems == []
    assert contents(library) == ["half \ufffd emoji", "nul \ufffd inside", "invalid \ufffd here"]


@pytest.mark.parametrize(
    "save",
    [
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
        lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
        zstandard.compress,
    ],
    ids=["bom", "crlf", "utf-16", "blank lines", "zstd"],
)
def test_other_ways_of_saving_give_the_same_messages(library, logs, log, save):
    log.prompt("größe")
    first = log.path.read_bytes()
    log.reply("答案")
    for data in (first, log.path.read_bytes()):
        log.path.write_bytes(save(data))
        report = library.index(logs, embed=False)
        assert (report.messages, report.problems) == (1, [])
    assert contents(library) == ["größe", "答案"]


def test_the_end_of_a_20_mb_line_is_found(library, logs, log):
    log.tool("Bash", {"command": "cat big"}, ("." * 999 + "\n") * 20_000 + "needle at the end")
    library.index(logs, embed=False)
    (hit,) = library.search("needle", type="keyword")
    assert "needle at the end" in hit.snippet
    assert len(hit.content) == 2048
    assert library.show(hit.id, around=0).messages[0].content.endswith("needle at the end")


def test_a_line_over_the_limit_is_skipped(library, logs, log, monkeypatch):
    for module in (streams, lines):
        monkeypatch.setattr(module, "LONGEST_LINE", 1 << 20)
    log.prompt("before")
    log.prompt("x" * (7 << 20))
    log.prompt("after")
    report = library.index(logs, embed=False)
    assert [(p.line, p.reason) for p in report.problems] == [(2, "the line is longer than 1 MB")]
    assert query(library, "SELECT line, content FROM messages") == [(1, "before"), (3, "after")]


def test_a_file_of_no_known_format_is_named(library, logs):
    (logs / "photo.png").write_bytes(b"\x89PNG\r\n")
    (problem,) = library.index(logs, embed=False).problems
    assert (Path(problem.file).name, problem.line) == ("photo.png", None)


def test_a_file_name_that_is_not_utf8_is_read(library, logs):
    ClaudeLog(logs / "caf\udce9 dir" / "a.jsonl").prompt("accents")
    assert library.index(logs, embed=False).messages == 1
    assert library.index(embed=False).files == 0


def test_secrets_never_reach_the_database(library, logs, log):
    key = fake_key()
    log.prompt(f"use {key} please")
    log.record({"type": "custom-title", "customTitle": f"about {key}"})
    log.record({"type": "queue-operation", "operation": "enqueue", "content": f"still queued {key}"})
    log.tool("Bash", {"command": "cat .env"}, f"PORT=80\nAPI_KEY={key}")
    assert library.index(logs, embed=False).secrets_masked == 2
    path = Path(library.agents()[0].db_path)
    assert found(library, key[-40:]) == []
    library.close()
    assert key[15:40].encode() not in path.read_bytes()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "cd /work && tellback search 'drop redis'"}),
        *(("Bash", {"command": f"tellback {name}"}) for name in ("recall", "rules", "sessions", "handover")),
        ("mcp__tellback__search_conversations", {"query": "drop redis"}),
    ],
)
def test_its_own_earlier_results_are_never_hits(library, logs, log, tool, arguments):
    log.reply("We drop Redis because it only held sessions.")
    later = ClaudeLog(logs / "later.jsonl")
    later.tool(tool, arguments, "1 We drop Redis because it only held sessions.")
    library.index(logs, embed=False)
    assert found(library, "drop redis") == ["We drop Redis because it only held sessions."]
    assert len(library.show(later.session_id).messages) == 2


def test_side_files_come_only_from_the_sessions_own_folder(library, logs, tmp_path):
    log = ClaudeLog(logs / "-work-shop" / "s1.jsonl", session_id="s1")
    results = log.path.with_suffix("") / "tool-results"
    results.mkdir(parents=True)
    (results / "own.txt").write_text("the whole output")
    (tmp_path / "private.txt").write_text("confidential")
    (results / "link.txt").symlink_to(tmp_path / "private.txt")
    for path in (results / "own.txt", results / "link.txt", tmp_path / "private.txt"):
        notice = f"<persisted-output>\nOutput too large (54KB). Full output saved to: {path}\n\nPreview"
        log.tool("Bash", {"command": "make"}, notice)
    assert library.index(logs, embed=False).problems == []
    assert found(library, '"whole output"') == ["the whole output"]
    assert found(library, "confidential") == []


def test_a_title_may_come_from_another_file_and_is_found(library, logs, log):
    ClaudeLog(log.path.with_name("a.jsonl")).record(
        {"type": "summary", "summary": "Caching plan", "leafUuid": "u"}
    )
    log.prompt("let us begin", uuid="u")
    library.index(logs, embed=False)
    (hit,) = library.search("caching", type="keyword")
    assert (hit.session_title, hit.content) == ("Caching plan", "let us begin")


def test_a_mid_turn_prompt_is_stored_once(library, logs, log):
    log.prompt("start")
    log.record({"type": "queue-operation", "operation": "enqueue", "content": "also the docs"})
    log.record({"type": "queue-operation", "operation": "remove", "reason": "absorbed_mid_turn"})
    library.index(logs, embed=False)
    assert found(library, "docs", kind="prompt") == ["also the docs"]
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": "also the docs"}
    log.record({"type": "attachment", "attachment": attachment})
    assert library.index(embed=False).messages == 0


def test_real_logs_are_read_with_only_their_comment_lines_skipped(library):
    report = library.index(real_logs("claude-code"), embed=False)
    assert [problem.line for problem in report.problems] == [1, 2, 1, 2]
    assert report.sessions == 82
    assert library.index(embed=False).messages == 0


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["/clear", "# Fix the cart\n## Context\nSee #12."], "Fix the cart · Context · See #12."),
        (["/review the cart", "go on"], "the cart"),
        (["/clear"], None),
    ],
)
def test_an_untitled_session_is_named_by_its_first_telling_prompt(library, log, prompts, title):
    for prompt in prompts:
        log.prompt(prompt)
    library.index(log.path, embed=False)
    assert [session.title for session in library.sessions().items] == [title]
