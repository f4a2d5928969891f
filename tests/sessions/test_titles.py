import json

import pytest
from support.codex_logs import CodexLog

from tellback.core.prompts import gist, has_substance

WRAPPER = "<system_instruction>\nYou work inside an app that runs many agents.\n</system_instruction>\n"
CHORES = ["commit this", "Commit and push all changes", "yes, go ahead", "/clear", "/release patch", WRAPPER]
CHORES += [
    "コミットしてください",
    "PRを作成してください",
    "はい。お願いします",
    "继续",
    "да, давай",
    "커밋해 주세요",
    "",
]
REQUESTS = ["why is CI failing?", "/plan move prices into the cart", WRAPPER + "Drop the Redis cache"]
REQUESTS += [
    "カートの合計金額が間違っています",
    "修复购物车的价格错误",
    "почему падают тесты",
    "장바구니 가격 오류 수정",
]


@pytest.mark.parametrize("prompt", CHORES + REQUESTS)
def test_a_request_has_substance_and_a_chore_has_none(prompt):
    assert has_substance(prompt) == (prompt in REQUESTS)


def test_a_gist_is_plain_and_ends_near_a_sentence():
    text = "## Fixed\n\n---\n- **Totals** use [`Decimal`](cart.py) now. Rounding is left for another day."
    assert gist(text, 40) == "Fixed · Totals use Decimal now."


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("Merged.\n\n`★ Insight ──────`\nFloats round.\n`──────`\n\nTax is next.", "Merged. Tax is next."),
        ("`★ Insight ──────`\nFloats round.\n`──────`", "Floats round."),
        ("Out:\n\n| Where | What |\n|---|---|\n| npm | v2 |\n| Tag | 2.0 |", "Out: npm: v2 · Tag: 2.0"),
        ("Round the totals of carts (e.g. gifts and refunds)", "Round the totals of carts (e.g. gifts…"),
    ],
)
def test_a_gist_reads_tables_and_skips_asides(text, plain):
    assert gist(text, 40) == plain


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["/clear", "commit this", WRAPPER + "Drop the Redis cache"], "Drop the Redis cache"),
        (["Implement the following plan:\n\n# Prices in the cart\n\nFirst…"], "Prices in the cart"),
        (["/context", "fix ci"], "fix ci"),
        (["/commit", "push it"], "Committed the new price table."),
    ],
)
def test_a_title_is_the_first_thing_said_of_substance(library, log, logs, prompts, title):
    for prompt in prompts:
        log.prompt(prompt)
    log.reply("Committed the new price table.")
    library.index(logs, embed=False)
    assert library.sessions().items[0].title == title


@pytest.fixture
def codex(home):
    log = CodexLog(home / ".codex" / "sessions")
    log.prompt("Look at the zanzibar totals again")
    log.reply("They round too early.")
    return log


def name(log, title, session_id=None):
    with (log.path.parent.parent / "session_index.jsonl").open("a") as index:
        index.write(json.dumps({"id": session_id or log.session_id, "thread_name": title}) + "\nnot JSON\n")


def titles(library):
    return [(session.tool, session.title) for session in library.sessions().items]


def test_codex_names_are_kept_and_follow_a_rename(library, codex, home, tmp_path):
    name(codex, "Cart totals")
    name(codex, "Of a deleted session", "019c0000-0000-7000-8000-000000000000")
    assert not library.index(embed=False).problems
    assert titles(library) == [("codex", "Cart totals")]
    name(codex, "Rounding of totals")
    library.refresh(seconds=60)
    assert titles(library) == [("codex", "Rounding of totals")]

    (home / ".codex" / "session_index.jsonl").unlink()
    library.index(embed=False, rebuild=True)
    assert titles(library) == [("codex", "Rounding of totals")]
    with type(library)(tmp_path / "other") as other:
        other.import_agent(library.export("shop", tmp_path).file)
        assert titles(other) == [("codex", "Rounding of totals")]


def test_a_name_written_before_its_log_is_found(library, codex):
    later = CodexLog(codex.path.parent, start="2026-02-01T10:00:00Z")
    header = later.path.read_bytes()
    later.path.unlink()
    name(later, "Tax by country")
    library.index(embed=False)
    later.path.write_bytes(header)
    later.prompt("Add the tax")
    library.refresh(seconds=60)
    assert titles(library)[0] == ("codex", "Tax by country")


@pytest.mark.parametrize("is_named_first", [True, False])
def test_a_name_does_not_bring_forgotten_text_back(library, codex, is_named_first):
    if is_named_first:
        name(codex, "The zanzibar totals")
    library.index(embed=False)
    library.forget(text="zanzibar")
    name(codex, "More zanzibar totals")
    library.index(embed=False, rebuild=True)
    assert "zanzibar" not in titles(library)[0][1]


def test_a_name_does_not_bring_a_forgotten_session_back(library, codex):
    name(codex, "Cart totals")
    library.index(embed=False)
    library.forget(session=codex.session_id)
    name(codex, "Cart totals again")
    library.index(embed=False, rebuild=True)
    assert not titles(library)
    assert not library.search("cart", type="keyword")
