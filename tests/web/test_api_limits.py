"""Limits that only a real connection, or a full disk, shows."""

import errno
import http.client
import json
import socket
import time
from urllib.parse import quote, urlsplit

import pytest
from fastapi.testclient import TestClient
from support.server import running_server

from tellback.ui.web.access import LONGEST_URL
from tellback.ui.web.api_schema import LONGEST_QUERY
from tellback.ui.web.app import create_app


def search_in_pieces(url, query):
    request = f"GET /api/search?q={quote(query)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60) as connection:
        connection.sendall(request[:-2])
        time.sleep(0.2)  # as over a network
        connection.sendall(request[-2:])
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            return response.status, json.loads(response.read())


def test_a_long_url_that_arrives_in_pieces_gets_the_apis_own_answer():
    with running_server() as url:
        status, body = search_in_pieces(url, "数" * LONGEST_QUERY)
        assert (status, body["count"]) == (200, 0)
        status, body = search_in_pieces(url, "a" * 2 * LONGEST_URL)
        assert status == 414
        assert "shorten it" in body["error"]


@pytest.mark.parametrize(("method", "path"), [("POST", "/api/import"), ("GET", "/api/agents/shop/export")])
def test_a_full_disk_is_named(library, monkeypatch, method, path):
    def full(home):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tellback.ui.web.archives.transfer_folder", full)
    response = TestClient(create_app(library), "http://localhost").request(method, path)
    assert response.status_code == 409
    assert "free some space" in response.json()["error"]
