import json
import re
from datetime import timedelta
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog
from support.codex_logs import CodexLog
from support.stored import contents, kept_copies

from tellback import Library, TellbackError


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / 'my "shop".v2'
    folder.mkdir()
    return folder


@pytest.fixture
def hand_over(library, tmp_path, monkeypatch):
    """Exports the only agent, and returns the library of another home that has imported it."""
    with Library(tmp_path / "other" / "tellback") as theirs:

        def hand_over(**choices):
            library.export(library.agents()[0].id, tmp_path / "out.tar.gz", **choices)
            monkeypatch.setenv("HOME", str(tmp_path / "other"))
            theirs.import_agent(tmp_path / "out.tar.gz")
            return theirs

        yield hand_over


def slug(folder):
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def test_an_exact_session_comes_back_with_its_subagents_and_side_files(library, logs, project, home):
    folder = logs / "-work-shop"
    log = ClaudeLog(folder / "s-1234.jsonl", "s-1234")
    saved = folder / "s-1234" / "tool-results" / "big.txt"
    saved.parent.mkdir(parents=True)
    saved.write_text("every row")
    log.prompt("Keep [[homedir]] as it is")
    preview = f"<persisted-output>\nOutput too large (1MB). Full output saved to: {saved}\n\nPreview"
    log.tool("Bash", {"command": "ls"}, preview)
    helper = ClaudeLog(folder / "s-1234" / "subagents" / "agent-a1.jsonl", "s-1234")
    helper.prompt("Look around", isSidechain=True, agentId="a1")
    library.index(logs, embed=False)

    report = library.restore("s-1234", cwd=project)

    target = home / ".claude" / "projects" / slug(project)
    for path in (log.path, helper.path, saved):
        assert (target / path.relative_to(folder)).read_bytes() == path.read_bytes()
    assert (report.exact, report.command) == (True, ["claude", "--resume", "s-1234"])
    Path(report.files[0]).write_text("mine")
    with pytest.raises(TellbackError, match="exists already"):
        library.restore("s-1234", cwd=project)
    assert Path(report.files[0]).read_text() == "mine"


