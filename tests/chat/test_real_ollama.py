"""Against Ollama itself. A proxy has it render each prompt, which shows what would reach the model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from support.ollama import add_model, running_ollama

from tellback import LocalConversationStore, TellbackError

SENTENCE = "The band will play in the old hall, and we need to set up the sound before they come. "


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    with running_ollama(tmp_path_factory.mktemp("ollama")) as url:
        add_model(url, "smol", "HuggingFaceTB/SmolLM2-135M-Instruct")
        yield url


class Proxy(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with httpx.Client(base_url=server.ollama, trust_env=False, timeout=300) as client:
            if self.path == "/api/chat":
                # Told that it may cut, Ollama renders only what fits the window that Tellback asked for.
                request = json.loads(body) | {"_debug_render_only": True, "stream": False, "truncate": True}
                rendered = client.post(self.path, json=request).json()["_debug_info"]["rendered_template"]
                server.prompts.append((request, rendered))
            if self.path == "/api/chat" and not server.generates:  # a CPU takes minutes over a long prompt
                answer = httpx.Response(200, json={"message": {"content": "Yes."}, "done": True})
            else:
                answer = client.request(self.command, self.path, content=body)
        self.send_response(answer.status_code)
        self.end_headers()
        self.wfile.write(answer.content)

    def do_GET(self):
        self.do_POST()


@pytest.fixture
def proxy(ollama, configure):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.ollama, server.prompts, server.generates = ollama, [], False
        configure(llm={"url": f"127.0.0.1:{server.server_port}", "answer_tokens": 4})
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def fill(tokens):
    with LocalConversationStore() as store:
        messages = []
        while sum(message.tokens for message in messages) < tokens:
            role = "assistant" if len(messages) % 2 else "user"
            messages.append(store.add_message(role, f"Note {len(messages)}. {SENTENCE * 8}".strip()))
    return [message.content for message in messages]


def test_the_first_turn_is_in_the_second_turns_prompt(proxy, ask, library):
    proxy.generates = True
    answer = ask("My name is Ada.")
    ask("What is my name?")
    assert f"My name is Ada.<|im_end|>\n<|im_start|>assistant\n{answer}" in proxy.prompts[1][1]
    assert library.stats().totals.tokens_input > 40


def test_six_thousand_tokens_arrive_whole(proxy, ask, notices):
    texts = fill(6000)
    ask("Where do we play?")
    assert all(text in proxy.prompts[0][1] for text in texts)
    assert notices == []


def test_a_history_beyond_the_window_is_trimmed_by_tellback(proxy, ask, notices):
    texts = fill(12_000)
    ask("Where do we play?")
    [(request, rendered)] = proxy.prompts
    sent = [message["content"] for message in request["messages"]]
    assert request["options"]["num_ctx"] == 8192
    assert texts[0] not in sent
    assert texts[-1] in sent
    assert all(text in rendered for text in sent)
    assert "left out to fit the model's window" in notices[0]


def test_ollamas_refusal_leads_to_a_shorter_history(ollama, configure, ask, notices):
    configure(llm={"url": ollama, "context_window": 512, "answer_tokens": 2}, session={"recall_tokens": 0})
    with LocalConversationStore() as store:
        for role in ("user", "assistant") * 3:
            store.add_message(role, "918273 " * 20)  # a token a digit: five times the estimate
    assert ask("Say hello.")
    assert "left out" in notices[0]


def test_ollama_takes_the_think_setting(ollama, configure, ask):
    configure(llm={"url": ollama, "think": False, "answer_tokens": 2}, session={"recall_tokens": 0})
    assert ask("Say hello.")
    configure(llm={"url": ollama, "think": True}, session={"recall_tokens": 0})
    with pytest.raises(TellbackError, match="does not support thinking"):
        ask("Say hello.")


def test_its_openai_route_and_an_unknown_model(ollama, configure, ask, library):
    configure(llm={"url": f"{ollama}/v1", "api": "openai", "answer_tokens": 3})
    assert ask("Say hello.")
    assert 1 <= library.stats().totals.tokens_output <= 3
    configure(llm={"url": ollama, "model": "absent"})
    with pytest.raises(TellbackError, match="ollama pull absent"):
        ask("Say hello.")
