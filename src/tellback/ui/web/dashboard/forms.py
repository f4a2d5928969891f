"""Reads posted forms, and ties a step that cannot be undone to the page that described it."""

import hmac
import json
import secrets
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request

_KEY = secrets.token_bytes(32)


async def _fields(request: Request) -> dict[str, str]:
    pairs = parse_qsl((await request.body()).decode(errors="replace"))
    return {name: value.replace("\r\n", "\n").strip() for name, value in pairs}


Form = Annotated[dict[str, str], Depends(_fields)]


def signature(action: str, choices: object) -> str:
    """Return the value of the button that confirms exactly this. No other site can know it."""
    return hmac.new(_KEY, json.dumps([action, choices]).encode(), "sha256").hexdigest()


def is_confirmed(form: dict[str, str], action: str, choices: object) -> bool:
    return hmac.compare_digest(form.get("confirm", "").encode(), signature(action, choices).encode())
