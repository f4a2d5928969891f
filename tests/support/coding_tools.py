"""Runs the real Claude Code, Codex and Gemini CLI against a scripted model on loopback.

Call these only where there is no other network: see `support.network`.
"""

import json
import os
import shutil
import subprocess
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.needs import CACHE, missing

PROGRAMS = CACHE / "coding-tools" / "node_modules" / ".bin"
KEY = "made-up"
REPLY = "That is done."
# Which checkout is under test, and how long its hooks may take.
_PASSED_ON = ("PYTHONPATH", "TELLBACK_HOOK_SECONDS")


def _anthropic_events(call, call_id):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {
        "id": f"msg_{call_id}",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    }
    if call:
        block = {"type": "tool_use", "id": f"toolu_{call_id}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    return [
        {"type": "message_start", "message": {"type": "message", **message}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def _openai_events(call, call_id):
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
    elif isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": call_id, "name": call[0], "input": call[1]}
    else:
        item = {
            "type": "function_call",
            "call_id": call_id,
            "name": call[0],
            "arguments": json.dumps(call[1]),
        }
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id, "usage": usage}},
    ]


def _gemini_events(call, call_id):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": REPLY}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


_ROUTES = {
    "/messages": _anthropic_events,
    "/responses": _openai_events,
    ":streamGenerateContent": _gemini_events,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        path = self.path.partition("?")[0]
        events = next((events for end, events in _ROUTES.items() if path.endswith(end)), None)
        if not events:
            self.send_error(404)
            return
        self.server.requests.append(body)
        calls = self.server.calls
        # Requests for a title and the like offer no tools.
        call = calls.pop(0) if calls and json.loads(body).get("tools") else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(call, uuid.uuid4().hex):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def stand_in():
    """A model that makes its `calls`, one a request, and then replies. It keeps the `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.calls, server.requests = f"http://127.0.0.1:{server.server_port}", [], []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def require(program):
    if not (PROGRAMS / program).exists() or not shutil.which("node"):
        missing(f"needs Node, and {program} in {PROGRAMS}; .ci/run installs them")


def _run(program, arguments, folder, variables):
    """Run it in the scratch HOME, with an environment that is otherwise all but empty."""
    home = Path(os.environ["HOME"])
    path = os.pathsep.join([str(home / "bin"), str(Path(shutil.which("node")).parent), os.defpath])
    variables = variables | {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    done = subprocess.run(
        [PROGRAMS / program, *arguments],
        cwd=folder,
        env={"HOME": str(home), "PATH": path, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def claude(model, folder, *arguments):
    variables = {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return _run("claude", arguments, folder, variables)


def codex(model, folder, *arguments):
    provider = f'{{name="scripted", base_url="{model.url}/v1", env_key="KEY", wire_api="responses"}}'
    settings = ['model_provider="scripted"', f"model_providers.scripted={provider}"]
    settings += ["analytics.enabled=false", "features.plugins=false"]  # or it waits for a network
    options = [word for setting in settings for word in ("-c", setting)]
    return _run("codex", [arguments[0], *options, *arguments[1:]], folder, {"KEY": KEY})


def gemini(model, folder, *arguments):
    variables = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": KEY}
    return _run("gemini", arguments, folder, variables)
