import pytest
from hypothesis import given
from hypothesis import strategies as st

from tellback.assistant.voice.sentences import CODE_NOTE, SentenceSplitter

ANSWER = """## The *plan*

Use **SQLite 3.40**, e.g. with `apsw`. Dr. Who agrees! See [the docs](https://example.org/a_b).

1. Run `x = [a for a in b]` first. Then wait.
2. Visit https://www.example.org/path?q=1.

    It is **quick. Very** quick. 🎉

```python
secret = 1. + 2

print("Hello. There")
```
> Compute 2 * 3.

    indented(code). more()

| Name | Size |
|---|---|
| `read_file()` | 3 |

---
Done"""
SPOKEN = [
    "The plan",
    "Use SQLite 3.40, e.g. with apsw.",
    "Dr. Who agrees!",
    "See the docs.",
    "Run some code first.",
    "Then wait.",
    "Visit example.org.",
    "It is quick.",
    "Very quick.",
    CODE_NOTE,
    "Compute 2 * 3.",
    "Name, Size",
    "read file, 3",
    "Done",
]


def said(pieces):
    sentences = SentenceSplitter()
    return [sentence for piece in pieces for sentence in sentences.feed(piece)] + sentences.finish()


@pytest.mark.parametrize("pieces", [[ANSWER], list(ANSWER)])
def test_markdown_and_code_are_not_read_aloud(pieces):
    assert said(pieces) == SPOKEN


@given(st.sets(st.integers(0, len(ANSWER))))
def test_where_the_stream_is_cut_makes_no_difference(cuts):
    edges = sorted(cuts)
    assert said(ANSWER[start:end] for start, end in zip([0, *edges], [*edges, None], strict=True)) == SPOKEN


def test_a_sentence_comes_as_soon_as_the_next_begins():
    sentences = SentenceSplitter()
    assert sentences.feed("It is 3.") == []
    assert sentences.feed("5 metres. That") == ["It is 3.5 metres."]
    assert sentences.feed(" word" * 100)[0].startswith("That word")
