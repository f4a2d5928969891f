"""Export and import. A request carries the archive itself, and never names a place on the server."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from tellback.agents.staging import transfer_folder
from tellback.core.errors import InvalidInput, TellbackError
from tellback.core.results import ExportReport, ImportReport
from tellback.features.transfer.export_file import Refused
from tellback.team_library import AnyLibrary
from tellback.ui.web.api.answers import answer, returns
from tellback.ui.web.api.limits import LARGEST_IMPORT
from tellback.ui.web.api.parameters import AgentId, EndDate, Name, StartDate, library_of, refuse_unknown

router = APIRouter(prefix="/api", dependencies=[Depends(refuse_unknown)])

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BYTES = {"schema": {"type": "string", "format": "binary"}}
_EXPORT_RESPONSES = returns(ExportReport, "The archive, or for a dry run its report.")
_EXPORT_RESPONSES[200]["content"]["application/gzip"] = _BYTES


@router.get("/agents/{id}/export", responses=_EXPORT_RESPONSES)
def export_agent(
    request: Request,
    id: AgentId,
    start_date: StartDate = None,
    end_date: EndDate = None,
    exclude_session: Annotated[tuple[Name, ...], Query(description="Leave these sessions out.")] = (),
    redact: Annotated[tuple[Name, ...], Query(description="Replace these texts, in any case.")] = (),
    with_model: Annotated[bool, Query(description="Bundle the embedding model.")] = False,
    raw: Annotated[bool, Query(description="Keep secrets and paths. Needs a server with a token.")] = False,
    dry_run: Annotated[bool, Query(description="Only report what would go.")] = False,
) -> Response:
    """An agent as one .tar.gz, with secrets masked and paths replaced."""
    if raw and request.app.state.access.token is None:
        # Every user of the machine can reach a loopback port, and the kept copies are private to one.
        raise HTTPException(403, "raw needs a server started with --token; or use `tellback export --raw`.")
    library = library_of(request)
    with _scratch_file(library) as file:
        report = library.export(
            id,
            file,
            since=start_date,
            until=end_date,
            exclude_sessions=exclude_session,
            redact=redact,
            with_model=with_model,
            raw=raw,
            dry_run=dry_run,
        )
        if dry_run:
            return answer(report)
        # A file without a name is gone however the download ends.
        nameless = tempfile.TemporaryFile(dir=file.parent.parent)  # noqa: SIM115 - `_chunks` closes it
        with file.open("rb") as archive:
            shutil.copyfileobj(archive, nameless)
    name = quote(report.agent, safe="", errors="replace")
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{name}.tar.gz",
        "content-length": str(nameless.tell()),
    }
    return StreamingResponse(_chunks(nameless), headers=headers, media_type="application/gzip")


@router.post(
    "/import",
    responses=returns(ImportReport, "What was added."),
    description=f"Verify an export and add it. The body is the .tar.gz, up to {LARGEST_IMPORT >> 30} GiB.",
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": _BYTES}}},
)
async def import_agent(
    request: Request,
    name: Annotated[Name | None, Query(alias="as", description="Give the agent this id.")] = None,
) -> Response:
    if name is not None and not name.strip():
        raise InvalidInput("as is blank; give a name, or leave it out.")
    library = library_of(request)
    with _scratch_file(library) as file:
        try:
            with file.open("wb") as upload:
                async for chunk in request.stream():
                    await run_in_threadpool(upload.write, chunk)
            return answer(await run_in_threadpool(library.import_agent, file, name=name))
        except ClientDisconnect:
            raise InvalidInput("The body was cut short; send it again.") from None
        except TellbackError as error:
            kind = InvalidInput if isinstance(error, Refused | InvalidInput) else TellbackError
            told = str(error).replace(str(file), "the uploaded file")
            raise kind(told[:1].upper() + told[1:]) from None


@contextmanager
def _scratch_file(library: AnyLibrary) -> Iterator[Path]:
    """In the library, which is private and on a real disk, as the system's folder may not be."""
    try:
        with transfer_folder(library.home) as folder:
            yield folder / "agent.tar.gz"
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise TellbackError("The server's disk has no room for the archive; free some space.") from None


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk
