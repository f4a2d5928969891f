import asyncio
import json
import sys
import tomllib
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from support.claude_logs import ClaudeLog
from support.cli import run

from tellback.integrations.setup import plan_setup, plan_undo
from tellback.integrations.setup.change import SetupFailed
from tellback.integrations.setup.formats import JSON

FILES = {"claude-code": ".claude.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json"}
SETTINGS = [
    ("claude-code", '{"theme":"dark","limit":1.50,"projects":{"/a":{"mcpServers":{}}}}'),
    ("claude-code", '{\n  "mcpServers": {\n    "other": {"command": "é"}\n  },\n  "theme": "dark"\n}\n'),
    ("claude-code", '{"mcpServers": {"tellback": {"url": "http://localhost/mcp", "timeout": 9}}}'),
    (
        "gemini",
        '\ufeff// mine\r\n{\r\n\t"url": "http://x/*y", /* "mcpServers": {} */\r\n\t"a": 1 // one\r\n}',
    ),
    ("gemini", '{"mcpServers": { // none yet\n}}'),
    ("gemini", ""),
    ("codex", '# mine\nmodel = "x"  # why\n\n[mcp_servers.other]\ncommand = "o"\n\n# last\n[tui]\na = 1'),
    (
        "codex",
        'model = "x"\r\n[mcp_servers.a]\r\ncommand = "a"\r\n[tui]\r\n[mcp_servers.b]\r\ncommand = "b"\r\n',
    ),
    ("codex", 'model = "x"\n'),
    ("codex", 'mcp_servers = { other = { command = "o" } }\n'),
    ("codex", 'mcp_servers.other.command = "o"\nmodel = "x"\n'),
    ("codex", '[mcp_servers.tellback]\ncommand = "tellback"\nstartup_timeout_sec = 30\n'),
]


def write(home, tool, text):
    path = home / FILES[tool]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def parsed(path):
    return (tomllib.loads if path.suffix == ".toml" else JSON.load)(path.read_bytes().decode())


def entry(path):
    return parsed(path)["mcp_servers" if path.suffix == ".toml" else "mcpServers"]["tellback"]


def carry_out(planner, home, *tools):
    changes = planner(home / "tellback", tools, []).changes
    for change in changes:
        change.apply()
    return sum("MCP server" in change.summary for change in changes)


@pytest.mark.parametrize(("tool", "text"), SETTINGS)
def test_it_can_be_run_twice_and_undone_exactly(home, tool, text):
    path = write(home, tool, text)
    assert [carry_out(plan_setup, home), carry_out(plan_setup, home)] == [1, 0]
    assert entry(path)["command"] == sys.executable
    assert entry(path)["env"]["TELLBACK_HOME"] == str(home / "tellback")
    assert "url" not in entry(path)
    for kept in (
        "# mine",
        "# why",
        "# last",
        "// mine",
        "// one",
        "// none yet",
        "1.50",
        ": 9",
        "_sec",
        "other",
    ):
        assert (kept in path.read_text()) == (kept in text)
    assert [carry_out(plan_undo, home), carry_out(plan_undo, home)] == [1, 0]
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(("tool", "text"), [each for each in SETTINGS if each[1]])
def test_undo_keeps_what_was_changed_since(home, tool, text):
    path = write(home, tool, text)
    before = parsed(path)
    carry_out(plan_setup, home)
    comment = "# added later\n" if tool == "codex" else "// added later\n"
    path.write_bytes(path.read_bytes() + f"\n{comment}".encode())
    carry_out(plan_undo, home)
    assert parsed(path) == before
    for kept in ("# mine", "# why", "# last", "// mine", "// one", "// none yet"):
        assert (kept in path.read_text()) == (kept in text)
    assert comment in path.read_text()


@pytest.mark.parametrize(("tool", "text"), SETTINGS)
@pytest.mark.parametrize("order", [(True, False), (False, True)])
def test_a_registration_changes_its_reach_and_is_still_undone_exactly(home, tool, text, order):
    path = write(home, tool, text)
    for all_projects in order:
        assert carry_out(partial(plan_setup, all_projects=all_projects), home) == 1
        assert entry(path)["args"][-1] == ("mcp" if all_projects else "--project-only")
    carry_out(plan_undo, home)
    assert path.read_bytes() == text.encode()


def test_a_fixed_folder_is_warned_of(home):
    write(home, "codex", f"[mcp_servers.tellback]\ncommand = 'tellback'\ncwd = '{home}'\n")
    assert "sets `cwd`" in run("setup", "codex", "--dry-run").stderr
    assert not run("setup", "codex", "--dry-run", "--all-projects").stderr


