"""Counts what was taken out of scrubbed text, and what stays in it that a sender may want to know of."""

import re
from collections import Counter

from tellback.privacy.scrub import PLACEHOLDER, REDACTED

_HOME = re.compile(
    r"(?:(?<![\w.\]])|(?<=\\n))(?:/Users/|/home/|[A-Za-z]:\\{1,8}Users\\{1,8})\w[\w.-]{0,63}(?=[/\\])"
)


class Tally:
    """Counts the marks in scrubbed text, so that what was masked earlier counts too."""

    def __init__(self) -> None:
        self.secrets = self.paths = self.redactions = 0
        self.other_homes: Counter[str] = Counter()
        """Home folders that were left in, since nothing says that they are the sender's."""

    def add(self, scrubbed: str) -> None:
        self.secrets += scrubbed.count("[masked:")
        self.paths += len(PLACEHOLDER.findall(scrubbed))
        self.redactions += scrubbed.count(REDACTED)
        self.other_homes.update(_homes(scrubbed))


def _homes(text: str) -> list[str]:
    """Return what looks like a home folder, whoever's it is."""
    if "Users" not in text and "/home/" not in text:
        return []
    return [re.sub(r"\\+", r"\\", home) for home in _HOME.findall(text)]
