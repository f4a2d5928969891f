"""Calls the application in this process, so a foreign name here is only ever a header."""

import pytest
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from tellback.core.errors import InvalidInput
from tellback.ui.web.access import Access, library_token
from tellback.ui.web.app import create_app
from tellback.ui.web.server import access_for

TOKEN = "".join(["abcd"] * 8)
BEARER = {"authorization": f"Bearer {TOKEN}"}
PATHS = ["/", "/api/sessions", "/api/openapi.json", "/mcp"]
EVENTS = "ws://127.0.0.1:8355/api/events"


def client_of(library, access=None):
    return TestClient(create_app(library, access), base_url="http://127.0.0.1:8355", follow_redirects=False)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example:8355"},
        {"host": "localhost.other.example"},
        {"host": "other.example@localhost"},
        {"host": ""},
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:3000"},
        {"origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused_everywhere(library, headers):
    client = client_of(library, Access(TOKEN))
    for path in [*PATHS, "/login", "/static/any"]:
        assert client.get(path, headers=headers | BEARER).status_code == 403
    with pytest.raises(WebSocketDisconnect), client.websocket_connect(EVENTS, headers=headers | BEARER):
        pass


def test_loopback_names_are_served_with_the_security_headers(library):
    client = client_of(library)
    for host in ("localhost:8355", "127.0.0.1", "[::1]:9000"):
        response = client.get("/api/sessions", headers={"host": host, "origin": f"http://{host}"})
        assert response.status_code == 200
    for each in (response, client.get("/api/nothing"), client.get("/", headers={"origin": "null"})):
        assert each.headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in each.headers["content-security-policy"]
        assert (each.headers["x-content-type-options"], each.headers["cache-control"]) == (
            "nosniff",
            "no-store",
        )


@pytest.mark.parametrize("site", ["cross-site", "same-site"])
def test_another_site_can_link_to_a_page_and_no_more(library, site):
    client, headers = client_of(library), {"sec-fetch-site": site}
    assert client.get("/", headers=headers).status_code == 200
    assert client.get("/api/sessions", headers=headers).status_code == 403
    for path in ("/api/import", "/login", "/mcp"):
        assert client.post(path, headers=headers).status_code == 403


def test_the_token_guards_everything(library):
    client = client_of(library, Access(TOKEN))
    for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": b"Bearer \xff"}):
        statuses = [client.get(f"{path}?token={TOKEN}", headers=headers).status_code for path in PATHS]
        assert statuses == [303, 401, 401, 401]
    with pytest.raises(WebSocketDisconnect), client.websocket_connect(EVENTS):
        pass
    assert client.get("/api/sessions", headers=BEARER).status_code == 200


def test_signing_in(library):
    client = client_of(library, Access(TOKEN))
    form = client.get("/sessions?agent=shop", follow_redirects=True)
    assert 'name="token"' in form.text
    assert 'value="/sessions?agent=shop"' in form.text
    wrong = client.post("/login", data={"token": "wrong", "next": "/agents"})
    assert (wrong.status_code, list(wrong.cookies)) == (401, [])
    assert 'value="/agents"' in wrong.text

    right = client.post("/login", data={"token": TOKEN, "next": "/agents"})
    assert (right.status_code, right.headers["location"]) == (303, "/agents")
    assert {"HttpOnly", "SameSite=strict"} <= set(right.headers["set-cookie"].split("; "))
    assert TOKEN not in right.headers["set-cookie"]
    assert client.get("/api/sessions").status_code == 200

    renewed = client_of(library, Access(TOKEN[::-1]))
    renewed.cookies = client.cookies
    assert renewed.get("/api/sessions").status_code == 401


@pytest.mark.parametrize("target", ["//other.example", "/\\other.example", "https://other.example", "/\t/x"])
def test_signing_in_never_leads_away(library, target):
    response = client_of(library, Access(TOKEN)).post("/login", data={"token": TOKEN, "next": target})
    assert response.headers["location"] == "/"


def test_a_raw_export_needs_the_token(library, logs, log):
    log.prompt("Why did we drop redis?")
    library.index([logs], embed=False)
    path = "/api/agents/shop/export?raw=true&dry_run=true"
    assert client_of(library).get(path).status_code == 403
    assert client_of(library, Access(TOKEN)).get(path, headers=BEARER).json()["raw"]


def test_only_loopback_goes_without_a_token(home):
    assert access_for(home, "127.0.0.1", ["localhost"], force_token=False).token is None
    assert access_for(home, "0.0.0.0", [], force_token=False).token
    proxied = access_for(home, "127.0.0.1", ["Notes.example"], force_token=False)
    assert proxied.token
    assert proxied.knows_host("notes.example:443")
    assert not proxied.knows_host("other.example")


def test_the_token_is_private_and_lasts(home, monkeypatch):
    monkeypatch.delenv("TELLBACK_TOKEN", raising=False)
    assert library_token(home) == library_token(home) != library_token(home / "other")
    assert (home / "token").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("TELLBACK_TOKEN", TOKEN)
    assert library_token(home) == TOKEN
    monkeypatch.setenv("TELLBACK_TOKEN", "short")
    with pytest.raises(InvalidInput, match="TELLBACK_TOKEN"):
        library_token(home)
