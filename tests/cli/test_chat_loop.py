import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cli import on_terminal
from support.scripted_ollama import scripted_ollama

from tellback.ui.cli.terminal import StreamWrapper


def test_a_conversation_at_the_keyboard(monkeypatch, home):
    if "libedit" in pytest.importorskip("readline").__doc__:
        pytest.skip("needs GNU Readline")
    (home / "config.json").write_text('{"session": {"recall_tokens": 0}}')
    keys = [
        ("> ", "never mind"),
        ("never mind", signal.SIGINT),
        ("> ", "\x1b[200~Explain this:\nline two\x1b[201~\r"),
        ("Postgres.", ""),
        ("> ", "exit\r"),
    ]
    with scripted_ollama() as server:
        server.pieces = ["Sessions have moved from Re", "dis to Postgres."]
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        screen = on_terminal("chat", "--config", home / "config.json", columns=28, keys=keys)
    assert server.texts()[1:] == ["Explain this:\nline two"]
    assert len(server.requests) == 1
    assert "Sessions have moved from\nRedis to Postgres.\n" in screen


@given(st.lists(st.text("ab \n", max_size=6)))
def test_wrapping_loses_no_word_however_the_pieces_come(pieces):
    def wrapped(parts):
        wrapper = StreamWrapper(12)
        return "".join(map(wrapper.add, parts)) + wrapper.end_line()

    text = "".join(pieces)
    assert wrapped(pieces) == wrapped([text])
    assert wrapped(pieces).split() == text.split()
