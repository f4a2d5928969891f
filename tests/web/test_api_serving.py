"""The running server: its events, MCP, TLS, and how it starts and ends."""

import asyncio
import json
import shutil
import signal
import socket
import ssl
import subprocess

import httpx
import pytest
from support.claude_logs import ClaudeLog
from support.cli import run
from support.needs import missing
from support.server import running_server, server_process
from websockets.sync.client import connect

from tellback.core.results import NewMessages, Progress
from tellback.ui.web.events import MOST_WAITING, Events


def next_event(client, **wanted):
    while not wanted.items() <= (event := json.loads(client.recv(60))).items():
        pass
    return event


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_adopts_follows_and_ends_cleanly(home, stop):
    log = ClaudeLog(home / ".claude" / "projects" / "-work-shop" / "first.jsonl")
    log.prompt("Why did we drop redis?")
    with server_process() as server, connect(f"ws{server.url[4:]}/api/events") as client:
        assert set(next_event(client, type="progress")) == {"type", "stage", "done", "total", "text"}
        log.reply("It lost the carts.")
        news = next_event(client, type="messages")
        assert (news["agent"], news["count"]) == ("shop", 1)
        assert (
            httpx.get(f"{server.url}/api/search?q=carts").json()["results"][0]["id"]
            == news["messages"][0]["id"]
        )
        server.send_signal(stop)
        assert server.wait(60) == 0
    assert [file.name for file in home.rglob("agent.db*")] == ["agent.db"]


def test_mcp_is_served():
    with running_server() as url:
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        accept = {"accept": "application/json, text/event-stream"}
        tools = httpx.post(f"{url}/mcp", json=request, headers=accept, timeout=60).json()["result"]["tools"]
    assert "search_conversations" in [tool["name"] for tool in tools]


def test_progress_is_throttled_without_losing_its_end():
    async def scenario():
        events = Events()
        with events.subscription() as queue:
            for done in range(1, 1001):
                events.publish(Progress("reading", done, 1000))
            assert [json.loads(await queue.get())["done"] for _ in range(2)] == [1, 1000]
        with events.subscription() as late:
            assert json.loads(late.get_nowait())["done"] == 1000

    asyncio.run(scenario())


def test_a_client_that_falls_behind_is_dropped():
    async def scenario():
        events = Events()
        with events.subscription() as queue:
            for _ in range(3 * MOST_WAITING):
                events.publish(NewMessages(agent="shop", count=1, sessions=[], messages=[]))
            await asyncio.sleep(0)
            assert queue.qsize() == MOST_WAITING
            assert [queue.get_nowait() for _ in range(MOST_WAITING)][-1] is None

    asyncio.run(scenario())


def test_a_busy_port_gets_one_sentence():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        printed = run("serve", "--port", port, code=1).stderr
    assert printed == f"Port {port} is in use; choose another with --port.\n"


def test_a_bad_certificate_gets_one_sentence(tmp_path):
    (tmp_path / "cert.pem").write_text("not a certificate")
    (line,) = run("serve", "--port", 0, "--tls-cert", tmp_path / "cert.pem", code=1).stderr.splitlines()
    assert line.startswith("Could not load the certificate")


def test_tls_and_the_token(tmp_path, library):
    if not shutil.which("openssl"):
        missing("needs openssl to make a certificate")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext"
    subprocess.run(
        [*make.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, capture_output=True, check=True
    )
    trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    with (
        server_process(
            "--token", "--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem"
        ) as server,
        httpx.Client(base_url=server.url, verify=trust) as client,
    ):
        token = (library.home / "token").read_text().strip()
        assert client.get("/api/sessions").status_code == 401
        assert "Secure" in client.post("/login", data={"token": token}).headers["set-cookie"]
        assert client.get("/api/sessions").status_code == 200
    assert token not in server.printed
