"""The reason that was given for lines which an edit is about to take out."""

import re
from collections.abc import Iterator

from tellback.core.patches import FileChange, line_checksum
from tellback.core.prompts import gist, own_words
from tellback.core.results import RecallItem
from tellback.core.text import indexed_text
from tellback.features.recall.items import Scope
from tellback.privacy.masking import mask
from tellback.search.query import content_stems
from tellback.search.turns import sentences
from tellback.store import changes, reading
from tellback.store.changes import Made
from tellback.store.database import Database

_GIVES_A_REASON = re.compile(
    r"\b(?:because|otherwise|so that|to (?:avoid|prevent)|prevents|work ?around"
    r"|on purpose|deliberate|intentional)|ため|ので|因为",
    re.IGNORECASE,
)
# The reason must speak of these very lines.
_SHARED_WORDS = 2
_MOST_EDITS = 3
_QUOTED_CHARACTERS = 300


def stated_reason(scope: Scope, change: FileChange) -> Iterator[RecallItem]:
    if scope.checkout and not scope.checkout.holds(change.path):
        return
    kept = {line_checksum(mask(line)[0]) for line in change.added}
    old = (
        scope.checkout.lines(change.path)
        if scope.checkout and change.operation != "update"
        else change.removed
    )
    removed = {key: line for line in old if (key := line_checksum(mask(line)[0])) and key not in kept}
    path = "/" + change.path.replace("\\", "/")
    with scope.agent.read() as database:
        made = changes.changes_named(database, [path.rpartition("/")[2]], "", scope.stop or "~")
        wrote = [
            each
            for each in made
            if path.endswith("/" + each.change.path.lstrip("/")) and each.change.added & removed.keys()
        ]
        items = [
            _item(database, each, [removed[key] for key in each.change.added & removed.keys()])
            for each in reversed(wrote[-_MOST_EDITS:])
            if all(other.session_id != scope.session_id for other in wrote if other.row >= each.row)
        ]
    yield from [item for item in items if item][:1]


def _item(database: Database, made: Made, lines: list[str]) -> RecallItem | None:
    """Return the sentence of the edit's turn that gives a reason, and has most of the lines' words."""
    subject = content_stems(indexed_text("\n".join(lines)))
    rows = [
        row for row, kind, _ in reading.turn_around(database, made.row) if kind in ("prompt", "reply", "plan")
    ]
    reasons = [
        (len(subject & content_stems(indexed_text(sentence))), sentence, row, message)
        for row, message in reading.read_messages(database, "", rows).items()
        for sentence in sentences(own_words(message.content))
        if _GIVES_A_REASON.search(sentence)
    ]
    if not reasons or (best := max(reasons, key=lambda each: each[:3]))[0] < _SHARED_WORDS:
        return None
    _, sentence, _, said = best
    reason = gist(sentence, _QUOTED_CHARACTERS)
    text = f'This edit takes out lines of {made.change.path} that were written for a reason: "{reason}"'
    return RecallItem(id=said.id, session_id=said.session_id, timestamp=said.timestamp, text=text)
