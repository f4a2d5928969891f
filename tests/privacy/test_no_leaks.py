"""No secret leaves and no forgotten text stays, wherever in a log it stands and however it is split."""

import os
import re
import zlib
from collections import Counter

import numpy as np
import pytest
from privacy.every_byte import readable, texts_under
from privacy.planting import NUMBER, WAYS, WORDS, Planting
from support import samples
from support.stored import contents, found

from tellback import Library, LocalConversationStore, TellbackError
from tellback.core.records import JOURNAL_TOOL
from tellback.embedding import EmbedderLoader
from tellback.readers.registry import all_readers

pytestmark = pytest.mark.xdist_group("leaks")

TOOLS = [reader.tool for reader in all_readers()]
AGENT = "shop"

# The journal has no files of its own to read. These are the arguments of the calls that fill it.
CALLS = {
    "add_message": [
        {"role": "user", "content": "Where do the otters sleep?"},
        {"role": "assistant", "content": "They sleep in holts.", "model": "local", "tokens_output": 4},
        {"role": "user", "content": {"$json": {"holts": ["by the weir"]}}},
        {"role": "user", "content": "And where do the badgers dig?", "$later": True},
    ],
    "track_message": [{"group_id": "shop__walk", "role": "user", "content": "Is the weir frozen?"}],
    "add_memory": [
        {
            "name": "A holt",
            "episode_body": "It lies by the weir.",
            "source": "text",
            "group_id": "shop__notes",
        },
        {
            "name": "A den",
            "episode_body": {"$json": {"floor": "moss and reeds"}},
            "source": "json",
            "group_id": "shop",
        },
    ],
}


@pytest.fixture(autouse=True)
def embedded(monkeypatch):
    """The source text of every vector."""
    seen = []

    class Embedder:
        def embed(self, texts):
            seen.extend(texts)
            return np.array([np.random.default_rng(zlib.crc32(text.encode())).random(384) for text in texts])

    monkeypatch.setattr(EmbedderLoader, "embedder", lambda *arguments, **options: Embedder())
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return seen


def fill_journal(library, calls, later):
    """Make the calls of one version. A role cannot hold anything, so it goes as it was."""
    first = samples.version(calls, False)
    with LocalConversationStore(hostname=AGENT, home=library.home) as store:
        for name, listed in samples.version(calls, later).items():
            call = getattr(store if name == "add_message" else library, name)
            for arguments in listed[len(first[name]) if later else 0 :]:
                known = {
                    key: value
                    for key, value in arguments.items()
                    if any(key in plain for plain in CALLS[name])
                }
                known = {
                    k: v.replace(samples.ESCAPE, "") if isinstance(v, str) else v for k, v in known.items()
                }
                call(**known | ({"role": known["role"].split()[0]} if "role" in known else {}))


def take_in(library, tool, files, folder, *, later=False, embed=True):
    if tool == JOURNAL_TOOL:
        fill_journal(library, files, later)
        return library.index(embed=embed)
    samples.write(files, folder, later=later)
    return library.index([folder], agent=AGENT, embed=embed)


def forget(library, text):
    """Forget the text, and return whether Tellback said that it remains somewhere."""
    try:
        library.forget(text=text)
    except TellbackError as error:
        if "may remain" not in str(error):
            raise
        return True
    return False


def other_words(library):
    words = re.findall(
        r"\b(?:[a-z]+|at\d+ta)\b", re.sub(r"\[masked:.*?\]", "", readable("\n".join(contents(library))))
    )
    return Counter(word for word in words if word not in (*WORDS, str(NUMBER)))


class Faults(dict):
    """What went wrong, each under the first step that showed it."""

    def look(self, step, what, search, texts):
        for where, text in texts.items():
            for place in search(text):
                self.setdefault(f"{what} from {place}", f"{step}, in {where}")

    def expect(self, step, what, actual, expected):
        if actual != expected:
            self.setdefault(f"{what}: {actual}, not {expected}", step)


