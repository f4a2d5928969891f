import csv
import json
import shutil

import pytest
from support.claude_logs import ClaudeLog
from support.cli import ask, on_terminal, run
from support.needs import real_logs
from support.stored import query

from tellback import InvalidInput

MILLION_IN = {"input_tokens": 1_000_000, "output_tokens": 0}


def set_prices(library, prices):
    path = library.home / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"prices": prices}))


def figures(row):
    return [row[f"tokens_{name}"] for name in ("input", "output", "cache_write", "cached")] + [
        row["responses"]
    ]


def test_totals_and_costs_of_the_real_logs(library):
    expected = json.loads(real_logs("expected.json").read_text())["claude_code"]
    library.index(real_logs("claude-code"), embed=False)
    names = ("input", "output", "cache_write", "cache_read", "responses")
    for by, table in (("day", "by_day"), ("session", "by_session_id"), ("model", "by_model")):
        stats = ask("stats", "--by", by, env={"TZ": "UTC"})
        assert figures(stats["totals"]) == [expected["totals"][name] for name in names]
        assert {row["key"]: figures(row) for row in stats["rows"]} == {
            key: [row[name] for name in names] for key, row in expected[table].items()
        }
    costs = expected["ccusage"]["cost_usd_by_model_20.0.24"]
    assert {row["key"]: row["cost"] for row in stats["rows"]} == pytest.approx(costs, rel=0.01)
    in_sql = query(library, "SELECT total(cost), total(tokens_output) FROM conversations")
    assert sum(cost for cost, _ in in_sql) == pytest.approx(stats["totals"]["cost"])
    assert sum(output for _, output in in_sql) == expected["totals"]["output"]


def test_one_hour_cache_writes_have_their_own_price(library, logs, log):
    split = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100_000}
    log.reply(
        "a", model="claude-opus-4-6", usage={"cache_creation_input_tokens": 100_000, "cache_creation": split}
    )
    library.index(logs, embed=False)
    assert library.stats().totals.cost == library.search("a", type="keyword")[0].cost == 1.0


def test_a_model_without_a_price_is_unpriced_until_the_user_gives_one(library, logs, log):
    log.reply("a", model="claude-opus-4-6-turbo", usage=MILLION_IN)
    library.index(logs, embed=False)
    stats = library.stats(by="model")
    assert (stats.totals.cost, stats.unpriced_models) == (None, ["claude-opus-4-6-turbo"])
    assert query(library, "SELECT sum(cost) FROM conversations") == [(None,)]
    for command in ("stats", "agents"):
        assert "unpriced" in run(command).stdout
    set_prices(library, {"claude-opus-4-6-turbo": {"input": 7, "output": 1}})
    assert library.stats().totals.cost == library.agents()[0].total_cost == 7
    assert query(library, "SELECT sum(cost) FROM conversations") == [(7,)]


def test_a_total_that_leaves_something_out_says_so(library, logs, log):
    log.reply("a", model="mystery", usage=MILLION_IN)
    log.reply("b", model="us.anthropic.claude-haiku-4-5-20251001-v1:0", usage=MILLION_IN)
    library.index(logs, embed=False)
    done = run("stats")
    assert "$1.00+" in done.stdout
    assert "mystery" in done.stderr
    assert "API list price" in done.stderr


def test_a_long_prompt_is_priced_by_its_tier(library, logs, log):
    for size in (1000, 1001):
        log.reply(
            "a",
            model="m",
            usage={"input_tokens": 1, "cache_read_input_tokens": size - 1, "output_tokens": 1000},
        )
    library.index(logs, embed=False)
    tier = {"above": 1000, "input": 0, "output": 30_000}
    set_prices(library, {"m": {"input": 0, "output": 1000, "tiers": [tier]}})
    assert library.stats().totals.cost == 31
    assert query(library, "SELECT cost FROM conversations") == [(1,), (30,)]


def test_a_mistyped_price_is_named(library, logs):
    library.index(logs, embed=False)
    set_prices(library, {"m": {"input": 1, "ouput": 2}})
    with pytest.raises(InvalidInput, match="did you mean 'output'"):
        library.stats()


def test_a_response_in_two_files_and_two_agents_counts_once(library, logs, log, tmp_path):
    log.reply("start", message_id="m", usage={"input_tokens": 5, "output_tokens": 1})
    shutil.copytree(logs, tmp_path / "older")
    log.reply("end", message_id="m", usage={"input_tokens": 5, "output_tokens": 400})
    log.path.with_name("fork.jsonl").write_text(log.path.read_text().replace(log.session_id, "fork"))
    library.index(tmp_path / "older", agent="a-older", embed=False)
    library.index(logs, agent="b-newer", embed=False)
    totals = library.stats().totals
    assert (totals.responses, totals.tokens_input, totals.tokens_output) == (1, 5, 400)
    assert library.stats(agent="a-older").totals.tokens_output == 1


def test_days_are_those_of_the_users_time_zone(library, logs):
    for minute in (10, 20):
        ClaudeLog(logs / f"{minute}.jsonl", start=f"2026-01-31T18:{minute}:00Z").reply("a")
    library.index(logs, embed=False)

    def keys(*arguments):
        return [row["key"] for row in ask("stats", *arguments, env={"TZ": "NPT-5:45"})["rows"]]

    assert keys() == ["2026-01-31", "2026-02-01"]
    assert keys("--by", "month", "--since", "2026-02-01") == ["2026-02"]
    assert keys("--tool", "codex") == []


@pytest.mark.parametrize("title", ["=1+1", "+x", "-x", "@SUM(A1)", "\t=1", 'a";=1,\n=2'])
def test_csv_cells_are_never_formulas(library, logs, log, title):
    log.record({"type": "custom-title", "customTitle": title})
    log.reply("a")
    library.index(logs, embed=False)
    (row,) = csv.DictReader(run("stats", "--by", "session", "--csv").stdout.splitlines())
    assert row["title"][0] not in "=+-@\t"
    assert row["title"].endswith(title[-2:])
    assert row["tokens_output"] == "20"


def test_a_terminal_gets_bars_within_its_width(library, logs, log):
    log.reply("a", usage=MILLION_IN)
    library.index(logs, embed=False)
    screen = on_terminal("stats", "--by", "model")
    assert "█" in screen
    assert max(map(len, screen.splitlines())) <= 80


def test_the_cost_of_the_real_codex_logs(library):
    expected = json.loads(real_logs("expected.json").read_text())["codex"]
    library.index(real_logs("codex"), embed=False)
    # ccusage has this model at a promotional price.
    set_prices(library, {"gpt-5.6-sol": {"input": 4, "output": 20, "cache_read": 0.4, "fast": 2}})
    totals = library.stats().totals
    assert (
        totals.tokens_input + totals.tokens_cached + totals.tokens_output
        == expected["totals"]["total_tokens"]
    )
    assert totals.cost == pytest.approx(expected["ccusage"]["costUSD"], rel=0.01)
