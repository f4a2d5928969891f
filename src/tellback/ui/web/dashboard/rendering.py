"""Renders the templates, and holds the helpers that they may call."""

import base64
import hashlib
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tellback.core.results import Link, Message, Recap, Session, Transcript
from tellback.core.text import counted
from tellback.ui import display
from tellback.ui.display import message_range
from tellback.ui.web.dashboard import charts, conversation, markup

STATIC = Path(__file__).parent / "static"


def render(template: str, *, team: bool = False, **values: object) -> str:
    return _environment(team).get_template(template).render(values)


def url(path: str, **query: object) -> str:
    """Return an address with those of the parameters that have a value."""
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True, errors="replace")
    return f"{path}?{given}" if given else path


def segment(text: str) -> str:
    return quote(text, safe="", errors="replace")


def session_url(item: Session | Message | Link, **query: object) -> str:
    return url(f"/sessions/{segment(item.session_id)}", agent=item.agent, **query)


def when(timestamp: str | None) -> str:
    """Format a time like "Tue 29 Dec, 14:05". Unlike "5 min ago", it stays true on a page left open."""
    is_this_year = display.local_time(timestamp, "%Y") == str(datetime.now(UTC).astimezone().year)
    return display.local_time(timestamp, "%a %d %b, %H:%M" if is_this_year else "%d %b %Y, %H:%M")


def _printable(value: object) -> object:
    """Make a string safe. Every value in a template passes here, so no name or title can reorder a line."""
    return display.safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment(team: bool) -> Environment:
    """Set Jinja up. `team` is a global, as imported macros see no other values."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        code=markup.code,
        cost=display.usage_cost,
        counted=counted,
        diff_lines=conversation.diff_lines,
        dollars=display.dollars,
        duration=display.duration,
        inline=markup.inline,
        local_time=display.local_time,
        markdown=markup.markdown,
        marked=markup.marked,
        marking=markup.marking,
        number="{:,}".format,
        recap_facts=display.recap_facts,
        recap_quotes=display.recap_quotes,
        rounded=display.rounded,
        segment=segment,
        session_title=display.session_title,
        speaker=display.speaker,
        when=when,
    )
    environment.tests["recap"] = lambda session: isinstance(session, Recap)
    environment.globals.update(
        arrange=conversation.arrange,
        session_url=session_url,
        share=charts.share,
        summarise=conversation.summarise,
        team=team,
        url=url,
        zip=zip,
    )
    return environment


def standalone_page(transcript: Transcript, *, full: bool = False) -> str:
    """Return a session as one file that needs no server, script or network."""
    style = "".join((STATIC / name).read_text(encoding="utf-8") for name in ("base.css", "session.css"))
    return render(
        "standalone.html",
        transcript=transcript,
        extent=message_range(transcript),
        view=conversation.View(transcript.focus, full=full, served=False),
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
    )
