"""Holds an export's archive while it goes to a client or comes from one."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from tellback.agents.staging import transfer_folder
from tellback.core.errors import TellbackError
from tellback.team_library import AnyLibrary

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def scratch_file(library: AnyLibrary) -> Iterator[Path]:
    """Give a temporary path in the library, which unlike /tmp is private and on a real disk."""
    try:
        with transfer_folder(library.home) as folder:
            yield folder / "agent.tar.gz"
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise TellbackError("The server's disk has no room for the archive; free some space.") from None


def download(file: Path, agent: str) -> StreamingResponse:
    """Send a scratch file, which may be deleted as soon as this returns."""
    # A file without a name is gone however the download ends.
    nameless = tempfile.TemporaryFile(dir=file.parent.parent)  # noqa: SIM115 - `_chunks` closes it
    with file.open("rb") as archive:
        shutil.copyfileobj(archive, nameless)
    name = quote(agent, safe="", errors="replace")
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{name}.tar.gz",
        "content-length": str(nameless.tell()),
    }
    return StreamingResponse(_chunks(nameless), headers=headers, media_type="application/gzip")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk
