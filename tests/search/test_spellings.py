"""A letter's usual variants are one letter to search."""

import pytest
from support.claude_logs import ClaudeLog

from tellback import Library
from tellback.core import text
from tellback.store.database import Database

SAME = [
    ("ёлка", "елка"),
    ("Ελλάδα", "ΕΛΛΑΔΑ"),
    ("أحمد", "احمد"),
    ("مَدْرَسَة", "مدرسه"),
    ("کتاب", "كتاب"),
    ("שָׁלוֹם", "שלום"),
    ("ＰＯＳＴＧＲＥＳ", "postgres"),
    ("ﾃﾞｰﾀﾍﾞｰｽ", "データベース"),
    ("か\u3099っこう", "がっこう"),
    ("Straße", "strasse"),
    ("Łódź", "lodz"),
    ("\u095bरूर", "जरूर"),
]


def indexed(home, logs, words):
    log = ClaudeLog(logs / "words.jsonl")
    for number, word in enumerate(words):
        log.prompt(f"{number} {word} here")
    library = Library(home)
    library.index(logs, embed=False)
    return library


def found(library, query):
    return [hit.content.split()[1] for hit in library.search(query, type="keyword", limit=1)]


@pytest.mark.parametrize("said", [0, 1])
def test_each_spelling_finds_the_other(tmp_path, logs, said):
    with indexed(tmp_path / "library", logs, [pair[said] for pair in SAME]) as library:
        for pair in SAME:
            for query in (*pair, f'"{pair[1 - said]} here"'):
                assert found(library, query) == [pair[said]], query


def test_other_letters_stay_apart_and_a_variant_is_marked(tmp_path, logs):
    with indexed(tmp_path / "library", logs, ["мой", "かき", "Acme™", "ёлка", "Straße"]) as library:
        assert found(library, "мои") == found(library, "がき") == []
        assert found(library, "acme") == ["Acme™"]
        for query, word in (("елка", "ёлка"), ("strasse", "Straße")):
            [hit] = library.search(query, type="keyword")
            assert [hit.snippet[start:stop] for start, stop in hit.highlights] == [word]


def test_an_index_of_the_first_tokenizer_is_still_found_as_typed(tmp_path, logs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(text, "fold", lambda same: same)
        library = indexed(tmp_path / "library", logs, ["Ελλάδα", "ёж"])
    with library:
        with Database(library.home / "agents/shop/agent.db") as database, database.writing():
            database.set_meta("tokenizer", "1")
        assert found(library, "ёж") == ["ёж"]
        assert found(library, '"Ελλάδα here"') == ["Ελλάδα"]
