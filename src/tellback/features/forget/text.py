"""Finds a text in everything that one agent holds, and plans the cuts that take it out."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from unicodedata import east_asian_width

import msgspec

from tellback.agents.agent import LocalAgent
from tellback.agents.projects import working_folders
from tellback.archive import copies
from tellback.archive.duplicate_lines import PLACE_FIELDS
from tellback.archive.lines import Line, LineReader, ReadingState
from tellback.archive.rewrite import KeptCopy, open_copy
from tellback.core.records import Message, digest
from tellback.privacy.masking import mask
from tellback.privacy.rewording import ID_FIELDS, KEY, Document, Number, is_in_data, is_structure, strings_of
from tellback.privacy.spans import Search, find_across, find_escaped, merged
from tellback.privacy.tombstones import (
    FORGOTTEN,
    Cut,
    Outcome,
    Spans,
    Tombstone,
    TombstoneFilter,
    branch_owner,
    field_owner,
    own_name,
    plan_cut,
)
from tellback.store import history, logs
from tellback.store.database import Database
from tellback.store.logs import LogRow

_COUNT_FIELD = re.compile(
    r"token|cost|time|duration|ordinal|index|count|input|output|cache|line", re.IGNORECASE
)
# A shorter text, or one of hex digits, turns up in random ids by chance.
_TELLING = re.compile(r"(?=.*[g-z]).{6}|.{12}", re.IGNORECASE)
# A tool's name is shorter, and a reader needs it.
_SHORTEST_EMPTIED = 20
_LEAST_LEFT = 8
_MOST_LETTERS = 12
_GLUES = ("\n", "")
_MESSAGE_FIELDS = ("content", "text", "message", "parts")
_OWN_KEYS = ("name", "uuid", "working_directories", "embedding_model")


class TextFinder:
    def __init__(self, agent: LocalAgent, database: Database, search: Search) -> None:
        self.found: set[Tombstone] = set()
        self.outcomes: list[tuple[str, Outcome]] = []
        self.needs_purge = False
        self.occurrences = 0
        self.messages: set[str] = set()
        self.longer_words: Counter[str] = Counter()
        self.sessions: set[str] = set()
        self._agent, self._database, self._search = agent, database, search
        self._tombstones = agent.tombstones(database)
        self._kept: set[str] = set()
        """The messages that a copy holds."""
        self._reader_words: set[str] = set()
        """The tools whose reader goes by the text, or writes it itself, as in a patch's headings."""
        self._names = {agent.id: "the project's name"}

    def run(self) -> list[LogRow]:
        """Plan the cuts in the archive and the database, and return the logs that have the text."""
        agent, rows = self._agent, logs.all_logs(self._database)
        self._names |= dict.fromkeys(working_folders(agent.read_config(), ()), "the project's folder")
        names = {name for name in copies.list_copies(agent.conversations) if self._search_copy(name)}
        in_copies, self.occurrences = self.occurrences, 0
        self._search_rows()
        self.occurrences = max(self.occurrences, in_copies) or self._count_in_leftovers()
        # No copy leads to these, so they cannot be searched. A purge removes them.
        self.needs_purge |= bool(copies.leftovers(agent.conversations, [log.copy for log in rows]))
        self.needs_purge |= self.occurrences > 0 or agent.awaits_purge(self._database)
        self._names |= dict.fromkeys((log.path for log in rows), "a log's path")
        return [log for log in rows if log.copy in names]

    def lasting_places(self) -> list[str]:
        """Describe where the text is part of a name, which cannot change: things are known by theirs."""
        places = [f"{what}, {name}" for name, what in self._names.items() if self._has_it(name)]
        places += [
            f"the words that mark {tool} records, or in which Tellback shows them"
            for tool in sorted(self._reader_words)
        ]
        if any(
            self._has_it(str(value))
            for key, value in self._agent.read_config().items()
            if key not in _OWN_KEYS
        ):
            places.append(f"the project's settings, {self._agent.path / 'config.json'}")
        return places

    def _search_rows(self) -> None:
        """Give each text of the database its own tombstone, in case it has to be rescued from there."""
        for _, message in history.messages(self._database):
            self._cut_texts([message.cwd], "cwd")
            self._cut_texts([message.tool_name], "tool_name")
            places = [] if message.key in self._kept else [message.key]
            if self._cut_texts([message.text, message.details], message.key, places):
                self.messages.add(message.key)
                self._note_longer_words(message.text)
                self.sessions.add(message.session_id)
        for session in history.sessions(self._database):
            self._cut_texts([session.cwd], "cwd")
            self._cut_texts([session.hostname], "hostname")
            self._cut_texts([session.branch], branch_owner(session.session_id))
            self._names[session.session_id] = "a session's id"
        for session_id, title in history.titles(self._database).items():
            self._cut_texts([title.text], session_id, [session_id])

    def _note_longer_words(self, text: str) -> None:
        for start, stop, mark in self._search(text):
            before = _letters(text[max(start - _MOST_LETTERS, 0) : start + 1][::-1])[::-1]
            after = _letters(text[stop - 1 : stop + _MOST_LETTERS])
            if (before or after) and not self._has_it(word := f"{before}{mark}{after}".lower()):
                self.longer_words[word] += 1

    def _count_in_leftovers(self) -> int:
        """Count it in the database's backups, and in the free pages of one that was another program's."""
        # The backup from an upgrade has only what the archive has too.
        files = [path.read_bytes() for path in self._agent.backups() if ".format-" not in path.name]
        if files or not self._agent.owns_folder:
            files.append(self._database.connection.serialize("main") or b"")
        return sum(any(self._search(data.decode(errors="replace"))) for data in files)

    def _search_copy(self, name: str) -> bool:
        before = self.occurrences
        copy = open_copy(self._agent.conversations, name, self._tombstones)
        if copy is None:
            return False  # a purge drops whatever cannot be read
        rehearsal = _Rehearsal(copy)
        for place, line in copy.lines():
            self.needs_purge |= line.is_changed
            places = [place, *copy.uids(line)]
            self._kept.update(places[1:])
            cut = self._cut_of_line(line, rehearsal.try_out, copy.header.tool)
            beside = {
                name: self._cut_of(data, is_record=False) for name, data in (line.side_files or {}).items()
            }
            if cut or any(beside.values()):
                self._note_outcomes(places, line, _after(line, cut, beside, rehearsal.try_out))
                places += self._aliases_that_go(copy, line)
            rehearsal.go_on(line, cut)
            for each in (cut, *beside.values()):
                self._note(each, places)
        self._names |= dict.fromkeys(copy.paths, "a log's path")
        return self.occurrences > before

    def _aliases_that_go(self, copy: KeptCopy, line: Line) -> list[str]:
        """Return the other ids of the messages that lose text. A later fork may have only those."""
        losing = (each for each in line.records if isinstance(each, Message) and self._has_it(each.text))
        return [alias for message in losing for alias in copy.reader.uids(message)[1:]]

    def _note_outcomes(self, places: list[str], before: Line, after: Line) -> None:
        """Note what is left of a line and of its messages, which the other `places` are."""
        old, new = (
            [each.text for each in line.records if isinstance(each, Message)] for line in (before, after)
        )
        # Masked, and without the rest of the line, it is the same on every machine.
        said = [mask(text)[0] for text in new]
        rest = (data.decode(errors="replace") for data in (after.data, *(after.side_files or {}).values()))
        left = digest(*(said if new != old else rest))
        # Where a side file is there, a message has that file's text instead of the preview in the line.
        in_files = [data.count(FORGOTTEN.encode()) for data in (after.side_files or {}).values()]
        counts = (min([text.count(FORGOTTEN), *in_files]) for text in said)
        for place, marks in zip(places, [after.marks, *counts], strict=False):
            self.outcomes.append((place, Outcome(len(self._tombstones.outcomes(place)), marks, left)))

    def _cut_of_line(self, line: Line, read: Callable[[bytes], list[Message]], tool: str) -> Cut | None:
        """Plan a line's cut, and have its reader prove that it takes out the text and spares the messages."""
        said = "\n".join(record.text for record in line.records if isinstance(record, Message))
        owner, is_said = own_name(line.data) if _is_anonymous(line) else "", self._has_it(said)
        cut = self._cut_of(line.data, is_record=True, owner=owner, said=said if is_said else "")
        if cut is None and not is_said:
            return None
        self._note_repeats(line.data, said)
        kinds = [record.kind for record in line.records if isinstance(record, Message)]

        def is_harmless(cut: Cut | None) -> bool:
            return not cut or [message.kind for message in read(cut.applied_to(line.data))] == kinds

        def leaves_it(cut: Cut | None) -> bool:
            return any(
                self._has_it(each.text) for each in read(cut.applied_to(line.data) if cut else line.data)
            )

        if cut and not is_harmless(cut):  # it took out a key, a number or a tag that the reader goes by
            kept = [span for span in cut.spans if is_harmless(_cut_at(line.data, [span], owner))]
            cut = _cut_at(line.data, kept, owner)
            self._reader_words.add(tool)
        elif leaves_it(cut):  # the reader puts it together, as from a script's constants
            whole = plan_cut(line.data, _whole_text, owner=owner)
            if is_harmless(whole) and not leaves_it(whole):
                return whole
            self._reader_words.add(tool)
        return cut

    def _cut_of(self, data: bytes, *, is_record: bool, owner: str = "", said: str = "") -> Cut | None:
        strings = strings_of(data.strip(), is_record=is_record)
        shortened = (text for _, text, _ in strings if text.endswith(("…", "...")))
        if not any(map(self._has_it, ["\n".join(text for _, text, _ in strings), *shortened])):
            strings = [each for each in strings if not is_structure(*each[1:])]
            if not find_across(strings, self._search, glues=_GLUES):
                return None
        self._note_ids(strings)
        spread = find_across(
            (each for each in strings if not is_structure(*each[1:])), self._search, glues=_GLUES
        )

        def find(number: int, text: str, field: str | None) -> Spans:
            found = merged([*find_escaped(text, self._search), *spread.get(number, ())])
            if found and isinstance(text, Number) and not is_in_data(field):
                found = found if self._is_whole_number(text, field) or text in said else []
            return [span[:2] for span in found]

        return plan_cut(data, find, is_record=is_record, owner=owner)

    def _is_whole_number(self, number: Number, field: str | None) -> bool:
        """Tell whether the text is all of this number, and that is no count of the log's own."""
        is_whole = any(span[:2] == (0, len(number)) for span in self._search(number))
        return is_whole and not _COUNT_FIELD.search(field or "")

    def _note_repeats(self, data: bytes, said: str) -> None:
        """Plan cuts for single strings that are no message's, such as a branch: later lines repeat them."""
        for _, text, field in strings_of(data.strip(), is_record=True):
            if field in (None, KEY) or is_in_data(field) or isinstance(text, Document) or text in said:
                continue
            if isinstance(text, Number) and not self._is_whole_number(text, field):
                continue
            written = text.encode(errors="replace")
            cut = self._cut_of(written, is_record=False, owner=field_owner(field))
            left = len(text) - sum(stop - start for _, start, stop in cut.spans) if cut else 0
            # With too little left to know it by, it could take any message of its length along.
            if cut and left < _LEAST_LEFT and field in _MESSAGE_FIELDS:
                cut = self._cut_of(written, is_record=False, owner=own_name(written))
            if cut:
                self.found.update([*cut.tombstones(), Tombstone("place", field_owner(field))])

    def _note_ids(self, strings: Iterable[tuple[int, str, str | None]]) -> None:
        for _, text, field in strings:
            if (field in ID_FIELDS or field == "model") and is_structure(text, field):
                matches = (text[start:stop] for start, stop, _ in self._search(text))
                if any(map(_TELLING.match, matches)):
                    self._names.setdefault(text, f"a record's {field}")

    def _cut_texts(self, texts: list[str | None], owner: str, places: Sequence[str] = ()) -> bool:
        cuts = [self._cut_of(text.encode(), is_record=False, owner=owner) for text in texts if text]
        for cut in cuts:
            self._note(cut, places)
        return any(cuts)

    def _note(self, cut: Cut | None, places: Sequence[str]) -> None:
        if cut:
            self.found.update(cut.tombstones(), (Tombstone("place", place) for place in places))
            self.occurrences += len(cut.spans)

    def _has_it(self, text: str) -> bool:
        return bool(find_escaped(text, self._search))


