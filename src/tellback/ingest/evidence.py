"""Reads from a log which repository its session worked on. One that it only mentions or clones is none."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from tellback.agents.identity import Evidence, normal_remote
from tellback.agents.projects import folder_key, project_of
from tellback.archive.lines import records_of
from tellback.core.records import Message, Record, Remote
from tellback.readers.base import Reader
from tellback.readers.streams import LONGEST_LINE

# Only these lines are parsed, so that a look through a log takes little longer than to read it.
# Only this kind of match lets the library search with SIMD, thirty times as fast.
_TELLING = BytesAhoCorasick(
    [b" push", b'"push"', b'"To ', b"\\nTo ", b"gh pr ", b'"pr-link"', b'"repository'],
    MatchKind.LeftmostFirst,
)
_PUBLISHES = re.compile(r"\bgit\b[^\n;&|]{0,200}\bpush\b|\bgh pr ")
_CHANGES_FOLDER = re.compile(
    r"""(?:\b(?:cd|pushd|Set-Location)|\bgit -C) +(?:/d )?("[^"]*"|'[^']*'|[^\s;&|)]+)"""
)
_NAMES_A_REPOSITORY = re.compile(
    r"--git-dir|\bgh [^\n]*? (?:-R|--repo)\b|\bpush [^\n;&|]*?(?:://|@[\w.-]+:)|\bssh "
)
_PUSHED_TO = re.compile(r"^To (\S+)\r?\n[ +*=!-]", re.MULTILINE)


def read_evidence(reader: Reader, chunks: Iterable[bytes], cwd: str) -> Evidence:
    """Return what a log says of the project around `cwd`."""
    project = project_of(cwd)
    key_of = cache(lambda folder: folder_key(project_of(folder)))  # each looks at the disk
    named: list[str] = []
    linked: list[str] = []
    pushes: set[str | None] = set()
    was_here = True
    for record in _telling_records(reader, chunks):
        if isinstance(record, Remote):
            if was_here or not record.is_pull_request:
                (linked if record.is_pull_request else named).append(record.url)
        elif not isinstance(record, Message):
            continue
        elif record.kind == "tool_call" and record.tool_action == "shell" and _PUBLISHES.search(record.text):
            if was_here := _runs_in(project, record, key_of):
                pushes.add(record.call_id)
        elif record.kind == "tool_result" and record.call_id in pushes:
            named += _PUSHED_TO.findall(record.text)
    return Evidence(project, _normal(named), _normal(linked))


def _runs_in(project: str, call: Message, key_of: Callable[[str], str]) -> bool:
    folders = [call.cwd or project, *(each.strip("\"'") for each in _CHANGES_FOLDER.findall(call.text))]
    is_here = all(key_of(folder) == folder_key(project) for folder in folders if folder != ".")
    return is_here and not _NAMES_A_REPOSITORY.search(call.text)


def _normal(urls: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(normal_remote, urls))))


def _telling_records(reader: Reader, chunks: Iterable[bytes]) -> Iterator[Record]:
    for chunk in chunks:
        for start, stop in _telling_lines(chunk):
            yield from records_of(reader, chunk[start:stop].removeprefix(b"\xef\xbb\xbf"))


def _telling_lines(chunk: bytes) -> Iterator[tuple[int, int]]:
    stop = 0
    for _, found, _ in _TELLING.find_matches_as_indexes(chunk):
        if found >= stop:
            stop = chunk.find(b"\n", found) + 1 or len(chunk)
            start = chunk.rfind(b"\n", 0, found) + 1
            if stop - start < LONGEST_LINE:
                yield start, stop