def what_leaves(library, team, folder):
    """Export and push every agent. Return the texts that left, and how many messages went each way."""
    folder.mkdir()
    agents = [agent.id for agent in library.agents()]
    exported = sum(
        library.export(agent, folder / f"{number}.tar.gz").messages for number, agent in enumerate(agents)
    )
    with team.library("ann") as shared:
        shared.push(agents)
    tables = team.contents()
    pushed = {f"team#{name}": readable("\n".join(row for (row,) in rows)) for name, rows in tables.items()}
    return texts_under(folder), pushed, (exported, len(tables["messages"]))


@pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool != JOURNAL_TOOL])
def test_every_reader_has_a_sample_that_it_reads_whole(library, tmp_path, tool):
    files = samples.load(tool)
    assert files, f"Add a sample under {samples.FIXTURES / tool}, as the README.md beside it says."
    for later in (False, True):
        report = take_in(library, tool, files, tmp_path / "logs", later=later)
        assert not report.problems
        assert (bool(found(library, "otters")), bool(found(library, "badgers"))) == (True, later)
    assert {session.tool for session in library.sessions().items} == {tool}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("tool", TOOLS)
def test_nothing_planted_leaks(library, team, embedded, tmp_path, tool, way):
    planting = Planting(CALLS if tool == JOURNAL_TOOL else samples.load(tool), way)
    faults, logs = Faults(), tmp_path / "logs"
    take_in(library, tool, planting.files, logs)
    count, words = len(contents(library)), other_words(library)
    is_in_text = WAYS[way] in ("text", None)
    kept = texts_under(library.home)
    assert not is_in_text or any(map(planting.forgotten_in, kept.values())), "nothing was planted"

    exported, pushed, counts = what_leaves(library, team, tmp_path / "before")
    faults.look("export", "exported secret", planting.secrets_in, exported)
    faults.look("push", "pushed secret", planting.secrets_in, pushed)
    notes = len(library.episodes().items)  # these are never pushed
    faults.expect("export and push", "messages that left", counts, (count, count - notes))
    if way != "ids":  # the index knows a session by its id, as the exact copies do
        indexed = {where: text for where, text in kept.items() if "/conversations/" not in where}
        faults.look(
            "index",
            "indexed secret",
            planting.secrets_in,
            indexed | {"vectors": readable("\n".join(embedded))},
        )

    # An id, a path or a record's type may keep the text, if `forget` says so.
    may_remain = forget(library, planting.text) and not is_in_text
    embedded.clear()

    def look_for_text(step, more=()):
        texts = texts_under(library.home) | {"vectors": readable("\n".join(embedded))} | dict(more)
        faults.look(step, "forgotten text", planting.forgotten_in, {} if may_remain else texts)

    for step in ("forget", "rebuild"):
        if step == "rebuild":
            library.index(rebuild=True)
        look_for_text(step)
        faults.expect(step, "messages", len(contents(library)), count)
        faults.expect(step, "lost words", sorted(words - other_words(library)), [])

    take_in(library, tool, planting.files, logs, later=True)
    exported, pushed, _ = what_leaves(library, team, tmp_path / "after")
    look_for_text("later version", exported | pushed)
    faults.look("later version", "exported secret", planting.secrets_in, exported)
    faults.look("later version", "pushed secret", planting.secrets_in, pushed)
    with Library(tmp_path / "control") as control:  # which forgot nothing
        for later in (False, True) if tool == JOURNAL_TOOL else (True,):
            take_in(control, tool, planting.files, logs, later=later, embed=False)
        faults.expect("later version", "messages", len(contents(library)), len(contents(control)))
    if is_in_text:
        faults.expect(
            "later version",
            "prompts found",
            [bool(found(library, w)) for w in ("otters", "badgers")],
            [True, True],
        )
    if faults:
        pytest.fail("\n".join(f"{fault} ({where})" for fault, where in faults.items()), pytrace=False)
