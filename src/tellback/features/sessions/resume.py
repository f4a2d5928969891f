"""Makes a session ready to be resumed in its own tool."""

import os
from pathlib import Path, PurePath

from tellback.agents.agent import LocalAgent
from tellback.agents.registry import Registry
from tellback.core import times
from tellback.core.errors import NotFound, TellbackError
from tellback.core.results import RestoreReport
from tellback.core.run import as_text
from tellback.features.sessions import resume_command
from tellback.features.transfer.restore import restore_session
from tellback.features.transfer.resuming import TOOLS
from tellback.store import logs, reading

_ANOTHER_WAY = "`tellback handover` prints what another session needs to go on."


def prepare(registry: Registry, agent: LocalAgent, session_id: str, cwd: Path | None) -> RestoreReport:
    """Return the command that resumes a session, having restored its log if the tool lacks it."""
    with agent.read() as database:
        session = reading.read_session(database, agent.id, session_id)
        paths = [log.path for log in logs.logs_of_session(database, session_id)]
    if session is None:
        raise NotFound(f"{session_id} has just been removed; choose another session.")
    if not (command := resume_command(session)):
        raise TellbackError(f"No command resumes this {session.tool} session; {_ANOTHER_WAY}")
    notices = []
    if cwd is None:
        is_here = bool(session.cwd and os.path.isabs(session.cwd) and os.path.isdir(session.cwd))
        cwd = Path(session.cwd if session.cwd and is_here else ".")
        if session.cwd and not is_here:
            notices.append("The session's own folder is gone, so this one is used; --cwd names another.")
    if not cwd.is_dir():
        raise NotFound(f"There is no folder {str(cwd)!r} to resume the session in; check the path.")
    cwd = cwd.resolve()
    report = RestoreReport(
        session_id=session_id, agent=agent.id, tool=session.tool, cwd=as_text(str(cwd)), command=command
    )
    if session.tool in TOOLS:
        tool = TOOLS[session.tool](session_id, cwd, times.parse_timestamp(session.created_at) or times.now())
        if not ((path := tool.path(PurePath(), None)) and tool.existing(None, path)):
            report = restore_session(registry, agent, session_id, cwd)
    elif not any(map(os.path.exists, paths)):
        raise TellbackError(f"The log is gone, and one of {session.tool} cannot be restored; {_ANOTHER_WAY}")
    report.notices += notices
    return report
