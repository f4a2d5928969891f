"""Stores the sample history in the current format, for the tests that every later release must pass.

Run it once for each new format, with a scratch folder whose path may be published:
    python -m scripts.format_sample /sample
"""

import json
import os
import shutil
import sys
from pathlib import Path

import msgspec

from tellback import Library, LocalConversationStore
from tellback.store.schema import FORMAT

REPOSITORY = Path(__file__).resolve().parent.parent
_FORGOTTEN_SESSION = "d70a39d1"
FORGOTTEN_TEXT = "Redis"


def main(scratch: Path) -> None:
    """Write those samples of the current format that are not there yet. A released one never changes."""
    target = REPOSITORY / "tests" / "formats" / str(FORMAT)
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ.update(HOME=str(scratch), CLAUDE_CONFIG_DIR=str(scratch / "none"))
    for name, write in (("library", _write_plain_sample), ("eventful", _write_eventful_sample)):
        if not (target / name).exists():
            scratch.mkdir()
            write(scratch, target)
            shutil.rmtree(scratch)


def _write_plain_sample(scratch: Path, target: Path) -> None:
    with Library(scratch / "library") as library:
        _fill(library, scratch / "logs")
        library.export("shop", scratch / "shop.tar.gz")
        stored = _described(library)
    with Library(scratch / "receiver") as receiver:
        receiver.import_agent(scratch / "shop.tar.gz")
        exported = _described(receiver)
    shutil.copytree(library.home, target / "library", ignore=shutil.ignore_patterns("locks"))
    shutil.copy(scratch / "shop.tar.gz", target)
    for name, described in (("library", stored), ("export", exported)):
        (target / f"{name}.json").write_text(json.dumps(described, indent=1) + "\n")


def _write_eventful_sample(scratch: Path, target: Path) -> None:
    """Add several chats, a chat database of its own, tracked messages, and a text forgotten in all."""
    with Library(scratch / "library") as library:
        _fill(library, scratch / "logs")
        for store in chats(library.home):
            with store:
                store.add_message("user", f"Is {FORGOTTEN_TEXT} still running on the {store.hostname} box?")
                store.new_session()
                store.add_message("system", "Be brief. " * 400)
                store.add_message("user", f"Order basil for the {store.hostname}, not {FORGOTTEN_TEXT}.")
                store.add_message("assistant", "Ordered.", model="llama3.2", tokens_input=9, tokens_output=2)
        library.track_message("shop", "user", "Parcels go out on Mondays.")
        library.add_memory("Cache", f"{FORGOTTEN_TEXT} was switched off.", group_id="shop")
        library.forget(text=FORGOTTEN_TEXT)
        library.index()
        expected = answers(library)
    shutil.copytree(library.home, target / "eventful", ignore=shutil.ignore_patterns("locks"))
    (target / "eventful.json").write_text(json.dumps(expected, indent=1) + "\n")


def chats(home: Path) -> list[LocalConversationStore]:
    options = {"home": home, "inactivity_timeout_minutes": 1e9}
    return [
        LocalConversationStore(agent="shop", hostname="kitchen", **options),
        LocalConversationStore(home / "talk" / "talk.db", hostname="garden", **options),
    ]


def answers(library: Library) -> dict[str, object]:
    """Return the hits, messages, totals and chat history that a user would compare after an upgrade."""
    histories = []
    for store in chats(library.home):
        with store:
            histories += [message._asdict() for message in store.history()]
    hits = [
        {"query": query, "id": hit.id, "score": round(hit.relevance_score, 4)}
        for query in ("basil for the kitchen", "warehouse hours", "why were the sessions moved", "parcels")
        for hit in library.search(query, type="keyword", limit=100)
    ]
    episodes = [{"id": each.id, "name": each.name} for each in library.episodes().items]
    return _described(library) | {"hits": hits, "history": histories, "episodes": episodes}


def _fill(library: Library, logs: Path) -> None:
    """Index logs, and record a chat and a note."""
    shutil.copytree(REPOSITORY / "examples" / "history" / "projects" / "-home-dev-shop", logs)
    library.index(logs, embed=False)
    with LocalConversationStore(agent="shop", hostname="kitchen", home=library.home) as store:
        store.add_message("user", "Remind me to water the tomatoes.")
        store.add_message("assistant", "I will.", model="llama3.2", tokens_input=20, tokens_output=3)
    library.add_memory("Opening hours", "The warehouse closes at four on Fridays.", group_id="shop")
    library.forget(session=_FORGOTTEN_SESSION)
    library.index(logs)


def _described(library: Library) -> dict[str, object]:
    """Return all sessions, messages and usage, without costs, which follow the prices of the day."""
    sessions = library.sessions().items
    messages = [message for session in sessions for message in library.show(session.session_id).messages]
    described = msgspec.to_builtins(
        {"sessions": sessions, "messages": messages, "usage": library.stats(by="model").rows}
    )
    for row in (*described["messages"], *described["usage"]):
        row.pop("cost")
        row.pop("unpriced_responses", None)
    return described


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
