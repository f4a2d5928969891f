"""Finds what the name of a function or the number of a pull request stands for in a repository."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tellback.core.git import Repository

PULL_REQUEST = re.compile(r"(?:#|pr[/#-]?|https?://\S+/pull/)?(\d{1,9})/?", re.IGNORECASE)
FUNCTION = re.compile(r"(?:(.+):)?([A-Za-z_]\w{0,200})(?:\(\))?")

_DEFINITION = (
    r"\b(?:def|fn|func|function\*?|fun|sub|class|struct|interface|enum|trait|type) +(?:\([^()]*\) *)?{0}\b"
    r"|\b(?:const|let|var) +{0}\b.*(?:=>|\bfunction\b|= *(?:async *)?\($)"
    r"|^\s*(?!(?:return|else|if|await|new|for|while|switch)\b)(?:[\w<>\[\]:*&]+ +)*[*&]?{0}\(.*\{{\s*$"
)
_MOST_DEFINITIONS = 5


class Definition(NamedTuple):
    path: str
    first: int
    last: int


def pull_request(repository: Repository, number: str) -> str | None:
    """Return the revisions of a pull request that was merged or squashed under GitHub's usual subject."""
    subject = re.compile(rf"^Merge pull request #{number}\b|\(#{number}\)$")
    options = ("--branches", "--remotes", "HEAD", "-F", f"--grep=#{number}", "--format=%H%x00%P%x00%s")
    for line in (repository.attempt("log", *options, "--") or "").split("\n")[:-1]:
        sha, parents, words = line.split("\0", 2)
        if subject.search(words):
            return f"{sha}^..{sha}" if " " in parents else sha
    return None


def definitions(repository: Repository, name: str, path: str | None) -> Iterator[Definition]:
    """Yield the lines of each function or class of this name. One ends where its indentation does."""
    defines = re.compile(_DEFINITION.format(name))
    found = repository.attempt("grep", "-nzwIF", "-e", name, "--", *filter(None, [path])) or ""
    rows = (line.split("\0", 2) for line in found.split("\n") if line.count("\0") >= 2)
    for file, number, _ in [row for row in rows if defines.search(row[2][:500])][:_MOST_DEFINITIONS]:
        first = last = int(number)
        head, *rest = (repository.root / file).read_text("utf-8", "replace").split("\n")[first - 1 :]
        for at, line in enumerate(rest, first + 1):
            if line.strip() and _indent(line) <= _indent(head) and line.lstrip()[0] not in "){":
                break
            last = at if line.strip() else last
        yield Definition(file, first, last)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
