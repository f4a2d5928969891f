import json

import pytest

from tellback.core.records import ParseWarning, Unknown, Usage
from tellback.readers.plain import PlainReader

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


@pytest.mark.parametrize("fields", [*TIMES, {"id": 1}])
def test_files_that_open_alike_are_whole_conversations(tmp_path, library, fields):
    for name in ("alice", "bob"):
        write(tmp_path / "bot" / f"{name}.jsonl", "hi", "hello", name, **fields)
    report = library.index(tmp_path / "bot", embed=False)
    assert (report.messages, report.sessions) == (6, 2)


@pytest.mark.parametrize("fields", [{"timestamp": "2026-01-02T10:00:01Z"}, {"id": "message-0123456789"}])
def test_a_copy_with_times_or_ids_adds_nothing(tmp_path, library, fields):
    for name in ("log", "backup"):
        write(tmp_path / "bot" / f"{name}.jsonl", "hi", "hello", **fields)
    assert library.index(tmp_path / "bot", embed=False).messages == 2


def test_replies_that_differ_only_in_usage_or_model_all_count(tmp_path, read_log):
    keys = set()
    for model, tokens in [("a", 100), ("a", 700), ("b", 700)]:
        fields = {"ts": "2026-01-02T10:00:00Z", "model": model, "usage": {"prompt_tokens": tokens}}
        records = read_log(PlainReader, write(tmp_path / "log.jsonl", "pong", **fields))
        keys |= {record.key for record in records if isinstance(record, Usage)}
    assert len(keys) == 3


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("31/01/2026 10:00", "01-31T10:00"),
        ("1/31/2026, 12:05:00 AM", "01-31T00:05"),
        ("31.01.2026", "01-31T00:00"),
        ("02/02/2026 9pm", "02-02T21:00"),
        ("2026-02-01 10:00 PM", "02-01T22:00"),
        ("1 Feb 2026 10:00 PM", "02-01T22:00"),
        ("February 1st, 2026 at 12:30 p.m.", "02-01T12:30"),
        ("Sat, 31 Jan 2026 10:00:00 EST", "01-31T15:00"),
        ("Sat Jan 31 10:00:00 2026", "01-31T10:00"),
        ("Sat Jan 31 2026 10:00:00 GMT+0100 (Central European Time)", "01-31T09:00"),
        ("31/Jan/2026:10:00:00 -0100", "01-31T11:00"),
        ("31 Jan 2026 10:00 UTC-5", "01-31T15:00"),
        ("31 Jan 2026 10:00 GMT+5:30", "01-31T04:30"),
        ("20260131", "01-31T00:00"),
    ],
)
def test_unambiguous_times(tmp_path, read_log, written, meant):
    _, message = read_log(PlainReader, write(tmp_path / "log.jsonl", "x", timestamp=written))
    assert message.timestamp == f"2026-{meant}:00.000Z"


@pytest.mark.parametrize(
    "time",
    ["01/02/2026 10:00", "31/01/26", "31 Jan 2026 10:00 IST", "Jan 2026 10:00 UTC-5", "soon", {"s": 1}],
)
def test_a_doubtful_time_is_reported_and_its_message_kept(tmp_path, library, time):
    report = library.index(write(tmp_path / "log.jsonl", "x", timestamp=time), embed=False)
    assert report.messages == 1
    assert [(problem.line, "ambiguous" in problem.reason) for problem in report.problems] == [(1, True)]


def test_a_count_that_is_no_number_is_reported(tmp_path, read_log):
    path = write(tmp_path / "log.jsonl", "x", usage={"prompt_tokens": "many", "completion_tokens": 2})
    _, _, usage, warning = read_log(PlainReader, path)
    assert usage.output == 2
    assert isinstance(warning, ParseWarning)


@pytest.mark.parametrize("is_at_once", [True, False])
def test_two_projects_may_both_call_a_session_1(library, tmp_path, is_at_once):
    for name in ("shop", "blog"):
        write(tmp_path / "logs" / f"{name}.jsonl", f"Tidy the {name}", session_id="1", cwd=f"/work/{name}")
        if not is_at_once or name == "blog":
            library.index(tmp_path / "logs", embed=False)
    found = {(each.agent, each.title) for each in library.sessions().items}
    assert found == {("shop", "Tidy the shop"), ("blog", "Tidy the blog")}
