import re
import subprocess
import sys

import httpx
import pytest
from starlette.testclient import TestClient
from support.claude_logs import ClaudeLog
from support.cli import ask
from support.server import running_server

from tellback import Library
from tellback.ui.web import access
from tellback.ui.web.app import create_app


@pytest.fixture
def api(library, logs, log):
    log.prompt("Why did we drop redis for Acme?")
    log.reply("Redis lost the carts on every restart.")
    log.tool("Bash", {"command": "systemctl stop redis"})
    ClaudeLog(logs / "-work-blog" / "second.jsonl", cwd="/work/blog").prompt("Cache the feed in redis.")
    library.index([logs], embed=False)
    return client_of(library)


def client_of(library):
    return TestClient(create_app(library), base_url="http://127.0.0.1", raise_server_exceptions=False)


def get(api, path, **parameters):
    response = api.get(f"/api/{path}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()


def test_answers_are_those_of_the_command_line(api):
    assert get(api, "search", q="redis") == ask("search", "redis")
    assert get(api, "agents/shop/search", q="redis") == ask("search", "redis", "--agent", "shop")
    assert get(api, "context", q="redis", budget=300) == ask("search", "redis", "--budget", 300)
    assert get(api, "agents/discover") == ask("agents")
    assert get(api, "stats", by="model") == ask("stats", "--by", "model")


@pytest.mark.parametrize(
    ("parameters", "count"),
    [
        ({}, 4),
        ({"type": "", "limit": "", "session_id": "", "role": "", "min_relevance": ""}, 4),
        ({"limit": 1}, 1),
        ({"agent": "blog"}, 1),
        ({"role": "user", "kind": "prompt"}, 2),
        ({"role": "system"}, 0),
        ({"kind": "tool_call"}, 1),
        ({"kind": ["tool_call", "reply"]}, 2),
        ({"agent": ["blog", "shop"], "kind": "prompt"}, 2),
        ({"agent": "", "kind": "", "branch": "", "file": "", "exact": ""}, 4),
        ({"branch": "main"}, 4),
        ({"branch": "other"}, 0),
        ({"file": "cart.py"}, 0),
        ({"tool": "codex"}, 0),
        ({"start_date": "2026-02-01"}, 0),
        ({"end_date": "2026-01-01"}, 0),
        ({"start_date": "2026-01-01", "end_date": "2026-02-01"}, 4),
    ],
)
def test_filters(api, parameters, count):
    assert get(api, "search", q="redis", **parameters)["count"] == count


def test_exact_text_and_patterns(api):
    assert get(api, "search", q="redis ", exact=True)["count"] == 1
    assert get(api, "agents/shop/search", q="^Redis|Acme", regex=True)["count"] == 2
    assert "lost the carts" in get(api, "context", q="car[st]+", regex=True)["text"]
    refused = api.get("/api/search", params={"q": "(", "regex": True})
    assert refused.status_code == 400
    assert "not a regular expression" in refused.json()["error"]


def test_sessions_are_filtered(api):
    assert get(api, "sessions", agent=["shop", "blog"], branch="main")["total"] == 2
    for narrow in (
        {"branch": "other"},
        {"file": "cart.py"},
        {"start_date": "2026-02"},
        {"end_date": "2025-12"},
    ):
        assert get(api, "sessions", **narrow)["total"] == 0


def test_from_a_hit_to_its_session(api):
    hit = get(api, "search", q="carts")["results"][0]
    assert get(api, "search", q="redis", session_id=hit["session_id"])["count"] == 3
    alone = get(api, f"messages/{hit['id']}", around=0)
    assert [message["id"] for message in alone["messages"]] == [alone["focus"]] == [hit["id"]]
    page = get(api, f"sessions/{hit['session_id']}", offset=1, limit=1)
    assert (page["messages"], page["session"]["messages"]) == (alone["messages"], 4)
    assert api.get(f"/api/messages/{hit['session_id']}").status_code == 404
    assert api.get(f"/api/sessions/{hit['id']}").status_code == 404


def test_lists_are_paged(api):
    both = get(api, "sessions")["items"]
    assert get(api, "sessions", offset=1, limit=1) == {"items": both[1:], "total": 2, "offset": 1, "limit": 1}
    assert get(api, "episodes", limit=7) == {"items": [], "total": 0, "offset": 0, "limit": 7}


@pytest.mark.parametrize("path", ["search", "search?q=", "search?q=+", "agents/shop/search", "context"])
def test_a_query_is_required(api, path):
    response = api.get(f"/api/{path}")
    assert (response.status_code, response.json()) == (400, {"error": "Query required"})


def test_a_bad_parameter_is_named(api):
    for path in (
        "search?q=a&limit=0",
        "search?q=a&limit=many",
        "search?q=a&type=magic",
        "search?q=a&role=boss",
        "search?q=a&kind=song",
        "search?q=a&tool=hammer",
        "search?q=a&min_relevance=nan",
        "search?q=a&start_date=soon",
        "search?q=a&end_date=soon",
        "search?q=" + "a" * 4001,
        "context?q=a&budget=1",
        "sessions?offset=-1",
        "messages/abcd?around=-1",
        "stats?by=colour",
        "agents/shop/export?dry_run=perhaps",
    ):
        response = api.get(f"/api/{path}")
        name = path.replace("?", "&").split("&")[-1].split("=")[0]
        assert (response.status_code, response.json()["error"].split()[0].rstrip(":")) == (400, name)
    swapped = api.get("/api/stats?start_date=2026-02-01&end_date=2026-01-01").json()["error"]
    assert swapped.startswith("start_date (2026-02-01) is later than end_date")


def test_an_agent_id_is_never_a_path(api, library):
    for name in ("nobody", "../agents/shop", str(library.home / "agents" / "shop")):
        assert api.get("/api/search", params={"q": "redis", "agent": name}).status_code == 404
    for name in ("nobody", "%2e%2e", "..%2fagents%2fshop", "..%5cshop"):
        response = api.get(f"/api/agents/{name}/search?q=redis")
        assert (response.status_code, list(response.json())) == (404, ["error"])


def test_a_fault_gives_nothing_away(api, library, monkeypatch):
    monkeypatch.setattr(library, "search", lambda *_, **__: 1 / 0)
    response = api.get("/api/agents/shop/search?q=redis")
    assert (response.status_code, response.json()) == (500, {"error": "Search failed"})
    assert response.headers["x-content-type-options"] == "nosniff"


def test_export_and_import_leave_no_files_behind(api, library, tmp_path):
    assert get(api, "agents/shop/export", dry_run=True)["messages"] == 4
    download = api.get("/api/agents/shop/export?redact=acme")
    assert download.headers["content-disposition"].endswith("shop.tar.gz")
    with Library(tmp_path / "other") as other:
        receiver = client_of(other)
        refusal = receiver.post("/api/import", content=download.content[:-200])
        assert refusal.status_code == 400
        assert refusal.json()["error"].startswith("The uploaded file was not imported")
        report = receiver.post("/api/import?as=handed", content=download.content).json()
        assert (report["agent"], report["messages"]) == ("handed", 4)
        assert "Acme" not in other.search("drop redis", kind="prompt")[0].content
    assert not [*library.home.glob(".transfer*"), *other.home.glob(".transfer*")]


def test_large_requests_are_refused(api, library, monkeypatch):
    monkeypatch.setattr(access, "LARGEST_IMPORT", 100)
    assert api.post("/api/import", content=b"x" * 101).status_code == 413
    assert api.post("/api/import", content=iter([b"x" * 60] * 2)).status_code == 413
    assert api.get("/api/search?q=" + "a" * access.LONGEST_URL).status_code == 414
    assert not list(library.home.glob(".transfer*"))


def test_the_frozen_routes(api):
    paths = get(api, "openapi.json")["paths"]
    search = "q also type session_id role kind tool start_date end_date branch file exact regex min_relevance"
    assert {
        f"{method} {path}": " ".join(each["name"] for each in operation.get("parameters", ()))
        for path, item in paths.items()
        for method, operation in item.items()
    } == {
        "get /api/search": f"{search} limit agent",
        "get /api/agents/{id}/search": f"id {search} limit",
        "get /api/context": f"{search} agent budget",
        "get /api/agents/discover": "",
        "get /api/sessions": "agent tool start_date end_date branch file limit offset",
        "get /api/sessions/{id}": "id agent limit offset",
        "get /api/messages/{id}": "id agent around",
        "get /api/agents/{id}/why": "id target limit",
        "get /api/episodes": "agent limit offset",
        "get /api/stats": "by agent tool start_date end_date",
        "get /api/agents/{id}/export": "id start_date end_date exclude_session redact with_model raw dry_run",
        "post /api/import": "as",
    }


def test_generated_requests_get_described_answers(api, library, tmp_path):
    library.index(model="small")  # bundling the other would outlast a request's timeout
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with running_server() as url:
        assert httpx.get(f"{url}/api/search?q=redis").json()["count"]
        done = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{url}/api/openapi.json"),
                *("--checks", checks, "--phases", "fuzzing", "--max-examples", "10", "--seed", "1"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 12" in done.stdout


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("agents/shop/export?until=2026-01-01", "end_date"),
        ("search?q=redis&session=zzzz", "session_id"),
        ("agents/discover?agent=shop", "none"),
    ],
)
def test_an_unknown_parameter_is_refused_with_the_known_ones(api, path, advice):
    response = api.get(f"/api/{path}")
    assert response.status_code == 400
    assert re.fullmatch(
        f"There is no parameter '(until|session|agent)'.*{advice}.*", response.json()["error"]
    )
