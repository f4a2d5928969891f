"""Writes the logs of a library with very many small projects."""

import json
import random
import uuid
from pathlib import Path

PROJECTS = 1000
_MESSAGES = 40


def scatter(texts: list[str], target: Path) -> None:
    """Fill `target`, laid out like Claude Code's `projects/`, with one short session per project."""
    chance = random.Random(0)
    for number in range(PROJECTS):
        session = str(uuid.UUID(int=chance.getrandbits(128)))
        records = (
            {
                "type": ("user", "assistant")[turn % 2],
                "uuid": str(uuid.UUID(int=chance.getrandbits(128))),
                "parentUuid": None,
                "sessionId": session,
                "cwd": f"/work/small-{number}",
                "timestamp": f"2026-01-{number % 28 + 1:02}T10:{turn:02}:00.000Z",
                "message": {"content": [{"type": "text", "text": text}]},
            }
            for turn, text in enumerate(chance.choices(texts, k=_MESSAGES))
        )
        path = target / f"-work-small-{number}" / f"{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