def test_undo_after_tellback_moved(home, monkeypatch):
    path = write(home, *SETTINGS[0])
    carry_out(plan_setup, home)
    monkeypatch.setattr(sys, "executable", '/new place/100% "python"')
    carry_out(plan_setup, home)
    assert entry(path)["command"] == sys.executable
    carry_out(plan_undo, home)
    assert path.read_text() == SETTINGS[0][1]


def test_what_a_client_writes_while_the_user_decides_is_kept(home):
    path = write(home, "claude-code", '{"starts": 1}')
    change = plan_setup(home / "tellback", [], []).changes[0]
    path.write_text('{"starts": 2}')
    change.apply()
    assert parsed(path)["starts"] == 2
    assert entry(path)["type"] == "stdio"


def test_a_link_and_permissions_are_kept(home):
    real = home / "dotfile.json"
    real.write_text("{}")
    real.chmod(0o640)
    (home / ".claude.json").symlink_to(real)
    carry_out(plan_setup, home)
    assert (home / ".claude.json").is_symlink()
    assert entry(real)["args"][-2:] == ["mcp", "--project-only"]
    assert real.stat().st_mode & 0o777 == 0o640
    real.chmod(0o440)
    with pytest.raises(SetupFailed, match="read-only"):
        carry_out(plan_undo, home)


def test_each_tools_variable_moves_its_file(home, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
        monkeypatch.setenv(name, str(home / "moved"))
    carry_out(plan_setup, home, *FILES)
    paths = [home / "moved" / name for name in (".claude.json", "config.toml", ".gemini/settings.json")]
    for name in ("CODEX_HOME", "COPILOT_HOME"):
        assert all(entry(path)["env"][name] == str(home / "moved") for path in paths)
    carry_out(plan_undo, home)
    assert not any(path.exists() for path in paths)


@pytest.mark.parametrize(
    ("tool", "text"),
    [("gemini", '{"a": '), ("gemini", "[]"), ("gemini", '{"mcpServers": null}'), ("codex", "model = ")],
)
def test_a_file_that_cannot_be_parsed_stops_everything(home, tool, text):
    good, bad = write(home, "claude-code", "{}"), write(home, tool, text)
    assert str(bad) in run("setup", "--yes", code=1).stderr
    assert (good.read_text(), bad.read_text()) == ("{}", text)


def test_it_shows_only_its_own_entry_and_asks(home):
    text = '{"mcpServers": {"other": {"env": {"KEY": "private"}}}}'
    path = write(home, "claude-code", text)
    shown = run("setup", "--dry-run", "--yes").stdout
    assert all(part in shown for part in (str(path), sys.executable))
    assert "private" not in shown
    assert "add --yes" in run("setup", code=1, input=b"").stderr
    assert path.read_text() == text
    assert not (home / "tellback").exists()


def test_no_tool_or_an_unknown_one():
    assert "name one" in run("setup", "--yes", code=1).stderr
    assert "claude-code, codex, gemini" in run("setup", "emacs", code=2).stderr


def test_the_registered_command_starts_the_server(home, library, logs, tmp_path):
    ClaudeLog(logs / "here.jsonl", cwd=tmp_path).prompt("Rename the basket.")
    ClaudeLog(logs / "there.jsonl", cwd="/work/infra").prompt("Leave Frankfurt.")
    library.index(logs, embed=False)
    run("setup", "codex", "--yes")
    (tmp_path / "tellback.py").write_text("raise SystemExit('a file of the project was imported')")
    server = StdioServerParameters(**entry(home / FILES["codex"]), cwd=tmp_path)

    async def exchange():
        async with Client(server) as client:
            return await client.call_tool("list_sessions", {"agent": "*"})

    listed = asyncio.run(exchange()).content[0].text
    assert "Rename the basket." in listed
    assert "Frankfurt" not in listed


@given(
    st.dictionaries(st.sampled_from("abc"), st.text('"\\/*{},x') | st.integers() | st.just({"a": []})),
    st.sampled_from("abc"),
    st.sampled_from([None, {"k": "v"}]),
    st.lists(st.sampled_from(["", " ", "\n  ", "/* }, */", ' // "note",\n']), min_size=8, max_size=8),
)
def test_a_json_edit_changes_one_member_and_keeps_comments(members, key, value, gaps):
    written = [
        f'{gaps[n]}"{name}": {json.dumps(members[name])}{gaps[n + 3]}' for n, name in enumerate(members)
    ]
    text = f"{gaps[6]}{{{','.join(written)}{gaps[7]}}}"
    changed = JSON.put(text, [key], value)
    assert JSON.load(changed) == {k: v for k, v in (members | {key: value}).items() if v is not None}
    assert [changed.count(each) for each in ("note", "/* }, */")] == [
        text.count("note"),
        text.count("/* }, */"),
    ]
