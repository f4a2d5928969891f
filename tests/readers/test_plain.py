import json

import pytest

from tellback.readers.plain import PlainReader
from tellback.records import Unknown

TIMES = [{}, {"timestamp": "2026-01-02"}]


def write(path, *texts, **fields):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps({"role": "user", "content": text} | fields) + "\n" for text in texts))
    return path


@pytest.mark.parametrize(
    "time", [1767225600, 1767225600000000, "2026-01-01 01:00:00+01:00", "Thu, 01 Jan 2026 00:00:00 GMT"]
)
def test_spellings(tmp_path, read_log, time):
    tokens = {"prompt_tokens": 10, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}
    parts = [{"type": "text", "text": "a"}, "b"]
    path = write(tmp_path / "log.jsonl", parts, role="AI", ts=time, session_id=0, usage=tokens)
    _, message, usage = read_log(PlainReader, path)
    assert (message.kind, message.text, message.session_id) == ("reply", "a\nb", "0")
    assert message.timestamp == "2026-01-01T00:00:00.000Z"
    assert (usage.input, usage.output, usage.cache_read) == (6, 2, 4)


def test_an_unknown_role_is_counted(tmp_path, read_log):
    assert read_log(PlainReader, write(tmp_path / "log.jsonl", "x", role="judge")) == [Unknown("role:judge")]


@pytest.mark.parametrize("fields", TIMES)
def test_the_same_words_stay_apart(tmp_path, read_log, fields):
    _, *messages = read_log(PlainReader, write(tmp_path / "log.jsonl", *["yes"] * 120, **fields))
    assert len({message.key for message in messages}) == 120


@pytest.mark.parametrize("fields", [{}, {"session_id": "1"}])
def test_two_programs_lose_nothing(tmp_path, library, fields):
    paths = [write(tmp_path / name / "log.jsonl", "hello", name, **fields) for name in ("one", "two")]
    assert library.index(paths, embed=False).messages == 4


@pytest.mark.parametrize("fields", TIMES)
def test_renaming_rotating_and_truncating(tmp_path, library, fields):
    folder = tmp_path / "bot"
    path = write(folder / "a.jsonl", "one", "two", **fields)
    assert library.index(folder, embed=False).messages == 2
    path = path.rename(folder / "b.jsonl")
    assert library.index(folder, embed=False).messages == 0
    path.rename(folder / "b.jsonl.1")
    write(path, "three", "four", **fields)
    assert library.index(folder, embed=False).messages == 2
    write(path, "three", "five", **fields)
    assert library.index(folder, embed=False).messages == 1
    assert [hit.kind for hit in library.search("four", type="keyword")] == ["prompt"]
