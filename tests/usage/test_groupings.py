import json
import os
import random
import shutil
from datetime import UTC, date, datetime, timedelta
from typing import get_args

import pytest
from support.claude_logs import ClaudeLog
from support.cli import run
from support.codex_logs import CodexLog
from support.zones import time_zone

from tellback.core.results import StatsBy
from tellback.core.times import named_days, parse_range, to_seconds
from tellback.search.query import named_period

THREE_DOLLARS = {"input_tokens": 0, "output_tokens": 200_000}


def respond(logs, project, *times, **fields):
    log = ClaudeLog(logs / f"{project}.jsonl", cwd=f"/work/{project}")
    for time in times:
        log.clock = time if isinstance(time, datetime) else datetime.fromisoformat(f"2026-01-{time}Z")
        log.reply("done", usage=THREE_DOLLARS, **fields)


def counts(stats):
    return [(row.key, row.responses) for row in stats.rows]


def test_every_grouping_has_the_same_total(library, logs, tmp_path):
    respond(logs, "shop", "15T10:00", "19T10:00")
    respond(logs, "mail", "15T11:00")
    respond(logs, "notes", "15T11:00", gitBranch=None, timestamp=None)
    codex = CodexLog(logs)
    codex.prompt("hello")
    codex.reply("hello")
    codex.usage()
    library.index(logs, embed=False)
    library.index(shutil.copytree(logs, tmp_path / "copy"), embed=False, agent="twin")
    for by in get_args(StatsBy):
        stats = library.stats(by=by)
        assert sum(row.responses for row in stats.rows) == stats.totals.responses == 5
        assert stats.totals == library.stats().totals
    assert counts(library.stats(by="tool")) == [("claude-code", 4), ("codex", 1)]
    assert ("other tools", 1) in counts(library.stats(by="block"))


def test_each_project_has_its_own_branches(library, logs):
    respond(logs, "shop", "15T10:00", "15T10:01", "15T10:02")
    respond(logs, "mail", "15T10:00", "15T10:01")
    respond(logs, "notes", "15T10:00", gitBranch=None)
    library.index(logs, embed=False)
    rows = [(row.agent, row.key) for row in library.stats(by="branch").rows]
    assert rows == [("shop", "main"), ("mail", "main"), ("notes", "no branch")]
    assert '"main","mail",' in run("stats", "--by", "branch", "--csv").stdout


def test_a_week_starts_on_the_local_monday(library, logs):
    respond(logs, "shop", "18T12:00", "19T02:00")
    library.index(logs, embed=False)
    with time_zone("UTC"):
        assert counts(library.stats(by="week")) == [("2026-01-12", 1), ("2026-01-19", 1)]
    with time_zone("EST5"):
        assert counts(library.stats(by="week")) == [("2026-01-12", 2)]


def test_a_block_starts_on_the_hour_whatever_the_project(library, logs):
    respond(logs, "shop", "15T10:40", "15T15:00", "16T03:10")
    respond(logs, "mail", "15T14:59")
    library.index(logs, embed=False)
    starts = [f"2026-01-{hour}:00:00.000Z" for hour in ("15T10", "15T15", "16T03")]
    assert counts(library.stats(by="block")) == list(zip(starts, (2, 1, 1), strict=True))
    [row] = library.stats(by="block", agent="mail").rows
    assert (row.key, row.ends_at, row.is_active, row.cost_per_hour) == (starts[0], starts[1], False, None)


@pytest.mark.parametrize("longest_pause", [4, 7])
def test_since_never_moves_a_block(library, logs, longest_pause):
    chance, times = random.Random(1), [datetime(2026, 1, 1, tzinfo=UTC)]
    for _ in range(80):
        times.append(times[-1] + timedelta(minutes=chance.randrange(longest_pause * 60)))
    respond(logs, "shop", *times)
    library.index(logs, embed=False)
    starts = [row.key for row in library.stats(by="block").rows]
    for since in times[::4]:
        later = [row.key for row in library.stats(by="block", since=since).rows]
        assert later == starts[-len(later) :]


@pytest.fixture
def working(library, logs):
    now = datetime.now(UTC)
    respond(logs, "shop", now - timedelta(minutes=40), now - timedelta(minutes=10))
    library.index(logs, embed=False)


def test_the_open_block_has_a_burn_rate(library, working):
    [row] = library.stats(by="block").rows
    hours_left = (to_seconds(row.ends_at) - datetime.now(UTC).timestamp()) / 3600
    assert (row.is_active, row.cost, row.cost_per_hour) == (True, 6, 12)
    assert row.projected_cost == pytest.approx(6 + 12 * hours_left, abs=0.5)
    assert "At $12.00 per hour" in run("stats", "--by", "block").stderr
    assert library.stats(by="block", since="20min").rows[0].cost_per_hour is None


def test_the_status_line_tells_what_claude_code_sent(working):
    event = {
        "model": {"display_name": "Opus\n\x1b[2J"},
        "cost": {"total_cost_usd": 2},
        "context_window": {"used_percentage": 37},
    }
    [line] = run("stats", "--line", input=json.dumps(event).encode()).stdout.splitlines()
    assert line.startswith("Opus ")
    assert "\x1b" not in line
    assert "$2.00 session" in line
    assert "$6.00 block" in line
    assert line.endswith("left · $12.00/h · context 37%")


@pytest.mark.parametrize("sent", [b"", b"\xff{", b'{"model": 3, "cost": {"total_cost_usd": null}}'])
def test_the_status_line_does_not_wait_for_stdin_to_close(working, sent):
    reading, writing = os.pipe()
    with open(reading, "rb") as stdin, open(writing, "wb", buffering=0) as pipe:
        pipe.write(sent)
        [line] = run("stats", "--line", stdin=stdin, timeout=60).stdout.splitlines()
    assert line.split(" · ")[0].endswith(" today")


def test_the_status_line_indexes_no_empty_library(library):
    assert "tellback index" in run("stats", "--line", input=b"").stdout
    assert library.is_empty()
    assert "--line goes only with" in run("stats", "--line", "--json", code=2).stderr


@pytest.mark.parametrize(
    ("words", "first", "days"),
    [
        ("monday", "2026-01-05", 1),
        ("tue", "2026-01-06", 1),
        ("last tuesday", "2025-12-30", 1),
        ("fri", "2026-01-02", 1),
        ("this week", "2026-01-05", 7),
        ("last-week", "2025-12-29", 7),
        ("this month", "2026-01-01", 31),
        ("last month", "2025-12-01", 31),
    ],
)
def test_days_in_words(words, first, days):
    start = date.fromisoformat(first)
    assert named_days(words, today=date(2026, 1, 6)) == (start, start + timedelta(days))


def test_a_query_and_a_filter_mean_the_same_days():
    for words in ("Last Friday", "last week", "this month"):
        edges = tuple(to_seconds(edge) * 1000 for edge in parse_range(words, words))
        assert named_period(f"what broke {words}?") == edges
    assert named_period("the job sat in the queue") is None
    assert named_period("Monday, 5 January 2026") == named_period("2026-01-05")
