"""Export, import, merge, forget and signing in, in real Chromium."""

import gzip
import secrets
import threading

import pytest
from playwright.sync_api import expect
from starlette.testclient import TestClient
from support.accessibility import serious_findings
from support.claude_logs import ClaudeLog
from support.configuring import configure
from support.embedding_endpoint import running_endpoint
from support.keyboard import press
from support.secrets import fake_key
from support.server import running_server, server_process

from tellback import Library, TeamLibrary
from tellback.ui.web.app import create_app

PRIVATE = 'Halvorsen & "Sons"\u200e\nof <Bergen>'


@pytest.fixture
def endpoint(library):
    with running_endpoint() as server:
        configure(library, embedding={"url": server.url, "model": "counting"})
        yield server


@pytest.fixture
def sessions(library, logs, endpoint):
    prompts = {
        "redis": ("shop", f"Why did we drop Redis? Ask ann@example.org, with the key {fake_key()}"),
        "client": ("shop", f"Send the invoice to {PRIVATE} today."),
        "old": ("store", "Rename the basket to a cart."),
        "diary": ("diary", "Sum up my week."),
    }
    made = {}
    for name, (project, prompt) in prompts.items():
        made[name] = ClaudeLog(logs / project / f"{name}.jsonl", cwd=f"/work/{project}")
        made[name].prompt(prompt)
        made[name].reply("Done.")
    library.index(logs, embed=False)
    return {name: log.session_id for name, log in made.items()}


def button(page, name):
    return page.get_by_role("button", name=name)


def test_an_export_is_previewed_and_does_not_wait_for_embedding(page, sessions, endpoint, tmp_path):
    answering = threading.Event()
    endpoint.refusal = lambda _: answering.wait(120) and None
    with running_server() as url:
        try:
            page.goto(f"{url}/agents/shop")
            press(page.get_by_role("link", name="Export"))
            expect(button(page, "Preview")).to_be_visible()
            expect(button(page, "Download")).to_have_count(0)
            page.get_by_label("From").fill("2026-02-01")
            page.get_by_label("To", exact=True).fill("2026-01-01")
            press(button(page, "Preview"))
            expect(page.get_by_role("alert")).to_contain_text("From (2026-02-01) is later than To")

            page.get_by_label("From").fill("")
            page.get_by_label("To", exact=True).fill("")
            page.get_by_label("Text to redact").fill("Reddis")
            page.get_by_label("Sessions to leave out").fill(sessions["client"])
            press(button(page, "Preview"))
            preview = page.locator("#preview")
            for told in (
                "'Reddis' was found nowhere",
                "1 prompt, 1 reply",
                "1 secret",
                "ann@example.org (1)",
            ):
                expect(preview).to_contain_text(told)
            expect(preview).to_contain_text("1 session, 2 messages")
            assert serious_findings(page) == []

            page.get_by_label("Text to redact").fill("Redis")
            expect(button(page, "Download")).to_be_hidden()
            press(button(page, "Preview"))
            expect(preview).to_contain_text("Why did we drop [redacted]?")
            with page.expect_download() as download:
                press(button(page, "Download"))
            download.value.save_as(tmp_path / download.value.suggested_filename)
        finally:
            answering.set()
    assert not any("Red" in address for address in page.requested)
    with Library(tmp_path / "other") as other:
        assert other.import_agent(tmp_path / "shop.tar.gz").sessions == 1
        prompt = other.show(sessions["redis"]).messages[0].content
    assert prompt.startswith("Why did we drop")
    assert "Redis" not in prompt


def test_a_plain_tar_is_imported_and_the_list_follows(page, log, logs, endpoint, tmp_path):
    log.prompt("Why did we drop Redis?")
    with Library(tmp_path / "sender") as sender:
        sender.index(logs, embed=False)
        sender.export("shop", tmp_path, embed=False)
    (tmp_path / "shop.tar").write_bytes(gzip.decompress((tmp_path / "shop.tar.gz").read_bytes()))
    (tmp_path / "other.tar").write_text("not an export")
    with running_server() as url:
        page.goto(f"{url}/agents")
        expect(page.get_by_text("No conversations yet")).to_be_visible()
        page.get_by_label("Export file").set_input_files(tmp_path / "other.tar")
        press(button(page, "Import"))
        expect(page.locator("output.bad")).to_contain_text("ask the sender")

        page.get_by_label("Export file").set_input_files(tmp_path / "shop.tar")
        page.get_by_label("Name", exact=True).fill("handed-over")
        press(button(page, "Import"))
        expect(page.locator("output")).to_contain_text("Imported 1 message in 1 session as handed-over")
        expect(page.get_by_text("No conversations yet")).to_have_count(0)
        press(page.get_by_role("row").get_by_role("link", name="handed-over"))
        expect(page.locator("main")).to_contain_text("Why did we drop Redis?")


