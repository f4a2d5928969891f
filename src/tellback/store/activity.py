"""What sessions did: the branches that they were on, and the files that they edited."""

import posixpath
import re

from tellback.store.database import Database

_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/|\[\[")
_EDITS = """SELECT DISTINCT m.session_id, c.path FROM changes c CROSS JOIN messages m ON m.id = c.message
WHERE c.name = ? AND c.name != ''"""


def sessions_on_branch(database: Database, branch: str) -> set[str]:
    """Return the ids of the sessions that were on a branch at any time."""
    sql = """SELECT session_id FROM conversation_sessions WHERE branch = ?1
    UNION SELECT m.session_id FROM branches b CROSS JOIN messages m ON m.id = b.message WHERE b.name = ?1"""
    return {session_id for (session_id,) in database.rows(sql, (branch,))}


def sessions_that_edited(database: Database, path: str) -> set[str]:
    """Return the ids of the sessions that wrote, moved or deleted a file.

    `path` is a bare name, the end of a path, or an absolute path in any clone of the project.
    """
    wanted = posixpath.normpath(path.replace("\\", "/"))
    while wanted.startswith("../"):
        wanted = wanted.removeprefix("../")
    edits = database.rows(_EDITS, (wanted.rpartition("/")[2],))
    paths = {edited for _, edited in edits}
    meant = {edited for edited in paths if _ends_with(edited, wanted)}
    if _ABSOLUTE.match(wanted):
        # Stored paths start at their session's folder. /clone/docs/README.md is not the README.md at the top.
        inside = [edited for edited in paths if not _ABSOLUTE.match(edited) and _ends_with(wanted, edited)]
        meant.update(sorted(inside, key=len)[-1:])
    return {session_id for session_id, edited in edits if edited in meant}


def _ends_with(path: str, end: str) -> bool:
    return path == end or path.endswith(f"/{end}")
