"""Runs the tools. As a program, it is the child process in which `tellback mcp` runs them."""

import sys
import threading
from pathlib import Path
from typing import Any

from tellback.core.errors import NotFound, TellbackError
from tellback.core.results import Progress
from tellback.features.background.on_demand import answer_calls
from tellback.library import Library
from tellback.team_library import AnyLibrary, TeamLibrary
from tellback.ui.display import one_line
from tellback.ui.mcp import tools

_WHERE_IDS_ARE = (
    'list_sessions(agent="*") shows projects and session ids; search_conversations cites messages.'
)
_FIRST_INDEX_WAIT_SECONDS = 5.0


def call_tool(toolbox: tools.HistoryTools, name: str, arguments: dict[str, Any]) -> str:
    """Return a tool's answer, or raise an error that is worded for a model."""
    try:
        return str(getattr(toolbox, name)(**arguments))
    except tools.NothingToRead as plain:
        return str(plain)
    except NotFound as error:
        # Where its advice names a command, a model has tools instead.
        raise TellbackError(f"{error.problem}. {_WHERE_IDS_ARE}" if error.lookup else str(error)) from None
    except (TellbackError, OSError) as error:
        raise TellbackError(str(error)) from None


def _serve_parent(library: AnyLibrary) -> None:
    stop = threading.Event()
    # In a thread, so that a call can answer from what has been read so far.
    first_index = threading.Thread(target=_fill_if_empty, args=(library, stop), daemon=True)

    def catch_up() -> bool:
        first_index.join(_FIRST_INDEX_WAIT_SECONDS)
        return not first_index.is_alive() and library.refresh()

    def answer(
        kind: type[tools.HistoryTools], project: Path | None, name: str, arguments: dict[str, Any]
    ) -> str:
        return call_tool(kind(library, project, catch_up), name, arguments)

    first_index.start()
    try:
        answer_calls(answer)
    finally:
        stop.set()
        first_index.join()


class _Stopped(BaseException):
    """Ends an index run from its progress callback. The next run goes on where it stopped."""


def _fill_if_empty(library: AnyLibrary, stop: threading.Event) -> None:
    def raise_if_stopped(_: Progress) -> None:
        if stop.is_set():
            raise _Stopped

    try:
        if library.is_empty():
            _log("The library is empty, so Tellback is looking for logs in the standard folders.")
            for notice in library.index(embed=False, progress=raise_if_stopped).notices:
                _log(notice)
    except _Stopped:
        pass
    except (TellbackError, OSError) as error:
        _log(str(error))


def _log(sentence: str) -> None:
    print(one_line(sentence), file=sys.stderr, flush=True)


if __name__ == "__main__":
    _home, _index = sys.argv[1:]
    with (TeamLibrary if _index == "team" else Library)(_home) as _library:
        _serve_parent(_library)
