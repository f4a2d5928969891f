import json
import shutil
import threading
from pathlib import Path
from urllib.parse import quote

import pytest
from support.claude_logs import ClaudeLog
from support.codex_logs import CodexLog
from support.keeping import all_bytes, fork, identities, long_output, unpack, unzstd, write_lines
from support.needs import real_logs
from support.secrets import fake_key, fill
from support.stored import contents, found, kept_copies, query

from tellback import Library


@pytest.fixture
def other(tmp_path):
    with Library(tmp_path / "receiver") as opened:
        yield opened


@pytest.fixture
def export(library, logs, tmp_path):
    """Indexes, exports and unpacks into the receiver's library. Returns the report and every byte."""

    def run(**options):
        library.index([logs], agent="shop", embed=False)
        report = library.export("shop", tmp_path / "shop.tar.gz", **options)
        return report, all_bytes(unpack(report.file, tmp_path / "receiver" / "agents"))

    return run


@pytest.mark.parametrize(
    "tool", ["claude-code", "codex", "gemini", "cursor", "copilot", "opencode", "chatgpt", "claude-ai"]
)
def test_real_logs_keep_their_ids(library, other, tmp_path, tool):
    source = real_logs(tool)
    files = sorted(
        (path for path in source.rglob("*") if path.is_file()), key=lambda p: (p.stat().st_size, p)
    )
    first = library.index(
        files[len(files) // 3 :][:5] if tool in ("claude-code", "codex") else source, agent="all", embed=False
    )
    (library.home / "config.json").write_text('{"embedding": {"model": "no-model"}}')  # ids need no vectors
    file = library.export("all", tmp_path / "all.tar.gz", redact=["the"]).file
    assert other.import_agent(file).messages
    assert identities(other) == identities(library)
    # Some of the published logs have lost their times, and every reading says so.
    again = other.index(rebuild=True, embed=False)
    assert [problem for problem in again.problems if problem not in first.problems] == []
    assert identities(other) == identities(library)


@pytest.mark.parametrize("options", [{"redact": ["zorblax"]}, {"exclude_sessions": ["one"], "raw": True}])
def test_ids_that_follow_from_changed_text_survive_a_rebuild(export, other, logs, options):
    said = [("one", "call Zorblax"), ("two", "buy milk")]
    usage = {"input_tokens": 3}
    write_lines(
        logs / "a.jsonl", *({"session": s, "role": "ai", "content": t, "usage": usage} for s, t in said)
    )
    export(**options)
    before = identities(other)
    other.index(rebuild=True, embed=False)
    assert identities(other) == before


@pytest.mark.parametrize("user", ["/Users/zoë quill", "/home/quill", "C:\\Users\\quill"])
def test_no_spelling_of_the_home_goes_along(export, logs, user):
    project = user + ("\\" if "\\" in user else "/") + "shop"
    slug = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in project)
    log = ClaudeLog(logs / slug / "a.jsonl", cwd=project)
    spellings = [user, json.dumps(user), quote(user), quote(user, safe=""), user.replace("/", "\\/")]
    spellings += [user.replace("\\", "/"), user.replace(" ", "\\ "), slug, f"/tmp/-tmp-claude-{slug}"]
    spellings += [user.removeprefix("/")]
    for spelling in spellings:
        log.prompt(f"look in {spelling} please")
    log.tool("Edit", {"file_path": f"{project}/a.py", "old_string": "a", "new_string": "b"}, extra={user: 1})
    report, data = export()
    assert b"quill" not in data
    assert b"[[projectdir]]" in data
    assert report.paths_replaced > len(spellings)


@pytest.mark.parametrize(
    ("cwd", "said"),
    [
        ("/mnt/c/Users/quill/shop", "/mnt/c/Users/quill"),
        ("/mnt/c/Users/quill/shop", "C:\\Users\\quill"),
        ("/var/home/quill/shop", "/home/quill"),
        ("/Volumes/Data/Users/quill/shop", "/Volumes/Data/Users/quill"),
        ("\\\\wsl$\\Ubuntu\\home\\quill\\shop", "/home/quill"),
        ("\\\\?\\C:\\Users\\quill\\shop", "C:\\Users\\quill"),
        ("c:\\users\\quill\\shop", "C:\\Users\\Quill"),
        ("/root/shop", "/root"),
    ],
)
def test_the_working_directory_tells_whose_home_it_is(export, other, logs, cwd, said):
    ClaudeLog(logs / "a" / "a.jsonl", cwd=cwd).prompt(f"read {said}/notes")
    report, data = export()
    assert (contents(other), report.notices) == (["read [[homedir]]/notes"], [])
    assert b"quill" not in data


