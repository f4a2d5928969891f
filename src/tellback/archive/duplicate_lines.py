"""Finds where a fork's bookkeeping repeats messages that are being removed.

Codex, for one, writes each message twice. Only one of the two lines has the id that a tombstone names.
"""

from collections.abc import Iterable
from pathlib import Path

from tellback.archive import copies
from tellback.archive.rewrite import open_copy
from tellback.core.records import Message
from tellback.privacy.masking import mask
from tellback.privacy.rewording import Number
from tellback.privacy.tombstones import Spans, Tombstone, TombstoneFilter, plan_cut

# A command may have printed the folder or the branch, which belong to the session that stays.
PLACE_FIELDS = ("cwd", "branch", "gitBranch")


def cut_duplicates(folder: Path, tombstones: TombstoneFilter, texts: Iterable[str]) -> set[Tombstone]:
    """Return the cuts that empty such lines. `tombstones` hold back the messages, which said `texts`."""
    said = {line for text in texts for line in _lines(text)}

    def find(_: int, text: str, field: str | None) -> Spans:
        lines = _lines(mask(text)[0])
        is_text = field not in PLACE_FIELDS and not isinstance(text, Number)
        return [(0, len(text))] if lines and is_text and said.issuperset(lines) else []

    cuts: set[Tombstone] = set()
    for name in copies.list_copies(folder) if said else ():
        copy = open_copy(folder, name, tombstones)
        bookkeeping, has_lost_lines = [], False
        for _, line in copy.lines() if copy else ():
            has_lost_lines |= line.is_changed and not line.data
            if line.data and not any(isinstance(record, Message) for record in line.records):
                bookkeeping.append(line.data)
        if has_lost_lines:
            for cut in filter(None, (plan_cut(data, find) for data in bookkeeping)):
                cuts.update(cut.tombstones())
    return cuts


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
