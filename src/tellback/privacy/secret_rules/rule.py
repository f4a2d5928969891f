"""A rule, and the pieces of pattern that the tables share.

A pattern is matched where one of its literals starts, whatever the literal's case. To stay linear, it
must not be able to read far and then fail from many starts: bound the run, or let it end where the next
literal would begin.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from tellback.privacy.secret_values import Span

# A word also starts after an escape: `\n` in JSON, `%3D` in a URL, a colour code in terminal output.
START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-D])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
QUOTE = r"""(?:\\{0,7}+["'])"""
BLANK = r"(?:[ \t]|\\{1,4}t)"
LINE_END = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
# What tools put before a line: `  12→`, `12\t`, `path:12:`, `path-12-`, `path.yml:`, a diff's mark.
MARGIN = (
    r"(?:[\w./@-]{1,160}?[:-]\d{1,7}[:-]|[\w./-]{1,160}\.\w{1,5}[:-](?=  )| {0,8}+\d{1,7}+"
    r"(?:[→\t:|-]|\\+t| \|?))?"
    r"(?:[+>]|-(?! [\w\"']))?"
)
NEXT_LINE = rf"(?>{BLANK}{{0,40}}+{LINE_END}{MARGIN}{BLANK}{{0,80}}+)"
GAP = rf"(?:{NEXT_LINE}{{1,3}}+|{BLANK}{{0,40}}+)"


@dataclass(eq=False)
class Rule:
    """One way to write a secret."""

    kind: str
    literals: Sequence[str]
    pattern: str
    locate: Callable[[re.Match[str]], list[Span]]
    sample: str
    """Must be masked between « and », or whole. `{N}`, `{N:upper}` and `{N:hex}` are N random characters."""
    harmless: str
    """Resembles the sample, and must stay."""
    lead: str = ""
    """Is matched first, once for all rules that share it. The pattern then starts where this ends."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return compiled(self.pattern)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use. Most never meet their literal, and would only slow every start."""
    return re.compile(pattern, re.ASCII)


def line_before(text: str, position: int, longest: int = 160) -> str:
    """Return the part of a line, real or escaped, that comes before a position."""
    return text[max(0, position - longest) : position].rpartition("\n")[2].rpartition("\\n")[2]
