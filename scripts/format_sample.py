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


def main(scratch: Path) -> None:
    target = REPOSITORY / "tests" / "formats" / str(FORMAT)
    if target.exists():
        sys.exit(f"{target} exists, and a released sample never changes.")
    scratch.mkdir()
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ.update(HOME=str(scratch), CLAUDE_CONFIG_DIR=str(scratch / "none"))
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
    shutil.rmtree(scratch)


def _fill(library: Library, logs: Path) -> None:
    """Logs, and some of all that exists only in the database."""
    shutil.copytree(REPOSITORY / "examples" / "history" / "projects" / "-home-dev-shop", logs)
    library.index(logs, embed=False)
    with LocalConversationStore(agent="shop", hostname="kitchen", home=library.home) as store:
        store.add_message("user", "Remind me to water the tomatoes.")
        store.add_message("assistant", "I will.", model="llama3.2", tokens_input=20, tokens_output=3)
    library.add_memory("Opening hours", "The warehouse closes at four on Fridays.", group_id="shop")
    library.forget(session=_FORGOTTEN_SESSION)
    library.index(logs)


def _described(library: Library) -> object:
    """Without costs, which follow the prices of the day."""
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
