"""Adds what is new in the public surface to its snapshot. It never takes a line out."""

import asyncio
import dataclasses
import inspect
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click
from fastapi import FastAPI
from mcp import Client
from starlette.routing import WebSocketRoute

import tellback
from scripts.command_reference import contexts
from tellback import Library, TeamLibrary, readers
from tellback.core import results
from tellback.ui.mcp.server import build_server
from tellback.ui.web import access, events
from tellback.ui.web.app import PAGE_ROUTERS, create_app
from tellback.ui.web.dashboard import pages

SNAPSHOT = Path(__file__).resolve().parents[1] / "tests" / "release" / "surface.txt"


def recorded() -> set[str]:
    return set(SNAPSHOT.read_text(encoding="utf-8").splitlines())


def surface() -> set[str]:
    """A line for each thing that someone's program may rely on."""
    with tempfile.TemporaryDirectory() as home, Library(home) as library, TeamLibrary(home) as team:
        return {
            *_python(),
            *_commands(),
            *_routes(library),
            *_pages(),
            *_tools("mcp", library),
            *_tools("mcp-team", team),
        }


def _python() -> Iterator[str]:
    for module in (tellback, readers):
        for name in module.__all__:
            yield from _described(f"python {module.__name__}.{name}", getattr(module, name))
    for name, value in vars(results).items():
        if inspect.isclass(value) and value.__module__ == results.__name__ and not name.startswith("_"):
            yield from (f"result {name}.{member}" for member in _members(value))
            # JSON has them under these names.
            yield from (f"result {name}.{key}" for key in getattr(value, "__struct_encode_fields__", ()))


def _described(line: str, value: object) -> Iterator[str]:
    yield line
    if inspect.isclass(value):
        if not issubclass(value, Exception):
            yield from _parameters(line, value)
        for name in _members(value):
            yield f"{line}.{name}"
            if inspect.isroutine(member := getattr(value, name, None)):
                yield from _described(f"{line}.{name}", member)
    elif inspect.isfunction(value) or inspect.ismethod(value):
        yield from _parameters(line, value)


def _members(kind: type) -> set[str]:
    """Those that Tellback defines, since the ones inherited from Python vary with its version."""
    names = {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else set()
    for base in kind.__mro__:
        if base.__module__.startswith("tellback"):
            names.update(vars(base), inspect.get_annotations(base))
    return {name for name in names if not name.startswith("_")}


def _parameters(line: str, function: Callable[..., object]) -> Iterator[str]:
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(parameters, 1):
        if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{line}({each.name})"
        if each.default is not each.empty:
            yield f"{line}({each.name}) optional"
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{line}({each.name}) at {place}"


def _commands() -> Iterator[str]:
    for context in contexts():
        line = f"cli {context.command_path}"
        yield line
        for parameter in context.command.params:
            if isinstance(parameter, click.Argument):
                # Nobody types a placeholder, so it is recorded under the name that programs use.
                yield f"{line} {parameter.make_metavar(context).replace('PROJECT', 'AGENT')}"
                continue
            yield from (f"{line} {flag}" for flag in parameter.opts + parameter.secondary_opts)
            for choice in getattr(parameter.type, "choices", ()):
                yield f"{line} {parameter.opts[-1]} {choice}"


def _routes(library: Library) -> Iterator[str]:
    app = create_app(library)
    # OpenAPI describes neither the WebSocket nor MCP.
    for route in (*events.router.routes, *app.routes):
        if isinstance(route, WebSocketRoute) or getattr(route, "endpoint", None) is app.state.mcp:
            yield f"http {route.path}"
    yield from _operations("http", app)


def _pages() -> Iterator[str]:
    """The addresses that people bookmark. Those under /fragments are for the pages' own scripts."""
    described = FastAPI()
    for route in (route for router in (*PAGE_ROUTERS, access.router) for route in router.routes):
        if not route.path.startswith("/fragments/"):
            described.add_api_route(route.path, route.endpoint, methods=route.methods)
    yield from _operations("page", described)
    yield from (f"page GET / query {name}" for name in pages.SEARCH_FIELDS)


def _operations(label: str, app: FastAPI) -> Iterator[str]:
    for path, operations in app.openapi()["paths"].items():
        for method, operation in operations.items():
            line = f"{label} {method.upper()} {path}"
            yield line
            yield from (f"{line} {each['in']} {each['name']}" for each in operation.get("parameters", ()))


def _tools(label: str, library: Library) -> Iterator[str]:
    async def listed():
        async with Client(build_server(library)) as client:
            return (await client.list_tools()).tools

    for tool in asyncio.run(listed()):
        yield f"{label} {tool.name}"
        required = tool.input_schema.get("required", ())
        for name in tool.input_schema["properties"]:
            yield f"{label} {tool.name}({name})"
            if name not in required:
                yield f"{label} {tool.name}({name}) optional"


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(recorded() | surface())), encoding="utf-8")
