"""Kiro CLI and Cowork keep a session's title beside its log, and write it when they like."""

import json

import pytest
from privacy.every_byte import texts_under
from support.stored import contents

SESSION = "5e1f0000-0000-4000-8000-000000000701"


def kiro(home, texts, title):
    log = home / f".kiro/sessions/cli/{SESSION}.jsonl"
    records = [
        {"kind": "Prompt", "data": {"message_id": f"m{n}", "content": [{"kind": "text", "data": text}]}}
        for n, text in enumerate(texts)
    ]
    return log, records, log.with_suffix(".json"), {"session_id": SESSION, "cwd": "/work/zoo", "title": title}


def cowork(home, texts, title):
    folder = home / "Claude/local-agent-mode-sessions/account/team"
    records = [
        {"type": "user", "uuid": f"m{n}", "sessionId": SESSION, "message": {"content": text}}
        for n, text in enumerate(texts)
    ]
    log = folder / f"local_1/.claude/projects/-sessions/{SESSION}.jsonl"
    return log, records, folder / "local_1.json", {"userSelectedFolders": ["/work/zoo"], "title": title}


@pytest.fixture(params=[kiro, cowork])
def index(request, home, library):
    def index(texts, title, indent=""):
        log, records, beside, about = request.param(home, texts, title)
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("".join(f"{indent}{json.dumps(record)}\n" for record in records))
        beside.write_text(json.dumps(about))
        assert library.index(log.parent, embed=False).problems == []

    return index


def test_a_title_that_comes_or_changes_later_is_read(library, index):
    index(["One"], "")
    for texts, title in ((["One", "Two"], "Otters"), (["One", "Two", "Three"], "Beavers")):
        index(texts, title)
        assert library.sessions().items[0].title == title
    library.index(rebuild=True, embed=False)
    assert library.sessions().items[0].title == "Beavers"


@pytest.mark.parametrize("first_title", ["Otters", "Zebrafinch and zebrafinch"])
@pytest.mark.parametrize("indent", ["", " "], ids=["extended", "rewritten"])
def test_a_later_title_does_not_bring_back_forgotten_text(library, index, first_title, indent):
    index(["One", "The zebrafinch"], first_title)
    library.forget(text="zebrafinch")
    index(["One", "The zebrafinch", "Three"], "All about the zebrafinch", indent)
    assert not any("zebrafinch" in text for text in texts_under(library.home).values())
    library.forget(text="Three")
    assert sorted(contents(library)) == ["One", "The [forgotten]", "[forgotten]"]
