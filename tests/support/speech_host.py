"""A host that runs `tellback voice`, and a scripted model for it to ask."""

import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.cli import COMMAND, run
from support.jack_server import running
from support.speech import piper_program, voice_file, whisper_folder
from support.waiting import wait_until


class Host:
    def __init__(self, folder, llm, **voice):
        folder.mkdir(exist_ok=True)
        self.folder, self.config, self._log = folder, folder / "assistant.json", folder / "voice.log"
        self._env = {"TELLBACK_HOME": str(folder / "library")}
        parts = {
            "whisper": {"model": str(whisper_folder()), "threads": 1},
            "piper": {"program": piper_program(), "voice": str(voice_file())},
            "chime": False,  # or a listener would take it for the answer
        }
        document = {"hostname": folder.name, "llm": llm, "database": {"path": "talk.sqlite3"}}
        self.config.write_text(json.dumps(document | {"voice": parts | voice}))

    def run(self, *arguments, code=0):
        return run("voice", "--config", self.config, *arguments, code=code, env=self._env)

    @contextmanager
    def started(self, *arguments):
        command = [*COMMAND, "voice", "--verbose", "--config", self.config, *arguments]
        with running(command, self._log, self._env) as self._process:
            yield self
        assert self._process.returncode == 0, self.log()
        assert "Traceback" not in self.log()

    def log(self):
        return self._log.read_text()

    def wait_for(self, text, times=1):
        def is_there():
            assert self._process.poll() is None, self.log()
            return self.log().lower().count(text.lower()) >= times

        try:
            wait_until(is_there, repr(text), 180)
        except AssertionError as error:
            error.add_note(self.log())
            raise

    def history(self):
        with closing(sqlite3.connect(self.folder / "talk.sqlite3")) as database:
            return database.execute("SELECT role, lower(content) FROM messages ORDER BY id").fetchall()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._begin(200 if self.path.endswith("/models") else 404, "application/json")
        self.wfile.write(json.dumps({"data": [{"id": "scripted"}]}).encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        question = request["messages"][-1]["content"].lower().rpartition("question:")[2]
        answer = next((parts for word, parts in self.server.answers.items() if word in question), None)
        self._begin(200 if answer else 500, "text/event-stream")
        if answer:
            for part in answer:
                if isinstance(part, threading.Event):
                    part.wait(180)
                else:
                    self._send({"delta": {"content": part}})
            self._send({"delta": {}, "finish_reason": "stop"})
            self.wfile.write(b"data: [DONE]\n\n")

    def _begin(self, status, kind):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()

    def _send(self, choice):
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def scripted(**answers):
    """Yields the `llm` settings. A question that holds a key gets its pieces, and any other an error.

    An event among the pieces holds the stream until it is set.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answers = answers
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            yield {"url": url, "api": "openai", "model": "scripted", "context_window": 4096}
        finally:
            server.shutdown()
