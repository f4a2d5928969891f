"""An embedding endpoint whose vectors count words, and that refuses what a test tells it to."""

import json
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        self.server.texts += texts
        status = next(filter(None, map(self.server.refusal, texts)), 200)
        data = [{"index": index, "embedding": self._vector(text)} for index, text in enumerate(texts)]
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data} if status == 200 else {"error": "not that"}).encode())

    def _vector(self, text):
        vector = [0] * self.server.dimensions
        for word in text.split():
            vector[zlib.crc32(word.encode()) % len(vector)] += 1
        return vector

    def log_message(self, *arguments):
        pass


@contextmanager
def running_endpoint(dimensions=64):
    """Yields the server. Its `refusal` takes a text, and gives the status that fails its request, or None."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.dimensions, server.texts, server.refusal = dimensions, [], lambda text: None
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
