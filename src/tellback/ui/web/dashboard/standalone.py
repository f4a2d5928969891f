"""A session as one file that needs no server, script or network."""

import base64
import hashlib

from markupsafe import Markup

from tellback.core.results import Transcript
from tellback.ui.display import extent
from tellback.ui.web.dashboard.rendering import STATIC, render


def standalone_page(transcript: Transcript, *, full: bool = False) -> str:
    style = "".join((STATIC / name).read_text(encoding="utf-8") for name in ("base.css", "session.css"))
    return render(
        "standalone.html",
        transcript=transcript,
        extent=extent(transcript),
        view={"focus": transcript.focus, "full": full, "served": False},
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
    )
