"""The API's description, served at /api/openapi.json."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from tellback.core import __version__
from tellback.ui.web.api.answers import SCHEMAS

_DESCRIPTION = """Search and read what you and your AI agents said.

An empty parameter counts as left out. The WebSocket `/api/events` tells of new messages and of progress."""


def describe(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(title="Tellback", version=__version__, description=_DESCRIPTION, routes=app.routes)
    document["paths"] = {path: item for path, item in document["paths"].items() if path.startswith("/api/")}
    for item in document["paths"].values():
        for operation in item.values():
            operation["responses"].pop("422", None)  # FastAPI's own; here a bad parameter is a 400
            for parameter in operation.get("parameters", ()):
                _drop_null(parameter["schema"])
    document["components"] = {
        "schemas": SCHEMAS,
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    document["security"] = [{}, {"token": []}]
    return document


def _drop_null(schema: dict[str, Any]) -> None:
    """A URL has no way to say null."""
    if "anyOf" in schema:
        schema.update(next(choice for choice in schema.pop("anyOf") if choice.get("type") != "null"))