def test_a_home_that_no_session_began_in_is_replaced_too(export, other, log):
    kept = "not src/home/cart/c, https://a.example/home/d/e, /home/page.tsx or /home/runner/work"
    homes = (
        "HOME=/Users/quill\n/home/quill/a C:\\Users\\quill\\b file://%2Fhome%2Fquill%2Fc p/-Users-quill-shop"
        " projects/Users-quill-blog"
    )
    log.prompt(f"{homes}, {kept}")
    assert b"quill" not in export()[1]
    replaced = "HOME=[[homedir]]\n[[homedir]]/a [[homedir]]\\b file://[[homedir]]%2Fc p/[[homeslug]]-shop"
    replaced += " projects/[[homeslug]]-blog"
    assert contents(other) == [f"{replaced}, {kept}"]


def test_secrets_stay_behind_and_settings_go(export, library, other, log, logs, home):
    key, password = fake_key(), fill("{20}")
    log.prompt(f"use {key} in {home}/notes")
    log.tool("Bash", {"command": "cat .env"}, f"DB_PASSWORD={password}\n")
    log.tool("Web", {"body": json.dumps({"inner": json.dumps({"password": password})})})
    long_output(log, f"start {key}")
    log.record({"type": "custom-title", "customTitle": f"About {key}"}, uuid=None)
    library.index([logs], agent="shop", embed=False)
    folder = Path(library.agents()[0].path)
    (folder / ".env").write_text(f"KEY={key}")
    own = {
        "terminal": {"theme": "dark", "hotkey": "F2"},
        "self": 1,
        "llm": {"api_key": password},
        "note": key,
    }
    (folder / "config.json").write_text(json.dumps(own))
    report, data = export()
    for secret in (key, password, str(home)):
        assert secret.lower().encode() not in data
    assert sorted(report.left_out) == [".env", "config.json: llm.api_key"]
    assert report.secrets_masked == 6
    assert json.loads((other.home / "agents/shop/config.json").read_text())["terminal"] == own["terminal"]
    assert all(json.loads(line) for line in unzstd(kept_copies(other)[0]).splitlines())
    assert query(other, "SELECT is_exact FROM logs") == [(0,)]
    assert library.import_agent(report.file, name="again").messages


def test_secrets_masked_when_they_were_recorded_are_counted(export, library, log, logs):
    log.prompt(f"use {fake_key()}")
    library.index([logs], agent="shop", embed=False)
    library.add_memory("Keys", f"use {fake_key()}", group_id="shop")
    assert export()[0].secrets_masked == 2


@pytest.mark.parametrize("choice", ["since", "until", "exclude_sessions", "redact"])
def test_what_the_sender_leaves_out_is_in_no_byte(export, library, other, logs, choice):
    early, late = "2026-01-15T10:00:00Z", "2026-03-01T10:00:00Z"
    log = ClaudeLog(logs / "a" / "a.jsonl", start=late if choice == "until" else early)
    log.prompt("call Zorblax")
    long_output(log, '{"zorblax": "start"}')
    log.tool("Web", {"zorblax": {"id": "Zorblax"}})
    parent = CodexLog(logs, start=late if choice == "until" else early)
    parent.prompt("the client is Zorblax")
    parent.reply("Zorblax it is")
    library.index([logs], agent="shop", embed=False)
    if choice == "until":
        ClaudeLog(logs / "a" / "b.jsonl", start=early).prompt("badgers dig setts")
    else:
        fork(log).prompt("badgers dig setts")
        child = CodexLog(logs, start=late, forked_from_id=parent.session_id)
        child.replay(parent)
        child.prompt("herons wade")
    library.index(embed=False)
    before = identities(library), [path.read_bytes() for path in kept_copies(library)]
    values = {"exclude_sessions": [log.session_id, parent.session_id], "redact": ["zorblax"]}
    _, data = export(**{choice: values.get(choice, "2026-02-01")})
    assert b"zorblax" not in data
    assert (identities(library), [path.read_bytes() for path in kept_copies(library)]) == before
    sent = identities(other)
    other.index(rebuild=True, embed=False)
    assert identities(other) == sent
    assert found(other, "badgers")


def test_a_raw_export_is_exact(export, library, log, logs, tmp_path):
    log.prompt(f"use {fake_key()}")
    with log.path.open("ab") as file:
        file.write(b"not json \xff\r\n\n")
    long_output(log, f"start {fake_key()}")
    report, _ = export(raw=True)
    with Library(tmp_path / "laptop") as laptop:
        laptop.import_agent(report.file)
        (copy,) = kept_copies(laptop)
        assert unzstd(copy) == log.path.read_bytes()
        assert [unzstd(path) for path in copy.parent.glob("*.files/*")] == [f"start {fake_key()}".encode()]
        assert query(laptop, "SELECT is_exact FROM logs") == [(1,)]


def test_a_dry_run_writes_nothing(library, log, logs, tmp_path):
    log.prompt("otters")
    library.index([logs], embed=False)
    report = library.export("shop", tmp_path / "a.tar.gz", dry_run=True)
    assert (report.messages, report.file, (tmp_path / "a.tar.gz").exists()) == (1, None, False)


