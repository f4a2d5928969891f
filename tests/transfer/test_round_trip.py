"""Export then import changes nothing, whatever was said."""

import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.claude_logs import ClaudeLog
from support.codex_logs import CodexLog
from support.keeping import long_output, record_chat, unzstd
from support.stored import query

from tellback import Library

# Secrets and the sender's paths are meant to change, so none is among these.
PIECES = [
    "otter ",
    "getUser ",
    "größe",
    "数据库",
    "😀",
    "\ud83d",
    "\0",
    "\r\n",
    "\u2028",
    '"',
    "\\",
    "%s",
    "long " * 500,
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=6).map("".join)
STEPS = {
    "prompt": lambda claude, codex, text: claude.prompt(text),
    "reply": lambda claude, codex, text: claude.reply(text, usage={"output_tokens": len(text)}),
    "subagent": lambda claude, codex, text: claude.reply(text, isSidechain=True, agentId="helper"),
    "title": lambda claude, codex, text: claude.record({"type": "custom-title", "customTitle": text}),
    "edit": lambda claude, codex, text: claude.tool("Write", {"file_path": "a.py", "content": text}),
    "failure": lambda claude, codex, text: claude.tool("Bash", {"command": "make"}, text, is_error=True),
    "codex": lambda claude, codex, text: (codex.prompt(text), codex.shell("ls", text), codex.usage()),
}
TABLES = [
    """SELECT uid, session_id, thread, role, kind, created_at, line, tokens, uuid, tool_name, call_id,
    is_error, content, rest FROM messages""",
    """SELECT session_id, tool, title, created_at, last_activity, message_count FROM conversation_sessions
    WHERE message_count""",
    "SELECT key, uid, model, input, output, cache_read FROM responses LEFT JOIN messages m ON m.id = message",
    "SELECT term, doc, cnt FROM dialogue_terms",
]


def known(library):
    hits = library.search("otter user 数据库", type="keyword", limit=100)
    tables = [sorted(query(library, sql), key=repr) for sql in TABLES]
    folder = Path(library.agents()[0].path, "conversations")
    copies = query(library, "SELECT DISTINCT copy FROM logs JOIN messages ON log = logs.id")
    kept_lines = sorted(unzstd(folder / name).count(b"\n") for (name,) in copies)
    return tables, kept_lines, library.stats().rows, {hit.id: hit.snippet for hit in hits}


@settings(max_examples=6)
@given(st.lists(st.tuples(st.sampled_from(list(STEPS)), TEXTS), max_size=12), st.booleans())
@example([(step, "".join(PIECES)) for step in STEPS], False)
def test_export_then_import_changes_nothing(steps, raw):
    with tempfile.TemporaryDirectory() as scratch:
        logs = Path(scratch, "logs")
        claude, codex = ClaudeLog(logs / "projects/-work-shop/a.jsonl"), CodexLog(logs)
        long_output(claude, "an otter in a side file")
        for step, text in steps:
            STEPS[step](claude, codex, text)
        with Library(Path(scratch, "sender")) as sender, Library(Path(scratch, "receiver")) as receiver:
            assert sender.index(logs, embed=False).problems == []
            record_chat(sender, "an otter that is in no log")
            (sender.home / "config.json").write_text('{"embedding": {"model": "no-model"}}')  # for speed
            before = known(sender)
            file = sender.export("shop", Path(scratch, "shop.tar.gz"), raw=raw).file
            receiver.import_agent(file)
            assert known(receiver) == before
            # The copies that came along say the same as the index, and importing again adds nothing.
            receiver.index(rebuild=True, embed=False)
            sender.import_agent(file)
            assert known(receiver) == known(sender) == before