class _Rehearsal:
    """Reads a copy as it will be once it is cut."""

    def __init__(self, copy: KeptCopy) -> None:
        self._copy = copy
        self._state = b"{}"
        self._reader: LineReader | None = None

    def try_out(self, data: bytes) -> list[Message]:
        """Return the messages that the next line would give, if it were this."""
        return [record for record in self._resumed().read(data).records if isinstance(record, Message)]

    def go_on(self, line: Line, cut: Cut | None) -> None:
        if cut or self._reader:  # up to the first cut, the copy's own reader has the same state
            self._reader = self._reader or self._resumed()
            self._reader.read(cut.applied_to(line.data) if cut else line.data)
        self._state = msgspec.json.encode((self._reader or self._copy.reader).state)

    def _resumed(self) -> LineReader:
        state = msgspec.json.decode(self._state, type=ReadingState)
        return LineReader(self._copy.format, self._copy.header.path, lambda _: None, TombstoneFilter(), state)


def _letters(text: str) -> str:
    """Return the rest of the word that the first character begins, if it begins one."""
    return "".join(takewhile(_is_letter, text))[1:]


def _is_letter(character: str) -> bool:
    """Leave out Chinese and Japanese, which put no space between words."""
    return character.isalnum() and east_asian_width(character) != "W"


def _after(
    line: Line, cut: Cut | None, beside: dict[str, Cut | None], read: Callable[[bytes], list[Message]]
) -> Line:
    """Return a line as it will be after these cuts, in itself and in its side files."""

    def applied(cut: Cut | None, data: bytes) -> bytes:
        return cut.applied_to(data) if cut else data

    side_files = {name: applied(beside[name], data) for name, data in (line.side_files or {}).items()}
    data = applied(cut, line.data)
    return Line(data, list(read(data)), side_files)


def _cut_at(data: bytes, spans: list[tuple[int, int, int]], owner: str) -> Cut | None:
    return plan_cut(data, lambda number, *_: [span[1:] for span in spans if span[0] == number], owner=owner)


def _whole_text(number: int, text: str, field: str | None) -> Spans:
    is_text = len(text) >= _SHORTEST_EMPTIED and field not in (KEY, *PLACE_FIELDS)
    return [(0, len(text))] if is_text else []


def _is_anonymous(line: Line) -> bool:
    """Tell whether only its words set a line apart. Its ids are digests of those, so one more is no leak."""
    return any(
        not record.uuid and (not record.timestamp or record.timestamp.endswith("T00:00:00.000Z"))
        for record in line.records
        if isinstance(record, Message)
    )
