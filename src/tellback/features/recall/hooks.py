"""Takes a coding tool's event. Most deserve no answer, and are turned away before the library is opened."""

import os
from typing import Literal, NamedTuple

_WHOLE_FILE = "*** Add File: "


class Moment(NamedTuple):
    kind: Literal["start", "prompt", "failure", "compaction", "edit"]
    folder: str
    session_id: str
    text: str = ""
    """The prompt, a command's output, or an edit as a patch."""
    has_failed: bool = False


def respond(moment: Moment) -> str:
    """Return what to hand the agent, which is mostly nothing."""
    if not _may_matter(moment):
        return ""
    from tellback.features.recall.moments import answer

    return answer(*moment)


def _may_matter(moment: Moment) -> bool:
    if moment.kind == "prompt":
        from tellback.core.prompts import has_substance

        return has_substance(moment.text)
    if moment.kind == "failure":
        from tellback.core.failures import error_line

        return error_line(moment.text, has_failed=moment.has_failed) is not None
    if moment.kind == "edit" and moment.text.startswith(_WHOLE_FILE):
        return os.path.exists(
            os.path.join(moment.folder, moment.text.partition("\n")[0].removeprefix(_WHOLE_FILE))
        )
    return moment.kind != "edit" or "\n-" in moment.text
