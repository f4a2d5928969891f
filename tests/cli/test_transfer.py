import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.claude_logs import ClaudeLog
from support.cli import COMMAND, ask, run
from support.secrets import fake_key
from support.stored import found

from tellback import Library


def test_export_import_and_restore(indexed, tmp_path):
    indexed.prompt(f"Use {fake_key()}")
    dry = run("export", "shop", "--dry-run", cwd=tmp_path).stdout
    assert "1 secret" in dry
    assert not (tmp_path / "shop.tar.gz").exists()
    assert "tellback import shop.tar.gz" in run("export", "shop", cwd=tmp_path).stdout

    other = {"cwd": tmp_path, "env": {"HOME": str(tmp_path / "b"), "TELLBACK_HOME": str(tmp_path / "b/t")}}
    imported = run("import", "shop.tar.gz", "--as", "theirs", **other).stdout
    assert "--project theirs" in imported
    assert imported.endswith(f"tellback restore {indexed.session_id}\n")
    restored = run("restore", indexed.session_id[:8], **other)
    assert restored.stdout.endswith(f"claude --resume {indexed.session_id}\n")
    assert "not exact" in restored.stderr


def test_a_raw_export_warns(indexed):
    done = run("export", "shop", "--raw", "--dry-run", "--json")
    assert json.loads(done.stdout)["raw"]
    assert "every secret" in done.stderr


def test_forget_needs_consent_and_catches_up_first(indexed, library):
    indexed.prompt("The code word is marzipan")
    refused = run("forget", "--text", "-", input=b"marzipan\n", code=1)
    assert "will remove 1 occurrence" in refused.stderr
    assert "--yes" in refused.stderr
    assert found(library, "marzipan")
    done = run("forget", "--text", "-", "--yes", input=b"marzipan\n")
    assert "own log still has it" in done.stdout
    assert "marzipan" not in done.stdout + done.stderr
    assert not found(library, "marzipan")
    run("forget", code=2)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
@pytest.mark.parametrize(("answer", "agents"), [(b"n\n", 1), (b"y\n", 0)])
def test_forget_asks_on_a_terminal(indexed, library, answer, agents):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    subprocess.run([*COMMAND, "forget", "--agent", "shop"], stdin=terminal, capture_output=True, timeout=60)
    os.close(terminal)
    os.close(keyboard)
    assert len(library.agents()) == agents


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_forget_removes_no_more_than_it_asked_about(indexed, library, tmp_path):
    ClaudeLog(tmp_path / "till.jsonl", cwd="/work/till").prompt("Count the coins")
    library.index(tmp_path / "till.jsonl", embed=False)
    keyboard, terminal = os.openpty()
    command = [*COMMAND, "forget", "--project", "till"]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, text=True) as asking:
        try:
            assert any("1 session from till" in line for line in asking.stderr)
            library.merge("shop", "till")
        finally:
            os.write(keyboard, b"y\n")
        assert "Nothing was removed" in asking.stderr.read()
    os.close(terminal)
    os.close(keyboard)
    assert [agent.sessions for agent in library.agents()] == [2]


def test_a_rebuild_does_not_call_old_sessions_new(indexed):
    printed = run("index", "--rebuild", "--no-embed").stdout
    assert "Rebuilt the index from the kept copies: 6 messages in 1 session." in printed


def test_doctor_fails_only_for_a_fault(indexed, library):
    assert "No faults in 1 project" in run("doctor").stdout
    database = Path(library.agents()[0].db_path)
    library.close()
    database.write_bytes(b"garbage" * 1000)
    assert "tellback doctor --fix" in run("doctor", code=1).stdout
    assert "agent.db.damaged-1" in ask("doctor", "--fix")["fixed"][0]


def test_a_repeated_option_is_refused_rather_than_half_obeyed(indexed, library):
    done = run("forget", "--text", "Redis", "--text=Postgres", "--yes", code=2)
    assert "--text can be given only once" in done.stderr
    assert found(library, "Postgres")
    assert ask("search", "--", "--limit", "--limit")["query"] == "--limit --limit"


def test_a_text_to_redact_that_is_nowhere_is_named(indexed):
    redactions = ("--redact", "Rediss", "--redact", "drop redis", "--redact", "redis")
    (notice,) = ask("export", "shop", "--dry-run", *redactions)["notices"]
    assert notice.startswith("'Rediss' was found nowhere")


def test_an_export_goes_into_a_folder_and_is_not_for_index(indexed, tmp_path):
    assert "standard output" in run("export", "shop", "-o", "-", code=2).stderr
    assert ask("export", "shop", "-o", tmp_path)["file"] == str(tmp_path / "shop.tar.gz")
    assert "`tellback import`" in run("index", tmp_path / "shop.tar.gz", code=1).stderr


def test_an_import_can_be_tied_to_a_folder_later(indexed, tmp_path):
    run("export", "shop", "-o", tmp_path)
    other = {"cwd": tmp_path, "env": {"TELLBACK_HOME": str(tmp_path / "other")}}
    assert (
        "tellback import shop.tar.gz --as shop --workdir DIR" in run("import", "shop.tar.gz", **other).stdout
    )
    (clone := tmp_path / "clone").mkdir()
    with Library(tmp_path / "other") as library:
        library.add_memory("Hours", "We close at four.", project=clone)
    told = run("import", "shop.tar.gz", "--as", "shop", "--workdir", clone, **other).stderr
    assert f"New sessions in {clone} join shop. Those so far stay in clone." in told


def test_restore_says_when_the_original_is_still_there(log, library, tmp_path):
    original = log.path.rename(log.path.with_name(f"{log.session_id}.jsonl"))
    library.index(original, embed=False)
    report = ask("restore", log.session_id, cwd=tmp_path)
    assert report["notices"] == [f"The session has two logs now, as one is still at {original}."]
    original.unlink()
    Path(report["files"][0]).unlink()
    assert ask("restore", log.session_id, cwd=tmp_path)["notices"] == []


def test_an_agent_is_renamed_or_dropped_through_its_folder(indexed, library):
    agents = library.home / "agents"
    library.close()
    (agents / "shop").rename(agents / "store")
    indexed.prompt("One more thing.")
    assert ask("index", "--no-embed")["agents"] == ["store"]
    shutil.rmtree(agents / "store")
    assert ask("index", "--no-embed")["messages"] == 7


def test_a_preview_lists_what_would_go_and_stay_in(indexed, tmp_path):
    indexed.prompt(f"Ask\nnina@acme.example and bob@acme.example for {fake_key()}")
    indexed.tool("Bash", {"command": "curl https://db1.acme.example/health"}, "See /home/node/notes")
    printed = run("export", "shop", "--preview", "--redact", "bob@acme.example", cwd=tmp_path).stdout
    for words in ("Nothing was written", "1 kept log", "1 secret (1 ", "nina@acme.example (1)", "/home/node"):
        assert words in printed
    assert "bob@" not in printed
    assert not (tmp_path / "shop.tar.gz").exists()

    report = ask("export", "shop", "--preview")
    preview = report["preview"]
    assert preview["emails"] == {"nina@acme.example": 1, "bob@acme.example": 1}
    assert preview["hosts"] == {"db1.acme.example": 1}
    assert sum(preview["messages"].values()) == report["messages"]
    assert preview["sessions"] == len(preview["titles"]) == 1
    assert preview["first"] < preview["last"]
    assert ask("export", "shop", "--preview", "--raw")["preview"]["emails"] == preview["emails"]
    assert ask("export", "shop", "--preview", "--until", "2001-01-01")["preview"]["emails"] == {}