def test_merging_and_forgetting_say_what_will_go_and_then_do_it(page, library, sessions):
    def held():
        return {agent.id: agent.sessions for agent in library.agents()}

    with server_process() as server:
        page.goto(f"{server.url}/agents/store")
        press(page.get_by_role("link", name="Merge into"))
        expect(page.get_by_label("Merge into")).to_have_value("")
        page.get_by_label("Merge into").select_option("shop")
        press(button(page, "Continue"))
        expect(page.locator("main")).to_contain_text("2 messages in 1 session of store will move into shop")
        assert "store" in held()
        press(button(page, "Merge for good"))
        expect(page.get_by_role("heading", name="Merged")).to_be_visible()
        assert held() == {"shop": 3, "diary": 1}

        for address, named, left in (
            (f"session={sessions['old'][:8]}", "Rename the basket", {"shop": 2, "diary": 1}),
            ("agent=diary", "diary", {"shop": 2}),
        ):
            page.goto(f"{server.url}/forget?{address}")
            expect(page.get_by_role("heading", level=2)).to_contain_text(named)
            expect(page.locator("main")).to_contain_text("will remove 2 messages of 1 session")
            assert held() != left
            press(button(page, "Forget for good"))
            expect(page.get_by_role("heading", name="Forgotten")).to_be_visible()
            assert held() == left

        page.goto(f"{server.url}/agents")
        press(page.get_by_role("link", name="Forget a text"))
        for text, told in (("ab", "too short"), ("walrus", "nowhere"), (PRIVATE, "1 occurrence")):
            page.get_by_label("Text to forget").fill(text)
            press(button(page, "Look for it"))
            expect(page.locator("main")).to_contain_text(told)
        press(button(page, "Forget for good"))
        expect(page.get_by_role("heading", name="Forgotten")).to_be_visible()
        page.wait_for_url("**/agents")
        assert page.reload().request.method == page.go_back().request.method == "GET"
        expect(page.get_by_label("Text to forget")).to_have_value("")
    assert "Bergen" not in library.show(sessions["client"]).messages[0].content
    assert "Bergen" not in " ".join([*page.requested, server.printed])


def test_the_team_index_is_never_changed_from_a_page(monkeypatch):
    monkeypatch.setenv("TELLBACK_TEAM_URL", "postgresql://reader@127.0.0.1:9/none")
    with TeamLibrary() as team:
        client = TestClient(create_app(team), base_url="http://localhost")
        for path in ("/forget", "/merge", "/agents/shop/export"):
            for response in (client.get(path), client.post(path, data={"agent": "shop"})):
                assert (response.status_code, "without --team" in response.text) == (404, True)


def test_signing_in_lapsing_and_signing_out(page, sessions, monkeypatch, tmp_path):
    token = secrets.token_hex(16)
    monkeypatch.setenv("TELLBACK_TOKEN", token)
    (tmp_path / "any.tar").write_text("any")

    def sign_in(typed=token):
        page.get_by_label("Token").fill(typed)
        page.keyboard.press("Enter")

    with running_server("--token") as url:
        page.goto(f"{url}/agents")
        sign_in("wrong")
        expect(page.get_by_role("alert")).to_be_visible()
        sign_in()
        expect(page.get_by_role("heading", level=1)).to_have_text("Projects")

        page.context.clear_cookies()
        page.get_by_label("Export file").set_input_files(tmp_path / "any.tar")
        press(button(page, "Import"))
        expect(page.locator("output")).to_have_text("You are signed out. Reload the page to sign in again.")
        lost = page.evaluate("import('/static/shared.js').then((shared) => shared.whyDisconnected())")
        assert "signed out" in lost
        page.reload()
        sign_in()
        press(page.get_by_role("link", name="Forget a text"))
        page.get_by_label("Text to forget").fill("Redis")
        page.context.clear_cookies()
        press(button(page, "Look for it"))
        sign_in()
        expect(page.get_by_role("heading", level=1)).to_have_text("Forget a text")

        press(button(page, "Sign out"))
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.request.get(f"{url}/api/stats").status == 401
