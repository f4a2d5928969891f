"""An OpenAI-compatible stand-in for Graphiti's model. It relates the names that it knows."""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAMES = ("Shopfront", "Quillbase", "Marrowcache", "Tarnqueue")


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.keys = set()
        self.refuses = set()
        """The names of the JSON schemas that it answers with an error."""
        self.error_status = 500

    def answer(self, schema, prompt):
        names = [name for name in NAMES if name in prompt]
        if schema == "ExtractedEntities":
            return {"extracted_entities": [{"name": name, "entity_type_id": 0} for name in names]}
        if schema == "ExtractedEdges":
            return {"edges": [_fact(names[0], other) for other in names[1:]]}
        return {"entity_resolutions": [], "duplicate_facts": [], "contradicted_facts": [], "summaries": []}


def _fact(one, other):
    ends = {"source_entity_name": one, "target_entity_name": other}
    return ends | {"relation_type": "USES", "fact": f"{one} uses {other}"}


def _vector(text):
    vector = [0.001] * 64
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % 64] += 1
    return vector


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        request, status = json.loads(body), 200
        self.server.requests.append(body)
        self.server.keys.add(self.headers["authorization"])
        if self.path.endswith("/embeddings"):
            texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
            answer = {"data": [{"index": n, "embedding": _vector(text)} for n, text in enumerate(texts)]}
        elif (schema := request["response_format"]["json_schema"]["name"]) in self.server.refuses:
            status, answer = self.server.error_status, {"error": {"message": "out of order"}}
        else:
            message = {"role": "assistant", "content": json.dumps(self.server.answer(schema, body))}
            answer = {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def running_model():
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
