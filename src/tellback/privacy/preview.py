"""Counts what was taken out of scrubbed text, and what stays in it that a sender may want to know of."""

import re
from collections import Counter

from tellback.core.results import Preview
from tellback.privacy.addresses import find_addresses
from tellback.privacy.scrub import PLACEHOLDER, REDACTED

TITLES_SHOWN = 5

_MASK = re.compile(r"\[masked:([\w-]+)\]")
_HOME = re.compile(
    r"(?:(?<![\w.\]])|(?<=\\n))(?:/Users/|/home/|[A-Za-z]:\\{1,8}Users\\{1,8})\w[\w.-]{0,63}(?=[/\\])"
)


class Tally:
    """Counts the marks in scrubbed text, so that what was masked earlier counts too."""

    def __init__(self, *, with_addresses: bool) -> None:
        """Addresses take longer to find than all the rest, and only a preview lists them."""
        self.secrets: Counter[str] = Counter()
        self.paths = self.redactions = 0
        self.other_homes: Counter[str] = Counter()
        """Home folders that stay: those that are no one's, such as a CI runner's, or all in a raw export."""
        self.emails: Counter[str] = Counter()
        self.hosts: Counter[str] = Counter()
        self._with_addresses = with_addresses

    def add(self, scrubbed: str) -> None:
        self.secrets.update(_MASK.findall(scrubbed))
        self.paths += len(PLACEHOLDER.findall(scrubbed))
        self.redactions += scrubbed.count(REDACTED)
        self.other_homes.update(_homes(scrubbed))
        for kind, address in find_addresses(scrubbed) if self._with_addresses else ():
            (self.emails if kind == "email" else self.hosts)[address] += 1

    def fill_in(self, preview: Preview) -> None:
        """Put the counts into a preview, the commonest of each list first."""
        preview.secrets_masked = dict(self.secrets.most_common())
        preview.paths_replaced, preview.redactions = self.paths, self.redactions
        preview.emails = dict(self.emails.most_common())
        preview.hosts = dict(self.hosts.most_common())
        preview.homes = dict(self.other_homes.most_common())


def _homes(text: str) -> list[str]:
    """Return what looks like a home folder, whoever's it is."""
    if "Users" not in text and "/home/" not in text:
        return []
    return [re.sub(r"\\+", r"\\", home) for home in _HOME.findall(text)]
