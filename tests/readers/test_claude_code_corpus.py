import json
from collections import Counter, defaultdict

from support.needs import REPOSITORY, real_logs

from tellback.core.records import Message, Unknown, Usage
from tellback.readers.claude_code import ClaudeCodeReader


def figures(usage):
    writes = usage.cache_write_5m + usage.cache_write_1h
    tokens = {"input": usage.input, "output": usage.output, "cache_read": usage.cache_read}
    return {**tokens, "cache_write": writes, "cache_write_1h": usage.cache_write_1h, "responses": 1}


def test_real_logs_give_the_expected_tokens(read_log):
    expected = json.loads(real_logs("expected.json").read_text())["claude_code"]
    largest = {}
    for path in sorted(real_logs("claude-code").rglob("*.jsonl")):
        for record in read_log(ClaudeCodeReader, path, skip_bad=True):
            assert not isinstance(record, Unknown)
            if isinstance(record, Usage) and record.output >= largest.get(record.key, record).output:
                largest[record.key] = record
    sums = defaultdict(Counter)
    for usage in largest.values():
        for group in ("all", usage.model, usage.timestamp[:10]):
            sums[group].update(figures(usage))
    wanted = {"all": expected["totals"], **expected["by_model"], **expected["by_day"]}
    assert sums.keys() == wanted.keys()
    for group, totals in sums.items():
        assert dict(totals) == {name: wanted[group][name] for name in totals}, group


def test_among_real_logs_only_its_own_are_claimed(sample_of):
    root = real_logs()
    for path in root.glob("*/**/*.json*"):
        if path.is_file() and path.stat().st_size:
            own = path.is_relative_to(root / "claude-code")
            with path.open("rb") as file:
                claimed = ClaudeCodeReader.recognises(sample_of(file.read(65536)))
            assert claimed == (own and path.suffix == ".jsonl"), path
            assert ClaudeCodeReader.is_side_file(path) == (own and path.suffix != ".jsonl"), path


def test_the_sample_history_reads_cleanly(read_log):
    paths = (REPOSITORY / "examples/history").rglob("*.jsonl")
    records = [record for path in paths for record in read_log(ClaudeCodeReader, path)]
    kinds = {record.kind for record in records if isinstance(record, Message)}
    assert kinds >= {"prompt", "reply", "plan", "tool_call", "tool_result"}
    assert not any(isinstance(record, Unknown) for record in records)
