import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.claude_logs import ClaudeLog
from support.stored import found

from tellback import InvalidInput, Library

TEXTS = [
    "I don't want a second cache",
    "The pre-commit hook is slow",
    "Commit before the pre release",
    "TODO: fix the rounding",
    "Look at src/auth.py first",
    "Rewrite the parser in C++",
    "An unbalanced tree",
    "Use AND between the filters",
    "我们决定使用数据库保存会话",
    "用Redis做缓存",
    "Call getUserById in the handler",
    "Pushed to GitHub",
    "Rename parse_jsonl_file",
    "Die Größe vom Café",
    "The workers were running happily",
]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queries")
    for number, text in enumerate(TEXTS):
        ClaudeLog(folder / "logs" / f"{number}.jsonl").prompt(text)
    with Library(folder / "home") as opened:
        opened.index(folder / "logs")
        yield opened


@pytest.mark.parametrize("type", ["keyword", "hybrid"])
@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("don't", "don't"),
        ("pre-commit", "pre-commit"),
        ("TODO: fix", "TODO: fix"),
        ("src/auth.py", "src/auth.py"),
        ("C++", "C"),
        ('"unbalanced', "unbalanced"),
        ("AND", "AND"),
        ("会话", "会话"),
        ("数据库", "数据库"),
        ("redis", "Redis"),
        ("user by id", "UserById"),
        ("getuserbyid", "getUserById"),
        ("github", "GitHub"),
        ("parseJsonlFile", "parse"),
        ("cafe", "Café"),
        ("worker", "workers"),
    ],
)
def test_the_right_message_comes_first_with_its_words_marked(library, query, marked, type):
    hit = library.search(query, type=type)[0]
    assert marked in [hit.snippet[start:stop] for start, stop in hit.highlights]


def test_quotes_make_a_phrase(library):
    assert len(found(library, "pre commit")) == 2
    assert found(library, '"pre commit"') == found(library, "“pre commit”", type="hybrid") == [TEXTS[1]]
    assert found(library, '"commit pre"') == []
    assert "quoted words" in library.search('"commit pre"').notices[0]


@pytest.mark.parametrize("query", ["*", "", "   ", '""', "\0", "()"])
def test_a_query_without_words_finds_nothing(library, query):
    assert found(library, query) == []


# Drawn as pieces: in one alphabet with all of Unicode, these would hardly ever come up.
PIECES = st.sampled_from([*'"*^:-() 数\0\ud83d', "NEAR(", "AND ", "cache"]) | st.text(max_size=3)


@given(st.lists(PIECES).map("".join), st.sampled_from(["hybrid", "keyword"]))
def test_any_text_is_a_valid_query(library, query, type):
    scores = [hit.relevance_score for hit in library.search(query, type=type)]
    assert scores == sorted(scores, reverse=True)
    assert all(0 <= score <= 1 for score in scores)


def test_a_query_over_the_limit_is_refused(library):
    with pytest.raises(InvalidInput, match="shorten"):
        library.search("x" * 10_001)


def test_meaning_finds_what_keywords_cannot(library):
    assert found(library, "employees cheerful") == []
    assert found(library, "employees cheerful", type="hybrid")[0] == TEXTS[-1]
