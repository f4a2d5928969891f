"""A stand-in for Ollama and for an OpenAI-compatible server, for faults that a real one will not make."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Script:
    def __init__(self):
        self.url = None
        self.is_ollama = True
        self.models = ["tiny"]
        self.window = 8192
        self.tokens_per_word = 1
        self.pieces = ["An ", "answer."]
        self.ending = "stop"
        """Or `length`, `abort`, `drop`, `error`, `garbage` or `hang`."""
        self.field = "content"
        """Where an OpenAI-compatible server puts the pieces."""
        self.failure = None
        """The status and the text with which every prompt is turned away."""
        self.requests = []
        self.keys = []
        self.refusals = 0
        self.release = threading.Event()

    def texts(self, number=-1):
        return [message["content"] for message in self.requests[number]["messages"]]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        script = self.server.script
        routes = {"/v1/models": {"data": [{"id": name} for name in script.models]}}
        if script.is_ollama:
            routes["/api/version"] = {"version": "0.24.0"}
            routes["/api/tags"] = {"models": [{"name": name} for name in script.models]}
        self._send(200 if self.path in routes else 404, routes.get(self.path, {"error": "not found"}))

    def do_POST(self):
        script = self.server.script
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request["model"] not in script.models:
            return self._send(404, {"error": "model not found"})
        if self.path == "/api/show":
            about = {"general.architecture": "llama", "llama.context_length": script.window}
            return self._send(200, {"model_info": about})
        if script.failure:
            return self._send(script.failure[0], {"error": script.failure[1]})
        size = sum(len(each["content"].split()) for each in request["messages"]) * script.tokens_per_word
        if size > script.window:
            script.refusals += 1
            return self._send(400, {"error": "the input length exceeds the context length"})
        script.requests.append(request | {"path": self.path})
        script.keys.append(self.headers["Authorization"])
        return self._stream(script, size)

    def _stream(self, script, size):
        is_native = self.path == "/api/chat"
        self._send(200)

        def write(native, compatible):
            text = json.dumps(native if is_native else compatible, ensure_ascii=False)
            self.wfile.write((f"{text}\n" if is_native else f"data: {text}\n\n").encode())

        for piece in script.pieces:
            write({"message": {"content": piece}}, {"choices": [{"delta": {script.field: piece}}]})
        if script.ending == "hang":
            script.release.wait(60)
        elif script.ending == "error":
            write({"error": "out of memory"}, {"error": {"message": "out of memory"}})
        elif script.ending == "garbage":
            write({"message": 5}, {"choices": 5})
        elif script.ending != "drop":
            write(
                {"done": True, "done_reason": script.ending, "prompt_eval_count": size, "eval_count": 2},
                {
                    "choices": [{"finish_reason": script.ending}],
                    "usage": {"prompt_tokens": size, "completion_tokens": 2},
                },
            )

    def _send(self, status, value=None):
        self.send_response(status)
        self.end_headers()
        if value is not None:
            self.wfile.write(json.dumps(value).encode())


@contextmanager
def scripted_ollama():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script = Script()
        server.script.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server.script
        finally:
            server.script.release.set()
            server.shutdown()
            thread.join()
