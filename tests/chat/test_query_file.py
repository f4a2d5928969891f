import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support import cli
from support.waiting import wait_until

from tellback import TellbackError
from tellback.assistant.chat.query_file import answer_queries


@pytest.fixture
def query(folder):
    return folder / "llm_query.txt"


@pytest.fixture
def watching(assistant, query):
    @contextmanager
    def watch():
        stop = threading.Event()
        with assistant() as opened, ThreadPoolExecutor(1) as pool:
            loop = pool.submit(answer_queries, query, opened, stop=stop)
            try:
                yield opened
            finally:
                stop.set()
                loop.result()

    return watch


@pytest.fixture
def response(folder):
    def take():
        path = folder / "llm_response.txt"
        wait_until(path.exists)
        text = path.read_text()
        path.unlink()
        return text

    return take


def test_each_query_is_answered_once_across_restarts(model, watching, query, response):
    for encoding in ("utf-8", "utf-16"):
        query.write_text("again", encoding)
        with watching() as assistant:
            assert response() == "An answer.\n"
            query.write_text("again", encoding)
            assert response() == "An answer.\n"
            with pytest.raises(TellbackError, match="Another process"):
                answer_queries(query, assistant, stop=threading.Event())
    assert [model.texts(n)[-1] for n in range(len(model.requests))] == ["again"] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open")
def test_a_slow_writer_is_waited_for(model, watching, query, response):
    with watching():
        with query.open("w") as file:
            print("first half", end="", file=file, flush=True)
            time.sleep(1)
            file.write(", second half")
        response()
    assert (len(model.requests), model.texts()[-1]) == (1, "first half, second half")


def test_queries_wait_their_turn_and_a_fault_is_answered(model, watching, query):
    model.ending = "hang"
    with watching():
        for text in ("one", "two", "three"):
            query.write_text(text)
            wait_until(lambda: not query.exists())
        model.release.set()
        wait_until(lambda: len(model.requests) == 3)
    assert model.texts()[1:] == ["one\n\ntwo\n\nthree"]  # joined, as the first two got no answer
    assert query.with_name("llm_response.txt").read_text().startswith("Error: ")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_ends_the_command_in_good_order_and_keeps_the_query(model, query, configure, folder):
    configure(database={"path": "talk.db"}, session={"recall_tokens": 0})
    model.ending = "hang"
    with subprocess.Popen([*cli.COMMAND, "chat", "--watch", query]) as process:
        try:
            query.write_text("one")
            wait_until(lambda: model.requests)
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert not (folder / "talk.db-wal").exists()
    assert [each.read_text() for each in folder.glob(".*.queue/*.query")] == ["one"]


def test_ctrl_c_as_it_starts_leaves_no_thread_running(model, assistant, query, monkeypatch):
    start, started = threading.Thread.start, []

    def interrupted(thread):
        thread.daemon = True  # so that a failure does not hang the tests
        start(thread)
        started.append(thread)
        raise KeyboardInterrupt

    with assistant() as opened, monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", interrupted)
        with pytest.raises(KeyboardInterrupt):
            answer_queries(query, opened, stop=threading.Event())
    started[0].join(60)
    assert not started[0].is_alive()
