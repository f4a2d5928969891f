import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.claude_logs import ClaudeLog
from support.cli import ask, on_terminal, run

from tellback.core.records import KINDS
from tellback.core.results import Message, Session, Transcript
from tellback.ui import display

CONTROLS = "\x1b]0;title\x07\x1b[2J\x9b2J\x08\r\u202e\u2066"
MARKUP = "[bold]x[/bold] [/oops] :smile:"


def controls_in(text):
    controls = {c for c in text if unicodedata.category(c) in ("Cc", "Cs") or c in CONTROLS[-2:]}
    return controls - {"\n", "\t"}


def message(kind, content, role="user"):
    return Message(
        id="1", uuid=None, agent="shop", session_id="s", timestamp=None, role=role, kind=kind, content=content
    )


def transcript(*messages):
    unknown = dict.fromkeys(["title", "cwd", "branch", "created_at", "last_activity"])
    session = Session(session_id="s", agent="shop", tool="claude-code", messages=len(messages), **unknown)
    return Transcript(session=session, messages=list(messages))


@pytest.fixture
def messy(tmp_path, library):
    log = ClaudeLog(tmp_path / f"log{CONTROLS}.jsonl", cwd=f"/work/shop{CONTROLS}")
    log.prompt(f"needle {MARKUP} {CONTROLS} café 会话", gitBranch=CONTROLS)
    log.tool(f"Tool{CONTROLS}", {"text": "needle"}, f"needle {CONTROLS}")
    library.index([log.path], embed=False)
    return log


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_no_command_prints_a_control_character(messy, form):
    with messy.path.open("a") as file:
        file.write("{not json}\n")
    for arguments in (
        ["index", "--no-embed"],
        ["search", "needle"],
        ["search", "needle", "--budget", 500],
        ["show", messy.session_id],
        ["agents"],
    ):
        done = run(*arguments, *form)
        assert done.stdout
        assert not controls_in(done.stdout + done.stderr), arguments


def test_a_terminal_gets_markup_as_text_and_no_controls(messy):
    for arguments in (["search", "needle"], ["show", messy.session_id]):
        screen = on_terminal(*arguments)
        assert MARKUP in screen
        assert not controls_in(screen)
    error = on_terminal("search", "needle", "--agent", f"{MARKUP}{CONTROLS}", code=1, columns=200)
    assert "[bold]x[/bold]" in error
    assert not controls_in(error)


def test_output_survives_an_ascii_locale(indexed):
    indexed.prompt("café 会话")
    ascii_only = {"PYTHONIOENCODING": "ascii", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "caf? ??" in run("show", indexed.session_id, env=ascii_only).stdout
    assert "café 会话" in ask("search", "会话", env=ascii_only)["results"][0]["content"]


def test_colour_codes_are_dropped_and_other_controls_spelled_out():
    assert display.safe("\x1b[31mFAIL\x1b[0m\r\n\ta\x07\u202e") == "FAIL\n\ta\\x07\\u202e"


@given(st.text(st.characters() | st.sampled_from(CONTROLS + "\ud83d")), st.booleans())
def test_json_is_safe_and_loses_nothing(text, ascii_only):
    written = display.safe_json({"text": text}, ascii_only=ascii_only)
    assert not controls_in(written)
    assert json.loads(written) == json.loads(json.dumps({"text": text}))


def test_only_a_prompt_is_labelled_as_the_person():
    assert [kind for kind in KINDS if "User" in display.speaker(message(kind, ""))] == ["prompt"]


PIECES = ["```", "````", "~~~", "\n", "\r", "## User", "<img src=x>", "![a](b)", "<!--", " ", "a"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["reply", "tool_result"]))
def test_no_text_breaks_out_of_its_place_in_markdown(text, kind):
    written = display.transcript_markdown(transcript(message(kind, text), message("prompt", "next")))
    tokens = MarkdownIt().parse(written)
    assert sum(token.type == "heading_open" and token.level == 0 for token in tokens) == 3
    page = MarkdownIt().render(written)
    assert "<img" not in page
    assert page.endswith("<h2>User</h2>\n<blockquote>\n<p>next</p>\n</blockquote>\n")