def test_the_fullest_version_is_taken(library, log, logs, project, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    for text in ("one", "two", "three"):
        log.prompt(text)
    full = log.path.read_bytes()
    library.index(logs, embed=False)
    log.path.unlink()
    log.prompt("four")
    library.index(logs, embed=False)
    report = library.restore(log.session_id, cwd=project)
    assert Path(report.files[0]).read_bytes() == full
    assert Path(report.files[0]).is_relative_to(tmp_path / "config" / "projects")
    assert "1 more" in report.notices[0]


@pytest.mark.parametrize("tool", ["claude-code", "codex"])
def test_a_handed_over_session_goes_on_in_the_same_agent(library, logs, project, hand_over, tool):
    log = CodexLog(logs, turn_ids=False) if tool == "codex" else ClaudeLog(logs / "-work-shop" / "a.jsonl")
    log.prompt("Ask Zebulon about /work/shop/cart.py")
    if tool == "claude-code":
        log.record({"type": "queue-operation", "operation": "enqueue", "content": "and /work/shop/b.py"})
        log.record({"type": "queue-operation", "operation": "remove"})
    log.reply("Zebulon says it is fine.")
    library.index(logs, embed=False)
    theirs = hand_over(redact=["Zebulon"])
    before = contents(theirs)

    report = theirs.restore(log.session_id, cwd=project)

    path = Path(report.files[0])
    if tool == "codex":
        assert path == Path.home() / ".codex/sessions/2026/01/15" / log.path.name
    first = json.loads(path.read_text().splitlines()[0])
    assert first.get("payload", first)["cwd"] == str(project)
    assert "[[" not in path.read_text()
    assert not report.exact
    assert "not exact" in report.notices[0]
    log.path, log.cwd = path, str(project)
    log.prompt("Now the checkout")
    assert theirs.refresh(60)
    assert contents(theirs) == [*before, "Now the checkout"]
    theirs.index(embed=False, rebuild=True)
    assert contents(theirs) == [*before, "Now the checkout"]
    assert len(theirs.agents()) == 1
    assert theirs.doctor().ok


def test_lines_that_an_export_left_out_are_dropped(library, log, logs, project, hand_over):
    log.prompt("early", timestamp="2025-01-01T10:00:00Z")
    log.prompt("late")
    library.index(logs, embed=False)
    report = hand_over(since="2026-01-01").restore(log.session_id, cwd=project)
    lines = Path(report.files[0]).read_text().splitlines()
    assert [json.loads(line)["message"]["content"] for line in lines] == ["late"]


@pytest.mark.parametrize("session_id", ["../../outside", "--dangerous"])
def test_an_id_that_is_no_plain_name_is_refused(library, logs, project, home, session_id):
    ClaudeLog(logs / "-work-shop" / "a.jsonl", session_id).prompt("hello")
    library.index(logs, embed=False)
    with pytest.raises(TellbackError, match="cannot be a file's name"):
        library.restore(session_id, cwd=project)
    assert not (home / ".claude").exists()


def test_a_session_without_a_copy_is_refused(library, log, logs, project):
    log.prompt("hello")
    library.index(logs, embed=False)
    kept_copies(library)[0].unlink()
    with pytest.raises(TellbackError, match="No kept copy"):
        library.restore(log.session_id, cwd=project)


def fork_of(parent, logs, **options):
    """As current Codex writes it: records are numbered on from the parent's, which are not repeated."""
    number_records(parent)
    last = json.loads(parent.path.read_bytes().splitlines()[-1])["ordinal"]
    base = {"thread_id": parent.session_id, "end_ordinal_exclusive": last + 1}
    base["end_byte_offset"] = parent.path.stat().st_size
    start = (parent.clock + timedelta(hours=1)).isoformat()
    return CodexLog(logs, start=start, forked_from_id=parent.session_id, history_base=base, **options)


def number_records(log):
    records = [json.loads(line) for line in log.path.read_text().splitlines()]
    first = records[0]["payload"].get("history_base", {}).get("end_ordinal_exclusive", 0)
    log.path.write_text("".join(f"{json.dumps(r | {'ordinal': n})}\n" for n, r in enumerate(records, first)))


def inherited(log):
    """The prompts that Codex would find by following the offsets."""
    base = json.loads(log.read_bytes().splitlines()[0])["payload"].get("history_base")
    if base is None:
        return []
    (parent,) = (Path.home() / ".codex").rglob(f"*{base['thread_id']}.jsonl")
    data = parent.read_bytes()[: base["end_byte_offset"]]
    records = [json.loads(line) for line in data.splitlines()]
    assert (len(data), records[-1]["ordinal"] + 1) == (base["end_byte_offset"], base["end_ordinal_exclusive"])
    return inherited(parent) + [r["payload"]["message"] for r in records if "message" in r["payload"]]


@pytest.fixture
def family(logs):
    """Three generations of Codex sessions. The first has gone on since it was forked."""
    first = CodexLog(logs)
    first.prompt("one")
    second = fork_of(first, logs)
    second.prompt("two")
    third = fork_of(second, logs)
    third.prompt("three")
    first.prompt("later")
    for log in (first, third):
        number_records(log)
    return first, second, third


@pytest.mark.parametrize("is_handed_over", [False, True])
def test_a_codex_fork_comes_with_its_ancestors(library, logs, project, hand_over, family, is_handed_over):
    library.index(logs, embed=False)
    library = hand_over() if is_handed_over else library
    before = contents(library)
    report = library.restore(family[2].session_id, cwd=project)
    assert [Path(file).name for file in report.files] == [log.path.name for log in reversed(family)]
    assert inherited(Path(report.files[0])) == ["one", "two"]
    assert report.exact != is_handed_over
    library.index(embed=False)
    assert contents(library) == before


def test_an_ancestor_that_is_there_already_is_left_alone(library, logs, project, hand_over, family):
    library.index(logs, embed=False)
    theirs = hand_over()
    theirs.restore(family[1].session_id, cwd=project)
    (fork,) = theirs.restore(family[2].session_id, cwd=project).files
    assert inherited(Path(fork)) == ["one", "two"]


def test_a_codex_fork_finds_its_parent_in_another_project(library, logs, project, family):
    fork = fork_of(family[2], logs, cwd="/work/other")
    fork.prompt("four")
    library.index(logs, embed=False)
    assert inherited(Path(library.restore(fork.session_id, cwd=project).files[0])) == ["one", "two", "three"]


def test_a_missing_ancestor_is_named(library, logs, project, family):
    family[0].path.unlink()
    library.index(logs, embed=False)
    notice = library.restore(family[2].session_id, cwd=project).notices[0]
    assert f"cannot resume this without the session {family[0].session_id}" in notice