def test_an_export_is_consistent_while_the_agent_is_written(export, other, log):
    log.prompt("first")
    stop = threading.Event()

    def write():
        with Library() as writer:
            for number in range(100):
                log.prompt(f"turn {number % 3}")
                writer.index([log.path.parents[1]], agent="shop", embed=False)
                if stop.wait(0.01):
                    break

    thread = threading.Thread(target=write)
    thread.start()
    try:
        report, _ = export()
    finally:
        stop.set()
        thread.join()
    assert len(contents(other)) == report.messages == unzstd(kept_copies(other)[0]).count(b"\n")


def test_unpacked_among_claude_codes_projects_it_works(export, log, home, tmp_path):
    log.prompt("otters sleep in holts")
    unpack(export()[0].file, home / ".claude" / "projects")
    with Library(tmp_path / "fresh") as fresh:
        assert fresh.index().passages_embedded == 0
        assert found(fresh, "where animals rest", type="semantic") == ["otters sleep in holts"]


def test_the_bundled_model_serves_an_offline_machine(library, other, log, logs, tmp_path, monkeypatch):
    log.prompt("otters sleep in holts, see /work/shop/otters.md")
    log.prompt("the invoice is overdue")
    library.index([logs], embed=False)
    file = library.export("shop", tmp_path / "a.tar.gz", with_model=True).file
    before = [hit.id for hit in library.search("where animals rest", type="semantic")]
    shutil.rmtree(logs)
    for name in ("HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    other.import_agent(file)
    results = other.search("where animals rest", type="semantic")
    assert ([hit.id for hit in results], results.semantic_coverage) == (before, 1)
    assert not any("keyword" in notice for notice in results.notices)
    assert other.index().passages_embedded == 0


@pytest.mark.parametrize(("choice", "left_out"), [("since", b"zorblax"), ("until", b"herons")])
def test_a_line_from_both_sides_of_a_date_loses_nothing_in_a_rebuild(export, other, logs, choice, left_out):
    call = {"id": "c", "name": "look", "args": {}, "timestamp": "2026-03-01T10:00:00Z", "result": "herons"}
    write_lines(
        logs / "chats" / "session-1.jsonl",
        {"sessionId": "one", "projectHash": "ab"},
        {"type": "gemini", "timestamp": "2026-01-15T10:00:00Z", "content": "zorblax", "toolCalls": [call]},
    )
    _, data = export(**{choice: "2026-02-01"})
    assert left_out not in data
    sent = contents(other)
    assert sent
    assert other.index(rebuild=True, embed=False).problems == []
    assert contents(other) == sent


def test_opencode_usage_within_the_dates_survives_a_rebuild(export, other, logs):
    storage, when = logs / "storage", {"created": 1772359200000}
    write_lines(storage / "session" / "p" / "s.json", {"id": "s", "projectID": "p", "directory": "/shop"})
    reply = {"id": "m", "role": "assistant", "time": when, "tokens": {"input": 3, "output": 4}}
    write_lines(storage / "message" / "s" / "m.json", reply)
    write_lines(storage / "part" / "m" / "1.json", {"id": "1", "type": "text", "text": "otters"})
    export(since="2026-02-01")
    other.index(rebuild=True, embed=False)
    assert other.stats().totals.tokens_output == 4


def test_the_folder_of_a_call_and_the_branch_survive_a_rebuild(export, other, logs):
    when = "2026-01-15T10:00:00Z"
    log = CodexLog(logs, start=when, cwd="/srv/shop", git={"branch": "sturdy-holts"})
    arguments = json.dumps({"cmd": "ls", "workdir": "/srv/shop/src"})
    call = {"type": "function_call", "name": "exec_command", "call_id": "c", "arguments": arguments}
    output = {"type": "function_call_output", "call_id": "c", "output": "sturdy-holts"}
    write_lines(
        log.path,
        {"timestamp": when, "type": "response_item", "payload": call},
        {"timestamp": "2026-03-01T10:00:00Z", "type": "response_item", "payload": output},
    )
    export(until="2026-02-01")
    other.index(rebuild=True, embed=False)
    assert query(other, "SELECT cwd FROM messages") == [("[[projectdir]]/src",)]
    assert query(other, "SELECT branch FROM conversation_sessions") == [("sturdy-holts",)]


def test_colour_codes_hide_nothing_from_an_export(export, log):
    marked = "\x1b[01;31m\x1b[K{}\x1b[m\x1b[K".format  # as `grep --color` marks a match
    password = fake_key()[-16:]
    log.tool("Bash", {"command": "grep a"}, f"{marked('DB_PASSWORD')}={password}")
    log.tool("Bash", {"command": "grep b"}, f"{marked('Mr Zor')}blax")
    report, data = export(redact=["mr zorblax"])
    assert password.lower().encode() not in data
    assert b"blax" not in data
    assert report.messages == 4
